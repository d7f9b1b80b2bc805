__global__ void columns(float* a) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  a[row * 1024 + column] = 0.0f;
}
void run(float* a) {
  columns<<<dim3(32, 128), dim3(32, 8)>>>(a);
  columns<<<dim3(32, 128), dim3(32, 0)>>>(a);
}

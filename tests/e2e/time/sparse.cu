// The launch touches 150,994,944 bytes in whole sectors: each of 2^22 threads reads a 32-byte sector of its own, and writes 4 bytes.
__global__ void first_column(const float* matrix, float* column) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  column[row] = matrix[row * 16];
}
void run(const float* matrix, float* column) {
  dim3 block(256);
  dim3 grid(16384);
  first_column<<<grid, block>>>(matrix, column);
}

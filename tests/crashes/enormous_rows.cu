__global__ void k(float* a) {
  __shared__ float square[32][4294967296];
  square[threadIdx.x][0] = a[0];
  __syncthreads();
  a[threadIdx.x] = square[0][threadIdx.x];
}

// Lanes 16 to 31 run a shuffle whose mask does not name them, which is undefined; each half needs its own mask.
#include <cuda_runtime.h>

__device__ float largest_of_16(float v) {
  for (int gap = 8; gap; gap /= 2) v = fmaxf(v, __shfl_xor_sync(0x0000ffffu, v, gap));  //! error: invalid-warp-mask
  return v;
}

__device__ float largest_of_own_16(float v) {
  unsigned mine = 0xffffu << (threadIdx.x & 16);
  for (int gap = 8; gap; gap /= 2) v = fmaxf(v, __shfl_xor_sync(mine, v, gap));
  return v;
}

__global__ void rescale(float* a, float* b) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  a[i] /= largest_of_16(fabsf(a[i]));
  b[i] /= largest_of_own_16(fabsf(b[i]));
}

void launch(float* a, float* b, int blocks) { rescale<<<blocks, 256>>>(a, b); }

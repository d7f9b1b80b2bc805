// The launcher doubles the block up to 1024 threads; with more than one warp, the second sum overwrites partials still being read.
#include <cuda_runtime.h>

__device__ float block_sum(float v, float* partial) {
  for (int gap = 16; gap; gap /= 2) v += __shfl_xor_sync(~0u, v, gap);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;  //! error: missing-barrier
  __syncthreads();
  v = threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : 0.0f;
  for (int gap = 16; gap; gap /= 2) v += __shfl_xor_sync(~0u, v, gap);
  return v;
}

__global__ void standardise(float* rows, int cols) {
  __shared__ float partial[32];
  float x = threadIdx.x < cols ? rows[blockIdx.x * cols + threadIdx.x] : 0.0f;
  float mean = block_sum(x, partial) / cols;
  float square = block_sum(x * x, partial) / cols;
  if (threadIdx.x < cols) rows[blockIdx.x * cols + threadIdx.x] = (x - mean) * rsqrtf(square - mean * mean);
}

__global__ void first_lanes(float* rows, int cols) {
  __shared__ float partial[32];
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x < cols) rows[blockIdx.x * cols + threadIdx.x] += partial[0];
}

void launch(float* rows, int count, int cols) {
  int threads = 32;
  while (threads < cols && threads < 1024) threads *= 2;
  standardise<<<count, threads>>>(rows, cols);
  first_lanes<<<count, threads>>>(rows, cols);
}

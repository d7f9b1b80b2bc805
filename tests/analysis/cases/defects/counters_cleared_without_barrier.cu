// Each warp clears its own row of counters, but any warp may count into any row, so a barrier must come between.
#include <cuda_runtime.h>

__global__ void tally(const int* ids, int* totals, int kinds, size_t n) {
  __shared__ int count[32][8];
  int warp = threadIdx.x / 32;
  for (int k = 0; k < 8; ++k)
    if (warp * 8 + k < kinds) count[warp][k] = 0;
  for (size_t i = threadIdx.x; i < n; i += blockDim.x)
    atomicAdd(&count[ids[i] / 8][ids[i] % 8], 1);  //! error: missing-barrier
  __syncthreads();
  if (threadIdx.x < kinds) totals[threadIdx.x] = count[threadIdx.x / 8][threadIdx.x % 8];
}

__global__ void tally_waits(const int* ids, int* totals, int kinds, size_t n) {
  __shared__ int count[32][8];
  int warp = threadIdx.x / 32;
  for (int k = 0; k < 8; ++k)
    if (warp * 8 + k < kinds) count[warp][k] = 0;
  __syncthreads();
  for (size_t i = threadIdx.x; i < n; i += blockDim.x)
    atomicAdd(&count[ids[i] / 8][ids[i] % 8], 1);
  __syncthreads();
  if (threadIdx.x < kinds) totals[threadIdx.x] = count[threadIdx.x / 8][threadIdx.x % 8];
}

void launch(const int* ids, int* totals, int kinds, size_t n) {
  tally<<<1, 1024>>>(ids, totals, kinds, n);
  tally_waits<<<1, 1024>>>(ids, totals, kinds, n);
}

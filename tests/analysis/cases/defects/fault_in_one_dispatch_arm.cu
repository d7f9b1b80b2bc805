// There is one partial for each of 8 warps, but all 32 lanes of the first warp fetch one.
#include <cuda_runtime.h>

struct __align__(8) Best { float value; int at; };

template <int THREADS> __global__ void collect(const Best* in, Best* out) {
  __shared__ Best partial[THREADS / 32];
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = in[blockIdx.x * (THREADS / 32) + threadIdx.x / 32];
  __syncthreads();
  if (threadIdx.x < 32) {
    Best mine = partial[threadIdx.x];  //! error: shared-out-of-bounds
    for (int gap = THREADS / 64; gap; gap /= 2) mine.value = fmaxf(mine.value, __shfl_xor_sync(~0u, mine.value, gap));
    if (threadIdx.x == 0) out[blockIdx.x] = mine;
  }
}

template <int THREADS> __global__ void collect_guarded(const Best* in, Best* out) {
  __shared__ Best partial[THREADS / 32];
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = in[blockIdx.x * (THREADS / 32) + threadIdx.x / 32];
  __syncthreads();
  if (threadIdx.x < 32) {
    Best mine = threadIdx.x < THREADS / 32 ? partial[threadIdx.x] : Best{-1e30f, 0};
    for (int gap = THREADS / 64; gap; gap /= 2) mine.value = fmaxf(mine.value, __shfl_xor_sync(~0u, mine.value, gap));
    if (threadIdx.x == 0) out[blockIdx.x] = mine;
  }
}

void launch(const Best* in, Best* out, int rows, int width) {
  dim3 block(width);
  switch (width) {
    case 256: collect<256><<<rows, block>>>(in, out); collect_guarded<256><<<rows, block>>>(in, out); break;
    case 1024: collect<1024><<<rows, block>>>(in, out); collect_guarded<1024><<<rows, block>>>(in, out); break;
  }
}

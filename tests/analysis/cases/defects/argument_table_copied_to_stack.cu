// Handing a by-value argument to a function that is not inlined makes every thread copy it to local memory.
#include <cuda_runtime.h>

struct Taps { float weight[64]; int used; };

__device__ __noinline__ float weigh(const Taps& taps, const float* at) {
  float sum = 0.0f;
  for (int k = 0; k < taps.used; ++k) sum += taps.weight[k] * at[k];
  return sum;
}

__global__ void filter(Taps taps, const float* in, float* out) {  //! warning: local-memory-array
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = weigh(taps, in + i);
}

__global__ void filter_in_place(const __grid_constant__ Taps taps, const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = weigh(taps, in + i);
}

void launch(const Taps& taps, const float* in, float* out, int blocks) {
  filter<<<blocks, 256>>>(taps, in, out);
  filter_in_place<<<blocks, 256>>>(taps, in, out);
}

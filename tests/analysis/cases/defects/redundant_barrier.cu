// No thread touches another's data in the first kernel, so its barrier only stalls; the second passes values through global memory.
#include <cuda_runtime.h>

__global__ void scramble(unsigned* out, int rounds) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, state = i;
  for (int r = 0; r < rounds; ++r) {
    state = state * 1664525u + 1013904223u;
    out[r * gridDim.x * blockDim.x + i] = state;
    __syncthreads();  //! hint: redundant-barrier
  }
}

__global__ void swap_through_scratch(unsigned* scratch, unsigned* out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  scratch[i] = i * 1664525u;
  __syncthreads();  //! no: redundant-barrier
  out[i] = scratch[i ^ 128];
}

void launch(unsigned* scratch, unsigned* out, int rounds) {
  scramble<<<512, 256>>>(out, rounds);
  swap_through_scratch<<<512, 256>>>(scratch, out);
}

// Under any block size, thread 0 of every block but the first reads stage[-1]: the guard tests the global index.
#include <cuda_runtime.h>

__shared__ char stage[1024];

__global__ void changes(const char* text, int* flags) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, t = threadIdx.x;
  stage[t] = text[i];
  __syncthreads();
  if (i > 0 && stage[t - 1] == stage[t]) return;  //! error: shared-out-of-bounds
  flags[i] = 1;
}

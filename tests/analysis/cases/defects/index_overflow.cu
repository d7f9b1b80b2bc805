// The product is formed in 32 bits and only then widened, so the 64-bit index wraps once the count passes 2^32.
#include <cstddef>
#include <cuda_runtime.h>

__global__ void fill(char* out, size_t n) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;  //! warning: index-overflow
  if (i < n) out[i] = 1;
}

__global__ void fill_wide(char* out, size_t n) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1;
}

__global__ void fill_small(char* out, int n) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 1;
}

__global__ void fill_capped(char* out, size_t n) {
  size_t first = blockIdx.x * blockDim.x + threadIdx.x;
  for (size_t i = first; i < n; i += 1024 * 256) out[i] = 1;
}

void launch(char* out, size_t n, int few) {
  fill<<<(n + 255) / 256, 256>>>(out, n);
  fill_wide<<<(n + 255) / 256, 256>>>(out, n);
  fill_small<<<(few + 255) / 256, 256>>>(out, few);
  fill_capped<<<1024, 256>>>(out, n);
}

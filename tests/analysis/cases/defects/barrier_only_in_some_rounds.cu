// A tile that is all masked is skipped past the closing barrier, so one warp refills the mask while another still votes on it.
#include <cuda_runtime.h>

__global__ void masked_sum(const float* mask, const float* in, float* out, int n) {
  __shared__ float keep[128];
  float sum = 0.0f;
  for (int at = 0; at < n; at += 128) {
    keep[threadIdx.x] = mask[at + threadIdx.x];  //! error: missing-barrier
    __syncthreads();
    bool empty = true;
    for (int k = threadIdx.x % 32; k < 128; k += 32) empty &= keep[k] == 0.0f;
    if (__all_sync(0xffffffffu, empty)) continue;
    sum += keep[threadIdx.x] * in[blockIdx.x * n + at + threadIdx.x];
    __syncthreads();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

__global__ void masked_sum_waits(const float* mask, const float* in, float* out, int n) {
  __shared__ float keep[128];
  float sum = 0.0f;
  for (int at = 0; at < n; at += 128) {
    keep[threadIdx.x] = mask[at + threadIdx.x];
    __syncthreads();
    bool empty = true;
    for (int k = threadIdx.x % 32; k < 128; k += 32) empty &= keep[k] == 0.0f;
    if (!__all_sync(0xffffffffu, empty)) sum += keep[threadIdx.x] * in[blockIdx.x * n + at + threadIdx.x];
    __syncthreads();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

void launch(const float* mask, const float* in, float* out, int rows, int n) {
  masked_sum<<<rows, 128>>>(mask, in, out, n);
  masked_sum_waits<<<rows, 128>>>(mask, in, out, n);
}

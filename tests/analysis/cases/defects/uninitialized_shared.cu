// In the last block the threads past the end store nothing, so the last live thread's right neighbour was never written.
#include <cuda_runtime.h>

__global__ void pair_sum(const float* in, float* out, int n) {
  __shared__ float s[257];
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  if (i < n) s[t] = in[i];
  if (t == 0) s[256] = i + 256 < n ? in[i + 256] : 0.0f;
  __syncthreads();
  if (i < n) out[i] = s[t] + s[t + 1];  //! error: uninitialized-shared
}

__global__ void pair_sum_filled(const float* in, float* out, int n) {
  __shared__ float s[257];
  int t = threadIdx.x, i = blockIdx.x * 256 + t;
  s[t] = i < n ? in[i] : 0.0f;
  if (t == 0) s[256] = i + 256 < n ? in[i + 256] : 0.0f;
  __syncthreads();
  if (i < n) out[i] = s[t] + s[t + 1];
}

void launch(const float* in, float* out) {
  const int n = 100000;
  pair_sum<<<(n + 255) / 256, 256>>>(in, out, n);
  pair_sum_filled<<<(n + 255) / 256, 256>>>(in, out, n);
}

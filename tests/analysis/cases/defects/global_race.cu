// A block barrier does not order other blocks, so time steps inside one kernel read neighbours that are a step early or late.
#include <cuda_runtime.h>

__global__ void diffuse(float* a, float* b, int n, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bool inner = i > 0 && i < n - 1;
  for (int s = 0; s < steps; s += 2) {
    if (inner) b[i] = 0.5f * (a[i - 1] + a[i + 1]);  //! error: global-race
    __syncthreads();
    if (inner) a[i] = 0.5f * (b[i - 1] + b[i + 1]);  //! error: global-race
    __syncthreads();
  }
}

__global__ void diffuse_once(const float* from, float* to, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) to[i] = 0.5f * (from[i - 1] + from[i + 1]);
}

void launch(float* a, float* b, int steps) {
  const int n = 65536;
  diffuse<<<n / 256, 256>>>(a, b, n, steps);
  for (int s = 0; s < steps; s += 2) {
    diffuse_once<<<n / 256, 256>>>(a, b, n);
    diffuse_once<<<n / 256, 256>>>(b, a, n);
  }
}

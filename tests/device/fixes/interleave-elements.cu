#include "../harness.h"

__global__ void overlaps(const float* items, float* out, int n) {
  __shared__ float held[128 * 17];
  const int t = threadIdx.x, first = blockIdx.x * 128, count = min(128, n - first);
  if (t < count) {
    for (int j = 0; j < 17; ++j) held[t * 17 + j] = items[(first + t) * 17 + j];
  }
  __syncthreads();
  if (t >= count) return;
  float sum = 0.0f;
  for (int j = 0; j < 17; ++j) sum += held[t * 17 + j] * held[j];
  out[first + t] = sum;
}

int main() {
  const int n = 1 << 22;
  overlaps<<<n / 128, 128>>>(input<float>(17 * n), input<float>(n), n);
  return finish();
}

#include "../harness.h"

__global__ void lengths(const float* xyz, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = xyz[3 * i], y = xyz[3 * i + 1], z = xyz[3 * i + 2];
  out[i] = x * x + y * y + z * z;
}

__global__ void squares(const float* matrices, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0.0f;
  for (int j = 0; j < 25; ++j) sum += matrices[25 * i + j] * matrices[25 * i + j];
  out[i] = sum;
}

int main() {
  const int n = 1 << 24;
  lengths<<<n / 256, 256>>>(input<float>(3 * n), input<float>(n), n);
  squares<<<n / 4 / 128, 128>>>(input<float>(25 * (n / 4)), input<float>(n / 4), n / 4);
  return finish();
}

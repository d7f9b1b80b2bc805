#include "../harness.h"

__global__ void sum_long_rows(const float* in, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += in[row * cols + col];
  out[row] = sum;
}

__global__ void sum_short_rows(const float* in, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int col = 0; col < cols; ++col) sum += in[row * cols + col];
  out[row] = sum;
}

__global__ void scale_rows(const float* in, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int col = 0; col < cols; ++col) out[row * cols + col] = 2.0f * in[row * cols + col];
}

int main() {
  const int n = 1 << 26;
  sum_long_rows<<<n / 4096 / 128, 128>>>(input<float>(n), input<float>(n / 4096), n / 4096, 4096);
  sum_short_rows<<<n / 64 / 128, 128>>>(input<float>(n), input<float>(n / 64), n / 64, 64);
  scale_rows<<<n / 512 / 128, 128>>>(input<float>(n), input<float>(n), n / 512, 512);
  return finish();
}

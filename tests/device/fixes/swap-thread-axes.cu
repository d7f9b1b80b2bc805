#include "../harness.h"

__global__ void add(const float* a, const float* b, float* c, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) c[row * cols + col] = a[row * cols + col] + b[row * cols + col];
}

__global__ void product(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

int main() {
  const int n = 4096;
  add<<<dim3(n / 16, 2 * n / 16), dim3(16, 16)>>>(input<float>(2 * n * n), input<float>(2 * n * n), input<float>(2 * n * n), n, 2 * n);
  product<<<dim3(n / 64, n / 64), dim3(32, 32)>>>(input<float>(n * n), input<float>(n * n), input<float>(n * n), n / 2);
  return finish();
}

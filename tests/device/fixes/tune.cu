#include "../harness.h"

__global__ void product(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}

int main() {
  const int n = 4096, blocks = (n + 15) / 16;
  product<<<dim3(blocks, blocks), dim3(16, 16)>>>(input<float>(n * n), input<float>(n * n), input<float>(n * n), n);
  return finish();
}

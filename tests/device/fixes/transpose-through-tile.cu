#include "../harness.h"

__global__ void by_stores(const float* in, float* out, int rows, int cols) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < cols && y < rows) out[x * rows + y] = in[y * cols + x];
}

__global__ void by_loads(const float* in, float* out, int rows, int cols) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < cols && y < rows) out[y * cols + x] = in[x * rows + y];
}

__global__ void by_loads_in_large_blocks(const float* in, float* out, int rows, int cols) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < cols && y < rows) out[y * cols + x] = in[x * rows + y];
}

int main() {
  const int n = 8192;
  by_stores<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(input<float>(n * n), input<float>(n * n), n, n);
  by_loads<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(input<float>(n * n), input<float>(n * n), n, n);
  by_loads_in_large_blocks<<<dim3(n / 32, n / 32), dim3(32, 32)>>>(input<float>(n * n), input<float>(n * n), n, n);
  return finish();
}

#include "../harness.h"

__global__ void accumulate(const float* in, float* out, int n, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int row = 0; row < rows; ++row) out[i] += in[row * n + i];
}

int main() {
  const int n = 1 << 18, rows = 256;
  accumulate<<<n / 256, 256>>>(input<float>(n * rows), input<float>(n), n, rows);
  return finish();
}

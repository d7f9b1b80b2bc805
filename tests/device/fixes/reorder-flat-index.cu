#include "../harness.h"

__global__ void add_bias(float* grid, const float* bias, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  int row = i % rows, col = i / rows;
  grid[row * cols + col] += bias[row];
}

int main() {
  const int rows = 8192, cols = 4096;
  add_bias<<<(rows * cols + 255) / 256, 256>>>(input<float>(rows * cols), input<float>(rows), rows, cols);
  return finish();
}

#include "case.h"

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// fixed
__global__ void cells(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  int row = i % rows, col = i / rows;
  a[row * cols + col] += row - 2 * col;
}
void run_cells(int m, int n, int k) {
  cells<<<cover(m * n, 64), 64>>>(IN(float, m * n), m, n);
}

// fixed
__global__ void by_subtraction(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) {
    const int col = i / rows;
    const int row = i - col * rows;
    a[row * cols + col] += row - 2 * col;
  }
}
void run_by_subtraction(int m, int n, int k) {
  by_subtraction<<<cover(m * n, 64), 64>>>(IN(float, m * n), m, n);
}

// fixed
__global__ void volume(float* a, int count, int depth, int rows, int cols) {
  EACH(i, count) {
    const int z = i % depth, rest = i / depth;
    const int y = rest % rows, x = rest / rows;
    a[(z * rows + y) * cols + x] += z + 2 * y - x;
  }
}
void run_volume(int m, int n, int k) {
  volume<<<cover(m * n * k, 256), 64>>>(IN(float, m * n * k), m * n * k, k, m, n);
}

int main(int, char** argv) {
  SIZES;
  run_cells(m, n, k);
  run_by_subtraction(m, n, k);
  run_volume(m, n, k);
}

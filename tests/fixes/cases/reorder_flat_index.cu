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

// fixed
__global__ void divided_in_place(float* a, int depth, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= depth * rows * cols) return;
  const int plane = i % depth;
  i /= depth;
  const int row = i % rows;
  i = i / rows;
  const int col = i;
  a[(plane * rows + row) * cols + col] += plane - row;
}
void run_divided_in_place(int m, int n, int k) {
  divided_in_place<<<cover(m * n * k, 64), 64>>>(IN(float, m * n * k), m, n, k);
}

// fixed
__global__ void chunks_of_cells(float* a, int depth, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int threads = gridDim.x * blockDim.x, count = depth * rows * cols, chunk = (count + threads - 1) / threads;
  for (int cell = i * chunk; cell < min((i + 1) * chunk, count); ++cell) {
    int rest = cell;
    const int plane = rest % depth;
    const int row = (rest /= depth) % rows;
    const int col = (rest /= rows) % cols;
    a[(plane * rows + row) * cols + col] += plane - row;
  }
}
void run_chunks_of_cells(int m, int n, int k) {
  chunks_of_cells<<<8, 64>>>(IN(float, m * n * k), m, n, k);
}

int main(int, char** argv) {
  SIZES;
  run_cells(m, n, k);
  run_by_subtraction(m, n, k);
  run_volume(m, n, k);
  run_divided_in_place(m, n, k);
  run_chunks_of_cells(m, n, k);
}

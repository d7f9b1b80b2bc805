#include "case.h"

// refused: whole rows and columns
__global__ void prefix(float* a, int count, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  a[i % rows * cols + i / rows] = 9;
}
void run_prefix(int m, int n, int k) {
  prefix<<<cover(m * n / 2 + 1, 64), 64>>>(IN(float, m * n), m * n / 2 + 1, m, n);
}

// refused: not known to run each
__global__ void short_grid(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) a[i % rows * cols + i / rows] = 9;
}
void run_short_grid(int m, int n, int k) {
  short_grid<<<2, 64>>>(IN(float, m * n), m, n);
}

// refused: also used whole
__global__ void numbered(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) a[i % rows * cols + i / rows] = i;
}
void run_numbered(int m, int n, int k) {
  numbered<<<cover(m * n, 64), 64>>>(IN(float, m * n), m, n);
}

// refused: its thread's number for more
__global__ void by_thread(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) a[i % rows * cols + i / rows] = threadIdx.x;
}
void run_by_thread(int m, int n, int k) {
  by_thread<<<cover(m * n, 64), 64>>>(IN(float, m * n), m, n);
}

// fixed
__global__ void numbered_by_parts(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) a[i % rows * cols + i / rows] = i / rows * rows + i % rows;
}
void run_numbered_by_parts(int m, int n, int k) {
  numbered_by_parts<<<cover(m * n, 64), 64>>>(IN(float, m * n), m, n);
}

// refused: does not come from one index
__global__ void divided_sometimes(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  const int row = i % rows;
  if (cols > 0) i /= rows;
  a[row * cols + i] += row;
}
void run_divided_sometimes(int m, int n, int k) {
  divided_sometimes<<<cover(m * n, 64), 64>>>(IN(float, m * n), m, n);
}

// refused: not tested against one bound
__global__ void chunks_that_carry(float* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int threads = gridDim.x * blockDim.x, count = rows * cols, chunk = (count + threads - 1) / threads;
  for (int cell = i * chunk; cell < min((i + 1) * chunk, count); ++cell) {
    const int row = cell % rows, col = cell / rows;
    a[row * cols + col / 2] = col;
  }
}
void start_chunks_that_carry(int m, int n) {
  chunks_that_carry<<<1, 32>>>(IN(float, m * n), m, n);
}

int main(int, char** argv) {
  SIZES;
  run_prefix(m, n, k);
  run_short_grid(m, n, k);
  run_numbered(m, n, k);
  run_by_thread(m, n, k);
  run_numbered_by_parts(m, n, k);
  run_divided_sometimes(m, n, k);
}

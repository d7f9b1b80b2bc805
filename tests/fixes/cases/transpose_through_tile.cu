#include "case.h"

// fixed
__global__ void plain(const float* in, float* out, int rows, int cols) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < cols && y < rows) out[x * rows + y] = 2.0f * in[y * cols + x];
}
void run_plain(int rows, int cols) {
  plain<<<dim3(cover(cols, 16), cover(rows, 16)), dim3(16, 16)>>>(IN(float, rows * cols), IN(float, rows * cols), rows, cols);
}

// fixed
template <class T> __global__ void returns_early(const T* in, T* out, int rows, int cols) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= cols || y >= rows) return;  // Off the edge.
  size_t plane = (size_t)blockIdx.z * rows * cols;
  T value = in[plane + y * cols + x];
  out[plane + x * rows + y] += value;
}
void run_returns_early(int rows, int cols) {
  dim3 grid(cover(cols, 32), cover(rows, 8), 2);
  returns_early<<<grid, dim3(32, 8)>>>(IN(double, 2 * rows * cols), IN(double, 2 * rows * cols), rows, cols);
}

// fixed
__global__ void strided_read(const float* a, const float* b, float* c, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || col >= cols) return;
  int from = col * rows + row;
  c[row * cols + col] = a[row * cols + col] + b[from];
}
void run_strided_read(int rows, int cols) {
  strided_read<<<dim3(cover(cols, 32), cover(rows, 16)), dim3(32, 16)>>>(IN(float, rows * cols), IN(float, rows * cols), IN(float, rows * cols), rows, cols);
}

constexpr int kTile = 32, kRows = 8;

// fixed, assuming: `out` does not overlap `in`
__global__ void several_rows(const float* in, float* out, int rows, int cols) {
  int x = blockIdx.x * kTile + threadIdx.x;
  int y = blockIdx.y * kTile + threadIdx.y;
  for (int j = 0; j < kTile; j += kRows)
    if (x < cols && y + j < rows) out[x * rows + y + j] = in[(y + j) * cols + x];
}
void run_several_rows(int rows, int cols) {
  several_rows<<<dim3(cover(cols, kTile), cover(rows, kTile)), dim3(kTile, kRows)>>>(IN(float, rows * cols), IN(float, rows * cols), rows, cols);
}

// fixed, assuming: overlap
__global__ void two_copies(const int* in, int* once, int* twice, int rows, int cols) {
  int x = blockIdx.x * kTile + threadIdx.x;
  for (int r = threadIdx.y; r < kTile; r += blockDim.y) {
    int y = blockIdx.y * kTile + r;
    if (x < cols && y < rows) {
      once[x * rows + y] = in[y * cols + x];
      twice[x * rows + y] = 2 * in[y * cols + x];
    }
  }
}
void run_two_copies(int rows, int cols) {
  dim3 grid(cover(cols, kTile), cover(rows, kTile));
  two_copies<<<grid, dim3(kTile, kRows)>>>(IN(int, rows * cols), IN(int, rows * cols), IN(int, rows * cols), rows, cols);
}

// refused: uses `a` elsewhere too
__global__ void in_place(float* a, int size) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  if (x < size && y < size && x > y) {
    float upper = a[y * size + x];
    a[y * size + x] = a[x * size + y];
    a[x * size + y] = upper;
  }
}
void run_in_place(int size) { in_place<<<dim3(cover(size, 32), cover(size, 32)), dim3(32, 32)>>>(IN(float, size * size), size); }

// refused: not contiguous along `threadIdx.y`
__global__ void spreads(const float* in, float* out, int size) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  if (x < size && y < size) out[(y * size + x) * 4] = in[y * size + x];
}
void run_spreads(int size) { spreads<<<dim3(cover(size, 32), cover(size, 8)), dim3(32, 8)>>>(IN(float, size * size), IN(float, 4 * size * size), size); }

int main(int, char** argv) {
  SIZES;
  run_plain(m, n), run_returns_early(n, k), run_strided_read(k, m), run_several_rows(m, k), run_in_place(k), run_spreads(n);
  run_two_copies(k, n);
}

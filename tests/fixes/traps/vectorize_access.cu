#include "case.h"

// refused: fit no vector
__global__ void last_is_optional(const float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = a[4 * i] + a[4 * i + 1] + a[4 * i + 2] + (i + 1 < n ? a[4 * i + 3] : 0);
}
void run_last_is_optional(int m, int n, int k) {
  last_is_optional<<<cover(m * n, 64), 64>>>(IN(float, 4 * m * n - 1), IN(float, m * n), m * n);
}

// refused: may touch the record
__global__ void written_between(float* a, float* out, int at, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float first = a[2 * i];
  a[2 * i + at] = 9;
  out[i] = first + a[2 * i + 1];
}
void run_written_between(int m, int n, int k) {
  written_between<<<cover(m * n, 64), 64>>>(IN(float, 2 * m * n), IN(float, m * n), k % 2, m * n);
}

// refused: only part of each record
__global__ void half_written(float* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[2 * i] += a[2 * i + 1];
}
void run_half_written(int m, int n, int k) {
  half_written<<<cover(m * n, 64), 64>>>(IN(float, 2 * m * n), m * n);
}

// refused: may leave
__global__ void leaves_between(const float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float first = a[2 * i];
  if (i + 1 == n) return;
  out[i] = first + a[2 * i + 1];
}
void run_leaves_between(int m, int n, int k) {
  leaves_between<<<cover(m * n, 64), 64>>>(IN(float, 2 * m * n - 1), IN(float, m * n), m * n);
}

// fixed
__global__ void index_moves(const float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int odd = 2 * i + 1;
  float second = a[odd];
  const int even = odd - 1;
  out[i] = a[even] - second;
}
void run_index_moves(int m, int n, int k) {
  index_moves<<<cover(m * n, 64), 64>>>(IN(float, 2 * m * n), IN(float, m * n), m * n);
}

int main(int, char** argv) {
  SIZES;
  run_last_is_optional(m, n, k);
  run_written_between(m, n, k);
  run_half_written(m, n, k);
  run_leaves_between(m, n, k);
  run_index_moves(m, n, k);
}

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

// refused: `left` changes
__global__ void guard_changes(float* out, int n) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x), left = n - i;
  if (left > 0) out[i] = 1;
  left -= 1;
  if (left > 0) out[i + 1] = 2;
}
void run_guard_changes(int m, int n, int k) {
  guard_changes<<<cover(m * n, 128), 64>>>(IN(float, m * n), m * n);
}

// refused: not one of several
__global__ void guard_on_data(float* a, int n) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= n) return;
  a[i] -= 1;
  if (a[i] > 0) a[i + 1] = 2;
}
void run_guard_on_data(int m, int n, int k) {
  guard_on_data<<<cover(m * n, 64), 64>>>(IN(float, 2 * m * n), 2 * m * n);
}

// refused: under several conditions
__global__ void two_conditions(float* out, int n, int from) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) out[i] = 1;
  if (i + 1 < from) out[i + 1] = 2;
  if (i + 1 < n) out[i + 1] = 3;
}
void run_two_conditions(int m, int n, int k) {
  two_conditions<<<cover(m * n, 128), 64>>>(IN(float, m * n), m * n, m);
}

// refused: not one of several
__global__ void adjacent_only_under_the_guard(float* out, int n, int mode) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= n) return;
  const int shift = mode % 2 == 0 ? 0 : -1;
  if (mode % 2 == 0) out[i + shift] = 1;
  out[i + 1] = 2;
}
void run_adjacent_only_under_the_guard(int m, int n, int k) {
  adjacent_only_under_the_guard<<<cover(m * n, 64), 64>>>(IN(float, 2 * m * n), 2 * m * n, k);
}

#define COUNTED(at) ++count, out[at]

// refused: not one of several
__global__ void macro_does_more(float* out, int n) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x), count = 0;
  if (i >= n) return;
  COUNTED(i) = 1;
  COUNTED(i + 1) = 2;
  COUNTED(i + 2) = 3;
  out[i + 3] = count;
}
void run_macro_does_more(int m, int n, int k) {
  macro_does_more<<<cover(m * n, 64), 64>>>(IN(float, 4 * m * n), 4 * m * n);
}

int main(int, char** argv) {
  SIZES;
  run_last_is_optional(m, n, k);
  run_written_between(m, n, k);
  run_half_written(m, n, k);
  run_leaves_between(m, n, k);
  run_index_moves(m, n, k);
  run_guard_changes(m, n, k);
  run_guard_on_data(m, n, k);
  run_two_conditions(m, n, k);
  run_adjacent_only_under_the_guard(m, n, k);
  run_macro_does_more(m, n, k);
}

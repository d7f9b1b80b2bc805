#include "case.h"

// fixed, assuming: `y` does not overlap `x`
__global__ void rounded_up(const float* x, float* y, int n) {
  int threads = gridDim.x * blockDim.x, id = blockIdx.x * blockDim.x + threadIdx.x;
  int share = (n + threads - 1) / threads;
  int begin = id * share, end = begin + share;
  if (begin >= n) return;
  if (end > n) end = n;
  for (int i = begin; i < end; ++i) y[i] += x[i] * i;
}
void run_rounded_up(int n) { rounded_up<<<2, 64>>>(IN(float, n), IN(float, n), n); }

#define EACH 8

// fixed
__global__ void counts_from_zero(float* y, int n) {
  int base = (blockIdx.x * blockDim.x + threadIdx.x) * EACH;
  for (int j = 0; j < EACH; ++j) {
    int i = base + j;
    if (i >= n) break;
    y[i] += i;
  }
}
void run_counts_from_zero(int n) { counts_from_zero<<<cover(n, 64 * EACH), 64>>>(IN(float, n), n); }

// fixed
__global__ void leaves_the_tail(float* y, int n) {
  int share = n / (gridDim.x * blockDim.x), id = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = id * share; i < (id + 1) * share; i++) y[i] += 1.0f;
}
void run_leaves_the_tail(int n) { leaves_the_tail<<<2, 32>>>(IN(float, n), n); }

// fixed
__global__ void last_takes_the_rest(float* y, int n) {
  int count = gridDim.x * blockDim.x, id = blockIdx.x * blockDim.x + threadIdx.x, share = n / count;
  int end = id == count - 1 ? n : (id + 1) * share;
  for (int i = id * share; i < end; i++) y[i] += 1.0f;
}
void run_last_takes_the_rest(int n) {
  last_takes_the_rest<<<2, 32>>>(IN(float, n), n);
  last_takes_the_rest<<<2, 32>>>(IN(float, 1031), 1031);
}

// fixed, assuming: another order
__global__ void sums_rows(const float* x, float* totals, int n) {
  const float* row = x + blockIdx.x * n;
  int share = (n + blockDim.x - 1) / blockDim.x, begin = threadIdx.x * share;
  float sum = 0.0f;
  for (int i = begin; i < begin + share && i < n; ++i) sum += row[i];
  atomicAdd(&totals[blockIdx.x], sum);
}
void run_sums_rows(int n) { sums_rows<<<2, 64>>>(IN(float, 2 * n), IN(float, 2), n); }

// fixed
__global__ void counts_what_is_left(float* y, int n) {
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * 16;
  int left = min(16, n - first);
  for (int j = 0; j < left; ++j) y[first + j] *= 3.0f;
}
void run_counts_what_is_left(int n) { counts_what_is_left<<<cover(n, 16 * 32), 32>>>(IN(float, n), n); }

// refused: each thread's own `sum` would change
__global__ void partial_sums(const float* x, float* parts, int n) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int i = id * 64; i < min(id * 64 + 64, n); ++i) sum += x[i];
  parts[id] = sum;
}
void run_partial_sums(int n) { partial_sums<<<2, 32>>>(IN(float, n), IN(float, 64), n); }

// refused: the loop uses `begin`
__global__ void numbers_its_chunk(float* y, int n) {
  int begin = (blockIdx.x * blockDim.x + threadIdx.x) * 64;
  for (int i = begin; i < min(begin + 64, n); ++i) y[i] = i - begin;
}
void run_numbers_its_chunk(int n) { numbers_its_chunk<<<2, 32>>>(IN(float, n), n); }

// refused: follows the previous thread's
__global__ void leaves_gaps(float* y, int n) {
  int begin = (blockIdx.x * blockDim.x + threadIdx.x) * 64;
  for (int i = begin; i < min(begin + 48, n); ++i) y[i] = 0.0f;
}
void run_leaves_gaps(int n) { leaves_gaps<<<2, 32>>>(IN(float, n), n); }

int main(int, char** argv) {
  SIZES;
  int size = m * n + k - 1;
  run_rounded_up(size), run_counts_from_zero(size), run_leaves_the_tail(size), run_last_takes_the_rest(size);
  run_counts_what_is_left(size), run_sums_rows(size), run_partial_sums(size), run_numbers_its_chunk(size), run_leaves_gaps(size);
}

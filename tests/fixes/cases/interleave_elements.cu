#include "case.h"

// fixed
__global__ void overlaps(const float* items, float* out, int n) {
  __shared__ float held[64 * 9];
  const int t = threadIdx.x, first = blockIdx.x * 64, count = min(64, n - first);
  if (t < count) {
    for (int j = 0; j < 9; ++j) held[t * 9 + j] = items[(first + t) * 9 + j];
  }
  __syncthreads();
  if (t >= count) return;
  float sum = 0.0f;
  for (int other = 0; other < count; ++other) sum += held[t * 9 + other % 9] * held[other * 9];
  out[first + t] = sum;
}
void run_overlaps(int m, int n, int k) {
  overlaps<<<cover(m * n, 64), 64>>>(IN(float, 9 * m * n), IN(float, m * n), m * n);
}

// fixed, assuming: does not overlap
__global__ void through_registers(const int* in, int* out) {
  const int t = threadIdx.x, id = blockIdx.x * 64 + t;
  int values[9];
  for (int j = 0; j < 9; ++j) values[j] = in[id * 9 + j];
  for (int j = 0; j < 9; ++j) values[j] *= j + t;
  for (int j = 0; j < 9; ++j) out[id * 9 + j] = values[j];
}
void run_through_registers(int m, int n, int k) {
  through_registers<<<m, 64>>>(IN(int, m * 64 * 9), IN(int, m * 64 * 9));
}

// fixed
__global__ void any_length(float* a, int length, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < length; ++j) {
    const float value = a[i * length + j];
    a[i * length + j] = value * j + i;
  }
}
void run_any_length(int m, int n, int k) {
  any_length<<<cover(m * n, 64), 64>>>(IN(float, m * n * k), k, m * n);
}

// fixed
__global__ void picks_own(const int* in, int* out) {
  __shared__ int held[64 * 9];
  const int t = threadIdx.x, id = blockIdx.x * 64 + t;
  for (int j = 0; j < 9; ++j) held[t * 9 + j] = in[id * 9 + j];
  out[id] = held[t * 9 + out[id] + 4];
}
void run_picks_own(int m, int n, int k) {
  picks_own<<<m, 64>>>(IN(int, m * 64 * 9), IN(int, m * 64 * 9));
}

// fixed
__global__ void halves_of_rows(const float* in, float* out) {
  alignas(16) __shared__ float tile[32][68];
  const int row = threadIdx.x / 2, first = threadIdx.x % 2 * 32;
  const float* from = in + (blockIdx.x * 32 + row) * 64 + first;
  for (int j = 0; j < 32; j += 4) *(float4*)&tile[row][first + j] = *(const float4*)&from[j];
  __syncthreads();
  for (int r = 0; r < 32; ++r) out[(blockIdx.x * 32 + r) * 64 + threadIdx.x] = tile[31 - r][threadIdx.x];
}
void run_halves_of_rows(int m, int n, int k) {
  halves_of_rows<<<m, 64>>>(IN(float, m * 32 * 64), IN(float, m * 32 * 64));
}

// fixed, assuming: compile-time branch
template <bool NEGATES> __global__ void two_tiles(const float* __restrict__ a, float* __restrict__ out) {
  __shared__ float both[2][64 * 8];
  for (int j = 0; j < 8; ++j) {
    float value = a[(blockIdx.x * 64 + threadIdx.x) * 8 + j];
    if (NEGATES) value = -value;
    both[0][threadIdx.x * 8 + j] = value;
    both[1][threadIdx.x * 8 + j] = value * value;
  }
  __syncthreads();
  out[blockIdx.x * 64 + threadIdx.x] = both[0][threadIdx.x] - both[1][511 - threadIdx.x];
}
void run_two_tiles(int m, int n, int k) {
  two_tiles<false><<<m, 64>>>(IN(float, m * 512), IN(float, m * 64));
  two_tiles<true><<<m, 64>>>(IN(float, m * 512), IN(float, m * 64));
}

int main(int, char** argv) {
  SIZES;
  run_overlaps(m, n, k);
  run_through_registers(m, n, k);
  run_any_length(m, n, k);
  run_picks_own(m, n, k);
  run_halves_of_rows(m, n, k);
  run_two_tiles(m, n, k);
}

#include "case.h"

// refused: its own thread handled
__global__ void picks_own(const int* in, int* out) {
  __shared__ int held[48 * 9];
  const int t = threadIdx.x, id = blockIdx.x * 48 + t;
  for (int j = 0; j < 9; ++j) held[t * 9 + j] = in[id * 9 + j];
  out[id] = held[t * 9 + out[id] + 4];
}
void run_picks_own(int m, int n, int k) {
  picks_own<<<m, 48>>>(IN(int, m * 48 * 9), IN(int, m * 48 * 9));
}

// refused: its own thread handled
__global__ void reverses_own(const int* in, int* out) {
  __shared__ int held[48 * 9];
  const int t = threadIdx.x, id = blockIdx.x * 48 + t;
  for (int j = 0; j < 9; ++j) held[t * 9 + j] = in[id * 9 + j];
  for (int j = 0; j < 9; ++j) out[id * 9 + j] = held[t * 9 + 8 - j];
}
void run_reverses_own(int m, int n, int k) {
  reverses_own<<<m, 48>>>(IN(int, m * 48 * 9), IN(int, m * 48 * 9));
}

// refused: belongs to its thread
__global__ void running_sum(const int* in, int* out) {
  const int t = threadIdx.x, id = blockIdx.x * 64 + t;
  int sum = 0;
  for (int j = 0; j < 9; ++j) out[id * 9 + j] = sum += in[id * 9 + j];
}
void run_running_sum(int m, int n, int k) {
  running_sum<<<m, 64>>>(IN(int, m * 64 * 9), IN(int, m * 64 * 9));
}

// refused: is not one formula
__global__ void own_factor(const int* in, int* out) {
  const int t = threadIdx.x, id = blockIdx.x * 64 + t;
  const int factor = in[id];
  for (int j = 0; j < 9; ++j) out[id * 9 + j] = factor * j;
}
void run_own_factor(int m, int n, int k) {
  own_factor<<<m, 64>>>(IN(int, m * 64 * 9), IN(int, m * 64 * 9));
}

// fixed, assuming: does not overlap
__global__ void through_shared(const int* in, int* out) {
  __shared__ int held[64 * 9];
  const int t = threadIdx.x, id = blockIdx.x * 64 + t;
  for (int j = 0; j < 9; ++j) held[t * 9 + j] = in[id * 9 + j];
  for (int j = 0; j < 9; ++j) out[id * 9 + j] = held[t * 9 + j] - t;
}
void run_through_shared(int m, int n, int k) {
  through_shared<<<m, 64>>>(IN(int, m * 64 * 9), IN(int, m * 64 * 9));
}

// refused: one round of the loop may touch
__global__ void rounds_meet(int* a) {
  const int id = blockIdx.x * 64 + threadIdx.x;
  for (int j = 0; j < 9; ++j) a[id * 9 + (j ^ 1) % 8] = j;
}
void run_rounds_meet(int m, int n, int k) {
  rounds_meet<<<m, 64>>>(IN(int, m * 64 * 9));
}

int main(int, char** argv) {
  SIZES;
  run_picks_own(m, n, k);
  run_reverses_own(m, n, k);
  run_running_sum(m, n, k);
  run_own_factor(m, n, k);
  run_through_shared(m, n, k);
  run_rounds_meet(m, n, k);
}

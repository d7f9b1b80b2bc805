#include "case.h"

// refused: depends on data
__global__ void masked(const int* mask, float* colours, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && mask[i] > 0) {
    colours[3 * i] = 1.0f;
    colours[3 * i + 1] = 2.0f;
    colours[3 * i + 2] = i;
  }
}
void run_masked(int m, int n, int k) {
  masked<<<cover(m * n, 64), 64>>>(IN(int, m * n), IN(float, 3 * m * n), m * n);
}

// refused: not adjacent
__global__ void gaps(float* colours, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  colours[3 * i] = 1.0f;
  colours[3 * i + 1] = 2.0f;
}
void run_gaps(int m, int n, int k) {
  gaps<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), m * n);
}

// refused: may touch the record
__global__ void read_back(float* a, float* out, int at, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int c = 0; c < 3; ++c) a[3 * i + c] = i + c;
  out[i] = a[3 * i + at];
}
void run_read_back(int m, int n, int k) {
  read_back<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), k % 3, m * n);
}

// fixed, assuming: does not overlap
__global__ void writes_after(float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (i % 5 == 0) return;
  for (int c = 0; c < 3; ++c) a[3 * i + c] = i + c;
  out[i] = 2;
}
void run_writes_after(int m, int n, int k) {
  writes_after<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

// refused: leaves or waits
__global__ void leaves_later(float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int c = 0; c < 3; ++c) a[3 * i + c] = i + c;
  if (i % 2) {
    out[i] = 1;
    return;
  }
  out[i] = 2;
}
void run_leaves_later(int m, int n, int k) {
  leaves_later<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

int main(int, char** argv) {
  SIZES;
  run_masked(m, n, k);
  run_gaps(m, n, k);
  run_read_back(m, n, k);
  run_writes_after(m, n, k);
  run_leaves_later(m, n, k);
}

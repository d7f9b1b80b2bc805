#include "case.h"

constexpr int SIDE = 16;

// fixed
__global__ void hides_row(const int* a, const int* b, int* c, int m, int n, int depth) {
  __shared__ int left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  int sum = 0;
  for (int base = 0; base < depth; base += SIDE) {
    left[ty][tx] = row < m && base + tx < depth ? a[row * depth + base + tx] : 0;
    right[ty][tx] = base + ty < depth && col < n ? b[(base + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) { const int row = k; sum += left[ty][row] * right[row][tx]; }
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}
void run_hides_row(int m, int n, int k) {
  hides_row<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// fixed
__global__ void counts_blocks(const int* a, const int* b, int* c, int m, int n, int depth) {
  __shared__ int left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  int sum = 0;
  for (int base = 0; base < depth; base += SIDE) {
    left[ty][tx] = row < m && base + tx < depth ? a[row * depth + base + tx] : 0;
    right[ty][tx] = base + ty < depth && col < n ? b[(base + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  if (tx + ty == 0) atomicAdd(c, 1);
  if (row < m && col < n) atomicAdd(c + row * n + col, sum);
}
void run_counts_blocks(int m, int n, int k) {
  counts_blocks<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// refused: the grid's size
__global__ void reads_grid(const int* a, const int* b, int* c, int m, int n, int depth) {
  __shared__ int left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  int sum = 0;
  for (int base = 0; base < depth; base += SIDE) {
    left[ty][tx] = row < m && base + tx < depth ? a[row * depth + base + tx] : 0;
    right[ty][tx] = base + ty < depth && col < n ? b[(base + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum + gridDim.x * gridDim.y;
}
void run_reads_grid(int m, int n, int k) {
  reads_grid<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// refused: differs between blocks
__global__ void skips_blocks(const int* a, const int* b, int* c, int m, int n, int depth) {
  __shared__ int left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  int sum = 0;
  if (blockIdx.x > blockIdx.y) return;
  for (int base = 0; base < depth; base += SIDE) {
    left[ty][tx] = row < m && base + tx < depth ? a[row * depth + base + tx] : 0;
    right[ty][tx] = base + ty < depth && col < n ? b[(base + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}
void run_skips_blocks(int m, int n, int k) {
  skips_blocks<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// refused: a pointer
__global__ void row_pointer(const int* a, const int* b, int* c, int m, int n, int depth) {
  __shared__ int left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  int sum = 0;
  const int* own = left[ty];
  for (int base = 0; base < depth; base += SIDE) {
    left[ty][tx] = row < m && base + tx < depth ? a[row * depth + base + tx] : 0;
    right[ty][tx] = base + ty < depth && col < n ? b[(base + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum += own[k] * right[k][tx];
    __syncthreads();
  }
  if (row < m && col < n) c[row * n + col] = sum;
}
void run_row_pointer(int m, int n, int k) {
  row_pointer<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

int main(int, char** argv) {
  SIZES;
  run_hides_row(m, n, k);
  run_counts_blocks(m, n, k);
  run_reads_grid(m, n, k);
  run_skips_blocks(m, n, k);
  run_row_pointer(m, n, k);
}

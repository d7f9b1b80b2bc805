#include "case.h"

constexpr int SIDE = 16;

// fixed
__global__ void product(const int* a, const int* b, int* c, int m, int n, int depth) {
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
  if (row < m && col < n) c[row * n + col] = sum;
}
void run_product(int m, int n, int k) {
  product<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// fixed
__global__ void shortest_paths(const int* a, const int* b, int* c, int m, int n, int depth) {
  __shared__ int left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  int sum = 0;
  for (int base = 0; base < depth; base += SIDE) {
    left[ty][tx] = row < m && base + tx < depth ? a[row * depth + base + tx] : 0;
    right[ty][tx] = base + ty < depth && col < n ? b[(base + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum = min(sum, left[ty][k] + right[k][tx]);
    __syncthreads();
  }
  if (row >= m || col >= n) return;
  c[row * n + col] += sum;
}
void run_shortest_paths(int m, int n, int k) {
  shortest_paths<<<dim3(cover(n, SIDE), cover(m, SIDE)), dim3(SIDE, SIDE)>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// fixed
__global__ void whole_tiles(const float* a, const float* b, float* c, int n) {
  __shared__ float left[32 * 32], right[32 * 32];
  const int tx = threadIdx.x % 32, ty = threadIdx.x / 32;
  a += blockIdx.y * 32 * n;
  b += blockIdx.x * 32;
  float sum = 0.0f;
  for (int base = 0; base < n; base += 32) {
    left[ty * 32 + tx] = a[ty * n + tx];
    right[ty * 32 + tx] = b[ty * n + tx];
    __syncthreads();
    a += 32;
    b += 32 * n;
    for (int k = 0; k < 32; ++k) sum += left[ty * 32 + k] * right[k * 32 + tx];
    __syncthreads();
  }
  c[(blockIdx.y * 32 + ty) * n + blockIdx.x * 32 + tx] += sum;
}
void run_whole_tiles(int m, int n, int k) {
  const int side = cover(n, 32) * 32;
  whole_tiles<<<dim3(side / 32, side / 32), 1024>>>(IN(float, side * side), IN(float, side * side), IN(float, side * side), side);
}

int main(int, char** argv) {
  SIZES;
  run_product(m, n, k);
  run_shortest_paths(m, n, k);
  run_whole_tiles(m, n, k);
}

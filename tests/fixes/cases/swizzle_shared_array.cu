#include "case.h"

// fixed
__global__ void dynamic(float* a) {
  extern __shared__ float tile[];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  tile[ty * 32 + tx] = a[id];
  __syncthreads();
  a[id] = tile[tx * 32 + ty];
}
void run_dynamic(int m, int n, int k) {
  dynamic<<<2, dim3(32, 32), 4096>>>(IN(float, 2048));
}

// fixed
__global__ void square(float* a) {
  __shared__ float tile[2][32][32];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  tile[1][ty][tx] = a[id];
  __syncthreads();
  a[id] = tile[1][tx][ty] + sizeof(tile);
}
void run_square(int m, int n, int k) {
  square<<<2, dim3(32, 32)>>>(IN(float, 2048));
}

// fixed
__global__ void second_half(float* a) {
  extern __shared__ float memory[];
  float *plain = memory, *turned = memory + 1024;
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  plain[ty * 32 + tx] = turned[ty * 32 + tx] = a[id];
  __syncthreads();
  a[id] = turned[tx * 32 + ty] - plain[1023 - ty * 32 - tx];
}
void run_second_half(int m, int n, int k) {
  second_half<<<2, dim3(32, 32), 8192>>>(IN(float, 2048));
}

// fixed
__global__ void vector_rows(const float4* in, float4* out) {
  __shared__ __align__(16) float tile[32][32];
  const int tx = threadIdx.x, ty = threadIdx.y, id = ty * 32 + tx;
  *reinterpret_cast<float4*>(&tile[tx][4 * ty]) = in[id];
  __syncthreads();
  out[id] = *reinterpret_cast<float4*>(&tile[id / 8][id % 8 * 4]);
}
void run_vector_rows(int m, int n, int k) {
  vector_rows<<<1, dim3(32, 8)>>>(IN(float4, 256), IN(float4, 256));
}

// fixed
__global__ void within_rows(float* a) {
  __shared__ float rows[2][256];
  int t = threadIdx.x;
  for (int j = 0; j < 8; ++j) rows[threadIdx.y][j * 32 + t] = a[threadIdx.y * 256 + j * 32 + t];
  __syncthreads();
  float sum = 0;
  for (int j = 0; j < 7; ++j) sum += rows[1 - threadIdx.y][t * 8 + j] * j;
  a[threadIdx.y * 256 + t] = sum;
}
void run_within_rows(int m, int n, int k) { within_rows<<<1, dim3(32, 2)>>>(IN(float, 512)); }

// fixed
__global__ void carved(float* a, int length) {
  extern __shared__ float memory[];
  float *sums = memory, *weights = &sums[length];
  const int t = threadIdx.x;
  for (int i = t; i < length; i += blockDim.x) sums[i] = weights[i] = a[i];
  for (int stride = 2; stride <= length; stride *= 2) {
    __syncthreads();
    const int i = stride * t + stride - 1;
    if (i < length) sums[i] += weights[i] - sums[i - stride / 2];
  }
  __syncthreads();
  for (int i = t; i < length; i += blockDim.x) a[i] = sums[i];
}
void run_carved(int m, int n, int k) { carved<<<1, 128, 2 * (200 + m) * sizeof(float)>>>(IN(float, 256), 200 + m); }

// fixed
__global__ void moving_pointer(float* a) {
  __shared__ float cells[33 * 32 + 5];
  const int t = threadIdx.x;
  for (int i = t; i < 33 * 32 + 5; i += 32) cells[i] = a[i];
  __syncthreads();
  float sum = 0;
  for (const float* next = cells + t * 32; next != cells + t * 32 + 30; ++next) sum += *next;
  a[t] = sum + cells[33 * 32 + t % 5];
}
void run_moving_pointer(int m, int n, int k) { moving_pointer<<<1, 32>>>(IN(float, 33 * 32 + 5)); }

// fixed
__global__ void counted_in_place(int* a) {
  __shared__ int counts[1024];
  const int tx = threadIdx.x, ty = threadIdx.y;
  counts[ty * 32 + tx] = 0;
  __syncthreads();
  atomicAdd(counts + tx * 32 + ty / 2, a[ty * 32 + tx]);
  __syncthreads();
  a[ty * 32 + tx] = counts[tx * 32 + ty];
}
void run_counted_in_place(int m, int n, int k) { counted_in_place<<<1, dim3(32, 32)>>>(IN(int, 1024)); }

// fixed, assuming: compile-time branch
__global__ void two_arms(float* a) {
  __shared__ float tile[1024];
  const int tx = threadIdx.x, ty = threadIdx.y;
  float* row = tile + ty * 32;
  row[tx] = a[ty * 32 + tx];
  __syncthreads();
#ifdef NEGATED
  a[ty * 32 + tx] = -tile[tx * 32 + ty];
#else
  a[ty * 32 + tx] = tile[tx * 32 + ty];
#endif
}
void run_two_arms(int m, int n, int k) { two_arms<<<1, dim3(32, 32)>>>(IN(float, 1024)); }

int main(int, char** argv) {
  SIZES;
  run_dynamic(m, n, k);
  run_square(m, n, k);
  run_second_half(m, n, k);
  run_vector_rows(m, n, k);
  run_within_rows(m, n, k);
  run_carved(m, n, k);
  run_moving_pointer(m, n, k);
  run_counted_in_place(m, n, k);
  run_two_arms(m, n, k);
}

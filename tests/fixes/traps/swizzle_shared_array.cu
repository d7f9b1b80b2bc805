#include "case.h"

#define AT(row, column) tile[row][column]

// fixed
__global__ void runs_over_rows(float* a) {
  __shared__ float tile[32][32];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  tile[0][ty * 32 + tx] = a[id];
  __syncthreads();
  a[id] = tile[tx][ty];
}
void run_runs_over_rows(int m, int n, int k) {
  runs_over_rows<<<2, dim3(32, 32)>>>(IN(float, 2048));
}

// fixed
__global__ void row_pointer(float* a) {
  __shared__ float tile[32][32];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  float* row = &tile[ty][0];
  row[tx] = a[id];
  __syncthreads();
  a[id] = tile[tx][ty];
}
void run_row_pointer(int m, int n, int k) {
  row_pointer<<<2, dim3(32, 32)>>>(IN(float, 2048));
}

// fixed
__global__ void second_name(float* a) {
  extern __shared__ float tile[];
  extern __shared__ float same[];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  same[ty * 32 + tx] = a[id];
  __syncthreads();
  a[id] = tile[tx * 32 + ty];
}
void run_second_name(int m, int n, int k) {
  second_name<<<2, dim3(32, 32), 4096>>>(IN(float, 2048));
}

// fixed
__global__ void last_row_is_short(float* a) {
  extern __shared__ float tile[];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  if (ty * 32 + tx < 1000) tile[ty * 32 + tx] = a[id];
  __syncthreads();
  if (tx * 32 + ty < 1000) a[id] = tile[tx * 32 + ty];
}
void run_last_row_is_short(int m, int n, int k) {
  last_row_is_short<<<2, dim3(32, 32), 4000>>>(IN(float, 2048));
}

// fixed
__global__ void in_macro(float* a) {
  __shared__ float tile[32][32];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  AT(ty, tx) = a[id];
  __syncthreads();
  a[id] = tile[tx][ty];
}
void run_in_macro(int m, int n, int k) {
  in_macro<<<2, dim3(32, 32)>>>(IN(float, 2048));
}

// refused: in a function
__global__ void in_lambda(float* a) {
  __shared__ float tile[32][32];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  auto put = [&](float value) { tile[ty][tx] = value; };
  put(a[id]);
  __syncthreads();
  a[id] = tile[tx][ty];
}
void run_in_lambda(int m, int n, int k) {
  in_lambda<<<2, dim3(32, 32)>>>(IN(float, 2048));
}

// fixed
__global__ void long_row_runs_on(float* a) {
  __shared__ float rows[2][256];
  int t = threadIdx.x;
  for (int j = 0; j < 16; ++j) rows[j / 8][j % 8 * 32 + t] = a[j * 32 + t];
  __syncthreads();
  float sum = 0;
  for (int j = 0; j < 7; ++j) sum += (&rows[0][0])[t * 16 + j] + rows[0][t * 8 + j];
  a[t] = sum;
}
void run_long_row_runs_on(int m, int n, int k) { long_row_runs_on<<<1, 32>>>(IN(float, 512)); }

__device__ float second(const float* pair) { return pair[1]; }

// refused: in a function
__global__ void callee_walks_on(float* a) {
  __shared__ float tile[1024];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  tile[ty * 32 + tx] = a[id];
  __syncthreads();
  a[id] = tile[tx * 32 + ty] + second(tile + tx * 3 + ty);
}
void run_callee_walks_on(int m, int n, int k) { callee_walks_on<<<2, dim3(32, 32)>>>(IN(float, 2048)); }

// refused: computed with
__device__ float placed(const float* own, const float* start) { return *own + (own - start); }
__global__ void callee_measures(float* a) {
  __shared__ float tile[1024];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  tile[ty * 32 + tx] = a[id];
  __syncthreads();
  a[id] = placed(tile + tx * 32 + ty, tile);
}
void run_callee_measures(int m, int n, int k) { callee_measures<<<2, dim3(32, 32)>>>(IN(float, 2048)); }

// refused: pieces that a swizzle would split
__global__ void either_array(float* a, int n) {
  __shared__ float first[1024], other[1024];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  float* chosen = n % 2 ? first : other;
  first[ty * 32 + tx] = a[id];
  other[ty * 32 + tx] = -a[id];
  __syncthreads();
  a[id] = first[tx * 32 + ty] + chosen[ty * 32 + tx];
}
void run_either_array(int m, int n, int k) { either_array<<<2, dim3(32, 32)>>>(IN(float, 2048), n); }

struct Triple { float x, y, z; };

// refused: pieces that a swizzle would split
__global__ void odd_struct(float* a) {
  __shared__ float tile[1024];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  tile[ty * 32 + tx] = a[id];
  __syncthreads();
  const Triple own = reinterpret_cast<Triple*>(tile)[tx];
  a[id] = tile[tx * 32 + ty] + own.x - own.y * own.z;
}
void run_odd_struct(int m, int n, int k) { odd_struct<<<2, dim3(32, 32)>>>(IN(float, 2048)); }

// fixed
template <int offset> __global__ void hides_no_parameter(float* a) {
  __shared__ float tile[1024];
  const int tx = threadIdx.x, ty = threadIdx.y, id = blockIdx.x * 1024 + ty * 32 + tx;
  float& element = tile[ty * 32 + tx];
  element = a[id] + offset;
  __syncthreads();
  a[id] = tile[tx * 32 + ty];
}
void run_hides_no_parameter(int m, int n, int k) { hides_no_parameter<3><<<2, dim3(32, 32)>>>(IN(float, 2048)); }

int main(int, char** argv) {
  SIZES;
  run_runs_over_rows(m, n, k);
  run_row_pointer(m, n, k);
  run_second_name(m, n, k);
  run_last_row_is_short(m, n, k);
  run_in_macro(m, n, k);
  run_in_lambda(m, n, k);
  run_long_row_runs_on(m, n, k);
  run_callee_walks_on(m, n, k);
  run_callee_measures(m, n, k);
  run_either_array(m, n, k);
  run_odd_struct(m, n, k);
  run_hides_no_parameter(m, n, k);
}

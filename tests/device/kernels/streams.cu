// Kernels that move much and compute little.
#include "../harness.h"

constexpr int N = 1 << 26, SIDE = 8192, CUBE = 384;

template <class T> __global__ void copy(const T* in, T* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

__global__ void fill(float* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1.0f; }

__global__ void triad(const double* a, const double* b, double* c, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) c[i] = a[i] + 3.0 * b[i];
}

template <int STEP> __global__ void strided_read(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i * STEP];
}

template <int STEP> __global__ void strided_write(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i * STEP] = in[i];
}

__global__ void gather(const float* in, const int* from, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[from[i]];
}

__global__ void scatter(const float* in, const int* to, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[to[i]] = in[i];
}

__global__ void gather_rows(const float* table, const int* from, float* out) {
  out[blockIdx.x * 256 + threadIdx.x] = table[from[blockIdx.x] / 256 * 256 + threadIdx.x];
}

__global__ void transpose_by_stores(const float* in, float* out, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[x * n + y] = in[y * n + x];
}

__global__ void transpose_by_loads(const float* in, float* out, int n) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[y * n + x] = in[x * n + y];
}

template <int PITCH> __global__ void transpose_tiled(const float* in, float* out, int n) {
  __shared__ float tile[32][PITCH];
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][threadIdx.x] = in[(blockIdx.y * 32 + row) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) out[(blockIdx.x * 32 + row) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
}

__global__ void five_points(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] - 4.0f * in[i];
}

__global__ void seven_points(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x == n - 1 || y == n - 1) return;
  for (int z = 1; z < n - 1; ++z) {
    int i = (z * n + y) * n + x;
    out[i] = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n] - 6.0f * in[i];
  }
}

__global__ void sum_rows_by_thread(const float* in, float* out, int width) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int column = 0; column < width; ++column) sum += in[row * width + column];
  out[row] = sum;
}

__global__ void sum_rows_by_warp(const float* in, float* out, int width) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  float sum = 0.0f;
  for (int column = threadIdx.x % 32; column < width; column += 32) sum += in[row * width + column];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) out[row] = sum;
}

__global__ void sum_columns(const float* in, float* out, int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (int row = 0; row < n; ++row) sum += in[row * n + column];
  out[column] = sum;
}

__global__ void sum_by_tree(const float* in, float* out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = sums[0];
}

__global__ void sum_by_atomics(const float* in, float* total) { atomicAdd(total, in[blockIdx.x * blockDim.x + threadIdx.x]); }

__global__ void add_by_atomics(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&out[i], in[i]);
}

__global__ void count_globally(const int* keys, int* counts) { atomicAdd(&counts[keys[blockIdx.x * blockDim.x + threadIdx.x] & 255], 1); }

__global__ void count_by_block(const int* keys, int* counts, int n) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) atomicAdd(&own[keys[i] & 255], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

__global__ void softmax(const float* in, float* out, int width) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * width, lane = threadIdx.x % 32;
  float most = -1e30f, sum = 0.0f;
  for (int i = lane; i < width; i += 32) most = fmaxf(most, in[first + i]);
  for (int distance = 16; distance > 0; distance /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, distance));
  for (int i = lane; i < width; i += 32) sum += expf(in[first + i] - most);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  for (int i = lane; i < width; i += 32) out[first + i] = expf(in[first + i] - most) / sum;
}

int main() {
  float *in = input<float>(N), *out = input<float>(N);
  int* keys = input<int>(N, 0, N);
  const dim3 tile(32, 8);
  copy<char><<<N / 64, 256>>>((char*)in, (char*)out);
  copy<float><<<N / 256, 256>>>(in, out);
  copy<float4><<<N / 1024, 256>>>((float4*)in, (float4*)out);
  fill<<<N / 256, 256>>>(out);
  triad<<<2048, 256>>>(input<double>(N / 2), input<double>(N / 2), input<double>(N / 2), N / 2);
  strided_read<2><<<N / 512, 256>>>(in, out);
  strided_read<8><<<N / 2048, 256>>>(in, out);
  strided_read<16><<<N / 4096, 256>>>(in, out);
  strided_read<32><<<N / 8192, 256>>>(in, out);
  strided_write<2><<<N / 512, 256>>>(in, out);
  strided_write<8><<<N / 2048, 256>>>(in, out);
  strided_write<32><<<N / 8192, 256>>>(in, out);
  gather<<<N / 256, 256>>>(in, keys, out);
  scatter<<<N / 256, 256>>>(in, keys, out);
  gather_rows<<<N / 256, 256>>>(in, keys, out);
  transpose_by_stores<<<dim3(SIDE / 32, SIDE / 8), tile>>>(in, out, SIDE);
  transpose_by_loads<<<dim3(SIDE / 32, SIDE / 8), tile>>>(in, out, SIDE);
  transpose_tiled<32><<<dim3(SIDE / 32, SIDE / 32), tile>>>(in, out, SIDE);
  transpose_tiled<33><<<dim3(SIDE / 32, SIDE / 32), tile>>>(in, out, SIDE);
  five_points<<<dim3(SIDE / 32, SIDE / 8), tile>>>(in, out, SIDE);
  seven_points<<<dim3(CUBE / 32, CUBE / 8), tile>>>(in, out, CUBE);
  sum_rows_by_thread<<<N / 1024 / 256, 256>>>(in, out, 1024);
  sum_rows_by_warp<<<N / 1024 / 8, 256>>>(in, out, 1024);
  sum_columns<<<SIDE / 64, 64>>>(in, out, SIDE);
  sum_by_tree<<<N / 256, 256>>>(in, out);
  sum_by_atomics<<<4096, 256>>>(in, out);
  add_by_atomics<<<N / 256, 256>>>(in, out);
  count_globally<<<16384, 256>>>(keys, input<int>(256));
  count_by_block<<<1024, 256>>>(keys, input<int>(256), N);
  softmax<<<N / 1024 / 8, 256>>>(in, out, 1024);
  return finish();
}

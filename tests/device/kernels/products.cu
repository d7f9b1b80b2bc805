// Versions of one product of square float matrices.
#include "../harness.h"

constexpr int N = 4096;

template <int ROW_AXIS> __global__ void naive(const float* a, const float* b, float* c, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const int row = ROW_AXIS == 0 ? x : y, column = ROW_AXIS == 0 ? y : x;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

// A block of SIDE x SIDE threads, each with ROWS x COLUMNS results. They are adjacent, or a block's side apart.
template <int SIDE, int DEPTH, int ROWS, int COLUMNS, int ADJACENT>
__global__ void __launch_bounds__(SIDE * SIDE) tiled(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  constexpr int HEIGHT = SIDE * ROWS, WIDTH = SIDE * COLUMNS, THREADS = SIDE * SIDE;
  __shared__ alignas(16) float left[HEIGHT][DEPTH], right[DEPTH][WIDTH];
  const int tx = threadIdx.x, ty = threadIdx.y, thread = ty * SIDE + tx;
  a += blockIdx.y * HEIGHT * n, b += blockIdx.x * WIDTH, c += blockIdx.y * HEIGHT * n + blockIdx.x * WIDTH;
  float sums[ROWS][COLUMNS] = {};
  for (int first = 0; first < n; first += DEPTH) {
#pragma unroll
    for (int part = 0; part < HEIGHT * DEPTH / THREADS; ++part) {
      const int i = part * THREADS + thread;
      left[i / DEPTH][i % DEPTH] = a[i / DEPTH * n + first + i % DEPTH];
    }
#pragma unroll
    for (int part = 0; part < WIDTH * DEPTH / THREADS; ++part) {
      const int i = part * THREADS + thread;
      right[i / WIDTH][i % WIDTH] = b[(first + i / WIDTH) * n + i % WIDTH];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; ++k) {
#pragma unroll
      for (int i = 0; i < ROWS; ++i) {
#pragma unroll
        for (int j = 0; j < COLUMNS; ++j) sums[i][j] += left[ty + i * SIDE][k] * right[k][ADJACENT ? tx * COLUMNS + j : tx + j * SIDE];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j) c[(ty + i * SIDE) * n + (ADJACENT ? tx * COLUMNS + j : tx + j * SIDE)] = sums[i][j];
  }
}

template <int SIDE, int DEPTH, int ROWS, int COLUMNS, int ADJACENT> void run(const float* a, const float* b, float* c) {
  tiled<SIDE, DEPTH, ROWS, COLUMNS, ADJACENT><<<dim3(N / SIDE / COLUMNS, N / SIDE / ROWS), dim3(SIDE, SIDE)>>>(a, b, c, N);
}

int main() {
  float *a = input<float>(N * N), *b = input<float>(N * N), *c = input<float>(N * N);
  naive<0><<<dim3(N / 16, N / 16), dim3(16, 16)>>>(a, b, c, N);
  naive<1><<<dim3(N / 16, N / 16), dim3(16, 16)>>>(a, b, c, N);
  run<8, 8, 1, 1, 0>(a, b, c);
  run<16, 16, 1, 1, 0>(a, b, c);
  run<32, 32, 1, 1, 0>(a, b, c);
  run<16, 16, 2, 2, 0>(a, b, c);
  run<16, 16, 8, 1, 0>(a, b, c);
  run<16, 16, 4, 4, 0>(a, b, c);
  run<16, 16, 4, 4, 1>(a, b, c);
  run<32, 32, 4, 4, 0>(a, b, c);
  run<16, 16, 8, 4, 1>(a, b, c);
  run<16, 8, 8, 8, 0>(a, b, c);
  run<16, 8, 8, 8, 1>(a, b, c);
  run<8, 8, 8, 8, 0>(a, b, c);
  return finish();
}

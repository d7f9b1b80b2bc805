// Versions of one product of square half matrices on the tensor cores. B is stored transposed.
#include <cuda_fp16.h>
#include <mma.h>

#include "../harness.h"

using namespace nvcuda;

constexpr int N = 4096;

// Each of 2 x 2 warps has TILES x TILES fragments, whose factors it loads from global memory.
template <int TILES> __global__ void fragments_from_global(const half* a, const half* b, float* c, int n) {
  const int warp = threadIdx.x / 32;
  const int row = (blockIdx.y * 2 + warp / 2) * 16 * TILES, column = (blockIdx.x * 2 + warp % 2) * 16 * TILES;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[TILES];
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right[TILES];
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[TILES * TILES];
  for (int i = 0; i < TILES * TILES; ++i) wmma::fill_fragment(sums[i], 0.0f);
  for (int k = 0; k < n; k += 16) {
    for (int i = 0; i < TILES; ++i) wmma::load_matrix_sync(left[i], a + (row + 16 * i) * n + k, n);
    for (int j = 0; j < TILES; ++j) wmma::load_matrix_sync(right[j], b + (column + 16 * j) * n + k, n);
    for (int i = 0; i < TILES; ++i) {
      for (int j = 0; j < TILES; ++j) wmma::mma_sync(sums[i * TILES + j], left[i], right[j], sums[i * TILES + j]);
    }
  }
#pragma unroll
  for (int i = 0; i < TILES * TILES; ++i) {
    wmma::store_matrix_sync(c + (row + i / TILES * 16) * n + column + i % TILES * 16, sums[i], n, wmma::mem_row_major);
  }
}

template <int TILES, int PAD> __global__ void fragments_from_shared(const half* a, const half* b, float* c, int n) {
  constexpr int SIDE = 32 * TILES, PITCH = 64 + PAD;
  __shared__ alignas(32) half a_tile[SIDE][PITCH], b_tile[SIDE][PITCH];
  const int warp = threadIdx.x / 32, row = warp / 2 * 16 * TILES, column = warp % 2 * 16 * TILES;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left[TILES];
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right[TILES];
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[TILES * TILES];
  for (int i = 0; i < TILES * TILES; ++i) wmma::fill_fragment(sums[i], 0.0f);
  for (int first = 0; first < n; first += 64) {
#pragma unroll
    for (int part = 0; part < SIDE / 16; ++part) {
      const int y = part * 16 + threadIdx.x / 8, x = threadIdx.x % 8 * 8;
      *(uint4*)&a_tile[y][x] = *(const uint4*)&a[(blockIdx.y * SIDE + y) * n + first + x];
      *(uint4*)&b_tile[y][x] = *(const uint4*)&b[(blockIdx.x * SIDE + y) * n + first + x];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 64; k += 16) {
      for (int i = 0; i < TILES; ++i) wmma::load_matrix_sync(left[i], &a_tile[row + 16 * i][k], PITCH);
      for (int j = 0; j < TILES; ++j) wmma::load_matrix_sync(right[j], &b_tile[column + 16 * j][k], PITCH);
      for (int i = 0; i < TILES; ++i) {
        for (int j = 0; j < TILES; ++j) wmma::mma_sync(sums[i * TILES + j], left[i], right[j], sums[i * TILES + j]);
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * SIDE + row) * n + blockIdx.x * SIDE + column;
#pragma unroll
  for (int i = 0; i < TILES * TILES; ++i) {
    wmma::store_matrix_sync(c + i / TILES * 16 * n + i % TILES * 16, sums[i], n, wmma::mem_row_major);
  }
}

__device__ __forceinline__ void load_matrices(unsigned (&r)[4], const half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(unsigned(__cvta_generic_to_shared(row))));
}

__device__ __forceinline__ void multiply(float (&sum)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// 2 x WARPS warps, each with 16 ROWS x 16 COLUMNS results, behind a ring of asynchronous copies.
template <int WARPS, int ROWS, int COLUMNS, int DEPTH, int STAGES, int SWIZZLE>
__global__ void __launch_bounds__(64 * WARPS) pipelined(const half* a, const half* b, float* c, int n) {
  constexpr int HEIGHT = 32 * ROWS, WIDTH = 16 * COLUMNS * WARPS, CHUNKS = DEPTH / 8, AT_ONCE = 64 * WARPS / CHUNKS;
  extern __shared__ __align__(128) half ring[];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int row = warp / WARPS * 16 * ROWS, column = warp % WARPS * 16 * COLUMNS;
  auto at = [&](int step, int y, int chunk) {
    return ring + (step % STAGES * (HEIGHT + WIDTH) + y) * DEPTH + (SWIZZLE ? chunk ^ (y / (8 / CHUNKS) % CHUNKS) : chunk) * 8;
  };
  auto fetch = [&](int step) {
#pragma unroll
    for (int part = 0; part < (HEIGHT + WIDTH) / AT_ONCE; ++part) {
      const int y = part * AT_ONCE + threadIdx.x / CHUNKS, chunk = threadIdx.x % CHUNKS;
      const half* from = part < HEIGHT / AT_ONCE ? a + (blockIdx.y * HEIGHT + y) * n : b + (blockIdx.x * WIDTH + y - HEIGHT) * n;
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(unsigned(__cvta_generic_to_shared(at(step, y, chunk)))),
                   "l"(from + step * DEPTH + chunk * 8));
    }
  };
  float sums[ROWS][2 * COLUMNS][4] = {};
  for (int step = 0; step < STAGES - 1; ++step) {
    fetch(step);
    asm volatile("cp.async.commit_group;");
  }
  for (int step = 0; step < n / DEPTH; ++step) {
    if (STAGES > 1) {
      asm volatile("cp.async.wait_group %0;" ::"n"(STAGES > 1 ? STAGES - 2 : 0) : "memory");
    }
    __syncthreads();
    if (step + STAGES - 1 < n / DEPTH) fetch(step + STAGES - 1);
    asm volatile("cp.async.commit_group;");
    if (STAGES == 1) {
      asm volatile("cp.async.wait_group 0;" ::: "memory");
      __syncthreads();
    }
#pragma unroll
    for (int chunk = 0; chunk < CHUNKS; chunk += 2) {
      unsigned left[ROWS][4], right[4];
#pragma unroll
      for (int i = 0; i < ROWS; ++i) load_matrices(left[i], at(step, row + 16 * i + lane % 16, chunk + lane / 16));
#pragma unroll
      for (int j = 0; j < COLUMNS; ++j) {
        load_matrices(right, at(step, HEIGHT + column + 16 * j + lane % 16, chunk + lane / 16));
#pragma unroll
        for (int i = 0; i < ROWS; ++i) {
          multiply(sums[i][2 * j], left[i], right[0], right[2]);
          multiply(sums[i][2 * j + 1], left[i], right[1], right[3]);
        }
      }
    }
  }
  c += (blockIdx.y * HEIGHT + row + lane / 4) * n + blockIdx.x * WIDTH + column + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
#pragma unroll
    for (int j = 0; j < 2 * COLUMNS; ++j) {
      *(float2*)&c[16 * i * n + 8 * j] = make_float2(sums[i][j][0], sums[i][j][1]);
      *(float2*)&c[(16 * i + 8) * n + 8 * j] = make_float2(sums[i][j][2], sums[i][j][3]);
    }
  }
}

template <int WARPS, int ROWS, int COLUMNS, int DEPTH, int STAGES, int SWIZZLE> void run(const half* a, const half* b, float* c) {
  constexpr int HEIGHT = 32 * ROWS, WIDTH = 16 * COLUMNS * WARPS, BYTES = STAGES * (HEIGHT + WIDTH) * DEPTH * 2;
  cudaFuncSetAttribute(pipelined<WARPS, ROWS, COLUMNS, DEPTH, STAGES, SWIZZLE>, cudaFuncAttributeMaxDynamicSharedMemorySize, BYTES);
  pipelined<WARPS, ROWS, COLUMNS, DEPTH, STAGES, SWIZZLE><<<dim3(N / WIDTH, N / HEIGHT), 64 * WARPS, BYTES>>>(a, b, c, N);
}

int main() {
  half *a = input<half>(N * N), *b = input<half>(N * N);
  float* c = input<float>(N * N);
  fragments_from_global<1><<<dim3(N / 32, N / 32), 128>>>(a, b, c, N);
  fragments_from_global<2><<<dim3(N / 64, N / 64), 128>>>(a, b, c, N);
  fragments_from_global<4><<<dim3(N / 128, N / 128), 128>>>(a, b, c, N);
  fragments_from_shared<1, 8><<<dim3(N / 32, N / 32), 128>>>(a, b, c, N);
  fragments_from_shared<2, 0><<<dim3(N / 64, N / 64), 128>>>(a, b, c, N);
  fragments_from_shared<2, 8><<<dim3(N / 64, N / 64), 128>>>(a, b, c, N);
  fragments_from_shared<4, 0><<<dim3(N / 128, N / 128), 128>>>(a, b, c, N);
  fragments_from_shared<4, 16><<<dim3(N / 128, N / 128), 128>>>(a, b, c, N);
  fragments_from_shared<4, 8><<<dim3(N / 128, N / 128), 128>>>(a, b, c, N);
  run<2, 2, 2, 32, 2, 0>(a, b, c);
  run<2, 2, 2, 32, 2, 1>(a, b, c);
  run<2, 2, 2, 64, 3, 1>(a, b, c);
  run<4, 4, 2, 32, 1, 1>(a, b, c);
  run<4, 4, 2, 32, 2, 1>(a, b, c);
  run<4, 4, 2, 32, 4, 1>(a, b, c);
  run<4, 4, 2, 32, 4, 0>(a, b, c);
  run<4, 4, 2, 64, 3, 0>(a, b, c);
  run<4, 4, 2, 64, 3, 1>(a, b, c);
  run<2, 4, 4, 32, 1, 1>(a, b, c);
  run<2, 4, 4, 64, 3, 1>(a, b, c);
  run<4, 4, 4, 64, 1, 1>(a, b, c);
  run<4, 4, 4, 64, 3, 1>(a, b, c);
  return finish();
}

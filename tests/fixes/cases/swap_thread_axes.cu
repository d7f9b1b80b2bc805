#include "case.h"

// fixed
__global__ void scale(float* a, int rows, int cols) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  int c = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < rows && c < cols) a[r * cols + c] *= 2.0f;
}
void run_scale(int rows, int cols) {
  dim3 block(32, 8);
  dim3 grid((rows + block.x - 1) / block.x, (cols + block.y - 1) / block.y);
  scale<<<grid, block>>>(IN(float, rows * cols), rows, cols);
  scale<<<dim3(cover(rows, 16), cover(cols, 16)), dim3(16, 16)>>>(IN(float, rows * cols), rows, cols);
}

__global__ void by_columns(float* a, int rows, int cols) {
  int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < rows && c < cols) a[r * cols + c] += 1.0f;
}

// fixed
__global__ void shares_its_block(float* a, int rows, int cols) {
  int r = blockIdx.x * 16 + threadIdx.x, c = blockIdx.y * 8 + threadIdx.y;
  if (r >= rows || c >= cols) return;
  a[r * cols + c] += r;
}
void run_shares_its_block(int size) {
  const dim3 block(16, 8), grid(cover(size, 16), cover(size, 8));
  float* a = IN(float, size * size);
  shares_its_block<<<grid, block>>>(a, size, size);
  by_columns<<<grid, block>>>(a, size, size);
}

// fixed
__global__ void volume(float* a, int nx, int ny, int nz) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  int k = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < nx && j < ny && k < nz) a[(i * ny + j) * nz + k] += i - k;
}
void run_volume(int nx, int nz) {
  volume<<<dim3(cover(nx, 8), 2, cover(nz, 16)), dim3(8, 2, 16)>>>(IN(float, nx * 3 * nz), nx, 3, nz);
}

// fixed
__global__ void wide_block(float* a, int rows, int cols) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  int c = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < rows && c < cols) a[r * cols + c] -= r;
}
void run_wide_block(int rows, int cols) {
  wide_block<<<dim3(cover(rows, 64), cover(cols, 2)), dim3(64, 2)>>>(IN(float, rows * cols), rows, cols);
}

// refused: which threads share a warp
__global__ void shuffles(float* a, int cols) {
  float value = a[threadIdx.x * cols + threadIdx.y];
  a[threadIdx.x * cols + threadIdx.y] = __shfl_xor_sync(0xffffffff, value, 1);
}
void run_shuffles() { shuffles<<<1, dim3(32, 8)>>>(IN(float, 32 * 40), 40); }

__device__ int own_row() { return blockIdx.x * blockDim.x + threadIdx.x; }

// refused: a function that the kernel calls reads
__global__ void helped(float* a, int rows, int cols) {
  int r = own_row(), c = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < rows && c < cols) a[r * cols + c] = r;
}
void run_helped(int rows, int cols) { helped<<<dim3(cover(rows, 32), cover(cols, 8)), dim3(32, 8)>>>(IN(float, rows * cols), rows, cols); }

// refused: would have its own
__global__ void transposes(const float* in, float* out, int size) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  if (x < size && y < size) out[x * size + y] = in[y * size + x];
}
void run_transposes(int size) { transposes<<<dim3(cover(size, 32), cover(size, 32)), dim3(32, 32)>>>(IN(float, size * size), IN(float, size * size), size); }

// refused: may also be launched
__global__ void half_hidden(float* a, int cols) { a[threadIdx.x * cols + threadIdx.y] += threadIdx.x; }
void run_half_hidden() {
  half_hidden<<<1, dim3(32, 8)>>>(IN(float, 32 * 40), 40);
#ifdef LARGE
  half_hidden<<<1, dim3(64, 8)>>>(IN(float, 64 * 40), 40);
#endif
}

struct Scaled {
  const float& by;
  __device__ explicit Scaled(const float& factor) : by(factor) {}
  __device__ float of(float value) { return by * value; }
};

// fixed
__global__ void with_temporary(float* a, const float* factor, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) a[row * cols + col] = Scaled(*factor).of(a[row * cols + col]);
}
void run_with_temporary(int m, int n, int k) {
  with_temporary<<<dim3(cover(m, 32), cover(n, 32)), dim3(32, 32)>>>(IN(float, m * n), IN(float, 1), m, n);
}

int main(int, char** argv) {
  SIZES;
  run_scale(m, n), run_shares_its_block(k), run_volume(m, k), run_wide_block(m, n), run_shuffles(), run_helped(m, n);
  run_transposes(n), run_half_hidden();
  run_with_temporary(m, n, k);
}

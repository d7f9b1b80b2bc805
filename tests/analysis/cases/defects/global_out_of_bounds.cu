// The grid is rounded up from `cols`, and a guard of `>` lets thread `cols` through, one past the last column.
#include <cuda_runtime.h>

struct Shape { int rows, cols; };

__global__ void column_sums(const float* m, float* sums, Shape s) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c > s.cols) return;
  float sum = 0.0f;
  for (int r = 0; r < s.rows; ++r) sum += m[r * s.cols + c];  //! error: global-out-of-bounds
  sums[c] = sum;  //! error: global-out-of-bounds
}

__global__ void column_sums_exact(const float* m, float* sums, Shape s) {
  int c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= s.cols) return;
  float sum = 0.0f;
  for (int r = 0; r < s.rows; ++r) sum += m[r * s.cols + c];
  sums[c] = sum;
}

float* launch(const float* m, Shape s) {
  float* sums;
  cudaMalloc(&sums, s.cols * sizeof(float));
  column_sums<<<(s.cols + 127) / 128, 128>>>(m, sums, s);
  column_sums_exact<<<(s.cols + 127) / 128, 128>>>(m, sums, s);
  return sums;
}

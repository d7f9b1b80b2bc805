#include "../../../examples/tensor_cores.cu"
#include "../harness.h"

__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][32];
  for (int row = threadIdx.y; row < 32; row += 8) tile[row][threadIdx.x] = in[(blockIdx.y * 32 + row) * n + blockIdx.x * 32 + threadIdx.x];
  __syncthreads();
  for (int row = threadIdx.y; row < 32; row += 8) out[(blockIdx.x * 32 + row) * n + blockIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][row];
}

__global__ void product_of_rows(const float* a, const float* b, float* c, int n) {
  __shared__ float left[32][32], right[32][32];
  const int tx = threadIdx.x, ty = threadIdx.y;
  float sum = 0.0f;
  for (int first = 0; first < n; first += 32) {
    left[ty][tx] = a[(blockIdx.y * 32 + ty) * n + first + tx];
    right[ty][tx] = b[(blockIdx.x * 32 + ty) * n + first + tx];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += left[ty][k] * right[tx][k];
    __syncthreads();
  }
  c[(blockIdx.y * 32 + ty) * n + blockIdx.x * 32 + tx] = sum;
}

int main() {
  const int n = 8192, m = 2048;
  transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(input<float>(n * n), input<float>(n * n), n);
  product_of_rows<<<dim3(m / 32, m / 32), dim3(32, 32)>>>(input<float>(m * m), input<float>(m * m), input<float>(m * m), m);
  run(input<half>(n * n / 4), input<half>(n * n / 4), input<float>(n * n / 4));
  return finish();
}

#include "../harness.h"

constexpr int SIDE = 16;

__global__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float left[SIDE][SIDE], right[SIDE][SIDE];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * SIDE + ty, col = blockIdx.x * SIDE + tx;
  float sum = 0.0f;
  for (int first = 0; first < n; first += SIDE) {
    left[ty][tx] = row < n && first + tx < n ? a[row * n + first + tx] : 0.0f;
    right[ty][tx] = first + ty < n && col < n ? b[(first + ty) * n + col] : 0.0f;
    __syncthreads();
    for (int k = 0; k < SIDE; ++k) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}

int main() {
  const int n = 4096, blocks = (n + SIDE - 1) / SIDE;
  product<<<dim3(blocks, blocks), dim3(SIDE, SIDE)>>>(input<float>(n * n), input<float>(n * n), input<float>(n * n), n);
  return finish();
}

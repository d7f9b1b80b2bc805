#include "../harness.h"

__global__ void transpose(const float* in, float* out, int n) {
  extern __shared__ float tile[];
  const int tx = threadIdx.x, ty = threadIdx.y;
  tile[ty * 32 + tx] = in[(blockIdx.y * 32 + ty) * n + blockIdx.x * 32 + tx];
  __syncthreads();
  out[(blockIdx.x * 32 + ty) * n + blockIdx.y * 32 + tx] = tile[tx * 32 + ty];
}

int main() {
  const int n = 8192;
  transpose<<<dim3(n / 32, n / 32), dim3(32, 32), 32 * 32 * sizeof(float)>>>(input<float>(n * n), input<float>(n * n), n);
  return finish();
}

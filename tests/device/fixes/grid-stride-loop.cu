#include "../harness.h"

__global__ void chunks(const float* x, float* y, int n) {
  int workers = gridDim.x * blockDim.x, chunk = (n + workers - 1) / workers;
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk, last = min(first + chunk, n);
  for (int i = first; i < last; ++i) y[i] = 2.0f * x[i] + y[i];
}

__global__ void chunks_of_few_threads(const float* x, float* y, int n) {
  int workers = gridDim.x * blockDim.x, chunk = (n + workers - 1) / workers;
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk, last = min(first + chunk, n);
  for (int i = first; i < last; ++i) y[i] = 2.0f * x[i] + y[i];
}

int main() {
  const int n = 1 << 26;
  chunks<<<2048, 256>>>(input<float>(n), input<float>(n), n);
  chunks_of_few_threads<<<4, 128>>>(input<float>(n / 64), input<float>(n / 64), n / 64);
  return finish();
}

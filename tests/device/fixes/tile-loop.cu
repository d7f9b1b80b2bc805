#include "../harness.h"

__global__ void product(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n && col < n) {
    float sum = 0.0f;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
    c[row * n + col] = sum;
  }
}

__global__ void distances(const float* p, const float* q, float* out, int n, int features) {
  int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || j >= n) return;
  float sum = 0.0f;
  for (int f = 0; f < features; ++f) sum += fabsf(p[i * features + f] - q[j * features + f]);
  out[i * n + j] = sum;
}

__global__ void all_pairs(const float* position, const float* mass, float* force, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float own = position[i], total = 0.0f;
  for (int j = 0; j < n; ++j) total += mass[j] * (position[j] - own);
  force[i] = total;
}

__global__ void all_pairs_of_few(const float* position, const float* mass, float* force, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float own = position[i], total = 0.0f;
  for (int j = 0; j < n; ++j) total += mass[j] * (position[j] - own);
  force[i] = total;
}

int main() {
  const int n = 4096, many = 1 << 18, few = 1 << 14;
  product<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(input<float>(n * n), input<float>(n * n), input<float>(n * n), n);
  distances<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(input<float>(n * 256), input<float>(n * 256), input<float>(n * n), n, 256);
  all_pairs<<<many / 256, 256>>>(input<float>(many), input<float>(many), input<float>(many), many);
  all_pairs_of_few<<<few / 128, 128>>>(input<float>(few), input<float>(few), input<float>(few), few);
  return finish();
}

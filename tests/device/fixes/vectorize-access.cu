#include "../harness.h"

__global__ void areas(const float* corners, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float left = corners[4 * i], top = corners[4 * i + 1], right = corners[4 * i + 2], bottom = corners[4 * i + 3];
  out[i] = (right - left) * (bottom - top);
}

__global__ void boxes(const float* sides, float* corners, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float side = sides[i];
  corners[4 * i] = -side;
  corners[4 * i + 1] = -2.0f * side;
  corners[4 * i + 2] = side;
  corners[4 * i + 3] = 2.0f * side;
}

int main() {
  const int n = 1 << 24;
  areas<<<n / 256, 256>>>(input<float>(4 * n), input<float>(n), n);
  boxes<<<n / 256, 256>>>(input<float>(n), input<float>(4 * n), n);
  return finish();
}

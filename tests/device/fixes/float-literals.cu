#include "../harness.h"

__global__ void bounce(float* data, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = data[i];
  for (int round = 0; round < rounds; ++round) x = 3.0 * x + 1.0 - 4.0 * x;
  data[i] = x;
}

int main() {
  const int n = 1 << 22;
  bounce<<<n / 256, 256>>>(input<float>(n), 255);
  return finish();
}

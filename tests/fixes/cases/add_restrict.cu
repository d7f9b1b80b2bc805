#include "case.h"

// fixed, assuming: reached through no other pointer
__global__ void gathers(const float *x, float* const y, int n) {
  for (int j = 0; j < n; ++j) y[threadIdx.x] += x[j * 64 + threadIdx.x];
}

// refused: passes one buffer as both
__global__ void in_place(const float* x, float* y, int n) {
  for (int j = 0; j < n; ++j) y[threadIdx.x] += x[j * 64 + threadIdx.x];
}

int main(int, char** argv) {
  SIZES;
  gathers<<<1, 64>>>(IN(float, 64 * n), IN(float, 64), n);
  float* both = IN(float, 128);
  in_place<<<1, 64>>>(both, both + 64, min(n, 2));
}

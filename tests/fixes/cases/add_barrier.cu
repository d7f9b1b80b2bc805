#include "case.h"

// fixed
__global__ void reverses(float* a) {
  __shared__ float row[128];
  row[threadIdx.x] = a[threadIdx.x];
  // The other end.
  a[threadIdx.x] = row[127 - threadIdx.x];
}

// fixed
__global__ void reuses_its_tile(const float* in, float* out, int n) {
  __shared__ float row[128];
  float sum = 0.0f;
  for (int round = 0; round < n; ++round) {
    row[threadIdx.x] = in[round * 128 + threadIdx.x];
    sum += row[127 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

// fixed
__global__ void halves(float* a) {
  __shared__ float part[128];
  part[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  for (int half = 64; half > 0; half /= 2)
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  if (threadIdx.x == 0) a[0] = part[0];
}

// refused: would be divergent
__global__ void under_a_guard(float* a) {
  __shared__ float row[128];
  if (threadIdx.x < 100) {
    row[threadIdx.x] = a[threadIdx.x];
    a[threadIdx.x] = row[99 - threadIdx.x];
  }
}
void never_under_a_guard(float* a) { under_a_guard<<<1, 128>>>(a); }

// refused: one statement makes both accesses
__global__ void shifts(float* a) {
  __shared__ float row[129];
  row[threadIdx.x + 1] = a[threadIdx.x];
  __syncthreads();
  row[threadIdx.x] = row[threadIdx.x + 1];
}
void never_shifts(float* a) { shifts<<<1, 128>>>(a); }

int main(int, char** argv) {
  SIZES;
  reverses<<<1, 128>>>(IN(float, 128));
  reuses_its_tile<<<1, 128>>>(IN(float, 128 * k), IN(float, 128), k);
  halves<<<1, 128>>>(IN(float, 128));
}

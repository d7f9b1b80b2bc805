#include "case.h"

struct Point { float x, y, z; };
void fill(Point* points, size_t count) { fill((float*)points, 3 * count); }
#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// fixed
__global__ void lengths(const float* xyz, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = xyz[3 * i], y = xyz[3 * i + 1], z = xyz[3 * i + 2];
  out[i] = x * x + 2 * y * y + 3 * z * z;
}
void run_lengths(int m, int n, int k) {
  lengths<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

// fixed
__global__ void colours(const float* grey, float* rgb, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // The last block is not full.
  if (i >= n) return;
  const float value = grey[i];
  for (int c = 0; c < 5; ++c) rgb[5 * i + c] = value * c;
}
void run_colours(int m, int n, int k) {
  colours<<<cover(m * n, 64), 64>>>(IN(float, m * n), IN(float, 5 * m * n), m * n);
}

// fixed
__global__ void rotate(Point* points, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    Point own = points[i];
    points[i].x = own.y;
    points[i].y = own.z;
    points[i].z = own.x;
  }
}
void run_rotate(int m, int n, int k) {
  rotate<<<cover(m * n, 64), 64>>>(IN(Point, m * n), m * n);
}

// fixed
__global__ void strided(const float* xyz, float* out, int n) {
  EACH(i, n) out[i] = xyz[3 * i] * xyz[3 * i + 1] - xyz[3 * i + 2];
}
void run_strided(int m, int n, int k) {
  strided<<<cover(m * n, 128), 64>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

int main(int, char** argv) {
  SIZES;
  run_lengths(m, n, k);
  run_colours(m, n, k);
  run_rotate(m, n, k);
  run_strided(m, n, k);
}

#include "case.h"

struct Box { float left, top, right, bottom; };
void fill(Box* boxes, size_t count) { fill((float*)boxes, 4 * count); }

// fixed
__global__ void areas(const float* corners, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float left = corners[4 * i], top = corners[4 * i + 1];
  out[i] = (corners[4 * i + 2] - left) * (corners[4 * i + 3] - top);
}
void run_areas(int m, int n, int k) {
  areas<<<cover(m * n, 64), 64>>>(IN(float, 4 * m * n), IN(float, m * n), m * n);
}

// fixed
__global__ void in_place(int* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    for (int j = 0; j < 8; ++j) a[8 * i + j] += j;
  }
}
void run_in_place(int m, int n, int k) {
  in_place<<<cover(m * n, 64), 64>>>(IN(int, 8 * m * n), m * n);
}

// fixed, assuming: does not overlap
__global__ void pairs(const double* in, double* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  out[2 * i] = in[i] + 1;
  out[2 * i + 1] = in[i] - 1;
}
void run_pairs(int m, int n, int k) {
  pairs<<<cover(m * n, 64), 64>>>(IN(double, m * n), IN(double, 2 * m * n), m * n);
}

// fixed
__global__ void fields(const Box* boxes, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = (boxes[i].right - boxes[i].left) * (boxes[i].bottom - boxes[i].top);
}
void run_fields(int m, int n, int k) {
  fields<<<cover(m * n, 64), 64>>>(IN(Box, m * n), IN(float, m * n), m * n);
}

// fixed
__global__ void skewed(const float* quads, float* out, int skip, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = quads[4 * i] + quads[4 * i + 1] * quads[4 * i + 2] - quads[4 * i + 3];
}
void run_skewed(int m, int n, int k) {
  float* pointers[2] = {IN(float, 4 * m * n), IN(float, 4 * m * n + 1) + 1};
  skewed<<<cover(m * n, 64), 64>>>(pointers[k % 2], IN(float, m * n), k, m * n);
}

int main(int, char** argv) {
  SIZES;
  run_areas(m, n, k);
  run_in_place(m, n, k);
  run_pairs(m, n, k);
  run_fields(m, n, k);
  run_skewed(m, n, k);
}

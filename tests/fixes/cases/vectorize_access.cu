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

// fixed
__global__ void ragged(int* a, int n) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (i < n) a[i] += 1;
  if (i + 1 < n) a[i + 1] += 2;
  if (i + 2 < n) {
    a[i + 2] *= 3;
    if (i + 3 < n) a[i + 3] -= 4;
  }
}
void run_ragged(int m, int n, int k) {
  ragged<<<cover(m * n * k, 256), 64>>>(IN(int, m * n * k), m * n * k);
}

// fixed
__global__ void bytes(unsigned char* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < 16; ++j) a[16 * i + j] ^= j;
}
void run_bytes(int m, int n, int k) {
  bytes<<<cover(m * n, 64), 64>>>(IN(unsigned char, 16 * m * n), m * n);
}

#define PAIR(first) (*reinterpret_cast<float2*>(&(first)))

// fixed
__global__ void through_a_macro(float* out, int n) {
  int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  float2 low = make_float2(i, 1), high = make_float2(2, i);
  if (i < n) {
    PAIR(out[i]) = low;
  }
  if (i + 2 < n) {
    PAIR(out[i + 2]) = high;
  }
}
void run_through_a_macro(int m, int n, int k) {
  through_a_macro<<<cover(m * n * k, 128), 64>>>(IN(float, 2 * m * n * k), 2 * m * n * k);
}

// fixed
__global__ void two_records(const float* __restrict__ in, float* __restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float near = in[4 * i] - in[4 * i + 1] * in[4 * i + 2] + in[4 * i + 3];
  const float far = in[4 * i + 4096] + in[4 * i + 4097] * in[4 * i + 4098] - in[4 * i + 4099];
  out[i] = near - far;
}
void run_two_records(int m, int n, int k) {
  two_records<<<cover(m * n / 2 + 1, 128), 128>>>(IN(float, 8200), IN(float, m * n), m * n / 2);
}

int main(int, char** argv) {
  SIZES;
  run_areas(m, n, k);
  run_in_place(m, n, k);
  run_pairs(m, n, k);
  run_fields(m, n, k);
  run_skewed(m, n, k);
  run_ragged(m, n, k);
  run_bytes(m, n, k);
  run_through_a_macro(m, n, k);
  run_two_records(m, n, k);
}

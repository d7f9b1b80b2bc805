#include "case.h"

struct Body {
  double place, speed;
  int is_live, steps;
};
void fill(Body* bodies, size_t count) {
  for (size_t i = 0; i < count; ++i) bodies[i] = {double(i % 7), double(i % 5), int(i % 3), 0};
}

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

// fixed, assuming: written by nothing else
__global__ void moves_bodies(Body* bodies, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows && bodies[i].is_live) {
    Body* own = &bodies[i];
    own->place += own->speed;
    if (own->place > 5) own->is_live = 0;
  }
}
void run_moves_bodies(int m, int n, int k) {
  moves_bodies<<<cover(m * n, 64), 64>>>(IN(Body, m * n), m * n);
}

// fixed
__device__ void spread(float value, float* six) {
  for (int j = 0; j < 6; ++j) six[j] = value + j;
}
__global__ void fills_in_a_function(float* out, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  spread(i, out + 6 * i);
}
void run_fills_in_a_function(int m, int n, int k) {
  fills_in_a_function<<<cover(m * n, 64), 64>>>(IN(float, 6 * m * n), m * n);
}

// fixed, assuming: written by nothing else
class Counter {
  float total, least, most, last;

 public:
  Counter(int start = 0) : total(start), least(start), most(start), last(0) {}
  __device__ void count(float value) {
    total += value;
    if (value > most) most = value;
    if (value < least) least = value;
  }
};
__global__ void with_a_constructor(Counter* counters, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  counters[i].count(i);
}
void run_with_a_constructor(int m, int n, int k) {
  with_a_constructor<<<cover(m * n, 64), 64>>>(IN(Counter, m * n), m * n);
}

// fixed
__global__ void any_width(const float* sides, float* out, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  out[i] = sides[3 * i] * sides[3 * i + 1] * sides[3 * i + 2];
}
void run_any_width(int m, int n, int k) {
  any_width<<<cover(m * n, k), k>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

// fixed
__global__ void strides_by_records(int* out, int n) {
  for (int i = (blockIdx.x * blockDim.x + threadIdx.x) * 5; i < n; i += gridDim.x * blockDim.x * 5) {
    for (int j = 0; j < 5; ++j) out[i + j] = i * j;
  }
}
void run_strides_by_records(int m, int n, int k) {
  strides_by_records<<<cover(m * n, 256), 64>>>(IN(int, 5 * m * n), 5 * m * n);
}

int main(int, char** argv) {
  SIZES;
  run_lengths(m, n, k);
  run_colours(m, n, k);
  run_rotate(m, n, k);
  run_strided(m, n, k);
  run_moves_bodies(m, n, k);
  run_fills_in_a_function(m, n, k);
  run_with_a_constructor(m, n, k);
  run_any_width(m, n, k);
  run_strides_by_records(m, n, k);
}

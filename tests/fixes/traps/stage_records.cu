#include "case.h"

struct Body {
  double place, speed;
  int is_live, steps;
};
void fill(Body* bodies, size_t count) {
  for (size_t i = 0; i < count; ++i) bodies[i] = {double(i % 7), double(i % 5), int(i % 3), 0};
}

// refused: depends on data
__global__ void masked(const int* mask, float* colours, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && mask[i] > 0) {
    colours[3 * i] = 1.0f;
    colours[3 * i + 1] = 2.0f;
    colours[3 * i + 2] = i;
  }
}
void run_masked(int m, int n, int k) {
  masked<<<cover(m * n, 64), 64>>>(IN(int, m * n), IN(float, 3 * m * n), m * n);
}

// refused: not adjacent
__global__ void gaps(float* colours, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  colours[3 * i] = 1.0f;
  colours[3 * i + 1] = 2.0f;
}
void run_gaps(int m, int n, int k) {
  gaps<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), m * n);
}

// refused: may touch the record
__global__ void read_back(float* a, float* out, int at, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int c = 0; c < 3; ++c) a[3 * i + c] = i + c;
  out[i] = a[3 * i + at];
}
void run_read_back(int m, int n, int k) {
  read_back<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), k % 3, m * n);
}

// fixed, assuming: does not overlap
__global__ void writes_after(float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (i % 5 == 0) return;
  for (int c = 0; c < 3; ++c) a[3 * i + c] = i + c;
  out[i] = 2;
}
void run_writes_after(int m, int n, int k) {
  writes_after<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

// refused: leaves or waits
__global__ void leaves_later(float* a, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int c = 0; c < 3; ++c) a[3 * i + c] = i + c;
  if (i % 2) {
    out[i] = 1;
    return;
  }
  out[i] = 2;
}
void run_leaves_later(int m, int n, int k) {
  leaves_later<<<cover(m * n, 64), 64>>>(IN(float, 3 * m * n), IN(float, m * n), m * n);
}

// refused: may leave its thread
__global__ void looks_at_its_neighbour(const Body* bodies, double* out, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  const Body* own = &bodies[i];
  out[i] = own->place - own[1].speed;
}
void run_looks_at_its_neighbour(int m, int n, int k) {
  looks_at_its_neighbour<<<cover(m * n, 64), 64>>>(IN(Body, m * n + 1), IN(double, m * n), m * n);
}

// refused: another thread may write the rest
__global__ void a_field_for_each_block(Body* bodies, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  Body* own = &bodies[i];
  if (own->is_live < 0) return;
  if (blockIdx.y) own->place = 1;
  else own->speed = 2;
}
void run_a_field_for_each_block(int m, int n, int k) {
  a_field_for_each_block<<<dim3(cover(m * n, 64), 2), 64>>>(IN(Body, m * n), m * n);
}

// refused: need not exist
__device__ float first_two(const float* own) { return own[0] + own[1]; }
__global__ void last_is_short(const float* a, float* out, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  out[i] = first_two(a + 5 * i);
}
void run_last_is_short(int m, int n, int k) {
  last_is_short<<<cover(m * n, 64), 64>>>(IN(float, 5 * m * n - 3), IN(float, m * n), m * n);
}

// refused: not an ordinary one
__global__ void counts_atomically(Body* bodies, int rows) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  atomicAdd(&bodies[i].steps, bodies[i].is_live);
}
void run_counts_atomically(int m, int n, int k) {
  counts_atomically<<<cover(m * n, 64), 64>>>(IN(Body, m * n), m * n);
}

int main(int, char** argv) {
  SIZES;
  run_masked(m, n, k);
  run_gaps(m, n, k);
  run_read_back(m, n, k);
  run_writes_after(m, n, k);
  run_leaves_later(m, n, k);
  run_looks_at_its_neighbour(m, n, k);
  run_a_field_for_each_block(m, n, k);
  run_last_is_short(m, n, k);
  run_counts_atomically(m, n, k);
}

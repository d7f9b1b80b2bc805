#include "case.h"

// fixed
__global__ void guarded(const float* a, const float* b, float* c, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  // Edge blocks have idle threads.
  if (row < m && col < n) {
    float sum = 0.0f;
    // The dot product.
    #pragma unroll 4
    for (int i = 0; i < k; i++) {
      sum += a[row * k + i] * b[i * n + col];  // One term.
    }
    c[row * n + col] = sum;
  }
}
void run_guarded(int m, int n, int k) {
  guarded<<<dim3(cover(n, 16), cover(m, 16)), dim3(16, 16)>>>(IN(float, m * k), IN(float, k * n), IN(float, m * n), m, n, k);
}

// fixed
template <typename T> __global__ void both_transposed(const T* a, const T* b, T* c, int m, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  if (col >= n) return;
  T sum = c != NULL ? c[row * n + col] : T(0);
  for (int i = 0; i < k; ++i) sum += a[i * m + row] * b[col * k + i];
  c[row * n + col] = sum;
}
void run_both_transposed(int m, int n, int k) {
  dim3 grid(cover(n, 16), cover(m, 16)), block(16, 16);
  both_transposed<float><<<grid, block>>>(IN(float, m * k), IN(float, k * n), IN(float, m * n), m, n, k);
  both_transposed<int><<<grid, block>>>(IN(int, m * k), IN(int, k * n), IN(int, m * n), m, n, k);
}

// fixed, assuming: `register-tile` follows
__global__ void batched(const double* a, const double* b, double* c, size_t m, size_t n, size_t k) {
  size_t row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  a += blockIdx.z * m * k;
  const double* own = b + blockIdx.z * k * n;
  double sum = 0;
  for (size_t i = 0; i < k; ++i) {
    size_t at = i * n + col;
    sum += a[row * k + i] * own[at];
  }
  c[(blockIdx.z * m + row) * n + col] = sum;
}
void run_batched(int m, int n, int k) {
  batched<<<dim3(n / 32 + 1, m / 8 + 1, 2), dim3(32, 8)>>>(IN(double, 2 * m * k), IN(double, 2 * k * n), IN(double, 2 * m * n), m, n, k);
}

#define AT(matrix, i, j, width) matrix[(i) * (width) + (j)]

// fixed
__global__ void min_plus(const float* d, float* r, int n)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    int i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i < n)
    {
        if (j < n)
        {
            float min = 1000.0f;
            int via;
            for (via = 1; via <= n - 1; via++)
            {
                float length = AT(d, i, via, n) + AT(d, via, j, n);
                if (length < min) min = length;
            }
            r[i * n + j] = min;
        }
        else
        {
            r[n * n + (i * 64 + j - n) % (64 * n)] = 1.0f;
        }
    }
}
void run_min_plus(int n) { min_plus<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n + 64 * n), n); }

// fixed, assuming: `c` does not overlap
__global__ void into_memory(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  int tile_size = n, a_tile = 2;
  if (row < n && col < n)
    for (int i = 0; i < tile_size; ++i) c[row * n + col] += a_tile * a[row * n + i] * b[i * n + col];
}
void run_into_memory(int n) {
  into_memory<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
  into_memory<<<dim3(cover(n, 32), cover(n, 8)), dim3(32, 8)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed, assuming: can also be read in the round that a thread skips
__global__ void bodies(const float4* body, float* pull, int count) {
  int self = blockIdx.x * blockDim.x + threadIdx.x;
  if (self < count) {
    float4 own = body[self];
    float total = 0.0f;
    for (int other = 0; other < count; ++other) {
      if (other == self) continue;
      total += body[other].w * (body[other].x - own.x);
    }
    pull[self] = total;
  }
}
void run_bodies(int n) { bodies<<<cover(3 * n, 96), 96>>>(IN(float4, 3 * n), IN(float, 3 * n), 3 * n); }

// fixed
__global__ void unguarded(const float* x, float* y, int n) {
  float total = 0.0f;
  for (int j = 0; j < n; ++j) total += x[j] * threadIdx.x;
  y[blockIdx.x * 64 + threadIdx.x] = total;
}
void run_unguarded(int n) { unguarded<<<2, 64>>>(IN(float, n), IN(float, 128), n); }

__device__ float squared(const float4& a, const float4& b) { return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y); }

// fixed
__global__ void by_reference(const float4* __restrict__ points, float* nearest, unsigned count) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!(i < count)) return;
  const float4 own = points[i];
  float best = 1e9f;
  for (unsigned j = 0; j < count; ++j) {
    const float4& other = points[j];
    best = fminf(best, squared(own, points[j]) + other.z);
  }
  nearest[i] = best;
}
void run_by_reference(int n) { by_reference<<<cover(2 * n, 64), 64>>>(IN(float4, 2 * n), IN(float, 2 * n), 2 * n); }

constexpr int kDims = 3;

// fixed
__global__ void coordinates(const float* p, float* out, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float own[kDims], total = 0.0f;
  for (int d = 0; d < kDims; ++d) own[d] = p[i * kDims + d];
  for (int j = 0; j < count; ++j)
    for (int d = 0; d < kDims; ++d) total += own[d] * __ldg(&p[j * kDims + d]);
  out[i] = total;
}
void run_coordinates(int n) { coordinates<<<cover(2 * n, 64), 64>>>(IN(float, 2 * n * kDims), IN(float, 2 * n), 2 * n); }

// fixed
__global__ void in_pairs(const float* x, float* y, int from, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float total = 0.0f;
  for (int j = from; j < n; j += 2) total += i * x[j] - x[j + 1];
  y[i] = total;
}
void run_in_pairs(int from, int n) { in_pairs<<<2, 64>>>(IN(float, 3 * n + 1), IN(float, 128), from, 3 * n); }

struct Particle { float x, y, z, mass; };

// fixed
__global__ void particles(const Particle* all, float* out, int count, int heavy) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  bool inside = i < count;
  if (!inside) return;
  float total = 0.0f;
  for (int j = 0; j != count; ++j) {
    if (j < heavy) {
      Particle other = all[j];
      total += other.mass * (other.x - i);
    }
  }
  out[i] = total;
}
void run_particles(int n, int heavy) {
  particles<<<cover(2 * n, 50), 50>>>((Particle*)IN(float, 4 * heavy), IN(float, 2 * n), 2 * n, heavy);
}

// refused: leave the loop early
__global__ void breaks(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int i = 0; i < n; ++i) {
    sum += a[row * n + i] * b[i * n + col];
    if (sum > 9.0f) break;
  }
  c[row * n + col] = sum;
}
void run_breaks(int n) { breaks<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n); }

// refused: not known which elements may be loaded
__global__ void upper(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  if (col >= n || row > col) return;
  float sum = 0.0f;
  for (int i = 0; i < n; ++i) sum += a[row * n + i] * b[i * n + col];
  c[row * n + col] = sum;
}
void run_upper(int n) { upper<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n); }

// refused: passes one buffer as both
__global__ void in_place(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; ++j) y[i] += x[j];
}
void never_in_place(float* x, int n) { in_place<<<cover(n, 128), 128>>>(x, x, n); }

// refused: is used after the loop
__global__ void counts(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, j;
  if (i >= n) return;
  float sum = 0.0f;
  for (j = 0; j < n; ++j) sum += x[j] * i;
  y[i] = sum + j;
}
void run_counts(int n) { counts<<<cover(n, 128), 128>>>(IN(float, n), IN(float, n), n); }

// fixed, assuming: a block of one dimension
__global__ void unlaunched(const float* x, float* y, int n) {
  float sum = 0.0f;
  for (int j = 0; j < n; ++j) sum += x[j] * threadIdx.x;
  y[threadIdx.x] = sum;
}

// refused: the block's, which is not known
__global__ void any_block(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int i = 0; i < n; ++i) sum += a[row * n + i] * b[i * n + col];
  c[row * n + col] = sum;
}
static void with_side(float* a, float* c, int n, int side) { any_block<<<dim3(n / side, n / side), dim3(side, side)>>>(a, a, c, n); }
void never_any_block(float* a, float* c, int n, int side) { with_side(a, c, n, 16), with_side(a, c, n, side); }

// fixed, assuming: no other file calls `with_threads`
__global__ void given_block(const float* x, float* y, int n) {
  float total = 0.0f;
  for (int j = 0; j < n; ++j) total += x[j] * threadIdx.x;
  y[threadIdx.x] = total;
}
void with_threads(float* x, float* y, int n, int threads) { given_block<<<1, threads>>>(x, y, n); }
void never_given_block(float* x, float* y, int n) { with_threads(x, y, n, 128); }

// fixed, assuming: `out` does not overlap
__global__ void grid_stride(const float* probes, const float* times, float* out, int n, int samples) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x;
  for (int i = id; i < n; i += gridDim.x * blockDim.x) {
    float sum = 0.0f;
    for (int s = 0; s < samples; ++s) sum += fabsf(probes[i] - times[s]);
    out[i] = sum;
  }
}
void run_grid_stride(int n, int samples) {
  grid_stride<<<2, 64>>>(IN(float, n), IN(float, samples), IN(float, n), n, samples);
}

#define NUMBER float

// fixed
__global__ void type_from_a_macro(const NUMBER* a, const NUMBER* b, NUMBER* c, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < m && col < n) {
    NUMBER sum = 0;
    for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
    c[row * n + col] = sum;
  }
}
void run_type_from_a_macro(int m, int n, int k) {
  type_from_a_macro<<<dim3(cover(n, 16), cover(m, 16)), dim3(16, 16)>>>(IN(float, m * k), IN(float, k * n), IN(float, m * n), m, n, k);
}

// fixed, assuming: Tile
template <class T> __global__ void two_widths(const T* a, const T* b, T* c, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  T sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}
void run_two_widths(int m, int n, int k) {
  dim3 grid(cover(n, 16), cover(m, 16)), block(16, 16);
  two_widths<<<grid, block>>>(IN(float, m * k), IN(float, k * n), IN(float, m * n), m, n, k);
  two_widths<<<grid, block>>>(IN(double, m * k), IN(double, k * n), IN(double, m * n), m, n, k);
}

// fixed, assuming: overlap
__global__ void smooths_rows(const float* in, float* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float level = 0.0f;
  for (int t = 0; t < cols; ++t) {
    level = level * 0.5f + in[i * cols + t];
    out[i * cols + t] = level;
  }
}
void run_smooths_rows(int m, int n, int k) {
  smooths_rows<<<cover(m * n, 64), 64>>>(IN(float, m * n * k), IN(float, m * n * k), m * n, k);
}

// fixed
__global__ void scans_in_place(int* a, int rows, int cols) {
  int i, t;
  i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows) {
    int sum = 0;
    for (t = 0; t < cols; t++) {
      sum += a[i * cols + t];
      a[i * cols + t] = sum;
    }
  }
}
void run_scans_in_place(int m, int n, int k) {
  scans_in_place<<<cover(m * n, 64), 64>>>(IN(int, m * n * k), m * n, k);
}

// fixed
__global__ void hashes_rows(const int* keys, const int* salt, unsigned* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  unsigned hash = 7;
  for (int t = 1; t <= cols - 1; ++t) {
    hash = hash * 31 + keys[i * cols + t];
    if (salt) hash ^= salt[i * cols + t];
  }
  out[i] = hash;
}
void run_hashes_rows(int m, int n, int k) {
  hashes_rows<<<cover(m * n, 64), 64>>>(IN(int, m * n * k), k % 2 ? IN(int, m * n * k) : nullptr, IN(unsigned, m * n), m * n, k);
}

// fixed
__global__ void any_width(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0.0f;
  for (int j = 0; j < cols; ++j) sum += x[j] * (i + j);
  y[i] = sum;
}
void run_any_width(int m, int n, int k) {
  any_width<<<cover(m * n, k), k>>>(IN(float, 9 * k), IN(float, m * n), m * n, 9 * k);
}

// fixed, assuming: overlap
__global__ void planes_of_products(const float* a, const float* b, float* c, int rows, int cols, int depth) {
  int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  if (row < rows && col < cols) {
    float sum = 0.0f;
    for (int plane = 0; plane < 3; ++plane) {
      sum *= 2;
      for (int j = 0; j < depth; ++j) sum += a[(plane * rows + row) * depth + j] * b[(plane * depth + j) * cols + col];
    }
    c[row * cols + col] = sum;
  }
}
void run_planes_of_products(int m, int n, int k) {
  planes_of_products<<<dim3(cover(n, 16), cover(m, 16)), dim3(16, 16)>>>(IN(float, 3 * m * k), IN(float, 3 * k * n), IN(float, m * n), m, n, k);
}

// fixed, assuming: compile-time branch
__global__ void beside_a_branch(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  if (i < rows) {
    for (int j = 0; j < cols; ++j) sum += x[j] * (i + j);
  }
#ifdef HALVED
  sum /= 2;
#endif
  if (i < rows) y[i] = sum;
}
void run_beside_a_branch(int m, int n, int k) {
  beside_a_branch<<<cover(m * n, 64), 64>>>(IN(float, 9 * k), IN(float, m * n), m * n, 9 * k);
}

int main(int, char** argv) {
  SIZES;
  run_guarded(m, n, k), run_both_transposed(m, n, k), run_batched(m, n, k), run_min_plus(n), run_into_memory(n);
  run_bodies(n), run_unguarded(k), run_breaks(n), run_upper(n), run_counts(n);
  run_by_reference(k), run_coordinates(k), run_in_pairs(n, k), run_particles(k, m);
  run_grid_stride(m * n, k);
  run_type_from_a_macro(m, n, k);
  run_two_widths(m, n, k);
  run_smooths_rows(m, n, k);
  run_scans_in_place(m, n, k);
  run_hashes_rows(m, n, k);
  run_any_width(m, n, k);
  run_planes_of_products(m, n, k);
  run_beside_a_branch(m, n, k);
}

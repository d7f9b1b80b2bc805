#include "case.h"

// fixed
__global__ void doubles(float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows)
    for (int c = 1; c <= cols - 1; c++) a[row * cols + c] *= 2.0f;
}
void run_doubles(int rows, int cols) {
  doubles<<<cover(rows, 64), 64>>>(IN(float, rows * cols), rows, cols);
  doubles<<<cover(rows, 50), 50>>>(IN(float, rows * cols), rows, cols);
}

// fixed, assuming: another order
__global__ void normalizes(const float* in, float* out, float* stats, int rows, int cols) {
  const int tid = threadIdx.x;
  const int row = blockIdx.x * blockDim.x + tid;
  if (row >= rows) return;
  const float* x = in + row * cols;
  float top = -100.0f, old = stats[row];
  for (int i = 0; i < cols; ++i)
    if (x[i] > top) top = x[i];
  float sum = old;
  int lane = 0;
  for (int i = 0; i < cols; ++i) {
    float shifted = x[i] - top;
    out[row * cols + i] = shifted;
    sum += shifted;
    if (shifted < 0) lane++;
  }
  for (int i = cols - 1; i >= 0; --i) out[row * cols + i] -= sum;
  // Kept for the next pass.
  stats[row] = sum;
  if (top > 0) stats[rows + row] = lane;
  else atomicAdd(&stats[2 * rows], 1.0f);
}
void run_normalizes(int rows, int cols) {
  normalizes<<<cover(rows, 32), 32>>>(IN(float, rows * cols), IN(float, rows * cols), IN(float, 2 * rows + 1), rows, cols);
}

// fixed, assuming: `out` does not overlap `in`
template <class T> __global__ void multiplies(const T* in, T* out, int rows, int cols) {
  for (int row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += gridDim.x * blockDim.x) {
    T product = 3;
    for (int c = 0; c < cols; c += 2) product *= in[row * cols + c] | 1;
    out[row] = product;
  }
}
void run_multiplies(int rows, int cols) { multiplies<<<1, 32>>>(IN(unsigned, rows * cols), IN(unsigned, rows), rows, cols); }

// fixed, assuming: another order
__global__ void sums_into_memory(const float* a, const float* x, float* y, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  y[row] = 1.0f;
  for (int c = 0; c < cols; ++c) y[row] += a[row * cols + c] * x[c];
}
void run_sums_into_memory(int rows, int cols, int block) {
  sums_into_memory<<<cover(rows, block), block>>>(IN(float, rows * cols), IN(float, cols), IN(float, rows), rows, cols);
}

// fixed
__global__ void alone(float* a, int n) {
  for (int i = 0; i < n; ++i) a[i] += i;
}
void never_alone(float* a, int n) { alone<<<1, 1>>>(a, n); }

// fixed, assuming: another order
__global__ void declares_first(const float* a, float* out, int rows, int cols) {
  int row, c;
  float sum, term;
  for (row = blockIdx.x * blockDim.x + threadIdx.x; row < rows; row += blockDim.x * gridDim.x) {
    sum = 0.0f;
    for (c = 0; c < cols; c++) {
      term = a[row * cols + c];
      sum -= term * term;
    }
    out[row] = sum;
  }
}
void run_declares_first(int rows, int cols) { declares_first<<<1, 32>>>(IN(float, rows * cols), IN(float, rows), rows, cols); }

// fixed, assuming: `out` does not overlap `in`
__global__ void pixels(const int* in, int* out, int height, int width, int channels) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int least = 9;
  for (int c = 0; c != channels; ++c) least = min(least, in[(y * width + x) * channels + c]);
  out[y * width + x] = least;
}
void run_pixels(int width, int channels) {
  pixels<<<dim3(cover(width, 8), 1), dim3(8, 4)>>>(IN(int, 3 * width * channels), IN(int, 3 * width), 3, width, channels);
}

// refused: carries `sum`
__global__ void wraps(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c) sum = (unsigned char)(sum + 50 * a[row * cols + c]);
  out[row] = sum;
}
void run_wraps(int rows, int cols) { wraps<<<cover(rows, 64), 64>>>(IN(int, rows * cols), IN(int, rows), rows, cols); }

// refused: running value of `sum`
__global__ void prefix_sums(float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int c = 0; c < cols; ++c) {
    sum += a[row * cols + c];
    a[row * cols + c] = sum;
  }
}
void run_prefix_sums(int rows, int cols) { prefix_sums<<<cover(rows, 64), 64>>>(IN(float, rows * cols), rows, cols); }

// refused: carries `best`
__global__ void finds_the_top(const float* a, int* at, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, best = 0;
  if (row >= rows) return;
  float top = -9.0f;
  for (int c = 0; c < cols; ++c)
    if (a[row * cols + c] > top) top = a[row * cols + c], best = c;
  at[row] = best;
}
void run_finds_the_top(int rows, int cols) { finds_the_top<<<cover(rows, 64), 64>>>(IN(float, rows * cols), IN(int, rows), rows, cols); }

// refused: carries `previous`
__global__ void differences(const float* in, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float previous = 0.0f;
  for (int c = 0; c < cols; ++c) {
    out[row * cols + c] = in[row * cols + c] - previous;
    previous = in[row * cols + c];
  }
}
void run_differences(int rows, int cols) { differences<<<cover(rows, 64), 64>>>(IN(float, rows * cols), IN(float, rows * cols), rows, cols); }

// refused: which a launch also passes as `in`
__global__ void shifts(const float* in, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 1; c < cols; ++c) out[row * cols + c] = in[row * cols + c - 1];
}
void run_shifts(int rows, int cols) {
  float* a = IN(float, rows * cols);
  shifts<<<cover(rows, 64), 64>>>(a, a, rows, cols);
}

// refused: for more than its thread's number
__global__ void marks_its_thread(float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c) a[row * cols + c] = threadIdx.x;
}
void run_marks_its_thread(int rows, int cols) { marks_its_thread<<<cover(rows, 32), 32>>>(IN(float, rows * cols), rows, cols); }

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// fixed
__global__ void loop_in_macro(float* a, int rows, int cols) {
  EACH(row, rows) {
    if (row % 3 == 0) continue;
    for (int c = 0; c < cols; ++c) a[row * cols + c] += row;
  }
}
void run_loop_in_macro(int rows, int cols) { loop_in_macro<<<1, 32>>>(IN(float, rows * cols), rows, cols); }

dim3 folded(int threads) { return dim3(2, cover(threads, 2 * 32)); }

// fixed
__global__ void folded_grid(float* a, int rows, int cols) {
  int row = (blockIdx.x + blockIdx.y * gridDim.x) * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c) a[row * cols + c] += row;
}
void run_folded_grid(int rows, int cols) {
  folded_grid<<<folded(rows), 32>>>(IN(float, rows * cols), rows, cols);
}

// fixed
__global__ void first_then_the_rest(const int* __restrict__ a, int* __restrict__ out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int best = a[row * cols];
  for (int c = 1; c < cols; ++c) best = max(best, a[row * cols + c]);
  out[row] = best;
}
void run_first_then_the_rest(int m, int n, int k) {
  first_then_the_rest<<<cover(m, 64), 64>>>(IN(int, m * n), IN(int, m), m, n);
}

// fixed, assuming: overlap
__global__ void first_greatest(const float* a, int* at, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float best = -2.0f;
  int place = -1;
  for (int c = 0; c < cols; ++c) {
    if (a[i * cols + c] > best) {
      best = a[i * cols + c];
      place = c;
    }
  }
  at[i] = place * 8 + best;
}
void run_first_greatest(int m, int n, int k) {
  first_greatest<<<cover(m, 64), 64>>>(IN(float, m * 3 * k), IN(int, m), m, 3 * k);
}

// fixed, assuming: overlap
__global__ void last_least(const int* a, volatile int* at, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int least = 9, place = 0;
  for (int c = cols - 1; c >= 0; --c) {
    const int value = a[i * cols + c];
    if (least > value) {
      place = c;
      least = value;
    }
  }
  at[i] = place;
}
void run_last_least(int m, int n, int k) {
  last_least<<<cover(m, 64), 64>>>(IN(int, m * 3 * k), IN(int, m), m, 3 * k);
}

// fixed, assuming: overlap
__global__ void scatters_columns(const int* picks, float* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int c = 0; c < cols; ++c) out[(i * 7 + picks[i * cols + c] + 3) * cols + c] = c;
}
void run_scatters_columns(int m, int n, int k) {
  scatters_columns<<<cover(m, 64), 64>>>(IN(int, m * k), IN(float, 7 * m * k), m, k);
}

int main(int, char** argv) {
  SIZES;
  run_doubles(m, k), run_normalizes(m, k), run_multiplies(m, k), run_sums_into_memory(m, k, n), run_prefix_sums(m, k);
  run_declares_first(m, k), run_finds_the_top(m, k), run_differences(m, k), run_shifts(m, k), run_marks_its_thread(m, k);
  run_pixels(n, k), run_wraps(m, k), run_loop_in_macro(m, k), run_folded_grid(k, m);
  run_first_then_the_rest(m, n, k);
  run_first_greatest(m, n, k);
  run_last_least(m, n, k);
  run_scatters_columns(m, n, k);
}

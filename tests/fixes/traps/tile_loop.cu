#include "case.h"

// fixed
__global__ void deduced_counter(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (auto k = 0u; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_deduced_counter(int m, int n, int k) {
  deduced_counter<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void counter_by_decltype(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (decltype(n) k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_counter_by_decltype(int m, int n, int k) {
  counter_by_decltype<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void unlike_long_types(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  const long count = n;
  for (long long k = 0; k < count; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_unlike_long_types(int m, int n, int k) {
  unlike_long_types<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void deduced_pointers(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  auto* own = a + row * n;
  const auto other = b + col * n;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += own[k] * other[k];
  c[row * n + col] = sum;
}
void run_deduced_pointers(int m, int n, int k) {
  deduced_pointers<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: code would have to move above the declaration that starts with `using`
__global__ void local_alias(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  using Sum = double;
  Sum sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_local_alias(int m, int n, int k) {
  local_alias<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: code would have to move above the declaration that starts with `enum`
__global__ void local_enum(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  enum { first = 0 };
  float sum = 0.0f;
  for (int k = first; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_local_enum(int m, int n, int k) {
  local_enum<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: code would have to move above the declaration that starts with `struct`
__global__ void local_struct(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  struct Pair { float x, y; } pair = {0, 0};
  for (int k = 0; k < n; ++k) pair.x += a[row * n + k] * b[k * n + col];
  float sum = pair.x;
  c[row * n + col] = sum;
}
void run_local_struct(int m, int n, int k) {
  local_struct<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: code would have to move above the declaration that starts with `typedef`
__global__ void alias_in_loop(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) {
    typedef int Index;
    const Index at = col * n + k;
    sum += a[row * n + k] * b[at];
  }
  c[row * n + col] = sum;
}
void run_alias_in_loop(int m, int n, int k) {
  alias_in_loop<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: a lambda captures `col`
__global__ void captured_index(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  auto in_own_row = [&](int k) { return col * n + k; };
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[in_own_row(k)];
  c[row * n + col] = sum;
}
void run_captured_index(int m, int n, int k) {
  captured_index<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void captured_size(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  auto at = [=](int i, int j) { return i * n + j; };
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[at(row, k)] * b[at(col, k)];
  c[row * n + col] = sum;
}
void run_captured_size(int m, int n, int k) {
  captured_size<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void lambda_after_guard(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  auto at = [=](int k) { return row * n + k; };
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[at(k)] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_lambda_after_guard(int m, int n, int k) {
  lambda_after_guard<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: under the guard `is_outside()` it is not known which elements may be loaded
__global__ void lambda_in_guard(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  auto is_outside = [=] { return row >= n || col >= n; };
  if (is_outside()) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[col * n + k];
  c[row * n + col] = sum;
}
void run_lambda_in_guard(int m, int n, int k) {
  lambda_in_guard<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: `shift` would have to be computed again
__global__ void captured_copy(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  int shift = 0;
  auto at = [=](int k) { return k + shift; };
  shift = 1;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + at(k)] * b[k * n + col] + shift;
  c[row * n + col] = sum;
}
void run_captured_copy(int m, int n, int k) {
  captured_copy<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: reached through a reference or a pointer
__global__ void moving_pointer(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  int base = row * n;
  int* moved = &base;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) {
    sum += a[base] * b[k * n + col];
    ++*moved;
  }
  c[row * n + col] = sum;
}
void run_moving_pointer(int m, int n, int k) {
  moving_pointer<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: what the guard `col >= n` tests changes after it
__global__ void reference_to_index(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  const int& own = col;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[own * n + k];
  c[row * n + col] = sum;
}
void run_reference_to_index(int m, int n, int k) {
  reference_to_index<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: the re-read data is loaded in a function or a macro, or its rows and columns are not picked by `threadIdx.x` and `threadIdx.y`
__global__ void index_in_struct(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  int2 at = make_int2(col, row);
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[at.y * n + k] * b[at.x * n + k];
  c[row * n + col] = sum;
}
void run_index_in_struct(int m, int n, int k) {
  index_in_struct<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: `k` would mean another variable of that name
__global__ void counter_hides_size(const float* a, const float* b, float* c, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  const int base = col * k;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[base + k];
  c[row * n + col] = sum;
}
void run_counter_hides_size(int m, int n, int k) {
  counter_hides_size<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n, n);
}

// fixed
__global__ void two_named_at(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) {
    const int at = row * n;
    const int line = at;
    {
      const int at = k;
      sum += a[line + at] * b[k * n + col];
    }
  }
  c[row * n + col] = sum;
}
void run_two_named_at(int m, int n, int k) {
  two_named_at<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void inner_hides_outer(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  const int at = row * n;
  const int line = at;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) {
    const int at = col * n;
    sum += a[line + k] * b[at + k];
  }
  c[row * n + col] = sum;
}
void run_inner_hides_outer(int m, int n, int k) {
  inner_hides_outer<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: only some threads reach the loop, under a condition that cannot be moved after it
__global__ void under_a_label(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  if (row < n && col < n) switch (n & 1) {
    case 0:
      for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
      break;
    default:
      sum = 1.0f;
  }
  if (row >= n || col >= n) return;
  
  c[row * n + col] = sum;
}
void run_under_a_label(int m, int n, int k) {
  under_a_label<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed
__global__ void divides_under_guard(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 100 / (n - row);
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_divides_under_guard(int m, int n, int k) {
  divides_under_guard<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: the kernel declares a variable in the head of an `if` or a `switch`
__global__ void declares_in_if(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  if (int left = n - row; left > 0 && col < n) {
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  }
  if (row >= n || col >= n) return;
  
  c[row * n + col] = sum;
}
void run_declares_in_if(int m, int n, int k) {
  declares_in_if<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: under the guard `blockIdx.x * 16 + threadIdx.x - 1 >= n - 1` it is not known which elements may be loaded
__global__ void unsigned_halo(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || blockIdx.x * 16 + threadIdx.x - 1 >= n - 1) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[(col - 1) * n + k];
  c[row * n + col] = sum;
}
void run_unsigned_halo(int m, int n, int k) {
  unsigned_halo<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: under the guard `row - 1u >= n - 1u` it is not known which elements may be loaded
__global__ void unsigned_rows(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row - 1u >= n - 1u || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[(row - 1) * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_unsigned_rows(int m, int n, int k) {
  unsigned_rows<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: `flag` cannot be declared in the threads that fail the guard
__global__ void narrow_deduced(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  auto flag = (unsigned char)(a[row * n] > 0 ? 255 : 1);
  ++flag;
  float sum = flag;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_narrow_deduced(int m, int n, int k) {
  narrow_deduced<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: a launch passes one buffer as both `a` and `c`
__global__ void one_table_twice(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_one_table_twice(int m, int n, int k) {
  float* all[] = {IN(float, 2 * n * n), IN(float, 2 * n * n)};
  one_table_twice<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(all[m & 1], all[m & 1], all[m & 1] + n * n, n);
}

// fixed
#define SQUARES(n) dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)
__global__ void shape_from_macro(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_shape_from_macro(int m, int n, int k) {
  shape_from_macro<<<SQUARES(n)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// fixed, assuming: no other file calls `run_block_by_size` with another block
__global__ void block_by_size(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run_block_by_size(int m, int n, int k) {
  int side = n < 16 ? 8 : 16;
  block_by_size<<<dim3(cover(n, side), cover(n, side)), dim3(side, side)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

// refused: `twice` would mean another variable of that name
#define HALVED(i) ((i) / twice)
__global__ void macro_names_constant(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  const int step = 1;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int k = 0; k < n; ++k) {
    const int twice = 2;
    sum += a[row * n + k] * b[HALVED(2 * (col * n + k))] * step;
  }
  c[row * n + col] = sum;
}
void run_macro_names_constant(int m, int n, int k) {
  macro_names_constant<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
}

#define ODD_COLUMNS_OF_C if (col % 2) c

// refused: comes from a macro
__global__ void macro_holds_a_statement(const float* a, const float* b, float* c, int m, int n, int k) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  ODD_COLUMNS_OF_C[row * n + col] += 1;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] += sum;
}
void run_macro_holds_a_statement(int m, int n, int k) {
  macro_holds_a_statement<<<dim3(cover(n, 16), cover(m, 16)), dim3(16, 16)>>>(IN(float, m * k), IN(float, k * n), IN(float, m * n), m, n, k);
}

// refused: elsewhere too
__global__ void reads_its_last_round(int* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int t = 1; t < cols; ++t) a[i * cols + t] = a[i * cols + t - 1] + 1;
}
void run_reads_its_last_round(int m, int n, int k) {
  reads_its_last_round<<<cover(m * n, 64), 64>>>(IN(int, m * n * k), m * n, k);
}

// refused: written only under a condition
__global__ void writes_some_rounds(int* a, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int t = 0; t < cols; ++t) {
    if ((i + t) % 3) a[i * cols + t] = t;
  }
}
void run_writes_some_rounds(int m, int n, int k) {
  writes_some_rounds<<<cover(m * n, 64), 64>>>(IN(int, m * n * k), m * n, k);
}

// refused: leave the loop early
__global__ void stops_at_a_zero(const int* a, int* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int sum = 0;
  for (int t = 0; t < cols; ++t) {
    if (a[i * cols + t] == 0) break;
    sum = 2 * sum + t;
  }
  out[i] = sum;
}
void run_stops_at_a_zero(int m, int n, int k) {
  stops_at_a_zero<<<cover(m * n, 64), 64>>>(IN(int, m * n * k), IN(int, m * n), m * n, k);
}

// refused: may not exist
__global__ void skips_its_diagonal(const int* a, int* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  int sum = 0;
  for (int t = 0; t < cols; ++t) {
    if (t != i) sum = sum / 2 + a[i * cols + t];
  }
  out[i] = sum;
}
void run_skips_its_diagonal(int m, int n, int k) {
  skips_its_diagonal<<<cover(m * n, 64), 64>>>(IN(int, m * n * k), IN(int, m * n), m * n, k);
}

// refused: only some threads reach
__global__ void own_number_of_planes(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0.0f;
  for (int plane = 0; plane < i % 3; ++plane) {
    for (int j = 0; j < cols; ++j) sum += x[plane * cols + j] * i;
  }
  y[i] = sum;
}
void run_own_number_of_planes(int m, int n, int k) {
  own_number_of_planes<<<cover(m * n, 64), 64>>>(IN(float, 27 * k), IN(float, m * n), m * n, 9 * k);
}

// fixed, assuming: compile-time branch
__global__ void branch_in_the_loop(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0.0f;
  for (int j = 0; j < cols; ++j) {
    sum += x[j]
#ifdef DOUBLED
           * 2
#endif
           * (i + j);
  }
  y[i] = sum;
}
void run_branch_in_the_loop(int m, int n, int k) {
  branch_in_the_loop<<<cover(m * n, 64), 64>>>(IN(float, 9 * k), IN(float, m * n), m * n, 9 * k);
}

// refused: compile-time branch
__global__ void operand_in_a_branch(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0.0f;
  for (int j = 0; j < cols; ++j) {
#ifdef BACKWARDS
    sum += x[cols - 1 - j] * (i + j);
#else
    sum += x[j] * (i + j);
#endif
  }
  y[i] = sum;
}
void run_operand_in_a_branch(int m, int n, int k) {
  operand_in_a_branch<<<cover(m * n, 64), 64>>>(IN(float, 9 * k), IN(float, m * n), m * n, 9 * k);
}

// refused: in a build with `-DSPOILS`
__global__ void other_arm_leaves(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0.0f;
  for (int j = 0; j < cols; ++j) {
    sum += x[j] * (i + j);
#ifdef SPOILS
    if (sum > 5) break;
#endif
  }
  y[i] = sum;
}
void run_other_arm_leaves(int m, int n, int k) {
  other_arm_leaves<<<cover(m * n, 64), 64>>>(IN(float, 9 * k), IN(float, m * n), m * n, 9 * k);
}

// fixed, assuming: overlap
__global__ void counts_its_rounds(const float* x, float* y, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, taken = 0;
  for (int round = 0; round < 3; ++round) {
    if (i + 40 * (2 - round) < rows) {
      ++taken;
      float sum = 0.0f;
      for (int j = 0; j < cols; ++j) sum += x[j] * (i + taken);
      y[round * rows + i] = sum;
    }
  }
}
void run_counts_its_rounds(int m, int n, int k) {
  counts_its_rounds<<<cover(m * n, 64), 64>>>(IN(float, 9 * k), IN(float, 3 * m * n), m * n, 9 * k);
}

int main(int, char** argv) {
  SIZES;
  run_deduced_counter(m, n, k), run_counter_by_decltype(m, n, k);
  run_unlike_long_types(m, n, k), run_deduced_pointers(m, n, k);
  run_local_alias(m, n, k), run_local_enum(m, n, k);
  run_local_struct(m, n, k), run_alias_in_loop(m, n, k);
  run_captured_index(m, n, k), run_captured_size(m, n, k);
  run_lambda_after_guard(m, n, k), run_lambda_in_guard(m, n, k);
  run_captured_copy(m, n, k), run_moving_pointer(m, n, k);
  run_reference_to_index(m, n, k), run_index_in_struct(m, n, k);
  run_counter_hides_size(m, n, k), run_two_named_at(m, n, k);
  run_inner_hides_outer(m, n, k), run_under_a_label(m, n, k);
  run_divides_under_guard(m, n, k), run_declares_in_if(m, n, k);
  run_unsigned_halo(m, n, k), run_unsigned_rows(m, n, k);
  run_narrow_deduced(m, n, k), run_one_table_twice(m, n, k);
  run_shape_from_macro(m, n, k), run_block_by_size(m, n, k);
  run_macro_names_constant(m, n, k);
  run_macro_holds_a_statement(m, n, k);
  run_reads_its_last_round(m, n, k);
  run_writes_some_rounds(m, n, k);
  run_stops_at_a_zero(m, n, k);
  run_skips_its_diagonal(m, n, k);
  run_own_number_of_planes(m, n, k);
  run_branch_in_the_loop(m, n, k);
  run_operand_in_a_branch(m, n, k);
  run_other_arm_leaves(m, n, k);
  run_counts_its_rounds(m, n, k);
}

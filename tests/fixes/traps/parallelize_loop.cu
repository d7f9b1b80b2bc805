#include "case.h"

// refused: reached through a reference or a pointer
__global__ void fields_by_reference(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int2 range = make_int2(9, -9);
  int &low = range.x, &high = range.y;
  for (int c = 0; c < cols; ++c) low = min(low, a[row * cols + c]), high = max(high, a[row * cols + c]);
  out[row] = range.y - range.x;
}
void run_fields_by_reference(int m, int n, int k) {
  fields_by_reference<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: reached through a reference or a pointer
__global__ void sum_by_pointer(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sums[2] = {0, 0};
  int* own = sums + (row & 1);
  for (int c = 0; c < cols; ++c) *own += a[row * cols + c];
  out[row] = sums[0] - sums[1];
}
void run_sum_by_pointer(int m, int n, int k) {
  sum_by_pointer<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: the loop carries `sum` from each round to the next
__device__ void add_to(int& sum, int term) { sum += term; }
__global__ void sum_in_helper(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) add_to(sum, a[row * cols + c]);
  out[row] = sum;
}
void run_sum_in_helper(int m, int n, int k) {
  sum_in_helper<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: reached through a reference or a pointer
struct Holder {
  int& sum;
  __device__ Holder(int& sum) : sum(sum) {}
  __device__ void add(int term) const { sum += term; }
};
__global__ void sum_in_holder(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  const Holder holder(sum);
  for (int c = 0; c < cols; ++c) holder.add(a[row * cols + c]);
  out[row] = sum;
}
void run_sum_in_holder(int m, int n, int k) {
  sum_in_holder<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: the loop carries `counter` from each round to the next
struct Counter {
  mutable int count;
  __device__ int next() const { return count = count * 3 + 1; }
};
__global__ void mutable_member(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const Counter counter{0};
  for (int c = 0; c < cols; ++c) out[row * cols + c] = counter.next();
}
void run_mutable_member(int m, int n, int k) {
  mutable_member<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: reached through a reference or a pointer
__global__ void watches_running_sum(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  const int& seen = sum;
  for (int c = 0; c < cols; ++c) {
    sum += a[row * cols + c];
    out[row * cols + c] = seen;
  }
}
void run_watches_running_sum(int m, int n, int k) {
  watches_running_sum<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: reached through a reference or a pointer
struct Viewer {
  const int& seen;
  __device__ Viewer(const int& seen) : seen(seen) {}
};
__global__ void watched_by_viewer(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  const Viewer viewer(sum);
  for (int c = 0; c < cols; ++c) {
    sum += a[row * cols + c];
    out[row * cols + c] = viewer.seen;
  }
}
void run_watched_by_viewer(int m, int n, int k) {
  watched_by_viewer<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: a lambda captures `state`
__global__ void generator(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  unsigned state = row;
  auto next = [&] { return state = state * 1664525u + 1013904223u; };
  for (int c = 0; c < cols; ++c) out[row * cols + c] = next() >> 28;
}
void run_generator(int m, int n, int k) {
  generator<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: a lambda captures `state`
__global__ void mutable_lambda(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  auto next = [state = unsigned(row)]() mutable { return state = state * 5 + 1; };
  for (int c = 0; c < cols; ++c) out[row * cols + c] = next() & 7;
}
void run_mutable_lambda(int m, int n, int k) {
  mutable_lambda<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: a lambda captures `sum`
__global__ void lambda_reads_running_sum(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  auto seen = [&] { return sum; };
  for (int c = 0; c < cols; ++c) {
    sum += a[row * cols + c];
    out[row * cols + c] = seen();
  }
}
void run_lambda_reads_running_sum(int m, int n, int k) {
  lambda_reads_running_sum<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void captured_row(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  auto at = [=](int c) { return row * cols + c; };
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[at(c)];
  out[row] = sum;
}
void run_captured_row(int m, int n, int k) {
  captured_row<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: the kernel uses `threadIdx.x` for more than its thread's number in the grid
__global__ void captured_thread(const int* a, int* out, int rows, int cols) {
  const int own = threadIdx.x, row = blockIdx.x * blockDim.x + own;
  if (row >= rows) return;
  auto mark = [=] { return own; };
  for (int c = 0; c < cols; ++c) out[row * cols + c] = mark();
}
void run_captured_thread(int m, int n, int k) {
  captured_thread<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: the kernel uses `blockIdx.x` for more than its thread's number in the grid
__device__ int twice(const int& value) { return 2 * value; }
__global__ void thread_by_reference(const int* a, int* out, int rows, int cols) {
  const int own = threadIdx.x, row = blockIdx.x * blockDim.x + own;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c) out[row * cols + c] = twice(own);
}
void run_thread_by_reference(int m, int n, int k) {
  thread_by_reference<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void two_named_sum(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  const int first = sum;
  {
    int sum = 1;
    for (int c = 0; c < cols; ++c) sum += 2 * a[row * cols + c];
    out[row] = sum - first;
  }
}
void run_two_named_sum(int m, int n, int k) {
  two_named_sum<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void counter_hides_sum(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int c = 0;
  for (int j = 0; j < cols; ++j) c += a[row * cols + j];
  const int total = c;
  for (int c = 0; c < cols; ++c) out[row * cols + c] = total;
}
void run_counter_hides_sum(int m, int n, int k) {
  counter_hides_sum<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: `j` is compared as an unsigned number
__global__ void unsigned_down(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  const unsigned begin = row * cols, end = begin + cols;
  int sum = 0;
  for (int j = end; j > begin; --j) sum += a[j - 1];
  out[row] = sum;
}
void run_unsigned_down(int m, int n, int k) {
  unsigned_down<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: `j` is compared as an unsigned number
__global__ void unsigned_from_below(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int j = row - 1; j < size_t(cols); ++j) sum += a[row * cols + j];
  out[row] = sum;
}
void run_unsigned_from_below(int m, int n, int k) {
  unsigned_from_below<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: `j` is compared as an unsigned number
__global__ void unsigned_from_parameter(const int* a, int* out, int rows, int cols, int from) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int j = from + row; j < unsigned(cols); ++j) sum += a[row * cols + j];
  out[row] = sum;
}
void run_unsigned_from_parameter(int m, int n, int k) {
  unsigned_from_parameter<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k, -2);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void unsigned_up(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (size_t j = 0; j < cols; ++j) sum += a[row * cols + j];
  out[row] = sum;
}
void run_unsigned_up(int m, int n, int k) {
  unsigned_up<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: `j` is compared as an unsigned number
__global__ void near_the_top(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  const unsigned first = 0u - cols - 1;
  for (unsigned j = first; j < 0u - 1; ++j) sum += a[row * cols + (j - first)];
  out[row] = sum;
}
void run_near_the_top(int m, int n, int k) {
  near_the_top<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void deduced_sum(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  auto sum = 0;
  for (auto c = 0u; c != cols; c++) sum += a[row * cols + c];
  out[row] = sum;
}
void run_deduced_sum(int m, int n, int k) {
  deduced_sum<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void deduced_element(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  auto* total = out + row;
  for (int c = 0; c < cols; ++c) *total += a[row * cols + c];
}
void run_deduced_element(int m, int n, int k) {
  deduced_element<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void under_a_label(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  switch (cols & 1) {
    case 0:
      for (int c = 0; c < cols; ++c) out[row] += a[row * cols + c];
      break;
    default:
      out[row] = 0;
  }
}
void run_under_a_label(int m, int n, int k) {
  under_a_label<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: the loop carries `sum` from each round to the next
__global__ void narrow_sum(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  unsigned char sum = 0;
  for (int c = 0; c < cols; ++c) sum += 90 * a[row * cols + c];
  out[row] = sum;
}
void run_narrow_sum(int m, int n, int k) {
  narrow_sum<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: reached through a reference or a pointer
struct Logger {
  int* at;
  __device__ Logger(int* at) : at(at) {}
  __device__ ~Logger() { *at += 1; }
};
__global__ void constructed_store(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  Logger logger(out + row);
  for (int c = 0; c < cols; ++c) out[rows + row * cols + c] = a[row * cols + c];
}
void run_constructed_store(int m, int n, int k) {
  constructed_store<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k + m), m, k);
}

// refused: a launch also passes
__global__ void table_twice(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_table_twice(int m, int n, int k) {
  int* all[] = {IN(int, m * k), IN(int, m * k)};
  table_twice<<<cover(m, 64), 64>>>(all[n & 1], all[n & 1], m, k);
}

// refused: a launch also passes
__global__ void table_twice_by_name(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_table_twice_by_name(int m, int n, int k) {
  int* all[] = {IN(int, m * k), IN(int, m * k)};
  int *from = all[n & 1], *to = all[n & 1] + 0;
  table_twice_by_name<<<cover(m, 64), 64>>>(from, to, m, k);
}

// refused: a launch also passes
struct Table {
  int* all[2];
  int* at(int i) { return all[i & 1]; }
};
__global__ void accessor_twice(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_accessor_twice(int m, int n, int k) {
  Table table{{IN(int, m * k), IN(int, m * k)}};
  accessor_twice<<<cover(m, 64), 64>>>(table.at(n), &table.at(n)[0], m, k);
}

// refused: a launch also passes
__global__ void maybe_in_place(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_maybe_in_place(int m, int n, int k) {
  int *one = IN(int, m * k), *other = IN(int, m * k);
  maybe_in_place<<<cover(m, 64), 64>>>(one, n > 5 ? one : other, m, k);
}

// refused: a launch also passes
__global__ void maybe_in_place_by_if(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_maybe_in_place_by_if(int m, int n, int k) {
  int *one = IN(int, m * k), *other = IN(int, m * k);
  if (n > 5) other = one;
  maybe_in_place_by_if<<<cover(m, 64), 64>>>(one, other, m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void double_buffers(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_double_buffers(int m, int n, int k) {
  int *from = IN(int, m * k), *to = IN(int, m * k);
  for (int i = 0; i < n % 3; ++i) {
    double_buffers<<<cover(m, 64), 64>>>(from, to, m, k);
    int* old = from;
    from = to, to = old;
  }
}

// fixed
__global__ void deduced_row(const int* a, int* out, int rows, int cols) {
  const int own = threadIdx.x, block = blockIdx.x, width = blockDim.x;
  const auto row = block * width + own;
  if (row >= rows) return;
  for (int c = 0; c < cols; ++c) out[row * cols + c] = row - 3 < 0;
}
void run_deduced_row(int m, int n, int k) {
  deduced_row<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void back_and_forth(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void run_back_and_forth(int m, int n, int k) {
  int *one = IN(int, m * k), *other = IN(int, m * k);
  back_and_forth<<<cover(m, 64), 64>>>(n & 1 ? one : other, n & 1 ? other : one, m, k);
}

// refused: a launch also passes
__global__ void table_twice_through_caller(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) out[row * cols + c] = a[row * cols + c + 1] - a[row * cols + c];
}
void start_table_twice_through_caller(const int* in, int* out, int m, int k) { table_twice_through_caller<<<cover(m, 64), 64>>>(in, out, m, k); }
void run_table_twice_through_caller(int m, int n, int k) {
  int* all[] = {IN(int, m * k), IN(int, m * k)};
  for (int i = 0; i < n % 3; ++i) start_table_twice_through_caller(all[i], all[i], m, k);
}

// refused: a launch also passes
struct Ends {
  const int* a;
  int* out;
};
__global__ void table_twice_in_struct(Ends ends, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  for (int c = 0; c < cols - 1; ++c) ends.out[row * cols + c] = ends.a[row * cols + c + 1] - ends.a[row * cols + c];
}
void run_table_twice_in_struct(int m, int n, int k) {
  int* all[] = {IN(int, m * k), IN(int, m * k)};
  table_twice_in_struct<<<cover(m, 64), 64>>>(Ends{all[n & 1], all[n & 1]}, m, k);
}

// refused: it comes from a macro
#define COVER(n) ((n) + 127) / 128, 128
__global__ void shape_from_macro(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_shape_from_macro(int m, int n, int k) {
  shape_from_macro<<<COVER(m)>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: it comes from a macro
#define FIFTY 50, 0
__global__ void block_with_its_stream(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_block_with_its_stream(int m, int n, int k) {
  block_with_its_stream<<<cover(m, 50), FIFTY>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
#define BLOCKS(n) (n) / 50 + 1
#define THREADS 25 + 25
__global__ void loose_macros(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_loose_macros(int m, int n, int k) {
  loose_macros<<<BLOCKS(m), THREADS>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void block_shrinks(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_block_shrinks(int m, int n, int k) {
  int threads = m < 256 ? m : 256;
  block_shrinks<<<cover(m, threads), threads>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void block_is_the_size(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_block_is_the_size(int m, int n, int k) {
  block_is_the_size<<<1, m>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void block_in_dim3(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_block_in_dim3(int m, int n, int k) {
  dim3 block(min(m, 96)), grid(cover(m, block.x));
  block_in_dim3<<<grid, block>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: as long
__global__ void one_launch_is_dearer(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_one_launch_is_dearer(int m, int n, int k) {
  one_launch_is_dearer<<<cover(m, 64), 64>>>(IN(int, m * k), IN(int, m * k), m, k);
  one_launch_is_dearer<<<64, 128>>>(IN(int, 8192), IN(int, 8192), 8192, 1);
}

// fixed, assuming: `out` does not overlap `a`
__global__ void grid_tells_the_size(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
void run_grid_tells_the_size(int m, int n, int k) {
  grid_tells_the_size<<<m, 1>>>(IN(int, m * k), IN(int, m * k), m, k);
}

// refused: it may start other kernels
__global__ void overloaded(const int* a, int* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  int sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
__global__ void overloaded(const float* a, int* out, int rows, int cols) {
  atomicAdd(out, 1);
}
template <class T> void start_overloaded(T* a, int m, int k) { overloaded<<<cover(m, 64), 64>>>(a, IN(int, m), m, k); }
void run_overloaded(int m, int n, int k) { start_overloaded(IN(int, m * k), m, k), start_overloaded(IN(float, m * k), m, k); }

// fixed
__global__ void fractional_grid(int* out, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  for (int c = 0; c < cols; ++c) out[row * cols + c] += c;
}
void run_fractional_grid(int m, int n, int k) {
  fractional_grid<<<(m + 63) / 64.0, 64>>>(IN(int, 256 * k), k);
  fractional_grid<<<dim3(m / 64.0f + 1), 64>>>(IN(int, 256 * k), k);
}

// refused: running value
__global__ void last_of_equals(const float* a, int* at, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float best = -9.0f;
  int place = -1;
  for (int c = 0; c < cols; ++c) {
    if (a[i * cols + c] >= best) {
      best = a[i * cols + c];
      place = c;
    }
  }
  at[i] = place;
}
void run_last_of_equals(int m, int n, int k) {
  last_of_equals<<<cover(m, 64), 64>>>(IN(float, m * k), IN(int, m), m, k);
}

// refused: running value
__global__ void counts_records(const float* a, int* at, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float best = -9.0f, sum = 0.0f;
  int place = -1;
  for (int c = 0; c < cols; ++c) {
    if (a[i * cols + c] > best) {
      best = a[i * cols + c];
      place = c;
    }
    sum += best;
  }
  at[i] = place + sum;
}
void run_counts_records(int m, int n, int k) {
  counts_records<<<cover(m, 64), 64>>>(IN(float, m * k), IN(int, m), m, k);
}

// refused: may touch what another writes
__global__ void scatters_in_its_row(const int* picks, float* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  for (int c = 0; c < cols; ++c) out[i * (cols + 7) + picks[i * cols + c] + 3 + c] = c;
}
void run_scatters_in_its_row(int m, int n, int k) {
  scatters_in_its_row<<<cover(m, 64), 64>>>(IN(int, m * k), IN(float, m * (k + 7)), m, k);
}

// refused: volatile
__global__ void polls_its_row(const volatile float* a, float* out, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows) return;
  float sum = 0.0f;
  for (int c = 0; c < cols; ++c) sum += a[i * cols + c];
  out[i] = sum;
}
void run_polls_its_row(int m, int n, int k) {
  polls_its_row<<<cover(m, 64), 64>>>(IN(float, m * k), IN(float, m), m, k);
}

int main(int, char** argv) {
  SIZES;
  run_fractional_grid(m, n, k);
  run_fields_by_reference(m, n, k), run_sum_by_pointer(m, n, k);
  run_sum_in_helper(m, n, k), run_sum_in_holder(m, n, k);
  run_mutable_member(m, n, k), run_watches_running_sum(m, n, k);
  run_watched_by_viewer(m, n, k), run_generator(m, n, k);
  run_mutable_lambda(m, n, k), run_lambda_reads_running_sum(m, n, k);
  run_captured_row(m, n, k), run_captured_thread(m, n, k);
  run_thread_by_reference(m, n, k), run_two_named_sum(m, n, k);
  run_counter_hides_sum(m, n, k), run_unsigned_down(m, n, k);
  run_unsigned_from_below(m, n, k), run_unsigned_from_parameter(m, n, k);
  run_unsigned_up(m, n, k), run_near_the_top(m, n, k);
  run_deduced_sum(m, n, k), run_deduced_element(m, n, k);
  run_under_a_label(m, n, k), run_narrow_sum(m, n, k);
  run_constructed_store(m, n, k), run_table_twice(m, n, k);
  run_table_twice_by_name(m, n, k), run_accessor_twice(m, n, k);
  run_maybe_in_place(m, n, k), run_maybe_in_place_by_if(m, n, k);
  run_double_buffers(m, n, k), run_deduced_row(m, n, k);
  run_back_and_forth(m, n, k), run_table_twice_through_caller(m, n, k);
  run_table_twice_in_struct(m, n, k), run_shape_from_macro(m, n, k);
  run_block_with_its_stream(m, n, k), run_loose_macros(m, n, k);
  run_block_shrinks(m, n, k), run_block_is_the_size(m, n, k);
  run_block_in_dim3(m, n, k), run_one_launch_is_dearer(m, n, k);
  run_grid_tells_the_size(m, n, k), run_overloaded(m, n, k);
  run_last_of_equals(m, n, k);
  run_counts_records(m, n, k);
  run_scatters_in_its_row(m, n, k);
  run_polls_its_row(m, n, k);
}

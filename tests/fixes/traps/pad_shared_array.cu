#include "case.h"

// refused: `tile` is also used where its size or layout may matter
__global__ void row_reference(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  const float (&row)[32] = tile[y];
  a[y * 32 + x] = row[x];
}
void run_row_reference(int m, int n, int k) {
  row_reference<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void deduced_reference(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  auto& row = tile[y];
  a[y * 32 + x] = row[x] + sizeof(row);
}
void run_deduced_reference(int m, int n, int k) {
  deduced_reference<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
typedef float (&Row)[32];
__global__ void aliased_reference(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  Row row = tile[y];
  a[y * 32 + x] = row[x];
}
void run_aliased_reference(int m, int n, int k) {
  aliased_reference<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void pointer_to_row(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  float (*row)[32] = &tile[y];
  a[y * 32 + x] = (*row)[x];
}
void run_pointer_to_row(int m, int n, int k) {
  pointer_to_row<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void deduced_pointer_to_row(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  auto row = &tile[y];
  a[y * 32 + x] = (*row)[x] + sizeof(*row);
}
void run_deduced_pointer_to_row(int m, int n, int k) {
  deduced_pointer_to_row<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used as a whole, through a pointer that relies on its layout
__global__ void pointer_to_rows(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  auto rows = tile + y;
  a[y * 32 + x] = rows[0][x] + sizeof(*rows);
}
void run_pointer_to_rows(int m, int n, int k) {
  pointer_to_rows<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
template <int N> __device__ float from_end(const float (&row)[N], int i) { return row[N - 1 - i]; }
__global__ void length_by_template(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = from_end(tile[y], x);
}
void run_length_by_template(int m, int n, int k) {
  length_by_template<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
template <class Row> __device__ float measure(const Row& row) { return row[0] + sizeof(Row); }
__global__ void type_by_template(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = measure(tile[y]);
}
void run_type_by_template(int m, int n, int k) {
  type_by_template<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void type_by_lambda(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  auto measure = [](auto& row) { return row[0] + sizeof(row); };
  a[y * 32 + x] = measure(tile[y]);
}
void run_type_by_lambda(int m, int n, int k) {
  type_by_lambda<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void length_by_decltype(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  using Row = decltype(tile[0]);
  a[y * 32 + x] = tile[y][x] + sizeof(Row);
}
void run_length_by_decltype(int m, int n, int k) {
  length_by_decltype<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
#define COLUMNS (sizeof(tile[0]) / sizeof(float))
__global__ void length_in_macro(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = tile[y][COLUMNS - 1 - x];
}
void run_length_in_macro(int m, int n, int k) {
  length_in_macro<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
#define FROM_END(row, i) row[sizeof(row) / sizeof(float) - 1 - (i)]
__global__ void length_through_macro(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = FROM_END(tile[y], x);
}
void run_length_through_macro(int m, int n, int k) {
  length_through_macro<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void range_for(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  float sum = 0.0f;
  for (float value : tile[y]) sum += value + 1.0f;
  a[y * 32 + x] = sum;
}
void run_range_for(int m, int n, int k) {
  range_for<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: the kernel computes with addresses
__global__ void distance_of_rows(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = tile[y][x] + (&tile[1][0] - &tile[0][0]);
}
void run_distance_of_rows(int m, int n, int k) {
  distance_of_rows<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: the kernel computes with addresses
__global__ void distance_of_pointers(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  const float *first = tile[0], *own = tile[y];
  a[y * 32 + x] = own[x] + (own - first);
}
void run_distance_of_pointers(int m, int n, int k) {
  distance_of_pointers<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
struct Line {
  float cells[64];
};
__global__ void row_as_struct(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  const Line line = *reinterpret_cast<Line*>(tile[y & ~1]);
  a[y * 32 + x] = line.cells[33];
}
void run_row_as_struct(int m, int n, int k) {
  row_as_struct<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// fixed
__device__ float element(const float* row, int i) { return row[i]; }
__global__ void row_pointer(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = element(tile[y], x);
}
void run_row_pointer(int m, int n, int k) {
  row_pointer<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// fixed
__global__ void captured_array(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  auto at = [&](int i, int j) { return tile[i][j]; };
  a[y * 32 + x] = at(y, x);
}
void run_captured_array(int m, int n, int k) {
  captured_array<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
__global__ void pointer_runs_on(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  const float* own = &tile[y / 2 * 2][0];
  a[y * 32 + x] = own[x + n % 1000];
}
void run_pointer_runs_on(int m, int n, int k) {
  pointer_runs_on<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
__global__ void flat_plane(float* a, int n) {
  __shared__ float planes[2][32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  for (int i = y * 32 + x; i < 1024; i += blockDim.x * blockDim.y) planes[1][0][i] = a[i];
  __syncthreads();
  a[y * 32 + x] = planes[1][x][y];
}
void run_flat_plane(int m, int n, int k) {
  flat_plane<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
__global__ void flat_plane_to_a_size(float* a, int n) {
  __shared__ float planes[2][32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  for (int p = 0; p < 2; ++p)
    for (int i = y * 32 + x; i < n; i += 1024) planes[p][0][i] = a[i];
  __syncthreads();
  a[y * 32 + x] = planes[1][x][y];
}
void run_flat_plane_to_a_size(int m, int n, int k) {
  flat_plane_to_a_size<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
__global__ void two_rows_at_once(float* a, int n) {
  __shared__ float planes[2][32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  if (y < 16)
    for (int i = x; i < n / 16; i += 32) planes[1][2 * y][i] = a[y * 64 + i];
  __syncthreads();
  a[y * 32 + x] = planes[1][x][y];
}
void run_two_rows_at_once(int m, int n, int k) {
  two_rows_at_once<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
__global__ void two_rows_of_unknown_length(float* a, int n) {
  __shared__ float planes[2][32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  if (y < 16)
    for (int i = x; i < n; i += 32) planes[1][2 * y][i] = a[y * 64 + i];
  __syncthreads();
  a[y * 32 + x] = planes[1][x][y];
}
void run_two_rows_of_unknown_length(int m, int n, int k) {
  two_rows_of_unknown_length<<<1, dim3(32, 32)>>>(IN(float, 1024), k > 0 ? 64 : 32);
}

// refused: across its rows
__global__ void flat_by_loaded_index(float* a, int n) {
  __shared__ float planes[2][32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  planes[1][y][x] = a[y * 32 + x];
  __syncthreads();
  const int at = a[y * 32 + x] > 0 ? 40 : 70;
  a[y * 32 + x] = planes[1][x][y] + planes[1][0][at];
}
void run_flat_by_loaded_index(int m, int n, int k) {
  flat_by_loaded_index<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// fixed
__global__ void part_of_each_row(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  float sum = 0.0f;
  for (int i = 0; i < n; ++i) sum += tile[y][i];
  a[y * 32 + x] = sum;
}
void run_part_of_each_row(int m, int n, int k) {
  part_of_each_row<<<1, dim3(32, 32)>>>(IN(float, 1024), k % 32);
}

// fixed
__global__ void guarded_neighbour(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = x > 0 ? tile[y][x - 1] : 0.0f;
}
void run_guarded_neighbour(int m, int n, int k) {
  guarded_neighbour<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: across its rows
__global__ void looks_one_back(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = x + y > 0 ? tile[y][x - 1] : 0.0f;
}
void run_looks_one_back(int m, int n, int k) {
  looks_one_back<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// fixed
__global__ void pitch_declared_later(float* a, int n) {
  __shared__ float tile[1024];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y * 32 + x] = a[y * 32 + x];
  __syncthreads();
  const int side = 32;
  a[y * 32 + x] = tile[x * side + y];
}
void run_pitch_declared_later(int m, int n, int k) {
  pitch_declared_later<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void flat_range_for(float* a, int n) {
  __shared__ float tile[1024];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x * 32 + y] = a[y * 32 + x];
  __syncthreads();
  float sum = 0.0f;
  if (x + y == 0)
    for (float value : tile) sum += value + 1.0f;
  a[y * 32 + x] = sum;
}
void run_flat_range_for(int m, int n, int k) {
  flat_range_for<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: `tile` is also used where its size or layout may matter
__global__ void flat_reference(float* a, int n) {
  __shared__ float tile[1024];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x * 32 + y] = a[y * 32 + x];
  __syncthreads();
  const auto& all = tile;
  a[y * 32 + x] = all[y * 32 + x];
}
void run_flat_reference(int m, int n, int k) {
  flat_reference<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// fixed
constexpr int side = 32;
__global__ void flat_two_named_side(float* a, int n) {
  __shared__ float tile[1024];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x * side + y] = a[y * 32 + x];
  __syncthreads();
  const int at = y * 32 + x;
  {
    const int side = 1;
    a[at] = tile[at * side];
  }
}
void run_flat_two_named_side(int m, int n, int k) {
  flat_two_named_side<<<1, dim3(32, 32)>>>(IN(float, 1024), 1024);
}

// refused: invalid-launch
__global__ void no_room_beside_dynamic(float* a, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[x][y] = a[y * 32 + x];
  __syncthreads();
  a[y * 32 + x] = tile[y][x];
}
void run_no_room_beside_dynamic(int m, int n, int k) {
  no_room_beside_dynamic<<<1, dim3(32, 32), 44 * 1024>>>(IN(float, 1024), 1024);
}

// fixed, assuming: the dynamic shared memory
__global__ void beside_unknown_dynamic(float* a) {
  __shared__ float tile[32][32];
  tile[threadIdx.x][threadIdx.y] = a[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  a[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.y][threadIdx.x];
}
void run_beside_unknown_dynamic(int bytes) { beside_unknown_dynamic<<<1, dim3(32, 32), bytes>>>(IN(float, 1024)); }

// fixed
__global__ void flat_in_a_lambda(float* a) {
  __shared__ float line[1024];
  const auto at = [](int t) { return line[(t << 2) + 1]; };
  int t = threadIdx.x;
  for (int j = 0; j < 4; ++j) line[(t << 2) + j] = a[256 * j + t];
  __syncthreads();
  a[t] = at(255 - t);
}
void run_flat_in_a_lambda(int m, int n, int k) { flat_in_a_lambda<<<1, 256>>>(IN(float, 1024)); }

int main(int, char** argv) {
  SIZES;
  run_beside_unknown_dynamic(k);
  run_row_reference(m, n, k), run_deduced_reference(m, n, k);
  run_aliased_reference(m, n, k), run_pointer_to_row(m, n, k);
  run_deduced_pointer_to_row(m, n, k), run_pointer_to_rows(m, n, k);
  run_length_by_template(m, n, k), run_type_by_template(m, n, k);
  run_type_by_lambda(m, n, k), run_length_by_decltype(m, n, k);
  run_length_in_macro(m, n, k), run_length_through_macro(m, n, k);
  run_range_for(m, n, k), run_distance_of_rows(m, n, k);
  run_distance_of_pointers(m, n, k), run_row_as_struct(m, n, k);
  run_row_pointer(m, n, k), run_captured_array(m, n, k);
  run_pointer_runs_on(m, n, k), run_flat_plane(m, n, k);
  run_flat_plane_to_a_size(m, n, k), run_two_rows_at_once(m, n, k);
  run_two_rows_of_unknown_length(m, n, k), run_flat_by_loaded_index(m, n, k);
  run_part_of_each_row(m, n, k), run_guarded_neighbour(m, n, k);
  run_looks_one_back(m, n, k), run_pitch_declared_later(m, n, k);
  run_flat_range_for(m, n, k), run_flat_reference(m, n, k);
  run_flat_two_named_side(m, n, k), run_no_room_beside_dynamic(m, n, k);
  run_flat_in_a_lambda(m, n, k);
}

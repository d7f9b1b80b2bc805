// Races whose conditions or indices rest on what a loop carries from round to round.

// The rows are stepped only while they are within the matrix.
#define ROWS(name, join) \
  __global__ void name(const float* in, float* out, int rows, int pitch) { \
    __shared__ float tile[4 * 64]; \
    int t = threadIdx.x, from = 63 - t, to = t; \
    for (int i = 0; i < 4; ++i) tile[64 * i + t] = in[64 * i + t]; \
    __syncthreads(); \
    for (int i = 0; i < 4; ++i) { \
      if (to < rows * pitch) { out[to] = tile[from]; to += pitch; from += 64; } \
    } \
    join; \
    tile[64 + t] = 0.0f; \
  } \
  void run_##name(const float* in, float* out, int rows, int pitch) { name<<<1, 64>>>(in, out, rows, pitch); }
ROWS(rows_joined, __syncthreads())  //! checked
ROWS(rows_overwritten, )  //! error: missing-barrier

// A block works through jobs of several steps, two steps to a round, and starts the next job when one is finished.
#define JOBS(name, join) \
  __global__ void name(const float* in, float* out, int steps, int jobs) { \
    __shared__ float tile[64]; \
    int t = threadIdx.x, left = steps, job = 0; \
    while (left) { \
      for (int half = 0; half < 2; ++half) { \
        __syncthreads(); \
        if (--left == 0) break; \
      } \
      if (left == 0) { \
        out[64 * job + t] = tile[63 - t]; \
        join; \
        left = ++job < jobs ? steps : 0; \
        if (left) tile[t] = in[64 * job + t]; \
      } \
    } \
  } \
  void run_##name(const float* in, float* out, int jobs) { name<<<1, 64>>>(in, out, 7, jobs); }
JOBS(jobs_joined, __syncthreads())  //! checked
JOBS(jobs_overlap, )  //! error: missing-barrier

// No round both reads and writes, so there is no witness.
__global__ void never_both(const float* in, float* out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x, state = 1;
  for (int k = 0; k < n; ++k) {
    if (state % 2 == 1) tile[t] = in[t];
    if (state % 4 == 2) out[t] = tile[63 - t];  //! unchecked
    state = state * state % 11 + 1;
    __syncthreads();
  }
}
void run_never_both(const float* in, float* out, int n) { never_both<<<1, 64>>>(in, out, n); }

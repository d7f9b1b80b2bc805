// More faults of the kinds that bug reports show.
#include <cuda_runtime.h>

__global__ void bound_is_quotient(const float* in, float* out, int n, int r) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = 0; k < n / r; ++k) {
    s[t] = in[i + k];  //! error: global-out-of-bounds //! error: missing-barrier
    __syncthreads();
    out[i] += s[127 - t];  //! error: global-out-of-bounds
  }
}

__global__ void loaded_range(const float* in, float* out, const int* off) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  int b = off[blockIdx.x], e = off[blockIdx.x + 1];
  for (int k = b; k < e; k += 128) {
    s[t] = k + t < e ? in[k + t] : 0;  //! error: missing-barrier
    __syncthreads();
    out[i] += s[127 - t];
  }
}

__global__ void loaded_mode(const float* in, float* out, const int* off) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (off[blockIdx.x] == 3) {
    s[t] = in[i];
    out[i] = s[127 - t];  //! error: missing-barrier
  }
}

__global__ void barrier_under_flag(const float* in, float* out, bool flag) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  s[t] = in[i];
  if (flag) __syncthreads();
  out[i] = s[127 - t];  //! error: missing-barrier
}

__global__ void barrier_in_even_rounds(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = 0; k < n; ++k) {
    s[t] = in[i + k];  //! error: missing-barrier
    __syncthreads();
    out[i] += s[127 - t];
    if (k % 2 == 0) __syncthreads();
  }
}

__global__ void dynamic_histogram(const int* in, int* out, int n, int bins) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  extern __shared__ int h[];
  for (int k = t; k < bins; k += blockDim.x) h[k] = 0;
  for (int k = i; k < n; k += blockDim.x * gridDim.x) atomicAdd(&h[in[k]], 1);  //! error: missing-barrier
  __syncthreads();
  for (int k = t; k < bins; k += blockDim.x) atomicAdd(out + k, h[k]);
}

__global__ void histogram_never_cleared(const int* in, int* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ int h[128];
  if (i < n) atomicAdd(&h[in[i]], 1);  //! error: uninitialized-shared
  __syncthreads();
  atomicAdd(out + t, h[t]);
}

__global__ void masked_block_index(float* out) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[16 * 128];
  s[(blockIdx.x & 31) * 128 + t] = 1;  //! error: shared-out-of-bounds
  __syncthreads();
  out[i] = s[t];
}

__global__ void loaded_address(const int* idx, const float* in, float* out) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ int w;
  if (t == 0) w = idx[blockIdx.x];
  __syncthreads();
  atomicAdd(out + w, in[i]);  //! warning: atomic-contention
  atomicAdd(out + idx[blockIdx.x], in[i]);
  atomicAdd(out + idx[i / 32], in[i]);
}

__global__ void cleared_by_first_block(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i == 0) *out = 0;  //! error: global-race
  if (i < n) atomicAdd(out, in[i]);  //! warning: atomic-contention
}

__global__ void ragged_tree(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (i < n) s[t] = in[i];
  __syncthreads();
  for (int k = 64; k; k /= 2) {
    if (t < k) s[t] += s[t + k];  //! error: uninitialized-shared
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = s[0];
}

__global__ void ragged_shuffle(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i >= n) return;
  float v = in[i];
  for (int k = 16; k; k /= 2) v += __shfl_down_sync(~0u, v, k);  //! error: invalid-warp-mask
  if (t % 32 == 0) atomicAdd(out, v);
}

__global__ void unwritten_partials(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float p[32];
  float v = i < n ? in[i] : 0;
  for (int k = 16; k; k /= 2) v += __shfl_down_sync(~0u, v, k);
  if (t % 32 == 0) p[t / 32] = v;
  __syncthreads();
  if (t < 32) {
    v = p[t];  //! error: uninitialized-shared
    for (int k = 16; k; k /= 2) v += __shfl_down_sync(~0u, v, k);
    if (t == 0) out[blockIdx.x] = v;
  }
}

__global__ void ragged_sum(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (i < n) s[t] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 128; ++k) sum += s[k];  //! error: uninitialized-shared
  if (i < n) out[i] = sum;
}

__global__ void sum_without_atomic(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) out[0] += in[i];  //! error: global-race
}

__global__ void reverse_in_place(float* a, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) a[i] = a[n - 1 - i];  //! error: global-race
}

__global__ void scan_in_place(float* a, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i > 0 && i < n) a[i] += a[i - 1];  //! error: global-race
}

__global__ void one_result_for_all_blocks(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  s[t] = i < n ? in[i] : 0;
  __syncthreads();
  if (t == 0) out[0] = s[0] + s[1];  //! error: global-race
}

__global__ void shared_count(const float* in, float* out, const int* ids, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  __shared__ int cnt;
  if (t == 0) cnt = ids[blockIdx.x];
  __syncthreads();
  for (int k = 0; k < cnt; ++k) {
    s[t] = in[k * 128 + t];  //! error: missing-barrier
    __syncthreads();
    out[i] += s[127 - t];  //! error: global-out-of-bounds
  }
}

__global__ void loaded_exit(const float* in, float* out, const int* ids) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (ids[blockIdx.x] < 0) return;
  s[t] = in[i];
  out[i] = s[127 - t];  //! error: missing-barrier
}

__global__ void broadcast_from_absent_lane(float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  float v = out[i];
  if (t < 20) out[i] = __shfl_sync(0xffffffff, v, 31);  //! error: invalid-warp-mask
}

__global__ void cut_to_int(float* out, long stride) {
  int o = blockIdx.x * stride + threadIdx.x;  //! warning: index-overflow
  out[o] = 0;
}

__global__ void unguarded(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  out[i] = in[i];  //! error: global-out-of-bounds
}

__global__ void loaded_length(const float* in, float* out, const int* ids) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  int len = ids[blockIdx.x];
  if (t < len) s[t] = in[i];
  if (t + 64 < len) out[i] = s[t + 64];  //! error: missing-barrier
}

__global__ void neighbour_in_any_block(const float* in, float* out, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  extern __shared__ float d[];
  d[t] = in[i];
  __syncthreads();
  out[i] = d[t + 1];  //! error: shared-out-of-bounds
}

__global__ void strided_with_margin(const float* in, float* out, int n, int r) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = r + t; k < n - r; k += 128) {
    s[t] = in[k];  //! error: missing-barrier
    out[k] = s[127 - t];  //! error: missing-barrier
  }
}

void run(float* in, float* out, int* ids, int* o, int n, int r, bool f, long st, int th) {
  int blocks = (n + 127) / 128;
  bound_is_quotient<<<blocks, 128>>>(in, out, n, r);
  loaded_range<<<blocks, 128>>>(in, out, ids);
  loaded_mode<<<blocks, 128>>>(in, out, ids);
  barrier_under_flag<<<blocks, 128>>>(in, out, f);
  barrier_in_even_rounds<<<blocks, 128>>>(in, out, r);
  dynamic_histogram<<<blocks, 128, r * 4>>>(ids, o, n, r);
  histogram_never_cleared<<<blocks, 128>>>(ids, o, n);
  masked_block_index<<<blocks, 128>>>(out);
  loaded_address<<<blocks, 128>>>(ids, in, out);
  cleared_by_first_block<<<blocks, 128>>>(in, out, n);
  ragged_tree<<<blocks, 128>>>(in, out, n);
  ragged_shuffle<<<blocks, 128>>>(in, out, n);
  unwritten_partials<<<blocks, 128>>>(in, out, n);
  ragged_sum<<<blocks, 128>>>(in, out, n);
  sum_without_atomic<<<blocks, 128>>>(in, out, n);
  reverse_in_place<<<blocks, 128>>>(out, n);
  scan_in_place<<<blocks, 128>>>(out, n);
  one_result_for_all_blocks<<<blocks, 128>>>(in, out, n);
  shared_count<<<blocks, 128>>>(in, out, ids, n);
  loaded_exit<<<blocks, 128>>>(in, out, ids);
  broadcast_from_absent_lane<<<blocks, 128>>>(out, r);
  cut_to_int<<<blocks, 128>>>(out, st);
  unguarded<<<blocks, 128>>>(in, out, n);
  loaded_length<<<blocks, 128>>>(in, out, ids);
  d2<<<blocks, 128, 1024>>>(ids, o, n);
  neighbour_in_any_block<<<blocks, th, th * 4>>>(in, out, r);
  strided_with_margin<<<1, 128>>>(in, out, n, r);
}

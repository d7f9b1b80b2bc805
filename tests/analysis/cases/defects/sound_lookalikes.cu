// Sound kernels that resemble faulty ones. None may get an error.
#include <cuda_runtime.h>

__global__ void swap_ends(float* a, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n / 2) {
    float x = a[i];
    a[i] = a[n - 1 - i];
    a[n - 1 - i] = x;
  }
}

__global__ void red_black(float* a, int n, int color) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i > 0 && i < n - 1 && i % 2 == color) a[i] = a[i - 1] + a[i + 1];
}

__global__ void pairwise_step(float* a, int n, int s) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i + s < n && i % (2 * s) == 0) a[i] += a[i + s];
}

__global__ void butterfly(float* a, int n, int j) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  int p = i ^ j;
  if (p > i && p < n) {
    float x = a[i];
    a[i] = a[p];
    a[p] = x;
  }
}

__global__ void eliminate(float* a, int n, int k) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i > k && i < n) a[i] -= a[k];
}

__global__ void guarded_tree(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (i < n) s[t] = in[i];
  __syncthreads();
  for (int k = 64; k; k /= 2) {
    if (t < k && i + k < n) s[t] += s[t + k];
    __syncthreads();
  }
  if (t == 0) a[blockIdx.x] = s[0];
}

__global__ void ballot_mask(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  unsigned m = __ballot_sync(~0u, i < n);
  if (i < n) {
    float v = in[i];
    for (int k = 16; k; k /= 2) v += __shfl_down_sync(m, v, k);
    if (t % 32 == 0) atomicAdd(a, v);
  }
}

__global__ void ragged_scan(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i >= n) return;
  float v = in[i];
  for (int k = 1; k < 32; k *= 2) {
    float u = __shfl_up_sync(~0u, v, k);
    if (t % 32 >= k) v += u;
  }
  a[i] = v;
}

__global__ void whole_warps_return(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  int row = i / 32;
  if (row >= n) return;
  float v = in[i];
  for (int k = 16; k; k /= 2) v += __shfl_xor_sync(~0u, v, k);
  a[row] = v;
}

__global__ void halo(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[130];
  if (i < n) s[t + 1] = in[i];
  if (t == 0) s[0] = i ? in[i - 1] : 0;
  if (t == 127 || i == n - 1) s[t + 2] = i + 1 < n ? in[i + 1] : 0;
  __syncthreads();
  if (i < n) a[i] = s[t] + s[t + 2];
}

__global__ void compact(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  __shared__ int c;
  if (t == 0) c = 0;
  __syncthreads();
  if (i < n && in[i] > 0) s[atomicAdd(&c, 1)] = in[i];
  __syncthreads();
  if (t < c) a[i] = s[t];
}

__global__ void double_buffer(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[2][128];
  float sum = 0;
  for (int k = 0; k <= n; ++k) {
    if (k < n) s[k % 2][t] = in[k * 128 + t];
    if (k > 0) sum += s[(k - 1) % 2][127 - t];
    __syncthreads();
  }
  a[i] = sum;
}

__global__ void barrier_after_first_round(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = 0; k < n; ++k) {
    if (k > 0) __syncthreads();
    s[t] = in[k * 128 + t];
    __syncthreads();
    a[i] += s[127 - t];
  }
}

__global__ void shared_flag(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  __shared__ bool go;
  if (t == 0) go = in[blockIdx.x] > 0;
  __syncthreads();
  if (go) s[t] = in[i];
  if (go) __syncthreads();
  if (go) a[i] = s[127 - t];
}

__global__ void two_modes(float* a, const float* in, int mode) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (mode == 0) s[t] = in[i];
  if (mode == 1) s[127 - t] = in[i];
  __syncthreads();
  a[i] = s[t];
}

__global__ void barrier_in_each_arm(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  s[t] = in[i];
  if (n)
    __syncthreads();
  else
    __syncthreads();
  a[i] = s[127 - t];
}

__global__ void barrier_only_where_needed(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  s[t] = in[i];
  if (n) __syncthreads();
  a[i] = s[n ? 127 - t : t];
}

__global__ void loop_until_done(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  __shared__ int done;
  for (;;) {
    s[t] = in[i];
    if (t == 0) done = s[0] > 1;
    __syncthreads();
    if (done) break;
    a[i] += s[127 - t];
    __syncthreads();
  }
}

__global__ void refill_every_fourth(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = 0; k < n; ++k) {
    if (k % 4 == 0) {
      __syncthreads();
      s[t] = in[k * 32 + t];
      __syncthreads();
    }
    a[i] += s[(k % 4) * 32 + t % 32];
  }
}

__global__ void equal_values(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  a[blockIdx.x] = in[blockIdx.x] * 2;
  if (i < n) a[i / 2 + 100000] = in[i / 2];
}

__global__ void clamped(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) a[min(i, n - 1)] = in[min(i + 1, n - 1)] + in[max(i - 1, 0)];
}

__global__ void grid_stride(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  for (int k = i; k < n; k += gridDim.x * blockDim.x) a[k] = a[k] + in[k];
}

__global__ void vector_and_tail(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (4 * i + 3 < n)
    ((float4*)a)[i] = ((const float4*)in)[i];
  else
    for (int k = 4 * i; k < n; ++k) a[k] = in[k];
}

__global__ void clamped_thread(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i >= n) i = n - 1;
  a[i] = in[i];
}

__global__ void guard_by_remainder(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (blockIdx.x * 128 + 128 <= n || t < n % 128) a[i] = in[i];
}

__global__ void asserted(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  assert(i < n);
  a[i] = in[i];
}

__global__ void four_partials(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[4];
  float v = i < n ? in[i] : 0;
  for (int k = 16; k; k /= 2) v += __shfl_down_sync(~0u, v, k);
  if (t % 32 == 0) s[t / 32] = v;
  __syncthreads();
  if (t < 4) {
    v = s[t];
    for (int k = 2; k; k /= 2) v += __shfl_down_sync(0xf, v, k);
    if (t == 0) a[blockIdx.x] = v;
  }
}

__global__ void unwritten_partials_unused(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[32];
  if (t % 32 == 0) s[t / 32] = in[i / 32];
  __syncthreads();
  if (t < 32) {
    float v = s[t];
    for (int k = 2; k; k /= 2) v += __shfl_down_sync(~0u, v, k);
    if (t == 0) a[blockIdx.x] = v;
  }
}

__global__ void unwritten_not_selected(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (i < n) s[t] = in[i];
  __syncthreads();
  float v = s[t ^ 1];
  if (i < n) a[i] = (i ^ 1) < n ? v : 0;
}

__global__ void break_at_edge(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (i < n) s[t] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 128; ++k) {
    if (blockIdx.x * 128 + k >= n) break;
    sum += s[k];
  }
  if (i < n) a[i] = sum;
}

__global__ void unwritten_not_added(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  if (i < n) s[t] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 128; ++k) {
    float v = s[k];
    if (blockIdx.x * 128 + k < n) sum += v;
  }
  if (i < n) a[i] = sum;
}

__global__ void first_round_initializes(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = 0; k < n; ++k) s[t] = k ? s[t] + in[k] : in[0];
  a[t + 128 * blockIdx.x] = s[t];
}

__global__ void unsigned_range_test(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i < n) {
    unsigned u = i - 1;
    if (u < n - 2) a[i] = in[i - 1] + in[i + 1];
  }
}

__global__ void vote_decides(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  s[t] = in[i];
  if (__syncthreads_or(s[t] > 0)) {
    a[i] = s[127 - t];
    __syncthreads();
  }
  s[t] = 0;
}

__global__ void skip_whole_round(float* a, const float* in, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[128];
  for (int k = 0; k < n; ++k) {
    if (in[k] == 0) continue;
    s[t] = in[i + k];
    __syncthreads();
    a[i] += s[127 - t];
    __syncthreads();
  }
}

__global__ void loaded_length_fits(float* a, const int* lengths) {
  __shared__ float s[8][128];
  for (int k = 0; k < lengths[blockIdx.x]; ++k) s[k][threadIdx.x] = k;
  a[blockIdx.x * 128 + threadIdx.x] = s[0][threadIdx.x];
}

void run_rows(float* a, const int* lengths) { loaded_length_fits<<<1024, 128>>>(a, lengths); }

__global__ void never_launched(float* a, int n) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  __shared__ float s[32];
  s[t] = a[i];
  __syncthreads();
  a[i] = s[blockDim.x - 1 - t];
  a[0] += 1;
}

void run(float* in, float* out, int n, int r) {
  int blocks = (n + 127) / 128;
  float *x, *y;
  cudaMalloc(&x, n * 4);
  cudaMalloc(&y, n * 4);
  swap_ends<<<blocks, 128>>>(x, n);
  red_black<<<blocks, 128>>>(x, n, r);
  red_black<<<blocks, 128>>>(x, n, 1);
  pairwise_step<<<blocks, 128>>>(x, n, r);
  pairwise_step<<<blocks, 128>>>(x, n, 64);
  butterfly<<<blocks, 128>>>(x, n, r);
  butterfly<<<blocks, 128>>>(x, n, 64);
  eliminate<<<blocks, 128>>>(x, n, r);
  eliminate<<<blocks, 128>>>(x, n, 0);
  guarded_tree<<<blocks, 128>>>(x, y, n);
  ballot_mask<<<blocks, 128>>>(x, y, n);
  ragged_scan<<<blocks, 128>>>(x, y, n);
  whole_warps_return<<<blocks, 128>>>(out, in, r);
  halo<<<blocks, 128>>>(x, y, n);
  compact<<<blocks, 128>>>(x, y, n);
  double_buffer<<<blocks, 128>>>(out, in, r);
  barrier_after_first_round<<<blocks, 128>>>(out, in, r);
  shared_flag<<<blocks, 128>>>(out, in, r);
  two_modes<<<blocks, 128>>>(out, in, r);
  barrier_in_each_arm<<<blocks, 128>>>(out, in, r);
  barrier_only_where_needed<<<blocks, 128>>>(out, in, r);
  loop_until_done<<<blocks, 128>>>(out, in, r);
  refill_every_fourth<<<blocks, 128>>>(out, in, r);
  equal_values<<<blocks, 128>>>(out, in, r);
  clamped<<<blocks, 128>>>(x, y, n);
  grid_stride<<<blocks, 128>>>(x, y, n);
  vector_and_tail<<<blocks, 128>>>(x, y, n);
  clamped_thread<<<blocks, 128>>>(x, y, n);
  guard_by_remainder<<<blocks, 128>>>(x, y, n);
  asserted<<<blocks, 128>>>(x, y, n);
  four_partials<<<blocks, 128>>>(x, y, n);
  unwritten_partials_unused<<<blocks, 128>>>(out, in, r);
  unwritten_not_selected<<<blocks, 128>>>(x, y, n);
  break_at_edge<<<blocks, 128>>>(x, y, n);
  unwritten_not_added<<<blocks, 128>>>(x, y, n);
  first_round_initializes<<<blocks, 128>>>(out, in, r);
  unsigned_range_test<<<blocks, 128>>>(x, y, n);
  vote_decides<<<blocks, 128>>>(out, in, r);
  skip_whole_round<<<blocks, 128>>>(out, in, r);
}

__global__ void neighbour(float* a) {
  __shared__ float s[128];
  s[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = s[(threadIdx.x + 1) % 128];  //! error: missing-barrier
}

__global__ void refill(float* a, int n) {
  __shared__ float s[128];
  for (int t = 0; t < n; ++t) {
    s[threadIdx.x] = a[t * 128 + threadIdx.x];  //! error: missing-barrier
    __syncthreads();
    a[t * 128 + threadIdx.x] = s[127 - threadIdx.x];
  }
}

__global__ void two_buffers(float* a, int n) {
  __shared__ float s[2][128];
  int side = 0;
  for (int t = 0; t < n; ++t) {
    s[side][threadIdx.x] = a[t * 128 + threadIdx.x];
    __syncthreads();
    a[t * 128 + threadIdx.x] = s[side][127 - threadIdx.x];
    side ^= 1;
  }
  s[side][threadIdx.x] = 0.0f;
}

__global__ void tree_without_barrier(float* a) {
  __shared__ float s[128];
  s[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  for (int half = 64; half > 0; half /= 2)
    if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];  //! error: missing-barrier
  if (threadIdx.x == 0) *a = s[0];
}

__global__ void leader(float* a) {
  __shared__ float scale, same;
  same = a[blockIdx.x];
  if (threadIdx.x == 0) scale = a[0];
  a[threadIdx.x] = same;  //! error: global-race
  a[threadIdx.x] *= scale;  //! error: missing-barrier
}

__global__ void private_columns(const int* in, int* out) {
  __shared__ int counts[16][128];
  for (int bin = 0; bin < 16; ++bin) counts[bin][threadIdx.x] = 0;
  counts[in[threadIdx.x] % 16][threadIdx.x] += 1;
  out[threadIdx.x] = counts[3][threadIdx.x];
}

__global__ void counted_too_early(const int* in, int* out) {
  __shared__ int bins[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) bins[bin] = 0;
  __syncthreads();
  atomicAdd(&bins[in[threadIdx.x]], 1);
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) out[bin] = bins[bin];  //! error: missing-barrier
}

__global__ void carved(float* a, int first, int second) {
  extern __shared__ float pool[];
  (pool + first)[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = (pool + second)[127 - threadIdx.x];
}

__global__ void lockstep(float* a) {
  __shared__ float s[128];
  volatile float* v = s;
  if (threadIdx.x < 16) v[threadIdx.x] = a[threadIdx.x];
  if (threadIdx.x < 8) a[threadIdx.x] = v[threadIdx.x + 8];  //! warning: missing-barrier
}

void run(float* a, int* b, int n, int m) {
  neighbour<<<n, 128>>>(a);
  refill<<<n, 128>>>(a, m);
  two_buffers<<<n, 128>>>(a, m);
  tree_without_barrier<<<n, 128>>>(a);
  leader<<<n, 128>>>(a);
  private_columns<<<n, 128>>>(b, b);
  counted_too_early<<<n, 128>>>(b, b);
  carved<<<n, 128, 4096>>>(a, n, m);
  lockstep<<<n, 128>>>(a);
}

__global__ void stop_flag(const float* a, int n) {
  __shared__ int done;
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x == 0) done = a[k] < 0.0f;  //! error: missing-barrier
    __syncthreads();
    if (done) break;
  }
}

__global__ void cleared_by_leader(const float* a) {
  __shared__ float total;
  if (threadIdx.x == 0) total = 0.0f;
  atomicAdd(&total, a[threadIdx.x]);  //! error: missing-barrier
}

// The mask works for a power of two, and no other size is ever passed.
__global__ void masked_by_size(float* a, int size) {
  __shared__ float s[256];
  for (int k = 1; k < size; k *= 2) a[k] = 0.0f;
  s[2 * threadIdx.x - (threadIdx.x & (size - 1))] = a[threadIdx.x];
}

void run_more(float* a, int n, int m) {
  stop_flag<<<n, 128>>>(a, m);
  cleared_by_leader<<<n, 128>>>(a);
  masked_by_size<<<n, 128>>>(a, m);
}

// One warp fills the array and permutes it, with warp barriers in between.
__global__ void permuted_in_warp(const int* ranks, float* a) {
  __shared__ float s[32];
  if (threadIdx.x >= 32) return;
  s[threadIdx.x] = a[threadIdx.x];
  __syncwarp();
  a[threadIdx.x] = s[ranks[threadIdx.x]];
}

void run_permutation(int* ranks, float* a, int n) { permuted_in_warp<<<n, 128>>>(ranks, a); }

// Written for two threads, and launched out of sight.
__global__ void pair_only(float* a) {
  __shared__ float s[8];
  s[2 * threadIdx.x + 1 - threadIdx.x] = 1.0f;
  s[2 * threadIdx.x + threadIdx.x] = a[threadIdx.x];
}

// Thread 32 reads what thread 31 writes, if the block is larger than the one warp that is sure.
__global__ void scan_in_any_block(int* a, int span) {
  extern __shared__ int cells[];
  int* sums = cells + span;
  if (threadIdx.x > 0) sums[threadIdx.x] += sums[threadIdx.x - 1];  //! error: missing-barrier //! says: __syncthreads //! says: `span
}

__global__ void winner_overwritten(float* a, int rounds) {
  __shared__ float best[128];
  for (int r = 0; r < rounds; ++r) {
    best[threadIdx.x] = a[r * 128 + threadIdx.x];  //! error: missing-barrier //! says: __syncthreads
    __syncthreads();
    a[r * 128 + threadIdx.x] = best[0];
  }
}

__global__ void within_warps(float* a) {
  __shared__ float s[128];
  s[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = s[threadIdx.x ^ 1];  //! error: missing-barrier //! says: __syncwarp
}

__global__ void halves_of_a_warp(float* a) {
  __shared__ float s[128];
  s[threadIdx.x] = a[threadIdx.x];
  __syncwarp(0xffffu << (threadIdx.x & 16));
  float near = s[threadIdx.x ^ 1];
  a[threadIdx.x] = near + s[threadIdx.x ^ 16];  //! error: missing-barrier
}

__global__ void plain_store_after_volatile_reads(int* a) {
  __shared__ int s[64];
  volatile int* v = s;
  int before = v[threadIdx.x];
  s[threadIdx.x + 1] = before;  //! warning: missing-barrier
}

__global__ void decided_by_data(float* a) {
  __shared__ float s[128], own[128];
  s[threadIdx.x] = own[threadIdx.x] = a[threadIdx.x];
  if (a[threadIdx.x + 128] > 0.0f) a[threadIdx.x] = s[127 - threadIdx.x];  //! unchecked
  if (a[threadIdx.x + 256] > 0.0f) own[threadIdx.x] += 1.0f;  //! checked
}

void run_advice(float* a, int* b, int n) {
  winner_overwritten<<<n, 128>>>(a, n);
  within_warps<<<n, 128>>>(a);
  halves_of_a_warp<<<n, 128>>>(a);
  plain_store_after_volatile_reads<<<n, 32>>>(b);
  decided_by_data<<<n, 128>>>(a);
}

__global__ void handed_over_by_flag(float* a) {
  __shared__ float value;
  __shared__ volatile int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x >= 32) {
    while (ready == 0) {}  //! unchecked
    a[threadIdx.x] = value;
  } else if (threadIdx.x == 0) {
    value = a[0];
    __threadfence_block();
    ready = 1;
  }
}

__global__ void consumer_before_producer(float* a) {
  __shared__ float row[64];
  if (threadIdx.x < 64) {
    asm volatile("bar.sync 1, 128;");
    a[threadIdx.x] = row[threadIdx.x];
  } else {
    row[threadIdx.x - 64] = a[threadIdx.x];  //! unchecked
    asm volatile("bar.arrive 1, 128;");
  }
}

void run_hand_overs(float* a, int n) {
  handed_over_by_flag<<<n, 128>>>(a);
  consumer_before_producer<<<n, 128>>>(a);
}

// The array is longer than a warp, but a warp is all that the kernel joins.
__global__ void written_for_one_warp(float* a) {
  __shared__ float s[64];
  s[threadIdx.x] = s[threadIdx.x + 32] = a[threadIdx.x];
  __syncwarp();
  a[threadIdx.x] = s[threadIdx.x + 1];
}

// The first warp stores what is there already.
__global__ void copy_for_each_warp(float* a) {
  __shared__ float s[128];
  if (threadIdx.x < 32) s[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  s[threadIdx.x] = s[threadIdx.x % 32];
  __syncthreads();
  a[threadIdx.x] = s[127 - threadIdx.x];
}

void run_copies(float* a, int n) { copy_for_each_warp<<<n, 128>>>(a); }

// A search that ends on a flag waits for nobody. A wait with a time limit does.
__global__ void search_until_found(const int* keys, int* out) {
  __shared__ volatile int found;
  if (threadIdx.x == 0) found = 0;
  for (int trial = 0; trial < 100 && !found; ++trial) {  //! error: missing-barrier
    out[trial * 128 + threadIdx.x] = keys[trial];
  }
}

__global__ void wait_with_a_limit(int* out) {
  __shared__ volatile int ready, value;
  if (threadIdx.x == 0) { value = 7; __threadfence_block(); ready = 1; }
  for (int trial = 0; trial < 1000000 && !ready; ++trial) {}  //! unchecked
  out[threadIdx.x] = value;
}

void run_flags(const int* keys, int* out) {
  search_until_found<<<1024, 128>>>(keys, out);
  wait_with_a_limit<<<1024, 128>>>(out);
}

// Rows 48 to 63 of one chunk are the first rows of the next, which other threads store in a later round.
template <int ROWS> __global__ void rows_run_into_a_later_round(const float* a, float* out) {
  __shared__ float s[8 * 64];
  for (int chunk = 0; chunk < 8; ++chunk) s[chunk * ROWS + threadIdx.x] = a[chunk * 64 + threadIdx.x];  //! error: missing-barrier
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}

__global__ void rounds_interleave(const float* a, float* out) {
  __shared__ float s[9 * 64];
  for (int j = 0; j < 9; ++j) s[threadIdx.x * 9 + j] = a[j * 64 + threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = s[threadIdx.x];
}

void run_rounds(const float* a, float* out) {
  rows_run_into_a_later_round<48><<<1024, 64>>>(a, out);
  rounds_interleave<<<1024, 64>>>(a, out);
}

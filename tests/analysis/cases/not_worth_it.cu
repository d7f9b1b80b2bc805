// A diagonal has one element in each row, so no order of threads coalesces it, and the advice cannot be followed.

__global__ void add_ridge(float* matrix, int side, float amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < side) matrix[i * side + i] += amount;
}

void run_nothing_to_change_diagonal(float* matrix, int side) { add_ridge<<<(side + 255) / 256, 256>>>(matrix, side, 0.01f); }
// A 2 KiB stack whose depth follows the data fits neither registers nor shared memory (512 KiB a block): a hint at most.

__global__ void count_leaves(const int2* children, const int* roots, int* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, depth = 0, leaves = 0;
  int pending[512];
  pending[depth++] = roots[i];
  while (depth > 0) {
    int2 next = children[pending[--depth]];
    if (next.x < 0) ++leaves;
    else pending[depth++] = next.x, pending[depth++] = next.y;
  }
  out[i] = leaves;
}

void run_nothing_to_change_stack(const int2* children, const int* roots, int* out) { count_leaves<<<1024, 256>>>(children, roots, out); }
// The bounds ask for one block on each multiprocessor, so the low occupancy is chosen: a hint at most.

__global__ void __launch_bounds__(64, 1) double_buffered(const float* in, float* out) {
  extern __shared__ float stage[];
  for (int i = threadIdx.x; i < 6144; i += 64) stage[i] = in[blockIdx.x * 6144 + i];
  __syncthreads();
  for (int i = threadIdx.x; i < 6144; i += 64) out[blockIdx.x * 6144 + i] = stage[6143 - i];
}

void run_occupancy_chosen(const float* in, float* out, int blocks) { double_buffered<<<blocks, 64, 6144 * sizeof(float)>>>(in, out); }
// Every lane reads one address, which the cache broadcasts, and each round's time goes to `powf`: a hint at most.

__global__ void series(const float* terms, const int* orders, const float* x, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float base = x[i], sum = 0.0f;
  int order = orders[i];
  for (int a = 1; a <= order; ++a)
    for (int b = 0; b < a; ++b) sum += terms[a * 64 + b] * powf(base, 0.5f * b) / sqrtf(b + 1.0f);
  out[i] = sum;
}

void run_tile_saves_nothing(const float* terms, const int* orders, const float* x, float* out, int n) { series<<<(n + 255) / 256, 256>>>(terms, orders, x, out, n); }
// One warp pays 7 extra wavefronts once, beside 32,768 global requests for each block: a hint at most.

__global__ void long_sums(const float* in, float* out) {
  __shared__ float partial[8][32];
  float sum = 0.0f;
  for (int k = 0; k < 4096; ++k) sum += in[(size_t(blockIdx.x) * 4096 + k) * 256 + threadIdx.x];
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32][0] = sum;
  __syncthreads();
  if (threadIdx.x < 8) out[blockIdx.x * 8 + threadIdx.x] = partial[threadIdx.x][0];
}

void run_tiny_share_conflict(const float* in, float* out) { long_sums<<<864, 256>>>(in, out); }
// One thread of each block does one double addition, beside 256,000 float operations: a hint at most.

__global__ void inverse_norm(const float* in, float* out) {
  float sum = 0.0f;
  for (int k = threadIdx.x; k < 128000; k += 32) sum += in[blockIdx.x * 128000 + k] * in[blockIdx.x * 128000 + k];
  for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (threadIdx.x == 0) out[blockIdx.x] = rsqrtf(sum + 1e-6);
}

void run_tiny_share_double(const float* in, float* out) { inverse_norm<<<4096, 32>>>(in, out); }

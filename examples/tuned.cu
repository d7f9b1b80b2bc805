// Kernels that deserve no warning. Try `warplens report examples/tuned.cu`.
constexpr int kTile = 32;
constexpr int kThreads = 256;

__global__ void add(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ sum, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum[i] = a[i] + b[i];
  }
}

__global__ void matmul_tiled(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const int row = blockIdx.y * kTile + threadIdx.y, col = blockIdx.x * kTile + threadIdx.x;
  float sum = 0.0f;
  for (int start = 0; start < n; start += kTile) {
    a_tile[threadIdx.y][threadIdx.x] = row < n && start + threadIdx.x < n ? a[row * n + start + threadIdx.x] : 0.0f;
    b_tile[threadIdx.y][threadIdx.x] = col < n && start + threadIdx.y < n ? b[(start + threadIdx.y) * n + col] : 0.0f;
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[threadIdx.y][k] * b_tile[k][threadIdx.x];
    __syncthreads();
  }
  if (row < n && col < n) c[row * n + col] = sum;
}

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(0xffffffff, value, distance);
  return value;
}

__global__ void total(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ float partial[kThreads / 32];
  const int i = blockIdx.x * kThreads + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float sum = warp_sum(i < n ? in[i] : 0.0f);
  if (lane == 0) partial[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    sum = warp_sum(lane < kThreads / 32 ? partial[lane] : 0.0f);
    if (lane == 0) atomicAdd(out, sum);
  }
}

void run(const float* a, const float* b, float* c, int n) {
  add<<<1024, kThreads>>>(a, b, c, n);
  matmul_tiled<<<dim3((n + kTile - 1) / kTile, (n + kTile - 1) / kTile), dim3(kTile, kTile)>>>(a, b, c, n);
  total<<<(n + kThreads - 1) / kThreads, kThreads>>>(a, c, n);
}

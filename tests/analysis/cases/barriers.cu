__global__ void under_guard(float* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) __syncthreads();  //! error: divergent-barrier
  if (threadIdx.x < 64) __syncthreads();  //! error: divergent-barrier
  if (a[i] > 0.0f) __syncthreads();  //! error: divergent-barrier //! error: global-out-of-bounds
  for (int k = threadIdx.x; k < n; k += blockDim.x) __syncthreads();  //! error: divergent-barrier
  __syncthreads();
}

__global__ void all_or_none(float* a, int n, int mode) {
  __shared__ int again;
  if (threadIdx.x < 128) __syncthreads();
  if (blockIdx.x < n || mode == 2) __syncthreads();
  if (a[blockIdx.x] > 0.0f) __syncthreads();
  for (int k = threadIdx.x; k < 1024; k += blockDim.x) __syncthreads();
  if (__syncthreads_or(a[threadIdx.x] > 0.0f)) __syncthreads();
  while (again) __syncthreads();
  if (threadIdx.x < 32) __syncwarp();
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x > 5) continue;
    a[k] = 0;  //! error: global-race
  }
  __syncthreads();
}

__global__ void whole_blocks_only(float* a, int n) {
  if (blockIdx.x * blockDim.x + threadIdx.x < n) __syncthreads();
}

__global__ void rounded_down(float* a, int n) {
  if (blockIdx.x * blockDim.x + threadIdx.x < n) __syncthreads();
}

__global__ void leaves_owing(float* a, int n) {
  __shared__ float s[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  s[threadIdx.x] = a[i];
  __syncthreads();  //! warning: divergent-barrier
  a[i] = s[127 - threadIdx.x];  //! error: uninitialized-shared
}

__global__ void leaves_paid_up(float* a, int n) {
  __shared__ float s[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[threadIdx.x] = i < n ? a[i] : 0.0f;
  if (i >= n) return;
  __syncthreads();
  a[i] = s[127 - threadIdx.x];
}

void run(float* a, int n, int mode) {
  int blocks = (n + 127) / 128;
  under_guard<<<blocks, 128>>>(a, n);
  all_or_none<<<blocks, 128>>>(a, n, mode);
  whole_blocks_only<<<blocks, 128>>>(a, blocks * 128);
  rounded_down<<<n / 128, 128>>>(a, n);
  leaves_owing<<<blocks, 128>>>(a, n);
  leaves_paid_up<<<blocks, 128>>>(a, n);
}

__global__ void leaves_loop_on_data(float* a, int n) {
  float v = a[threadIdx.x];
  while (v > 1.0f) {
    v *= 0.5f;
    __syncthreads();  //! error: divergent-barrier
  }
  for (int k = 0; k < n; ++k) {
    __syncthreads();  //! error: divergent-barrier
    if (a[k * 128 + threadIdx.x] < 0.0f) break;
  }
  __syncthreads();
}

// The assertion rules out a block at the edge.
__global__ void asserted(float* a, int n) {
  for (int k = threadIdx.x; k < n; k += blockDim.x) __syncthreads();
}

void run_more(float* a, int blocks, int n) {
  leaves_loop_on_data<<<blocks, 128>>>(a, n);
  assert(n % 256 == 0);
  asserted<<<blocks, 128>>>(a, n);
}

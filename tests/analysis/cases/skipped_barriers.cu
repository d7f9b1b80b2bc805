// What the threads that miss a barrier do next decides between an error, a warning and silence.

__global__ void only_exit(const float* factors, float* a, int n) {
  __shared__ float factor;
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    if (threadIdx.x == 0) factor = factors[blockIdx.x];
    __syncthreads();  //! warning: divergent-barrier
    a[i] *= factor;
  }
}

__global__ void owe_an_element(float* a, int n) {
  __shared__ float s[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    s[threadIdx.x] = a[i];
    __syncthreads();  //! error: divergent-barrier
    a[i] = s[127 - threadIdx.x];
  }
}

// The sizes are known, and the edge lies in a later round of a later block.
__global__ void owe_in_last_round(float* a, int n) {
  __shared__ float s[128];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    s[threadIdx.x] = a[i];
    __syncthreads();  //! error: divergent-barrier
    a[i] = s[127 - threadIdx.x];
    __syncthreads();
  }
}

__global__ void read_too_early(float* a) {
  __shared__ float scale;
  if (threadIdx.x < 64) {
    if (threadIdx.x == 0) scale = a[0];
    __syncthreads();  //! error: divergent-barrier
  }
  a[threadIdx.x] *= scale;
}

__global__ void wait_elsewhere(float* a) {
  if (threadIdx.x < 64) __syncthreads();  //! error: divergent-barrier
  __syncthreads();
}

__global__ void take_turns(float* a) {
  for (int turn = 0; turn < 4; ++turn) {
    if (threadIdx.x / 32 == turn) __syncthreads();  //! error: divergent-barrier
  }
}

__global__ void arms_within_a_warp(float* a) {
  if (threadIdx.x % 2) {
    __syncthreads();  //! error: divergent-barrier
  } else {
    __syncthreads();
  }
}

// Whole warps meet at different barriers, once each, which the hardware counts as one.
__global__ void arms_by_warp(float* a) {
  if (threadIdx.x < 64) {
    __syncthreads();  //! warning: divergent-barrier
  } else {
    __syncthreads();
  }
  __syncthreads();
}

__global__ void reads_stop_at_the_edge(float* a, int n) {
  __shared__ float s[128];
  for (int at = 0; at + threadIdx.x < n; at += 128) {
    s[threadIdx.x] = a[at + threadIdx.x];
    __syncthreads();  //! warning: divergent-barrier
    if (threadIdx.x == 0)
      for (int j = 0; j < 128 && at + j < n; ++j) a[0] += s[j];
    __syncthreads();
  }
}

__global__ void return_with_own_column(const float* in, float* out, int cols) {
  __shared__ float partial[8][32];
  int col = blockIdx.x * 32 + threadIdx.x;
  if (col >= cols) return;
  partial[threadIdx.y][threadIdx.x] = in[threadIdx.y * cols + col];
  __syncthreads();
  float sum = 0.0f;
  for (int y = 0; y < 8; ++y) sum += partial[y][threadIdx.x];
  if (threadIdx.y == 0) out[col] = sum;
}

__global__ void return_after_clearing(float* a, int n) {
  __shared__ float s[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  s[threadIdx.x] = 0.0f;
  if (i >= n) return;
  s[threadIdx.x] = a[i];
  __syncthreads();
  a[i] = s[127 - threadIdx.x];
}

__global__ void return_before_filling_a_table(const int* table, int* a, int n) {
  __shared__ int s[128];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  s[threadIdx.x] = table[threadIdx.x];
  __syncthreads();  //! warning: divergent-barrier
  a[i] = s[a[i]];
}

__global__ void return_before_a_tile(const float* a, float* c, int n) {
  __shared__ float tile[32][32];
  int row = blockIdx.y * 32 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0.0f;
  for (int at = 0; at < n; at += 32) {
    tile[threadIdx.y][threadIdx.x] = at + threadIdx.x < n ? a[row * n + at + threadIdx.x] : 0.0f;
    __syncthreads();  //! warning: divergent-barrier
    for (int k = 0; k < 32; ++k) sum += tile[threadIdx.y][k];  //! error: uninitialized-shared
    __syncthreads();
  }
  c[row * n + col] = sum;
}

void run(float* a, int* b, int n) {
  int blocks = (n + 127) / 128;
  only_exit<<<blocks, 128>>>(a, a, n);
  owe_an_element<<<blocks, 128>>>(a, n);
  owe_in_last_round<<<64, 128>>>(a, 100000);
  read_too_early<<<n, 128>>>(a);
  wait_elsewhere<<<n, 128>>>(a);
  take_turns<<<n, 128>>>(a);
  arms_within_a_warp<<<n, 128>>>(a);
  arms_by_warp<<<n, 128>>>(a);
  reads_stop_at_the_edge<<<1, 128>>>(a, n);
  return_with_own_column<<<(n + 31) / 32, dim3(32, 8)>>>(a, a, n);
  return_after_clearing<<<blocks, 128>>>(a, n);
  return_before_filling_a_table<<<blocks, 128>>>(b, b, n);
  return_before_a_tile<<<dim3((n + 31) / 32, (n + 31) / 32), dim3(32, 32)>>>(a, a, n);
}

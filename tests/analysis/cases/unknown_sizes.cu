// A made-up value for an unknown is no witness where the program, or its caller, may rule that value out.

template <int Tag> __global__ void whole_blocks(float* a, int n) {
  __shared__ float s[256];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    s[threadIdx.x] = a[i];
    __syncthreads();
    a[i] = s[255 - threadIdx.x];
    __syncthreads();
  }
}

void checked_sizes(float* a, const Shape& shape, int n, int m) {
  const int rows = shape.at(0), width = shape.at(1);
  if ((width & 255) == 0) whole_blocks<0><<<1024, 256>>>(a, rows * width);
  if (shape.at(2) % 256 == 0) whole_blocks<1><<<1024, 256>>>(a, shape.at(2));
  if ((n + m) % 256 == 0) whole_blocks<2><<<1024, 256>>>(a, n + m);
  if (n % preferred_width() == 0) whole_blocks<3><<<1024, 256>>>(a, n);
  whole_blocks<4><<<1024, 256>>>(a, LENGTH_FROM_A_MISSING_HEADER);
}

__global__ void other_size_checked(float* a, int n) {
  __shared__ float s[256];
  if (blockIdx.x * blockDim.x + threadIdx.x < n) {
    s[threadIdx.x] = a[threadIdx.x];
    __syncthreads();  //! error: divergent-barrier
    a[threadIdx.x] = s[255 - threadIdx.x];
  }
}

void unchecked_size(float* a, const Shape& shape) {
  if (shape.at(0) % 256 == 0) other_size_checked<<<1024, 256>>>(a, shape.at(1));
}

__global__ void regions(const float* a, float* out, int taps) {
  extern __shared__ float pool[];
  float *kept = pool, *gain = pool + 8;
  if (threadIdx.x < taps) kept[threadIdx.x] = a[threadIdx.x];
  if (threadIdx.x == 0) *gain = a[0];
  __syncthreads();
  out[threadIdx.x] = kept[0] * *gain;
}

__global__ void rows_of_a_tile(const float* a, float* out, int width) {
  __shared__ float tile[8][16];
  if (threadIdx.x < width) tile[threadIdx.y][threadIdx.x] = a[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[0][0];
}

__global__ void one_region(float* a, int n) {
  __shared__ float s[257];
  if (threadIdx.x < n) s[threadIdx.x] = a[threadIdx.x];
  if (threadIdx.x < n) a[threadIdx.x] = s[threadIdx.x + 1];  //! error: missing-barrier
}

__global__ void given_bytes(float4* a) {
  extern __shared__ float4 stage[];
  stage[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = stage[1023 - threadIdx.x];
}

// The block covers a row, so rows are short, and a warp's rows are adjacent.
__global__ void short_rows(float* a, int length) {
  if (threadIdx.x < length) a[(blockIdx.x * blockDim.y + threadIdx.y) * length + threadIdx.x] = 0.0f;
}

__global__ void bounded_by_host(float* a, int length) {
  for (int k = 0; k < length; ++k) a[(blockIdx.x * blockDim.x + threadIdx.x) * length + k] = 0.0f;  //! cost: 8
}

__global__ void step_may_be_one(const float* in, float* out, int total, int outputs, int step) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id < total) out[id] = in[id % outputs * step];
}

__global__ void tail_of_a_row(float* a, int cols) {
  int r = blockIdx.y * 8 + threadIdx.x / 4, c = blockIdx.x * 16 + threadIdx.x % 4 * 4;
  if (c + 3 >= cols)
    for (int j = 0; c + j < cols; ++j) a[r * cols + c + j] = 0.0f;
}

void run(float* a, float4* wide, int n, int bytes, int step) {
  regions<<<n, 128, 4096>>>(a, a, n);
  rows_of_a_tile<<<n, dim3(32, 8)>>>(a, a, n);
  one_region<<<n, 256>>>(a, n);
  given_bytes<<<n, 1024, bytes>>>(wide);
  short_rows<<<bytes, dim3(4, 32)>>>(a, n);
  if (n <= 2) bounded_by_host<<<bytes, 128>>>(a, n);
  int outputs = (n - 3) / step + 1;
  step_may_be_one<<<(outputs * bytes + 255) / 256, 256>>>(a, a, outputs * bytes, outputs, step);
  tail_of_a_row<<<dim3((n + 15) / 16, bytes), 32>>>(a, n);
}

// A variable that a loop sets on its way out is not left as it was.
__global__ void fill(float* a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 0.0f; }

int choose(int bytes, dim3& block) {
  for (int rows = 8; rows >= 4; rows -= 4) {
    if (rows * bytes < 40000) {
      block.x = 32;
      return rows;
    }
  }
  exit(1);
}

void set_before_leaving(float* a, int n) {
  dim3 block;
  choose(n, block);
  fill<<<n, block>>>(a);
  int threads = 0;
  for (int k = 0; k < n; ++k) {
    if (a[k] > 0.0f) {
      threads = 128;
      break;
    }
  }
  fill<<<n, threads>>>(a);
}

__global__ void staged(float* a) {
  extern __shared__ float ring[];
  a[threadIdx.x] = ring[threadIdx.x];  //! error: uninitialized-shared
}

void after_a_query(float* a, int n) {
  int most = 0;
  cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
  cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000);
  if (300000 <= most) staged<<<n, 1024, 300000>>>(a);
  staged<<<n, 1024, 200000>>>(a);  //! hint: invalid-launch
  if (cudaSetDevice(0) != 0) return;
  staged<<<n, 1024, 300000>>>(a);  //! error: invalid-launch
}

void block_after_a_query(float* a, int n) {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  for (int threads = 512; threads <= 2048; threads *= 2) {
    if (threads > properties.maxThreadsPerBlock) break;
    fill<<<n, threads>>>(a);
  }
}

struct Option { const char* name; int* value; };

void set_through_a_table(float* a, int n) {
  int threads = 1;
  Option options[] = {{"threads", &threads}};
  parse(options);
  fill<<<n, threads>>>(a);
}

__global__ void bounded_in_kernel(float* a, int channels) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (channels == 1)
    for (int c = 0; c < channels; ++c) a[i * channels + c] = 0.0f;  //! no: uncoalesced-access
}

__global__ void bounded_by_cases(float* a, int length) {
  for (int k = 0; k < length; ++k) a[(blockIdx.x * blockDim.x + threadIdx.x) * length + k] = 0.0f;  //! cost: 8
}

__global__ void traps_on_ragged_sizes(float* a, int n) {
  __shared__ float s[256];
  if (n % 256 != 0) __trap();
  if (blockIdx.x * blockDim.x + threadIdx.x < n) {
    s[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = s[255 - threadIdx.x];
  }
}

void run_bounded(float* a, int blocks, int n) {
  bounded_in_kernel<<<blocks, 128>>>(a, n);
  traps_on_ragged_sizes<<<blocks, 256>>>(a, n);
  switch (n) {
    case 1:
    case 2: bounded_by_cases<<<blocks, 128>>>(a, n);
  }
}

// The block is a guess. Rows that keep apart are checked in it, and rows that collide in it are only in doubt.
__global__ void __launch_bounds__(128) rows_apart(float* a) {
  extern __shared__ float rows[];
  rows[threadIdx.y * 32 + threadIdx.x] = a[threadIdx.x];  //! checked
  __syncwarp();
  a[threadIdx.x] = rows[threadIdx.y * 32 + 31 - threadIdx.x];  //! checked
}

__global__ void __launch_bounds__(128) rows_together(float* a) {
  extern __shared__ float rows[];
  rows[threadIdx.y * 32 + threadIdx.x] = a[threadIdx.x];
  __syncwarp();
  a[threadIdx.y * 32 + threadIdx.x] = rows[threadIdx.x];  //! unchecked
}

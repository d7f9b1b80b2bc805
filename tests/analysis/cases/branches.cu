__device__ float slow(float v) { return sinf(v) * expf(v); }

__global__ void branches(float* a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float v = a[i];  //! error: global-out-of-bounds
  if (i & 1) v = slow(v); else v = slow(-v);  //! warning: divergent-branch
  if (i % 3 == 0) v = slow(v);  //! found: divergent-branch
  if (threadIdx.x % 32 < 16) v = slow(v); else v = slow(-v);  //! warning: divergent-branch
  switch (threadIdx.x % 4) {  //! warning: divergent-branch
    case 0: v = slow(v); break;
    case 1: v = logf(v); break;
    default: v = cosf(v);
  }
  if (i & 1) v += 1.0f; else v -= 1.0f;
  if (threadIdx.x < 128) v = slow(v); else v = slow(-v);
  if (threadIdx.x < 100) v = slow(v); else v = slow(-v);
  if (threadIdx.x % 32 == 0) v = slow(v);
  if (i < n) v = slow(v); else v = slow(-v);
  if (i == 0 || i == n - 1) v = slow(v); else v = slow(-v);
  if (v > 0.0f) v = slow(v); else v = slow(-v);
  a[i] = v;
}

void run(float* a, int n) { branches<<<(n + 255) / 256, 256>>>(a, n); }

__global__ void border(float* a) {
  float v = a[threadIdx.y * 16 + threadIdx.x];
  if (threadIdx.x == 0) v = slow(v); else v = slow(-v);
  a[threadIdx.y * 16 + threadIdx.x] = v;
}

void run_border(float* a, int n) { border<<<n, dim3(16, 16)>>>(a); }

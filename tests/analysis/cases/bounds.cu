__global__ void fixed(float* a, int n, int live) {
  __shared__ float s[128], small[64];
  int t = threadIdx.x, i = blockIdx.x * 128 + t;
  unsigned before = threadIdx.x - 1;
  float v = t > 0 ? s[t - 1] : 0.0f;
  if (before < 128) v += s[before];
  if (t < live) v += small[t];
  for (int k = 0; k < live; ++k) v += small[k];
  v += s[min(t + 1, 127)];
  if (i < n) v += s[t + 1];  //! error: shared-out-of-bounds
  for (int k = 0; k <= 64; ++k) v += small[k];  //! error: shared-out-of-bounds //! error: uninitialized-shared
  a[i] = v + s[i];  //! error: shared-out-of-bounds //! error: global-out-of-bounds
}

__global__ void sized_in_elements(float* a, int n) {
  extern __shared__ float s[];
  for (int k = threadIdx.x; k < n; k += blockDim.x) s[k] = a[k];  //! error: shared-out-of-bounds
}

__global__ void sized_in_bytes(float* a, int n) {
  extern __shared__ float s[];
  for (int k = threadIdx.x; k < n; k += blockDim.x) s[k] = a[k];
}

// With no launch in sight, the block may well be small enough.
__global__ void never_launched(float* a) {
  __shared__ float s[32];
  a[threadIdx.x] = s[threadIdx.x];  //! error: uninitialized-shared
}

void run(float* a, int n, int live) {
  fixed<<<(n + 127) / 128, 128>>>(a, n, live);
  sized_in_elements<<<live, 128, n>>>(a, n);
  sized_in_bytes<<<live, 128, n * sizeof(float)>>>(a, n);
}

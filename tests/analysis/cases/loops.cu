__global__ void min_plus(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * 16 + threadIdx.y, col = blockIdx.x * 16 + threadIdx.x;
  if (row >= n || col >= n) return;
  float best = 1e30f;
  for (int k = 0; k < n; ++k) best = fminf(best, a[row * n + k] + b[k * n + col]);  //! warning: tiling-opportunity
  for (int k = 0; k < 3; ++k) best = fminf(best, a[row * n + k] + b[k * n + col]);  //! no: tiling-opportunity
  c[row * n + col] = best;
}

__global__ void in_memory(const float* a, float* total, int n) {  //! hint: missing-restrict
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int r = 0; r < n; ++r) total[i] += a[r * n + i];  //! hint: serial-loop //! no: tiling-opportunity
}

__global__ void promised(const float* __restrict__ a, float* __restrict__ total, int n) {  //! no: missing-restrict
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int r = 0; r < n; ++r) total[i] += a[r * n + i];
}

__global__ void alone(float* a, int n) {
  float sum = 0.0f, smooth = 0.0f;
  for (int k = 0; k < n; ++k) a[k] *= 2.0f;  //! hint: serial-loop
  for (int k = 0; k < n; ++k) if (a[k] > sum) sum = a[k];  //! hint: serial-loop
  for (int k = 0; k < n; ++k) a[k] = sum += a[k];  //! no: serial-loop
  for (int k = 0; k < n; ++k) smooth = 0.9f * smooth + a[k];  //! no: serial-loop
  for (int k = 0; k < n; ++k) a[k] = a[k + 1];  //! no: serial-loop
  for (int k = 0; k < n; ++k) if (a[k] < 0.0f) break;  //! no: serial-loop
  for (int k = 0; k < 8; ++k) a[k] = smooth;  //! no: serial-loop
}

__global__ void block_stride(float* a, int n) {
  for (int first = 0; first < n; first += blockDim.x) a[first + threadIdx.x] = 0.0f;  //! no: serial-loop
}

__global__ void pairs(const double* in, const float4* quads, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double re = in[2 * i];  //! hint: vectorizable-access
  double im = in[2 * i + 1];
  float v = quads[i].x + quads[i].y + quads[i].z + quads[i].w;  //! no: vectorizable-access
  out[i] = re * im + v;
}

void run(float* a, float* b, float* c, double* d, double* e, float4* quads, int n) {
  min_plus<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16)>>>(a, b, c, n);
  in_memory<<<n / 128, 128>>>(a, b, n);
  promised<<<n / 128, 128>>>(a, b, n);
  alone<<<1, 1>>>(a, n);
  block_stride<<<n, 128>>>(a, n);
  pairs<<<n, 128>>>(d, quads, e);
}

__global__ void same_total(const int* counts, float* a, int n) {
  int total = 0;
  for (int k = 0; k < n; ++k) total += counts[k];  //! no: tiling-opportunity
  a[blockIdx.x * blockDim.x + threadIdx.x] /= total;
}

void run_total(int* counts, float* a, int n) { same_total<<<n, 256>>>(counts, a, n); }

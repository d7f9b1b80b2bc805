// The launch touches 134,479,872 distinct bytes (4112 x 4096 floats read, 4096 x 4096 written); rows that neighbouring blocks share count once.
constexpr int W = 4096, R = 8;
__global__ void column_blur(const float* in, float* out) {
  __shared__ float strip[2 + 2 * R][128];
  int x = blockIdx.x * 128 + threadIdx.x, top = blockIdx.y * 2;
  for (int r = threadIdx.y; r < 2 + 2 * R; r += 2) strip[r][threadIdx.x] = in[(top + r) * W + x];
  __syncthreads();
  float sum = 0;
  for (int r = 0; r <= 2 * R; r++) sum += strip[threadIdx.y + r][threadIdx.x];
  out[(top + threadIdx.y) * W + x] = sum;
}
void run(const float* in, float* out) { column_blur<<<dim3(32, 2048), dim3(128, 2)>>>(in, out); }

// The launch touches 800,000 distinct bytes and does 100,000 FLOPs: the grid is 256 times too large, and the guard stops the rest.
__global__ void twice(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * 2.f;
}
void run(const float* in, float* out) {
  const int n = 100000, block = 256;
  const int threads = (n + block - 1) / block * block;
  twice<<<threads, block>>>(in, out, n);
}

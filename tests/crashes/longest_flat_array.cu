__global__ void k(float* a) {
  __shared__ float row[1e308];
  float v = 0;
  for (int k = 0; k < 4; ++k) v += row[4 * threadIdx.x + k];
  a[threadIdx.x] = v;
}

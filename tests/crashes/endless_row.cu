__global__ void k(float* a) {
  __shared__ float row[1024];
  float v = 0;
  for (long long k = 0; k < 9223372036854775807; ++k) v += row[4 * threadIdx.x + k];
  a[threadIdx.x] = v;
}

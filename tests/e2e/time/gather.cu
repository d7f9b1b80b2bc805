// The launch touches at most 8,392,704 distinct bytes (keys 4 MiB, out 4 MiB, table 4 KiB), since the mask keeps every index under 1024.
__global__ void walk(const int* keys, const float* table, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int key = keys[i];
  float sum = 0;
  for (int step = 0; step < 500; step++)
    sum += table[(key + step * 7) & 1023];
  out[i] = sum;
}
void run(const int* keys, const float* table, float* out) { walk<<<4096, 256>>>(keys, table, out); }

// The launch touches 33,554,432 distinct bytes (2^22 floats read and written): the two arms cover different halves.
__global__ void alternate(const float* in, float* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x % 2 == 0) {
    out[i] = in[i] * 2;
  } else {
    out[i] = in[i] + 1;
  }
}
void run(const float* in, float* out) { alternate<<<16384, 256>>>(in, out); }

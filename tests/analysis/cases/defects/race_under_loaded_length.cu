// The whole block loads one length, so all its threads run the loop together, and the missing barrier is a race for any length over 1.
#include <cuda_runtime.h>

__global__ void weigh_pages(const int* pages, const float* in, float* out) {
  __shared__ float page[128];
  float sum = 0.0f;
  for (int p = 0; p < pages[blockIdx.x]; ++p) {
    page[threadIdx.x] = in[p * 128 + threadIdx.x];  //! error: missing-barrier
    __syncthreads();
    sum += page[127 - threadIdx.x];
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

__global__ void weigh_pages_waits(const int* pages, const float* in, float* out) {
  __shared__ float page[128];
  float sum = 0.0f;
  for (int p = 0; p < pages[blockIdx.x]; ++p) {
    page[threadIdx.x] = in[p * 128 + threadIdx.x];
    __syncthreads();
    sum += page[127 - threadIdx.x];
    __syncthreads();
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum;
}

void launch(const int* pages, const float* in, float* out, int sequences) {
  weigh_pages<<<sequences, 128>>>(pages, in, out);
  weigh_pages_waits<<<sequences, 128>>>(pages, in, out);
}

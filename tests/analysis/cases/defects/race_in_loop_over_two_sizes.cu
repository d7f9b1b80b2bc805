// The loop leaves out a margin on each side; in every round it runs, a thread reads another warp's element with no barrier.
#include <cuda_runtime.h>

__global__ void mirror_inner(const float* in, float* out, int rows, int margin) {
  __shared__ float line[64];
  for (int y = margin; y < rows - margin; ++y) {
    int at = (blockIdx.x * rows + y) * 64 + threadIdx.x;
    line[threadIdx.x] = in[at];
    out[at] = line[63 - threadIdx.x];  //! error: missing-barrier
    __syncthreads();
  }
}

__global__ void mirror_inner_waits(const float* in, float* out, int rows, int margin) {
  __shared__ float line[64];
  for (int y = margin; y < rows - margin; ++y) {
    int at = (blockIdx.x * rows + y) * 64 + threadIdx.x;
    line[threadIdx.x] = in[at];
    __syncthreads();
    out[at] = line[63 - threadIdx.x];
    __syncthreads();
  }
}

void launch(const float* in, float* out, int images, int rows, int margin) {
  mirror_inner<<<images, 64>>>(in, out, rows, margin);
  mirror_inner_waits<<<images, 64>>>(in, out, rows, margin);
}

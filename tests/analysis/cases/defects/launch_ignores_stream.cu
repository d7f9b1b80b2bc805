// The function queues its other work on the stream it is given; if that stream is non-blocking, a launch that leaves it out races with that work.
#include <cuda_runtime.h>

__global__ void mark(int* seen, const int* ids, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) seen[ids[i]] = 1;
}

void mark_all(int* seen, int slots, const int* ids, int n, cudaStream_t queue) {
  cudaMemsetAsync(seen, 0, slots * sizeof(int), queue);
  mark<<<(n + 255) / 256, 256>>>(seen, ids, n);  //! warning: launch-ignores-stream
}

void mark_all_in_order(int* seen, int slots, const int* ids, int n, cudaStream_t queue) {
  cudaMemsetAsync(seen, 0, slots * sizeof(int), queue);
  mark<<<(n + 255) / 256, 256, 0, queue>>>(seen, ids, n);
}

void mark_all_plainly(int* seen, int slots, const int* ids, int n) {
  cudaMemset(seen, 0, slots * sizeof(int));
  mark<<<(n + 255) / 256, 256>>>(seen, ids, n);
}

// Launches on one stream already run in order, so waiting after each only leaves the GPU idle; a timed loop does need to wait.
#include <chrono>
#include <cuda_runtime.h>

__global__ void accumulate(float* sum, const float* row) { sum[blockIdx.x * 256 + threadIdx.x] += row[blockIdx.x * 256 + threadIdx.x]; }

void add_rows(float* sum, const float* m, int rows) {
  for (int r = 0; r < rows; ++r) {
    accumulate<<<512, 256>>>(sum, m + r * 131072L);
    cudaDeviceSynchronize();  //! hint: host-sync-in-loop
  }
}

void add_rows_queued(float* sum, const float* m, int rows) {
  for (int r = 0; r < rows; ++r) accumulate<<<512, 256>>>(sum, m + r * 131072L);
  cudaDeviceSynchronize();  //! no: host-sync-in-loop
}

void time_each(float* sum, const float* m, int rows, long* ticks) {
  for (int r = 0; r < rows; ++r) {
    auto start = std::chrono::steady_clock::now();
    accumulate<<<512, 256>>>(sum, m + r * 131072L);
    cudaDeviceSynchronize();  //! no: host-sync-in-loop
    ticks[r] = (std::chrono::steady_clock::now() - start).count();
  }
}

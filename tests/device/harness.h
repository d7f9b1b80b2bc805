// Buffers of seeded small whole numbers, whose sums are exact in any order. A digest of them all is printed at exit.
#pragma once
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

__device__ inline unsigned long long scramble(unsigned long long x) {
  for (int round = 0; round < 3; ++round) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15;
  return x >> 16;
}

template <class T> __global__ void harness_fill(T* data, size_t count, int low, int values, size_t seed) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) data[i] = T(low + int(scramble(i + (seed << 40)) % values));
}

__global__ void harness_digest(const unsigned* words, size_t count, unsigned long long* digest) {
  unsigned long long sum = 0;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) sum += scramble(i << 32 | words[i]);
  atomicAdd(digest, sum);
}

inline std::vector<std::pair<void*, size_t>> buffers;

template <class T> T* input(size_t count, int low = -4, int values = 9) {
  T* data;
  cudaMalloc(&data, count * sizeof(T));
  buffers.emplace_back(data, count * sizeof(T));
  harness_fill<<<count / 256 + 1, 256>>>(data, count, low, values, buffers.size());
  return data;
}

inline int finish() {
  unsigned long long *sum, digest = 0;
  cudaMalloc(&sum, sizeof digest);
  cudaMemset(sum, 0, sizeof digest);
  for (auto [data, bytes] : buffers) harness_digest<<<512, 256>>>(static_cast<unsigned*>(data), bytes / 4, sum);
  cudaMemcpy(&digest, sum, sizeof digest, cudaMemcpyDeviceToHost);
  printf("%llx\n", digest);
  return cudaGetLastError() != cudaSuccess;
}

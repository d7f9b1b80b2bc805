// Makes each request of its input many times, and prints the cycles that one takes when a multiprocessor is full of them.
// A line of input is an operation, the bytes of each lane, the active lanes in hexadecimal, and 32 byte offsets.
// With an argument, one warp makes each request 64 times, for a profiler to count.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

enum Operation {
  kSharedLoad, kSharedStore, kSharedAtomic, kMatrixLoad, kMatrixLoadTransposed, kMatrixStore,
  kGlobalLoad, kGlobalStore, kConstantLoad, kCopyTo, kCopyFrom,
};

struct Request {
  unsigned active;
  unsigned offsets[32];
};

constexpr int kWindow = 32768, kUnroll = 8;
__constant__ unsigned table[(kWindow + 128 * kUnroll) / 4];

#define LOAD(text, at) asm volatile(text : "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w) : at : "memory")
#define STORE(text, at) asm volatile(text ::"r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), at : "memory")
#define BY_WIDTH(MOVE, name, before, after, at)                              \
  if (BYTES == 1) MOVE(name ".u8 " before "%0" after, at);                   \
  if (BYTES == 2) MOVE(name ".u16 " before "%0" after, at);                  \
  if (BYTES == 4) MOVE(name ".u32 " before "%0" after, at);                  \
  if (BYTES == 8) MOVE(name ".v2.u32 " before "{%0, %1}" after, at);         \
  if (BYTES == 16) MOVE(name ".v4.u32 " before "{%0, %1, %2, %3}" after, at)
#define BY_COUNT(MOVE, name, before, after, at)                                 \
  if (BYTES == 4) MOVE(name ".x1.shared.b16 " before "{%0}" after, at);         \
  if (BYTES == 8) MOVE(name ".x2.shared.b16 " before "{%0, %1}" after, at);     \
  if (BYTES == 16) MOVE(name ".x4.shared.b16 " before "{%0, %1, %2, %3}" after, at)

template <Operation OPERATION, int BYTES>
__device__ unsigned make(unsigned window, char* buffer, unsigned offset, int shift, unsigned lane) {
  uint4 v = {0, 0, 0, 0};
  if (OPERATION == kSharedStore || OPERATION == kMatrixStore || OPERATION == kGlobalStore) v = {lane, lane, lane, lane};
  const unsigned shared = window + (OPERATION == kCopyFrom ? lane * BYTES : offset) + shift;
  char* global = buffer + (OPERATION == kCopyTo ? lane * BYTES : offset) + shift;
  if (OPERATION == kSharedLoad) { BY_WIDTH(LOAD, "ld.shared", "", ", [%4];", "r"(shared)); }
  if (OPERATION == kSharedStore) { BY_WIDTH(STORE, "st.shared", "[%4], ", ";", "r"(shared)); }
  if (OPERATION == kSharedAtomic) asm volatile("atom.shared.add.u32 %0, [%1], %2;" : "=r"(v.x) : "r"(shared), "r"(lane));
  if (OPERATION == kMatrixLoad) { BY_COUNT(LOAD, "ldmatrix.sync.aligned.m8n8", "", ", [%4];", "r"(shared)); }
  if (OPERATION == kMatrixLoadTransposed) { BY_COUNT(LOAD, "ldmatrix.sync.aligned.m8n8.trans", "", ", [%4];", "r"(shared)); }
  if (OPERATION == kMatrixStore) { BY_COUNT(STORE, "stmatrix.sync.aligned.m8n8", "[%4], ", ";", "r"(shared)); }
  if (OPERATION == kGlobalLoad) { BY_WIDTH(LOAD, "ld.global", "", ", [%4];", "l"(global)); }
  if (OPERATION == kGlobalStore) { BY_WIDTH(STORE, "st.global", "[%4], ", ";", "l"(global)); }
  if (OPERATION == kConstantLoad) v.x = table[offset / 4 + shift / 4];
  if constexpr (OPERATION == kCopyTo || OPERATION == kCopyFrom) {
    if (BYTES == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(global));
    else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(global), "n"(BYTES));
  }
  return v.x ^ v.y ^ v.z ^ v.w;
}

// `zero` keeps the compiler from taking the requests out of their loop.
template <Operation OPERATION, int BYTES>
__global__ void repeat(const __grid_constant__ Request request, char* buffer, int rounds, int zero, long long* cycles) {
  __shared__ alignas(1024) char memory[kWindow + 128 * kUnroll];
  const unsigned lane = threadIdx.x % 32, window = __cvta_generic_to_shared(memory);
  unsigned offset = request.offsets[lane], sink = 0;
  __syncthreads();
  const long long start = clock64();
  if (request.active >> lane & 1) {
#pragma unroll 1
    for (int round = 0; round < rounds; ++round, offset += zero) {
#pragma unroll
      for (int row = 0; row < kUnroll; ++row) {
        sink ^= make<OPERATION, BYTES>(window, buffer, offset, 128 * row, lane);
      }
    }
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  if (cycles && threadIdx.x == 0) *cycles = clock64() - start;
  if (zero) buffer[threadIdx.x] = sink;
}

using Kernel = void (*)(Request, char*, int, int, long long*);
std::map<std::pair<std::string, int>, Kernel> kernels;

template <Operation OPERATION, int... BYTES> void add(const char* name) {
  ((kernels[{name, BYTES}] = repeat<OPERATION, BYTES>), ...);
}

int main(int count, char**) {
  add<kSharedLoad, 1, 2, 4, 8, 16>("ld.shared");
  add<kSharedStore, 1, 2, 4, 8, 16>("st.shared");
  add<kSharedAtomic, 4>("atom.shared");
  add<kMatrixLoad, 4, 8, 16>("ldmatrix");
  add<kMatrixLoadTransposed, 4, 8, 16>("ldmatrix.trans");
  add<kMatrixStore, 4, 8, 16>("stmatrix");
  add<kGlobalLoad, 1, 2, 4, 8, 16>("ld.global");
  add<kGlobalStore, 1, 2, 4, 8, 16>("st.global");
  add<kConstantLoad, 4>("ld.const");
  add<kCopyTo, 4, 8, 16>("cp.async.to");
  add<kCopyFrom, 4, 8, 16>("cp.async.from");
  char *buffer, name[32];
  long long *cycles, taken = 0;
  cudaMalloc(&buffer, 2 * kWindow);
  cudaMalloc(&cycles, sizeof taken);
  Request request;
  for (int bytes; scanf("%31s %d %x", name, &bytes, &request.active) == 3;) {
    for (unsigned& offset : request.offsets) {
      if (scanf("%u", &offset) != 1) return 1;
    }
    const Kernel kernel = kernels.at({name, bytes});
    if (count > 1) {
      kernel<<<1, 32>>>(request, buffer, 64 / kUnroll, 0, nullptr);
      continue;
    }
    const int warps = 32, rounds = 128;
    kernel<<<1, 32 * warps>>>(request, buffer, rounds, 0, cycles);
    cudaMemcpy(&taken, cycles, sizeof taken, cudaMemcpyDeviceToHost);
    printf("%.2f\n", double(taken) / (warps * rounds * kUnroll));
  }
  return cudaDeviceSynchronize() != cudaSuccess;
}

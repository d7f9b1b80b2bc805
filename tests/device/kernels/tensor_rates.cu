// Products of each type with nothing between them, in CHAINS independent sums.
#include "../harness.h"

constexpr int BLOCKS = 2112, ROUNDS = 2048;

#define REPEAT(name, Sum, Factor, ...)                                         \
  template <int CHAINS> __global__ void name(Sum* data, int rounds) {          \
    data += (blockIdx.x * blockDim.x + threadIdx.x) * 4;                       \
    const Factor f = data[0];                                                  \
    Sum sums[CHAINS][4];                                                       \
    _Pragma("unroll") for (int i = 0; i < 4 * CHAINS; ++i) sums[i / 4][i % 4] = data[i % 4] + i; \
    for (int round = 0; round < rounds; ++round) {                             \
      _Pragma("unroll") for (int chain = 0; chain < CHAINS; ++chain) {         \
        Sum* s = sums[chain];                                                  \
        asm volatile(__VA_ARGS__);                                             \
      }                                                                        \
    }                                                                          \
    _Pragma("unroll") for (int i = 0; i < 4 * CHAINS; ++i) data[i % 4] += sums[i / 4][i % 4]; \
  }
#define FOUR_SUMS(shape, c) \
  "mma.sync.aligned." shape " {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};" \
      : c(s[0]), c(s[1]), c(s[2]), c(s[3]) : "r"(f)

REPEAT(halves, float, unsigned, FOUR_SUMS("m16n8k16.row.col.f32.f16.f16.f32", "+f"))
REPEAT(brain_floats, float, unsigned, FOUR_SUMS("m16n8k16.row.col.f32.bf16.bf16.f32", "+f"))
REPEAT(tensor_floats, float, unsigned, FOUR_SUMS("m16n8k8.row.col.f32.tf32.tf32.f32", "+f"))
REPEAT(bytes, int, unsigned, FOUR_SUMS("m16n8k32.row.col.s32.s8.s8.s32", "+r"))
REPEAT(half_sums, unsigned, unsigned,
       "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2, %2, %2}, {%2, %2}, {%0, %1};"
       : "+r"(s[0]), "+r"(s[1]) : "r"(f))
REPEAT(doubles, double, double,
       "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%2}, {%0, %1};" : "+d"(s[0]), "+d"(s[1]) : "d"(f))

#define EIGHT(s, i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3]), "+f"(s[i + 4]), "+f"(s[i + 5]), "+f"(s[i + 6]), "+f"(s[i + 7])

// Four warps multiply 64 x 16 halves in registers by 16 x 64 in shared memory.
__global__ void warpgroups(float* data, int rounds) {
  __shared__ alignas(1024) float factors[2048];
  for (int i = threadIdx.x; i < 2048; i += 128) factors[i] = data[i];
  __syncthreads();
  const unsigned long long descriptor = __cvta_generic_to_shared(factors) / 16 | 1ull << 16 | 64ull << 32 | 1ull << 62;
  const unsigned f = threadIdx.x;
  float s[32] = {};
  asm volatile("wgmma.fence.sync.aligned;");
  for (int round = 0; round < rounds; ++round) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
        "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %32, %32, %32}, %33, 1, 1, 1, 0;"
        : EIGHT(s, 0), EIGHT(s, 8), EIGHT(s, 16), EIGHT(s, 24)
        : "r"(f), "l"(descriptor));
  }
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : EIGHT(s, 0), EIGHT(s, 8), EIGHT(s, 16), EIGHT(s, 24));
  float sum = 0.0f;
  for (int i = 0; i < 32; ++i) sum += s[i];
  data[2048 + blockIdx.x * 128 + threadIdx.x] = sum;
}

int main() {
  constexpr int WORDS = BLOCKS * 128 * 4;
  halves<4><<<BLOCKS, 128>>>(input<float>(WORDS), ROUNDS);
  halves<1><<<132, 128>>>(input<float>(WORDS), 8 * ROUNDS);
  halves<8><<<132, 128>>>(input<float>(WORDS), 8 * ROUNDS);
  brain_floats<4><<<BLOCKS, 128>>>(input<float>(WORDS), ROUNDS);
  tensor_floats<4><<<BLOCKS, 128>>>(input<float>(WORDS), ROUNDS);
  bytes<4><<<BLOCKS, 128>>>(input<int>(WORDS), ROUNDS);
  half_sums<4><<<BLOCKS, 128>>>(input<unsigned>(WORDS), ROUNDS);
  doubles<4><<<BLOCKS, 128>>>(input<double>(WORDS), ROUNDS);
  warpgroups<<<BLOCKS, 128>>>(input<float>(WORDS), ROUNDS);
  return finish();
}

// Kernels that each keep one arithmetic unit busy.
#include <cuda_fp16.h>

#include "../harness.h"

constexpr int N = 1 << 21, ROUNDS = 256;

#define ITERATE(name, T, step)                             \
  __global__ void name(T* data, T by, int rounds) {        \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;   \
    T x = data[2 * i], y = data[2 * i + 1];                \
    for (int round = 0; round < rounds; ++round) {         \
      auto next = [=](T v) { return step; };               \
      x = next(x), y = next(y);                            \
    }                                                      \
    data[2 * i] = x, data[2 * i + 1] = y;                  \
  }

ITERATE(multiply_add, float, v* by + 1.0f)
ITERATE(multiply_add_double, double, v* by + 1.0)
ITERATE(multiply_add_halves, half2, __hfma2(v, by, by))
ITERATE(multiply_add_integers, int, v* v + by)
ITERATE(mix_bits, unsigned, (v ^ v >> 7) + by)
ITERATE(divide, float, by / (v + 5.0f))
ITERATE(divide_double, double, by / (v + 5.0))
ITERATE(divide_integers, unsigned, by / (v | 1))
ITERATE(root, float, sqrtf(v + by))
ITERATE(root_double, double, sqrt(v + by))
ITERATE(exponential, float, expf(v* by))
ITERATE(exponential_fast, float, __expf(v* by))
ITERATE(exponential_double, double, exp(v* by))
ITERATE(logarithm, float, logf(v + by))
ITERATE(sine, float, sinf(v + by))
ITERATE(sine_double, double, sin(v + by))
ITERATE(hyperbolic, float, tanhf(v + by))
ITERATE(power, float, powf(v + 5.0f, by))
ITERATE(widened, float, v * 0.9 + by)
ITERATE(shuffle, float, __shfl_xor_sync(~0u, v, 1) + by)

__global__ void attract(const float4* bodies, float* pull, int n) {
  __shared__ float4 others[256];
  const float4 own = bodies[blockIdx.x * 256 + threadIdx.x];
  float x = 0.0f, y = 0.0f, z = 0.0f;
  for (int first = 0; first < n; first += 256) {
    others[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 256; ++j) {
      const float4 other = others[j];
      const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
      const float near = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), force = other.w * near * near * near;
      x += force * dx, y += force * dy, z += force * dz;
    }
    __syncthreads();
  }
  pull[blockIdx.x * 256 + threadIdx.x] = x * x + y * y + z * z;
}

__constant__ float weights[81];

template <int RADIUS> __global__ void convolve(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, side = 2 * RADIUS + 1;
  float sum = 0.0f;
  for (int dy = 0; dy < side; ++dy) {
    for (int dx = 0; dx < side; ++dx) sum += weights[dy * side + dx] * in[(y + dy) * (n + 32) + x + dx];
  }
  out[y * n + x] = sum;
}

int main() {
  multiply_add<<<N / 256, 256>>>(input<float>(2 * N), 0.5f, 4 * ROUNDS);
  multiply_add_double<<<N / 256, 256>>>(input<double>(2 * N), 0.5, 4 * ROUNDS);
  multiply_add_halves<<<N / 256, 256>>>((half2*)input<half>(4 * N), __float2half2_rn(0.5f), 4 * ROUNDS);
  multiply_add_integers<<<N / 256, 256>>>(input<int>(2 * N), 3, 4 * ROUNDS);
  mix_bits<<<N / 256, 256>>>(input<unsigned>(2 * N), 3, ROUNDS);
  divide<<<N / 256, 256>>>(input<float>(2 * N), 3.0f, ROUNDS);
  divide_double<<<N / 256, 256>>>(input<double>(2 * N), 3.0, ROUNDS);
  divide_integers<<<N / 256, 256>>>(input<unsigned>(2 * N), 1000003, ROUNDS);
  root<<<N / 256, 256>>>(input<float>(2 * N), 5.0f, ROUNDS);
  root_double<<<N / 256, 256>>>(input<double>(2 * N), 5.0, ROUNDS);
  exponential<<<N / 256, 256>>>(input<float>(2 * N), -0.5f, ROUNDS);
  exponential_fast<<<N / 256, 256>>>(input<float>(2 * N), -0.5f, ROUNDS);
  exponential_double<<<N / 256, 256>>>(input<double>(2 * N), -0.5, ROUNDS);
  logarithm<<<N / 256, 256>>>(input<float>(2 * N), 5.0f, ROUNDS);
  sine<<<N / 256, 256>>>(input<float>(2 * N), 0.5f, ROUNDS);
  sine_double<<<N / 256, 256>>>(input<double>(2 * N), 0.5, ROUNDS);
  hyperbolic<<<N / 256, 256>>>(input<float>(2 * N), 0.5f, ROUNDS);
  power<<<N / 256, 256>>>(input<float>(2 * N), 0.3f, ROUNDS);
  widened<<<N / 256, 256>>>(input<float>(2 * N), 0.5f, ROUNDS);
  shuffle<<<N / 256, 256>>>(input<float>(2 * N), 0.5f, ROUNDS);
  attract<<<256, 256>>>((float4*)input<float>(4 * 65536), input<float>(65536), 65536);
  float *image = input<float>(4128 * 4128), *result = input<float>(4096 * 4096);
  convolve<1><<<dim3(128, 512), dim3(32, 8)>>>(image, result, 4096);
  convolve<4><<<dim3(128, 512), dim3(32, 8)>>>(image, result, 4096);
  return finish();
}

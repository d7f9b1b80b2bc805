// CuTe's copies and products by a whole block.
#include <cute/tensor.hpp>
using namespace cute;

using Rows = Layout<Shape<_32, _32>, Stride<_32, _1>>;
using Columns = Layout<Shape<_32, _32>>;

// The threads follow the order of the shared tensor, in vectors where the other has the same order.
__global__ void stage(const float* in, float* out) {
  __shared__ alignas(16) float a[1024], b[1024], c[1024];
  Tensor rows = make_tensor(make_smem_ptr(a), Rows{}), columns = make_tensor(make_smem_ptr(b), Columns{});
  Tensor odd = make_tensor(make_smem_ptr(c), Layout<Shape<_12, _12>>{});
  cooperative_copy<128, 128>(threadIdx.x, make_tensor(make_gmem_ptr(in), Rows{}), rows);  //! checked //! no: uncoalesced-access
  cooperative_copy<128>(threadIdx.x, make_tensor(make_gmem_ptr(in + 1024), Rows{}), columns);  //! found: uncoalesced-access
  cooperative_copy<128, 128>(threadIdx.x, make_tensor(make_gmem_ptr(in + 2048), odd.layout()), odd);  //! checked //! no: uncoalesced-access
  out[threadIdx.x] = a[1023 - threadIdx.x];  //! error: missing-barrier
  __syncthreads();
  out[128 + threadIdx.x] = b[threadIdx.x] + c[threadIdx.x];
}

template <int K, bool Waits> __global__ void product(const half_t* in, float* out) {
  __shared__ alignas(16) half_t left[32 * 40], right[32 * 40];
  __shared__ alignas(16) float result[32 * 40];
  using Operand = Layout<Shape<_32, Int<K>>, Stride<_40, _1>>;
  Tensor a = make_tensor(make_smem_ptr(left), Operand{}), b = make_tensor(make_smem_ptr(right), Operand{});
  Tensor c = make_tensor(make_smem_ptr(result), Layout<Shape<_32, _32>, Stride<_1, Int<36>>>{});
  for (int i = threadIdx.x; i < 32 * 40; i += 128) left[i] = right[i] = in[i];
  __syncthreads();
  auto mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2, _2>>{});
  cooperative_gemm(threadIdx.x, mma, 1.0f, a, b, 0.0f, c);  //! checked
  if (Waits) __syncthreads();
  out[threadIdx.x] = c(threadIdx.x);  //! error: missing-barrier
}

void run(const float* in, const half_t* halves, float* out) {
  stage<<<1024, 128>>>(in, out);
  product<32, true><<<1024, 128>>>(halves, out);
  product<24, false><<<1024, 128>>>(halves, out);
}

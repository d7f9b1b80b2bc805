// CuTe's tensors, copies and products. Every access stands on the call that makes it.
#include <cute/tensor.hpp>
using namespace cute;

using Square = Layout<Shape<_32, _32>, Stride<_32, _1>>;

__global__ void turn(const float* in, float* out) {
  __shared__ float a[1024], b[1024];
  Tensor plain = make_tensor(make_smem_ptr(a), Square{});
  Tensor mixed = make_tensor(make_smem_ptr(b), composition(Swizzle<5, 0, 5>{}, Square{}));
  int x = threadIdx.x, y = threadIdx.y;
  float v = in[y * 32 + x];
  plain(y, x) = v;  //! cost: 1
  mixed(y, x) = v;  //! cost: 1
  float early = mixed(x, y);  //! error: missing-barrier
  __syncthreads();
  float p = plain(x, y);  //! cost: 32 //! warning: bank-conflict
  float q = mixed(x, _)(y);  //! cost: 1
  out[y * 32 + x] = p + q + early;
}

// The sizes are known only at run time.
__global__ void move(const float* in, float* out, int n) {
  auto whole = make_layout(make_shape(n, n), LayoutRight{});
  auto tile = [&](auto tensor) { return local_tile(tensor, Shape<_32, _32>{}, make_coord(blockIdx.y, blockIdx.x)); };
  auto threads = Layout<Shape<_8, _32>, Stride<_32, _1>>{};
  Tensor from = local_partition(tile(make_tensor(make_gmem_ptr(in), whole)), threads, threadIdx.x);
  Tensor place = local_partition(tile(make_identity_tensor(shape(whole))), threads, threadIdx.x);
  Tensor to = local_partition(tile(make_tensor(make_gmem_ptr(out), whole)), Layout<Shape<_32, _8>>{}, threadIdx.x);
  for (int i = 0; i < size(from); ++i) {
    if (!elem_less(place(i), shape(whole))) continue;
    float v = from(i);  //! cost: 4
    to(i) = v;  //! cost: 32 //! warning: uncoalesced-access
  }
}

// A predicate that is worked out from each element's coordinate.
__global__ void ragged(const float* in, float* out) {
  auto whole = make_layout(make_shape(40, 64));
  auto own = [](auto tensor) { return local_partition(tensor, Layout<Shape<_64, _1>>{}, threadIdx.x); };
  Tensor inside = lazy::transform(make_identity_tensor(shape(whole)), [&](auto at) { return elem_less(at, shape(whole)); });
  Tensor held = make_tensor<float>(Shape<_1, _64>{});
  copy_if(own(inside), own(make_tensor(make_gmem_ptr(in), whole)), held);  //! cost: 2.5 //! checked
  out[threadIdx.x] = held(0);
}

// A copy is as wide as its layouts show that it may be.
__global__ void widths(const float* in) {
  __shared__ float words[128];
  Tensor held = make_tensor<float>(_4{});
  copy(make_tensor(make_gmem_ptr(in), Shape<_4, _32>{})(_, threadIdx.x), held);  //! cost: 16
  copy(held, make_tensor(make_smem_ptr(words), Shape<_4, _32>{}, LayoutRight{})(_, threadIdx.x));  //! cost: 1
}

__global__ void product(const half_t* a, float* c) {
  __shared__ alignas(16) half_t first[64 * 64], second[64 * 64];
  using Rows = Layout<Shape<_64, _64>, Stride<_64, _1>>;
  Tensor mixed = make_tensor(make_smem_ptr(first), tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_64, _64>{}));
  Tensor plain = make_tensor(make_smem_ptr(second), Rows{});
  TiledCopy load = make_tiled_copy(Copy_Atom<SM80_CP_ASYNC_CACHEGLOBAL<uint128_t>, half_t>{},
                                   Layout<Shape<_16, _8>, Stride<_8, _1>>{}, Layout<Shape<_1, _8>>{});
  ThrCopy loader = load.get_slice(threadIdx.x);
  Tensor source = loader.partition_S(make_tensor(make_gmem_ptr(a), Rows{}));
  copy(load, source, loader.partition_D(mixed));
  copy(load, source, loader.partition_D(plain));
  cp_async_fence();
  cp_async_wait<0>();
  __syncthreads();

  TiledMMA mma = make_tiled_mma(SM80_16x8x16_F32F16F16F32_TN{}, Layout<Shape<_2, _2>>{}, Tile<_32, _32, _16>{});
  ThrMMA own = mma.get_slice(threadIdx.x);
  Tensor left = own.partition_fragment_A(mixed), right = own.partition_fragment_B(plain);
  Tensor sum = partition_fragment_C(mma, Shape<_64, _64>{});
  Copy_Atom<SM75_U32x4_LDSM_N, half_t> matrices;
  auto rows = make_tiled_copy_A(matrices, mma).get_slice(threadIdx.x);
  auto columns = make_tiled_copy_B(matrices, mma).get_slice(threadIdx.x);
  copy(matrices, rows.partition_S(mixed), rows.retile_D(left));  //! cost: 4 //! checked
  copy(matrices, columns.partition_S(plain), columns.retile_D(right));  //! cost: 32 //! warning: bank-conflict
  clear(sum);
  gemm(mma, left, right, sum);  //! checked
  copy(sum, own.partition_C(make_tensor(make_gmem_ptr(c), Rows{})));  //! cost: 8
}

// Two roles that meet at barriers of their own.
__global__ void roles(float* out) {
  __shared__ float handed[128];
  if (cutlass::canonical_warp_group_idx() == 0) {
    handed[threadIdx.x] = 1;
    cutlass::arch::NamedBarrier::sync(256, 0);
    __syncthreads();
  } else {
    cutlass::arch::NamedBarrier::sync(256, 0);  //! unchecked
    out[threadIdx.x] = handed[threadIdx.x - 128];
    __syncthreads();
  }
}

// A tiled copy that no launch gives is not known, and says so.
template <class Tma> __global__ void bulk(Tma tma, float* out) {
  Tensor all = tma.get_tma_tensor(make_shape(64, 64));  //! unchecked
  out[threadIdx.x] = size(all);
}

void run(const float* in, const half_t* halves, float* out) {
  turn<<<1, dim3(32, 32)>>>(in, out);
  move<<<dim3(8, 8), 256>>>(in, out, 256);
  ragged<<<1, 64>>>(in, out);
  roles<<<1, 256>>>(out);
  widths<<<1, 32>>>(in);
  product<<<1, 128>>>(halves, out);
}

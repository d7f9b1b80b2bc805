// CuTe's bulk copies, and its copies through a tensor map.

using namespace cute;
// 64 rows of 128 halves take two boxes, since a swizzled row has 64.
using Stage = decltype(tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_64, _128>{}));
using Stages = decltype(tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_64, _128, _2>{}));
using Tiler = Shape<_64, _128>;

#define ROOM(L) \
  __shared__ half_t room[cosize_v<L>]; \
  __shared__ uint64_t full; \
  Tensor tile = make_tensor(make_smem_ptr(room), L{}); \
  int t = threadIdx.x; \
  if (t == 0) initialize_barrier(full); \
  __syncthreads();

template <class Tma> __global__ void load(Tma tma, half_t* out, int rows) {
  ROOM(Stage)
  Tensor part = local_tile(tma.get_tma_tensor(make_shape(rows, 128)), Tiler{}, make_coord(blockIdx.x, 0));  //! checked
  auto own = tma.get_slice(_0{});
  if (t == 0) {
    set_barrier_transaction_bytes(full, sizeof(make_tensor_like(tile)));
    copy(tma.with(full), own.partition_S(part), own.partition_D(tile));  //! checked
  }
  wait_barrier(full, 0);  //! checked
  out[blockIdx.x * 128 + t] = tile(63, t);  //! checked
}

// It waits for the first stage alone.
template <class Tma> __global__ void staged(Tma tma, half_t* out, int columns) {
  ROOM(Stages)
  __shared__ uint64_t second;
  Tensor parts = local_tile(tma.get_tma_tensor(make_shape(64, columns)), Tiler{}, make_coord(0, _));
  auto [from, to] = tma_partition(tma, _0{}, Layout<_1>{}, group_modes<0, 2>(tile), group_modes<0, 2>(parts));  //! checked
  if (t == 0) {
    initialize_barrier(second);
    set_barrier_transaction_bytes(full, sizeof(make_tensor_like(tensor<0>(to))));
    set_barrier_transaction_bytes(second, sizeof(make_tensor_like(tensor<0>(to))));
    copy(tma.with(full), from(_, 0), to(_, 0));  //! checked
    copy(tma.with(second), from(_, 1), to(_, 1));
  }
  wait_barrier(full, 0);
  out[t] = tile(63, t, 0);
  out[128 + t] = tile(63, t, 1);  //! error: missing-async-wait
}

template <class Tma> __global__ void store(Tma tma, const half_t* in) {
  ROOM(Stage)
  auto own = tma.get_slice(_0{});
  tile(63, t) = in[t];
  if (t == 0) copy(tma, own.partition_S(tile), own.partition_D(tma.get_tma_tensor(Tiler{})));  //! error: missing-barrier
}

// The padding of each row is no part of a copy.
using Padded = Layout<Shape<_8, _128>, Stride<_136, _1>>;
__global__ void rows(const half_t* in, half_t* out) {
  ROOM(Padded)
  if (t == 0) {
    set_barrier_transaction_bytes(full, 8 * 128 * 2);
    copy(Copy_Traits<SM90_BULK_COPY_AUTO>{}.with(full), make_tensor(make_gmem_ptr(in), Shape<_8, _128>{}, LayoutRight{}), tile);  //! checked
  }
  if (t < 8) room[128 + t] = in[t];
  wait_barrier(full, 0);  //! checked
  out[t] = tile(7, t);
}

void run(half_t* in, half_t* out, int n) {
  Tensor tall = make_tensor(make_gmem_ptr(in), make_shape(n, 128), LayoutRight{});
  Tensor wide = make_tensor(make_gmem_ptr(in), make_shape(64, n), LayoutRight{});
  load<<<n / 64, 128>>>(make_tma_copy(SM90_TMA_LOAD{}, tall, Stage{}), out, n);
  staged<<<1, 128>>>(make_tma_atom(SM90_TMA_LOAD{}, wide, Stage{}, Tiler{}), out, n);
  store<<<1, 128>>>(make_tma_copy(SM90_TMA_STORE{}, tall, Stage{}), in);
  rows<<<1, 128>>>(in, out);
}

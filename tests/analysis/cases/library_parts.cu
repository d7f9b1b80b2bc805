// The smaller parts of the standard library, CUB, CUTLASS and CuTe.
#include <optional>
#include <cub/cub.cuh>
#include <cute/tensor.hpp>
#include <cutlass/util/device_memory.h>

__device__ int spread(int index, std::optional<int> step) { return step.has_value() ? index * step.value() : index; }  //! checked

__global__ void optional_step(const float* in, float* out) {
  std::optional<int> two = 2;
  float a = in[spread(threadIdx.x, std::nullopt)];  //! cost: 4
  float b = in[1024 + spread(threadIdx.x, two)];  //! cost: 8
  two.reset();
  out[threadIdx.x * two.value_or(1)] = a + b;  //! cost: 4
}

struct __CUDA_ALIGN__(8) Pair { float a, b; };
__global__ void aligned_pairs(const Pair* in, Pair* out) { out[threadIdx.x] = in[threadIdx.x]; }  //! checked //! cost: 8

__global__ void counted_items(float* out) {
  using Reduce = cub::BlockReduce<float, 128>;
  using Scan = cub::BlockScan<float, 128>;
  using Steps = cub::BlockAdjacentDifference<float, 128>;
  __shared__ Reduce::TempStorage totals;
  __shared__ Scan::TempStorage prefixes;
  __shared__ Steps::TempStorage edges;
  float items[2] = {out[threadIdx.x], out[128 + threadIdx.x]}, steps[2];
  Scan(prefixes).InclusiveSum<2>(items, items);  //! checked
  Steps(edges).SubtractLeft<2>(items, steps, cub::Difference());  //! checked
  float first = Reduce(totals).Sum<2>(items);  //! checked
  out[256 + threadIdx.x] = first + Reduce(totals).Sum<2>(steps);  //! error: missing-barrier
}

__global__ void sortable_bits(const float* in, float* out) {
  using Floats = cub::Traits<float>;
  out[Floats::TwiddleOut(Floats::TwiddleIn(5u)) == 5u ? threadIdx.x : 32 * threadIdx.x] = 0;  //! checked //! cost: 4
  out[1024 + (Floats::TwiddleIn(0xbf800000u) == 0x407fffffu ? threadIdx.x : 32 * threadIdx.x)] = 0;  //! cost: 4
  out[2048 + threadIdx.x * cub::BFEDigitExtractor<int>(4, 2).Digit(0x50)] = 0;  //! checked //! cost: 4
}

__global__ void functors(const cutlass::Array<float, 2>* in, float* out) {
  using Two = cutlass::Array<float, 2>;
  Two v = {out[threadIdx.x], out[cutlass::fast_min(128, 256) + threadIdx.x]};  //! checked //! cost: 4
  v = cutlass::reciprocal_approximate<Two>{}(cutlass::scale<Two>{0.5f}(cutlass::absolute_value_op<Two>{}(v)));  //! checked
  out[256 + threadIdx.x] = v[0] + v[1];
}

template <class T> __global__ void tuples(T tensor) {
  using namespace cute;
  if (tensor.data() == nullptr) return;  //! checked
  auto doubled = transform_leaf(make_shape(1, make_shape(_1{}, 4)), [](auto size) { return 2 * size; });  //! checked
  tensor(threadIdx.x * get<1, 0>(doubled) / 2) = 0;  //! cost: 4
  auto places = make_identity_tensor(make_shape(1, 1));
  auto moved = make_tensor(places.data() + make_arithmetic_tuple(7, threadIdx.x), places.layout());  //! checked
  if (elem_less(moved(0), make_shape(8, 128, 1))) tensor(1024 + get<1>(moved(0))) = 0;  //! checked //! cost: 4
}

__global__ void matrices(uint2* out) {
  __shared__ cute::uint128_t rows[32];
  uint2 held = out[threadIdx.x];
  cute::copy_stsm(&held, rows + threadIdx.x);  //! checked //! cost: 2
  __syncthreads();
  cute::copy_ldsm_trans(rows + threadIdx.x, &held);  //! checked //! cost: 2
  out[threadIdx.x] = held;
}

void run(float* data, Pair* pairs, uint2* words) {
  optional_step<<<1024, 128>>>(data, data + 4096);
  aligned_pairs<<<1024, 128>>>(pairs, pairs + 128);
  sortable_bits<<<1024, 128>>>(data, data);
  cutlass::DeviceAllocation<float> buffer(4096);
  tuples<<<1024, 128>>>(cute::make_tensor(cute::make_gmem_ptr(buffer.get()), cute::make_shape(4096)));
  matrices<<<1024, 32>>>(words);
}

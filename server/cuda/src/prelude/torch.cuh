// PyTorch, as far as an extension's kernels and launches need it. A dispatch stands for one type of those it covers.

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, T) for (T i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

#define __DISPATCH(name, T, ...) [&] { using name = T; return __VA_ARGS__(); }()
#define __DISPATCH_FLOAT(type, name, ...) __DISPATCH(scalar_t, float, __VA_ARGS__)
#define __DISPATCH_FLOAT_1(a, ...) __DISPATCH_FLOAT(__VA_ARGS__)
#define __DISPATCH_FLOAT_2(a, b, ...) __DISPATCH_FLOAT(__VA_ARGS__)
#define __DISPATCH_FLOAT_3(a, b, c, ...) __DISPATCH_FLOAT(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES __DISPATCH_FLOAT
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF __DISPATCH_FLOAT
#define AT_DISPATCH_FLOATING_TYPES_AND __DISPATCH_FLOAT_1
#define AT_DISPATCH_FLOATING_TYPES_AND2 __DISPATCH_FLOAT_2
#define AT_DISPATCH_FLOATING_TYPES_AND3 __DISPATCH_FLOAT_3
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES __DISPATCH_FLOAT
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1 __DISPATCH_FLOAT_1
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2 __DISPATCH_FLOAT_2
#define AT_DISPATCH_ALL_TYPES __DISPATCH_FLOAT
#define AT_DISPATCH_ALL_TYPES_AND __DISPATCH_FLOAT_1
#define AT_DISPATCH_ALL_TYPES_AND2 __DISPATCH_FLOAT_2
#define AT_DISPATCH_ALL_TYPES_AND3 __DISPATCH_FLOAT_3
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX __DISPATCH_FLOAT
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND __DISPATCH_FLOAT_1
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2 __DISPATCH_FLOAT_2
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3 __DISPATCH_FLOAT_3
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) __DISPATCH(scalar_t, half, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) __DISPATCH(scalar_t, int, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, int, __VA_ARGS__)
#define AT_DISPATCH_INDEX_TYPES(type, name, ...) __DISPATCH(index_t, int, __VA_ARGS__)
#define AT_DISPATCH_SWITCH(type, name, ...) [&] { switch (type) { __VA_ARGS__ } }()
#define AT_PRIVATE_CASE_TYPE_USING_HINT(type, name, ...) \
  case type: { using name = c10::impl::ScalarTypeToCPPTypeT<type>; return __VA_ARGS__(); }
#define AT_DISPATCH_CASE(type, ...) AT_PRIVATE_CASE_TYPE_USING_HINT(type, scalar_t, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) AT_DISPATCH_CASE(at::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) AT_DISPATCH_CASE(at::kHalf, __VA_ARGS__)
#define THO_DISPATCH_SWITCH AT_DISPATCH_SWITCH
#define THO_DISPATCH_CASE AT_DISPATCH_CASE
#define THO_PRIVATE_CASE_TYPE_USING_HINT AT_PRIVATE_CASE_TYPE_USING_HINT

template <class T> T WARP_SHFL(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl(value, lane, width); }
template <class T> T WARP_SHFL_UP(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl_up(value, lane, width); }
template <class T> T WARP_SHFL_DOWN(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl_down(value, lane, width); }
template <class T> T WARP_SHFL_XOR(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl_xor(value, lane, width); }

namespace c10 {

using Half = half;
using BFloat16 = nv_bfloat16;
using Float8_e4m3fn = __nv_fp8_e4m3;
using Float8_e4m3fnuz = __nv_fp8_e4m3;
using Float8_e5m2 = __nv_fp8_e5m2;
using std::complex;
enum class ScalarType { Byte, Char, Short, Int, Long, Half, Float, Double, Bool = 11, BFloat16 = 15, Float8_e5m2 = 23, Float8_e4m3fn, Float8_e4m3fnuz = 26, UInt16, UInt32, UInt64 };
constexpr auto kByte = ScalarType::Byte, kChar = ScalarType::Char, kInt = ScalarType::Int, kLong = ScalarType::Long,
               kHalf = ScalarType::Half, kFloat = ScalarType::Float, kDouble = ScalarType::Double, kBFloat16 = ScalarType::BFloat16;

namespace impl {
template <ScalarType> struct ScalarTypeToCPPType { using type = uint8_t; };
#define __SCALAR_TYPE(name, T) template <> struct ScalarTypeToCPPType<ScalarType::name> { using type = T; };
__SCALAR_TYPE(Char, int8_t) __SCALAR_TYPE(Short, short) __SCALAR_TYPE(Int, int) __SCALAR_TYPE(Long, int64_t)
__SCALAR_TYPE(Half, half) __SCALAR_TYPE(Float, float) __SCALAR_TYPE(Double, double) __SCALAR_TYPE(Bool, bool)
__SCALAR_TYPE(BFloat16, nv_bfloat16) __SCALAR_TYPE(Float8_e5m2, Float8_e5m2) __SCALAR_TYPE(Float8_e4m3fn, Float8_e4m3fn)
__SCALAR_TYPE(UInt16, uint16_t) __SCALAR_TYPE(UInt32, uint32_t) __SCALAR_TYPE(UInt64, uint64_t)
template <ScalarType Type> using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<Type>::type;
}

}

namespace at {

using namespace c10;
using std::numeric_limits;
struct PhiloxCudaState { uint64_t seed, offset; unsigned within_graph; bool captured; };
namespace cuda::philox {
std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState state) { return {state.seed, state.offset}; }
}
namespace native::memory { template <class T, int N> struct alignas(sizeof(T) * N) aligned_vector { T val[N]; }; }
template <class T> using opmath_type = std::conditional_t<(sizeof(T) < 4), float, T>;
template <class T, bool OnDevice> using acc_type = std::conditional_t<std::is_integral_v<T>, int64_t, opmath_type<T>>;
template <class T> struct DefaultPtrTraits {};
template <class T> struct RestrictPtrTraits {};

// The last stride is taken to be 1, as in a contiguous tensor. The others are unknown.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct TensorAccessor {
  T* data_;
  const Index *sizes_, *strides_;
  Index size(Index axis) const { return sizes_[axis]; }
  Index stride(Index axis) const { return strides_[axis]; }
  T* data() const { return data_; }
  auto&& operator[](Index i) const {
    if (N == 1) return data_[i];
    else return TensorAccessor<T, N - 1, Traits, Index>{data_ + strides_[0] * i, sizes_ + 1, strides_ + 1};
  }
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
struct GenericPackedTensorAccessor {
  T* data_;
  Index sizes_[N], strides_[N];
  Index size(Index axis) const { return sizes_[axis]; }
  Index stride(Index axis) const { return strides_[axis]; }
  T* data() const { return data_; }
  auto&& operator[](Index i) const {
    if (N == 1) return data_[i];
    else return TensorAccessor<T, N - 1, Traits, Index>{data_ + strides_[0] * i, sizes_ + 1, strides_ + 1};
  }
};
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;

}

namespace torch {
using namespace at;
namespace headeronly { using namespace c10; }
}

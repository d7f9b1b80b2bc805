// PyTorch, as far as an extension's kernels and launches need it.

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, T) for (T i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

template <class T> T WARP_SHFL(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl(value, lane, width); }
template <class T> T WARP_SHFL_UP(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl_up(value, lane, width); }
template <class T> T WARP_SHFL_DOWN(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl_down(value, lane, width); }
template <class T> T WARP_SHFL_XOR(T value, int lane, int width = 32, unsigned mask = 0) { return __shfl_xor(value, lane, width); }

namespace c10 {
namespace cuda {
struct CUDAStream { cudaStream_t handle; operator cudaStream_t() const { return handle; } cudaStream_t stream() const { return handle; } };
CUDAStream getCurrentCUDAStream(int device = -1);
}

using Half = half;
using BFloat16 = nv_bfloat16;
using Float8_e4m3fn = __nv_fp8_e4m3;
using Float8_e4m3fnuz = __nv_fp8_e4m3;
using Float8_e5m2 = __nv_fp8_e5m2;
using Float8_e5m2fnuz = __nv_fp8_e5m2;
using std::complex;

}

namespace at {

using namespace c10;
using std::numeric_limits;
struct PhiloxCudaState { uint64_t seed, offset; unsigned within_graph; bool captured; };
namespace cuda { using namespace c10::cuda; }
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

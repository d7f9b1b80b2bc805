// CUTLASS's numbers, arrays and functors, for projects that do not hold its headers.

namespace cutlass {

namespace platform { using namespace std; }
constexpr int NumThreadsPerWarp = 32, NumThreadsPerWarpGroup = 128, NumWarpsPerWarpGroup = 4;
constexpr int NumThreadsPerHalfWarp = 16, NumThreadsPerQuad = 4, NumThreadsPerQuadPair = 8;

using half_t = half;
using bfloat16_t = __nv_bfloat16;
#define __NARROW_FLOAT(name, Storage) struct name { \
  Storage storage; \
  name() = default; \
  name(float value) : storage(Storage(value)) {} \
  operator float() const { return float(storage); } \
};
__NARROW_FLOAT(tfloat32_t, uint32_t) __NARROW_FLOAT(float_e4m3_t, uint8_t) __NARROW_FLOAT(float_e5m2_t, uint8_t)
__NARROW_FLOAT(float_ue4m3_t, uint8_t) __NARROW_FLOAT(float_ue8m0_t, uint8_t)
struct alignas(16) uint128_t { uint64_t lo, hi; };

template <class T> struct sizeof_bits { static constexpr int value = 8 * sizeof(T); };
template <> struct sizeof_bits<void> { static constexpr int value = 0; };
template <class T> constexpr int sizeof_bits_v = sizeof_bits<std::remove_cv_t<T>>::value;
template <class T> constexpr T bits_to_bytes(T bits) { return (bits + 7) / 8; }
// A type of less than a byte has no size here, so that nothing is claimed of an address that counts such elements.
#define __PART_OF_BYTE(name, bits) struct name; template <> struct sizeof_bits<name> { static constexpr int value = bits; };
__PART_OF_BYTE(uint1b_t, 1) __PART_OF_BYTE(int2b_t, 2) __PART_OF_BYTE(uint2b_t, 2) __PART_OF_BYTE(int4b_t, 4)
__PART_OF_BYTE(uint4b_t, 4) __PART_OF_BYTE(float_e2m1_t, 4) __PART_OF_BYTE(float_e2m3_t, 6) __PART_OF_BYTE(float_e3m2_t, 6)

template <class A, class B> constexpr auto ceil_div(A a, B b) { return (a + b - 1) / b; }
template <class A, class B> constexpr auto round_up(A a, B b) { return (a + b - 1) / b * b; }
constexpr int const_min(int a, int b) { return std::min(a, b); }
constexpr int const_max(int a, int b) { return std::max(a, b); }
template <class T> constexpr T fast_min(T a, T b) { return std::min(a, b); }
template <class T> constexpr T fast_max(T a, T b) { return std::max(a, b); }
struct FastDivmod {
  int divisor = 1;
  unsigned multiplier = 0, shift_right = 0;
  FastDivmod() = default;
  FastDivmod(int by) : divisor(by) {}
  int div(int dividend) const { return dividend / divisor; }
  int divide(int dividend) const { return dividend / divisor; }
  int rem(int dividend) const { return dividend % divisor; }
  int divmod(int& remainder, int dividend) const { remainder = dividend % divisor; return dividend / divisor; }
  void operator()(int& quotient, int& remainder, int dividend) const { quotient = divmod(remainder, dividend); }
  operator int() const { return divisor; }
};

#define __EACH_OF(N) _Pragma("unroll") for (int i = 0; i < N; ++i)
template <class T, int N, bool WholeBytes = (sizeof_bits_v<T> >= 8)> struct Array {
  T elements[N];
  using Element = T;
  using value_type = T;
  static constexpr size_t kElements = N;
  static constexpr size_t size() { return N; }
  T& operator[](size_t index) const { return elements[index]; }
  T& at(size_t index) const { return elements[index]; }
  T* data() const { return (T*)elements; }
  void fill(T value) { __EACH_OF(N) elements[i] = value; }
  void clear() { fill(T(0)); }
};
template <class T, int N> struct Array<T, N, false> {
  static constexpr int __bits = N * sizeof_bits_v<T>;
  using Storage = std::conditional_t<__bits % 32 == 0, uint32_t, std::conditional_t<__bits % 16 == 0, uint16_t, uint8_t>>;
  Storage storage[(bits_to_bytes(__bits) + sizeof(Storage) - 1) / sizeof(Storage)];
  using Element = T;
  static constexpr size_t kElements = N;
};
template <class T, int N, int Align = (N * sizeof_bits_v<T> + 7) / 8> struct alignas(Align) AlignedArray : Array<T, N> {};

#define __ARITHMETIC(name, op) \
  template <class T, int N> Array<T, N> operator op(Array<T, N> a, const Array<T, N>& b) { __EACH_OF(N) a[i] = a[i] op b[i]; return a; } \
  template <class T, int N> Array<T, N> operator op(Array<T, N> a, std::type_identity_t<T> b) { __EACH_OF(N) a[i] = a[i] op b; return a; } \
  template <class T, int N> Array<T, N> operator op(std::type_identity_t<T> a, Array<T, N> b) { __EACH_OF(N) b[i] = a op b[i]; return b; } \
  template <class T> struct name { template <class A, class B> T operator()(const A& a, const B& b) const { return a op b; } };
__ARITHMETIC(plus, +) __ARITHMETIC(minus, -) __ARITHMETIC(multiplies, *) __ARITHMETIC(divides, /)
template <class A, class B = A, class Sum = A> struct multiply_add {
  template <class X, class Y, class Z> Sum operator()(const X& a, const Y& b, const Z& c) const { return a * b + c; }
};

// A function of a number, and of each element of an array.
template <class T, class F> T __mapped(const T& value, F function) { return function(value); }
template <class T, int N, class F> Array<T, N> __mapped(const Array<T, N>& values, F function) {
  Array<T, N> result;
  __EACH_OF(N) result[i] = function(values[i]);
  return result;
}
#define __UNARY(name, ...) template <class T> struct name { T operator()(const T& value) const { return __mapped(value, [](auto x) { return __VA_ARGS__; }); } };
__UNARY(reciprocal_approximate, __frcp_rn(x)) __UNARY(absolute_value_op, float(x) < 0 ? -x : x) __UNARY(negate, -x) __UNARY(square, x * x)
template <class T> struct scale { T factor; T operator()(const T& value) const { return value * factor; } };
template <class T, int N> struct scale<Array<T, N>> { T factor; Array<T, N> operator()(const Array<T, N>& values) const { return values * factor; } };
template <class T> T __element(const T& value, int) { return value; }
template <class T, int N> T __element(const Array<T, N>& values, int index) { return values[index]; }
#define __EXTREMUM(name, function) \
  template <class T, bool PropagatesNaN = false> struct name { T operator()(T a, T b) const { return function(a, b); } }; \
  template <class T, int N, bool PropagatesNaN> struct name<Array<T, N>, PropagatesNaN> { \
    template <class A, class B> Array<T, N> operator()(const A& a, const B& b) const { \
      Array<T, N> result; \
      __EACH_OF(N) result[i] = function(__element(a, i), __element(b, i)); \
      return result; \
    } \
  };
__EXTREMUM(minimum, std::min) __EXTREMUM(maximum, std::max)

enum class FloatRoundStyle {
  round_indeterminate, round_toward_zero, round_to_nearest, round_to_nearest_satfinite, round_toward_infinity,
  round_toward_neg_infinity, round_half_ulp_truncate, round_half_ulp_trunc_dntz
};
template <class T, class S, FloatRoundStyle Round = FloatRoundStyle::round_to_nearest> struct NumericConverter {
  using result_type = T;
  using source_type = S;
  static T convert(const S& value) { return T(value); }
  T operator()(const S& value) const { return T(value); }
};
template <class T, class S, int N, FloatRoundStyle Round = FloatRoundStyle::round_to_nearest> struct NumericArrayConverter {
  using result_type = Array<T, N>;
  using source_type = Array<S, N>;
  static result_type convert(source_type values) {
    result_type result;
    __EACH_OF(N) result[i] = T(values[i]);
    return result;
  }
  result_type operator()(const source_type& values) const { return convert(values); }
};

namespace epilogue { namespace thread {
#define __ACTIVATION(name, heavy, ...) template <class T> struct name { \
  static constexpr bool kIsHeavy = heavy; \
  T operator()(const T& value) const { return __mapped(value, [](float x) { return __VA_ARGS__; }); } \
};
__ACTIVATION(Identity, false, x)
__ACTIVATION(ReLu, false, fmaxf(x, 0.0f))
__ACTIVATION(Sigmoid, true, 1.0f / (1.0f + __expf(-x)))
__ACTIVATION(SiLu, true, x / (1.0f + __expf(-x)))
__ACTIVATION(Tanh, true, tanhf(x))
__ACTIVATION(GELU, true, 0.5f * x * (1.0f + erff(0.70710678f * x)))
__ACTIVATION(GELU_taylor, true, 0.5f * x * (1.0f + tanhf(0.79788456f * x * (1.0f + 0.044715f * x * x))))
} }

// A buffer that the host owns, as far as it gives the type of a kernel's argument.
template <class T> struct DeviceAllocation {
  T* elements;
  template <class... A> explicit DeviceAllocation(A... arguments);
  T* get() const;
};
namespace device_memory { template <class T> using allocation = DeviceAllocation<T>; }

namespace layout { struct RowMajor; struct ColumnMajor; }
namespace gemm {
template <int M = 1, int N = 1, int K = 1> struct GemmShape {
  static constexpr int kM = M, kN = N, kK = K, kMN = M * N, kMK = M * K, kKN = N * K, kMNK = M * N * K, kCount = kMNK;
};
}

}

// CUB's types, functors, iterators and per-thread operations. hipCUB has the same names.
//
// The collectives keep the library's layout of temporary storage, its barriers, and which thread touches which element.
// `__scratch` marks a pointer into that storage: its races are the user's to cure, and its bank conflicts are not.
// `__varying` stands for a result that is not worked out, and may differ between threads.

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

namespace __cub {

constexpr int __lanes = __warp_lanes();
constexpr int __all_items = 0x7fffffff;
template <int N> constexpr bool __is_power_of_two = (N & (N - 1)) == 0;
template <int A, int B> constexpr int __least = A < B ? A : B;
template <int A, int B> constexpr int __most = A < B ? B : A;

struct NullType {};
template <int A> struct Int2Type { enum { VALUE = A }; };
template <int N> struct PowerOfTwo { static constexpr int VALUE = __is_power_of_two<N>; };
template <int N> struct Log2 { static constexpr int VALUE = N <= 1 ? 0 : 32 - __clz(N - 1); };
template <bool Holds, class Yes, class No> struct If { using Type = std::conditional_t<Holds, Yes, No>; };
template <class A, class B> struct Equals { static constexpr int VALUE = std::is_same_v<A, B>, NEGATE = !VALUE; };
template <class A, class B> constexpr auto DivideAndRoundUp(A a, B b) { return (a + b - 1) / b; }

template <class T> struct Uninitialized {
  alignas(__least<alignof(T), 16>) unsigned char storage[sizeof(T)];
  T& Alias() { return reinterpret_cast<T&>(*this); }
};

template <class K, class V> struct KeyValuePair {
  using Key = K;
  using Value = V;
  K key;
  V value;
  KeyValuePair() = default;
  KeyValuePair(K key, V value) : key(key), value(value) {}
};

template <class T> struct FpLimits {
  static T Max() { return std::numeric_limits<T>::max(); }
  static T Lowest() { return std::numeric_limits<T>::lowest(); }
};
template <class T> struct Traits : FpLimits<T> {
  using UnsignedBits = std::make_unsigned_t<T>;
  static constexpr bool PRIMITIVE = std::is_arithmetic_v<T>, NULL_TYPE = std::is_same_v<T, NullType>;
  // To and from bits that sort as the numbers do. A negative float has all of its bits turned.
  static constexpr UnsignedBits __sign = std::is_unsigned_v<T> ? 0 : UnsignedBits(1) << (8 * sizeof(T) - 1);
  static constexpr UnsignedBits __turned = std::is_integral_v<T> ? __sign : __sign | (__sign - 1);
  static UnsignedBits TwiddleIn(UnsignedBits key) { return key ^ (key & __sign ? __turned : __sign); }
  static UnsignedBits TwiddleOut(UnsignedBits key) { return key ^ (key & __sign ? __sign : __turned); }
};
template <class T> using NumericTraits = Traits<T>;

#define FUNCTOR(Name, result) struct Name { template <class A, class B> auto operator()(A a, B b) const { return result; } };
FUNCTOR(Sum, a + b)
FUNCTOR(Difference, a - b)
FUNCTOR(Division, a / b)
FUNCTOR(Equality, a == b)
FUNCTOR(Inequality, a != b)
FUNCTOR(Max, a < b ? A(b) : a)
FUNCTOR(Min, b < a ? A(b) : a)
FUNCTOR(ArgMax, b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a)
FUNCTOR(ArgMin, b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a)
// An operator may take references, and then gets copies, so that it reads no storage itself.
template <class Op, class T> auto __combine(Op& op, T a, T b) { return op(a, b); }
// The classes have methods of the same names.
using __sum = Sum;
using __max = Max;
using __min = Min;

int RowMajorTid(int x, int y, int z) { return (z == 1 ? 0 : threadIdx.z * x * y) + (y == 1 ? 0 : threadIdx.y * x) + threadIdx.x; }
unsigned LaneId() { return __lane_id(); }
unsigned WarpId() { return RowMajorTid(blockDim.x, blockDim.y, blockDim.z) / __lanes; }
unsigned LaneMaskLt() { return (1ull << LaneId()) - 1; }
unsigned LaneMaskLe() { return (2ull << LaneId()) - 1; }
unsigned LaneMaskGt() { return ~LaneMaskLe(); }
unsigned LaneMaskGe() { return ~LaneMaskLt(); }
template <int Width> unsigned long long WarpMask(unsigned warp) {
  return ~0ull >> (64 - Width) << (__is_power_of_two<Width> && Width < __lanes ? warp * Width : 0);
}
template <class T> unsigned BFE(T bits, unsigned first, unsigned count) { return bits >> first & ((1u << count) - 1); }
void CTA_SYNC() { __syncthreads(); }
int CTA_SYNC_AND(int holds) { return __syncthreads_and(holds); }
int CTA_SYNC_OR(int holds) { return __syncthreads_or(holds); }
void WARP_SYNC(unsigned long long mask) { __sync_tile(mask); }
int WARP_ANY(int holds, unsigned long long) { return __any(holds); }
int WARP_ALL(int holds, unsigned long long) { return __all(holds); }
auto WARP_BALLOT(int holds, unsigned long long) { return __ballot(holds); }
template <int Width = __lanes, class T> T ShuffleIndex(T value, int lane, unsigned long long) { return __shfl(value, lane, Width); }
template <int Width = __lanes, class T> T ShuffleUp(T value, int by, int, unsigned long long) { return __shfl_up(value, by, Width); }
template <int Width = __lanes, class T> T ShuffleDown(T value, int by, int, unsigned long long) { return __shfl_down(value, by, Width); }

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };
// A load that goes past the first cache is volatile, so a loop may wait on it.
template <CacheLoadModifier Modifier, class T> auto ThreadLoad(T* from) {
  if (Modifier != LOAD_CG && Modifier != LOAD_CV && Modifier != LOAD_VOLATILE) return *from;
  const volatile T* polled = from;
  return *polled;
}
template <CacheStoreModifier Modifier, class T, class V> void ThreadStore(T* to, V value) { *to = value; }

template <class T, int N, class Op> auto ThreadReduce(T (&items)[N], Op op) {
  auto total = items[0];
  EACH(i, N - 1) total = op(total, items[i + 1]);
  return total;
}
template <class T, int N, class Op, class Prefix> auto ThreadReduce(T (&items)[N], Op op, Prefix prefix) { return op(prefix, ThreadReduce(items, op)); }
namespace internal { using __cub::ThreadReduce; }

#define ITERATOR(Name, Value, element, ...) \
  using value_type = Value; \
  Value operator[](long long i) const { return element; } \
  Value operator*() const { return (*this)[0]; } \
  Name operator+(long long i) const { return Name(__VA_ARGS__); }
template <class T, class Offset = long> struct CountingInputIterator {
  T first;
  CountingInputIterator(T first) : first(first) {}
  ITERATOR(CountingInputIterator, T, first + i, first + i)
};
template <class T, class Offset = long> struct ConstantInputIterator {
  T value;
  ConstantInputIterator(T value) : value(value) {}
  ITERATOR(ConstantInputIterator, T, value, value)
};
template <CacheLoadModifier Modifier, class T, class Offset = long> struct CacheModifiedInputIterator {
  const T* ptr;
  CacheModifiedInputIterator(const T* ptr) : ptr(ptr) {}
  ITERATOR(CacheModifiedInputIterator, T, ptr[i], ptr + i)
};
template <class T, class Op, class Inner, class Offset = long> struct TransformInputIterator {
  Inner inner;
  Op op;
  TransformInputIterator(Inner inner, Op op) : inner(inner), op(op) {}
  ITERATOR(TransformInputIterator, T, op(inner[i]), inner + i, op)
};

// The threads that work together. Their block has the shape that the collective was written for.
template <int X, int Y, int Z> struct __block {
  static constexpr int size = X * Y * Z, warps = (size + __lanes - 1) / __lanes;
  static int rank() { return RowMajorTid(X, Y, Z); }
  static void sync() { __syncthreads(); }
  static void join() { __written_for_block(X, Y, Z); }
};
template <int Width> struct __warp {
  static constexpr int size = Width;
  static int rank() { return __lane_id() % Width; }
  static void sync() { if (Width == __lanes) __syncwarp(); else __sync_tile(WarpMask<Width>(__lane_id() / Width)); }
  static void join() {}
};

#define COLLECTIVE(Name) \
  TempStorage& storage; \
  Name(TempStorage& given) : storage(*__scratch(&given)) { Group::join(); } \
  Name() : storage(own_storage()) { Group::join(); } \
  static TempStorage& own_storage() { __shared__ TempStorage private_storage; return private_storage; }

}

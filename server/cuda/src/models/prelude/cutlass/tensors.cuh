// CuTe's numbers, tuples, layouts and tensors. A function without a body is computed by lower/cute, which reads and
// writes these classes by their names and the order of their fields.

#define __ALGEBRA(name) template <int... I, class... A> auto name(const A&... arguments)
#define __TYPED_ALGEBRA(name) template <class... T, class... A> auto name(const A&... arguments)

namespace cute {

#define __TRAIT(name) using std::name; using std::name##_v;
#define __TRANSFORM(name) using std::name; using std::name##_t;
__TRAIT(is_same) __TRAIT(is_void) __TRAIT(is_const) __TRAIT(is_pointer) __TRAIT(is_reference) __TRAIT(is_signed)
__TRAIT(is_unsigned) __TRAIT(is_arithmetic) __TRAIT(conjunction) __TRAIT(disjunction) __TRAIT(negation)
__TRANSFORM(conditional) __TRANSFORM(enable_if) __TRANSFORM(remove_const) __TRANSFORM(remove_cv) __TRANSFORM(decay)
__TRANSFORM(remove_reference) __TRANSFORM(remove_cvref) __TRANSFORM(remove_pointer) __TRANSFORM(common_type)
using std::array; using std::declval; using std::void_t; using std::numeric_limits; using std::integer_sequence;
using std::index_sequence; using std::make_index_sequence; using std::integral_constant;
using cutlass::half_t;
using cutlass::bfloat16_t;
using cutlass::tfloat32_t;
using cutlass::float_e4m3_t;
using cutlass::float_e5m2_t;
using cutlass::uint128_t;
using cutlass::sizeof_bits;
using cutlass::sizeof_bits_v;
using cutlass::bits_to_bytes;
using ::int8_t; using ::int16_t; using ::int32_t; using ::int64_t;
using ::uint8_t; using ::uint16_t; using ::uint32_t; using ::uint64_t;

template <int Bits> struct uint_bit { struct alignas(Bits / 8) type { uint32_t words[Bits / 32]; }; };
template <> struct uint_bit<8> { using type = uint8_t; };
template <> struct uint_bit<16> { using type = uint16_t; };
template <> struct uint_bit<32> { using type = uint32_t; };
template <> struct uint_bit<64> { using type = uint64_t; };
template <> struct uint_bit<128> { using type = uint128_t; };
template <int Bits> using uint_bit_t = typename uint_bit<Bits>::type;
template <int Bytes> using uint_byte_t = uint_bit_t<8 * Bytes>;
using uint256_t = uint_bit_t<256>;

// Numbers that are part of a type.

template <int V> struct C {
  static constexpr int value = V;
  using type = C;
  using value_type = int;
  constexpr operator int() const { return V; }
  constexpr int operator()() const { return V; }
};
template <int V> using Int = C<V>;
template <class T, T V> using constant = C<V>;
template <bool V> using bool_constant = C<V>;
using true_type = C<1>;
using false_type = C<0>;

#define __NUMBER(n) using _##n = C<n>;
__NUMBER(0) __NUMBER(1) __NUMBER(2) __NUMBER(3) __NUMBER(4) __NUMBER(5) __NUMBER(6) __NUMBER(7) __NUMBER(8) __NUMBER(9)
__NUMBER(10) __NUMBER(12) __NUMBER(16) __NUMBER(24) __NUMBER(32) __NUMBER(40) __NUMBER(48) __NUMBER(56) __NUMBER(64)
__NUMBER(72) __NUMBER(80) __NUMBER(88) __NUMBER(96) __NUMBER(104) __NUMBER(112) __NUMBER(120) __NUMBER(128)
__NUMBER(136) __NUMBER(144) __NUMBER(152) __NUMBER(160) __NUMBER(168) __NUMBER(176) __NUMBER(184) __NUMBER(192)
__NUMBER(200) __NUMBER(208) __NUMBER(216) __NUMBER(224) __NUMBER(232) __NUMBER(240) __NUMBER(248) __NUMBER(256)
__NUMBER(384) __NUMBER(512) __NUMBER(768) __NUMBER(1024) __NUMBER(2048) __NUMBER(4096) __NUMBER(8192) __NUMBER(16384)
__NUMBER(32768) __NUMBER(65536) __NUMBER(131072) __NUMBER(262144) __NUMBER(524288)
using _m1 = C<-1>;
using _m2 = C<-2>;

#define __STATIC_OPERATOR(op) template <int A, int B> constexpr auto operator op(C<A>, C<B>) { constexpr int result = A op B; return C<result>{}; }
__STATIC_OPERATOR(+) __STATIC_OPERATOR(-) __STATIC_OPERATOR(*) __STATIC_OPERATOR(/) __STATIC_OPERATOR(%)
__STATIC_OPERATOR(&) __STATIC_OPERATOR(|) __STATIC_OPERATOR(^) __STATIC_OPERATOR(<<) __STATIC_OPERATOR(>>)
__STATIC_OPERATOR(==) __STATIC_OPERATOR(!=) __STATIC_OPERATOR(<=) __STATIC_OPERATOR(>=) __STATIC_OPERATOR(&&)
__STATIC_OPERATOR(||)
template <int A, int B> constexpr auto operator<(C<A>, C<B>) { constexpr int result = B > A; return C<result>{}; }
template <int A, int B> constexpr auto operator>(C<A>, C<B>) { constexpr int result = A > B; return C<result>{}; }
template <int A> constexpr C<-A> operator-(C<A>) { return {}; }
template <int A> constexpr C<!A> operator!(C<A>) { return {}; }

#define __STATIC_FUNCTION(name, plain) \
  template <class A, class B> constexpr auto name(A a, B b) { return plain(+a, +b); } \
  template <int A, int B> constexpr auto name(C<A>, C<B>) { constexpr int result = plain(A, B); return C<result>{}; } \
  template <class A, class B, class D, class... Rest> constexpr auto name(A a, B b, D d, Rest... rest) { \
    return cute::name(cute::name(a, b), d, rest...); \
  }
__STATIC_FUNCTION(min, std::min) __STATIC_FUNCTION(max, std::max) __STATIC_FUNCTION(gcd, std::gcd) __STATIC_FUNCTION(lcm, std::lcm)
template <class A, class B> constexpr auto safe_div(A a, B b) { return a / b; }
template <class T> constexpr int log_2(T value) { return std::bit_width(value) - 1; }

template <class T> struct is_integral : C<std::is_integral_v<T>> {};
template <int V> struct is_integral<C<V>> : true_type {};
template <int N, class T> struct is_constant : C<std::is_same_v<std::remove_cvref_t<T>, C<N>>> {};
template <int N, class T> constexpr bool is_constant_v = is_constant<N, T>::value;
template <bool B, class Yes, class No> constexpr auto conditional_return(const Yes& yes, const No& no) {
  if constexpr (B) return yes; else return no;
}

// Tuples. Each template argument is a field.

template <class... T> struct tuple {};
template <class... T> using Shape = tuple<T...>;
template <class... T> using Stride = tuple<T...>;
template <class... T> using Step = tuple<T...>;
template <class... T> using Coord = tuple<T...>;
template <class... T> using Tile = tuple<T...>;
struct Underscore { constexpr operator int() const { return 0; } };
using X = Underscore;
constexpr Underscore _ = {};
template <class T, int... Path> struct ScaledBasis { T scale; };
template <int... Path> using E = ScaledBasis<_1, Path...>;

template <class T> struct __tuple_rank : C<-1> {};
template <class... T> struct __tuple_rank<tuple<T...>> : C<sizeof...(T)> {};
template <class T> struct tuple_size : __tuple_rank<std::remove_cvref_t<T>> {};
template <class T> constexpr int tuple_size_v = tuple_size<T>::value;
template <class T> constexpr bool is_tuple_v = tuple_size<T>::value >= 0;
template <class T> struct is_tuple : C<is_tuple_v<T>> {};
template <class T> struct is_underscore : C<std::is_same_v<std::remove_cvref_t<T>, Underscore>> {};
template <int I, class T> using tuple_element_t = std::remove_cvref_t<decltype(cute::get<I>(T{}))>;
template <class T> constexpr int rank_v = decltype(cute::rank(T{}))::value;
template <class T> constexpr int size_v = decltype(cute::size(T{}))::value;
template <class T> constexpr int cosize_v = decltype(cute::cosize(T{}))::value;
template <class T> constexpr bool is_static_v = decltype(cute::__is_static(std::remove_cvref_t<T>{}))::value;
template <class T> struct is_static : C<is_static_v<T>> {};

__ALGEBRA(make_tuple); __ALGEBRA(make_shape); __ALGEBRA(make_stride); __ALGEBRA(make_step); __ALGEBRA(make_coord);
__ALGEBRA(make_tile); __ALGEBRA(get); __ALGEBRA(size); __ALGEBRA(shape); __ALGEBRA(rank); __ALGEBRA(depth);
__ALGEBRA(product); __ALGEBRA(product_each); __ALGEBRA(product_like); __ALGEBRA(select); __ALGEBRA(take);
__ALGEBRA(group); __ALGEBRA(flatten); __ALGEBRA(append); __ALGEBRA(prepend); __ALGEBRA(replace); __ALGEBRA(insert);
__ALGEBRA(remove); __ALGEBRA(reverse); __ALGEBRA(zip); __ALGEBRA(repeat); __ALGEBRA(repeat_like); __ALGEBRA(wrap);
__ALGEBRA(tuple_cat); __ALGEBRA(front); __ALGEBRA(back); __ALGEBRA(ceil_div); __ALGEBRA(shape_div); __ALGEBRA(round_up);
__ALGEBRA(elem_less); __ALGEBRA(compact_col_major); __ALGEBRA(compact_row_major); __ALGEBRA(compact_order);
__ALGEBRA(crd2idx); __ALGEBRA(idx2crd); __ALGEBRA(slice); __ALGEBRA(dice); __ALGEBRA(__is_static);
template <int... I, class... A, class... B> auto operator+(const tuple<A...>& a, const tuple<B...>& b);
template <int... I, class... A, class... B> auto operator==(const tuple<A...>& a, const tuple<B...>& b);

template <int... I> using seq = std::integer_sequence<int, I...>;
template <int... I> using int_sequence = seq<I...>;
template <int N> using make_seq = std::make_integer_sequence<int, N>;
template <int N> using make_int_sequence = make_seq<N>;
template <class F, int... I> constexpr void for_each(seq<I...>, F f) { (f(C<I>{}), ...); }
template <class F, class... T> constexpr void for_each(const tuple<T...>& t, F f) {
  cute::for_each(make_seq<sizeof...(T)>{}, [&](auto i) { f(cute::get<decltype(i)::value>(t)); });
}
template <class F, int... I> constexpr auto transform(seq<I...>, F f) { return cute::make_tuple(f(C<I>{})...); }
template <class F, class... T> constexpr auto transform(const tuple<T...>& t, F f) {
  return cute::transform(make_seq<sizeof...(T)>{}, [&](auto i) { return f(cute::get<decltype(i)::value>(t)); });
}
template <class F, class U, class... T> constexpr auto transform(const tuple<T...>& t, const U& u, F f) {
  return cute::transform(make_seq<sizeof...(T)>{}, [&](auto i) { return f(cute::get<decltype(i)::value>(t), cute::get<decltype(i)::value>(u)); });
}
template <class T, class F> constexpr auto transform_leaf(const T& t, F f) {
  if constexpr (is_tuple_v<T>) return cute::transform(t, [&](const auto& mode) { return cute::transform_leaf(mode, f); });
  else return f(t);
}
template <class T, class U, class F> constexpr auto transform_leaf(const T& t, const U& u, F f) {
  if constexpr (is_tuple_v<T>) return cute::transform(t, u, [&](const auto& a, const auto& b) { return cute::transform_leaf(a, b, f); });
  else return f(t, u);
}
template <class... T> constexpr auto make_arithmetic_tuple(const T&... parts) { return cute::make_tuple(parts...); }

// Layouts.

struct LayoutLeft { template <class S> using Apply = decltype(cute::compact_col_major(S{})); };
struct LayoutRight { template <class S> using Apply = decltype(cute::compact_row_major(S{})); };
using GenColMajor = LayoutLeft;
using GenRowMajor = LayoutRight;

#define __VIEW_METHODS \
  __ALGEBRA(operator()) const; __ALGEBRA(operator[]) const; __ALGEBRA(layout) const; __ALGEBRA(shape) const; \
  __ALGEBRA(stride) const; __ALGEBRA(size) const; __ALGEBRA(compose) const; __ALGEBRA(with_shape) const; \
  __ALGEBRA(tile) const; __ALGEBRA(get_hier_coord) const; __ALGEBRA(get_flat_coord) const; __ALGEBRA(get_1d_coord) const;

template <class S, class D = decltype(cute::compact_col_major(S{}))> struct Layout {
  S shape_;
  D stride_;
  static constexpr int rank = rank_v<S>;
  __VIEW_METHODS
};
template <int B, int M, int S = B> struct Swizzle {
  static constexpr int num_bits = B, num_base = M, num_shft = S;
  __ALGEBRA(operator()) const;
  template <class T> static constexpr auto apply(T offset) { return Swizzle{}(offset); }
};
template <class A, class O, class B> struct ComposedLayout {
  A outer_;
  O offset_;
  B inner_;
  static constexpr int rank = B::rank;
  constexpr A layout_a() const { return outer_; }
  __ALGEBRA(layout_b) const;
  __VIEW_METHODS
};
template <class T> struct is_layout : false_type {};
template <class S, class D> struct is_layout<Layout<S, D>> : true_type {};
template <class A, class O, class B> struct is_layout<ComposedLayout<A, O, B>> : true_type {};

__ALGEBRA(make_layout); __ALGEBRA(make_ordered_layout); __ALGEBRA(make_identity_layout); __ALGEBRA(make_layout_like);
__ALGEBRA(layout); __ALGEBRA(stride); __ALGEBRA(cosize); __ALGEBRA(coalesce); __ALGEBRA(filter); __ALGEBRA(filter_zeros);
__ALGEBRA(composition); __ALGEBRA(complement); __ALGEBRA(right_inverse); __ALGEBRA(left_inverse);
__ALGEBRA(logical_divide); __ALGEBRA(zipped_divide); __ALGEBRA(tiled_divide); __ALGEBRA(flat_divide);
__ALGEBRA(logical_product); __ALGEBRA(zipped_product); __ALGEBRA(tiled_product); __ALGEBRA(flat_product);
__ALGEBRA(blocked_product); __ALGEBRA(raked_product); __ALGEBRA(tile_to_shape); __ALGEBRA(upcast); __ALGEBRA(downcast);
__ALGEBRA(max_common_vector); __ALGEBRA(max_alignment); __ALGEBRA(get_nonswizzle_portion); __TYPED_ALGEBRA(recast_layout);

// The shared-memory layouts of wgmma and tcgen05: 8 rows of 16 to 128 bytes, whose 16-byte pieces are swizzled.
namespace GMMA {
enum class Major { K = 0, MN = 1 };
template <class T, int B> using __swizzle = Swizzle<B, 4 - cute::log_2(sizeof(T)), 3>;
template <class T, int B> using __row = C<(16 << B) / sizeof(T)>;
#define __SWIZZLE_ATOMS(name, B) \
  template <class T> using Layout_K_##name##_Atom = \
    decltype(cute::composition(__swizzle<T, B>{}, Layout<Shape<_8, __row<T, B>>, Stride<__row<T, B>, _1>>{})); \
  template <class T> using Layout_MN_##name##_Atom = \
    decltype(cute::composition(__swizzle<T, B>{}, Layout<Shape<__row<T, B>, _8>>{}));
__SWIZZLE_ATOMS(INTER, 0) __SWIZZLE_ATOMS(SW32, 1) __SWIZZLE_ATOMS(SW64, 2) __SWIZZLE_ATOMS(SW128, 3)
}
namespace UMMA { using namespace GMMA; }

// Pointers that name their memory.

constexpr int __registers = 0, __global = 1, __shared = 2;
template <int Space, class P> struct __pointer {
  P ptr_;
  constexpr P get() const { return ptr_; }
  constexpr auto& operator*() const { return *ptr_; }
  template <class I> constexpr auto& operator[](I index) const { return ptr_[index]; }
  template <class I> constexpr __pointer operator+(I index) const { return {ptr_ + index}; }
  constexpr bool operator==(const void* other) const { return ptr_ == other; }
  constexpr bool operator!=(const void* other) const { return ptr_ != other; }
};
template <class T> struct ArithmeticTupleIterator {
  T coord_;
  constexpr T operator*() const { return coord_; }
  template <class By> constexpr auto operator+(const By& by) const { return ArithmeticTupleIterator<decltype(coord_ + by)>{coord_ + by}; }
};
template <class F, class I> struct transform_iter { F fn_; I iter_; };
template <class I> struct __iterator { using element = std::remove_pointer_t<I>; static constexpr int space = __registers; };
template <int S, class P> struct __iterator<__pointer<S, P>> { using element = std::remove_pointer_t<P>; static constexpr int space = S; };
template <class T> struct __iterator<ArithmeticTupleIterator<T>> { using element = T; static constexpr int space = __registers; };
template <class F, class I> struct __iterator<transform_iter<F, I>> {
  using element = std::remove_cvref_t<decltype(F{}(typename __iterator<I>::element{}))>;
  static constexpr int space = __registers;
};

template <class T> constexpr T* raw_pointer_cast(T* pointer) { return pointer; }
template <int S, class P> constexpr P raw_pointer_cast(__pointer<S, P> pointer) { return pointer.ptr_; }
template <class T, class Old> constexpr T* recast_ptr(Old* pointer) { return (T*)pointer; }
template <class T, int S, class P> constexpr __pointer<S, T*> recast_ptr(__pointer<S, P> pointer) { return {(T*)pointer.ptr_}; }
inline uint32_t cast_smem_ptr_to_uint(const void* pointer) { return (uint32_t)__cvta_generic_to_shared(pointer); }

#define __MEMORY(name, S) \
  template <class P> using name##_ptr = __pointer<S, P>; \
  template <class T = void, class P> constexpr auto make_##name##_ptr(P pointer) { \
    if constexpr (std::is_void_v<T>) return __pointer<S, decltype(cute::raw_pointer_cast(pointer))>{cute::raw_pointer_cast(pointer)}; \
    else return __pointer<S, T*>{(T*)cute::raw_pointer_cast(pointer)}; \
  } \
  template <class T> constexpr bool is_##name##_v = __iterator<typename std::remove_cvref_t<T>::iterator>::space == S; \
  template <class T> struct is_##name : C<is_##name##_v<T>> {};
__MEMORY(rmem, __registers) __MEMORY(gmem, __global) __MEMORY(smem, __shared)

// Arrays and tensors.

template <class T, size_t N, size_t Align = 16> struct alignas(Align) array_aligned {
  T elements[N];
  using value_type = T;
  constexpr T& operator[](size_t index) const { return elements[index]; }
  constexpr T* data() const { return (T*)elements; }
  constexpr T* begin() const { return (T*)elements; }
  static constexpr size_t size() { return N; }
};
template <size_t Align, class Child = void> struct alignas(Align) aligned_struct {};

template <class T, size_t N> struct alignas(16) ArrayEngine {
  T storage_[N];
  using iterator = T*;
  using element_type = T;
  using value_type = T;
  constexpr T* begin() const { return (T*)storage_; }
};
template <class I> struct ViewEngine {
  I storage_;
  using iterator = I;
  using element_type = typename __iterator<I>::element;
  using value_type = std::remove_cv_t<element_type>;
  constexpr I& begin() const { return storage_; }
};
template <class Engine, class L> struct Tensor {
  Engine engine_;
  [[no_unique_address]] L layout_;
  using engine_type = Engine;
  using layout_type = L;
  using iterator = typename Engine::iterator;
  using element_type = typename Engine::element_type;
  using value_type = typename Engine::value_type;
  static constexpr int rank = L::rank;
  constexpr decltype(auto) data() const { return engine_.begin(); }
  __VIEW_METHODS
};
template <class T> struct is_tensor : false_type {};
template <class Engine, class L> struct is_tensor<Tensor<Engine, L>> : true_type {};

__TYPED_ALGEBRA(make_tensor); __TYPED_ALGEBRA(make_tensor_like); __TYPED_ALGEBRA(make_fragment_like);
__TYPED_ALGEBRA(recast); __ALGEBRA(make_identity_tensor); __ALGEBRA(tensor); __ALGEBRA(group_modes);
__ALGEBRA(domain_offset); __ALGEBRA(local_tile); __ALGEBRA(local_partition); __ALGEBRA(inner_partition);
__ALGEBRA(outer_partition);
// The addresses stay the same, given the alignment that CuTe asks for.
template <class T> constexpr auto as_position_independent_swizzle_tensor(const T& tensor) { return cute::tensor(tensor); }

#define __EACH(tensor) _Pragma("unroll") for (int i = 0; i < cute::size(tensor); ++i)
template <class Engine, class L, class T> void fill(const Tensor<Engine, L>& tensor, T value) { __EACH(tensor) tensor(i) = value; }
template <class Engine, class L> void clear(const Tensor<Engine, L>& tensor) { cute::fill(tensor, typename Engine::value_type{}); }
template <class Engine, class L, class F> void for_each(const Tensor<Engine, L>& tensor, F f) { __EACH(tensor) f(tensor(i)); }
template <class Engine, class L, class F> void transform(const Tensor<Engine, L>& tensor, F f) { __EACH(tensor) tensor(i) = f(tensor(i)); }
template <class Engine, class L, class Out, class F> void transform(const Tensor<Engine, L>& in, const Out& out, F f) {
  __EACH(in) out(i) = f(in(i));
}
template <class Engine, class L, class B, class Out, class F> void transform(const Tensor<Engine, L>& a, const B& b, const Out& out, F f) {
  __EACH(a) out(i) = f(a(i), b(i));
}
struct __always { template <class... A> constexpr true_type operator()(A...) const { return {}; } };
template <class A, class In, class B, class Out, class P = __always>
void axpby(A alpha, const In& x, B beta, const Out& y, const P& holds = {}) {
  __EACH(x) if (holds(i)) y(i) = beta == 0 ? alpha * x(i) : alpha * x(i) + beta * y(i);
}
struct identity { template <class T> constexpr T operator()(T value) const { return value; } };
namespace lazy {
template <class Engine, class L, class F> auto transform(const Tensor<Engine, L>& tensor, F function) {
  return cute::make_tensor(transform_iter<F, typename Engine::iterator>{function, tensor.data()}, tensor.layout());
}
}

// Threads, and printing.

inline bool block(int id) { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z) == id; }
inline bool thread(int id, int in_block = 0) {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z) == id && cute::block(in_block);
}
inline bool thread0() { return cute::thread(0); }
inline bool block0() { return cute::block(0); }
#define __PRINTS(name) template <class... A> constexpr void name(const A&...) { printf(""); }
__PRINTS(print) __PRINTS(print_tensor) __PRINTS(print_layout) __PRINTS(print_latex)

}

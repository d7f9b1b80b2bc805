// CuTe's copies. An operation's layouts map (thread, bit) to a bit of what one instruction moves.

namespace cute {

template <class S, class D> struct __thread_copy {
  using SRegisters = S[1];
  using DRegisters = D[1];
  using ThrID = Layout<_1>;
  using SrcLayout = Layout<Shape<_1, C<8 * sizeof(S)>>>;
  using DstLayout = Layout<Shape<_1, C<8 * sizeof(D)>>>;
  using RefLayout = SrcLayout;
};
template <class S, class D = S> struct UniversalCopy : __thread_copy<S, D> {
  static void copy(const S& source, D& target) { target = source; }
};
// It is as wide as the layouts of the two tensors allow.
template <int Bits = 128> struct AutoVectorizingCopyWithAssumedAlignment {
  using ThrID = Layout<_1>;
  using SrcLayout = Layout<Shape<_1, _1>>;
  using DstLayout = SrcLayout;
  using RefLayout = SrcLayout;
};
using AutoVectorizingCopy = AutoVectorizingCopyWithAssumedAlignment<128>;
using DefaultCopy = AutoVectorizingCopyWithAssumedAlignment<8>;
struct AutoCopyAsync {};

#define __ASYNC_COPY(name, cache) \
  template <class S, class D = S> struct name : __thread_copy<S, D> { \
    static void copy(const S& source, D& target) { \
      asm volatile("cp.async." cache ".shared.global [%0], [%1], %2;" :: "r"(cast_smem_ptr_to_uint(&target)), "l"(&source), "n"(sizeof(S))); \
    } \
  }; \
  template <class S, class D = S> struct name##_ZFILL : name<S, D> { \
    static void __copy_or_clear(const S& source, D& target, bool copies) { \
      asm volatile("cp.async." cache ".shared.global [%0], [%1], %2, %3;" \
                   :: "r"(cast_smem_ptr_to_uint(&target)), "l"(&source), "n"(sizeof(S)), "r"(copies ? (int)sizeof(S) : 0)); \
    } \
  }; \
  template <class S, class D> constexpr bool __fills_zeros<name##_ZFILL<S, D>> = true;
template <class Operation> constexpr bool __fills_zeros = false;
__ASYNC_COPY(SM80_CP_ASYNC_CACHEALWAYS, "ca")
__ASYNC_COPY(SM80_CP_ASYNC_CACHEGLOBAL, "cg")
inline void cp_async_fence() { asm volatile("cp.async.commit_group;"); }
template <int N> void cp_async_wait(C<N> = {}) {
  if constexpr (N == 0) asm volatile("cp.async.wait_all;"); else asm volatile("cp.async.wait_group %0;" :: "n"(N));
}

// N matrices of 8x8 halves. In memory each of the first 8N lanes has a row. In registers each lane has two halves of
// each matrix: neighbours in a row, or if it is transposed in a column.
template <int N> using __matrix_rows =
  std::conditional_t<N == 4, Layout<Shape<_32, _128>, Stride<_128, _1>>,
                     Layout<Shape<Shape<C<8 * N>, C<4 / N>>, _128>, Stride<Stride<_128, _0>, _1>>>;
template <int N> using __row_pairs = Layout<Shape<_32, Shape<_32, C<N>>>, Stride<_32, Stride<_1, _1024>>>;
template <int N> using __column_pairs = Layout<Shape<Shape<_4, _8>, Shape<_16, _2, C<N>>>, Stride<Stride<_256, _16>, Stride<_1, _128, _1024>>>;
template <int N, bool Transposed> using __pairs = std::conditional_t<Transposed, __column_pairs<N>, __row_pairs<N>>;
template <int N, bool Transposed> using __matrix_fragments = decltype(cute::coalesce(__pairs<N, Transposed>{}, Shape<_1, _1>{}));

#define __EACH_1(each) each(0)
#define __EACH_2(each) each(0), each(1)
#define __EACH_4(each) each(0), each(1), each(2), each(3)
#define __TARGET(n) uint32_t& r##n
#define __SOURCE(n) uint32_t r##n
#define __OUTPUT(n) "=r"(r##n)
#define __INPUT(n) "r"(r##n)
#define __MATRIX_COPIES(load, store, N, transposed, suffix, registers, address) \
  struct load { \
    using SRegisters = uint128_t[1]; \
    using DRegisters = uint32_t[N]; \
    using ThrID = Layout<_32>; \
    using SrcLayout = __matrix_rows<N>; \
    using DstLayout = __matrix_fragments<N, transposed>; \
    using RefLayout = DstLayout; \
    static void copy(const uint128_t& row, __EACH_##N(__TARGET)) { \
      asm volatile("ldmatrix.sync.aligned.m8n8" suffix ".shared.b16 " registers ", " address ";" \
                   : __EACH_##N(__OUTPUT) : "r"(cast_smem_ptr_to_uint(&row))); \
    } \
  }; \
  struct store { \
    using SRegisters = uint32_t[N]; \
    using DRegisters = uint128_t[1]; \
    using ThrID = Layout<_32>; \
    using SrcLayout = __matrix_fragments<N, transposed>; \
    using DstLayout = __matrix_rows<N>; \
    using RefLayout = SrcLayout; \
    static void copy(__EACH_##N(__SOURCE), uint128_t& row) { \
      asm volatile("stmatrix.sync.aligned.m8n8" suffix ".shared.b16 " address ", " registers ";" \
                   :: __EACH_##N(__INPUT), "r"(cast_smem_ptr_to_uint(&row))); \
    } \
  };
__MATRIX_COPIES(SM75_U32x1_LDSM_N, SM90_U32x1_STSM_N, 1, false, ".x1", "{%0}", "[%1]")
__MATRIX_COPIES(SM75_U32x2_LDSM_N, SM90_U32x2_STSM_N, 2, false, ".x2", "{%0, %1}", "[%2]")
__MATRIX_COPIES(SM75_U32x4_LDSM_N, SM90_U32x4_STSM_N, 4, false, ".x4", "{%0, %1, %2, %3}", "[%4]")
__MATRIX_COPIES(SM75_U16x2_LDSM_T, SM90_U16x2_STSM_T, 1, true, ".x1.trans", "{%0}", "[%1]")
__MATRIX_COPIES(SM75_U16x4_LDSM_T, SM90_U16x4_STSM_T, 2, true, ".x2.trans", "{%0, %1}", "[%2]")
__MATRIX_COPIES(SM75_U16x8_LDSM_T, SM90_U16x8_STSM_T, 4, true, ".x4.trans", "{%0, %1, %2, %3}", "[%4]")

// As many matrices as a value of type T has words.
#define __MATRICES_OF_VALUE(load, store, L1, L2, L4, S1, S2, S4) \
  template <class T> void load(const uint128_t* row, T* value) { \
    uint32_t* r = (uint32_t*)value; \
    if constexpr (sizeof(T) == 4) L1::copy(*row, r[0]); \
    else if constexpr (sizeof(T) == 8) L2::copy(*row, r[0], r[1]); \
    else L4::copy(*row, r[0], r[1], r[2], r[3]); \
  } \
  template <class T> void store(const T* value, uint128_t* row) { \
    const uint32_t* r = (const uint32_t*)value; \
    if constexpr (sizeof(T) == 4) S1::copy(r[0], *row); \
    else if constexpr (sizeof(T) == 8) S2::copy(r[0], r[1], *row); \
    else S4::copy(r[0], r[1], r[2], r[3], *row); \
  }
__MATRICES_OF_VALUE(copy_ldsm, copy_stsm, SM75_U32x1_LDSM_N, SM75_U32x2_LDSM_N, SM75_U32x4_LDSM_N,
                    SM90_U32x1_STSM_N, SM90_U32x2_STSM_N, SM90_U32x4_STSM_N)
__MATRICES_OF_VALUE(copy_ldsm_trans, copy_stsm_trans, SM75_U16x2_LDSM_T, SM75_U16x4_LDSM_T, SM75_U16x8_LDSM_T,
                    SM90_U16x2_STSM_T, SM90_U16x4_STSM_T, SM90_U16x8_STSM_T)

// The operations above carry their own traits. A user's has a specialisation.
template <class Operation, class... Rest> struct Copy_Traits : Operation {};
template <class Operation> struct __copy_of { using operation = Operation; using traits = Copy_Traits<Operation>; };
template <class Operation, class... Rest> struct __copy_of<Copy_Traits<Operation, Rest...>> {
  using operation = Operation;
  using traits = Copy_Traits<Operation, Rest...>;
};

template <class Atom> struct __guarded_copy { bool holds; };
template <class Operation, class T> struct Copy_Atom : __copy_of<Operation>::traits {
  using __operation = typename __copy_of<Operation>::operation;
  using Traits = typename __copy_of<Operation>::traits;
  using ValType = T;
  using ValLayoutSrc = decltype(cute::upcast<8 * sizeof(T)>(typename Traits::SrcLayout{}));
  using ValLayoutDst = decltype(cute::upcast<8 * sizeof(T)>(typename Traits::DstLayout{}));
  using ValLayoutRef = decltype(cute::upcast<8 * sizeof(T)>(typename Traits::RefLayout{}));
  static constexpr int NumValSrc = cute::size<1>(ValLayoutSrc{}), NumValDst = cute::size<1>(ValLayoutDst{});
  __guarded_copy<Copy_Atom> with(bool holds) const { return {holds}; }
  template <class S, class D> void call(const S& source, const D& target) const { cute::copy(*this, source, target); }
};

__ALGEBRA(__copy_partition); __ALGEBRA(__copy_retile); __ALGEBRA(__copy_thread_values); __ALGEBRA(__copied_at_once);
__ALGEBRA(__without_repeats_of);

template <class Tiled, class Thread> struct ThrCopy {
  Thread thr_idx_;
  template <class T> auto partition_S(const T& tensor) const {
    return cute::__copy_partition(typename Tiled::__parts{}, typename Tiled::ValLayoutSrc{}, tensor, thr_idx_);
  }
  template <class T> auto partition_D(const T& tensor) const {
    return cute::__copy_partition(typename Tiled::__parts{}, typename Tiled::ValLayoutDst{}, tensor, thr_idx_);
  }
  template <class T> static auto retile_S(const T& tensor) { return Tiled::retile(tensor); }
  template <class T> static auto retile_D(const T& tensor) { return Tiled::retile(tensor); }
};
template <class Atom, class ThreadValues, class Tiler> struct TiledCopy : Atom {
  using TiledLayout_TV = ThreadValues;
  using Tiler_MN = Tiler;
  using TiledNumThr = decltype(cute::size<0>(ThreadValues{}));
  using TiledNumVal = decltype(cute::size<1>(ThreadValues{}));
  using __parts = tuple<ThreadValues, Tiler, typename Atom::ValLayoutRef>;
  template <class Thread> static ThrCopy<TiledCopy, Thread> get_slice(Thread thread) { return {thread}; }
  template <class Thread> static ThrCopy<TiledCopy, Thread> get_thread_slice(Thread thread) { return {thread}; }
  template <class T> static auto retile(const T& tensor) { return cute::__copy_retile(__parts{}, tensor); }
  static constexpr auto get_layoutS_TV() { return cute::__copy_thread_values(__parts{}, typename Atom::ValLayoutSrc{}); }
  static constexpr auto get_layoutD_TV() { return cute::__copy_thread_values(__parts{}, typename Atom::ValLayoutDst{}); }
};
template <class A, class V, class T> constexpr auto size(const TiledCopy<A, V, T>&) { return cute::size<0>(V{}); }
template <int... I, class A, class V, class T> constexpr auto tile_size(const TiledCopy<A, V, T>&) { return cute::size<I...>(T{}); }

template <class O, class T, class ThreadValues, class Tiler>
constexpr TiledCopy<Copy_Atom<O, T>, ThreadValues, Tiler> make_tiled_copy_impl(const Copy_Atom<O, T>&, ThreadValues, Tiler) { return {}; }
// Each thread takes a block of values, and the blocks lie as the threads do.
template <class Atom, class Threads, class Values = Layout<_1>>
constexpr auto make_tiled_copy(const Atom& atom, Threads threads = {}, Values values = {}) {
  auto owners = cute::raked_product(threads, values);
  auto elements = cute::right_inverse(owners).with_shape(cute::size(threads), cute::size(values));
  return cute::make_tiled_copy_impl(atom, elements, cute::product_each(cute::shape(owners)));
}
template <class Atom, class Tiled> constexpr auto make_tiled_copy_S(const Atom& atom, const Tiled&) {
  return cute::make_tiled_copy_impl(atom, Tiled::get_layoutS_TV(), typename Tiled::Tiler_MN{});
}
template <class Atom, class Tiled> constexpr auto make_tiled_copy_D(const Atom& atom, const Tiled&) {
  return cute::make_tiled_copy_impl(atom, Tiled::get_layoutD_TV(), typename Tiled::Tiler_MN{});
}

// The copies themselves.

template <class P, class S, class D> void copy_if(const P& holds, const S& source, const D& target) {
  __EACH(target) if (holds(i)) target(i) = (typename D::value_type)source(i);
}

template <int Bits, class S, class D> void __copy_vectors(const S& source, const D& target) {
  constexpr int bits = 8 * sizeof(typename D::value_type), count = decltype(cute::__copied_at_once<Bits / 8>(source, target))::value;
  if constexpr (count == 1) cute::copy_if(__always{}, source, target);
  else cute::copy_if(__always{}, cute::recast<uint_bit_t<count * bits>>(source), cute::recast<uint_bit_t<count * bits>>(target));
}
template <int Bits, class S, class D> void __copy_once(const S& source, const D& target) {
  cute::__copy_vectors<Bits>(cute::__without_repeats_of(source, target), cute::__without_repeats_of(target, target));
}
// Only a layout that is wholly static is taken to be aligned.
template <class Engine, class L, class D> void copy(const Tensor<Engine, L>& source, const D& target) {
  cute::__copy_once<is_static_v<L> && is_static_v<typename D::layout_type> ? 128 : 8>(source, target);
}
template <class S, class D> void copy_aligned(const S& source, const D& target) { cute::__copy_once<128>(source, target); }
template <int Bits, class S, class D> void copy(AutoVectorizingCopyWithAssumedAlignment<Bits>, const S& source, const D& target) {
  cute::__copy_vectors<Bits>(source, target);
}

// The register that starts at an element of a tensor.
#define __REGISTER(Registers, T, tensor, first, n) \
  *(std::remove_extent_t<Registers>*)&tensor(first + n * int(sizeof(std::remove_extent_t<Registers>) / sizeof(typename T::value_type)))
template <class Operation, class S, class D, int... I, int... J>
void __copy_atom(const S& source, int from, seq<I...>, const D& target, int to, seq<J...>) {
  Operation::copy(__REGISTER(typename Operation::SRegisters, S, source, from, I)...,
                  __REGISTER(typename Operation::DRegisters, D, target, to, J)...);
}

template <class Operation> constexpr int __assumed_alignment = 0;
template <int Bits> constexpr int __assumed_alignment<AutoVectorizingCopyWithAssumedAlignment<Bits>> = Bits;

// Each instruction takes the next few elements. A predicate has a value for each element, or none for the first mode.
template <class P, class S> constexpr bool __covers_first_mode = false;
template <class Engine, class L, class S> constexpr bool __covers_first_mode<Tensor<Engine, L>, S> = L::rank == S::rank;
template <class O, class T, class P, class S, class D>
void copy_if(const Copy_Atom<O, T>&, const P& holds, const S& source, const D& target) {
  using Atom = Copy_Atom<O, T>;
  using Operation = typename Atom::__operation;
  constexpr int step = __covers_first_mode<P, S> ? 1 : decltype(cute::size<0>(source))::value;
  _Pragma("unroll") for (int i = 0; i < cute::size(source) / Atom::NumValSrc; ++i) {
    int from = i * Atom::NumValSrc, to = i * Atom::NumValDst;
    if constexpr (__fills_zeros<Operation>) {
      Operation::__copy_or_clear(__REGISTER(typename Operation::SRegisters, S, source, from, 0),
                                 __REGISTER(typename Operation::DRegisters, D, target, to, 0), holds(from / step));
    } else if (holds(from / step)) {
      if constexpr (__assumed_alignment<Operation> > 0) target(to) = source(from);
      else cute::__copy_atom<Operation>(source, from, make_seq<std::extent_v<typename Operation::SRegisters>>{},
                                        target, to, make_seq<std::extent_v<typename Operation::DRegisters>>{});
    }
  }
}
template <class S> constexpr bool __covers_first_mode<__always, S> = true;
template <class O, class T, class S, class D> void copy(const Copy_Atom<O, T>& atom, const S& source, const D& target) {
  constexpr int bits = __assumed_alignment<typename Copy_Atom<O, T>::__operation>;
  if constexpr (bits > 0) cute::__copy_vectors<bits>(source, target);
  else cute::copy_if(atom, __always{}, source, target);
}
template <class Atom, class S, class D> void copy(__guarded_copy<Atom> guard, const S& source, const D& target) {
  cute::copy_if(Atom{}, [&](int) { return guard.holds; }, source, target);
}
template <class P, class S, class D> void copy_if(AutoCopyAsync, const P& holds, const S& source, const D& target) {
  using T = typename D::value_type;
  if constexpr (is_gmem_v<S> && is_smem_v<D> && sizeof(T) == sizeof(typename S::value_type) && sizeof(T) >= 4 && sizeof(T) <= 16) {
    __EACH(target) if (holds(i)) SM80_CP_ASYNC_CACHEALWAYS<typename S::value_type, T>::copy(source(i), target(i));
  } else {
    cute::copy_if(holds, source, target);
  }
}
template <class S, class D> void copy(AutoCopyAsync policy, const S& source, const D& target) {
  cute::copy_if(policy, __always{}, source, target);
}

}

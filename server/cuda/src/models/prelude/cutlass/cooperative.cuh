// CuTe's copies and products that all the threads of a group make together.

namespace cute {

template <class L> constexpr bool __is_swizzled = false;
template <class A, class O, class L> constexpr bool __is_swizzled<ComposedLayout<A, O, L>> = true;

// The order in which a tensor's elements lie in memory.
template <class T> using __memory_order = decltype(cute::right_inverse(cute::get_nonswizzle_portion(typename T::layout_type{})));
// Of two tensors, a copy follows the order of the swizzled one, or else of the shared one, or else of the more contiguous.
template <class T, class Other> constexpr int __precedence =
  4 * __is_swizzled<typename T::layout_type> + 2 * is_smem_v<T> + (size_v<__memory_order<T>> > size_v<__memory_order<Other>>);

// Picks `count` coordinates of a shape, taking from each mode in turn as many as divide both.
template <class S, int N> constexpr auto domain_distribute(S whole, C<N> count) {
  auto flat = cute::flatten(cute::wrap(cute::shape(whole)));
  auto taken = cute::transform(make_seq<rank_v<decltype(flat)>>{}, [&](auto i) {
    constexpr int mode = decltype(i)::value;
    return cute::gcd(cute::size(cute::take<0, mode + 1>(flat)), count) / cute::gcd(cute::size(cute::take<0, mode>(flat)), count);
  });
  return cute::coalesce(cute::make_layout(taken, cute::compact_col_major(flat)));
}

// The elements that do not fill a round of all threads come first.
template <unsigned Threads, class S, class D> void naive_cooperative_copy(unsigned thread, const S& source, const D& target) {
  unsigned count = cute::size(target), odd = count % Threads;
  if (thread < odd) target(thread) = source(thread);
  _Pragma("unroll") for (unsigned i = 0; i < count / Threads; ++i) target(odd + i * Threads + thread) = source(odd + i * Threads + thread);
}

template <unsigned Threads, unsigned Bits = 0, class S, class D, class Policy = DefaultCopy>
void cooperative_copy(unsigned thread, const S& source, const D& target, Policy policy = {}) {
  using Order = std::conditional_t<(__precedence<S, D> >= __precedence<D, S>), __memory_order<S>, __memory_order<D>>;
  auto from = cute::coalesce(cute::logical_divide(source, Order{}), Shape<_1, _1>{});
  auto to = cute::coalesce(cute::logical_divide(target, Order{}), Shape<_1, _1>{});
  constexpr int bits = 8 * sizeof(typename D::value_type), count = size_v<typename D::layout_type>;
  constexpr int widest = std::max(1, int(Bits) / bits), together = decltype(cute::max_common_vector(from, to))::value;
  if constexpr (count % Threads == 0) {
    constexpr int width = std::gcd(std::gcd(together, widest), count / int(Threads));
    using Read = decltype(cute::domain_distribute(cute::shape(from), C<width * Threads>{}));
    using Written = decltype(cute::domain_distribute(cute::shape(to), C<width * Threads>{}));
    auto round = std::conditional_t<(Read::rank > Written::rank), Read, Written>{}.with_shape(C<width>{}, C<Threads>{});
    cute::copy(policy, cute::recast<uint_bit_t<width * bits>>(cute::logical_divide(from, round)(cute::make_coord(_, thread), _)),
               cute::recast<uint_bit_t<width * bits>>(cute::logical_divide(to, round)(cute::make_coord(_, thread), _)));
  } else if constexpr (together > 1 && widest > 1) {
    constexpr int width = std::gcd(decltype(cute::gcd(cute::max_alignment(from), cute::max_alignment(to)))::value, widest);
    cute::naive_cooperative_copy<Threads>(thread, cute::recast<uint_bit_t<width * bits>>(from), cute::recast<uint_bit_t<width * bits>>(to));
  } else {
    cute::naive_cooperative_copy<Threads>(thread, from, to);
  }
}

// Operands that the product's tile divides are moved by tiled copies, and others element by element within their bounds.
template <class Tiled, class A, class B> constexpr bool __fills_tiles =
  cute::size<0>(typename A::layout_type{}) % cute::tile_size<0>(Tiled{}) == 0 && cute::size<0>(typename B::layout_type{}) % cute::tile_size<1>(Tiled{}) == 0 &&
  cute::size<1>(typename A::layout_type{}) % cute::tile_size<2>(Tiled{}) == 0;

#define __OPERAND_LOAD(name, row, column) \
  template <bool IsWhole, class Operation, class Tiled, class T, class Held, class F> \
  void __load_##name(unsigned thread, const Tiled& mma, const T& whole, const Held& held, F prepare) { \
    auto loaded = cute::make_fragment_like<typename T::value_type>(held); \
    if constexpr (IsWhole) { \
      auto copier = cute::make_tiled_copy_##name(Copy_Atom<Operation, typename T::value_type>{}, mma); \
      cute::copy(copier, copier.get_slice(thread).partition_S(whole), copier.retile(loaded)); \
    } else { \
      auto own = mma.get_slice(thread).partition_##name(whole); \
      auto places = mma.get_slice(thread).partition_##name(cute::make_identity_tensor(cute::shape(whole))); \
      __EACH(held) if (cute::elem_less(places(i), cute::shape(whole))) loaded(i) = own(i); \
    } \
    __EACH(held) held(i) = prepare(loaded(i)); \
  }
__FOR_OPERANDS(__OPERAND_LOAD)

// Adds to a fragment in registers.
template <class Tiled, class Engine, class L, class B, class Sum, class PrepareA = identity, class PrepareB = identity,
          class CopyA = DefaultCopy, class CopyB = DefaultCopy>
void cooperative_gemm(unsigned thread, const Tiled& mma, const Tensor<Engine, L>& a, const B& b, const Sum& sum,
                      PrepareA prepare_a = {}, PrepareB prepare_b = {}, CopyA = {}, CopyB = {}) {
  constexpr bool is_whole = __fills_tiles<Tiled, Tensor<Engine, L>, B>;
  auto held_a = mma.get_slice(thread).partition_fragment_A(a);
  auto held_b = mma.get_slice(thread).partition_fragment_B(b);
  cute::__load_A<is_whole, CopyA>(thread, mma, a, held_a, prepare_a);
  cute::__load_B<is_whole, CopyB>(thread, mma, b, held_b, prepare_b);
  cute::gemm(mma, held_a, held_b, sum);
}

// c = alpha * a * b + beta * c, in shared memory.
template <class Tiled, class Alpha, class A, class B, class Beta, class Engine, class L, class PrepareA = identity,
          class PrepareB = identity, class PrepareC = identity, class Finish = identity, class CopyA = DefaultCopy,
          class CopyB = DefaultCopy, class LoadC = DefaultCopy, class StoreC = DefaultCopy>
void cooperative_gemm(unsigned thread, const Tiled& mma, Alpha alpha, const A& a, const B& b, Beta beta, const Tensor<Engine, L>& c,
                      PrepareA prepare_a = {}, PrepareB prepare_b = {}, PrepareC prepare_c = {}, Finish finish = {},
                      CopyA copy_a = {}, CopyB copy_b = {}, LoadC = {}, StoreC = {}) {
  constexpr bool is_whole = __fills_tiles<Tiled, A, B>;
  auto own = mma.get_slice(thread).partition_C(c);
  auto sum = mma.make_fragment_C(own), before = mma.make_fragment_C(own);
  auto result = cute::make_fragment_like<typename Engine::value_type>(sum);
  cute::clear(sum);
  cute::cooperative_gemm(thread, mma, a, b, sum, prepare_a, prepare_b, copy_a, copy_b);
  if (beta != Beta(0)) cute::__load_C<is_whole, LoadC>(thread, mma, c, before, prepare_c);
  __EACH(sum) result(i) = finish(alpha * sum(i) + beta * before(i));
  if constexpr (is_whole) {
    auto copier = cute::make_tiled_copy_C(Copy_Atom<StoreC, typename Engine::value_type>{}, mma);
    cute::copy(copier, copier.retile(result), copier.get_slice(thread).partition_D(c));
  } else {
    auto places = mma.get_slice(thread).partition_C(cute::make_identity_tensor(cute::shape(c)));
    __EACH(sum) if (cute::elem_less(places(i), cute::shape(c))) own(i) = result(i);
  }
}

}

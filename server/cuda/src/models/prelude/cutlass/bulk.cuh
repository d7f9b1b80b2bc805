// CuTe's bulk copies, and its copies through a tensor map. A TMA tensor's elements are their own coordinates: CuTe
// reorders those for the hardware, which changes neither a copy's size nor its place in shared memory.

namespace cute {

// A prefetch into L2 is neither an access nor a wait.
template <class... A> void prefetch(const A&...) {}
template <unsigned Threads, unsigned Bytes = 64, class T> void cooperative_prefetch(unsigned, const T&) {}

struct SM90_BULK_COPY_G2S {
  static void copy(const void* source, uint64_t* barrier, void* target, int bytes) { __copy_bulk(target, source, bytes, barrier); }
};
struct SM90_BULK_COPY_S2G {
  static void copy(const void* source, void* target, int bytes) { __copy_bulk(target, source, bytes); }
};

// It makes one copy for each run of elements that are adjacent in both tensors.
struct SM90_BULK_COPY_AUTO {};
struct __bulk_copy { uint64_t* barrier; };
template <> struct Copy_Traits<SM90_BULK_COPY_AUTO> {
  __bulk_copy with(uint64_t& barrier) const { return {&barrier}; }
};
template <class T> struct Copy_Atom<SM90_BULK_COPY_AUTO, T> : Copy_Traits<SM90_BULK_COPY_AUTO> {};
template <class T> struct Copy_Atom<Copy_Traits<SM90_BULK_COPY_AUTO>, T> : Copy_Traits<SM90_BULK_COPY_AUTO> {};
template <class S, class D> void copy(__bulk_copy bulk, const S& source, const D& target) {
  constexpr int run = decltype(cute::max_common_vector(source, target))::value, bytes = run * sizeof(typename D::value_type);
  auto together = cute::composition(__memory_order<D>{}, C<run>{});
  auto from = cute::logical_divide(source, together);
  auto to = cute::logical_divide(target, together);
  _Pragma("unroll") for (int i = 0; i < cute::size<1>(to); ++i) {
    if constexpr (is_smem_v<D>) SM90_BULK_COPY_G2S::copy(&from(0, i), bulk.barrier, &to(0, i), bytes);
    else SM90_BULK_COPY_S2G::copy(&from(0, i), &to(0, i), bytes);
  }
}
template <class S, class D> void copy(const Copy_Traits<SM90_BULK_COPY_AUTO>&, const S& source, const D& target) {
  cute::copy(__bulk_copy{nullptr}, source, target);
}
template <class T, class S, class D> void copy(const Copy_Atom<SM90_BULK_COPY_AUTO, T>&, const S& source, const D& target) {
  cute::copy(__bulk_copy{nullptr}, source, target);
}

struct SM90_TMA_LOAD {};
struct SM90_TMA_LOAD_MULTICAST {};
struct SM90_TMA_STORE {};
struct SM90_TMA_REDUCE_ADD {};

// One instruction moves a box of elements, or with multicast one block's share of it.
template <class Operation, int Box, class Blocks> struct __tensor_map {};
template <class Operation, int Box, class Blocks> struct __tensor_copy { Blocks blocks; uint64_t* barrier; };
template <class Operation, int Box, class Blocks, class T> struct Copy_Atom<__tensor_map<Operation, Box, Blocks>, T> {
  using ValType = T;
  using ThrID = Layout<_1>;
  using ValLayoutRef = Layout<Shape<_1, C<Box>>>;
  using ValLayoutSrc = ValLayoutRef;
  using ValLayoutDst = ValLayoutRef;
  using __issued = __tensor_copy<Operation, Box, Blocks>;
  static constexpr int NumValSrc = Box, NumValDst = Box;
  TmaDescriptor tma_desc_;
  Blocks blocks_;
  const TmaDescriptor* get_tma_descriptor() const { return &tma_desc_; }
  template <class S> auto get_tma_tensor(const S& whole) const { return cute::make_identity_tensor(whole); }
  template <class... Rest> __issued with(uint64_t& barrier, Rest...) const { return {blocks_, &barrier}; }
  template <class... Rest> __issued with(const TmaDescriptor*, uint64_t& barrier, Rest...) const { return {blocks_, &barrier}; }
  __issued with(const TmaDescriptor*) const { return {blocks_, nullptr}; }
};

template <class Operation, class Corner, int... I>
void __copy_box(const void* on_chip, uint64_t* barrier, int bytes, const Corner& corner, seq<I...>) {
  if constexpr (std::is_same_v<Operation, SM90_TMA_LOAD_MULTICAST>) __cluster_map_shared_rank(on_chip, 0);
  if constexpr (std::is_same_v<Operation, SM90_TMA_STORE> || std::is_same_v<Operation, SM90_TMA_REDUCE_ADD>) {
    __store_tensor(on_chip, bytes, int(cute::get<I>(corner))...);
  } else {
    __load_tensor(on_chip, barrier, bytes, int(cute::get<I>(corner))...);
  }
}
template <class Operation, int Box, class Blocks, class OnChip, class Places>
void __copy_boxes(__tensor_copy<Operation, Box, Blocks> issued, const OnChip& on_chip, const Places& places) {
  int bytes = Box / issued.blocks * sizeof(typename OnChip::value_type);
  _Pragma("unroll") for (int i = 0; i < cute::size(on_chip) / Box; ++i) {
    auto corner = cute::flatten(cute::wrap(places(i * Box)));
    cute::__copy_box<Operation>(&on_chip(i * Box), issued.barrier, bytes, corner, make_seq<tuple_size_v<decltype(corner)>>{});
  }
}
template <class Operation, int Box, class Blocks, class S, class D>
void copy(__tensor_copy<Operation, Box, Blocks> issued, const S& source, const D& target) {
  if constexpr (is_smem_v<S>) cute::__copy_boxes(issued, source, target);
  else cute::__copy_boxes(issued, cute::__without_repeats_of(target, target), cute::__without_repeats_of(source, target));
}
template <class Operation, int Box, class Blocks, class T, class S, class D>
void copy(const Copy_Atom<__tensor_map<Operation, Box, Blocks>, T>& atom, const S& source, const D& target) {
  cute::copy(__tensor_copy<Operation, Box, Blocks>{atom.blocks_, nullptr}, source, target);
}

__ALGEBRA(__box_size);
template <class L> using __order_of = decltype(cute::right_inverse(cute::get_nonswizzle_portion(L{})));

// The box is as much of shared memory, from its start, as follows the axes of the global tensor.
template <class Internal = void, class Operation, class G, class L, class Tiler, class Blocks = _1>
auto make_tma_atom(Operation, const G& global, const L&, const Tiler& tiler, const Blocks& blocks = {}) {
  auto tile = cute::make_identity_layout(cute::shape(global)).compose(tiler);
  constexpr int box = decltype(cute::__box_size(cute::composition(tile, __order_of<L>{})))::value;
  using Map = __tensor_map<Operation, box, decltype(cute::size(blocks))>;
  return Copy_Atom<Map, typename G::value_type>{{}, cute::size(blocks)};
}
// The blocks of a multicast take the place of threads.
template <class Internal = void, class Operation, class G, class L, class Tiler, class Blocks>
auto make_tma_copy(Operation operation, const G& global, const L& on_chip, const Tiler& tiler, const Blocks& blocks) {
  auto atom = cute::make_tma_atom(operation, global, on_chip, tiler, blocks);
  auto tile = cute::product_each(cute::shape(cute::make_identity_layout(cute::shape(global)).compose(tiler)));
  auto box = C<decltype(atom)::NumValSrc>{};
  auto values = cute::tile_to_shape(cute::make_layout(cute::composition(__order_of<L>{}, box)), cute::size(tile));
  auto shares = cute::composition(cute::make_layout(cute::size(blocks), box / cute::size(blocks)), cute::make_layout(blocks));
  auto owners = cute::make_layout(cute::composition(__order_of<L>{}, shares), values);
  return TiledCopy<decltype(atom), decltype(owners), decltype(tile)>{atom};
}
template <class Operation, class G, class L, class Blocks = _1>
auto make_tma_copy(Operation operation, const G& global, const L& on_chip, const Blocks& blocks = {}) {
  return cute::make_tma_copy(operation, global, on_chip, cute::product_each(cute::shape(on_chip)), blocks);
}
#define __OPERAND_MAP(name, without, blocks) \
  template <class Internal = void, class Operation, class G, class L, class Tiler, class Cluster = _1> \
  auto make_tma_copy_##name##_sm90(Operation operation, const G& global, const L& on_chip, const Tiler& tiler, const Cluster& cluster = {}) { \
    return cute::make_tma_copy(operation, global, on_chip, cute::remove<without>(tiler), blocks); \
  }
__OPERAND_MAP(A, 1, cute::size<1>(cluster)) __OPERAND_MAP(B, 0, cute::size<0>(cluster)) __OPERAND_MAP(C, 2, _1{})

// Gives the global tensor and the shared one, with their first modes cut into boxes and moved to this block's share.
template <class Atom, class Block, class Blocks, class S, class G>
auto tma_partition(const Atom&, const Block& block, const Blocks& blocks, const S& on_chip, const G& global) {
  auto order = cute::right_inverse(cute::get_nonswizzle_portion(cute::layout<0>(on_chip)));
  auto box = C<Atom::NumValSrc>{};
  auto boxes = cute::logical_divide(cute::tile_to_shape(cute::make_layout(order), cute::size<0>(on_chip)), cute::make_layout(box));
  auto share = cute::make_coord(cute::make_coord(blocks(block) * (box / cute::cosize(blocks)), _0{}));
  auto cut = [&](const auto& tensor) {
    constexpr int modes = decltype(cute::rank(tensor))::value;
    auto boxed = cute::coalesce(tensor.compose(cute::append<modes>(cute::make_tile(boxes), _)), Shape<Shape<_1, _1>>{});
    return cute::domain_offset(cute::append<modes>(share, _0{}), boxed);
  };
  return cute::make_tuple(cut(global), cut(on_chip));
}
template <class Atom, class S, class G> auto tma_partition(const Atom& atom, const S& on_chip, const G& global) {
  return cute::tma_partition(atom, _0{}, Layout<_1, _0>{}, on_chip, global);
}

}

// CUB's collectives in which a thread gets an item from another.

namespace __cub {

template <class T, class Group> struct __edges {
  T firsts[Group::size], lasts[Group::size];
  // Gives each thread the last item of the one before it, or the first of the one after it, or both.
  template <bool Before, bool After, class Item, int N> void pass(Item (&items)[N], T& before, T& after) {
    int rank = Group::rank();
    if (After) __scratch(firsts)[rank] = items[0];
    if (Before) __scratch(lasts)[rank] = items[N - 1];
    __syncthreads();
    if (Before) if (rank > 0) before = __scratch(lasts)[rank - 1];
    if (After) if (rank < Group::size - 1) after = __scratch(firsts)[rank + 1];
  }
};

// The arguments after the operator give the items beside the tile, or its length.
#define NEIGHBORS(Name, Before) \
  template <int N, class A, class B, class Op, class... Rest> void Name(A (&a)[N], B (&b)[N], Op op, Rest...) { \
    T beside = __varying(items(a, b)[0]); \
    storage.template pass<Before, !Before>(items(a, b), beside, beside); \
    EACH(i, N) results(a, b)[i] = __varying(__combine<Op, T>(op, beside, items(a, b)[i])); \
  }

template <class T, int X, int Y = 1, int Z = 1, int Architecture = 0> struct BlockAdjacentDifference {
  using Group = __block<X, Y, Z>;
  using TempStorage = __edges<T, Group>;
  COLLECTIVE(BlockAdjacentDifference)
  template <class A, class B> static A& items(A& a, B&) { return a; }
  template <class A, class B> static B& results(A&, B& b) { return b; }
  NEIGHBORS(SubtractLeft, true)
  NEIGHBORS(SubtractLeftPartialTile, true)
  NEIGHBORS(SubtractRight, false)
  NEIGHBORS(SubtractRightPartialTile, false)
};

template <class T, int X, int Y = 1, int Z = 1, int Architecture = 0> struct BlockDiscontinuity {
  using Group = __block<X, Y, Z>;
  using TempStorage = __edges<T, Group>;
  COLLECTIVE(BlockDiscontinuity)
  template <class A, class B> static B& items(A&, B& b) { return b; }
  template <class A, class B> static A& results(A& a, B&) { return a; }
  NEIGHBORS(FlagHeads, true)
  NEIGHBORS(FlagTails, false)
  template <int N, class Flag, class Op, class... Rest> void FlagHeads(Flag (&heads)[N], T (&in)[N], T (&earlier)[N], Op op, Rest...) {
    FlagHeads(heads, in, op);
    EACH(i, N) earlier[i] = __varying(in[i]);
  }
  template <int N, class Flag, class Op> void FlagHeadsAndTails(Flag (&heads)[N], Flag (&tails)[N], T (&in)[N], Op op) {
    T before = __varying(in[0]), after = before;
    storage.template pass<true, true>(in, before, after);
    EACH(i, N) heads[i] = __varying(op(before, in[i]));
    EACH(i, N) tails[i] = __varying(op(in[i], after));
  }
  template <int N, class Flag, class Op> void FlagHeadsAndTails(Flag (&heads)[N], Flag (&tails)[N], T, T (&in)[N], Op op) { FlagHeadsAndTails(heads, tails, in, op); }
  template <int N, class Flag, class Op> void FlagHeadsAndTails(Flag (&heads)[N], T, Flag (&tails)[N], T (&in)[N], Op op) { FlagHeadsAndTails(heads, tails, in, op); }
  template <int N, class Flag, class Op> void FlagHeadsAndTails(Flag (&heads)[N], T, Flag (&tails)[N], T, T (&in)[N], Op op) { FlagHeadsAndTails(heads, tails, in, op); }
};

template <class T, int X, int Y = 1, int Z = 1, int Architecture = 0> struct BlockShuffle {
  using Group = __block<X, Y, Z>;
  struct TempStorage { T cells[Group::size]; };
  COLLECTIVE(BlockShuffle)
  void Offset(T in, T& out, int by = 1) {
    __scratch(storage.cells)[Group::rank()] = in;
    __syncthreads();
    if (int from = Group::rank() + by; from >= 0 && from < Group::size) out = __scratch(storage.cells)[from];
  }
  void Rotate(T in, T& out, unsigned by = 1) { Offset(in, out, int((Group::rank() + by) % Group::size) - Group::rank()); }
  template <int N> void Up(T (&in)[N], T (&out)[N]) { shift(in, out, -1); }
  template <int N> void Down(T (&in)[N], T (&out)[N]) { shift(in, out, 1); }
  template <int N> void Up(T (&in)[N], T (&out)[N], T& last) { Up(in, out); last = __scratch(storage.cells)[Group::size - 1]; }
  template <int N> void Down(T (&in)[N], T (&out)[N], T& first) { Down(in, out); first = __scratch(storage.cells)[0]; }
  template <int N> void shift(T (&in)[N], T (&out)[N], int by) {
    Offset(in[0], out[0], by);
    EACH(i, N) out[i] = __varying(in[i]);
  }
};

}

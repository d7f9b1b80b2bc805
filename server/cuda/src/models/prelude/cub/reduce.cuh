// CUB's reductions and scans.

namespace __cub {

// Passes values between the lanes of a logical warp: by shuffle, or through its storage if the width is no power of two.
template <class T, int Width, bool HasFlags, bool Shuffles = __is_power_of_two<Width>> struct __relay {
  T up(T value, int by) { return __shfl_up(value, by, Width); }
  T down(T value, int by) { return __shfl_down(value, by, Width); }
  T from(T value, int lane) { return __shfl(value, lane, Width); }
};
template <class T, int Width, bool HasFlags> struct __relay<T, Width, HasFlags, false> {
  static constexpr int margin = 1 << (Log2<Width>::VALUE - 1), length = Width + margin;
  T cells[length + (HasFlags ? (length + alignof(T) - 1) / alignof(T) * alignof(T) / sizeof(T) : 0)];
  T up(T value, int by) { return from(value, max(__warp<Width>::rank() - by, 0)); }
  T down(T value, int by) { return from(value, __warp<Width>::rank() + by); }
  T from(T value, int lane) {
    __scratch(cells)[__warp<Width>::rank()] = value;
    __warp<Width>::sync();
    value = __scratch(cells)[lane];
    __warp<Width>::sync();
    return value;
  }
};

// The first lane gets the result.
template <int Width, class Relay, class T, class Op> T __reduce_lanes(Relay& relay, T value, Op op) {
  for (int by = 1; by < Width; by *= 2) value = __combine<Op, T>(op, value, relay.down(value, by));
  return value;
}

template <int Width, class Relay, class T, class Op> T __scan_lanes(Relay& relay, T value, Op op) {
  for (int by = 1; by < Width; by *= 2) value = __combine<Op, T>(op, relay.up(value, by), value);
  return value;
}

// The methods of a class that has `reduce(value, op, valid)`.
#define REDUCTION(Name, Op) \
  T Name(T value, int valid = __all_items) { return reduce(value, Op(), valid); } \
  template <int N, class Item> T Name(Item (&items)[N]) { return Reduce(items, Op()); }
#define REDUCTIONS \
  template <class Op> T Reduce(T value, Op op, int valid = __all_items) { return reduce(value, op, valid); } \
  template <int N, class Item, class Op> T Reduce(Item (&items)[N], Op op) { return reduce(ThreadReduce(items, op), op, __all_items); } \
  REDUCTION(Sum, __sum) REDUCTION(Max, __max) REDUCTION(Min, __min)

template <class T, int Width = __lanes, int Architecture = 0> struct WarpReduce {
  using Group = __warp<Width>;
  using TempStorage = __relay<T, Width, true>;
  COLLECTIVE(WarpReduce)
  REDUCTIONS
  template <class Flag> T HeadSegmentedSum(T value, Flag flag) { return HeadSegmentedReduce(value, flag, __sum()); }
  template <class Flag> T TailSegmentedSum(T value, Flag flag) { return HeadSegmentedReduce(value, flag, __sum()); }
  template <class Op, class Flag> T TailSegmentedReduce(T value, Flag flag, Op op) { return HeadSegmentedReduce(value, flag, op); }
  template <class Op, class Flag> T HeadSegmentedReduce(T value, Flag flag, Op op) { return __ballot(flag) ? value : reduce(value, op, 0); }
  // Only the first lane's result is defined, and only as far as its lanes are valid.
  template <class Op> T reduce(T value, Op op, int) { return __varying(__reduce_lanes<Width>(storage, value, op)); }
};

// One element for each thread, in segments that the lanes of one warp each walk.
template <class T, int Threads, int Architecture = 0> struct BlockRakingLayout {
  static constexpr int SHARED_ELEMENTS = Threads, MAX_RAKING_THREADS = __least<Threads, __lanes>;
  static constexpr int SEGMENT_LENGTH = (Threads + MAX_RAKING_THREADS - 1) / MAX_RAKING_THREADS;
  static constexpr int RAKING_THREADS = (Threads + SEGMENT_LENGTH - 1) / SEGMENT_LENGTH;
  static constexpr bool USE_SEGMENT_PADDING = SEGMENT_LENGTH % 2 == 0 && SEGMENT_LENGTH > 2;
  static constexpr bool UNGUARDED = Threads % RAKING_THREADS == 0;
  static constexpr int pitch = SEGMENT_LENGTH + USE_SEGMENT_PADDING, GRID_ELEMENTS = RAKING_THREADS * pitch;
  struct alignas(16) TempStorage { T buff[GRID_ELEMENTS]; };
  static T* PlacementPtr(TempStorage& grid, unsigned rank) { return grid.buff + rank + (USE_SEGMENT_PADDING ? rank / SEGMENT_LENGTH : 0); }
  static T* RakingPtr(TempStorage& grid, unsigned rank) { return grid.buff + rank * pitch; }
  template <class Op> static T rake(TempStorage& grid, unsigned rank, Op op) {
    T total = __scratch(RakingPtr(grid, rank))[0];
    EACH(i, SEGMENT_LENGTH - 1) total = __combine<Op, T>(op, total, __scratch(RakingPtr(grid, rank))[i + 1]);
    return total;
  }
};

template <class T, class Group, bool IsAtomic> struct __reduce_by_warps {
  static constexpr int width = __least<Group::size, __lanes>;
  __relay<T, width, true> relays[Group::warps];
  T totals[Group::warps], spare;
  template <class Op> T run(T value, Op op, int valid) {
    int rank = Group::rank(), warp = rank / __lanes;
    value = __reduce_lanes<width>(relays[warp], value, op);
    if (IsAtomic ? rank == 0 : rank % __lanes == 0) __scratch(totals)[warp] = value;
    __syncthreads();
    if (IsAtomic) {
      if (rank % __lanes == 0 && warp != 0) atomicAdd_block(totals, value);
      __syncthreads();
      return __scratch(totals)[0];
    }
    if (rank == 0) EACH(i, Group::warps - 1) if ((i + 1) * width < valid) value = __combine<Op, T>(op, value, __scratch(totals)[i + 1]);
    return value;
  }
};

// With a commutative operator, the raking warp keeps its own values out of the grid.
template <class T, class Group, bool Commutes> struct __reduce_by_raking {
  static constexpr int kept = Commutes && Group::size % __lanes == 0 && Group::size > __lanes ? __lanes : 0;
  using Whole = BlockRakingLayout<T, Group::size>;
  using Layout = BlockRakingLayout<T, Group::size - kept>;
  using Relay = __relay<T, Whole::RAKING_THREADS, true>;
  struct Parts { NullType relay; typename BlockRakingLayout<T, __most<1, Group::size - __lanes>>::TempStorage grid; };
  union {
    Relay relay;
    typename Whole::TempStorage whole;
    std::conditional_t<Commutes, Parts, NullType> parts;
  };
  template <class Op> T run(T value, Op op, int) {
    if (Group::size <= __lanes) return __reduce_lanes<Group::size>(relay, value, op);
    auto& grid = *(typename Layout::TempStorage*)((char*)this + (kept ? 16 : 0));
    int rank = Group::rank();
    if (rank >= kept) *__scratch(Layout::PlacementPtr(grid, rank - kept)) = value;
    __syncthreads();
    if (rank >= Layout::RAKING_THREADS) return value;
    value = Layout::rake(grid, rank, op);
    __syncwarp();
    return __reduce_lanes<Whole::RAKING_THREADS>(relay, value, op);
  }
};

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS, BLOCK_REDUCE_WARP_REDUCTIONS_NONDETERMINISTIC
};

template <class T, int X, BlockReduceAlgorithm Algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1, int Architecture = 0>
struct BlockReduce {
  using Group = __block<X, Y, Z>;
  using TempStorage = std::conditional_t<(Algorithm >= BLOCK_REDUCE_WARP_REDUCTIONS),
    __reduce_by_warps<T, Group, Algorithm != BLOCK_REDUCE_WARP_REDUCTIONS>,
    __reduce_by_raking<T, Group, Algorithm != BLOCK_REDUCE_RAKING>>;
  COLLECTIVE(BlockReduce)
  REDUCTIONS
  template <class Op> T reduce(T value, Op op, int valid) { return __varying(storage.run(value, op, valid)); }
};

// A scan's last argument: nothing, the variable that gets the total, or a callback that turns the total into a prefix.
template <class Last, class T> constexpr bool __takes_total = std::is_same_v<std::remove_cv_t<Last>, T>;
template <class Last, class T> constexpr bool __is_callback = !__takes_total<Last, T> && !std::is_same_v<Last, NullType>;
template <class A, class T> constexpr bool __is_initial = std::is_same_v<A, T> || std::is_arithmetic_v<A>;

// Each `prefix` gives the combination of the values of all earlier threads.
template <class T, int Width> struct __scan_in_warp {
  __relay<T, Width, false> relay;
  template <class Op, class Last> T prefix(T value, Op op, Last& last) {
    T through = __scan_lanes<Width>(relay, value, op), before = relay.up(through, 1);
    if (__takes_total<Last, T>) last = relay.from(through, Width - 1);
    if (__is_callback<Last, T>) before = __combine<Op, T>(op, relay.from(last(relay.from(through, Width - 1)), 0), before);
    return before;
  }
};

template <class T, class Group> struct alignas(32) __scan_by_warps {
  T totals[Group::warps];
  __relay<T, __lanes, false> relays[Group::warps];
  T carried;
  template <class Op, class Last> T prefix(T value, Op op, Last& last) {
    int rank = Group::rank(), warp = rank / __lanes;
    T through = __scan_lanes<__lanes>(relays[warp], value, op), before = relays[warp].up(through, 1);
    if (rank % __lanes == __lanes - 1) __scratch(totals)[warp] = through;
    __syncthreads();
    T total = __scratch(totals)[0];
    EACH(i, Group::warps - 1) total = __combine<Op, T>(op, total, __scratch(totals)[i + 1]);
    before = __combine<Op, T>(op, total, before);
    if (__takes_total<Last, T>) last = total;
    if (__is_callback<Last, T>) {
      if (warp == 0) {
        T given = last(total);
        if (rank == 0) *__scratch(&carried) = given;
      }
      __syncthreads();
      before = __combine<Op, T>(op, *__scratch(&carried), before);
    }
    return before;
  }
};

template <class T, class Group, bool Remembers> struct __scan_by_raking {
  using Layout = BlockRakingLayout<T, Group::size>;
  __scan_in_warp<T, Layout::RAKING_THREADS> rakers;
  typename Layout::TempStorage grid;
  T total;
  template <class Op, class Last> T prefix(T value, Op op, Last& last) {
    if (Group::size <= __lanes) return rakers.prefix(value, op, last);
    int rank = Group::rank();
    *__scratch(Layout::PlacementPtr(grid, rank)) = value;
    __syncthreads();
    if (rank < Layout::RAKING_THREADS) {
      T running = rakers.prefix(Layout::rake(grid, rank, op), op, last);
      EACH(i, Layout::SEGMENT_LENGTH) {
        running = __combine<Op, T>(op, running, Remembers ? value : __scratch(Layout::RakingPtr(grid, rank))[i]);
        __scratch(Layout::RakingPtr(grid, rank))[i] = running;
      }
      if (__takes_total<Last, T>) if (rank == Layout::RAKING_THREADS - 1) *__scratch(&total) = last;
    }
    __syncthreads();
    if (__takes_total<Last, T>) last = *__scratch(&total);
    return *__scratch(Layout::PlacementPtr(grid, rank));
  }
};

// The methods of a class whose storage has `prefix`. No result is known, so inclusive and exclusive scans are alike.
// A caller may write out the count of its items, as in `InclusiveSum<4>(in, out)`.
#define SCAN(Kind) \
  template <int N, class... All> void Kind##Sum(All&&... all) { Kind##Sum(all...); } \
  template <int N, class... All> void Kind##Scan(All&&... all) { Kind##Scan(all...); } \
  template <class In, class Out> void Kind##Sum(In&& in, Out& out) { Kind##Scan(in, out, __sum()); } \
  template <class In, class Out, class Last> void Kind##Sum(In&& in, Out& out, Last& last) { scan(in, out, __sum(), last); } \
  template <class In, class Out, class Op> void Kind##Scan(In&& in, Out& out, Op op) { NullType none; scan(in, out, op, none); } \
  template <class In, class Out, class A, class B> void Kind##Scan(In&& in, Out& out, A a, B&& b) { \
    if (__is_initial<A, T>) Kind##Scan(in, out, b); else scan(in, out, a, b); \
  } \
  template <class In, class Out, class Op> void Kind##Scan(In&& in, Out& out, T, Op op, T& total) { scan(in, out, op, total); }
#define SCANS SCAN(Inclusive) SCAN(Exclusive) \
  template <class Op, class Last> void scan(T in, T& out, Op op, Last& last) { out = __varying(storage.prefix(in, op, last)); } \
  template <class Item, int N, class Op, class Last> void scan(Item (&in)[N], T (&out)[N], Op op, Last& last) { \
    T running = __varying(storage.prefix(ThreadReduce(in, op), op, last)); \
    EACH(i, N) out[i] = running = __combine<Op, T>(op, running, in[i]); \
  }

template <class T, int Width = __lanes, int Architecture = 0> struct WarpScan {
  using Group = __warp<Width>;
  using TempStorage = __scan_in_warp<T, Width>;
  COLLECTIVE(WarpScan)
  SCANS
  template <class Op> void Scan(T in, T& through, T& before, Op op) { InclusiveScan(in, through, op); before = __varying(through); }
  template <class Op> void Scan(T in, T& through, T& before, T, Op op) { Scan(in, through, before, op); }
  T Broadcast(T value, unsigned lane) { return storage.relay.from(value, lane); }
};

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

template <class T, int X, BlockScanAlgorithm Algorithm = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1, int Architecture = 0>
struct BlockScan {
  using Group = __block<X, Y, Z>;
  using TempStorage = std::conditional_t<Algorithm == BLOCK_SCAN_WARP_SCANS && Group::size % __lanes == 0,
    __scan_by_warps<T, Group>, __scan_by_raking<T, Group, Algorithm == BLOCK_SCAN_RAKING_MEMOIZE>>;
  COLLECTIVE(BlockScan)
  SCANS
};

}

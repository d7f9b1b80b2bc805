// CUB's sorts and histograms. Where an item goes depends on the data.

namespace __cub {

template <class Key> struct BFEDigitExtractor {
  unsigned bit_start, num_bits;
  BFEDigitExtractor(unsigned first = 0, unsigned count = 0) : bit_start(first), num_bits(count) {}
  unsigned Digit(typename Traits<Key>::UnsignedBits key) const { return BFE(key, bit_start, num_bits); }
};
template <class Key> using ShiftDigitExtractor = BFEDigitExtractor<Key>;

template <int X, int Bits, bool Descending, bool Remembers = true, BlockScanAlgorithm Algorithm = BLOCK_SCAN_WARP_SCANS,
          int BankSize = 1, int Y = 1, int Z = 1, int Architecture = 0>
struct BlockRadixRank {
  using Group = __block<X, Y, Z>;
  using Word = std::conditional_t<BankSize == 2, unsigned long long, unsigned>;
  using Scan = BlockScan<Word, X, Algorithm, Y, Z>;
  // A word holds several counters of 16 bits, and each thread has a column of words.
  static constexpr int rows = (1 << __most<Bits - (BankSize == 2 ? 2 : 1), 0>) + 1;
  static constexpr int BINS_TRACKED_PER_THREAD = __most<1, ((1 << Bits) + Group::size - 1) / Group::size>;
  struct alignas(16) TempStorage { Word words[rows * Group::size]; typename Scan::TempStorage scan; };
  COLLECTIVE(BlockRadixRank)
  struct Carry { Word operator()(Word total) { return total << 16; } };
  // A key's digit picks the row of its counter. No row is in other banks or another thread's, so the first stands for all.
  template <class Key, int N, class... Digits> void RankKeys(Key (&keys)[N], int (&ranks)[N], Digits...) {
    int rank = Group::rank();
    Word running = 0;
    Carry carry;
    EACH(row, rows) __scratch(storage.words)[row * Group::size + rank] = 0;
    EACH(i, N) __scratch(storage.words)[rank] += 1;
    __syncthreads();
    EACH(row, rows) running += __scratch(storage.words)[rank * rows + row];
    Scan(storage.scan).ExclusiveSum(running, running, carry);
    EACH(row, rows) __scratch(storage.words)[rank * rows + row] = running;
    __syncthreads();
    EACH(i, N) ranks[i] = __scratch(storage.words)[rank];
  }
  template <class Key, int N, class Digits> void RankKeys(Key (&keys)[N], int (&ranks)[N], Digits, int (&starts)[BINS_TRACKED_PER_THREAD]) {
    RankKeys(keys, ranks);
    EACH(i, BINS_TRACKED_PER_THREAD) starts[i] = __varying(__scratch(storage.words)[0]);
  }
};

#define RADIX_SORT(Name, Order) \
  void Name(Key (&keys)[N], int first = 0, int end = 8 * sizeof(Key)) { NullType none[N]; sort<Order>(keys, none, first, end); } \
  void Name(Key (&keys)[N], Value (&values)[N], int first = 0, int end = 8 * sizeof(Key)) { sort<Order>(keys, values, first, end); }

template <class Key, int X, int N, class Value = NullType, int Bits = 4, bool Remembers = true,
          BlockScanAlgorithm Algorithm = BLOCK_SCAN_WARP_SCANS, int BankSize = 1, int Y = 1, int Z = 1, int Architecture = 0>
struct BlockRadixSort {
  using Group = __block<X, Y, Z>;
  using Rank = BlockRadixRank<X, Bits, false, Remembers, Algorithm, BankSize, Y, Z>;
  template <class T> using Exchange = BlockExchange<T, X, N, false, Y, Z>;
  union TempStorage {
    typename Rank::TempStorage counters;
    typename Exchange<Key>::TempStorage keys;
    typename Exchange<Value>::TempStorage values;
  };
  COLLECTIVE(BlockRadixSort)
  RADIX_SORT(Sort, __blocked<N>)
  RADIX_SORT(SortDescending, __blocked<N>)
  RADIX_SORT(SortBlockedToStriped, __striped<Group::size>)
  RADIX_SORT(SortDescendingBlockedToStriped, __striped<Group::size>)
  template <class Order, class V> void sort(Key (&keys)[N], V (&values)[N], int first, int end) {
    for (int bit = first + Bits; bit < end; bit += Bits) {
      pass<__blocked<N>>(keys, values);
      __syncthreads();
    }
    pass<Order>(keys, values);
  }
  template <class Order, class V> void pass(Key (&keys)[N], V (&values)[N]) {
    int ranks[N];
    Rank(storage.counters).RankKeys(keys, ranks);
    scatter<Order>(storage.keys, keys, ranks);
    if (!std::is_same_v<V, NullType>) scatter<Order>(storage.values, values, ranks);
  }
  template <class Order, class Storage, class T> static void scatter(Storage& tile, T (&items)[N], int (&ranks)[N]) {
    __syncthreads();
    if (std::is_same_v<Order, __blocked<N>>) Exchange<T>(tile).ScatterToBlocked(items, ranks);
    else Exchange<T>(tile).ScatterToStriped(items, ranks);
  }
};

// Each round stores the runs, and merges pairs of them. The arguments after the operator describe a partial tile.
#define MERGE_SORT(Name) \
  template <class Op, class... Rest> void Name(Key (&keys)[N], Op op, Rest...) { NullType none[N]; sort(keys, none, op); } \
  template <class Op, class... Rest> void Name(Key (&keys)[N], Value (&values)[N], Op op, Rest...) { sort(keys, values, op); }
#define MERGE_SORTS \
  union TempStorage { Key keys[Group::size * N + 1]; Value values[Group::size * N + 1]; }; \
  MERGE_SORT(Sort) MERGE_SORT(StableSort) \
  template <class V, class Op> void sort(Key (&keys)[N], V (&values)[N], Op op) { \
    for (int round = 0; round < Log2<Group::size>::VALUE; ++round) { \
      int sources[N]; \
      EACH(i, N) sources[i] = __varying(i + op(keys[0], keys[i])); \
      merge(storage.keys, keys, sources); \
      if (!std::is_same_v<V, NullType>) merge(storage.values, values, sources); \
    } \
  } \
  template <class T> static void merge(T* cells, T (&items)[N], int (&sources)[N]) { \
    Group::sync(); \
    EACH(i, N) __scratch(cells)[Group::rank() * N + i] = items[i]; \
    Group::sync(); \
    EACH(i, N) items[i] = __scratch(cells)[sources[i]]; \
  }

template <class Key, int X, int N, class Value = NullType, int Y = 1, int Z = 1> struct BlockMergeSort {
  using Group = __block<X, Y, Z>;
  MERGE_SORTS
  COLLECTIVE(BlockMergeSort)
};

template <class Key, int N, int Width = __lanes, class Value = NullType, int Architecture = 0> struct WarpMergeSort {
  using Group = __warp<Width>;
  MERGE_SORTS
  COLLECTIVE(WarpMergeSort)
};

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

template <class T, int X, int N, int Bins, BlockHistogramAlgorithm Algorithm = BLOCK_HISTO_SORT, int Y = 1, int Z = 1, int Architecture = 0>
struct BlockHistogram {
  using Group = __block<X, Y, Z>;
  using Sort = BlockRadixSort<T, X, N, NullType, 4, true, BLOCK_SCAN_WARP_SCANS, 1, Y, Z>;
  struct Runs { __edges<T, Group> edges; unsigned starts[Bins], ends[Bins]; };
  union Sorted { typename Sort::TempStorage sort; Runs runs; };
  using TempStorage = std::conditional_t<Algorithm == BLOCK_HISTO_SORT, Sorted, NullType>;
  COLLECTIVE(BlockHistogram)
  template <class Count> void InitHistogram(Count* counts) { for (int bin = Group::rank(); bin < Bins; bin += Group::size) counts[bin] = 0; }
  template <class Count> void Histogram(T (&items)[N], Count* counts) { InitHistogram(counts); __syncthreads(); Composite(items, counts); }
  template <class Count> void Composite(T (&items)[N], Count* counts) {
    if (Algorithm == BLOCK_HISTO_ATOMIC) {
      EACH(i, N) atomicAdd_block(counts + items[i], 1);
      return;
    }
    Sort(storage.sort).Sort(items);
    __syncthreads();
    for (int bin = Group::rank(); bin < Bins; bin += Group::size) __scratch(storage.runs.starts)[bin] = __scratch(storage.runs.ends)[bin] = 0;
    __syncthreads();
    T before;
    storage.runs.edges.template pass<true, false>(items, before, before);
    __syncthreads();
    for (int bin = Group::rank(); bin < Bins; bin += Group::size) counts[bin] += __scratch(storage.runs.ends)[bin] - __scratch(storage.runs.starts)[bin];
  }
};

}

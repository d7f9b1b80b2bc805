// Cooperative groups and fences, in terms of the built-in indices, barriers and shuffles.

dim3 __clusterDim() { return dim3(__cluster_size_x(), __cluster_size_y(), __cluster_size_z()); }
dim3 __clusterIdx() { return dim3(blockIdx.x / __cluster_size_x(), blockIdx.y / __cluster_size_y(), blockIdx.z / __cluster_size_z()); }
dim3 __clusterGridDimInClusters() { return dim3(gridDim.x / __cluster_size_x(), gridDim.y / __cluster_size_y(), gridDim.z / __cluster_size_z()); }
dim3 __clusterRelativeBlockIdx() { return dim3(blockIdx.x % __cluster_size_x(), blockIdx.y % __cluster_size_y(), blockIdx.z % __cluster_size_z()); }
unsigned __clusterRelativeBlockRank() { dim3 own = __clusterRelativeBlockIdx(); return (own.z * __cluster_size_y() + own.y) * __cluster_size_x() + own.x; }
unsigned __clusterSizeInBlocks() { return __cluster_size_x() * __cluster_size_y() * __cluster_size_z(); }

namespace cooperative_groups {

struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
  static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
  static dim3 group_dim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
  static dim3 dim_threads() { return group_dim(); }
};

struct cluster_group {
  struct arrival_token {};
  static void sync() { __sync_cluster(); }
  static arrival_token barrier_arrive() { __cluster_barrier_arrive(); return {}; }
  static void barrier_wait(arrival_token = {}) { __cluster_barrier_wait(); }
  static dim3 dim_blocks() { return __clusterDim(); }
  static dim3 dim_threads() { return dim3(__cluster_size_x() * blockDim.x, __cluster_size_y() * blockDim.y, __cluster_size_z() * blockDim.z); }
  static dim3 block_index() { return __clusterRelativeBlockIdx(); }
  static unsigned block_rank() { return __clusterRelativeBlockRank(); }
  static unsigned num_blocks() { return __clusterSizeInBlocks(); }
  static unsigned thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned size() { return num_blocks() * thread_block::size(); }
  static unsigned num_threads() { return size(); }
  template <class T> static T* map_shared_rank(T* address, int rank) { return (T*)__cluster_map_shared_rank(address, rank); }
};

struct grid_group {
  static void sync() { __sync_grid(); }
  static bool is_valid() { return true; }
  static size_t block_rank() { return ((size_t)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static size_t num_blocks() { return (size_t)gridDim.x * gridDim.y * gridDim.z; }
  static size_t thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static size_t size() { return num_blocks() * thread_block::size(); }
  static size_t num_threads() { return size(); }
  static dim3 block_index() { return thread_block::group_index(); }
  static dim3 group_dim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
  static dim3 dim_blocks() { return group_dim(); }
  static dim3 cluster_index() { return __clusterIdx(); }
  static dim3 dim_clusters() { return __clusterGridDimInClusters(); }
  static size_t num_clusters() { dim3 all = dim_clusters(); return (size_t)all.x * all.y * all.z; }
  static size_t cluster_rank() { dim3 own = cluster_index(), all = dim_clusters(); return ((size_t)own.z * all.y + own.y) * all.x + own.x; }
};

// Joins `size` neighbouring lanes, of which the caller is number `rank`.
void __sync_lanes(unsigned size, unsigned rank) {
  if (size >= warpSize) __syncwarp();
  else __sync_tile(((1ull << size) - 1) << (__lane_id() - rank));
}

template <unsigned Size, class Parent = void> struct thread_block_tile {
  // The thread's rank in the group that the tile was cut from, and that group's size.
  unsigned parent_rank, parent_size;
  thread_block_tile(unsigned rank, unsigned size) : parent_rank(rank), parent_size(size) {}
  template <class Other> thread_block_tile(thread_block_tile<Size, Other> tile) : parent_rank(tile.parent_rank), parent_size(tile.parent_size) {}
  // A tile of several warps joins more than a warp, and less than the block.
  static void sync() { if (Size > 32 && Size > warpSize) cooperative_groups::sync_warps(); else __sync_lanes(Size, thread_rank()); }
  static unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  unsigned meta_group_rank() const { return parent_rank / Size; }
  unsigned meta_group_size() const { return (parent_size + Size - 1) / Size; }
  template <class T> static T shfl(T value, int lane) { return __shfl(value, lane, Size); }
  template <class T> static T shfl_up(T value, int delta) { return __shfl_up(value, delta, Size); }
  template <class T> static T shfl_down(T value, int delta) { return __shfl_down(value, delta, Size); }
  template <class T> static T shfl_xor(T value, int lanes) { return __shfl_xor(value, lanes, Size); }
  static int any(int holds) { return __any(holds, Size); }
  static int all(int holds) { return __all(holds, Size); }
  static unsigned ballot(int holds) { return __ballot(holds, Size); }
  template <class T> static unsigned match_any(T value) { return __match_any_sync(~0u, value); }
};

// The block, or a tile whose size is given at run time.
struct thread_group {
  unsigned count, rank;
  bool is_block;
  thread_group(thread_block) : count(thread_block::size()), rank(thread_block::thread_rank()), is_block(true) {}
  template <unsigned Size, class Parent> thread_group(thread_block_tile<Size, Parent> tile) : count(Size), rank(tile.thread_rank()), is_block(false) {}
  template <class Lanes, class = decltype(Lanes::mask)> thread_group(Lanes lanes) : count(lanes.size()), rank(lanes.thread_rank()), is_block(false) {}
  thread_group(unsigned size, unsigned parent_rank) : count(size), rank(parent_rank % size), is_block(false) {}
  void sync() const { if (is_block) __syncthreads(); else __sync_lanes(count, rank); }
  unsigned thread_rank() const { return rank; }
  unsigned size() const { return count; }
  unsigned num_threads() const { return count; }
};

thread_block this_thread_block() { return {}; }
template <class Memory> thread_block this_thread_block(Memory&) { return {}; }
cluster_group this_cluster() { return {}; }
grid_group this_grid() { return {}; }
thread_block_tile<1> this_thread() { return {0, 1}; }
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent& parent) { return {parent.thread_rank(), parent.size()}; }
template <class Parent> thread_group tiled_partition(const Parent& parent, unsigned size) { return thread_group(size, parent.thread_rank()); }
template <class Group> void sync(const Group& group) { group.sync(); }
template <class Group> void synchronize(const Group& group) { group.sync(); }
template <class Group> auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group& group) { return group.size(); }

template <unsigned Size, class Parent, class T, class Op>
T reduce(const thread_block_tile<Size, Parent>&, T value, Op) { return __reduce_custom(value, Size); }
#define __REDUCTION(Op, function) template <class T> struct Op {}; \
  template <unsigned Size, class Parent, class T, class U> \
  T reduce(const thread_block_tile<Size, Parent>&, T value, Op<U>) { return function(value, Size); }
__REDUCTION(plus, __reduce_add)
__REDUCTION(less, __reduce_min)
__REDUCTION(greater, __reduce_max)
__REDUCTION(bit_and, __reduce_and)
__REDUCTION(bit_or, __reduce_or)
__REDUCTION(bit_xor, __reduce_xor)

}

namespace cuda {

enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread = 10 };
template <class Order> void atomic_thread_fence(Order, thread_scope scope = thread_scope_system) {
  if (scope == thread_scope_system) __threadfence_system();
  else if (scope == thread_scope_device) __threadfence();
  else if (scope == thread_scope_block) __threadfence_block();
}

}

namespace std {
template <class Order> void atomic_thread_fence(Order) { __threadfence_system(); }
template <class Order> void atomic_signal_fence(Order) {}
}

// Cooperative groups, in terms of the built-in indices, barriers and shuffles.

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

struct grid_group {
  static void sync() { __syncthreads(); }
  static bool is_valid() { return true; }
  static size_t block_rank() { return ((size_t)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static size_t num_blocks() { return (size_t)gridDim.x * gridDim.y * gridDim.z; }
  static size_t thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static size_t size() { return num_blocks() * thread_block::size(); }
  static size_t num_threads() { return size(); }
  static dim3 block_index() { return thread_block::group_index(); }
  static dim3 group_dim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
  static dim3 dim_blocks() { return group_dim(); }
};

template <unsigned Size, class Parent = void> struct thread_block_tile {
  // A tile of several warps joins more than a warp, and less than the block.
  static void sync() { if (Size <= 32) __syncwarp(); else cooperative_groups::sync_warps(); }
  static unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
  static unsigned meta_group_rank() { return thread_block::thread_rank() / Size; }
  static unsigned meta_group_size() { return (thread_block::size() + Size - 1) / Size; }
  template <class T> static T shfl(T value, int lane) { return __shfl(value, lane, Size); }
  template <class T> static T shfl_up(T value, int delta) { return __shfl_up(value, delta, Size); }
  template <class T> static T shfl_down(T value, int delta) { return __shfl_down(value, delta, Size); }
  template <class T> static T shfl_xor(T value, int lanes) { return __shfl_xor(value, lanes, Size); }
  template <class T> static T combine(T value) { if (Size == 32) return __reduce_tile(value); else return __shfl_xor(value, 1, Size); }
  static int any(int holds) { return combine(holds); }
  static int all(int holds) { return combine(holds); }
  static unsigned ballot(int holds) { return combine(holds); }
  thread_block_tile() = default;
  template <class Other> thread_block_tile(thread_block_tile<Size, Other>) {}
};

// The block, or a tile whose size is given at run time.
struct thread_group {
  unsigned count;
  bool is_block;
  thread_group(thread_block) : count(thread_block::size()), is_block(true) {}
  template <unsigned Size, class Parent> thread_group(thread_block_tile<Size, Parent>) : count(Size), is_block(false) {}
  explicit thread_group(unsigned size) : count(size), is_block(false) {}
  void sync() const { if (is_block) __syncthreads(); else __syncwarp(); }
  unsigned thread_rank() const { return is_block ? thread_block::thread_rank() : thread_block::thread_rank() % count; }
  unsigned size() const { return count; }
  unsigned num_threads() const { return count; }
};

thread_block this_thread_block() { return {}; }
template <class Memory> thread_block this_thread_block(Memory&) { return {}; }
grid_group this_grid() { return {}; }
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent&) { return {}; }
template <class Parent> thread_group tiled_partition(const Parent&, unsigned size) { return thread_group(size); }
template <class Group> void sync(const Group& group) { group.sync(); }
template <class Group> void synchronize(const Group& group) { group.sync(); }
template <class Group> auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group& group) { return group.size(); }

template <class T> struct plus {};
template <class T> struct less {};
template <class T> struct greater {};
template <class T> struct bit_and {};
template <class T> struct bit_or {};
template <class T> struct bit_xor {};
template <unsigned Size, class Parent, class T, class Op>
T reduce(const thread_block_tile<Size, Parent>& tile, T value, Op) { return tile.combine(value); }

}

// What joins threads, and what only looks as if it did.
#include <cooperative_groups.h>
#include <cub/cub.cuh>
#include <cuda/barrier>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

#define REVERSE(name, ...)                                               \
  __global__ void __launch_bounds__(128) name(float* a, unsigned bar) {  \
    __shared__ float row[128], spare[128];                               \
    unsigned t = threadIdx.x, bits = 0;                                  \
    row[t] = a[t];                                                       \
    __VA_ARGS__;                                                         \
    a[t] = row[127 - t] + bits;                                          \
  }                                                                      \
  void run_##name(float* a) { name<<<1024, 128>>>(a, 0); }

REVERSE(commit, __pipeline_memcpy_async(&spare[t], &a[t], 4); __pipeline_commit(); __pipeline_wait_prior(0))  //! error: missing-barrier
REVERSE(fence, __threadfence_block())  //! error: missing-barrier
REVERSE(library_fence, cuda::atomic_thread_fence(cuda::memory_order_seq_cst, cuda::thread_scope_block))  //! error: missing-barrier
REVERSE(standard_fence, cuda::std::atomic_thread_fence(cuda::std::memory_order_seq_cst))  //! error: missing-barrier
REVERSE(proxy_fence, cuda::ptx::fence_proxy_async())  //! error: missing-barrier
REVERSE(member_bar, asm volatile("membar.cta;" ::: "memory"))  //! error: missing-barrier
REVERSE(init_fence, asm volatile("fence.mbarrier_init.release.cluster;"))  //! error: missing-barrier
REVERSE(groups, asm volatile("cp.async.commit_group;\n" "cp.async.wait_group %0;" ::"n"(0)))  //! error: missing-barrier
REVERSE(matrix_wait, asm volatile("wgmma.wait_group.sync.aligned 0;"))  //! error: missing-barrier
REVERSE(init, asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; // a barrier\n" ::"r"(bar)))  //! error: missing-barrier
REVERSE(arrive, asm volatile("{ .reg .b64 s; mbarrier.arrive.shared.b64 s, [%0]; }" ::"r"(bar)))  //! error: missing-barrier
REVERSE(rotate, bits = cuda::std::rotl(t, 3))  //! error: missing-barrier
REVERSE(ranks, bits = cg::this_cluster().block_rank())  //! error: missing-barrier //! error: global-race
REVERSE(scan, bits = cg::inclusive_scan(cg::tiled_partition<32>(cg::this_thread_block()), t))  //! error: missing-barrier
REVERSE(active, cg::coalesced_threads().sync())  //! error: missing-barrier
REVERSE(warp_bar, asm volatile("bar.warp.sync -1;"))  //! error: missing-barrier

REVERSE(named, asm volatile("bar.sync 1, 128;"))
REVERSE(predicated, asm volatile("{\n.reg .pred p;\nsetp.eq.u32 p, %0, 0;\n@p barrier.sync 1;\n}" ::"r"(bar)))
REVERSE(waits, asm volatile("{\n.reg .pred p;\nAGAIN:mbarrier.try_wait.parity.shared::cta.b64 p, [%0], 0;\n@!p bra AGAIN;\n}" ::"r"(bar)))
REVERSE(raw, asm volatile(R"(bar.sync 0;)"))
REVERSE(hidden_text, asm volatile(FROM_ANOTHER_HEADER))
REVERSE(object, __shared__ cuda::barrier<cuda::thread_scope_block> gate; gate.arrive_and_wait())
REVERSE(collective, using Sum = cub::BlockReduce<int, 128>; __shared__ Sum::TempStorage room; bits = Sum(room).Sum(t))
REVERSE(cluster, cg::this_cluster().sync())
REVERSE(wide_tile, cg::tiled_partition<128>(cg::this_thread_block()).sync())
REVERSE(unknown, from_another_header())

__device__ void wait_for(unsigned bar) { asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.b64 p, [%0], 0; }" ::"r"(bar)); }
__device__ void arrive_at(unsigned bar) { asm volatile("mbarrier.arrive.b64 _, [%0];" ::"r"(bar)); }

// The consumers come first in the text, and wait for the producers' arrival.
__global__ void handover(float* a, unsigned bar) {
  __shared__ float row[64];
  if (threadIdx.x < 64) {
    wait_for(bar);
    a[threadIdx.x] = row[threadIdx.x];
    arrive_at(bar + 8);
  } else {
    row[threadIdx.x - 64] = a[threadIdx.x];
    arrive_at(bar);
  }
}

__global__ void nested_tiles(const float* in, float* out) {
  __shared__ float first[4][4];
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
  cg::thread_block_tile<8> eight = cg::tiled_partition<8>(warp);
  if (eight.thread_rank() == 0) first[warp.meta_group_rank()][eight.meta_group_size() - 1 - eight.meta_group_rank()] = in[threadIdx.x];
  __syncthreads();
  cg::thread_group four = cg::tiled_partition(eight, 4);
  out[threadIdx.x] = first[threadIdx.x % 16 / 4][four.thread_rank()];
}

__global__ void tiles(float* a) {
  __shared__ float s[128];
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  s[threadIdx.x] = a[threadIdx.x];
  tile.sync();
  a[threadIdx.x] = s[threadIdx.x ^ 7];
  a[128 + threadIdx.x] = s[threadIdx.x ^ 8];  //! error: missing-barrier
}

void run(float* a) {
  handover<<<1024, 128>>>(a, 0);
  nested_tiles<<<1024, 128>>>(a, a);
  tiles<<<1024, 128>>>(a);
}

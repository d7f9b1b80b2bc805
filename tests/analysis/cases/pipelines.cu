// Asynchronous copies: each needs its own thread's wait, and then a barrier before another thread reads it.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>
namespace cg = cooperative_groups;

#define STAGED(name, ...)                                              \
  __global__ void name(const float4* in, float* out, int n, int few) { \
    __shared__ float4 tile[3][128];                                    \
    int t = threadIdx.x;                                               \
    float sum = 0.0f;                                                  \
    __VA_ARGS__;                                                       \
    out[blockIdx.x * 128 + t] = sum;                                   \
  }                                                                    \
  void run_##name(const float4* in, float* out, int n, int few) { name<<<1024, 128>>>(in, out, n, few); }
#define COPY(stage, k) __pipeline_memcpy_async(&tile[stage][t], &in[(k) * 128 + t], 16)
#define COMMIT __pipeline_commit()
#define WAIT(pending) __pipeline_wait_prior(pending)
#define SYNC __syncthreads()
#define USE(stage) { float4 v = tile[stage][127 - t]; sum += v.x + v.y + v.z + v.w; }
#define USE_OWN(stage) { float4 v = tile[stage][t]; sum += v.x + v.y + v.z + v.w; }
#define FILL for (int s = 0; s < 2; ++s) { COPY(s, s); COMMIT; }

STAGED(once, COPY(0, 0); COMMIT; WAIT(0); SYNC; USE(0))
STAGED(own, COPY(0, 0); COMMIT; WAIT(0); USE_OWN(0))
STAGED(own_early, COPY(0, 0); COMMIT; USE_OWN(0))  //! error: missing-async-wait
STAGED(barrier_alone, COPY(0, 0); COMMIT; SYNC; USE(0))  //! error: missing-async-wait
STAGED(uncommitted, COPY(0, 0); WAIT(0); SYNC; USE(0))  //! error: missing-async-wait
STAGED(wait_alone, COPY(0, 0); COMMIT; WAIT(0); USE(0))  //! error: missing-barrier
STAGED(barrier_first, COPY(0, 0); COMMIT; SYNC; WAIT(0); USE(0))  //! error: missing-barrier
STAGED(one_waits, COPY(0, 0); COMMIT; if (t == 0) WAIT(0); SYNC; USE(0))  //! error: missing-async-wait
STAGED(unknown_count, COPY(0, 0); COMMIT; WAIT((int)out[0]); SYNC; USE(0))  //! unchecked //! error: global-race
STAGED(unknown_wait, COPY(0, 0); COMMIT; if (out[0] > 0.0f) WAIT(0); SYNC; USE(0))  //! error: global-race
STAGED(hidden_wait, COPY(0, 0); COMMIT; from_another_header(); SYNC; USE(0))
STAGED(overwrites, tile[0][t] = in[t]; SYNC; USE(0); COPY(0, 1); COMMIT; WAIT(0))  //! error: missing-barrier

STAGED(three, FILL for (int k = 0; k < n; ++k) { WAIT(1); SYNC; if (k + 2 < n) COPY((k + 2) % 3, k + 2); COMMIT; USE(k % 3) })
STAGED(too_deep, FILL for (int k = 0; k < n; ++k) { WAIT(2); SYNC; if (k + 2 < n) COPY((k + 2) % 3, k + 2); COMMIT; USE(k % 3) })  //! error: missing-async-wait
// The last rounds commit nothing, so the last copy stays in the newest group.
STAGED(short_tail, FILL for (int k = 0; k < n; ++k) { WAIT(1); SYNC; if (k + 2 < n) { COPY((k + 2) % 3, k + 2); COMMIT; } USE(k % 3) })  //! error: missing-async-wait
STAGED(drained_tail, FILL for (int k = 0; k < n; ++k) { if (k + 1 < n) WAIT(1); else WAIT(0); SYNC; if (k + 2 < n) { COPY((k + 2) % 3, k + 2); COMMIT; } USE(k % 3) })
#define STEADY FILL for (int k = 2; k < n; ++k) { WAIT(1); SYNC; COPY(k % 3, k); COMMIT; USE((k + 1) % 3) }
STAGED(epilogue, STEADY WAIT(0); SYNC; USE((n - 2) % 3) USE((n - 1) % 3))
STAGED(early_epilogue, STEADY WAIT(1); SYNC; USE((n - 1) % 3))  //! error: missing-async-wait
#define RING(pending) FILL int to = 2, from = 0; for (int k = 0; k < n; ++k) { WAIT(pending); SYNC; COPY(to, k + 2); COMMIT; USE(from) to = (to + 1) % 3; if (++from == 3) from = 0; }
STAGED(ring, RING(1))
STAGED(deep_ring, RING(2))  //! error: missing-async-wait

// The arms run side by side: the last copy starts after the last read of its stage.
STAGED(specialized, if (t < 32) { COPY(0, 0); COMMIT; WAIT(0); } SYNC; if (t < 32) { SYNC; COPY(0, 1); COMMIT; } else { if (t >= 96) USE(0) SYNC; } WAIT(0))  //! unchecked //! warning: divergent-barrier

#define BLOCK auto block = cg::this_thread_block()
STAGED(group, BLOCK; cg::memcpy_async(block, tile[0], in, 2048); cg::wait(block); USE(0))
STAGED(group_early, BLOCK; cg::memcpy_async(block, tile[0], in, 2048); block.sync(); USE(0))  //! error: missing-async-wait
#define TWO BLOCK; cg::memcpy_async(block, tile[0], 128, in, 128); cg::memcpy_async(block, tile[1], 128, in + 128, 128); cg::wait_prior<1>(block)
STAGED(group_prior, TWO; USE(0))
STAGED(group_newest, TWO; USE(1))  //! error: missing-async-wait
STAGED(group_bytes, BLOCK; cg::memcpy_async(block, (char*)tile[0], (const char*)in, 2048); block.sync(); USE(0))  //! error: missing-async-wait

#define PIPE auto pipe = cuda::make_pipeline(); for (int s = 0; s < 2; ++s) { pipe.producer_acquire(); \
  cuda::memcpy_async(&tile[s][t], &in[128 * s + t], cuda::aligned_size_t<16>(16), pipe); pipe.producer_commit(); }
STAGED(oldest, PIPE pipe.consumer_wait(); SYNC; USE(0) pipe.consumer_release(); pipe.consumer_wait(); SYNC; USE(1))
STAGED(not_oldest, PIPE pipe.consumer_wait(); SYNC; USE(1))  //! error: missing-async-wait
STAGED(thread_scope, PIPE cuda::pipeline_consumer_wait_prior<0>(pipe); USE(1))  //! error: missing-barrier
#define SHARED_PIPE BLOCK; __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state; auto pipe = cuda::make_pipeline(block, &state); \
  pipe.producer_acquire(); cuda::memcpy_async(block, tile[0], in, sizeof(tile[0]), pipe); pipe.producer_commit()
STAGED(block_scope, SHARED_PIPE; pipe.consumer_wait(); USE(0) pipe.consumer_release())
STAGED(block_scope_early, SHARED_PIPE; SYNC; USE(0))  //! error: missing-async-wait

#define GATE __shared__ cuda::barrier<cuda::thread_scope_block> gate; if (t == 0) init(&gate, blockDim.x); SYNC
STAGED(gated, GATE; cuda::memcpy_async(&tile[0][t], &in[t], 16, gate); gate.arrive_and_wait(); USE(0))  //! checked
STAGED(split_gate, GATE; cuda::memcpy_async(&tile[0][t], &in[t], 16, gate); gate.wait(gate.arrive()); USE(0))  //! unchecked
STAGED(gate_late, GATE; cuda::memcpy_async(&tile[0][t], &in[t], 16, gate); SYNC; USE(0) gate.arrive_and_wait())  //! error: missing-async-wait
STAGED(other_gate, GATE; COPY(0, 0); gate.arrive_and_wait(); USE(0))  //! error: missing-async-wait
#define BULK GATE; if (t == 0) { cuda::device::memcpy_async_tx(tile[0], in, cuda::aligned_size_t<16>(2048), gate); cuda::device::barrier_expect_tx(gate, 2048); }
STAGED(bulk, BULK gate.arrive_and_wait(); USE(0))  //! checked
STAGED(bulk_early, BULK WAIT(0); SYNC; USE(0))  //! error: missing-async-wait

#define PTX_COPY asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((unsigned)__cvta_generic_to_shared(&tile[0][t])), "l"(in + t), "r"(t < n ? 16 : 0))
STAGED(wait_all, PTX_COPY; asm volatile("cp.async.wait_all;"); SYNC; USE(0))  //! checked
STAGED(bulk_wait, PTX_COPY; asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"); SYNC; USE(0))  //! error: missing-async-wait
STAGED(product_commit, PTX_COPY; asm volatile("wgmma.commit_group.sync.aligned; cp.async.wait_group 0;"); SYNC; USE(0))  //! error: missing-async-wait

// Each side of a copy is judged as any access is.
__global__ void turn(const float* in, float* out, int n) {
  __shared__ float rows[32][33], columns[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  __pipeline_memcpy_async(&rows[y][x], &in[x * n + y], sizeof(float));  //! found: uncoalesced-access
  __pipeline_memcpy_async(&columns[x][y], &in[(32 + y) * n + x], sizeof(float));  //! warning: bank-conflict
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[y * 32 + x] = rows[x][y] + columns[y][x];
}

void run(const float* in, float* out) { turn<<<1024, dim3(32, 32)>>>(in, out, 1024); }

// No launch gives its block, but every shape has the same first warp.
__global__ void by_rank(const float* in, float* out) {
  __shared__ float row[256];
  int t = threadIdx.y * blockDim.x + threadIdx.x;
  __pipeline_memcpy_async(&row[t], &in[t], 4);
  __pipeline_commit();
  out[t] = row[t];  //! error: missing-async-wait
}

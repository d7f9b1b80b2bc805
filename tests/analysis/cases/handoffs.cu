// Shared memory that changes hands through mbarriers and bulk copies.

namespace ptx = cuda::ptx;
#define AT(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define INIT(barrier, count) ptx::mbarrier_init(&barrier, count)
#define ARRIVE(barrier) ptx::mbarrier_arrive(&barrier)
#define EXPECT(barrier, bytes) asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::AT(&barrier), "r"(bytes))
#define WAIT(barrier, parity) while (!ptx::mbarrier_try_wait_parity(&barrier, parity)) {}
#define LOAD(to, barrier) ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, to, in, 512, &barrier)
#define STORE(from) ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, from, 512)
#define COMMIT asm volatile("cp.async.bulk.commit_group;")
#define DRAIN(pending) asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(pending))
#define SYNC __syncthreads()

// Four warps use the tiles, and a fifth may fetch them.
#define KERNEL(name, threads, ...) \
  __global__ void name(const float* in, float* out, int n) { \
    __shared__ float tile[3][128]; \
    __shared__ unsigned long long full[3], empty[3]; \
    int t = threadIdx.x; \
    float sum = 0.0f; \
    if (t < 3) { INIT(full[t], 1); INIT(empty[t], 128); } \
    SYNC; \
    __VA_ARGS__ \
    out[4096 + t] = sum; \
  } \
  void run_##name(const float* in, float* out, int n) { name<<<1, threads>>>(in, out, n); }
#define FETCH(stage) { EXPECT(full[stage], 512); LOAD(tile[stage], full[stage]); }
#define USE(stage) sum += tile[stage][127 - t];
#define ROUNDS for (int k = 0; k < n; ++k)

KERNEL(once, 128, if (t == 0) FETCH(0) WAIT(full[0], 0) USE(0))  //! checked
KERNEL(wrong_parity, 128, if (t == 0) FETCH(0) SYNC; WAIT(full[0], 1) USE(0))  //! error: missing-async-wait
KERNEL(other_barrier, 128, if (t == 0) { FETCH(0) FETCH(1) } WAIT(full[0], 0) USE(1))  //! error: missing-async-wait
KERNEL(one_waits, 128, if (t == 0) { FETCH(0) WAIT(full[0], 0) } SYNC; USE(0))  //! checked
KERNEL(one_waits_alone, 128, if (t == 0) { FETCH(0) WAIT(full[0], 0) } USE(0))  //! error: missing-async-wait

KERNEL(in_turn, 128, ROUNDS { if (t == 0) FETCH(0) WAIT(full[0], k & 1) USE(0) SYNC; })  //! checked
KERNEL(stale_parity, 128, ROUNDS { if (t == 0) FETCH(0) WAIT(full[0], 0) USE(0) SYNC; })  //! unchecked
KERNEL(refilled, 128, if (t == 0) FETCH(0) WAIT(full[0], 0) USE(0) if (t == 0) { EXPECT(full[1], 512); LOAD(tile[0], full[1]); })  //! error: missing-barrier

// A producer and its consumers, in either order in the text.
#define PRODUCER(wait) ROUNDS { wait FETCH(k % 3) }
#define CONSUMER(before, after) ROUNDS { WAIT(full[k % 3], k / 3 & 1) before USE(k % 3) after }
#define FREE WAIT(empty[k % 3], k / 3 & 1 ^ 1)
#define RELEASE ARRIVE(empty[k % 3]);
KERNEL(roles, 160, if (t == 128) { PRODUCER(FREE) } else if (t < 128) { CONSUMER(, RELEASE) })  //! checked
KERNEL(consumers_first, 160, if (t < 128) { CONSUMER(, RELEASE) } else if (t == 128) { PRODUCER(FREE) })  //! checked
KERNEL(early_release, 160, if (t == 128) { PRODUCER(FREE) } else if (t < 128) { CONSUMER(RELEASE, ) })  //! error: missing-barrier //! says: mbarrier
KERNEL(no_release, 160, if (t == 128) { PRODUCER(FREE) } else if (t < 128) { CONSUMER(, ) })  //! unchecked
#define NEXT if (++stage == 3) { stage = 0; phase ^= 1; }
KERNEL(flipped, 160, int stage = 0, phase = 0; if (t == 128) ROUNDS { WAIT(empty[stage], phase ^ 1) FETCH(stage) NEXT } else if (t < 128) ROUNDS { WAIT(full[stage], phase) USE(stage) ARRIVE(empty[stage]); NEXT })  //! checked

// One lane may signal for its warp. Without `__syncwarp()` that is no finding, and no proof.
#define BY_WARP(join) if (t == 0) INIT(empty[0], 4); SYNC; if (t < 128) { tile[0][t] = in[t]; join; if (t % 32 == 0) ARRIVE(empty[0]); } else { WAIT(empty[0], 0) sum = tile[0][t - 100]; }
KERNEL(by_warp, 160, BY_WARP(__syncwarp()))  //! checked
KERNEL(in_lockstep, 160, BY_WARP())  //! unchecked

// An arrival and a wait that stand apart order only what is outside them.
#define GATE __shared__ cuda::barrier<cuda::thread_scope_block> gate; if (t == 0) init(&gate, 128); SYNC;
KERNEL(split, 128, GATE tile[0][t] = in[t]; auto token = gate.arrive(); gate.wait(token); USE(0))  //! checked
KERNEL(between, 128, GATE auto token = gate.arrive(); tile[0][t] = in[t]; gate.wait(token); USE(0))  //! error: missing-barrier

KERNEL(tested_once, 128, if (t == 0) FETCH(0) ptx::mbarrier_try_wait_parity(&full[0], 0); USE(0))  //! unchecked
KERNEL(not_initialised, 128, if (t == 0) { INIT(full[0], 1); FETCH(0) } WAIT(full[0], 0) USE(0))  //! unchecked
KERNEL(loaded_stage, 128, int stage = in[0]; if (t == 0) FETCH(stage) WAIT(full[stage], 0) USE(stage))  //! unchecked
KERNEL(multicast, 128, if (t == 0) { EXPECT(full[0], 512); ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, 512, full, 3); } WAIT(full[0], 0) USE(0))  //! unchecked

// A bulk store reads its source until its thread has committed it and waited.
#define FILL(stage) tile[stage][t] = in[128 * k + t];
KERNEL(stored, 128, ROUNDS { FILL(0) SYNC; if (t == 0) { STORE(tile[0]); COMMIT; DRAIN(0); } SYNC; })  //! checked
KERNEL(two_stores, 128, ROUNDS { FILL(k % 2) SYNC; if (t == 0) { STORE(tile[k % 2]); COMMIT; DRAIN(1); } SYNC; })  //! checked
KERNEL(unfilled, 128, ROUNDS { FILL(0) if (t == 0) { STORE(tile[0]); COMMIT; DRAIN(0); } SYNC; })  //! error: missing-barrier
KERNEL(uncommitted, 128, ROUNDS { FILL(0) SYNC; if (t == 0) { STORE(tile[0]); DRAIN(0); } SYNC; })  //! error: missing-async-wait //! says: may not have read
KERNEL(left_pending, 128, ROUNDS { FILL(0) SYNC; if (t == 0) { STORE(tile[0]); COMMIT; DRAIN(1); } SYNC; })  //! error: missing-async-wait
KERNEL(waits_alone, 128, ROUNDS { FILL(0) SYNC; if (t == 0) { STORE(tile[0]); COMMIT; DRAIN(0); } })  //! error: missing-async-wait

// Only the tensor map holds the size of these copies.
#define BOX(stage) asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];" ::AT(tile[stage]), "l"(in), "r"(k), AT(&full[0]));
#define SPIN(parity) asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra AGAIN; }" ::AT(&full[0]), "r"(parity));
KERNEL(boxes, 128, ROUNDS { if (t == 0) { EXPECT(full[0], 1024); BOX(0) BOX(1) } SPIN(k % 2) USE(0) USE(1) SYNC; })  //! checked

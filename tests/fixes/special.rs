//! Fixes of code that the simulator cannot run: asynchronous copies, and matrix operations. A fix's own trial
//! run interprets them, and the results are compiled.

use crate::simulator::assert_compiles;
use crate::support::{Project, Ran};

const COPIES: &str = r#"
#define COPY(to, from) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from))
#define AWAIT() asm volatile("cp.async.wait_all;" ::: "memory")
template <int WIDTH>
__global__ void flip(const float* in, float* out) {
  alignas(16) __shared__ float tile[32][WIDTH + 4];
  const int row = threadIdx.x / 2, first = threadIdx.x % 2 * (WIDTH / 2);
  const unsigned to = __cvta_generic_to_shared(tile) + (row * (WIDTH + 4) + first) * 4;
  for (int j = 0; j < WIDTH / 2; j += 4) {
    COPY(to + j * 4, &in[(blockIdx.x * 32 + row) * WIDTH + first + j]);
  }
  AWAIT();
  __syncthreads();
  for (int r = 0; r < 32; ++r) out[(blockIdx.x * 32 + r) * 64 + threadIdx.x] = tile[31 - r][threadIdx.x];
}
void run(float* in, float* out, int n) {
  flip<64><<<n, 64>>>(in, out);
  flip<128><<<n, 64>>>(in, out);
}
"#;

const FRAGMENTS: &str = "
#include <mma.h>
using namespace nvcuda;
constexpr int SIDE = 64;
__global__ void square(const half* a, float* c) {
  __shared__ half tile[16][SIDE];
  for (int r = 0; r < 16; ++r) tile[r][threadIdx.x] = a[r * SIDE + threadIdx.x];
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);
  for (int k = 0; k < SIDE; k += 16) {
    wmma::load_matrix_sync(left, &tile[0][k], SIDE);
    wmma::load_matrix_sync(right, &tile[0][k], SIDE);
    wmma::mma_sync(sum, left, right, sum);
  }
  wmma::store_matrix_sync(c + threadIdx.x / 32 * 256, sum, 16, wmma::mem_row_major);
}
void run(half* a, float* c) { square<<<1, 64>>>(a, c); }
";

const MATRICES: &str = r#"
#define COPY(to, from) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from))
__global__ void sum(const uint4* in, unsigned* out) {
  alignas(16) __shared__ short tile[128][16];
  const int t = threadIdx.x;
  const unsigned start = __cvta_generic_to_shared(tile);
  COPY(start + t / 2 * 32 + (t % 2 ? 16 : 0), in + t);
  asm volatile("cp.async.wait_all;" ::: "memory");
  __syncthreads();
  unsigned total = 0, a, b, c, d;
  for (int i = 0; i < 8; ++i) {
    const unsigned row = __cvta_generic_to_shared(&tile[i * 16 + t % 16][t % 32 / 16 * 8]);
    asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(row));
    total += a + b + c + d;
  }
  out[t] = total;
}
void run(uint4* in, unsigned* out) { sum<<<1, 256>>>(in, out); }
"#;

fn fix(id: &str, text: &str) -> (Ran, String) {
    let project = Project::new(&[("a.cu", text)]);
    let ran = project.run(&["fix", "a.cu", "--fix", id]);
    assert_compiles(&project, "a.cu");
    (ran, project.read("a.cu"))
}

#[test]
fn lanes_take_asynchronous_copies_in_turn() {
    let (ran, text) = fix("interleave-elements", COPIES);
    assert!(ran.status == 0 && text.contains("const int turns = (WIDTH / 2 + 3) / 4;"), "{ran:?}{text}");
}

#[test]
fn a_copy_stays_with_a_lane_that_may_await_it_alone() {
    for (old, new, reason) in [
        ("  __syncthreads();", "  tile[row][first] += 1;\n  __syncthreads();", "may use its own copies"),
        ("  AWAIT();", "  if (row < 9) AWAIT();", "only some threads commit or await"),
        ("  for (int j", "  if (row != 3) for (int j", "only some threads reach"),
        ("to + j * 4,", "to + j / 8 * 32,", "may touch what another writes"),
    ] {
        let (ran, _) = fix("interleave-elements", &COPIES.replace(old, new));
        assert!(ran.status == 1 && ran.stderr.contains(reason), "{new}: {ran:?}");
    }
}

#[test]
fn the_addresses_that_assembly_takes_are_swizzled() {
    let (ran, text) = fix("swizzle-shared-array", MATRICES);
    for swizzled in ["offset / 128 % 8 * 16", "COPY(tile_swizzled(start + ", r#""r"(tile_swizzled(row))"#] {
        assert!(ran.status == 0 && text.contains(swizzled), "{ran:?}{text}");
    }
    // The instruction adds to its operand, and so would leave the piece that was swizzled.
    let (ran, _) = fix("swizzle-shared-array", &MATRICES.replace("[%0], [%1]", "[%0 + 16], [%1]"));
    assert!(ran.status == 1 && ran.stderr.contains("would split"), "{ran:?}");
}

#[test]
fn a_leading_dimension_grows_with_its_rows() {
    let padded = FRAGMENTS.replace("[SIDE]", "[SIDE + 8]").replace("k], SIDE", "k], SIDE + 8");
    assert_eq!(fix("pad-shared-array", FRAGMENTS).1, padded);
    for (new, reason) in [("k], 64", "in its own way"), ("k], SIDE / 2", "across its rows")] {
        let (ran, _) = fix("pad-shared-array", &FRAGMENTS.replace("k], SIDE", new));
        assert!(ran.status == 1 && ran.stderr.contains(reason), "{new}: {ran:?}");
    }
}

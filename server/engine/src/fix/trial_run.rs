//! Interprets each launch of a kernel before and after a fix, and refuses the fix if they are seen to differ.

use warplens_fixes::{FixId, Gain};
use warplens_interpreter::{Comparison, Latitude, Version};
use warplens_warp::LaunchShape;

use super::verify::successors;
use crate::model::{Analysis, Fix, Run};

/// What a fix may change. Nothing if it is meant to change the results, as a local repair is.
pub(super) fn latitude(fix: &Fix, gain: Gain) -> Option<Latitude> {
    use FixId::*;
    let changes_results = matches!(gain, Gain::Defect | Gain::Finding);
    let keeps_blocks = matches!(
        fix.id,
        TileLoop
            | TransposeThroughTile
            | PadSharedArray
            | SwizzleSharedArray
            | VectorizeAccess
            | StageRecords
            | InterleaveElements
    );
    (!changes_results).then(|| Latitude {
        reorders_sums: matches!(fix.id, ParallelizeLoop | GridStrideLoop),
        reads_more: fix.id == TileLoop && !fix.is_safe(),
        crosses_blocks: !keeps_blocks,
        needs_whole_blocks: fix.id == InterleaveElements && !fix.is_safe(),
    })
}

pub(super) fn require_same_results(
    before: &Analysis,
    after: &Analysis,
    kernel: &Run,
    latitude: Latitude,
) -> Result<(), String> {
    let mut pairs = successors(before, after, kernel);
    // The budget may not last for all, so the finding's own run goes first.
    pairs.sort_by_key(|(old, _)| (&old.kernel.instance, &old.shape) != (&kernel.kernel.instance, &kernel.shape));
    let Some((first, _)) = pairs.first() else { return Ok(()) };
    let mut comparison = Comparison::new(&first.kernel, latitude, kernel.gpu().warp_size());
    for (old, new) in &pairs {
        let [new] = &new[..] else { continue };
        let shapes = [old, new].map(|run| shape_of(run));
        let [old, new] =
            [(old, &shapes[0]), (new, &shapes[1])].map(|(run, shape)| Version { kernel: &run.kernel, shape });
        comparison.refute(old, new).map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// A block that the launch does not give is the one that was stated, or guessed, for the analysis.
fn shape_of(run: &Run) -> LaunchShape {
    let shape = LaunchShape::clone(&run.shape);
    let is_stated = shape.annotated_block.is_some() && shape.known_block().is_none();
    LaunchShape {
        block: shape.block.clone().filter(|_| !is_stated),
        annotated_block: Some(run.facts().block.dims),
        ..shape
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vfs::Source;
    use crate::{Engine, Request, Settings};

    const REVERSE: &str = "
        __device__ float2 pair(float x) { return make_float2(x, -x); }
        __global__ void reverse(const float* in, float* out, int* total, int n) {
            __shared__ float tile[64];
            int t = threadIdx.x, i = blockIdx.x * 64 + t;
            tile[t] = i < n ? in[i] : 0.0f;
            __syncthreads();
            float sum = pair(tile[63 - t]).y;
            for (int step = 1; step < 32; step *= 2) sum += __shfl_xor_sync(~0u, sum, step);
            if (i >= n) return;
            switch (t % 3) { case 0: sum += 1; case 1: sum *= 2; break; default: sum = 0; }
            out[i] = sum;
            atomicAdd(total, t);
        }
        void run(float* in, float* out, int* total, int n) { reverse<<<(n + 63) / 64, 64>>>(in, out, total, n); }";

    fn verdict(before: &str, after: &str) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        let (engine, paths) = (Engine::new(Settings::default(), Vec::new()), [folder.path().join("a.cu")]);
        let [before, after] = [before, after].map(|text| {
            engine.set_source(Source::new(paths[0].clone(), text));
            engine.analyze_kernel(&engine.analyze(&Request::new(&paths)).runs[0])
        });
        require_same_results(&before, &after, &before.runs[0], Latitude::default())
    }

    #[test]
    fn each_kind_of_wrong_rewrite_is_refused() {
        for (old, new, reason) in [
            ("63 - t", "62 - t + (t == 63)", "leave other values in `out`"),
            ("step < 32", "step < 16", "leave other values in `out`"),
            ("sum += 1;", "sum += 1; break;", "leave other values in `out`"),
            ("(n + 63) / 64", "n / 64", "leave other values in"),
            ("atomicAdd(total, t)", "atomicMax(total, t)", "leave other values in `total`"),
            ("atomicAdd(total, t)", "*total += t", "race on global memory"),
            ("__syncthreads();", "__syncwarp();", "race on `tile`"),
            ("__syncthreads();", "if (i < n) __syncthreads();", "a barrier that only some threads reach"),
            ("out[i] = sum;", "for (int j = i; j != -1; j += 2) sum += in[j];", "read beyond"),
            ("tile[64]", "tile[63]", "overrun `tile`"),
            (
                "i < n ? in[i] : 0.0f",
                "(in[i] > 99 || i >= n) ? 0.0f : in[i]",
                "read beyond what the kernel uses of `in`",
            ),
            ("i < n ? in[i]", "i < n ? float2(*(float2*)(in + i)).x", "misaligned"),
        ] {
            let found = verdict(REVERSE, &REVERSE.replace(old, new));
            assert!(found.as_ref().is_err_and(|why| why.contains(reason)), "{new}: {found:?}");
        }
    }

    /// Each pair is a kernel's loop, and what a fix would make of it if it went by the names in the text alone.
    #[test]
    fn rewrites_that_only_look_alike_are_refused() {
        let kernel = |rounds: &str| {
            format!(
                "__global__ void rows(const int* a, int* out, unsigned n) {{
                    __shared__ int planes[2][8][8];
                    const int t = threadIdx.x, row = blockIdx.x * 64 + t;
                    int sum = 0, &alias = sum;
                    auto next = [&] {{ return sum = sum * 5 + 1; }};
                    auto own = [&](int k) {{ return row * n + k; }};
                    {rounds}
                    out[row] = sum;
                }}
                void run(int* a, int* out, unsigned n) {{ rows<<<2, 64>>>(a, out, n); }}"
            )
        };
        for (rounds, wrong) in [
            ("for (int k = 0; k < n; ++k) alias += a[k];", "for (int k = t % 2; k < n; k += 2) alias += a[k];"),
            ("for (int k = 0; k < n; ++k) next();", "for (int k = t % 2; k < n; k += 2) next();"),
            ("sum = a[(row ^ 1) * n];", "{ const int row = blockIdx.x * 64 + (t ^ 1); sum = a[own(0)]; }"),
            (
                "for (int k = n; k > 0u; --k) sum += a[k - 1];",
                "for (int k = n; k > 0u; k -= 2) sum += a[k - 1] + a[k - 2];",
            ),
            (
                "planes[1][0][t] = a[row]; __syncthreads(); sum = planes[1][t % 8][t / 8];",
                "__shared__ int wide[2][8][9]; wide[1][0][t] = a[row]; __syncthreads(); sum = wide[1][t % 8][t / 8];",
            ),
        ] {
            let found = verdict(&kernel(rounds), &kernel(wrong));
            assert!(found.as_ref().is_err_and(|why| why.contains("in a trial run")), "{wrong}: {found:?}");
        }
    }

    const MATRICES: &str = r#"
        #include <mma.h>
        using namespace nvcuda;
        __global__ void square(const half* in, float* out, unsigned* bits) {
            alignas(32) __shared__ half tile[16][16];
            const int t = threadIdx.x;
            const unsigned start = __cvta_generic_to_shared(tile);
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(start + t * 16), "l"(in + t * 8));
            asm volatile("cp.async.wait_all;");
            __syncthreads();
            unsigned a, b;
            asm volatile("ldmatrix.sync.aligned.x2.m8n8.shared.b16 {%0, %1}, [%2];" : "=r"(a), "=r"(b) : "r"(start + t % 16 * 32));
            bits[t] = a * 3 + b;
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
            wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
            wmma::fill_fragment(sum, 0.0f);
            wmma::load_matrix_sync(left, tile[0], 16);
            wmma::load_matrix_sync(right, in, 16);
            wmma::mma_sync(sum, left, right, sum);
            wmma::store_matrix_sync(out, sum, 16, wmma::mem_row_major);
        }
        void run(half* in, float* out, unsigned* bits) { square<<<1, 32>>>(in, out, bits); }"#;

    #[test]
    fn copies_and_matrix_operations_are_run() {
        let dealt_anew = MATRICES.replace("t * 16)", "(t ^ 5) * 16)").replace("t * 8", "(t ^ 5) * 8");
        assert_eq!(verdict(MATRICES, &dealt_anew), Ok(()));
        for (old, new, reason) in [
            ("t * 16)", "(t ^ 1) * 16)", "leave other values in"),
            ("t * 16)", "t * 16 + 8)", "misaligned"),
            ("t * 16)", "t * 32)", "overrun `tile`"),
            ("t % 16 * 32", "t % 16 * 32 + 16", "leave other values in `bits`"),
            ("right, in, 16", "right, in, 8", "leave other values in `out`"),
            ("out, sum, 16", "out, sum, 24", "leave other values in `out`"),
        ] {
            let found = verdict(MATRICES, &MATRICES.replace(old, new));
            assert!(found.as_ref().is_err_and(|why| why.contains(reason)), "{new}: {found:?}");
        }
    }

    #[test]
    fn a_sound_rewrite_passes_and_a_racy_original_shows_nothing() {
        let mirrored = REVERSE.replace("tile[t] =", "tile[63 - t] =").replace("pair(tile[63 - t])", "pair(tile[t])");
        assert_eq!(verdict(REVERSE, &mirrored), Ok(()));
        assert_eq!(verdict(&REVERSE.replace("__syncthreads();", ""), &REVERSE.replace("63 - t", "t")), Ok(()));
    }
}

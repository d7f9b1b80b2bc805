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
    })
}

pub(super) fn require_same_results(
    before: &Analysis,
    after: &Analysis,
    kernel: &Run,
    latitude: Latitude,
) -> Result<(), String> {
    let (mut pairs, mut comparison) =
        (successors(before, after, kernel), Comparison::new(latitude, kernel.gpu().warp_size()));
    // The budget may not last for all, so the finding's own run goes first.
    pairs.sort_by_key(|(old, _)| (&old.kernel.instance, &old.shape) != (&kernel.kernel.instance, &kernel.shape));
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

    #[test]
    fn a_sound_rewrite_passes_and_a_racy_original_shows_nothing() {
        let mirrored = REVERSE.replace("tile[t] =", "tile[63 - t] =").replace("pair(tile[63 - t])", "pair(tile[t])");
        assert_eq!(verdict(REVERSE, &mirrored), Ok(()));
        assert_eq!(verdict(&REVERSE.replace("__syncthreads();", ""), &REVERSE.replace("63 - t", "t")), Ok(()));
    }
}

//! The bytes that miss a cache.
//!
//! Loops and the axes of the grid form one nest. Data that two iterations of a level share is fetched once if all that
//! one iteration touches fits the cache. Blocks that are resident together run in step, and so count as one.

use rustc_hash::FxHashMap;
use warplens_gpu::{Cache, Machine};

use super::workload::{Scope, Stream, Workload, footprints};

/// A cache holds whole lines, even where it fetches single sectors.
const LINE_BYTES: f64 = 128.0;

/// After so many waves, only the blocks that start one after another still run in step.
const WAVES_IN_STEP: f64 = 8.0;

/// The share of a working set's reuse that hits: all of it up to half the capacity, and none from twice the capacity.
pub(super) fn hit_rate(working_set: f64, capacity: f64) -> f64 {
    ((capacity / working_set).log2() / 2.0 + 0.5).clamp(0.0, 1.0)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Traffic {
    /// Between L2 and the multiprocessors, and between DRAM and L2.
    pub bytes: [f64; 2],
    /// The contiguous bytes that the resident blocks touch together.
    pub run: f64,
}

/// By stream.
pub(super) fn traffic(
    workload: &Workload,
    machine: &Machine,
    resident: f64,
    l1_bytes: f64,
    cache: Cache,
) -> Vec<Traffic> {
    let (streams, grid, sector) = (&workload.streams[..], workload.grid, workload.sector);
    let together = resident.min((workload.blocks() / machine.multiprocessors).ceil());
    let l1 = misses(streams, &[Scope::BLOCK.blocks], [sector, LINE_BYTES], l1_bytes / together, 1.0);

    let mut left = machine.multiprocessors * resident;
    let wave = grid.map(|side| {
        let taken = side.min(left).max(1.0);
        left /= taken;
        taken
    });
    let has_drifted = workload.blocks() > WAVES_IN_STEP * machine.multiprocessors * resident;
    let (in_step, rows) = if has_drifted { ([wave[0], 1.0, 1.0], wave[1] * wave[2]) } else { (wave, 1.0) };
    let scopes = [in_step, wave, [grid[0], wave[1], wave[2]], [grid[0], grid[1], wave[2]], grid];
    let l2 = misses(streams, &scopes, [sector, sector], machine.l2_bytes(), rows);
    let kept =
        if cache == Cache::Warm { hit_rate(2.0 * workload.footprint_bytes, 1.5 * machine.l2_bytes()) } else { 0.0 };

    let each = |((stream, l1), l2): ((&Stream, f64), f64)| {
        // What every block reads stays in L1 from one block to the next.
        let is_common = stream.cover(Scope::GRID, sector).bytes < l1_bytes / 2.0;
        let l1 = if is_common { l1.min(stream.cover(Scope::GRID, sector).bytes * machine.multiprocessors) } else { l1 };
        let through_l2 = if stream.skips_l1 { stream.requested_bytes } else { l1.min(stream.requested_bytes) };
        let run = stream.cover(Scope { blocks: wave, depth: 0 }, sector).run.max(sector);
        Traffic { bytes: [through_l2, l2.min(through_l2) * (1.0 - kept)], run }
    };
    streams.iter().zip(l1).zip(l2).map(each).collect()
}

/// `scopes` are ever larger sets of blocks. The first runs in step, and so many `sharers` like it are in the cache at once.
fn misses(streams: &[Stream], scopes: &[[f64; 3]], [sector, line]: [f64; 2], capacity: f64, sharers: f64) -> Vec<f64> {
    let at = |depth: usize| Scope { blocks: scopes[0], depth };
    let mut iterations: FxHashMap<u32, f64> = FxHashMap::default();
    for stream in streams {
        for (depth, &(id, _)) in stream.loops.iter().enumerate() {
            *iterations.entry(id).or_default() += stream.cover(at(depth + 1), line).bytes;
        }
    }
    let within_loops = |stream: &Stream| {
        let total = |depth: usize| stream.cover(at(depth), sector).bytes * stream.parts(at(depth));
        let (mut bytes, mut hits) = (total(stream.loops.len()), 1.0f64);
        let mut inner = bytes;
        for (depth, (id, _)) in stream.loops.iter().enumerate().rev() {
            // Nothing evicts a sector between the loads of one batch.
            if depth + stream.batched_loops < stream.loops.len() {
                hits = hits.min(hit_rate(iterations[id] * sharers, capacity));
            }
            let outer = total(depth).min(inner);
            (bytes, inner) = (bytes - hits * (inner - outer), outer);
        }
        (bytes, inner)
    };
    let mut all: Vec<(f64, f64)> = streams.iter().map(within_loops).collect();
    let mut previous = None;
    for &blocks in scopes {
        if previous == Some(blocks) {
            continue;
        }
        let (scope, earlier) = (Scope { blocks, depth: 0 }, previous.replace(blocks).unwrap_or(blocks));
        let hits = hit_rate(footprints(streams, Scope { blocks: earlier, depth: 0 }, line).iter().sum(), capacity);
        for ((stream, (bytes, inner)), own) in streams.iter().zip(&mut all).zip(footprints(streams, scope, sector)) {
            let outer = (own * stream.parts(scope)).min(*inner);
            (*bytes, *inner) = (*bytes - hits * (*inner - outer), outer);
        }
    }
    all.into_iter().map(|pair| pair.0).collect()
}

//! All that one launch does, counted at assumed sizes. It holds for any GPU with the same warps and sectors.

use smallvec::SmallVec;
use warplens_base::Span;
use warplens_gpu::{Instructions, Operations};
use warplens_ir::Name;

use super::footprint::{Cover, Layout, Level};
use crate::facts::{AccessKind, Space};

/// Counts are for the whole launch, and those of instructions are for warps.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// The blocks along each axis that do any work.
    pub grid: [f64; 3],
    pub(crate) idle_blocks: f64,
    /// Those of all such blocks.
    pub threads: f64,
    pub operations: Operations,
    /// Without the loads and stores.
    pub(crate) instructions: Instructions,
    /// The same for the slowest warp of each block.
    pub(crate) path: Instructions,
    pub(crate) path_barriers: f64,
    pub(crate) requests: Vec<Requests>,
    pub(crate) streams: Vec<Stream>,
    /// Where each loop of the trace stands.
    pub(crate) loops: Vec<Span>,
    /// The instructions that a cure would remove, by the place of its finding.
    pub(crate) avoidable: Vec<(Span, Instructions)>,
    /// For each thread.
    pub(crate) local_bytes: f64,
    /// Those that all threads load.
    pub(crate) shared_words: f64,
    pub(crate) sector: f64,
    /// The distinct sectors read plus those written, in bytes.
    pub footprint_bytes: f64,
    /// Global bytes, if every request reaches DRAM.
    pub requested_bytes: f64,
    /// The elements that it touches of its largest array.
    pub elements: f64,
    /// The intensity with each byte fetched once, where it grows with the kernel's sizes: `n / 6`.
    pub formula: Option<String>,
    /// The sizes that the source does not give, by name.
    pub assumed_sizes: Vec<(Name, i64)>,
    /// The loops whose length it does not give.
    pub assumed_trips: Vec<(Span, i64)>,
    /// The share of the instructions whose count or cost rests on a guess about data.
    pub guessed_share: f64,
    pub tensor_cores: bool,
    /// Some work of the tensor cores is missing from `operations`.
    pub has_uncounted_products: bool,
}

/// The instructions that some accesses beside each other compile to.
#[derive(Clone, Debug)]
pub(crate) struct Requests {
    pub array: Name,
    /// As [`crate::Access::cause`].
    pub cause: Option<u32>,
    pub space: Space,
    pub kind: AccessKind,
    pub count: f64,
    /// For each: the wavefronts, addresses or cycles of L1 that it takes, and the fewest that it could.
    pub passes: [f64; 2],
    /// For each, likewise.
    pub sectors: [f64; 2],
    /// The 128-byte lines that each store or atomic in global memory touches.
    pub written_lines: f64,
    /// The bytes of each lane.
    pub width: f64,
    /// How many of them one aligned vector could replace.
    pub mergeable: f64,
    /// The atomics on the busiest address, and how many of them come from one request.
    pub serial: [f64; 2],
    pub loops: SmallVec<[u32; 4]>,
    /// No iteration of its innermost loop moves it.
    pub is_invariant: bool,
    /// Absent outside global memory.
    pub stream: Option<usize>,
    /// Loads with one number are in flight together.
    pub batch: u32,
    /// How often the slowest warp of a block waits for them, summed over the blocks, and for how many each time.
    pub waits: [f64; 2],
}

impl Requests {
    /// Those that nothing waits for, and no cure changes.
    pub fn plain(array: Name, space: Space, kind: AccessKind, count: f64, sectors: f64) -> Requests {
        let (cause, loops, is_invariant, stream, batch, waits) = Default::default();
        let (passes, sectors, mergeable, serial) = ([1.0; 2], [sectors; 2], 1.0, [0.0, 1.0]);
        Requests {
            array,
            cause,
            space,
            kind,
            count,
            passes,
            sectors,
            written_lines: 0.0,
            width: 16.0,
            mergeable,
            serial,
            loops,
            is_invariant,
            stream,
            batch,
            waits,
        }
    }
}

/// The addresses that some accesses to one global buffer take over the whole launch.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    pub buffer: u32,
    pub is_store: bool,
    /// Stores, atomics and bulk copies all go to L2.
    pub skips_l1: bool,
    /// Its lowest address.
    pub start: i64,
    pub layout: Layout,
    /// The enclosing loops, outermost first, each with its trip count.
    pub loops: SmallVec<[(u32, f64); 4]>,
    /// So many of the innermost ones are unrolled into loads that are in flight together.
    pub batched_loops: usize,
    pub grid: [f64; 3],
    pub requested_bytes: f64,
}

/// A part of a launch: so many blocks along each axis, in all iterations of the loops from this depth on.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub blocks: [f64; 3],
    pub depth: usize,
}

impl Scope {
    pub const BLOCK: Scope = Scope { blocks: [1.0; 3], depth: 0 };
    pub const GRID: Scope = Scope { blocks: [f64::INFINITY; 3], depth: 0 };
}

impl Stream {
    pub fn cover(&self, scope: Scope, unit: f64) -> Cover {
        self.layout.cover(self.start, unit as i64, |stride| match stride.level {
            Level::Block(axis) => scope.blocks[usize::from(axis)].min(stride.count as f64),
            Level::Loop(depth) if usize::from(depth) < scope.depth => 1.0,
            _ => stride.count as f64,
        })
    }

    /// How many such parts the launch has.
    pub fn parts(&self, scope: Scope) -> f64 {
        let blocks: f64 = self.grid.iter().zip(scope.blocks).map(|(all, some)| (all / some).max(1.0)).product();
        blocks * self.loops.iter().take(scope.depth).map(|pair| pair.1).product::<f64>()
    }
}

/// Each stream's bytes within a scope. Streams that overlap in one buffer share its bytes out among them.
/// They must be sorted by buffer and direction.
pub(crate) fn footprints(streams: &[Stream], scope: Scope, unit: f64) -> Vec<f64> {
    let mut all = Vec::with_capacity(streams.len());
    for group in streams.chunk_by(|a, b| (a.buffer, a.is_store) == (b.buffer, b.is_store)) {
        let (first, mut low, mut high) = (all.len(), f64::INFINITY, f64::NEG_INFINITY);
        for stream in group {
            let cover = stream.cover(scope, unit);
            (low, high) = (low.min(stream.start as f64), high.max(stream.start as f64 + cover.extent.max(cover.bytes)));
            all.push(cover.bytes.min(stream.requested_bytes));
        }
        let share = ((high - low) / all[first..].iter().sum::<f64>()).min(1.0);
        all[first..].iter_mut().for_each(|bytes| *bytes *= share);
    }
    all
}

impl Workload {
    pub fn blocks(&self) -> f64 {
        self.grid.iter().product()
    }

    /// FLOP for each byte, from "every request reaches DRAM" to "every byte is fetched once".
    pub fn intensity(&self) -> Option<[f64; 2]> {
        let flops = self.operations.flops();
        (self.footprint_bytes > 0.0).then(|| [flops / self.requested_bytes, flops / self.footprint_bytes])
    }

    /// The words that a thread loads from shared memory for each of its multiply-adds.
    pub fn shared_loads_per_multiply_add(&self) -> f64 {
        self.shared_words / (self.operations.flops() / 2.0).max(1.0)
    }

    /// Whether the source gives every size and trip count.
    pub fn is_fully_known(&self) -> bool {
        self.assumed_sizes.is_empty() && self.assumed_trips.is_empty()
    }

    /// Of the sectors that the accesses with this cause touch, the share of the bytes that are used: by one block, and
    /// by the whole launch.
    pub fn usage(&self, cause: u32) -> [f64; 2] {
        let own = self.requests.iter().filter(|requests| requests.cause == Some(cause));
        let Some(first) = own.filter_map(|requests| self.streams.get(requests.stream?)).next() else { return [1.0; 2] };
        let same =
            || self.streams.iter().filter(|other| (other.buffer, other.is_store) == (first.buffer, first.is_store));
        [Scope::BLOCK, Scope::GRID].map(|scope| {
            let used: f64 = same().map(|stream| stream.cover(scope, stream.layout.element.min(16) as f64).bytes).sum();
            (used / first.cover(scope, self.sector).bytes).min(1.0)
        })
    }
}

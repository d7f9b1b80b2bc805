//! What the analysis found out about one kernel under one launch. Rules, cards and reports read only this.

use warplens_base::Span;
use warplens_gpu::{Occupancy, Resources};
use warplens_ir::{AtomicOp, Builtin, Kernel, Name, Scope, Skipped, Type, VarId};

use crate::time::Workload;

#[derive(Clone, Debug)]
pub struct KernelFacts {
    pub block: BlockShape,
    /// The number of blocks, where the launch gives it.
    pub blocks: Option<u64>,
    pub static_shared: u64,
    /// Absent where the kernel uses dynamic shared memory and the launch does not show how much.
    pub dynamic_shared: Option<u64>,
    pub builtins: Vec<Builtin>,
    /// The user's functions that the kernel reaches, in the order of their first call.
    pub calls: Vec<Name>,
    /// The number of block barriers in the source.
    pub barriers: u32,
    pub patterns: Vec<Pattern>,
    pub loop_depth: u32,
    pub branches: u32,
    pub registers: Registers,
    pub occupancy: Occupancy,
    pub workload: std::sync::Arc<Workload>,
    pub accesses: Vec<Access>,
    /// What the analysis gave up on, besides what the front end lists in the kernel itself.
    pub skipped: Vec<Skipped>,
    /// The kernel was understood, but is too large for every question to be asked of it.
    pub passed_limit: Option<String>,
    pub arrays: Vec<Array>,
    pub loops: Vec<LoopFacts>,
    pub splits: Vec<Split>,
    pub partial_barriers: Vec<PartialBarrier>,
    pub races: Vec<Race>,
    pub early_reads: Vec<EarlyRead>,
    pub overruns: Vec<Overrun>,
    pub defects: crate::Defects,
    pub promotions: Vec<Promotion>,
    pub vector_runs: Vec<VectorRun>,
    pub width_assumptions: Vec<WidthAssumption>,
}

impl KernelFacts {
    /// Its figures and its gaps, without the lists that only rules, cards and fixes read.
    pub fn summary(&self) -> KernelFacts {
        let (builtins, calls, patterns, workload, accesses, arrays, loops, splits) = Default::default();
        let (partial_barriers, races, early_reads, overruns, defects) = Default::default();
        let (promotions, vector_runs, width_assumptions) = Default::default();
        KernelFacts {
            occupancy: self.occupancy.clone(),
            skipped: self.skipped.clone(),
            passed_limit: self.passed_limit.clone(),
            builtins,
            calls,
            patterns,
            workload,
            accesses,
            arrays,
            loops,
            splits,
            partial_barriers,
            races,
            early_reads,
            overruns,
            defects,
            promotions,
            vector_runs,
            width_assumptions,
            ..*self
        }
    }

    /// What one block takes from its multiprocessor.
    pub fn resources(&self, kernel: &Kernel) -> Resources {
        resources(kernel, self.block, self.registers.count, [Some(self.static_shared), self.dynamic_shared])
    }

    /// The share of the global accesses of known cost that fetch under twice their ideal.
    pub fn coalesced_ratio(&self) -> Option<f64> {
        let global = self.accesses.iter().filter(|access| access.space == Space::Global);
        let costs: Vec<&Cost> = global.filter_map(|access| access.cost.as_ref().ok()).collect();
        let good = costs.iter().filter(|cost| cost.per_request < 2.0 * cost.ideal).count();
        (!costs.is_empty()).then(|| good as f64 / costs.len() as f64)
    }
}

pub(crate) fn resources(kernel: &Kernel, block: BlockShape, registers: u32, shared: [Option<u64>; 2]) -> Resources {
    let [static_shared, dynamic_shared] = shared.map(|bytes| bytes.unwrap_or(0).min(1 << 30) as u32);
    let max_threads = kernel.launch_bounds.map(|bounds| bounds.max_threads);
    Resources {
        threads: block.threads(),
        registers,
        static_shared,
        dynamic_shared,
        max_threads,
        ..Resources::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockShape {
    pub dims: [u32; 3],
    pub source: BlockSource,
}

impl BlockShape {
    pub fn threads(&self) -> u32 {
        self.dims.iter().fold(1, |product, &side| product.saturating_mul(side))
    }

    pub fn is_guess(&self) -> bool {
        !matches!(self.source, BlockSource::Launch | BlockSource::Annotation)
    }
}

/// Declares an enum whose variants have a name in reports.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }
        }
    };
}

named!(BlockSource {
    Launch "launch",
    Annotation "annotation",
    LaunchBounds "launch_bounds",
    Inferred "inferred",
    Assumed "assumed",
});
named!(Space { Global "global", Shared "shared", Constant "constant", Local "local", });
named!(AccessKind { Load "load", Store "store", Atomic "atomic", });
named!(
    /// Whether a cost holds for all sizes, or was found by trying plausible ones.
    Basis { Proven "proven", Sampled "sampled", }
);
named!(Pattern {
    Elementwise "elementwise",
    Stencil "stencil",
    Reduction "reduction",
    MatrixProduct "matrix-product",
    Transpose "transpose",
    Scan "scan",
    Histogram "histogram",
    Gather "gather",
});

/// One access in the source, over all the times that the kernel runs it.
#[derive(Clone, Debug)]
pub struct Access {
    pub span: Span,
    /// The calls that lead to it, outermost first.
    pub calls: Vec<Span>,
    pub array: Name,
    pub space: Space,
    pub kind: AccessKind,
    /// The bytes that each lane moves in one request.
    pub bytes: u32,
    /// The requests that it is split into: 3 for a `double3`.
    pub pieces: u32,
    pub element: Type,
    pub atomic: Option<AtomicOp>,
    /// A library makes it in storage of its own layout, so the user cannot change its cost.
    pub scratch: bool,
    /// Each lane gives a row of an `ldmatrix` or `stmatrix`.
    pub is_matrix_row: bool,
    /// Part of a wmma load or store.
    pub in_fragment: bool,
    /// Requests for each warp, with a typical trip count for loops of unknown length.
    pub requests: f64,
    /// The cost, or why it is not known.
    pub cost: Result<Cost, Name>,
    /// Accesses with one number here have one cause: the same array and the same spacing between lanes.
    pub cause: u32,
}

/// What one request costs: sectors, wavefronts or distinct addresses.
///
/// For `p[i].x` over an array of `float2`, 32 lanes span 256 bytes: `per_request`, `least` and both ends of `range` are 8
/// sectors, `ideal` is 4, and `stride` is 8 bytes.
#[derive(Clone, Debug)]
pub struct Cost {
    pub per_request: f64,
    /// Holds the true average.
    pub range: [f64; 2],
    pub ideal: f64,
    pub basis: Basis,
    /// The average under the most favourable sizes and alignment, with the lanes that a data-dependent guard may stop all
    /// running. A rule that warns on this number is right in every scenario.
    pub least: f64,
    /// A condition that is not understood may leave only a lane or two active.
    pub sparse: bool,
    /// Loaded data decides which lanes are active.
    pub data_dependent: bool,
    /// The mean number of active lanes in a request.
    pub lanes: f64,
    /// How far apart neighbouring threads are, where that is one distance.
    pub stride: Option<Stride>,
    /// The step from lane to lane is a sum, as in `a[i * n + i]`, and so moves along several axes of the array.
    pub is_diagonal: bool,
    /// A known offset from a sector's start, in bytes, that costs extra sectors.
    pub offset: Option<u32>,
    /// Some lane's address is this many bytes past the alignment that its vector type needs.
    pub fault: Option<u32>,
    /// All the active lanes of each request use one address.
    pub single_address: bool,
    pub picture: Picture,
}

/// The lanes of a typical request. Accesses that differ only by a shift share their offsets.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    pub(crate) shift: i64,
    pub(crate) offsets: std::sync::Arc<[Option<i64>]>,
}

impl Picture {
    /// The byte address of each lane, counted from the array's start. Idle lanes have none.
    pub fn lanes(&self) -> Vec<Option<i64>> {
        self.offsets.iter().map(|offset| Some(offset.as_ref()?.wrapping_add(self.shift))).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stride {
    Bytes(i64),
    /// A formula in the user's names, in elements: `cols`.
    Elements(String),
}

/// A shared array, or a per-thread one.
#[derive(Clone, Debug)]
pub struct Array {
    pub variable: VarId,
    pub name: Name,
    pub span: Span,
    pub space: Space,
    pub bytes: Option<u64>,
    /// It is read, or its address reaches code that is not understood.
    pub read: bool,
    /// For a per-thread array: the run-time index that forces it out of registers.
    pub forced_by: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct LoopFacts {
    pub head: Span,
    /// The trip count in the user's names, where it is known.
    pub trips: Option<String>,
    /// Global arrays that the block's threads re-read as the counter moves.
    pub rereads: Vec<Reread>,
    /// Global sectors that the loop's loads request, over those that it would with the re-read operands staged.
    pub tiling_gain: f64,
    /// Set where one thread runs many iterations that other threads could share.
    pub serial: Option<Serial>,
    /// An element that the loop updates in memory on every iteration, since a second pointer may overlap it.
    pub pinned: Option<Pinned>,
}

#[derive(Clone, Debug)]
pub struct Reread {
    pub array: Name,
    pub span: Span,
    /// The threads of a block that read each element.
    pub readers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Serial {
    Map,
    Reduction,
}

#[derive(Clone, Debug)]
pub struct Pinned {
    pub array: Name,
    pub span: Span,
    pub may_overlap: Vec<Name>,
}

/// A branch that the thread index splits.
#[derive(Clone, Debug)]
pub struct Split {
    pub head: Span,
    pub is_switch: bool,
    /// The share of the warps that reach it whose lanes go different ways.
    pub split_warps: f64,
    /// The mean share of a split warp's lanes that run the first arm.
    pub taken: f64,
    /// Rough instruction counts of the two arms.
    pub work: [f64; 2],
    /// The lanes that take it are not one run at the start or the end of the warp.
    pub interleaved: bool,
    /// It picks at most one lane of a warp, or the first of each fixed group.
    pub leader: bool,
}

/// A block barrier that only some threads reach.
#[derive(Clone, Debug)]
pub struct PartialBarrier {
    pub span: Span,
    pub calls: Vec<Span>,
    /// The `if`, loop or `return` that parts the threads.
    pub condition: Span,
    pub reach: Reach,
    /// The others have left the kernel before it.
    pub has_returned: bool,
    /// Absent where the others are only shown to exit.
    pub harm: Option<Harm>,
}

/// What follows from some threads' skipping a barrier.
#[derive(Clone, Debug)]
pub enum Harm {
    /// They also skip a write to shared memory, whose element the waiting threads read.
    Unwritten { array: Name, write: Span, read: Span },
    /// They read what a waiting thread writes before the barrier.
    ReadEarly { array: Name, write: Span, read: Span },
    /// They arrive at this other barrier, or at the same one in a later iteration.
    OtherBarrier(Span),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Threads(u32),
    /// A block at the edge of the data is split.
    Edge,
    /// Each thread decides from a value that it loaded.
    Data,
}

/// One side of a race.
#[derive(Clone, Debug)]
pub struct Touch {
    pub span: Span,
    pub calls: Vec<Span>,
    pub kind: AccessKind,
    /// Absent where data chooses the thread.
    pub thread: Option<u32>,
}

/// Counted from an array's start: `31`, or `n + 31`.
#[derive(Clone, Debug)]
pub enum Position {
    Element(String),
    /// For a copy or a row of a matrix, which has no type of element.
    Byte(String),
}

#[derive(Clone, Debug)]
pub struct Race {
    pub array: Name,
    pub earlier: Touch,
    pub later: Touch,
    /// Absent where no short formula gives it.
    pub element: Option<Position>,
    /// The earlier access belongs to the previous iteration of a loop.
    pub across_rounds: bool,
    /// Every pair that is shown to collide is within one warp.
    pub within_warp: bool,
    /// The barrier that would order all pairs, those of a guessed block's further warps included.
    pub needs: Scope,
    /// The kernel orders threads through mbarriers, which may serve where a block's barrier cannot stand.
    pub has_mbarriers: bool,
    /// The code relies on a warp's running in lockstep: its reads are `volatile`.
    pub volatile: bool,
    /// Where the earlier access is an asynchronous copy: its thread's wait for it, which the barrier must follow.
    pub wait: Option<Span>,
}

/// A read of shared memory that an asynchronous copy may not have filled yet, or a write to what a bulk copy still uses.
#[derive(Clone, Debug)]
pub struct EarlyRead {
    pub array: Name,
    pub read: Touch,
    pub copy: Touch,
    pub element: Option<Position>,
    pub uncovered: Uncovered,
}

/// Why a copy is still in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uncovered {
    NoWait,
    /// It is a bulk copy, which only its mbarrier can wait for.
    NoMbarrierWait,
    /// It is a bulk copy out of shared memory, and the access overwrites what it reads.
    NoBulkWait,
    /// At the latest wait, it was in no group yet.
    Uncommitted {
        wait: Span,
    },
    /// At the latest wait, only so many groups were newer than its own.
    LeftPending {
        wait: Span,
        newer: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Overrun {
    pub span: Span,
    pub calls: Vec<Span>,
    pub array: Name,
    pub kind: AccessKind,
    pub thread: u32,
    pub byte: i64,
    pub element_bytes: u32,
    pub size: Option<u64>,
    pub dynamic: bool,
}

/// Double arithmetic in float code that only unsuffixed literals cause.
#[derive(Clone, Debug)]
pub struct Promotion {
    /// The whole expression.
    pub span: Span,
    pub literals: Vec<(Span, f64)>,
    pub operations: u32,
}

/// Scalar accesses to adjacent, aligned elements.
#[derive(Clone, Debug)]
pub struct VectorRun {
    pub first: Span,
    pub array: Name,
    pub kind: AccessKind,
    pub element: Type,
    pub count: u32,
}

/// Code that takes a warp to have 32 lanes, on a GPU where it has more.
#[derive(Clone, Debug)]
pub struct WidthAssumption {
    pub span: Span,
    pub kind: WidthAssumptionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WidthAssumptionKind {
    /// A mask of the low 32 lanes.
    Mask,
    /// A vote's result kept in 32 bits.
    Ballot,
    /// A lane of a 32-wide group named in a shuffle over the whole warp.
    SourceLane,
}

/// An estimate of the registers that each thread needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub count: u32,
    pub range: [u32; 2],
    /// Registers that hold per-thread arrays. Many of them mean that the kernel is register-tiled on purpose.
    pub in_arrays: u32,
    /// Those that it would take beyond the most that it may have.
    pub spilled: u32,
}

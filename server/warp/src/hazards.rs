//! What a run notes beside its events, for the analyses that look for defects.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{Shuffle, VarId};

use crate::sym::Sym;
use crate::trace::Context;

#[derive(Default)]
pub(crate) struct Hazards {
    /// A fence, or a barrier wider than the block, may order the accesses of different blocks.
    pub orders_blocks: bool,
    /// An assertion or a trap tests a thread's index, so the launch may never have the threads that fail it.
    pub checks_index: bool,
    /// The results of the votes that loaded data decides.
    pub votes: Vec<Sym>,
    /// In the order of their events.
    pub collectives: Vec<Collective>,
    pub accumulations: Vec<Accumulation>,
    pub narrow_indices: Vec<NarrowIndex>,
    /// The unknown sizes that are held in 64 bits all the way from the caller.
    pub wide_sizes: Vec<Sym>,
    /// The bytes of the allocation behind a buffer, where the launch shows them.
    pub allocations: Vec<(u32, Sym)>,
    /// The values of the kernel's integer parameters.
    pub counts: Vec<Sym>,
    /// Local variables whose address goes to a function that is not inlined, each with that call.
    pub passed_out_of_line: Vec<(VarId, Span)>,
}

/// A shuffle, vote or warp barrier.
#[derive(Clone, Copy)]
pub(crate) struct Collective {
    pub event: usize,
    /// Absent in the forms without `_sync`.
    pub mask: Option<Sym>,
    pub shuffle: Option<Shuffled>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shuffled {
    pub mode: Shuffle,
    pub value: Sym,
    pub operand: Sym,
    pub width: i64,
    pub result: Sym,
}

/// What a loop adds up. The `total` that it leaves is an unknown, into which each iteration's `partial` value goes.
#[derive(Clone, Copy)]
pub(crate) struct Accumulation {
    pub counter: Sym,
    pub partial: Sym,
    pub total: Sym,
}

/// A value that grows with the block index or a loop counter, and is held in 32 bits.
#[derive(Clone)]
pub(crate) struct NarrowIndex {
    pub product: Span,
    pub value: Sym,
    pub signed: bool,
    /// It was computed in 64 bits.
    pub is_cut: bool,
    pub context: Arc<Context>,
}

//! The record of one symbolic run: what happened, in order, and under which conditions.
//!
//! A loop appears once, with its counter left symbolic, unless it was unrolled. Calls are inlined.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warplens_base::Span;
use warplens_gpu::Instructions;
use warplens_ir::{
    AtomicOp, BinaryOp, Builtin, FunctionId, Mbarrier, Name, Precision, Queue, Scope, Skipped, Type, VarId,
};

use crate::facts::{AccessKind, BlockShape, Space, WidthAssumption};
use crate::sym::{Arena, Deps, Sym};

/// `if (i < n) for (int k = 0; k < 8; ++k) sum += a[8 * i + k];`, in a block of 128 threads, prints as
///
/// ```text
/// loop 8 times if (tx - n + 128*bx < 0)
///   load global a[32*tx + 4096*bx + 4*k0]:4 if (tx - n + 128*bx < 0)
/// ```
///
/// Each line is an [`Event`]: offsets are in bytes, and the conditions and loops around it are its [`Context`].
pub struct Trace {
    pub arena: Arena,
    pub block: BlockShape,
    pub warp_size: u32,
    pub grid: [Sym; 3],
    /// The launch's dynamic shared memory, in bytes.
    pub dynamic_shared: Option<Sym>,
    pub events: Vec<Event>,
    pub arithmetic: Vec<Arithmetic>,
    pub loops: Vec<LoopTrace>,
    pub buffers: Vec<Buffer>,
    /// Uses of per-thread arrays at an index that is not a constant.
    pub local_indexing: Vec<LocalIndexing>,
    /// Unknowns that are constants to the compiler: template parameters, and names from missing headers. Sorted.
    pub constants: Vec<Sym>,
    /// Unknowns whose divisibility the host checks in a way that is not followed.
    pub checked: Vec<Sym>,
    /// For each warp barrier that names its lanes, by its index among the events: the mask.
    pub warp_masks: FxHashMap<usize, Sym>,
    pub(crate) handoffs: Handoffs,
    pub builtins: Vec<Builtin>,
    /// The functions that ran, the kernel first.
    pub functions: Vec<FunctionId>,
    /// Shared variables that were declared or used.
    pub shared_variables: Vec<VarId>,
    pub width_assumptions: Vec<WidthAssumption>,
    pub(crate) hazards: crate::hazards::Hazards,
    pub skipped: Vec<Skipped>,
    pub tensor_cores: bool,
    /// Some work of the tensor cores has no event, since its shape is not known.
    pub has_uncounted_products: bool,
    /// It calls `printf`, `assert` or a fence, which leave no event.
    pub prints: bool,
    /// Something was approximated, so the trace may lack accesses or conditions. Nothing may be rewritten on its word.
    pub inexact: bool,
}

/// What a thread computes in one place, without repeats of a value that it already has.
#[derive(Clone, Debug)]
pub struct Arithmetic {
    /// That of its first operation. One in double precision has an entry of its own.
    pub span: Span,
    pub context: Arc<Context>,
    /// The loops whose counters its results vary with, and whether they vary with anything but those. The compiler
    /// moves it out of the other loops.
    pub varies: Deps,
    pub instructions: Instructions,
    /// By [`Precision`], as the source spells them: repeats included, and a fused multiply-add as two.
    pub operations: [u32; Precision::COUNT],
}

/// Memory that is not a local variable.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: Name,
    pub space: Space,
    /// The kernel parameter that points to it, or the variable that it is.
    pub variable: Option<VarId>,
    pub size: Option<u64>,
    pub dynamic: bool,
    pub restrict: bool,
    /// Two buffers with the same number are one allocation, as the launch shows.
    pub allocation: Option<u32>,
    /// Its address reached code that is not understood.
    pub escaped: bool,
    /// Its addresses were used as numbers, in more than a sum.
    pub measured: bool,
    /// An opaque library gave the pointer, so not even its kind of memory is known.
    pub opaque: bool,
    /// A library keeps its temporary storage in it.
    pub holds_scratch: bool,
    pub(crate) version: u32,
}

/// Why a condition holds where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// An `if`, `?:`, `&&` or `case`; or the threads that fail it have taken a `break`, `continue` or inner `return`.
    Branch,
    /// The condition of the loop with this index.
    Loop(u32),
    /// The threads that fail it have left the kernel.
    Exit,
    /// An assertion says so, for the whole launch.
    Assertion,
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub condition: Sym,
    pub origin: Origin,
    pub span: Span,
}

/// Where in the run something happens.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// A thread gets here if all of these hold.
    pub guards: Vec<Guard>,
    /// The enclosing loops that were not unrolled, outermost first.
    pub loops: Vec<u32>,
    /// The user's calls that lead here, outermost first.
    pub calls: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub kind: EventKind,
    pub span: Span,
    pub context: Arc<Context>,
}

#[derive(Clone, Debug)]
pub enum EventKind {
    Access(AccessEvent),
    Barrier(Scope),
    /// A shuffle or a vote, which also makes a warp's lanes wait for each other.
    Exchange,
    /// The thread closes a group of asynchronous operations.
    Commit(Queue),
    /// The thread waits until at most so many of its groups are pending, or else for all that it has issued.
    Wait {
        queue: Queue,
        pending: Option<Sym>,
    },
    BulkCopy(Box<BulkCopy>),
    /// Code that is opaque or not understood. If it `synchronizes`, it may hold a barrier.
    Opaque {
        synchronizes: bool,
    },
    /// An `if`, or the first case of a `switch`, with the rough instruction counts of it and of its alternative.
    Branch {
        condition: Sym,
        work: [f64; 2],
        is_switch: bool,
    },
    /// The loop with this index starts here.
    Loop(u32),
    /// Holds the place of an event that was taken out, so that the others keep their indices.
    Removed,
}

#[derive(Clone, Debug)]
pub struct AccessEvent {
    pub buffer: u32,
    /// For dynamic shared memory, which has many names: the one that the access uses.
    pub alias: Option<Name>,
    /// In bytes, from the buffer's start.
    pub offset: Sym,
    pub kind: AccessKind,
    pub ty: Type,
    /// What is stored, or what was loaded.
    pub value: Sym,
    pub atomic: Option<AtomicOp>,
    pub volatile: bool,
    /// A store that may land at any time up to the wait that covers it.
    pub asynchronous: bool,
    /// A field of a struct that is aligned for wider accesses, which the compiler makes by itself.
    pub in_vector: bool,
    /// A row of an `ldmatrix` or `stmatrix`.
    pub is_matrix_row: bool,
    /// A library makes it in storage of its own layout.
    pub scratch: bool,
    /// Part of a wmma load or store.
    pub in_fragment: bool,
    /// The size of the type is a guess.
    pub guessed_size: bool,
}

impl AccessEvent {
    pub fn size(&self) -> u64 {
        self.ty.size().unwrap_or(4).max(1)
    }

    /// The bytes of one request. A value is moved in pieces as wide as its alignment allows, up to 16 bytes.
    pub fn piece(&self) -> u32 {
        let align = self.ty.align().unwrap_or(4).clamp(1, 16);
        crate::sym::gcd(align as i64, self.size() as i64) as u32
    }
}

/// A shared buffer, and an offset in it.
pub type SharedPlace = (u32, Sym);

/// A copy that the tensor memory accelerator makes for one thread. Its bytes count, and it has no lanes to cost.
#[derive(Clone, Debug)]
pub struct BulkCopy {
    /// What it does in global memory.
    pub kind: AccessKind,
    /// Its address there, or a function of its coordinates. Absent for a copy between the blocks of a cluster.
    pub global: Option<Sym>,
    /// What it writes in shared memory.
    pub fills: Option<SharedPlace>,
    /// What it reads there.
    pub drains: Option<SharedPlace>,
    pub bytes: Option<Sym>,
    /// It moves at least so many bytes from that offset on, and at most so many.
    pub sure_bytes: i64,
    pub most_bytes: Option<Sym>,
    /// The mbarrier that it signals.
    pub barrier: Option<SharedPlace>,
}

/// How threads hand shared memory to one another through mbarriers and bulk copies.
#[derive(Default)]
pub(crate) struct Handoffs {
    /// By the index of its event.
    pub calls: FxHashMap<usize, MbarrierCall>,
    /// The entries of `skipped` that stand until these have been replayed.
    pub gaps: Vec<Skipped>,
}

#[derive(Clone, Copy)]
pub(crate) struct MbarrierCall {
    pub operation: Mbarrier,
    pub barrier: Option<SharedPlace>,
    /// The count, the bytes or the parity.
    pub operand: Sym,
}

#[derive(Clone, Debug)]
pub struct LoopTrace {
    pub head: Span,
    /// It stands in the model of a library, and `head` is the user's call.
    pub is_built_in: bool,
    /// The iterations finished so far: 0, 1, 2 and so on, whatever the loop's own variable does.
    pub counter: Sym,
    pub condition: Sym,
    /// The number of iterations, if no thread leaves early. A loop that never runs may give a negative number.
    pub trips: Option<Sym>,
    /// No thread runs more iterations than this.
    pub most_trips: Option<i64>,
    /// When a thread leaves by `break` or `return` in the current iteration.
    pub early_exit: Sym,
    /// Each `break`, with the condition under which a thread takes it in the current iteration.
    pub breaks: Vec<(Sym, Span)>,
    /// The loop's events, after its own [`EventKind::Loop`].
    pub events: std::ops::Range<usize>,
    /// What it changes among the variables declared outside its body.
    pub carried: Vec<Carried>,
    /// How it changes the unknowns that stand for those of them that are uniform, and have no formula.
    pub stepped: Vec<Stepped>,
    /// What stands for its iterations afterwards, where `trips` does not.
    pub rounds: Option<Rounds>,
    /// The launch's arguments or shape give its length, so the compiler does not know it.
    pub is_sized_by_launch: bool,
    /// It steps a pointer by an amount that the launch makes 0, which the compiler cannot know either.
    pub steps_by_launch: bool,
    /// `#pragma unroll` keeps it from being unrolled fully, or asks for it.
    pub unroll: warplens_ir::Unroll,
}

/// An unknown with its value in a loop's first iteration, and in the one after the counter's.
#[derive(Clone, Copy, Debug)]
pub struct Stepped {
    pub unknown: Sym,
    pub first: Sym,
    pub next: Sym,
}

#[derive(Clone, Copy, Debug)]
pub struct Rounds {
    pub unknown: Sym,
    /// An iteration that is left early counts too, since the loop's variables are stepped before that.
    pub counts_last: bool,
}

#[derive(Clone, Debug)]
pub struct Carried {
    pub variable: VarId,
    /// Its value before the loop, and at the start of an iteration.
    pub start: Sym,
    pub value: Sym,
    pub recurrence: Recurrence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recurrence {
    /// `start + step * counter`.
    Induction {
        start: Sym,
        step: Sym,
    },
    /// Each iteration combines it with a value that does not depend on it: `Add`, `Mul`, `Min` or `Max`.
    Reduction(BinaryOp),
    /// Each iteration sets it without reading it.
    Overwritten,
    Other,
}

#[derive(Clone, Debug)]
pub struct LocalIndexing {
    pub variable: VarId,
    pub offset: Sym,
    pub kind: AccessKind,
    pub ty: Type,
    pub span: Span,
    pub context: Arc<Context>,
}

impl Trace {
    /// Each access with its index among the events.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, &Event, &AccessEvent)> {
        self.accesses_in(0..self.events.len())
    }

    pub fn accesses_in(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = (usize, &Event, &AccessEvent)> {
        range.filter_map(|at| Some((at, &self.events[at], self.events[at].access()?)))
    }

    pub fn buffer(&self, access: &AccessEvent) -> &Buffer {
        &self.buffers[access.buffer as usize]
    }

    /// The name by which the access reaches its memory.
    pub fn name_of(&self, access: &AccessEvent) -> Name {
        access.alias.clone().unwrap_or_else(|| self.buffer(access).name.clone())
    }

    /// The bytes of the access's buffer, as its declaration or the launch gives them.
    pub fn size_of(&self, access: &AccessEvent) -> Option<i64> {
        match self.buffer(access) {
            Buffer { dynamic: true, .. } => self.arena.as_int(self.dynamic_shared?).filter(|&bytes| bytes > 0),
            buffer => buffer.size?.try_into().ok(),
        }
    }

    /// Whether a value rests on a compile-time constant that is not known. That has one true value, which no witness may choose.
    pub(crate) fn has_constant(&self, value: Sym) -> bool {
        !self.arena.mentioned_among(value, &self.constants, |&each| each).is_empty()
    }

    /// Whether a witness may choose this unknown's value. A constant has just one, and a checked size only some.
    pub fn is_free(&self, symbol: Sym) -> bool {
        !self.constants.contains(&symbol) && !self.checked.contains(&symbol)
    }
}

impl Context {
    pub fn conditions(&self) -> impl Iterator<Item = Sym> + '_ {
        self.guards.iter().map(|guard| guard.condition)
    }
}

impl Event {
    pub fn bulk_copy(&self) -> Option<&BulkCopy> {
        match &self.kind {
            EventKind::BulkCopy(copy) => Some(copy),
            _ => None,
        }
    }

    pub fn access(&self) -> Option<&AccessEvent> {
        match &self.kind {
            EventKind::Access(access) => Some(access),
            _ => None,
        }
    }
}

//! The facts about faults outside the block's own barriers: in global memory, in index arithmetic and in warp masks.

use warplens_base::Span;
use warplens_ir::Name;

use crate::facts::AccessKind;

#[derive(Clone, Debug, Default)]
pub struct Defects {
    pub global_races: Vec<GlobalRace>,
    pub global_overruns: Vec<GlobalOverrun>,
    pub index_overflows: Vec<IndexOverflow>,
    pub omitted_lanes: Vec<OmittedLane>,
    pub undefined_values: Vec<UndefinedValue>,
    pub redundant_barriers: Vec<Span>,
    pub narrow_stream: Option<NarrowStream>,
    pub copied_arguments: Vec<CopiedArgument>,
}

/// One thread of the grid at one place in the source.
#[derive(Clone, Debug)]
pub struct Actor {
    pub span: Span,
    /// The calls that lead there, outermost first.
    pub calls: Vec<Span>,
    pub thread: u32,
    pub block: [i64; 3],
}

/// The values that a witness gives the unknown sizes, by their names.
pub type ChosenSizes = Vec<(Name, i64)>;

#[derive(Clone, Debug)]
pub struct GlobalRace {
    pub array: Name,
    pub write: Actor,
    pub other: Actor,
    pub other_kind: AccessKind,
    /// Absent where no short formula gives it.
    pub element: Option<crate::Position>,
}

#[derive(Clone, Debug)]
pub struct GlobalOverrun {
    pub array: Name,
    pub access: Actor,
    pub kind: AccessKind,
    pub element: i64,
    pub limit: Limit,
    pub sizes: ChosenSizes,
    /// The count that the thread's index in the grid should stay below, as a formula.
    pub count: Option<String>,
    /// A condition that lets the index equal that count.
    pub loose_guard: Option<Span>,
}

/// What an access to global memory goes past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// An allocation of so many elements.
    Allocation(i64),
    /// The count that the grid is rounded up from.
    Count(i64),
}

#[derive(Clone, Debug)]
pub struct IndexOverflow {
    pub product: Span,
    pub calls: Vec<Span>,
    pub array: Name,
    pub access: Span,
    pub signed: bool,
    pub cause: Overflow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The launch's own sizes take the index to this value.
    Reaches(i64),
    /// It runs up to the 64-bit count with this name.
    WideCount(Name),
    /// It is computed in 64 bits, and kept in 32.
    Cut,
}

/// A lane that runs a `_sync` call whose mask does not name it.
#[derive(Clone, Debug)]
pub struct OmittedLane {
    pub call: Actor,
    pub mask: u32,
}

/// A value that nothing defines, and that reaches memory.
#[derive(Clone, Debug)]
pub struct UndefinedValue {
    pub read: Actor,
    pub source: Undefined,
    pub stored_at: Span,
    pub sizes: ChosenSizes,
}

#[derive(Clone, Debug)]
pub enum Undefined {
    /// An element of shared memory that no thread has written.
    Unwritten { array: Name, kind: AccessKind, element: Option<i64> },
    /// A shuffle's source lane, which takes no part in it.
    AbsentLane(u32),
}

/// The first access of a kernel that streams small elements, one to a thread.
#[derive(Clone, Debug)]
pub struct NarrowStream {
    pub span: Span,
    pub calls: Vec<Span>,
    pub array: Name,
    pub kind: AccessKind,
    pub bytes: u32,
}

/// A kernel's parameter that each thread copies to local memory, to pass its address to a function.
#[derive(Clone, Debug)]
pub struct CopiedArgument {
    pub name: Name,
    pub span: Span,
    pub bytes: u64,
    pub call: Span,
}

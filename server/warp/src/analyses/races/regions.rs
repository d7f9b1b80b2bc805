//! Keeps an access within its own part of shared memory where only an unknown size says how far it reaches.
//!
//! In `if (threadIdx.x < taps) pool[threadIdx.x] = w; pool[8] = gain;` the caller keeps `taps` at 8 or less. A larger
//! made-up value would make the two regions overlap, and show a race that the program does not have. The same goes for
//! the rows of `tile[threadIdx.y][threadIdx.x]` under `threadIdx.x < width`.

use crate::eval::Evaluator;
use crate::facts::AccessKind;
use crate::sym::{Arena, Deps, Node, Op, Sym, Terms};
use crate::trace::{AccessEvent, Event};

/// Stores that start within this many elements of each other fill one region, shifted.
const SHIFT: i64 = 2;

/// The conditions that keep the access within its row and short of the next region. `known` is its offset
/// without the part `open`.
pub(super) fn region_limits(
    eval: &mut Evaluator,
    event: &Event,
    access: &AccessEvent,
    known: Sym,
    open: Sym,
) -> Vec<Sym> {
    let terms = eval.trace.arena.terms(known).1;
    let mut limits = Vec::new();
    for condition in event.context.conditions() {
        let (moving, fixed): (Terms, Terms) =
            terms.iter().copied().partition(|term| is_sized_by_caller(eval, condition, term.0, &terms));
        let Some(step) = moving.iter().map(|term| term.1.saturating_abs()).min() else { continue };
        let row = fixed.iter().map(|term| term.1.saturating_abs()).filter(|&stride| stride > step).min();
        limits.push((eval.trace.arena.sum(0, moving), row));
    }
    if !limits.is_empty() {
        limits.push((known, next_region(eval, access, known, open)));
    }
    let arena = &mut eval.trace.arena;
    let below = |(value, end): (Sym, Option<i64>)| {
        let end = arena.int(end?);
        Some(arena.less(value, end))
    };
    limits.into_iter().filter_map(below).collect()
}

/// Whether a condition bounds this index of an offset by an unknown size. One that bounds a sweep over blocks or tiles does not:
/// it lets the first tile be full, whatever the layout is.
fn is_sized_by_caller(eval: &Evaluator, condition: Sym, index: Sym, offset: &Terms) -> bool {
    let arena = &eval.trace.arena;
    // In `k - 3 * (k / 3)`, which is `k % 3`, no size of `k` reaches further.
    if offset.iter().any(|&term| takes_remainder(arena, term) && arena.mentions(term.0, index)) {
        return false;
    }
    let Node::Negative(gap) = *arena.node(condition) else { return false };
    let terms = arena.terms(gap).1;
    let sweeps =
        |term: &(Sym, i64)| arena.has(term.0, Deps::BLOCK | Deps::COUNTER) && offset.iter().all(|own| own.0 != term.0);
    arena.has(gap, Deps::FREE) && terms.iter().any(|term| term.0 == index) && !terms.iter().any(sweeps)
}

/// Whether a term subtracts a quotient, as a remainder does.
pub(super) fn takes_remainder(arena: &Arena, (term, by): (Sym, i64)) -> bool {
    by < 0 && matches!(arena.node(term), Node::Op(Op::Floor | Op::Div, ..))
}

/// Where the next store to the buffer starts, provided that one starts at or before this access.
fn next_region(eval: &mut Evaluator, access: &AccessEvent, known: Sym, open: Sym) -> Option<i64> {
    let stores =
        eval.trace.accesses().filter(|(_, _, store)| store.buffer == access.buffer && store.kind == AccessKind::Store);
    let offsets: Vec<Sym> = stores.map(|(_, _, store)| store.offset).collect();
    let parts: Vec<(Sym, Sym)> = offsets.into_iter().map(|offset| known_and_open(eval, offset)).collect();
    let start = |offset: Sym| eval.trace.arena.bounds(offset).0.max(0);
    let starts = || parts.iter().filter(|part| part.1 == open).map(|part| start(part.0));
    let own = start(known);
    starts().filter(|&other| other > own + SHIFT * access.size() as i64).min().filter(|_| starts().any(|s| s <= own))
}

/// An offset as the part that is evaluated, and the unknown part that is the same for all threads.
pub(super) fn known_and_open(eval: &mut Evaluator, offset: Sym) -> (Sym, Sym) {
    let arena = &mut eval.trace.arena;
    let shift = arena.partition(offset, Deps::THREAD).1;
    let open = arena.partition(shift, Deps::FREE).0;
    (arena.sub(offset, open), open)
}

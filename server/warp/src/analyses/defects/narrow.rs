//! Recognises a kernel that streams 1- or 2-byte elements, one to a thread.

use warplens_ir::Axis;

use crate::defects::NarrowStream;
use crate::eval::Evaluator;
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, Var};

/// A launch of fewer threads than this, with no loop, is over before the width of its requests matters.
const MANY_THREADS: i64 = 1 << 14;

pub(super) fn narrow_stream(eval: &mut Evaluator) -> Option<NarrowStream> {
    let trace = &*eval.trace;
    let per_thread = trace.accesses().filter(|(_, _, access)| {
        trace.buffer(access).space == Space::Global
            && trace.arena.has(access.offset, Deps::THREAD)
            && access.atomic.is_none()
    });
    let per_thread: Vec<_> = per_thread.collect();
    let per_thread = per_thread.iter().copied();
    let (first, event, access) = per_thread.clone().find(|found| found.2.size() <= 2)?;
    let narrow = per_thread.clone().filter(|found| found.2.size() <= 2);
    // Beside vectors, narrow accesses are a tail. Beside many wider ones, they are little of the traffic.
    let is_bulk = per_thread.clone().all(|found| found.2.size() <= 4 && !found.2.guessed_size && !found.2.in_vector)
        && 2 * narrow.clone().count() >= per_thread.clone().count();
    let threads = trace
        .grid
        .iter()
        .fold(trace.block.threads().into(), |all: i64, &side| all.saturating_mul(trace.arena.bounds(side).1));
    let is_large = threads >= MANY_THREADS || !event.context.loops.is_empty();
    let is_staged = |event: &crate::trace::Event| {
        event.context.loops.first().is_some_and(|&id| {
            trace
                .accesses_in(trace.loops[id as usize].events.clone())
                .any(|found| trace.buffer(found.2).space == Space::Shared)
        })
    };
    if !is_bulk
        || !is_large
        || trace.tensor_cores
        || is_staged(event)
        || !narrow.clone().any(|found| found.2.kind == AccessKind::Load)
    {
        return None;
    }
    let stream = NarrowStream {
        span: event.span,
        calls: event.context.calls.clone(),
        array: trace.name_of(access),
        kind: access.kind,
        bytes: access.size() as u32,
    };
    let all: Vec<usize> = per_thread.map(|found| found.0).collect();
    (all.iter().all(|&at| is_streamed(eval, at, &all)) && has_own_rows(eval, first)).then_some(stream)
}

/// Whether neighbouring threads take neighbouring elements, and no thread takes the one beside its own.
fn is_streamed(eval: &mut Evaluator, at: usize, all: &[usize]) -> bool {
    let (events, arena) = (&eval.trace.events, &mut eval.trace.arena);
    let (Some(access), Some(lane)) = (events[at].access(), arena.find(Var::Thread(Axis::X))) else { return false };
    let size = access.size() as i64;
    let mut step = |index| arena.linear_in(access.offset, index).map(|line| arena.as_int(line.0));
    let is_contiguous = step(lane) == Some(Some(size));
    let mut counters = events[at].context.loops.iter().map(|&id| eval.trace.loops[id as usize].counter);
    let is_near = |bytes: i64| bytes != 0 && bytes.abs() < 32 * size;
    let slides = counters.any(|counter| step(counter).is_none_or(|step| step.is_some_and(is_near)));
    let mut others =
        all.iter().filter_map(|&other| events[other].access()).filter(|other| other.buffer == access.buffer);
    is_contiguous && !slides && !others.any(|other| arena.distance(other.offset, access.offset).is_some_and(is_near))
}

/// Whether each row of the block has elements of its own. Rows that share them re-read, as in a matrix product.
fn has_own_rows(eval: &Evaluator, at: usize) -> bool {
    let (arena, dims) = (&eval.trace.arena, eval.trace.block.dims);
    let moves =
        |axis: Axis| eval.trace.events[at].access().is_some_and(|access| arena.has(access.offset, Deps::thread(axis)));
    Axis::ALL.into_iter().all(|axis| dims[axis as usize] == 1 || moves(axis))
}

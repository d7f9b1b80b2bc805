//! Proves that a block barrier orders nothing.
//!
//! The accesses on its two sides, up to the barriers that stay, must not conflict: they only read, or are to different
//! memory, or each thread keeps to elements of its own.

use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::{self, Node};
use warplens_ir::{ExprKind, Intrinsic, Kernel, Scope};

use crate::eval::Evaluator;
use crate::eval::scenario::Scenario;
use crate::facts::{AccessKind, Space};
use crate::launch::{Argument, LaunchShape};
use crate::sym::{Deps, Sym};
use crate::trace::{AccessEvent, Event, EventKind, Trace};

/// Kernels with more events than this are not looked at.
const MAX_EVENTS: usize = 400;

/// The launch's numbers may leave out a branch or an iteration that needs a barrier, so the proof is repeated without them.
pub(super) fn redundant_barriers(eval: &mut Evaluator, kernel: &Kernel, shape: &LaunchShape) -> Vec<Span> {
    let found = in_run(eval, kernel);
    if found.is_empty() {
        return found;
    }
    let open = |argument: &Argument| {
        if matches!(argument, Argument::Pointer { .. }) { argument.clone() } else { Argument::Unknown }
    };
    let general = LaunchShape { grid: None, arguments: shape.arguments.iter().map(open).collect(), ..shape.clone() };
    in_run(&mut Evaluator::new(&mut crate::trace(kernel, &general, eval.gpu), eval.gpu), kernel)
}

fn in_run(eval: &mut Evaluator, kernel: &Kernel) -> Vec<Span> {
    let trace = &*eval.trace;
    let is_unfollowed = |event: &Event| {
        matches!(event.kind, EventKind::Opaque { .. } | EventKind::BulkCopy(_))
            || event.access().is_some_and(|access| access.asynchronous || access.scratch || access.volatile)
    };
    let is_clear = trace.events.len() <= MAX_EVENTS
        && !trace.inexact
        && !trace.prints
        && !trace.tensor_cores
        && kernel.skipped.is_empty();
    if !is_clear || !trace.events.iter().any(is_barrier) || trace.events.iter().any(is_unfollowed) {
        return Vec::new();
    }
    let mut written = Vec::new();
    visit::stmt(&kernel.program.function(kernel.program.entry).body, &mut |node| {
        if let Node::Expr(expr) = node
            && matches!(expr.kind, ExprKind::Intrinsic(Intrinsic::Barrier(Scope::Block), _))
        {
            written.push(expr.span);
        }
    });
    // Of two barriers in a row, the second is the one to go.
    let mut removed = Vec::new();
    for span in written.into_iter().rev() {
        let events = &eval.trace.events;
        let own: Vec<usize> =
            (0..events.len()).filter(|&at| is_barrier(&events[at]) && events[at].span == span).collect();
        removed.push(span);
        if own.is_empty() || !own.into_iter().all(|at| orders_nothing(eval, at, &removed)) {
            removed.pop();
        }
    }
    removed
}

fn is_barrier(event: &Event) -> bool {
    matches!(event.kind, EventKind::Barrier(Scope::Block))
}

fn orders_nothing(eval: &mut Evaluator, at: usize, removed: &[Span]) -> bool {
    let [before, after] = sides(eval.trace, at, removed);
    let (before, after): (Vec<usize>, Vec<usize>) = (
        eval.trace.accesses_in(before).map(|found| found.0).collect(),
        eval.trace.accesses_in(after).map(|found| found.0).collect(),
    );
    let mut private = Vec::new();
    before.iter().all(|&earlier| {
        after.iter().all(|&later| {
            let (Some(a), Some(b)) = (eval.trace.events[earlier].access(), eval.trace.events[later].access()) else {
                return true;
            };
            if a.kind == AccessKind::Load && b.kind == AccessKind::Load || are_apart(eval.trace, a, b) {
                return true;
            }
            let element = (a.offset, a.size() as i64);
            element == (b.offset, b.size() as i64)
                && (private.contains(&element)
                    || is_private(eval, element) && {
                        private.push(element);
                        true
                    })
        })
    })
}

/// The events that may run before and after a barrier, as far as the nearest ones that run whenever it does.
fn sides(trace: &Trace, at: usize, removed: &[Span]) -> [Range<usize>; 2] {
    let context = &trace.events[at].context;
    let stays = |event: &Event| {
        is_barrier(event)
            && !removed.contains(&event.span)
            && event.context.loops == context.loops
            && event.context.conditions().all(|own| context.conditions().any(|condition| condition == own))
    };
    // With no barrier beside it in a loop's body, other iterations are on both sides.
    let around = context.loops.first().map_or(at..at, |&id| trace.loops[id as usize].events.clone());
    let previous = trace.events[..at].iter().rposition(stays).map_or(0..around.end, |start| start..at);
    let next = trace.events[at..].iter().position(stays).map_or(around.start..trace.events.len(), |end| at..at + end);
    [previous, next]
}

fn are_apart(trace: &Trace, a: &AccessEvent, b: &AccessEvent) -> bool {
    let (first, second) = (trace.buffer(a), trace.buffer(b));
    let is_known_apart =
        first.allocation.is_some() && second.allocation.is_some() && first.allocation != second.allocation;
    a.buffer != b.buffer
        && (first.space != Space::Global
            || second.space != Space::Global
            || is_known_apart
            || first.restrict
            || second.restrict)
}

/// Whether no two threads of a block reach the same bytes at this offset, in whichever iterations they are.
fn is_private(eval: &mut Evaluator, (offset, size): (Sym, i64)) -> bool {
    let arena = &mut eval.trace.arena;
    let (own, shift) = arena.partition(offset, Deps::THREAD);
    let moving = arena.partition(shift, Deps::COUNTER).0;
    if arena.has(offset, Deps::OPAQUE) || arena.has(own, Deps::FREE | Deps::BLOCK | Deps::COUNTER) {
        return false;
    }
    let (low, high) = arena.bounds(own);
    let keeps_apart = arena.divisor(own) >= size && (moving == Sym::ZERO || arena.divisor(moving) >= high - low + size);
    eval.values.set(Scenario::Round, &[]);
    let (everyone, offsets) = (eval.masks([]), eval.value(own));
    keeps_apart && eval.distinct(&offsets, &everyone) == eval.threads()
}

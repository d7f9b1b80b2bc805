//! Picks the accesses worth replaying. In tuned code there are none.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{PLAIN_ITERATIONS, conflicts, ends_interval};
use crate::eval::Evaluator;
use crate::eval::scenario::Scenario;
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, Sym};
use crate::trace::{Context, EventKind};

/// Accesses beyond this many in one interval are not compared.
const MAX_PENDING: usize = 512;
/// Loops nested deeper than this are not checked from one iteration to the next.
const MAX_DEPTH: u32 = 4;

/// The accesses that share a barrier interval with a conflicting one, and the stores whose own threads collide.
pub(super) fn suspects(eval: &mut Evaluator) -> FxHashSet<usize> {
    let mut suspects = FxHashSet::default();
    find_pairs(eval, 0..eval.trace.events.len(), None, &mut Pending::default(), &mut suspects, 0);
    for at in 0..eval.trace.events.len() {
        if !suspects.contains(&at) && eval.budget > 0 && collides_with_itself(eval, at) {
            suspects.insert(at);
        }
    }
    suspects
}

/// The accesses that conflict only where this condition fails, and the barriers under it are skipped.
pub(super) fn suspects_without(eval: &Evaluator, condition: Sym) -> FxHashSet<usize> {
    let mut suspects = FxHashSet::default();
    find_pairs(eval, 0..eval.trace.events.len(), Some(condition), &mut Pending::default(), &mut suspects, 0);
    suspects
}

/// The shared accesses since the last barrier.
#[derive(Default)]
struct Pending {
    accesses: Vec<usize>,
    /// How many of them come before a barrier that was skipped.
    exposed: usize,
}

fn find_pairs(
    eval: &Evaluator,
    range: Range<usize>,
    failing: Option<Sym>,
    pending: &mut Pending,
    suspects: &mut FxHashSet<usize>,
    depth: u32,
) {
    let mut next = range.start;
    while next < range.end {
        let (at, event) = (next, &eval.trace.events[next]);
        next += 1;
        let is_skipped = failing.is_some_and(|failing| event.context.conditions().any(|own| own == failing));
        match &event.kind {
            _ if is_skipped && ends_interval(event) => pending.exposed = pending.accesses.len(),
            _ if is_skipped => {}
            _ if ends_interval(event) => *pending = Pending::default(),
            EventKind::Loop(id) => {
                let body = eval.trace.loops[*id as usize].events.clone();
                next = body.end.max(next);
                let synchronizes = eval.trace.events[body.clone()].iter().any(ends_interval);
                for _ in 0..if synchronizes && depth < MAX_DEPTH { 2 } else { 1 } {
                    find_pairs(eval, body.clone(), failing, pending, suspects, depth + 1);
                }
            }
            EventKind::Access(access)
                if eval.trace.buffer(access).space == Space::Shared && pending.accesses.len() < MAX_PENDING =>
            {
                let compared = if failing.is_some() { pending.exposed } else { pending.accesses.len() };
                for &earlier in pending.accesses[..compared].iter().filter(|&&earlier| earlier != at) {
                    let other = eval.trace.events[earlier].access();
                    if other.is_some_and(|other| other.buffer == access.buffer && conflicts(other.kind, access.kind)) {
                        suspects.extend([earlier, at]);
                    }
                }
                pending.accesses.push(at);
            }
            _ => {}
        }
    }
}

fn collides_with_itself(eval: &mut Evaluator, at: usize) -> bool {
    let event = &eval.trace.events[at];
    let stores = event
        .access()
        .filter(|access| access.kind == AccessKind::Store && eval.trace.buffer(access).space == Space::Shared);
    let Some(offset) = stores.map(|access| access.offset).filter(|&offset| !eval.trace.arena.has(offset, Deps::OPAQUE))
    else {
        return false;
    };
    let context = event.context.clone();
    eval.values.set(Scenario::Round, &[]);
    let (masks, offsets) = (eval.masks(context.conditions()), eval.value(offset));
    eval.distinct(&offsets, &masks) < masks.iter().map(|mask| mask.count_ones() as usize).sum()
        || collides_across_rounds(eval, offset, &context)
}

/// Whether one thread stores where another did in an earlier round of a short loop with no barrier.
fn collides_across_rounds(eval: &mut Evaluator, offset: Sym, context: &Context) -> bool {
    let Some(repeat) = context.loops.last().map(|&id| &eval.trace.loops[id as usize]) else { return false };
    let (counter, rounds) = (repeat.counter, repeat.most_trips.unwrap_or(0).min(PLAIN_ITERATIONS));
    if eval.trace.events[repeat.events.clone()].iter().any(ends_interval) {
        return false;
    }
    let arena = &mut eval.trace.arena;
    let own = arena.partition(offset, Deps::THREAD).0;
    let ((low, high), moves) = (arena.bounds(own), arena.mentions(own, counter));
    let step = arena.linear_in(offset, counter).and_then(|(step, _)| arena.as_int(step));
    // Most loops step past all that the block has stored.
    if step.is_some_and(|step| !moves && (step == 0 || high.saturating_sub(low) < step.saturating_abs())) {
        return false;
    }
    let mut owners = FxHashMap::default();
    (0..rounds).any(|round| {
        eval.values.set(Scenario::Round, &[(counter, round)]);
        let (masks, offsets) = (eval.masks(context.conditions()), eval.value(offset));
        let offsets = eval.values.block.values(&offsets);
        eval.active(&masks).any(|thread| *owners.entry(offsets[thread]).or_insert(thread) != thread)
    })
}

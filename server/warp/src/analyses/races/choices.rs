//! Replays under other values of the unknowns than the usual ones.
//!
//! The usual sizes may not reach an access: `for (y = margin; y < rows - margin; ++y)` need not run, and a loaded length
//! has no value at all. They also meet every barrier. Each further replay chooses values that reach such an access, or
//! that make the whole block skip a barrier.

use super::{MAX_TOUCHES, PLAIN_ITERATIONS, Replay, replay_events, suspects};
use crate::analyses::search;
use crate::eval::Evaluator;
use crate::eval::scenario::Point;
use crate::sym::{Deps, Node, Sym};
use crate::trace::{Event, EventKind, Origin};
use warplens_ir::Scope;

/// The searches of each kind that are made for one kernel.
const MAX_SEARCHES: usize = 4;
/// What all the further replays of a kernel may touch.
const MAX_FURTHER_TOUCHES: i64 = 60_000;

pub(super) fn replay_choices(eval: &mut Evaluator, replay: &mut Replay) {
    let touches = std::mem::replace(&mut replay.touches, MAX_TOUCHES - MAX_FURTHER_TOUCHES);
    let doubtful = replay.doubtful.clone();
    reach_the_rest(eval, replay);
    skip_barriers(eval, replay);
    eval.values.pin(&[]);
    (replay.touches, replay.doubtful) = (touches, doubtful);
}

fn replay_all(eval: &mut Evaluator, replay: &mut Replay) {
    replay.end_interval();
    replay_events(eval, 0..eval.trace.events.len(), PLAIN_ITERATIONS, replay);
}

/// Chooses unknowns under which these conditions of an event hold, in as late an iteration of its loops as can be.
fn choose(eval: &mut Evaluator, event: &Event, conditions: &[Sym]) -> bool {
    [2, 1, 0].into_iter().any(|iteration: i64| {
        let counters = event.context.loops.iter().map(|&id| eval.trace.loops[id as usize].counter);
        let point: Point =
            counters.map(|counter| (counter, iteration.min(eval.trace.arena.bounds(counter).1))).collect();
        (iteration == 0 || !point.is_empty()) && search::satisfy(eval, conditions, &point).is_some()
    })
}

fn reach_the_rest(eval: &mut Evaluator, replay: &mut Replay) {
    let mut missed: Vec<usize> = replay.suspects.difference(&replay.reached).copied().collect();
    missed.sort_unstable();
    let mut tried: Vec<Vec<Sym>> = Vec::new();
    for at in missed {
        let event = eval.trace.events[at].clone();
        let conditions: Vec<Sym> = event.context.conditions().collect();
        let unknowns = search::unknowns(eval, conditions.iter().copied());
        let is_open = !unknowns.is_empty() && unknowns.iter().all(|&unknown| search::is_open(eval, unknown));
        if tried.len() == MAX_SEARCHES || replay.touches >= MAX_TOUCHES {
            break;
        }
        if is_open && !replay.reached.contains(&at) && !tried.contains(&conditions) {
            if choose(eval, &event, &conditions) {
                replay_all(eval, replay);
            }
            tried.push(conditions);
        }
    }
}

fn skip_barriers(eval: &mut Evaluator, replay: &mut Replay) {
    let mut optional: Vec<(usize, usize, Sym)> = Vec::new();
    for (at, event) in
        eval.trace.events.iter().enumerate().filter(|pair| matches!(pair.1.kind, EventKind::Barrier(Scope::Block)))
    {
        for (depth, guard) in event.context.guards.iter().enumerate().filter(|pair| pair.1.origin == Origin::Branch) {
            if optional.len() < MAX_SEARCHES
                && optional.iter().all(|known| known.2 != guard.condition)
                && may_fail(eval, guard.condition)
            {
                optional.push((at, depth, guard.condition));
            }
        }
    }
    for (at, depth, condition) in optional {
        let exposed = suspects::suspects_without(eval, condition);
        if exposed.is_empty() || replay.touches >= MAX_TOUCHES {
            continue;
        }
        let (event, fails) = (eval.trace.events[at].clone(), eval.trace.arena.not(condition));
        let outer: Vec<Sym> = event.context.conditions().take(depth).collect();
        // A test of the iteration fails in some of those that are replayed anyway.
        let tests_iteration =
            eval.trace.arena.has(condition, Deps::COUNTER) && !eval.trace.arena.has(condition, Deps::OPAQUE);
        let wanted = if tests_iteration { outer } else { [&outer[..], &[fails]].concat() };
        if choose(eval, &event, &wanted) {
            replay.note_units(eval, &exposed);
            let usual = std::mem::replace(&mut replay.suspects, exposed);
            let unchecked = replay.unchecked.len();
            replay.failing = Some(condition);
            replay_all(eval, replay);
            replay.unchecked.truncate(unchecked);
            (replay.failing, replay.suspects) = (None, usual);
        }
    }
}

/// Whether the whole block may fail a condition together. A comparison of sizes is left to hold, since it may say what
/// the block needs, as `if (warps > 1) __syncthreads();` does.
fn may_fail(eval: &Evaluator, condition: Sym) -> bool {
    let (arena, unknowns) = (&eval.trace.arena, search::unknowns(eval, [condition]));
    let is_vote = |unknown: &Sym| eval.trace.hazards.votes.contains(unknown);
    let is_flag = matches!(*arena.node(condition), Node::Zero(value) | Node::NonZero(value) if unknowns == [value]);
    let is_uniform = !arena.has(condition, Deps::THREAD) || is_flag && unknowns.iter().all(is_vote);
    is_uniform
        && !arena.has(condition, Deps::POINTER)
        && (is_flag || arena.has(condition, Deps::COUNTER | Deps::DATA))
        && unknowns.iter().all(|&unknown| search::is_open(eval, unknown))
}

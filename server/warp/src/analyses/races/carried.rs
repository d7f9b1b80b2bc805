//! Settles collisions whose conditions rest on what a loop carries from round to round.
//!
//! In `while (left) { ...; if (--left == 0) { finish(); left = next(); } }` no formula gives `left`, so nothing says when
//! `finish` runs. But at chosen sizes the loop's own arithmetic does: its uniform variables are stepped, round by round,
//! until both accesses of a collision are reached. That round is then replayed with those values, which gives a witness.

use super::{MAX_TOUCHES, PLAIN_ITERATIONS, Replay, replay_events};
use crate::analyses::search::{is_open, is_settled, unknowns};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::sym::{Deps, Node, Sym, Var};
use crate::trace::{LoopTrace, Stepped};

/// The sizes of one collision. Each takes a small and a large value, which are round if the host checks its divisibility.
const MAX_SIZES: usize = 8;
const FREE_VALUES: [i64; 2] = [1, 1 << 10];
const CHECKED_VALUES: [i64; 2] = [1 << 10, 1 << 16];
/// The rounds that are stepped at one choice of sizes, and those of an inner loop.
const MAX_ROUNDS: i64 = 64;
/// The rounds that are stepped for one collision, and those that are replayed.
const MAX_STEPPED: i64 = 600;
const MAX_REPLAYED: i64 = 3;
/// The first rounds of inner loops, in which an access may be reached.
const INNER_ROUNDS: i64 = 3;

/// Looks for a run in which two events, which collide if their conditions hold, do race. Says whether it found a race.
pub(super) fn find_witness(eval: &mut Evaluator, pair: [usize; 2], replay: &mut Replay) -> bool {
    let [first, second] = pair.map(|at| eval.trace.events[at].context.loops.first().copied());
    let Some(id) = first.filter(|_| first == second) else { return false };
    let repeat = eval.trace.loops[id as usize].clone();
    let is_inner = |inner: &&LoopTrace| {
        let head = inner.events.start.checked_sub(1).filter(|head| repeat.events.contains(head));
        inner.rounds.is_some() && head.is_some_and(|head| eval.trace.events[head].context.loops.len() == 1)
    };
    let inner: Vec<LoopTrace> = eval.trace.loops.iter().filter(is_inner).cloned().collect();
    let mut search = Search { repeat: &repeat, inner: &inner, pair, stepped: 0, replayed: 0 };
    let known = replay.races.len();
    for sizes in search.choices(eval).unwrap_or_default() {
        search.run(eval, &sizes, replay);
        if replay.races.len() > known {
            break;
        }
    }
    eval.values.pin(&[]);
    replay.races.len() > known
}

struct Search<'a> {
    repeat: &'a LoopTrace,
    /// The loops right inside it whose rounds can be counted.
    inner: &'a [LoopTrace],
    pair: [usize; 2],
    stepped: i64,
    replayed: i64,
}

/// A value that is the same in all threads, if what is pinned settles it.
fn settled(eval: &mut Evaluator, value: Sym, point: &[(Sym, i64)]) -> Option<i64> {
    eval.values.set(Scenario::Round, point);
    (!eval.trace.arena.has(value, Deps::THREAD) && is_settled(eval, value)).then(|| eval.value(value).at(0))
}

impl Search<'_> {
    fn conditions(&self, eval: &Evaluator, at: usize) -> Vec<Sym> {
        eval.trace.events[at].context.conditions().collect()
    }

    /// Values for the sizes that the collision rests on. Those with the fewest large ones come first.
    fn choices(&self, eval: &Evaluator) -> Option<Vec<Point>> {
        let mut all = unknowns(eval, self.pair.iter().flat_map(|&at| self.conditions(eval, at)));
        let (mut sizes, mut at, mut is_carried) = (Vec::new(), 0, false);
        while let Some(&unknown) = all.get(at) {
            let stepped = self.repeat.stepped.iter().find(|stepped| stepped.unknown == unknown);
            let counted = self.inner.iter().find(|inner| inner.rounds.is_some_and(|rounds| rounds.unknown == unknown));
            let sources = match (stepped, counted) {
                (Some(stepped), _) => vec![stepped.first, stepped.next],
                (_, Some(inner)) => vec![inner.condition, inner.early_exit],
                _ if eval.trace.has_constant(unknown) => return None,
                _ if is_open(eval, unknown) || matches!(eval.trace.arena.node(unknown), Node::Var(Var::Size(_))) => {
                    sizes.push(unknown);
                    Vec::new()
                }
                _ => return None,
            };
            is_carried |= !sources.is_empty();
            let more: Vec<Sym> = unknowns(eval, sources).into_iter().filter(|new| !all.contains(new)).collect();
            all.extend(more);
            at += 1;
        }
        let choose = |large: u32| {
            let value = |(at, &size): (usize, &Sym)| {
                let values = if eval.trace.is_free(size) { FREE_VALUES } else { CHECKED_VALUES };
                (size, eval.values.sizes.allowed(&eval.trace.arena, size, values[(large >> at & 1) as usize]))
            };
            sizes.iter().enumerate().map(value).collect()
        };
        (is_carried && sizes.len() <= MAX_SIZES).then(|| {
            let mut large: Vec<u32> = (0..1 << sizes.len()).collect();
            large.sort_by_key(|large| large.count_ones());
            large.into_iter().map(choose).collect()
        })
    }

    /// Steps the loop in the first block, up to a round that reaches both accesses, and replays that.
    fn run(&mut self, eval: &mut Evaluator, sizes: &Point, replay: &mut Replay) {
        let repeat = self.repeat;
        eval.values.pin(sizes);
        let start = |stepped: &Stepped| Some((stepped.unknown, settled(eval, stepped.first, &[])?));
        let mut carried: Point = repeat.stepped.iter().filter_map(start).collect();
        for round in 0..MAX_ROUNDS {
            let (point, mut pinned) = ([(repeat.counter, round)], [&sizes[..], &carried].concat());
            eval.values.pin(&pinned);
            self.stepped += 1;
            let is_spent = self.stepped > MAX_STEPPED || self.replayed == MAX_REPLAYED || replay.touches >= MAX_TOUCHES;
            if is_spent || settled(eval, repeat.condition, &point).is_none_or(|holds| holds == 0) {
                return;
            }
            for inner in self.inner {
                pinned.extend(count_rounds(eval, inner, point[0]));
                eval.values.pin(&pinned);
            }
            if self.pair.iter().all(|&at| self.is_reached(eval, at, point[0])) {
                self.replayed += 1;
                replay.end_interval();
                replay.point.push(point[0]);
                replay_events(eval, repeat.events.clone(), PLAIN_ITERATIONS, replay);
                replay.point.pop();
                return;
            }
            if settled(eval, repeat.early_exit, &point) != Some(0) {
                return;
            }
            let step = |stepped: &Stepped| Some((stepped.unknown, settled(eval, stepped.next, &point)?));
            carried = repeat.stepped.iter().filter_map(step).collect();
        }
    }

    fn is_reached(&self, eval: &mut Evaluator, at: usize, round: (Sym, i64)) -> bool {
        let (conditions, context) = (self.conditions(eval, at), eval.trace.events[at].context.clone());
        let counters: Vec<Sym> = context.loops[1..].iter().map(|&id| eval.trace.loops[id as usize].counter).collect();
        conditions.iter().all(|&condition| is_settled(eval, condition))
            && (0..INNER_ROUNDS).any(|inner| {
                let within = |&counter: &Sym| (counter, inner.min(eval.trace.arena.bounds(counter).1));
                let point: Point = counters.iter().map(within).chain([round]).collect();
                eval.values.set(Scenario::Round, &point);
                eval.masks(conditions.iter().copied()).iter().any(|&mask| mask != 0)
            })
    }
}

/// The unknown that stands for an inner loop's rounds, with its value in one round of the outer loop.
fn count_rounds(eval: &mut Evaluator, inner: &LoopTrace, outer: (Sym, i64)) -> Option<(Sym, i64)> {
    let rounds = inner.rounds?;
    for round in 0..MAX_ROUNDS {
        let point = [outer, (inner.counter, round)];
        if inner.most_trips == Some(round) || settled(eval, inner.condition, &point)? == 0 {
            return Some((rounds.unknown, round));
        }
        if settled(eval, inner.early_exit, &point)? != 0 {
            return Some((rounds.unknown, round + i64::from(rounds.counts_last)));
        }
    }
    None
}

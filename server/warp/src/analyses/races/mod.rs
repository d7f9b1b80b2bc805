//! Finds two threads that touch one shared element with no barrier in between.
//!
//! A first pass over the events finds the accesses that share a barrier interval with a write. A second replays
//! those on concrete threads against a shadow of shared memory, so each race reported has a witness. Every barrier
//! counts whatever its condition, and an access under a condition that is not known is left out: both can hide a
//! race, and neither can invent one. [`choices`] then settles some of those conditions. Where an access that was left
//! out could collide, that is reported as unchecked.
//!
//! Here an asynchronous copy is a store where it is issued. [`pipeline`] follows it from there to its wait. A wait for
//! an mbarrier counts as a barrier, and [`handoff`] checks what that hides.

mod carried;
mod choices;
mod global;
mod handoff;
mod pipeline;
mod regions;
mod shadow;
mod suspects;
mod touch;
mod warp_order;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_ir::{Reason, Scope, SkipKind, Skipped};

use crate::analyses::search::{self, is_settled};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::{AccessKind, EarlyRead, Race};
use crate::sym::{Deps, Sym, gcd};
use crate::trace::{Event, EventKind, Origin};
pub(super) use global::global_races;
use shadow::Shadow;
use warp_order::WarpOrder;

/// Iterations replayed of a loop that holds a barrier. Three cover two buffers used in turn.
const SYNCHRONIZED_ITERATIONS: i64 = 3;
/// Iterations replayed of other loops, at the top level.
const PLAIN_ITERATIONS: i64 = 32;
/// The collisions under unknown conditions for which a witness is sought.
const MAX_SETTLED_DOUBTS: usize = 4;
pub(super) const MAX_TOUCHES: i64 = 400_000;

pub(super) struct Races {
    pub found: Vec<Race>,
    pub early_reads: Vec<EarlyRead>,
    /// The places where a race may be missed.
    pub unchecked: Vec<Skipped>,
    /// The replay stopped at [`MAX_TOUCHES`].
    pub passed_limit: bool,
}

/// What one replay is for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pass {
    /// Finds the races, from the accesses and threads that are sure to be there.
    #[default]
    Witness,
    /// Runs all the warps of a guessed block, to tell which barrier the races found would need.
    AllWarps,
    /// Takes the conditions that are not known to hold, to tell whether leaving their accesses out may hide a race.
    Doubts,
}

#[derive(Default)]
struct Replay {
    pass: Pass,
    /// The element types are guesses, so accesses of different sizes may not really overlap.
    has_guessed_types: bool,
    /// The warps that a witness may use, if those are not all.
    sure_warps: Option<Vec<usize>>,
    /// The condition whose barriers are skipped wherever it fails.
    failing: Option<Sym>,
    /// The accesses that some thread has made.
    reached: FxHashSet<usize>,
    /// The accesses under a condition that is not known.
    doubtful: FxHashSet<usize>,
    /// The pairs that collide if their conditions hold, each after the place of its entry in `unchecked`.
    doubts: Vec<(usize, [usize; 2])>,
    /// The pairs of accesses that collide in the replay, but need not in a real run.
    excused: FxHashSet<(usize, usize)>,
    /// For each buffer whose races may be missed: the first access that is not checked, and why.
    unchecked: Vec<(u32, Skipped)>,
    /// For each access, the conditions that keep it within its region.
    limits: FxHashMap<usize, Vec<Sym>>,
    suspects: FxHashSet<usize>,
    /// By buffer and by the part of the offset that is not known; then by unit.
    shadow: FxHashMap<(u32, Sym), Vec<Shadow>>,
    /// Writes at data-dependent places in this interval.
    scattered: Vec<usize>,
    units: FxHashMap<u32, i64>,
    warp_order: WarpOrder,
    point: Point,
    touches: i64,
    races: Vec<Race>,
    /// The reads that lack a wait, which no barrier would cure.
    explained: Vec<Span>,
}

fn ends_interval(event: &Event) -> bool {
    matches!(event.kind, EventKind::Barrier(Scope::Block) | EventKind::Opaque { synchronizes: true })
}

fn joins_warp(event: &Event) -> bool {
    matches!(event.kind, EventKind::Barrier(_) | EventKind::Exchange | EventKind::Opaque { synchronizes: true })
}

fn conflicts(a: AccessKind, b: AccessKind) -> bool {
    a != b || a == AccessKind::Store
}

pub(crate) fn races(eval: &mut Evaluator, has_guessed_types: bool) -> Races {
    let mut replay = Replay {
        suspects: suspects::suspects(eval),
        has_guessed_types,
        sure_warps: Some(search::sure_warps(eval)).filter(|sure| sure.len() * eval.warp_size() < eval.threads()),
        ..Replay::default()
    };
    replay.note_units(eval, &replay.suspects.clone());
    let mut early_reads = pipeline::early_reads(eval, &mut replay);
    replay.explained = early_reads.iter().map(|early| early.read.span).collect();
    replay.limits.clear();
    for pass in [Pass::Witness, Pass::AllWarps, Pass::Doubts] {
        let is_needed = match pass {
            Pass::Witness => !replay.suspects.is_empty(),
            Pass::AllWarps => replay.sure_warps.is_some() && !replay.races.is_empty(),
            Pass::Doubts => !replay.doubtful.is_empty(),
        };
        if is_needed && replay.touches < MAX_TOUCHES {
            replay.end_interval();
            (replay.pass, replay.touches) = (pass, 0);
            replay_events(eval, 0..eval.trace.events.len(), PLAIN_ITERATIONS, &mut replay);
        }
        if pass == Pass::Witness {
            choices::replay_choices(eval, &mut replay);
        }
    }
    settle_doubts(eval, &mut replay);
    // A guessed block that was not replayed to the end is as doubtful as one with a collision.
    if replay.touches >= MAX_TOUCHES
        && touch::has_guessed_rows(eval, &replay)
        && let Some(&first) = replay.doubtful.iter().min()
    {
        leave_unchecked(eval, first, touch::UNKNOWN_SHAPE, &mut replay);
        replay.touches = 0;
    }
    handoff::check(eval, &mut replay, &mut early_reads);
    let is_reported = |span: Span| replay.races.iter().any(|race| [race.earlier.span, race.later.span].contains(&span));
    let unchecked = replay.unchecked.iter().map(|pair| pair.1.clone()).filter(|gap| !is_reported(gap.span)).collect();
    Races { found: replay.races, early_reads, unchecked, passed_limit: replay.touches >= MAX_TOUCHES }
}

/// Where a collision turns out to be a race, its buffer is looked at again for the next one.
fn settle_doubts(eval: &mut Evaluator, replay: &mut Replay) {
    for _ in 0..MAX_SETTLED_DOUBTS {
        let Some((entry, pair)) = replay.doubts.pop() else { return };
        let (touches, gaps) = (std::mem::take(&mut replay.touches), replay.unchecked.len());
        replay.pass = Pass::Witness;
        let is_race = carried::find_witness(eval, pair, replay);
        replay.unchecked.truncate(gaps);
        replay.touches = touches;
        if is_race {
            replay.unchecked.remove(entry);
            replay.end_interval();
            (replay.pass, replay.touches) = (Pass::Doubts, 0);
            replay_events(eval, 0..eval.trace.events.len(), PLAIN_ITERATIONS, replay);
        }
    }
}

fn leave_unchecked(eval: &Evaluator, at: usize, why: &str, replay: &mut Replay) {
    let event = &eval.trace.events[at];
    if let Some(access) = event.access() {
        note_unchecked(event.span, access.buffer, &eval.trace.name_of(access), why, replay);
    }
}

fn note_unchecked(span: Span, buffer: u32, name: &str, why: &str, replay: &mut Replay) {
    let is_reported = replay.races.iter().any(|race| [race.earlier.span, race.later.span].contains(&span));
    if !is_reported && replay.unchecked.iter().all(|known| known.0 != buffer) {
        let text = format!("races on `{name}` are not checked, since {why}");
        replay.unchecked.push((buffer, Skipped::new(span, Reason::new(SkipKind::RacesUnchecked, text))));
    }
}

/// Whether one of `among` is a wait in an arm that holds the event `at`, and that the threads of `other` may not take.
/// The arms then run side by side, as a producer and a consumer do, and not in the order of the text.
fn waits_in_own_arm(eval: &Evaluator, [at, other]: [usize; 2], among: &[Event]) -> bool {
    let (events, arena) = (&eval.trace.events, &eval.trace.arena);
    let has = |event: &Event, condition: Sym| event.context.conditions().any(|own| own == condition);
    let mut own = events[at].context.guards.iter().filter(|guard| {
        guard.origin == Origin::Branch
            && arena.has(guard.condition, Deps::THREAD)
            && !has(&events[other], guard.condition)
    });
    own.any(|guard| among.iter().any(|event| ends_interval(event) && has(event, guard.condition)))
}

fn join_warp(eval: &mut Evaluator, at: usize, replay: &mut Replay) {
    match eval.trace.warp_masks.get(&at).copied() {
        Some(mask) if !eval.trace.arena.has(mask, Deps::FREE) && eval.trace.arena.has(mask, Deps::THREAD) => {
            eval.values.set(Scenario::Round, &replay.point);
            let masks = eval.value(mask);
            replay.warp_order.join(eval.values.block.values(&masks));
        }
        // A lane that calls with a constant mask is one of those that it names.
        _ => replay.warp_order.join_all(),
    }
}

fn pass_barrier(eval: &mut Evaluator, barrier: usize, replay: &mut Replay) {
    let has = |condition: &Sym| eval.trace.events[barrier].context.conditions().any(|own| own == *condition);
    let is_skipped = replay.failing.filter(has).is_some_and(|condition| {
        eval.values.set(Scenario::Round, &replay.point);
        eval.value(condition).at(0) == 0
    });
    if !is_skipped {
        replay.end_interval();
    }
}

fn replay_events(eval: &mut Evaluator, range: Range<usize>, iterations: i64, replay: &mut Replay) {
    let mut at = range.start;
    while at < range.end && replay.touches < MAX_TOUCHES {
        let event = &eval.trace.events[at];
        at += 1;
        match event.kind {
            _ if ends_interval(event) => pass_barrier(eval, at - 1, replay),
            _ if joins_warp(event) => join_warp(eval, at - 1, replay),
            EventKind::Loop(id) => {
                at = eval.trace.loops[id as usize].events.end.max(at);
                replay_loop(eval, id, iterations, replay);
            }
            EventKind::Access(_) if replay.suspects.contains(&(at - 1)) => touch::replay_access(eval, at - 1, replay),
            _ => {}
        }
    }
}

fn replay_loop(eval: &mut Evaluator, id: u32, plain_iterations: i64, replay: &mut Replay) {
    let repeat = eval.trace.loops[id as usize].clone();
    let events = &eval.trace.events[repeat.events.clone()];
    let synchronizes = events.iter().any(ends_interval);
    if !repeat.events.clone().any(|at| replay.suspects.contains(&at)) {
        if events.iter().any(joins_warp) {
            replay.warp_order.join_all();
        }
        if synchronizes {
            replay.end_interval();
        }
        return;
    }
    let arena = &eval.trace.arena;
    let leaves_early = repeat.early_exit != Sym::FALSE;
    // A loop that the whole block leaves on a loaded flag is there to run more than once.
    let is_open = |value: Sym| arena.has(value, Deps::OPAQUE) && !is_settled(eval, value);
    let certain = !arena.has(repeat.early_exit, Deps::THREAD);
    let on_flag = is_open(repeat.early_exit) && replay.failing.is_none();
    let countable = repeat.trips.filter(|&trips| !leaves_early && !arena.has(trips, Deps::THREAD) && !is_open(trips));
    eval.values.set(Scenario::Round, &replay.point);
    let last = countable.map(|trips| eval.value(trips).at(0) - 1);
    // A size that bounds a loop over shared memory is small, whatever the scenario says.
    let unbounded = repeat.most_trips.is_none();
    let wanted = if !certain {
        1
    } else if synchronizes {
        SYNCHRONIZED_ITERATIONS
    } else if unbounded {
        2
    } else {
        plain_iterations
    };
    let count = wanted.min(repeat.most_trips.unwrap_or(wanted)).min(last.map_or(wanted, |last| last + 1));
    let run = |eval: &mut Evaluator, iteration: i64, replay: &mut Replay| {
        replay.point.push((repeat.counter, iteration));
        replay_events(
            eval,
            repeat.events.clone(),
            if synchronizes { plain_iterations } else { (plain_iterations / count.max(1)).max(2) },
            replay,
        );
        eval.values.set(Scenario::Round, &replay.point);
        replay.point.pop();
        leaves_early && !on_flag && eval.value(repeat.early_exit).at(0) != 0
    };
    for iteration in 0..count {
        if run(eval, iteration, replay) {
            break;
        }
    }
    // What follows the loop meets its last iteration, and no other.
    if synchronizes && last.is_none_or(|last| last >= count || last < 0) {
        replay.end_interval();
        if let Some(last @ 0..) = last {
            run(eval, last, replay);
        }
    }
}

impl Replay {
    /// Makes each buffer's unit small enough for these accesses.
    fn note_units(&mut self, eval: &Evaluator, accesses: &FxHashSet<usize>) {
        for access in accesses.iter().filter_map(|&at| eval.trace.events[at].access()) {
            let unit = self.units.entry(access.buffer).or_insert(16);
            *unit = gcd(gcd(*unit, access.size() as i64), eval.trace.arena.divisor(access.offset));
        }
    }

    fn end_interval(&mut self) {
        self.shadow.values_mut().for_each(Vec::clear);
        self.scattered.clear();
    }
}

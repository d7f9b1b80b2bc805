//! What the compiler's scheduling adds to the variables: loads that it starts early, after unrolling.

use rustc_hash::FxHashMap;
use warplens_ir::Unroll;

use crate::facts::{AccessKind, Space};
use crate::trace::{AccessEvent, Event, EventKind, LoopTrace, Trace};

/// A loop of constant length up to this is unrolled whole without being asked.
const UNROLLED_TRIPS: i64 = 64;
/// The copies that the compiler makes of the body of any other innermost loop.
const PARTIAL_UNROLL: f64 = 4.0;

/// Words that are loaded in the busiest stretch of code with no barrier or real loop in it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Schedule {
    pub global: f64,
    pub shared: f64,
    pub stored: f64,
    /// The deepest nest of loops that stay loops.
    pub depth: f64,
    pub looped: f64,
    pub accesses: f64,
}

pub(super) fn schedule(trace: &Trace) -> Schedule {
    let mut stretches: FxHashMap<(Option<u32>, u32), [f64; 3]> = FxHashMap::default();
    let (mut barriers, mut most) = (0, Schedule::default());
    let copies: Vec<f64> = trace.loops.iter().map(|repeat| copies(repeat, trace)).collect();
    for event in &trace.events {
        barriers += u32::from(matches!(event.kind, EventKind::Barrier(_)));
        let kept = event.context.loops.iter().filter(|&&id| whole_trips(&trace.loops[id as usize]).is_none());
        most.depth = most.depth.max(kept.clone().count() as f64);
        let Some(access) = event.access() else { continue };
        let stretch = stretches.entry((kept.clone().next_back().copied(), barriers)).or_default();
        let words = access.size().div_ceil(4) as f64 * repeats(event, access, trace, &copies);
        let at = match (trace.buffer(access).space, access.kind) {
            (Space::Global, AccessKind::Load) => 0,
            (_, AccessKind::Load) => 1,
            _ => 2,
        };
        stretch[at] += words;
        most.accesses += 1.0;
        if at == 0 && kept.count() > 0 {
            most.looped = most.looped.max(stretch[0]);
        }
        (most.global, most.shared, most.stored) =
            (most.global.max(stretch[0]), most.shared.max(stretch[1]), most.stored.max(stretch[2]));
    }
    most
}

/// The trip count, if the loop is unrolled whole.
fn whole_trips(repeat: &LoopTrace) -> Option<i64> {
    repeat.most_trips.filter(|&trips| match repeat.unroll {
        Unroll::Fully => true,
        Unroll::By(factor) => trips <= factor.into(),
        Unroll::Unspecified => trips <= UNROLLED_TRIPS,
    })
}

fn copies(repeat: &LoopTrace, trace: &Trace) -> f64 {
    let is_simple = |event: &Event| match event.kind {
        EventKind::Barrier(_) => false,
        EventKind::Loop(inner) => whole_trips(&trace.loops[inner as usize]).is_some(),
        _ => true,
    };
    // The compiler must divide to count the rounds of a loop whose step it cannot see, and mostly does not.
    match (whole_trips(repeat), repeat.unroll) {
        (Some(trips), _) => trips as f64,
        (None, Unroll::By(factor)) => factor.into(),
        _ if repeat.trips.is_some()
            && trace.events.get(repeat.events.clone()).is_some_and(|body| body.iter().all(is_simple)) =>
        {
            let step = repeat.carried.iter().any(|each| matches!(each.recurrence, crate::trace::Recurrence::Induction { step, .. } if trace.arena.as_int(step).is_some_and(|step| step.abs() < 32)));
            if step { PARTIAL_UNROLL } else { 1.0 }
        }
        _ => 1.0,
    }
}

/// The copies of an access that have addresses of their own, within the innermost loop that stays one.
fn repeats(event: &Event, access: &AccessEvent, trace: &Trace, copies: &[f64]) -> f64 {
    let mut repeats = 1.0;
    for &id in event.context.loops.iter().rev() {
        let repeat = &trace.loops[id as usize];
        if trace.arena.mentions(access.offset, repeat.counter) {
            repeats *= copies[id as usize];
        }
        if whole_trips(repeat).is_none() {
            break;
        }
    }
    repeats
}

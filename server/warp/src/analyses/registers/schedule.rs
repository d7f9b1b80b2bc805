//! What the compiler's scheduling adds to the variables: loads that it starts early, after unrolling.

use rustc_hash::FxHashMap;

use crate::analyses::unrolling::Compiled;
use crate::facts::{AccessKind, Space};
use crate::trace::{AccessEvent, Event, EventKind, Trace};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Schedule {
    /// Words loaded from global memory in the busiest stretch of code with no barrier or real loop in it.
    pub global: f64,
    /// The same for shared and constant memory.
    pub shared: f64,
    /// The same as `global`, among the stretches inside a loop.
    pub looped: f64,
    /// The same for words that are stored anywhere.
    pub stored: f64,
    /// The deepest nest of loops that stay loops.
    pub depth: usize,
}

pub(super) fn schedule(trace: &Trace, compiled: &[Compiled]) -> Schedule {
    let mut stretches: FxHashMap<(Option<u32>, u32), Schedule> = FxHashMap::default();
    let (mut barriers, mut most) = (0, Schedule::default());
    for event in &trace.events {
        barriers += u32::from(matches!(event.kind, EventKind::Barrier(_)));
        let mut kept = event.context.loops.iter().copied().filter(|&id| !compiled[id as usize].is_unrolled);
        most.depth = most.depth.max(kept.clone().count());
        let (Some(access), innermost) = (event.access(), kept.next_back()) else { continue };
        let here = stretches.entry((innermost, barriers)).or_default();
        let (words, peak) = match (access.kind, trace.buffer(access).space) {
            (AccessKind::Load, Space::Global) => (&mut here.global, &mut most.global),
            (AccessKind::Load, _) => (&mut here.shared, &mut most.shared),
            _ => (&mut here.stored, &mut most.stored),
        };
        *words += access.size().div_ceil(4) as f64 * repeats(event, access, trace, compiled);
        *peak = peak.max(*words);
        most.looped = most.looped.max(innermost.map_or(0.0, |_| here.global));
    }
    most
}

/// The copies of an access that have addresses of their own, within the innermost loop that stays one.
fn repeats(event: &Event, access: &AccessEvent, trace: &Trace, compiled: &[Compiled]) -> f64 {
    let mut repeats = 1.0;
    for &id in event.context.loops.iter().rev() {
        let repeat = &trace.loops[id as usize];
        if trace.arena.mentions(access.offset, repeat.counter) {
            repeats *= compiled[id as usize].copies;
        }
        if !compiled[id as usize].is_unrolled {
            break;
        }
    }
    repeats
}

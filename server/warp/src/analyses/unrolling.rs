//! What the compiler does with each loop.

use warplens_ir::Unroll;

use crate::facts::{AccessKind, Space};
use crate::sym::Deps;
use crate::trace::{Carried, EventKind, LoopTrace, Recurrence, Trace};

/// A loop of constant length is unrolled whole without being asked, up to so many iterations and instructions.
const UNROLLED_TRIPS: i64 = 64;
const UNROLLED_SIZE: f64 = 1200.0;
/// The copies that it makes of the body of any other short innermost loop.
const PARTIAL_UNROLL: f64 = 4.0;
const PARTIAL_SIZE: f64 = 120.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Compiled {
    pub is_unrolled: bool,
    /// The copies of its body that stand side by side.
    pub copies: f64,
    /// It counts from a value that is not a constant, so the compiler does not see how its copies are aligned.
    pub starts_anywhere: bool,
    pub has_barrier: bool,
    /// It stores through a pointer that is not `__restrict__`, so global loads keep their place in it.
    pub may_alias: bool,
    pub stores_shared: bool,
}

impl Compiled {
    /// Whether a load may be moved past other iterations, or out of the loop.
    pub fn frees_loads(&self, space: Space) -> bool {
        match space {
            Space::Constant => true,
            Space::Shared => !self.has_barrier && !self.stores_shared,
            Space::Global | Space::Local => !self.has_barrier && !self.may_alias,
        }
    }
}

/// By the loop's index.
pub(super) fn loops(trace: &Trace) -> Vec<Compiled> {
    let mut sizes = vec![0.0; trace.loops.len()];
    let mut all = vec![Compiled::default(); trace.loops.len()];
    for entry in &trace.arithmetic {
        entry.context.loops.last().into_iter().for_each(|&id| sizes[id as usize] += entry.instructions.total());
    }
    let mut is_innermost = vec![true; all.len()];
    // A loop's own event comes before those of its body, so this has seen the whole body when it meets the loop.
    for event in trace.events.iter().rev() {
        let mut inner = Compiled::default();
        let (mut size, mut is_straight) = (1.0, true);
        match &event.kind {
            EventKind::Barrier(_) | EventKind::Wait { .. } | EventKind::Opaque { synchronizes: true } => {
                inner.has_barrier = true
            }
            EventKind::Access(access) if access.kind != AccessKind::Load => match trace.buffer(access) {
                buffer if buffer.space == Space::Shared => inner.stores_shared = true,
                buffer => inner.may_alias = !buffer.restrict,
            },
            &EventKind::Loop(id) => {
                let id = id as usize;
                (all[id].is_unrolled, all[id].copies) = unrolling(trace, &trace.loops[id], sizes[id], is_innermost[id]);
                all[id].starts_anywhere = !all[id].is_unrolled && !starts_at_a_constant(trace, &trace.loops[id]);
                (inner, size, is_straight) =
                    (all[id], sizes[id] * all[id].copies, all[id].is_unrolled && is_innermost[id]);
            }
            _ => {}
        }
        if let Some(&id) = event.context.loops.last() {
            let outer = &mut all[id as usize];
            outer.has_barrier |= inner.has_barrier;
            outer.may_alias |= inner.may_alias;
            outer.stores_shared |= inner.stores_shared;
            sizes[id as usize] += size;
            is_innermost[id as usize] &= is_straight;
        }
    }
    all
}

fn starts_at_a_constant(trace: &Trace, repeat: &LoopTrace) -> bool {
    let is_induction = |carried: &&Carried| matches!(carried.recurrence, Recurrence::Induction { .. });
    repeat.carried.iter().filter(is_induction).any(|carried| trace.arena.as_int(carried.start).is_some())
}

fn unrolling(trace: &Trace, repeat: &LoopTrace, size: f64, is_innermost: bool) -> (bool, f64) {
    let is_fixed = !repeat.is_sized_by_launch && !trace.arena.has(repeat.condition, Deps::THREAD | Deps::BLOCK);
    let whole = repeat.most_trips.filter(|&trips| match repeat.unroll {
        Unroll::Fully => is_fixed,
        Unroll::By(factor) => is_fixed && trips <= factor.into(),
        Unroll::Unspecified => is_fixed && trips <= UNROLLED_TRIPS && trips as f64 * size <= UNROLLED_SIZE,
    });
    // A loop that strides by the block or the grid is mostly left alone.
    let counts_up = |carried: &Carried| match carried.recurrence {
        Recurrence::Induction { step, .. } => {
            trace.arena.as_int(step).is_some() && (!repeat.is_sized_by_launch || trace.arena.bounds(step).1 < 32)
        }
        _ => false,
    };
    let is_simple =
        is_innermost && size <= PARTIAL_SIZE && repeat.trips.is_some() && repeat.early_exit == crate::sym::Sym::FALSE;
    match (whole, repeat.unroll) {
        (Some(trips), _) => (true, trips as f64),
        (None, Unroll::By(factor)) => (false, factor.max(1).into()),
        // Under a limit for each thread, every copy keeps its own test.
        _ if repeat.most_trips.is_some()
            && trace.arena.has(repeat.condition, Deps::THREAD)
            && !repeat.is_sized_by_launch =>
        {
            (false, 1.0)
        }
        _ if is_simple && repeat.carried.iter().any(counts_up) => (false, PARTIAL_UNROLL),
        _ => (false, 1.0),
    }
}

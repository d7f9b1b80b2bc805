//! Accesses that lie side by side in memory: `p[i].x` and `p[i].y`, or `a[4 * i + k]` for each `k`.

use std::sync::Arc;

use warplens_ir::{Struct, Type};

use crate::eval::Evaluator;
use crate::facts::{AccessKind, Space, VectorRun};
use crate::sym::{Deps, Sym, gcd};
use crate::trace::AccessEvent;

/// A counter that steps further than this moves an access to another record.
const WIDEST_RECORD: i64 = 64;
/// Only this many accesses on either side count as neighbours.
const REACH: usize = 96;

/// The step in bytes, and the count, of each counter that moves an access.
type Repeats = Vec<(i64, i64)>;

/// The accesses of the same kind to the same records: where each starts relative to this one, and the
/// step and count of each counter that moves it.
fn beside(eval: &mut Evaluator, at: usize, access: &AccessEvent) -> Vec<(i64, Repeats)> {
    let range = at.saturating_sub(REACH)..(at + REACH).min(eval.trace.events.len());
    let context = &eval.trace.events[at].context;
    let conditions = |context: &Arc<crate::trace::Context>| context.conditions().collect::<Vec<_>>();
    let own = conditions(context);
    let others: Vec<(Sym, Vec<u32>)> = (eval.trace.accesses_in(range))
        .filter(|(_, _, other)| {
            other.buffer == access.buffer && (other.kind == AccessKind::Load) == (access.kind == AccessKind::Load)
        })
        .filter(|(_, event, other)| other.size() == access.size() && conditions(&event.context) == own)
        .map(|(_, event, other)| (other.offset, event.context.loops.clone()))
        .collect();
    let loops = context.loops.clone();
    let (origin, _) = first_iteration(eval, access.offset, &loops);
    let relative = |(offset, loops): (Sym, Vec<u32>)| {
        let (first, repeats) = first_iteration(eval, offset, &loops);
        let gap = eval.trace.arena.distance(first, origin);
        Some((gap.filter(|gap| gap.unsigned_abs() < 1 << 30)?, repeats))
    };
    others.into_iter().filter_map(relative).collect()
}

/// An offset without the counters that move it by small constant steps, and those steps with their counts.
fn first_iteration(eval: &mut Evaluator, mut offset: Sym, loops: &[u32]) -> (Sym, Repeats) {
    let mut repeats = Vec::new();
    for &id in loops {
        let (counter, count) = (eval.trace.loops[id as usize].counter, eval.trace.loops[id as usize].most_trips);
        if let Some((slope, rest)) = eval.trace.arena.linear_in(offset, counter)
            && let Some(step) =
                eval.trace.arena.as_int(slope).filter(|step| (1..WIDEST_RECORD as u64).contains(&step.unsigned_abs()))
        {
            repeats.push((step, count.unwrap_or(i64::MAX)));
            offset = rest;
        }
    }
    (offset, repeats)
}

/// The widest aligned access, of up to 16 bytes, that this one and its neighbours add up to, with its offset.
fn widened(eval: &mut Evaluator, at: usize) -> Option<AccessEvent> {
    let access = eval.trace.events[at].access()?.clone();
    let (size, loops) = (access.size() as i64, eval.trace.events[at].context.loops.clone());
    if size > 8 || access.volatile || access.kind == AccessKind::Atomic {
        return None;
    }
    let mut starts = Vec::new();
    for (start, repeats) in beside(eval, at, &access) {
        // Only a loop that the compiler unrolls puts its iterations side by side.
        let iterations =
            repeats.iter().find(|repeat| repeat.0 == size && repeat.1 < 1 << 16).map_or(1, |repeat| repeat.1);
        starts.extend((0..iterations.min(16)).map(|iteration| start + iteration * size));
    }
    let (first, repeats) = first_iteration(eval, access.offset, &loops);
    let arena = &mut eval.trace.arena;
    let (constant, terms) = arena.terms(first);
    let other_steps = repeats.iter().filter(|repeat| repeat.0 != size || repeat.1 >= 1 << 16).map(|repeat| repeat.0);
    let common = terms.iter().map(|term| term.1).chain(other_steps).fold(16, gcd);
    let bytes = [16, 8, 4].into_iter().find(|&bytes| {
        let before = constant.rem_euclid(bytes);
        bytes > size && common % bytes == 0 && (0..bytes / size).all(|slot| starts.contains(&(slot * size - before)))
    })?;
    let ty =
        Type::Struct(Arc::new(Struct { name: "".into(), size: bytes as u64, align: bytes as u64, fields: Vec::new() }));
    Some(AccessEvent { offset: arena.add_int(first, -constant.rem_euclid(bytes)), ty, ..access })
}

/// The runs of scalar global accesses that could be one vector access.
pub(crate) fn vector_runs(eval: &mut Evaluator) -> Vec<VectorRun> {
    let arena = &eval.trace.arena;
    let candidate = |access: &AccessEvent| {
        let per_thread = arena.has(access.offset, Deps::THREAD) && !arena.has(access.offset, Deps::OPAQUE);
        let apart = arena
            .terms(access.offset)
            .1
            .iter()
            .all(|term| !arena.has(term.0, Deps::THREAD) || term.1 % (2 * access.size() as i64) == 0);
        eval.trace.buffer(access).space == Space::Global
            && !access.in_vector
            && !access.scratch
            && !access.ty.is_aggregate()
            && per_thread
            && apart
    };
    let candidates: Vec<usize> =
        eval.trace.accesses().filter(|(_, _, access)| candidate(access)).map(|found| found.0).take(256).collect();
    let (mut runs, mut seen) = (Vec::<VectorRun>::new(), Vec::new());
    for at in candidates {
        let Some(wide) = widened(eval, at) else { continue };
        let key = (wide.buffer, wide.kind, eval.trace.arena.partition(wide.offset, Deps::THREAD).0);
        let event = &eval.trace.events[at];
        let Some(access) = event.access().filter(|_| !seen.contains(&key) && !event.span.is_built_in()) else {
            continue;
        };
        seen.push(key);
        let (array, count) = (eval.trace.buffer(access).name.clone(), (wide.size() / access.size()) as u32);
        runs.push(VectorRun { first: event.span, array, kind: access.kind, element: access.ty.clone(), count });
    }
    runs
}

//! Accesses that lie side by side in memory: `p[i].x` and `p[i].y`, or `a[4 * i + k]` for each `k`.

use std::sync::Arc;

use warplens_ir::{Struct, Type};

use super::Prober;
use crate::facts::{AccessKind, Cost, Space, Stride, VectorRun};
use crate::sym::{Deps, Sym, gcd};
use crate::trace::AccessEvent;

/// Lanes further apart than this gain nothing from their neighbours: the sectors leave the cache in between.
pub(super) const WIDEST_RECORD: i64 = 64;
/// Only this many accesses on either side count as neighbours.
const REACH: usize = 96;

/// The step in bytes, and the count, of each counter that moves an access.
type Repeats = Vec<(i64, i64)>;

impl Prober<'_> {
    /// The share of each lane's record that this access and its neighbours use.
    pub(super) fn coverage(&mut self, at: usize, cost: &Cost) -> Option<f64> {
        let mut addresses: Vec<i64> = cost.picture.iter().flatten().copied().collect();
        addresses.sort_unstable();
        let record = match cost.stride {
            Some(Stride::Bytes(bytes @ (..=-1 | 1..))) => bytes.saturating_abs(),
            _ => addresses.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).filter(|&gap| gap > 0).min()?,
        };
        let access = self.trace.events[at].access()?.clone();
        if record > WIDEST_RECORD || record < access.size() as i64 {
            return None;
        }
        let mut used = 0u64;
        for (start, size, repeats) in self.beside(at, &access, false) {
            // A counter moves the access through the record in equal steps.
            let steps = repeats.iter().fold(vec![start], |starts, &(step, count)| {
                let all = starts.iter().flat_map(|start| {
                    (0..count.min(record)).map(move |k| (start + k * (step % record)).rem_euclid(record))
                });
                all.collect::<std::collections::BTreeSet<i64>>().into_iter().collect()
            });
            steps
                .iter()
                .flat_map(|start| *start..start + size.min(record))
                .for_each(|byte| used |= 1 << byte.rem_euclid(record));
        }
        let share = f64::from(used.count_ones()) / record as f64;
        // Where the lanes form several runs, neighbours can only fill the gaps within each.
        let spanned = cost.lanes * record as f64 * share / f64::from(self.gpu.sector_bytes());
        Some(share.min(spanned / cost.least).min(1.0))
    }

    /// The accesses of the same kind to the same records: where each starts relative to this one, its size, and the
    /// step and count of each counter that moves it.
    fn beside(&mut self, at: usize, access: &AccessEvent, same_place: bool) -> Vec<(i64, i64, Repeats)> {
        let range = at.saturating_sub(REACH)..(at + REACH).min(self.trace.events.len());
        let context = &self.trace.events[at].context;
        let conditions = |context: &Arc<crate::trace::Context>| context.conditions().collect::<Vec<_>>();
        let own = conditions(context);
        let others: Vec<(Sym, i64, Vec<u32>)> = (self.trace.accesses_in(range))
            .filter(|(_, _, other)| {
                other.buffer == access.buffer && (other.kind == AccessKind::Load) == (access.kind == AccessKind::Load)
            })
            .filter(|(_, event, other)| {
                !same_place || other.size() == access.size() && conditions(&event.context) == own
            })
            .map(|(_, event, other)| (other.offset, other.size().min(1 << 20) as i64, event.context.loops.clone()))
            .collect();
        let loops = context.loops.clone();
        let (origin, _) = self.first_round(access.offset, &loops);
        let relative = |(offset, size, loops): (Sym, i64, Vec<u32>)| {
            let (first, repeats) = self.first_round(offset, &loops);
            let gap = self.trace.arena.distance(first, origin);
            Some((gap.filter(|gap| gap.unsigned_abs() < 1 << 30)?, size, repeats))
        };
        others.into_iter().filter_map(relative).collect()
    }

    /// An offset without the counters that move it by small constant steps, and those steps with their counts.
    fn first_round(&mut self, mut offset: Sym, loops: &[u32]) -> (Sym, Repeats) {
        let mut repeats = Vec::new();
        for &id in loops {
            let (counter, count) = (self.trace.loops[id as usize].counter, self.trace.loops[id as usize].most_trips);
            if let Some((slope, rest)) = self.trace.arena.linear_in(offset, counter)
                && let Some(step) = self
                    .trace
                    .arena
                    .as_int(slope)
                    .filter(|step| (1..WIDEST_RECORD as u64).contains(&step.unsigned_abs()))
            {
                repeats.push((step, count.unwrap_or(i64::MAX)));
                offset = rest;
            }
        }
        (offset, repeats)
    }

    /// The widest aligned access, of up to 16 bytes, that this one and its neighbours add up to, with its offset.
    fn widened(&mut self, at: usize) -> Option<AccessEvent> {
        let access = self.trace.events[at].access()?.clone();
        let (size, loops) = (access.size() as i64, self.trace.events[at].context.loops.clone());
        if size > 8 || access.volatile || access.kind == AccessKind::Atomic {
            return None;
        }
        let mut starts = Vec::new();
        for (start, _, repeats) in self.beside(at, &access, true) {
            // Only a loop that the compiler unrolls puts its rounds side by side.
            let rounds =
                repeats.iter().find(|repeat| repeat.0 == size && repeat.1 < 1 << 16).map_or(1, |repeat| repeat.1);
            starts.extend((0..rounds.min(16)).map(|round| start + round * size));
        }
        let (first, repeats) = self.first_round(access.offset, &loops);
        let arena = &mut self.trace.arena;
        let (constant, terms) = arena.terms(first);
        let other_steps =
            repeats.iter().filter(|repeat| repeat.0 != size || repeat.1 >= 1 << 16).map(|repeat| repeat.0);
        let common = terms.iter().map(|term| term.1).chain(other_steps).fold(16, gcd);
        let bytes = [16, 8, 4].into_iter().find(|&bytes| {
            let before = constant.rem_euclid(bytes);
            bytes > size
                && common % bytes == 0
                && (0..bytes / size).all(|slot| starts.contains(&(slot * size - before)))
        })?;
        let ty = Type::Struct(Arc::new(Struct {
            name: "".into(),
            size: bytes as u64,
            align: bytes as u64,
            fields: Vec::new(),
        }));
        Some(AccessEvent { offset: arena.add_int(first, -constant.rem_euclid(bytes)), ty, ..access })
    }

    pub(super) fn merged_ratio(&mut self, at: usize) -> Option<f64> {
        let (wide, context) = (self.widened(at)?, self.trace.events[at].context.clone());
        let cost = self.cost(&wide, &context).ok()??;
        Some(cost.least / cost.ideal)
    }

    /// The runs of scalar global accesses that could be one vector access.
    pub(crate) fn vector_runs(&mut self) -> Vec<VectorRun> {
        let arena = &self.trace.arena;
        let candidate = |access: &AccessEvent| {
            let per_thread = arena.has(access.offset, Deps::THREAD) && !arena.has(access.offset, Deps::OPAQUE);
            let apart = arena
                .terms(access.offset)
                .1
                .iter()
                .all(|term| !arena.has(term.0, Deps::THREAD) || term.1 % (2 * access.size() as i64) == 0);
            self.trace.buffer(access).space == Space::Global
                && !access.in_vector
                && !access.ty.is_aggregate()
                && per_thread
                && apart
        };
        let candidates: Vec<usize> =
            self.trace.accesses().filter(|(_, _, access)| candidate(access)).map(|found| found.0).take(256).collect();
        let (mut runs, mut seen) = (Vec::<VectorRun>::new(), Vec::new());
        for at in candidates {
            let Some(wide) = self.widened(at) else { continue };
            let key = (wide.buffer, wide.kind, self.trace.arena.partition(wide.offset, Deps::THREAD).0);
            let event = &self.trace.events[at];
            let Some(access) = event.access().filter(|_| !seen.contains(&key) && !event.span.is_built_in()) else {
                continue;
            };
            seen.push(key);
            let (array, count) = (self.trace.buffer(access).name.clone(), (wide.size() / access.size()) as u32);
            runs.push(VectorRun { first: event.span, array, kind: access.kind, element: access.ty.clone(), count });
        }
        runs
    }
}

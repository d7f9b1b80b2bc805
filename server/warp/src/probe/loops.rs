//! What each loop re-reads, and whether its rounds depend on each other.

use super::Prober;
use super::accesses::EventCosts;
use super::scenario::Scenario;
use crate::facts::{AccessKind, LoopFacts, Pinned, Reread, Serial, Space};
use crate::sym::{Deps, Sym, Var};
use crate::trace::{AccessEvent, EventKind, LoopTrace, Recurrence};

/// Loops known to be shorter than this are not worth tiling.
const TILE_ROUNDS: i64 = 16;
/// Loops known to be shorter than this are not worth spreading over threads.
const LONG_ROUNDS: i64 = 64;
/// Fewer threads than this for each element is no reuse to speak of.
const LEAST_READERS: usize = 8;

/// How the rounds of a loop depend on each other within one thread, taking different buffers not to overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dependence {
    Independent,
    /// Only through sums, products, minima or maxima that nothing in the loop looks at.
    Reduction,
    /// They do, or could not be shown not to.
    Carried,
}

impl Prober<'_> {
    pub(crate) fn loops(&mut self, costs: &EventCosts) -> Vec<LoopFacts> {
        let mut found: Vec<LoopFacts> = Vec::new();
        for id in 0..self.trace.loops.len() as u32 {
            let repeat = self.trace.loops[id as usize].clone();
            if repeat.events.is_empty()
                || repeat.head.is_built_in()
                || found.iter().any(|known| known.head == repeat.head)
            {
                continue;
            }
            let (rereads, tiling_gain) = self.rereads(id, &repeat, costs);
            let serial = if tiling_gain < 2.0 { self.serial(id, &repeat) } else { None };
            let trips = repeat.trips.and_then(|trips| self.trace.arena.show(trips));
            found.push(LoopFacts {
                head: repeat.head,
                trips,
                rereads,
                tiling_gain,
                serial,
                pinned: self.pinned_element(&repeat),
            });
        }
        found
    }

    fn global_accesses(&self, repeat: &LoopTrace) -> Vec<(usize, AccessEvent)> {
        let all = self.trace.accesses_in(repeat.events.clone());
        all.filter(|found| self.trace.buffer(found.2).space == Space::Global)
            .map(|found| (found.0, found.2.clone()))
            .collect()
    }

    fn cooperates(&self, range: std::ops::Range<usize>) -> bool {
        self.trace.events[range].iter().any(|event| match &event.kind {
            EventKind::Access(access) => self.trace.buffer(access).space == Space::Shared,
            kind => matches!(kind, EventKind::Barrier(_) | EventKind::Exchange | EventKind::Opaque { .. }),
        })
    }

    /// Whether the threads of the block share out the loop's range, as in `for (i = tid; i < n; i += blockDim.x)`.
    fn is_shared_out(&self, repeat: &LoopTrace) -> bool {
        repeat.carried.iter().any(|carried| match carried.recurrence {
            Recurrence::Induction { start, step } => {
                let tested = self.trace.arena.has(repeat.condition, Deps::THREAD);
                tested
                    && self.trace.arena.has(start, Deps::THREAD)
                    && !self.trace.arena.has(start, Deps::POINTER)
                    && step != Sym::ONE
            }
            _ => false,
        })
    }

    fn rereads(&mut self, id: u32, repeat: &LoopTrace, costs: &EventCosts) -> (Vec<Reread>, f64) {
        let is_long = |repeat: &LoopTrace| repeat.most_trips.is_none_or(|trips| trips >= TILE_ROUNDS);
        let enclosing = self.trace.events[repeat.events.start].context.loops.first().map_or(id, |&outer| outer);
        let outermost = self.trace.loops[enclosing as usize].events.clone();
        if !is_long(repeat)
            || self.is_shared_out(repeat)
            || self.cooperates(outermost)
            || self.threads() <= self.warp_size()
        {
            return (Vec::new(), 1.0);
        }
        let accesses = self.global_accesses(repeat);
        // A loop in which every thread computes the same thing, such as a total of a few sizes, is no product.
        let arena = &self.trace.arena;
        let carried = repeat.carried.iter().map(|carried| carried.value);
        let mut values = carried.chain(accesses.iter().map(|access| access.1.offset)).chain([repeat.early_exit]);
        if !values.any(|sym| arena.has(sym, Deps::THREAD)) {
            return (Vec::new(), 1.0);
        }
        let (mut rereads, mut before, mut after) = (Vec::<Reread>::new(), 0.0, 0.0);
        for (at, access) in &accesses {
            let context = self.trace.events[*at].context.clone();
            let inner =
                &context.loops[context.loops.iter().position(|&other| other == id).map_or(0, |depth| depth + 1)..];
            if inner.iter().any(|&other| is_long(&self.trace.loops[other as usize])) {
                return (Vec::new(), 1.0);
            }
            let slope = self.trace.arena.linear_in(access.offset, repeat.counter).map(|line| line.0);
            if slope == Some(Sym::ZERO) {
                continue;
            }
            let worst = (self.threads() as f64, None);
            let (sectors, cost) =
                costs.get(at).map_or(worst, |(cost, requests)| (cost.per_request * requests, Some(cost)));
            let written =
                accesses.iter().any(|other| other.1.buffer == access.buffer && other.1.kind != AccessKind::Load);
            let stageable = cost.is_some_and(|cost| !cost.sparse && cost.lanes > 8.0)
                && !written
                && !self.trace.arena.has(access.offset, Deps::OPAQUE);
            let distinct = slope.filter(|_| stageable).map(|slope| self.distinct_elements(access, slope, repeat));
            before += sectors;
            let Some(distinct) = distinct.filter(|distinct| distinct * LEAST_READERS <= self.threads()) else {
                after += sectors;
                continue;
            };
            after += (distinct as u64 * access.size()) as f64 / f64::from(self.gpu.sector_bytes());
            let array = self.trace.buffer(access).name.clone();
            if rereads.iter().all(|known| known.array != array) {
                rereads.push(Reread {
                    array,
                    span: self.trace.events[*at].span,
                    readers: (self.threads() / distinct) as u32,
                });
            }
        }
        (rereads, if after > 0.0 { before / after } else { 1.0 })
    }

    /// The new elements that the block reads in one round.
    fn distinct_elements(&mut self, access: &AccessEvent, slope: Sym, repeat: &LoopTrace) -> usize {
        let arena = &mut self.trace.arena;
        let shape = arena.partition(access.offset, Deps::THREAD).0;
        let along_x = arena.find(Var::Thread(warplens_ir::Axis::X)).and_then(|x| arena.linear_in(shape, x));
        let backwards = arena.scale(slope, -1);
        // In a sliding window, each thread reads what its neighbour read one round before.
        let slides = along_x.is_some_and(|line| line.0 == slope || line.0 == backwards);
        self.lanes.set(Scenario::Round, &[]);
        let offsets = self.eval(shape);
        let everyone = self.masks([]);
        let distinct = self.distinct(&offsets, &everyone);
        let window = repeat.most_trips.unwrap_or(TILE_ROUNDS).min(self.trace.block.dims[0].into()) as usize;
        if slides { distinct.div_ceil(window.max(1)) } else { distinct }
    }

    fn dependence(&mut self, id: u32) -> Dependence {
        let repeat = self.trace.loops[id as usize].clone();
        if repeat.early_exit != Sym::FALSE || repeat.trips.is_none() || self.cooperates(repeat.events.clone()) {
            return Dependence::Carried;
        }
        let mut found = Dependence::Independent;
        for carried in &repeat.carried {
            match carried.recurrence {
                Recurrence::Induction { .. } => {}
                Recurrence::Other => return Dependence::Carried,
                _ if self.is_observed(carried.value, &repeat) => return Dependence::Carried,
                Recurrence::Reduction(_) => found = Dependence::Reduction,
                Recurrence::Overwritten => {}
            }
        }
        let accesses = self.global_accesses(&repeat);
        for (_, store) in accesses.iter().filter(|access| access.1.kind == AccessKind::Store) {
            let arena = &mut self.trace.arena;
            let Some((slope, _)) = arena.linear_in(store.offset, repeat.counter) else { return Dependence::Carried };
            for (_, other) in accesses.iter().filter(|other| other.1.buffer == store.buffer) {
                let gap = arena.sub(other.offset, store.offset);
                let same_round = match (arena.as_int(gap), arena.as_int(slope)) {
                    (Some(0), _) => true,
                    (Some(gap), Some(slope)) => gap.unsigned_abs() < slope.unsigned_abs(),
                    _ => false,
                };
                let accumulates = crate::exec::is_reduction_of(arena, store.value, other.value);
                match (same_round, slope == Sym::ZERO) {
                    (true, false) => {}
                    (true, true) if other.kind == AccessKind::Load && accumulates => found = Dependence::Reduction,
                    (true, true) if other.kind == AccessKind::Store && arena.has(store.value, Deps::DATA) => {}
                    _ => return Dependence::Carried,
                }
            }
        }
        found
    }

    /// Whether a value decides an address, a condition or a stored value within the loop.
    pub(super) fn is_observed(&self, value: Sym, repeat: &LoopTrace) -> bool {
        let arena = &self.trace.arena;
        self.trace.accesses_in(repeat.events.clone()).any(|(_, event, access)| {
            // `if (a[k] > best) best = a[k]` loads under the running value, and that changes nothing.
            let guards = event.context.conditions().filter(|_| access.kind != AccessKind::Load);
            guards.chain([access.offset, access.value]).any(|sym| arena.mentions(sym, value))
        })
    }

    fn serial(&mut self, id: u32, repeat: &LoopTrace) -> Option<Serial> {
        let outer = &self.trace.events[repeat.events.start].context.loops;
        let nested = outer
            .iter()
            .take_while(|&&other| other != id)
            .any(|&other| !self.is_shared_out(&self.trace.loops[other as usize]));
        let short = repeat.most_trips.is_some_and(|trips| trips < LONG_ROUNDS);
        if short
            || nested
            || self.is_shared_out(repeat)
            || self.trace.block.dims[2] > 1
            || self.cooperates(0..self.trace.events.len())
        {
            return None;
        }
        let (threads, mut walks) = (self.threads() as i64, false);
        for (_, access) in self.global_accesses(repeat) {
            let arena = &mut self.trace.arena;
            let Some((slope, _)) = arena.linear_in(access.offset, repeat.counter).filter(|line| line.0 != Sym::ZERO)
            else {
                continue;
            };
            // A step over the whole block or grid shares the range out too, only with the thread index added later.
            let over_grid = arena.as_int(self.trace.grid[0]).is_none() && arena.mentions(slope, self.trace.grid[0]);
            if threads > 1
                && (over_grid
                    || arena.divisor(slope) % (threads * access.size() as i64) == 0 && arena.as_int(slope).is_some())
            {
                return None;
            }
            walks = true;
        }
        match self.dependence(id) {
            Dependence::Independent if walks => Some(Serial::Map),
            Dependence::Reduction if walks => Some(Serial::Reduction),
            _ => None,
        }
    }

    fn pinned_element(&self, repeat: &LoopTrace) -> Option<Pinned> {
        let (accesses, arena) = (self.global_accesses(repeat), &self.trace.arena);
        let plain =
            |access: &AccessEvent| !self.trace.buffer(access).restrict && self.trace.buffer(access).variable.is_some();
        let (at, store) = accesses.iter().find(|(_, store)| {
            let reloaded = |other: &(usize, AccessEvent)| {
                other.1.kind == AccessKind::Load && (other.1.buffer, other.1.offset) == (store.buffer, store.offset)
            };
            let inner = self.trace.loops.iter().filter(|inner| repeat.events.contains(&inner.events.start));
            let fixed = inner
                .map(|inner| inner.counter)
                .chain([repeat.counter])
                .all(|counter| !arena.mentions(store.offset, counter));
            store.kind == AccessKind::Store && plain(store) && !store.volatile && fixed && accesses.iter().any(reloaded)
        })?;
        let mut may_overlap = Vec::new();
        for (_, other) in accesses.iter().filter(|other| other.1.buffer != store.buffer && plain(&other.1)) {
            let name = &self.trace.buffer(other).name;
            may_overlap.extend((!may_overlap.contains(name)).then(|| name.clone()));
        }
        let barrier =
            self.trace.events[repeat.events.clone()].iter().any(|event| matches!(event.kind, EventKind::Barrier(_)));
        let (array, span) = (self.trace.buffer(store).name.clone(), self.trace.events[*at].span);
        (!may_overlap.is_empty() && !barrier).then_some(Pinned { array, span, may_overlap })
    }
}

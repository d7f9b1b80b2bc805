//! Replays one access against the shadow, and reports whom it collides with.

use super::shadow::{Mark, Shadow};
use super::{Replay, conflicts};
use crate::facts::{AccessKind, BlockSource, Race, Touch};
use crate::probe::Prober;
use crate::probe::scenario::Scenario;
use crate::sym::{Arena, Deps, Node, Sym};
use crate::trace::{AccessEvent, Event};

/// No GPU has more shared memory than this.
const LARGEST: i64 = 256 << 10;

impl Prober<'_> {
    pub(super) fn replay_access(&mut self, at: usize, replay: &mut Replay) {
        let event = self.trace.events[at].clone();
        let Some(access) = event.access().filter(|access| !access.guessed_size) else { return };
        let arena = &mut self.trace.arena;
        let conditions = || event.context.conditions();
        if conditions()
            .any(|sym| arena.has(sym, Deps::UNKNOWN) || arena.has(sym, Deps::OPAQUE) && !self_evident(arena, sym))
        {
            return;
        }
        if arena.has(access.offset, Deps::OPAQUE) {
            return self.replay_scattered(at, access, replay);
        }
        let (shape, shift) = arena.partition(access.offset, Deps::THREAD);
        let (open, _) = arena.partition(shift, Deps::FREE);
        let known = arena.sub(access.offset, open);
        if arena.has(shape, Deps::FREE) && !self.has_only_extents(shape) {
            return;
        }
        self.lanes.set(Scenario::Round, &replay.point);
        let (mut masks, offsets) = (self.masks(conditions()), self.eval(known));
        if matches!(self.trace.block.source, BlockSource::Assumed | BlockSource::LaunchBounds) {
            // Only the first warp is sure to exist, and only along x.
            masks.truncate(if self.trace.block.dims[1] == 1 { 1 } else { 0 });
        }
        let unit = replay.units[&access.buffer];
        let open = self.open_key(open, replay);
        let size = self.trace.buffer(access).size.map_or(LARGEST, |size| size.min(LARGEST as u64) as i64);
        let threads: Vec<usize> =
            self.active(&masks).filter(|&thread| (0..size).contains(&offsets.at(thread))).collect();
        // A guessed block that overruns the array is larger than the real one.
        if self.trace.block.is_guess() && threads.len() < self.active(&masks).count() {
            return;
        }
        let mut shadows = std::mem::take(replay.shadow.entry((access.buffer, open)).or_default());
        let units = (access.size() as i64 / unit).clamp(1, 64);
        let end = threads.iter().map(|&thread| offsets.at(thread) / unit + units).max().unwrap_or(0) as usize;
        replay.touches += (end.saturating_sub(shadows.len()) / 8) as i64 + 32;
        shadows.resize(end.max(shadows.len()), Shadow::default());
        for &thread in &threads {
            let first = offsets.at(thread) / unit;
            let now = Mark { event: at as u32, thread: thread as u16, warp_epoch: replay.warp_epoch };
            for index in first..first + units {
                replay.touches += 1;
                let shadow = &mut shadows[index as usize];
                let mut rival = self.rival(shadow, now, access.kind);
                if rival.is_some_and(|earlier| self.may_agree(earlier, now, access)) {
                    (shadow.agreed, rival) = (true, None);
                }
                shadow.note(now, access.kind, self.warp_size());
                if let Some(earlier) = rival {
                    let element = index * unit / access.size() as i64;
                    self.report(
                        earlier.event as usize,
                        at,
                        [Some(earlier.thread), Some(now.thread)],
                        Some(element),
                        replay,
                    );
                }
            }
        }
        replay.shadow.insert((access.buffer, open), shadows);
        let scattered = replay.scattered.iter().copied().find(|&earlier| {
            let other = self.trace.events[earlier].access();
            other.is_some_and(|other| other.buffer == access.buffer && conflicts(other.kind, access.kind))
        });
        if let Some(earlier) =
            scattered.filter(|_| threads.len() > 1 && self.is_covered(access, replay, |s| s.readers[0].or(s.writer)))
        {
            self.report(earlier, at, [None, None], None, replay);
        }
    }

    /// Offsets with one unknown part can be compared. A part that moves with a counter is another in each round.
    fn open_key(&mut self, open: Sym, replay: &Replay) -> Sym {
        let arena = &mut self.trace.arena;
        let rounds: Vec<(Sym, Sym)> =
            replay.point.iter().map(|&(counter, round)| (counter, arena.int(round))).collect();
        arena.substitute(open, &rounds)
    }

    fn has_only_extents(&self, sym: Sym) -> bool {
        let mut symbols = Vec::new();
        self.trace.arena.symbols(sym, &mut symbols);
        // A mask or a remainder by a size works only for the sizes that it was written for, such as powers of two.
        let (arena, mut polynomial) = (&self.trace.arena, true);
        arena.walk(sym, |part| {
            let mixes = arena.has(part, Deps::FREE) && arena.has(part, Deps::THREAD);
            polynomial &= !mixes || matches!(arena.node(part), Node::Sum(..) | Node::Product(_));
            mixes
        });
        polynomial && symbols.iter().all(|&symbol| self.lanes.sizes.is_extent(symbol))
    }

    /// Whether two stores to one element may hold the same value, which makes their order harmless.
    fn may_agree(&mut self, earlier: Mark, now: Mark, access: &AccessEvent) -> bool {
        let other = self.trace.events[earlier.event as usize].access().filter(|other| other.kind == AccessKind::Store);
        let Some(other) = other.map(|other| other.value).filter(|_| access.kind == AccessKind::Store) else {
            return false;
        };
        other == access.value && self.trace.arena.has(other, Deps::UNKNOWN)
            || self.eval(other).at(earlier.thread.into()) == self.eval(access.value).at(now.thread.into())
    }

    /// An earlier touch by another thread that nothing orders before this one.
    fn rival(&self, shadow: &Shadow, now: Mark, kind: AccessKind) -> Option<Mark> {
        let width = self.warp_size() as u16;
        let unordered = |mark: &Mark| {
            mark.thread != now.thread
                && (mark.thread / width != now.thread / width || mark.warp_epoch == now.warp_epoch)
        };
        let kind_of = |mark: &Mark| self.trace.events[mark.event as usize].access().map_or(kind, |access| access.kind);
        let earlier = [shadow.writer, shadow.readers[1], shadow.readers[0], shadow.updaters[1], shadow.updaters[0]]
            .into_iter()
            .flatten();
        earlier.filter(unordered).find(|mark| conflicts(kind_of(mark), kind)).filter(|_| !shadow.agreed)
    }

    /// An access at places that loaded data chooses meets whichever thread filled the array.
    fn replay_scattered(&mut self, at: usize, access: &AccessEvent, replay: &mut Replay) {
        let arena = &mut self.trace.arena;
        let own_part = arena.partition(access.offset, Deps::OPAQUE).1;
        let from_data = arena.has(access.offset, Deps::DATA) && !arena.has(own_part, Deps::THREAD);
        if !from_data || self.trace.block.is_guess() || self.scattering(access.offset, 2).is_none() {
            return;
        }
        let (arena, width, epoch) = (&self.trace.arena, self.warp_size(), replay.warp_epoch);
        let conditions = self.trace.events[at].context.conditions();
        let conditions: Vec<Sym> = conditions.filter(|&sym| !arena.has(sym, Deps::OPAQUE)).collect();
        self.lanes.set(Scenario::Round, &replay.point);
        let masks = self.masks(conditions);
        let warps = masks.iter().filter(|&&mask| mask != 0).count();
        let writer = |shadow: &Shadow| shadow.writer.filter(|_| !shadow.agreed);
        if warps > 0 && self.is_covered(access, replay, writer) {
            let writers = replay.shadow[&(access.buffer, Sym::ZERO)].iter().filter_map(writer);
            let unordered =
                |mark: &Mark| warps > 1 || masks[mark.thread as usize / width] == 0 || mark.warp_epoch == epoch;
            let alone = masks.iter().map(|mask| mask.count_ones()).sum::<u32>() == 1;
            let first = writers
                .filter(unordered)
                .filter(|mark| !alone || self.active(&masks).next() != Some(mark.thread.into()));
            if let Some(first) = first.map(|mark| mark.event).min() {
                self.report(first as usize, at, [None, None], None, replay);
            }
        }
        if access.kind != AccessKind::Load && warps > 1 {
            replay.scattered.push(at);
        }
    }

    /// Whether every element of the array has been touched in this way since the last barrier.
    fn is_covered(&self, access: &AccessEvent, replay: &Replay, touched: impl Fn(&Shadow) -> Option<Mark>) -> bool {
        let buffer = self.trace.buffer(access);
        let launched = self.trace.dynamic_shared.and_then(|bytes| self.trace.arena.as_int(bytes));
        let Some(size @ 1..=LARGEST) = (if buffer.dynamic { launched } else { buffer.size.map(|size| size as i64) })
        else {
            return false;
        };
        let unit = replay.units[&access.buffer];
        let shadows =
            replay.shadow.get(&(access.buffer, Sym::ZERO)).and_then(|all| all.get(..(size / unit).max(1) as usize));
        shadows.is_some_and(|shadows| shadows.iter().all(|shadow| touched(shadow).is_some()))
    }

    fn report(
        &self,
        earlier: usize,
        later: usize,
        threads: [Option<u16>; 2],
        element: Option<i64>,
        replay: &mut Replay,
    ) {
        let (first, second) = (&self.trace.events[earlier], &self.trace.events[later]);
        let (Some(a), Some(b)) = (first.access(), second.access()) else { return };
        let warp = |thread: Option<u16>| thread.map(|thread| thread as usize / self.warp_size());
        let within_warp = threads[0].is_some() && warp(threads[0]) == warp(threads[1]);
        if let Some(known) = replay.races.iter_mut().find(|race| race.later.span == second.span) {
            known.within_warp &= within_warp;
            return;
        }
        let touch = |event: &Event, access: &AccessEvent, thread: Option<u16>| Touch {
            span: event.span,
            calls: event.context.calls.clone(),
            kind: access.kind,
            thread: thread.map(u32::from),
        };
        replay.races.push(Race {
            array: self.trace.buffer(b).name.clone(),
            earlier: touch(first, a, threads[0]),
            later: touch(second, b, threads[1]),
            element,
            across_rounds: earlier > later,
            within_warp,
            volatile: a.volatile && b.volatile,
        });
    }
}

/// Whether all that is opaque in a condition is a size, such as a length passed by pointer.
fn self_evident(arena: &Arena, condition: Sym) -> bool {
    let mut evident = matches!(arena.node(condition), Node::Negative(_));
    arena.walk(condition, |sym| {
        let opaque = matches!(arena.node(sym), Node::Opaque(..));
        evident &= !opaque || arena.is_symbol(sym);
        !opaque
    });
    evident
}

//! Finds two threads that touch one shared element with no barrier in between.
//!
//! A first pass over the events finds the accesses that share a barrier interval with a write. A second replays
//! those on concrete threads against a shadow of shared memory, so each race reported has a witness. Every barrier
//! counts whatever its condition, and an access under a condition that is not known is left out: both can hide a
//! race, and neither can invent one.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_ir::Scope;

use super::Prober;
use super::scenario::{Point, Scenario};
use crate::facts::{AccessKind, BlockSource, Race, Space, Touch};
use crate::sym::{Deps, Sym, gcd};
use crate::trace::{AccessEvent, Event, EventKind};

/// Rounds replayed of a loop that holds a barrier. Three cover two buffers used in turn.
const SYNCHRONIZED_ROUNDS: i64 = 3;
/// Rounds replayed of other loops, at the top level.
const PLAIN_ROUNDS: i64 = 32;
const MAX_TOUCHES: i64 = 1_500_000;

#[derive(Clone, Copy)]
struct Mark {
    event: u32,
    thread: u16,
    warp_epoch: u32,
}

#[derive(Clone, Copy, Default)]
struct Shadow {
    writer: Option<Mark>,
    /// Several threads wrote the same value here, so each may rely on its own write.
    agreed: bool,
    /// The latest reader, and one other, from another warp if there was one.
    readers: [Option<Mark>; 2],
}

#[derive(Default)]
struct Replay {
    suspects: FxHashSet<usize>,
    /// By buffer, by the part of the offset that is not known, and by unit.
    shadow: FxHashMap<(u32, Sym, i64), Shadow>,
    /// Writes at data-dependent places in this interval.
    scattered: Vec<usize>,
    units: FxHashMap<u32, i64>,
    warp_epoch: u32,
    point: Point,
    touches: i64,
    races: Vec<Race>,
}

fn ends_interval(event: &Event) -> bool {
    matches!(event.kind, EventKind::Barrier(Scope::Block) | EventKind::Opaque { synchronizes: true })
}

fn conflicts(a: AccessKind, b: AccessKind) -> bool {
    a != b || a == AccessKind::Store
}

impl Prober<'_> {
    pub(crate) fn races(&mut self) -> Vec<Race> {
        let mut replay = Replay::default();
        self.find_suspects(0..self.trace.events.len(), &mut Vec::new(), &mut replay.suspects, 0);
        for access in replay.suspects.iter().filter_map(|&at| self.trace.events[at].access()) {
            let unit = replay.units.entry(access.buffer).or_insert(16);
            *unit = gcd(gcd(*unit, access.size() as i64), self.trace.arena.divisor(access.offset));
        }
        if !replay.suspects.is_empty() {
            self.replay(0..self.trace.events.len(), PLAIN_ROUNDS, &mut replay);
        }
        replay.races
    }

    fn find_suspects(
        &self,
        range: Range<usize>,
        pending: &mut Vec<usize>,
        suspects: &mut FxHashSet<usize>,
        depth: u32,
    ) {
        let mut at = range.start;
        while at < range.end {
            let event = &self.trace.events[at];
            at += 1;
            match &event.kind {
                _ if ends_interval(event) => pending.clear(),
                EventKind::Loop(id) => {
                    let body = self.trace.loops[*id as usize].events.clone();
                    at = body.end.max(at);
                    for _ in 0..if depth < 4 { 2 } else { 1 } {
                        self.find_suspects(body.clone(), pending, suspects, depth + 1);
                    }
                }
                EventKind::Access(access)
                    if self.trace.buffer(access).space == Space::Shared && pending.len() < 512 =>
                {
                    if !pending.contains(&(at - 1)) {
                        pending.push(at - 1);
                    }
                    for &earlier in pending.iter() {
                        let other = self.trace.events[earlier].access();
                        if other
                            .is_some_and(|other| other.buffer == access.buffer && conflicts(other.kind, access.kind))
                        {
                            suspects.extend([earlier, at - 1]);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn replay(&mut self, range: Range<usize>, rounds: i64, replay: &mut Replay) {
        let mut at = range.start;
        while at < range.end && replay.touches < MAX_TOUCHES {
            let event = &self.trace.events[at];
            at += 1;
            match event.kind {
                _ if ends_interval(event) => replay.end_interval(),
                EventKind::Barrier(Scope::Warp) | EventKind::Exchange | EventKind::Opaque { .. } => {
                    replay.warp_epoch += 1
                }
                EventKind::Loop(id) => {
                    at = self.trace.loops[id as usize].events.end.max(at);
                    self.replay_loop(id, rounds, replay);
                }
                EventKind::Access(_) if replay.suspects.contains(&(at - 1)) => self.replay_access(at - 1, replay),
                _ => {}
            }
        }
    }

    fn replay_loop(&mut self, id: u32, plain_rounds: i64, replay: &mut Replay) {
        let repeat = self.trace.loops[id as usize].clone();
        let events = &self.trace.events[repeat.events.clone()];
        let synchronizes = events.iter().any(ends_interval);
        if !repeat.events.clone().any(|at| replay.suspects.contains(&at)) {
            replay.warp_epoch += u32::from(events.iter().any(|event| {
                event.access().is_none()
                    && !matches!(event.kind, EventKind::Flops(_) | EventKind::Branch { .. } | EventKind::Loop(_))
            }));
            return if synchronizes {
                replay.end_interval()
            };
        }
        let arena = &self.trace.arena;
        let leaves_early = repeat.early_exit != Sym::FALSE;
        let certain = !leaves_early || !arena.has(repeat.early_exit, Deps::THREAD | Deps::OPAQUE);
        let countable = repeat.trips.filter(|&trips| !leaves_early && !arena.has(trips, Deps::THREAD | Deps::OPAQUE));
        self.lanes.set(Scenario::Round, &replay.point);
        let last = countable.map(|trips| self.eval(trips).at(0) - 1);
        // A size that bounds a loop over shared memory is small, whatever the scenario says.
        let unbounded = repeat.most_trips.is_none();
        let wanted = if !certain {
            1
        } else if synchronizes {
            SYNCHRONIZED_ROUNDS
        } else if unbounded {
            2
        } else {
            plain_rounds
        };
        let count = wanted.min(repeat.most_trips.unwrap_or(wanted)).min(last.map_or(wanted, |last| last + 1));
        let run = |this: &mut Self, round: i64, replay: &mut Replay| {
            replay.point.push((repeat.counter, round));
            this.replay(
                repeat.events.clone(),
                if synchronizes { plain_rounds } else { (plain_rounds / count.max(1)).max(2) },
                replay,
            );
            this.lanes.set(Scenario::Round, &replay.point);
            replay.point.pop();
            leaves_early && this.eval(repeat.early_exit).at(0) != 0
        };
        for round in 0..count {
            if run(self, round, replay) {
                break;
            }
        }
        // What follows the loop meets its last round, and no other.
        if synchronizes && last.is_none_or(|last| last >= count || last < 0) {
            replay.end_interval();
            if let Some(last @ 0..) = last {
                run(self, last, replay);
            }
        }
    }

    fn replay_access(&mut self, at: usize, replay: &mut Replay) {
        let event = self.trace.events[at].clone();
        let Some(access) = event.access().filter(|access| !access.guessed_size) else { return };
        let arena = &mut self.trace.arena;
        let conditions = || event.context.guards.iter().map(|guard| guard.condition);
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
        let size = self.trace.buffer(access).size.map_or(i64::MAX, |size| size as i64);
        let threads: Vec<usize> =
            self.active(&masks).filter(|&thread| (0..size).contains(&offsets.at(thread))).collect();
        for &thread in &threads {
            let first = offsets.at(thread) / unit;
            let now = Mark { event: at as u32, thread: thread as u16, warp_epoch: replay.warp_epoch };
            for index in first..first + (access.size() as i64 / unit).min(64) {
                replay.touches += 1;
                let shadow = replay.shadow.entry((access.buffer, open, index)).or_default();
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
        symbols.iter().all(|&symbol| self.lanes.sizes.is_extent(symbol))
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
        let earlier = [shadow.writer, shadow.readers[1], shadow.readers[0]].into_iter().flatten();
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
        let is_store =
            |mark: &Mark| self.trace.events[mark.event as usize].access().is_some_and(|a| a.kind == AccessKind::Store);
        let writer = |shadow: &Shadow| shadow.writer.filter(is_store).filter(|_| !shadow.agreed);
        if self.is_covered(access, replay, writer) {
            let (width, epoch) = (self.warp_size(), replay.warp_epoch);
            let mut writers =
                replay.shadow.iter().filter(|entry| entry.0.0 == access.buffer).filter_map(|entry| writer(entry.1));
            let unordered = writers.clone().any(|mark| self.threads() > width || mark.warp_epoch == epoch);
            if let Some(first) = writers.by_ref().map(|mark| mark.event).min().filter(|_| unordered) {
                self.report(first as usize, at, [None, None], None, replay);
            }
        }
        if access.kind != AccessKind::Load && self.threads() > self.warp_size() {
            replay.scattered.push(at);
        }
    }

    /// Whether every element of the array has been touched in this way since the last barrier.
    fn is_covered(&self, access: &AccessEvent, replay: &Replay, touched: impl Fn(&Shadow) -> Option<Mark>) -> bool {
        let buffer = self.trace.buffer(access);
        let launched = self.trace.dynamic_shared.and_then(|bytes| self.trace.arena.as_int(bytes));
        let Some(size @ 1..=262_144) = (if buffer.dynamic { launched } else { buffer.size.map(|size| size as i64) })
        else {
            return false;
        };
        let unit = replay.units[&access.buffer];
        (0..size / unit).all(|index| replay.shadow.get(&(access.buffer, Sym::ZERO, index)).and_then(&touched).is_some())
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
fn self_evident(arena: &crate::sym::Arena, condition: Sym) -> bool {
    let mut evident = matches!(arena.node(condition), crate::sym::Node::Negative(_));
    arena.walk(condition, |sym| {
        let opaque = matches!(arena.node(sym), crate::sym::Node::Opaque(..));
        evident &= !opaque || arena.is_symbol(sym);
        !opaque
    });
    evident
}

impl Replay {
    fn end_interval(&mut self) {
        self.shadow.clear();
        self.scattered.clear();
    }
}

impl Shadow {
    fn note(&mut self, now: Mark, kind: AccessKind, width: usize) {
        if kind != AccessKind::Load {
            self.writer = Some(now);
            return;
        }
        let warp = |mark: Mark| mark.thread as usize / width;
        if let Some(latest) = self.readers[0].filter(|latest| latest.thread != now.thread)
            && self.readers[1].is_none_or(|other| warp(other) == warp(now))
        {
            self.readers[1] = Some(latest);
        }
        self.readers[0] = Some(now);
    }
}

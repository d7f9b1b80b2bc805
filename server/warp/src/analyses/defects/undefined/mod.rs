//! Follows undefined values to the global stores that use them, as MemorySanitizer does.
//!
//! A value is undefined if it is read from shared memory that no thread has written, or shuffled from a lane that takes
//! no part. Reading one is no fault, since many kernels discard it later. The events are replayed on the first block, and
//! on a last one that is partly filled. Whatever is not known makes memory defined and leaves reads out, which can hide
//! a fault and cannot invent one.

mod lanes;
mod memory;
mod taint;

use std::ops::Range;

use rustc_hash::FxHashMap;
use warplens_ir::{Axis, Scope};

use self::memory::Memory;
use self::taint::Taints;
use crate::analyses::search::{self, Order, is_settled};
use crate::defects::{Undefined, UndefinedValue};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, Sym, Var};
use crate::trace::{Event, EventKind, Guard, LoopTrace, Origin};

/// The threads that one replay may run through an access or a shuffle.
const MAX_STEPS: i64 = 24_000;
/// A loop that fills shared memory is run to its end if it has at most so many iterations.
const MAX_ITERATIONS: i64 = 64;

/// Where a thread gets an undefined value.
struct Source {
    event: usize,
    thread: usize,
    /// The element or the lane. Absent where data chooses it.
    from: Option<i64>,
}

#[derive(Default)]
struct Replay {
    sizes: Point,
    point: Point,
    /// It runs the last block, which a size that the witness does not give may not let any thread reach.
    is_at_edge: bool,
    follows_lanes: bool,
    memory: FxHashMap<u32, Memory>,
    taints: Taints,
    sources: Vec<Source>,
    steps: i64,
    found: Vec<UndefinedValue>,
}

pub(super) fn undefined_values(eval: &mut Evaluator) -> Vec<UndefinedValue> {
    let (memory, follows_lanes) = (memory::followed(eval), lanes::may_be_absent(eval));
    if memory.is_empty() && !follows_lanes || has_roles(eval) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (sizes, point) in std::iter::once(Default::default()).chain(last_block(eval)) {
        eval.values.pin(&sizes);
        let (memory, is_at_edge) = (memory.clone(), !point.is_empty());
        let mut replay = Replay { sizes, point, is_at_edge, follows_lanes, memory, found, ..Replay::default() };
        replay.run(eval, 0..eval.trace.events.len());
        found = replay.found;
    }
    found
}

/// Whether threads may wait for each other in different arms, so that the order of the text is not that of the run.
fn has_roles(eval: &Evaluator) -> bool {
    let parts_threads =
        |guard: &Guard| guard.origin == Origin::Branch && eval.trace.arena.has(guard.condition, Deps::THREAD);
    eval.trace.events.iter().any(|event| match event.kind {
        EventKind::Opaque { synchronizes } => synchronizes,
        EventKind::Barrier(Scope::Block) => event.context.guards.iter().any(parts_threads),
        _ => false,
    })
}

/// The sizes and the indices of a last block, if a bounds check may stop some of its threads from writing or shuffling.
fn last_block(eval: &mut Evaluator) -> Option<(Point, Point)> {
    let (trace, arena) = (&*eval.trace, &eval.trace.arena);
    let provides = |event: &&Event| match event.access() {
        Some(access) => access.kind == AccessKind::Store && trace.buffer(access).space == Space::Shared,
        None => matches!(event.kind, EventKind::Exchange),
    };
    let is_edge = |condition: Sym| arena.has(condition, Deps::THREAD) && arena.has(condition, Deps::BLOCK);
    if trace.block.is_guess()
        || trace.hazards.checks_index
        || !trace.events.iter().filter(provides).any(|event| event.context.conditions().any(is_edge))
    {
        return None;
    }
    let rounded = trace.grid.into_iter().filter(|&side| search::is_divided(eval, side));
    let sizes = search::ragged(eval, &search::unknowns(eval, rounded), Order::Equal)?;
    eval.values.pin(&sizes);
    let last = |axis| {
        let index = eval.trace.arena.find(Var::Block(axis))?;
        Some((index, search::last_value(eval, index)?))
    };
    let point: Point = Axis::ALL.into_iter().filter_map(last).collect();
    (!point.is_empty()).then_some((sizes, point))
}

impl Replay {
    fn run(&mut self, eval: &mut Evaluator, range: Range<usize>) {
        let mut next = range.start;
        while next < range.end && self.steps < MAX_STEPS {
            let at = next;
            next += 1;
            if !self.matters(eval, &eval.trace.events[at]) {
                continue;
            }
            let event = eval.trace.events[at].clone();
            eval.values.set(Scenario::Round, &self.point);
            match &event.kind {
                EventKind::Loop(id) => {
                    let repeat = eval.trace.loops[*id as usize].clone();
                    next = repeat.events.end.max(next);
                    self.run_loop(eval, &repeat);
                }
                EventKind::Access(access) if eval.trace.buffer(access).space == Space::Global => {
                    self.check_use(eval, &event, access.value);
                }
                EventKind::Access(access) => self.access_shared(eval, at, &event, access),
                _ => self.shuffle(eval, at, &event),
            }
        }
    }

    fn matters(&self, eval: &Evaluator, event: &Event) -> bool {
        let has_taint = !self.taints.is_empty();
        match &event.kind {
            EventKind::Loop(_) => true,
            EventKind::Exchange => self.follows_lanes || has_taint,
            EventKind::Access(access) => match self.memory.get(&access.buffer) {
                Some(memory) => !memory.is_defined() || has_taint && access.kind == AccessKind::Store,
                None => {
                    has_taint && access.kind != AccessKind::Load && eval.trace.buffer(access).space == Space::Global
                }
            },
            _ => false,
        }
    }

    fn run_loop(&mut self, eval: &mut Evaluator, repeat: &LoopTrace) {
        let events = &eval.trace.events[repeat.events.clone()];
        let is_idle =
            !events.iter().any(|event| !matches!(event.kind, EventKind::Loop(_)) && self.matters(eval, event));
        if is_idle {
            return;
        }
        let (filled, synchronizes) = (
            memory::filled_in(eval, repeat.events.clone()),
            events.iter().any(|event| matches!(event.kind, EventKind::Barrier(Scope::Block))),
        );
        let last = search::last_value(eval, repeat.counter);
        let (iterations, is_whole): (Vec<i64>, bool) = match last {
            Some(0) => (vec![0], true),
            Some(last) if filled.is_empty() => (vec![0, last], true),
            Some(last @ ..MAX_ITERATIONS) if !synchronizes => ((0..=last).collect(), true),
            _ => (vec![0], false),
        };
        for iteration in iterations {
            self.point.push((repeat.counter, iteration));
            self.run(eval, repeat.events.clone());
            eval.values.set(Scenario::Round, &self.point);
            self.taints.accumulate(eval, repeat.counter);
            self.point.pop();
            self.steps += 1;
        }
        for buffer in filled.into_iter().filter(|_| !is_whole) {
            self.memory.entry(buffer).and_modify(Memory::define_all);
        }
    }

    /// The threads that are sure to get to an event, unless that is not known.
    fn sure_threads(&mut self, eval: &mut Evaluator, event: &Event) -> Option<Vec<u64>> {
        let is_known = |guard: &Guard| {
            let may_stop = self.is_at_edge && eval.trace.arena.has(guard.condition, Deps::THREAD | Deps::BLOCK);
            is_settled(eval, guard.condition) || !may_stop && search::is_passable(eval, guard, &[])
        };
        self.steps += eval.threads() as i64 / 4;
        let mut masks = event.context.guards.iter().all(is_known).then(|| eval.masks(event.context.conditions()))?;
        if eval.trace.block.is_guess() {
            masks.truncate(1);
            masks[0] &= 1;
        }
        Some(masks)
    }

    /// The threads that may get to an event, and whether they all do.
    fn possible_threads(&mut self, eval: &mut Evaluator, event: &Event) -> (Vec<u64>, bool) {
        let settled: Vec<Sym> = event.context.conditions().filter(|&condition| is_settled(eval, condition)).collect();
        let is_exact = settled.len() == event.context.guards.len();
        self.steps += eval.threads() as i64 / 4;
        (eval.masks(settled), is_exact)
    }

    fn check_use(&mut self, eval: &mut Evaluator, store: &Event, value: Sym) {
        let Some(taint) = self.taints.of(eval, value, &mut self.steps) else { return };
        let Some(masks) = self.sure_threads(eval, store) else { return };
        let Some(source) = eval.active(&masks).find_map(|thread| taint[thread]) else { return };
        let Source { event, thread, from } = self.sources[source.get() as usize - 1];
        let read = &eval.trace.events[event];
        let source = match read.access() {
            Some(access) => {
                Undefined::Unwritten { array: eval.trace.name_of(access), kind: access.kind, element: from }
            }
            None => Undefined::AbsentLane(from.unwrap_or(0) as u32),
        };
        if self.found.iter().all(|known| known.read.span != read.span) {
            let (read, sizes) = (search::actor(eval, read, thread, &self.point), search::named(eval, &self.sizes));
            self.found.push(UndefinedValue { read, source, stored_at: store.span, sizes });
        }
    }

    fn new_source(&mut self, event: usize, thread: usize, from: Option<i64>) -> taint::Taint {
        self.sources.push(Source { event, thread, from });
        std::num::NonZeroU32::new(self.sources.len() as u32)
    }
}

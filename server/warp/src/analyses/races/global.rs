//! Finds two threads that reach one element of global memory through one pointer, with nothing to order them.
//!
//! The first block and its neighbour along each axis are evaluated for two iterations of each loop. A collision there
//! counts only if the two offsets are also equal as polynomials, so that no made-up size causes it. The last block is
//! evaluated too, for the offsets that rest on no size but the one that the grid is divided from.

use rustc_hash::FxHashSet;
use warplens_ir::{Axis, Builtin, Scope};

use super::regions::region_limits;
use super::touch::{element, is_evident, is_known};
use crate::analyses::search::{self, Order, is_settled};
use crate::defects::{Actor, GlobalRace};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, Sym, Var};
use crate::trace::{AccessEvent, Event, EventKind};

/// The threads that are run through an access, the pairs of them that are compared, and the collisions that are
/// confirmed, in one kernel.
const MAX_VISITS: usize = 24_000;
const MAX_PAIRS: usize = 20_000;
const MAX_COLLISIONS: usize = 24;
/// The innermost loops around an access that run a second iteration.
const MAX_COUNTERS: usize = 2;
/// Odd sizes seldom make two offsets equal by chance.
const SCENARIO: Scenario = Scenario::Odd;

/// An access in one block and iteration.
struct Instance {
    event: usize,
    kind: AccessKind,
    block: [i64; 3],
    point: Point,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Visit {
    byte: i64,
    instance: u32,
    thread: u32,
}

#[derive(Default)]
struct Search {
    /// The last block along x, where that is not among the first two.
    last: Option<[i64; 3]>,
    instances: Vec<Instance>,
    visits: usize,
    pairs: usize,
    /// The pairs of accesses whose collision did not hold up, within a block or across blocks.
    refuted: FxHashSet<(usize, usize, bool)>,
}

pub(crate) fn global_races(eval: &mut Evaluator) -> Vec<GlobalRace> {
    let trace = &*eval.trace;
    let may_order = |event: &Event| matches!(event.kind, EventKind::Opaque { synchronizes: true });
    // Under a guessed block, only code that takes the block's size as it comes is evaluated truly.
    let has_block =
        !trace.block.is_guess() || trace.block.dims[1] == 1 && trace.builtins.contains(&Builtin::BlockDim(Axis::X));
    if trace.hazards.orders_blocks || !has_block || trace.events.iter().any(may_order) {
        return Vec::new();
    }
    let stores = trace
        .accesses()
        .filter(|found| found.2.kind == AccessKind::Store && trace.buffer(found.2).space == Space::Global);
    let mut buffers: Vec<u32> = stores.map(|found| found.2.buffer).collect();
    buffers.sort_unstable();
    buffers.dedup();
    let (blocks, mut search) = (blocks(eval), Search::default());
    if blocks.len() == 1 && trace.block.is_guess() {
        return Vec::new();
    }
    search.last = last_block(eval);
    buffers.into_iter().filter_map(|buffer| search.race_on(eval, buffer, &blocks)).collect()
}

/// The first block, and the next one along each axis where the launch shows that there is one.
fn blocks(eval: &Evaluator) -> Vec<[i64; 3]> {
    let has_second = |axis: &usize| {
        let side = eval.trace.grid[*axis];
        eval.trace
            .arena
            .as_int(side)
            .map_or_else(|| search::is_divided(eval, side) && eval.trace.arena.bounds(side).1 > 1, |side| side > 1)
    };
    let next = (0..3).filter(has_second).map(|axis| [0, 1, 2].map(|own| i64::from(own == axis)));
    std::iter::once([0; 3]).chain(next).collect()
}

/// Pins the size that the grid's length is divided from, if there is just one.
fn last_block(eval: &mut Evaluator) -> Option<[i64; 3]> {
    eval.values.pin(&[]);
    let (side, index) = (eval.trace.grid[0], eval.trace.arena.find(Var::Block(Axis::X))?);
    let given = search::unknowns(eval, [side]);
    if given.len() > usize::from(search::is_divided(eval, side)) {
        return None;
    }
    let sizes = search::ragged(eval, &given, Order::Equal)?;
    eval.values.pin(&sizes);
    search::last_value(eval, index).filter(|&last| last > 1).map(|last| [last, 0, 0])
}

/// Whether each thread of the grid and each iteration has an offset of its own, as the digits of a number do.
fn is_one_to_one(eval: &Evaluator, access: &AccessEvent, blocks: &[[i64; 3]]) -> bool {
    let arena = &eval.trace.arena;
    let mut terms = arena.terms(access.offset).1;
    terms.retain(|term| arena.has(term.0, Deps::INDEX));
    terms.sort_by_key(|term| term.1);
    let mut reach = access.size() as i64;
    let are_digits = terms.iter().all(|&(index, step)| {
        let is_digit = matches!(arena.node(index), crate::sym::Node::Var(_)) && step >= reach;
        reach = reach.saturating_add(step.saturating_mul(arena.bounds(index).1));
        is_digit
    });
    let has_axis = |axis: Axis| {
        (eval.trace.block.dims[axis as usize] == 1 || arena.has(access.offset, Deps::thread(axis)))
            && (blocks.iter().all(|block| block[axis as usize] == 0) || arena.has(access.offset, Deps::block(axis)))
    };
    are_digits && Axis::ALL.into_iter().all(has_axis)
}

fn entered(eval: &Evaluator, at: usize) -> Event {
    search::once_entered(eval, &eval.trace.events[at], &search::unknowns(eval, eval.trace.grid))
}

/// Whether an access rests on no unknown but the size that the grid is divided from.
fn is_exact(eval: &Evaluator, at: usize) -> bool {
    let event = entered(eval, at);
    let offset = event.access().map(|access| access.offset);
    event.context.conditions().chain(offset).all(|value| is_settled(eval, value))
}

/// Whether a value comes from a shared array that each block along an axis fills with its own data.
fn is_from_own_block(eval: &Evaluator, value: Sym, axis: Axis) -> bool {
    let (trace, arena) = (&*eval.trace, &eval.trace.arena);
    let shared = || trace.accesses().map(|found| found.2).filter(|access| trace.buffer(access).space == Space::Shared);
    let differs = |buffer: u32| {
        shared().any(|store| {
            (store.buffer, store.kind) == (buffer, AccessKind::Store) && arena.has(store.value, Deps::block(axis))
        })
    };
    shared().any(|load| load.kind == AccessKind::Load && arena.mentions(value, load.value) && differs(load.buffer))
}

impl Search {
    fn race_on(&mut self, eval: &mut Evaluator, buffer: u32, blocks: &[[i64; 3]]) -> Option<GlobalRace> {
        let own = || eval.trace.accesses().filter(|found| found.2.buffer == buffer);
        let first = own().next()?.2;
        let has_one_offset = own().all(|found| found.2.offset == first.offset);
        let is_private = has_one_offset && is_one_to_one(eval, first, blocks);
        if is_private || own().any(|found| found.2.volatile || found.2.guessed_size) {
            return None;
        }
        let mut accesses: Vec<(bool, usize)> = own()
            .filter(|found| is_evident(&eval.trace.arena, found.2.offset) && !eval.trace.has_constant(found.2.offset))
            .map(|found| (found.2.kind != AccessKind::Store, found.0))
            .collect();
        accesses.sort_unstable();
        let mut visits = Vec::new();
        for (is_read, at) in accesses {
            if is_read && visits.is_empty() {
                return None;
            }
            self.visit(eval, at, blocks, &mut visits);
            if let Some(last) = self.last.filter(|_| !has_one_offset && is_exact(eval, at)) {
                self.visit(eval, at, &[last], &mut visits);
            }
        }
        visits.sort();
        visits
            .chunk_by(|a, b| a.byte == b.byte)
            .filter(|same| same.len() > 1)
            .find_map(|same| self.race_among(eval, same))
    }

    fn visit(&mut self, eval: &mut Evaluator, at: usize, blocks: &[[i64; 3]], visits: &mut Vec<Visit>) {
        let event = entered(eval, at);
        let Some(access) = event.access().filter(|_| self.visits < MAX_VISITS) else { return };
        eval.values.set(SCENARIO, &[]);
        if !event.context.guards.iter().all(|guard| is_known(eval, guard)) {
            return;
        }
        let mut points = vec![Point::new()];
        let loops = event.context.loops.iter().rev().map(|&id| &eval.trace.loops[id as usize]);
        let repeats = loops.filter(|repeat| {
            repeat.early_exit == Sym::FALSE && eval.trace.arena.mentions(access.offset, repeat.counter)
        });
        for repeat in repeats.filter(|repeat| repeat.most_trips != Some(1)).take(MAX_COUNTERS) {
            points.push(vec![(repeat.counter, 1)]);
        }
        for (block, mut point) in
            blocks.iter().flat_map(|&block| points.iter().map(move |point| (block, point.clone())))
        {
            let index = |axis: Axis| Some((eval.trace.arena.find(Var::Block(axis))?, block[axis as usize]));
            point.extend(Axis::ALL.into_iter().filter_map(index));
            eval.values.set(SCENARIO, &point);
            let (masks, offsets, instance) =
                (eval.masks(event.context.conditions()), eval.value(access.offset), self.instances.len() as u32);
            let before = visits.len();
            visits.extend(eval.active(&masks).map(|thread| Visit {
                byte: offsets.at(thread),
                instance,
                thread: thread as u32,
            }));
            self.visits += visits.len() - before + eval.warp_size();
            self.instances.push(Instance { event: at, kind: access.kind, block, point });
        }
    }

    /// Looks among the visits to one element, of which the stores come first.
    fn race_among(&mut self, eval: &mut Evaluator, visits: &[Visit]) -> Option<GlobalRace> {
        let stores = visits.partition_point(|visit| self.instances[visit.instance as usize].kind == AccessKind::Store);
        for &write in visits[..stores].iter().take(2) {
            for &other in visits.iter().rev() {
                self.pairs += 1;
                if self.pairs > MAX_PAIRS || self.refuted.len() > MAX_COLLISIONS {
                    return None;
                }
                let [a, b] = [write, other].map(|visit| &self.instances[visit.instance as usize]);
                let (key, warp) =
                    ((a.event, b.event, a.block != b.block), |visit: Visit| visit.thread as usize / eval.warp_size());
                let in_block = a.block == b.block && warp(write) != warp(other) && !eval.trace.block.is_guess();
                if !(a.block != b.block || in_block) || self.refuted.contains(&key) {
                    continue;
                }
                if !(in_block && has_barrier_between(eval, a, b))
                    && let Some(race) = self.confirm(eval, [write, other], &visits[..stores])
                {
                    return Some(race);
                }
                self.refuted.insert(key);
            }
        }
        None
    }

    fn confirm(&self, eval: &mut Evaluator, [write, other]: [Visit; 2], stores: &[Visit]) -> Option<GlobalRace> {
        let offset = self.offset(eval, write)?;
        let pair = [write, other].map(|visit| &self.instances[visit.instance as usize]);
        let meet_at_end =
            pair.iter().any(|one| Some(one.block) == self.last) && pair.iter().all(|one| is_exact(eval, one.event));
        if self.offset(eval, other)? != offset && !meet_at_end || self.is_harmless(eval, [write, other], stores) {
            return None;
        }
        let actor = |visit: Visit| {
            let instance = &self.instances[visit.instance as usize];
            Actor {
                block: instance.block,
                ..search::actor(eval, &eval.trace.events[instance.event], visit.thread as usize, &[])
            }
        };
        let (writer, rival, access) = (actor(write), actor(other), self.access(eval, write)?.clone());
        Some(GlobalRace {
            array: eval.trace.name_of(&access),
            write: writer,
            other: rival,
            other_kind: self.instances[other.instance as usize].kind,
            element: element(eval, &access, (offset, 0)),
        })
    }

    fn access<'e>(&self, eval: &'e Evaluator, visit: Visit) -> Option<&'e AccessEvent> {
        eval.trace.events[self.instances[visit.instance as usize].event].access()
    }

    /// A visit's offset as a formula in the sizes. There is none if only a size that outgrows its row lets it happen.
    fn offset(&self, eval: &mut Evaluator, visit: Visit) -> Option<Sym> {
        let instance = &self.instances[visit.instance as usize];
        let event = eval.trace.events[instance.event].clone();
        let access = event.access()?;
        let limits = region_limits(eval, &event, access, access.offset, Sym::ZERO);
        eval.values.set(SCENARIO, &instance.point);
        if limits.into_iter().any(|limit| eval.value(limit).at(visit.thread as usize) == 0) {
            return None;
        }
        let mut indices: Vec<Sym> =
            Axis::ALL.into_iter().filter_map(|axis| eval.trace.arena.find(Var::Thread(axis))).collect();
        eval.trace.arena.indices(access.offset, &mut indices);
        let value = |index: Sym| {
            let value = eval.value(index).at(visit.thread as usize);
            (index, eval.trace.arena.int(value))
        };
        let values: Vec<(Sym, Sym)> = indices.into_iter().map(value).collect();
        Some(eval.trace.arena.substitute(access.offset, &values))
    }

    /// Whether the order makes no difference, since the other thread stores what may be the same value.
    fn is_harmless(&self, eval: &mut Evaluator, [write, other]: [Visit; 2], stores: &[Visit]) -> bool {
        let block = |visit: Visit| self.instances[visit.instance as usize].block;
        let Some(store) = self.access(eval, write).cloned() else { return true };
        let is_old_value = |load: &&AccessEvent| {
            (load.kind, load.buffer, load.offset) == (AccessKind::Load, store.buffer, store.offset)
                && (store.ty.is_aggregate() || eval.trace.arena.mentions(store.value, load.value))
        };
        if let Some(old) = eval.trace.accesses().map(|found| found.2).find(is_old_value) {
            // A struct that is written back whole may have changed in no field that others use.
            return old.value == store.value || store.ty.is_aggregate();
        }
        let Some(&own) = stores.iter().find(|visit| (visit.thread, block(**visit)) == (other.thread, block(other)))
        else {
            return false;
        };
        let Some(value) = self.access(eval, own).map(|access| access.value) else { return true };
        let arena = &eval.trace.arena;
        let is_ignored = |axis: &Axis| {
            block(write)[*axis as usize] != block(own)[*axis as usize] && !arena.has(store.offset, Deps::block(*axis))
        };
        let ignored = || Axis::ALL.into_iter().filter(is_ignored);
        if ignored().any(|axis| is_from_own_block(eval, store.value, axis)) {
            return false;
        }
        // What is not understood may be equal in any two threads, unless it follows a block index that the offset ignores.
        if [store.value, value].iter().any(|&value| arena.has(value, Deps::UNKNOWN))
            && !ignored().any(|axis| arena.has(store.value, Deps::block(axis)))
        {
            return true;
        }
        let [first, second] = [(write, store.value), (own, value)].map(|(visit, value)| {
            eval.values.set(SCENARIO, &self.instances[visit.instance as usize].point);
            eval.value(value).at(visit.thread as usize)
        });
        first == second
    }
}

/// Whether a barrier may stand between two accesses of one block, in the text or in the iterations between theirs.
fn has_barrier_between(eval: &Evaluator, a: &Instance, b: &Instance) -> bool {
    let trace = &*eval.trace;
    let has_barrier =
        |events: &[Event]| events.iter().any(|event| matches!(event.kind, EventKind::Barrier(Scope::Block)));
    let iteration =
        |of: &Instance, counter: Sym| of.point.iter().find(|pair| pair.0 == counter).map_or(0, |pair| pair.1);
    let mut loops =
        [a, b].into_iter().flat_map(|one| &trace.events[one.event].context.loops).map(|&id| &trace.loops[id as usize]);
    has_barrier(&trace.events[a.event.min(b.event)..a.event.max(b.event)])
        || loops.any(|repeat| {
            let is_one_iteration = [a, b].iter().all(|one| repeat.events.contains(&one.event))
                && iteration(a, repeat.counter) == iteration(b, repeat.counter);
            !is_one_iteration && has_barrier(&trace.events[repeat.events.clone()])
        })
}

//! How often each place in a kernel runs, over the whole launch.
//!
//! Linear bounds narrow the domain exactly. The other conditions are evaluated at a few points of it, on all the threads
//! of a block. One on loaded data holds by a fixed chance.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warplens_base::Span;
use warplens_ir::{AtomicOp, Axis, BinaryOp};

use super::affine::{Affine, is_opaque};
use super::domain::{Domain, ENDLESS, Index};
use crate::assumed;
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::sym::{Deps, Node, Sym, Tag, Var};
use crate::trace::{Context, Guard, LoopTrace, Origin};

const SAMPLES: i64 = 16;
/// Past this many sampled places in one kernel, each further one gets two points.
const MOST_SAMPLED: usize = 64;
/// A loop with no formula for its length is stepped through up to here.
const MOST_STEPPED: i64 = 64;

pub(super) struct Frequency {
    pub domain: Domain,
    /// How often some warp of a block gets here, a warp does, and a thread does.
    pub blocks: f64,
    pub warps: f64,
    pub threads: f64,
    /// A point at which the most threads do, and those threads.
    pub point: Point,
    pub masks: Vec<u64>,
    /// Data decides some of this.
    pub is_guess: bool,
}

pub(super) struct Frequencies {
    grid: Domain,
    /// By loop: its domain, and whether its length or that of an outer one is a guess.
    loops: FxHashMap<u32, (Domain, bool)>,
    by_address: FxHashMap<*const Context, Rc<Frequency>>,
    by_conditions: FxHashMap<(Option<u32>, Vec<Sym>), Rc<Frequency>>,
    /// The conditions whose effect is already in a loop's assumed length.
    settled: Vec<Sym>,
    sampled: usize,
    pub assumed_trips: Vec<(Span, i64)>,
}

impl Frequencies {
    pub fn new(eval: &mut Evaluator) -> Frequencies {
        let index = |axis: Axis| Index {
            sym: eval.trace.arena.find(Var::Block(axis)).unwrap_or(Sym::ZERO),
            first: 0,
            count: eval.value(eval.trace.grid[axis as usize]).at(0).clamp(1, 1 << 31),
        };
        let (loops, by_address, by_conditions, settled, sampled, assumed_trips) = Default::default();
        let grid = Domain(Axis::ALL.into_iter().map(index).collect());
        Frequencies { grid, loops, by_address, by_conditions, settled, sampled, assumed_trips }
    }

    pub fn launched_blocks(&self) -> f64 {
        self.grid.size()
    }

    pub fn of(&mut self, eval: &mut Evaluator, context: &Arc<Context>) -> Rc<Frequency> {
        if let Some(known) = self.by_address.get(&Arc::as_ptr(context)) {
            return known.clone();
        }
        let key = (context.loops.last().copied(), context.conditions().collect());
        let found = self.by_conditions.get(&key).cloned().unwrap_or_else(|| Rc::new(self.count(eval, context)));
        self.by_conditions.entry(key).or_insert(found.clone());
        self.by_address.entry(Arc::as_ptr(context)).or_insert(found).clone()
    }

    fn count(&mut self, eval: &mut Evaluator, context: &Context) -> Frequency {
        let (mut domain, mut is_guess) = self.within(eval, &context.loops);
        let (mut open, mut chances) = (Vec::new(), [1.0; 2]);
        for guard in context.guards.iter().filter(|guard| !self.settled.contains(&guard.condition)) {
            match chance(eval, guard) {
                Some(chance) => {
                    chances[usize::from(eval.trace.arena.has(guard.condition, Deps::THREAD))] *= chance;
                    is_guess |= chance < 1.0;
                }
                None if domain.narrow(eval, guard.condition) => {}
                None => open.push(guard.condition),
            }
        }
        let mut indices = Vec::new();
        open.iter().for_each(|&condition| eval.trace.arena.indices(condition, &mut indices));
        self.sampled += usize::from(!indices.is_empty());
        let points =
            domain.samples(|index| indices.contains(&index), if self.sampled > MOST_SAMPLED { 2 } else { SAMPLES });
        let weight = chances[0] * domain.size() / points.len().max(1) as f64;
        let (point, masks) = (domain.middle(), Vec::new());
        let mut found = Frequency { domain, blocks: 0.0, warps: 0.0, threads: 0.0, point, masks, is_guess };
        let (mut most, middle) = (0, points.len() / 2);
        // Of equally full points, one from the middle is furthest from any clamp at the edges.
        for point in points[middle..].iter().chain(&points[..middle]) {
            eval.values.set(Scenario::Round, point);
            let masks = eval.masks(open.iter().copied());
            let threads: u32 = masks.iter().map(|mask| mask.count_ones()).sum();
            let any = |lanes: u32| 1.0 - (1.0 - chances[1]).powi(lanes as i32);
            found.blocks += weight * any(threads);
            found.warps += weight * masks.iter().map(|mask| any(mask.count_ones())).sum::<f64>();
            found.threads += weight * chances[1] * f64::from(threads);
            if threads > most {
                (most, found.masks) = (threads, masks);
                found.point.clone_from(point);
            }
        }
        found
    }

    /// The domain inside these loops.
    fn within(&mut self, eval: &mut Evaluator, loops: &[u32]) -> (Domain, bool) {
        let Some((&id, outer)) = loops.split_last() else { return (self.grid.clone(), false) };
        if let Some(known) = self.loops.get(&id) {
            return known.clone();
        }
        let (mut domain, is_in_guess) = self.within(eval, outer);
        let repeat = eval.trace.loops[id as usize].clone();
        let count = (eval.trace.arena.bounds(repeat.counter).1 + 1).min(ENDLESS);
        domain.0.push(Index { sym: repeat.counter, first: 0, count });
        let stays = eval.trace.arena.not(repeat.early_exit);
        let tests = [repeat.condition, stays].map(|test| eval.trace.arena.conjuncts(test)).concat();
        let (by_data, known): (Vec<Sym>, Vec<Sym>) =
            tests.into_iter().partition(|&test| is_opaque(&eval.trace.arena, test));
        let mut narrowed = domain.clone();
        known.iter().for_each(|&test| _ = narrowed.narrow(eval, test));
        let depth = domain.0.len() - 1;
        let bounded = Some(narrowed.0[depth].count).filter(|&count| count < ENDLESS);
        // The hull of a bound such as `n * (id + 1) / threads` spans all the threads' shares, and not one.
        let is_loose = repeat.trips.is_some_and(|trips| {
            let own = Affine::of(eval, trips).irregular;
            eval.trace.arena.has(own, Deps::BLOCK) && eval.trace.arena.terms(own).1.len() > 1
        });
        let evaluated = (is_loose || bounded.is_none()).then(|| longest(eval, &domain, &repeat, &known)).flatten();
        let counted = bounded.into_iter().chain(evaluated).min();
        // A search ends halfway, on average.
        let count = counted.map_or_else(
            || guessed_trips(eval, &repeat, is_in_guess),
            |most| if by_data.is_empty() { most } else { (most + 1) / 2 },
        );
        let is_guess = counted.is_none() || !by_data.is_empty();
        if is_guess && !self.assumed_trips.iter().any(|known| known.0 == repeat.head) {
            self.assumed_trips.push((repeat.head, count));
        }
        self.settled.extend(by_data);
        domain.0[depth].count = count;
        self.loops.entry(id).or_insert((domain, is_guess || is_in_guess)).clone()
    }
}

/// The iterations of a loop that only data ends.
fn guessed_trips(eval: &mut Evaluator, repeat: &LoopTrace, is_in_guess: bool) -> i64 {
    if eval
        .trace
        .accesses_in(repeat.events.clone())
        .any(|(_, _, access)| access.atomic == Some(AtomicOp::CompareAndSwap))
    {
        return assumed::RETRIES;
    }
    // Threads that share a range out each run a part of it.
    let step = match *eval.trace.arena.node(repeat.condition) {
        Node::Negative(gap) => Affine::of(eval, gap).slope(repeat.counter).map_or(1, |slope| slope.by.saturating_abs()),
        _ => 1,
    };
    (4 * assumed::TRIPS / step).clamp(2, assumed::TRIPS) / if is_in_guess { 2 } else { 1 }
}

/// The most iterations of a loop whose bound is not linear.
fn longest(eval: &mut Evaluator, domain: &Domain, repeat: &LoopTrace, tests: &[Sym]) -> Option<i64> {
    if let Some(trips) = repeat.trips.filter(|&trips| !is_opaque(&eval.trace.arena, trips)) {
        let most = |point: &Point| {
            eval.values.set(Scenario::Round, point);
            let trips = eval.value(trips);
            (0..eval.threads()).map(|thread| trips.at(thread)).max()
        };
        let points = domain.samples(|index| index != repeat.counter, 4);
        return points.iter().filter_map(most).max().map(|most| most.clamp(0, ENDLESS - 1));
    }
    let mut point = domain.middle();
    let mut has_ended = |iteration: &i64| {
        point.last_mut().into_iter().for_each(|counter| counter.1 = *iteration);
        eval.values.set(Scenario::Round, &point);
        eval.masks(tests.iter().copied()).iter().all(|&mask| mask == 0)
    };
    let longer = (MOST_STEPPED.ilog2()..24).flat_map(|bits| [4, 5, 6, 7].map(|quarters| quarters << (bits - 2)));
    if tests.is_empty() { None } else { (0..MOST_STEPPED).chain(longer).find(&mut has_ended) }
}

/// The chance that a thread passes a guard, unless it can be evaluated.
fn chance(eval: &Evaluator, guard: &Guard) -> Option<f64> {
    let (arena, condition) = (&eval.trace.arena, guard.condition);
    let is_mode = arena.has(condition, Deps::SIZE | Deps::OPAQUE) && !arena.has(condition, Deps::INDEX) && {
        let mut symbols = Vec::new();
        arena.symbols(condition, &mut symbols);
        guard.origin != Origin::Branch || !symbols.iter().all(|&symbol| eval.values.sizes.is_extent(symbol))
    };
    if !is_mode && !is_opaque(arena, condition) {
        return None;
    }
    let compares =
        |value: Sym, op: BinaryOp| matches!(*arena.node(value), Node::Opaque(Tag::Float(own), _) if own == op);
    Some(match *arena.node(condition) {
        _ if guard.origin != Origin::Branch => 1.0,
        _ if is_mode => 0.5,
        // Two values are seldom equal, but a flag is as often set as not.
        Node::NonZero(value) if compares(value, BinaryOp::Equal) => assumed::EQUAL_CHANCE,
        Node::Zero(value) if compares(value, BinaryOp::NotEqual) => assumed::EQUAL_CHANCE,
        Node::NonZero(value) if compares(value, BinaryOp::NotEqual) => 1.0 - assumed::EQUAL_CHANCE,
        Node::Zero(value) if compares(value, BinaryOp::Equal) => 1.0 - assumed::EQUAL_CHANCE,
        Node::Zero(gap) if arena.terms(gap).1.len() > 1 => assumed::EQUAL_CHANCE,
        Node::NonZero(gap) if arena.terms(gap).1.len() > 1 => 1.0 - assumed::EQUAL_CHANCE,
        // An index that is compared with a size is mostly within it.
        Node::Negative(gap) if !arena.has(gap, Deps::DATA) => 1.0,
        _ => 0.5,
    })
}

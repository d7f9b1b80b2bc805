//! Unrolls a trace into a [`Script`], for the first block at the made-up sizes.
//!
//! A loop that signals or copies runs all its rounds, since phases count them. If it is long and waits, whole turns of
//! its ring of stages are left out of its middle, which leaves every parity as it was. Any other loop is sampled.

use std::ops::Range;

use rustc_hash::FxHashSet;
use warplens_ir::{Mbarrier, Queue, Scope};

use super::Obstacle;
use super::script::{Action, CopySize, Place, Script, Step};
use crate::analyses::races::touch::{LARGEST, is_evident, is_known};
use crate::analyses::races::{PLAIN_ITERATIONS, joins_warp};
use crate::eval::Evaluator;
use crate::eval::lanes::Lanes;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::Space;
use crate::sym::{Deps, Node, Op, Sym, gcd};
use crate::trace::{BulkCopy, EventKind, LoopTrace, MbarrierCall, Origin, SharedPlace, Trace};

/// Events and rounds unrolled.
const MAX_STEPS: usize = 12_000;
/// The most rounds after which a loop's stages are taken to come round.
const MAX_RING: i64 = 32;
const UNKNOWN_THREADS: Obstacle = "it is not known which threads signal, wait or copy";
const UNKNOWN_INDEX: Obstacle = "an index in shared memory is not known";
const UNKNOWN_ROUNDS: Obstacle = "the rounds of a loop that signals, waits or copies are not known";

struct Unroller {
    steps: Vec<Step>,
    point: Point,
    /// The shared buffers whose accesses are followed.
    buffers: FxHashSet<u32>,
    /// The unknown sizes that give a pipeline's rounds, and so its last stages and phases.
    lengths: Vec<Sym>,
    /// The threads for which rounds have been left out.
    shortened: Vec<u64>,
    /// A made-up size says which threads signal or wait.
    has_sized_roles: bool,
    interval: u32,
    spent: usize,
}

/// What holds within the loops that are being unrolled.
#[derive(Clone)]
struct Scene {
    threads: Vec<u64>,
    is_sure: bool,
    /// The rounds that a sampled loop may take.
    samples: i64,
}

pub(super) fn script(eval: &mut Evaluator) -> Result<Script, Obstacle> {
    let (trace, mut lengths) = (&*eval.trace, Vec::new());
    let copies = || trace.events.iter().filter_map(|event| event.bulk_copy());
    let buffers = if (0..trace.events.len()).any(|at| waits_for_phase(trace, at)) {
        (0..).zip(&trace.buffers).filter(|pair| pair.1.space == Space::Shared).map(|pair| pair.0).collect()
    } else {
        copies().filter_map(|copy| copy.fills.or(copy.drains)).map(|place| place.0).collect()
    };
    for repeat in trace.loops.iter().filter(|repeat| repeat.events.clone().any(|at| waits(trace, at))) {
        repeat.trips.into_iter().for_each(|trips| trace.arena.symbols(trips, &mut lengths));
    }
    lengths.retain(|&length| trace.is_free(length));
    let block = eval.masks([]);
    let shortened = vec![0; block.len()];
    let mut unroller = Unroller {
        steps: Vec::new(),
        point: Point::new(),
        buffers,
        lengths,
        shortened,
        has_sized_roles: false,
        interval: 0,
        spent: 0,
    };
    let scene = Scene { threads: block.clone(), is_sure: true, samples: PLAIN_ITERATIONS };
    unroller.run(eval, 0..eval.trace.events.len(), &scene)?;
    let reached: FxHashSet<usize> = unroller.steps.iter().map(|step| step.event).collect();
    if (0..eval.trace.events.len()).any(|at| eval.trace.events[at].bulk_copy().is_some() && !reached.contains(&at)) {
        return Err(UNKNOWN_THREADS);
    }
    unroller.steps.iter_mut().for_each(|step| step.is_sure &= !unroller.has_sized_roles);
    Script::new(unroller.steps, &block, eval.warp_size())
}

fn waits_for_phase(trace: &Trace, at: usize) -> bool {
    let operation = trace.handoffs.calls.get(&at).map(|call| call.operation);
    matches!(operation, Some(Mbarrier::Wait { .. } | Mbarrier::ArriveAndWait))
}

fn waits(trace: &Trace, at: usize) -> bool {
    waits_for_phase(trace, at)
        || matches!(
            trace.events[at].kind,
            EventKind::Barrier(Scope::Block) | EventKind::Wait { queue: Queue::Bulk, .. }
        )
}

fn signals(trace: &Trace, at: usize) -> bool {
    trace.handoffs.calls.contains_key(&at)
        || matches!(trace.events[at].kind, EventKind::BulkCopy(_) | EventKind::Commit(Queue::Bulk))
}

fn both(a: &[u64], b: &[u64]) -> Vec<u64> {
    a.iter().zip(b).map(|(a, b)| a & b).collect()
}

fn is_empty(masks: &[u64]) -> bool {
    masks.iter().all(|&mask| mask == 0)
}

impl Unroller {
    fn run(&mut self, eval: &mut Evaluator, range: Range<usize>, scene: &Scene) -> Result<(), Obstacle> {
        let mut next = range.start;
        while next < range.end {
            let (at, trace) = (next, &*eval.trace);
            next += 1;
            if let EventKind::Loop(id) = trace.events[at].kind {
                let repeat = trace.loops[id as usize].clone();
                next = repeat.events.end.max(next);
                self.run_loop(eval, at, &repeat, scene)?;
            } else if waits(trace, at) || signals(trace, at) || joins_warp(&trace.events[at]) || self.touches(trace, at)
            {
                self.take(eval, at, at, scene)?;
            }
        }
        Ok(())
    }

    fn touches(&self, trace: &Trace, at: usize) -> bool {
        trace.events[at].access().is_some_and(|access| self.buffers.contains(&access.buffer))
    }

    fn spend(&mut self, eval: &mut Evaluator) -> Result<(), Obstacle> {
        self.spent += 1;
        eval.values.set(Scenario::Round, &self.point);
        if self.spent > MAX_STEPS { Err("its pipeline is too long to replay") } else { Ok(()) }
    }

    /// The threads that pass the known conditions of an event, and whether those are all.
    fn present(&mut self, eval: &mut Evaluator, at: usize, scene: &Scene) -> Result<(Vec<u64>, bool), Obstacle> {
        self.spend(eval)?;
        let context = eval.trace.events[at].context.clone();
        let known: Vec<Sym> =
            context.guards.iter().filter(|guard| is_known(eval, guard)).map(|guard| guard.condition).collect();
        let is_all = known.len() == context.guards.len();
        Ok((both(&eval.masks(known), &scene.threads), is_all))
    }

    /// Adds the step of the event `at`, for the threads that reach the event `reached`.
    fn take(&mut self, eval: &mut Evaluator, at: usize, reached: usize, scene: &Scene) -> Result<(), Obstacle> {
        let (masks, is_known) = self.present(eval, reached, scene)?;
        let event = eval.trace.events[at].clone();
        self.interval += u32::from(matches!(event.kind, EventKind::Opaque { synchronizes: true }));
        if is_empty(&masks) {
            return Ok(());
        }
        let orders = waits(eval.trace, at) || signals(eval.trace, at);
        if orders && !is_known {
            return Err(UNKNOWN_THREADS);
        }
        // In `if (threadIdx.x < n)`, the size may be just what keeps an access within its region, or a count right.
        let rests_on_size =
            |condition| [Deps::THREAD, Deps::FREE].iter().all(|&deps| eval.trace.arena.has(condition, deps));
        let is_sized = event.context.conditions().any(rests_on_size);
        self.has_sized_roles |= orders && is_sized;
        let is_sure = scene.is_sure && is_known && !is_sized && is_empty(&both(&masks, &self.shortened));
        let actions = match (&event.kind, eval.trace.handoffs.calls.get(&at).copied()) {
            (_, Some(call)) => self.on_mbarrier(eval, call, at != reached)?,
            (EventKind::Barrier(Scope::Block), _) => {
                let staying = event.context.guards.iter().filter(|guard| guard.origin == Origin::Exit);
                if eval.masks(staying.map(|guard| guard.condition)) != masks {
                    return Err("only some threads reach a barrier of the block");
                }
                vec![Action::JoinBlock]
            }
            (EventKind::Commit(_), _) => vec![Action::Commit],
            (EventKind::Wait { pending, .. }, _) => {
                let pending = pending.and_then(|pending| u32::try_from(eval.trace.arena.as_int(pending)?).ok());
                vec![Action::Wait(pending.ok_or("it is not known how many groups a wait leaves pending")?)]
            }
            (EventKind::BulkCopy(copy), _) => vec![self.copy(eval, copy)?],
            (EventKind::Access(access), _) => {
                let place = Some((access.buffer, access.offset)).filter(|_| !access.guessed_size);
                vec![Action::Touch { place: self.place(eval, place)?, bytes: access.size() as i64, kind: access.kind }]
            }
            _ => vec![Action::JoinWarp],
        };
        let (rounds, interval) = (|| self.point.iter().map(|pair| pair.1).collect(), self.interval);
        let step = |action| Step { event: at, rounds: rounds(), masks: masks.clone(), action, is_sure, interval };
        self.steps.extend(actions.into_iter().map(step));
        Ok(())
    }

    /// Whether a value rests on no unknown but the lengths of pipelines.
    fn is_definite(&self, eval: &Evaluator, value: Sym) -> bool {
        let (arena, mut symbols) = (&eval.trace.arena, Vec::new());
        arena.symbols(value, &mut symbols);
        is_evident(arena, value)
            && !arena.has(value, Deps::POINTER)
            && symbols.iter().all(|symbol| self.lengths.contains(symbol))
    }

    fn value(&self, eval: &mut Evaluator, value: Sym) -> Option<Lanes> {
        self.is_definite(eval, value).then(|| eval.value(value))
    }

    fn place(&self, eval: &mut Evaluator, place: Option<SharedPlace>) -> Result<Place, Obstacle> {
        let (buffer, offset) = place.ok_or(UNKNOWN_INDEX)?;
        Ok(Place { buffer, offsets: self.value(eval, offset).ok_or(UNKNOWN_INDEX)? })
    }

    fn on_mbarrier(&self, eval: &mut Evaluator, call: MbarrierCall, spins: bool) -> Result<Vec<Action>, Obstacle> {
        let operations = match call.operation {
            Mbarrier::Wait { blocks: false, .. } if !spins => return Err("a thread goes on if its test fails"),
            Mbarrier::ArriveAndWait => vec![Mbarrier::Arrive, Mbarrier::Wait { by_parity: false, blocks: true }],
            operation => vec![operation],
        };
        let operand = self.value(eval, call.operand).ok_or("a count or a phase is not known")?;
        let action = |operation| {
            Ok(Action::Mbarrier { operation, barrier: self.place(eval, call.barrier)?, operand: operand.clone() })
        };
        operations.into_iter().map(action).collect()
    }

    fn copy(&self, eval: &mut Evaluator, copy: &BulkCopy) -> Result<Action, Obstacle> {
        copy.global.ok_or("it goes to another block")?;
        let constant = |bytes: Option<Sym>| {
            let bytes = bytes.and_then(|bytes| eval.trace.arena.as_int(bytes));
            bytes.filter(|bytes| (0..=LARGEST).contains(bytes)).ok_or("the size of a copy is not known")
        };
        let bytes =
            CopySize { least: copy.sure_bytes, most: constant(copy.most_bytes)?, counted: constant(copy.bytes)? };
        let barrier = copy.fills.map(|_| self.place(eval, copy.barrier)).transpose()?;
        Ok(Action::Copy { place: self.place(eval, copy.fills.or(copy.drains))?, bytes, barrier })
    }

    fn run_loop(&mut self, eval: &mut Evaluator, at: usize, repeat: &LoopTrace, scene: &Scene) -> Result<(), Obstacle> {
        let (trace, body) = (&*eval.trace, repeat.events.clone());
        let orders = body.clone().any(|at| waits(trace, at) || signals(trace, at));
        if let Some(test) = spun_test(trace, repeat) {
            self.take(eval, test, at, scene)
        } else if orders {
            self.run_whole(eval, at, repeat, scene)
        } else if body.clone().any(|at| self.touches(trace, at)) {
            self.run_sample(eval, repeat, scene)
        } else {
            let join = body.into_iter().find(|&at| joins_warp(&trace.events[at]));
            join.map_or(Ok(()), |join| self.take(eval, join, at, scene))
        }
    }

    /// The rounds that every thread runs.
    fn trips(&self, eval: &mut Evaluator, repeat: &LoopTrace) -> Option<i64> {
        let trips = repeat.trips.filter(|_| repeat.early_exit == Sym::FALSE)?;
        eval.values.set(Scenario::Round, &self.point);
        self.value(eval, trips).filter(|_| !eval.trace.arena.has(trips, Deps::THREAD)).map(|trips| trips.at(0))
    }

    fn run_whole(
        &mut self,
        eval: &mut Evaluator,
        at: usize,
        repeat: &LoopTrace,
        scene: &Scene,
    ) -> Result<(), Obstacle> {
        if ![repeat.condition, repeat.early_exit].iter().all(|&test| is_evident(&eval.trace.arena, test)) {
            return Err(UNKNOWN_ROUNDS);
        }
        let mut scene = Scene { threads: self.present(eval, at, scene)?.0, ..scene.clone() };
        let (trips, mut round) = (self.trips(eval, repeat), 0);
        let period = self.period(eval.trace, repeat).filter(|_| repeat.events.clone().any(|at| waits(eval.trace, at)));
        while trips.is_none_or(|trips| round < trips) {
            if let Some((trips, period)) =
                trips.zip(period).filter(|&(trips, period)| round == period && trips >= 3 * period)
            {
                round += (trips - 2 * period) / period * period;
                self.shortened.iter_mut().zip(&scene.threads).for_each(|(all, own)| *all |= own);
            }
            self.point.push((repeat.counter, round));
            self.spend(eval)?;
            scene.threads = both(&scene.threads, &eval.masks([repeat.condition]));
            if !is_empty(&scene.threads) {
                self.run(eval, repeat.events.clone(), &scene)?;
                self.spend(eval)?;
                scene.threads.iter_mut().zip(eval.masks([repeat.early_exit])).for_each(|(own, left)| *own &= !left);
            }
            self.point.pop();
            if is_empty(&scene.threads) {
                break;
            }
            round += 1;
        }
        Ok(())
    }

    /// The rounds after which a loop is back at the same stages and parities: twice what it divides its counter by.
    fn period(&self, trace: &Trace, repeat: &LoopTrace) -> Option<i64> {
        let (arena, mut ring) = (&trace.arena, 1);
        for at in repeat.events.clone() {
            let (event, call) = (&trace.events[at], trace.handoffs.calls.get(&at));
            let access = event.access().filter(|_| self.touches(trace, at)).map(|access| access.offset);
            let place =
                event.bulk_copy().and_then(|copy| copy.fills.or(copy.drains)).or(call.and_then(|call| call.barrier));
            for value in [access, place.map(|place| place.1)].into_iter().flatten() {
                arena.walk(value, |part| {
                    let stages = match *arena.node(part) {
                        Node::Op(Op::Floor | Op::Div | Op::Mod, _, by) => arena.as_int(by),
                        Node::Op(Op::And, a, b) => {
                            arena.as_int(a).or(arena.as_int(b)).map(|mask| mask.saturating_add(1))
                        }
                        _ => None,
                    };
                    let moves = arena.mentions(part, repeat.counter);
                    if let Some(stages @ 1..=MAX_RING) = stages.filter(|_| moves && !arena.has(part, Deps::THREAD)) {
                        ring = (ring / gcd(ring, stages) * stages).min(MAX_RING + 1);
                    }
                    moves
                });
            }
        }
        (ring <= MAX_RING).then_some(2 * ring)
    }

    fn run_sample(&mut self, eval: &mut Evaluator, repeat: &LoopTrace, scene: &Scene) -> Result<(), Obstacle> {
        // A size that bounds a loop over shared memory is small, whatever the scenario says.
        let count = repeat.most_trips.map_or(2, |most| most.min(scene.samples));
        let last = repeat.most_trips.filter(|&most| most > count).map(|most| most - 1);
        let runs_on = repeat.most_trips.is_some() && repeat.early_exit == Sym::FALSE;
        for round in (0..count).chain(last) {
            let (is_sure, samples) = (scene.is_sure && (runs_on || round == 0), (scene.samples / count.max(1)).max(2));
            self.point.push((repeat.counter, round));
            self.run(eval, repeat.events.clone(), &Scene { threads: scene.threads.clone(), is_sure, samples })?;
            self.point.pop();
        }
        Ok(())
    }
}

/// The test of an mbarrier that a loop does nothing but repeat, with no bound on its rounds.
fn spun_test(trace: &Trace, repeat: &LoopTrace) -> Option<usize> {
    let mut events = repeat.events.clone().filter(|&at| !matches!(trace.events[at].kind, EventKind::Branch { .. }));
    let (Some(test), None) = (events.next(), events.next()) else { return None };
    let is_test = matches!(trace.handoffs.calls.get(&test)?.operation, Mbarrier::Wait { blocks: false, .. });
    (is_test && repeat.trips.is_none() && repeat.most_trips.is_none()).then_some(test)
}

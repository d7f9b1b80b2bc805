//! Loops. Most run once, for a symbolic iteration; short ones that halve or double their variable are unrolled.

use std::sync::Arc;

use warplens_ir::visit::{self, Node as IrNode};
use warplens_ir::{BinaryOp, Expr, ExprKind, Loop, PlaceKind, Reason, SkipKind, StmtKind, Storage, Type, VarId};

use super::induction::Summary;
use super::{JumpKind, Machine};
use crate::assumed;
use crate::facts::Space;
use crate::sym::{Deps, Node, Op, Sym, UNBOUNDED, Var};
use crate::trace::{Context, EventKind, LoopTrace, Origin};

/// Iterations of a halving or doubling loop that are run one by one.
const MAX_UNROLL: i64 = 40;
/// Counted loops up to this long are unrolled where that keeps a table of indices known.
const SHORT_LOOP: i64 = 8;

impl Machine<'_> {
    pub(super) fn run_loop(&mut self, repeat: &Loop) {
        self.run_all(&repeat.init);
        let runs_once = !repeat.tests_first && repeat.condition.as_ref().and_then(Expr::as_int) == Some(0);
        let unrolled = (runs_once || is_geometric(repeat)) && self.unroll(repeat);
        if !unrolled && self.reachable() && !self.exhausted() {
            self.summarize(repeat);
        }
    }

    /// Runs iterations for as long as the condition is a constant, and says whether that ended the loop.
    fn unroll(&mut self, repeat: &Loop) -> bool {
        let (outer, jumps) = (self.context.clone(), self.jumps.len());
        let mut finished = false;
        for iteration in 0..MAX_UNROLL {
            if iteration > 0 || repeat.tests_first {
                let Some(condition) = self.constant_condition(repeat) else { break };
                finished = !condition;
            }
            finished |= !self.reachable() || self.exhausted();
            if finished {
                break;
            }
            self.iteration(repeat);
        }
        self.context = outer;
        self.trace.inexact |= !self.take_jumps(jumps, JumpKind::Break).is_empty() && !finished;
        self.leave_out_jumpers(jumps, repeat.head);
        finished
    }

    fn constant_condition(&mut self, repeat: &Loop) -> Option<bool> {
        let test = repeat.condition.as_ref()?;
        let condition = self.probe(|this| this.eval_condition(test));
        let value = self.trace.arena.as_int(condition)?;
        self.eval(test);
        Some(value != 0)
    }

    /// The body and the step. The threads that `continue` rejoin before the step.
    pub(super) fn iteration(&mut self, repeat: &Loop) {
        let (start, jumps) = (self.context.clone(), self.jumps.len());
        self.run(&repeat.body);
        if !self.take_jumps(jumps, JumpKind::Continue).is_empty() {
            self.context = start;
            self.leave_out_jumpers(jumps, repeat.head);
        }
        if let Some(step) = repeat.step.as_ref().filter(|_| self.reachable()) {
            self.eval(step);
        }
    }

    /// Runs a whole iteration of a loop whose variables stand as they do at its start. Gives the condition under which a
    /// thread enters it (in a `do` loop, the next one), that under which it leaves early, and the places where it does
    /// so and goes on after the loop.
    pub(super) fn tested_iteration(&mut self, repeat: &Loop, id: u32) -> (Sym, Sym, Vec<Arc<Context>>) {
        let test = |this: &mut Self| {
            let Some(test) = &repeat.condition else { return Sym::TRUE };
            // The loop's own test is counted with its branch, as often as unrolling leaves it.
            let (condition, is_given) = this.noting_launch(|this| this.uncounted(|this| this.eval_condition(test)));
            this.trace.loops[id as usize].is_sized_by_launch |= is_given;
            condition
        };
        let mut condition = if repeat.tests_first { test(self) } else { self.trace.loops[id as usize].condition };
        self.assume(condition, Origin::Loop(id), repeat.head);
        let (depth, jumps) = (self.context.guards.len(), self.jumps.len());
        if self.reachable() {
            self.iteration(repeat);
        }
        let contexts: Vec<_> = self.jumps[jumps..].iter().map(|jump| jump.context.clone()).collect();
        let exits: Vec<Sym> = contexts.iter().map(|context| self.guards_since(context, depth)).collect();
        let survives = self.jumps[jumps..].iter().filter(|jump| jump.kind != JumpKind::Exit);
        let ways_out = survives.map(|jump| jump.context.clone()).collect();
        if !repeat.tests_first {
            condition = if self.reachable() { test(self) } else { Sym::TRUE };
        }
        let breaks = self.take_jumps(jumps, JumpKind::Break);
        self.trace.loops[id as usize].breaks =
            breaks.iter().map(|jump| (self.guards_since(&jump.context, depth), jump.span)).collect();
        (condition, self.trace.arena.any(&exits), ways_out)
    }

    fn summarize(&mut self, repeat: &Loop) {
        let (outer, id, jumps) = (self.context.clone(), self.trace.loops.len() as u32, self.jumps.len());
        let number = self.next_counter();
        let counter = self.trace.arena.var(Var::Counter(number), Deps::counter(outer.loops.len()), (0, UNBOUNDED));
        self.trace.loops.push(LoopTrace {
            head: self.user_span(repeat.head),
            is_built_in: repeat.head.is_built_in(),
            counter,
            condition: Sym::TRUE,
            trips: None,
            most_trips: None,
            early_exit: Sym::FALSE,
            breaks: Vec::new(),
            events: 0..0,
            carried: Vec::new(),
            stepped: Vec::new(),
            rounds: None,
            is_sized_by_launch: false,
            steps_by_launch: false,
            unroll: repeat.unroll,
        });
        Arc::make_mut(&mut self.context).loops.push(id);
        let inside = self.context.clone();
        let summary = self.find_recurrences(repeat, id);
        let (trips, most_trips) =
            if repeat.tests_first { self.trip_counts(repeat, &summary, counter) } else { self.do_trips(&summary, id) };
        let halves = !repeat.tests_first && trips.is_none() && self.ends_soon(summary.test, counter);
        self.context = outer.clone();
        let constant = trips.and_then(|trips| self.trace.arena.as_int(trips));
        if most_trips.is_some_and(|most| most <= 0) {
            return;
        }
        let worth_unrolling =
            |trips| trips == 1 || trips <= SHORT_LOOP && (self.fills_table(repeat) || steps_once(repeat));
        if (halves || constant.is_some_and(worth_unrolling)) && self.unroll(repeat) {
            return;
        }
        if let Some(most) = most_trips {
            self.trace.arena.tighten(counter, (0, most - 1));
        }
        let (mut left_early, mut partials) = (summary.exits, Vec::new());
        if self.probing == 0 || summary.returns {
            if summary.spins && self.trace.buffers.iter().any(|buffer| buffer.space == Space::Shared) {
                let reason = "races are not checked across this wait for a flag or a lock";
                self.skip(repeat.head, Reason::new(SkipKind::RacesUnchecked, reason));
                self.emit(EventKind::Opaque { synchronizes: true }, repeat.head);
            }
            self.emit(EventKind::Loop(id), repeat.head);
            self.context = inside;
            let (first, work) = (self.trace.events.len(), self.work);
            self.enter_iteration(&summary);
            let (mut condition, mut early_exit, _) = self.tested_iteration(repeat, id);
            partials = self.partial_sums(&summary);
            self.trace.loops[id as usize].stepped = self.stepped_unknowns(&summary);
            if !repeat.tests_first {
                let stops = if trips.is_some() { Sym::FALSE } else { self.trace.arena.not(condition) };
                early_exit = self.trace.arena.any(&[early_exit, stops]);
                condition = self.trace.loops[id as usize].condition;
            }
            self.work = work + (self.work - work) * most_trips.unwrap_or(assumed::TRIPS).min(1024) as f64;
            let (events, carried) = (first..self.trace.events.len(), summary.carried());
            let stands_still =
                |id: &VarId| self.program.variable(*id).ty == Type::Pointer && self.launch_given.holds(*id);
            let steps_by_launch = summary.unchanged().any(|id| stands_still(&id));
            let record = &mut self.trace.loops[id as usize];
            *record = LoopTrace {
                condition,
                trips,
                most_trips,
                early_exit,
                events,
                carried,
                steps_by_launch,
                ..record.clone()
            };
            left_early = (early_exit != Sym::FALSE).then(|| self.trace.arena.deps(early_exit));
            self.context = outer;
        }
        let trips = trips.filter(|_| left_early.is_none());
        let iterations = self.leave_loop(&summary, trips, left_early.unwrap_or_default(), &partials);
        self.trace.loops[id as usize].rounds = summary.rounds(repeat, iterations).filter(|_| trips.is_none());
        self.note_checks_in_loop(jumps, || summary.carried());
        self.carry_jumps_out(jumps, counter, repeat);
    }

    fn next_counter(&mut self) -> u32 {
        self.versions += 1;
        self.versions
    }

    /// A `return` from inside a loop happens in an iteration that is not known. The first stands for all of them.
    fn carry_jumps_out(&mut self, from: usize, counter: Sym, repeat: &Loop) {
        let depth = self.context.guards.len();
        for at in from..self.jumps.len() {
            self.trace.inexact = true;
            let condition = self.guards_since(&self.jumps[at].context.clone(), depth);
            let sources = self.trace.arena.deps(condition);
            let taken = if self.trace.arena.mentions(condition, counter) {
                let unknown = self.unknown_like("a return from inside a loop", sources);
                self.trace.arena.truth(unknown)
            } else {
                condition
            };
            let outer = self.context.clone();
            self.assume(taken, Origin::Branch, self.jumps[at].span);
            self.jumps[at].context = std::mem::replace(&mut self.context, outer);
            if let Some(value) = self.jumps[at].value.take() {
                let value = self.scalar(value);
                let sources = sources | self.trace.arena.deps(value);
                let stale = self.trace.arena.mentions(value, counter);
                let value = if stale { self.unknown_like("a return from inside a loop", sources) } else { value };
                self.jumps[at].value = Some(super::Value::Scalar(value));
            }
        }
        self.leave_out_jumpers(from, repeat.head);
    }

    /// The exact number of iterations, and a constant that no thread exceeds.
    fn trip_counts(&mut self, repeat: &Loop, summary: &Summary, counter: Sym) -> (Option<Sym>, Option<i64>) {
        let Some(test) = &repeat.condition else { return (None, None) };
        let condition = self.probe(|this| {
            this.enter_iteration(summary);
            this.eval_condition(test)
        });
        if condition == Sym::FALSE {
            return (Some(Sym::ZERO), Some(0));
        }
        let parts = self.trace.arena.conjuncts(condition);
        let counts: Vec<Sym> = parts.iter().filter_map(|&part| self.iterations_until_false(part, counter)).collect();
        let arena = &mut self.trace.arena;
        let most = counts.iter().map(|&count| arena.greatest(count)).filter(|&most| most < 1 << 30).min();
        let exact = counts.iter().copied().reduce(|a, b| arena.op(Op::Min, a, b));
        (exact.filter(|_| counts.len() == parts.len()), most)
    }

    /// As [`Self::trip_counts`] for a `do` loop, which is how compilers write nearly all loops. An iteration runs if the
    /// test held one iteration earlier, and that becomes the loop's condition.
    fn do_trips(&mut self, summary: &Summary, id: u32) -> (Option<Sym>, Option<i64>) {
        let (arena, counter) = (&mut self.trace.arena, self.trace.loops[id as usize].counter);
        if summary.test == Sym::FALSE {
            return (Some(Sym::ONE), Some(1));
        }
        let earlier = arena.add_int(counter, -1);
        let mut entered = arena.substitute(summary.test, &[(counter, earlier)]);
        let at_first = arena.substitute(entered, &[(counter, Sym::ZERO)]);
        // A counter that started on the value which ends its loop would have to wrap round.
        let counts_exactly = matches!(arena.node(entered), Node::NonZero(_)) && at_first != Sym::FALSE;
        let Some(mut trips) = self.iterations_until_false(entered, counter) else { return (None, None) };
        if counts_exactly {
            if self.trace.arena.bounds(trips).1 < 1 {
                return (None, None);
            }
            entered = self.trace.arena.less(counter, trips);
        } else if matches!(self.trace.arena.node(entered), Node::NonZero(_)) {
            return (None, None);
        } else if self.decided(at_first) != Some(true) {
            trips = self.trace.arena.op(Op::Max, trips, Sym::ONE);
            entered = self.trace.arena.less(counter, trips);
        }
        self.trace.loops[id as usize].condition = entered;
        (Some(trips), Some(self.trace.arena.bounds(trips).1).filter(|&most| most < 1 << 30))
    }

    /// Whether a test is a constant in each iteration, and fails soon enough for the loop to be unrolled.
    fn ends_soon(&mut self, test: Sym, counter: Sym) -> bool {
        let arena = &mut self.trace.arena;
        let mut outcomes = (0..MAX_UNROLL - 1).map(|iteration| {
            let iteration = arena.int(iteration);
            arena.substitute(test, &[(counter, iteration)])
        });
        outcomes.find(|&outcome| outcome != Sym::TRUE) == Some(Sym::FALSE)
    }

    fn iterations_until_false(&mut self, condition: Sym, counter: Sym) -> Option<Sym> {
        let arena = &mut self.trace.arena;
        let (value, inequality) = match *arena.node(condition) {
            Node::Negative(value) => (value, true),
            Node::NonZero(value) => (value, false),
            _ => return None,
        };
        let (step, start) = arena.linear_in(value, counter)?;
        let distance = arena.scale(start, -1);
        match arena.as_int(step) {
            // start + step * k < 0 for k below ceil(-start / step).
            Some(step @ 1..) => {
                let rounded = arena.add_int(distance, if inequality { step - 1 } else { 0 });
                Some(arena.floor(rounded, step))
            }
            Some(step @ ..=-1) if !inequality => Some(arena.floor(start, step.checked_neg()?)),
            None if inequality && arena.is_natural(step) => {
                let rounded = arena.add(distance, step);
                let rounded = arena.add_int(rounded, -1);
                Some(arena.op(Op::Div, rounded, step))
            }
            _ => None,
        }
    }

    /// Whether the loop fills a per-thread array of indices or pointers; in host code, whether it may launch.
    fn fills_table(&self, repeat: &Loop) -> bool {
        let (mut fills, mut runtime_calls) = (false, false);
        visit::stmt(&repeat.body, &mut |node| {
            let IrNode::Expr(expr) = node else { return };
            runtime_calls |= matches!(expr.kind, ExprKind::Intrinsic(warplens_ir::Intrinsic::Host(_), _));
            if let ExprKind::Assign(place, value) | ExprKind::Update { place, value, .. } = &expr.kind {
                let mut from_memory = false;
                visit::expr(value, &mut |node| {
                    let IrNode::Place(place) = node else { return };
                    // What assembly gives, in a variable with no name, is nearly always data too.
                    from_memory |= matches!(place.kind, PlaceKind::Deref(_))
                        || place.variable().is_some_and(|id| self.program.variable(id).name.is_empty());
                });
                let is_index = matches!(place.ty, Type::Int { bytes: 4 | 8, .. } | Type::Bool | Type::Pointer);
                let local = place.variable().is_some_and(|id| self.program.variable(id).storage == Storage::Local);
                fills |= is_index && local && !from_memory && matches!(place.kind, PlaceKind::Index(..));
            }
        });
        fills && !runtime_calls
    }
}

/// Whether one iteration alone steps a variable, as a pipeline's does its stage: `if (k == 2) ++stage;`.
fn steps_once(repeat: &Loop) -> bool {
    let stepped = |expr: &Expr| match &expr.kind {
        ExprKind::Update { place, .. } if place.ty.is_integer() => place.variable(),
        _ => None,
    };
    let (Some(counter), StmtKind::Block(body)) = (repeat.step.as_ref().and_then(stepped), &repeat.body.kind) else {
        return false;
    };
    body.iter().any(|stmt| {
        let StmtKind::If { condition, yes, .. } = &stmt.kind else { return false };
        let ExprKind::Binary(BinaryOp::Equal, tested, value) = &condition.kind else { return false };
        let mut steps = false;
        if matches!(&tested.kind, ExprKind::Load(place) if place.variable() == Some(counter))
            && value.as_int().is_some()
        {
            visit::stmt(yes, &mut |node| steps |= matches!(node, IrNode::Expr(expr) if stepped(expr).is_some()));
        }
        steps
    })
}

/// Whether the loop multiplies, divides or shifts a variable that its condition tests.
fn is_geometric(repeat: &Loop) -> bool {
    let mut tested = Vec::new();
    let Some(condition) = &repeat.condition else { return false };
    visit::expr(condition, &mut |node| {
        if let IrNode::Place(place) = node {
            tested.extend(place.variable());
        }
    });
    let mut found = false;
    let mut look = |node: IrNode| {
        if let IrNode::Expr(Expr {
            kind: ExprKind::Assign(place, value) | ExprKind::Update { place, value, .. }, ..
        }) = node
            && place.variable().is_some_and(|id| tested.contains(&id))
        {
            let mut value = &**value;
            while let ExprKind::Cast(inner) = &value.kind {
                value = inner;
            }
            found |= matches!(
                value.kind,
                ExprKind::Binary(BinaryOp::Mul | BinaryOp::Div | BinaryOp::Shl | BinaryOp::Shr, ..)
            );
        }
    };
    visit::expr(condition, &mut look);
    match &repeat.step {
        Some(step) => visit::expr(step, &mut look),
        None => visit::stmt(&repeat.body, &mut look),
    }
    found
}

//! How a loop changes the variables around it.
//!
//! The body is probed with a placeholder in each value that it writes. What stands there afterwards is the
//! recurrence: `p + 4` is an induction, and gives `start + 4 * counter` for any iteration, as `formulas` finds.

use std::sync::Arc;

use warplens_ir::visit::{self, Node as IrNode};
use warplens_ir::{ExprKind, Loop, StmtKind, Type, VarId};

use super::cells::Cell;
use super::{Machine, guarded};
use crate::hazards::Accumulation;
use crate::sym::{Arena, Deps, Node, Op, Sym, Var};
use crate::trace::{Carried, Context, Recurrence, Rounds, Stepped};

pub(super) const CHANGING: &str = "a value that a loop changes";
/// Probes of one loop. The first may find writes through references, and the second how they cut a struct.
const MAX_PROBES: usize = 4;

/// The cells that a loop writes, by variable, offset and size.
pub(super) type Layout = Vec<(VarId, i64, i64)>;

/// One value that the loop writes. In `for (p = a; p < end; p += 4)`, `p` has the `start` `a`, the `probe` `a + X` for
/// the `placeholder` `X`, the `next` `a + X + 4`, and so the `value` `a + 4 * counter`.
#[derive(Clone)]
pub(super) struct Slot {
    variable: VarId,
    /// Where it is, and its value before the loop. A slot that was not initialised holds an unknown.
    pub start: Cell,
    /// The same value as all threads hold it, those that never reach the loop included.
    before: Option<Sym>,
    /// What stands in the cell during the probe. A pointer keeps its base, so that its accesses can be followed.
    pub probe: Sym,
    pub placeholder: Sym,
    pub next: Sym,
    /// What its value may vary with, over all iterations.
    pub sources: Deps,
    /// Its value at the start of the counter's iteration.
    pub value: Sym,
    /// What a value may vary with that a thread writes on its way out by `break` or `return`, if there is one.
    pub on_exit: Option<Deps>,
    /// Whether every way out finds it as the iteration began, and whether as the iteration would end.
    exits_with: [bool; 2],
    /// Whether `value` is a formula in the counter.
    pub closed: bool,
    /// If it is not: the unknown in it, and what that is multiplied by.
    pub moved: Option<(Sym, i64)>,
    pub recurrence: Recurrence,
}

impl Slot {
    /// Its placeholder, and what that stands for in the counter's iteration.
    pub fn solution(&self, arena: &mut Arena) -> (Sym, Sym) {
        let base = arena.sub(self.probe, self.placeholder);
        (self.placeholder, arena.sub(self.value, base))
    }
}

pub(super) struct Summary {
    pub slots: Vec<Slot>,
    pub counter: Sym,
    /// The loop's condition, as the counter's iteration finds it.
    pub test: Sym,
    /// What the loop's condition may vary with.
    pub condition: Deps,
    /// What leaving early may vary with, if a thread can.
    pub exits: Option<Deps>,
    pub returns: bool,
    /// It runs until another thread sets a flag or releases a lock.
    pub spins: bool,
}

impl Summary {
    pub fn carried(&self) -> Vec<Carried> {
        let changed = self.slots.iter().filter(|slot| slot.next != slot.probe || slot.on_exit.is_some());
        changed
            .map(|slot| Carried {
                variable: slot.variable,
                start: slot.start.value,
                value: slot.value,
                recurrence: slot.recurrence,
            })
            .collect()
    }

    /// The variables that each iteration writes, and leaves as they were.
    pub fn unchanged(&self) -> impl Iterator<Item = VarId> {
        self.slots.iter().filter(|slot| slot.next == slot.probe).map(|slot| slot.variable)
    }

    /// What `iterations` means, if the variables that outlive the loop agree on whether one that is left early counts.
    pub fn rounds(&self, repeat: &Loop, iterations: Sym) -> Option<Rounds> {
        let is_own =
            |id: VarId| repeat.init.iter().any(|stmt| matches!(stmt.kind, StmtKind::Declare(own, _) if own == id));
        let counted =
            || self.slots.iter().filter(|slot| slot.closed && slot.on_exit.is_none() && !is_own(slot.variable));
        let agreed = (0..2).find(|&at| repeat.tests_first && counted().all(|slot| slot.exits_with[at]))?;
        Some(Rounds { unknown: iterations, counts_last: agreed == 1 })
    }

    fn by_variable(&self) -> impl Iterator<Item = &[Slot]> {
        self.slots.chunk_by(|a, b| a.variable == b.variable)
    }
}

impl Machine<'_> {
    /// Runs `action` for its result alone: nothing is recorded, and every variable is put back.
    pub(super) fn probe<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let (journal, jumps, loops) = (self.journal.len(), self.jumps.len(), self.trace.loops.len());
        let (context, work) = (self.context.clone(), self.work);
        self.probing += 1;
        let result = action(self);
        self.probing -= 1;
        for (id, local) in self.journal.drain(journal..).rev() {
            self.locals[id.0 as usize] = local;
        }
        self.jumps.truncate(jumps);
        self.trace.loops.truncate(loops);
        (self.context, self.work) = (context, work);
        result
    }

    pub(super) fn find_recurrences(&mut self, repeat: &Loop, id: u32) -> Summary {
        let counter = self.trace.loops[id as usize].counter;
        // What it wrote the last time that it ran saves a probe, at each level of a nest.
        let known = self.layouts.get(&std::ptr::from_ref(repeat)).cloned();
        let mut layout = known.unwrap_or_else(|| self.assigned_scalars(repeat));
        let mut summary = Summary {
            slots: Vec::new(),
            counter,
            test: Sym::TRUE,
            condition: Deps::NONE,
            exits: None,
            returns: false,
            spins: false,
        };
        let (polled, versions) = (self.polled.len(), self.versions);
        let (mut condition, mut exit, mut bound) = (Sym::TRUE, Sym::FALSE, None);
        for attempt in 1..=MAX_PROBES {
            summary.slots = layout.iter().map(|&(variable, offset, size)| self.slot(variable, offset, size)).collect();
            let (outer, jumps) = (self.declarations, self.jumps.len());
            let written = self.probe(|this| {
                let journal = this.journal.len();
                this.enter_iteration(&summary);
                bound = guarded::sole_condition(repeat).map(|test| this.probe(|this| this.eval_condition(test)));
                let ways_out;
                (condition, exit, ways_out) = this.tested_iteration(repeat, id);
                summary.returns = this.jumps.len() > jumps;
                for slot in &mut summary.slots {
                    let cells = this.locals[slot.variable.0 as usize].cells.clone();
                    let next = this.scalar_in(&cells, slot.start.offset, slot.start.size);
                    slot.next = next.map_or(slot.probe, |next| this.simplify(next));
                    next.into_iter().for_each(|written| this.note_exits(slot, written, &ways_out));
                }
                this.written_since(journal, outer)
            });
            if written == layout || self.exhausted() {
                break;
            }
            self.trace.inexact |= attempt == MAX_PROBES;
            layout = written;
        }
        self.layouts.insert(std::ptr::from_ref(repeat), layout);
        // `for (n = 0; n < 8 && !*found; ++n) { ... }` is a search, unless it writes nothing and so only polls.
        let is_search = self.versions > versions && self.has_counted_bound(&summary.slots, condition);
        summary.spins = self.waits_for_other_thread(polled, [condition, exit]) && !is_search;
        let guarded =
            bound.filter(|_| exit == Sym::FALSE).map(|bound| self.assume_bound(&mut summary, bound, condition));
        self.classify(&mut summary, condition, exit);
        guarded.into_iter().flatten().for_each(|at| summary.slots[at].recurrence = Recurrence::Other);
        if !repeat.tests_first {
            let arena = &mut self.trace.arena;
            let values: Vec<(Sym, Sym)> = summary.slots.iter().map(|slot| slot.solution(arena)).collect();
            summary.test = arena.substitute(condition, &values);
        }
        summary
    }

    /// Whether one part of a loop's condition compares a variable of the loop with something that is not loaded.
    fn has_counted_bound(&mut self, slots: &[Slot], condition: Sym) -> bool {
        let (parts, arena) = (self.trace.arena.conjuncts(condition), &self.trace.arena);
        parts.iter().any(|&part| {
            let is_bound = matches!(arena.node(part), Node::Negative(_)) && !arena.has(part, Deps::DATA);
            is_bound && slots.iter().any(|slot| arena.mentions(part, slot.probe))
        })
    }

    /// Whether a loop's tests poll a volatile flag, or an atomic's result as a lock does. A compare-and-swap loop tests
    /// that result against another value, and waits for nobody. The values polled are those after the first `from`.
    fn waits_for_other_thread(&mut self, from: usize, tests: [Sym; 2]) -> bool {
        let (arena, mut polled) = (&self.trace.arena, self.polled.split_off(from));
        polled.sort_unstable();
        tests.into_iter().any(|test| {
            arena.mentioned_among(test, &polled, |&value| value).into_iter().any(|at| {
                let mut is_alone = false;
                let is_only_term = |gap: Sym| matches!(arena.terms(gap).1[..], [(only, _)] if only == polled[at]);
                arena.node(test).for_each_child(|gap| is_alone |= is_only_term(gap));
                is_alone || arena.has(polled[at], Deps::DATA)
            })
        })
    }

    /// Compares what a slot holds on each way out with what it holds between iterations.
    fn note_exits(&mut self, slot: &mut Slot, written: Sym, ways_out: &[Arc<Context>]) {
        for way in ways_out {
            let staying = std::mem::replace(&mut self.context, way.clone());
            let value = self.simplify(written);
            self.context = staying;
            slot.exits_with = [slot.exits_with[0] && value == slot.probe, slot.exits_with[1] && value == slot.next];
            if value != slot.probe && value != slot.next {
                slot.on_exit = Some(self.trace.arena.deps(written));
                return;
            }
        }
    }

    /// The scalar variables that the loop's own text assigns: a first guess at what it writes.
    fn assigned_scalars(&self, repeat: &Loop) -> Layout {
        let (mut assigned, mut own) = (Vec::new(), Vec::new());
        let mut look = |node: IrNode| match node {
            IrNode::Expr(expr) => {
                if let ExprKind::Assign(place, _) | ExprKind::Update { place, .. } = &expr.kind {
                    assigned.extend(place.variable());
                }
            }
            IrNode::Stmt(warplens_ir::Stmt { kind: StmtKind::Declare(id, _), .. }) => own.push(*id),
            _ => {}
        };
        repeat.condition.iter().chain(&repeat.step).for_each(|expr| visit::expr(expr, &mut look));
        visit::stmt(&repeat.body, &mut look);
        assigned.sort_unstable();
        assigned.dedup();
        assigned.retain(|id| !own.contains(id) && self.locals[id.0 as usize].declared > 0);
        let cells = |id: VarId| match (&self.program.variable(id).ty, &self.locals[id.0 as usize].cells) {
            (ty, cells) if cells.is_empty() => vec![(id, 0, super::locals::size_of(ty))],
            (_, cells) => cells.iter().map(|cell| (id, cell.offset, cell.size)).collect(),
        };
        assigned.into_iter().flat_map(cells).collect()
    }

    /// The cells of the variables from outside the loop that were written since a point in the journal.
    fn written_since(&self, journal: usize, outer: u32) -> Layout {
        let mut written: Vec<VarId> = self.journal[journal..].iter().map(|entry| entry.0).collect();
        written.sort_unstable();
        written.dedup();
        written.retain(|id| (1..=outer.max(1)).contains(&self.locals[id.0 as usize].declared));
        let cells = |id: VarId| self.locals[id.0 as usize].cells.iter().map(move |cell| (id, cell.offset, cell.size));
        written.into_iter().flat_map(cells).collect()
    }

    fn slot(&mut self, variable: VarId, offset: i64, size: i64) -> Slot {
        let cells = self.locals[variable.0 as usize].cells.clone();
        let before = self.scalar_in(&cells, offset, size);
        let start = match before {
            Some(value) => self.simplify(value),
            None => self.trace.arena.unknown("a variable that is not initialised", &[]),
        };
        let arena = &mut self.trace.arena;
        let placeholder = arena.unknown(CHANGING, &[]);
        let base = arena.partition(start, Deps::POINTER).0;
        // A reference to a local variable must stay exact, or the write through it would be lost.
        let to_local = arena.terms(base).1.iter().any(|term| matches!(arena.node(term.0), Node::Var(Var::Local(_))));
        let is_field = self.program.variable(variable).ty != Type::Pointer;
        let probe = if to_local && is_field { start } else { arena.add(base, placeholder) };
        let (start, sources) = (Cell { offset, size, value: start }, arena.deps(start));
        Slot {
            variable,
            start,
            before,
            probe,
            placeholder,
            next: probe,
            sources,
            value: probe,
            on_exit: None,
            exits_with: [true; 2],
            closed: false,
            moved: None,
            recurrence: Recurrence::Other,
        }
    }

    /// Sets the variables as they stand at the start of the counter's iteration.
    pub(super) fn enter_iteration(&mut self, summary: &Summary) {
        for slots in summary.by_variable() {
            self.set_cells(
                slots[0].variable,
                slots.iter().map(|slot| Cell { value: slot.value, ..slot.start }).collect(),
            );
        }
    }

    /// What the iteration that has just run leaves in the scalars that the loop accumulates, each after its placeholder.
    pub(super) fn partial_sums(&mut self, summary: &Summary) -> Vec<(Sym, Sym)> {
        let is_wanted = self.probing == 0 && self.host.is_none();
        let partial = |slot: &Slot| {
            let [cell] = self.locals[slot.variable.0 as usize].cells[..] else { return None };
            let mut inner =
                self.trace.hazards.accumulations.iter().rev().take_while(|inner| inner.counter > summary.counter);
            let is_inner_total = inner.any(|inner| self.trace.arena.mentions(cell.value, inner.total));
            (is_inner_total || matches!(slot.recurrence, Recurrence::Reduction(_)))
                .then_some((slot.placeholder, cell.value))
        };
        summary.slots.iter().filter(|slot| is_wanted && !slot.closed).filter_map(partial).collect()
    }

    /// What the iteration that has just run makes of the unknowns in the slots that are uniform and have no formula.
    pub(super) fn stepped_unknowns(&mut self, summary: &Summary) -> Vec<Stepped> {
        let is_wanted = self.probing == 0 && self.host.is_none();
        let stepped = |slot: &Slot| {
            let (unknown, unit) = slot.moved.filter(|_| !slot.sources.any(Deps::THREAD | Deps::DATA))?;
            let cells = self.locals[slot.variable.0 as usize].cells.clone();
            let next = self.scalar_in(&cells, slot.start.offset, slot.start.size)?;
            let (next, arena) = (self.simplify(next), &mut self.trace.arena);
            let kept = arena.add_scaled(slot.value, unknown, -unit);
            let [first, next] = [slot.start.value, next].map(|value| {
                let moved = arena.sub(value, kept);
                arena.floor(moved, unit)
            });
            Some(Stepped { unknown, first, next })
        };
        summary.slots.iter().filter(|slot| is_wanted && !slot.closed).filter_map(stepped).collect()
    }

    /// Sets the variables as the loop leaves them. Gives the iterations that their formulas take it to have run.
    pub(super) fn leave_loop(
        &mut self,
        summary: &Summary,
        trips: Option<Sym>,
        exits: Deps,
        partials: &[(Sym, Sym)],
    ) -> Sym {
        let iterations = match trips {
            // A trip count that is a size is taken not to be negative.
            Some(trips) if !self.trace.arena.has(trips, Deps::INDEX) && self.trace.arena.as_int(trips).is_none() => {
                trips
            }
            Some(trips) => self.trace.arena.op(Op::Max, trips, Sym::ZERO),
            None => self.unknown_like("the number of rounds of a loop", summary.condition | exits),
        };
        let all_sources = summary.slots.iter().fold(Deps::NONE, |all, slot| all | slot.sources);
        for slots in summary.by_variable() {
            let finish = |slot: &Slot| {
                let value = if slot.closed && slot.on_exit.is_none() {
                    self.trace.arena.substitute(slot.value, &[(summary.counter, iterations)])
                } else {
                    let base = self.trace.arena.partition(slot.start.value, Deps::POINTER).0;
                    let sources = slot.sources | summary.condition | exits;
                    let moved =
                        self.unknown_like(CHANGING, sources | slot.on_exit.map_or(Deps::NONE, |own| own | all_sources));
                    if let Some(&(_, partial)) = partials.iter().find(|pair| pair.0 == slot.placeholder) {
                        let accumulation = Accumulation { counter: summary.counter, partial, total: moved };
                        self.trace.hazards.accumulations.push(accumulation);
                    }
                    self.trace.arena.add(base, moved)
                };
                Cell { value, ..slot.start }
            };
            let cells: Vec<Cell> = slots.iter().map(finish).collect();
            let (id, end) = (slots[0].variable, cells.last().map_or(0, |cell| cell.offset + cell.size));
            self.set_cells(
                id,
                slots.iter().filter_map(|slot| Some(Cell { value: slot.before?, ..slot.start })).collect(),
            );
            self.write_cells(id, 0, end, &cells);
        }
        iterations
    }
}

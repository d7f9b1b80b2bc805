//! How a loop changes the variables around it.
//!
//! The body is probed with a placeholder in each value that it writes. What stands there afterwards is the
//! recurrence: `p + 4` is an induction, and gives `start + 4 * counter` for any iteration.

use std::sync::Arc;

use warplens_ir::visit::{self, Node as IrNode};
use warplens_ir::{BinaryOp, ExprKind, Loop, Type, VarId};

use super::cells::Cell;
use super::reduction::reduction;
use super::{Machine, ring};
use crate::hazards::Accumulation;
use crate::sym::{Arena, Deps, Node, Op, Sym, Var};
use crate::trace::{Carried, Context, Recurrence};

const CHANGING: &str = "a value that a loop changes";
/// Probes of one loop. The first may find writes through references, and the second how they cut a struct.
const MAX_PROBES: usize = 4;

/// The cells that a loop writes, by variable, offset and size.
pub(super) type Layout = Vec<(VarId, i64, i64)>;

/// One value that the loop writes. In `for (p = a; p < end; p += 4)`, `p` has the `start` `a`, the `probe` `a + X` for
/// the `placeholder` `X`, the `next` `a + X + 4`, and so the `value` `a + 4 * counter`.
#[derive(Clone)]
struct Slot {
    variable: VarId,
    /// Where it is, and its value before the loop. A slot that was not initialised holds an unknown.
    start: Cell,
    /// The same value as all threads hold it, those that never reach the loop included.
    before: Option<Sym>,
    /// What stands in the cell during the probe. A pointer keeps its base, so that its accesses can be followed.
    probe: Sym,
    placeholder: Sym,
    next: Sym,
    /// What its value may vary with, over all iterations.
    sources: Deps,
    /// Its value at the start of the counter's iteration.
    value: Sym,
    /// What a value may vary with that a thread writes on its way out by `break` or `return`, if there is one.
    on_exit: Option<Deps>,
    /// Whether `value` is a formula in the counter.
    closed: bool,
    recurrence: Recurrence,
}

impl Slot {
    /// Its placeholder, and what that stands for in the counter's iteration.
    fn solution(&self, arena: &mut Arena) -> (Sym, Sym) {
        let base = arena.sub(self.probe, self.placeholder);
        (self.placeholder, arena.sub(self.value, base))
    }
}

pub(super) struct Summary {
    slots: Vec<Slot>,
    counter: Sym,
    /// The loop's condition, as the counter's iteration finds it.
    pub test: Sym,
    /// What the loop's condition may vary with.
    condition: Deps,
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
        let (mut condition, mut exit) = (Sym::TRUE, Sym::FALSE);
        for attempt in 1..=MAX_PROBES {
            summary.slots = layout.iter().map(|&(variable, offset, size)| self.slot(variable, offset, size)).collect();
            let (outer, jumps) = (self.declarations, self.jumps.len());
            let written = self.probe(|this| {
                let journal = this.journal.len();
                this.enter_iteration(&summary);
                let ways_out;
                (condition, exit, ways_out) = this.tested_iteration(repeat, id);
                summary.returns = this.jumps.len() > jumps;
                for slot in &mut summary.slots {
                    let cells = this.locals[slot.variable.0 as usize].cells.clone();
                    let next = this.scalar_in(&cells, slot.start.offset, slot.start.size);
                    slot.next = next.map_or(slot.probe, |next| this.simplify(next));
                    slot.on_exit = next.and_then(|written| this.written_on_exit(slot, written, &ways_out));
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
        self.classify(&mut summary, condition, exit);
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

    /// What a slot may vary with, if some thread leaves with a value that no whole iteration gives it.
    fn written_on_exit(&mut self, slot: &Slot, written: Sym, ways_out: &[Arc<Context>]) -> Option<Deps> {
        let differs = ways_out.iter().any(|way| {
            let staying = std::mem::replace(&mut self.context, way.clone());
            let value = self.simplify(written);
            self.context = staying;
            value != slot.probe && value != slot.next
        });
        differs.then(|| self.trace.arena.deps(written))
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
            IrNode::Stmt(warplens_ir::Stmt { kind: warplens_ir::StmtKind::Declare(id, _), .. }) => own.push(*id),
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
            closed: false,
            recurrence: Recurrence::Other,
        }
    }

    fn classify(&mut self, summary: &mut Summary, condition: Sym, exit: Sym) {
        let slots = &mut summary.slots;
        let uses: Vec<Vec<usize>> = slots.iter().map(|slot| self.placeholders_in(slot.next, slots)).collect();
        for _ in 0..slots.len().min(16) + 1 {
            for at in 0..slots.len() {
                let own = slots[at].sources | self.trace.arena.deps(slots[at].next);
                slots[at].sources = uses[at].iter().fold(own, |sources, &other| sources | slots[other].sources);
            }
        }
        let sources_of = |this: &Self, sym: Sym| {
            let used = this.placeholders_in(sym, slots).into_iter();
            used.fold(this.trace.arena.deps(sym), |sources, at| sources | slots[at].sources)
        };
        summary.condition = sources_of(self, condition);
        summary.exits = (exit != Sym::FALSE).then(|| sources_of(self, exit));
        // The slots that the loop leaves alone are constants to the others.
        let (mut unchanged, mut changing) = (Vec::new(), Vec::new());
        for slot in slots.iter() {
            if slot.next == slot.probe {
                let offset = self.trace.arena.partition(slot.start.value, Deps::POINTER).1;
                unchanged.push((slot.placeholder, offset));
            } else {
                changing.push((slot.placeholder, slot.sources));
            }
        }
        for slot in slots.iter_mut() {
            if slot.next == slot.probe {
                (slot.value, slot.closed) = (slot.start.value, true);
            } else {
                let next = self.trace.arena.substitute(slot.next, &unchanged);
                self.solve(slot, next, &changing, summary.counter);
            }
        }
        for (at, used) in uses.iter().enumerate() {
            if !slots[at].closed && !used.is_empty() && used.iter().all(|&other| slots[other].closed) {
                self.follow(slots, at, used, summary.counter);
            }
        }
    }

    /// Solves a slot that each iteration sets from solved ones, as `wide = (long)i` is, if it also starts that way.
    fn follow(&mut self, slots: &mut [Slot], at: usize, used: &[usize], counter: Sym) {
        let arena = &mut self.trace.arena;
        let values: Vec<(Sym, Sym)> = used.iter().map(|&other| slots[other].solution(arena)).collect();
        let (next, earlier) = (arena.substitute(slots[at].next, &values), arena.add_int(counter, -1));
        let value = arena.substitute(next, &[(counter, earlier)]);
        // Only a straight line keeps its meaning when the counter, which is never negative, is moved back.
        let is_line = arena.linear_in(next, counter).is_some();
        if is_line && arena.substitute(value, &[(counter, Sym::ZERO)]) == slots[at].start.value {
            (slots[at].value, slots[at].closed) = (value, true);
        }
    }

    fn placeholders_in(&self, sym: Sym, slots: &[Slot]) -> Vec<usize> {
        self.trace.arena.mentioned_among(sym, slots, |slot| slot.placeholder)
    }

    /// Finds a slot's value in any iteration from what one iteration makes of it.
    fn solve(&mut self, slot: &mut Slot, next: Sym, changing: &[(Sym, Deps)], counter: Sym) {
        let (arena, start, own) = (&mut self.trace.arena, slot.start.value, slot.placeholder);
        let invariant = |arena: &Arena, sym: Sym| {
            !arena.mentions(sym, counter) && arena.mentioned_among(sym, changing, |other| other.0).is_empty()
        };
        let step = arena.sub(next, slot.probe);
        let (sum, doubled) = (arena.add(next, own), arena.terms(next));
        let parity = arena.modulo(counter, 2);
        let closed = if invariant(arena, step) && !arena.has(step, Deps::POINTER) {
            slot.recurrence = Recurrence::Induction { start, step };
            let moved = arena.mul(step, counter);
            Some(arena.add(start, moved))
        } else if invariant(arena, sum) {
            // `x = c - x` flips between two values.
            let other = arena.sub(sum, start);
            let gap = arena.sub(other, start);
            let moved = arena.mul(gap, parity);
            Some(arena.add(start, moved))
        } else if let Some(value) = ring::position(arena, own, next, start, counter) {
            Some(value)
        } else {
            match (arena.node(next).clone(), &doubled.1[..]) {
                (Node::Op(Op::Xor, a, b), _) if a == own && invariant(arena, b) => {
                    let flip = arena.mul(b, parity);
                    Some(arena.op(Op::Xor, start, flip))
                }
                (Node::Op(Op::Floor | Op::Div, a, b), _) if a == own => shift_by(arena.as_int(b)).map(|bits| {
                    let by = arena.scale(counter, bits);
                    arena.op(Op::Shr, start, by)
                }),
                (_, &[(term, factor)]) if term == own && doubled.0 == 0 => shift_by(Some(factor)).map(|bits| {
                    let by = arena.scale(counter, bits);
                    arena.op(Op::Shl, start, by)
                }),
                _ => None,
            }
        };
        if let Some(value) = closed {
            (slot.value, slot.closed) = (value, true);
            return;
        }
        let only_adds = !arena.mentions(step, own) && !arena.has(step, Deps::POINTER);
        slot.recurrence = match reduction(arena, next, own, 12) {
            _ if !arena.mentions(next, own) => Recurrence::Overwritten,
            _ if only_adds => Recurrence::Reduction(BinaryOp::Add),
            Some(Some(op)) => Recurrence::Reduction(op),
            _ => Recurrence::Other,
        };
        // If the whole block adds the same amounts, lanes keep the distances that they started with.
        let used = arena.mentioned_among(step, changing, |other| other.0).into_iter().map(|at| changing[at]);
        let step_sources = used.fold(arena.deps(step), |sources, other| sources | other.1);
        let (kept, sources) = if only_adds {
            (start, step_sources)
        } else {
            self.trace.inexact |= arena.has(step, Deps::POINTER);
            (arena.partition(start, Deps::POINTER).0, slot.sources)
        };
        let unit = if only_adds { self.trace.arena.divisor(step).max(1) } else { 1 };
        let moved = self.unknown_like(CHANGING, sources);
        slot.value = self.trace.arena.add_scaled(kept, moved, unit);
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

    /// Sets the variables as the loop leaves them.
    pub(super) fn leave_loop(&mut self, summary: &Summary, trips: Option<Sym>, exits: Deps, partials: &[(Sym, Sym)]) {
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
    }
}

fn shift_by(factor: Option<i64>) -> Option<i64> {
    factor.filter(|&factor| factor > 1 && factor.count_ones() == 1).map(|factor| factor.trailing_zeros().into())
}

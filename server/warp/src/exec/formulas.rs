//! From what one iteration makes of a variable to its value in any iteration.

use warplens_ir::BinaryOp;

use super::induction::{CHANGING, Slot, Summary};
use super::reduction::reduction;
use super::{Machine, guarded, ring};
use crate::sym::{Arena, Deps, Node, Op, Sym};
use crate::trace::Recurrence;

impl Machine<'_> {
    /// Steps the slots that change only under a body's bound as if it always held, and gives their positions.
    pub(super) fn assume_bound(&mut self, summary: &mut Summary, bound: Sym, test: Sym) -> Vec<usize> {
        let change =
            |slot: &Slot| guarded::Change { placeholder: slot.placeholder, before: slot.probe, after: slot.next };
        let (arena, changes) = (&mut self.trace.arena, summary.slots.iter().map(change).collect::<Vec<_>>());
        let steps = guarded::steps(arena, bound, test, summary.counter, &changes).unwrap_or_default();
        for &(at, next) in &steps {
            (summary.slots[at].next, summary.slots[at].on_exit) = (next, Some(arena.deps(bound)));
        }
        steps.into_iter().map(|step| step.0).collect()
    }

    pub(super) fn classify(&mut self, summary: &mut Summary, condition: Sym, exit: Sym) {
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
            } else if !slots[at].closed && used.iter().all(|&other| other == at || slots[other].closed) {
                self.count_laps(slots, at, used, summary.counter);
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

    /// Solves a slot that flips whenever solved ones have gone round their ring.
    fn count_laps(&mut self, slots: &mut [Slot], at: usize, used: &[usize], counter: Sym) {
        let (arena, slot) = (&mut self.trace.arena, &slots[at]);
        if matches!(slot.start.value, Sym::ZERO | Sym::ONE) && used.len() > 1 {
            let others = used.iter().filter(|&&other| other != at);
            let values: Vec<(Sym, Sym)> = others.map(|&other| slots[other].solution(arena)).collect();
            let next = arena.substitute(slot.next, &values);
            if let Some(value) = ring::parity(arena, slot.placeholder, next, slot.start.value, counter) {
                (slots[at].value, slots[at].closed) = (value, true);
            }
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
        (slot.value, slot.moved) = (self.trace.arena.add_scaled(kept, moved, unit), Some((moved, unit)));
    }
}

fn shift_by(factor: Option<i64>) -> Option<i64> {
    factor.filter(|&factor| factor > 1 && factor.count_ones() == 1).map(|factor| factor.trailing_zeros().into())
}

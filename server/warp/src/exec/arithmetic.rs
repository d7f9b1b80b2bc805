//! Counts the instructions that are left of a kernel's arithmetic after compilation.
//!
//! Equal values are one [`Sym`], which gives the elimination of common subexpressions. What a value varies with tells
//! which loops it is moved out of.

use std::sync::Arc;

use warplens_base::Span;
use warplens_gpu::Instructions;
use warplens_ir::{BinaryOp, FloatKind, MathOp, Precision, Type};

use super::{Machine, routines};
use crate::sym::{Deps, Node, Op, Sym, Tag, Var};
use crate::trace::Arithmetic;

/// The latest entries that an operation may be added to.
const OPEN_ENTRIES: usize = 6;

#[derive(Default)]
pub(super) struct Computed {
    /// For each value that has been counted: how many guards were in force, and the last of them.
    values: Vec<Option<(u32, Sym)>>,
    /// The latest floating-point products that no sum has absorbed, each with its entry.
    products: Vec<(Sym, usize)>,
    is_paused: bool,
}

fn of_float(ty: &Type) -> Instructions {
    if *ty == Type::DOUBLE { Instructions::DOUBLE } else { Instructions::SINGLE }
}

impl Machine<'_> {
    fn counts_arithmetic(&self) -> bool {
        self.probing == 0 && self.host.is_none() && !self.computed.is_paused
    }

    pub(super) fn uncounted<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let was_paused = std::mem::replace(&mut self.computed.is_paused, true);
        let result = action(self);
        self.computed.is_paused = was_paused;
        result
    }

    /// Whether a value is no constant, and was not computed on the way here.
    fn is_new(&mut self, value: Sym) -> bool {
        if self.trace.arena.deps(value) == Deps::NONE {
            return false;
        }
        let (guards, known) = (&self.context.guards, &mut self.computed.values);
        known.resize(known.len().max(value.index() + 1), None);
        let last_of = |count: usize| Some(guards.get(..count)?.last().map_or(Sym::TRUE, |guard| guard.condition));
        let is_known = known[value.index()].is_some_and(|(count, last)| last_of(count as usize) == Some(last));
        if !is_known {
            known[value.index()] = last_of(guards.len()).map(|last| (guards.len() as u32, last));
        }
        !is_known
    }

    fn entry(&mut self, varies: Deps, own_place: bool, span: Span) -> &mut Arithmetic {
        let at = self.entry_index(varies, own_place, span);
        &mut self.trace.arithmetic[at]
    }

    fn entry_index(&mut self, varies: Deps, own_place: bool, span: Span) -> usize {
        let span = self.user_span(span);
        let (context, entries) = (&self.context, &mut self.trace.arithmetic);
        let open = entries.len().saturating_sub(OPEN_ENTRIES);
        let fits = |entry: &Arithmetic| {
            Arc::ptr_eq(&entry.context, context)
                && entry.varies == varies
                && (entry.span == span || !own_place && entry.instructions.double == 0.0)
        };
        let at = entries[open..].iter().rposition(fits).map_or(entries.len(), |at| open + at);
        if at == entries.len() {
            let (instructions, operations) = Default::default();
            entries.push(Arithmetic { span, context: context.clone(), varies, instructions, operations });
        }
        at
    }

    fn varies(&self, value: Sym) -> Deps {
        let deps = self.trace.arena.deps(value);
        let loaded = if deps.any(Deps::DATA | Deps::UNKNOWN) { Deps::DATA } else { Deps::NONE };
        let open = deps.any(Deps::THREAD | Deps::BLOCK | Deps::FREE);
        deps.only(Deps::COUNTER) | loaded | if open { Deps::SIZE } else { Deps::NONE }
    }

    /// Instructions that run wherever the source has them.
    pub(super) fn count_always(&mut self, instructions: Instructions, span: Span) {
        if self.counts_arithmetic() {
            self.entry(Deps::COUNTER | Deps::SIZE, false, span).instructions += instructions;
        }
    }

    fn count_for(&mut self, value: Sym, instructions: Instructions, span: Span) {
        if self.is_new(value) {
            self.entry(self.varies(value), instructions.double > 0.0, span).instructions += instructions;
        }
    }

    /// `is_given` says that the launch gives the right operand.
    pub(super) fn count_integer(
        &mut self,
        op: BinaryOp,
        [a, b, result]: [Sym; 3],
        ty: &Type,
        is_given: bool,
        span: Span,
    ) {
        if !self.counts_arithmetic() || result == a || result == b {
            return;
        }
        let is_wide = ty.size() == Some(8);
        let words = Instructions::INTEGER * if is_wide { 2.0 } else { 1.0 };
        match op {
            BinaryOp::Div | BinaryOp::Rem => {
                let quotient = self.trace.arena.op(Op::Div, a, b);
                let divisor = self.trace.arena.as_int(b).filter(|_| !is_given);
                self.count_for(quotient, routines::integer_division(divisor, is_wide), span);
                self.count_for(result, words, span);
            }
            // Two of these fuse into one, and their loops' counters turn into offsets or into one step of a pointer.
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl => {
                let varies = self.varies(result);
                let varies = if self.is_strength_reduced(result) { varies.without(Deps::COUNTER) } else { varies };
                if self.is_new(result) {
                    self.entry(varies, false, span).instructions += words * 0.5;
                }
            }
            // One instruction computes any function of three operands' bits.
            BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => self.count_for(result, words * 0.6, span),
            _ => self.count_for(result, words, span),
        }
    }

    /// Whether a value is linear in the counters that it varies with.
    fn is_strength_reduced(&self, value: Sym) -> bool {
        let arena = &self.trace.arena;
        let is_plain = |factor: &Sym| {
            !arena.has(*factor, Deps::COUNTER) || matches!(arena.node(*factor), Node::Var(Var::Counter(_)))
        };
        !arena.has(value, Deps::COUNTER)
            || arena.terms(value).1.iter().all(|term| arena.factors(term.0).iter().all(is_plain))
    }

    pub(super) fn count_float(&mut self, op: BinaryOp, [a, b, result]: [Sym; 3], ty: &Type, span: Span) {
        if !self.counts_arithmetic() {
            return;
        }
        let arena = &self.trace.arena;
        let fuses = self.computed.products.iter().rposition(|product| [a, b].contains(&product.0));
        let is_power_of_two = |value: f64| value.abs().log2().fract() == 0.0;
        match op {
            BinaryOp::Add | BinaryOp::Sub if let Some(at) = fuses => {
                // The fused instruction stands where the sum does, and takes the place of the product.
                let entry = self.computed.products.remove(at).1;
                self.trace.arithmetic[entry].instructions += of_float(ty) * -1.0;
                self.count_for(result, of_float(ty), span);
            }
            BinaryOp::Div if !arena.as_float(b).is_some_and(is_power_of_two) => {
                self.count_for(result, routines::exact("div", ty), span);
            }
            BinaryOp::Mul if self.is_new(result) => {
                let at = self.entry_index(self.varies(result), *ty == Type::DOUBLE, span);
                self.trace.arithmetic[at].instructions += of_float(ty);
                let products = &mut self.computed.products;
                products.drain(..products.len().saturating_sub(OPEN_ENTRIES));
                products.push((result, at));
            }
            _ => self.count_for(result, of_float(ty), span),
        }
    }

    pub(super) fn count_math(&mut self, op: &MathOp, arguments: &[Sym], result: Sym, ty: &Type, span: Span) {
        if !self.counts_arithmetic() {
            return;
        }
        let is_two = |by: Sym| self.trace.arena.as_float(by) == Some(2.0) || self.trace.arena.as_int(by) == Some(2);
        let instructions = match op {
            MathOp::Heavy(name) if &**name == "pow" && arguments.get(1).is_some_and(|&by| is_two(by)) => of_float(ty),
            MathOp::Heavy(name) => routines::exact(name, ty),
            MathOp::Approximate(name) => routines::approximate(name),
            // It is a modifier of the next instruction's operand.
            MathOp::Abs => return,
            MathOp::Ceil | MathOp::Floor if *ty != Type::DOUBLE => Instructions::SPECIAL,
            _ if ty.is_integer() => Instructions::INTEGER,
            _ => of_float(ty),
        };
        self.count_for(result, instructions, span);
    }

    pub(super) fn count_conversion(&mut self, value: Sym, from: &Type, to: &Type, span: Span) {
        let is_free = from == to || !from.is_float() && !to.is_float() || *to == Type::Bool;
        if !self.counts_arithmetic() || is_free || self.trace.arena.deps(value) == Deps::NONE {
            return;
        }
        let instructions = match (from.is_float() && to.is_float(), *from == Type::DOUBLE || *to == Type::DOUBLE) {
            (_, true) => Instructions::DOUBLE + Instructions::SPECIAL,
            (true, false) => Instructions::SINGLE,
            (false, false) => Instructions::SPECIAL,
        };
        // A conversion between floats leaves the symbolic value as it is, so it needs a key of its own.
        let key = self.trace.arena.int(to.size().unwrap_or(0) as i64 + if to.is_float() { 0 } else { 16 });
        let key = self.trace.arena.opaque(Tag::Part, &[value, key, key]);
        self.count_for(key, instructions, span);
    }

    pub(super) fn count_select(&mut self, condition: Sym, span: Span) {
        if self.counts_arithmetic() && self.trace.arena.as_int(condition).is_none() {
            self.entry(self.varies(condition), false, span).instructions += Instructions::INTEGER;
        }
    }

    /// `count` is for each element of a vector.
    pub(super) fn count_flops(&mut self, ty: &Type, count: u32, span: Span) {
        let precision = match ty {
            Type::Float(FloatKind::Half) => Precision::Half,
            Type::Float(FloatKind::BFloat16) => Precision::BFloat16,
            Type::Float(FloatKind::Single) => Precision::Single,
            Type::Float(FloatKind::Double) => Precision::Double,
            Type::Struct(vector) => {
                return vector.fields.iter().for_each(|lane| self.count_flops(&lane.ty, count, span));
            }
            _ => return,
        };
        self.count_operations(precision, count, span);
    }

    pub(super) fn count_product(&mut self, precision: Precision, operations: u32, span: Span) {
        self.count_always(Instructions::OTHER, span);
        self.count_operations(precision, operations, span);
    }

    fn count_operations(&mut self, precision: Precision, count: u32, span: Span) {
        if self.counts_arithmetic() {
            let total = &mut self.entry(Deps::COUNTER | Deps::SIZE, false, span).operations[precision as usize];
            *total = total.saturating_add(count);
        }
    }
}

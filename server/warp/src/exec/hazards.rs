//! Fills in the run's [`Hazards`](crate::hazards::Hazards).

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, Fence, Intrinsic, Qualifier, Scope, Type, VarId, Vote};

use super::memory::Target;
use super::{Machine, Value};
use crate::hazards::{Collective, NarrowIndex, Shuffled};
use crate::sym::{Deps, Node, Sym};

const MAX_NARROW_INDICES: usize = 48;

impl Machine<'_> {
    fn is_recording(&self) -> bool {
        self.probing == 0 && self.host.is_none() && !self.exhausted()
    }

    /// Follows an intrinsic. `event` is the first that it may have made.
    pub(super) fn note_intrinsic(
        &mut self,
        which: &Intrinsic,
        arguments: &[Sym],
        result: Sym,
        event: usize,
        call: Span,
    ) {
        if !self.is_recording() {
            return;
        }
        let (arena, hazards) = (&self.trace.arena, &mut self.trace.hazards);
        if matches!(which, Intrinsic::Vote(Vote::All | Vote::Any, _))
            && arguments.first().is_some_and(|&predicate| arena.has(predicate, Deps::OPAQUE))
        {
            hazards.votes.push(result);
        }
        let tests_index =
            |condition: Sym| arena.has(condition, Deps::BLOCK | Deps::THREAD) && !arena.has(condition, Deps::DATA);
        hazards.checks_index |= match which {
            Intrinsic::Assume => arguments.iter().copied().any(tests_index),
            Intrinsic::Abort => self.context.conditions().last().is_some_and(tests_index),
            _ => false,
        };
        let shuffle = match (which, arguments) {
            (Intrinsic::LaneMask, _) => return self.lane_masks.push((result, call)),
            (Intrinsic::Fence(Fence::Memory(_)), _) => return hazards.orders_blocks = true,
            (Intrinsic::Barrier(scope), _) if *scope > Scope::Block => return hazards.orders_blocks = true,
            (Intrinsic::Barrier(Scope::Warp) | Intrinsic::Vote(_, Scope::Warp), _) => None,
            (&Intrinsic::Shuffle(mode), &[value, operand, ref width @ ..]) => {
                let width = width.first().map_or(Some(self.trace.warp_size.into()), |&width| arena.as_int(width));
                let is_own = result != value && matches!(arena.node(result), Node::Opaque(..));
                width.filter(|&width| width > 0 && is_own).map(|width| Shuffled { mode, value, operand, width, result })
            }
            _ => return,
        };
        let mask = self.lane_masks.pop_if(|mask| call.contains(mask.1)).map(|mask| mask.0);
        if event < self.trace.events.len() {
            hazards.collectives.push(Collective { event, mask: mask.filter(|_| !call.is_built_in()), shuffle });
        }
    }

    /// Follows a product, or a conversion that the source does not spell out.
    pub(super) fn note_narrow_index(&mut self, expr: &Expr, value: Sym) {
        let Type::Int { bytes: 4, signed } = expr.ty else { return };
        let is_wanted = self.trace.arena.has(value, Deps::BLOCK | Deps::COUNTER)
            && self.is_recording()
            && self.trace.hazards.narrow_indices.len() < MAX_NARROW_INDICES;
        let (product, is_cut) = match &expr.kind {
            _ if !is_wanted => return,
            ExprKind::Binary(BinaryOp::Mul | BinaryOp::Shl, ..) => (Some(expr), false),
            ExprKind::Cast(operand) if operand.span == expr.span && operand.ty.is_integer() => {
                (product_in(operand), operand.ty.size() == Some(8))
            }
            _ => return,
        };
        if let Some(product) = product.map(|product| product.span).filter(|span| !span.is_built_in()) {
            let context = self.context.clone();
            self.trace.hazards.narrow_indices.push(NarrowIndex { product, value, signed, is_cut, context });
        }
    }

    pub(super) fn note_argument(&mut self, parameter: VarId, value: Option<&Value>, call: Span) {
        if self.program.variable(parameter).qualifier == Qualifier::OutOfLine
            && self.is_recording()
            && let Some(&Value::Scalar(address)) = value
            && let Some(Target::Local(variable, _)) = self.resolve_known(address)
        {
            let call = self.user_span(call);
            self.trace.hazards.passed_out_of_line.push((variable, call));
        }
    }
}

/// The first product among the terms of a sum that has the sum's own type.
fn product_in(sum: &Expr) -> Option<&Expr> {
    match &sum.kind {
        ExprKind::Binary(BinaryOp::Mul | BinaryOp::Shl, ..) => Some(sum),
        // In `i += step`, it is not the step that grows.
        ExprKind::Binary(BinaryOp::Add, left, _) if is_current(left) => None,
        ExprKind::Binary(BinaryOp::Add, left, right) => product_in(left).or_else(|| product_in(right)),
        _ => None,
    }
}

fn is_current(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast(inner) => is_current(inner),
        other => matches!(other, ExprKind::Current),
    }
}

//! Loops of the form `for (int i = start; i < bound; i += step)` with a step of any kind, such as grid-stride loops.

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, Loop, Stmt, StmtKind, Type, VarId};

use super::{Body, tree};

/// Neither the bound nor the step changes in the loop, and only the step changes the counter.
pub struct StridedLoop<'a> {
    pub stmt: &'a Stmt,
    pub repeat: &'a Loop,
    pub counter: VarId,
    pub start: &'a Expr,
    pub bound: &'a Expr,
    pub step: &'a Expr,
}

impl<'a> StridedLoop<'a> {
    pub fn new(body: &Body<'a>, stmt: &'a Stmt) -> Option<StridedLoop<'a>> {
        let StmtKind::Loop(repeat) = &stmt.kind else { return None };
        let [Stmt { kind: StmtKind::Declare(counter, Some(start)), .. }] = &repeat.init[..] else { return None };
        let ExprKind::Binary(BinaryOp::Less, tested, bound) = &tree::uncast(repeat.condition.as_ref()?).kind else {
            return None;
        };
        let (place, value) = tree::assignment(tree::uncast(repeat.step.as_ref()?))?;
        let ExprKind::Binary(BinaryOp::Add, old, step) = &tree::uncast(value).kind else { return None };
        let is_counter = |expr: &Expr| tree::loaded_variable(expr) == Some(*counter);
        let changed = body.effects(Node::Stmt(stmt)).writes;
        let is_invariant = |expr: &Expr| {
            let effects = body.effects(Node::Expr(expr));
            expr.ty.is_integer() && effects.is_pure() && effects.names.is_disjoint(&changed)
        };
        let is_regular = is_counter(tested)
            && tree::whole_variable(place) == Some(*counter)
            && (is_counter(old) || matches!(tree::uncast(old).kind, ExprKind::Current))
            && matches!(place.ty, Type::Int { bytes: 4 | 8, .. })
            && body.changes_of(*counter).count() == 1
            && [start, bound, step].into_iter().all(is_invariant);
        is_regular.then_some(StridedLoop { stmt, repeat, counter: *counter, start, bound, step })
    }
}

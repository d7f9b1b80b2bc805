//! Finds the searches for an extreme and its place, as in `if (a[k] > best) { best = a[k]; at = k; }`.
//!
//! Each lane keeps the first extreme of its own rounds. Of two equal ones the earlier wins, so the result is exact.

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, FloatKind, Stmt, StmtKind, Type, VarId};

use crate::query::{Body, CountedLoop, tree};
use crate::rewrite::{bare, type_name};

pub(super) struct Winner {
    /// The extreme and the counter's value there, each with the spelling of its type.
    pub variables: [(VarId, String); 2],
    pub is_greatest: bool,
}

pub(super) fn find(body: &Body, counted: &CountedLoop) -> Vec<Winner> {
    tree::all_statements(&counted.repeat.body).filter_map(|stmt| winner(body, counted, stmt)).collect()
}

fn winner(body: &Body, counted: &CountedLoop, stmt: &Stmt) -> Option<Winner> {
    let StmtKind::If { condition, yes, no: None, .. } = &stmt.kind else { return None };
    let ExprKind::Binary(op @ (BinaryOp::Less | BinaryOp::Greater), left, right) = &condition.kind else { return None };
    let [first, second] = tree::statements(yes) else { return None };
    let set = |stmt| match stmt {
        &Stmt { kind: StmtKind::Expr(Expr { kind: ExprKind::Assign(ref place, ref value), .. }), .. } => {
            Some((tree::whole_variable(place)?, &**value))
        }
        _ => None,
    };
    let is = |expr: &Expr, id| matches!(&expr.kind, ExprKind::Load(place) if tree::whole_variable(place) == Some(id));
    let mut pair = [set(first)?, set(second)?];
    pair.sort_by_key(|own| is(own.1, counted.counter));
    let [(best, value), (place, counter)] = pair;
    let (compared, is_greatest) =
        if is(right, best) { (left, *op == BinaryOp::Greater) } else { (right, *op == BinaryOp::Less) };

    let effects = body.effects(Node::Expr(value));
    let is_search = (is(left, best) || is(right, best))
        && is(counter, counted.counter)
        && (body.code.of(compared.span), &compared.ty) == (body.code.of(value.span), &value.ty)
        && [compared, value].iter().all(|own| body.code.macro_around(&body.code.range(own.span)).is_none())
        && !(effects.stores || effects.collective || effects.changes().next().is_some())
        && matches!(value.ty, Type::Int { bytes: 4 | 8, .. } | Type::Float(FloatKind::Single | FloatKind::Double));
    let own = |id: VarId, mentions: usize| {
        let is_outside = body.declaration(id).is_some_and(|own| !counted.stmt.span.contains(own.stmt.span));
        let is_private = tree::mentions(Node::Stmt(counted.stmt), id).count() == mentions && !body.escapes(id);
        Some((id, bare(type_name(body.program.variable(id)).filter(|_| is_search && is_outside && is_private)?)))
    };
    Some(Winner { variables: [own(best, 2)?, own(place, 1)?], is_greatest })
}

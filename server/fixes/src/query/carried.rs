//! The variables that a loop carries from iteration to iteration, where these are sums, products, minima and maxima.

use std::collections::BTreeSet;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, FloatKind, Stmt, StmtKind, Type, VarId};
use warplens_warp::trace::{LoopTrace, Recurrence};

use super::{Assumptions, Body, CountedLoop, tree};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accumulator {
    pub variable: VarId,
    /// `Add`, `Mul`, `Min` or `Max`.
    pub op: BinaryOp,
}

/// Refuses a loop that carries anything else, or that looks at a partial result. The caller checks those in `except`.
pub fn accumulators(
    body: &Body,
    counted: &CountedLoop,
    record: &LoopTrace,
    except: &[VarId],
    assumptions: &mut Assumptions,
) -> Result<Vec<Accumulator>> {
    let mut found = Vec::new();
    // The run also sees what changes behind a pointer to `const`, such as a `mutable` member.
    let mut changed: BTreeSet<VarId> = body.effects(Node::Stmt(&counted.repeat.body)).changes().collect();
    changed.extend(record.carried.iter().map(|carried| carried.variable).filter(|&id| id != counted.counter));
    changed.retain(|id| !except.contains(id));
    for variable in changed.into_iter().filter(|&id| body.is_stable(id) || !body.is_privatizable(id, counted.stmt)) {
        let (name, ty) = (body.name(variable), &body.program.variable(variable).ty);
        let op = match record
            .carried
            .iter()
            .find(|carried| carried.variable == variable)
            .map(|carried| carried.recurrence)
        {
            Some(Recurrence::Reduction(op)) => Some(op),
            Some(Recurrence::Induction { .. }) => Some(BinaryOp::Add),
            _ => None,
        };
        let is_number =
            matches!(ty, Type::Int { bytes: 4 | 8, .. } | Type::Float(FloatKind::Single | FloatKind::Double));
        let Some(op) = op.filter(|_| is_number && !body.escapes(variable) && !body.is_stable(variable)) else {
            return Err(format!(
                "the loop carries `{name}` from each round to the next, and it is not a plain sum, product, minimum or maximum"
            ));
        };
        let mut uses = tree::mentions(Node::Stmt(&counted.repeat.body), variable);
        ensure!(
            uses.all(|at| is_in_update(body, variable, at)),
            "the loop uses the running value of `{name}`, so each round needs those before it"
        );
        let converts =
            |expr: &Expr| matches!(expr.kind, ExprKind::Cast(_)) && tree::loaded_variable(expr) == Some(variable);
        let is_ordered_alike = ty.is_float() || !tree::expressions(Node::Stmt(&counted.repeat.body)).any(converts);
        ensure!(
            is_ordered_alike || matches!(op, BinaryOp::Add | BinaryOp::Mul),
            "`{name}` is compared in another type than its own"
        );
        match op {
            _ if !ty.is_float() => {}
            BinaryOp::Add => assumptions.add(name, "may be added up in another order"),
            BinaryOp::Mul => assumptions.add(name, "may be multiplied up in another order"),
            _ => assumptions.add(name, "will meet no NaN, and may take either sign of zero"),
        }
        found.push(Accumulator { variable, op });
    }
    Ok(found)
}

/// Whether a mention is part of `v = ...`, or of the test in `if (x > v) v = x;`, and of nothing else.
fn is_in_update(body: &Body, variable: VarId, at: Span) -> bool {
    let updates = |stmt: &Stmt| {
        let effects = body.effects(Node::Stmt(stmt));
        let assigns =
            tree::assignment_statement(stmt).is_some_and(|(place, _)| tree::whole_variable(place) == Some(variable));
        assigns && !effects.stores && effects.changes().eq([variable])
    };
    body.path_to(at).last().is_some_and(|stmt| match &stmt.kind {
        StmtKind::If { condition, yes, no: None, .. } => {
            let is_comparison = matches!(&tree::uncast(condition).kind, ExprKind::Binary(op, ..) if !matches!(op, BinaryOp::And | BinaryOp::Or));
            is_comparison && matches!(tree::statements(yes), [only] if updates(only))
        }
        _ => updates(stmt),
    })
}

//! `widen-index`: forms a product in 64 bits, where its result is kept in 64 bits anyway.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, Type};

use crate::query::tree;
use crate::source::{Binding, Code};
use crate::{Candidate, Gain, Result, Subject};

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let run = subject.witness();
    let widened = tree::all_expressions(&run.kernel.program).find_map(|expr| match &expr.kind {
        ExprKind::Cast(sum) if expr.ty.is_integer() && expr.ty.size() == Some(8) => {
            Some((first_factor(sum, subject.span)?, &expr.ty))
        }
        ExprKind::Offset { index, .. } => Some((first_factor(index, subject.span)?, &Type::LONG)),
        _ => None,
    });
    let (factor, ty) = widened.ok_or("the index is kept in 32 bits, so its variable must be widened too")?;
    let code = Code::up_to(subject.view, subject.span)?;
    let (product, range) = (code.range(subject.span), code.range(factor.span));
    ensure!(code.macro_around(&product).is_none(), "the product comes from a macro");
    let cast = if *ty == Type::SIZE { "(size_t)" } else { "(long long)" };
    // Before a parenthesis, the cast takes all that it holds.
    let edit = match range.start > product.start {
        true => code.insert(product.start, cast),
        false => code.replace(range.clone(), format!("{cast}{}", code.operand(code.slice(range), Binding::Prefix))),
    };
    Ok(Candidate {
        title: format!("Cast the first factor with `{cast}`"),
        assumes: Vec::new(),
        gain: Gain::Finding,
        edits: vec![edit],
    })
}

/// The innermost left factor of the 32-bit product at a span, if that is a term of this sum.
fn first_factor(sum: &Expr, product: Span) -> Option<&Expr> {
    match &sum.kind {
        _ if sum.ty.size() != Some(4) => None,
        ExprKind::Binary(BinaryOp::Mul | BinaryOp::Shl, left, _) if sum.span == product => {
            let mut factor = &**left;
            while let ExprKind::Binary(BinaryOp::Mul, left, _) = &factor.kind {
                factor = left;
            }
            Some(factor)
        }
        ExprKind::Binary(BinaryOp::Add, left, right) => {
            first_factor(left, product).or_else(|| first_factor(right, product))
        }
        ExprKind::Cast(inner) if inner.span == sum.span => first_factor(inner, product),
        _ => None,
    }
}

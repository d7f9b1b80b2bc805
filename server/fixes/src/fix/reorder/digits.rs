//! Reads the parts of a flat index as the digits of a number in a mixed radix.
//!
//! In `x = i % w; y = i / w % h; z = i / w / h;` the digits have the place values 1, `w` and `w * h`.

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, VarId};

use crate::query::{Body, tree};

/// `index / divisors[0] / divisors[1] % modulus`.
#[derive(Clone)]
pub(super) struct Digit<'a> {
    pub expr: &'a Expr,
    pub divisors: Vec<&'a Expr>,
    pub modulus: Option<&'a Expr>,
}

/// Each outermost expression that divides the index, directly or through variables.
pub(super) fn find<'a>(body: &Body<'a>, index: VarId) -> Vec<Digit<'a>> {
    let mut found: Vec<Digit> = Vec::new();
    for expr in tree::expressions(Node::Stmt(body.root)).filter(|expr| matches!(expr.kind, ExprKind::Binary(..))) {
        if !found.iter().any(|outer| tree::expressions(Node::Expr(outer.expr)).any(|inner| std::ptr::eq(inner, expr))) {
            found.extend(parse(body, index, expr));
        }
    }
    found
}

fn parse<'a>(body: &Body<'a>, index: VarId, expr: &'a Expr) -> Option<Digit<'a>> {
    let quotient = |inner| parse(body, index, inner).filter(|own| own.modulus.is_none()).map(|own| own.divisors);
    let size = |size: &'a Expr| Some(tree::as_written(size)).filter(|size| is_size(body, size));
    let (divisors, modulus) = match &expr.kind {
        _ if expr.ty != body.program.variable(index).ty => return None,
        ExprKind::Load(place) => match tree::whole_variable(place)? {
            id if id == index => (Vec::new(), None),
            id => {
                let value =
                    body.declaration(id)?.value.filter(|value| body.is_stable(id) && !value.span.contains(expr.span));
                (quotient(value?)?, None)
            }
        },
        ExprKind::Binary(BinaryOp::Div, left, right) => ([quotient(left)?, vec![size(right)?]].concat(), None),
        ExprKind::Binary(BinaryOp::Rem, left, right) => (quotient(left)?, Some(size(right)?)),
        // `i - i / w * w`.
        ExprKind::Binary(BinaryOp::Sub, left, right) => {
            let (ExprKind::Binary(BinaryOp::Mul, a, b), divisors) = (&right.kind, quotient(left)?) else { return None };
            let is_same = |a: &Expr, b: &Expr| {
                body.code.of(a.span) == body.code.of(b.span)
                    && body.means_the_same(a.span, body.code.range(b.span).start)
            };
            let modulus = [(a, b), (b, a)].into_iter().find_map(|(whole, by)| {
                let (own, expected) = (quotient(whole)?, [divisors.clone(), vec![size(by)?]].concat());
                (own.len() == expected.len() && own.iter().zip(expected).all(|(a, b)| is_same(a, b)))
                    .then(|| size(by))?
            })?;
            (divisors, Some(modulus))
        }
        _ => return None,
    };
    Some(Digit { expr, divisors, modulus })
}

/// Whether a value is an integer that is the same in all threads, and at all times.
pub(super) fn is_size(body: &Body, expr: &Expr) -> bool {
    let sources = body.sources(Node::Expr(expr), expr.span);
    expr.ty.is_integer()
        && body.effects(Node::Expr(expr)).is_pure()
        && !sources.untraced
        && sources.builtins.is_empty()
        && sources.variables.iter().all(|&id| body.is_stable(id))
}

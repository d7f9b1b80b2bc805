//! The tests that a guard is made of, as text.

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, Type, VarId};

use super::Copier;
use crate::Result;
use crate::query::{Body, tree};
use crate::source::Binding;

/// One test of a guard, with its outcome in the threads that pass: `row >= n` and false for `if (row >= n) return;`.
#[derive(Clone, Copy)]
pub struct Conjunct<'a> {
    pub test: &'a Expr,
    pub holds: bool,
}

impl<'a> Conjunct<'a> {
    pub fn all_of(condition: &'a Expr, holds: bool) -> impl Iterator<Item = Conjunct<'a>> {
        tree::conjuncts(condition, holds).into_iter().map(|(test, holds)| Conjunct { test, holds })
    }

    /// The same, with a variable such as `inside` replaced by the tests that it was set from.
    pub fn spelled_out(body: &Body<'a>, condition: &'a Expr, holds: bool) -> Vec<Conjunct<'a>> {
        let at = body.code.range(condition.span).start;
        let is_unchanged = |id: VarId| body.is_stable(id) && body.is_visible(id, at);
        let is_repeatable = |value: &&Expr| {
            value.ty == Type::Bool
                && body.effects(Node::Expr(value)).is_pure()
                && body.variables_in(Node::Expr(value), value.span).into_iter().all(is_unchanged)
                && body.means_the_same(value.span, at)
        };
        let expand = |conjunct: Conjunct<'a>| {
            let value = tree::loaded_variable(conjunct.test)
                .filter(|&id| is_unchanged(id))
                .and_then(|id| body.declaration(id)?.value);
            value
                .filter(is_repeatable)
                .map_or(vec![conjunct], |value| Conjunct::all_of(value, conjunct.holds).collect())
        };
        Conjunct::all_of(condition, holds).flat_map(expand).collect()
    }

    /// Ready to be joined by `&&`.
    pub fn text(&self, body: &Body) -> String {
        self.render(body, |expr| Ok(body.code.of(expr.span).to_owned())).unwrap_or_default()
    }

    pub fn copy(&self, copier: &mut Copier) -> Result<String> {
        self.render(copier.body, |expr| copier.copy(Node::Expr(expr), expr.span))
    }

    /// The same, with the text that `text_of` gives the test or its two sides.
    pub fn render(&self, body: &Body, mut text_of: impl FnMut(&Expr) -> Result<String>) -> Result<String> {
        let code = &body.code;
        if self.holds {
            return Ok(code.operand(&text_of(self.test)?, Binding::And));
        }
        // Floats are left alone, since NaN fails both `a < b` and `a >= b`.
        if let ExprKind::Binary(op, left, right) = &tree::as_written(self.test).kind
            && let Some(opposite) = opposite(*op).filter(|_| left.ty.is_integer() && left.span.end <= right.span.start)
        {
            let [left, right] = [text_of(left)?, text_of(right)?].map(|side| code.operand(&side, Binding::Shift));
            return Ok(format!("{left} {opposite} {right}"));
        }
        Ok(format!("!{}", code.operand(&text_of(self.test)?, Binding::Prefix)))
    }
}

fn opposite(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Less => ">=",
        BinaryOp::LessEqual => ">",
        BinaryOp::Greater => "<=",
        BinaryOp::GreaterEqual => "<",
        BinaryOp::Equal => "!=",
        BinaryOp::NotEqual => "==",
        _ => return None,
    })
}

//! Finds double arithmetic that only unsuffixed literals cause.
//!
//! It looks for a result that is narrowed from `double` or compared, and is computed from nothing but literals and values that were
//! widened without being asked. A `double` variable or a written cast shows that the precision is wanted.

use warplens_base::Span;
use warplens_ir::visit::{self, Node};
use warplens_ir::{BinaryOp, Expr, ExprKind, Intrinsic, Kernel, Type, UnaryOp};

use crate::facts::Promotion;
use crate::trace::Trace;

#[derive(Default)]
struct Tree {
    literals: Vec<(Span, f64)>,
    operations: u32,
    /// Some operand is a `float` or a half.
    has_float: bool,
    calls: bool,
    deliberate: bool,
}

pub fn promotions(kernel: &Kernel, trace: &Trace) -> Vec<Promotion> {
    let mut found: Vec<Promotion> = Vec::new();
    for function in
        trace.functions.iter().map(|&id| kernel.program.function(id)).filter(|function| !function.span.is_built_in())
    {
        visit::stmt(&function.body, &mut |node| {
            let Node::Expr(Expr { kind, ty, span }) = node else { return };
            let mut tree = Tree::default();
            match kind {
                ExprKind::Cast(inner) if inner.ty == Type::DOUBLE && *ty != Type::DOUBLE => tree.add(inner),
                ExprKind::Binary(_, a, b) if a.ty == Type::DOUBLE && *ty == Type::Bool => tree.add(a) & tree.add(b),
                _ => return,
            };
            // The compiler narrows a single operation whose literal a float holds exactly.
            let exact = tree.literals.iter().all(|literal| f64::from(literal.1 as f32) == literal.1);
            let narrowed = tree.operations == 1 && exact && !tree.calls && tree.has_float && ty.is_float();
            let in_float_code = tree.has_float || ty.is_float();
            let first = tree.literals.first().map(|literal| literal.0).filter(|span| !span.is_built_in());
            let new = first.is_some_and(|span| found.iter().all(|known| known.literals[0].0 != span));
            if tree.operations > 0 && in_float_code && !tree.deliberate && !narrowed && new {
                found.push(Promotion { span: *span, literals: tree.literals, operations: tree.operations });
            }
        });
    }
    found
}

impl Tree {
    /// Adds an expression of type `double`, and says whether it is a constant.
    fn add(&mut self, expr: &Expr) -> bool {
        let operation = |tree: &mut Tree, operands: &[&Expr]| {
            let constant = operands.iter().filter(|operand| !tree.add(operand)).count() == 0;
            tree.operations += u32::from(!constant);
            constant
        };
        match &expr.kind {
            ExprKind::Float(value) => {
                self.literals.push((expr.span, *value));
                true
            }
            ExprKind::Cast(inner) if inner.ty == Type::DOUBLE => self.add(inner),
            ExprKind::Cast(inner) => {
                let constant = matches!(inner.kind, ExprKind::Int(_) | ExprKind::Float(_));
                self.deliberate |= inner.span != expr.span && !matches!(inner.kind, ExprKind::Current);
                self.has_float |= inner.ty.is_float() && !constant;
                constant
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => self.add(operand),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, a, b) => {
                operation(self, &[a, b])
            }
            ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, a, b) | ExprKind::Select { yes: a, no: b, .. } => {
                self.add(a);
                self.add(b);
                false
            }
            ExprKind::Intrinsic(Intrinsic::Math(_), operands) => {
                let doubles: Vec<&Expr> = operands.iter().filter(|operand| operand.ty == Type::DOUBLE).collect();
                let constant = operation(self, &doubles);
                self.calls |= !constant;
                constant
            }
            _ => {
                self.deliberate = true;
                false
            }
        }
    }
}

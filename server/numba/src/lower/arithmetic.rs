//! Operators and conversions, with Numba's types and Python's rounding.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, MathOp, Type};

use super::Lowerer;
use super::value::{Number, Val, View};
use crate::host::Value;
use crate::syntax::Operator;
use crate::types;

/// A guessed type gives way, so that it makes no `float64`.
pub(super) fn common_type(a: &Number, b: &Number, combine: fn(&Type, &Type) -> Type) -> Type {
    match (a.is_guessed && a.expr.ty.is_integer(), b.is_guessed && b.expr.ty.is_integer()) {
        (true, _) if !b.expr.ty.is_integer() => b.expr.ty.clone(),
        (_, true) if !a.expr.ty.is_integer() => a.expr.ty.clone(),
        _ => combine(&a.expr.ty, &b.expr.ty),
    }
}

impl Lowerer<'_> {
    pub(super) fn binary(&mut self, op: Operator, left: Val, right: Val, span: Span) -> Val {
        use BinaryOp::*;
        if op == Operator::Is {
            let is_none = |side: &Val| matches!(side, Val::Static(Value::None));
            return Val::number(Expr::int((is_none(&left) && is_none(&right)).into(), Type::Bool, span));
        }
        let [a, b] = [left, right].map(|side| self.number(side, span));
        let is_bitwise = matches!(op, Operator::Plain(Shl | Shr | BitAnd | BitOr | BitXor));
        let ty = match common_type(&a, &b, types::of_arithmetic) {
            _ if is_bitwise && a.expr.ty == Type::Bool && b.expr.ty == Type::Bool => Type::Bool,
            // Only a guessed element can be a float here.
            ty if is_bitwise && !ty.is_integer() => Type::LONG,
            ty if op == Operator::TrueDivide && ty.is_integer() => {
                if a.is_guessed || b.is_guessed {
                    Type::FLOAT
                } else {
                    Type::DOUBLE
                }
            }
            _ if op == Operator::Power && b.expr.ty.is_integer() && !a.expr.ty.is_integer() => a.expr.ty.clone(),
            ty => ty,
        };
        let may_be_negative = match op {
            Operator::Plain(Sub) => true,
            Operator::Plain(Rem) => b.may_be_negative,
            Operator::Plain(Max | BitAnd) => a.may_be_negative && b.may_be_negative,
            _ => a.may_be_negative || b.may_be_negative,
        };
        let is_guessed = if ty.is_integer() { a.is_guessed || b.is_guessed } else { a.is_guessed && b.is_guessed };
        let (is_floored, power) = (a.may_be_negative, b.expr.as_int());
        let expr = if ty.is_aggregate() {
            self.complex(op, [a.expr, b.expr], &ty, span)
        } else {
            // What is not known may be a `float64` already, as if the source had made it one.
            let [a, b] = [a, b].map(|side| match side.is_guessed && side.expr.ty.is_integer() && ty == Type::DOUBLE {
                true => Expr::new(ExprKind::Cast(Box::new(side.expr)), Type::DOUBLE, span),
                false => side.expr.converted(&ty),
            });
            match op {
                Operator::Power => self.power(a, b, power, span),
                Operator::Plain(Div) if ty.is_float() => {
                    Expr::math(MathOp::Floor, vec![Expr::binary(Div, a, b, span)], ty, span)
                }
                Operator::Plain(op @ (Div | Rem)) if is_floored && ty.is_integer() => self.floored(op, a, b, span),
                Operator::Plain(op) => Expr::binary(op, a, b, span),
                Operator::TrueDivide | Operator::Is => Expr::binary(Div, a, b, span),
            }
        };
        let may_be_negative = expr.as_int().map_or(may_be_negative && expr.ty != Type::Bool, |value| value < 0);
        Val::Number(Number { is_guessed: is_guessed && expr.ty != Type::Bool, expr, may_be_negative, origin: None })
    }

    /// `-1 // 32` is -1 and `-1 % 32` is 31, where C has 0 and -1.
    fn floored(&mut self, op: BinaryOp, a: Expr, b: Expr, span: Span) -> Expr {
        let ty = a.ty.clone();
        let (binary, int) = (|op, a, b| Expr::binary(op, a, b, span), |value| Expr::int(value, ty.clone(), span));
        match b.as_int().filter(|&by| by > 0 && by.count_ones() == 1) {
            Some(by) if op == BinaryOp::Rem => return binary(BinaryOp::BitAnd, a, int(by - 1)),
            Some(by) => return binary(BinaryOp::Shr, a, int(by.trailing_zeros().into())),
            None => {}
        }
        let (a, b) = (self.hold("", a), self.hold("", b));
        let negative = match op {
            BinaryOp::Rem => binary(op, binary(BinaryOp::Add, binary(op, a.clone(), b.clone()), b.clone()), b.clone()),
            _ => binary(op, binary(BinaryOp::Add, binary(BinaryOp::Sub, a.clone(), b.clone()), int(1)), b.clone()),
        };
        match a.as_int() {
            Some(..0) => negative,
            _ => Expr::select(binary(BinaryOp::Less, a.clone(), int(0)), negative, binary(op, a, b), span),
        }
    }

    fn power(&mut self, base: Expr, exponent: Expr, known: Option<i64>, span: Span) -> Expr {
        let ty = base.ty.clone();
        match (base.as_int(), known) {
            (Some(base), Some(by)) if let Some(value) = u32::try_from(by).ok().and_then(|by| base.checked_pow(by)) => {
                Expr::int(value, ty, span)
            }
            (Some(2), _) => Expr::binary(BinaryOp::Shl, Expr::int(1, ty, span), exponent, span),
            (_, Some(by @ 1..=8)) => {
                let base = self.hold("", base);
                (1..by).fold(base.clone(), |all, _| Expr::binary(BinaryOp::Mul, all, base.clone(), span))
            }
            _ => Expr::math(MathOp::Heavy("pow".into()), vec![base, exponent], ty, span),
        }
    }

    pub(super) fn complex_parts(&mut self, value: Expr) -> [Expr; 2] {
        let (part, span, value) = (types::real(&value.ty).clone(), value.span, self.hold("", value));
        if !value.ty.is_aggregate() {
            return [value, Expr::zero(part, span)];
        }
        [0, part.size().unwrap_or(8)]
            .map(|offset| Expr::new(ExprKind::Extract(Box::new(value.clone()), offset), part.clone(), span))
    }

    fn complex(&mut self, op: Operator, operands: [Expr; 2], ty: &Type, span: Span) -> Expr {
        use BinaryOp::{Add, Mul, Sub};
        let part = types::real(ty);
        let [[a, b], [c, d]] = operands.map(|own| self.complex_parts(own).map(|own| own.converted(part)));
        let binary = |op, left: &Expr, right: &Expr| Expr::binary(op, left.clone(), right.clone(), span);
        let parts = match op {
            Operator::Plain(op @ (Add | Sub)) => [binary(op, &a, &c), binary(op, &b, &d)],
            Operator::Plain(Mul) => [
                binary(Sub, &binary(Mul, &a, &c), &binary(Mul, &b, &d)),
                binary(Add, &binary(Mul, &a, &d), &binary(Mul, &b, &c)),
            ],
            Operator::Plain(op) if op.yields_bool() => {
                return Expr::math(MathOp::Light(op.symbol().into()), vec![a, b, c, d], Type::Bool, span);
            }
            _ => ["real", "imag"].map(|name| {
                Expr::math(
                    MathOp::Heavy(name.into()),
                    vec![a.clone(), b.clone(), c.clone(), d.clone()],
                    part.clone(),
                    span,
                )
            }),
        };
        complex_from(parts, span)
    }

    /// A conversion that the source spells, and that so has the span of its call.
    pub(super) fn cast(&mut self, value: Number, ty: &Type, span: Span) -> Val {
        let expr = match value.expr.kind {
            ExprKind::Int(own) if ty.is_integer() => Expr::int(own, ty.clone(), span),
            ExprKind::Int(own) if *ty == Type::FLOAT => Expr::new(ExprKind::Float(own as f64), Type::FLOAT, span),
            ExprKind::Float(own) if *ty == Type::FLOAT => Expr::new(ExprKind::Float(own), Type::FLOAT, span),
            _ => Expr::new(ExprKind::Cast(Box::new(value.expr)), ty.clone(), span),
        };
        Val::Number(Number {
            may_be_negative: value.may_be_negative && !matches!(ty, Type::Int { signed: false, .. }),
            ..Number::new(expr)
        })
    }

    pub(super) fn choose(&mut self, condition: Expr, yes: Val, no: Val, span: Span) -> Val {
        match (yes, no) {
            (Val::Number(yes), Val::Number(no)) => {
                let (ty, may_be_negative) =
                    (common_type(&yes, &no, types::unify), yes.may_be_negative || no.may_be_negative);
                let expr = Expr::select(condition, yes.expr.converted(&ty), no.expr.converted(&ty), span);
                Val::Number(Number {
                    expr,
                    may_be_negative,
                    is_guessed: yes.is_guessed && no.is_guessed,
                    origin: yes.origin.or(no.origin),
                })
            }
            (Val::Array(yes), Val::Array(no)) if (&yes.element, yes.shape.len()) == (&no.element, no.shape.len()) => {
                let (condition, wraps) = (self.hold("", condition), yes.wraps && no.wraps);
                let mut others = Val::Array(no).into_leaves().into_iter();
                let either =
                    &mut |own: Expr| Expr::select(condition.clone(), own.clone(), others.next().unwrap_or(own), span);
                Val::Array(Box::new(View { wraps, ..*yes })).map(either)
            }
            (yes, no) => self.unknown("a choice between values of different kinds", vec![yes, no], span),
        }
    }
}

pub(super) fn complex_from([real, imaginary]: [Expr; 2], span: Span) -> Expr {
    let (ty, width) = (types::complex(&real.ty), real.ty.size().unwrap_or(8));
    Expr::new(ExprKind::Aggregate(vec![(0, real), (width, imaginary)]), ty, span)
}

//! Python's built-in functions, and those of `math`.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, Intrinsic, MathOp, Type};

use super::Lowerer;
use super::arithmetic::{common_type, complex_from};
use super::value::{Number, Val};
use crate::host::Value;
use crate::syntax::Operator;
use crate::types;

const HEAVY: [&str; 34] = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "arccos", "arcsin", "arctan", "arctan2", "cbrt", "cos",
    "cosh", "erf", "erfc", "exp", "exp2", "expm1", "fmod", "gamma", "hypot", "lgamma", "log", "log10", "log1p", "log2",
    "pow", "rsqrt", "sin", "sinh", "sqrt", "tan", "tanh",
];
const LIGHT: [&str; 7] = ["copysign", "degrees", "ldexp", "nextafter", "radians", "remainder", "trunc"];

impl Lowerer<'_> {
    /// Nothing if the function is not known, or not with these arguments.
    pub(super) fn builtin_function(&mut self, path: &str, arguments: &[Val], span: Span) -> Option<Val> {
        let (module, name) = path.rsplit_once('.')?;
        if matches!(module, "math" | "cmath" | "numpy") {
            return self.math(name, arguments, span);
        }
        let plain = Operator::Plain;
        Some(match (module == "builtins", name, arguments) {
            (false, ..) => return None,
            (_, "len", [only]) => self.length(only.clone(), span),
            (_, "print", _) => {
                let numbers =
                    arguments.iter().filter(|own| matches!(own, Val::Number(_))).cloned().flat_map(Val::into_leaves);
                self.effect(Intrinsic::Inert, numbers.collect(), span)
            }
            (_, "min" | "max", [first, rest @ ..]) if !rest.is_empty() => {
                let op = plain(if name == "min" { BinaryOp::Min } else { BinaryOp::Max });
                rest.iter().fold(first.clone(), |all, next| self.binary(op, all, next.clone(), span))
            }
            (_, "pow", [base, exponent]) => self.binary(Operator::Power, base.clone(), exponent.clone(), span),
            (_, "divmod", [a, b]) => {
                let [a, b] = [a, b].map(|own| self.hold_all("", own.clone()));
                Val::Tuple(
                    [BinaryOp::Div, BinaryOp::Rem].map(|op| self.binary(plain(op), a.clone(), b.clone(), span)).into(),
                )
            }
            (_, "complex", [Val::Number(real), Val::Number(imaginary)]) => {
                let ty = float_type(&[real, imaginary]);
                Val::number(complex_from([real, imaginary].map(|own| own.expr.clone().converted(&ty)), span))
            }
            (_, "abs", [Val::Number(own)]) => {
                let op = if own.expr.ty.is_aggregate() { MathOp::Heavy("hypot".into()) } else { MathOp::Abs };
                let expr = Expr::math(op, vec![own.expr.clone()], types::real(&own.expr.ty).clone(), span);
                Val::Number(Number { is_guessed: own.is_guessed, ..Number::new(expr) })
            }
            (_, "round", [Val::Number(own), digits @ ..]) => {
                let rounded =
                    Expr::math(MathOp::Light("round".into()), vec![own.expr.clone()], own.expr.ty.clone(), span);
                Val::number(if digits.is_empty() { rounded.converted(&Type::LONG) } else { rounded })
            }
            (_, "float", [Val::Static(Value::Str(text))]) => {
                self.constant(&Value::float(text.parse().ok()?), name, span)
            }
            // `float` leaves a `float32` as it is.
            (_, "float", [Val::Number(own)]) => Val::number(own.expr.clone().converted(&float_type(&[own]))),
            (_, "int" | "bool", [Val::Number(own)]) => self.cast(own.clone(), &types::named(name)?, span),
            _ => return None,
        })
    }

    pub(super) fn math(&mut self, name: &str, arguments: &[Val], span: Span) -> Option<Val> {
        let numbers = numbers(arguments).filter(|all| !all.is_empty())?;
        let ty = float_type(&numbers);
        let (op, result) = match name {
            "ceil" => (MathOp::Ceil, ty.clone()),
            "floor" => (MathOp::Floor, ty.clone()),
            "fabs" | "abs" => (MathOp::Abs, ty.clone()),
            "fma" => (MathOp::Fma, ty.clone()),
            "isnan" | "isinf" | "isfinite" => (MathOp::Light(name.into()), Type::Bool),
            "pow" if numbers.len() == 2 && numbers[1].expr.ty.is_integer() && numbers[0].expr.ty.is_float() => {
                return Some(self.binary(Operator::Power, arguments[0].clone(), arguments[1].clone(), span));
            }
            _ if HEAVY.contains(&name) => (MathOp::Heavy(name.into()), ty.clone()),
            _ if LIGHT.contains(&name) => (MathOp::Light(name.into()), ty.clone()),
            _ => return None,
        };
        let operands = numbers.iter().map(|own| own.expr.clone().converted(&ty)).collect();
        let may_be_negative = numbers[0].may_be_negative;
        Some(Val::Number(Number { may_be_negative, ..Number::new(Expr::math(op, operands, result, span)) }))
    }

    /// An operation with no result.
    pub(super) fn effect(&mut self, which: Intrinsic, operands: Vec<Expr>, span: Span) -> Val {
        self.push(warplens_ir::StmtKind::Expr(Expr::intrinsic(which, operands, Type::Void, span)));
        Val::Static(Value::None)
    }
}

pub(super) fn numbers(arguments: &[Val]) -> Option<Vec<&Number>> {
    arguments.iter().map(|own| if let Val::Number(number) = own { Some(number) } else { None }).collect()
}

/// The type in which a function of real numbers runs: `float64` for integers.
fn float_type(arguments: &[&Number]) -> Type {
    let widest =
        arguments.iter().map(|own| common_type(arguments[0], own, types::unify)).reduce(|a, b| types::unify(&a, &b));
    let of_integers = if arguments.iter().any(|own| own.is_guessed) { Type::FLOAT } else { Type::DOUBLE };
    widest.filter(|ty| !ty.is_integer()).unwrap_or(of_integers)
}

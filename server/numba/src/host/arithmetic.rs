//! The arithmetic that sizes grids, blocks and arrays.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, Type};
use warplens_warp::Size;
use warplens_warp::sym::Op;

use super::expr::{Arguments, bounded};
use super::{Host, Value};
use crate::syntax::Operator;

/// A size with more nodes than this becomes a new unknown.
const MAX_NODES: usize = 48;

pub(super) fn parts(size: &Size) -> &[Size] {
    match size {
        Size::Known(_) => &[],
        Size::Unknown(_, parts) | Size::Sum(parts) | Size::Product(parts) => parts,
        Size::Op(_, sides) => &sides[..],
    }
}

fn nodes(size: &Size) -> usize {
    1 + parts(size).iter().map(nodes).sum::<usize>()
}

fn negated(size: Size) -> Size {
    Size::Product(vec![Size::Known(-1), size])
}

impl Host {
    pub(super) fn size(&mut self, value: &Value) -> Size {
        match value {
            Value::Int(size, _) => size.clone(),
            _ => self.unknown_size(),
        }
    }

    pub(super) fn binary(&mut self, op: Operator, left: Value, right: Value) -> Value {
        use BinaryOp::{Add, And, Equal, Mul, NotEqual, Or, Sub};
        let is_plain = |value: &Value| !matches!(value, Value::Unknown | Value::Path(_));
        match (op, &left, &right) {
            (Operator::Is, _, Value::None) if is_plain(&left) => Value::Bool(left == Value::None),
            (Operator::Plain(op @ (And | Or)), ..) => match left.truth() {
                Some(holds) => {
                    if holds == (op == Or) {
                        left
                    } else {
                        right
                    }
                }
                None => Value::Unknown,
            },
            (Operator::Plain(op @ (Equal | NotEqual)), Value::Str(a), Value::Str(b)) => {
                Value::Bool((a == b) == (op == Equal))
            }
            (_, Value::Array(_), _) | (_, _, Value::Array(_)) => self.array_arithmetic(op, &left, &right),
            (Operator::Plain(Add), Value::Tuple(a), Value::Tuple(b)) => {
                bounded(Value::Tuple([&a[..], &b[..]].concat().into()))
            }
            (Operator::TrueDivide, Value::Int(a, _), Value::Int(b, _)) => {
                Value::Ratio(Box::new([a.clone(), b.clone()]))
            }
            (Operator::Power, Value::Int(..), Value::Int(..)) => {
                let power =
                    left.as_int().zip(right.as_int()).and_then(|(base, by)| base.checked_pow(by.try_into().ok()?));
                Value::int(power.map_or_else(|| self.unknown_size(), Size::Known))
            }
            (Operator::Plain(op), Value::Int(a, _), Value::Int(b, _)) => {
                let size = self.integers(op, a.clone(), b.clone());
                if op.yields_bool() {
                    size.known().map_or(Value::Unknown, |holds| Value::Bool(holds != 0))
                } else {
                    Value::int(size)
                }
            }
            (Operator::Plain(op), ..) if op.yields_bool() => Value::Unknown,
            (_, Value::Float(_, ty), Value::Float(..) | Value::Int(..) | Value::Ratio(_))
            | (_, Value::Int(..) | Value::Ratio(_), Value::Float(_, ty))
                if *ty != Type::DOUBLE =>
            {
                Value::Float(None, ty.clone())
            }
            (
                _,
                Value::Float(..) | Value::Ratio(_) | Value::Int(..),
                Value::Float(..) | Value::Ratio(_) | Value::Int(..),
            ) => {
                let result = left.as_float().zip(right.as_float()).and_then(|(a, b)| match op {
                    Operator::Plain(Add) => Some(a + b),
                    Operator::Plain(Sub) => Some(a - b),
                    Operator::Plain(Mul) => Some(a * b),
                    Operator::TrueDivide => Some(a / b),
                    Operator::Power => Some(a.powf(b)),
                    _ => None,
                });
                let ty = if let Value::Float(_, ty) = &right { ty.clone() } else { Type::DOUBLE };
                Value::Float(result.map(f64::to_bits), ty)
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn integers(&mut self, op: BinaryOp, a: Size, b: Size) -> Size {
        if let (Some(a), Some(b)) = (a.known(), b.known()) {
            let constant = |value| Expr::int(value, Type::LONG, Span::default());
            let folded = match op {
                BinaryOp::Div => Some(b).filter(|&b| b > 0).map(|b| a.div_euclid(b)),
                BinaryOp::Rem => Some(b).filter(|&b| b > 0).map(|b| a.rem_euclid(b)),
                _ => Expr::binary(op, constant(a), constant(b), Span::default()).as_int(),
            };
            return folded.map_or_else(|| self.unknown_size(), Size::Known);
        }
        let size = match (op, &a) {
            (BinaryOp::Add, _) => Size::Sum(vec![a, b]),
            (BinaryOp::Sub, _) => Size::Sum(vec![a, negated(b)]),
            (BinaryOp::Mul, _) => Size::Product(vec![a, b]),
            // `-(-n // b)` rounds up.
            (BinaryOp::Div, Size::Product(factors)) if factors[0] == Size::Known(-1) => {
                negated(self.rounded_up(factors[1].clone(), b))
            }
            (BinaryOp::Div, _) => Size::Op(Op::Div, Box::new([a, b])),
            (BinaryOp::Min, _) => Size::Op(Op::Min, Box::new([a, b])),
            (BinaryOp::Max, _) => Size::Op(Op::Max, Box::new([a, b])),
            (BinaryOp::Rem | BinaryOp::BitAnd, _) => {
                let mut pending = vec![&a];
                while let Some(part) = pending.pop() {
                    self.checked.extend(if let Size::Unknown(id, _) = part { Some(*id) } else { None });
                    pending.extend(parts(part));
                }
                self.unknown_size()
            }
            _ => self.unknown_size(),
        };
        if nodes(&size) > MAX_NODES { self.unknown_size() } else { size }
    }

    fn rounded_up(&mut self, a: Size, b: Size) -> Size {
        let sum = self.integers(BinaryOp::Add, a, b.clone());
        let top = self.integers(BinaryOp::Sub, sum, Size::Known(1));
        self.integers(BinaryOp::Div, top, b)
    }

    pub(super) fn convert(&mut self, value: &Value, ty: &Type) -> Value {
        match value {
            Value::Array(_) => self.converted_array(value, Some(ty.clone())),
            _ if !ty.is_integer() => {
                Value::Float(value.as_float().filter(|_| ty.is_float()).map(f64::to_bits), ty.clone())
            }
            Value::Ratio(sides) => {
                Value::Int(self.integers(BinaryOp::Div, sides[0].clone(), sides[1].clone()), ty.clone())
            }
            Value::Float(Some(bits), _) => Value::Int(Size::Known(f64::from_bits(*bits) as i64), ty.clone()),
            _ => Value::Int(self.size(value), ty.clone()),
        }
    }

    /// Nothing if the function is none of these.
    pub(super) fn numeric_function(&mut self, path: &str, arguments: &Arguments) -> Option<Value> {
        Some(match (path, &arguments.positional[..]) {
            ("builtins.int" | "math.floor" | "numpy.floor", [value]) => self.convert(value, &Type::LONG),
            ("builtins.float", [Value::Str(text)]) => Value::float(text.parse().ok()?),
            ("builtins.float", [value]) => self.convert(value, &Type::DOUBLE),
            ("math.ceil" | "numpy.ceil", [Value::Ratio(sides)]) => {
                Value::int(self.rounded_up(sides[0].clone(), sides[1].clone()))
            }
            ("math.ceil", [value]) => {
                self.convert(&value.as_float().map_or(Value::Unknown, |own| Value::float(own.ceil())), &Type::LONG)
            }
            ("math.sqrt", [value]) => Value::Float(value.as_float().map(|own| own.sqrt().to_bits()), Type::DOUBLE),
            ("builtins.min", [Value::Int(a, _), Value::Int(b, _)]) => {
                Value::int(self.integers(BinaryOp::Min, a.clone(), b.clone()))
            }
            ("builtins.max", [Value::Int(a, _), Value::Int(b, _)]) => {
                Value::int(self.integers(BinaryOp::Max, a.clone(), b.clone()))
            }
            ("builtins.len", [Value::Tuple(all)]) => Value::int(Size::Known(all.len() as i64)),
            ("builtins.len", [Value::Array(array)]) if let Some([first, ..]) = array.shape.as_deref() => {
                Value::int(first.clone())
            }
            ("builtins.len", _) => Value::int(self.unknown_size()),
            ("builtins.tuple" | "builtins.list", [value @ (Value::Tuple(_) | Value::Repeated(_))]) => value.clone(),
            ("builtins.range", _) => Value::Repeated(Value::int(self.unknown_size()).into()),
            ("numpy.dtype" | "numba.from_dtype", [value]) => {
                Value::Type(crate::types::ArgumentType::Scalar(value.as_type()?))
            }
            _ => return None,
        })
    }
}

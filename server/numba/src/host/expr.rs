//! Expressions of host code.

use std::sync::Arc;

use warplens_ir::{BinaryOp, Name, UnaryOp};
use warplens_warp::Size;

use super::value::Closure;
use super::{Host, Value};
use crate::limits;
use crate::syntax::{Argument, Expr, Kind, Operator};
use crate::types::ArgumentType;

#[derive(Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    keywords: Vec<(Name, Value)>,
    /// No `*` or `**` hides some of them.
    pub is_whole: bool,
}

impl Arguments {
    pub fn get(&self, position: usize, keyword: &str) -> Option<&Value> {
        self.keyword(keyword).or(self.positional.get(position))
    }

    pub fn keyword(&self, keyword: &str) -> Option<&Value> {
        self.keywords.iter().find(|own| *own.0 == *keyword).map(|own| &own.1)
    }
}

/// The numbers in a value, counted up to a little over the limit on tuples.
fn weight(value: &Value) -> usize {
    match value {
        Value::Tuple(parts) => 1 + parts.iter().map(weight).sum::<usize>(),
        Value::Repeated(part) => 1 + weight(part),
        _ => 1,
    }
}

/// Nested values could otherwise double in size with each line.
pub(super) fn bounded(value: Value) -> Value {
    if weight(&value) > limits::TUPLE { Value::Unknown } else { value }
}

impl Host {
    pub(super) fn eval(&mut self, expr: &Expr) -> Value {
        if !self.step(expr.span) {
            return Value::Unknown;
        }
        match &expr.kind {
            Kind::Name(name) => self.resolve(name, self.scope),
            Kind::Int(value) => Value::int(Size::Known(*value)),
            Kind::Bool(holds) => Value::Bool(*holds),
            Kind::Float(value) => Value::float(*value),
            Kind::Str(text) => Value::Str(text.clone()),
            Kind::None => Value::None,
            Kind::Attribute(object, name) => match self.eval(object) {
                Value::Path(path) if path.len() < 256 => Value::imported(&format!("{path}.{name}")),
                Value::Array(array) => self.array_attribute(&array, name),
                _ => Value::Unknown,
            },
            Kind::Subscript(whole, indices) => {
                let whole = self.eval(whole);
                self.subscript(whole, indices)
            }
            Kind::Call(callee, arguments) => self.call(callee, arguments, expr),
            Kind::Tuple(parts) if parts.iter().all(|part| !matches!(part.kind, Kind::Starred(_))) => {
                bounded(Value::Tuple(parts.iter().map(|part| self.eval(part)).collect()))
            }
            Kind::Unary(op, operand) => match (op, self.eval(operand)) {
                (UnaryOp::Not, value) => value.truth().map_or(Value::Unknown, |holds| Value::Bool(!holds)),
                (UnaryOp::Negate, value) => {
                    self.binary(Operator::Plain(BinaryOp::Mul), Value::int(Size::Known(-1)), value)
                }
                _ => Value::Unknown,
            },
            Kind::Binary(op, sides) => {
                let (left, right) = (self.eval(&sides[0]), self.eval(&sides[1]));
                self.binary(*op, left, right)
            }
            Kind::Conditional(parts) => match self.eval(&parts[0]).truth() {
                Some(holds) => self.eval(&parts[if holds { 1 } else { 2 }]),
                None => {
                    let (yes, no) = (self.eval(&parts[1]), self.eval(&parts[2]));
                    self.join(yes, no)
                }
            },
            Kind::Comprehension(element, targets) => {
                let outer = self.names().clone();
                self.steps += outer.len() / 8;
                targets.iter().for_each(|target| self.bind(target, Value::Unknown));
                let element = self.eval(element);
                *self.names() = outer;
                bounded(Value::Repeated(Arc::new(element)))
            }
            _ => Value::Unknown,
        }
    }

    fn subscript(&mut self, whole: Value, indices: &[Expr]) -> Value {
        let step = |index: &Expr| if let Kind::Slice(parts) = &index.kind { parts[2].clone() } else { None };
        match (whole, indices) {
            (Value::Type(ArgumentType::Scalar(element)), [first, rest @ ..]) => {
                let is_fortran = !rest.is_empty() && step(first).is_some();
                Value::Type(ArgumentType::Array {
                    element: Some(element),
                    rank: Some(indices.len().min(limits::TUPLE)),
                    is_fortran,
                })
            }
            (Value::Array(array), _) => self.part_of(&array, indices),
            (Value::Repeated(part), [Expr { kind: Kind::Name(_) | Kind::Int(_), .. }]) => self.another(&part),
            (Value::Tuple(parts), [Expr { kind: Kind::Slice(bounds), .. }]) => {
                match bounds.each_ref().map(|bound| bound.as_ref().map(|bound| self.eval(bound).as_int())) {
                    [None, None, Some(Some(-1))] => Value::Tuple(parts.iter().rev().cloned().collect()),
                    [None, Some(Some(end @ 0..)), None] => {
                        Value::Tuple(parts.iter().take(end as usize).cloned().collect())
                    }
                    _ => Value::Unknown,
                }
            }
            (Value::Tuple(parts), [index]) => {
                let at = self.eval(index).as_int().map(|at| if at < 0 { at + parts.len() as i64 } else { at });
                at.and_then(|at| parts.get(usize::try_from(at).ok()?).cloned()).unwrap_or(Value::Unknown)
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn arguments(&mut self, written: &[Argument]) -> Arguments {
        let mut all = Arguments { is_whole: true, ..Arguments::default() };
        for Argument { keyword, value } in written {
            match (keyword, &value.kind) {
                (Some(keyword), _) => all.keywords.push((keyword.clone(), self.eval(value))),
                (None, Kind::Starred(inner)) => match self.eval(inner) {
                    Value::Tuple(parts) if all.is_whole => all.positional.extend(parts.iter().cloned()),
                    _ => all.is_whole = false,
                },
                (None, _) => all.positional.extend(Some(self.eval(value)).filter(|_| all.is_whole)),
            }
        }
        all
    }

    fn call(&mut self, callee: &Expr, written: &[Argument], call: &Expr) -> Value {
        if self.launch(callee, written, call.span).is_some() {
            return Value::None;
        }
        let (function, arguments) = match &callee.kind {
            Kind::Attribute(object, method) => match (self.eval(object), self.arguments(written)) {
                (Value::Path(path), arguments) => (Value::imported(&format!("{path}.{method}")), arguments),
                (Value::Array(array), arguments) => return self.array_method(&array, method, &arguments),
                (Value::Tuple(_), _) => {
                    self.bind(object, Value::Unknown);
                    return Value::Unknown;
                }
                (_, arguments) => return self.method_of_unknown(method, &arguments),
            },
            _ => (self.eval(callee), self.arguments(written)),
        };
        let first = arguments.positional.first().unwrap_or(&Value::Unknown);
        match &function {
            Value::Path(path) if &**path == "numba.cuda.jit" => {
                let decorator = Value::Decorator(self.jit_options(&arguments));
                self.decorate(&decorator, first).unwrap_or(decorator)
            }
            Value::Decorator(_) => self.decorate(&function, first).unwrap_or(Value::Unknown),
            Value::Function(closure @ Closure { jit: None, .. }) => self.call_function(closure, Some(&arguments)),
            _ if let Some(signature) = signature(&function, &arguments) => signature,
            Value::Type(ArgumentType::Scalar(ty)) => self.convert(first, ty),
            Value::Path(path) => {
                self.numeric_function(path, &arguments).unwrap_or_else(|| self.array_function(path, &arguments))
            }
            _ => Value::Unknown,
        }
    }
}

/// `void(float32[:], int32)`.
fn signature(result: &Value, arguments: &Arguments) -> Option<Value> {
    let is_void = matches!(result, Value::Path(path) if path.starts_with("numba.") && (path.ends_with(".void") || path.ends_with(".none")));
    let types = arguments.positional.iter().map(|own| match own {
        Value::Type(ty) => Some(ty.clone()),
        _ => is_void.then_some(ArgumentType::Unknown),
    });
    let is_result = is_void || matches!(result, Value::Type(_)) && !arguments.positional.is_empty();
    types.collect::<Option<_>>().filter(|_| is_result).map(Value::Signature)
}

//! Expressions, and calls of device functions.

use std::hash::BuildHasher;
use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, Name, Reason, StmtKind, Type, UnaryOp};

use super::Lowerer;
use super::value::{Number, Val, View, long};
use crate::host::{Frozen, Value};
use crate::limits;
use crate::syntax::{self, Argument, Kind, Operator};
use crate::types::{self, ArgumentType};

impl Lowerer<'_> {
    pub(super) fn value(&mut self, written: &syntax::Expr) -> Val {
        let span = written.span;
        self.expressions += 1;
        if self.expressions > limits::EXPRESSIONS {
            let limit = Reason::limit(format!("the kernel passes the limit of {} expressions", limits::EXPRESSIONS));
            return self.unknown(limit, Vec::new(), self.stack[0]);
        }
        match &written.kind {
            Kind::Name(name) => self.read_local(name, span).unwrap_or_else(|| {
                let global = self.frame.function.globals.get(name).cloned().unwrap_or(Value::Unknown);
                self.constant(&global, name, span)
            }),
            Kind::Int(value) => Val::number(long(*value, span)),
            Kind::Bool(holds) => Val::number(Expr::int((*holds).into(), Type::Bool, span)),
            Kind::Float(value) => Val::number(Expr::new(ExprKind::Float(*value), Type::DOUBLE, span)),
            Kind::Imaginary(value) => {
                let part = Expr::new(ExprKind::Float(*value), Type::DOUBLE, span);
                Val::number(Expr::new(ExprKind::Aggregate(vec![(8, part)]), types::complex(&Type::DOUBLE), span))
            }
            Kind::Str(text) => Val::Static(Value::Str(text.clone())),
            Kind::None => Val::Static(Value::None),
            Kind::Attribute(object, name) => {
                let object = self.value(object);
                self.attribute(object, name, span)
            }
            Kind::Subscript(whole, indices) => {
                let whole = self.value(whole);
                self.subscript(whole, indices, span)
            }
            Kind::Call(callee, arguments) => self.call(callee, arguments, span),
            Kind::Tuple(parts) => match Val::Tuple(parts.iter().map(|part| self.value(part)).collect()) {
                all if all.weight() > limits::TUPLE => self.unknown(
                    Reason::limit(format!("this tuple passes the limit of {} elements", limits::TUPLE)),
                    vec![all],
                    span,
                ),
                all => all,
            },
            Kind::Unary(UnaryOp::Not, operand) => Val::number(Expr::unary(UnaryOp::Not, self.condition(operand), span)),
            Kind::Unary(op, operand) => {
                let own = self.number_of(operand);
                let ty = if own.expr.ty.is_integer() { Type::LONG } else { own.expr.ty.clone() };
                Val::Number(Number {
                    expr: Expr::unary(*op, own.expr.converted(&ty), span),
                    may_be_negative: true,
                    ..own
                })
            }
            Kind::Binary(Operator::Plain(op @ (BinaryOp::And | BinaryOp::Or)), sides) => self.logical(*op, sides, span),
            Kind::Binary(op, sides) => {
                let (left, right) = (self.value(&sides[0]), self.value(&sides[1]));
                self.binary(*op, left, right, span)
            }
            Kind::Conditional(parts) => {
                let condition = self.condition(&parts[0]);
                let [yes, no] = [1, 2].map(|at| self.lazily(&parts[at]));
                self.choose(condition, yes, no, span)
            }
            Kind::Other(reason, parts) => {
                let names: Vec<Val> = parts.iter().filter_map(|part| self.read_local(part.name()?, span)).collect();
                self.unknown(reason.clone(), names, span)
            }
            Kind::Slice(_) | Kind::Starred(_) | Kind::Comprehension(..) => {
                self.unknown("this expression is not modelled", Vec::new(), span)
            }
        }
    }

    /// A value that is computed only if it is used.
    fn lazily(&mut self, written: &syntax::Expr) -> Val {
        let (mut before, value) = self.nested(|this| this.value(written));
        value.map(&mut |leaf| leaf.after(std::mem::take(&mut before)))
    }

    /// `a or b` is `a` if that holds, and not merely true.
    fn logical(&mut self, op: BinaryOp, [left, right]: &[syntax::Expr; 2], span: Span) -> Val {
        let (mut left, right) = (self.number_of(left), self.lazily(right));
        let right = self.number(right, span);
        if left.expr.ty == Type::Bool || right.expr.ty == Type::Bool {
            return Val::number(Expr::binary(
                op,
                left.expr.converted(&Type::Bool),
                right.expr.converted(&Type::Bool),
                span,
            ));
        }
        left.expr = self.hold("", left.expr);
        let (test, [left, right]) = (left.expr.clone().converted(&Type::Bool), [left, right].map(Val::Number));
        if op == BinaryOp::Or { self.choose(test, left, right, span) } else { self.choose(test, right, left, span) }
    }

    pub(super) fn number(&mut self, value: Val, span: Span) -> Number {
        match value {
            Val::Number(number) => number,
            // A constant from a module that is not read.
            Val::Static(Value::Path(path)) => Number::guessed(Expr::new(ExprKind::Symbol(path), Type::LONG, span)),
            other => {
                let unknown = self.unknown("an operation on a whole array, a tuple or an object", vec![other], span);
                self.number(unknown, span)
            }
        }
    }

    pub(super) fn number_of(&mut self, written: &syntax::Expr) -> Number {
        let value = self.value(written);
        self.number(value, written.span)
    }

    pub(super) fn condition(&mut self, written: &syntax::Expr) -> Expr {
        self.number_of(written).expr.converted(&Type::Bool)
    }

    /// The full path of what a name stands for, if it is imported or built in.
    pub(super) fn path_of(&self, written: &syntax::Expr) -> Option<Name> {
        let name = written.name().filter(|name| !self.frame.reaching.contains_key(*name))?;
        if let Value::Path(path) = self.frame.function.globals.get(name)? { Some(path.clone()) } else { None }
    }

    /// A global, which Numba compiles in as a constant.
    pub(super) fn constant(&mut self, value: &Value, name: &str, span: Span) -> Val {
        let symbol = |ty: &Type| Expr::new(ExprKind::Symbol(name.into()), ty.clone(), span);
        match value {
            Value::Bool(holds) => Val::number(Expr::int((*holds).into(), Type::Bool, span)),
            Value::Int(size, ty) => {
                Val::number(size.known().map_or(symbol(ty), |known| Expr::int(known, ty.clone(), span)))
            }
            Value::Float(bits, ty) => Val::number(
                bits.map_or(symbol(ty), |bits| Expr::new(ExprKind::Float(f64::from_bits(bits)), ty.clone(), span)),
            ),
            Value::Tuple(parts) => Val::Tuple(
                parts
                    .iter()
                    .enumerate()
                    .map(|(at, part)| self.constant(part, &format!("{name}[{at}]"), span))
                    .collect(),
            ),
            Value::Array(array) => self.constant_array(array, name, span),
            Value::Unknown => Val::Number(Number::guessed(symbol(&Type::LONG))),
            Value::Path(path) => self.special_register(path, span).unwrap_or_else(|| Val::Static(value.clone())),
            other => Val::Static(other.clone()),
        }
    }

    fn attribute(&mut self, object: Val, name: &str, span: Span) -> Val {
        match (object, name) {
            (Val::Static(Value::Path(path)), _) => {
                self.constant(&Value::imported(&format!("{path}.{name}")), name, span)
            }
            (own @ Val::Static(Value::Type(_)), "type") => own,
            (Val::Number(own), "real" | "imag") => {
                Val::number(self.complex_parts(own.expr)[usize::from(name == "imag")].clone())
            }
            (Val::Array(view), _) => self.array_attribute(view, name, span),
            (other, _) => {
                if let (Val::Number(own), "shape" | "size" | "ndim" | "dtype" | "T") = (&other, name) {
                    self.inference.require_axes(own.origin, 1);
                }
                self.unknown(format!("the attribute `{name}` is not modelled"), vec![other], span)
            }
        }
    }

    fn call(&mut self, callee: &syntax::Expr, arguments: &[Argument], span: Span) -> Val {
        let positional = |this: &mut Self| arguments.iter().map(|own| this.value(&own.value)).collect::<Vec<_>>();
        let function = match &callee.kind {
            Kind::Attribute(object, name) => match self.value(object) {
                Val::Array(view) => {
                    let values = positional(self);
                    let result = self.array_method(View::clone(&view), name, values, span);
                    return result.unwrap_or_else(|| {
                        self.unknown(format!("`{name}` of an array is not modelled"), vec![Val::Array(view)], span)
                    });
                }
                object => self.attribute(object, name, callee.span),
            },
            _ => self.value(callee),
        };
        let name = match &callee.kind {
            Kind::Name(name) | Kind::Attribute(_, name) => name,
            _ => "this function",
        };
        let (values, result) = match &function {
            Val::Static(Value::Frozen(callee)) => return self.call_device(callee, arguments, span),
            Val::Static(Value::Path(path)) if let Some(array) = self.allocate(path, arguments, span) => return array,
            Val::Static(Value::Path(path)) => {
                let values = positional(self);
                let result = match path.strip_prefix("numba.cuda.") {
                    Some(name) => self.cuda_function(name, &values, span),
                    None => self.builtin_function(path, &values, span),
                };
                (values, result)
            }
            Val::Static(Value::Type(ArgumentType::Scalar(ty))) if arguments.len() == 1 => {
                let value = self.number_of(&arguments[0].value);
                return self.cast(value, ty, span);
            }
            _ => (positional(self), None),
        };
        result.unwrap_or_else(|| self.unknown(format!("`{name}` is not a function that is known"), values, span))
    }

    fn call_device(&mut self, callee: &Arc<Frozen>, arguments: &[Argument], span: Span) -> Val {
        let (def, mut values) = (&callee.def, Vec::new());
        for (at, (name, _, default)) in def.parameters.iter().enumerate() {
            let Some(written) = syntax::argument(arguments, at, name).or(default.as_ref()) else {
                return self.unknown(format!("this call of `{}` lacks an argument", def.name), values, span);
            };
            let declared =
                callee.jit.signatures.first().filter(|_| callee.jit.signatures.len() == 1).and_then(|own| own.get(at));
            let value = match (self.value(written), declared) {
                (Val::Number(own), Some(ArgumentType::Scalar(ty))) => self.cast(own, ty, span),
                (value, _) => value,
            };
            values.push(self.hold_all(name, value));
        }
        if self.stack.len() >= limits::CALL_DEPTH {
            let limit = Reason::limit(format!("calls pass the limit of {} inside one another", limits::CALL_DEPTH));
            return self.unknown(limit, values, span);
        }
        let (id, result) =
            self.function(callee.clone(), values, rustc_hash::FxBuildHasher.hash_one((self.frame.call, span)));
        self.push(StmtKind::Expr(Expr::new(ExprKind::Call(id, Vec::new()), Type::Void, span)));
        result.map(&mut |leaf| Expr { span, ..leaf })
    }
}

//! The type, shape and order of the arrays that NumPy, CuPy, PyTorch and Numba make.

use std::sync::Arc;

use warplens_ir::{BinaryOp, Type};
use warplens_warp::Size;

use super::expr::Arguments;
use super::{Array, Host, Value};
use crate::syntax::{Expr, Kind, Operator};
use crate::types::{self, ArgumentType};

const UNKNOWN: Array = Array { element: None, shape: None, is_fortran: false, is_on_device: false, allocation: 0 };

fn as_array(value: &Value) -> Array {
    match value {
        Value::Array(array) => Array::clone(array),
        // A nested list.
        Value::Tuple(parts) => {
            let mut rows = parts.iter().map(as_array);
            let first = rows.next().unwrap_or(UNKNOWN);
            let element = rows.fold(first.element, |all, row| Some(types::unify(&all?, &row.element?)));
            let shape = first.shape.map(|inner| [vec![Size::Known(parts.len() as i64)], inner].concat());
            Array { element, shape, ..UNKNOWN }
        }
        scalar => match scalar.argument_type() {
            ArgumentType::Scalar(ty) => Array { element: Some(ty), shape: Some(Vec::new()), ..UNKNOWN },
            _ => UNKNOWN,
        },
    }
}

/// The type that an argument names, or `default` if it is not given.
fn element(given: Option<&Value>, default: Option<Type>) -> Option<Type> {
    given.filter(|given| **given != Value::None).map_or(default, Value::as_type)
}

fn is_fortran(arguments: &Arguments, default: bool) -> bool {
    match arguments.keyword("order") {
        Some(Value::Str(order)) if matches!(&**order, "C" | "F") => &**order == "F",
        _ => default,
    }
}

impl Host {
    pub(super) fn new_array(&mut self, array: Array) -> Value {
        self.unknowns += 1;
        Value::Array(Arc::new(Array { allocation: self.unknowns, ..array }))
    }

    /// One more of the values that a comprehension gives.
    pub(super) fn another(&mut self, value: &Value) -> Value {
        match value {
            Value::Array(array) => self.new_array(Array::clone(array)),
            Value::Int(Size::Known(_), _) => value.clone(),
            Value::Int(_, ty) => Value::Int(self.unknown_size(), ty.clone()),
            _ => value.clone(),
        }
    }

    pub(super) fn converted_array(&mut self, value: &Value, element: Option<Type>) -> Value {
        self.new_array(Array { element, ..as_array(value) })
    }

    /// A shape, given as one number, one tuple or several numbers.
    fn shape(&mut self, given: &[Value]) -> Option<Vec<Size>> {
        let sides = match given {
            [Value::Tuple(sides)] => &sides[..],
            [] | [Value::Unknown | Value::Path(_) | Value::Repeated(_)] => return None,
            sides => sides,
        };
        let side = |side: &Value| {
            if side.as_int() < Some(0) && side.as_int().is_some() { self.unknown_size() } else { self.size(side) }
        };
        Some(sides.iter().take(crate::limits::TUPLE).map(side).collect())
    }

    pub(super) fn array_function(&mut self, path: &str, arguments: &Arguments) -> Value {
        let (library, name) = (path.split('.').next().unwrap_or_default(), path.rsplit('.').next().unwrap_or_default());
        if !matches!(library, "numpy" | "cupy" | "torch" | "numba") {
            return Value::Unknown;
        }
        let (all, is_torch) = (&arguments.positional[..], library == "torch");
        let (first, float) =
            (all.first().unwrap_or(&Value::Unknown), Some(if is_torch { Type::FLOAT } else { Type::DOUBLE }));
        let (own, is_on_device) = (as_array(first), library != "numpy");
        let dtype = |position: usize, default| match arguments.is_whole {
            true => element(arguments.get(if is_torch { usize::MAX } else { position }, "dtype"), default),
            false => None,
        };
        let mut shape =
            |position: usize, keyword: &str| self.shape(arguments.get(position, keyword).cloned().as_slice());
        let (element, shape) = match name {
            "zeros" | "ones" | "empty" | "rand" | "randn" if is_torch => (dtype(0, float), self.shape(all)),
            "zeros" | "ones" | "empty" | "ndarray" | "device_array" | "managed_array" | "pinned_array"
            | "mapped_array" => (dtype(1, float), shape(0, "shape")),
            "full" => {
                let filler = arguments.get(1, "fill_value").and_then(|value| as_array(value).element);
                (dtype(2, if is_torch && filler == Some(Type::DOUBLE) { float } else { filler }), shape(0, "shape"))
            }
            "rand" | "randn" if !all.is_empty() => (dtype(usize::MAX, float), self.shape(all)),
            "random" | "random_sample" | "standard_normal" | "uniform" | "normal" | "randint" => {
                let position = if matches!(name, "uniform" | "normal" | "randint") { 2 } else { 0 };
                if arguments.get(position, "size").is_none() {
                    return Value::Unknown;
                }
                (dtype(usize::MAX, if name == "randint" { Some(Type::LONG) } else { float }), shape(position, "size"))
            }
            "arange" => {
                let is_whole = all.iter().all(|bound| matches!(bound, Value::Int(..)));
                let length = if all.len() == 1 { self.size(first) } else { self.unknown_size() };
                (dtype(3, is_whole.then_some(Type::LONG)), Some(vec![length]))
            }
            "linspace" => (dtype(5, float), Some(vec![self.size(arguments.get(2, "num").unwrap_or(&Value::Unknown))])),
            "to_device" | "as_cuda_array" | "from_numpy" | "asnumpy" | "array" | "asarray" | "copy"
            | "ascontiguousarray" | "asfortranarray" | "zeros_like" | "ones_like" | "empty_like" | "full_like"
            | "device_array_like" | "pinned_array_like" | "mapped_array_like" => {
                let element =
                    dtype(if library == "numba" || name == "full_like" { usize::MAX } else { 1 }, own.element);
                let keeps_order = own.is_fortran && name != "ascontiguousarray";
                let is_fortran = is_fortran(arguments, keeps_order || name == "asfortranarray");
                return self.new_array(Array { element, is_fortran, is_on_device, ..own });
            }
            "transpose" if all.len() == 1 => return self.array_attribute(&own, "T"),
            _ => return Value::Unknown,
        };
        self.new_array(Array { element, shape, is_fortran: is_fortran(arguments, false), is_on_device, ..UNKNOWN })
    }

    pub(super) fn array_attribute(&mut self, array: &Array, name: &str) -> Value {
        match (name, &array.shape) {
            ("shape", Some(shape)) => Value::Tuple(shape.iter().cloned().map(Value::int).collect()),
            ("ndim", Some(shape)) => Value::int(Size::Known(shape.len() as i64)),
            ("size", Some(shape)) => Value::int(
                shape.iter().fold(Size::Known(1), |all, side| self.integers(BinaryOp::Mul, all, side.clone())),
            ),
            ("dtype", _) => array.element.clone().map_or(Value::Unknown, |ty| Value::Type(ArgumentType::Scalar(ty))),
            ("itemsize", _) if let Some(bytes) = array.element.as_ref().and_then(Type::size) => {
                Value::int(Size::Known(bytes as i64))
            }
            ("T", shape) => {
                let shape = shape.as_ref().map(|shape| shape.iter().rev().cloned().collect());
                Value::Array(Arc::new(Array { shape, is_fortran: !array.is_fortran, ..array.clone() }))
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn array_method(&mut self, array: &Array, name: &str, arguments: &Arguments) -> Value {
        let own = array.clone();
        let changed = match name {
            "astype" => Array {
                element: element(arguments.get(0, "dtype"), None),
                is_fortran: is_fortran(arguments, own.is_fortran),
                ..own
            },
            "reshape" => {
                Array { shape: self.shape(&arguments.positional), is_fortran: is_fortran(arguments, false), ..own }
            }
            "ravel" | "flatten" => {
                let size = self.array_attribute(array, "size");
                Array { shape: Some(vec![self.size(&size)]), is_fortran: false, ..own }
            }
            "copy" | "contiguous" => Array { is_fortran: is_fortran(arguments, false), ..own },
            "copy_to_host" | "get" | "cuda" | "cpu" | "detach" | "clone" | "numpy" => own,
            "transpose" if arguments.positional.is_empty() => return self.array_attribute(array, "T"),
            _ => return Value::Unknown,
        };
        self.new_array(changed)
    }

    /// `x.astype(np.float32)` shows the type, whatever `x` is.
    pub(super) fn method_of_unknown(&mut self, name: &str, arguments: &Arguments) -> Value {
        match name {
            "astype" | "reshape" | "ravel" | "flatten" => self.array_method(&UNKNOWN, name, arguments),
            _ => Value::Unknown,
        }
    }

    /// Rows of an array. Any other part has strides that are not followed, so only its type is kept.
    pub(super) fn part_of(&mut self, array: &Array, indices: &[Expr]) -> Value {
        let inner = array.shape.as_ref().and_then(|shape| shape.get(1..)).filter(|_| !array.is_fortran);
        let shape = match (indices, inner) {
            ([Expr { kind: Kind::Slice(bounds), .. }], Some(inner)) if bounds[2].is_none() => {
                Some([&[self.unknown_size()], inner].concat())
            }
            _ if indices.iter().any(|index| matches!(index.kind, Kind::Slice(_))) => None,
            _ => return Value::Unknown,
        };
        self.new_array(Array { shape, ..array.clone() })
    }

    /// A Python number takes the type of the array beside it, unless it is a float and the array's are integers.
    pub(super) fn array_arithmetic(&mut self, op: Operator, left: &Value, right: &Value) -> Value {
        let (array, other) = if matches!(left, Value::Array(_)) { (left, right) } else { (right, left) };
        let (own, is_scalar) = (as_array(array), matches!(other, Value::Int(..) | Value::Float(..) | Value::Ratio(_)));
        let element = own.element.clone().zip(as_array(other).element).map(|(own, beside)| match op {
            Operator::Plain(op) if op.yields_bool() => Type::Bool,
            _ if own.is_integer() && op == Operator::TrueDivide => Type::DOUBLE,
            _ if is_scalar && (!own.is_integer() || beside.is_integer()) => own,
            _ => types::unify(&own, &beside),
        });
        let shape = own.shape.clone().filter(|shape| is_scalar || as_array(other).shape.as_ref() == Some(shape));
        self.new_array(Array { element, shape, ..own })
    }
}

//! What is known of a Python value.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{Name, Type};
use warplens_warp::Size;

use crate::syntax::Def;
use crate::types::{self, ArgumentType};

#[derive(Clone, PartialEq, Hash)]
pub(crate) enum Value {
    Unknown,
    None,
    Bool(bool),
    /// A Python `int`, which is an `int64`, or one of NumPy's.
    Int(Size, Type),
    /// The bits of its value, if that is known.
    Float(Option<u64>, Type),
    /// `a / b`, which is most often about to be rounded.
    Ratio(Box<[Size; 2]>),
    Str(Name),
    Tuple(Arc<[Value]>),
    /// What a comprehension gives: any number of this.
    Repeated(Arc<Value>),
    /// Something imported or built in, by its full path: `numba.cuda.grid`, `builtins.len`.
    Path(Name),
    /// `float32`, or `float32[:, ::1]`.
    Type(ArgumentType),
    Signature(Arc<[ArgumentType]>),
    Array(Arc<Array>),
    /// `cuda.jit(...)`, before it is applied.
    Decorator(Jit),
    Function(Closure),
    /// A function as a kernel sees it.
    Frozen(Arc<Frozen>),
}

#[derive(Clone, PartialEq, Hash)]
pub(crate) struct Array {
    pub element: Option<Type>,
    pub shape: Option<Vec<Size>>,
    pub is_fortran: bool,
    /// A kernel that captures it gets a pointer, and not a copy in constant memory.
    pub is_on_device: bool,
    pub allocation: u32,
}

#[derive(Clone, Default, PartialEq, Hash)]
pub(crate) struct Jit {
    pub is_device: bool,
    pub signatures: Vec<Arc<[ArgumentType]>>,
    pub max_registers: Option<u32>,
    pub max_threads: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Closure {
    pub def: Arc<Def>,
    pub scope: usize,
    pub jit: Option<Jit>,
}

impl Closure {
    fn identity(&self) -> (Span, usize, &Option<Jit>) {
        (self.def.span, self.scope, &self.jit)
    }
}

impl PartialEq for Closure {
    fn eq(&self, other: &Closure) -> bool {
        self.identity() == other.identity()
    }
}

impl Hash for Closure {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// A function with the values that its free names have when it is compiled.
pub(crate) struct Frozen {
    pub def: Arc<Def>,
    pub jit: Jit,
    pub globals: BTreeMap<Name, Value>,
    /// Of all the above. A span stands for its text.
    pub hash: u64,
}

impl PartialEq for Frozen {
    fn eq(&self, other: &Frozen) -> bool {
        self.hash == other.hash
    }
}

impl Hash for Frozen {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Value {
    pub fn int(size: Size) -> Value {
        Value::Int(size, Type::LONG)
    }

    pub fn float(value: f64) -> Value {
        Value::Float(Some(value.to_bits()), Type::DOUBLE)
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Value::Int(size, _) => size.known(),
            Value::Bool(holds) => Some((*holds).into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Value::Float(bits, _) => bits.map(f64::from_bits),
            Value::Ratio(parts) => Some(parts[0].known()? as f64 / parts[1].known()? as f64),
            _ => self.as_int().map(|value| value as f64),
        }
    }

    pub fn truth(&self) -> Option<bool> {
        if *self == Value::None { Some(false) } else { self.as_int().map(|value| value != 0) }
    }

    /// The type that it names, as a `dtype` or in a call.
    pub fn as_type(&self) -> Option<Type> {
        match self {
            Value::Type(ArgumentType::Scalar(ty)) => Some(ty.clone()),
            Value::Str(name) => types::named(name),
            Value::Path(path) => types::named(path.strip_prefix("builtins.")?),
            _ => None,
        }
    }

    /// The type that Numba gives it as an argument.
    pub fn argument_type(&self) -> ArgumentType {
        match self {
            Value::Bool(_) => ArgumentType::Scalar(Type::Bool),
            Value::Int(_, ty) | Value::Float(_, ty) => ArgumentType::Scalar(ty.clone()),
            Value::Ratio(_) => ArgumentType::Scalar(Type::DOUBLE),
            Value::Array(array) => {
                let rank = array.shape.as_ref().map(Vec::len);
                ArgumentType::Array {
                    element: array.element.clone(),
                    rank,
                    is_fortran: array.is_fortran && rank != Some(1),
                }
            }
            Value::None => ArgumentType::None,
            Value::Unknown | Value::Path(_) => ArgumentType::Unknown,
            _ => ArgumentType::Other,
        }
    }

    /// Something of a module, by its full path.
    pub fn imported(path: &str) -> Value {
        let (module, last) = path.rsplit_once('.').unwrap_or(("", path));
        let library = module.split('.').next().unwrap_or_default();
        match (library, last) {
            ("math" | "numpy" | "cupy", "pi") => Value::float(std::f64::consts::PI),
            ("math" | "numpy" | "cupy", "e") => Value::float(std::f64::consts::E),
            ("math" | "numpy" | "cupy", "inf") => Value::float(f64::INFINITY),
            ("math" | "numpy" | "cupy", "nan") => Value::float(f64::NAN),
            ("torch", "float") => Value::Type(ArgumentType::Scalar(Type::FLOAT)),
            ("torch", "int") => Value::Type(ArgumentType::Scalar(Type::INT)),
            ("numba" | "numpy" | "cupy" | "torch", _) if let Some(ty) = types::named(last) => {
                Value::Type(ArgumentType::Scalar(ty))
            }
            _ => Value::Path(path.into()),
        }
    }
}

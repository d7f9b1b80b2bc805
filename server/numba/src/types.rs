//! Numba's types, and how it combines them.

use std::sync::Arc;

use warplens_ir::{Field, FloatKind, Struct, Type};

/// The type of one of a kernel's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ArgumentType {
    /// Nothing shows it, so it follows from how the kernel uses the argument.
    Unknown,
    Scalar(Type),
    Array {
        element: Option<Type>,
        rank: Option<usize>,
        is_fortran: bool,
    },
    None,
    /// A tuple, a string, or something else that is not modelled.
    Other,
}

impl std::fmt::Display for ArgumentType {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            ArgumentType::Unknown | ArgumentType::Other => out.write_str("?"),
            ArgumentType::None => out.write_str("None"),
            ArgumentType::Scalar(ty) => out.write_str(&name(ty)),
            ArgumentType::Array { element, rank, is_fortran } => {
                let mut axes = vec![if rank.is_some() { ":" } else { "..." }; rank.unwrap_or(1).max(1)];
                if *is_fortran {
                    axes[0] = "::1";
                }
                write!(out, "{}[{}]", element.as_ref().map_or("?".into(), name), axes.join(", "))
            }
        }
    }
}

/// By the name that Numba, NumPy, CuPy or PyTorch has for it.
pub(crate) fn named(name: &str) -> Option<Type> {
    let int = |bytes, signed| Type::Int { bytes, signed };
    Some(match name {
        "bool" | "bool_" | "boolean" | "b1" => Type::Bool,
        "int8" | "i1" => int(1, true),
        "int16" | "i2" | "short" => int(2, true),
        "int32" | "i4" | "intc" => Type::INT,
        "int64" | "i8" | "intp" | "int_" | "int" | "long" | "longlong" => Type::LONG,
        "uint8" | "u1" => int(1, false),
        "uint16" | "u2" | "ushort" => int(2, false),
        "uint32" | "u4" | "uintc" => Type::UNSIGNED,
        "uint64" | "u8" | "uintp" | "uint" | "ulonglong" => Type::SIZE,
        "float16" | "f2" | "half" => Type::Float(FloatKind::Half),
        "bfloat16" => Type::Float(FloatKind::BFloat16),
        "float32" | "f4" | "single" => Type::FLOAT,
        "float64" | "f8" | "double" | "float" => Type::DOUBLE,
        "complex64" | "c8" => complex(&Type::FLOAT),
        "complex128" | "c16" | "complex" => complex(&Type::DOUBLE),
        _ => return None,
    })
}

fn name(ty: &Type) -> String {
    let bits = 8 * ty.size().unwrap_or(0);
    match ty {
        Type::Bool => "bool".into(),
        Type::Int { signed: true, .. } => format!("int{bits}"),
        Type::Int { .. } => format!("uint{bits}"),
        Type::Float(FloatKind::BFloat16) => "bfloat16".into(),
        Type::Float(_) => format!("float{bits}"),
        _ => format!("complex{bits}"),
    }
}

pub(crate) fn complex(part: &Type) -> Type {
    let width = part.size().unwrap_or(8);
    let fields =
        [("real", 0), ("imag", width)].map(|(name, offset)| Field { name: name.into(), offset, ty: part.clone() });
    Type::Struct(Arc::new(Struct { name: "complex".into(), size: 2 * width, align: width, fields: fields.into() }))
}

/// The type of a complex number's parts. Any other type is its own.
pub(crate) fn real(ty: &Type) -> &Type {
    if let Type::Struct(layout) = ty { &layout.fields[0].ty } else { ty }
}

/// The narrowest type that holds every value of both. So `float32` with `int32` is `float64`.
pub(crate) fn unify(a: &Type, b: &Type) -> Type {
    match (a, b) {
        _ if a == b => a.clone(),
        (Type::Struct(_), _) | (_, Type::Struct(_)) => complex(&unify(real(a), real(b))),
        (Type::Bool, other) | (other, Type::Bool) => other.clone(),
        (Type::Float(a), Type::Float(b)) => Type::Float(*a.max(b)),
        (Type::Float(own), Type::Int { bytes, .. }) | (Type::Int { bytes, .. }, Type::Float(own)) => {
            Type::Float(if *bytes <= 2 || *own < FloatKind::Single { *own } else { FloatKind::Double })
        }
        (Type::Int { bytes: a, signed }, Type::Int { bytes: b, signed: other }) if signed == other => {
            Type::Int { bytes: *a.max(b), signed: *signed }
        }
        _ => Type::LONG,
    }
}

/// The type in which arithmetic runs. Integers are widened to 64 bits first.
pub(crate) fn of_arithmetic(a: &Type, b: &Type) -> Type {
    match unify(a, b) {
        Type::Int { signed: false, .. } => Type::SIZE,
        ty if ty.is_integer() => Type::LONG,
        ty => ty,
    }
}

//! Types with WGSL's layout.
//!
//! A `vec3f` is 12 bytes and aligned to 16. Where nothing else uses the last 4, as in an array, it is stored as a type of
//! 16 bytes, which one request moves.

use std::sync::Arc;

use naga::{ArraySize, Handle, Scalar, ScalarKind, TypeInner, VectorSize};
use warplens_ir::{Field, FloatKind, Struct, Type};

use super::{Id, Lowerer};

pub(super) fn scalar(Scalar { kind, width }: Scalar) -> Type {
    match (kind, width) {
        (ScalarKind::Bool, _) => Type::Bool,
        (ScalarKind::Sint | ScalarKind::Uint, bytes) => Type::Int { bytes, signed: kind == ScalarKind::Sint },
        (ScalarKind::AbstractInt, _) => Type::INT,
        (ScalarKind::Float, 2) => Type::Float(FloatKind::Half),
        (ScalarKind::Float, 8) => Type::DOUBLE,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Type::FLOAT,
    }
}

pub(super) fn vector(element: &Type, count: usize) -> Type {
    let width = element.size().unwrap_or(4);
    let field = |(at, name): (u64, &str)| Field { name: name.into(), offset: at * width, ty: element.clone() };
    let (fields, size) = ((0..).zip(["x", "y", "z", "w"]).take(count).map(field).collect(), width * count as u64);
    let align = if count == 3 { width } else { size };
    Type::Struct(Arc::new(Struct { name: format!("vec{count}").into(), size, align, fields }))
}

/// The offsets and types of a struct's fields, a vector's components, or the first elements of an array.
pub(super) fn parts(ty: &Type, most: usize) -> Vec<(u64, Type)> {
    match ty {
        Type::Struct(layout) => layout.fields.iter().take(most).map(|field| (field.offset, field.ty.clone())).collect(),
        Type::Array(element, length) => {
            let (stride, length) = (element.size().unwrap_or(0), length.unwrap_or(0));
            (0..length).take(most).map(|at| (at * stride, Type::clone(element))).collect()
        }
        _ => Vec::new(),
    }
}

impl Lowerer<'_> {
    pub(super) fn type_of(&mut self, id: Id) -> Type {
        match self.frame.types[id].handle() {
            Some(handle) => self.ty(handle),
            None => self.unnamed(&self.inner(id)),
        }
    }

    pub(super) fn ty(&mut self, handle: Handle<naga::Type>) -> Type {
        if let Some(known) = self.types.get(&handle) {
            return known.clone();
        }
        let own = &self.module.types[handle];
        let ty = match &own.inner {
            TypeInner::Struct { members, span } => {
                let ends = members.iter().skip(1).map(|next| next.offset).chain([*span]);
                let field = |(member, end): (&naga::StructMember, u32)| Field {
                    name: member.name.as_deref().unwrap_or_default().into(),
                    offset: member.offset.into(),
                    ty: self.stored(member.ty, end.saturating_sub(member.offset)),
                };
                let fields = members.iter().zip(ends).map(field).collect();
                let (name, align) =
                    (own.name.as_deref().unwrap_or_default().into(), self.layouter[handle].alignment * 1u32);
                Type::Struct(Arc::new(Struct { name, size: (*span).into(), align: align.into(), fields }))
            }
            other => self.unnamed(other),
        };
        self.types.insert(handle, ty.clone());
        ty
    }

    pub(super) fn unnamed(&mut self, inner: &TypeInner) -> Type {
        match *inner {
            TypeInner::Scalar(own) | TypeInner::Atomic(own) => scalar(own),
            TypeInner::Vector { size, scalar: own } => vector(&scalar(own), size as usize),
            TypeInner::Matrix { columns, rows, scalar: own } => {
                Type::Array(Arc::new(padded(vector(&scalar(own), rows as usize))), Some(columns as u64))
            }
            TypeInner::Array { base, size, stride } => {
                let length = match size {
                    ArraySize::Constant(length) => Some(length.get().into()),
                    ArraySize::Pending(handle) => {
                        self.overridable(handle).as_int().and_then(|length| length.try_into().ok())
                    }
                    ArraySize::Dynamic => None,
                };
                Type::Array(Arc::new(self.stored(base, stride)), length)
            }
            TypeInner::Pointer { .. } | TypeInner::ValuePointer { .. } => Type::Pointer,
            TypeInner::Image { .. } | TypeInner::Sampler { .. } => Type::SIZE,
            _ => Type::Opaque,
        }
    }

    /// The type of a place with so many bytes to itself.
    fn stored(&mut self, handle: Handle<naga::Type>, room: u32) -> Type {
        match self.module.types[handle].inner {
            TypeInner::Vector { size: VectorSize::Tri, scalar } if room >= 4 * u32::from(scalar.width) => {
                padded(self.ty(handle))
            }
            _ => self.ty(handle),
        }
    }
}

fn padded(vector: Type) -> Type {
    let Type::Struct(layout) = &vector else { return vector };
    let size = layout.size.next_power_of_two();
    Type::Struct(Arc::new(Struct { size, align: size, ..Struct::clone(layout) }))
}

//! Values, and the places that references and pointers name.

use std::sync::Arc;

use naga::{AddressSpace, Expression, ImageQuery, Literal, TypeInner};
use warplens_base::Span;
use warplens_ir::{AtomicOp, Expr, ExprKind, Intrinsic, MathOp, Place, Reason, Scope, Storage, Type};

use super::arithmetic::{compose, extract};
use super::types::parts;
use super::{Id, Lowerer};
use crate::limits;

/// A constant table with more elements than this is read from memory, so that its values are not followed.
const FOLLOWED_TABLE: usize = 64;

impl Lowerer<'_> {
    pub(super) fn value(&mut self, id: Id) -> Expr {
        self.frame.consumed.insert(id);
        let (ty, span) = (self.type_of(id), self.span_of(id));
        if let Some(known) = self.frame.evaluated.get(&id) {
            return known.clone();
        }
        self.lowered_expressions += 1;
        if self.lowered_expressions > limits::EXPRESSIONS {
            let limit = format!("the shader passes the limit of {} expressions", limits::EXPRESSIONS);
            return self.unknown(Reason::limit(limit), ty, self.here);
        }
        match self.frame.expressions[id] {
            Expression::Literal(literal) => literal_value(literal, ty, span),
            Expression::Constant(handle) => Expr { span, ..self.constant(self.module.constants[handle].init) },
            Expression::Override(handle) => Expr { span, ..self.overridable(handle) },
            Expression::ZeroValue(_) => Expr::zero(ty, span),
            Expression::FunctionArgument(at) => self.frame.arguments[at as usize].clone(),
            _ if ty == Type::Pointer => Expr::address_of(self.place(id)),
            Expression::GlobalVariable(handle) => Expr::load(self.global(handle, span)),
            Expression::Load { pointer } => self.load(pointer, ty, span),
            Expression::Compose { ref components, .. } => {
                let is_vector = matches!(self.inner(id), TypeInner::Vector { .. });
                let mut fields = Vec::new();
                for &component in components {
                    fields.extend(if is_vector { self.components_of(component) } else { vec![self.value(component)] });
                }
                compose(ty, fields, span)
            }
            Expression::Splat { size, value } => {
                let value = self.value(value);
                compose(ty, vec![self.shared(value); size as usize], span)
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(vector);
                let (all, vector) =
                    (parts(&vector.ty, 4), if is_literal(&vector) { vector } else { self.shared(vector) });
                let chosen = pattern[..size as usize].iter().filter_map(|&at| all.get(at as usize));
                compose(ty, chosen.map(|(offset, ty)| extract(vector.clone(), *offset, ty, span)).collect(), span)
            }
            Expression::AccessIndex { base, index } => {
                let whole = self.value(base);
                match offset_of(&whole.ty, index) {
                    Some((offset, _)) => extract(whole, offset, &ty, span),
                    None => self.unknown("an element of an array of bindings", ty, span),
                }
            }
            Expression::Access { base, index } => self.indexed_value(base, index, ty, span),
            Expression::ArrayLength(array) => {
                self.frame.consumed.insert(array);
                let name = format!("arrayLength(&{})", self.text(self.span_of(array)));
                self.host_size(&name, span)
            }
            Expression::ImageLoad { image, coordinate, array_index, .. }
            | Expression::ImageSample { image, coordinate, array_index, .. } => {
                let operands = self.texel(image, coordinate, array_index);
                Expr::intrinsic(Intrinsic::TextureRead { is_linear: false }, operands, ty, span)
            }
            Expression::ImageQuery { query, .. } => {
                let name = self.text(span);
                if !ty.is_aggregate() || !matches!(query, ImageQuery::Size { .. }) {
                    return self.host_size(name, span);
                }
                let sides = ["x", "y", "z"].iter().take(parts(&ty, 3).len());
                let sides = sides.map(|side| self.host_size(&format!("{name}.{side}"), span)).collect();
                compose(ty, sides, span)
            }
            Expression::Unary { op, expr } => self.unary(op, expr, ty, span),
            Expression::Binary { op, left, right } => self.binary(op, left, right, ty, span),
            Expression::Select { condition, accept, reject } => self.select([condition, accept, reject], ty, span),
            Expression::Relational { fun, argument } => self.relational(fun, argument, ty, span),
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments: Vec<Id> = [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect();
                self.math(fun, &arguments, ty, span)
            }
            Expression::As { expr, .. } => {
                let operand = self.value(expr);
                self.each(vec![operand], ty, span, &|mut own, ty| Expr { span, ..own.remove(0).converted(ty) })
            }
            Expression::Bitcast { expr, .. } => {
                let operand = self.value(expr);
                let reinterpret = |mut own: Vec<Expr>, ty: &Type| match own[0].ty.is_integer() && ty.is_integer() {
                    true => own.remove(0).converted(ty),
                    false => Expr::math(MathOp::Light("bitcast".into()), own, ty.clone(), span),
                };
                self.each(vec![operand], ty, span, &reinterpret)
            }
            _ => self.unknown("an operation that is not modelled", ty, span),
        }
    }

    /// The handle of a texture, and then the coordinates in it.
    pub(super) fn texel(&mut self, image: Id, coordinate: Id, layer: Option<Id>) -> Vec<Expr> {
        let mut operands = vec![self.value(image)];
        operands.extend(self.components_of(coordinate));
        operands.extend(layer.map(|layer| self.value(layer)));
        operands
    }

    fn load(&mut self, pointer: Id, ty: Type, span: Span) -> Expr {
        if let Expression::LocalVariable(local) = self.frame.expressions[pointer]
            && let Some(value) = self.frame.short_circuits.remove(&local)
        {
            return value;
        }
        let place = Place { span, ..self.place(pointer) };
        // In global memory only a plain write can race, and nothing writes an atomic plainly.
        if self.atomic_scope(pointer) == Some(Scope::Block) {
            let operands = vec![Expr::address_of(place), Expr::zero(ty.clone(), span)];
            return Expr::intrinsic(Intrinsic::Atomic(AtomicOp::Or, Scope::Block), operands, ty, span);
        }
        resized(Expr::load(place), &ty)
    }

    /// The invocations that share an atomic, if the pointer leads to one.
    pub(super) fn atomic_scope(&self, pointer: Id) -> Option<Scope> {
        let TypeInner::Pointer { base, space } = self.inner(pointer) else { return None };
        let scope = if space == AddressSpace::WorkGroup { Scope::Block } else { Scope::Grid };
        matches!(self.module.types[base].inner, TypeInner::Atomic(_)).then_some(scope)
    }

    /// An element of an array or vector that is a value, and not in a variable.
    fn indexed_value(&mut self, base: Id, index: Id, ty: Type, span: Span) -> Expr {
        let (whole, index) = (self.value(base), self.value(index));
        let is_table = |fields: &[(u64, Expr)]| fields.len() > FOLLOWED_TABLE && is_literal(&whole);
        let place = match &whole.kind {
            _ if !whole.ty.is_aggregate() => return self.unknown("an element of an array of bindings", ty, span),
            ExprKind::Load(place) => Place::clone(place),
            ExprKind::Aggregate(fields) if is_table(fields) => {
                let name = Some(self.text(self.span_of(base))).filter(|name| name.len() < 64).unwrap_or("a table");
                let id = self.declare(name, whole.span, whole.ty.clone(), Storage::Constant);
                self.variables[id.0 as usize].read_only = true;
                self.variable(id, span)
            }
            _ => self.bind("", whole),
        };
        resized(Expr::load(as_array(place).element(index, span)), &ty)
    }

    /// What a pointer or a reference leads to.
    pub(super) fn place(&mut self, id: Id) -> Place {
        self.frame.consumed.insert(id);
        let span = self.span_of(id);
        let pointer = match self.frame.expressions[id] {
            _ if self.frame.evaluated.contains_key(&id) => self.value(id),
            Expression::GlobalVariable(handle) => return self.global(handle, span),
            Expression::LocalVariable(local) => return self.variable(self.frame.locals[local.index()], span),
            Expression::Access { base, index } => {
                let (whole, index) = (as_array(self.place(base)), self.value(index));
                return self.element_at(whole, index, span);
            }
            Expression::AccessIndex { base, index } => {
                let whole = self.place(base);
                return match offset_of(&whole.ty, index) {
                    Some((offset, ty)) if matches!(whole.ty, Type::Struct(_)) => whole.field(offset, ty, span),
                    _ => self.element_at(whole, Expr::int(index.into(), Type::UNSIGNED, span), span),
                };
            }
            Expression::FunctionArgument(_) => self.value(id),
            _ => self.unknown("a pointer that is not followed", Type::Pointer, span),
        };
        let pointee = self.inner(id).pointer_base_type();
        let ty = pointee.map_or(Type::Opaque, |pointee| match pointee.handle() {
            Some(handle) => self.ty(handle),
            None => self.unnamed(pointee.inner_with(&self.module.types)),
        });
        Place::deref(pointer, ty, span)
    }

    fn element_at(&mut self, whole: Place, index: Expr, span: Span) -> Place {
        if whole.ty.is_aggregate() {
            return whole.element(index, span);
        }
        Place::deref(self.unknown("an element of an array of bindings", Type::Pointer, span), Type::Opaque, span)
    }
}

/// A `vec3` with or without its padding. Any other value stays as it is.
pub(super) fn resized(value: Expr, ty: &Type) -> Expr {
    let span = value.span;
    match value.ty.size().zip(ty.size()) {
        Some((own, wanted)) if own > wanted => Expr::new(ExprKind::Extract(Box::new(value), 0), ty.clone(), span),
        Some((own, wanted)) if own < wanted => Expr::new(ExprKind::Aggregate(vec![(0, value)]), ty.clone(), span),
        _ => value,
    }
}

fn offset_of(ty: &Type, index: u32) -> Option<(u64, Type)> {
    match ty {
        Type::Struct(layout) => layout.fields.get(index as usize).map(|field| (field.offset, field.ty.clone())),
        Type::Array(element, _) => Some((u64::from(index) * element.size()?, Type::clone(element))),
        _ => None,
    }
}

/// A vector as an array of its components.
fn as_array(place: Place) -> Place {
    let Type::Struct(layout) = &place.ty else { return place };
    let ty = Type::Array(Arc::new(layout.fields[0].ty.clone()), Some(layout.fields.len() as u64));
    let span = place.span;
    place.field(0, ty, span)
}

/// Whether it is made of constants and built-in inputs alone.
fn is_literal(value: &Expr) -> bool {
    let mut is_literal = true;
    warplens_ir::visit::expr(value, &mut |node| is_literal &= matches!(node, warplens_ir::visit::Node::Expr(_)));
    is_literal
}

fn literal_value(literal: Literal, ty: Type, span: Span) -> Expr {
    let kind = match literal {
        Literal::F64(value) | Literal::AbstractFloat(value) => ExprKind::Float(value),
        Literal::F32(value) => ExprKind::Float(value.into()),
        Literal::F16(value) => ExprKind::Float(value.to_f64()),
        Literal::U16(value) => ExprKind::Int(value.into()),
        Literal::I16(value) => ExprKind::Int(value.into()),
        Literal::U32(value) => ExprKind::Int(value.into()),
        Literal::I32(value) => ExprKind::Int(value.into()),
        Literal::U64(value) => ExprKind::Int(value as i64),
        Literal::I64(value) | Literal::AbstractInt(value) => ExprKind::Int(value),
        Literal::Bool(value) => ExprKind::Int(value.into()),
    };
    Expr::new(kind, ty, span)
}

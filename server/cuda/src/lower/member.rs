//! Lowers what leads to a place: fields, subscripts and pointer arithmetic.

use warplens_base::Span;
use warplens_ir::{self as ir, ExprKind, Intrinsic, PlaceKind};

use super::Lowerer;
use super::place::{after, effect};
use crate::lex::symbol::{Sym, sym};
use crate::sema::env::{Entity, Env};
use crate::sema::ty::{Class, Kind, Shared, Ty};
use crate::sema::value::{Form, Value, int};
use crate::syntax::ast;

impl Lowerer<'_> {
    /// The object on the left of `.` or `->`.
    pub(super) fn object(&mut self, written: &ast::Expr, arrow: bool, env: &Env) -> Value {
        let mut object = self.expr(written, env);
        if !arrow {
            return object;
        }
        if object.ty.class().is_some() {
            object = self
                .overloaded("->", vec![object], env, written.span)
                .unwrap_or_else(|mut operands| operands.remove(0));
        }
        self.dereference(object, written.span)
    }

    /// `*this`, for a member of `class` that is named on its own.
    pub(super) fn this_object(&mut self, env: &Env, class: &Shared<Class>, span: Span) -> Value {
        match env.binding(sym!("this")) {
            Some(Entity::Local(this)) => {
                let pointer = self.local(this, span);
                self.dereference(pointer, span)
            }
            _ => self.unknown_of(
                "a member is named outside a method",
                Vec::new(),
                Ty::from(Kind::Class(class.clone())).reference(false),
                span,
            ),
        }
    }

    pub(super) fn dereference(&mut self, pointer: Value, span: Span) -> Value {
        let pointer = self.scalar_operand(pointer);
        match pointer.ty.pointee().cloned() {
            _ if matches!(pointer.ty.kind, Kind::Callable(_)) => pointer,
            Some(ty) if matches!(ty.kind, Kind::Function(_)) => pointer,
            Some(_) if matches!(pointer.ty.kind, Kind::Array(..)) => {
                self.element(pointer, int(0, ir::Type::INT, span), span)
            }
            Some(ty) => {
                let pointer = self.rvalue(pointer);
                self.deref(pointer, ty, span)
            }
            None => self.on_unknown(pointer, "*", Vec::new(), span),
        }
    }

    pub(super) fn member(&mut self, object: Value, name: Sym, env: &Env, span: Span) -> Value {
        let field = match &object.ty.kind {
            Kind::Vector(vector) => vector
                .layout
                .fields
                .iter()
                .find(|field| *field.name == *name)
                .map(|field| (field.offset, vector.element.clone())),
            Kind::Class(class) => match self.layout(class).field(name) {
                Some(field) if let Some(bits) = field.bits => {
                    return self.bit_field(object.clone(), field.offset, bits, field.ty.clone(), span);
                }
                Some(field) if field.declaration.as_ref().is_some_and(|variable| variable.bits.is_some()) => None,
                Some(field) => Some((field.offset, field.ty.clone())),
                None => match self.class_member(class, name) {
                    None | Some(Entity::Field(..)) => None,
                    Some(entity) => return self.entity_value(entity, env, span),
                },
            },
            _ => None,
        };
        match field {
            Some((offset, ty)) => self.field(object, offset, ty, span),
            None => self.on_unknown(object, &name, Vec::new(), span),
        }
    }

    /// The part of an object at an offset.
    pub(super) fn field(&mut self, object: Value, offset: u64, ty: Ty, span: Span) -> Value {
        let (ty, repr) = (ty.clone().qualified(object.ty.constant, object.ty.volatile), self.repr(&ty));
        let is_builtin = |(_, field): &(u64, ir::Expr)| {
            matches!(field.kind, ExprKind::Intrinsic(Intrinsic::Builtin(_), _) | ExprKind::Int(_))
        };
        let whole = match object.form {
            Form::Place(place) => place,
            Form::Computed(ir::Expr { kind: ExprKind::Aggregate(ref fields), .. })
                if ty.is_integer()
                    && fields.iter().all(is_builtin)
                    && let Some((_, field)) = fields.iter().find(|(at, _)| *at == offset) =>
            {
                return Value::computed(ir::Expr { span, ..field.clone() }, ty);
            }
            Form::Computed(expr) if !matches!(ty.kind, Kind::Array(..)) => {
                return self.make(ExprKind::Extract(Box::new(expr), offset), ty, span);
            }
            _ => self.materialize(object),
        };
        let place = ir::Place { kind: PlaceKind::Field(Box::new(whole), offset), ty: repr, span };
        if ty.is_reference() { self.through_reference(super::place::load(place), ty) } else { Value::place(place, ty) }
    }

    /// A place that holds the value.
    pub(super) fn materialize(&mut self, value: Value) -> ir::Place {
        if let Form::Place(place) = value.form {
            return place;
        }
        let (ty, span) = (self.repr(&value.ty), value.span);
        ir::Place { kind: PlaceKind::Deref(self.address(value).into()), ty, span }
    }

    pub(super) fn index(&mut self, array: Value, index: Value, env: &Env, span: Span) -> Value {
        let [array, index] = match array.ty.class() {
            Some(_) => match self.overloaded("[]", vec![array, index], env, span) {
                Ok(result) => return result,
                Err(operands) => super::operator::pair(operands),
            },
            None if array.ty.is_integer() && index.ty.pointee().is_some() => [index, array],
            None => [array, index],
        };
        let array = self.scalar_operand(array);
        if array.ty.pointee().is_none() {
            return self.on_unknown(array, "[]", vec![index], span);
        }
        let index = self.subscript(index);
        self.element(array, index, span)
    }

    /// An integer of at least 32 bits.
    pub(super) fn subscript(&mut self, index: Value) -> ir::Expr {
        let index = self.scalar_operand(index);
        let ty = if index.ty.is_integer() { index.ty.promoted() } else { Ty::LONG };
        self.convert(index, &ty)
    }

    pub(super) fn element(&mut self, array: Value, index: ir::Expr, span: Span) -> Value {
        let ty = array.ty.pointee().cloned().unwrap_or(Ty::VOID);
        if matches!(array.ty.kind, Kind::Array(..)) && (self.size_of(&ty).is_some() || self.is_in_registers(&array)) {
            let kind = PlaceKind::Index(Box::new(self.materialize(array)), index.into());
            return Value::place(ir::Place { kind, ty: self.repr(&ty), span }, ty);
        }
        let pointer = self.offset(array, index, 1, span);
        self.deref(pointer, ty, span)
    }

    fn is_in_registers(&self, array: &Value) -> bool {
        let Form::Place(place) = &array.form else { return false };
        place.variable().is_some_and(|id| self.is_automatic(id))
    }

    /// `pointer + index` or `pointer - index`, as `sign` says.
    pub(super) fn offset(&mut self, pointer: Value, index: ir::Expr, sign: i64, span: Span) -> ir::Expr {
        let element = pointer.ty.pointee().cloned().unwrap_or(Ty::VOID);
        let size = if element.kind == Kind::Void { Some(1) } else { self.size_of(&element) };
        let pointer = self.rvalue(pointer);
        let kind = match (size, element.element().missing()) {
            (Some(size), _) => {
                ExprKind::Offset { pointer: Box::new(pointer), index: Box::new(index), stride: sign * size as i64 }
            }
            _ if index.as_int() == Some(0) => return pointer,
            (None, Some(missing)) if missing.library => {
                let behavior = crate::models::Behavior::Opaque(ir::Effects::MEMORY);
                let moved = self.opaque(&missing.name, behavior, vec![pointer, index], Ty::VOID.pointer(), span);
                return self.rvalue(moved);
            }
            // The pointer stays within its array, however far it moves.
            (None, _) => {
                let reason = element.blamed(format!("the size of `{}` is not known", element.unqualified()));
                let gap = effect(ir::Expr::new(ExprKind::Unknown(reason, Vec::new()), ir::Type::Void, span));
                let bytes = ExprKind::Intrinsic(Intrinsic::UnknownBytes, vec![index]);
                let bytes = after(vec![gap], ir::Expr::new(bytes, self.repr(&Ty::LONG), span), span);
                ExprKind::Offset { pointer: Box::new(pointer), index: Box::new(bytes), stride: sign }
            }
        };
        ir::Expr::new(kind, ir::Type::Pointer, span)
    }
}

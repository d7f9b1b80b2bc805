//! Resolves the types that are written in the source, and enumerations.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use warplens_base::Span;
use warplens_ir as ir;

use super::Lowerer;
use super::env::{Entity, Env};
use super::known_types::{known_type, scalar_layout};
use super::ty::{Enum, Kind, Shared, Ty};
use super::value::{Form, int};
use crate::symbol::{Sym, fingerprint, sym};
use crate::syntax::ast::{self, ExprKind, TypeExpr};

/// Types wrap one another no deeper than this, however recursive the templates that build them.
const DEEPEST_TYPE: usize = 64;

fn depth(ty: &Ty) -> usize {
    std::iter::successors(Some(ty), |ty| ty.referent().pointee()).count()
}

impl Lowerer<'_> {
    pub(super) fn ty(&mut self, written: &TypeExpr, env: &Env) -> Ty {
        self.steps += 1;
        let ty = match written {
            _ if self.exhausted().is_some() => Ty::unknown(sym!("a type")),
            TypeExpr::Basic(name) => known_type(*name).unwrap_or(Ty::INT),
            TypeExpr::Named(path) => {
                let entity = self.resolve(path, env);
                self.as_type(entity).unwrap_or_else(|| Ty::unknown(path.last().name))
            }
            TypeExpr::Auto => Ty::unknown(sym!("auto")),
            TypeExpr::Unknown => Ty::unknown(sym!("a type")),
            TypeExpr::Decltype(operand) => self.decltype(operand, env),
            TypeExpr::Class(class) => self.plain_class(class, env),
            TypeExpr::Enum(enumeration) => self.enum_type(enumeration, env),
            TypeExpr::Qualified { inner, constant, volatile } => self.ty(inner, env).qualified(*constant, *volatile),
            TypeExpr::Pointer(inner) => self.ty(inner, env).pointer(),
            TypeExpr::Reference { inner, rvalue } => self.ty(inner, env).reference(*rvalue),
            TypeExpr::Array(element, length) => {
                let length = length
                    .as_ref()
                    .and_then(|length| self.integer(length, env))
                    .and_then(|length| u64::try_from(length).ok());
                Kind::Array(Arc::new(self.ty(element, env)), length).into()
            }
            TypeExpr::Function(result, parameters) => {
                let (result, parameters) = (self.ty(result, env), self.parameter_types(parameters, env).concat());
                function_type(result, parameters)
            }
        };
        if depth(&ty) > DEEPEST_TYPE { Ty::unknown(sym!("a type")) } else { ty }
    }

    pub(super) fn as_type(&mut self, entity: Entity) -> Option<Ty> {
        match entity {
            Entity::Type(ty) => Some(ty),
            Entity::Missing(missing) => Some(Kind::Unknown(missing).into()),
            Entity::ClassTemplate(..) => {
                let instantiated = self.apply(entity, Vec::new());
                self.as_type(instantiated)
            }
            _ => None,
        }
    }

    fn decltype(&mut self, operand: &ast::Expr, env: &Env) -> Ty {
        if let ExprKind::Name(path) = &operand.kind {
            match self.resolve(path, env) {
                Entity::Local(local) => return local.ty.clone(),
                Entity::Field(name, class) if let Some(field) = self.layout(&class).field(name) => {
                    return field.ty.clone();
                }
                _ => {}
            }
        }
        let value = self.expr(operand, env);
        let value = self.kernel_address(value);
        let names_object = matches!(operand.kind, ExprKind::Name(_) | ExprKind::Member { .. });
        if matches!(value.form, Form::Place(_)) && !names_object { value.ty.reference(false) } else { value.ty }
    }

    /// For each parameter its type, or those of a pack.
    pub(super) fn parameter_types(&mut self, parameters: &[Arc<ast::Variable>], env: &Env) -> Vec<Vec<Ty>> {
        let one = |this: &mut Self, parameter: &ast::Variable, env: &Env| {
            let ty = this.ty(&parameter.ty, env);
            if matches!(ty.kind, Kind::Array(..) | Kind::Function(_)) { ty.decayed() } else { ty }
        };
        let mut types = Vec::with_capacity(parameters.len());
        for parameter in parameters {
            types.push(match &parameter.pack {
                Some(names) => self
                    .pack_scopes(names, env)
                    .unwrap_or_default()
                    .iter()
                    .map(|env| one(self, parameter, env))
                    .collect(),
                None => vec![one(self, parameter, env)],
            });
        }
        types
    }

    /// The IR's type.
    pub(super) fn repr(&mut self, ty: &Ty) -> ir::Type {
        match &ty.kind {
            Kind::Array(element, length) => ir::Type::Array(Arc::new(self.repr(element)), *length),
            Kind::Class(class) => self.layout(class).repr.clone(),
            _ => scalar_layout(ty),
        }
    }

    /// The size, if it is known exactly.
    pub(super) fn size_of(&mut self, ty: &Ty) -> Option<u64> {
        let is_exact = ty.element().class().is_none_or(|class| self.layout(class).is_exact);
        self.repr(ty).size().filter(|&size| is_exact && i64::try_from(size).is_ok())
    }

    pub(super) fn enum_type(&mut self, definition: &Arc<ast::Enum>, env: &Env) -> Ty {
        let base = definition.base.as_ref().and_then(|base| self.nested(|this| this.ty(base, env)));
        let underlying = base.filter(|base| matches!(base.kind, Kind::Int { .. } | Kind::Bool)).unwrap_or(Ty::INT);
        Kind::Enum(Shared::new(definition.id, Enum { definition: definition.clone(), env: env.clone(), underlying }))
            .into()
    }

    pub(super) fn enumerator(&mut self, definition: &Arc<ast::Enum>, env: &Env, name: Sym) -> Option<Entity> {
        let position = definition.values.iter().position(|(known, _)| *known == name)?;
        self.enumerators(definition, env).get(position).cloned()
    }

    /// While they are being worked out, these are the ones before the current one.
    pub(super) fn enumerators(&mut self, definition: &Arc<ast::Enum>, env: &Env) -> &[Entity] {
        let key = fingerprint((definition.id, env.fingerprint()));
        if let Entry::Vacant(slot) = self.memo.enumerators.entry(key) {
            slot.insert(Vec::new());
            let (ty, mut scope, mut next) = (self.enum_type(definition, env), env.clone(), Some(0));
            for (name, written) in &definition.values {
                let value = match (written, next) {
                    (Some(written), _) => self.nested(|this| this.template_argument(written, &scope)),
                    (None, Some(next)) => {
                        Some(Entity::Value(Arc::new(int(next, scalar_layout(&ty), Span::default())), ty.clone()))
                    }
                    (None, None) => None,
                };
                let entity = match value {
                    // One that is too wide for an `int` widens the enumeration.
                    Some(Entity::Value(value, own))
                        if value.as_int().is_some_and(|value| i32::try_from(value).is_err()) =>
                    {
                        Entity::Value(value, own)
                    }
                    Some(value @ Entity::Value(..)) => self.as_value_of(value, &ty),
                    _ => self.symbol(*name, ty.clone()),
                };
                next = if let Entity::Value(value, _) = &entity {
                    value.as_int().map(|value| value.wrapping_add(1))
                } else {
                    None
                };
                scope = scope.bind(*name, entity.clone());
                self.memo.enumerators.entry(key).or_default().push(entity);
            }
        }
        &self.memo.enumerators[&key]
    }
}

pub fn function_type(result: Ty, parameters: Vec<Ty>) -> Ty {
    let signature = (result, parameters.iter().map(Ty::unqualified).collect::<Vec<_>>());
    Kind::Function(Shared::new(fingerprint(&signature), signature)).into()
}

//! The members of classes, and their layout in memory.

use std::sync::Arc;

use warplens_ir as ir;

use super::Lowerer;
use super::env::{Candidate, Entity, Env, Overloads};
use super::ty::{Class, Kind, Shared, Ty};
use crate::symbol::{Sym, fingerprint, sym};
use crate::syntax::ast::{self, Declared};
use crate::syntax::{Decl, Shape, Specifiers};

/// The room given to an array of unknown length, so that the fields after it do not seem to overlap it.
const UNKNOWN_ARRAY_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Field {
    /// Empty for a base, and for an anonymous struct or union.
    pub name: Sym,
    pub offset: u64,
    pub ty: Ty,
    pub declaration: Option<Arc<ast::Variable>>,
}

pub struct Layout {
    pub repr: ir::Type,
    /// The bases and then the fields, as an initializer lists them.
    pub parts: Vec<Field>,
    /// Every field that has a name, those of the bases and of anonymous members included.
    named: Vec<Field>,
    /// If not, some field's size is a guess. The offsets still tell the fields apart.
    pub is_exact: bool,
}

impl Layout {
    pub fn field(&self, name: Sym) -> Option<&Field> {
        self.named.iter().rfind(|field| field.name == name)
    }

    pub fn fields(&self) -> &[Field] {
        &self.named
    }

    fn opaque() -> Layout {
        Layout { repr: ir::Type::Opaque, parts: Vec::new(), named: Vec::new(), is_exact: false }
    }
}

pub fn members(class: &Class) -> &[Arc<Decl>] {
    class.definition.members.as_deref().unwrap_or_default()
}

impl Lowerer<'_> {
    pub(super) fn plain_class(&mut self, definition: &Arc<ast::Class>, env: &Env) -> Ty {
        let name = if definition.name.is_empty() { sym!("struct") } else { definition.name };
        let class = Class {
            name: name.name(),
            definition: definition.clone(),
            env: env.clone(),
            arguments: Vec::new(),
            template: None,
        };
        Kind::Class(Shared::new(fingerprint((definition.id, env.fingerprint())), class)).into()
    }

    pub(super) fn bases(&mut self, class: &Shared<Class>) -> Arc<[Shared<Class>]> {
        if let Some(known) = self.memo.bases.get(&class.fingerprint()) {
            return known.clone();
        }
        self.memo.bases.insert(class.fingerprint(), Arc::default());
        let written = class.definition.bases.iter();
        let bases: Arc<[_]> =
            written.filter_map(|base| self.nested(|this| this.ty(base, &class.env))?.class().cloned()).collect();
        self.memo.bases.insert(class.fingerprint(), bases.clone());
        bases
    }

    /// Whether the class is, or is built on, one from a library that is opaque by design.
    pub(super) fn has_library_base(&mut self, class: &Shared<Class>) -> bool {
        let mut bases =
            class.definition.bases.iter().filter_map(|base| self.nested(|this| this.ty(base, &class.env))?.missing());
        super::lookup::is_library(&class.env.namespace()) || bases.any(|base| base.library)
    }

    pub(super) fn class_member(&mut self, class: &Shared<Class>, name: Sym) -> Option<Entity> {
        self.steps += members(class).len() / 32;
        let decls: Vec<&Decl> =
            members(class).iter().filter(|decl| decl.names.contains(&name)).map(|decl| &**decl).collect();
        if !decls.is_empty() {
            return match self.entity(&decls, name, &Env::inside(class), Some(class))? {
                Entity::Functions(overloads) => Some(self.with_outside_definitions(class, &overloads)),
                found => Some(found),
            };
        }
        let has_in_anonymous = |decl: &Arc<Decl>| decl.names.is_empty() && declares_within(decl, name);
        if members(class).iter().any(has_in_anonymous) {
            return Some(Entity::Field(name, class.clone()));
        }
        self.bases(class).iter().find_map(|base| match base.definition.name == name {
            true => Some(Entity::Type(Kind::Class(base.clone()).into())),
            false => self.nested(|this| this.class_member(base, name))?,
        })
    }

    fn with_outside_definitions(&mut self, class: &Shared<Class>, declared: &Overloads) -> Entity {
        let mut candidates = declared.candidates.clone();
        let key = (class.env.namespace(), class.definition.name.join(declared.name));
        let is_static = candidates.iter().all(|candidate| candidate.owner.is_none());
        for indexed in self.declarations(key).filter(|indexed| indexed.decl.shape == Shape::Definition) {
            let [Declared::Function(function)] = indexed.decl.parsed() else { continue };
            let env = match &function.outer_template {
                Some((parameters, pattern)) => {
                    self.match_pattern(parameters, pattern, &class.arguments, &Env::inside(class))
                }
                None => Some(Env::inside(class)),
            };
            let owner = (!is_static).then(|| class.clone());
            candidates.extend(env.map(|env| Candidate { function: function.clone(), env, owner }));
        }
        Entity::Functions(Overloads::new(declared.name, candidates, None))
    }

    /// A class with no constructor of its own may inherit those of its base.
    pub(super) fn constructors(&mut self, class: &Shared<Class>) -> Vec<Candidate> {
        let name = class.definition.name;
        let is_constructor =
            |decl: &Arc<Decl>| decl.name() == Some(name) && matches!(decl.shape, Shape::Definition | Shape::Prototype);
        match members(class).iter().any(is_constructor).then(|| self.class_member(class, name)) {
            Some(Some(Entity::Functions(overloads))) => overloads.candidates.clone(),
            _ => {
                let inherits = |base: &&Shared<Class>| {
                    members(class)
                        .iter()
                        .any(|decl| decl.shape == Shape::Alias && decl.name() == Some(base.definition.name))
                };
                let base = self.bases(class).iter().find(inherits).cloned();
                base.and_then(|base| self.nested(|this| this.constructors(&base))).unwrap_or_default()
            }
        }
    }

    /// Where a base lies in a class. A class lies at the start of itself.
    pub(super) fn base_offset(&mut self, class: &Shared<Class>, base: &Shared<Class>) -> Option<u64> {
        if class == base {
            return Some(0);
        }
        let count = self.bases(class).len();
        let layout = (count > 0).then(|| self.layout(class))?;
        layout
            .parts
            .iter()
            .take(count)
            .find_map(|part| Some(part.offset + self.nested(|this| this.base_offset(part.ty.class()?, base))??))
    }

    pub(super) fn layout(&mut self, class: &Shared<Class>) -> Arc<Layout> {
        if let Some(known) = self.memo.layouts.get(&class.fingerprint()) {
            return known.clone();
        }
        self.memo.layouts.insert(class.fingerprint(), Arc::new(Layout::opaque()));
        let failures = self.failures;
        let layout = class.definition.members.as_ref().and_then(|_| self.nested(|this| this.lay_out(class)));
        let layout = Arc::new(layout.unwrap_or_else(Layout::opaque));
        self.failures = failures;
        self.memo.layouts.insert(class.fingerprint(), layout.clone());
        layout
    }

    fn parts(&mut self, class: &Shared<Class>, env: &Env) -> Vec<Field> {
        let part = |ty: Ty| Field { name: sym!(""), offset: 0, ty, declaration: None };
        let mut parts: Vec<Field> =
            self.bases(class).iter().map(|base| part(Kind::Class(base.clone()).into())).collect();
        let is_data = |decl: &&Arc<Decl>| {
            decl.shape == Shape::Other && !decl.is_template && !decl.specifiers.has(Specifiers::STATIC)
        };
        for decl in members(class).iter().filter(is_data) {
            for declared in decl.parsed() {
                match declared {
                    Declared::Variable(variable) => {
                        parts.push(Field {
                            name: variable.name,
                            declaration: Some(variable.clone()),
                            ..part(self.ty(&variable.ty, env))
                        });
                    }
                    Declared::Class(inner) if decl.names.is_empty() => parts.push(part(self.plain_class(inner, env))),
                    _ => {}
                }
            }
        }
        parts
    }

    fn lay_out(&mut self, class: &Shared<Class>) -> Layout {
        let (definition, env) = (&class.definition, Env::inside(class));
        let (mut parts, mut named) = (self.parts(class, &env), Vec::new());
        let bases = self.bases(class).len();
        let has_table = bases == 0 && members(class).iter().any(|decl| decl.specifiers.has(Specifiers::VIRTUAL));
        let (mut size, mut align) = if has_table { (8, 8) } else { (0_u64, 1) };
        let mut is_exact = bases == definition.bases.len();
        for (position, part) in parts.iter_mut().enumerate() {
            let (repr, declaration) = (self.repr(&part.ty), part.declaration.as_deref());
            let inner = part.ty.class().filter(|_| part.name.is_empty()).map(|inner| self.layout(inner));
            is_exact &= self.size_of(&part.ty).is_some() && declaration.is_none_or(|variable| variable.bits.is_none());
            let room = if matches!(repr, ir::Type::Array(..)) { UNKNOWN_ARRAY_BYTES } else { 8 };
            let is_empty_base = position < bases && inner.as_ref().is_some_and(|inner| inner.named.is_empty());
            let bytes = if is_empty_base { 0 } else { repr.size().unwrap_or(room) };
            let natural = if definition.is_packed { 1 } else { repr.align().unwrap_or(8) };
            let wanted = declaration
                .and_then(|variable| self.alignment(variable.align.as_deref(), &env))
                .unwrap_or(1)
                .max(natural);
            part.offset = if definition.is_union { 0 } else { size.next_multiple_of(wanted) };
            (size, align) = (size.max(part.offset.saturating_add(bytes)).min(1 << 56), align.max(wanted));
            match inner {
                Some(inner) => named.extend(
                    inner
                        .named
                        .iter()
                        .take(4096)
                        .map(|field| Field { offset: part.offset + field.offset, ..field.clone() }),
                ),
                None => named.push(part.clone()),
            }
        }
        self.steps += named.len();
        align = align.max(self.alignment(definition.align.as_ref(), &class.env).unwrap_or(1));
        let fields = named
            .iter()
            .map(|field| ir::Field { name: field.name.name(), offset: field.offset, ty: self.repr(&field.ty) })
            .collect();
        let repr = ir::Struct { name: class.name.clone(), size: size.max(1).next_multiple_of(align), align, fields };
        Layout { repr: ir::Type::Struct(Arc::new(repr)), parts, named, is_exact }
    }

    /// The value of `alignas(16)` or `alignas(float4)`.
    pub(super) fn alignment(&mut self, written: Option<&ast::Expr>, env: &Env) -> Option<u64> {
        let bytes = match self.template_argument(written?, env) {
            Entity::Type(ty) => self.repr(&ty).align()?,
            Entity::Value(value, _) => u64::try_from(value.as_int()?).ok()?,
            _ => return None,
        };
        (bytes.is_power_of_two() && bytes <= 1 << 20).then_some(bytes)
    }
}

fn declares_within(decl: &Decl, name: Sym) -> bool {
    let mut inner = decl.classes.iter().flat_map(|class| class.members.iter());
    inner.any(|member| member.names.contains(&name) || (member.names.is_empty() && declares_within(member, name)))
}

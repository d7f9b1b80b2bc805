//! Lays out classes in memory, as the Itanium C++ ABI has it and nvcc follows it on Linux.

use std::sync::Arc;

use warplens_ir as ir;

use super::env::{Entity, Env};
use super::ty::{Class, Shared, Ty};
use super::value::Bits;
use super::{Expressions, Sema};
use crate::lex::symbol::{Sym, sym};
use crate::syntax::ast::{self, Declared, Initializer, TypeExpr};
use crate::syntax::{Decl, Shape, Specifiers};

/// The room given to an array of unknown size, so that the fields after it do not seem to overlap it.
const UNKNOWN_ARRAY_BYTES: u64 = 1 << 20;
/// A field after one of unknown size starts at a multiple of this, so that no access to it seems misaligned.
const WIDEST_ACCESS: u64 = 16;
/// No offset grows past this many bits, however large the arrays.
const MOST_BITS: u64 = 1 << 59;

#[derive(Clone)]
pub struct Field {
    /// Empty for a base, and for an anonymous struct or union.
    pub name: Sym,
    pub offset: u64,
    pub ty: Ty,
    pub declaration: Option<Arc<ast::Variable>>,
    pub bits: Option<Bits>,
}

impl Field {
    pub fn nameless(ty: Ty) -> Field {
        Field { name: sym!(""), offset: 0, ty, declaration: None, bits: None }
    }
}

/// `struct { char c; double d; short s; }` has its parts at 0, 8 and 16, a size of 24 and an alignment of 8.
pub struct Layout {
    pub repr: ir::Type,
    /// The bases and then the fields, as an initializer lists them.
    pub parts: Vec<Field>,
    /// Every field that has a name, those of the bases and of anonymous members included.
    named: Vec<Field>,
    /// If not, some field's size is not known. The offsets then only tell the fields apart.
    pub is_exact: bool,
    /// It holds no data at any depth, so its type says all about it.
    pub is_empty: bool,
    /// The bytes that it takes as a base. A derived class reuses the padding at the end of one that is not plain data.
    base_size: u64,
    is_plain_data: bool,
    /// It starts with a pointer to its table of virtual functions.
    is_dynamic: bool,
}

impl Layout {
    pub fn field(&self, name: Sym) -> Option<&Field> {
        self.named.iter().rfind(|field| field.name == name)
    }

    pub fn fields(&self) -> &[Field] {
        &self.named
    }

    fn opaque() -> Layout {
        let (parts, named, is_exact, is_empty, is_plain_data, is_dynamic) = Default::default();
        Layout { repr: ir::Type::Opaque, parts, named, is_exact, is_empty, base_size: 8, is_plain_data, is_dynamic }
    }
}

/// A class in the making.
struct Placer {
    is_union: bool,
    is_packed: bool,
    /// The cap that `#pragma pack` puts on the alignment of each part.
    cap: u64,
    /// The bits that hold data so far.
    end: u64,
    /// The bytes that empty bases reach to, which may be past the data.
    size: u64,
    align: u64,
    is_exact: bool,
    /// The empty classes placed so far, with their offsets. Two objects of one class never share an address.
    empty: Vec<(u64, Shared<Class>)>,
}

impl Placer {
    fn next_bit(&self) -> u64 {
        if self.is_union { 0 } else { self.end }
    }

    /// The first offset from `from` on at which none of the empty classes that a part starts with meets its like.
    fn free_offset(&self, from: u64, align: u64, starts_with: &[Shared<Class>]) -> u64 {
        let mut offset = from.next_multiple_of(align);
        while !self.is_union && self.empty.iter().any(|(at, class)| *at == offset && starts_with.contains(class)) {
            offset += align;
        }
        offset
    }

    fn occupy(&mut self, first_bit: u64, bits: u64, align: u64) {
        self.end = self.end.max(first_bit.saturating_add(bits)).min(MOST_BITS);
        self.align = self.align.max(align);
    }

    fn place(&mut self, bytes: u64, align: u64, starts_with: &[Shared<Class>]) -> u64 {
        let offset = self.free_offset(self.next_bit().div_ceil(8), align, starts_with);
        self.occupy(8 * offset, bytes.saturating_mul(8), align);
        offset
    }

    fn place_unknown(&mut self, repr: &ir::Type) -> u64 {
        let room = repr.size().unwrap_or(if matches!(repr, ir::Type::Array(..)) { UNKNOWN_ARRAY_BYTES } else { 8 });
        let offset = self.next_bit().div_ceil(8).next_multiple_of(WIDEST_ACCESS);
        self.occupy(8 * offset, 8 * room.min(MOST_BITS).next_multiple_of(WIDEST_ACCESS), repr.align().unwrap_or(8));
        self.is_exact = false;
        offset
    }

    fn place_empty_base(&mut self, align: u64, starts_with: Vec<Shared<Class>>) -> u64 {
        let is_free = self.free_offset(0, align, &starts_with) == 0;
        let offset = if is_free { 0 } else { self.free_offset(self.end.div_ceil(8), align, &starts_with) };
        self.empty.extend(starts_with.into_iter().map(|class| (offset, class)));
        (self.size, self.align) = (self.size.max(offset + align), self.align.max(align));
        offset
    }

    /// A bit-field does not straddle a boundary of its type, unless the class is packed. It returns the first bit.
    fn place_bits(&mut self, width: u64, type_bytes: u64, is_packed: bool, is_named: bool) -> u64 {
        let (unit, mut first) = (8 * type_bytes, self.next_bit());
        if width == 0 || (!is_packed && self.cap == u64::MAX && first % unit + width > unit) {
            first = first.next_multiple_of(unit);
        }
        self.occupy(first, width, if is_named && !is_packed { type_bytes.min(self.cap) } else { 1 });
        first
    }
}

/// The narrowest aligned integer that holds some bits, as its offset and their place in it.
fn unit_around(first: u64, width: u64, signed: bool) -> Option<(u64, Bits)> {
    let bytes = [1, 2, 4, 8].into_iter().find(|bytes| first % (8 * bytes) + width <= 8 * bytes)?;
    let shift = first % (8 * bytes);
    Some(((first - shift) / 8, Bits { bytes: bytes as u8, shift: shift as u8, width: width as u8, signed }))
}

fn is_data(decl: &Decl) -> bool {
    decl.shape == Shape::Other && !decl.is_template && !decl.specifiers.has(Specifiers::STATIC.and(Specifiers::FRIEND))
}

/// Whether a member keeps its class from being plain old data, as C++03 defines that.
fn spoils_plain_data(decl: &Decl, class: Sym) -> bool {
    let is_special = decl.name().is_some_and(|name| name == class || name == "~" || name == "operator=");
    let is_field = |declared: &Declared| matches!(declared, Declared::Variable(_));
    match decl.shape {
        Shape::Definition => is_special,
        Shape::Prototype => is_special && !decl.tokens().iter().any(|token| token.is("default") || token.is("delete")),
        _ => is_data(decl) && !decl.is_public && decl.parsed().iter().any(is_field),
    }
}

impl<Out> Sema<'_, Out>
where
    Self: Expressions,
{
    pub fn layout(&mut self, class: &Shared<Class>) -> Arc<Layout> {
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
        if class.is_flat_tuple() {
            let field = |(position, element): (usize, &Entity)| Field {
                name: Sym::new(&position.to_string()),
                ..Field::nameless(if let Entity::Type(ty) = element { ty.clone() } else { Ty::nameless() })
            };
            return class.arguments.iter().enumerate().map(field).collect();
        }
        let bases = class.definition.bases.iter();
        let mut parts: Vec<Field> = bases.map(|base| Field::nameless(self.ty(base, &class.env))).collect();
        for decl in class.members().iter().filter(|decl| is_data(decl)) {
            // A member that could not be read still takes room.
            if decl.parsed().is_empty() && !decl.names.is_empty() {
                parts.push(Field::nameless(Ty::nameless()));
            }
            for declared in decl.parsed() {
                parts.push(match declared {
                    Declared::Variable(variable) => Field {
                        name: variable.name,
                        declaration: Some(variable.clone()),
                        ..Field::nameless(self.ty(&variable.ty, env))
                    },
                    Declared::Class(inner) if decl.names.is_empty() => Field::nameless(self.plain_class(inner, env)),
                    _ => continue,
                });
            }
        }
        parts
    }

    /// The empty classes among a type and the parts that start where it does.
    fn empty_at_start(&mut self, ty: &Ty) -> Vec<Shared<Class>> {
        let Some(class) = ty.element().class() else { return Vec::new() };
        let layout = self.layout(class);
        let mut found = Vec::from_iter((layout.base_size == 0).then(|| class.clone()));
        for part in layout.parts.iter().filter(|part| part.offset == 0) {
            found.extend(self.nested(|this| this.empty_at_start(&part.ty)).unwrap_or_default());
        }
        found
    }

    fn place_base(&mut self, placer: &mut Placer, base: &Ty) -> u64 {
        let Some(layout) = base.class().map(|class| self.layout(class)).filter(|layout| layout.is_exact) else {
            return placer.place_unknown(&self.repr(base));
        };
        let (align, starts_with) = (layout.repr.align().unwrap_or(1).min(placer.cap), self.empty_at_start(base));
        match layout.base_size {
            0 => placer.place_empty_base(align, starts_with),
            bytes => placer.place(bytes, align, &starts_with),
        }
    }

    /// Sets the field's offset, unless something that decides it is not known.
    fn place_field(&mut self, placer: &mut Placer, field: &mut Field, env: &Env) -> Option<()> {
        let declared = field.declaration.clone();
        let declared = declared.as_deref();
        let is_flexible = declared.is_some_and(|declared| matches!(declared.ty, TypeExpr::Array(_, None)));
        let bytes = if is_flexible { 0 } else { self.size_of(&field.ty)? };
        let has = |specifier| declared.is_some_and(|declared| declared.specifiers.has(specifier));
        let is_packed = placer.is_packed || has(Specifiers::PACKED);
        if let Some(written) = declared.and_then(|declared| declared.bits.as_deref()) {
            let width = u64::try_from(self.integer(written, env)?).ok();
            let width = width.filter(|&width| field.ty.is_integer() && width <= 8 * bytes)?;
            let first = placer.place_bits(width, bytes, is_packed, !field.name.is_empty());
            let unit = unit_around(first, width, matches!(self.repr(&field.ty), ir::Type::Int { signed: true, .. }));
            (field.offset, field.bits) = (unit.map_or(first / 8, |(offset, _)| offset), unit.map(|(_, bits)| bits));
            return Some(());
        }
        let natural = if is_packed { 1 } else { self.align_of(&field.ty)? };
        let wanted = self.alignment(declared.map_or(&[], |declared| &declared.align), env)?;
        let align = natural.max(wanted).min(placer.cap);
        if let Some(class) = field.ty.class().filter(|_| has(Specifiers::MAY_OVERLAP)) {
            // A model's class that holds no data stands for an empty one.
            let layout = self.layout(class);
            if layout.base_size == 0 || layout.is_empty && class.definition.span.is_in_model() {
                field.offset = placer.place_empty_base(align, self.empty_at_start(&field.ty));
                return Some(());
            }
            placer.is_exact &= layout.base_size == bytes;
        }
        let starts_with = if placer.empty.is_empty() { Vec::new() } else { self.empty_at_start(&field.ty) };
        field.offset = placer.place(bytes, align, &starts_with);
        Some(())
    }

    fn lay_out(&mut self, class: &Shared<Class>) -> Layout {
        let (definition, env) = (&class.definition, Env::inside(class));
        let mut parts = self.parts(class, &env);
        let wanted = self.alignment(&definition.align, &class.env);
        let mut placer = Placer {
            is_union: definition.is_union,
            is_packed: definition.is_packed,
            cap: definition.pack.unwrap_or(u64::MAX),
            end: 0,
            size: 0,
            align: wanted.unwrap_or(1),
            is_exact: wanted.is_some() && !definition.has_virtual_base,
            empty: Vec::new(),
        };
        let (bases, fields) = parts.split_at_mut(definition.bases.len());
        // The first base that has a table comes first, and shares its pointer.
        let primary = bases.iter().position(|base| base.ty.class().is_some_and(|base| self.layout(base).is_dynamic));
        let is_dynamic =
            primary.is_some() || class.members().iter().any(|decl| decl.specifiers.has(Specifiers::VIRTUAL));
        if is_dynamic && primary.is_none() {
            placer.place(8, placer.cap.min(8), &[]);
        }
        for position in primary.into_iter().chain((0..bases.len()).filter(|&position| Some(position) != primary)) {
            bases[position].offset = self.place_base(&mut placer, &bases[position].ty);
        }
        for field in &mut *fields {
            if self.place_field(&mut placer, field, &env).is_none() {
                field.offset = placer.place_unknown(&self.repr(&field.ty));
            }
        }
        let is_plain_data = bases.is_empty()
            && !is_dynamic
            && fields.iter().all(|field| self.is_plain_data(field))
            && !class.members().iter().any(|decl| spoils_plain_data(decl, definition.name));
        // A bit-field without a name is padding, which an initializer passes over.
        parts.retain(|part| !part.name.is_empty() || part.declaration.is_none());
        let named = self.named_fields(&parts);
        let data = placer.end.div_ceil(8);
        let size = data.max(placer.size).max(1).next_multiple_of(placer.align);
        let repr = ir::Struct { name: class.name.clone(), size, align: placer.align, fields: self.ir_fields(&named) };
        let base_size = if is_plain_data && data > 0 { size } else { data };
        let (repr, is_exact) = (ir::Type::Struct(Arc::new(repr)), placer.is_exact);
        let is_empty = is_exact && !is_dynamic && parts.iter().all(|part| self.is_empty(&part.ty));
        Layout { repr, parts, named, is_exact, is_empty, base_size, is_plain_data, is_dynamic }
    }

    pub fn is_empty(&mut self, ty: &Ty) -> bool {
        ty.class().is_some_and(|class| self.layout(class).is_empty)
    }

    fn is_plain_data(&mut self, field: &Field) -> bool {
        !field.ty.is_reference()
            && field.declaration.as_ref().is_none_or(|declared| matches!(declared.initializer, Initializer::None))
            && field.ty.element().class().is_none_or(|class| self.layout(class).is_plain_data)
    }

    fn named_fields(&mut self, parts: &[Field]) -> Vec<Field> {
        let mut named = Vec::new();
        for part in parts {
            match part.ty.class().filter(|_| part.name.is_empty()).map(|inner| self.layout(inner)) {
                Some(inner) => {
                    let moved = |field: &Field| Field { offset: part.offset + field.offset, ..field.clone() };
                    named.extend(inner.named.iter().take(4096).map(moved));
                }
                None => named.extend((!part.name.is_empty()).then(|| part.clone())),
            }
        }
        self.steps += named.len();
        named
    }

    fn ir_fields(&mut self, named: &[Field]) -> Vec<ir::Field> {
        let stored = |field: &Field| ir::Field {
            name: field.name.name(),
            offset: field.offset,
            ty: self.repr(&field.bits.map_or_else(|| field.ty.clone(), Bits::unit)),
        };
        named.iter().map(stored).collect()
    }
}

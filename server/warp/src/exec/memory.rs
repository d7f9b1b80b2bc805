//! Addresses: which variable or buffer a pointer leads to, and the loads and stores through it.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{AtomicOp, ExprKind, Intrinsic, Name, Place, PlaceKind, Storage, Struct, Type, VarId};

use super::locals::{Region, size_of};
use super::{Machine, Value};
use crate::facts::{AccessKind, Space};
use crate::sym::{BASE_ALIGN, Deps, Node, Sym, Tag, UNBOUNDED, Var, gcd};
use crate::trace::{AccessEvent, Buffer, EventKind, Origin};

#[derive(Clone, Copy)]
pub(super) enum Target {
    Local(VarId, Sym),
    Buffer(u32, Sym),
    /// One of two addresses, by a condition.
    Either(Sym, Sym, Sym),
    Nowhere,
}

#[derive(Clone, Copy)]
pub(super) struct Location {
    pub target: Target,
    region: Region,
    volatile: bool,
    in_vector: bool,
    part: Part,
    scratch: bool,
    /// The variable through which the source reaches it.
    via: Option<VarId>,
}

/// What an access is a part of.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    /// An `ldmatrix` or `stmatrix`.
    MatrixRow,
    /// A wmma load that becomes one.
    FragmentRow,
    /// Any other wmma load or store.
    Fragment,
}

impl Location {
    fn new(target: Target, volatile: bool, via: Option<VarId>) -> Location {
        Location { target, region: None, volatile, in_vector: false, part: Part::Whole, scratch: false, via }
    }

    pub fn through(self, via: Option<VarId>) -> Location {
        Location { via, ..self }
    }

    pub fn of(self, part: Part) -> Location {
        Location { part, ..self }
    }
}

impl Machine<'_> {
    pub(super) fn new_buffer(&mut self, name: Name, space: Space, variable: Option<VarId>) -> u32 {
        let restrict = variable.is_some_and(|id| self.program.variable(id).restrict);
        let (size, allocation, dynamic, escaped, version) = (None, None, false, false, 0);
        self.trace.buffers.push(Buffer {
            name,
            space,
            variable,
            size,
            dynamic,
            restrict,
            allocation,
            escaped,
            measured: false,
            opaque: false,
            holds_scratch: false,
            version,
        });
        self.trace.buffers.len() as u32 - 1
    }

    pub(super) fn buffer_address(&mut self, id: u32, offset: Sym) -> Sym {
        let base = self.trace.arena.var(Var::Base(id), Deps::POINTER, (0, UNBOUNDED));
        self.trace.arena.add_scaled(offset, base, BASE_ALIGN)
    }

    pub(super) fn variable_target(&mut self, id: VarId) -> Target {
        let variable = self.program.variable(id);
        let space = match variable.storage {
            Storage::Shared | Storage::DynamicShared => Space::Shared,
            Storage::Constant if self.host.is_none() => Space::Constant,
            Storage::Global if self.host.is_none() && (variable.initializer.is_none() || !is_small(&variable.ty)) => {
                Space::Global
            }
            _ => {
                // It may be managed memory, in which a kernel leaves its result.
                if variable.storage == Storage::Global && variable.initializer.is_none() {
                    self.note_host_work();
                }
                if self.locals[id.0 as usize].declared == 0 && variable.storage != Storage::Local {
                    self.initialize_static(id);
                }
                return Target::Local(id, Sym::ZERO);
            }
        };
        if let Some(&buffer) = self.variable_buffers.get(&id) {
            return Target::Buffer(buffer, Sym::ZERO);
        }
        let dynamic = variable.storage == Storage::DynamicShared;
        let existing = self.trace.buffers.iter().position(|buffer| dynamic && buffer.dynamic);
        let buffer = existing.map_or_else(|| self.new_buffer(variable.name.clone(), space, Some(id)), |at| at as u32);
        self.trace.buffers[buffer as usize].size = variable.ty.size().filter(|_| !dynamic);
        self.trace.buffers[buffer as usize].dynamic = dynamic;
        self.trace.shared_variables.extend((space == Space::Shared).then_some(id));
        self.variable_buffers.insert(id, buffer);
        Target::Buffer(buffer, Sym::ZERO)
    }

    /// Gives a variable of static duration its value, as if that had happened before everything else.
    fn initialize_static(&mut self, id: VarId) {
        let variable = self.program.variable(id);
        let saved = (std::mem::take(&mut self.context), std::mem::take(&mut self.probing), self.declarations);
        let unknown = self.trace.arena.unknown("a global variable", &[]);
        self.trace.arena.set_name(unknown, variable.name.clone());
        self.declare(id, Some(Value::Scalar(unknown)));
        if let Some(initializer) = &variable.initializer {
            let value = self.eval(initializer);
            self.declare(id, Some(value));
        }
        self.locals[id.0 as usize].declared = 1;
        (self.context, self.probing, self.declarations) = saved;
    }

    pub(super) fn locate(&mut self, place: &Place) -> Location {
        match &place.kind {
            PlaceKind::Var(id) => {
                let variable = self.program.variable(*id);
                let volatile = variable.volatile && variable.ty != Type::Pointer;
                Location::new(self.variable_target(*id), volatile, Some(*id))
            }
            PlaceKind::Deref(pointer) => {
                let via = pointer_variable(pointer);
                let address = self.eval_scalar(pointer);
                let volatile = via.is_some_and(|id| self.program.variable(id).volatile);
                Location { scratch: is_scratch(pointer), ..Location::new(self.resolve(address, via), volatile, via) }
            }
            PlaceKind::Field(whole, offset) => {
                let (location, offset) = (self.locate(whole), self.trace.arena.int(*offset as i64));
                let in_vector = location.in_vector || whole.ty.align() > place.ty.size();
                Location { target: self.shift(location.target, offset), in_vector, ..location }
            }
            PlaceKind::Index(array, index) => {
                let mut location = self.locate(array);
                if let Target::Local(_, start) = location.target
                    && let Some(start @ 0..UNBOUNDED) = self.trace.arena.as_int(start)
                {
                    location.region = Some((start, start + size_of(&array.ty)));
                }
                let (index, stride) = (self.eval_scalar(index), self.stride_of(&place.ty));
                let offset = self.trace.arena.mul(index, stride);
                Location { target: self.shift(location.target, offset), ..location }
            }
        }
    }

    fn stride_of(&mut self, ty: &Type) -> Sym {
        match ty.size() {
            Some(size) => self.trace.arena.int(size as i64),
            None => self.symbol(&"the size of an element".into()),
        }
    }

    fn shift(&mut self, target: Target, by: Sym) -> Target {
        let arena = &mut self.trace.arena;
        match target {
            Target::Local(id, offset) => Target::Local(id, arena.add(offset, by)),
            Target::Buffer(id, offset) => Target::Buffer(id, arena.add(offset, by)),
            Target::Either(condition, yes, no) => Target::Either(condition, arena.add(yes, by), arena.add(no, by)),
            Target::Nowhere => Target::Nowhere,
        }
    }

    pub(super) fn address(&mut self, target: Target) -> Sym {
        match target {
            Target::Local(id, offset) => {
                let base = self.trace.arena.var(Var::Local(id.0), Deps::POINTER, (1, UNBOUNDED));
                self.trace.arena.add_scaled(offset, base, BASE_ALIGN)
            }
            Target::Buffer(id, offset) => self.buffer_address(id, offset),
            Target::Either(condition, yes, no) => self.trace.arena.select(condition, yes, no),
            Target::Nowhere => Sym::ZERO,
        }
    }

    /// What an address leads to, if its base is known.
    pub(super) fn resolve_known(&mut self, address: Sym) -> Option<Target> {
        let arena = &mut self.trace.arena;
        let terms = arena.terms(address).1;
        let mut pointers = terms.iter().filter(|term| arena.has(term.0, Deps::POINTER));
        let (&(base, by), None) = (pointers.next()?, pointers.next()) else { return None };
        let offset = arena.add_scaled(address, base, by.wrapping_neg());
        match (arena.node(base).clone(), by) {
            (Node::Var(Var::Base(id)), BASE_ALIGN) => Some(Target::Buffer(id, offset)),
            (Node::Var(Var::Local(id)), BASE_ALIGN) => Some(Target::Local(VarId(id), offset)),
            (Node::Select(condition, yes, no), 1) => {
                // A null arm stays null whatever is added to it.
                let [yes, no] = [yes, no].map(|arm| if arm == Sym::ZERO { arm } else { arena.add(arm, offset) });
                Some(Target::Either(condition, yes, no))
            }
            _ => None,
        }
    }

    /// What an address leads to. A pointer that was loaded, or not understood, gets a buffer of its own.
    pub(super) fn resolve(&mut self, address: Sym, via: Option<VarId>) -> Target {
        if let Some(target) = self.resolve_known(address) {
            return target;
        }
        let arena = &self.trace.arena;
        let terms = arena.terms(address).1;
        let is_source = |term: &&(Sym, i64)| term.1 == 1 && arena.has(term.0, Deps::FREE);
        let Some(&(source, _)) = terms.iter().find(is_source) else { return Target::Nowhere };
        let known = self.pointer_buffers.get(&source).copied();
        let buffer = known.unwrap_or_else(|| {
            let name = via.map(|id| self.program.variable(id).name.clone()).filter(|name| !name.is_empty());
            let name = self.trace.arena.name(source).cloned().or(name).unwrap_or_else(|| "memory".into());
            self.new_buffer(name, Space::Global, None)
        });
        self.pointer_buffers.insert(source, buffer);
        if self.host.is_some() {
            return Target::Buffer(buffer, self.trace.arena.sub(address, source));
        }
        if !self.trace.arena.has(source, Deps::UNKNOWN | Deps::POINTER) {
            return Target::Buffer(buffer, address);
        }
        // It may lead to any memory at all, so nothing about the access is claimed, and it may hide a hand-over.
        self.trace.inexact = true;
        self.trace.buffers[buffer as usize].opaque |=
            !self.trace.arena.mentioned_among(source, &self.opaque_results, |&result| result).is_empty();
        Target::Buffer(buffer, self.unknown("a pointer that could not be followed"))
    }

    pub(super) fn at(&mut self, address: Sym) -> Location {
        Location::new(self.resolve(address, None), false, None)
    }

    /// Runs `action` on each address that a choice between pointers may give, under its condition.
    fn each_arm(
        &mut self,
        location: Location,
        (condition, yes, no): (Sym, Sym, Sym),
        span: Span,
        mut action: impl FnMut(&mut Self, Location) -> Option<Value>,
    ) -> [Option<Value>; 2] {
        [(condition, yes), (self.trace.arena.not(condition), no)].map(|(condition, address)| {
            let outer = self.context.clone();
            self.assume(condition, Origin::Branch, span);
            let target = self.resolve(address, location.via);
            let runs = self.reachable() && self.step() && !matches!(target, Target::Nowhere);
            let value = if runs { action(self, Location { target, ..location }) } else { None };
            self.context = outer;
            value
        })
    }

    pub(super) fn load(&mut self, location: Location, ty: &Type, span: Span) -> Value {
        match location.target {
            Target::Local(id, offset) => self.read_local(id, offset, ty, location.region, span),
            Target::Buffer(id, offset) => {
                let (buffer, mut key) = (&self.trace.buffers[id as usize], Vec::new());
                let tag = Tag::Load(buffer.version);
                // Shared memory is rewritten from iteration to iteration, by threads whose stores may come later in the text.
                if buffer.space == Space::Shared || location.volatile {
                    key = self.counters();
                }
                key.insert(0, self.buffer_address(id, offset));
                let value = self.trace.arena.opaque(tag, &key);
                if let Some(variable) = location.via.filter(|_| offset == Sym::ZERO).map(|id| self.program.variable(id))
                    && variable.storage != Storage::Local
                    && variable.ty == *ty
                {
                    self.trace.arena.set_name(value, variable.name.clone());
                }
                self.polled.extend((location.volatile && self.probing > 0).then_some(value));
                self.record(location, AccessKind::Load, ty, value, None, span);
                Value::Scalar(value)
            }
            Target::Either(condition, yes, no) => {
                match self.each_arm(location, (condition, yes, no), span, |this, arm| Some(this.load(arm, ty, span))) {
                    [Some(yes), Some(no)] => self.choose(condition, yes, no, ty),
                    [yes, no] => yes.or(no).unwrap_or(Value::Scalar(Sym::ZERO)),
                }
            }
            Target::Nowhere => Value::Scalar(self.unknown("a pointer that could not be followed")),
        }
    }

    pub(super) fn store(&mut self, location: Location, ty: &Type, value: Value, atomic: Option<AtomicOp>, span: Span) {
        match location.target {
            Target::Local(id, offset) => self.write_local(id, offset, ty, value, location.region, span),
            Target::Buffer(id, _) => {
                let kind = if atomic.is_some() { AccessKind::Atomic } else { AccessKind::Store };
                let value = self.scalar(value);
                if *ty == Type::Pointer && self.host.is_none() {
                    self.escape(value, "a stored pointer");
                }
                self.measure(value);
                self.record(location, kind, ty, value, atomic, span);
                self.invalidate(id);
            }
            Target::Either(condition, yes, no) => {
                self.each_arm(location, (condition, yes, no), span, |this, arm| {
                    this.store(arm, ty, value.clone(), atomic, span);
                    None
                });
            }
            Target::Nowhere => {}
        }
    }

    /// Later loads from the buffer may give other values than earlier ones.
    pub(super) fn invalidate(&mut self, buffer: u32) {
        self.versions += 1;
        self.trace.buffers[buffer as usize].version = self.versions;
    }

    pub(super) fn invalidate_shared(&mut self) {
        for id in 0..self.trace.buffers.len() {
            if self.trace.buffers[id].space == Space::Shared {
                self.invalidate(id as u32);
            }
        }
    }

    fn record(&mut self, at: Location, kind: AccessKind, ty: &Type, value: Sym, atomic: Option<AtomicOp>, span: Span) {
        let Target::Buffer(buffer, offset) = at.target else { return };
        self.work += 4.0;
        let (volatile, in_vector, guessed_size) = (at.volatile, at.in_vector, ty.size().is_none());
        let via = at.via.map(|id| self.operand_sources.get(&id).copied().unwrap_or(id));
        let named = via.map(|id| self.program.variable(id)).filter(|variable| !variable.span.is_built_in());
        let alias = named
            .filter(|variable| self.trace.buffers[buffer as usize].dynamic && !variable.name.contains(' '))
            .filter(|variable| variable.ty == Type::Pointer && !variable.name.is_empty() || variable.ty.is_aggregate())
            .map(|variable| variable.name.clone());
        let access = AccessEvent {
            buffer,
            alias,
            offset,
            kind,
            ty: self.as_compiled(buffer, offset, ty),
            value,
            atomic,
            volatile,
            asynchronous: false,
            in_vector,
            is_matrix_row: matches!(at.part, Part::MatrixRow | Part::FragmentRow),
            in_fragment: matches!(at.part, Part::Fragment | Part::FragmentRow),
            scratch: at.scratch,
            guessed_size,
        };
        self.emit(EventKind::Access(access), span);
    }

    /// The compiler lays out shared memory itself, so it moves a struct there in pieces as wide as the offset allows.
    fn as_compiled(&self, buffer: u32, offset: Sym, ty: &Type) -> Type {
        let (Type::Struct(layout), Space::Shared) = (ty, self.trace.buffers[buffer as usize].space) else {
            return ty.clone();
        };
        match gcd(gcd(self.trace.arena.divisor(offset), layout.size as i64), 16) as u64 {
            align if align > layout.align => Type::Struct(Arc::new(Struct { align, ..Struct::clone(layout) })),
            _ => ty.clone(),
        }
    }

    /// Code that is not followed got hold of this value, and may read or change whatever it points to.
    pub(super) fn escape(&mut self, value: Sym, reason: &str) {
        let (mut pending, mut reached) = (vec![value], Vec::new());
        while let Some(value) = pending.pop() {
            match self.resolve_known(value) {
                Some(Target::Local(id, offset)) if !reached.contains(&id) => {
                    // A pointer to one field leaves the fields before it alone.
                    let from = self.trace.arena.as_int(offset).unwrap_or(0);
                    let held = self.locals[id.0 as usize].cells.iter().map(|cell| cell.value);
                    pending.extend(held.filter(|&held| self.trace.arena.has(held, Deps::POINTER)));
                    reached.push(id);
                    self.forget(id, from, reason);
                }
                Some(Target::Either(_, yes, no)) if self.step() => pending.extend([yes, no]),
                _ => self.escape_buffers(value),
            }
        }
    }

    fn escape_buffers(&mut self, value: Sym) {
        for id in self.buffers_in(value) {
            self.trace.buffers[id as usize].escaped = true;
            self.invalidate(id);
        }
    }

    /// Notes that the addresses in this value serve as numbers, so that the layout of their arrays may show.
    pub(super) fn measure(&mut self, value: Sym) {
        if self.trace.arena.has(value, Deps::POINTER) {
            self.buffers_in(value).into_iter().for_each(|id| self.trace.buffers[id as usize].measured = true);
        }
    }

    fn buffers_in(&self, value: Sym) -> Vec<u32> {
        let (arena, mut reached) = (&self.trace.arena, Vec::new());
        arena.walk(value, |part| {
            if let Node::Var(Var::Base(id)) = arena.node(part) {
                reached.push(*id);
            }
            arena.has(part, Deps::POINTER)
        });
        reached
    }
}

/// A constant this small is folded into the code, and never loaded.
fn is_small(ty: &Type) -> bool {
    !matches!(ty, Type::Array(..)) && ty.size().is_some_and(|size| size <= 32)
}

/// Whether a pointer expression starts from [`Intrinsic::Scratch`].
fn is_scratch(pointer: &warplens_ir::Expr) -> bool {
    match &pointer.kind {
        ExprKind::Offset { pointer, .. } | ExprKind::Cast(pointer) => is_scratch(pointer),
        other => matches!(other, ExprKind::Intrinsic(Intrinsic::Scratch, _)),
    }
}

/// The variable that a pointer expression starts from.
pub(super) fn pointer_variable(pointer: &warplens_ir::Expr) -> Option<VarId> {
    match &pointer.kind {
        ExprKind::Load(place) | ExprKind::AddressOf(place) | ExprKind::Update { place, .. } => match &place.kind {
            PlaceKind::Deref(inner) => pointer_variable(inner),
            _ => place.variable(),
        },
        ExprKind::Offset { pointer, .. } | ExprKind::Cast(pointer) => pointer_variable(pointer),
        ExprKind::Intrinsic(Intrinsic::SharedAddress, address) => pointer_variable(address.first()?),
        _ => None,
    }
}

//! The operations of the tensor cores, which the lanes of a warp carry out together.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{Precision, Struct, Type, VarId};

use super::memory::{Location, Part};
use super::{Machine, Value};
use crate::sym::Sym;
use crate::trace::{EventKind, Origin};

/// An address, and the variable through which the source reaches it.
type Address = (Sym, Option<VarId>);

impl Machine<'_> {
    pub(super) fn matrix_load(&mut self, rows: u8, (address, via): Address, part: Part, span: Span) -> Sym {
        let row = self.on_rows(rows, address, span, |this, at, ty| this.load(at.of(part).through(via), ty, span));
        let row = row.map_or(Sym::ZERO, |row| self.scalar(row));
        self.fragment(&[row])
    }

    pub(super) fn matrix_store(&mut self, rows: u8, (address, via): Address, registers: &[Sym], span: Span) {
        let row = Value::Scalar(self.fragment(registers));
        self.on_rows(rows, address, span, |this, at, ty| {
            this.store(at.of(Part::MatrixRow).through(via), ty, row, None, span)
        });
    }

    pub(super) fn matrix_product(
        &mut self,
        precision: Precision,
        operations: Sym,
        operands: &[Sym],
        span: Span,
    ) -> Sym {
        self.trace.tensor_cores = true;
        self.work += 2.0;
        self.join_lanes(span);
        match self.trace.arena.as_int(operations).and_then(|count| u32::try_from(count).ok()) {
            Some(count) => self.count_product(precision, count, span),
            None => self.trace.has_uncounted_products = true,
        }
        self.fragment(operands)
    }

    /// No lane has an address, and the wavefronts are not documented, so the read is no event.
    pub(super) fn matrix_descriptor(&mut self, descriptor: Sym, span: Span) -> Sym {
        self.leave_races_unchecked("races on a matrix that a product reads by its descriptor are not checked", span);
        self.escape_shared_memory();
        descriptor
    }

    /// A lane's share of a matrix that the warp makes of these values.
    pub(super) fn fragment(&mut self, sources: &[Sym]) -> Sym {
        let key: smallvec::SmallVec<[Sym; 16]> = sources.iter().copied().chain([self.thread]).collect();
        self.trace.arena.function("a matrix fragment", &key)
    }

    /// The lanes wait for each other. A run of such waits is one event.
    pub(super) fn join_lanes(&mut self, span: Span) {
        let last = self.trace.events.last();
        if !last
            .is_some_and(|last| matches!(last.kind, EventKind::Exchange) && Arc::ptr_eq(&last.context, &self.context))
        {
            self.emit(EventKind::Exchange, span);
        }
    }

    /// Each of the first `rows` lanes gives the address of 16 bytes. What the other lanes give is ignored.
    fn on_rows<T>(
        &mut self,
        rows: u8,
        address: Sym,
        span: Span,
        action: impl FnOnce(&mut Self, Location, &Type) -> T,
    ) -> Option<T> {
        self.join_lanes(span);
        let (outer, lane, rows) = (self.context.clone(), self.lane(), self.trace.arena.int(rows.into()));
        let gives_row = self.trace.arena.less(lane, rows);
        self.assume(gives_row, Origin::Branch, span);
        let result = self.reachable().then(|| {
            let at = self.at(address);
            action(self, at, &piece(16))
        });
        self.context = outer;
        self.join_lanes(span);
        result
    }
}

/// So many bytes, which move as one.
pub(super) fn piece(bytes: u64) -> Type {
    Type::Struct(Arc::new(Struct { name: "part of a matrix".into(), size: bytes, align: bytes, fields: Vec::new() }))
}

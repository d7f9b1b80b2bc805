//! The contents of local variables: values at byte offsets, so that scalars, structs and arrays work alike.

use warplens_base::Span;
use warplens_ir::{Type, VarId};

use super::cells::{Cell, Cells};
use super::{Machine, Value};
use crate::facts::AccessKind;
use crate::sym::{Deps, Node, Sym, Tag, UNBOUNDED};
use crate::trace::LocalIndexing;

/// A variable with more distinct values than this keeps only what they may vary with.
const MAX_CELLS: usize = 300;
/// A table up to this long can be read at a run-time index.
const MAX_TABLE: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Local {
    /// Bytes that no cell covers were never written.
    pub cells: Cells,
    /// How many guards were in force at its declaration. Writes are predicated on the later ones only.
    pub guards: usize,
    /// Orders declarations, so that a loop can tell its own variables from those around it. 0 if never declared.
    pub declared: u32,
}

/// The bytes of a variable that an index is known to stay within.
pub(super) type Region = Option<(i64, i64)>;

pub(super) fn size_of(ty: &Type) -> i64 {
    ty.size().map_or(8, |size| size.clamp(1, 1 << 40) as i64)
}

impl Machine<'_> {
    pub(super) fn declare(&mut self, id: VarId, value: Option<Value>) {
        self.declarations += 1;
        let size = size_of(&self.program.variable(id).ty);
        let cells = match value {
            Some(Value::Cells(cells)) => cells,
            Some(Value::Scalar(value)) => Cells::One(Cell { offset: 0, size, value }),
            None => Cells::Empty,
        };
        self.replace(id, Local { cells, guards: self.context.guards.len(), declared: self.declarations });
    }

    pub(super) fn replace(&mut self, id: VarId, local: Local) {
        let old = std::mem::replace(&mut self.locals[id.0 as usize], local);
        if self.probing > 0 {
            self.journal.push((id, old));
        }
    }

    pub(super) fn set_cells(&mut self, id: VarId, cells: Vec<Cell>) {
        self.replace(id, Local { cells: cells.into(), ..self.locals[id.0 as usize].clone() });
    }

    /// The bytes of a cell from `offset` on, as a value of their own.
    fn part(&mut self, cell: Cell, offset: i64, size: i64) -> Sym {
        let (arena, inside) = (&mut self.trace.arena, offset - cell.offset);
        if (inside, size) == (0, cell.size) {
            return cell.value;
        }
        match arena.node(cell.value).clone() {
            Node::Const(0) => Sym::ZERO,
            Node::Opaque(tag @ Tag::Load(_), arguments) => {
                let mut arguments = arguments.into_vec();
                arguments[0] = arena.add_int(arguments[0], inside);
                arena.opaque(tag, &arguments)
            }
            Node::Opaque(Tag::Part, arguments) if arguments.len() == 2 => {
                let at = arena.add_int(arguments[1], inside);
                arena.opaque(Tag::Part, &[arguments[0], at])
            }
            _ => {
                let at = arena.int(inside);
                arena.opaque(Tag::Part, &[cell.value, at])
            }
        }
    }

    /// The cells within a range of bytes, cut to it.
    fn slice(&mut self, cells: &[Cell], start: i64, end: i64) -> Vec<Cell> {
        let first = cells.partition_point(|cell| cell.end() <= start);
        let overlapping = cells[first..].iter().take_while(|cell| cell.offset < end && start < end);
        overlapping
            .map(|&cell| {
                let (offset, stop) = (cell.offset.max(start), cell.end().min(end));
                Cell { offset, size: stop - offset, value: self.part(cell, offset, stop - offset) }
            })
            .collect()
    }

    /// The value in these bytes, unless they were never written.
    pub(super) fn scalar_in(&mut self, cells: &[Cell], offset: i64, size: i64) -> Option<Sym> {
        let first = cells.get(cells.partition_point(|cell| cell.offset < offset));
        if let Some(exact) = first.filter(|cell| (cell.offset, cell.size) == (offset, size)) {
            return Some(exact.value);
        }
        let pieces = self.slice(cells, offset, offset + size);
        match pieces[..] {
            [] => None,
            [only] => Some(only.value),
            _ => Some(self.blend(&pieces, &[])),
        }
    }

    /// One value that may be made of any of these.
    fn blend(&mut self, cells: &[Cell], more: &[Sym]) -> Sym {
        let mut parts: Vec<Sym> = cells.iter().map(|cell| cell.value).chain(more.iter().copied()).collect();
        parts.sort_unstable();
        parts.dedup();
        if parts == [Sym::ZERO] { Sym::ZERO } else { self.trace.arena.blend(&parts) }
    }

    pub(super) fn scalar(&mut self, value: Value) -> Sym {
        match value {
            Value::Scalar(sym) => sym,
            Value::Cells(cells) if cells.len() == 1 => cells[0].value,
            Value::Cells(cells) => self.blend(&cells, &[]),
        }
    }

    pub(super) fn cells(&self, value: Value, size: i64) -> Cells {
        match value {
            Value::Cells(cells) => cells,
            Value::Scalar(value) => Cells::One(Cell { offset: 0, size, value }),
        }
    }

    /// A field or an element, at a constant offset.
    pub(super) fn extract(&mut self, cells: &[Cell], offset: i64, ty: &Type) -> Value {
        let size = size_of(ty);
        if ty.is_aggregate() {
            let mut inner = self.slice(cells, offset, offset + size);
            for cell in &mut inner {
                *cell = Cell { offset: cell.offset - offset, value: self.simplify(cell.value), ..*cell };
            }
            return Value::Cells(inner.into());
        }
        Value::Scalar(match self.scalar_in(cells, offset, size) {
            Some(value) => self.simplify(value),
            None => self.unknown("a variable that is not initialised"),
        })
    }

    /// Resolves the choices in a value that the guards in force have already made.
    pub(super) fn simplify(&mut self, value: Sym) -> Sym {
        self.simplify_under(value, 2)
    }

    /// A choice that is still open may hide a settled one in what it overwrote, so this looks under `open` of them.
    fn simplify_under(&mut self, value: Sym, open: u32) -> Sym {
        match self.trace.arena.node(value) {
            &Node::Select(condition, yes, no) => match self.decided(condition) {
                Some(holds) => self.simplify_under(if holds { yes } else { no }, open),
                None if open == 0 => value,
                None => {
                    let mut parts = self.trace.arena.conjuncts(condition);
                    parts.retain(|part| self.decided(*part) != Some(true));
                    let (rest, simpler) = (self.trace.arena.all(&parts), self.simplify_under(no, open - 1));
                    if (rest, simpler) == (condition, no) { value } else { self.trace.arena.select(rest, yes, simpler) }
                }
            },
            Node::Sum(_, terms)
                if terms.iter().any(|term| matches!(self.trace.arena.node(term.0), Node::Select(..))) =>
            {
                let (constant, terms) = self.trace.arena.terms(value);
                let start = self.trace.arena.int(constant);
                terms.into_iter().fold(start, |total, (term, by)| {
                    let term = self.simplify_under(term, open);
                    self.trace.arena.add_scaled(total, term, by)
                })
            }
            _ => value,
        }
    }

    /// The bytes that an access at a run-time offset may touch.
    fn reach(&self, id: VarId, offset: Sym, size: i64, region: Region) -> (i64, i64) {
        let (start, end) = region.unwrap_or((0, size_of(&self.program.variable(id).ty)));
        let (low, high) = self.trace.arena.bounds(offset);
        let (low, high) = (low.max(start), high.saturating_add(size).min(end));
        if low < high { (low, high) } else { (start, end) }
    }

    pub(super) fn read_local(&mut self, id: VarId, offset: Sym, ty: &Type, region: Region, span: Span) -> Value {
        self.launch_given.read(id);
        let cells = self.locals[id.0 as usize].cells.clone();
        if let Some(offset) = self.trace.arena.as_int(offset) {
            return self.extract(&cells, offset.clamp(-UNBOUNDED, UNBOUNDED), ty);
        }
        self.note_indexing(id, offset, AccessKind::Load, ty, span);
        let size = size_of(ty);
        let (start, end) = self.reach(id, offset, size, region);
        let candidates = self.slice(&cells, start, end);
        let is_table = candidates.len() <= MAX_TABLE
            && !ty.is_float()
            && !ty.is_aggregate()
            && candidates.iter().all(|cell| cell.size == size && !self.trace.arena.has(cell.value, Deps::UNKNOWN));
        Value::Scalar(match candidates.split_last() {
            None => self.unknown("a variable that is not initialised"),
            Some((last, others)) if is_table => others.iter().rev().fold(last.value, |rest, cell| {
                let at = self.trace.arena.int(cell.offset);
                let chosen = self.trace.arena.equal(offset, at);
                self.trace.arena.select(chosen, cell.value, rest)
            }),
            Some(_) => self.blend(&candidates, &[offset]),
        })
    }

    pub(super) fn write_local(&mut self, id: VarId, offset: Sym, ty: &Type, value: Value, region: Region, span: Span) {
        let size = size_of(ty);
        if let Some(offset) = self.trace.arena.as_int(offset) {
            let cells = self.cells(value, size);
            return self.write_cells(id, offset.clamp(-UNBOUNDED, UNBOUNDED), size, &cells);
        }
        self.note_indexing(id, offset, AccessKind::Store, ty, span);
        let (start, end) = self.reach(id, offset, size, region);
        let old = self.locals[id.0 as usize].cells.clone();
        let (old, value) = (self.slice(&old, start, end), self.scalar(value));
        let mut value = self.blend(&old, &[value, if value == Sym::ZERO { value } else { offset }]);
        if value != Sym::ZERO && end - start == size {
            value = self.trace.arena.opaque(Tag::Part, &[value, Sym::ZERO]);
        }
        self.write_cells(id, start, end - start, &[Cell { offset: 0, size: end - start, value }]);
    }

    /// Overwrites `size` bytes, in the threads that the guards in force let through.
    pub(super) fn write_cells(&mut self, id: VarId, offset: i64, size: i64, new: &[Cell]) {
        let Local { cells: old, guards, declared } = self.locals[id.0 as usize].clone();
        let condition = self.guards_since(&self.context.clone(), guards);
        if let ([before], [after]) = (&old[..], new)
            && [(before.offset, before.size), (after.offset + offset, after.size)] == [(offset, size); 2]
        {
            let cells =
                Cells::One(Cell { value: self.trace.arena.select(condition, after.value, before.value), ..*before });
            return self.replace(id, Local { cells, guards, declared });
        }
        let mut cells = self.slice(&old, -2 * UNBOUNDED, offset);
        let new: Vec<Cell> = new.iter().map(|cell| Cell { offset: cell.offset + offset, ..*cell }).collect();
        if condition == Sym::TRUE {
            cells.extend(new);
        } else {
            let before = self.slice(&old, offset, offset + size);
            cells.extend(self.choose_cells(condition, &new, &before));
        }
        cells.extend(self.slice(&old, offset + size, 2 * UNBOUNDED));
        if cells.len() > MAX_CELLS {
            let size = size_of(&self.program.variable(id).ty);
            cells = vec![Cell { offset: 0, size, value: self.blend(&cells, &[]) }];
        }
        self.steps = self.steps.saturating_add(cells.len() as u32 / 16);
        self.set_cells(id, cells);
    }

    /// `condition ? yes : no`, cut wherever either side has a boundary.
    fn choose_cells(&mut self, condition: Sym, yes: &[Cell], no: &[Cell]) -> Vec<Cell> {
        let mut cuts: Vec<i64> = yes.iter().chain(no).flat_map(|cell| [cell.offset, cell.end()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let choose = |pair: &[i64]| {
            let (offset, size) = (pair[0], pair[1] - pair[0]);
            let value = match (self.scalar_in(yes, offset, size), self.scalar_in(no, offset, size)) {
                (Some(yes), Some(no)) => self.trace.arena.select(condition, yes, no),
                (yes, no) => yes.or(no)?,
            };
            Some(Cell { offset, size, value })
        };
        cuts.windows(2).filter_map(choose).collect()
    }

    pub(super) fn choose(&mut self, condition: Sym, yes: Value, no: Value, ty: &Type) -> Value {
        if let (Value::Scalar(yes), Value::Scalar(no)) = (&yes, &no) {
            return Value::Scalar(self.trace.arena.select(condition, *yes, *no));
        }
        let (yes, no) = (self.cells(yes, size_of(ty)), self.cells(no, size_of(ty)));
        Value::Cells(self.choose_cells(condition, &yes, &no).into())
    }

    /// Forgets what a variable holds, from a byte offset on.
    pub(super) fn forget(&mut self, id: VarId, from: i64, reason: &str) {
        let ty = &self.program.variable(id).ty;
        let size = size_of(ty) - from;
        if size > 0 && from >= 0 {
            let value = self.unknown(reason);
            self.write_cells(id, from, size, &[Cell { offset: 0, size, value }]);
        }
    }

    fn note_indexing(&mut self, variable: VarId, offset: Sym, kind: AccessKind, ty: &Type, span: Span) {
        if self.probing == 0 && self.host.is_none() {
            let (span, context) = (self.user_span(span), self.context.clone());
            self.trace.local_indexing.push(LocalIndexing { variable, offset, kind, ty: ty.clone(), span, context });
        }
    }
}

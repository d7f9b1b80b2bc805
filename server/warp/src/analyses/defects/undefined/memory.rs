//! Which pieces of shared memory hold a defined value.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warplens_ir::AtomicOp;

use super::Replay;
use super::taint::Taint;
use crate::analyses::search::is_settled;
use crate::eval::Evaluator;
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, gcd};
use crate::trace::{AccessEvent, Event, EventKind};

/// The bytes that are followed of dynamic shared memory whose size is not known.
const WINDOW: i64 = 16 << 10;
/// No GPU has more shared memory than this.
const LARGEST: i64 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Unwritten,
    Holds(Taint),
}

const DEFINED: Cell = Cell::Holds(None);

#[derive(Clone)]
pub(super) struct Memory {
    /// The bytes of a cell.
    unit: i64,
    length: usize,
    /// The first cells. Those after them are all as `rest`.
    cells: Vec<Cell>,
    rest: Cell,
    undefined: usize,
}

impl Memory {
    pub fn is_defined(&self) -> bool {
        self.undefined == 0
    }

    pub fn define_all(&mut self) {
        self.cells.clear();
        (self.rest, self.undefined) = (DEFINED, 0);
    }

    fn cells_at(&self, offset: i64, access: &AccessEvent) -> Range<usize> {
        let cell = |byte: i64| (byte / self.unit).clamp(0, self.length as i64) as usize;
        cell(offset)..cell(offset.saturating_add(access.size() as i64))
    }

    /// What a read gets. A struct that has one defined field counts as defined.
    fn get(&self, cells: Range<usize>) -> Cell {
        let mut all = cells.map(|at| self.cells.get(at).copied().unwrap_or(self.rest));
        all.next().filter(|_| all.all(|cell| cell != DEFINED)).unwrap_or(DEFINED)
    }

    fn set(&mut self, cells: Range<usize>, new: Cell) {
        self.cells.resize(cells.end.max(self.cells.len()), self.rest);
        for cell in &mut self.cells[cells] {
            self.undefined = self.undefined + usize::from(new != DEFINED) - usize::from(*cell != DEFINED);
            *cell = new;
        }
    }
}

fn writes(access: &AccessEvent) -> bool {
    access.kind == AccessKind::Store || matches!(access.atomic, Some(AtomicOp::Exchange | AtomicOp::CompareAndSwap))
}

/// Whether a store only changes what its element held, as `+=` does.
fn is_update(eval: &Evaluator, at: usize, store: &AccessEvent) -> bool {
    let mut earlier = eval.trace.accesses_in(at.saturating_sub(8)..at).map(|found| found.2);
    earlier.any(|load| {
        (load.kind, load.buffer, load.offset) == (AccessKind::Load, store.buffer, store.offset)
            && eval.trace.arena.mentions(store.value, load.value)
    })
}

/// The shared buffers to which some events give new values.
pub(super) fn filled_in(eval: &Evaluator, events: Range<usize>) -> Vec<u32> {
    let fills = |at: usize, access: &AccessEvent| {
        eval.trace.buffer(access).space == Space::Shared && writes(access) && !is_update(eval, at, access)
    };
    let mut buffers: Vec<u32> =
        eval.trace.accesses_in(events).filter(|found| fills(found.0, found.2)).map(|found| found.2.buffer).collect();
    buffers.sort_unstable();
    buffers.dedup();
    buffers
}

/// The shared buffers whose every write is in the trace. Under a guessed block, only those that nothing fills.
pub(super) fn followed(eval: &Evaluator) -> FxHashMap<u32, Memory> {
    let (trace, mut all) = (&*eval.trace, FxHashMap::<u32, Memory>::default());
    if trace.inexact
        || trace.hazards.orders_blocks
        || trace.events.iter().any(|event| matches!(event.kind, EventKind::BulkCopy(_)))
    {
        return all;
    }
    let mut hidden = if trace.block.is_guess() { filled_in(eval, 0..trace.events.len()) } else { Vec::new() };
    for (_, _, access) in trace.accesses().filter(|found| trace.buffer(found.2).space == Space::Shared) {
        let buffer = trace.buffer(access);
        if buffer.escaped
            || buffer.measured
            || buffer.holds_scratch
            || access.guessed_size
            || access.asynchronous
            || access.in_fragment
            || access.is_matrix_row
        {
            hidden.push(access.buffer);
        }
        let memory = all.entry(access.buffer).or_insert(Memory {
            unit: 16,
            length: 0,
            cells: Vec::new(),
            rest: Cell::Unwritten,
            undefined: 0,
        });
        memory.unit = gcd(gcd(memory.unit, access.size() as i64), trace.arena.divisor(access.offset));
        memory.length = (trace.size_of(access).unwrap_or(WINDOW).min(LARGEST) / memory.unit) as usize;
        memory.undefined = memory.length;
    }
    all.retain(|buffer, _| !hidden.contains(buffer));
    all
}

impl Replay {
    pub(super) fn access_shared(&mut self, eval: &mut Evaluator, at: usize, event: &Event, access: &AccessEvent) {
        let Some(mut memory) = self.memory.remove(&access.buffer) else { return };
        match (writes(access), is_settled(eval, access.offset)) {
            (true, true) => self.write(eval, event, access, &mut memory),
            (true, false) => memory.define_all(),
            (false, true) => self.read(eval, at, event, access, &mut memory),
            // Data may lead the update to any element.
            (false, false) if access.atomic.is_some() && memory.cells.is_empty() && memory.rest == Cell::Unwritten => {
                if eval.trace.arena.has(access.offset, Deps::DATA) {
                    memory.rest = Cell::Holds(self.new_source(at, 0, None));
                }
            }
            (false, false) => {}
        }
        self.memory.insert(access.buffer, memory);
    }

    fn write(&mut self, eval: &mut Evaluator, event: &Event, access: &AccessEvent, memory: &mut Memory) {
        let ((masks, is_exact), offsets) = (self.possible_threads(eval, event), eval.value(access.offset));
        let is_sure =
            is_exact || self.sure_threads(eval, event).is_some_and(|sure| sure == masks || eval.trace.block.is_guess());
        let taints = if is_sure { self.taints.of(eval, access.value, &mut self.steps) } else { None };
        for thread in eval.active(&masks) {
            let taint = taints.as_ref().and_then(|taints| taints[thread]);
            memory.set(memory.cells_at(offsets.at(thread), access), Cell::Holds(taint));
            self.steps += 1;
        }
    }

    /// A load, or an atomic update, which leaves an element as undefined as it was.
    fn read(&mut self, eval: &mut Evaluator, at: usize, event: &Event, access: &AccessEvent, memory: &mut Memory) {
        let Some(masks) = self.sure_threads(eval, event) else { return };
        let (offsets, mut taints) = (eval.value(access.offset), vec![None; eval.threads()]);
        for thread in eval.active(&masks) {
            let (cells, element) =
                (memory.cells_at(offsets.at(thread), access), offsets.at(thread) / access.size() as i64);
            self.steps += 1;
            taints[thread] = match memory.get(cells.clone()) {
                Cell::Holds(taint) => taint,
                Cell::Unwritten => {
                    let taint = self.new_source(at, thread, Some(element));
                    if access.atomic.is_some() {
                        memory.set(cells, Cell::Holds(taint));
                    }
                    taint
                }
            };
        }
        if access.kind == AccessKind::Load {
            self.taints.set(access.value, taints);
        }
    }
}

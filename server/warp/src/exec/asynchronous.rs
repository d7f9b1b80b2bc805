//! Asynchronous copies, their groups, and mbarriers.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{Copying, Mbarrier, Queue, Reason, Scope, SkipKind, Struct, Type};

use super::memory::Target;
use super::{Machine, Value};
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, Sym, gcd};
use crate::trace::{BulkCopy, Event, EventKind, MbarrierCall, Origin, SharedPlace};

/// The most that one thread's `cp.async` moves.
const WIDEST_PIECE: i64 = 16;
/// The least. The libraries copy narrower pieces at once.
const NARROWEST_PIECE: i64 = 4;
/// A bulk copy moves a multiple of this.
const BULK_UNIT: i64 = 16;

/// What the run has shown of its mbarriers.
#[derive(Default)]
pub(super) struct Mbarriers {
    /// The addresses of those that wait for one arrival from each thread of the block.
    of_block: Vec<Sym>,
    /// Each announcement of bytes: where it stands among the events, its barrier, and the bytes.
    expected: Vec<(usize, Option<SharedPlace>, Sym)>,
}

impl Machine<'_> {
    pub(super) fn copy(&mut self, which: Copying, arguments: &[Sym], span: Span) -> Sym {
        match (which, arguments) {
            (Copying::Piece, &[to, from, bytes, ref read @ ..]) => self.copy_piece(to, from, bytes, read.first(), span),
            (Copying::Width, _) => return self.widest_piece(arguments),
            (Copying::Bulk, &[to, from, bytes, ref barrier @ ..]) => {
                let global = if barrier.is_empty() { to } else { from };
                let global = Some(global).filter(|&global| self.shared_place(global).is_none());
                self.copy_in_bulk([Some(to), Some(from)], global, Some(bytes), barrier.first().copied(), span);
            }
            (Copying::TensorLoad, &[to, barrier, bytes, ref place @ ..]) => {
                let global = Some(self.trace.arena.function("a tensor map", place));
                self.copy_in_bulk([Some(to), None], global, (bytes != Sym::ZERO).then_some(bytes), Some(barrier), span);
            }
            (Copying::TensorStore, &[from, bytes, ref place @ ..]) => {
                let global = Some(self.trace.arena.function("a tensor map", place));
                self.copy_in_bulk([None, Some(from)], global, (bytes != Sym::ZERO).then_some(bytes), None, span);
            }
            _ => self.leave_copy_opaque("its operands are", arguments, span),
        }
        Sym::ZERO
    }

    /// A load, where any bytes are read, and a store that may land at any time up to the wait that covers it.
    fn copy_piece(&mut self, to: Sym, from: Sym, bytes: Sym, read: Option<&Sym>, span: Span) {
        let Some(size @ (1 | 2 | 4 | 8 | 16)) = self.trace.arena.as_int(bytes) else {
            return self.leave_copy_opaque("its size is", &[to, from], span);
        };
        let piece =
            Struct { name: format!("{size} bytes").into(), size: size as u64, align: size as u64, fields: Vec::new() };
        let ty = Type::Struct(Arc::new(piece));
        let (outer, reads) = (self.context.clone(), self.trace.arena.truth(*read.unwrap_or(&bytes)));
        self.assume(reads, Origin::Branch, span);
        let mut value = Sym::ZERO;
        if self.reachable() {
            let source = self.at(from);
            let loaded = self.load(source, &ty, span);
            value = self.scalar(loaded);
        }
        self.context = outer;
        if self.resolve_known(to).is_none() {
            return self.leave_copy_opaque("its destination is", &[to], span);
        }
        let (target, value) = (self.at(to), self.trace.arena.select(reads, value, Sym::ZERO));
        let first = self.trace.events.len();
        self.store(target, &ty, Value::Scalar(value), None, span);
        for event in &mut self.trace.events[first..] {
            if let EventKind::Access(store) = &mut event.kind {
                let is_shared = self.trace.buffers[store.buffer as usize].space == Space::Shared;
                store.asynchronous = is_shared && size >= NARROWEST_PIECE;
            }
        }
    }

    fn leave_copy_opaque(&mut self, what: &str, addresses: &[Sym], span: Span) {
        self.skip(span, Reason::new(SkipKind::Opaque, format!("this copy is opaque, since {what} not known")));
        addresses.iter().for_each(|&address| self.escape(address, "an asynchronous copy"));
        self.emit(EventKind::Opaque { synchronizes: false }, span);
    }

    /// The library chooses when the kernel runs. Unknown sizes count as round ones.
    fn widest_piece(&mut self, values: &[Sym]) -> Sym {
        let arena = &mut self.trace.arena;
        let width = values.iter().fold(WIDEST_PIECE, |width, &value| {
            let known = arena.partition(value, Deps::FREE).1;
            gcd(width, arena.divisor(known))
        });
        arena.int(width)
    }

    pub(super) fn shared_place(&mut self, address: Sym) -> Option<SharedPlace> {
        match self.resolve_known(address)? {
            Target::Buffer(id, offset) if self.trace.buffers[id as usize].space == Space::Shared => Some((id, offset)),
            _ => None,
        }
    }

    /// The copy relies on the layout of its arrays, and no lane has an address in it.
    fn copy_in_bulk(
        &mut self,
        [to, from]: [Option<Sym>; 2],
        global: Option<Sym>,
        bytes: Option<Sym>,
        barrier: Option<Sym>,
        span: Span,
    ) {
        let kind = if barrier.is_some() { AccessKind::Load } else { AccessKind::Store };
        let [fills, drains, barrier] = [to, from, barrier].map(|address| self.shared_place(address?));
        let known = bytes.and_then(|bytes| self.trace.arena.as_int(bytes));
        let sure_bytes = known.unwrap_or(BULK_UNIT).clamp(0, u32::MAX.into());
        let copy = BulkCopy { kind, global, fills, drains, bytes, sure_bytes, most_bytes: bytes, barrier };
        self.leave_to_replay("races with a bulk copy are not checked", span);
        [to, from].into_iter().flatten().for_each(|address| self.escape(address, "a bulk copy"));
        self.work += 4.0;
        self.emit(EventKind::Opaque { synchronizes: false }, span);
        self.emit(EventKind::BulkCopy(Box::new(copy)), span);
    }

    /// Says so once for a kernel, at the first such place.
    pub(super) fn leave_races_unchecked(&mut self, text: &str, span: Span) {
        if self.trace.skipped.iter().all(|known| *known.reason != *text) {
            self.skip(span, Reason::new(SkipKind::RacesUnchecked, text));
        }
    }

    /// The same, for what the replay of handoffs may yet check.
    fn leave_to_replay(&mut self, text: &str, span: Span) {
        let known = self.trace.skipped.len();
        self.leave_races_unchecked(text, span);
        self.trace.handoffs.gaps.extend_from_slice(&self.trace.skipped[known..]);
    }

    pub(super) fn await_groups(&mut self, queue: Queue, pending: Option<Sym>, span: Span) {
        self.emit(EventKind::Wait { queue, pending }, span);
        self.invalidate_shared();
    }

    pub(super) fn mbarrier(&mut self, operation: Mbarrier, arguments: &[Sym], span: Span) -> Sym {
        let address = arguments.first().copied().unwrap_or(Sym::ZERO);
        let operand = match (operation, arguments) {
            (Mbarrier::Wait { by_parity: false, .. }, _) | (_, [] | [_]) => Sym::ONE,
            (_, [_, operand, ..]) => *operand,
        };
        let barrier = self.shared_place(address);
        if self.probing == 0 && self.host.is_none() {
            self.trace.handoffs.calls.insert(self.trace.events.len(), MbarrierCall { operation, barrier, operand });
        }
        self.escape(address, "an mbarrier");
        let synchronizes = match operation {
            Mbarrier::ArriveAndWait if self.all_threads_are_here() && self.mbarriers.of_block.contains(&address) => {
                self.await_groups(Queue::Mbarrier, Some(Sym::ZERO), span);
                self.emit(EventKind::Barrier(Scope::Block), span);
                return Sym::ZERO;
            }
            Mbarrier::Wait { .. } | Mbarrier::ArriveAndWait => {
                self.leave_to_replay("races are not checked across this wait for an mbarrier", span);
                self.invalidate_shared();
                true
            }
            Mbarrier::Arrive | Mbarrier::Signal => self.has_waited(),
            Mbarrier::Init | Mbarrier::Invalidate => {
                self.mbarriers.of_block.retain(|&known| known != address);
                let joins_block = self.trace.arena.as_int(operand) == Some(self.trace.block.threads().into());
                self.mbarriers.of_block.extend(joins_block.then_some(address));
                false
            }
            Mbarrier::Expect => {
                let announcement = (self.trace.events.len(), barrier, operand);
                self.mbarriers.expected.extend((self.probing == 0).then_some(announcement));
                false
            }
        };
        self.work += 4.0;
        self.emit(EventKind::Opaque { synchronizes }, span);
        self.unknown("the state of an mbarrier")
    }

    /// A tensor map holds the size of its copies, out of the kernel's sight. But the bytes that an mbarrier is told to
    /// expect are those of the loads that signal it, so they are dealt out among these.
    pub(super) fn size_tensor_loads(&mut self) {
        let mut signals: Vec<Vec<usize>> = vec![Vec::new(); self.mbarriers.expected.len()];
        for (at, event) in self.trace.events.iter().enumerate() {
            let EventKind::BulkCopy(copy) = &event.kind else { continue };
            let announcements = self.mbarriers.expected.iter().enumerate().filter(|(_, own)| {
                copy.kind == AccessKind::Load
                    && own.1 == copy.barrier
                    && self.rounds_within(event, &self.trace.events[own.0]).is_some()
            });
            if let Some((nearest, _)) = announcements.min_by_key(|(_, own)| own.0.abs_diff(at)) {
                signals[nearest].push(at);
            }
        }
        for ((announced, _, mut bytes), loads) in std::mem::take(&mut self.mbarriers.expected).into_iter().zip(signals)
        {
            let mut shares = 0;
            for &at in &loads {
                let rounds = self.rounds_within(&self.trace.events[at], &self.trace.events[announced]).unwrap_or(1);
                match self.trace.events[at].bulk_copy().and_then(|copy| copy.bytes) {
                    Some(own) => bytes = self.trace.arena.add_scaled(bytes, own, -rounds),
                    None => shares += rounds,
                }
            }
            let share = self.trace.arena.floor(bytes, shares.max(1));
            for at in loads {
                if let EventKind::BulkCopy(copy) = &mut self.trace.events[at].kind {
                    copy.bytes.get_or_insert(share);
                    copy.most_bytes.get_or_insert(bytes);
                }
            }
        }
        let is_counted = |copy: &BulkCopy| copy.bytes.is_some_and(|bytes| !self.trace.arena.has(bytes, Deps::OPAQUE));
        if let Some(event) =
            self.trace.events.iter().find(|event| event.bulk_copy().is_some_and(|copy| !is_counted(copy)))
        {
            self.skip(event.span, Reason::new(SkipKind::Opaque, "the bytes of this bulk copy are not known"));
        }
    }

    /// How often one event happens for each time that another does, if only counted loops set it apart.
    fn rounds_within(&self, inner: &Event, outer: &Event) -> Option<i64> {
        let branches = |event: &Event| -> Vec<Sym> {
            let guards = event.context.guards.iter().filter(|guard| !matches!(guard.origin, Origin::Loop(_)));
            guards.map(|guard| guard.condition).collect()
        };
        let loops = inner.context.loops.strip_prefix(&outer.context.loops[..])?;
        let trips =
            |&id: &u32| self.trace.arena.as_int(self.trace.loops[id as usize].trips?).filter(|n| (1..=256).contains(n));
        loops.iter().take(4).map(trips).product::<Option<i64>>().filter(|_| branches(inner) == branches(outer))
    }
}

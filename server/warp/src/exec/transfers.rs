//! Finds the allocations and copies that a host loop repeats to no purpose.

use warplens_base::Span;
use warplens_ir::HostCall;

use super::Machine;
use super::memory::Target;
use crate::facts::AccessKind;
use crate::launch::{Transfer, TransferWaste};
use crate::sym::{Deps, Sym};
use crate::trace::{EventKind, LoopTrace};

const HOST_TO_DEVICE: i64 = 1;
/// Fewer copies than this are not worth joining.
const MANY_COPIES: i64 = 16;
/// A copy this large already runs near the link's bandwidth.
const LARGE_COPY: i64 = 1 << 20;

/// A runtime call or a launch inside a loop.
pub(super) struct RuntimeCall {
    /// Absent for a launch.
    pub kind: Option<HostCall>,
    /// Those of a launch are its stream alone.
    pub arguments: Vec<Sym>,
    pub span: Span,
    pub loops: Vec<u32>,
    /// A condition inside the innermost loop decides whether it runs.
    pub conditional: bool,
}

impl Machine<'_> {
    pub(super) fn note_runtime_call(&mut self, kind: Option<HostCall>, arguments: Vec<Sym>, span: Span) {
        let (span, context) = (self.user_span(span), &self.context);
        let (Some(host), 0, false) = (&mut self.host, self.probing, context.loops.is_empty()) else { return };
        let round = Deps::counter(context.loops.len() - 1);
        let mut branches = context.guards.iter().filter(|guard| guard.origin == crate::trace::Origin::Branch);
        let conditional = branches.any(|guard| self.trace.arena.has(guard.condition, round));
        host.calls.push(RuntimeCall { kind, arguments, span, loops: context.loops.clone(), conditional });
    }

    pub(super) fn wasted_transfers(&mut self, calls: &[RuntimeCall]) -> Vec<Transfer> {
        let mut transfers: Vec<Transfer> = Vec::new();
        for call in calls.iter().filter(|call| !call.conditional) {
            let Some(&id) = call.loops.last() else { continue };
            let repeat = self.trace.loops[id as usize].clone();
            let beside: Vec<&RuntimeCall> = calls.iter().filter(|other| other.loops.contains(&id)).collect();
            if let Some((waste, bytes)) = self.waste(call, &repeat, &beside)
                && transfers.iter().all(|known| known.span != call.span)
            {
                let [rounds, bytes] =
                    [repeat.trips, Some(bytes)].map(|sym| self.trace.arena.as_int(sym?)?.try_into().ok());
                transfers.push(Transfer { span: call.span, loop_head: repeat.head, waste, rounds, bytes });
            }
        }
        transfers
    }

    fn waste(
        &mut self,
        call: &RuntimeCall,
        repeat: &LoopTrace,
        beside: &[&RuntimeCall],
    ) -> Option<(TransferWaste, Sym)> {
        let launches = beside.iter().any(|other| other.kind.is_none());
        let fixed = |this: &Self, sym: Sym| !this.trace.arena.mentions(sym, repeat.counter);
        match (call.kind?, &call.arguments[..]) {
            (HostCall::Allocate, &[address, bytes, ..]) => {
                let frees =
                    |other: &&RuntimeCall| other.kind == Some(HostCall::Free) && other.arguments[..] == [address];
                (launches && fixed(self, bytes) && beside.iter().any(frees))
                    .then_some((TransferWaste::Allocates, bytes))
            }
            (HostCall::Copy { asynchronous }, &[to, from, bytes, ref direction @ ..]) if fixed(self, bytes) => {
                let arena = &mut self.trace.arena;
                let follows =
                    [to, from].map(|end| arena.linear_in(end, repeat.counter).is_some_and(|line| line.0 == bytes));
                let many = repeat.most_trips.is_none_or(|trips| trips >= MANY_COPIES);
                let small = arena.as_int(bytes).is_none_or(|bytes| bytes < LARGE_COPY);
                if follows == [true; 2] && many && small && !launches && !asynchronous {
                    return Some((TransferWaste::Piecemeal, bytes));
                }
                let uploads = direction.first().and_then(|&kind| arena.as_int(kind)) == Some(HOST_TO_DEVICE);
                let unchanged = uploads && launches && fixed(self, to) && fixed(self, from);
                (unchanged && !self.may_change(from, call, repeat, beside) && !self.is_reset(to, call, beside))
                    .then_some((TransferWaste::Resends, bytes))
            }
            _ => None,
        }
    }

    fn buffer_of(&mut self, address: Sym) -> Option<u32> {
        match self.resolve(address, None) {
            Target::Buffer(id, _) => Some(id),
            _ => None,
        }
    }

    /// Whether the host's copy of the data may differ from one iteration to the next.
    fn may_change(&mut self, address: Sym, call: &RuntimeCall, repeat: &LoopTrace, beside: &[&RuntimeCall]) -> bool {
        let buffer = match self.resolve(address, None) {
            Target::Buffer(id, _) => id,
            // A small local is an argument or a counter that is reset on purpose.
            Target::Local(id, _) => {
                let is_array = matches!(self.program.variable(id).ty, warplens_ir::Type::Array(..));
                return !is_array || repeat.carried.iter().any(|carried| carried.variable == id);
            }
            _ => return true,
        };
        let events = &self.trace.events[repeat.events.clone()];
        let stored =
            events.iter().filter_map(|event| event.access()).any(|a| a.buffer == buffer && a.kind != AccessKind::Load);
        let unfollowed = events.iter().any(|event| matches!(event.kind, EventKind::Opaque { .. }));
        let record = &self.trace.buffers[buffer as usize];
        stored || unfollowed && (record.escaped || record.variable.is_none()) || self.is_written(buffer, call, beside)
    }

    fn is_written(&mut self, buffer: u32, call: &RuntimeCall, beside: &[&RuntimeCall]) -> bool {
        let writes = |other: &&&RuntimeCall| {
            matches!(other.kind, Some(HostCall::Copy { .. } | HostCall::Set | HostCall::Allocate))
        };
        let mut others = beside.iter().filter(writes).filter(|other| !std::ptr::eq(**other, call));
        others.any(|other| other.arguments.first().is_some_and(|&to| self.buffer_of(to) == Some(buffer)))
    }

    /// Whether the copy restores a device buffer that the iteration overwrites or reads back as its result.
    fn is_reset(&mut self, address: Sym, call: &RuntimeCall, beside: &[&RuntimeCall]) -> bool {
        let Some(buffer) = self.buffer_of(address) else { return true };
        let mut copies = beside.iter().filter(|other| matches!(other.kind, Some(HostCall::Copy { .. })));
        copies.any(|other| other.arguments.get(1).is_some_and(|&from| self.buffer_of(from) == Some(buffer)))
            || self.is_written(buffer, call, beside)
    }
}

//! Loop-carried dependences: whether one iteration of a loop needs another of the same thread.
//!
//! Two accesses to one array are compared as `start + stride * iteration`. Each covers a window of bytes in iteration
//! 0, and with one stride they stay in their own iterations if both windows fit in it:
//!
//! ```text
//! for (i = 0; i < n; ++i) a[2 * i] = a[2 * i + 1];    stride 8, windows 0..4 and 4..8: independent
//! for (i = 0; i < n; ++i) a[i] = a[i + 1];            stride 4, windows 0..4 and 4..8: carried
//! ```
//!
//! [`prove_independent`] is for a rewrite, and widens each window over the inner loops. [`classify`] is for a hint, and
//! takes inner loops and symbolic strides to be harmless.

use std::ops::Range;

use warplens_base::Span;
use warplens_ir::AtomicOp;

use crate::facts::{AccessKind, Serial, Space};
use crate::sym::{Deps, Node, Sym};
use crate::trace::{AccessEvent, Event, EventKind, LoopTrace, Recurrence, Trace};

/// What a proof of independence rests on.
#[derive(Debug, Default, PartialEq)]
pub struct Premises {
    /// A buffer that is written, and another that must not alias it.
    pub distinct: Vec<[u32; 2]>,
    /// Factors of strides, such as `n` in `a[i * n]`.
    pub nonzero: Vec<Sym>,
}

/// Why the iterations could not be shown to be independent.
#[derive(Debug, PartialEq)]
pub enum Dependence {
    /// A `break` or a `return` lets one iteration cancel the later ones.
    Control,
    /// One iteration may touch, through the buffer `other`, what another writes through `written`.
    Memory { written: u32, other: u32 },
}

/// Whether two accesses are to one buffer, or to two that the launch takes from one allocation.
pub fn same_allocation(trace: &Trace, a: &AccessEvent, b: &AccessEvent) -> bool {
    let allocation = trace.buffer(a).allocation;
    a.buffer == b.buffer || allocation.is_some() && allocation == trace.buffer(b).allocation
}

/// Proves that no iteration writes memory which another touches. The accesses at `except` are left out, and so are
/// local variables: see [`LoopTrace::carried`].
pub fn prove_independent(trace: &mut Trace, id: u32, except: &[Span]) -> Result<Premises, Dependence> {
    let repeat = trace.loops[id as usize].clone();
    if repeat.early_exit != Sym::FALSE {
        return Err(Dependence::Control);
    }
    let (mut accesses, mut premises) = (accesses(trace, &repeat), Premises::default());
    accesses.retain(|(event, _)| !except.contains(&event.span));
    for write in accesses.iter().filter(|(_, access)| access.kind != AccessKind::Load) {
        for other in &accesses {
            // The atomics of different threads already come in any order.
            let commute = write.1.atomic == other.1.atomic
                && matches!(write.1.atomic, Some(AtomicOp::Add | AtomicOp::Min | AtomicOp::Max));
            if !same_allocation(trace, &write.1, &other.1) {
                premises.distinct.push([write.1.buffer, other.1.buffer]);
            } else if !commute && !windows_fit(trace, id, [write, other], &mut premises) {
                return Err(Dependence::Memory { written: write.1.buffer, other: other.1.buffer });
            }
        }
    }
    Ok(premises)
}

/// How threads could share the iterations, taking different buffers not to alias. Nothing if they depend on each other.
pub(super) fn classify(trace: &mut Trace, repeat: &LoopTrace) -> Option<Serial> {
    if repeat.early_exit != Sym::FALSE || repeat.trips.is_none() || cooperates(trace, repeat.events.clone()) {
        return None;
    }
    let (mut accesses, mut found) = (accesses(trace, repeat), Serial::Map);
    for carried in &repeat.carried {
        match carried.recurrence {
            Recurrence::Induction { .. } => {}
            Recurrence::Other => return None,
            _ if accesses.iter().any(|(event, access)| observes(trace, event, access, carried.value)) => return None,
            Recurrence::Reduction(_) => found = Serial::Reduction,
            Recurrence::Overwritten => {}
        }
    }
    accesses.retain(|(_, access)| trace.buffer(access).space == Space::Global);
    let arena = &mut trace.arena;
    for (_, store) in accesses.iter().filter(|(_, access)| access.kind == AccessKind::Store) {
        let (stride, _) = arena.linear_in(store.offset, repeat.counter)?;
        for (_, other) in accesses.iter().filter(|(_, other)| other.buffer == store.buffer) {
            let gap = arena.sub(other.offset, store.offset);
            let gap = arena.as_int(gap)?.unsigned_abs();
            if gap > 0 && gap >= arena.as_int(stride)?.unsigned_abs() {
                return None;
            }
            // An address that stays put is a dependence, unless it holds a total, as in `y[row] += a[i]`.
            match other.kind {
                _ if stride != Sym::ZERO => {}
                AccessKind::Load if crate::exec::is_reduction_of(arena, store.value, other.value) => {
                    found = Serial::Reduction;
                }
                AccessKind::Store if arena.has(store.value, Deps::DATA) => {}
                _ => return None,
            }
        }
    }
    Some(found)
}

/// Whether threads exchange data in these events, or may.
pub(super) fn cooperates(trace: &Trace, events: Range<usize>) -> bool {
    trace.events[events].iter().any(|event| match &event.kind {
        EventKind::Access(access) => trace.buffer(access).space == Space::Shared,
        kind => matches!(kind, EventKind::Barrier(_) | EventKind::Exchange | EventKind::Opaque { .. }),
    })
}

fn accesses(trace: &Trace, repeat: &LoopTrace) -> Vec<(Event, AccessEvent)> {
    trace.accesses_in(repeat.events.clone()).map(|(_, event, access)| (event.clone(), access.clone())).collect()
}

/// Whether a value decides an access's address, what it stores, or whether it stores.
fn observes(trace: &Trace, event: &Event, access: &AccessEvent, value: Sym) -> bool {
    // `if (a[k] > best) best = a[k]` loads under the running value, and that changes nothing.
    let guards = event.context.conditions().filter(|_| access.kind != AccessKind::Load);
    guards.chain([access.offset, access.value]).any(|sym| trace.arena.mentions(sym, value))
}

/// Whether both accesses have one stride, and their windows fit in it or never meet.
fn windows_fit(trace: &mut Trace, id: u32, pair: [&(Event, AccessEvent); 2], premises: &mut Premises) -> bool {
    let [Some((stride, first)), Some((other_stride, second))] =
        pair.map(|(event, access)| window(trace, id, event, access))
    else {
        return false;
    };
    let arena = &mut trace.arena;
    if stride != other_stride || arena.has(stride, Deps::INDEX | Deps::DATA | Deps::UNKNOWN) {
        return false;
    }
    let stride = if arena.is_natural(stride) { stride } else { arena.scale(stride, -1) };
    // Two arrays in one buffer: neither window gets as far as the other in all the iterations.
    let reach =
        arena.as_int(stride).zip(trace.loops[id as usize].most_trips).and_then(|(by, trips)| by.checked_mul(trips - 1));
    let gap =
        [arena.distance(first.start, second.end), arena.distance(second.start, first.end)].into_iter().flatten().max();
    if reach.zip(gap).is_some_and(|(reach, gap)| gap >= reach.max(0)) {
        return true;
    }
    let widths = [arena.sub(first.end, second.start), arena.sub(second.end, first.start)];
    widths.into_iter().all(|width| {
        let room = arena.sub(stride, width);
        if arena.is_natural(room) {
            return true;
        }
        // A stride of `4 * n` holds 4 bytes unless `n` is 0, which a guard such as `col < n` rules out.
        let (0, terms) = arena.terms(stride) else { return false };
        let [(size, bytes)] = terms[..] else { return false };
        let is_bound = |condition: Sym| {
            matches!(*arena.node(condition), Node::Negative(gap) if arena.terms(gap).1.contains(&(size, -1)))
        };
        premises.nonzero.extend((!pair[0].0.context.conditions().any(is_bound)).then_some(size));
        arena.as_int(width).is_some_and(|width| width <= bytes)
    })
}

/// An access's stride in a loop, and the bytes that it may touch in iteration 0, over all of the inner loops.
fn window(trace: &mut Trace, id: u32, event: &Event, access: &AccessEvent) -> Option<(Sym, Range<Sym>)> {
    let arena = &mut trace.arena;
    let (stride, mut start) = arena.linear_in(access.offset, trace.loops[id as usize].counter)?;
    let mut width = arena.int(access.size() as i64);
    for &inner in event.context.loops.iter().skip_while(|&&outer| outer != id).skip(1) {
        let inner = &trace.loops[inner as usize];
        let (slope, rest) = arena.linear_in(start, inner.counter)?;
        if slope != Sym::ZERO {
            let trips = inner.trips.filter(|&trips| {
                arena.is_natural(slope) && !arena.has(trips, Deps::COUNTER) && !arena.has(slope, Deps::COUNTER)
            })?;
            let last = arena.add_int(trips, -1);
            let reach = arena.mul(slope, last);
            (start, width) = (rest, arena.add(width, reach));
        }
    }
    Some((stride, start..arena.add(start, width)))
}

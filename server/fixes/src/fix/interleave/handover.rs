//! Finds the code that takes values from a dealt loop, or gives it some, and relies on being the same thread.

use warplens_ir::visit::Node;
use warplens_ir::{Scope, Stmt};
use warplens_warp::AccessKind;
use warplens_warp::dependence::same_allocation;
use warplens_warp::trace::{EventKind, Trace};

use super::Dealt;
use crate::Result;
use crate::query::{Assumptions, Body, Observed, tree};

/// A further loop that must be dealt out like these. Refuses where such code is no loop, or uses other elements.
pub(super) fn next_loop<'a>(
    body: &Body<'a>,
    observed: &mut Observed,
    loops: &[Dealt<'a>],
    assumptions: &mut Assumptions,
) -> Result<Option<&'a Stmt>> {
    let holder = |site| loops.iter().find(|own| own.counted.stmt.span.contains(site));
    let relies = |site, name: &str| {
        let line = body.code.line_number(site);
        format!("line {line} may use the elements of `{name}` that its own thread handled, with no barrier between")
    };
    let loop_at = |site, name: &str| {
        let around = body.innermost_loop(site);
        let is_apart = |stmt: &&Stmt| !loops.iter().any(|own| stmt.span.contains(own.counted.stmt.span));
        around.filter(is_apart).map(Some).ok_or_else(|| relies(site, name))
    };
    for &array in loops.iter().flat_map(|own| &own.arrays) {
        if let Some(site) = tree::mentions(Node::Stmt(body.root), array).find(|&site| holder(site).is_none()) {
            return loop_at(site, body.name(array));
        }
    }
    let trace = &mut observed.trace;
    let all: Vec<_> = trace.accesses().map(|(at, event, access)| (at, Observed::site(event), access.clone())).collect();
    for own in loops {
        let (events, counter) = (trace.loops[own.id as usize].events.clone(), trace.loops[own.id as usize].counter);
        for (at, _, access) in all.iter().filter(|own| events.contains(&own.0)) {
            for (other_at, site, other) in all.iter().filter(|other| !events.contains(&other.0)) {
                let [write, read] = if access.kind == AccessKind::Load { [other, access] } else { [access, other] };
                if write.kind == AccessKind::Load || has_barrier_between(trace, [*at, *other_at]) {
                    continue;
                }
                if !same_allocation(trace, access, other) {
                    assumptions.assume_no_alias(trace, write, read);
                    continue;
                }
                let name = trace.name_of(access);
                let Some(partner) = holder(*site) else { return loop_at(*site, &name) };
                let offset =
                    trace.arena.substitute(other.offset, &[(trace.loops[partner.id as usize].counter, counter)]);
                // In a later round of a loop around both, the same address may belong to another slot.
                let outer = trace.events[*at].context.loops.iter().filter(|&&id| id != own.id);
                let moves =
                    outer.map(|&id| trace.loops[id as usize].counter).any(|own| trace.arena.mentions(offset, own));
                let is_same = (other.buffer, offset, other.size()) == (access.buffer, access.offset, access.size());
                ensure!(is_same && !moves, "{}", relies(*site, &name));
            }
        }
        // The loop hands over to itself, in the next round of a loop around it.
        let writes = all.iter().filter(|own| events.contains(&own.0) && own.2.kind != AccessKind::Load);
        for (at, site, access) in writes {
            let outer = trace.events[*at].context.loops.iter().take_while(|&&id| id != own.id);
            let is_safe = |&id: &u32| has_barrier_in(trace, id, [*at, *at]);
            ensure!(outer.clone().all(is_safe), "{}", relies(*site, &trace.name_of(access)));
        }
    }
    Ok(None)
}

/// Whether a block's barrier that lies in `range` is passed whenever the event at `by` happens.
fn is_passed(trace: &Trace, range: std::ops::Range<usize>, by: usize) -> bool {
    let conditions: Vec<_> = trace.events[by].context.conditions().collect();
    trace.events[range].iter().any(|event| {
        matches!(event.kind, EventKind::Barrier(Scope::Block))
            && event.context.conditions().all(|own| conditions.contains(&own))
            && trace.events[by].context.loops.starts_with(&event.context.loops)
    })
}

/// Whether a barrier comes after the later event in one round of a loop, or before the earlier one in the next.
fn has_barrier_in(trace: &Trace, id: u32, [first, last]: [usize; 2]) -> bool {
    let events = &trace.loops[id as usize].events;
    is_passed(trace, last..events.end, last) || is_passed(trace, events.start..first, first)
}

/// Whether a barrier always separates two events, in either order in which they can happen.
fn has_barrier_between(trace: &Trace, mut pair: [usize; 2]) -> bool {
    pair.sort_unstable();
    let [first, last] = pair.map(|at| &trace.events[at].context.loops);
    pair.iter().any(|&by| is_passed(trace, pair[0]..pair[1], by))
        && first.iter().filter(|id| last.contains(id)).all(|&id| has_barrier_in(trace, id, pair))
}

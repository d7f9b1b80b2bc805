//! The shared memory of the other blocks of a cluster.
//!
//! All blocks run the same trace. So a remote access can only meet the accesses between the two cluster barriers around
//! it, and has no race if none of those conflicts with it:
//!
//! ```text
//! total = sum;
//! cluster.sync();
//! sum += *cluster.map_shared_rank(&total, other);  // nothing writes `total` here
//! cluster.sync();
//! ```
//!
//! The barriers also show that the other block has started, and has not yet left. Anything else is listed as unchecked.

use warplens_base::Span;
use warplens_ir::{Reason, SkipKind, Skipped};

use super::Machine;
use crate::facts::{AccessKind, Space};
use crate::sym::{Deps, Sym};
use crate::trace::{Event, Origin};

#[derive(Default)]
pub(super) struct Cluster {
    /// The barriers that join it, by their index among the events.
    pub barriers: Vec<usize>,
    /// A barrier may be split into an arrival and a wait, and then does not order what stands between the two.
    pub may_arrive_early: bool,
    mappings: Vec<Mapping>,
}

/// An array as another block has it.
struct Mapping {
    remote: u32,
    /// The block's own array, if it is known.
    own: Option<u32>,
    /// Where it is first mapped.
    span: Span,
}

impl Machine<'_> {
    /// The same place in another block of the cluster. What such accesses cost is not documented.
    pub(super) fn remote_address(&mut self, address: Sym, span: Span) -> Sym {
        self.trace.inexact = true;
        self.escape(address, "another block");
        let own = self.shared_place(address).map(|(id, _)| id);
        let known = self.cluster.mappings.iter().find(|mapping| mapping.own == own).map(|mapping| mapping.remote);
        let remote = known.unwrap_or_else(|| {
            let name = own.map_or("the memory", |id| &self.trace.buffers[id as usize].name);
            let remote = self.new_buffer(format!("{name} of another block").into(), Space::Shared, None);
            self.cluster.mappings.push(Mapping { remote, own, span: self.user_span(span) });
            remote
        });
        let offset = self.unknown("another block of the cluster");
        self.buffer_address(remote, offset)
    }

    pub(super) fn check_remote_accesses(&mut self) {
        if let Some(mapping) = self.cluster.mappings.iter().find(|mapping| !self.is_free_of_races(mapping)) {
            let reason = Reason::new(SkipKind::RacesUnchecked, "races between the blocks of a cluster are not checked");
            self.trace.skipped.push(Skipped::new(mapping.span, reason));
        }
    }

    fn is_free_of_races(&self, &Mapping { remote, own, .. }: &Mapping) -> bool {
        let Some(own) = own else { return false };
        let accesses: Vec<_> = self.trace.accesses().filter(|found| [own, remote].contains(&found.2.buffer)).collect();
        let mut remote_accesses = accesses.iter().filter(|found| found.2.buffer == remote).peekable();
        let is_followed = remote_accesses.peek().is_some() && !self.trace.buffers[remote as usize].escaped;
        let is_synchronous = !self.cluster.may_arrive_early && accesses.iter().all(|found| !found.2.asynchronous);
        is_followed
            && is_synchronous
            && remote_accesses.all(|&(at, _, access)| {
                self.barriers_around(at).is_some_and(|(first, last)| {
                    let mut between = accesses.iter().filter(|other| (first..last).contains(&other.0));
                    access.kind != AccessKind::Store && between.all(|other| other.2.kind == access.kind)
                })
            })
    }

    /// The nearest cluster barriers that all blocks pass before and after an event, in one round of the same loops.
    fn barriers_around(&self, at: usize) -> Option<(usize, usize)> {
        let (events, event) = (&self.trace.events, &self.trace.events[at]);
        let is_passed = |barrier: &Event| {
            event.context.loops.starts_with(&barrier.context.loops)
                && barrier.context.guards.iter().all(|guard| {
                    let parts_blocks =
                        guard.origin == Origin::Branch && self.trace.arena.has(guard.condition, Deps::BLOCK);
                    !parts_blocks && event.context.conditions().any(|own| own == guard.condition)
                })
        };
        let passed = || self.cluster.barriers.iter().copied().filter(|&at| events.get(at).is_some_and(is_passed));
        let (first, last) = (passed().rfind(|&barrier| barrier < at)?, passed().find(|&barrier| barrier > at)?);
        (events[first].context.loops == events[last].context.loops).then_some((first, last))
    }
}

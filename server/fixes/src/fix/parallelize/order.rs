//! Keeps one thread's program order among the lanes that now do its work, with `if (lane == 0)` and `__syncwarp()`.

use std::collections::BTreeSet;

use warplens_ir::visit::Node;
use warplens_ir::{Stmt, StmtKind};
use warplens_warp::AccessKind;
use warplens_warp::dependence::{prove_independent, same_allocation};
use warplens_warp::sym::Sym;
use warplens_warp::trace::{AccessEvent, Event};

use super::loops::SharedLoop;
use crate::Result;
use crate::query::{Assumptions, Body, Observed, tree};

pub(super) struct Order<'a> {
    /// The statements outside the shared loops that store or print, which lane 0 runs alone.
    pub once: Vec<&'a Stmt>,
    /// The statements before which the lanes must wait for each other.
    pub waits: Vec<&'a Stmt>,
    /// The loops in which no round touches what another writes.
    independent: Vec<u32>,
}

/// An access, with the statement before which lanes can wait for it.
struct Placed<'a> {
    event: Event,
    access: AccessEvent,
    stmt: &'a Stmt,
    lanes: Lanes,
    /// The shared loop in whose iterations it is made.
    within: Option<u32>,
}

/// The lanes that make an access.
#[derive(Clone, Copy, PartialEq)]
enum Lanes {
    First,
    All,
    /// Each lane, in its own iterations of a shared loop. The value is the offset as a function of the iteration.
    InTurn(Sym),
}

impl<'a> Order<'a> {
    pub fn new(
        body: &Body<'a>,
        observed: &mut Observed,
        shared: &[SharedLoop<'a>],
        assumptions: &mut Assumptions,
    ) -> Result<Order<'a>> {
        let mut order = Order { once: Vec::new(), waits: Vec::new(), independent: Vec::new() };
        order.find_stores(body, observed, shared, body.root)?;
        let placed = order.place(body, observed, shared)?;
        let trace = &mut observed.trace;
        let is_apart = |&id: &u32| prove_independent(trace, id, &[]).is_ok_and(|own| own.nonzero.is_empty());
        let loops = placed.iter().flat_map(|own| &own.event.context.loops).copied();
        order.independent = loops.collect::<BTreeSet<_>>().into_iter().filter(is_apart).collect();
        for (at, later) in placed.iter().enumerate() {
            for earlier in &placed[..=at] {
                order.keep(body, observed, shared, [earlier, later], assumptions)?;
            }
        }
        order.waits.sort_by_key(|stmt| stmt.span.start);
        order.waits.dedup_by_key(|stmt| stmt.span);
        ensure!(
            order.once.iter().chain(&order.waits).all(|stmt| body.is_spelled_out(stmt)),
            "a statement that only one lane may run comes from a macro"
        );
        Ok(order)
    }

    fn place(&self, body: &Body<'a>, observed: &mut Observed, shared: &[SharedLoop<'a>]) -> Result<Vec<Placed<'a>>> {
        let accesses: Vec<_> =
            observed.trace.accesses().map(|(_, event, access)| (event.clone(), access.clone())).collect();
        let place = |(event, access): (Event, AccessEvent)| {
            let site = Observed::site(&event);
            let holder = shared.iter().find(|shared| shared.counted.stmt.span.contains(site));
            let stmt = holder
                .map(|shared| shared.counted.stmt)
                .or_else(|| body.path_to(site).pop())
                .ok_or("an access cannot be placed")?;
            let within = holder.filter(|shared| event.context.loops.contains(&shared.id));
            let lanes = match within {
                Some(shared) if shared.stored.iter().any(|sum| sum.uses.contains(&event.span)) => Lanes::First,
                Some(shared) => in_turn(observed, shared, &event, &access),
                None if self.once.iter().any(|once| once.span == stmt.span) => Lanes::First,
                None => Lanes::All,
            };
            Ok(Placed { event, access, stmt, lanes, within: within.map(|shared| shared.id) })
        };
        accesses.into_iter().map(place).collect()
    }

    /// Adds the waits that keep two accesses in order.
    fn keep(
        &mut self,
        body: &Body,
        observed: &Observed,
        shared: &[SharedLoop],
        pair: [&Placed<'a>; 2],
        assumptions: &mut Assumptions,
    ) -> Result<()> {
        let ([earlier, later], trace) = (pair, &observed.trace);
        let [write, other] = if later.access.kind == AccessKind::Load { pair } else { [later, earlier] };
        let around = later.event.context.loops.iter().take_while(|&&id| shared.iter().all(|shared| shared.id != id));
        let mut common = around.filter(|id| earlier.event.context.loops.contains(id));
        let repeats = common.any(|id| !self.independent.contains(id));
        let is_one_loop = later.within.is_some() && later.within == earlier.within && !repeats;
        if write.access.kind == AccessKind::Load || is_one_loop || [earlier.lanes, later.lanes] == [Lanes::First; 2] {
            return Ok(());
        }
        if !same_allocation(trace, &earlier.access, &later.access) {
            assumptions.assume_no_alias(trace, &write.access, &other.access);
            return Ok(());
        }
        if earlier.lanes == later.lanes && later.lanes != Lanes::All && (!repeats || is_fixed(observed, later.lanes)) {
            return Ok(());
        }
        let is_in_head = |placed: &&Placed| tree::is_loop(placed.stmt) && placed.within.is_none();
        ensure!(!pair.iter().any(is_in_head), "the head of a loop reads what the kernel writes");
        let comes_between = |wait: &&Stmt| {
            let holder = body.path_to(wait.span).into_iter().rfind(|holder| holder.span != wait.span);
            let is_on_the_way =
                holder.is_some_and(|holder| tree::is_block(holder) && holder.span.contains(later.stmt.span));
            is_on_the_way && (earlier.stmt.span.end..=later.stmt.span.start).contains(&wait.span.start)
        };
        if !self.waits.iter().any(comes_between) {
            self.waits.push(later.stmt);
        }
        self.waits.extend(repeats.then_some(earlier.stmt));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.once.is_empty() && self.waits.is_empty()
    }

    fn find_stores(
        &mut self,
        body: &Body<'a>,
        observed: &Observed,
        shared: &[SharedLoop],
        stmt: &'a Stmt,
    ) -> Result<()> {
        if shared.iter().any(|shared| shared.counted.stmt.span == stmt.span) {
            return Ok(());
        }
        let children = tree::children(stmt);
        let is_own = |span| stmt.span.contains(span) && !children.iter().any(|child| child.span.contains(span));
        let stores = observed
            .trace
            .accesses()
            .any(|(_, event, access)| access.kind != AccessKind::Load && is_own(Observed::site(event)));
        let effects = body.effects(Node::Stmt(stmt));
        if stores || observed.trace.prints && children.is_empty() && effects.stores {
            let line = body.code.line_number(stmt.span);
            ensure!(
                matches!(stmt.kind, StmtKind::Expr(_)) && effects.changes().next().is_none(),
                "line {line} both stores to memory and gives a value that every lane needs"
            );
            self.once.push(stmt);
        }
        children.into_iter().try_for_each(|child| self.find_stores(body, observed, shared, child))
    }
}

/// Two loops give an element to the same lane if they touch it in the same iteration.
fn in_turn(observed: &mut Observed, shared: &SharedLoop, event: &Event, access: &AccessEvent) -> Lanes {
    let trace = &mut observed.trace;
    let turn = trace.arena.function("a lane's turn", &[]);
    let offset = trace.arena.substitute(access.offset, &[(trace.loops[shared.id as usize].counter, turn)]);
    let is_simple =
        event.context.loops.last() == Some(&shared.id) && offset != access.offset && access.atomic.is_none();
    let size = trace.arena.int(access.size() as i64);
    if is_simple { Lanes::InTurn(trace.arena.function("an element", &[offset, size])) } else { Lanes::All }
}

/// Whether an access gives the same elements to the same lanes in every iteration of the loops around it.
fn is_fixed(observed: &Observed, lanes: Lanes) -> bool {
    matches!(lanes, Lanes::InTurn(offset) if !observed.trace.arena.has(offset, warplens_warp::sym::Deps::COUNTER))
}

//! Keeps the order of what one thread did, now that several lanes do it.

use warplens_ir::visit::Node;
use warplens_ir::{AtomicOp, ExprKind, Intrinsic, Stmt, StmtKind};
use warplens_warp::AccessKind;
use warplens_warp::sym::Sym;
use warplens_warp::trace::{AccessEvent, Event};

use super::loops::Shared;
use crate::Result;
use crate::proof::{Assumptions, Body, Observed, same_memory, tree};

pub(super) struct Order<'a> {
    /// The statements outside the shared loops that store or print, which lane 0 runs alone.
    pub once: Vec<&'a Stmt>,
    /// The statements before which the lanes must wait for each other.
    pub waits: Vec<&'a Stmt>,
}

/// Who makes an access.
#[derive(Clone, Copy, PartialEq)]
enum Lanes {
    First,
    All,
    /// Each lane in its own rounds of a shared loop. This is the offset as a function of the lane's turn.
    InTurn(Sym),
}

/// Refuses statements whose results show the order in which they run.
pub(super) fn require_unordered(body: &Body, stmt: &Stmt) -> Result<()> {
    let called = body
        .program
        .functions
        .iter()
        .filter(|function| function.body.span != body.root.span && !function.span.is_built_in());
    for root in called.map(|function| &function.body).chain([stmt]) {
        let is_dropped = |atomic| {
            tree::all_statements(root)
                .any(|stmt| matches!(&stmt.kind, StmtKind::Expr(expr) if std::ptr::eq(tree::uncast(expr), atomic)))
        };
        for expr in tree::expressions(Node::Stmt(root)) {
            match expr.kind {
                ExprKind::Intrinsic(Intrinsic::Atomic(op), _) => {
                    let commutes = matches!(op, AtomicOp::Add | AtomicOp::Min | AtomicOp::Max);
                    ensure!(
                        commutes && is_dropped(expr),
                        "the results depend on the order of the loop's atomic operations"
                    );
                }
                ExprKind::Intrinsic(Intrinsic::Inert, _) => {
                    return Err("the loop prints or asserts, and the order of that would change".into());
                }
                _ => {}
            }
        }
    }
    Ok(())
}

impl<'a> Order<'a> {
    pub fn new(
        body: &Body<'a>,
        observed: &mut Observed,
        shared: &[Shared<'a>],
        assumptions: &mut Assumptions,
    ) -> Result<Order<'a>> {
        let mut order = Order { once: Vec::new(), waits: Vec::new() };
        order.find_stores(body, observed, shared, body.root)?;
        let accesses: Vec<(Event, AccessEvent)> =
            observed.trace.accesses().map(|(_, event, access)| (event.clone(), access.clone())).collect();
        let mut placed = Vec::new();
        for (event, access) in &accesses {
            let holder = shared.iter().find(|shared| shared.counted.stmt.span.contains(Observed::site(event)));
            let stmt = holder
                .map(|shared| shared.counted.stmt)
                .or_else(|| body.path_to(Observed::site(event)).pop())
                .ok_or("an access cannot be placed")?;
            let lanes = match holder.filter(|shared| shared.counted.repeat.body.span.contains(Observed::site(event))) {
                Some(shared) => in_turn(observed, shared, event, access),
                None if order.once.iter().any(|once| once.span == stmt.span) => Lanes::First,
                None => Lanes::All,
            };
            placed.push((event, access, stmt, lanes, holder.is_some()));
        }
        for (at, &(event, access, stmt, lanes, _)) in placed.iter().enumerate() {
            for &(earlier_event, earlier, earlier_stmt, earlier_lanes, is_shared) in &placed[..=at] {
                let (write, other) =
                    if access.kind == AccessKind::Load { (earlier, access) } else { (access, earlier) };
                let repeats = event.context.loops.first().is_some_and(|outer| {
                    earlier_event.context.loops.first() == Some(outer)
                        && shared.iter().all(|shared| shared.id != *outer)
                });
                let is_one_loop = is_shared && stmt.span == earlier_stmt.span && !repeats;
                if write.kind == AccessKind::Load
                    || is_one_loop
                    || (lanes, earlier_lanes) == (Lanes::First, Lanes::First)
                {
                    continue;
                }
                if !same_memory(&observed.trace, access, earlier) {
                    assumptions.keep_apart(&observed.trace, write, other);
                } else if lanes != earlier_lanes || lanes == Lanes::All || repeats && !is_fixed(observed, lanes) {
                    let is_tested_again = |stmt: &Stmt, lanes| {
                        tree::is_loop(stmt)
                            && lanes == Lanes::All
                            && shared.iter().all(|shared| shared.counted.stmt.span != stmt.span)
                    };
                    ensure!(
                        !is_tested_again(stmt, lanes) && !is_tested_again(earlier_stmt, earlier_lanes),
                        "a loop's condition reads what the kernel writes"
                    );
                    order.waits.extend([stmt].into_iter().chain(repeats.then_some(earlier_stmt)));
                }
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

    pub fn is_empty(&self) -> bool {
        self.once.is_empty() && self.waits.is_empty()
    }

    fn find_stores(&mut self, body: &Body<'a>, observed: &Observed, shared: &[Shared], stmt: &'a Stmt) -> Result<()> {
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

/// Two loops give an element to the same lane if they touch it in the same round.
fn in_turn(observed: &mut Observed, shared: &Shared, event: &Event, access: &AccessEvent) -> Lanes {
    let trace = &mut observed.trace;
    let turn = trace.arena.function("a lane's turn", &[]);
    let offset = trace.arena.substitute(access.offset, &[(trace.loops[shared.id as usize].counter, turn)]);
    let is_simple =
        event.context.loops.last() == Some(&shared.id) && offset != access.offset && access.atomic.is_none();
    let size = trace.arena.int(access.size() as i64);
    if is_simple { Lanes::InTurn(trace.arena.function("an element", &[offset, size])) } else { Lanes::All }
}

/// Whether an access gives the same elements to the same lanes in every round of the loops around it.
fn is_fixed(observed: &Observed, lanes: Lanes) -> bool {
    matches!(lanes, Lanes::InTurn(offset) if !observed.trace.arena.has(offset, warplens_warp::sym::Deps::COUNTER))
}

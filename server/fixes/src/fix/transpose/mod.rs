//! `transpose-through-tile`: passes the values of a strided access through shared memory.
//!
//! A block covers a patch of the data. The strided access moves into a phase of its own, on the other side of a
//! barrier, in which each thread acts for the one at the mirrored place in the patch.

mod emit;
mod rows;

use warplens_ir::visit::Node;
use warplens_ir::{Axis, Expr, ExprKind, Place, Stmt, StmtKind};
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::Var;
use warplens_warp::trace::{AccessEvent, Event, EventKind, Guard, Origin};
use warplens_warp::{AccessKind, Space};

use crate::query::{Assumptions, Body, Observed, Probes, general_shapes, tree};
use crate::rewrite::Conjunct;
use crate::{Candidate, Gain, Result, Run, Subject};
use rows::Rows;

const RETURNS: &str = "some threads return in a way that cannot be moved past a barrier";

/// The strided access, and the way to it from the top of the kernel.
struct Plan<'b, 'a> {
    body: &'b Body<'a>,
    place: &'a Place,
    /// The `=` or `+=` that stores to the place, unless it is a load.
    store: Option<&'a Expr>,
    /// The statements that hold it, below the kernel's outermost block.
    path: Vec<&'a Stmt>,
    early_returns: Vec<&'a Stmt>,
    guards: Vec<Conjunct<'a>>,
    rows: Option<Rows<'a>>,
    block: [u32; 3],
}

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let dims = subject.first().facts.block.dims;
    ensure!(dims[0] > 1 && dims[1] > 1, "the block has only one axis");
    let mut assumes = Vec::new();
    let [block @ [_, _, 1]] = subject.known_blocks(&mut assumes)?[..] else {
        return Err("the tile has the shape of the block, which is not the same two sides in every launch".into());
    };
    subject.same_for_all_runs(|run| {
        let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
        let mut plan = Plan::find(&body, subject, block)?;
        plan.prove(subject, run, &mut assumptions)?;
        let array = tree::base_variable(plan.place).map_or("the array", |id| body.name(id));
        let title =
            format!("{} `{array}` through a transposed tile", if plan.store.is_some() { "Write" } else { "Read" });
        let assumes = [assumes.clone(), assumptions.into_sentences()].concat();
        Ok(Candidate { title, assumes, gain: Gain::Global, edits: emit::edits(subject, &plan)? })
    })
}

impl<'b, 'a> Plan<'b, 'a> {
    fn find(body: &'b Body<'a>, subject: &Subject, block: [u32; 3]) -> Result<Self> {
        let path = body.path_to(subject.span);
        let access = tree::expressions(Node::Stmt(body.root)).find_map(|expr| match &expr.kind {
            ExprKind::Load(place) if place.span == subject.span && place.variable().is_none() => Some((&**place, None)),
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } if place.span == subject.span => {
                Some((&**place, Some(expr)))
            }
            _ => None,
        });
        let (place, store) = access
            .filter(|access| body.owns_text(access.0) && path.len() > 1)
            .ok_or("the access is in a function or a macro")?;
        let last = path[path.len() - 1];
        let is_statement =
            |store: &Expr| matches!(&last.kind, StmtKind::Expr(whole) if std::ptr::eq(tree::uncast(whole), store));
        ensure!(
            store.is_none_or(is_statement) && matches!(last.kind, StmtKind::Expr(_) | StmtKind::Declare(..)),
            "the access is part of a larger expression or of a condition"
        );
        ensure!(
            path[1..].iter().all(|stmt| body.is_spelled_out(stmt)),
            "the code around the access comes from a macro"
        );
        let (early_returns, guards) = Default::default();
        let mut plan = Plan { body, place, store, path: path[1..].into(), early_returns, guards, rows: None, block };
        for pair in path.windows(2) {
            if let StmtKind::If { condition, yes, .. } = &pair[0].kind {
                plan.guards.extend(Conjunct::all_of(condition, std::ptr::eq(&**yes, pair[1])));
            }
        }
        let is_top = |stmt: &&Stmt| stmt.span == path[1].span;
        let returns = |stmt: &&Stmt| body.effects(Node::Stmt(stmt)).returns;
        for stmt in tree::statements(body.root).iter().take_while(|stmt| !is_top(stmt)).filter(returns) {
            let condition = tree::early_return(stmt).filter(|_| body.is_spelled_out(stmt)).ok_or(RETURNS)?;
            plan.guards.extend(Conjunct::all_of(condition, false));
            plan.early_returns.push(stmt);
        }
        plan.guards.sort_by_key(|guard| guard.test.span.start);
        let mut before_barrier = tree::statements(body.root)
            .iter()
            .filter(|stmt| (path[1].span.start..plan.extent()[1].span.end).contains(&stmt.span.start));
        body.require_no_local_types(body.code.range(plan.extent()[0].span.to(plan.extent()[1].span)))?;
        ensure!(store.is_none() || !before_barrier.any(|stmt| returns(&stmt)), "{RETURNS}");
        Ok(plan)
    }

    /// The first and the last of the statements that are rewritten. All that an early return guarded stays together.
    fn extent(&self) -> [&'a Stmt; 2] {
        let last =
            tree::statements(self.body.root).last().filter(|_| self.store.is_some() && !self.early_returns.is_empty());
        [self.early_returns.first().copied().unwrap_or(self.path[0]), last.unwrap_or(self.path[0])]
    }

    fn row(&self) -> &str {
        self.rows.as_ref().map_or("threadIdx.y", |rows| &rows.row)
    }

    fn height(&self) -> u32 {
        self.rows.as_ref().map_or(self.block[1], |rows| rows.height)
    }

    fn prove(&mut self, subject: &Subject, run: Run, assumptions: &mut Assumptions) -> Result<()> {
        let is_pure = |node: Node| self.body.effects(node).is_pure();
        ensure!(
            is_pure(Node::Place(self.place)) && self.guards.iter().all(|guard| is_pure(Node::Expr(guard.test))),
            "the address or its guard depends on data"
        );
        let mut observed = Probes::default().run(run.kernel, &general_shapes(run)[0], subject.gpu)?;
        let [first, last] = self.extent();
        for (at, event) in observed.trace.events.iter().enumerate() {
            if first.span.to(last.span).contains(Observed::site(event))
                || matches!(event.kind, EventKind::Opaque { .. })
            {
                observed.require_no_cooperation(at..at + 1, "the code around the access")?;
            }
        }
        let own = observed.trace.accesses().filter(|(_, event, _)| event.span == self.place.span);
        let own: Vec<(usize, Event, AccessEvent)> =
            own.map(|(at, event, access)| (at, event.clone(), access.clone())).collect();
        let is_single = |last: &&(usize, Event, AccessEvent)| own.iter().all(|other| other.2.offset == last.2.offset);
        let (at, event, access) = own.last().filter(is_single).ok_or("the access is in a loop that is unrolled")?;

        let around = &self.path[..self.path.len() - 1];
        let is_copied = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::If { .. } | StmtKind::Loop(_));
        let heads: Vec<u32> =
            around.iter().chain(&self.early_returns).copied().filter(is_copied).map(|stmt| stmt.span.start).collect();
        let is_known = |guard: &Guard| guard.origin == Origin::Assertion || heads.contains(&guard.span.start);
        ensure!(
            event.context.guards.iter().all(is_known),
            "the access is made under a condition that cannot be repeated"
        );
        let arena = &mut observed.trace.arena;
        let line = arena.find(Var::Thread(Axis::Y)).and_then(|y| arena.linear_in(access.offset, y));
        let is_contiguous =
            line.and_then(|(slope, _)| arena.as_int(slope)).is_some_and(|bytes| bytes.unsigned_abs() == access.size());
        ensure!(is_contiguous, "the access is not contiguous along `threadIdx.y` either");
        let mut loops = around.iter().filter(|stmt| tree::is_loop(stmt));
        if let Some(stmt) = loops.next() {
            let rows = Rows::prove(self.body, &mut observed, stmt, event, access).filter(|_| loops.next().is_none());
            self.rows = Some(rows.ok_or("the loop around the access does not step through the rows of one tile")?);
        }
        self.require_movable(&observed, *at, access, assumptions)
    }

    /// A load moves before all that the kernel does, and a store after it.
    fn require_movable(
        &self,
        observed: &Observed,
        at: usize,
        access: &AccessEvent,
        assumptions: &mut Assumptions,
    ) -> Result<()> {
        let trace = &observed.trace;
        ensure!(
            trace.buffer(access).space == Space::Global && access.atomic.is_none(),
            "the access is not a plain one to global memory"
        );
        for (other_at, event, other) in trace.accesses().filter(|(_, event, _)| event.span != self.place.span) {
            let (write, rest) = if self.store.is_some() { (access, other) } else { (other, access) };
            if write.kind == AccessKind::Load {
                continue;
            }
            let [written, name] = [write, rest].map(|access| &trace.buffer(access).name);
            ensure!(written != name, "the kernel uses `{name}` elsewhere too, and the order of the two would change");
            ensure!(
                !same_allocation(trace, write, rest),
                "a launch passes one buffer as both `{written}` and `{name}`"
            );
            if (other_at > at) == self.store.is_some() || !event.context.loops.is_empty() {
                assumptions.assume_no_alias(trace, write, rest);
            }
        }
        Ok(())
    }
}

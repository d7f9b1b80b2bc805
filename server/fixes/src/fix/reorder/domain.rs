//! Proves that a flat index takes each value below its bound once, in threads that are otherwise all alike.

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Axis, BinaryOp, Builtin, Expr, ExprKind, Stmt, StmtKind, VarId};
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::{Arena, Deps, Sym, Var};
use warplens_warp::{AccessKind, Space};

use super::digits::is_size;
use crate::Result;
use crate::query::{Assumptions, Body, Observed, Probe, Probes, StridedLoop, covers, tree};

pub(super) struct Domain<'a> {
    index: VarId,
    pub bound: &'a Expr,
    /// The test against the bound, or the head of the grid-stride loop.
    pub head: Span,
    /// The first index of a thread, and the bound.
    probes: [Probe; 2],
    repeats: Option<(StridedLoop<'a>, Probe)>,
}

impl<'a> Domain<'a> {
    pub fn find(body: &Body<'a>, index: VarId, probes: &mut Probes) -> Result<Domain<'a>> {
        let unbounded = format!("`{}` is not tested against one bound", body.name(index));
        let strided = tree::statements(body.root)
            .iter()
            .filter_map(|stmt| StridedLoop::new(body, stmt))
            .find(|own| own.counter == index);
        let guard = |stmt: &'a Stmt| {
            let StmtKind::If { condition, .. } = &stmt.kind else { return None };
            let ExprKind::Binary(BinaryOp::Less | BinaryOp::GreaterEqual, left, bound) = &tree::uncast(condition).kind
            else {
                return None;
            };
            (tree::loaded_variable(left) == Some(index) && body.is_stable(index)).then_some((
                stmt,
                condition.span,
                &**bound,
            ))
        };
        let start = body.declaration(index).and_then(|own| own.value).ok_or(&unbounded)?;
        let (stmt, head, bound) = match &strided {
            Some(own) => (own.stmt, own.repeat.head, own.bound),
            None => tree::statements(body.root).iter().find_map(guard).ok_or(&unbounded)?,
        };
        ensure!(is_size(body, bound), "{unbounded}");

        // Whatever else tells threads apart would be paired with other digits.
        let parts: Vec<&Expr> = [start].into_iter().chain(strided.as_ref().map(|own| own.step)).collect();
        let helpers: Vec<VarId> =
            parts.iter().flat_map(|part| body.sources(Node::Expr(part), part.span).variables).collect();
        let is_inside = |at: Span| {
            let values = helpers.iter().filter_map(|&id| body.declaration(id)?.value);
            parts.iter().copied().chain(values).any(|part| part.span.contains(at))
        };
        let is_own = |builtin: &Builtin| matches!(builtin, Builtin::ThreadIdx(Axis::X) | Builtin::BlockIdx(Axis::X));
        let tells_apart = |expr: &&Expr| {
            tree::builtin(expr).is_some_and(|own| is_own(&own))
                || tree::loaded_variable(expr).is_some_and(|id| helpers.contains(&id))
                    && body.sources(Node::Expr(expr), expr.span).builtins.iter().any(is_own)
        };
        let effects = body.effects(Node::Stmt(body.root));
        ensure!(
            tree::expressions(Node::Stmt(body.root)).filter(tells_apart).all(|expr| is_inside(expr.span))
                && !effects.builtins_in_calls.iter().any(is_own)
                && !effects.collective
                && helpers.iter().all(|&id| body.is_stable(id) && !body.captured.contains(&id)),
            "the kernel uses its thread's number for more than `{}`",
            body.name(index)
        );
        if let Some(own) = &strided {
            let effects = body.effects(Node::Stmt(&own.repeat.body));
            ensure!(effects.changes().next().is_none(), "the loop carries a value from each index to the next");
        }
        let repeats = strided.map(|own| (probes.add(stmt, own.step), own)).map(|(step, own)| (own, step));
        Ok(Domain { index, bound, head, probes: [start, bound].map(|expr| probes.add(stmt, expr)), repeats })
    }

    /// Gives the bound.
    pub fn require_covered(&self, body: &Body, observed: &mut Observed) -> Result<Sym> {
        let partial = format!("the launch is not known to run each `{}` below its bound once", body.name(self.index));
        let [Some(start), Some(count)] = self.probes.map(|probe| observed.value(probe)) else { return Err(partial) };
        let step = self.repeats.as_ref().map(|(own, step)| (observed.value(*step), observed.the_loop(own.repeat.head)));
        let trace = &mut observed.trace;
        let (arena, width, blocks) = (&mut trace.arena, i64::from(trace.block.dims[0]), trace.grid[0]);
        let [thread, block] = [Var::Thread(Axis::X), Var::Block(Axis::X)].map(|var| arena.find(var));
        let number = thread.zip(block.or((blocks == Sym::ONE).then_some(Sym::ZERO)));
        ensure!(number.is_some_and(|(thread, block)| arena.add_scaled(thread, block, width) == start), "{partial}");
        let inside = match step {
            Some((step, record)) => {
                let record = record?.1;
                ensure!(step == Some(arena.scale(blocks, width)) && record.early_exit == Sym::FALSE, "{partial}");
                trace.accesses().all(|(at, _, access)| record.events.contains(&at) || access.kind == AccessKind::Load)
            }
            None => {
                ensure!(covers(arena, blocks, width, count), "{partial}");
                let test = arena.less(start, count);
                trace
                    .accesses()
                    .all(|(_, event, _)| test == Sym::TRUE || event.context.conditions().any(|own| own == test))
            }
        };
        ensure!(inside, "threads beyond the bound use memory too");
        ensure!(trace.buffers.iter().all(|buffer| buffer.space != Space::Shared), "the kernel uses shared memory");
        Ok(count)
    }

    /// Different threads are independent in a race-free kernel. The indices that one thread runs in a loop must be
    /// shown to be: each writes only an element that its own digits name. `cells` holds each digit and its radix.
    pub fn require_independent(
        &self,
        observed: &mut Observed,
        cells: &[(Sym, Sym)],
        assumptions: &mut Assumptions,
    ) -> Result<()> {
        let trace = &mut observed.trace;
        let all: Vec<_> = trace.accesses().filter(|_| self.repeats.is_some()).map(|own| own.2.clone()).collect();
        for write in all.iter().filter(|own| own.kind != AccessKind::Load) {
            let size = trace.arena.int(write.size() as i64);
            let is_own = !cells.is_empty() && names_one_element(&mut trace.arena, write.offset, size, cells);
            for other in &all {
                let is_same = (other.buffer, other.offset, other.size()) == (write.buffer, write.offset, write.size());
                match same_allocation(trace, write, other) {
                    true => ensure!(
                        is_own && is_same || write.atomic.is_some() && write.atomic == other.atomic,
                        "one round of the loop may touch what another writes to `{}`",
                        trace.name_of(write)
                    ),
                    false => assumptions.assume_no_alias(trace, write, other),
                }
            }
        }
        Ok(())
    }
}

/// Whether an offset is a number with these digits, in any order, from the place value `place` up.
fn names_one_element(arena: &mut Arena, offset: Sym, place: Sym, cells: &[(Sym, Sym)]) -> bool {
    cells.is_empty() && !arena.has(offset, Deps::INDEX | Deps::DATA | Deps::UNKNOWN)
        || (0..cells.len()).any(|at| {
            let (term, next) = (arena.mul(cells[at].0, place), arena.mul(cells[at].1, place));
            let rest = arena.sub(offset, term);
            names_one_element(arena, rest, next, &[&cells[..at], &cells[at + 1..]].concat())
        })
}

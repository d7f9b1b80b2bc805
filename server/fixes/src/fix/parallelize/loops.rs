//! Chooses the loops whose iterations the lanes share out.

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Stmt, VarId};
use warplens_warp::sym::Sym;

use super::memory::{StoredSum, stored_sums};
use super::winners::{self, Winner};
use crate::Result;
use crate::fix::first_success;
use crate::query::{
    Accumulator, Assumptions, Body, CountedLoop, Observed, Probe, Probes, accumulators, require_independent_iterations,
    require_order_free, tree,
};

/// A loop with at most this many iterations may be run redundantly by every lane.
const FEW_ITERATIONS: i64 = 8;

pub(super) struct SharedLoop<'a> {
    pub counted: CountedLoop<'a>,
    pub id: u32,
    pub totals: Vec<Total>,
    pub stored: Vec<StoredSum<'a>>,
    pub winners: Vec<Winner>,
}

impl SharedLoop<'_> {
    /// Whether the lanes must put their results together after it.
    pub fn joins(&self) -> bool {
        self.totals.len() + self.stored.len() + self.winners.len() > 0
    }
}

pub(super) struct Total {
    pub accumulator: Accumulator,
    /// Its initial value is not the identity, so all lanes but one must start from the identity.
    pub needs_reset: bool,
}

/// Probes of each scalar that a loop changes, taken just before the loop.
pub(super) type Starts = Vec<(Span, VarId, Probe)>;

pub(super) fn watch(body: &Body, probes: &mut Probes) -> Starts {
    let mut starts = Vec::new();
    for stmt in tree::all_statements(body.root).filter(|stmt| tree::is_loop(stmt)) {
        let changed =
            body.effects(Node::Stmt(stmt)).changes().map(|id| (id, &body.program.variable(id).ty)).collect::<Vec<_>>();
        let numbers = changed.into_iter().filter(|(_, ty)| ty.is_integer() || ty.is_float());
        starts.extend(numbers.map(|(id, ty)| (stmt.span, id, probes.add_variable(stmt, id, ty))));
    }
    starts
}

/// One loop of each nest. A long loop that cannot be shared out would be run by all the lanes, so it is refused.
pub(super) fn choose<'a>(
    body: &Body<'a>,
    observed: &mut Observed,
    site: Span,
    starts: &Starts,
    assumptions: &mut Assumptions,
) -> Result<Vec<SharedLoop<'a>>> {
    let mut chooser = Chooser { body, observed, starts, assumptions, chosen: Vec::new() };
    let mut around: Vec<&Stmt> = body.path_to(site).into_iter().filter(|stmt| tree::is_loop(stmt)).collect();
    // Prefer the loop with the smallest stride, which makes the lanes' accesses contiguous. On a tie, the innermost.
    around.reverse();
    around.sort_by_cached_key(|stmt| chooser.step_of(stmt, site));
    let target = first_success(around.into_iter().map(|stmt| chooser.share(stmt)), "")?;
    chooser.chosen.push(target);
    chooser.cover(body.root)?;
    chooser.chosen.sort_by_key(|shared| shared.counted.stmt.span.start);
    Ok(chooser.chosen)
}

struct Chooser<'s, 'a> {
    body: &'s Body<'a>,
    observed: &'s mut Observed,
    starts: &'s Starts,
    assumptions: &'s mut Assumptions,
    chosen: Vec<SharedLoop<'a>>,
}

impl<'a> Chooser<'_, 'a> {
    /// The smallest stride, in bytes, of the accesses within `site` in a loop.
    fn step_of(&mut self, stmt: &Stmt, site: Span) -> u64 {
        let trace = &mut self.observed.trace;
        let Some(counter) = trace
            .loops
            .iter()
            .find(|record| record.head.start == stmt.span.start && stmt.span.contains(record.head))
            .map(|record| record.counter)
        else {
            return u64::MAX;
        };
        let offsets: Vec<Sym> = trace
            .accesses()
            .filter(|(_, event, _)| site.contains(Observed::site(event)))
            .map(|(_, _, access)| access.offset)
            .collect();
        let arena = &mut trace.arena;
        let steps = offsets
            .into_iter()
            .filter_map(|offset| arena.linear_in(offset, counter).and_then(|(step, _)| arena.as_int(step)));
        steps.filter(|&step| step != 0).map(i64::unsigned_abs).min().unwrap_or(u64::MAX)
    }

    fn cover(&mut self, stmt: &'a Stmt) -> Result<()> {
        if self.chosen.iter().any(|shared| shared.counted.stmt.span == stmt.span) {
            return Ok(());
        }
        let holds_chosen = |this: &Self| this.chosen.iter().any(|shared| stmt.span.contains(shared.counted.stmt.span));
        let inner_loops = || tree::all_statements(stmt).skip(1).filter(|inner| tree::is_loop(inner));
        let mut reason = None;
        if tree::is_loop(stmt) && !holds_chosen(self) && !self.is_cheap(stmt) {
            let own_step = self.step_of(stmt, stmt.span);
            let prefers_inner =
                inner_loops().any(|inner| self.step_of(inner, inner.span) < own_step && !self.is_cheap(inner));
            match if prefers_inner { Err("its inner loop cannot be shared out".into()) } else { self.share(stmt) } {
                Ok(shared) => {
                    self.chosen.push(shared);
                    return Ok(());
                }
                Err(why) => reason = Some(why),
            }
        }
        tree::children(stmt).into_iter().try_for_each(|child| self.cover(child))?;
        match reason.filter(|_| !holds_chosen(self)) {
            Some(reason) => Err(format!(
                "every lane would have to repeat the loop on line {}: {reason}",
                self.body.code.line_number(stmt.span)
            )),
            None => Ok(()),
        }
    }

    fn is_cheap(&self, stmt: &Stmt) -> bool {
        let mut records = self.observed.trace.loops.iter().filter(|record| stmt.span.contains(record.head));
        records.all(|record| record.most_trips.is_some_and(|trips| trips <= FEW_ITERATIONS))
    }

    fn share(&mut self, stmt: &'a Stmt) -> Result<SharedLoop<'a>> {
        let (body, mut trial) = (self.body, self.assumptions.clone());
        let counted = CountedLoop::new(body, stmt)?;
        counted.require_no_wrap(body)?;
        ensure!(
            body.effects(Node::Expr(counted.start)).changes().next().is_none(),
            "the loop's start has side effects"
        );
        let (id, record, _) = self.observed.the_loop(counted.repeat.head)?;
        let winners = winners::find(body, &counted);
        let searched: Vec<VarId> = winners.iter().flat_map(|own| &own.variables).map(|own| own.0).collect();
        let accumulators = accumulators(body, &counted, &record, &searched, &mut trial)?;
        let stored = stored_sums(body, &counted, &self.observed.trace, record.events.clone(), &mut trial);
        let except: Vec<Span> = stored.iter().flat_map(|sum| sum.uses.clone()).collect();
        require_independent_iterations(&mut self.observed.trace, id, &except, &mut trial)?;
        require_order_free(body.program, &counted.repeat.body)?;
        *self.assumptions = trial;
        let total = |accumulator: Accumulator| {
            let start = self
                .starts
                .iter()
                .find(|start| (start.0, start.1) == (stmt.span, accumulator.variable))
                .and_then(|start| self.observed.value(start.2));
            let arena = &self.observed.trace.arena;
            let start = start.and_then(|start| arena.as_float(start).or(arena.as_int(start).map(|start| start as f64)));
            let needs_reset = match accumulator.op {
                BinaryOp::Add => start != Some(0.0),
                BinaryOp::Mul => start != Some(1.0),
                _ => false,
            };
            Total { accumulator, needs_reset }
        };
        Ok(SharedLoop { counted, id, stored, winners, totals: accumulators.into_iter().map(total).collect() })
    }
}

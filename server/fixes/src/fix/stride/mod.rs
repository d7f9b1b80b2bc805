//! `grid-stride-loop`: deals a loop's elements out to the threads in turn, where each had a chunk of its own.
//!
//! The same iterations run, in other threads. So an iteration must depend on its thread only through its element's
//! index.

mod chunks;
mod spelling;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{
    AtomicOp, Axis, BinaryOp, Builtin, Expr, ExprKind, Intrinsic, Place, PlaceKind, Stmt, StmtKind, VarId,
};
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::{Deps, Sym};
use warplens_warp::trace::{Context, Guard, LoopTrace};
use warplens_warp::{AccessKind, LaunchShape};

use super::first_success;
use crate::query::{
    Accumulator, Assumptions, Body, CountedLoop, Observed, Probe, Probes, accumulators, general_shapes,
    require_independent_iterations, require_order_free, tree, trial_shapes,
};
use crate::rewrite::{remove_unused, replace_statements};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};
use chunks::Team;
use spelling::Indexing;

const NO_CHUNKS: &str = "the access is not in a loop over a chunk that follows the previous thread's";

/// A loop under one launch, with the values around it.
struct ChunkedLoop<'b, 'a> {
    body: &'b Body<'a>,
    counted: CountedLoop<'a>,
    observed: Observed,
    record: LoopTrace,
    context: std::sync::Arc<Context>,
    id: u32,
    start: Probe,
    /// The sums in the loop that involve its counter.
    sums: Vec<(&'a Expr, Probe)>,
    /// Expressions that could be written just before the loop.
    words: Vec<spelling::Available>,
    /// What the variables that the loop changes hold before it.
    before: Vec<(VarId, Probe)>,
}

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let mut candidate = for_blocks(subject, general_shapes, Independence::Proven)?;
    let has_blocks = subject.runs.iter().any(|run| !run.facts.block.is_guess());
    if has_blocks && for_blocks(subject, trial_shapes, Independence::Proven).as_ref() != Ok(&candidate) {
        subject.known_blocks(&mut candidate.assumes)?;
    }
    Ok(candidate)
}

/// The edits alone, which hold for any block, for a fix that goes on to prove the rounds independent in its own way.
pub(super) fn preparation(subject: &Subject) -> Result<Vec<Edit>> {
    Ok(for_blocks(subject, trial_shapes, Independence::LeftToCaller)?.edits)
}

/// Who shows that no round of the loop touches what another writes.
#[derive(Clone, Copy, PartialEq)]
enum Independence {
    Proven,
    LeftToCaller,
}

/// The one rewrite that serves each of these shapes of every run.
fn for_blocks(subject: &Subject, shapes: fn(Run) -> Vec<LaunchShape>, rounds: Independence) -> Result<Candidate> {
    subject.same_for_all_runs(|run| {
        let body = Body::new(run.kernel, subject.view)?;
        let loops = body.path_to(subject.site()).into_iter().filter(|stmt| tree::is_loop(stmt));
        let attempt = |stmt| {
            let mut each = shapes(run)
                .into_iter()
                .map(|shape| ChunkedLoop::new(subject, run, &shape, &body, stmt)?.candidate(rounds));
            let first = each.next().ok_or(NO_CHUNKS)??;
            ensure!(
                each.all(|other| other.as_ref() == Ok(&first)),
                "the chunks fit only one size of block, and the launch does not show it"
            );
            Ok(first)
        };
        first_success(loops.map(attempt), NO_CHUNKS)
    })
}

impl<'b, 'a> ChunkedLoop<'b, 'a> {
    fn new(subject: &Subject, run: Run, shape: &LaunchShape, body: &'b Body<'a>, stmt: &'a Stmt) -> Result<Self> {
        let (counted, mut probes) = (CountedLoop::new(body, stmt)?, Probes::default());
        ensure!(counted.step == 1, "{NO_CHUNKS}");
        let start = probes.add(stmt, counted.start);
        let is_sum = |expr: &&Expr| {
            matches!(expr.kind, ExprKind::Binary(BinaryOp::Add, ..))
                && expr.ty.is_integer()
                && tree::mentions(Node::Expr(expr), counted.counter).next().is_some()
                && body.effects(Node::Expr(expr)).is_pure()
                && !body.code.is_macro(&body.code.range(expr.span))
        };
        let holder = |expr: &Expr| {
            body.path_to(expr.span).pop().filter(|holder| holder.span != stmt.span).unwrap_or(&counted.repeat.body)
        };
        let inner = counted
            .repeat
            .condition
            .iter()
            .flat_map(|test| tree::expressions(Node::Expr(test)))
            .chain(tree::expressions(Node::Stmt(&counted.repeat.body)));
        let sums = inner.filter(is_sum).map(|sum| (sum, probes.add(holder(sum), sum))).collect();
        let changed = body.effects(Node::Stmt(&counted.repeat.body)).changes().collect::<Vec<_>>();
        let scalars = changed
            .into_iter()
            .map(|id| (id, &body.program.variable(id).ty))
            .filter(|(_, ty)| ty.is_integer() || ty.is_float());
        let before = scalars.map(|(id, ty)| (id, probes.add_variable(stmt, id, ty))).collect();
        let words = spelling::watch(body, &counted, &mut probes);
        let observed = probes.run(run.kernel, shape, subject.gpu)?;
        let (id, record, context) = observed.the_loop(counted.repeat.head)?;
        Ok(ChunkedLoop { body, counted, observed, record, context, id, start, sums, words, before })
    }

    fn candidate(mut self, rounds: Independence) -> Result<Candidate> {
        let (body, mut assumptions) = (self.body, Assumptions::default());
        let chunks = first_success(
            [Team::Grid, Team::Block].into_iter().map(|team| chunks::find(&mut self, team).ok_or(NO_CHUNKS.into())),
            NO_CHUNKS,
        )?;
        self.observed.require_no_cooperation(0..self.observed.trace.events.len(), "the kernel")?;
        let totals = accumulators(body, &self.counted, &self.record, &[], &mut assumptions)?;
        if rounds == Independence::Proven {
            require_independent_iterations(&mut self.observed.trace, self.id, &[], &mut assumptions)?;
        }
        self.require_thread_agnostic(&chunks)?;
        ensure!(
            chunks.indices.windows(2).all(|two| two[0].ty == two[1].ty),
            "the element's index is computed in two types"
        );
        let totals: Vec<Span> =
            totals.iter().map(|total| self.final_atomic(total, chunks.team)).collect::<Result<_>>()?;
        self.require_untouched_elsewhere(&totals, &mut assumptions)?;
        ensure!(
            rounds == Independence::Proven || assumptions == Assumptions::default(),
            "a preparation has no title to say what it assumes"
        );

        let words = Indexing::new(&self, &chunks);
        let mut edits = chunks.edits(&mut self, &words)?;
        replace_statements(body, &mut edits, [self.counted.stmt; 2], |writer, original| {
            writer.line("// Neighbouring threads take neighbouring elements.");
            words.declarations.iter().for_each(|line| writer.line(line));
            original(writer);
        });
        remove_unused(body, body.root, &mut edits);
        let title = format!(
            "Interleave the threads' elements with a {}-stride loop",
            if chunks.team == Team::Grid { "grid" } else { "block" }
        );
        Ok(Candidate { title, assumes: assumptions.into_sentences(), gain: Gain::Global, edits })
    }

    /// Refuses a loop body that depends on its thread other than through the element's index.
    fn require_thread_agnostic(&self, chunks: &chunks::Chunks) -> Result<()> {
        let (body, inner) = (self.body, &self.counted.repeat.body);
        let effects = body.effects(Node::Stmt(inner));
        let tells = |builtin: &Builtin| {
            matches!(builtin, Builtin::ThreadIdx(_))
                || chunks.team == Team::Grid && *builtin == Builtin::BlockIdx(Axis::X)
        };
        ensure!(
            !effects.builtins_in_calls.iter().any(tells),
            "a function that the loop calls reads the thread's index"
        );
        let is_outside = |span: Span| !chunks.indices.iter().any(|index| index.span.contains(span));
        for expr in tree::expressions(Node::Stmt(inner)).filter(|expr| is_outside(expr.span)) {
            ensure!(
                !tree::builtin(expr).as_ref().is_some_and(tells),
                "the loop uses `{}` for more than the element's index",
                body.code.of(expr.span)
            );
        }
        let place_of = |&id: &VarId| Place {
            kind: PlaceKind::Var(id),
            ty: body.program.variable(id).ty.clone(),
            span: inner.span,
        };
        let captured: Vec<Place> = effects.names_in_calls.intersection(&body.captured).map(place_of).collect();
        for place in tree::places(Node::Stmt(inner)).filter(|place| is_outside(place.span)).chain(&captured) {
            let Some(id) =
                tree::whole_variable(place).filter(|id| !effects.declares.contains(id) && !effects.writes.contains(id))
            else {
                continue;
            };
            let sources = body.sources(Node::Place(place), place.span);
            let is_telling = if id == self.counted.counter {
                !chunks.indices.is_empty()
            } else {
                sources.untraced || sources.builtins.iter().any(tells)
            };
            ensure!(
                !is_telling,
                "the loop uses `{}`, which would differ in the thread that now takes the element",
                body.name(id)
            );
        }
        require_order_free(body.program, inner)
    }

    /// Each thread's partial result changes, so its only use may be the atomic that joins them all.
    fn final_atomic(&self, total: &Accumulator, team: Team) -> Result<Span> {
        let (body, name, trace) = (self.body, self.body.name(total.variable), &self.observed.trace);
        let reason = format!(
            "each thread's own `{name}` would change, and is used for more than one atomic update of a common total"
        );
        let mut outside =
            tree::mentions(Node::Stmt(body.root), total.variable).filter(|&at| !self.counted.stmt.span.contains(at));
        let at = outside
            .next()
            .filter(|at| at.start > self.counted.stmt.span.start && outside.next().is_none())
            .ok_or(&reason)?;
        let stmt = body.path_to(at).pop().ok_or(&reason)?;
        let StmtKind::Expr(Expr { kind: ExprKind::Intrinsic(Intrinsic::Atomic(op, _), operands), ty, .. }) = &stmt.kind
        else {
            return Err(reason);
        };
        let is_alike = matches!(
            (op, total.op),
            (AtomicOp::Add, BinaryOp::Add) | (AtomicOp::Min, BinaryOp::Min) | (AtomicOp::Max, BinaryOp::Max)
        );
        let is_whole = operands.last().is_some_and(|operand| tree::loaded_variable(operand) == Some(total.variable))
            && *ty == body.program.variable(total.variable).ty;
        let initial = self
            .before
            .iter()
            .find(|before| before.0 == total.variable)
            .and_then(|before| self.observed.value(before.1));
        let is_neutral = initial.is_some_and(|value| {
            if total.op == BinaryOp::Add {
                trace.arena.as_float(value) == Some(0.0)
            } else {
                !trace.arena.has(value, Deps::INDEX)
            }
        });
        let mut updates = trace.accesses().filter(|(_, event, _)| stmt.span.contains(event.span)).peekable();
        let is_common = updates.peek().is_some()
            && updates.all(|(_, event, access)| {
                // Every thread that now takes an element must add its part: only the loop's own guards may stop one.
                let is_on_loop = |guard: &Guard| {
                    self.context.guards.iter().any(|own| (own.condition, own.span) == (guard.condition, guard.span))
                };
                let is_fair = |guard: &Guard| is_on_loop(guard) || !trace.arena.has(guard.condition, team.varies());
                !trace.arena.has(access.offset, team.varies())
                    && event.context.guards.iter().all(is_fair)
                    && event.context.loops == self.context.loops
            });
        ensure!(is_alike && is_whole && is_neutral && is_common, "{reason}");
        Ok(stmt.span)
    }

    /// Refuses other accesses to the loop's arrays, since they may rely on which thread had which element.
    fn require_untouched_elsewhere(&self, totals: &[Span], assumptions: &mut Assumptions) -> Result<()> {
        let trace = &self.observed.trace;
        let is_guarded = self.context.guards.iter().any(|guard| trace.arena.has(guard.condition, Deps::THREAD));
        ensure!(!is_guarded || !trace.prints, "the guard on the chunk also governs other work");
        for (_, event, outer) in trace.accesses().filter(|(at, ..)| !self.record.events.contains(at)) {
            let is_total = totals.iter().any(|total| total.contains(Observed::site(event)));
            ensure!(
                !is_guarded
                    || is_total
                    || event.context.guards.iter().all(|guard| !trace.arena.has(guard.condition, Deps::THREAD)),
                "the guard on the chunk also governs other work"
            );
            for (_, _, inner) in trace
                .accesses_in(self.record.events.clone())
                .filter(|(_, _, inner)| inner.kind != AccessKind::Load || outer.kind != AccessKind::Load)
            {
                ensure!(
                    !same_allocation(trace, inner, outer),
                    "`{}` is also used outside the loop, where a thread may expect its own elements",
                    trace.buffer(outer).name
                );
                let (write, other) = if inner.kind == AccessKind::Load { (outer, inner) } else { (inner, outer) };
                assumptions.assume_no_alias(trace, write, other);
            }
        }
        let is_repeated = !self.context.loops.is_empty()
            && trace.accesses_in(self.record.events.clone()).any(|(_, _, access)| access.kind == AccessKind::Store);
        ensure!(!is_repeated, "an outer loop repeats the chunk, and a thread may expect its own elements there");
        Ok(())
    }

    fn value(&self, probe: Probe) -> Option<Sym> {
        self.observed.value(probe)
    }
}

//! `interleave-elements`: deals the rounds of a loop out anew among the threads of a block.
//!
//! Where each thread runs `length` rounds, round `j` of thread `t` is slot `t * length + j`. Thread `t` now takes the
//! slots `t`, `t + blockDim.x` and so on, and runs each as its owner would have. Loops that pass values to each other
//! with no barrier between are dealt out alike, so each value stays in one thread. Where that cannot be
//! done, [`warp`] deals them out within each warp.

mod emit;
mod handover;
mod warp;

use std::collections::BTreeSet;

use warplens_ir::visit::Node;
use warplens_ir::{Axis, PlaceKind, Stmt, Type, VarId};
use warplens_warp::LaunchShape;
use warplens_warp::sym::{Deps, Sym, Var};

use super::successes;
use crate::query::{
    Assumptions, Body, CountedLoop, Observed, Probes, require_independent_iterations, require_order_free, tree,
};
use crate::rewrite::{Region, Step};
use crate::{Candidate, Gain, Result, Run, Subject};

/// A loop whose rounds any thread of the block could run.
struct Dealt<'a> {
    counted: CountedLoop<'a>,
    region: Region<'a>,
    id: u32,
    trips: Sym,
    /// The thread's own arrays, of which each round uses the element at the counter.
    arrays: BTreeSet<VarId>,
}

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    let plain = super::require_plain_operations(subject);
    let attempt = |takes_all| {
        plain.clone()?;
        let mut candidate = subject.same_for_all_blocks(|run, shape| rewrite(subject, run, shape, takes_all))?;
        subject.largest_blocks(&mut candidate.assumes)?;
        Ok(candidate)
    };
    let mut found = successes([true, false].map(attempt), "").or_else(|why| match warp::candidate(subject) {
        Ok(candidate) => Ok(vec![candidate]),
        Err(own) => Err(if plain.is_ok() { why } else { own }),
    })?;
    found.dedup();
    Ok(found)
}

/// With `takes_all`, every other loop over runs of the same length is dealt out too.
fn rewrite(subject: &Subject, run: Run, shape: &LaunchShape, takes_all: bool) -> Result<Candidate> {
    let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
    let mut observed = Probes::default().run(run.kernel, shape, subject.gpu)?;
    let stmt = body.innermost_loop(subject.site());
    let first = Dealt::new(&body, &mut observed, stmt.ok_or("the access is not in a loop")?, &mut assumptions)?;
    ensure!(first.walks_runs(&mut observed), "the threads' runs of elements do not follow one another");
    let mut loops = vec![first];
    for stmt in tree::all_statements(body.root).filter(|stmt| takes_all && tree::is_loop(stmt)) {
        let mut trial = assumptions.clone();
        if let Ok(other) = Dealt::new(&body, &mut observed, stmt, &mut trial)
            && loops
                .iter()
                .all(|own| !own.counted.stmt.span.contains(stmt.span) && !stmt.span.contains(own.counted.stmt.span))
            && other.trips == loops[0].trips
            && other.walks_runs(&mut observed)
        {
            loops.push(other);
            assumptions = trial;
        }
    }
    while let Some(stmt) = handover::next_loop(&body, &mut observed, &loops, &mut assumptions)? {
        let line = body.code.line_number(stmt.span);
        let other = Dealt::new(&body, &mut observed, stmt, &mut assumptions)
            .map_err(|why| format!("the loop on line {line} uses the same elements, and {why}"))?;
        ensure!(
            other.trips == loops[0].trips,
            "the loop on line {line} uses the same elements, and has another length"
        );
        loops.push(other);
    }
    loops.sort_by_key(|own| own.counted.stmt.span.start);
    for step in loops.iter().flat_map(|own| &own.region.steps) {
        let is_passable = |stmt: &Stmt| {
            body.effects(Node::Stmt(stmt)).is_pure() && !tree::jumps(stmt)
                || loops.iter().any(|own| own.counted.stmt.span == stmt.span)
        };
        ensure!(
            !matches!(step, Step::Statement(parts) if !parts.iter().all(is_passable)),
            "the loop would have to move above line {}",
            body.code.line_number(step.stmt().span)
        );
    }
    let edits = emit::edits(&body, &loops)?;
    let title = "Let the threads take the elements in turn".into();
    Ok(Candidate { title, assumes: assumptions.into_sentences(), gain: Gain::Global, edits })
}

impl<'a> Dealt<'a> {
    fn new(body: &Body<'a>, observed: &mut Observed, stmt: &'a Stmt, assumptions: &mut Assumptions) -> Result<Self> {
        let counted = CountedLoop::new(body, stmt)?;
        let ((bound, is_inclusive), (id, record, context)) =
            (counted.bound(body)?, observed.the_loop(counted.repeat.head)?);
        let trips = record.trips.filter(|&trips| {
            (counted.step, tree::uncast(counted.start).as_int(), is_inclusive) == (1, Some(0), false)
                && !observed.trace.arena.has(trips, Deps::THREAD)
                && body.effects(Node::Expr(bound)).is_pure()
        });
        let trips = trips.ok_or("the loop does not count from 0 to one length in all threads")?;
        let region = Region::around(body, stmt)?;
        region.require_guards_of_indices(body)?;
        body.require_no_local_types(region.range(body))?;
        ensure!(
            observed.is_reached_together(&context, |head| region.has_guard(head)),
            "only some threads reach the loop, under a condition that cannot be repeated"
        );
        observed.require_no_cooperation(record.events.clone(), "the loop")?;
        require_order_free(body.program, &counted.repeat.body)?;
        require_independent_iterations(&mut observed.trace, id, &[], assumptions)?;

        let (rounds, effects) = (Node::Stmt(&counted.repeat.body), body.effects(Node::Stmt(&counted.repeat.body)));
        let is_array = |id: &VarId| matches!(body.program.variable(*id).ty, Type::Array(..)) && !body.is_stable(*id);
        let arrays: BTreeSet<VarId> = effects.names.difference(&effects.declares).copied().filter(is_array).collect();
        if let Some(carried) = effects.changes().find(|id| !arrays.contains(id)) {
            return Err(format!("the loop changes `{}`, which belongs to its thread", body.name(carried)));
        }
        for &array in &arrays {
            let at_counter = tree::places(rounds).filter(|place| {
                matches!(&place.kind, PlaceKind::Index(whole, index)
                    if tree::whole_variable(whole) == Some(array) && tree::loaded_variable(index) == Some(counted.counter))
                    && body.code.of(place.span) == format!("{}[{}]", body.name(array), counted.name)
            });
            let is_unset = body.declaration(array).is_some_and(|own| own.value.is_none());
            ensure!(
                at_counter.count() == tree::mentions(rounds, array).count() && is_unset && !body.escapes(array),
                "a round may use another's element of `{}`",
                body.name(array)
            );
        }
        Ok(Dealt { counted, region, id, trips, arrays })
    }

    /// Whether some access steps through a run that ends where the next thread's starts.
    fn walks_runs(&self, observed: &mut Observed) -> bool {
        let (trace, thread) = (&mut observed.trace, Var::Thread(Axis::X));
        let record = trace.loops[self.id as usize].clone();
        let offsets: Vec<Sym> = trace.accesses_in(record.events).map(|(_, _, access)| access.offset).collect();
        let arena = &mut trace.arena;
        let mut is_run = |offset: Sym| {
            let (step, _) = arena.linear_in(offset, record.counter).filter(|own| own.0 != Sym::ZERO)?;
            Some(arena.linear_in(offset, arena.find(thread)?)?.0 == arena.mul(step, self.trips))
        };
        offsets.into_iter().any(|offset| is_run(offset) == Some(true))
    }
}

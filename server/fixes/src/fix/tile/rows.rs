//! Finds the rows that each thread walks by itself, and writes the loops in which the block moves a tile of them.
//!
//! In `a[i * n + k]` neighbouring threads are a row apart. A tile holds a piece of each thread's row, and neighbouring
//! threads move neighbouring elements of one piece, on behalf of its owner.

use warplens_ir::Axis;
use warplens_ir::visit::Node;
use warplens_warp::AccessKind;
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::Var;

use super::Plan;
use super::emit::{NewNames, Tile};
use super::hoist::Hoisted;
use super::operands::{Operand, Row};
use super::uses::{Search, Use};
use crate::Result;
use crate::query::Assumptions;
use crate::rewrite::{for_owners, open_turns};
use crate::source::Writer;

impl<'a> Search<'_, 'a> {
    /// The row that these uses walk, or nothing if they walk none.
    pub(super) fn row(
        &mut self,
        uses: &[Use<'a>],
        hoisted: &Hoisted,
        assumptions: &mut Assumptions,
    ) -> Result<Option<Operand<'a>>> {
        let (body, first, arena) = (self.body, &uses[0], &mut self.trace.arena);
        let step = arena.linear_in(first.offset, self.counter).and_then(|(step, _)| arena.as_int(step));
        let thread = arena.find(Var::Thread(Axis::X));
        let apart = thread.and_then(|own| arena.linear_in(first.offset, own)).and_then(|own| arena.as_int(own.0));
        let is_row = step.is_some() && step == first.place.ty.size().map(|size| size as i64) && apart != step;
        let is_own = body.sources(Node::Place(first.place), first.place.span).thread_axes()[0];
        if !is_row || !is_own || first.event.context.loops.last() != Some(&self.id) {
            return Ok(None);
        }
        let (mut trial, text) = (assumptions.clone(), body.code.of(first.place.span));
        self.require_known_address(first, hoisted)?;
        let has = |kind| uses.iter().any(|used| used.access.kind == kind);
        let row = Row { is_loaded: has(AccessKind::Load), is_stored: has(AccessKind::Store) };
        ensure!(uses.iter().all(|used| used.access.atomic.is_none()), "`{text}` is updated atomically");
        if row.is_stored {
            self.require_own_stores(uses, text, &mut trial)?;
        } else {
            self.require_unchanged(&first.access, &mut trial)?;
        }
        let weakest = uses.iter().map(|used| self.inner_guards(&used.event)).min_by_key(Vec::len);
        ensure!(
            !weakest.iter().flatten().any(|guard| self.skips_own(guard)),
            "`{text}` is read only under a condition, so some of its elements may not exist"
        );
        let guards = self.guards(uses, text, hoisted, &mut trial)?;
        let element =
            self.element(uses).ok_or_else(|| format!("the type of `{text}` cannot be kept in shared memory"))?;
        *assumptions = trial;
        Ok(Some(Operand { element, key: Some(Axis::X), runs_along_loop: true, inner: None, guards, row: Some(row) }))
    }

    /// Refuses unless each round stores the whole element, and the kernel reaches the array in no other way.
    fn require_own_stores(&self, uses: &[Use], text: &str, assumptions: &mut Assumptions) -> Result<()> {
        let is_sure = |used: &&Use| used.access.kind == AccessKind::Store && self.inner_guards(&used.event).is_empty();
        let store = uses.iter().find(is_sure).filter(|used| used.access.ty == used.place.ty);
        let (store, trace) =
            (&store.ok_or_else(|| format!("`{text}` is written only under a condition"))?.access, &*self.trace);
        let (own, others): (Vec<_>, Vec<_>) = trace.accesses().partition(|own| same_allocation(trace, own.2, store));
        ensure!(
            own.len() == uses.len() && !trace.buffer(store).escaped,
            "the kernel uses `{}` elsewhere too, and the order of the two would change",
            trace.buffer(store).name
        );
        others.into_iter().for_each(|(_, _, other)| assumptions.assume_no_alias(trace, store, other));
        Ok(())
    }
}

/// Writes the one loop that fills these tiles, or that `stores` them.
pub(super) fn write(plan: &Plan, words: &NewNames, tiles: &[&Tile], stores: bool, writer: &mut Writer) -> Result<()> {
    let (body, counted, NewNames { length, start, end, slot, turn, .. }) = (plan.body, &plan.counted, words);
    let mut copier =
        for_owners(body, &words.names, body.code.range(counted.stmt.span), slot, length).providing(counted.counter);
    let tests = plan.region.conjuncts().chain(tiles[0].operand.guards.iter().copied());
    let mut guards: Vec<String> = tests.map(|(_, test)| test.copy(&mut copier)).collect::<Result<_>>()?;
    guards.insert(0, format!("{} < {end}", counted.name));

    open_turns(writer, "int", [turn, slot], length);
    writer.line(format!(
        "const {} {} = {start} + {};",
        counted.spelling,
        counted.name,
        counted.distance(&format!("{slot} % {length}"))
    ));
    copier.declarations()(writer);
    let mut moves = Vec::new();
    for tile in tiles {
        let place = tile.operand.element.place;
        let (global, shared) =
            (copier.copy(Node::Place(place), place.span)?, tile.element(plan, words, &format!("{slot} / {length}")));
        moves.push(if stores { format!("{global} = {shared};") } else { format!("{shared} = {global};") });
    }
    writer.guarded(&guards, |writer| {
        copier.declarations()(writer);
        moves.iter().for_each(|line| writer.line(line));
    });
    writer.close();
    Ok(())
}

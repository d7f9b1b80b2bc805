//! Finds the loads of a loop that the threads of a block share, and the elements that it updates on every iteration.

use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Axis, Place, Stmt, StmtKind};
use warplens_warp::AccessKind;
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::{self, Deps, Sym, Var};
use warplens_warp::trace::{AccessEvent, Guard};

use super::Blocks;
use super::hoist::Hoisted;
use super::uses::{Search, Use};
use crate::Result;
use crate::query::{Assumptions, Body, CountedLoop, tree};
use crate::rewrite::Conjunct;

const LONGEST_INNER_LOOP: i64 = 16;

/// What the tiles are to hold.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    /// The elements that several threads read.
    Shared,
    /// The row that the access at a span walks, and every other that can be held.
    AllRows(Span),
    Row(Span),
}

impl Wanted {
    pub fn row(self) -> Option<Span> {
        match self {
            Wanted::Shared => None,
            Wanted::AllRows(span) | Wanted::Row(span) => Some(span),
        }
    }
}

pub(super) struct Operands<'a> {
    pub staged: Vec<Operand<'a>>,
    /// Loop-invariant elements such as `c[i]` in `c[i] += ...`, which are kept in a variable for each tile.
    pub held: Vec<Element<'a>>,
}

/// One address, and everywhere that the loop's body spells it.
pub(super) struct Element<'a> {
    pub place: &'a Place,
    pub uses: Vec<Range<usize>>,
    pub array: String,
    pub spelling: String,
}

pub(super) struct Operand<'a> {
    pub element: Element<'a>,
    /// The axis of the block along which its address varies: `y` for `a[row * n + k]`, and none for `a[k]`.
    pub key: Option<Axis>,
    /// Neighbouring elements in memory belong to neighbouring iterations, and not to neighbouring threads.
    pub runs_along_loop: bool,
    /// A short inner loop that also moves its address, such as one over coordinates, with its trip count.
    pub inner: Option<(CountedLoop<'a>, u32)>,
    /// The tests inside the loop under which it is read, each with its `if`.
    pub guards: Vec<(&'a Stmt, Conjunct<'a>)>,
    /// Present if no two threads share it.
    pub row: Option<Row>,
}

/// What a loop does with a row that is its thread's own.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Row {
    pub is_loaded: bool,
    pub is_stored: bool,
}

impl<'a> Operands<'a> {
    pub fn find(
        mut search: Search<'_, 'a>,
        wanted: Wanted,
        blocks: &Blocks,
        hoisted: &Hoisted,
        assumptions: &mut Assumptions,
    ) -> Result<Operands<'a>> {
        let (mut operands, mut obstacle) = (Operands { staged: Vec::new(), held: Vec::new() }, None);
        let (mut has_row, row) = (false, wanted.row());
        for uses in search.uses_by_address() {
            if !search.trace.arena.mentions(uses[0].offset, search.counter) {
                operands.held.extend(search.held(&uses, assumptions));
                continue;
            }
            let is_finding = uses.iter().any(|used| Some(used.event.span) == row);
            let found = match wanted {
                Wanted::Shared => search.operand(&uses, blocks, hoisted, assumptions),
                Wanted::Row(_) if !is_finding => continue,
                Wanted::Row(_) | Wanted::AllRows(_) => search.row(&uses, hoisted, assumptions),
            };
            if is_finding {
                has_row |= found.as_ref().map_err(String::clone)?.is_some();
            }
            match found {
                Ok(operand) => operands.staged.extend(operand),
                Err(reason) => obstacle = obstacle.or(Some(reason)),
            }
        }
        ensure!(has_row || row.is_none(), "the loop does not walk along a row, one element in each round");
        const HIDDEN: &str = "the re-read data is loaded in a function or a macro, or its rows and columns are not picked by `threadIdx.x` and `threadIdx.y`";
        ensure!(!operands.staged.is_empty(), "{}", obstacle.as_deref().unwrap_or(HIDDEN));
        Ok(operands)
    }

    pub fn array_names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.staged.iter().map(|operand| &*operand.element.array).collect();
        names.sort_unstable();
        names.dedup();
        names
    }
}

impl<'a> Operand<'a> {
    pub fn is_loaded_like(&self, other: &Operand) -> bool {
        let manner = |operand: &Operand| {
            (operand.key, operand.runs_along_loop, operand.row, operand.inner.as_ref().map(|inner| inner.0.stmt.span))
        };
        let tests = |operand: &Operand| {
            operand.guards.iter().map(|(_, guard)| (guard.test.span, guard.holds)).collect::<Vec<_>>()
        };
        manner(self) == manner(other) && tests(self) == tests(other)
    }

    /// The inner loop's bound, as the source spells it.
    pub fn inner_trips(&self, body: &Body<'a>) -> Option<String> {
        let bound = self.inner.as_ref()?.0.bound(body).ok()?.0;
        Some(body.code.operand(body.code.of(bound.span), crate::source::Binding::Prefix))
    }
}

impl<'a> Search<'_, 'a> {
    /// The loop inside the tiled one that an access stands in, if any. Refuses unless it is short and always runs
    /// whole.
    fn inner_loop(&self, used: &Use, key: Option<Axis>) -> Result<Option<(CountedLoop<'a>, u32)>> {
        const IRREGULAR: &str = "the re-read data is loaded in an inner loop that is long or irregular";
        let Some(record) =
            used.event.context.loops.last().filter(|&&id| id != self.id).map(|&id| &self.trace.loops[id as usize])
        else {
            return Ok(None);
        };
        let stmt = self.body.path_to(record.head).pop().filter(|_| self.counted.repeat.body.span.contains(record.head));
        let inner = CountedLoop::new(self.body, stmt.ok_or(IRREGULAR)?)?;
        let trips = record
            .trips
            .and_then(|trips| self.trace.arena.as_int(trips))
            .filter(|trips| (1..=LONGEST_INNER_LOOP).contains(trips));
        let (bound, is_inclusive) = inner.bound(self.body)?;
        let is_constant =
            tree::uncast(bound).as_int().is_some() && self.body.variables_in(Node::Expr(bound), bound.span).is_empty();
        let is_regular = inner.step == 1
            && tree::uncast(inner.start).as_int() == Some(0)
            && !is_inclusive
            && record.early_exit == Sym::FALSE;
        ensure!(is_regular && is_constant && key.is_none(), "{IRREGULAR}");
        Ok(Some((inner, trips.ok_or(IRREGULAR)? as u32)))
    }

    /// The operand that these uses load, or nothing if no two threads load the same element.
    fn operand(
        &mut self,
        uses: &[Use<'a>],
        blocks: &Blocks,
        hoisted: &Hoisted,
        assumptions: &mut Assumptions,
    ) -> Result<Option<Operand<'a>>> {
        let (body, first) = (self.body, &uses[0]);
        let (sources, text) =
            (body.sources(Node::Place(first.place), first.place.span), body.code.of(first.place.span));
        let axes =
            [Axis::X, Axis::Y].map(|axis| (axis, blocks.most[axis as usize] > 1, sources.thread_axes()[axis as usize]));
        if axes.iter().all(|&(_, is_long, varies)| varies || !is_long)
            || uses.iter().all(|used| used.access.kind != AccessKind::Load)
        {
            return Ok(None);
        }
        self.require_known_address(first, hoisted)?;
        let mut trial = assumptions.clone();
        let guards = self.guards(uses, text, hoisted, &mut trial)?;
        self.require_unchanged(&first.access, &mut trial)?;
        let element =
            self.element(uses).ok_or_else(|| format!("the type of `{text}` cannot be kept in shared memory"))?;

        let key = axes.iter().find(|&&(_, is_long, varies)| is_long && varies).map(|axis| axis.0);
        let inner = self.inner_loop(first, key)?;
        *assumptions = trial;
        let runs_along_loop = self.runs_along_loop(first.offset, key);
        Ok(Some(Operand { element, key, inner, guards, runs_along_loop, row: None }))
    }

    /// Refuses an address that another thread could not compute ahead of its round.
    pub(super) fn require_known_address(&self, used: &Use, hoisted: &Hoisted) -> Result<()> {
        let (body, place) = (self.body, used.place);
        let text = body.code.of(place.span);
        ensure!(
            body.sources(Node::Place(place), place.span).variables.is_disjoint(&hoisted.guarded_variables),
            "the address of `{text}` is known only in the threads that pass the guard"
        );
        ensure!(
            body.effects(Node::Place(place)).is_pure(),
            "the address of `{text}` is itself loaded or changed in the loop"
        );
        Ok(())
    }

    /// `if (j != i)` skips a different iteration in each thread, so the block still needs every element.
    pub(super) fn skips_own(&self, guard: &Guard) -> bool {
        let arena = &self.trace.arena;
        matches!(arena.node(guard.condition), sym::Node::NonZero(_))
            && arena.has(guard.condition, Deps::THREAD)
            && arena.mentions(guard.condition, self.counter)
    }

    /// The tests that the staging must repeat, so that it loads nothing that no thread would.
    pub(super) fn guards(
        &self,
        uses: &[Use],
        text: &str,
        hoisted: &Hoisted,
        assumptions: &mut Assumptions,
    ) -> Result<Vec<(&'a Stmt, Conjunct<'a>)>> {
        let (body, arena) = (self.body, &self.trace.arena);
        let each: Vec<Vec<Guard>> = uses.iter().map(|used| self.inner_guards(&used.event)).collect();
        let weakest = each.iter().min_by_key(|guards| guards.len()).map_or(&[][..], Vec::as_slice);
        let reason = format!("`{text}` is read only under a condition, so some of its elements may not exist");
        let covers_all = each.iter().all(|guards| {
            weakest
                .iter()
                .all(|weak| guards.iter().any(|guard| (guard.condition, guard.span) == (weak.condition, weak.span)))
        });
        ensure!(
            covers_all && weakest.iter().all(|guard| !arena.has(guard.condition, Deps::DATA | Deps::UNKNOWN)),
            "{reason}"
        );
        if weakest.iter().any(|guard| self.skips_own(guard)) {
            assumptions.add(text, "can also be read in the round that a thread skips");
        }
        let mut heads: Vec<Span> =
            weakest.iter().filter(|guard| !self.skips_own(guard)).map(|guard| guard.span).collect();
        heads.dedup();
        let mut tests = Vec::new();
        for head in heads {
            let stmt = body.path_to(head).pop().filter(|stmt| {
                stmt.span.contains(uses[0].place.span) && self.counted.repeat.body.span.contains(stmt.span)
            });
            let Some(stmt @ Stmt { kind: StmtKind::If { condition, yes, .. }, .. }) = stmt else { return Err(reason) };
            let is_known = body.sources(Node::Expr(condition), head).variables.is_disjoint(&hoisted.guarded_variables);
            ensure!(
                is_known
                    && body.effects(Node::Expr(condition)).is_pure()
                    && !condition.span.contains(uses[0].place.span),
                "{reason}"
            );
            tests.extend(
                Conjunct::spelled_out(body, condition, yes.span.contains(uses[0].place.span))
                    .into_iter()
                    .map(|test| (stmt, test)),
            );
        }
        Ok(tests)
    }

    /// Refuses an operand that the kernel writes. A write after the loop through another pointer needs no assumption:
    /// in a race-free kernel, only the element's one reader can make it.
    pub(super) fn require_unchanged(&self, load: &AccessEvent, assumptions: &mut Assumptions) -> Result<()> {
        let (trace, record) = (&*self.trace, &self.trace.loops[self.id as usize]);
        let is_repeated =
            trace.events[record.events.start - 1].context.loops.first().is_some_and(|&outer| outer != self.id);
        for (at, _, write) in trace.accesses().filter(|(_, _, access)| access.kind != AccessKind::Load) {
            let [name, written] = [load, write].map(|access| &trace.buffer(access).name);
            ensure!(write.buffer != load.buffer, "the kernel also writes `{name}`, so a copy of it could be stale");
            ensure!(
                !same_allocation(trace, load, write),
                "a launch passes one buffer as both `{name}` and `{written}`, so a copy of it could be stale"
            );
            if at < record.events.end || is_repeated {
                assumptions.assume_no_alias(trace, write, load);
            }
        }
        ensure!(!trace.buffer(load).escaped, "`{}` reaches code that is not understood", trace.buffer(load).name);
        Ok(())
    }

    fn runs_along_loop(&mut self, offset: Sym, key: Option<Axis>) -> bool {
        let arena = &mut self.trace.arena;
        let thread = key.and_then(|axis| arena.find(Var::Thread(axis)));
        let mut distance =
            |index: Sym| arena.linear_in(offset, index).and_then(|(slope, _)| arena.as_int(slope)).map(i64::abs);
        match (distance(self.counter), thread.and_then(&mut distance)) {
            (Some(along_loop), Some(threads)) => along_loop < threads,
            (None, None) => key != Some(Axis::X),
            (along_loop, _) => along_loop.is_some(),
        }
    }

    /// An element that the loop updates on every iteration, and reaches in no other way.
    fn held(&self, uses: &[Use<'a>], assumptions: &mut Assumptions) -> Option<Element<'a>> {
        let (trace, first) = (&*self.trace, &uses[0]);
        let write = uses
            .iter()
            .find(|used| used.access.kind == AccessKind::Store && self.inner_guards(&used.event).is_empty())?;
        let all = || trace.accesses_in(trace.loops[self.id as usize].events.clone()).map(|(_, _, access)| access);
        let effects = self.body.effects(Node::Stmt(self.counted.stmt));
        let named = self.body.variables_in(Node::Place(first.place), first.place.span);
        let is_fixed = self.body.effects(Node::Place(first.place)).is_pure()
            && named.is_disjoint(&effects.declares)
            && named.is_disjoint(&effects.writes);
        let is_alone = all().filter(|other| same_allocation(trace, other, &first.access)).count() == uses.len();
        let element = self.element(uses).filter(|_| {
            is_fixed
                && is_alone
                && first.event.context.loops.last() == Some(&self.id)
                && first.access.kind == AccessKind::Load
        })?;
        all()
            .filter(|other| other.buffer != first.access.buffer)
            .for_each(|other| assumptions.assume_no_alias(trace, &write.access, other));
        Some(element)
    }
}

//! Finds a record that the kernel reaches from one address, however it goes on from there.
//!
//! `bodies[i].step()`, `Body* own = &bodies[i]` and `fill(out + 9 * i)` each start from one address. If the kernel uses
//! the array in no other way, and the run shows every access to lie before the next thread's address, then that
//! address can lead into shared memory instead.

use std::collections::BTreeSet;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Axis, Expr, ExprKind, Stmt, Type, VarId};
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::{Arena, Deps, Sym, Var};
use warplens_warp::trace::{AccessEvent, Context, Event, Origin, Trace};
use warplens_warp::{AccessKind, LaunchShape, Space};

use super::Staged;
use super::starts::{Start, first_statement, starts, tests_before};
use crate::query::{Assumptions, Body, Observed, Probe, Probes, tree};
use crate::rewrite::{Conjunct, Region, bare, built_in_spelling, is_deduced, is_plain};
use crate::{Result, Run, Subject};

const LARGEST_RECORD: i64 = 256;

/// The bytes from one thread's address to the next one's.
pub(super) struct Window<'a> {
    array: VarId,
    starts: Vec<Start<'a>>,
    /// The struct that fills it, unless it is several numbers.
    aggregate: Option<&'a Type>,
    /// In bytes: where it starts, its length, and that of an element.
    offset: Sym,
    bytes: i64,
    size: i64,
    /// The first statement that needs it and the last, and the context of the first.
    ends: [&'a Stmt; 2],
    context: Context,
    /// The tests in the first that come before its use there, and their conditions.
    tests: Vec<Conjunct<'a>>,
    tested: Vec<Sym>,
    observed: Observed,
}

/// The bytes of a window that a thread is sure to touch, and sure to write.
#[derive(Default)]
struct Coverage {
    touched: BTreeSet<i64>,
    written: BTreeSet<i64>,
    is_loaded: bool,
    is_stored: bool,
}

impl<'a> Window<'a> {
    /// Nothing where the finding's array is not used in this way.
    pub fn find(subject: &Subject, run: Run, shape: &LaunchShape, body: &Body<'a>) -> Option<Window<'a>> {
        let plain = Probes::default().run(run.kernel, shape, subject.gpu).ok()?.trace;
        let buffers = plain.accesses().filter(|own| own.1.span == subject.span).map(|own| plain.buffer(own.2));
        let array = buffers.filter(|own| own.space == Space::Global).find_map(|own| own.variable)?;
        let starts = starts(body, array)?;
        let accesses = plain.accesses().filter(|own| plain.buffer(own.2).variable == Some(array));
        let used = accesses.map(|own| Observed::site(own.1)).chain(starts.iter().map(Start::span)).reduce(Span::to)?;
        let ends =
            [first_statement(body, &starts[0], used)?, body.path_to(Span { start: used.end - 1, ..used }).pop()?];

        let (mut probes, tests) = (Probes::default(), tests_before(body, ends[0], starts[0].span()));
        let watched: Vec<_> = starts.iter().map(|start| watch(body, start, &mut probes)).collect::<Option<_>>()?;
        let arrival = probes.add(ends[0], &Expr::new(ExprKind::Int(0), Type::INT, ends[0].span));
        let outcomes: Vec<Probe> = tests.iter().map(|test| probes.add(ends[0], test.test)).collect();
        let mut observed = probes.run(run.kernel, shape, subject.gpu).ok()?;
        let [context] = Vec::from_iter(observed.contexts(arrival).cloned()).try_into().ok()?;
        let (mut offsets, mut tested) = (BTreeSet::new(), Vec::new());
        for terms in &watched {
            let values: Vec<_> =
                terms.iter().map(|&(probe, by)| Some((observed.value(probe)?, by))).collect::<Option<_>>()?;
            let arena = &mut observed.trace.arena;
            offsets.insert(values.into_iter().fold(Sym::ZERO, |sum, (own, by)| arena.add_scaled(sum, own, by)));
        }
        for (probe, test) in outcomes.into_iter().zip(&tests) {
            let (value, arena) = (observed.value(probe)?, &mut observed.trace.arena);
            let condition = if test.holds { arena.truth(value) } else { arena.zero(value) };
            tested.extend(arena.conjuncts(condition).into_iter().filter(|&own| own != Sym::TRUE));
        }

        let (offset, arena) = (offsets.pop_first().filter(|_| offsets.is_empty())?, &mut observed.trace.arena);
        let (stride, _) = arena.linear_in(offset, arena.find(Var::Thread(Axis::X))?)?;
        let (bytes, size) = (arena.as_int(stride)?, starts[0].terms[0].1);
        let aggregate = starts.iter().find_map(|start| Some(&start.place?.ty)).filter(|ty| ty.is_aggregate());
        let trace = &observed.trace;
        let goes_on = |own: &AccessEvent| trace.buffer(own).variable == Some(array) && own.offset != offset;
        let is_run = bytes > size && bytes % size == 0 && trace.accesses().any(|own| goes_on(own.2));
        let is_record = if aggregate.is_some() { bytes == size } else { is_run };
        let window = Window { array, starts, aggregate, offset, bytes, size, ends, context, tests, tested, observed };
        (is_record && bytes <= LARGEST_RECORD).then_some(window)
    }

    pub fn stage(mut self, run: Run, body: &Body<'a>, assumptions: &mut Assumptions) -> Result<Staged<'a>> {
        let (array, region) = (body.name(self.array), Region::around(body, self.ends[0])?);
        region.require_guards_of_indices(body)?;
        ensure!(
            self.observed.is_reached_together(&self.context, |head| region.has_guard(head)),
            "only some threads reach the record, under a condition that cannot be repeated"
        );
        let Coverage { touched, written, is_loaded, is_stored } = self.coverage(array, assumptions)?;
        let Window { aggregate, bytes, size, .. } = self;
        // A struct exists as a whole, and so does all that lies between two elements of an array.
        let exists =
            touched.contains(&0) && touched.contains(&(bytes - 1)) || aggregate.is_some() && !touched.is_empty();
        ensure!(exists, "a thread may leave its record of `{array}` unused, so that it need not exist");
        // What the thread leaves alone is stored again as it was loaded.
        let is_partial = is_stored && written.len() as i64 != bytes;
        if is_partial {
            ensure!(
                is_exclusive(run, &mut self.observed.trace, self.offset, bytes),
                "only part of each record of `{array}` is sure to be written, and another thread may write the rest"
            );
            assumptions.add(array, "is written by nothing else while the kernel runs");
        }

        let spelling = bare(&body.program.variable(self.array).spelling).strip_suffix(" *").map(str::to_owned);
        let spelling = spelling.filter(|own| !is_deduced(own) && !own.contains(['*', '(']));
        let width = aggregate.and_then(Type::align).map(|align| align.min(8));
        let (words, is_plain) =
            (bytes as u64 / width.unwrap_or(size as u64), aggregate.is_none_or(|ty| is_plain(body, ty)));
        let may_be_raw = aggregate.is_some_and(|ty| ty.align() == width);
        ensure!(is_plain || may_be_raw, "the type of `{array}` cannot be kept in shared memory");
        let needs_gap = may_be_raw && words % 2 == 0 && width >= Some(4);
        let [address, subscript] = if aggregate.is_some() { ["&", ""] } else { ["", "[0]"] };
        let use_of = |start: &Start| match start.place {
            Some(place) => (body.code.range(place.span), "", subscript.to_owned()),
            None => (body.code.range(start.pointer.span), address, String::new()),
        };
        let first = self.starts[0].clone();
        Ok(Staged {
            array,
            spelling: spelling.ok_or("the type of the elements cannot be spelled")?,
            length: bytes / size,
            word: width.and_then(|bytes| built_in_spelling(&Type::Int { bytes: bytes as _, signed: false })),
            words,
            is_raw: !is_plain || needs_gap,
            has_gaps: needs_gap || aggregate.is_none(),
            guards: region.conjuncts().map(|own| own.1).chain(self.tests).collect(),
            region,
            last: self.ends[1],
            uses: self.starts.iter().map(use_of).collect(),
            is_loaded: is_loaded || is_partial,
            is_stored,
            first_element: Box::new(move |mut copier| {
                let text = copier.copy(first.place.map_or(Node::Expr(first.pointer), Node::Place), first.span())?;
                let element = text.strip_prefix('&').map_or_else(|| format!("*({text})"), str::to_owned);
                Ok((if first.place.is_some() { text } else { element }, copier))
            }),
        })
    }

    /// Refuses unless each access to the array is a plain one, in the window.
    fn coverage(&mut self, name: &str, assumptions: &mut Assumptions) -> Result<Coverage> {
        let (trace, mut coverage) = (&mut self.observed.trace, Coverage::default());
        let conjuncts = |arena: &Arena, context: &Context| {
            Vec::from_iter(context.conditions().flat_map(|own| arena.conjuncts(own)))
        };
        let given = [conjuncts(&trace.arena, &self.context), self.tested.clone()].concat();
        let all = trace.accesses().map(|(_, event, access)| (event.clone(), access.clone()));
        let (own, others): (Vec<_>, Vec<_>) = all.partition(|own| trace.buffer(&own.1).variable == Some(self.array));
        for (event, access) in &own {
            let (distance, size) = (trace.arena.sub(access.offset, self.offset), access.size() as i64);
            let ((low, high), buffer) = (trace.arena.bounds(distance), trace.buffer(access));
            let is_element = size == self.size && !access.ty.is_aggregate();
            let conditions = conjuncts(&trace.arena, &event.context);
            ensure!(
                self.aggregate.map_or(is_element, |ty| access.ty.align() <= ty.align())
                    && low >= 0
                    && high <= self.bytes - size
                    && self.tested.iter().all(|own| conditions.contains(own))
                    && !(access.volatile || access.atomic.is_some() || buffer.escaped || buffer.measured),
                "an access to `{name}` may leave its thread's record, or is not an ordinary one"
            );
            let certain = certain_offsets(trace, event, distance, &given).into_iter().flat_map(|at| at..at + size);
            let is_load = access.kind == AccessKind::Load;
            coverage.written.extend(certain.clone().filter(|_| !is_load));
            coverage.touched.extend(certain);
            *(if is_load { &mut coverage.is_loaded } else { &mut coverage.is_stored }) = true;
            for (_, other) in others.iter().filter(|other| !is_load || other.1.kind != AccessKind::Load) {
                let [write, read] = if is_load { [other, access] } else { [access, other] };
                ensure!(!same_allocation(trace, write, read), "a launch passes the buffer of `{name}` twice");
                assumptions.assume_no_alias(trace, write, read);
            }
        }
        Ok(coverage)
    }
}

/// A probe of each index of a start, with its stride. Nothing if its statement could change one.
fn watch(body: &Body, start: &Start, probes: &mut Probes) -> Option<Vec<(Probe, i64)>> {
    let stmt = body.path_to(start.span()).pop().filter(|stmt| !tree::is_loop(stmt))?;
    let (changed, effects) = (body.effects(Node::Stmt(stmt)).writes, body.effects(Node::Expr(start.pointer)));
    (effects.is_pure() && effects.names.is_disjoint(&changed))
        .then(|| start.terms.iter().map(|&(index, stride)| (probes.add(stmt, index), stride)).collect())
}

/// The distances from the record's start at which an access is made whenever the `given` conditions hold.
fn certain_offsets(trace: &mut Trace, event: &Event, distance: Sym, given: &[Sym]) -> Vec<i64> {
    let (mut distances, arena) = (vec![distance], &mut trace.arena);
    let is_given = |arena: &Arena, own: Sym| arena.conjuncts(own).iter().all(|part| given.contains(part));
    for guard in &event.context.guards {
        if is_given(arena, guard.condition) {
            continue;
        }
        let Origin::Loop(id) = guard.origin else { return Vec::new() };
        let record = &trace.loops[id as usize];
        let trips = record.trips.and_then(|trips| arena.as_int(trips)).filter(|_| record.early_exit == Sym::FALSE);
        let rounds = trips.unwrap_or(0).min(if arena.mentions(distance, record.counter) { LARGEST_RECORD } else { 1 });
        let counts: Vec<Sym> = (0..rounds).map(|round| arena.int(round)).collect();
        let each = distances.iter().flat_map(|&own| counts.iter().map(move |&count| (own, count)));
        let each =
            each.take(LARGEST_RECORD as usize).map(|(own, count)| arena.substitute(own, &[(record.counter, count)]));
        distances = each.collect();
    }
    distances.into_iter().filter_map(|own| arena.as_int(own)).collect()
}

/// Whether no two threads of the launch have one record.
fn is_exclusive(run: Run, trace: &mut Trace, offset: Sym, bytes: i64) -> bool {
    let is_row = run.shape.grid.as_ref().is_some_and(|grid| grid[1..].iter().all(|side| side.known() == Some(1)));
    let (arena, width) = (&mut trace.arena, i64::from(trace.block.dims[0]));
    let [Some(thread), Some(block)] = [Var::Thread(Axis::X), Var::Block(Axis::X)].map(|own| arena.find(own)) else {
        return false;
    };
    let number = arena.add_scaled(thread, block, width);
    let rest = arena.add_scaled(offset, number, -bytes);
    is_row && !arena.has(rest, Deps::INDEX | Deps::DATA | Deps::UNKNOWN)
}

//! Finds a record that the kernel reaches from one address, however it goes on from there.
//!
//! `bodies[i].step()`, `Body* own = &bodies[i]` and `fill(out + 9 * i)` each start from one address. If the kernel uses
//! the array in no other way, and the run shows every access to lie before the next thread's address, then that
//! address can lead into shared memory instead.

use std::collections::BTreeSet;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Axis, Expr, ExprKind, Place, PlaceKind, Stmt, StmtKind, Type, VarId};
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::{Deps, Sym, Var};
use warplens_warp::trace::{AccessEvent, Event, Origin, Trace};
use warplens_warp::{AccessKind, LaunchShape, Space};

use super::Staged;
use crate::query::{Assumptions, Body, Observed, Probes, tree};
use crate::rewrite::{Conjunct, Region, bare, built_in_spelling, is_deduced, is_plain};
use crate::{Result, Run, Subject};

const LARGEST_RECORD: i64 = 256;

/// One place where the kernel adds to the array's pointer.
#[derive(Clone)]
struct Start<'a> {
    pointer: &'a Expr,
    /// The element, where the sum is written as a subscript.
    place: Option<&'a Place>,
    /// Each index, with its stride in bytes.
    terms: Vec<(&'a Expr, i64)>,
}

impl Start<'_> {
    fn span(&self) -> Span {
        self.place.map_or(self.pointer.span, |place| place.span)
    }
}

/// The reason is empty where the access has no such form.
pub(super) fn find<'a>(
    subject: &Subject,
    run: Run,
    shape: &LaunchShape,
    body: &Body<'a>,
    assumptions: &mut Assumptions,
) -> Result<Staged<'a>> {
    let plain = Probes::default().run(run.kernel, shape, subject.gpu)?.trace;
    let buffers = plain.accesses().filter(|own| own.1.span == subject.span).map(|own| plain.buffer(own.2));
    let id = buffers.filter(|own| own.space == Space::Global).find_map(|own| own.variable).ok_or("")?;
    let (array, starts) = (body.name(id), starts(body, id).ok_or("")?);

    // The offset of the record, at each start.
    let mut probes = Probes::default();
    let mut watch = |start: &Start| {
        let stmt = body.path_to(start.span()).pop().filter(|stmt| !tree::is_loop(stmt))?;
        let changed = body.effects(Node::Stmt(stmt)).writes;
        let effects = body.effects(Node::Expr(start.pointer));
        (effects.is_pure() && effects.names.is_disjoint(&changed))
            .then(|| Vec::from_iter(start.terms.iter().map(|&(index, stride)| (probes.add(stmt, index), stride))))
    };
    let watched: Vec<_> = starts.iter().map(&mut watch).collect::<Option<_>>().ok_or("")?;
    let is_own = |trace: &Trace, access: &AccessEvent| trace.buffer(access).variable == Some(id);
    let sites = plain.accesses().filter(|own| is_own(&plain, own.2)).map(|own| Observed::site(own.1));
    let used = sites.chain(starts.iter().map(Start::span)).reduce(Span::to).ok_or("")?;
    let target = first_statement(body, &starts[0], used).ok_or("")?;
    let tests = tests_before(body, target, starts[0].span());
    let arrival = probes.add(target, &Expr::new(ExprKind::Int(0), Type::INT, target.span));
    let passed: Vec<_> = tests.iter().map(|test| probes.add(target, test.test)).collect();
    let mut observed = probes.run(run.kernel, shape, subject.gpu)?;
    let mut offsets = BTreeSet::new();
    for terms in &watched {
        let values: Option<Vec<_>> = terms.iter().map(|&(probe, by)| Some((observed.value(probe)?, by))).collect();
        let arena = &mut observed.trace.arena;
        offsets.insert(values.ok_or("")?.into_iter().fold(Sym::ZERO, |sum, (own, by)| arena.add_scaled(sum, own, by)));
    }
    let (&[offset], arena) = (&Vec::from_iter(offsets)[..], &mut observed.trace.arena) else {
        return Err(String::new());
    };
    let stride = arena.find(Var::Thread(Axis::X)).and_then(|thread| arena.linear_in(offset, thread));
    let (bytes, size) = (stride.and_then(|own| arena.as_int(own.0)).ok_or("")?, starts[0].terms[0].1);
    let aggregate = starts.iter().find_map(|start| Some(&start.place?.ty)).filter(|ty| ty.is_aggregate());
    let is_record = if aggregate.is_some() { bytes == size } else { bytes > size && bytes % size == 0 };
    ensure!(is_record && bytes <= LARGEST_RECORD, "");

    let region = Region::around(body, target)?;
    region.require_guards_of_indices(body)?;
    let [context] = Vec::from_iter(observed.contexts(arrival).cloned()).try_into().map_err(|_| "")?;
    ensure!(
        observed.is_reached_together(&context, |head| region.has_guard(head)),
        "only some threads reach the record, under a condition that cannot be repeated"
    );
    let passed: Vec<Sym> = passed.iter().map(|&probe| observed.value(probe)).collect::<Option<_>>().ok_or("")?;
    let trace = &mut observed.trace;
    let mut tested = Vec::new();
    for (value, test) in passed.into_iter().zip(&tests) {
        let truth = trace.arena.truth(value);
        let condition = if test.holds { truth } else { trace.arena.not(truth) };
        tested.extend(trace.arena.conjuncts(condition).into_iter().filter(|&own| own != Sym::TRUE));
    }
    let given: Vec<Sym> =
        context.conditions().flat_map(|own| trace.arena.conjuncts(own)).chain(tested.clone()).collect();

    let all: Vec<_> = trace.accesses().map(|(_, event, access)| (event.clone(), access.clone())).collect();
    let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, access)| is_own(trace, access));
    let (mut touched, mut written) = (BTreeSet::new(), BTreeSet::new());
    for (event, access) in &own {
        let distance = trace.arena.sub(access.offset, offset);
        let ((low, high), buffer) = (trace.arena.bounds(distance), trace.buffer(access));
        let fits = aggregate
            .map_or(access.size() as i64 == size && !access.ty.is_aggregate(), |ty| access.ty.align() <= ty.align());
        let conditions: Vec<Sym> = event.context.conditions().flat_map(|own| trace.arena.conjuncts(own)).collect();
        ensure!(
            fits && low >= 0
                && high <= bytes - access.size() as i64
                && tested.iter().all(|own| conditions.contains(own))
                && !(access.volatile || access.atomic.is_some() || buffer.escaped || buffer.measured),
            "an access to `{array}` may leave its thread's record, or is not an ordinary one"
        );
        let certain = certain_offsets(trace, event, distance, &given);
        let certain = certain.into_iter().flat_map(|at| at..at + access.size() as i64).collect::<Vec<_>>();
        written.extend(certain.iter().copied().filter(|_| access.kind == AccessKind::Store));
        touched.extend(certain);
        for (_, other) in &others {
            let [write, read] = if access.kind == AccessKind::Load { [other, access] } else { [access, other] };
            if write.kind != AccessKind::Load {
                ensure!(!same_allocation(trace, write, read), "a launch passes the buffer of `{array}` twice");
                assumptions.assume_no_alias(trace, write, read);
            }
        }
    }
    // A struct exists as a whole, and so does all that lies between two elements of an array.
    let exists = touched.contains(&0) && touched.contains(&(bytes - 1)) || aggregate.is_some() && !touched.is_empty();
    ensure!(exists, "a thread may leave its record of `{array}` unused, so that it need not exist");
    let has = |kind| own.iter().any(|own| own.1.kind == kind);
    let is_partial = has(AccessKind::Store) && written.len() as i64 != bytes;
    if is_partial {
        ensure!(
            is_exclusive(run, trace, offset, bytes),
            "only part of each record of `{array}` is sure to be written, and another thread may write the rest"
        );
        assumptions.add(array, "is written by nothing else while the kernel runs");
    }

    let spelling = bare(&body.program.variable(id).spelling).strip_suffix(" *").map(str::to_owned);
    let spelling = spelling.filter(|own| !is_deduced(own) && !own.contains(['*', '(']));
    let width = aggregate.and_then(Type::align).map(|align| align.min(8));
    let (words, is_plain) =
        (bytes as u64 / width.unwrap_or(size as u64), aggregate.is_none_or(|ty| is_plain(body, ty)));
    let may_be_raw = aggregate.is_some_and(|ty| ty.align() == width);
    ensure!(is_plain || may_be_raw, "the type of `{array}` cannot be kept in shared memory");
    let subscript = if aggregate.is_some() { "" } else { "[0]" };
    let use_of = |start: &Start| match (start.place, aggregate) {
        (Some(place), _) => (body.code.range(place.span), "", subscript.to_owned()),
        (None, own) => (body.code.range(start.pointer.span), if own.is_some() { "&" } else { "" }, String::new()),
    };
    let first = starts[0].clone();
    Ok(Staged {
        array,
        spelling: spelling.ok_or("the type of the elements cannot be spelled")?,
        length: bytes / size,
        word: width.and_then(|bytes| built_in_spelling(&Type::Int { bytes: bytes as _, signed: false })),
        words,
        is_raw: !is_plain || may_be_raw && words % 2 == 0 && width >= Some(4),
        guards: region.conjuncts().map(|own| own.1).chain(tests).collect(),
        region,
        last: body.path_to(Span { start: used.end - 1, ..used }).pop().ok_or("")?,
        uses: starts.iter().map(use_of).collect(),
        is_loaded: has(AccessKind::Load) || is_partial,
        is_stored: has(AccessKind::Store),
        first_element: Box::new(move |mut copier| {
            let text = copier.copy(first.place.map_or(Node::Expr(first.pointer), Node::Place), first.span())?;
            let element = text.strip_prefix('&').map_or_else(|| format!("*({text})"), str::to_owned);
            Ok((if first.place.is_some() { text } else { element }, copier))
        }),
    })
}

/// Each use of a pointer parameter, in the order of the text. Nothing unless all add to it, in text of their own.
fn starts<'a>(body: &Body<'a>, id: VarId) -> Option<Vec<Start<'a>>> {
    let (code, name, mut found) = (&body.code, body.name(id), Vec::<Start>::new());
    for pointer in tree::expressions(Node::Stmt(body.root)) {
        let (mut base, mut terms) = (pointer, Vec::new());
        while let ExprKind::Offset { pointer, index, stride } = &base.kind {
            terms.push((&**index, *stride));
            base = pointer;
        }
        let is_inner = found.iter().any(|outer| outer.pointer.span.contains(base.span));
        if !terms.is_empty() && tree::loaded_variable(base) == Some(id) && !is_inner {
            let is_element = |own: &&Place| matches!(&own.kind, PlaceKind::Deref(at) if std::ptr::eq(&**at, pointer));
            found.push(Start { pointer, place: tree::places(Node::Stmt(body.root)).find(is_element), terms });
        }
    }
    found.sort_by_key(|start| start.span().start);
    let is_written = |start: &Start| {
        let (range, text) = (code.range(start.span()), code.of(start.span()));
        let is_subscript = |text: &str| {
            text.strip_prefix(name).is_some_and(|rest| rest.trim_start().starts_with('[')) && text.ends_with(']')
        };
        let is_sum = text.strip_prefix(name).is_some_and(|rest| rest.trim_start().starts_with('+'));
        let has_form = if start.place.is_some() {
            is_subscript(text)
        } else {
            is_sum || text.strip_prefix('&').is_some_and(is_subscript)
        };
        has_form
            && code.macro_around(&range).is_none()
            && start.terms.iter().all(|own| own.1 > 0 && own.1 == found[0].terms[0].1)
    };
    let is_all = tree::mentions(Node::Stmt(body.root), id).count() == found.len()
        && code.uses(name, body.range()).count() == found.len()
        && body.declaration(id).is_none()
        && body.is_stable(id)
        && !body.captured.contains(&id);
    (is_all && !found.is_empty() && found.iter().all(is_written)).then_some(found)
}

/// The statement before which the record is needed: the first under all that governs every use, and outside the loops
/// that stay with one record.
fn first_statement<'a>(body: &Body<'a>, first: &Start, used: Span) -> Option<&'a Stmt> {
    let (mut path, shared) = (body.path_to(first.span()), body.path_to(used));
    path.truncate(shared.len() + usize::from(tree::is_block(shared.last()?)));
    let sources = body.sources(Node::Expr(first.pointer), first.span()).variables;
    let stays = |stmt: &&Stmt| tree::is_loop(stmt) && body.effects(Node::Stmt(stmt)).writes.is_disjoint(&sources);
    path.iter().copied().find(stays).or(path.last().copied())
}

/// The tests of indices that come before a span in the condition of an `if`, as `i < n` in `i < n && a[i].is_live`.
fn tests_before<'a>(body: &Body<'a>, stmt: &'a Stmt, span: Span) -> Vec<Conjunct<'a>> {
    let StmtKind::If { condition, .. } = &stmt.kind else { return Vec::new() };
    let is_before = |own: &Conjunct| own.test.span.end <= span.start && body.effects(Node::Expr(own.test)).is_pure();
    let holds = tree::early_return(stmt).is_none();
    Conjunct::all_of(condition, holds).filter(|_| condition.span.contains(span)).take_while(is_before).collect()
}

/// The distances from the record's start at which an access is made whenever the `given` conditions hold.
fn certain_offsets(trace: &mut Trace, event: &Event, distance: Sym, given: &[Sym]) -> Vec<i64> {
    let (mut distances, arena) = (vec![distance], &mut trace.arena);
    let is_given =
        |arena: &warplens_warp::sym::Arena, own: Sym| arena.conjuncts(own).iter().all(|part| given.contains(part));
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

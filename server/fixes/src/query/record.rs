//! A thread's record: adjacent elements of global memory that neighbouring statements always use, all of them.
//!
//! `xyz[3 * i]`, `xyz[3 * i + 1]` and `xyz[3 * i + 2]` are a record of three floats, and so is `xyz[3 * i + j]` in a
//! loop of three rounds. The fields of `points[i]` are a record of one struct. A fix can keep a copy of the record
//! elsewhere, and move it as a whole.

use std::collections::BTreeSet;
use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, ExprKind, Place, PlaceKind, Stmt, StmtKind, Type, VarId};
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::Sym;
use warplens_warp::trace::{AccessEvent, Trace};
use warplens_warp::{AccessKind, Space};

use super::{Assumptions, Body, CountedLoop, tree};
use crate::Result;
use crate::rewrite::{Conjunct, Copier, bare, element_spelling, is_deduced, is_plain};

/// In elements, and in bytes.
const LONGEST_RECORD: i64 = 32;
const LARGEST_RECORD: i64 = 256;

pub struct Record<'a> {
    members: Vec<Member<'a>>,
    /// The first and the last of the statements that use it.
    pub ends: [&'a Stmt; 2],
    pub array: &'a str,
    pub length: i64,
    pub element: &'a Type,
    pub spelling: String,
    /// The scalar that every element is, or is made of.
    pub word: &'a Type,
}

/// One access, with the whole element that it is in.
struct Member<'a> {
    event: usize,
    access: AccessEvent,
    place: &'a Place,
    /// Where the access lies in that element.
    field: i64,
    /// In bytes; then in elements from the record's start.
    offset: Sym,
    first: i64,
    short_loop: Option<ShortLoop>,
    /// The statement that holds it, among the record's.
    stmt: &'a Stmt,
    /// The tests in that statement that lead to it, and whether it is always made once they are passed.
    guards: Vec<Conjunct<'a>>,
    is_certain: bool,
}

/// A loop of known length that walks along the record, `step` elements at a time.
#[derive(Clone, Copy)]
struct ShortLoop {
    stmt: Span,
    counter: VarId,
    trips: i64,
    step: i64,
}

impl Member<'_> {
    fn elements(&self) -> impl Iterator<Item = i64> + use<> {
        let (first, (trips, step)) = (self.first, self.short_loop.map_or((1, 0), |own| (own.trips, own.step)));
        (0..trips).map(move |round| first + round * step)
    }

    fn is_guarded_like(&self, other: &Member) -> bool {
        let key = |guard: &Conjunct| (guard.test.span, guard.holds);
        self.guards.iter().map(key).eq(other.guards.iter().map(key))
    }
}

impl<'a> Record<'a> {
    /// The record that holds the access at `span`. With `takes_guards`, each element may have an `if` of its own,
    /// and the trace must be of the kernel [`super::with_hidden_guards`].
    pub fn find(body: &Body<'a>, trace: &mut Trace, span: Span, takes_guards: bool) -> Result<Record<'a>> {
        const NONE: &str = "the access is not one of several to adjacent elements, spelt out in the kernel's own body";
        let at = trace.accesses().find(|(_, event, _)| event.span == span).ok_or(NONE)?.0;
        let anchor = member(body, trace, at).ok_or(NONE)?;
        let mut path = body.path_to(anchor.short_loop.map_or(span, |own| own.stmt));
        let governing = path[..path.len().saturating_sub(1)].iter().rposition(|stmt| !tree::is_block(stmt));
        if let Some(at) = governing.filter(|&at| takes_guards && matches!(path[at].kind, StmtKind::If { .. })) {
            path.truncate(at + 1);
        }
        let [.., holder, own] = path[..] else { return Err(NONE.into()) };
        let siblings = if tree::is_block(holder) { tree::statements(holder) } else { std::slice::from_ref(own) };
        let (element, size) = (&anchor.place.ty, anchor.place.ty.size().filter(|&size| size > 0).ok_or(NONE)? as i64);
        let builtins = |own: &Member| body.sources(Node::Place(own.place), own.place.span).builtins;

        let same_buffer = trace.accesses().filter(|(_, _, access)| access.buffer == anchor.access.buffer);
        let mut members = Vec::new();
        for at in same_buffer.map(|(at, ..)| at).collect::<Vec<_>>() {
            let Some(found) = member(body, trace, at).filter(|own| own.place.ty == *element) else { continue };
            let stmt = siblings.iter().find(|stmt| stmt.span.contains(found.place.span));
            let distance = trace.arena.distance(found.offset, anchor.offset).filter(|distance| distance % size == 0);
            if let (Some(stmt), Some(distance), true) = (stmt, distance, builtins(&found) == builtins(&anchor)) {
                let guards = guards_within(body, stmt, found.place.span);
                let is_repeatable = |guard: &Conjunct| {
                    takes_guards && found.short_loop.is_none() && body.effects(Node::Expr(guard.test)).is_pure()
                };
                let is_certain = is_certain(body, stmt, &found) && guards.iter().all(is_repeatable);
                members.push(Member { first: distance / size, stmt, guards, is_certain, ..found });
            }
        }
        let used: BTreeSet<i64> = members.iter().filter(|own| own.is_certain).flat_map(Member::elements).collect();
        let start = (0..).map(|back| -back).take_while(|at| used.contains(at)).last().ok_or(NONE)?;
        let length = (start..).take_while(|at| used.contains(at)).count() as i64;
        members.retain(|own| own.elements().all(|at| (start..start + length).contains(&at)));
        members.iter_mut().for_each(|own| own.first -= start);
        let word = word_of(element).filter(|_| is_plain(body, element)).ok_or("the record mixes several types")?;
        let covered: BTreeSet<i64> = members.iter().filter(|own| own.is_certain).flat_map(Member::elements).collect();
        ensure!(covered.len() as i64 == length && (length > 1 || word != element), "{NONE}");
        ensure!(length <= LONGEST_RECORD && length * size <= LARGEST_RECORD, "the record is too long to hold");

        let statements = || members.iter().map(|own| own.stmt);
        let ends = [statements().min_by_key(|stmt| stmt.span.start), statements().max_by_key(|stmt| stmt.span.end)];
        let ends = [ends[0].ok_or(NONE)?, ends[1].ok_or(NONE)?];
        for stmt in siblings.iter().filter(|stmt| ends[0].span.to(ends[1].span).contains(stmt.span)) {
            let effects = body.effects(Node::Stmt(stmt));
            ensure!(
                !effects.returns && !effects.collective && !tree::jumps(stmt) && body.is_spelled_out(stmt),
                "line {} may leave or wait between the record's accesses, or comes from a macro",
                body.code.line_number(stmt.span)
            );
        }
        let array = tree::base_variable(anchor.place).map_or("record", |id| body.name(id));
        let spelling = spelling(body, anchor.place).ok_or("the type of the elements cannot be spelled")?;
        let record = Record { members, ends, array, length, element, spelling, word };
        let is_covered = |own: &Member| {
            own.elements().map(|at| record.surest(at)).all(|sure| sure.guards.is_empty() || own.is_guarded_like(sure))
        };
        ensure!(record.members.iter().all(is_covered), "an element of `{array}` is used under several conditions");
        record.require_whole_stores(size)?;
        Ok(record)
    }

    /// Storing a byte that the thread leaves alone could undo another thread's store.
    fn require_whole_stores(&self, size: i64) -> Result<()> {
        let is_sure = |own: &&Member| own.is_certain && own.is_guarded_like(self.surest(own.first));
        let stores = self.members.iter().filter(is_sure).filter(|own| own.access.kind == AccessKind::Store);
        let bytes = stores.flat_map(|own| {
            let starts = own.elements().map(move |at| at * size + own.field);
            starts.flat_map(|start| start..start + own.access.size() as i64)
        });
        ensure!(
            !self.is_stored() || bytes.collect::<BTreeSet<_>>().len() as i64 == self.length * size,
            "only part of each record of `{}` is sure to be written",
            self.array
        );
        Ok(())
    }

    pub fn is_loaded(&self) -> bool {
        self.members.iter().any(|own| own.access.kind == AccessKind::Load)
    }

    pub fn is_stored(&self) -> bool {
        self.members.iter().any(|own| own.access.kind == AccessKind::Store)
    }

    pub fn bytes(&self) -> u64 {
        self.length as u64 * self.element.size().unwrap_or(0)
    }

    /// The access to an element that is made under the fewest guards.
    fn surest(&self, element: i64) -> &Member<'a> {
        let all = self.members.iter().filter(|own| own.is_certain && own.elements().any(|at| at == element));
        all.min_by_key(|own| own.guards.len()).unwrap_or(&self.members[0])
    }

    fn leader(&self) -> &Member<'a> {
        self.surest(0)
    }

    /// For each element, the tests under which the thread uses it.
    pub fn guards(&self) -> impl Iterator<Item = &[Conjunct<'a>]> {
        (0..self.length).map(|at| &self.surest(at).guards[..])
    }

    /// An access to the first element that is always made: its index among the events, and the record's offset.
    pub fn start(&self) -> (usize, Sym) {
        (self.leader().event, self.leader().offset)
    }

    /// The text of the first element, where the copier puts it.
    pub fn first_element<'b>(&self, copier: Copier<'b, 'a>) -> Result<(String, Copier<'b, 'a>)> {
        let leader = self.leader();
        let mut copier = leader.short_loop.into_iter().fold(copier, |copier, own| copier.replacing(own.counter, "0"));
        Ok((copier.copy(Node::Place(leader.place), leader.place.span)?, copier))
    }

    /// The text of each use, and its subscript in the record. A record of one struct has none.
    pub fn uses(&self, body: &Body) -> Vec<(Range<usize>, String)> {
        let subscript = |own: &Member| {
            let moving = own.short_loop.map(|own| match own.step {
                1 => body.name(own.counter).to_owned(),
                step => format!("{step} * {}", body.name(own.counter)),
            });
            let terms =
                moving.into_iter().chain((own.first > 0 || own.short_loop.is_none()).then(|| own.first.to_string()));
            if self.length == 1 { String::new() } else { format!("[{}]", Vec::from_iter(terms).join(" + ")) }
        };
        let mut uses: Vec<_> =
            self.members.iter().map(|own| (body.code.range(own.place.span), subscript(own))).collect();
        uses.sort_by_key(|own| own.0.start);
        uses.dedup();
        uses
    }

    /// Refuses unless the loads can be made before `events`, and the stores after them.
    pub fn require_movable(&self, trace: &Trace, events: Range<usize>, assumptions: &mut Assumptions) -> Result<()> {
        let leader = self.leader();
        let depth = trace.events[leader.event].context.loops.len() - usize::from(leader.short_loop.is_some());
        // In a loop among the record's statements, any access may come before any other.
        let reach = |own: &Member| match trace.events[own.event].context.loops.get(depth) {
            Some(&id) => trace.loops[id as usize].events.clone(),
            None => own.event..own.event + 1,
        };
        let of_kind = |kind| self.members.iter().filter(move |own| own.access.kind == kind).map(reach);
        let last_load = of_kind(AccessKind::Load).map(|own| own.end).max().unwrap_or(0);
        let first_store = of_kind(AccessKind::Store).map(|own| own.start).min().unwrap_or(usize::MAX);
        for (at, _, other) in trace.accesses_in(events) {
            let writes = other.kind != AccessKind::Load;
            if self.members.iter().any(|own| own.event == at) || !(writes && at < last_load || at >= first_store) {
                continue;
            }
            let distance =
                trace.arena.distance(other.offset, leader.offset).filter(|_| other.buffer == leader.access.buffer);
            let is_beside = distance.is_some_and(|at| at >= self.bytes() as i64 || at + other.size() as i64 <= 0);
            match same_allocation(trace, other, &leader.access) {
                true => ensure!(is_beside, "another access to `{}` may touch the record meanwhile", self.array),
                false if writes => assumptions.assume_no_alias(trace, other, &leader.access),
                false => assumptions.assume_no_alias(trace, &leader.access, other),
            }
        }
        ensure!(!trace.buffer(&leader.access).escaped, "`{}` reaches code that is not understood", self.array);
        Ok(())
    }
}

/// An access whose text is its own, and can be replaced.
fn member<'a>(body: &Body<'a>, trace: &mut Trace, at: usize) -> Option<Member<'a>> {
    let (event, access) = (trace.events[at].clone(), trace.events[at].access()?.clone());
    let is_ordinary = trace.buffer(&access).space == Space::Global
        && event.context.calls.is_empty()
        && !access.volatile
        && access.atomic.is_none()
        && trace.accesses().all(|(_, other, own)| other.span != event.span || own.offset == access.offset);
    let mut places = tree::expressions(Node::Stmt(body.root)).filter_map(tree::accessed);
    let mut place = places.find(|place| place.span == event.span && place.ty == access.ty).filter(|_| is_ordinary)?;
    let (mut field, is_own) = (0, body.owns_text(place) && body.effects(Node::Place(place)).is_pure());
    while let PlaceKind::Field(whole, offset) = &place.kind {
        if whole.span == place.span || body.code.word_after(body.code.range(whole.span).end) != "." {
            return None;
        }
        (place, field) = (whole, field + *offset as i64);
    }
    let offset = trace.arena.add_int(access.offset, -field);
    let walk = event.context.loops.last().and_then(|&id| short_loop(body, trace, id, offset, place.ty.size()? as i64));
    let (offset, short_loop) = walk.map_or((offset, None), |(start, own)| (start, Some(own)));
    let is_element = is_own && matches!(place.kind, PlaceKind::Deref(_) | PlaceKind::Index(..));
    let (stmt, event, guards, is_certain) = (body.root, at, Vec::new(), false);
    is_element.then_some(Member { event, access, place, field, offset, first: 0, short_loop, stmt, guards, is_certain })
}

/// The loop, and the offset in its first round.
fn short_loop(body: &Body, trace: &mut Trace, id: u32, offset: Sym, size: i64) -> Option<(Sym, ShortLoop)> {
    let record = &trace.loops[id as usize];
    let counted = CountedLoop::new(body, body.path_to(record.head).pop()?).ok()?;
    let (bound, is_inclusive) = counted.bound(body).ok()?;
    let trips = tree::uncast(bound).as_int()?.checked_add(is_inclusive.into())?;
    let (slope, start) = trace.arena.linear_in(offset, record.counter)?;
    let step = trace.arena.as_int(slope).filter(|&slope| slope > 0 && slope.checked_rem(size) == Some(0))? / size;
    let is_hidden = tree::all_statements(&counted.repeat.body)
        .any(|stmt| matches!(stmt.kind, StmtKind::Declare(id, _) if body.name(id) == counted.name));
    let is_short = counted.step == 1 && tree::uncast(counted.start).as_int() == Some(0) && !is_hidden;
    let own = ShortLoop { stmt: counted.stmt.span, counter: counted.counter, trips, step };
    (is_short && (1..=LONGEST_RECORD).contains(&trips)).then_some((start, own))
}

/// The tests of each `if` within a statement that has a span in one of its arms.
fn guards_within<'a>(body: &Body<'a>, stmt: &'a Stmt, span: Span) -> Vec<Conjunct<'a>> {
    let tests = |pair: &[&'a Stmt]| match &pair[0].kind {
        StmtKind::If { condition, yes, .. } => Conjunct::spelled_out(body, condition, std::ptr::eq(&**yes, pair[1])),
        _ => Vec::new(),
    };
    tree::path_to(stmt, span).windows(2).flat_map(tests).collect()
}

/// Whether the statement makes the access on every path that passes its guards, in any launch.
fn is_certain(body: &Body, stmt: &Stmt, member: &Member) -> bool {
    let span = member.place.span;
    let is_passed = |holder: &&Stmt| match &holder.kind {
        StmtKind::Loop(repeat) => {
            member.short_loop.is_some_and(|own| own.stmt == holder.span)
                && repeat.body.span.contains(span)
                && !tree::jumps(&repeat.body)
        }
        StmtKind::If { head, .. } => !head.contains(span),
        kind => matches!(kind, StmtKind::Block(_) | StmtKind::Declare(..) | StmtKind::Expr(_)),
    };
    let is_optional = tree::expressions(Node::Stmt(stmt)).any(|expr| match &expr.kind {
        ExprKind::Select { yes, no, .. } => yes.span.contains(span) || no.span.contains(span),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, _, right) => right.span.contains(span),
        _ => false,
    });
    !is_optional && body.path_to(span).iter().filter(|holder| stmt.span.contains(holder.span)).all(is_passed)
}

/// The one scalar type that fills a type, with no gaps.
fn word_of(ty: &Type) -> Option<&Type> {
    let Type::Struct(layout) = ty.element() else { return Some(ty.element()) };
    let word = word_of(&layout.fields.first()?.ty)?;
    let filled: Option<u64> = layout.fields.iter().map(|field| field.ty.size()).sum();
    let is_uniform = layout.fields.iter().all(|field| word_of(&field.ty) == Some(word)) && filled == Some(layout.size);
    (is_uniform && (word.is_integer() || word.is_float())).then_some(word)
}

fn spelling(body: &Body, place: &Place) -> Option<String> {
    if !place.ty.is_aggregate() {
        return element_spelling(body, place);
    }
    // A cast names the type itself, as in `reinterpret_cast<half2*>(a)[i]`.
    let (code, range) = (&body.code, body.code.range(place.span));
    if let Type::Struct(layout) = &place.ty
        && code.mentions(&layout.name, range.clone())
        && !code.macro_words(range).concat().iter().any(|word| word == "::")
    {
        return Some(layout.name.to_string());
    }
    let variable = body.program.variable(tree::base_variable(place)?);
    let pointee = bare(&variable.spelling).strip_suffix(" *")?.to_owned();
    let after_name = body.code.of(place.span).strip_prefix(&*variable.name)?;
    let open = body.code.after(body.code.range(place.span).end - after_name.len())?;
    let is_direct = body.code.bracketed(open.start, "")?.1 == body.code.range(place.span).end;
    (is_direct && !is_deduced(&pointee)).then_some(pointee)
}

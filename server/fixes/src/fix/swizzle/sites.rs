//! Finds the last text that each access's address passes through, whatever pointers and numbers led there.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use warplens_base::Span;
use warplens_cuda::TokenKind;
use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, Kernel, Place, PlaceKind, Storage, Type, VarId};
use warplens_warp::sym::{Arena, Deps, Sym, Tag, Var};
use warplens_warp::trace::{AccessEvent, Trace};
use warplens_warp::{LaunchShape, Space, sym};

use super::{is_mark, mark, marked};
use crate::query::{Body, Mutator, Observed, Probes, tree};
use crate::source::{Code, inside};
use crate::{Result, Subject};

/// The widest access that a swizzle can keep together.
const VECTOR_BYTES: u64 = 16;

/// What the text at a site is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    /// `row[i]`, `*next`, `AT(y, x)`.
    Element,
    /// The `counts + i` of `atomicAdd(counts + i, 1)`.
    Pointer,
    /// An address in the window of shared memory, as assembly takes it.
    Number,
}

/// By the first byte of its text and the one after the last.
pub(super) type Sites = BTreeMap<(usize, usize), Form>;

/// A shared array in one instantiation. All the dynamic ones are one.
pub(super) struct Array<'a> {
    pub body: Body<'a>,
    /// No test in it has a known outcome, so it makes the accesses of every launch.
    pub kernel: Kernel,
    pub shape: LaunchShape,
    pub id: VarId,
}

impl Array<'_> {
    pub fn name(&self) -> &str {
        self.body.name(self.id)
    }

    /// Its number among a trace's buffers, if the kernel uses it.
    pub fn buffer(&self, trace: &Trace) -> Option<u32> {
        let is_dynamic = self.body.program.variable(self.id).storage == Storage::DynamicShared;
        let mut buffers = trace.buffers.iter();
        let found = buffers.position(|own| if is_dynamic { own.dynamic } else { own.variable == Some(self.id) });
        found.map(|at| at as u32)
    }

    pub fn sites(&self, subject: &Subject) -> Result<Sites> {
        let (body, name) = (&self.body, self.name());
        let trace = Probes::default().run(&self.kernel, &self.shape, subject.gpu)?.trace;
        let Some(buffer) = self.buffer(&trace) else { return Ok(Sites::new()) };
        let own = &trace.buffers[buffer as usize];
        ensure!(
            own.space == Space::Shared
                && !own.escaped
                && !own.measured
                && !tree::expressions(Node::Stmt(body.root)).any(is_forged),
            "the address of `{name}` is kept, computed with, or given to code that is not followed"
        );
        let accessed: Vec<&Place> = tree::expressions(Node::Stmt(body.root)).filter_map(tree::accessed).collect();
        let (mut sites, mut calls, mut seen) = (Sites::new(), BTreeSet::new(), BTreeSet::new());
        for (_, event, access) in trace.accesses().filter(|own| own.2.buffer == buffer) {
            ensure!(!access.volatile, "`{name}` is volatile");
            if !seen.insert(Observed::site(event)) {
                continue;
            }
            let is_own = |place: &&&Place| {
                event.context.calls.is_empty()
                    && place.span == event.span
                    && is_memory(body, place)
                    && body.owns_text(place)
            };
            match accessed.iter().find(is_own) {
                Some(place) => drop(sites.insert(key(body.code.range(place.span)), Form::Element)),
                None => drop(calls.insert(Observed::site(event))),
            }
        }
        // A loop that runs no round under this block may run some under another.
        let is_site = |place: &&&Place| sites.contains_key(&key(body.code.range(place.span)));
        let starts: BTreeSet<_> = accessed.iter().filter(is_site).filter_map(|own| tree::base_variable(own)).collect();
        let alike = accessed.iter().filter(|place| {
            tree::base_variable(place).is_some_and(|id| starts.contains(&id))
                && is_memory(body, place)
                && body.owns_text(place)
        });
        sites.extend(alike.map(|place| (key(body.code.range(place.span)), Form::Element)));
        if !calls.is_empty() {
            sites.extend(self.operands(subject, &calls)?);
        }
        Ok(sites)
    }

    /// The operands of these calls, macros and assembly statements that are addresses in the array.
    fn operands(&self, subject: &Subject, calls: &BTreeSet<Span>) -> Result<Sites> {
        let (body, code, mut probes, mut watched) = (&self.body, &self.body.code, Probes::default(), Vec::new());
        for expr in tree::expressions(Node::Stmt(body.root)) {
            let Some(call) = calls.iter().find(|call| call.contains(expr.span)) else { continue };
            let range = code.range(expr.span);
            let is_argument =
                matches!([code.word_before(range.start), code.word_after(range.end)], ["(" | ",", ")" | ","]);
            let site = match (&expr.kind, &expr.ty) {
                (ExprKind::AddressOf(place), _) if !matches!(place.ty, Type::Array(..)) && body.owns_text(place) => {
                    (code.range(place.span), Form::Element)
                }
                (_, Type::Pointer) if is_argument && expr.span != *call => (range, Form::Pointer),
                (_, Type::Int { bytes: 4, .. }) if is_argument && expr.span != *call => (range, Form::Number),
                _ => continue,
            };
            let effects = body.effects(Node::Expr(expr));
            if let Some(stmt) = body.path_to(*call).pop().filter(|_| !effects.stores && !effects.collective) {
                watched.push((site, probes.add(stmt, &number(expr.clone()))));
            }
        }
        let observed = probes.run(&self.kernel, &self.shape, subject.gpu)?;
        let arena = &observed.trace.arena;
        let base = self.buffer(&observed.trace).and_then(|buffer| arena.find(Var::Base(buffer)));
        let points_in = |value: Sym| arena.terms(value).1.iter().any(|term| Some(term.0) == base);
        let mut found: Vec<(Range<usize>, Form)> = Vec::new();
        for ((range, form), probe) in watched {
            if observed.values(probe).any(points_in) && !found.iter().any(|outer| inside(&range, &outer.0)) {
                found.push((range, form));
            }
        }
        Ok(found.into_iter().map(|(range, form)| (key(range), form)).collect())
    }

    /// Refuses unless each access goes through exactly one of the sites, and nothing else does. Gives the bytes that must
    /// stay together, and the trace.
    pub fn prove(&self, subject: &Subject, sites: &Sites) -> Result<(u64, Trace)> {
        let (code, name, mut kernel) = (&self.body.code, self.name(), self.kernel.clone());
        Marker { array: self, sites }.apply(&mut kernel.program);
        let trace = Probes::default().run(&kernel, &self.shape, subject.gpu)?.trace;
        let (buffer, arena, mut granule) = (self.buffer(&trace), &trace.arena, 1);
        for (_, event, access) in trace.accesses() {
            let line = || code.line_number(Observed::site(event));
            let is_own = Some(access.buffer) == buffer;
            let width = is_own.then(|| kept_bytes(arena, access)).flatten();
            ensure!(
                !is_own || width.is_some(),
                "line {} reaches `{name}` in a function, or in pieces that a swizzle would split",
                line()
            );
            let mut values = event.context.conditions().chain([access.value]).chain((!is_own).then_some(access.offset));
            ensure!(
                !values.any(|value| has_mark(arena, value)),
                "line {} computes with an address in `{name}`",
                line()
            );
            granule = granule.max(width.unwrap_or(1));
        }
        Ok((granule, trace))
    }
}

/// The uses, in the arms that no instantiation here compiles, of the names that the sites subscript. A build that takes
/// such an arm proves them, and must arrive at the same sites.
pub(super) fn in_other_arms(arrays: &[Array], sites: &Sites) -> Sites {
    let (body, code) = (&arrays[0].body, &arrays[0].body.code);
    let subscripted = sites.iter().filter(|site| *site.1 == Form::Element).map(|(&(start, _), _)| start);
    let names: BTreeSet<&str> = subscripted.map(|start| code.word_after(start)).collect();
    let compiled = arrays.iter().flat_map(|own| tree::all_places(own.body.program).map(|place| code.range(place.span)));
    let declared = arrays.iter().flat_map(|own| own.body.program.variables.iter().map(|own| code.range(own.span)));
    let known: BTreeSet<usize> = compiled.chain(declared).map(|range| range.start).collect();
    let uses = code.names_in(body.range()).filter(|token| {
        names.contains(code.word(token))
            && !known.contains(&token.start)
            && code.word_after(token.end) == "["
            && is_operand(code, token.start)
    });
    uses.map(|token| ((token.start, postfix_end(code, token.end)), Form::Element)).collect()
}

/// Whether the name at a byte gives a value, and is not declared there or asked for its address or type.
fn is_operand(code: &Code, at: usize) -> bool {
    let open = code.before(at).filter(|own| code.word(own) == "(");
    let is_declared = code.before(at).is_some_and(|own| own.kind == TokenKind::Identifier && code.word(own) != "else");
    !is_declared && !matches!(code.word_before(open.map_or(at, |open| open.start)), "&" | "sizeof" | "decltype")
}

/// The end of the subscripts and fields that follow a name.
fn postfix_end(code: &Code, mut end: usize) -> usize {
    while let Some(next) = code.after(end) {
        let further = match code.word(next) {
            "[" => code.bracketed(next.start, "").map(|own| own.1),
            "." => code.after(next.end).map(|field| field.end),
            _ => None,
        };
        let Some(further) = further else { break };
        end = further;
    }
    end
}

fn key(range: Range<usize>) -> (usize, usize) {
    (range.start, range.end)
}

/// A pointer that the text makes of a number may be one of the shared window, which the IR does not tell from others.
fn is_forged(expr: &Expr) -> bool {
    let ExprKind::Cast(inner) = &expr.kind else { return false };
    expr.ty == Type::Pointer && inner.ty.is_integer() && inner.span != expr.span && inner.as_int().is_none()
}

fn is_memory(body: &Body, place: &Place) -> bool {
    place.variable().is_none_or(|id| body.program.variable(id).storage != Storage::Local)
}

fn number(expr: Expr) -> Expr {
    let span = expr.span;
    Expr::new(ExprKind::Cast(Box::new(expr)), Type::LONG, span)
}

/// The aligned bytes from a mark on that hold an access. Nothing unless the mark is of an offset in its own array.
fn kept_bytes(arena: &Arena, access: &AccessEvent) -> Option<u64> {
    let (field, terms) = arena.terms(access.offset);
    let [(mark, 1)] = terms[..] else { return None };
    let &[offset] = marked(arena, mark)? else { return None };
    let width = (u64::try_from(field).ok()? + access.size()).next_power_of_two();
    let is_aligned = width <= VECTOR_BYTES && is_multiple(arena, offset, width as i64);
    (is_aligned && !arena.has(offset, Deps::POINTER) && !has_mark(arena, offset)).then_some(width)
}

/// Also where a term is a choice, as `odd ? 8 : 0` is.
fn is_multiple(arena: &Arena, value: Sym, of: i64) -> bool {
    let (constant, terms) = arena.terms(value);
    let is_whole = |&(term, by): &(Sym, i64)| match *arena.node(term) {
        sym::Node::Select(_, yes, no) => [yes, no].iter().all(|&arm| arena.divisor(arm).wrapping_mul(by) % of == 0),
        _ => by % of == 0,
    };
    constant % of == 0 && terms.iter().all(is_whole)
}

/// Whether a value rests on a swizzled address, in another way than by being loaded from one.
fn has_mark(arena: &Arena, value: Sym) -> bool {
    let mut found = false;
    arena.walk(value, |part| {
        found |= marked(arena, part).is_some();
        !found && !matches!(arena.node(part), sym::Node::Opaque(Tag::Load(_), _))
    });
    found
}

/// Makes `start + mark(address - start)` of the address at each site.
struct Marker<'m, 'a> {
    array: &'m Array<'a>,
    sites: &'m Sites,
}

impl Marker<'_, '_> {
    fn form(&self, span: Span) -> Option<Form> {
        self.sites.get(&key(self.array.body.code.range(span))).copied()
    }

    fn swizzled(&self, address: Expr) -> Expr {
        let (span, id) = (address.span, self.array.id);
        let whole = Place { kind: PlaceKind::Var(id), ty: self.array.body.program.variable(id).ty.clone(), span };
        let start = Expr::new(ExprKind::AddressOf(Box::new(whole)), Type::Pointer, span);
        let [address, first] = [address, start.clone()].map(|own| Box::new(number(own)));
        let offset = Expr::new(ExprKind::Binary(BinaryOp::Sub, address, first), Type::LONG, span);
        let index = Box::new(mark(vec![offset], span));
        Expr::new(ExprKind::Offset { pointer: Box::new(start), index, stride: 1 }, Type::Pointer, span)
    }
}

impl Mutator for Marker<'_, '_> {
    fn expr(&self, expr: &mut Expr) {
        let body = &self.array.body;
        let place = match &mut expr.kind {
            ExprKind::Load(place) | ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => Some(place),
            // A macro that is an element may take an address on the way to it.
            ExprKind::AddressOf(place) if !body.code.is_macro(&body.code.range(place.span)) => Some(place),
            _ => None,
        };
        if let Some(place) = place.filter(|own| self.form(own.span) == Some(Form::Element) && is_memory(body, own)) {
            let address = Expr::new(ExprKind::AddressOf(place.clone()), Type::Pointer, place.span);
            place.kind = PlaceKind::Deref(Box::new(self.swizzled(address)));
        }
        // Conversions that the text does not spell have the span of their operand, which is marked already.
        let is_marked = |own: &Expr| own.span == expr.span && is_mark(own);
        if matches!(self.form(expr.span), Some(Form::Pointer | Form::Number))
            && !tree::expressions(Node::Expr(expr)).any(is_marked)
        {
            expr.kind = ExprKind::Cast(Box::new(self.swizzled(expr.clone())));
        }
    }
}

//! Where a kernel's text adds to a pointer parameter, as in `bodies[i]`, `&bodies[i]` and `out + 9 * i`.

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, Place, PlaceKind, Stmt, StmtKind, VarId};

use crate::query::{Body, tree};
use crate::rewrite::Conjunct;

/// One place where the kernel adds to the array's pointer.
#[derive(Clone)]
pub(super) struct Start<'a> {
    pub pointer: &'a Expr,
    /// The element, where the sum is written as a subscript.
    pub place: Option<&'a Place>,
    /// Each index, with its stride in bytes.
    pub terms: Vec<(&'a Expr, i64)>,
}

impl Start<'_> {
    pub fn span(&self) -> Span {
        self.place.map_or(self.pointer.span, |place| place.span)
    }
}

/// Each use of a pointer parameter, in the order of the text. Nothing unless all add to it, in text of their own.
pub(super) fn starts<'a>(body: &Body<'a>, id: VarId) -> Option<Vec<Start<'a>>> {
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
pub(super) fn first_statement<'a>(body: &Body<'a>, first: &Start, used: Span) -> Option<&'a Stmt> {
    let (mut path, shared) = (body.path_to(first.span()), body.path_to(used));
    path.truncate(shared.len() + usize::from(tree::is_block(shared.last()?)));
    let sources = body.sources(Node::Expr(first.pointer), first.span()).variables;
    let stays = |stmt: &&Stmt| tree::is_loop(stmt) && body.effects(Node::Stmt(stmt)).writes.is_disjoint(&sources);
    path.iter().copied().find(stays).or(path.last().copied())
}

/// The tests of indices that come before a span in the condition of an `if`, as `i < n` in `i < n && a[i].is_live`.
pub(super) fn tests_before<'a>(body: &Body<'a>, stmt: &'a Stmt, span: Span) -> Vec<Conjunct<'a>> {
    let StmtKind::If { condition, .. } = &stmt.kind else { return Vec::new() };
    let is_before = |own: &Conjunct| own.test.span.end <= span.start && body.effects(Node::Expr(own.test)).is_pure();
    let holds = tree::early_return(stmt).is_none();
    Conjunct::all_of(condition, holds).filter(|_| condition.span.contains(span)).take_while(is_before).collect()
}

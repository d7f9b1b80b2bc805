//! Spells out the quotients of an index that is divided in place, so that each digit is a formula in the whole index.
//!
//! `int rest = i; int x = rest % w; rest /= w; int y = rest;` becomes `int x = i % w; int y = i / w;`.

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, VarId};

use super::digits::is_size;
use crate::Edit;
use crate::query::{Body, tree};
use crate::source::Binding;

/// For the first such variable that a statement depends on.
pub(in crate::fix) fn spell_out(body: &Body, stmt: &Stmt) -> Option<Vec<Edit>> {
    let sources = body.sources(Node::Stmt(stmt), stmt.span).variables;
    sources.into_iter().filter(|&id| !body.is_stable(id)).find_map(|id| edits(body, id))
}

fn edits(body: &Body, id: VarId) -> Option<Vec<Edit>> {
    let (code, declaration) = (&body.code, body.declaration(id)?);
    let changes: Vec<&Expr> = body.changes_of(id).collect();
    let divisors: Vec<&Expr> = changes.iter().map(|change| divisor(body, id, change)).collect::<Option<_>>()?;
    // Each division runs once, in the order of the text, and is all that its statement does with the variable.
    let block = *body.path_to(changes[0].span).iter().rev().nth(1).filter(|holder| tree::is_block(holder))?;
    let holder = |change: &Expr| {
        tree::statements(block)
            .iter()
            .find(|own| tree::expressions(Node::Stmt(own)).any(|own| std::ptr::eq(own, change)))
    };
    let is_sure = |change: &&Expr| {
        holder(change).is_some_and(|stmt| {
            let may_skip = |own: &Expr| {
                matches!(own.kind, ExprKind::Select { .. } | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
            };
            matches!(stmt.kind, StmtKind::Declare(..) | StmtKind::Expr(_))
                && !tree::expressions(Node::Stmt(stmt)).any(may_skip)
                && tree::mentions(Node::Stmt(stmt), id).all(|at| change.span.contains(at))
        })
    };
    let is_fresh = |own: &&Stmt| tree::children(own).iter().any(|inner| inner.span.contains(declaration.stmt.span));
    let repeats = !body.path_to(changes[0].span).iter().filter(|own| tree::is_loop(own)).all(is_fresh);
    let mentions: Vec<_> = tree::mentions(Node::Stmt(body.root), id).collect();
    let is_plain = |at: &warplens_base::Span| {
        code.of(*at) == body.name(id)
            && code.macro_around(&code.range(*at)).is_none()
            && (at.start < changes[0].span.start || block.span.contains(*at))
    };
    let is_all = code.uses(body.name(id), code.range(declaration.scope)).count() == mentions.len() + 1;
    (is_all && changes.iter().all(is_sure) && !repeats && mentions.iter().all(is_plain)).then_some(())?;

    // A copy of another variable gives way to that one.
    let is_alone = body.declarations().filter(|own| own.1.stmt.span == declaration.stmt.span).count() == 1;
    let original = declaration.value.and_then(|value| match &value.kind {
        ExprKind::Load(place) => tree::whole_variable(place),
        _ => None,
    });
    let original = original.filter(|&own| {
        is_alone
            && !body.escapes(own)
            && body.changes_of(own).all(|change| !declaration.scope.contains(change.span))
            && mentions.iter().all(|&at| body.is_visible(own, code.range(at).start))
    });
    let mut edits = Vec::from_iter(original.map(|_| code.delete(code.range(declaration.stmt.span))));
    let quotient = |at: usize| {
        let made =
            changes.iter().zip(&divisors).filter(|own| code.range(own.0.span).start <= at && own.1.as_int() != Some(1));
        made.map(|own| own.1).try_fold(body.name(original.unwrap_or(id)).to_owned(), |text, by| {
            body.means_the_same(by.span, at)
                .then(|| format!("{text} / {}", code.operand(code.of(by.span), Binding::Prefix)))
        })
    };
    let mut replace = |mut range: std::ops::Range<usize>| {
        let text = quotient(range.start)?;
        // `(rest /= w) % h` needs its parentheses no longer.
        if let (Some(open), Some(close)) = (code.before(range.start), code.after(range.end))
            && [code.word(open), code.word(close)] == ["(", ")"]
            && matches!(code.word_before(open.start), "(" | "=")
        {
            range = open.start..close.end;
        }
        let is_loose = matches!(code.word_before(range.start), "=" | "(" | "[" | "," | "+");
        edits.push(code.replace(range, code.operand(&text, if is_loose { Binding::Product } else { Binding::Prefix })));
        Some(())
    };
    let (statements, values): (Vec<&Expr>, Vec<&Expr>) = changes.iter().partition(|change| {
        holder(change).is_some_and(|own| matches!(&own.kind, StmtKind::Expr(whole) if std::ptr::eq(whole, **change)))
    });
    let reads = mentions.iter().filter(|&&at| !changes.iter().any(|change| change.span.contains(at)));
    for span in reads.copied().chain(values.iter().map(|change| change.span)) {
        replace(code.range(span))?;
    }
    edits.extend(statements.iter().filter_map(|change| Some(code.delete(code.range(holder(change)?.span)))));
    Some(edits)
}

/// The `w` of `rest /= w` or `rest = rest / w`, if the division is made in the variable's own type.
fn divisor<'a>(body: &Body, id: VarId, change: &'a Expr) -> Option<&'a Expr> {
    let (place, value) = tree::assignment(change)?;
    let ExprKind::Binary(BinaryOp::Div, old, by) = &value.kind else { return None };
    let is_own = matches!(old.kind, ExprKind::Current)
        || matches!(&old.kind, ExprKind::Load(own) if tree::whole_variable(own) == Some(id));
    let by = tree::as_written(by);
    (is_own && tree::whole_variable(place) == Some(id) && place.ty.is_integer() && is_size(body, by)).then_some(by)
}

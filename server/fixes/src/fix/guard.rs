//! `add-bounds-guard`: stops the threads whose index in the grid is not below the count.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Builtin, Expr, ExprKind, Stmt, StmtKind};
use warplens_warp::trace::EventKind;
use warplens_warp::{GlobalOverrun, trace};

use crate::query::{Body, tree};
use crate::rewrite::replace_statements;
use crate::{Candidate, Edit, Gain, Result, Subject};

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let mut overruns = subject.witness().facts.defects.global_overruns.iter();
    let overrun = overruns.find(|overrun| overrun.access.span == subject.span).ok_or("the access is not known")?;
    let count = overrun.count.as_ref().ok_or("no count in the kernel shows where the array ends")?;
    let body = Body::read(subject.first().kernel, subject.view)?;
    let (title, edits) = match overrun.loose_guard {
        Some(guard) => tighten(&body, guard)?,
        None => add(subject, &body, overrun, count)?,
    };
    Ok(Candidate {
        title,
        assumes: vec![format!("the threads from `{count}` on have no work")],
        gain: Gain::Finding,
        edits,
    })
}

/// Turns `i <= n` into `i < n`, or `i > n` into `i >= n`, in either order of the operands.
fn tighten(body: &Body, guard: Span) -> Result<(String, Vec<Edit>)> {
    use BinaryOp::{Greater, GreaterEqual, Less, LessEqual};
    let tests = tree::all_expressions(body.program).filter(|expr| guard.contains(expr.span));
    let comparisons: Vec<&Expr> = tests
        .filter(|expr| matches!(expr.kind, ExprKind::Binary(Less | LessEqual | Greater | GreaterEqual, ..)))
        .collect();
    let [Expr { kind: ExprKind::Binary(op, left, right), span, .. }] = comparisons[..] else {
        return Err("the guard has several comparisons".into());
    };
    let code = &body.code;
    ensure!(code.holds(*span), "the guard is in another function");
    let between = code.range(left.span).end..code.range(right.span).start;
    let at = code
        .file()
        .get(between.clone())
        .and_then(|text| text.find(op.symbol()))
        .ok_or("the guard comes from a macro")?;
    let strict = op.symbol().strip_suffix('=');
    let (old, new) = (op.symbol(), strict.map_or(format!("{}=", op.symbol()), str::to_owned));
    let start = between.start + at;
    Ok((
        format!("Change `{old}` to `{new}` on line {}", code.line_number(*span)),
        vec![code.replace(start..start + old.len(), new)],
    ))
}

/// Returns right after the declaration of the index.
fn add(subject: &Subject, body: &Body, overrun: &GlobalOverrun, count: &str) -> Result<(String, Vec<Edit>)> {
    let (program, site) = (body.program, overrun.access.calls.first().copied().unwrap_or(overrun.access.span));
    let parameters = &program.function(program.entry).parameters;
    ensure!(parameters.iter().any(|&id| &*program.variable(id).name == count), "the kernel is not given the count");
    let cooperates = |run: &crate::Run| {
        let events = trace(run.kernel, run.shape, subject.gpu).events;
        events
            .iter()
            .any(|event| matches!(event.kind, EventKind::Barrier(_) | EventKind::Exchange | EventKind::Opaque { .. }))
    };
    ensure!(!subject.runs.iter().any(cooperates), "the kernel's threads work together, so none may return early");
    let index_of = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Declare(id, Some(value)) if is_index_in_grid(value) && stmt.span.end <= site.start => Some(*id),
        _ => None,
    };
    let indices: Vec<_> = tree::statements(body.root).iter().filter_map(|stmt| Some((stmt, index_of(stmt)?))).collect();
    let [(declaration, index)] = indices[..] else {
        return Err("no one variable holds the thread's index in the grid".into());
    };
    // The statement may declare further variables.
    let next = tree::statements(body.root)
        .iter()
        .find(|stmt| stmt.span.start >= declaration.span.end && stmt.span != declaration.span);
    let next =
        next.filter(|next| body.is_spelled_out(next) && body.code.word_before(body.code.range(next.span).start) == ";");
    let stmt = next
        .filter(|next| next.span.start <= site.start)
        .ok_or("the access is in the statement that declares the index")?;
    let (guard, mut edits) = (format!("if ({} >= {count}) return;", program.variable(index).name), Vec::new());
    replace_statements(body, &mut edits, [stmt, stmt], |writer, original| {
        writer.line(&guard);
        original(writer);
    });
    Ok((format!("Add `{guard}`"), edits))
}

/// `blockIdx.x * blockDim.x + threadIdx.x`, in any order and with any casts.
fn is_index_in_grid(value: &Expr) -> bool {
    let ExprKind::Binary(BinaryOp::Add, a, b) = &tree::uncast(value).kind else { return false };
    [[a, b], [b, a]].into_iter().any(|[start, own]| {
        let ExprKind::Binary(BinaryOp::Mul, a, b) = &tree::uncast(start).kind else { return false };
        let (factors, own) =
            ([a, b].map(|factor| tree::builtin(tree::uncast(factor))), tree::builtin(tree::uncast(own)));
        matches!(own, Some(Builtin::ThreadIdx(axis))
            if factors.contains(&Some(Builtin::BlockIdx(axis))) && factors.contains(&Some(Builtin::BlockDim(axis))))
    })
}

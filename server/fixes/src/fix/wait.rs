//! `add-async-wait`: waits for all of a thread's copies, before the barrier that precedes their first read.

use warplens_ir::{ExprKind, Intrinsic, Scope, Stmt, StmtKind};
use warplens_warp::Uncovered;

use crate::query::{Body, tree};
use crate::rewrite::replace_statements;
use crate::{Candidate, Gain, Result, Subject};

const WAIT: &str = r#"asm volatile("cp.async.wait_all;" ::: "memory");"#;

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let mut early_reads = subject.witness().facts.early_reads.iter();
    let early = early_reads.find(|early| early.read.span == subject.span).ok_or("the read is not known")?;
    ensure!(
        !matches!(early.uncovered, Uncovered::NoMbarrierWait | Uncovered::NoBulkWait),
        "a bulk copy is waited for through its mbarrier, or its own groups"
    );
    ensure!(
        !matches!(early.uncovered, Uncovered::LeftPending { .. }),
        "a wait for all copies would stall the pipeline; lower the count of the wait that it has"
    );
    let body = Body::read(subject.first().kernel, subject.view)?;
    let [copy, read] = [&early.copy, &early.read].map(|touch| touch.calls.first().copied().unwrap_or(touch.span));
    let common = body.path_to(read).into_iter().rfind(|stmt| stmt.span.contains(copy) && tree::is_block(stmt));
    let between: Vec<&Stmt> = common
        .into_iter()
        .flat_map(tree::statements)
        .filter(|stmt| copy.end <= stmt.span.start && stmt.span.start <= read.start)
        .collect();
    let stmt = *between
        .iter()
        .rfind(|stmt| is_barrier(stmt))
        .or(between.last())
        .ok_or("no statement stands between the copy and the read")?;
    ensure!(body.is_spelled_out(stmt), "the place for the wait comes from a macro");
    let mut edits = Vec::new();
    replace_statements(&body, &mut edits, [stmt, stmt], |writer, original| {
        writer.line(WAIT);
        original(writer);
    });
    let title = format!("Wait for the copies before line {}", body.code.line_number(stmt.span));
    Ok(Candidate { title, assumes: Vec::new(), gain: Gain::Finding, edits })
}

fn is_barrier(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Expr(expr) if matches!(expr.kind, ExprKind::Intrinsic(Intrinsic::Barrier(Scope::Block), _)))
}

//! Finds launches whose block could be chosen by code that was not seen.

use warplens_ir::visit::Node;
use warplens_ir::{ExprKind, Name, StmtKind};

use super::{Effects, tree};
use crate::text::Code;
use crate::{Run, Subject};

/// What a fix that relies on the launches' blocks takes for granted. Calls from other files are not followed, so a
/// host function that takes its block as a parameter may be given others.
pub fn unseen_blocks(subject: &Subject) -> Vec<String> {
    let mut names: Vec<Name> = subject.runs.iter().filter_map(|run| open_wrapper(subject, run)).collect();
    names.sort_unstable();
    names.dedup();
    names.iter().map(|name| format!("no other file calls `{name}` with another block")).collect()
}

fn open_wrapper(subject: &Subject, run: &Run) -> Option<Name> {
    let launch = run.launch.filter(|launch| !launch.calls.is_empty() && run.shape.known_block().is_some())?;
    let program = subject.view.host(launch)?;
    let function = tree::function_at(&program, launch.whole)?;
    let code = Code::up_to(subject.view, function.body.span).ok()?;
    if code.uses("static", 0..code.range(function.span).start).next().is_some() {
        return None;
    }
    let block = tree::expressions(Node::Stmt(&function.body)).find_map(|expr| match &expr.kind {
        ExprKind::Launch(written) if written.whole == launch.whole => Some(&written.block),
        _ => None,
    })?;
    let simple = tree::all_statements(&function.body)
        .filter(|stmt| matches!(stmt.kind, StmtKind::Declare(..) | StmtKind::Expr(_)));
    let mut pending: Vec<Effects> = simple.map(|stmt| Effects::of_stmt(&program, stmt)).collect();
    let mut sources = Effects::of_expr(&program, block).names;
    while let Some(at) = pending
        .iter()
        .position(|effects| !effects.writes.is_disjoint(&sources) || !effects.declares.is_disjoint(&sources))
    {
        sources.extend(pending.swap_remove(at).names);
    }
    function.parameters.iter().any(|id| sources.contains(id)).then(|| function.name.clone())
}

//! Finds launches whose shape could be chosen by code that was not seen.

use std::collections::BTreeSet;

use warplens_cuda::tokens;
use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, Function, LaunchExpr, Name, Program, StmtKind, VarId};

use super::{Effects, tree};
use crate::source::Code;
use crate::{Run, Subject};

/// What a fix that relies on the launches' blocks, or on their grids too, takes for granted. Calls from other files
/// are not followed, so a host function that takes these as parameters may be given others.
pub fn unseen_callers(subject: &Subject, with_grid: bool) -> Vec<String> {
    let open = subject.runs.iter().filter_map(|run| {
        let has_grid = with_grid && run.shape.known_grid().is_some();
        open_wrappers(subject, run, |written| {
            [&written.block].into_iter().chain(has_grid.then_some(&written.grid)).collect()
        })
    });
    let (names, shape) =
        (open.flatten().collect::<BTreeSet<Name>>(), if with_grid { "grid or block" } else { "block" });
    names.iter().map(|name| format!("no other file calls `{name}` with another {shape}")).collect()
}

/// The same, for a fix that relies on the size of the dynamic shared memory.
pub fn unseen_shared_bytes(subject: &Subject) -> Option<String> {
    let open = |run| open_wrappers(subject, run, |written| Vec::from_iter(&written.shared_bytes));
    let name = subject.runs.iter().filter_map(open).flatten().next()?;
    Some(format!("no other file calls `{name}` with another size of shared memory"))
}

/// The functions on the way to a launch that unseen code can call, and whose parameters reach these parts of it.
fn open_wrappers(subject: &Subject, run: &Run, parts: impl Fn(&LaunchExpr) -> Vec<&Expr>) -> Option<Vec<Name>> {
    let launch = run.launch.filter(|launch| !launch.calls.is_empty() && run.shape.known_block().is_some())?;
    let program = subject.view.host(launch)?;
    let written = tree::launch_at(&program, launch.whole)?;
    let sources = sources(&program, parts(written).into_iter());
    let is_closed = |function: &Function| {
        Code::up_to(subject.view, function.body.span)
            .is_ok_and(|code| code.uses("static", 0..code.range(function.span).start).next().is_some())
            && !subject.view.files().iter().any(|text| takes_address(text, &function.name))
    };
    let callees = launch.calls[1..].iter().chain([&launch.whole]).filter_map(|&at| tree::function_at(&program, at));
    let open = callees.filter(|function| function.parameters.iter().any(|id| sources.contains(id)));
    Some(open.filter(|function| !is_closed(function)).map(|function| function.name.clone()).collect())
}

/// Whether a text names a function without calling it, as a table of bindings does.
fn takes_address(text: &str, name: &str) -> bool {
    let words: Vec<&str> =
        tokens(if text.contains(name) { text } else { "" }).map(|token| &text[token.range()]).collect();
    words.windows(2).any(|two| two[0] == name && !matches!(two[1], "(" | "<"))
}

/// The variables that values follow from, through assignments, the conditions around those, and calls.
fn sources<'p>(program: &Program, values: impl Iterator<Item = &'p Expr>) -> BTreeSet<VarId> {
    let names = |expr: &Expr| Effects::of_expr(program, expr).names;
    // What each step sets, and what it sets that from.
    let mut steps: Vec<(BTreeSet<VarId>, BTreeSet<VarId>)> = Vec::new();
    for node in tree::all_nodes(program) {
        match node {
            Node::Stmt(stmt) => {
                let sets = || Effects::of_stmt(program, stmt).changes().collect::<BTreeSet<_>>();
                steps.extend(match &stmt.kind {
                    StmtKind::Declare(id, Some(value)) => Some(([*id].into(), names(value))),
                    StmtKind::Expr(value) | StmtKind::If { condition: value, .. } | StmtKind::Switch { value, .. } => {
                        Some((sets(), names(value)))
                    }
                    _ => None,
                });
            }
            Node::Expr(Expr { kind: ExprKind::Call(id, arguments), .. }) => {
                let passed = program.function(*id).parameters.iter().zip(arguments);
                steps.extend(passed.map(|(id, argument)| ([*id].into(), names(argument))));
            }
            _ => {}
        }
    }
    let mut found: BTreeSet<VarId> = values.flat_map(names).collect();
    while let Some(at) = steps.iter().position(|(sets, _)| !sets.is_disjoint(&found)) {
        found.extend(steps.swap_remove(at).1);
    }
    found
}

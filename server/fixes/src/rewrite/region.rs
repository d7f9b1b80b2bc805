//! The statements from the first divergent guard to a target, such as a loop that gets barriers. All threads must now
//! reach the target.

use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Stmt, StmtKind};

use super::Conjunct;
use crate::Result;
use crate::query::{Body, tree};

pub enum Step<'a> {
    /// One statement of the source, which has several here if it declares several variables.
    Statement(&'a [Stmt]),
    /// An early return, or an `if` with the target in its `arm`.
    Guard { stmt: &'a Stmt, conjuncts: Vec<Conjunct<'a>>, arm: Option<&'a Stmt> },
}

pub struct Region<'a> {
    /// What a thread goes through before the target, in order.
    pub steps: Vec<Step<'a>>,
    /// The region is these neighbouring statements, and all between.
    pub first: &'a Stmt,
    pub last: &'a Stmt,
    /// The statements from `last` down to the target.
    pub path: Vec<&'a Stmt>,
    /// The statement that holds the region.
    pub holder: &'a Stmt,
}

impl<'a> Region<'a> {
    pub fn around(body: &Body<'a>, target: &'a Stmt) -> Result<Region<'a>> {
        let path = body.path_to(target.span);
        let innermost_loop = path[..path.len() - 1]
            .iter()
            .rposition(|stmt| matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::Switch { .. }));
        let (mut steps, mut start) = (Vec::new(), None);
        for depth in innermost_loop.map_or(0, |at| at + 1)..path.len() - 1 {
            for step in steps_into(body, path[depth], path[depth + 1]) {
                if let Step::Guard { stmt, conjuncts, arm } = &step
                    && start.is_none()
                    && conjuncts
                        .iter()
                        .any(|conjunct| body.sources(Node::Expr(conjunct.test), stmt.span).thread_axes() != [false; 3])
                {
                    start = Some((*stmt, if arm.is_some() { depth } else { depth + 1 }));
                }
                steps.extend(start.is_some().then_some(step));
            }
        }
        let (first, depth) = start.unwrap_or((target, path.len() - 1));
        let region = Region { steps, first, last: path[depth], path: path[depth..].into(), holder: path[depth - 1] };
        let all = region.steps.iter().map(Step::stmt);
        ensure!(
            all.chain(region.path.iter().copied()).all(|stmt| body.is_spelled_out(stmt)),
            "a statement between the guard and the loop comes from a macro"
        );
        Ok(region)
    }

    pub fn range(&self, body: &Body) -> Range<usize> {
        body.code.with_comments(body.code.range(self.first.span.to(self.last.span)))
    }

    /// Each test that a thread has passed when it gets to the target, with its statement.
    pub fn conjuncts(&self) -> impl Iterator<Item = (&'a Stmt, Conjunct<'a>)> {
        self.steps.iter().flat_map(|step| match step {
            Step::Guard { stmt, conjuncts, .. } => conjuncts.iter().map(|conjunct| (*stmt, *conjunct)).collect(),
            Step::Statement(_) => Vec::new(),
        })
    }

    /// Refuses a guard that cannot be tested for another thread, at another time.
    pub fn require_guards_of_indices(&self, body: &Body) -> Result<()> {
        let on_data = self.conjuncts().find(|(_, guard)| !body.effects(Node::Expr(guard.test)).is_pure());
        on_data.map_or(Ok(()), |(_, guard)| {
            Err(format!(
                "the guard `{}` depends on data, so no other thread can test it",
                body.code.of(guard.test.span)
            ))
        })
    }

    pub fn has_guard(&self, head: Span) -> bool {
        self.conjuncts().any(|(stmt, _)| matches!(stmt.kind, StmtKind::If { head: own, .. } if own == head))
    }

    /// Whether the guards still govern anything once the loop and all before it have moved out.
    pub fn has_remainder(&self, body: &Body) -> bool {
        let continues = |pair: &[&Stmt]| match &pair[0].kind {
            StmtKind::If { no, .. } => no.is_some(),
            _ => tree::statements(pair[0]).last().is_some_and(|last| last.span != pair[1].span),
        };
        let returns = self.steps.iter().any(|step| matches!(step, Step::Guard { arm: None, .. }));
        let ends_kernel = tree::statements(body.root).last().is_some_and(|last| last.span == self.last.span);
        self.path.windows(2).any(continues) || returns && !ends_kernel
    }
}

impl<'a> Step<'a> {
    pub fn stmt(&self) -> &'a Stmt {
        match self {
            Step::Statement(parts) => &parts[0],
            Step::Guard { stmt, .. } => stmt,
        }
    }
}

/// The tests that a thread has passed when it gets to a place in the kernel's own body.
pub fn guards_at<'a>(body: &Body<'a>, span: Span) -> Vec<Conjunct<'a>> {
    let path = body.path_to(span);
    let steps = path.windows(2).filter(|pair| tree::is_block(pair[0]) || matches!(pair[0].kind, StmtKind::If { .. }));
    let tests = |step| if let Step::Guard { conjuncts, .. } = step { conjuncts } else { Vec::new() };
    steps.flat_map(|pair| steps_into(body, pair[0], pair[1])).flat_map(tests).collect()
}

fn steps_into<'a>(body: &Body<'a>, parent: &'a Stmt, child: &'a Stmt) -> Vec<Step<'a>> {
    if let StmtKind::If { condition, yes, .. } = &parent.kind {
        let conjuncts = Conjunct::spelled_out(body, condition, std::ptr::eq(&**yes, child));
        return vec![Step::Guard { stmt: parent, conjuncts, arm: Some(child) }];
    }
    let step = |parts: &'a [Stmt]| match tree::early_return(&parts[0]) {
        Some(condition) => {
            Step::Guard { stmt: &parts[0], conjuncts: Conjunct::spelled_out(body, condition, false), arm: None }
        }
        None => Step::Statement(parts),
    };
    tree::statements(parent)
        .chunk_by(|a, b| a.span == b.span)
        .take_while(|parts| parts[0].span != child.span)
        .map(step)
        .collect()
}

//! `add-barrier`: puts `__syncthreads()` between the two sides of a race, where every thread of the block comes by.

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, Stmt, StmtKind, Type};
use warplens_warp::LaunchShape;

use super::successes;
use crate::query::{Body, Probes, general_shapes, tree, trial_shapes};
use crate::rewrite::replace_statements;
use crate::{Candidate, Gain, Result, Run, Subject};

const APART: &str =
    "not every thread of the block passes between the two accesses, so a barrier there would be divergent";

#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    pub stmt: &'a Stmt,
    pub is_after: bool,
}

/// The sets of places whose barriers may end the race, the best first, and the reason to give if none does.
pub(super) fn choices<'a>(
    subject: &Subject,
    root: &'a Stmt,
    is_usable: impl Fn(Position) -> bool,
) -> Result<(Vec<Vec<Position<'a>>>, &'static str)> {
    let races = &subject.witness().facts.races;
    let race = races.iter().find(|race| race.later.span == subject.span).ok_or("the race is not known")?;
    let [earlier, later] = [&race.earlier, &race.later].map(|touch| touch.calls.first().copied().unwrap_or(touch.span));
    let (between, ends) = (positions_between(root, earlier, later), loop_ends(root, earlier, later));
    let obstacle = match (between.is_empty() && ends.is_empty(), race.later.calls.is_empty()) {
        (true, true) => "one statement makes both accesses; read into a variable, then add a barrier, then write",
        (true, false) => "both accesses are in a function, whose other callers may not bring every thread",
        _ => APART,
    };
    let [between, end] = [between, ends].map(|positions| positions.into_iter().find(|&position| is_usable(position)));
    let singles = if race.across_rounds { [end, between] } else { [between, end] };
    let singles = singles.into_iter().flatten().map(|position| vec![position]);
    Ok((singles.chain(between.zip(end).map(|(a, b)| vec![a, b])).collect(), obstacle))
}

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    let body = Body::read(subject.first().kernel, subject.view)?;
    body.require_no_stale_copies()?;
    let (choices, obstacle) =
        choices(subject, body.root, |position| is_uniform(subject, &body, position, general_shapes))?;
    let checked = |positions: Vec<Position>| {
        let mut candidate = candidate(&body, &positions);
        // `if (threadIdx.x < 128)` lets all of a block of 128 through, and only some of a larger one.
        if !positions.iter().all(|&position| is_uniform(subject, &body, position, trial_shapes)) {
            ensure!(subject.runs.iter().all(|run| !run.facts.block.is_guess()), "{APART}");
            subject.known_blocks(&mut candidate.assumes)?;
        }
        Ok(candidate)
    };
    successes(choices.into_iter().map(checked), obstacle)
}

/// The gaps from the earlier access to the later one in the innermost block that holds both, the last first.
fn positions_between<'a>(root: &'a Stmt, earlier: Span, later: Span) -> Vec<Position<'a>> {
    let common = tree::path_to(root, later)
        .into_iter()
        .rfind(|stmt| stmt.span.contains(earlier))
        .filter(|stmt| tree::is_block(stmt));
    let gaps = common
        .into_iter()
        .flat_map(tree::statements)
        .filter(|stmt| earlier.end <= stmt.span.start && stmt.span.start <= later.start);
    gaps.rev().map(|stmt| Position { stmt, is_after: false }).collect()
}

/// The end of each loop that holds both, the innermost first.
fn loop_ends<'a>(root: &'a Stmt, earlier: Span, later: Span) -> Vec<Position<'a>> {
    let last_statement = |stmt: &'a Stmt| match &stmt.kind {
        StmtKind::Loop(repeat) if stmt.span.contains(earlier) => tree::statements(&repeat.body).last(),
        _ => None,
    };
    tree::path_to(root, later)
        .into_iter()
        .rev()
        .filter_map(last_statement)
        .map(|stmt| Position { stmt, is_after: true })
        .collect()
}

fn is_uniform(subject: &Subject, body: &Body, position: Position, shapes: fn(Run) -> Vec<LaunchShape>) -> bool {
    let jumps = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Break | StmtKind::Continue);
    let may_leave = position.is_after
        && (body.effects(Node::Stmt(position.stmt)).returns || tree::all_statements(position.stmt).any(jumps));
    let mut probes = Probes::default();
    let probe = probes.add(position.stmt, &Expr::new(ExprKind::Int(0), Type::INT, position.stmt.span));
    let holds_for = |run: &Run| {
        shapes(*run).iter().all(|shape| {
            let observed = probes.run(run.kernel, shape, subject.gpu);
            observed.is_ok_and(|observed| {
                observed.contexts(probe).all(|context| observed.is_reached_together(context, |_| false))
            })
        })
    };
    !may_leave && body.is_spelled_out(position.stmt) && subject.runs.iter().all(holds_for)
}

fn candidate(body: &Body, positions: &[Position]) -> Candidate {
    let mut edits = Vec::new();
    for &Position { stmt, is_after } in positions {
        replace_statements(body, &mut edits, [stmt, stmt], |writer, original| {
            if is_after {
                original(writer);
            }
            writer.line("__syncthreads();");
            if !is_after {
                original(writer);
            }
        });
    }
    let title = title("__syncthreads()", positions, |span| body.code.line_number(span));
    Candidate { title, assumes: Vec::new(), gain: Gain::Defect, edits }
}

pub(super) fn title(barrier: &str, positions: &[Position], line: impl Fn(Span) -> usize) -> String {
    let place = |position: &Position| match position.is_after {
        true => "at the end of the loop".into(),
        false => format!("before line {}", line(position.stmt.span)),
    };
    format!("Add `{barrier}` {}", positions.iter().map(place).collect::<Vec<String>>().join(" and "))
}

//! Barriers, padding and the axis swap for the languages other than C++.
//!
//! The proofs are those of the CUDA fixes, on the IR. The language itself writes the edits, through [`Syntax`].

use std::collections::BTreeSet;

use warplens_base::Span;
use warplens_ir::{Axis, Builtin, Dialect, Expr, ExprKind, PlaceKind, Stmt, StmtKind, Type};
use warplens_warp::Size;
use warplens_warp::sym::{Node, Var};
use warplens_warp::trace::Context;

use super::barrier::{self, Position};
use super::{pad, successes, swap};
use crate::query::{Observed, Probes, tree, trial_shapes};
use crate::{Candidate, Edit, FixId, Gain, Replacements, Result, Subject, Syntax};

/// The banks of shared memory hold this many bytes, after which a flat array is padded.
const BANK_ROW_BYTES: u64 = 128;
const MOST_BLOCKS_ALONG_Y: i64 = 65535;

pub fn candidates(id: FixId, subject: &Subject, syntax: &dyn Syntax) -> Result<Vec<Candidate>> {
    if let Some(skipped) = subject.runs.iter().find_map(|run| run.kernel.hidden_code()) {
        return Err(format!("part of the kernel is not understood: {}", skipped.reason));
    }
    match id {
        FixId::AddBarrier => add_barrier(subject, syntax),
        FixId::PadSharedArray => pad_array(subject, syntax),
        FixId::SwapThreadAxes => Ok(vec![swap_axes(subject, syntax)?]),
        _ => Err("it is written only for CUDA and HIP".into()),
    }
}

fn candidate(subject: &Subject, title: String, gain: Gain, replacements: Replacements) -> Candidate {
    let anchor = subject.first().kernel.span.anchor;
    let edits = replacements.into_iter().map(|(range, text)| Edit { anchor, range, text }).collect();
    Candidate { title, assumes: Vec::new(), gain, edits }
}

fn add_barrier(subject: &Subject, syntax: &dyn Syntax) -> Result<Vec<Candidate>> {
    let kernel = subject.first().kernel;
    let statement = syntax.barrier(kernel.span)?;
    let (choices, obstacle) =
        barrier::choices(subject, tree::root(&kernel.program), |position| is_uniform(subject, position))?;
    let write = |positions: Vec<Position>| {
        let edits = positions.iter().map(|own| syntax.insert_statement(own.stmt.span, own.is_after, &statement));
        let edits = edits.collect::<Result<Vec<_>>>()?.concat();
        let title = barrier::title(statement.trim_end_matches(';'), &positions, |span| syntax.line(span));
        Ok(candidate(subject, title, Gain::Defect, edits))
    };
    successes(choices.into_iter().map(write), obstacle)
}

/// Whether all threads come by together, in blocks of any shape.
fn is_uniform(subject: &Subject, Position { stmt, is_after }: Position) -> bool {
    let jumps = |own: &Stmt| matches!(own.kind, StmtKind::Break | StmtKind::Continue | StmtKind::Return(_));
    let mut probes = Probes::default();
    let probe = probes.add(stmt, &Expr::new(ExprKind::Int(0), Type::INT, stmt.span));
    let holds = |run: &crate::Run, observed: Observed| {
        let is_allowed =
            |context: &Context| run.kernel.dialect != Dialect::Wgsl || !reads_writable_memory(run, &observed, context);
        observed.contexts(probe).all(|context| observed.is_reached_together(context, |_| false) && is_allowed(context))
    };
    let holds_for = |run: &crate::Run| {
        trial_shapes(*run)
            .iter()
            .all(|shape| probes.run(run.kernel, shape, subject.gpu).is_ok_and(|observed| holds(run, observed)))
    };
    !(is_after && tree::all_statements(stmt).any(jumps)) && subject.runs.iter().all(holds_for)
}

/// WGSL's own uniformity analysis rejects a barrier under a condition on memory that can be written.
fn reads_writable_memory(run: &crate::Run, observed: &Observed, context: &Context) -> bool {
    let (trace, mut found) = (&observed.trace, false);
    let exits = context.loops.iter().map(|&id| trace.loops[id as usize].early_exit);
    for condition in context.guards.iter().map(|guard| guard.condition).chain(exits) {
        trace.arena.walk(condition, |part| {
            if let Node::Var(Var::Base(id)) = trace.arena.node(part) {
                found |=
                    trace.buffers[*id as usize].variable.is_none_or(|own| !run.kernel.program.variable(own).read_only);
            }
            true
        });
    }
    found
}

fn pad_array(subject: &Subject, syntax: &dyn Syntax) -> Result<Vec<Candidate>> {
    let declared = pad::declaration(subject)?;
    let arrays: Vec<pad::Array> =
        subject.runs.iter().filter_map(|&run| pad::Array::find_anywhere(run, declared)).collect();
    let array = arrays.first().ok_or("the array is not known")?;
    let (name, ty) = (&array.variable.name, &array.variable.ty);
    // An index that counts from the end of its row would come to mean the padding.
    let counts_from_end = |(place, subscripts): (&warplens_ir::Place, usize)| {
        subscripts == array.rank()
            && matches!(&place.kind, PlaceKind::Index(_, index) if matches!(index.kind, ExprKind::Select { .. }))
    };
    ensure!(
        !arrays.iter().any(|own| own.places().any(counts_from_end)),
        "an index of `{name}` may count from the end of its row"
    );
    let (bytes, element) =
        ty.size().zip(ty.element().size()).ok_or_else(|| format!("the size of `{name}` is not known"))?;
    let pitch = (array.rank() == 1).then_some((BANK_ROW_BYTES / element).max(1));
    let paddings = pad::cheapest(subject, &arrays, pitch, 1)?;
    let write = |padding: u64| {
        let added = pad::padded_bytes(array, pitch, padding).saturating_sub(bytes);
        let edits = syntax.pad(declared, pitch, padding, added)?;
        Ok(candidate(subject, format!("Pad the rows of `{name}` by {padding}"), Gain::Shared, edits))
    };
    successes(paddings.into_iter().map(write), "")
}

/// Exchanges `x` and `y` in the block and the grid alike, so each thread does what another did.
fn swap_axes(subject: &Subject, syntax: &dyn Syntax) -> Result<Candidate> {
    let run = subject.first();
    ensure!(run.facts.builtins.contains(&Builtin::ThreadIdx(Axis::Y)), "the block has only one axis");
    let mut reads: BTreeSet<Span> = BTreeSet::new();
    for &run in &subject.runs {
        swap::require_independent_lanes(subject, run)?;
        for expr in tree::all_expressions(&run.kernel.program) {
            use Builtin::{BlockDim, BlockIdx, GridDim, ThreadIdx};
            ensure!(
                !matches!(expr.kind, ExprKind::Intrinsic(warplens_ir::Intrinsic::LaneIndex, _)),
                "the kernel relies on which threads share a warp"
            );
            if let Some(ThreadIdx(axis) | BlockIdx(axis) | BlockDim(axis) | GridDim(axis)) = tree::builtin(expr) {
                reads.extend((axis != Axis::Z).then_some(expr.span));
            }
        }
    }
    let edits = syntax.swap_axes(run.kernel.span, &Vec::from_iter(reads))?;
    let mut candidate = candidate(subject, "Swap the `x` and `y` axes".into(), Gain::Global, edits);
    subject.require_launches(&mut candidate.assumes)?;
    let fits = |grid: &Option<[Size; 3]>| {
        grid.as_ref().and_then(|grid| grid[0].known()).is_some_and(|side| side <= MOST_BLOCKS_ALONG_Y)
    };
    if !subject.runs.iter().all(|run| fits(&run.shape.grid)) {
        candidate.assumes.push(format!("the grid's `x` side is at most {MOST_BLOCKS_ALONG_Y} blocks"));
    }
    Ok(candidate)
}

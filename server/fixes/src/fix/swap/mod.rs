//! `swap-thread-axes`: exchanges `x` with another axis in `threadIdx`, in `blockDim` and in every launch's block.
//!
//! Each block covers the same elements as before, and only their grouping into warps changes. The grid stays as it is,
//! since its `y` and `z` reach only 65535.

mod reshape;

use std::ops::Range;

use warplens_gpu::Resources;
use warplens_ir::visit::Node;
use warplens_ir::{Axis, Builtin, Scope, VarId};
use warplens_warp::trace::EventKind;

use super::successes;
use crate::query::{Body, Probes, general_shapes, require_order_free, tree, unseen_callers};
use crate::rewrite::{LaunchText, launches};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    let run = subject.first();
    let is_used = |axis: &Axis| run.facts.builtins.contains(&Builtin::ThreadIdx(*axis));
    let attempts = [Axis::Y, Axis::Z].into_iter().filter(is_used).map(|other| along(subject, other));
    Ok(successes(attempts, "the block has only one axis")?.concat())
}

fn along(subject: &Subject, other: Axis) -> Result<Vec<Candidate>> {
    let kernel = subject.same_for_all_runs(|run| {
        require_independent_lanes(subject, run)?;
        kernel_edits(&Body::new(run.kernel, subject.view)?, other)
    })?;
    let mut unseen = Vec::new();
    let is_square = |run: &Run| run.shape.known_block().is_some_and(|block| block[0] == block[other as usize]);
    let launches = match launches(subject, &mut unseen) {
        // A launch that cannot be edited, as in a macro, need not be if its block is square.
        Err(_) if subject.runs.iter().all(is_square) => {
            unseen.clear();
            subject.require_blocks(&mut unseen).map(|()| Vec::new())?
        }
        other => other?,
    };
    let candidate = |reshapes: bool| {
        let (mut edits, mut relies_on) = (kernel.clone(), None);
        for launch in &launches {
            match reshapes.then(|| reshape::edit(subject, launch, other)) {
                Some(Ok(edit)) => {
                    edits.push(edit);
                    relies_on = Some(true);
                }
                _ => {
                    if require_room(subject, launch, other)? {
                        relies_on.get_or_insert(false);
                    }
                    edits.extend(swap_block(launch, if reshapes { &[] } else { &launches }, other as usize)?);
                }
            }
        }
        let callers = relies_on.map(|with_grid| unseen_callers(subject, with_grid));
        let assumes = [unseen.clone(), callers.unwrap_or_default()].concat();
        let title = format!("Swap `threadIdx.x` and `threadIdx.{}`", other.name());
        Ok(Candidate { title, assumes, gain: Gain::Global, edits })
    };
    let mut found = successes([false, true].map(candidate), "")?;
    found.dedup();
    Ok(found)
}

/// Refuses unless each block's `x` side fits along the other axis, and says whether a wider one would not.
fn require_room(subject: &Subject, launch: &LaunchText, other: Axis) -> Result<bool> {
    let fits = |side: u64| {
        let block = Axis::ALL.map(|axis| (axis == other).then_some(side));
        subject.gpu.launch_errors(block, [None; 3], &Resources::default()).is_empty()
    };
    if fits(subject.gpu.arch.max_threads_per_block.into()) {
        return Ok(false);
    }
    let width = |run: &Run| u64::try_from(run.shape.block.as_ref()?[0].known()?).ok();
    ensure!(
        launch.runs.iter().all(|run| width(run).is_some_and(fits)),
        "the `x` side of the block on line {} may be longer than a `{}` side can be",
        launch.code.line_number(launch.launch.whole),
        other.name()
    );
    Ok(true)
}

/// Refuses a kernel that relies on which threads share a warp, or on the order in which they arrive.
pub(super) fn require_independent_lanes(subject: &Subject, run: Run) -> Result<()> {
    let observed = Probes::default().run(run.kernel, &general_shapes(run)[0], subject.gpu)?;
    for event in &observed.trace.events {
        let is_warp_wide =
            matches!(event.kind, EventKind::Exchange | EventKind::Barrier(Scope::Warp) | EventKind::Opaque { .. });
        ensure!(
            !is_warp_wide && !event.access().is_some_and(|access| access.volatile),
            "the kernel relies on which threads share a warp"
        );
    }
    ensure!(run.facts.races.is_empty(), "the kernel has a race in shared memory");
    let program = &run.kernel.program;
    require_order_free(program, tree::root(program))
}

fn kernel_edits(body: &Body, other: Axis) -> Result<Vec<Edit>> {
    let code = &body.code;
    let swapped = [Axis::X, other].map(|axis| [Builtin::ThreadIdx(axis), Builtin::BlockDim(axis)]).concat();
    let in_calls = body.effects(Node::Stmt(body.root)).builtins_in_calls;
    if let Some(builtin) = swapped.iter().find(|builtin| in_calls.contains(builtin)) {
        return Err(format!("a function that the kernel calls reads `{builtin}`, and other kernels may call it too"));
    }
    for expr in tree::expressions(Node::Stmt(body.root)) {
        if let Some(builtin) = tree::builtin(expr).filter(|builtin| swapped.contains(builtin)) {
            let text = code.of(expr.span);
            ensure!(text.trim_matches(['(', ')']) == builtin.to_string(), "`{builtin}` is hidden in `{text}`");
        }
    }
    let is_hidden = |name: &&str| body.program.variables.iter().any(|own| *own.name == **name && code.holds(own.span));
    ensure!(!["threadIdx", "blockDim"].iter().any(is_hidden), "a variable of the kernel hides a built-in one");
    let members = ["threadIdx", "blockDim"].into_iter().flat_map(|name| code.uses(name, body.range()));
    let mut edits: Vec<Edit> = members.filter_map(|token| swap_member(code, token.end, other as usize)).collect();
    let first = edits.iter().map(|edit| edit.range.start).min().unwrap_or(0);
    let holder =
        tree::statements(body.root).iter().map(|stmt| code.range(stmt.span)).find(|range| range.contains(&first));
    if let Some(at) = holder.map(|range| range.start).filter(|&at| code.starts_line(at)) {
        let mut writer = body.writer(at);
        writer.line("// threadIdx.x runs along the contiguous index, so that accesses coalesce.");
        edits.push(code.insert(at, writer.finish_before()));
    }
    Ok(edits)
}

/// Exchanges `.x` and the other member, where one of them follows.
fn swap_member(code: &crate::source::Code, after: usize, other: usize) -> Option<Edit> {
    let [dot, member, ..] = code.tokens_in(after..usize::MAX) else { return None };
    let pair = ["x", Axis::ALL[other].name()];
    let which = pair.iter().position(|name| code.word(dot) == "." && code.word(member) == *name)?;
    Some(code.replace(member.range(), pair[1 - which]))
}

fn swap_block(launch: &LaunchText, all: &[LaunchText], other: usize) -> Result<Vec<Edit>> {
    if let Some(edits) =
        tree::loaded_variable(&launch.launch.block).and_then(|id| swap_variable(launch, all, id, other))
    {
        return Ok(edits);
    }
    let mut sides = launch.sides(&launch.launch.block, other + 1)?;
    sides.swap(0, other);
    Ok(Vec::from_iter((sides[0] != sides[other]).then(|| launch.set(&launch.launch.block, &sides))))
}

/// Changes a `dim3` where it is declared, if only this kernel's launches and reads of single sides use it.
fn swap_variable(launch: &LaunchText, all: &[LaunchText], id: VarId, other: usize) -> Option<Vec<Edit>> {
    let (code, variable) = (&launch.code, launch.program.variable(id));
    let function = tree::function_at(&launch.program, launch.function)?;
    let (name, sides) = (code.range(variable.span), launch.declared_sides(id)?);
    let [first, second] = [sides.first()?, sides.get(other)?].map(Range::clone);
    if code.slice(first.clone()) == code.slice(second.clone()) {
        return Some(Vec::new());
    }
    let is_declared_once = launch.program.variables.iter().all(|known| {
        known.name != variable.name || !launch.function.contains(known.span) || known.span == variable.span
    });
    let is_spelled = tree::mentions(Node::Stmt(&function.body), id).all(|at| code.of(at) == &*variable.name)
        && !code.macro_words(code.range(launch.function)).concat().iter().any(|word| **word == *variable.name);
    let mut edits =
        vec![code.replace(first.clone(), code.slice(second.clone())), code.replace(second, code.slice(first))];
    for token in code.uses(&variable.name, name.end..code.range(launch.function).end) {
        if code.word_after(token.end) == "." {
            edits.extend(swap_member(code, token.end, other));
        } else if !all.iter().any(|ours| code.range(ours.launch.block.span) == token.range()) {
            return None;
        }
    }
    (is_declared_once && is_spelled).then_some(edits)
}

//! The questions that rules and cards ask of a kernel. Each analysis is a function of a trace and an [`Evaluator`].

mod arrays;
mod barriers;
mod branches;
mod cost;
mod defects;
pub mod dependence;
mod loops;
mod overruns;
mod patterns;
mod precision;
mod races;
mod registers;
mod search;
mod unrolling;
mod workload;

use rustc_hash::FxHashSet;
use warplens_gpu::Gpu;
use warplens_ir::visit::{self, Node};
use warplens_ir::{ExprKind, Kernel, Name, Scope, StmtKind};

pub use cost::CostModel;

use crate::eval::{Evaluator, MAX_EVALUATED_THREADS};
use crate::exec::trace_until;
use crate::facts::{KernelFacts, resources};
use crate::launch::LaunchShape;
use crate::trace::{EventKind, Trace};

/// Runs one kernel under one launch.
pub fn analyze(kernel: &Kernel, shape: &LaunchShape, gpu: &Gpu) -> KernelFacts {
    analyze_until(kernel, shape, gpu, &|| false).expect("nothing cancels it")
}

/// As [`analyze`], but gives up soon after `is_cancelled` first says so.
pub fn analyze_until(
    kernel: &Kernel,
    shape: &LaunchShape,
    gpu: &Gpu,
    is_cancelled: &dyn Fn() -> bool,
) -> Option<KernelFacts> {
    let go_on = || (!is_cancelled()).then_some(());
    let mut trace = trace_until(kernel, shape, gpu, is_cancelled);
    go_on()?;
    let arrays = [arrays::shared(kernel, &trace), arrays::in_local_memory(kernel, &trace)].concat();
    let compiled = unrolling::loops(&trace);
    let registers = registers::estimate(kernel, &trace, &compiled, &arrays, gpu);
    let promotions = precision::promotions(kernel, &trace);
    let static_shared = arrays::static_shared(kernel, &trace, &arrays);
    let uses_dynamic = trace.buffers.iter().any(|buffer| buffer.dynamic);
    let launched = trace.dynamic_shared.and_then(|bytes| u64::try_from(trace.arena.as_int(bytes)?).ok());
    let dynamic_shared = launched.or((!uses_dynamic && trace.dynamic_shared.is_none()).then_some(0));
    let (block, local_accesses) = (trace.block, arrays::local_accesses(&trace, &arrays));
    let mut model = CostModel::new(Evaluator::new(&mut trace, gpu));
    let (mut accesses, costs) = model.accesses();
    go_on()?;
    accesses.extend(local_accesses);
    let (eval, causes) = (&mut model.eval, &model.causes);
    let races = races::races(eval, kernel.guessed_arguments);
    go_on()?;
    if kernel.guessed_arguments {
        accesses.iter_mut().flat_map(|access| &mut access.cost).for_each(|cost| cost.fault = None);
    }
    let partly = |limit, counted| format!("the kernel passes the limit of {limit} {counted}, and is checked in part");
    let splits = branches::splits(eval);
    let budget = eval.budget;
    let inputs = workload::Inputs {
        costs: &costs,
        causes,
        compiled: &compiled,
        arrays: &arrays,
        splits: &splits,
        promotions: &promotions,
    };
    let workload = workload::workload(eval, inputs).into();
    // It has limits of its own.
    eval.budget = budget;
    Some(KernelFacts {
        block,
        blocks: shape
            .known_grid()
            .and_then(|grid| grid.into_iter().try_fold(1u64, |all, side| all.checked_mul(side.try_into().ok()?))),
        static_shared,
        dynamic_shared,
        registers,
        occupancy: gpu.occupancy(&resources(kernel, block, registers.count, [Some(static_shared), dynamic_shared])),
        accesses,
        arrays,
        partial_barriers: barriers::partial_barriers(eval),
        races: races.found,
        early_reads: races.early_reads,
        overruns: overruns::overruns(eval, kernel, shape),
        defects: defects::defects(eval, kernel, shape),
        splits,
        loops: loops::loops(eval, &costs),
        vector_runs: cost::neighbours::vector_runs(eval),
        patterns: patterns::patterns(eval),
        workload,
        passed_limit: (eval.budget < 0)
            .then(|| partly(MAX_EVALUATED_THREADS, "evaluated threads"))
            .or_else(|| races.passed_limit.then(|| partly(races::MAX_TOUCHES, "shared accesses replayed for races"))),
        promotions,
        calls: calls(kernel, &trace),
        barriers: barriers(&trace),
        loop_depth: loop_depth(kernel, &trace),
        branches: branches(kernel, &trace),
        builtins: trace.builtins,
        skipped: [trace.skipped, races.unchecked].concat(),
        width_assumptions: trace.width_assumptions,
    })
}

fn calls(kernel: &Kernel, trace: &Trace) -> Vec<Name> {
    let mut names: Vec<Name> = Vec::new();
    for function in trace.functions[1..].iter().map(|&id| kernel.program.function(id)) {
        if !function.span.is_built_in() && !names.contains(&function.name) {
            names.push(function.name.clone());
        }
    }
    names
}

fn barriers(trace: &Trace) -> u32 {
    let barriers = trace.events.iter().filter(|event| matches!(event.kind, EventKind::Barrier(Scope::Block)));
    barriers.map(|event| event.span).collect::<FxHashSet<_>>().len() as u32
}

fn user_nodes<'a>(kernel: &'a Kernel, trace: &Trace, mut look: impl FnMut(Node<'a>)) {
    let functions = trace.functions.iter().map(|&id| kernel.program.function(id));
    functions
        .filter(|function| !function.span.is_built_in())
        .for_each(|function| visit::stmt(&function.body, &mut look));
}

/// The deepest nest of loops, within one function as written or through calls as run.
fn loop_depth(kernel: &Kernel, trace: &Trace) -> u32 {
    let (mut open, mut deepest) = (Vec::<warplens_base::Span>::new(), 0);
    user_nodes(kernel, trace, |node| {
        if let Node::Stmt(stmt @ warplens_ir::Stmt { kind: StmtKind::Loop(repeat), .. }) = node
            && repeat.condition.as_ref().and_then(|condition| condition.as_int()) != Some(0)
        {
            open.retain(|outer| outer.contains(stmt.span));
            open.push(stmt.span);
            deepest = deepest.max(open.len());
        }
    });
    trace.events.iter().map(|event| event.context.loops.len()).fold(deepest, usize::max) as u32
}

fn branches(kernel: &Kernel, trace: &Trace) -> u32 {
    let mut count = 0;
    user_nodes(kernel, trace, |node| {
        count += u32::from(match node {
            Node::Stmt(stmt) => matches!(stmt.kind, StmtKind::If { .. } | StmtKind::Switch { .. }),
            Node::Expr(expr) => matches!(expr.kind, ExprKind::Select { .. }),
            Node::Place(_) => false,
        });
    });
    count
}

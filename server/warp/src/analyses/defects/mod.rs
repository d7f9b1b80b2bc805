//! The analyses behind [`Defects`]. Each starts with a cheap test that most kernels pass, and counts its own steps.

mod allocations;
mod idle_barriers;
mod masks;
mod narrow;
mod overflow;
mod undefined;

use warplens_ir::{Kernel, Qualifier};

use super::races;
use crate::defects::{CopiedArgument, Defects};
use crate::eval::Evaluator;
use crate::launch::LaunchShape;
use crate::trace::{EventKind, Trace};

/// A smaller parameter costs little to copy.
const LARGE_ARGUMENT: u64 = 32;

pub(super) fn defects(eval: &mut Evaluator, kernel: &Kernel, shape: &LaunchShape) -> Defects {
    let budget = eval.budget;
    let mut defects = Defects {
        index_overflows: overflow::overflows(eval),
        narrow_stream: narrow::narrow_stream(eval),
        copied_arguments: copied_arguments(kernel, eval.trace),
        ..Defects::default()
    };
    // Any statement that was not understood may be a guard or a barrier, and a guessed type makes no error.
    let may_hide = |kind: &EventKind| matches!(kind, EventKind::Opaque { synchronizes: true });
    let hides_code = kernel.hidden_code().is_some() && eval.trace.events.iter().any(|event| may_hide(&event.kind));
    if !hides_code && !kernel.guessed_arguments {
        defects.global_races = races::global_races(eval);
        defects.global_overruns = allocations::overruns(eval);
        defects.omitted_lanes = masks::omitted_lanes(eval);
        defects.undefined_values = undefined::undefined_values(eval);
        defects.redundant_barriers = idle_barriers::redundant_barriers(eval, kernel, shape);
    }
    eval.values.pin(&[]);
    eval.budget = budget;
    defects
}

fn copied_arguments(kernel: &Kernel, trace: &Trace) -> Vec<CopiedArgument> {
    let program = &kernel.program;
    let copied = |&id: &warplens_ir::VarId| {
        let variable = program.variable(id);
        let &(_, call) = trace.hazards.passed_out_of_line.iter().find(|pair| pair.0 == id)?;
        let bytes = variable
            .ty
            .exact_size()
            .filter(|&bytes| bytes >= LARGE_ARGUMENT && variable.qualifier != Qualifier::GridConstant)?;
        Some(CopiedArgument { name: variable.name.clone(), span: variable.span, bytes, call })
    };
    program.function(program.entry).parameters.iter().filter_map(copied).collect()
}

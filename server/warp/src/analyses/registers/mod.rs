//! Estimates the registers of a thread, from the values that are live at once and what the compiler adds to them.

mod liveness;
mod schedule;

use warplens_gpu::Gpu;
use warplens_ir::visit::{self, Node};
use warplens_ir::{BinaryOp, Expr, ExprKind, Intrinsic, Kernel, MathOp, Type};

use crate::facts::{Array, Registers};
use crate::trace::Trace;
use liveness::{Liveness, Pressure};
use schedule::Schedule;

/// With more than the first step, a multiprocessor loses warps. ptxas reorders code to stay within it when it is near.
const FIRST_STEP: [u32; 2] = [32, 39];
/// The same for `sm_120` and later.
const LATER_FIRST_STEP: [u32; 2] = [40, 44];
/// The range, as shares of the estimate.
const SPREAD: [f64; 2] = [0.64, 1.6];
const FEWEST: f64 = 6.0;
/// What the calling convention reserves in a kernel that makes a real call.
const FEWEST_WITH_A_CALL: f64 = 24.0;

pub(super) fn estimate(
    kernel: &Kernel,
    trace: &Trace,
    compiled: &[super::unrolling::Compiled],
    arrays: &[Array],
    gpu: &Gpu,
) -> Registers {
    let live = Liveness::peak(&kernel.program, arrays.iter().map(|array| array.variable));
    let [step, near] = if gpu.arch.compute_capability() >= Some(120) { LATER_FIRST_STEP } else { FIRST_STEP };
    let routines = Routines::of(kernel, trace);
    let fewest = if routines.calls { FEWEST_WITH_A_CALL } else { FEWEST };
    let schedule = schedule::schedule(trace, compiled);
    let [needed, wanted] = match kernel.dialect {
        warplens_ir::Dialect::Ptx => [of_ptx(live, schedule, routines); 2],
        _ => of_source(live, schedule, routines, step.into()),
    };
    let wanted = wanted.max(fewest);

    let budget = kernel.launch_bounds.map(|bounds| gpu.register_budget(bounds.max_threads, bounds.min_blocks));
    let most = budget.into_iter().chain(kernel.max_registers).fold(gpu.arch.max_registers_per_thread, u32::min);
    let count = (wanted.round() as u32).min(most);
    let low = (f64::from(count) * SPREAD[0]).ceil() as u32;
    let high = ((f64::from(count) * SPREAD[1]) as u32).min(most);
    let count = if count <= near { count.min(step) } else { count };
    // The block is taken to launch. Only the compiler's own figure can show that it does not.
    let count = count.min(gpu.register_budget(trace.block.threads(), None));
    Registers {
        count,
        range: [low.min(count), high],
        in_arrays: live.arrays as u32,
        spilled: (needed * SPREAD[0].sqrt() - f64::from(most)).max(0.0) as u32,
    }
}

/// What it cannot do without, and what it takes if it may.
///
/// The weights here and in [`of_ptx`] are fitted to ptxas. `docs/measurements.md` gives the method and the error.
fn of_source(live: Pressure, schedule: Schedule, routines: Routines, step: f64) -> [f64; 2] {
    // In straight code, half of an array is used up before the rest is made.
    let arrays = live.arrays.min(256) as f64;
    let values =
        0.87 * live.scalars as f64 + arrays * if schedule.depth > 0 || schedule.shared > 0.0 { 1.0 } else { 0.5 };
    // Each loop adds addresses and bounds that the source does not name.
    let loops = 2.6 * schedule.depth.min(3) as f64;
    let temporaries = 4.1 * f64::from(routines.short) + 4.3 * f64::from(routines.long);
    let needed = 7.3 + values + loops + temporaries + 0.48 * (1.0 + schedule.global).log2();
    // ptxas spends whatever is left under the first step in occupancy on starting accesses early.
    let early = 2.0 * schedule.looped + 0.12 * schedule.shared + 0.83 * schedule.stored;
    // It loads the next operands of a tile while it works on these.
    let operands = 0.5 * (arrays * schedule.shared.min(256.0)).sqrt();
    [needed, (needed + operands).max((needed + operands + early).min(step))]
}

/// PTX is already unrolled, and names its addresses. Its arrays are in memory.
fn of_ptx(live: Pressure, schedule: Schedule, routines: Routines) -> f64 {
    let in_flight = 3.1 * (schedule.global + schedule.shared).min(256.0).sqrt();
    4.0 + 0.49 * live.scalars as f64 + in_flight + 1.5 * f64::from(routines.short) + 0.8 * f64::from(routines.long)
}

/// Operations that become a sequence of instructions with temporaries of its own.
#[derive(Clone, Copy, Default)]
struct Routines {
    /// A 32-bit division, or a function such as `expf`.
    short: bool,
    /// A 64-bit division, a function of doubles, or one that first reduces its argument, as `sinf` does.
    long: bool,
    /// `printf` or `assert`, which are never inlined.
    calls: bool,
}

impl Routines {
    fn of(kernel: &Kernel, trace: &Trace) -> Routines {
        let mut routines = Routines::default();
        for function in trace.functions.iter().map(|&id| kernel.program.function(id)) {
            visit::stmt(&function.body, &mut |node| {
                let Node::Expr(Expr { kind, ty, .. }) = node else { return };
                let is_long = match kind {
                    ExprKind::Intrinsic(Intrinsic::Math(MathOp::Heavy(name)), _) => {
                        *ty == Type::DOUBLE || matches!(&**name, "sin" | "cos" | "tan" | "sincos" | "pow")
                    }
                    ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) if by.as_int().is_none() => {
                        ty.size() == Some(8)
                    }
                    ExprKind::Intrinsic(Intrinsic::Inert | Intrinsic::Assume, arguments) => {
                        routines.calls |= !arguments.is_empty();
                        return;
                    }
                    _ => return,
                };
                *(if is_long { &mut routines.long } else { &mut routines.short }) = true;
            });
        }
        routines
    }
}

//! A kernel's global traffic at one choice of sizes, so that two versions with different loops can be compared.

use warplens_gpu::Gpu;
use warplens_warp::sym::{Arena, Deps, Node, Sym, Var};
use warplens_warp::trace::{LoopTrace, Recurrence};
use warplens_warp::{Space, trace};

use crate::Run;

/// Stands for each size that the launch does not give.
const SIZE: i64 = 1 << 20;
/// Stands for each side of a grid that no launch gives.
const BLOCKS: i64 = 16;
/// How far the counter of a loop runs where data decides that.
const DISTANCE: f64 = 1024.0;

/// The global sectors that a launch requests for each of its threads.
pub fn global_sectors(run: Run, gpu: &Gpu) -> f64 {
    let mut trace = trace(run.kernel, run.shape, gpu);
    let open_grid = if run.shape.grid.is_none() { trace.grid.to_vec() } else { Vec::new() };
    let rounds: Vec<f64> = trace.loops.iter().map(|record| rounds(&mut trace.arena, record, &open_grid)).collect();
    let lanes = gpu.warp_size();
    let mut of_warp = 0.0;
    for (_, event, access) in trace.accesses().filter(|(_, _, access)| trace.buffer(access).space == Space::Global) {
        let known =
            run.facts.accesses.iter().find(|known| {
                (known.span, known.kind, &known.calls) == (event.span, access.kind, &event.context.calls)
            });
        let each = known.and_then(|known| Some(known.cost.as_ref().ok()?.per_request * f64::from(known.pieces)));
        of_warp +=
            each.unwrap_or(lanes.into()) * event.context.loops.iter().map(|&id| rounds[id as usize]).product::<f64>();
    }
    let threads = run.facts.block.threads();
    of_warp * f64::from(threads.div_ceil(lanes)) / f64::from(threads)
}

/// The rounds of the first thread, in the first round of the loops around.
fn rounds(arena: &mut Arena, record: &LoopTrace, open_grid: &[Sym]) -> f64 {
    let counted = record.trips.filter(|&trips| !arena.has(trips, Deps::DATA | Deps::UNKNOWN)).and_then(|trips| {
        let mut leaves = Vec::new();
        arena.walk(trips, |part| {
            let is_index = matches!(arena.node(part), Node::Var(Var::Thread(_) | Var::Block(_) | Var::Counter(_)));
            let size = if open_grid.contains(&part) { BLOCKS } else { SIZE };
            leaves.extend((is_index || arena.is_symbol(part)).then_some((part, if is_index { 0 } else { size })));
            !arena.is_symbol(part)
        });
        let values: Vec<_> = leaves.into_iter().map(|(part, value)| (part, arena.int(value))).collect();
        let value = arena.substitute(trips, &values);
        arena.as_int(value).filter(|&value| value > 0)
    });
    let steps = record.carried.iter().filter_map(|carried| match carried.recurrence {
        Recurrence::Induction { step, .. } if arena.mentions(record.condition, record.counter) => arena.as_int(step),
        _ => None,
    });
    let guessed = || DISTANCE / steps.map(i64::unsigned_abs).max().unwrap_or(1).max(1) as f64;
    counted.map_or_else(guessed, |value| value as f64)
}

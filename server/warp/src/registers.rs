//! Estimates the registers of a thread from the variables that are live at once.

mod liveness;
mod schedule;

use rustc_hash::FxHashMap;
use warplens_gpu::Gpu;
use warplens_ir::visit::{self, Node};
use warplens_ir::{Kernel, PlaceKind, Storage, Type, VarId};

use crate::facts::{Array, Registers};
use crate::trace::Trace;

/// The stack pointer, addresses being formed and values in flight.
const OVERHEAD: u64 = 8;

pub fn estimate(kernel: &Kernel, trace: &Trace, arrays: &[Array], gpu: &Gpu) -> Registers {
    let program = &kernel.program;
    if std::env::var_os("WARPLENS_FEATURES").is_some() {
        use warplens_ir::{BinaryOp, ExprKind, Intrinsic, MathOp};
        let p = liveness::Liveness::peak(program, arrays.iter().map(|array| array.variable));
        let s = schedule::schedule(trace);
        let mut c = [0u32; 9];
        for f in trace.functions.iter().map(|&id| program.function(id)) {
            visit::stmt(&f.body, &mut |node| {
                let Node::Expr(e) = node else { return };
                c[8] += 1;
                match &e.kind {
                    ExprKind::Intrinsic(Intrinsic::Math(MathOp::Heavy(n)), _) => {
                        c[if e.ty == Type::DOUBLE {
                            0
                        } else if ["sin", "cos", "tan", "sincos", "pow"].contains(&&**n) {
                            1
                        } else {
                            2
                        }] += 1
                    }
                    ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, b) if b.as_int().is_none() => {
                        c[match e.ty {
                            Type::DOUBLE => 0,
                            Type::Float(_) => 3,
                            Type::Int { bytes: 8, .. } => 4,
                            _ => 5,
                        }] += 1
                    }
                    ExprKind::Intrinsic(Intrinsic::Inert, _) => c[6] += 1,
                    ExprKind::Intrinsic(Intrinsic::Opaque { .. }, _) | ExprKind::Unknown(..) => c[7] += 1,
                    _ => {}
                }
            });
        }
        let buffers = trace.buffers.iter().filter(|b| b.space == crate::facts::Space::Global).count();
        eprintln!(
            "FEATURES\t{}\t{:?}\t{} {} {} {} {} {} {} {} {} {} {:?}",
            kernel.instance,
            trace.block.dims,
            p.scalars,
            p.arrays,
            s.global,
            s.shared,
            s.stored,
            s.depth,
            s.looped,
            s.accesses,
            buffers,
            u8::from(trace.tensor_cores),
            c
        );
    }
    let (mut peak, mut in_arrays) = (0, 0);
    for function in trace.functions.iter().map(|&id| program.function(id)) {
        let (mut lives, mut clock) = (FxHashMap::<VarId, (u32, u32)>::default(), 0);
        visit::stmt(&function.body, &mut |node| {
            clock += 1;
            if let Node::Place(warplens_ir::Place { kind: PlaceKind::Var(id), .. }) = node {
                lives.entry(*id).or_insert((clock, clock)).1 = clock;
            }
        });
        let mut changes = Vec::new();
        for (id, (first, last)) in lives {
            let variable = program.variable(id);
            if variable.storage == Storage::Local
                && !function.parameters.contains(&id)
                && arrays.iter().all(|array| array.variable != id)
            {
                let words = variable.ty.size().unwrap_or(4).div_ceil(4).min(255) as i64;
                in_arrays += if matches!(variable.ty, Type::Array(..)) { words as u32 } else { 0 };
                changes.extend([(first, words), (last + 1, -words)]);
            }
        }
        changes.sort_unstable();
        peak = peak.max(
            changes.iter().fold((0, 0), |(live, most), change| (live + change.1, most.max(live + change.1))).1 as u64,
        );
    }
    let unrolled = if trace.loops.is_empty() { 0 } else { 16 };
    let bounds = kernel.launch_bounds;
    let most = bounds
        .map_or(gpu.arch.max_registers_per_thread, |bounds| gpu.register_budget(bounds.max_threads, bounds.min_blocks));
    let count = (OVERHEAD + unrolled + peak).min(most.into()) as u32;
    Registers { count, range: [count * 5 / 8, (count * 3 / 2).min(most).max(count)], in_arrays }
}

//! What an array's accesses cost under a padding, which is tried on a copy of the kernel's IR.

use std::sync::Arc;

use warplens_base::Span;
use warplens_gpu::{Gpu, active_lanes};
use warplens_ir::{BinaryOp, Expr, ExprKind, Kernel, Place, PlaceKind, Type, VarId};
use warplens_warp::trace::Trace;
use warplens_warp::{Access, AccessKind, Cost, Space, analyze, trace};

use super::{Array, leading};
use crate::query::Mutator;

/// The widest load that the compiler makes of neighbouring elements.
const VECTOR_BYTES: u32 = 16;

/// The shared-memory passes that a warp spends on the array. A flat array is padded after every `pitch` elements.
pub(super) fn passes(gpu: &Gpu, array: &Array, pitch: Option<u64>, padding: u64) -> f64 {
    let kernel = padded(array, pitch, padding);
    let (facts, mut trace) = (analyze(&kernel, array.run.shape, gpu), trace(&kernel, array.run.shape, gpu));
    let spans: Vec<_> = trace
        .accesses()
        .filter(|(_, _, access)| trace.buffer(access).variable == Some(array.id))
        .map(|(_, event, _)| event.span)
        .collect();
    let own = facts.accesses.iter().filter(|access| access.space == Space::Shared && spans.contains(&access.span));
    let cost_of = |(access, cost): (&Access, &Cost)| {
        let per_request = if is_widened(&mut trace, access) { widened(gpu, access, cost) } else { cost.per_request };
        access.requests * per_request
    };
    own.filter_map(|access| Some((access, access.cost.as_ref().ok()?))).map(cost_of).sum()
}

/// Whether a loop of known length reads along an aligned row, which the compiler unrolls into 16-byte loads.
fn is_widened(trace: &mut Trace, access: &Access) -> bool {
    let found = trace
        .accesses()
        .find(|(_, event, own)| event.span == access.span && own.kind == AccessKind::Load && !own.volatile);
    let Some((offset, Some(id))) = found.map(|(_, event, own)| (own.offset, event.context.loops.last().copied()))
    else {
        return false;
    };
    let (record, arena) = (&trace.loops[id as usize], &mut trace.arena);
    let bytes = record.trips.and_then(|trips| arena.as_int(trips)?.checked_mul(access.bytes.into()));
    let is_aligned = |bytes: i64| bytes % i64::from(VECTOR_BYTES) == 0;
    let along_row =
        arena.linear_in(offset, record.counter).filter(|&(step, _)| arena.as_int(step) == Some(access.bytes.into()));
    access.kind == AccessKind::Load
        && bytes.is_some_and(is_aligned)
        && along_row.is_some_and(|(_, start)| is_aligned(arena.divisor(start)))
}

fn widened(gpu: &Gpu, access: &Access, cost: &Cost) -> f64 {
    let lanes = cost.picture.lanes();
    let active = active_lanes(&lanes);
    let addresses: Vec<i64> = lanes.iter().map(|address| address.unwrap_or(0) & !i64::from(VECTOR_BYTES - 1)).collect();
    f64::from(gpu.shared_cost(&addresses, active, VECTOR_BYTES, false).count * access.bytes) / f64::from(VECTOR_BYTES)
}

pub(super) fn padded(array: &Array, pitch: Option<u64>, padding: u64) -> Kernel {
    let mut kernel = array.run.kernel.clone();
    let leading = leading::dimensions(array).iter().map(|given| given.span).collect();
    let pad = Pad { id: array.id, leading, pitch, padding };
    let variable = &mut kernel.program.variables[array.id.0 as usize];
    variable.ty = pad.ty(&variable.ty);
    pad.apply(&mut kernel.program);
    kernel
}

struct Pad {
    id: VarId,
    leading: Vec<Span>,
    pitch: Option<u64>,
    padding: u64,
}

impl Pad {
    fn ty(&self, ty: &Type) -> Type {
        match ty {
            Type::Array(row, length) if matches!(**row, Type::Array(..)) => {
                Type::Array(Arc::new(self.ty(row)), *length)
            }
            Type::Array(element, Some(length)) => {
                let added = self.padding.saturating_mul(self.pitch.map_or(1, |pitch| length / pitch));
                Type::Array(element.clone(), Some(length.saturating_add(added)))
            }
            other => other.clone(),
        }
    }
}

impl Mutator for Pad {
    fn expr(&self, expr: &mut Expr) {
        if let ExprKind::Int(length) = &mut expr.kind
            && self.leading.contains(&expr.span)
        {
            *length += self.padding as i64;
        }
    }

    fn place(&self, place: &mut Place) {
        if super::subscripts(place, self.id).is_none() {
            return;
        }
        place.ty = self.ty(&place.ty);
        if let (PlaceKind::Index(_, index), Some(pitch)) = (&mut place.kind, self.pitch) {
            let make = |kind| Expr::new(kind, index.ty.clone(), index.span);
            let binary = |op, left: Expr, right: Expr| make(ExprKind::Binary(op, Box::new(left), Box::new(right)));
            let row = binary(BinaryOp::Div, Expr::clone(index), make(ExprKind::Int(pitch as i64)));
            **index = binary(
                BinaryOp::Add,
                Expr::clone(index),
                binary(BinaryOp::Mul, row, make(ExprKind::Int(self.padding as i64))),
            );
        }
    }
}

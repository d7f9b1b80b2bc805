//! The arithmetic intensity as a formula in the kernel's sizes.
//!
//! In a naive product the FLOPs grow as `n * n * n`, and each array's bytes as `n * n`. Their counts at the assumed sizes
//! give the factors, 2 and three times 4, and so `n / 6`.

use super::growth::{self, Growth};
use crate::sym::Sym;
use crate::time::Workload;
use crate::time::footprint::Level;
use crate::time::workload::Stream;
use crate::trace::{Arithmetic, Trace};

/// `bytes` is each stream's footprint. `blocks` is how the grid grows, and `sizes` are the assumed values.
pub(super) fn formula(
    trace: &Trace,
    arithmetic: &[Arithmetic],
    workload: &Workload,
    bytes: &[f64],
    (blocks, sizes): (&[Growth; 3], &[(Sym, i64)]),
) -> Option<String> {
    if sizes.is_empty() || trace.loops.is_empty() {
        return None;
    }
    let trips = |id: u32| Growth::of(&trace.arena, trace.loops[id as usize].trips?);
    let product =
        |parts: &mut dyn Iterator<Item = Growth>| parts.fold(Growth::constant(1.0), |all, part| all.times(&part, 1));
    let computing = arithmetic.iter().filter(|entry| entry.operations.iter().any(|&count| count > 0));
    let nests = computing
        .map(|entry| product(&mut entry.context.loops.iter().filter_map(|&id| trips(id)).chain(blocks.clone())));
    let flops = nests.max_by_key(Growth::degree)?.through(sizes, workload.operations.flops());
    let of_stream = |(stream, &bytes): (&Stream, &f64)| {
        let mut parts = stream.layout.strides.iter().filter_map(|stride| match stride.level {
            Level::Within => None,
            Level::Block(axis) => Some(blocks[usize::from(axis)].clone()),
            Level::Loop(depth) => trips(stream.loops.get(usize::from(depth))?.0),
        });
        product(&mut parts).through(sizes, bytes)
    };
    growth::formula(&trace.arena, &[flops], &workload.streams.iter().zip(bytes).map(of_stream).collect::<Vec<_>>())
}

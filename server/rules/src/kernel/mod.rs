//! The rules that stand on a kernel's own code.

pub mod atomic_contention;
pub mod bank_conflict;
pub mod constant_serialization;
mod copied_argument;
pub mod divergent_barrier;
pub mod divergent_branch;
pub mod double_precision;
pub mod global_out_of_bounds;
pub mod global_race;
pub mod index_overflow;
pub mod inferred_doubles;
pub mod invalid_warp_mask;
pub mod local_memory_array;
pub mod low_occupancy;
pub mod misaligned_access;
pub mod missing_async_wait;
pub mod missing_barrier;
pub mod missing_restrict;
pub mod narrow_access;
pub mod redundant_barrier;
pub mod register_spill;
pub mod serial_loop;
pub mod shared_out_of_bounds;
pub mod tiling_opportunity;
pub mod uncoalesced_access;
pub mod uninitialized_shared;
pub mod unused_shared_memory;
pub mod vectorizable_access;
pub mod warp_size_assumption;
mod wide_rows;
mod witness;

use warplens_base::{Finding, Span};
use warplens_warp::{Access, Cost, Space, Stride};

use crate::Subject;
use crate::words::{count, plural, verb};

pub const CHECKS: [fn(&Subject, &mut Vec<Finding>); 28] = [
    divergent_barrier::check,
    missing_barrier::check,
    missing_async_wait::check,
    shared_out_of_bounds::check,
    uncoalesced_access::check,
    misaligned_access::check,
    bank_conflict::check,
    constant_serialization::check,
    atomic_contention::check,
    divergent_branch::check,
    double_precision::check,
    local_memory_array::check,
    register_spill::check,
    low_occupancy::check,
    tiling_opportunity::check,
    serial_loop::check,
    vectorizable_access::check,
    missing_restrict::check,
    unused_shared_memory::check,
    warp_size_assumption::check,
    copied_argument::check,
    global_race::check,
    global_out_of_bounds::check,
    index_overflow::check,
    invalid_warp_mask::check,
    uninitialized_shared::check,
    redundant_barrier::check,
    narrow_access::check,
];

/// Defects rank above any waste.
const DEFECT_WEIGHT: f64 = 1e18;

/// The accesses to one kind of memory whose cost is known, and the user's to change. An unknown pattern is no evidence of waste.
fn known<'a>(subject: &Subject<'a>, space: Space) -> impl Iterator<Item = (&'a Access, &'a Cost)> + use<'a> {
    let accesses = subject.facts.accesses.iter().filter(move |access| access.space == space && !access.scratch);
    accesses.filter_map(|access| Some((access, access.cost.as_ref().ok()?)))
}

/// Adds the calls that lead to a finding, innermost first.
fn through(finding: Finding, calls: &[Span]) -> Finding {
    calls.iter().rev().fold(finding, |finding, &call| finding.related(call, "reached through this call"))
}

/// What a global request takes, against its ideal, and why.
fn excess_sectors(subject: &Subject, access: &Access, cost: &Cost, cause: &str) -> String {
    let (words, array) = (subject.gpu.words(), &access.array);
    let (taken, ideal) = (plural(cost.per_request, words.sector), count(cost.ideal));
    // The count holds from some size on, which the source does not give.
    let bound = if matches!(cost.stride, Some(Stride::Elements(_))) { "up to " } else { "" };
    format!("each {} {} {bound}{taken} of `{array}` where {ideal} would do: {cause}", words.warp, verb(access.kind))
}

/// How the lanes of a request lie in memory, as a clause.
fn spacing(access: &Access, cost: &Cost) -> String {
    let size = i64::from(access.bytes) * i64::from(access.pieces);
    let addresses: Vec<i64> = cost.picture.lanes().into_iter().flatten().collect();
    let size = if access.space == Space::Shared { size.max(4) } else { size };
    let adjacent = |a: &i64, b: &i64| b.wrapping_sub(*a).unsigned_abs() <= size as u64;
    let run = addresses.chunk_by(adjacent).map(<[i64]>::len).max().unwrap_or(1);
    match &cost.stride {
        _ if access.is_matrix_row
            && let [first, second, ..] = addresses[..] =>
        {
            format!("the rows of a matrix are {} apart", plural(second.abs_diff(first) as f64, "byte"))
        }
        _ if access.in_fragment
            && let [first, _, _, _, second, ..] = addresses[..]
            && run >= 4 =>
        {
            format!("the rows of the fragment are {} apart", plural(second.abs_diff(first) as f64, "byte"))
        }
        Some(Stride::Elements(formula)) => format!("neighbouring threads are `{formula}` elements apart"),
        Some(Stride::Bytes(bytes)) if bytes.unsigned_abs() > size as u64 || run == addresses.len() => {
            format!("neighbouring threads are {} apart", plural(bytes.unsigned_abs() as f64, "byte"))
        }
        _ if run > 1 => format!("its threads lie in separate runs of {run}"),
        _ => "neighbouring threads do not use neighbouring elements".into(),
    }
}

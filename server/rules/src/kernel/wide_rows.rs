//! The cures for a bank conflict in an array whose rows must stay aligned for wide accesses.

use warplens_gpu::{Gpu, active_lanes};
use warplens_warp::{Access, AccessKind, Cost, Space};

use crate::Subject;

/// The bytes that a swizzle moves as one, and that a wmma fragment's rows are aligned to.
const CHUNK: i64 = 16;
/// The bytes that fill the banks once.
const BANK_ROW: i64 = 128;

/// A padding and a swizzle, each of which is shown to free the pictured request of its conflict.
///
/// Nothing if no access to the array is wider than a bank, so that any padding is allowed.
pub(super) fn advice(subject: &Subject, access: &Access, cost: &Cost) -> Option<String> {
    let all =
        || subject.facts.accesses.iter().filter(|other| other.space == Space::Shared && other.array == access.array);
    let has_fragments = all().any(|other| other.in_fragment);
    let align = if has_fragments { CHUNK } else { all().map(|other| i64::from(other.bytes)).max()? };
    if align <= 4 {
        return None;
    }
    let (array, request) = (&access.array, Request::new(subject.gpu, access, cost));
    let padding = request.as_ref().and_then(|request| {
        (align..BANK_ROW).step_by(align as usize).find(|padding| request.is_cured(|row, at| at + row * padding))
    });
    let leading = if has_fragments { ", and pass the new leading dimension" } else { "" };
    let (Some(padding), Some(request)) = (padding, request) else {
        return Some(format!(
            "pad the rows of `{array}` by a multiple of {align} bytes, which keeps them aligned{leading}"
        ));
    };
    let pitch = request.pitch;
    let padded = format!("pad the rows of `{array}` from {pitch} to {} bytes{leading}", pitch + padding);
    // As many chunks take turns as the pitch keeps together, and rows that share the banks keep one order.
    let chunks = (pitch & -pitch).min(BANK_ROW) / CHUNK;
    let rows = BANK_ROW / CHUNK / chunks.max(1);
    let swizzle = |row: i64, at: i64| row * pitch + ((at - row * pitch) ^ (row / rows % chunks * CHUNK));
    if has_fragments || chunks < 2 || !request.is_cured(swizzle) {
        return Some(padded);
    }
    let key = if rows == 1 { format!("row % {chunks}") } else { format!("row / {rows} % {chunks}") };
    Some(format!("{padded}, or in every access XOR the index of the 16-byte chunk with `{key}`"))
}

/// One request whose lanes lie in rows that are evenly spaced.
struct Request<'a> {
    gpu: &'a Gpu,
    access: &'a Access,
    /// From the first lane's address. An idle lane has 0.
    offsets: Vec<i64>,
    active: u64,
    pitch: i64,
}

impl<'a> Request<'a> {
    fn new(gpu: &'a Gpu, access: &'a Access, cost: &Cost) -> Option<Request<'a>> {
        let lanes = cost.picture.lanes();
        let first = (*lanes.first()?)?;
        let offsets: Vec<i64> = lanes.iter().map(|address| address.map_or(0, |at| at.wrapping_sub(first))).collect();
        let active = active_lanes(&lanes);
        let runs = offsets.chunk_by(|a, b| (0..=i64::from(access.bytes)).contains(&b.wrapping_sub(*a)));
        let starts: Vec<i64> = runs.map(|run| run[0]).take(8).collect();
        let pitch = *starts.get(1).filter(|&&pitch| (1..1 << 20).contains(&pitch) && pitch % CHUNK == 0)?;
        let is_even = (0..).zip(&starts).all(|(row, &start)| start == row * pitch);
        let is_near = offsets.iter().all(|offset| (0..1 << 30).contains(offset));
        (is_even && is_near).then_some(Request { gpu, access, offsets, active, pitch })
    }

    /// Whether it costs its ideal once each offset is moved so, by its row.
    fn is_cured(&self, moved: impl Fn(i64, i64) -> i64) -> bool {
        let addresses: Vec<i64> = self.offsets.iter().map(|&at| moved(at / self.pitch, at)).collect();
        let cost = if self.access.is_matrix_row {
            self.gpu.matrix_cost(&addresses, self.active)
        } else {
            self.gpu.shared_cost(&addresses, self.active, self.access.bytes, self.access.kind != AccessKind::Load)
        };
        cost.count == cost.ideal
    }
}

//! Chooses what an offset is XORed with, by the wavefronts that each choice leaves.

use warplens_base::Span;
use warplens_gpu::active_lanes;
use warplens_warp::{Access, AccessKind, Space, trace};

use super::BANK_ROW_BYTES;
use crate::{Result, Subject};

/// The bytes after which the key changes, as powers of two times a row of banks.
const PITCHES: u32 = 7;
const MOST_CANDIDATES: usize = 2;

/// `offset / pitch % (128 / granule) * granule`, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pitch: i64,
    granule: i64,
    /// The next higher bits go into the key too, which then serves rows of several lengths.
    is_folded: bool,
}

impl Key {
    fn groups(self) -> i64 {
        BANK_ROW_BYTES / self.granule
    }

    fn apply(self, offset: i64) -> i64 {
        let higher = if self.is_folded { offset / (self.pitch * self.groups()) } else { 0 };
        offset ^ (((offset / self.pitch) ^ higher) % self.groups() * self.granule)
    }

    pub fn text(self, offset: &str) -> String {
        let (Key { pitch, granule, .. }, groups) = (self, self.groups());
        match self.is_folded {
            true => format!("({offset} / {pitch} ^ {offset} / {}) % {groups} * {granule}", pitch * groups),
            false => format!("{offset} / {pitch} % {groups} * {granule}"),
        }
    }
}

/// The keys that make the finding cheaper, the best over all the array's typical requests first. Another build
/// gets them all, since there it is enough that the one chosen does no harm.
pub(super) fn cheapest(subject: &Subject, name: &str, granule: i64) -> Result<Vec<Key>> {
    let of_kind = |is_folded| (0..PITCHES).map(move |power| Key { pitch: BANK_ROW_BYTES << power, granule, is_folded });
    let mut keys: Vec<Key> = [false, true].into_iter().flat_map(of_kind).collect();
    if subject.original.is_some() {
        return Ok(keys);
    }
    let run = subject.first();
    let trace = trace(run.kernel, run.shape, subject.gpu);
    let shared = || trace.accesses().filter(|own| trace.buffer(own.2).space == Space::Shared);
    let buffer = shared().find(|own| own.1.span == subject.span).map(|own| own.2.buffer);
    let spans: Vec<Span> = shared().filter(|own| Some(own.2.buffer) == buffer).map(|own| own.1.span).collect();
    let passes = |key: Option<Key>, spans: &[Span]| -> f64 {
        let own = run.facts.accesses.iter().filter(|own| own.space == Space::Shared && spans.contains(&own.span));
        own.filter_map(|access| Some(access.requests * f64::from(wavefronts(subject, access, key)?))).sum()
    };
    let (finding_before, array_before) = (passes(None, &[subject.span]), passes(None, &spans));
    keys.retain(|&key| passes(Some(key), &[subject.span]) < finding_before);
    let mut costs: Vec<(Key, f64)> = keys.into_iter().map(|key| (key, passes(Some(key), &spans))).collect();
    costs.retain(|&(_, after)| after < array_before);
    costs.sort_by(|a, b| a.1.total_cmp(&b.1));
    ensure!(!costs.is_empty(), "no swizzle of `{name}` makes its accesses cheaper");
    Ok(costs.into_iter().take(MOST_CANDIDATES).map(|(key, _)| key).collect())
}

fn wavefronts(subject: &Subject, access: &Access, key: Option<Key>) -> Option<u32> {
    let lanes = access.cost.as_ref().ok()?.picture.lanes();
    let active = active_lanes(&lanes);
    let offsets = lanes.iter().map(|own| own.unwrap_or(0));
    let offsets: Vec<i64> = offsets.map(|offset| key.map_or(offset, |own| own.apply(offset))).collect();
    Some(match access.is_matrix_row {
        true => subject.gpu.matrix_cost(&offsets, active).count,
        false => subject.gpu.shared_cost(&offsets, active, access.bytes, access.kind != AccessKind::Load).count,
    })
}

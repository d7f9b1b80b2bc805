//! What got worse in one kernel.

use std::collections::BTreeMap;

use serde::Serialize;

use super::saved::{Kernel, Time};

/// The model cannot tell times that are closer than this apart.
const CLEARLY_LONGER: f64 = 1.2;

#[derive(Serialize)]
pub struct Change {
    pub what: String,
    pub old: f64,
    pub new: f64,
}

/// Where the two assume different sizes, their times for each element are compared.
pub fn time(old: &Time, new: &Time) -> Option<Change> {
    let each = |time: &Time| time.nanoseconds_per_element.unwrap_or(1e3 * time.microseconds / time.elements);
    let is_assumed = old.nanoseconds_per_element.or(new.nanoseconds_per_element).is_some();
    let (what, old, new) = match is_assumed && !(0.5..2.0).contains(&(new.elements / old.elements)) {
        true => ("predicted nanoseconds for each element", each(old), each(new)),
        false => ("predicted microseconds", old.microseconds, new.microseconds),
    };
    (new > CLEARLY_LONGER * old).then(|| Change { what: what.into(), old, new })
}

/// The registers, occupancy and accesses that got worse, whatever they do to the time.
pub fn resources(old: &Kernel, new: &Kernel) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut note = |what: &str, old: f64, new: f64, is_worse: bool| {
        changes.extend(is_worse.then(|| Change { what: what.into(), old, new }))
    };
    // An estimate and a compiler's count cannot be compared, nor can the occupancy that follows from them.
    if old.registers.source == new.registers.source {
        let (before, after) = (&old.registers, &new.registers);
        // An estimate moves with spelling that a compiler sees through, so it counts once it leaves its old range.
        let has_more = after.count > before.range[1];
        note("registers", before.count.into(), after.count.into(), has_more);
        let spills = [before, after].map(|registers| f64::from(registers.spill_bytes.unwrap_or(0)));
        note("bytes spilled", spills[0], spills[1], spills[1] > spills[0]);
        let is_noise = after.count > before.count && !has_more && new.occupancy.limited_by == ["registers"];
        let (before, after) = (old.occupancy.percent, new.occupancy.percent);
        note("occupancy in percent", before, after, after < before && !is_noise);
    }
    let (mut earlier, mut later) = (waste(old), Vec::from_iter(waste(new)));
    // Namesakes are paired first. The other arrays may have been renamed, and are paired worst with worst.
    later.sort_by(|a, b| earlier.contains_key(&b.0).cmp(&earlier.contains_key(&a.0)).then(b.1.total_cmp(&a.1)));
    for (key @ (space, array, kind), after) in later {
        let alike = earlier.iter().filter(|((old_space, _, old_kind), _)| (*old_space, *old_kind) == (space, kind));
        let pair = alike.max_by(|a, b| (*a.0 == key).cmp(&(*b.0 == key)).then(a.1.total_cmp(b.1))).map(|(key, _)| *key);
        let before = pair.and_then(|key| earlier.remove(&key)).unwrap_or(1.0);
        note(&format!("cost over ideal of the {space} {kind} of `{array}`"), before, after, after > 1.01 * before);
    }
    changes
}

/// The worst cost over its ideal for each array, which holds while lines move and accesses get wider.
fn waste(kernel: &Kernel) -> BTreeMap<(&str, &str, &str), f64> {
    let mut worst = BTreeMap::new();
    for access in &kernel.accesses {
        let ratio = access.per_request.zip(access.ideal.filter(|&ideal| ideal > 0.0)).map(|(cost, ideal)| cost / ideal);
        if let Some(ratio) = ratio {
            let known = worst.entry((&*access.space, &*access.array, &*access.kind)).or_insert(ratio);
            *known = ratio.max(*known);
        }
    }
    worst
}

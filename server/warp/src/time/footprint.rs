//! Sets of addresses as nested progressions, and the bytes that they cover.
//!
//! A 16x16 tile of floats in rows of 1,024 is the strides (4 bytes, 16 times) and (4,096 bytes, 16 times). It covers
//! 16 runs of 64 bytes. One more stride of (4,096 bytes, 3 times), for the rows above and below, makes that 18 runs.

use smallvec::SmallVec;

use crate::sym::gcd;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Spacing {
    Even,
    /// The step is an average.
    Uneven,
    /// Each copy lies apart from the others, by a stride that is not known.
    Disjoint,
    /// Loaded data places each copy, somewhere in a table.
    Scattered,
}

/// What moves an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    /// The threads of a block, or the accesses beside each other.
    Within,
    Block(u8),
    /// The enclosing loop at this depth.
    Loop(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stride {
    pub level: Level,
    pub spacing: Spacing,
    /// In bytes, and never negative.
    pub step: i64,
    pub count: i64,
}

pub(crate) type Strides = SmallVec<[Stride; 6]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub element: i64,
    pub strides: Strides,
    /// The bytes over which its scattered strides range.
    pub table: i64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cover {
    /// In whole units.
    pub bytes: f64,
    /// From the first byte to the last.
    pub extent: f64,
    /// The length of each contiguous piece.
    pub run: f64,
}

impl Layout {
    /// What the addresses cover in units of so many bytes, if the first is `start` and each stride is taken `count` times.
    pub fn cover(&self, start: i64, unit: i64, count: impl Fn(&Stride) -> f64) -> Cover {
        let mut strides: SmallVec<[&Stride; 8]> = self.strides.iter().collect();
        strides.sort_by_key(|stride| (matches!(stride.spacing, Spacing::Disjoint | Spacing::Scattered), stride.step));
        let (mut run, mut runs, mut extent, mut pitch) = (self.element as f64, 1.0, self.element as f64, 0);
        let mut alignment = gcd(unit, start);
        for stride in strides {
            let (times, step) = (count(stride), stride.step as f64);
            let reach = step * (times - 1.0);
            let joins = runs == 1.0 && step < run + unit as f64;
            match stride.spacing {
                _ if times <= 1.0 => {}
                Spacing::Disjoint => (runs, extent) = (runs * times, f64::INFINITY),
                Spacing::Scattered => runs *= times,
                _ if joins => (run, extent) = (run + reach, extent + reach),
                // It steps by whole rows, over rows that are already covered.
                Spacing::Even if pitch > 0 && stride.step % pitch == 0 && step < extent => {
                    let rows = (extent / pitch as f64).ceil() * pitch as f64;
                    (runs, extent) = (runs * times.min(1.0 + reach / rows), extent + reach);
                }
                _ => (runs, extent, pitch) = (runs * times, extent + reach, stride.step),
            }
            if stride.spacing == Spacing::Even && stride.count > 1 && (!joins || times <= 1.0) {
                alignment = gcd(alignment, stride.step);
            }
        }
        // A run starts at any multiple of the alignment, and on average spills this far into other units.
        let grain = alignment.max(self.element.min(unit)).max(1) as f64;
        let rounded = |bytes: f64| (bytes / grain).ceil() * grain + unit as f64 - grain;
        let extent = extent + self.table as f64;
        Cover { bytes: (runs * rounded(run)).min(rounded(extent)), extent, run }
    }
}

/// The strides whose nest holds these addresses, exactly where they form one. They must be sorted and distinct.
pub(crate) fn progressions(mut addresses: &[i64], into: &mut Strides) {
    while let Some(widest) = addresses.windows(2).map(|pair| pair[1].saturating_sub(pair[0])).max() {
        let groups = || addresses.chunk_by(|a, b| b.saturating_sub(*a) <= widest / 2);
        let middles: Vec<i64> = groups().map(|group| group[0].midpoint(group[group.len() - 1])).collect();
        let count = middles.len() as i64;
        let step = middles[middles.len() - 1].saturating_sub(middles[0]) / (count - 1);
        let is_even = middles.windows(2).all(|pair| pair[1].saturating_sub(pair[0]) == step);
        let spacing = if is_even { Spacing::Even } else { Spacing::Uneven };
        into.push(Stride { level: Level::Within, spacing, step, count });
        addresses = groups().max_by_key(|group| group.len()).unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn even(step: i64, count: i64) -> Stride {
        Stride { level: Level::Within, spacing: Spacing::Even, step, count }
    }

    fn enumerate(strides: &[Stride]) -> BTreeSet<i64> {
        strides.iter().fold(BTreeSet::from([0]), |starts, stride| {
            starts.iter().flat_map(|start| (0..stride.count).map(move |at| start + at * stride.step)).collect()
        })
    }

    #[test]
    fn tiles_with_halos_cover_what_enumeration_does() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..300 {
            let (width, row) = (8 << random.u32(0..3), 4096);
            let strides: Strides = [
                even(4 << random.u32(0..2), width),
                even(row, random.i64(1..9)),
                even(row, random.i64(1..4)),
                even(row * random.i64(1..12), random.i64(1..5)),
            ]
            .into_iter()
            .collect();
            let sectors: BTreeSet<i64> = enumerate(&strides).iter().map(|address| address / 32).collect();
            let layout = Layout { element: 4, strides, table: 0 };
            let covered = layout.cover(0, 32, |stride| stride.count as f64).bytes;
            assert!((covered / (32 * sectors.len()) as f64 - 1.0).abs() < 1e-9, "{layout:?}: {covered}");
        }
    }

    #[test]
    fn a_nest_is_found_again_from_its_addresses() {
        let (nest, mut found) = ([even(4096, 5), even(256, 3), even(4, 8)], Strides::new());
        progressions(&Vec::from_iter(enumerate(&nest)), &mut found);
        assert_eq!(found[..], nest);
    }
}

//! What one warp's request costs, from the addresses of its lanes. Nothing here allocates.
//!
//! `addresses[lane]` is a byte address, and may be negative. A lane takes part if its bit is set in `active`, it is
//! inside the warp, and the slice reaches it.

use crate::{Gpu, Vendor};

pub const BANKS: u32 = 32;
pub const BANK_BYTES: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cost {
    pub count: u32,
    pub ideal: u32,
}

/// The mask of the lanes that have an address.
pub fn active_lanes(addresses: &[Option<i64>]) -> u64 {
    addresses.iter().rev().fold(0, |mask, address| mask << 1 | u64::from(address.is_some()))
}

/// The masks of the active lanes that shared memory serves together. Only lanes of one group can conflict.
#[derive(Clone, Debug)]
pub struct LaneGroups {
    remaining: u64,
    /// The lanes in a run, or nothing for the interleaved groups of AMD's 16-byte reads.
    run: Option<u32>,
}

impl LaneGroups {
    fn cost(self, addresses: &[i64], bytes: u32) -> Cost {
        let mut buffer = [0; 64];
        self.fold(Cost::default(), |cost, group| {
            let depth = deepest_bank(sorted(addresses, group, &mut buffer), bytes);
            Cost { count: cost.count.saturating_add(depth), ideal: cost.ideal + 1 }
        })
    }
}

impl Iterator for LaneGroups {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        const INTERLEAVED: [u64; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
        let lane = lanes(self.remaining).next()?;
        let group = match self.run {
            Some(run) => (u64::MAX >> (64 - run)) << (lane as u32 & !(run - 1)),
            None => INTERLEAVED.into_iter().find(|group| group >> (lane % 32) & 1 == 1)? << (lane / 32 * 32),
        } & self.remaining;
        self.remaining &= !group;
        Some(group)
    }
}

impl Gpu {
    /// The distinct sectors touched. The ideal is the distinct bytes, in whole sectors.
    pub fn global_cost(&self, addresses: &[i64], active: u64, bytes: u32) -> Cost {
        let mut buffer = [0; 64];
        let sorted = sorted(addresses, self.present(addresses, active), &mut buffer);
        let shift = self.sector_bytes().trailing_zeros();
        let count = |shift| covered(sorted, bytes, shift).map(|(_, units)| units).sum::<u64>();
        Cost { count: narrow(count(shift)), ideal: narrow(count(0).div_ceil(1 << shift)) }
    }

    /// The cycles that L1 takes over a request that hits: its worst bank's words, or a quarter of its 128-byte lines.
    pub fn l1_passes(&self, addresses: &[i64], active: u64, bytes: u32) -> f64 {
        let mut buffer = [0; 64];
        let sorted = sorted(addresses, self.present(addresses, active), &mut buffer);
        f64::from(deepest_bank(sorted, bytes)).max((lines_of(sorted, bytes) + 3.0) / 4.0)
    }

    /// The distinct 128-byte lines touched.
    pub fn lines(&self, addresses: &[i64], active: u64, bytes: u32) -> f64 {
        let mut buffer = [0; 64];
        lines_of(sorted(addresses, self.present(addresses, active), &mut buffer), bytes)
    }

    /// Each lane group costs the most distinct words that it wants from one bank. The ideal is one for each group.
    pub fn shared_cost(&self, addresses: &[i64], active: u64, bytes: u32, is_store: bool) -> Cost {
        self.lane_groups(addresses, active, bytes, is_store).cost(addresses, bytes)
    }

    /// That of an `ldmatrix` or `stmatrix`, whose lanes give 16-byte rows. Each matrix of eight is served by itself.
    pub fn matrix_cost(&self, addresses: &[i64], active: u64) -> Cost {
        self.matrix_groups(addresses, active).cost(addresses, 16)
    }

    pub fn matrix_groups(&self, addresses: &[i64], active: u64) -> LaneGroups {
        LaneGroups { remaining: self.present(addresses, active), run: Some(8) }
    }

    /// A read is replayed for each distinct address.
    pub fn constant_cost(&self, addresses: &[i64], active: u64) -> Cost {
        let mut buffer = [0; 64];
        let count = sorted(addresses, self.present(addresses, active), &mut buffer).chunk_by(i64::eq).count() as u32;
        Cost { count, ideal: count.min(1) }
    }

    /// A group is as many lanes as fill the banks once: 32 lanes of 4 bytes, 16 of 8, or 8 of 16.
    pub fn lane_groups(&self, addresses: &[i64], active: u64, bytes: u32, is_store: bool) -> LaneGroups {
        let remaining = self.present(addresses, active);
        let row = BANKS * BANK_BYTES;
        let run = row / bytes.clamp(BANK_BYTES, row).next_power_of_two();
        let paired = |flip| lanes_pair_up(addresses, remaining, flip);
        let run = match self.vendor {
            Vendor::Nvidia if run < 32 && (paired(1) || paired(2)) => Some(2 * run),
            Vendor::Amd if run == 8 && self.warp_size() == 64 && !is_store => None,
            _ => Some(run),
        };
        LaneGroups { remaining, run }
    }

    pub fn sector_of(&self, address: i64) -> i64 {
        address >> self.sector_bytes().trailing_zeros()
    }

    pub fn bank_of(&self, address: i64) -> u32 {
        address.div_euclid(BANK_BYTES.into()).rem_euclid(BANKS.into()) as u32
    }

    fn present(&self, addresses: &[i64], active: u64) -> u64 {
        let width = addresses.len().min(self.warp_size() as usize) as u32;
        active & u64::MAX.checked_shr(64 - width).unwrap_or(0)
    }
}

fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// NVIDIA serves two groups at once when each lane's partner is inactive or at the same address.
fn lanes_pair_up(addresses: &[i64], active: u64, flip: usize) -> bool {
    lanes(active).all(|lane| active >> (lane ^ flip) & 1 == 0 || addresses[lane] == addresses[lane ^ flip])
}

fn sorted<'a>(addresses: &[i64], mask: u64, buffer: &'a mut [i64; 64]) -> &'a [i64] {
    for (slot, lane) in buffer.iter_mut().zip(lanes(mask)) {
        *slot = addresses[lane];
    }
    let taken = &mut buffer[..mask.count_ones() as usize];
    if !taken.is_sorted() {
        taken.sort_unstable();
    }
    taken
}

/// For each access in turn, the units of `1 << shift` bytes that no earlier one covers: the last, and how many.
fn covered(sorted: &[i64], bytes: u32, shift: u32) -> impl Iterator<Item = (i64, u64)> {
    let mut previous: Option<i64> = None;
    sorted.iter().map(move |&address| {
        let last = address.saturating_add(i64::from(bytes.max(1)) - 1) >> shift;
        let units = last.abs_diff(address >> shift) + 1;
        (last, previous.replace(last).map_or(units, |previous| units.min(last.abs_diff(previous))))
    })
}

fn lines_of(sorted: &[i64], bytes: u32) -> f64 {
    covered(sorted, bytes, (BANKS * BANK_BYTES).trailing_zeros()).map(|(_, units)| units as f64).sum()
}

fn deepest_bank(sorted: &[i64], bytes: u32) -> u32 {
    let banks = u64::from(BANKS);
    let (mut depths, mut whole_rows) = ([0u32; BANKS as usize], 0);
    for (last, words) in covered(sorted, bytes, BANK_BYTES.trailing_zeros()) {
        whole_rows += words / banks;
        for back in 0..words % banks {
            depths[((last as u64).wrapping_sub(back) % banks) as usize] += 1;
        }
    }
    narrow(whole_rows + u64::from(depths.into_iter().max().unwrap_or(0)))
}

fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

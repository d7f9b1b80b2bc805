//! Lane costs against published measurements, and against counting with sets.

use std::collections::BTreeSet;

use warplens_gpu::{Cost, Gpu};

fn strided(stride: i64) -> Vec<i64> {
    (0..64).map(|lane| lane * stride).collect()
}

fn pair(cost: Cost) -> (u32, u32) {
    (cost.count, cost.ideal)
}

/// From the sample reports of Nsight Compute 2026.1, which were recorded on an RTX A4500.
#[test]
fn equals_nsight_computes_samples() {
    let gpu = Gpu::find("RTX A4500").unwrap();
    assert_eq!(pair(gpu.global_cost(&strided(24), !0, 8)), (24, 8));
    assert_eq!(pair(gpu.global_cost(&strided(8), !0, 8)), (8, 8));
    let pixels = |shift: i64| -> Vec<i64> { (0..32).map(|lane| lane / 16 * 4096 + (lane % 16 + shift) * 4).collect() };
    assert_eq!(pair(gpu.global_cost(&pixels(0), !0, 1)), (4, 1));
    assert_eq!(pair(gpu.global_cost(&pixels(-1), !0, 1)), (6, 1));
    assert_eq!([4, 128, 132].map(|stride| gpu.shared_cost(&strided(stride), !0, 4, false).count), [1, 32, 1]);
}

/// From profiler experiments on an A100: zhuanlan.zhihu.com/p/690052715.
#[test]
fn wide_shared_loads_merge_when_lanes_pair_up() {
    let gpu = Gpu::default();
    let cost = |element: fn(i64) -> i64, active, bytes: u32| {
        let addresses: Vec<i64> = (0..32).map(|lane| element(lane) * i64::from(bytes)).collect();
        gpu.shared_cost(&addresses, active, bytes, false).count
    };
    assert_eq!(cost(|lane| lane, !0, 8), 2);
    assert_eq!(cost(|lane| lane / 2, !0, 8), 1);
    assert_eq!(cost(|lane| lane, 1 << 15 | 1 << 16, 16), 2);
    assert_eq!(cost(|lane| lane, 1 | 1 << 15, 16), 1);
    assert_eq!(cost(|lane| if lane < 16 { lane / 2 } else { lane / 4 * 2 + lane % 2 }, !0, 16), 4);
}

#[test]
fn amd_has_its_own_lines_and_lane_groups() {
    let gpu = Gpu::find("gfx90a").unwrap();
    assert_eq!(pair(gpu.global_cost(&strided(4), !0, 4)), (4, 4));
    assert_eq!(pair(gpu.shared_cost(&strided(4), !0, 4, false)), (2, 2));
    assert_eq!(pair(gpu.shared_cost(&strided(256), !0, 4, false)), (64, 2));
    // Lanes 0 and 20 read together and write apart; lanes 0 and 4 the other way round.
    let cost = |active, is_store| pair(gpu.shared_cost(&strided(128), active, 16, is_store));
    assert_eq!([cost(1 | 1 << 20, false), cost(1 | 1 << 20, true)], [(2, 1), (2, 2)]);
    assert_eq!([cost(0x11 << 32, false), cost(0x11 << 32, true)], [(2, 2), (2, 1)]);
}

#[test]
fn equals_counting_with_sets() {
    let mut state = 1u64;
    let mut random = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state.rotate_left(32)
    };
    for gpu in ["a100", "gfx90a", "gfx942", "gfx1100"].map(|name| Gpu::find(name).unwrap()) {
        for _ in 0..300 {
            let (bytes, spread) = ([1, 2, 4, 8, 12, 16, 32, 200][random() as usize % 8], 1 << (random() % 12));
            let addresses: Vec<i64> = (0..random() % 70).map(|_| (random() % spread) as i64 - 40).collect();
            let active = (random() | random()) & gpu.all_lanes();
            let units = |mask: u64, bytes: u32, unit: u32| -> BTreeSet<i64> {
                let lanes = addresses.iter().take(64).enumerate().filter(|(lane, _)| mask >> lane & 1 == 1);
                lanes.flat_map(|(_, &at)| at..at + i64::from(bytes)).map(|byte| byte.div_euclid(unit.into())).collect()
            };
            let (sector, used) = (gpu.sector_bytes(), units(active, bytes, 1).len() as u32);
            let sectors = units(active, bytes, sector).len() as u32;
            assert_eq!(pair(gpu.global_cost(&addresses, active, bytes)), (sectors, used.div_ceil(sector)));
            assert_eq!(gpu.constant_cost(&addresses, active).count as usize, units(active, 1, 1).len());

            let deepest = |group| {
                let words = units(group, bytes, 4);
                (0..32).map(|bank| words.iter().filter(|word| word.rem_euclid(32) == bank).count()).max().unwrap()
            };
            let passes: usize = gpu.lane_groups(&addresses, active, bytes, false).map(deepest).sum();
            assert_eq!(gpu.shared_cost(&addresses, active, bytes, false).count as usize, passes);
        }
    }
}

#[test]
fn no_lanes_cost_nothing_and_extreme_addresses_do_not_overflow() {
    let gpu = Gpu::default();
    assert_eq!(gpu.global_cost(&[], !0, 4), Cost::default());
    assert_eq!(gpu.shared_cost(&strided(4), 0, 4, true), Cost::default());
    assert_eq!(gpu.global_cost(&[i64::MAX, i64::MIN], !0, 16).count, 2);
    assert_eq!(gpu.shared_cost(&[i64::MAX, i64::MIN], !0, 4, false).count, 1);
}

//! A launch's time, from what it demands of each unit. `docs/time.md` explains the model.
//!
//! The units work side by side, so the busiest decides, and the others add a little. Latency is one more such limit: the
//! time that one block would take alone, once for each wave of blocks.

use crate::{Instructions, Machine, Operations, Precision};

/// The time of a queued launch that does nothing, in microseconds (te42kyfo/gpu-benches: 1.6 to 2.7).
const LAUNCH: f64 = 2.2;
/// The share of the data sheet's bandwidth that streams reach (te42kyfo/gpu-benches: 0.86 to 0.94).
const DRAM_EFFICIENCY: f64 = 0.9;
/// A profiler holds the base clock, which is 0.78 to 0.89 of the boost clock.
const BASE_CLOCK: f64 = 0.84;
/// The cycles that a barrier holds a warp for.
const BARRIER_CYCLES: f64 = 30.0;

/// Fitted: the cycles from the end of one block to the first instruction of the next.
const TURNOVER_CYCLES: f64 = 450.0;
/// Fitted: the cycles between two simple instructions of one warp.
const DEPENDENT_CYCLES: f64 = 2.5;
/// Fitted: the bytes that DRAM could move in the time that it takes to start on another contiguous piece.
const RUN_BYTES: f64 = 32.0;
/// Fitted: the cycles between two atomics on one address.
const ATOMIC_CYCLES: f64 = 2.0;
/// Fitted: the exponents of the norms that join the units with each other, and then with latency.
const UNIT_OVERLAP: f64 = 4.0;
const LATENCY_OVERLAP: f64 = 2.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Dram,
    L2,
    L1,
    Shared,
    Atomic,
    Issue,
    Integer,
    Fp32,
    Fp64,
    Special,
    Tensor,
    Latency,
    Launch,
}

impl Unit {
    pub const ALL: [Unit; 13] = {
        use Unit::*;
        [Dram, L2, L1, Shared, Atomic, Issue, Integer, Fp32, Fp64, Special, Tensor, Latency, Launch]
    };

    /// Its name in JSON.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    /// Its name in a sentence, to follow "limited by".
    pub fn name(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Unit::Dram => ("dram", "DRAM"),
            Unit::L2 => ("l2", "L2"),
            Unit::L1 => ("l1", "L1"),
            Unit::Shared => ("shared", "shared memory"),
            Unit::Atomic => ("atomic", "atomics"),
            Unit::Issue => ("issue", "instruction issue"),
            Unit::Integer => ("integer", "integer arithmetic"),
            Unit::Fp32 => ("fp32", "FP32"),
            Unit::Fp64 => ("fp64", "FP64"),
            Unit::Special => ("special", "special functions"),
            Unit::Tensor => ("tensor", "tensor cores"),
            Unit::Latency => ("latency", "latency"),
            Unit::Launch => ("launch", "the launch itself"),
        }
    }
}

/// The conditions that a launch runs under.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cache {
    /// As a profiler measures: nothing in the caches, and the base clock.
    #[default]
    Cold,
    /// As a timing loop does: the last launch's data in L2, and the boost clock.
    Warm,
}

/// What a whole launch asks for. Instructions and cycles are summed over its warps.
#[derive(Clone, Debug, Default)]
pub struct Demand {
    pub blocks: f64,
    /// Further blocks, all of whose threads leave at once.
    pub idle_blocks: f64,
    /// The blocks that fit one multiprocessor.
    pub resident: f64,
    pub instructions: Instructions,
    /// Only those of the tensor cores are read.
    pub operations: Operations,
    pub shared_cycles: f64,
    pub l1_cycles: f64,
    pub l2_bytes: f64,
    pub dram_bytes: f64,
    /// The contiguous pieces that those come in.
    pub dram_runs: f64,
    /// The atomics on the busiest address.
    pub serial_atomics: f64,
    /// What the slowest warp of each block runs and waits for, summed over the blocks.
    pub path: Instructions,
    pub path_barriers: f64,
    pub path_memory_cycles: f64,
}

/// In microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    /// Without the launch's own cost.
    pub running: f64,
    /// What each unit would take alone, by [`Unit`].
    pub units: [f64; Unit::ALL.len()],
    pub clock_mhz: f64,
}

impl Time {
    pub fn microseconds(&self) -> f64 {
        self.running + self.of(Unit::Launch)
    }

    pub fn of(&self, unit: Unit) -> f64 {
        self.units[unit as usize]
    }

    /// The units that have work, the busiest first.
    pub fn by_load(&self) -> Vec<Unit> {
        let mut units: Vec<Unit> = Unit::ALL.into_iter().filter(|&unit| self.of(unit) > 0.0).collect();
        units.sort_by(|&a, &b| self.of(b).total_cmp(&self.of(a)));
        units
    }

    pub fn bottleneck(&self) -> Unit {
        self.by_load()[0]
    }
}

fn norm(values: &[f64], exponent: f64) -> f64 {
    let most = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    most * values.iter().map(|value| (value / most).powf(exponent)).sum::<f64>().powf(exponent.recip())
}

impl Machine<'_> {
    pub fn time(&self, demand: &Demand, cache: Cache) -> Time {
        let (pipes, arch, counts) = (self.pipes, &self.gpu.arch, demand.instructions);
        let clock_mhz = self.clock_mhz * if cache == Cache::Cold { BASE_CLOCK } else { 1.0 };
        let blocks = demand.blocks.max(1.0);
        // The multiprocessor with the most blocks ends last.
        let share = (blocks / self.multiprocessors).ceil() / blocks;
        let busy = |cycles: f64| cycles * share / f64::from(arch.sms_per_unit) / clock_mhz;
        let width = f64::from(arch.warp_size);
        let lanes_of = |precision| {
            let share_of_single = self.gpu.peak(precision).zip(self.gpu.fp32_gflops).map(|(own, single)| own / single);
            pipes.fp32_lanes * share_of_single.unwrap_or(if precision == Precision::Double { 1.0 / 32.0 } else { 1.0 })
        };
        let products = || demand.operations.iter().filter(|pair| pair.0.is_tensor());
        let double_cycles = width / lanes_of(Precision::Double);
        let schedulers = f64::from(arch.sub_partitions / arch.sms_per_unit);
        let mut time = Time { running: 0.0, units: Default::default(), clock_mhz };
        time.units = Unit::ALL.map(|unit| match unit {
            Unit::Dram => (demand.dram_bytes + RUN_BYTES * demand.dram_runs) / (self.dram_rate * DRAM_EFFICIENCY),
            Unit::L2 => {
                // One multiprocessor alone can draw a sector in each cycle, which is more than its share.
                let of_all = demand.l2_bytes / (pipes.l2_bytes_per_cycle * self.multiprocessors);
                (of_all / f64::from(arch.sms_per_unit) / clock_mhz).max(busy(demand.l2_bytes / 64.0))
            }
            Unit::L1 => busy(demand.l1_cycles),
            Unit::Shared => busy(demand.shared_cycles + counts.exchange * pipes.request_cycles),
            Unit::Atomic => demand.serial_atomics * ATOMIC_CYCLES / clock_mhz,
            Unit::Issue => busy(counts.total() / schedulers),
            Unit::Integer => busy(counts.integer * width / pipes.integer_lanes),
            Unit::Fp32 => busy(counts.single * width / pipes.fp32_lanes),
            Unit::Fp64 => busy(counts.double * double_cycles),
            Unit::Special => busy(counts.special * width / pipes.special_lanes),
            Unit::Tensor => busy(products().map(|(precision, count)| count / (2.0 * lanes_of(precision))).sum()),
            Unit::Latency => self.latency_cycles(demand, double_cycles) / clock_mhz,
            Unit::Launch => LAUNCH,
        });
        let of = |unit| time.of(unit);
        let throughputs = [
            of(Unit::Dram),
            of(Unit::L2),
            // Both go through one set of banks.
            of(Unit::L1) + of(Unit::Shared),
            of(Unit::Atomic),
            of(Unit::Issue).max(of(Unit::Integer)).max(of(Unit::Fp32)),
            of(Unit::Fp64),
            of(Unit::Special),
            of(Unit::Tensor),
        ];
        let throughput = norm(&throughputs, UNIT_OVERLAP);
        Time { running: norm(&[throughput, of(Unit::Latency)], LATENCY_OVERLAP), ..time }
    }

    fn latency_cycles(&self, demand: &Demand, double_cycles: f64) -> f64 {
        let (path, blocks) = (demand.path, demand.blocks.max(1.0));
        let simple = path.integer + path.single + path.other;
        // A result takes about four times as long from the special unit, and as long as a load from a shuffle.
        let arithmetic = DEPENDENT_CYCLES * (simple + 4.0 * path.special + double_cycles.max(2.0) * path.double);
        let waits = demand.path_memory_cycles + demand.path_barriers * BARRIER_CYCLES;
        let lifetime = (arithmetic + waits + path.exchange * self.pipes.l1_latency) / blocks;
        let waves = |blocks: f64| (blocks / (self.multiprocessors * demand.resident.max(1.0))).ceil();
        waves(blocks) * lifetime + (waves(blocks + demand.idle_blocks) - 1.0) * TURNOVER_CYCLES
    }
}

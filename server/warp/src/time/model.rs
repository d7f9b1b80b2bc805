//! One workload on one GPU: its time as it is, and as it would be after a cure.

use warplens_base::Span;
use warplens_gpu::{Cache, Demand, Gpu, Instructions, Machine, Resources, Time};
use warplens_ir::Name;

use super::caches::{self, Traffic, hit_rate};
use super::workload::{Requests, Workload};
use crate::facts::{AccessKind, Space};

/// Fitted: the loads and stores of spilled values for each other instruction, if all registers were spilled.
const SPILL_RATE: f64 = 1.0;
/// Fitted: the bytes that L2 could move in the time that it takes to write to one line, however little of it.
const WRITE_BYTES: f64 = 96.0;
/// The range around a time whose counts are all known, and around one whose counts are all guesses.
const SPREAD: [f64; 2] = [1.6, 5.0];

#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    pub cache: Cache,
    /// Caps the blocks that are resident on a multiprocessor.
    pub blocks_per_sm: Option<u32>,
}

/// A change to the kernel or its launch.
#[derive(Clone, Copy, Debug)]
pub enum Cure<'a> {
    /// The accesses with this cause take their ideal cost.
    Rearrange(u32),
    /// One lane of each warp makes the atomics with this cause.
    Aggregate(u32),
    /// The needless instructions of the branch or expression here go.
    Simplify(Span),
    /// The loop with this head reads these arrays from shared memory.
    Stage(Span, &'a [Name]),
    /// A per-thread array, or the element of this array that a loop updates, stays in registers.
    KeepInRegisters(&'a Name),
    /// A thread's adjacent accesses to this array become vectors.
    Vectorize(&'a Name),
    /// Each thread takes adjacent elements of every array and tile, and moves them 16 bytes at a time.
    Widen,
    /// Each thread computes more results, so that loops load half as much from shared memory.
    RegisterTile,
    Unspill,
    /// One of so many barriers goes. Each is taken to be met equally often.
    DropBarrier {
        among: u32,
    },
    /// So many warps are resident on each multiprocessor.
    Occupy(u32),
    /// The same threads form whole warps.
    FillWarps,
    /// The same work is spread over enough threads to fill the GPU.
    Spread,
}

#[derive(Clone, Copy, Debug)]
pub struct Prediction {
    pub time: Time,
    /// In microseconds.
    pub range: [f64; 2],
    pub dram_bytes: f64,
}

pub struct Model<'a> {
    workload: &'a Workload,
    machine: Machine<'a>,
    resources: Resources,
    spilled: u32,
    cache: Cache,
    resident: f64,
    l1_bytes: f64,
    traffic: Vec<Traffic>,
}

/// What one set of requests takes.
struct Load {
    count: f64,
    passes: f64,
    /// Through L2, and through DRAM.
    bytes: [f64; 2],
    space: Space,
}

impl<'a> Model<'a> {
    /// `spilled` is in registers. Nothing if the GPU's rates are not known.
    pub fn new(
        workload: &'a Workload,
        gpu: &'a Gpu,
        resources: Resources,
        spilled: u32,
        conditions: Conditions,
    ) -> Option<Self> {
        let machine = gpu.machine()?;
        let blocks = gpu.occupancy(&resources).blocks_per_sm.min(conditions.blocks_per_sm.unwrap_or(u32::MAX));
        let (resident, cache) = (f64::from(blocks.max(1)), conditions.cache);
        let l1_bytes = machine.l1_bytes(resident * f64::from(resources.shared()));
        let traffic = caches::traffic(workload, &machine, resident, l1_bytes, cache);
        Some(Model { workload, machine, resources, spilled, cache, resident, l1_bytes, traffic })
    }

    pub fn gpu(&self) -> &'a Gpu {
        self.machine.gpu
    }

    pub fn predict(&self) -> Prediction {
        let demand = self.demand(None);
        let time = self.machine.time(&demand, self.cache);
        let spread = SPREAD[0] * (SPREAD[1] / SPREAD[0]).powf(self.workload.guessed_share);
        let range = [spread.recip(), spread].map(|factor| factor * time.microseconds());
        Prediction { time, range, dram_bytes: demand.dram_bytes }
    }

    /// The microseconds that it runs for, without its launch's cost.
    pub fn running(&self, cure: Option<Cure>) -> f64 {
        self.machine.time(&self.demand(cure), self.cache).running
    }

    fn demand(&self, cure: Option<Cure>) -> Demand {
        let (workload, warps) = (self.workload, self.gpu().warps_per_block(self.resources.threads));
        let mut demand = Demand {
            blocks: workload.blocks(),
            idle_blocks: workload.idle_blocks,
            resident: self.resident,
            instructions: workload.instructions,
            operations: workload.operations,
            path: workload.path,
            path_barriers: workload.path_barriers,
            ..Demand::default()
        };
        let mut batches: Vec<f64> = Vec::new();
        for requests in &workload.requests {
            let load = self.cured(requests, cure);
            self.add(&mut demand, &load, requests.sectors[1], warps);
            let is_aggregated = matches!(cure, Some(Cure::Aggregate(cause)) if requests.cause == Some(cause));
            demand.serial_atomics += requests.serial[0] / if is_aggregated { requests.serial[1] } else { 1.0 };
            let is_rearranged = matches!(cure, Some(Cure::Rearrange(cause)) if requests.cause == Some(cause));
            if let Some(at) = requests.stream.filter(|_| !is_rearranged) {
                demand.dram_runs += load.bytes[1] / self.traffic[at].run;
                demand.l2_bytes += (load.count * requests.written_lines * WRITE_BYTES - load.bytes[0]).max(0.0);
            }
            batches.resize(batches.len().max(requests.batch as usize + 1), 0.0);
            let cycles = &mut batches[requests.batch as usize];
            *cycles =
                cycles.max(requests.waits[0] * (load.count / requests.count).sqrt() * self.latency(requests, &load));
        }
        demand.path_memory_cycles = batches.iter().sum();
        if self.spilled > 0 && !matches!(cure, Some(Cure::Unspill)) {
            let share = f64::from(self.spilled) / f64::from(self.spilled + self.resources.registers);
            let count = SPILL_RATE * share * demand.instructions.total();
            let load = Load { count, passes: 1.0, bytes: self.local_traffic(count * 4.0), space: Space::Local };
            self.add(&mut demand, &load, 4.0, warps);
        }
        match cure {
            Some(Cure::Simplify(span)) => {
                let own = workload.avoidable.iter().filter(|pair| pair.0 == span);
                let removed = own.fold(Instructions::NONE, |all, pair| all + pair.1);
                demand.instructions = demand.instructions.without(removed);
                demand.path = demand.path.without(removed * f64::from(warps).recip());
            }
            Some(Cure::DropBarrier { among }) => demand.path_barriers *= 1.0 - f64::from(among.max(1)).recip(),
            Some(Cure::Occupy(resident)) => demand.resident = f64::from(resident) / f64::from(warps),
            Some(Cure::FillWarps) => {
                let used = f64::from(self.resources.threads) / f64::from(warps * self.gpu().warp_size());
                // A grid too small to fill the GPU gains nothing from fewer warps.
                let kept = used.max(self.machine.multiprocessors / demand.blocks).min(1.0);
                demand = scaled(demand, kept);
            }
            Some(Cure::Spread) => demand.blocks = demand.blocks.max(self.machine.multiprocessors * self.resident),
            _ => {}
        }
        demand
    }

    fn add(&self, demand: &mut Demand, load: &Load, sectors: f64, warps: u32) {
        let pipes = self.machine.pipes;
        match load.space {
            Space::Shared => {
                demand.shared_cycles += load.count * pipes.request_cycles.max(load.passes * pipes.wavefront_cycles);
            }
            Space::Constant => demand.l1_cycles += load.count * load.passes,
            Space::Global | Space::Local => {
                let delivery = sectors * self.workload.sector / pipes.l1_bytes_per_cycle;
                demand.l1_cycles +=
                    load.count * pipes.request_cycles.max(load.passes * pipes.wavefront_cycles).max(delivery);
            }
        }
        demand.instructions.other += load.count;
        // A warp's own replays hold it up, even where the unit is otherwise idle.
        demand.path.other += load.count * load.passes.max(1.0) / f64::from(warps);
        demand.l2_bytes += load.bytes[0];
        demand.dram_bytes += load.bytes[1];
    }

    fn cured(&self, requests: &Requests, cure: Option<Cure>) -> Load {
        let requested = requests.count * requests.sectors[0] * self.workload.sector;
        let bytes = match requests.stream {
            Some(at) => {
                self.traffic[at].bytes.map(|bytes| bytes * requested / self.workload.streams[at].requested_bytes)
            }
            None if requests.space == Space::Local => {
                let [l2, dram] = self.local_traffic(requests.count * requests.sectors[0]);
                [if requests.kind == AccessKind::Load { l2 } else { requested }, dram]
            }
            None => [0.0; 2],
        };
        let load = Load { count: requests.count, passes: requests.passes[0], bytes, space: requests.space };
        let at_most = |sectors: f64| bytes.map(|bytes| bytes.min(requests.count * sectors * self.workload.sector));
        let is_in = |head: Span| requests.loops.iter().any(|&id| self.workload.loops[id as usize] == head);
        let is_load = requests.kind == AccessKind::Load;
        match cure {
            Some(Cure::Rearrange(cause) | Cure::Aggregate(cause)) if requests.cause == Some(cause) => {
                Load { passes: requests.passes[1].min(load.passes), bytes: at_most(requests.sectors[1]), ..load }
            }
            Some(Cure::Stage(head, arrays)) if is_load && is_in(head) && arrays.contains(&requests.array) => {
                Load { count: load.count / requests.mergeable, passes: 1.0, space: Space::Shared, ..load }
            }
            Some(Cure::KeepInRegisters(array))
                if *array == requests.array && (requests.space == Space::Local || requests.is_invariant) =>
            {
                Load { count: 0.0, bytes: [bytes[1]; 2], ..load }
            }
            Some(Cure::Widen) if requests.mergeable == 1.0 && (requests.space == Space::Global || !is_load) => {
                let merged = if requests.kind == AccessKind::Atomic { 1.0 } else { 16.0 / requests.width };
                Load { count: load.count / merged, passes: requests.passes[1] * merged, ..load }
            }
            Some(Cure::Widen) if requests.space == Space::Shared && requests.waits[1] >= 4.0 => {
                Load { passes: requests.passes[1], ..load }
            }
            Some(Cure::Widen | Cure::Vectorize(_)) if !matches!(cure, Some(Cure::Vectorize(array)) if *array != requests.array) =>
            {
                let bytes = at_most(requests.sectors[1].max(requests.sectors[0] / requests.mergeable));
                Load { count: load.count / requests.mergeable, bytes, ..load }
            }
            Some(Cure::RegisterTile) if is_load && requests.space == Space::Shared && !requests.loops.is_empty() => {
                Load { count: load.count / 2.0, ..load }
            }
            _ => load,
        }
    }

    /// Local memory misses a cache as far as the resident threads' frames do not fit it.
    fn local_traffic(&self, sectors: f64) -> [f64; 2] {
        let frame = self.workload.local_bytes + 4.0 * f64::from(self.spilled);
        let frames = frame * f64::from(self.resources.threads) * self.resident;
        let l2 = sectors * self.workload.sector * (1.0 - hit_rate(frames, self.l1_bytes));
        [l2, l2 * (1.0 - hit_rate(frames * self.machine.multiprocessors, self.machine.l2_bytes()))]
    }

    /// The cycles of one wait, which lasts until the slowest load of its batch is back.
    fn latency(&self, requests: &Requests, load: &Load) -> f64 {
        let pipes = self.machine.pipes;
        let requested = requests.count * requests.sectors[0] * self.workload.sector;
        if load.space == Space::Shared || requested == 0.0 {
            return pipes.l1_latency;
        }
        // A warp that makes a request only once shares its sectors with other warps, and any of them may miss.
        let warps = self.workload.blocks() * f64::from(self.gpu().warps_per_block(self.resources.threads));
        let scatter = if requests.count <= warps { requests.sectors[0] / requests.sectors[1] } else { 1.0 };
        let [l2, dram] = load.bytes.map(|bytes| (bytes / requested * scatter.max(requests.waits[1])).min(1.0));
        pipes.l1_latency + l2 * (pipes.l2_latency - pipes.l1_latency) + dram * (pipes.dram_latency - pipes.l2_latency)
    }
}

/// The same traffic, from this share of the warps.
fn scaled(demand: Demand, share: f64) -> Demand {
    Demand {
        blocks: demand.blocks * share,
        instructions: demand.instructions * share,
        shared_cycles: demand.shared_cycles * share,
        l1_cycles: demand.l1_cycles * share,
        path: demand.path * share,
        path_barriers: demand.path_barriers * share,
        path_memory_cycles: demand.path_memory_cycles * share,
        ..demand
    }
}

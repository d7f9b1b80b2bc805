//! How fast each unit of a multiprocessor works, from `data/pipes.csv`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::Gpu;

/// Rates are for one multiprocessor, and latencies are in its cycles.
#[derive(Debug, Deserialize)]
pub struct Pipes {
    /// Names, with `|` between them.
    arch: String,
    /// Threads that start an instruction of this kind in each cycle.
    pub fp32_lanes: f64,
    pub integer_lanes: f64,
    pub special_lanes: f64,
    /// The least that a warp's load or store takes.
    pub request_cycles: f64,
    pub wavefront_cycles: f64,
    pub l1_bytes_per_cycle: f64,
    /// On NVIDIA since Volta, shared memory is carved out of this.
    l1_kib: f64,
    pub l2_bytes_per_cycle: f64,
    /// For a product whose own figure is not known.
    l2_mib: f64,
    pub l1_latency: f64,
    pub l2_latency: f64,
    pub dram_latency: f64,
}

static PIPES: LazyLock<Vec<Pipes>> = LazyLock::new(|| crate::tables::rows(include_str!("../data/pipes.csv")));

/// A GPU of which enough is known to predict a time.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub gpu: &'a Gpu,
    pub pipes: &'static Pipes,
    /// The units that blocks are placed on.
    pub multiprocessors: f64,
    /// The boost clock, in cycles for each microsecond.
    pub clock_mhz: f64,
    /// In bytes for each microsecond.
    pub dram_rate: f64,
}

impl Gpu {
    /// Nothing if the GPU's size or speed is not known.
    pub fn machine(&self) -> Option<Machine<'_>> {
        let pipes = PIPES.iter().find(|row| row.arch.split('|').any(|name| name == self.arch.name))?;
        let count = f64::from(self.sm_count?);
        Some(Machine {
            gpu: self,
            pipes,
            multiprocessors: (count / f64::from(self.arch.sms_per_unit)).max(1.0),
            clock_mhz: self.fp32_gflops? * 1e3 / (2.0 * pipes.fp32_lanes * count),
            dram_rate: self.bandwidth_gb_s? * 1e3,
        })
    }
}

impl Machine<'_> {
    /// What is left as a cache when the resident blocks use so many bytes of shared memory.
    pub fn l1_bytes(&self, shared: f64) -> f64 {
        let whole = self.pipes.l1_kib * 1024.0 * f64::from(self.gpu.arch.sms_per_unit);
        let is_unified = self.gpu.arch.compute_capability() >= Some(70);
        if is_unified { (whole - shared).max(whole / 8.0) } else { whole }
    }

    pub fn l2_bytes(&self) -> f64 {
        self.gpu.l2_mib.unwrap_or(self.pipes.l2_mib) * 1024.0 * 1024.0
    }
}

#[test]
fn every_product_with_rates_has_a_plausible_clock() {
    let rated = |gpu: &&Gpu| gpu.sm_count.is_some() && gpu.fp32_gflops.is_some() && gpu.bandwidth_gb_s.is_some();
    for gpu in Gpu::all().iter().filter(rated) {
        let clock = gpu.machine().map(|machine| machine.clock_mhz);
        assert!(clock.is_some_and(|mhz| (400.0..4500.0).contains(&mhz)), "{}: {clock:?}", gpu.name);
    }
    assert_eq!(Gpu::default().machine().unwrap().clock_mhz.round(), 1411.0);
}

//! What a profiler measured of a kernel.

use serde::Serialize;

/// A figure is absent where its metric was not collected.
#[derive(Clone, Serialize)]
pub struct ProfiledLaunch {
    /// As the profiler prints it.
    pub kernel: String,
    #[serde(skip)]
    pub process: String,
    pub device: Option<String>,
    pub block: Option<[u32; 3]>,
    pub grid: Option<[u32; 3]>,
    pub microseconds: f64,
    pub dram_bytes: Option<f64>,
    pub registers: Option<u32>,
    pub occupancy: Option<f64>,
    pub achieved_occupancy: Option<f64>,
    /// Over all its global accesses.
    pub sectors_over_ideal: Option<f64>,
    /// Over all its shared accesses.
    pub wavefronts_over_ideal: Option<f64>,
}

#[derive(Serialize)]
pub struct Profiled {
    /// The launch with the median time.
    #[serde(flatten)]
    pub typical: ProfiledLaunch,
    pub launches: usize,
    pub total_microseconds: f64,
    /// Another kernel in the source suits these launches as well, and has them too.
    pub ambiguous: bool,
}

impl Profiled {
    pub(crate) fn new(mut launches: Vec<&ProfiledLaunch>, ambiguous: bool) -> Option<Profiled> {
        launches.sort_by(|a, b| a.microseconds.total_cmp(&b.microseconds));
        Some(Profiled {
            typical: (*launches.get(launches.len() / 2)?).clone(),
            launches: launches.len(),
            total_microseconds: launches.iter().map(|launch| launch.microseconds).sum(),
            ambiguous,
        })
    }
}

//! The `time` of a kernel entry or of a prediction.

use std::collections::BTreeMap;

use serde::Serialize;
use warplens_gpu::{Precision, Time};
use warplens_warp::time::Conditions;

use crate::model::Run;

#[derive(Serialize)]
pub struct TimeReport {
    #[serde(skip)]
    pub time: Time,
    pub microseconds: f64,
    pub range: [f64; 2],
    pub bottleneck: &'static str,
    /// The microseconds that each unit with any work would take alone.
    pub units: BTreeMap<&'static str, f64>,
    pub clock_mhz: f64,
    pub footprint_bytes: f64,
    pub dram_bytes: f64,
    pub flops: BTreeMap<&'static str, f64>,
    pub assumes: Vec<String>,
    /// The elements that it touches of its largest array, counted as at most four bytes each.
    pub elements: f64,
    /// Given where sizes are assumed.
    pub nanoseconds_per_element: Option<f64>,
    pub next_step: StepReport,
}

#[derive(Serialize)]
pub struct StepReport {
    pub id: Option<&'static str>,
    pub text: String,
    pub saves: f64,
}

/// Four significant digits, which is more than the model has.
pub(super) fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

impl TimeReport {
    pub fn new(run: &Run, conditions: Conditions) -> Option<TimeReport> {
        let (prediction, step, workload) =
            (run.predict(conditions)?, run.next_step(conditions)?, &run.facts().workload);
        let time = prediction.time;
        let flops = |test: &dyn Fn(Precision) -> bool| workload.operations.sum(test).round();
        Some(TimeReport {
            time,
            microseconds: rounded(time.microseconds()),
            range: prediction.range.map(rounded),
            bottleneck: time.bottleneck().id(),
            units: time.by_load().into_iter().map(|unit| (unit.id(), rounded(time.of(unit)))).collect(),
            clock_mhz: time.clock_mhz.round(),
            footprint_bytes: workload.footprint_bytes.round(),
            dram_bytes: prediction.dram_bytes.round(),
            flops: BTreeMap::from([
                ("fp16", flops(&|precision| precision < Precision::Single)),
                ("fp32", flops(&|precision| precision == Precision::Single)),
                ("fp64", flops(&|precision| precision == Precision::Double)),
                ("tensor", flops(&|precision| precision.is_tensor() && precision.is_float())),
            ]),
            assumes: run.assumptions(),
            elements: workload.elements.round(),
            nanoseconds_per_element: (!workload.assumed_sizes.is_empty())
                .then(|| rounded(1e3 * time.running / workload.elements)),
            next_step: StepReport { id: step.id, text: step.text, saves: rounded(step.saves) },
        })
    }
}

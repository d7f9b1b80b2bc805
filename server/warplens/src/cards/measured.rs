//! The rows of a card that set a profiler's figures beside the predicted ones.

use warplens_engine::Profiled;
use warplens_engine::report::{KernelReport, dimensions};
use warplens_warp::Space;

use super::time::duration;
use super::{excerpt, figure, size};
use crate::output::count;

pub fn lines(measured: &Profiled, report: &KernelReport) -> Vec<String> {
    let (launch, time, words) = (&measured.typical, report.time.as_ref(), report.run.gpu().words());
    let beside = |measured: String, predicted: Option<String>| match predicted {
        Some(predicted) => format!("{measured} (predicted: {predicted})"),
        None => measured,
    };
    let threads = launch
        .grid
        .zip(launch.block)
        .map(|(grid, block)| grid.into_iter().chain(block).map(f64::from).product::<f64>());
    let scale = threads.map_or(1.0, |threads| threads / report.run.facts().workload.threads.max(1.0));
    let caveat = match (scale == 1.0, time.is_some_and(|time| !time.assumes.is_empty())) {
        (true, false) => None,
        (true, true) => Some("the predicted time and traffic are for assumed sizes"),
        (false, _) => {
            Some("the predicted time and traffic are scaled to that grid, as if each thread's work stayed the same")
        }
    };
    let times = |ratio: f64| format!("{}x", figure(ratio));
    let over_ideal = |ratio: Option<f64>, unit: &str, space| {
        Some(beside(format!("{} the ideal {unit}s", times(ratio?)), over_ideal(report, space).map(times)))
    };
    let achieved =
        launch.achieved_occupancy.map(|percent| format!(", {}% achieved", figure(percent))).unwrap_or_default();
    let occupancy = launch.occupancy.map(|percent| {
        beside(format!("{}% occupancy", figure(percent)), Some(format!("{}%", figure(report.occupancy.percent))))
            + &achieved
    });
    let all = format!(
        "the median of {}, which took {}",
        count(measured.launches, "launch"),
        duration(measured.total_microseconds)
    );
    let shape = launch
        .grid
        .zip(launch.block)
        .map(|(grid, block)| format!("{} blocks of {}", dimensions(grid), dimensions(block)));
    let circumstances = [
        (measured.launches > 1).then_some(all),
        Some(format!("as `{}`", excerpt(&launch.kernel, 60))),
        shape.map(|shape| format!("with {shape}")),
        launch.device.as_ref().map(|device| format!("on {device}")),
    ];
    let lines = [
        Some(beside(
            duration(launch.microseconds),
            time.map(|time| duration(time.time.microseconds() + (scale - 1.0) * time.time.running)),
        )),
        launch.dram_bytes.map(|bytes| {
            beside(format!("{} of DRAM traffic", size(bytes)), time.map(|time| size(scale * time.dram_bytes)))
        }),
        over_ideal(launch.sectors_over_ideal, words.sector, Space::Global),
        over_ideal(launch.wavefronts_over_ideal, words.pass, Space::Shared),
        launch
            .registers
            .map(|registers| beside(count(registers, words.register), Some(report.registers.count.to_string()))),
        occupancy,
        Some(circumstances.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        caveat.map(str::to_owned),
        measured.ambiguous.then(|| "another kernel here has the same name, and these may be its figures".into()),
    ];
    lines.into_iter().flatten().collect()
}

/// Nothing if the cost of one of the accesses is unknown.
fn over_ideal(report: &KernelReport, space: Space) -> Option<f64> {
    let (mut taken, mut ideal) = (0.0, 0.0);
    for access in report.run.facts().accesses.iter().filter(|access| access.space == space) {
        let cost = access.cost.as_ref().ok()?;
        (taken, ideal) = (taken + cost.per_request * access.requests, ideal + cost.ideal * access.requests);
    }
    (ideal > 0.0).then(|| taken / ideal)
}

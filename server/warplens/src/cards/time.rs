//! The rows of a card that give a predicted time: the figure, a bar for each unit, and the next step.

use warplens_engine::Diagnostic;
use warplens_engine::report::TimeReport;
use warplens_gpu::Unit;

use super::{Card, Detail, figure};

const BAR_WIDTH: f64 = 24.0;
/// A brief card leaves out the units that are idle for more of the time than this.
const IDLE: f64 = 0.9;

pub fn add(card: &mut Card, report: &TimeReport, detail: Detail) {
    card.row("time", summary(report));
    let busiest = report.time.of(report.time.bottleneck());
    for unit in report.time.by_load() {
        let share = report.time.of(unit) / busiest;
        if share >= 1.0 - IDLE || detail == Detail::Full && share >= 0.01 {
            card.bar(label(unit), share, duration(report.time.of(unit)));
        }
    }
    let step = &report.next_step;
    let saves = if step.id.is_some() {
        format!(" (saves about {:.0}%)", (100.0 * step.saves).min(99.0))
    } else {
        String::new()
    };
    card.row("next step", format!("{}{saves}", step.text));
    let each = report.nanoseconds_per_element.map(|each| format!("; {} for each element", duration(each / 1e3)));
    card.rows("assumes", (!report.assumes.is_empty()).then(|| report.assumes.join(", ") + &each.unwrap_or_default()));
}

pub fn summary(report: &TimeReport) -> String {
    let [low, high] = report.range.map(duration);
    format!("about {} ({low} to {high}), limited by {}", duration(report.microseconds), report.time.bottleneck().name())
}

/// "1.2 ms (40%)", or the share alone where sizes are assumed. Nothing for a defect, or where next to nothing is saved.
pub fn saving(finding: &Diagnostic) -> Option<String> {
    let percent = format!("{:.0}%", (100.0 * finding.saves.filter(|&share| share >= 0.005)?).min(99.0));
    let measured = if finding.measured_saving().is_some() { " of measured" } else { "" };
    Some(
        finding.microseconds_saved().map(|time| format!("{} ({percent}{measured})", duration(time))).unwrap_or(percent),
    )
}

pub fn label(unit: Unit) -> &'static str {
    match unit {
        Unit::Dram | Unit::L2 | Unit::L1 | Unit::Fp32 | Unit::Fp64 => unit.name(),
        _ => unit.id(),
    }
}

pub fn bar(share: f64) -> String {
    let filled = (share * BAR_WIDTH).ceil() as usize;
    "█".repeat(filled) + &"·".repeat((BAR_WIDTH as usize).saturating_sub(filled))
}

pub fn duration(microseconds: f64) -> String {
    let units = [(1e6, "s"), (1e3, "ms"), (1.0, "µs"), (1e-3, "ns")];
    let (size, unit) = units.into_iter().find(|(size, _)| microseconds >= *size).unwrap_or((1e-6, "ps"));
    format!("{} {unit}", figure(microseconds / size))
}

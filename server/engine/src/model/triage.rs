//! What to change first: defects, and then whatever saves the most time.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;

use super::{Analysis, Diagnostic};

/// In microseconds. Several assumed sizes can multiply to a time of minutes, which would outrank all that is known.
const LONGEST_ASSUMED: f64 = 1e3;

impl Diagnostic {
    /// The microseconds that its cure would save: of all measured launches if a profile has any, or else of one
    /// launch whose sizes are known.
    pub fn microseconds_saved(&self) -> Option<f64> {
        self.measured_saving().or(self.saves.filter(|_| !self.has_assumed_sizes()).map(|_| self.weight))
    }

    /// The time saved, as far as it can be set against that of other kernels.
    pub fn urgency(&self) -> f64 {
        self.microseconds_saved()
            .unwrap_or(self.saves.map_or(self.weight, |share| self.weight.min(share * LONGEST_ASSUMED)))
    }

    fn has_assumed_sizes(&self) -> bool {
        self.runs.first().is_some_and(|run| !run.facts().workload.assumed_sizes.is_empty())
    }

    /// Its predicted share of the measured time.
    pub fn measured_saving(&self) -> Option<f64> {
        // The launches of one instantiation with one block share their measurements.
        let mut seen = FxHashSet::default();
        let saving = |variant: &Diagnostic| {
            let profiled =
                variant.runs.first()?.profiled().filter(|profiled| seen.insert(std::ptr::from_ref(*profiled)))?;
            Some(variant.saves? * profiled.total_microseconds)
        };
        self.variants().filter_map(saving).reduce(|a, b| a + b)
    }

    /// By severity; then defects, kernels that were measured, and the others, each by the time saved.
    pub fn costliest_first(&self, other: &Diagnostic) -> Ordering {
        let measured = |finding: &Diagnostic| match finding.saves {
            Some(_) => finding.measured_saving().unwrap_or(0.0),
            None => finding.weight,
        };
        let by_time = || measured(other).total_cmp(&measured(self)).then(other.urgency().total_cmp(&self.urgency()));
        other.severity.cmp(&self.severity).then_with(by_time)
    }
}

impl Analysis {
    /// All findings, the costliest first.
    pub fn ranked(&self) -> Vec<&Diagnostic> {
        let mut findings: Vec<_> = self.findings().collect();
        findings.sort_by(|a, b| a.costliest_first(b));
        findings
    }

    pub fn retain_findings(&mut self, mut keep: impl FnMut(&Diagnostic) -> bool) {
        self.files.iter_mut().for_each(|file| file.findings.retain(&mut keep));
    }

    pub fn retain_costliest(&mut self, most: usize) {
        let place = |finding: &Diagnostic| (finding.rule, finding.site.source.path.clone(), finding.site.range.clone());
        let kept: FxHashSet<_> = self.ranked().into_iter().take(most).map(place).collect();
        self.retain_findings(|finding| kept.contains(&place(finding)));
    }
}

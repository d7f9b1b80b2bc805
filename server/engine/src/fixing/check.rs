//! Analyses a candidate's result on a fork of the engine: its finding must be gone, and no other may have come.

use std::path::PathBuf;

use warplens_base::{Rule, Severity};
use warplens_fixes::{Gain, global_sectors};

use crate::{Analysis, Diagnostic, Engine, Fix, Run};

/// A rewrite for less than this is not worth reading.
const LEAST_GAIN: f64 = 1.1;

pub(super) struct Trial<'a> {
    /// Its texts are put back after each candidate, so the next costs only what it changes.
    pub fork: &'a Engine,
    pub finding: &'a Diagnostic,
    pub before: &'a Analysis,
    pub paths: &'a [PathBuf],
}

impl Trial<'_> {
    /// The fix with what it gains in its title, or what is wrong with its result.
    pub fn check(&self, mut fix: Fix, gain: Gain) -> Result<Fix, String> {
        let (fork, worst) = (self.fork, &self.finding.runs[0]);
        fix.applied().into_iter().for_each(|source| fork.set_source(source));
        let after = fork.analyze_kernel(self.paths, worst);
        fix.edits_by_file().into_iter().for_each(|(source, _)| fork.set_source(source));

        let skipped = |analysis: &Analysis| analysis.runs.iter().map(|run| run.skipped().count()).max();
        if after.runs.len() < self.before.runs.len() || skipped(&after) > skipped(self.before) {
            return Err("the result could not be analysed".into());
        }
        self.require_repaired(&fix, gain, &after)?;
        let words = worst.gpu().words();
        match gain {
            Gain::Finding => {}
            Gain::Shared(factor) => {
                fix.title += &format!(": {} fewer {} {}", times(factor), words.shared, plural(words.pass))
            }
            Gain::Global { threads } => {
                let factor = self.traffic_gain(&after, threads).filter(|&factor| factor >= LEAST_GAIN);
                let factor = factor.ok_or("the kernel's global traffic would not fall")?;
                fix.title += &format!(": {} fewer global {}", times(factor), plural(words.sector));
            }
        }
        if !fix.assumes.is_empty() {
            fix.title += &format!(" (assumes {})", fix.assumes.join("; "));
        }
        Ok(fix)
    }

    fn require_repaired(&self, fix: &Fix, gain: Gain, after: &Analysis) -> Result<(), String> {
        let count = |analysis: &Analysis, rule: Rule| analysis.findings().filter(|found| found.rule == rule).count();
        let (rule, site) = (self.finding.rule, &self.finding.site);
        let is_still_there = moved(fix, self.finding).is_some_and(|at| {
            after
                .findings()
                .any(|found| found.rule == rule && found.site.is_in(site.path()) && found.site.range.start == at)
        });
        // A finding stands for all the lines with its cause, so a local repair may bring the next of them out.
        let may_uncover = !matches!(gain, Gain::Global { .. });
        if is_still_there || !may_uncover && count(after, rule) >= count(self.before, rule) {
            return Err(match is_still_there {
                true => "the finding would remain".into(),
                false => format!("the result would have its own `{}` finding", rule.name()),
            });
        }
        let is_new = |found: &&Diagnostic| {
            found.severity > Severity::Hint && count(after, found.rule) > count(self.before, found.rule)
        };
        match after.findings().find(is_new) {
            Some(found) => Err(format!("it would bring a new `{}` finding: {}", found.rule.name(), found.message)),
            None => Ok(()),
        }
    }

    /// Compares the run that has the finding with the same run afterwards.
    fn traffic_gain(&self, after: &Analysis, threads: f64) -> Option<f64> {
        let worst = &self.finding.runs[0];
        let is_worst = |run: &Run| run.is_same_kernel(worst) && run.kernel.instance == worst.kernel.instance;
        let at = self
            .before
            .runs
            .iter()
            .position(|run| is_worst(run) && run.shape == worst.shape)
            .or_else(|| self.before.runs.iter().position(|run| is_worst(run)))?;
        let sectors = |run: &Run| global_sectors(super::as_subject(run), run.gpu());
        Some(sectors(&self.before.runs[at]) / (threads * sectors(after.runs.get(at)?)))
            .filter(|factor| factor.is_finite())
    }
}

/// Where a finding starts after a fix, unless its start was rewritten.
fn moved(fix: &Fix, finding: &Diagnostic) -> Option<usize> {
    let start = finding.site.range.start;
    let mut earlier =
        fix.edits.iter().filter(|edit| edit.site.is_in(finding.site.path()) && edit.site.range.start <= start);
    earlier.try_fold(start, |at, edit| {
        (edit.site.range.end <= start).then(|| at + edit.text.len() - edit.site.range.len())
    })
}

fn times(factor: f64) -> String {
    let text = if factor < 10.0 { format!("{factor:.1}") } else { format!("{factor:.0}") };
    format!("{}x", text.trim_end_matches(".0"))
}

fn plural(noun: &str) -> String {
    format!("{noun}{}", if noun.ends_with('s') { "es" } else { "s" })
}

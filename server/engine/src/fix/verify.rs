//! Analyses a candidate's result on a fork of the engine: its finding must be gone, no other may have come,
//! and a trial run must give the same results.

use std::collections::BTreeSet;
use std::sync::Arc;

use warplens_base::{Rule, Severity};
use warplens_fixes::{FixId, Gain};
use warplens_gpu::Resources;
use warplens_warp::{Size, Space};

use super::builds::Builds;
use super::trial_run;
use crate::db::Engine;
use crate::model::{Analysis, Diagnostic, Fix, Run};

/// A smaller gain is within the model's error, and no title names it.
pub(super) const LEAST_GAIN: f64 = 1.05;
/// A launch that is predicted to slow down by less than this is taken to stay as it was.
pub(super) const MOST_LOSS: f64 = 1.1;
/// Shared memory is no faster than L1, so a tile may cost this much until its values are kept in registers.
const MOST_LOSS_OF_TILING: f64 = 1.3;

pub(super) struct Trial<'a> {
    /// Its texts are put back after each candidate, so the next costs only what it changes.
    pub fork: &'a Engine,
    pub finding: &'a Diagnostic,
    pub before: &'a Analysis,
    pub builds: &'a Builds<'a>,
}

impl Trial<'_> {
    /// The fix with what it gains in its title, or what is wrong with its result.
    pub fn check(&self, mut fix: Fix, gain: Gain) -> Result<Fix, String> {
        let (fork, worst) = (self.fork, &self.finding.runs[0]);
        fix.applied().into_iter().for_each(|source| fork.set_source(source));
        let after = fork.analyze_kernel(worst);
        crate::model::Edit::by_file(&fix.edits).into_iter().for_each(|(source, _)| fork.set_source(source));

        require_analysed(self.before, &after)?;
        let speedup = self.speedup(&after).unwrap_or(1.0);
        match FixId::OF_WHOLE_KERNELS.contains(&fix.id) {
            true if speedup < LEAST_GAIN => return Err("it is not predicted to be faster".into()),
            true => {}
            false => self.require_repaired(&fix, gain, &after)?,
        }
        self.require_no_new_warning(&after)?;
        if speedup >= LEAST_GAIN {
            fix.title += &format!(": predicted {} as fast", times(speedup));
        }
        let premise = require_no_harm(self.before, &after, (fix.id, gain), worst)?;
        if let Some(latitude) = trial_run::latitude(&fix, gain) {
            trial_run::require_same_results(self.before, &after, worst, latitude)?;
        }
        fix.assumes.extend(premise.into_iter().chain(room_assumption(self.before, &after)));
        self.builds.check(&mut fix, gain)?;
        if !fix.assumes.is_empty() {
            fix.title += &format!(" (assumes {})", fix.assumes.join("; "));
        }
        Ok(fix)
    }

    fn require_repaired(&self, fix: &Fix, gain: Gain, after: &Analysis) -> Result<(), String> {
        let (rule, site) = (self.finding.rule, &self.finding.site);
        let is_still_there = moved(fix, self.finding).is_some_and(|starts| {
            let mut alike = after.findings().filter(|found| found.rule == rule && found.site.is_in(site.path()));
            alike.any(|found| starts.contains(&found.site.range.start))
        });
        // A finding stands for all the lines with its cause, so a local repair may bring the next of them out.
        let may_uncover = gain != Gain::Global || rule == Rule::BankConflict && self.clears_banks(fix, after);
        // A warning is repaired if only a hint is left, as on the path that serves the last, partial vector.
        let as_severe = |analysis: &Analysis| {
            analysis.findings().filter(|found| found.rule == rule && found.severity >= self.finding.severity).count()
        };
        let has_fewer = count(after, rule) < count(self.before, rule) || as_severe(after) < as_severe(self.before);
        if is_still_there || !may_uncover && !has_fewer {
            return Err(match is_still_there {
                true => "the finding would remain".into(),
                false => format!("the result would have its own `{}` finding", rule.name()),
            });
        }
        Ok(())
    }

    /// Whether no access in the text that replaced the finding's has a bank conflict.
    fn clears_banks(&self, fix: &Fix, after: &Analysis) -> bool {
        let site = &self.finding.site;
        let mut edits = fix.edits.iter().filter(|edit| edit.site.is_in(site.path()));
        let Some(edit) = edits.clone().find(|edit| edit.site.range.contains(&site.range.start)) else { return false };
        let earlier = edits.by_ref().filter(|own| own.site.range.start < edit.site.range.start);
        let start = earlier.fold(edit.site.range.start, |at, own| at + own.text.len() - own.site.range.len());
        let is_new = |run: &Run, span| {
            let own = run.locate(span).filter(|own| own.is_in(site.path()));
            own.is_some_and(|own| (start..start + edit.text.len()).contains(&own.range.start))
        };
        after.runs.iter().all(|run| {
            let shared = run.facts().accesses.iter().filter(|access| access.space == Space::Shared);
            let mut new = shared.filter(|access| is_new(run, access.span));
            new.all(|access| access.cost.as_ref().is_ok_and(|cost| cost.per_request <= cost.ideal))
        })
    }

    fn require_no_new_warning(&self, after: &Analysis) -> Result<(), String> {
        let is_new = |found: &&Diagnostic| {
            found.severity > Severity::Hint && count(after, found.rule) > count(self.before, found.rule)
        };
        match after.findings().find(is_new) {
            Some(found) => Err(format!("it would bring a new `{}` finding: {}", found.rule.name(), found.message)),
            None => Ok(()),
        }
    }

    /// Compares the run that has the finding with the same run afterwards.
    fn speedup(&self, after: &Analysis) -> Option<f64> {
        let worst = &self.finding.runs[0];
        let runs = runs_of(self.before, worst);
        let is_instance = |run: &Run| run.kernel.instance == worst.kernel.instance;
        let at = runs.iter().position(|run| is_instance(run) && run.shape == worst.shape);
        let at = at.or_else(|| runs.iter().position(|run| is_instance(run)))?;
        Some(slowdowns(self.before, after, worst)[at]?.recip())
    }
}

/// Refuses a result that is not understood, has a new error, or makes any launch of the kernel slower. How often each
/// launch runs is not known, so no saving in one can pay for a loss in another.
/// Gives what must be assumed for a small loss to pay.
pub(super) fn require_no_harm(
    before: &Analysis,
    after: &Analysis,
    (id, gain): (FixId, Gain),
    kernel: &Run,
) -> Result<Option<String>, String> {
    require_analysed(before, after)?;
    require_no_new_error(before, after)?;
    let slowdowns = runs_of(before, kernel).into_iter().zip(slowdowns(before, after, kernel));
    // A repair of a defect is worth any time.
    let losses = slowdowns
        .filter_map(|(run, factor)| Some((run, factor.filter(|&factor| gain != Gain::Defect && factor > MOST_LOSS)?)));
    let Some((run, factor)) = losses.max_by(|a, b| a.1.total_cmp(&b.1)) else { return Ok(None) };
    // Registers do nothing for tiles of rows, which no two threads share.
    let is_fewer = |rule| count(after, rule) < count(before, rule);
    let holds_rows = is_fewer(Rule::UncoalescedAccess) && !is_fewer(Rule::TilingOpportunity);
    if id == FixId::TileLoop && !holds_rows && factor <= MOST_LOSS_OF_TILING {
        return Ok(Some(format!(
            "`{}` follows, without which it is predicted to be a little slower",
            FixId::RegisterTile
        )));
    }
    let launch = run.launch.as_ref().map(|launch| format!("the launch on line {}", launch.site.line()));
    Err(format!("{} is predicted to take {} as long", launch.unwrap_or("the kernel".into()), times(factor)))
}

/// Static shared memory takes room from the dynamic, of which a launch may ask for all that there was.
fn room_assumption(before: &Analysis, after: &Analysis) -> Option<String> {
    let used = |analysis: &Analysis| analysis.runs.iter().map(|run| run.facts().static_shared).sum::<u64>();
    let is_open = |run: &&Arc<Run>| run.shape.shared_bytes.as_ref().is_some_and(|bytes| bytes.known().is_none());
    let launch = before.runs.iter().filter(is_open).find_map(|run| run.launch.as_ref())?;
    (used(after) > used(before))
        .then(|| format!("the dynamic shared memory of the launch on line {} still fits", launch.site.line()))
}

fn require_analysed(before: &Analysis, after: &Analysis) -> Result<(), String> {
    let skipped = |analysis: &Analysis| {
        analysis.runs.iter().map(|run| run.skipped().filter(|skipped| skipped.hides_code()).count()).max()
    };
    let launches = |analysis: &Analysis| {
        let keys =
            analysis.runs.iter().map(|run| (&run.kernel.instance, run.launch.as_ref().map(|own| own.site.key())));
        keys.collect::<BTreeSet<_>>().len()
    };
    match launches(after) < launches(before) || skipped(after) > skipped(before) {
        true => Err("the result could not be analysed".into()),
        false => Ok(()),
    }
}

fn count(analysis: &Analysis, rule: Rule) -> usize {
    analysis.findings().filter(|found| found.rule == rule).count()
}

pub(super) fn require_no_new_error(before: &Analysis, after: &Analysis) -> Result<(), String> {
    let is_new =
        |found: &&Diagnostic| found.severity == Severity::Error && count(after, found.rule) > count(before, found.rule);
    if let Some(found) = after.findings().find(is_new) {
        return Err(format!("it would bring a new `{}` finding: {}", found.rule.name(), found.message));
    }
    // A finding is not made where its rule is off, or where the launch stands in a file that was not asked for.
    let cannot_start = |run: &&Arc<Run>| {
        let sides =
            |sides: &Option<[Size; 3]>| [0, 1, 2].map(|axis| u64::try_from(sides.as_ref()?[axis].known()?).ok());
        let resources = Resources { registers: 0, ..run.resources() };
        !run.gpu().launch_errors(sides(&run.shape.block), sides(&run.shape.grid), &resources).is_empty()
            || run.launch.as_ref().is_some_and(|site| !site.launch.attributes_set)
                && run.gpu().needs_shared_opt_in(&resources)
    };
    let [old, new] = [before, after].map(|analysis| analysis.runs.iter().filter(cannot_start).count());
    if new > old { Err("a launch would pass one of the GPU's limits".into()) } else { Ok(()) }
}

/// The runs of a kernel, in an analysis of this text or of a fixed one.
fn runs_of<'a>(analysis: &'a Analysis, kernel: &Run) -> Vec<&'a Run> {
    analysis.runs.iter().map(|run| &**run).filter(|run| run.is_same_kernel(kernel)).collect()
}

/// For each run of the kernel, how many times as long the slowest of the runs that it becomes takes.
fn slowdowns(before: &Analysis, after: &Analysis, kernel: &Run) -> Vec<Option<f64>> {
    let slowest =
        |(old, new): &(Arc<Run>, Vec<Arc<Run>>)| new.iter().filter_map(|new| new.slowdown_from(old)).reduce(f64::max);
    successors(before, after, kernel).iter().map(slowest).collect()
}

/// Each run of the kernel, with the runs that it may have become.
pub(super) fn successors(before: &Analysis, after: &Analysis, kernel: &Run) -> Vec<(Arc<Run>, Vec<Arc<Run>>)> {
    // The fix may have moved the kernel, but not past another.
    let chunks = |analysis: &'_ Analysis| {
        analysis.runs.chunk_by(|a, b| a.is_same_kernel(b)).map(<[_]>::to_vec).collect::<Vec<_>>()
    };
    let (old, new) = (chunks(before), chunks(after));
    let Some(at) = old.iter().position(|runs| runs[0].is_same_kernel(kernel)) else { return Vec::new() };
    let [old, new] = [&old, &new].map(|kernels| {
        let runs = kernels.get(at).map_or(&[][..], Vec::as_slice);
        let site = |run: &Run| run.launch.as_ref().map(|own| (own.site.path().to_owned(), own.site.range.start));
        let sites: Vec<_> = runs.iter().map(|run| site(run)).collect::<BTreeSet<_>>().into_iter().collect();
        let key = |run: &Run| (run.kernel.instance.clone(), sites.iter().position(|known| *known == site(run)));
        runs.iter().map(|run| (key(run), run.clone())).collect::<Vec<_>>()
    });
    let becomes = |(at, (key, run)): (usize, &(_, Arc<Run>))| {
        let same_launch = || new.iter().filter(|other| other.0 == *key);
        let is_guess = |run: &Run| run.facts().block.is_guess();
        let same_sizes = same_launch()
            .filter(|other| other.1.shape.arguments == run.shape.arguments && is_guess(&other.1) == is_guess(run));
        let in_place = new.get(at).filter(|other| old.len() == new.len() && other.0 == *key);
        let choices = [Vec::from_iter(in_place), same_sizes.collect(), same_launch().collect()];
        let closest = choices.into_iter().find(|runs| !runs.is_empty()).unwrap_or_default();
        (run.clone(), closest.into_iter().map(|other| other.1.clone()).collect())
    };
    old.iter().enumerate().map(becomes).collect()
}

/// Where a finding starts after a fix, unless its start was rewritten: before or after what was inserted there.
fn moved(fix: &Fix, finding: &Diagnostic) -> Option<[usize; 2]> {
    let start = finding.site.range.start;
    let mut earlier =
        fix.edits.iter().filter(|edit| edit.site.is_in(finding.site.path()) && edit.site.range.start <= start);
    earlier.try_fold([start; 2], |[before, after], edit| {
        let shifted = |at: usize| at + edit.text.len() - edit.site.range.len();
        (edit.site.range.end <= start)
            .then(|| [if edit.site.range.start < start { shifted(before) } else { before }, shifted(after)])
    })
}

fn times(factor: f64) -> String {
    let text = if factor < 10.0 { format!("{factor:.1}") } else { format!("{factor:.0}") };
    format!("{}x", text.trim_end_matches(".0"))
}

//! What an analysis does not cover. Every output format counts these, so that silence never reads as a clean result.

use rustc_hash::FxHashSet;
use warplens_ir::{Name, SkipKind};
use warplens_warp::{BlockSource, Space};

use super::{Analysis, Run};
use crate::vfs::Site;

/// Ordered from the most to the least pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapKind {
    /// A [`crate::model::Notice`].
    Notice,
    /// A part of a kernel that was not understood or checked.
    Skipped(SkipKind),
    UnknownCost,
    GuessedBlock,
}

pub struct Gap<'a> {
    pub kind: GapKind,
    pub site: Site,
    pub reason: Name,
    /// The first run that has it. A notice has none.
    pub run: Option<&'a Run>,
}

impl Gap<'_> {
    /// It can be read without a heading.
    pub fn message(&self) -> String {
        let (reason, kernel) = (&self.reason, self.run.map_or("", |run| &run.kernel.name));
        match self.kind {
            GapKind::Notice => reason.to_string(),
            GapKind::Skipped(_) => format!("`{kernel}` is not fully analysed: {reason}"),
            GapKind::UnknownCost => format!("the cost of this access is unknown, since {reason}"),
            GapKind::GuessedBlock => format!("the block size of `{kernel}` is a guess, since {reason}"),
        }
    }
}

impl Analysis {
    /// Each place once, the most pressing first.
    pub fn gaps(&self) -> Vec<Gap<'_>> {
        let notices = self.notices().map(|notice| Gap {
            kind: GapKind::Notice,
            site: notice.site.clone(),
            reason: notice.message.as_str().into(),
            run: None,
        });
        let runs = self.runs.iter().filter(|run| !run.is_stand_in);
        let of_runs = runs.flat_map(|run| {
            let is_listed = self.file(run.name.path()).is_some();
            let all = skipped(run).chain(unknown_costs(run)).chain(guessed_block(run));
            all.filter(move |gap| is_listed || self.file(gap.site.path()).is_some())
        });
        in_order(notices.chain(of_runs))
    }

    /// Why no kernel was analysed, unless some was or an error says why.
    pub fn why_no_kernels(&self) -> Option<&'static str> {
        match () {
            () if !self.runs.is_empty() || self.function_count() > 0 || self.errors().next().is_some() => None,
            () if self.files.is_empty() => Some("no CUDA, HIP, PTX, WGSL, Numba, Triton or x86-64 code was found"),
            () if self.notices().next().is_some() => Some("no kernel was found in what was read; see the notices"),
            () => Some("this code defines no kernel, and no kernel that uses it was found"),
        }
    }
}

/// What was skipped in the runs of one kernel: each place once, the most pressing first.
pub fn skipped_in<'a>(runs: impl Iterator<Item = &'a Run>) -> Vec<Gap<'a>> {
    in_order(runs.flat_map(skipped))
}

fn in_order<'a>(gaps: impl Iterator<Item = Gap<'a>>) -> Vec<Gap<'a>> {
    let mut seen = FxHashSet::default();
    let mut is_new = |gap: &Gap| {
        let reason = (gap.kind < GapKind::UnknownCost).then(|| gap.reason.clone());
        seen.insert((gap.site.source.path.clone(), gap.site.range.clone(), reason))
    };
    let mut gaps: Vec<_> = gaps.filter(|gap| is_new(gap)).collect();
    gaps.sort_by(|a, b| (a.kind, a.site.key()).cmp(&(b.kind, b.site.key())));
    gaps
}

/// A passed limit is a notice already.
fn skipped(run: &Run) -> impl Iterator<Item = Gap<'_>> {
    run.skipped().filter(|skipped| !skipped.is_limit()).map(move |skipped| Gap {
        kind: GapKind::Skipped(skipped.kind),
        site: run.locate(skipped.span).unwrap_or_else(|| run.name.clone()),
        reason: skipped.reason.clone(),
        run: Some(run),
    })
}

fn unknown_costs(run: &Run) -> impl Iterator<Item = Gap<'_>> {
    run.facts().accesses.iter().filter(|access| access.space != Space::Local).filter_map(move |access| {
        let reason = access.cost.as_ref().err()?.clone();
        Some(Gap { kind: GapKind::UnknownCost, site: run.locate(access.span)?, reason, run: Some(run) })
    })
}

fn guessed_block(run: &Run) -> Option<Gap<'_>> {
    (run.facts().block.source == BlockSource::Assumed).then(|| Gap {
        kind: GapKind::GuessedBlock,
        site: run.name.clone(),
        reason: if run.launch.is_some() { "its launch does not fix it" } else { "no launch was found" }.into(),
        run: Some(run),
    })
}

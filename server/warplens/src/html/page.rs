//! What stands on the page, in order of importance, and the links between its parts.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use warplens_engine::report::{AccessReport, KernelReport};
use warplens_engine::vfs::Site;
use warplens_engine::{Analysis, Diagnostic, Run, RunGroup};
use warplens_warp::Space;

use super::markup::{Html, html};
use crate::cards::access;

/// A page with more entries than this draws only the accesses that waste something or have a finding. Of a kernel's
/// variants it shows the most pressing, those that were measured, and those where a finding is worst.
const MOST_DRAWN_WHOLE: usize = 20;

pub struct Page<'a> {
    pub analysis: &'a Analysis,
    pub kernels: Vec<Kernel<'a>>,
    pub findings: Vec<&'a Diagnostic>,
    /// Where each run's kernel stands in `kernels`.
    positions: HashMap<*const Run, usize>,
}

pub struct Kernel<'a> {
    /// Its rank, from 1.
    pub number: usize,
    pub entry: RunGroup<'a>,
    pub report: KernelReport<'a>,
    /// With its own figures, the costliest first.
    pub findings: Vec<&'a Diagnostic>,
    /// Its other variants that the page only mentions.
    pub folded: Vec<RunGroup<'a>>,
    /// Which of the report's accesses have a picture, the costliest first.
    drawn: Vec<usize>,
}

impl<'a> Page<'a> {
    pub fn new(analysis: &'a Analysis) -> Page<'a> {
        let entries: Vec<_> = analysis.files.iter().flat_map(|file| analysis.groups(&file.path)).collect();
        let is_small = entries.len() <= MOST_DRAWN_WHOLE;
        let mut kernels: Vec<_> = entries.into_iter().map(|entry| Kernel::new(entry, analysis, is_small)).collect();
        kernels.sort_by(Kernel::most_pressing_first);
        let findings = analysis.ranked();
        let mut kernels = if is_small { kernels } else { fold_variants(kernels, &findings) };
        let mut positions = HashMap::new();
        for (position, kernel) in kernels.iter_mut().enumerate() {
            kernel.number = position + 1;
            positions.extend(kernel.entry.runs.iter().map(|run| (Arc::as_ptr(run), position)));
        }
        Page { analysis, kernels, findings, positions }
    }

    /// The kernel whose figures a finding gives.
    pub fn kernel_of(&self, finding: &Diagnostic) -> Option<&Kernel<'a>> {
        Some(&self.kernels[*self.positions.get(&Arc::as_ptr(finding.runs.first()?))?])
    }

    /// Its row in the list, from 1. A kernel's own variant of a finding has that finding's row.
    pub fn rank_of(&self, finding: &Diagnostic) -> Option<usize> {
        let is_same = |other: &&Diagnostic| other.rule == finding.rule && other.site.key() == finding.site.key();
        self.findings.iter().position(is_same).map(|position| position + 1)
    }

    /// The words, leading to the site's line if its file is on the page.
    pub fn link(&self, site: &Site, words: &str) -> Html {
        match self.analysis.files.binary_search_by(|file| (*file.path).cmp(site.path())) {
            Ok(index) => html!("<a href='#line-{}-{}'>{}</a>", index, site.line(), words),
            Err(_) => html!("{}", words),
        }
    }
}

fn fold_variants<'a>(all: Vec<Kernel<'a>>, findings: &[&Diagnostic]) -> Vec<Kernel<'a>> {
    let worst: HashSet<_> = findings.iter().filter_map(|finding| finding.runs.first().map(Arc::as_ptr)).collect();
    let mut kept: Vec<Kernel> = Vec::new();
    for kernel in all {
        let stands_out =
            kernel.report.measured.is_some() || kernel.entry.runs.iter().any(|run| worst.contains(&Arc::as_ptr(run)));
        match kept.iter_mut().find(|first| !stands_out && first.report.run.is_same_kernel(kernel.report.run)) {
            Some(first) => first.folded.push(kernel.entry),
            None => kept.push(kernel),
        }
    }
    kept
}

impl<'a> Kernel<'a> {
    fn new(entry: RunGroup<'a>, analysis: &'a Analysis, draws_all: bool) -> Kernel<'a> {
        let (report, findings) = (KernelReport::new(&entry), analysis.findings_of(&entry));
        let (accesses, mut seen) = (&report.accesses, HashSet::new());
        let mut drawn: Vec<usize> = (0..accesses.len()).collect();
        drawn.sort_by(|&a, &b| access::waste(accesses[b].facts).total_cmp(&access::waste(accesses[a].facts)));
        drawn.retain(|&index| {
            let each = &accesses[index];
            let is_notable =
                || access::is_wasteful(each.facts) || findings.iter().any(|found| found.site.key() == each.site.key());
            each.facts.space != Space::Local && seen.insert((each.site.key(), each.kind)) && (draws_all || is_notable())
        });
        Kernel { number: 0, entry, report, findings, folded: Vec::new(), drawn }
    }

    /// By measured time; then by the costliest finding; then by predicted time.
    fn most_pressing_first(&self, other: &Kernel) -> Ordering {
        let by = |time: fn(&Kernel) -> Option<f64>| time(other).unwrap_or(0.0).total_cmp(&time(self).unwrap_or(0.0));
        let by_finding = match (self.findings.first(), other.findings.first()) {
            (Some(own), Some(other)) => own.costliest_first(other),
            (own, other) => other.is_some().cmp(&own.is_some()),
        };
        by(|kernel| Some(kernel.report.measured?.total_microseconds))
            .then(by_finding)
            .then(by(|kernel| Some(kernel.report.time.as_ref()?.microseconds)))
    }

    /// Each access that has a picture, with the picture's id.
    pub fn pictures(&self) -> impl Iterator<Item = (&AccessReport<'a>, String)> {
        self.drawn.iter().map(|&index| (&self.report.accesses[index], format!("lanes-{}-{index}", self.number)))
    }

    pub fn picture_at(&self, site: &Site) -> Option<String> {
        self.pictures().find(|(access, _)| access.site.key() == site.key()).map(|(_, id)| id)
    }

    pub fn link(&self) -> Html {
        html!("<a href='#kernel-{}'><code>{}</code></a>", self.number, crate::cards::excerpt(self.report.instance, 80))
    }
}

//! The end of `check`'s text: each kernel's costliest findings, and what was not analysed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use warplens_base::Severity;
use warplens_engine::report::KernelReport;
use warplens_engine::{Analysis, Diagnostic, Run, fixes_for, paths};

use super::{BOLD, count, table};
use crate::cards;

const MOST_KERNELS: usize = 20;
const MOST_FINDINGS: usize = 3;
const MOST_REASONS: usize = 3;

pub fn render(analysis: &Analysis, accepted: usize, with_fixes: bool) -> String {
    let kernels: Vec<_> = analysis
        .files
        .iter()
        .flat_map(|file| analysis.entries(&file.path))
        .map(|entry| KernelReport::new(&entry))
        .collect();
    let mut text = by_kernel(analysis) + &totals(analysis, &kernels, accepted) + &gaps(&kernels);
    let fixable = analysis.findings().filter(|finding| !fixes_for(finding.rule).is_empty()).count();
    if fixable > 0 && !with_fixes {
        writeln!(
            text,
            "{} may have a fix: add --with-fixes to see, or run `warplens fix FILE --diff`.",
            count(fixable, "finding")
        )
        .ok();
    }
    text
}

/// Worth a table only once there are several findings to put in order.
fn by_kernel(analysis: &Analysis) -> String {
    let mut kernels: BTreeMap<_, Vec<&Diagnostic>> = BTreeMap::new();
    for finding in analysis.findings() {
        if let Some(run) = finding.runs.first() {
            kernels.entry((run.name.key(), &run.kernel.name)).or_default().push(finding);
        }
    }
    let mut kernels: Vec<_> = kernels.into_values().collect();
    if kernels.iter().map(Vec::len).sum::<usize>() < 3 {
        return String::new();
    }
    let costliest_first =
        |a: &&Diagnostic, b: &&Diagnostic| b.severity.cmp(&a.severity).then(b.weight.total_cmp(&a.weight));
    kernels.iter_mut().for_each(|findings| findings.sort_by(costliest_first));
    kernels.sort_by(|a, b| costliest_first(&a[0], &b[0]));
    let rows: Vec<_> = kernels.iter().take(MOST_KERNELS).flat_map(|findings| rows(findings)).collect();
    let more = kernels.len().checked_sub(MOST_KERNELS).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {} with lesser findings\n", count(more, "kernel"))).unwrap_or_default();
    table(&["kernel", "costliest first", "at", "impact"], &rows, usize::MAX) + &more + "\n"
}

fn rows(findings: &[&Diagnostic]) -> Vec<Vec<String>> {
    let row = |(index, finding): (usize, &&Diagnostic)| {
        let kernel = finding.kernel.as_deref().filter(|_| index == 0).unwrap_or_default();
        let place =
            format!("{}:{}", finding.site.path().file_name().unwrap_or_default().display(), finding.site.line());
        vec![kernel.to_owned(), finding.rule.name().to_owned(), place, cards::excerpt(&finding.impact, 40)]
    };
    let mut rows: Vec<_> = findings.iter().take(MOST_FINDINGS).enumerate().map(row).collect();
    if findings.len() > MOST_FINDINGS {
        rows.push(vec![
            String::new(),
            format!("and {} more", findings.len() - MOST_FINDINGS),
            String::new(),
            String::new(),
        ]);
    }
    rows
}

fn totals(analysis: &Analysis, kernels: &[KernelReport], accepted: usize) -> String {
    let tally = |severity: Severity| {
        let number = analysis.findings().filter(|finding| finding.severity == severity).count();
        (number > 0).then(|| count(number, severity.name()))
    };
    let found: Vec<_> = [Severity::Error, Severity::Warning, Severity::Hint].into_iter().filter_map(tally).collect();
    let found = match (found.is_empty(), accepted) {
        (true, 0) => "no findings".to_owned(),
        (true, _) => format!("no new findings ({accepted} in the baseline)"),
        (false, 0) => found.join(", "),
        (false, _) => format!("{} ({accepted} more in the baseline)", found.join(", ")),
    };
    let files = analysis.files.iter().filter(|file| file.error.is_none());
    let gpus: BTreeSet<_> = files.clone().map(|file| file.config.gpu.name.as_str()).collect();
    if gpus.is_empty() {
        return if analysis.files.is_empty() { "No CUDA, HIP or PTX code was found.\n".into() } else { String::new() };
    }
    let (kernels, files) = (count(distinct(kernels.iter()), "kernel"), count(files.count(), "file"));
    format!("Checked {kernels} in {files} for {}: {BOLD}{found}{BOLD:#}.\n", Vec::from_iter(gpus).join(", "))
}

fn distinct<'a>(kernels: impl Iterator<Item = &'a KernelReport<'a>>) -> usize {
    kernels.map(|kernel| (kernel.run.name.key(), kernel.name)).collect::<BTreeSet<_>>().len()
}

/// Silence must not be mistaken for a clean result.
fn gaps(kernels: &[KernelReport]) -> String {
    let mut text = String::new();
    let accesses = kernels.iter().flat_map(|kernel| &kernel.accesses).filter(|access| access.space != "local");
    let mut reasons = BTreeMap::new();
    for access in accesses {
        let reason: &mut Option<&str> = reasons.entry((access.site.key(), access.kind)).or_default();
        *reason = reason.or(access.unknown);
    }
    let unknown: Vec<_> = reasons.values().flatten().copied().collect();
    if !unknown.is_empty() {
        writeln!(text, "The cost of {} of {} is unknown:", unknown.len(), count(reasons.len(), "access")).ok();
        text += &commonest(unknown.into_iter());
    }
    let partial = distinct(kernels.iter().filter(|kernel| !kernel.skipped.is_empty()));
    if partial > 0 {
        writeln!(text, "Parts of {} were not understood:", count(partial, "kernel")).ok();
        let skipped: BTreeSet<_> = kernels.iter().flat_map(|kernel| &kernel.skipped).collect();
        text += &commonest(skipped.into_iter().map(|skipped| &*skipped.reason));
    }
    let omitted: BTreeMap<_, _> =
        kernels.iter().map(|kernel| ((kernel.run.name.key(), kernel.name), kernel.variants_not_analysed)).collect();
    if let sum @ 1.. = omitted.values().sum::<usize>() {
        let (variants, kernels) =
            (count(sum, "more variant"), count(omitted.values().filter(|&&more| more > 0).count(), "kernel"));
        writeln!(text, "Not analysed: {variants} of {}, past the limit --max-variants.", kernels).ok();
    }
    if kernels.iter().any(|kernel| cards::kernel::is_hip_on_default_gpu(kernel.run)) {
        writeln!(text, "These figures are NVIDIA's; --gpu gfx90a, gfx942 or gfx1100 gives AMD's for HIP code.").ok();
    }
    let is_lost = |run: &&Run| {
        run.launch.is_none()
            && run.config.stands_alone()
            && run.name.path().extension().is_some_and(|ending| ending == "cuh" || ending == "h")
    };
    if let Some(run) = kernels.iter().map(|kernel| kernel.run).find(is_lost) {
        let folder = paths::display(run.config.root());
        writeln!(
            text,
            "Launches were looked for only in {folder}; an empty warplens.toml marks a project's top folder."
        )
        .ok();
    }
    let guessed = distinct(kernels.iter().filter(|kernel| kernel.block.source == "assumed"));
    if guessed > 0 {
        writeln!(
            text,
            "The block size of {} is a guess; `// warplens: block(X, Y)` above a kernel gives it.",
            count(guessed, "kernel")
        )
        .ok();
    }
    text
}

fn commonest<'a>(reasons: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
    let others: usize = counts.iter().skip(MOST_REASONS).map(|(_, number)| number).sum();
    counts.truncate(MOST_REASONS);
    counts.extend((others > 0).then_some(("other reasons, which `warplens report` lists", others)));
    counts.iter().map(|(reason, number)| format!("{number:>6}  {}\n", super::printable(reason))).collect()
}

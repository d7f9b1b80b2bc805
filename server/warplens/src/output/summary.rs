//! The end of `check`'s text: what to change first, and what was not analysed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use warplens_base::Severity;
use warplens_engine::{Analysis, Diagnostic};

use super::listing::Listing;
use super::{BOLD, count, gaps, printable, table};
use crate::cards;

const MOST_ROWS: usize = 20;

pub fn render(analysis: &Analysis, listing: &Listing, totals: &str, with_fixes: bool) -> String {
    let rankings: String = cards::configurations::all(analysis).iter().map(|card| card.terminal() + "\n").collect();
    let mut text =
        costliest(listing) + &rankings + totals + &rest(&listing.rest) + &gaps::render(analysis, listing.notices.len());
    let fixable = analysis.findings().filter(|finding| finding.possible_fixes().next().is_some()).count();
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
fn costliest(listing: &Listing) -> String {
    let mut findings = listing.findings.clone();
    if findings.len() < 3 {
        return String::new();
    }
    findings.sort_by(|a, b| a.costliest_first(b));
    let row = |finding: &&Diagnostic| {
        let place = gaps::file_and_line(&finding.site);
        let rule = format!("{}[{}]", finding.severity.name(), finding.rule.name());
        let kernel = cards::excerpt(finding.instance().unwrap_or_default(), 40);
        vec![rule, kernel, place, cards::time::saving(finding).unwrap_or_default()]
    };
    let rows: Vec<_> = findings.iter().take(MOST_ROWS).map(row).collect();
    table(&["change first", "kernel", "at", "saves about"], &rows, 3) + "\n"
}

/// The findings that are not shown, counted by rule.
fn rest(findings: &[&Diagnostic]) -> String {
    let line = |same: &[&Diagnostic]| {
        let mut tallies = BTreeMap::new();
        same.iter().for_each(|finding| *tallies.entry(finding.rule.name()).or_insert(0) += 1);
        let mut tallies = Vec::from_iter(tallies);
        tallies.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
        let tallies: Vec<_> = tallies.iter().map(|(rule, number)| format!("{number} {rule}")).collect();
        let text = format!("Not shown: {}: {}.", count(same.len(), same[0].severity.name()), tallies.join(", "));
        cards::wrap(&text, 100).join("\n  ") + "\n"
    };
    let lines: String = findings.chunk_by(|a, b| a.severity == b.severity).map(line).collect();
    if lines.is_empty() { lines } else { lines + "`--top N`, `--rule RULE` and `--format concise` show them.\n" }
}

pub fn totals(analysis: &Analysis, accepted: usize) -> String {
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
    let files = analysis
        .files
        .iter()
        .filter(|file| file.error.is_none() || !file.functions().is_empty() || !analysis.groups(&file.path).is_empty())
        .count();
    let (own, all) = (gaps::kernels(gaps::listed(analysis)), gaps::kernels(analysis.runs.iter().map(|run| &**run)));
    let gpus: BTreeSet<_> = analysis.runs.iter().map(|run| printable(&run.gpu().name)).collect();
    let (gpus, in_files) = (Vec::from_iter(gpus).join(", "), count(files, "file"));
    let functions = count(analysis.function_count(), "function");
    let in_files = if all > 0 && analysis.function_count() > 0 {
        format!("{in_files}, with {functions} in assembly,")
    } else {
        in_files
    };
    match analysis.why_no_kernels() {
        None if all == 0 && analysis.function_count() > 0 => {
            format!("Checked {functions} in {in_files}: {BOLD}{found}{BOLD:#}.\n")
        }
        Some(why) if files == 0 => format!("Nothing was checked: {why}.\n"),
        Some(why) if analysis.findings().next().is_none() => format!("No kernel was checked in {in_files}: {why}.\n"),
        Some(why) => format!("No kernel was checked in {in_files}: {why}. Host code has {BOLD}{found}{BOLD:#}.\n"),
        None if all == 0 => String::new(),
        None if own == 0 => {
            let kernels = count(all, "kernel");
            format!("Checked {in_files} through {kernels} defined elsewhere, for {gpus}: {BOLD}{found}{BOLD:#}.\n")
        }
        None => format!("Checked {} in {in_files} for {gpus}: {BOLD}{found}{BOLD:#}.\n", count(own, "kernel")),
    }
}

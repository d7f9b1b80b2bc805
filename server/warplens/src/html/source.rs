//! The annotated source: each access's cost beside its line, and each finding under it.

use std::collections::{BTreeMap, BTreeSet};

use warplens_engine::report::AccessReport;
use warplens_engine::vfs::Site;
use warplens_engine::{Diagnostic, FileAnalysis, paths};
use warplens_warp::Space;

use super::markup::{Html, html};
use super::note::{self, Within};
use super::page::{Kernel, Page};
use crate::cards::{self, access};

/// Lines shown around a kernel, launch, access or finding.
const CONTEXT: u32 = 3;
/// In pixels. A browser takes it for a file that it has not laid out yet.
const LINE_HEIGHT: usize = 22;

/// What stands on and beside a line that links lead to.
#[derive(Default)]
struct Line<'a> {
    /// By column, each where it costs most.
    costs: BTreeMap<(usize, &'a str), (&'a AccessReport<'a>, &'a Kernel<'a>)>,
    /// The most pressing of the kernels that are named here.
    kernel: Option<&'a Kernel<'a>>,
    findings: Vec<&'a Diagnostic>,
}

/// Nothing for a file with no kernels, accesses or findings. Host code far from those is left out.
pub fn section(index: usize, file: &FileAnalysis, page: &Page) -> Option<Html> {
    let source = file.source.as_ref()?;
    let (mut lines, mut shown) = (BTreeMap::<u32, Line>::new(), BTreeSet::new());
    let mut show = |site: &Site| {
        if site.is_in(&file.path) {
            let last = (source.line_of(site.range.end) + 1 + CONTEXT).min(source.line_count());
            shown.extend(site.line().saturating_sub(CONTEXT).max(1)..=last);
        }
    };
    let related = page.findings.iter().flat_map(|found| &found.related).map(|(site, _)| site);
    for site in related.filter(|site| site.is_in(&file.path)) {
        show(site);
        lines.entry(site.line()).or_default();
    }
    for found in &file.findings {
        show(&found.site);
        lines.entry(found.site.line()).or_default().findings.push(found);
    }
    for kernel in &page.kernels {
        let run = kernel.report.run;
        kernel.entry.launches().into_iter().chain([&run.whole]).for_each(&mut show);
        if run.name.is_in(&file.path) {
            lines.entry(run.name.line()).or_default().kernel.get_or_insert(kernel);
        }
        let is_listed = |each: &&AccessReport| each.site.is_in(&file.path) && each.facts.space != Space::Local;
        for each in kernel.report.accesses.iter().filter(is_listed) {
            show(&each.site);
            let costs = &mut lines.entry(each.site.line()).or_default().costs;
            let worst = costs.entry((each.site.range.start, each.kind)).or_insert((each, kernel));
            if access::waste(each.facts) > access::waste(worst.0.facts) {
                *worst = (each, kernel);
            }
        }
    }
    let row = |&number: &u32| {
        let gap = (number > 1 && !shown.contains(&(number - 1))).then(|| Html::fixed("<hr>"));
        let text = source.line(number - 1);
        let Some(line) = lines.get(&number) else {
            return html!("{}<div><i>{}</i><code>{}</code></div>\n", gap, number, text);
        };
        let card = line.kernel.map(|kernel| html!("<a href='#kernel-{}'>details</a>", kernel.number));
        let badges: Html =
            card.into_iter().chain(line.costs.values().map(|&(each, kernel)| badge(each, kernel))).collect();
        html!(
            "{}<div id='line-{}-{}'><i>{}</i><code>{}</code>{}</div>{}\n",
            gap,
            index,
            number,
            number,
            marked(text, source.line_range(number - 1).start, &line.findings),
            (!badges.is_empty()).then(|| html!("<p>{}</p>", badges)),
            line.findings.iter().map(|found| note::render(found, page, Within::Source)).collect::<Html>(),
        )
    };
    (!shown.is_empty()).then(|| {
        html!(
            "<section class='source' style='--height:{}px'><h2><code>{}</code></h2>{}</section>\n",
            LINE_HEIGHT * shown.len(),
            paths::display(&file.path),
            shown.iter().map(row).collect::<Html>()
        )
    })
}

/// A line that starts at the offset `start`, with the text of its findings marked.
fn marked(line: &str, start: usize, findings: &[&Diagnostic]) -> Html {
    let is_marked = |at: usize| findings.iter().any(|found| found.site.range.contains(&(start + at)));
    let characters: Vec<(bool, char)> = line.char_indices().map(|(at, c)| (is_marked(at), c)).collect();
    let piece = |run: &[(bool, char)]| {
        let text: String = run.iter().map(|each| each.1).collect();
        if run[0].0 { html!("<mark>{}</mark>", text) } else { html!("{}", text) }
    };
    characters.chunk_by(|a, b| a.0 == b.0).map(piece).collect()
}

fn badge(report: &AccessReport, kernel: &Kernel) -> Html {
    let cost =
        report.per_request.map(|cost| cards::amount(cost, access::unit(report.facts.space, kernel.report.run.gpu())));
    let words =
        format!("{} {}: {}", report.kind, cards::excerpt(report.array, 16), cost.as_deref().unwrap_or("unknown"));
    let picture = kernel.pictures().find(|(own, _)| (own.site.key(), own.kind) == (report.site.key(), report.kind));
    match (picture, report.unknown) {
        (Some((_, id)), _) => {
            html!(
                "<a{} href='#{}'>{}</a>",
                access::is_wasteful(report.facts).then(|| Html::fixed(" class='wasteful'")),
                id,
                words
            )
        }
        (None, Some(reason)) => html!("<span title='{}'>{}</span>", reason, words),
        (None, None) => html!("<span>{}</span>", words),
    }
}

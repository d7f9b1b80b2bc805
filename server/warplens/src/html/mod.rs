//! The report as one page that loads nothing. Its script only sorts and filters the lists.

mod cards;
mod curves;
mod kernel;
mod lanes;
mod lists;
mod markup;
mod note;
mod page;
mod plot;
mod roofline;
mod source;

use std::collections::HashSet;

use warplens_base::Severity;
use warplens_engine::vfs::OutputKind;
use warplens_engine::{Analysis, FileAnalysis, Gap, GapKind, paths};
use warplens_gpu::Gpu;
use warplens_warp::Space;

use crate::cards::occupancy::gpu_name;
use crate::output::{self, count};
use markup::{Figures, Html, html, with_code};
use page::Page;

pub const KIND: OutputKind = OutputKind { name: "a report from warplens", recognises: is_report };

/// The digest of `page.js`, which alone may run. A browser's console gives the new one after an edit.
const SCRIPT_DIGEST: &str = "sha256-Qaafy7leDp0W11RgyGT5Ox97d5Qo0Kx/V/WCddTr8/s=";

fn is_report(text: &str) -> bool {
    text.starts_with("<!doctype html>") && text.contains("<footer>Worked out from the code by warplens ")
}

pub fn render(analysis: &Analysis) -> String {
    let page = Page::new(analysis);
    let mut gpus: Vec<&Gpu> = page.kernels.iter().map(|kernel| kernel.report.run.gpu()).collect();
    gpus.sort_by_key(|gpu| &gpu.id);
    gpus.dedup();

    let mut figures = Figures::default();
    let sections: Html = page.kernels.iter().map(|kernel| kernel::section(kernel, &page, &mut figures)).collect();
    let sources = analysis.files.iter().enumerate().filter_map(|(index, file)| source::section(index, file, &page));
    let mut parts = vec![
        ("findings", "Findings", lists::findings(&page)),
        ("kernels", "Kernels", lists::kernels(&page)),
        ("roofline", "Roofline", gpus.iter().filter_map(|gpu| roofline::figure_for(gpu, &page.kernels)).collect()),
        ("details", "Details", sections),
        (
            "others",
            if analysis.function_count() > 0 { "Functions" } else { "Configurations" },
            cards::sections(analysis),
        ),
        ("source", "Source", sources.collect()),
    ];
    parts.retain(|part| !part.2.is_empty());
    let errors: Html =
        analysis.errors().map(|error| html!("<p class='note error'>{}</p>", error.to_string())).collect();
    let page = html!(
        "<!doctype html>\n<html lang='en'><head><meta charset='utf-8'>\
         <meta name='viewport' content='width=device-width, initial-scale=1'>\
         <meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'; script-src '{}'\">\
         <title>warplens: {}</title><style>\n{}</style></head>\n\
         <body><header><h1>warplens: {}</h1><p>{}</p></header><nav>{}</nav>\n<main>{}{}{}</main>\n\
         <footer>Worked out from the code by warplens {}, with no GPU. A time is a prediction unless it says measured.</footer>\
         {}<script>{}</script></body></html>\n",
        Html::fixed(SCRIPT_DIGEST),
        subject(&analysis.files),
        Html::fixed(include_str!("page.css")),
        subject(&analysis.files),
        summary(&page, &gpus),
        parts.iter().map(|(id, name, _)| html!("<a href='#{}'>{}</a>", id, name)).collect::<Html>(),
        errors,
        not_analysed(analysis),
        parts.iter().map(|(id, _, body)| html!("<div id='{}'>{}</div>\n", id, body)).collect::<Html>(),
        env!("CARGO_PKG_VERSION"),
        figures.definitions(),
        Html::fixed(include_str!("page.js")),
    );
    page.into_string()
}

fn subject(files: &[FileAnalysis]) -> String {
    match files {
        [only] => paths::display(&only.path),
        _ => count(files.len(), "file"),
    }
}

fn summary(page: &Page, gpus: &[&Gpu]) -> String {
    if let (true, functions @ 1..) = (page.kernels.is_empty(), page.analysis.function_count()) {
        return format!("{} in assembly: {}.", count(functions, "function"), count(page.findings.len(), "finding"));
    } else if page.kernels.is_empty() {
        let why = page.analysis.why_no_kernels().unwrap_or("none is defined in these files");
        return format!("No kernels were found: {why}.");
    }
    let names: Vec<_> = gpus.iter().map(|gpu| gpu_name(gpu)).collect();
    let of = |severity: Severity| {
        count(page.findings.iter().filter(|found| found.severity == severity).count(), severity.name())
    };
    let [errors, warnings, hints] = [Severity::Error, Severity::Warning, Severity::Hint].map(of);
    let accesses = page.kernels.iter().flat_map(|kernel| &kernel.report.accesses);
    let unknown = accesses.filter(|access| access.unknown.is_some() && access.facts.space != Space::Local);
    let unknown = unknown.map(|access| access.site.key()).collect::<HashSet<_>>().len();
    let unknown =
        if unknown > 0 { format!(" The cost of {} is unknown.", count(unknown, "access")) } else { String::new() };
    format!(
        "{} on {}: {errors}, {warnings}, {hints}.{unknown}",
        count(output::gaps::kernels(page.kernels.iter().map(|kernel| kernel.report.run)), "kernel"),
        names.join(" and ")
    )
}

/// Notices and skipped code. Unknown costs and guessed blocks are marked on their kernels.
fn not_analysed(analysis: &Analysis) -> Option<Html> {
    let mut gaps = analysis.gaps();
    gaps.retain(|gap| gap.kind < GapKind::UnknownCost);
    let line = |gap: &Gap| html!("<li>{}: {}\n", output::gaps::place(&gap.site), with_code(&gap.message()));
    let (places, lines) = (count(gaps.len(), "place"), gaps.iter().map(line).collect::<Html>());
    (!gaps.is_empty()).then(|| {
        html!("<details class='note'><summary>Not fully analysed: {}</summary><ul>{}</ul></details>\n", places, lines)
    })
}

//! A finding in full, with links to every other part of the page that tells of it.

use warplens_engine::Diagnostic;

use super::markup::{Html, html, with_code};
use super::page::Page;
use crate::output::gaps::file_and_line;

/// The part of the page that a note stands in, and so needs no link to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Within {
    Kernel,
    Source,
}

pub fn render(finding: &Diagnostic, page: &Page, within: Within) -> Html {
    let (severity, kernel) = (finding.severity.name(), page.kernel_of(finding));
    let given = |text: &str| (!text.is_empty()).then(|| with_code(text));

    let related = finding.related.iter().filter(|_| within == Within::Source);
    let links = [
        (within == Within::Kernel).then(|| page.link(&finding.site, &file_and_line(&finding.site))),
        kernel.filter(|_| within == Within::Source).map(|kernel| kernel.link()),
        lanes(finding, page),
        page.rank_of(finding).map(|rank| html!("<a href='#finding-{}'>no. {} in the list</a>", rank, rank)),
    ];
    html!(
        "<p class='note {}'><b>{}[{}]</b> {}{}{}{}<span class='links'>{}</span></p>",
        severity,
        severity,
        finding.rule.name(),
        with_code(&finding.message),
        given(&finding.impact).map(|impact| html!(" ({})", impact)),
        related
            .map(|(site, words)| html!("<br>{}: {}", page.link(site, &file_and_line(site)), with_code(words)))
            .collect::<Html>(),
        given(&finding.suggestion).map(|help| html!("<br><i>help:</i> {}", help)),
        links.into_iter().flatten().collect::<Html>(),
    )
}

pub fn lanes(finding: &Diagnostic, page: &Page) -> Option<Html> {
    Some(html!("<a href='#{}'>lanes</a>", page.kernel_of(finding)?.picture_at(&finding.site)?))
}

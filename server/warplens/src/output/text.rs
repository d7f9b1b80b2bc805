//! Findings as a compiler prints them, with their source.

use annotate_snippets::{Annotation, AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use warplens_base::Severity;
use warplens_engine::vfs::{Columns, Site};
use warplens_engine::{Diagnostic, Notice, paths};

use super::listing::Listing;
use super::{gaps, printable};

/// A longer line is generated code, and is not quoted.
const LONGEST_LINE: usize = 2000;

pub fn render(listing: &Listing) -> String {
    let renderer = Renderer::styled();
    let groups = listing.findings.iter().copied().map(finding).chain(listing.notices.iter().copied().map(notice));
    groups.map(|group| renderer.render(&[group]) + "\n\n").collect()
}

/// `path:line:column: severity[rule]: message`, as editors' error lists read it.
pub fn concise(listing: &Listing) -> String {
    let line = |finding: &&Diagnostic| {
        let (place, column) = (gaps::place(&finding.site), finding.site.start(Columns::Characters).column + 1);
        let impact = if finding.impact.is_empty() { String::new() } else { format!(" ({})", finding.impact) };
        let fixes: String = finding.offers.fixes.iter().map(|fix| format!(" [--fix {}]", fix.id)).collect();
        let (severity, rule) = (finding.severity.name(), finding.rule.name());
        printable(&format!("{place}:{column}: {severity}[{rule}]: {}{impact}{fixes}", finding.message)) + "\n"
    };
    listing.findings.iter().map(line).collect()
}

fn finding(finding: &Diagnostic) -> Group<'_> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Hint => Level::INFO.with_name("hint"),
    };
    let mut marks = vec![(&finding.site, AnnotationKind::Primary, finding.impact.as_str())];
    marks.extend(finding.related.iter().map(|(site, message)| (site, AnnotationKind::Context, message.as_str())));
    let suggestion = Some(&finding.suggestion).filter(|text| !text.is_empty());
    let footer = |name, text: String| Level::HELP.with_name(name).message(printable(&text));
    let fixes =
        finding.offers.fixes.iter().map(|fix| footer("fix", format!("{} (warplens fix --fix {})", fix.title, fix.id)));
    let refusals = finding.offers.refusals.iter().map(|no| footer("no fix", format!("{}: {}", no.id, no.reason)));
    (level.primary_title(printable(&finding.message)).id(finding.rule.name()))
        .elements(snippets(marks))
        .elements(suggestion.map(|text| footer("help", text.clone())))
        .elements(fixes.chain(refusals))
}

fn notice(notice: &Notice) -> Group<'_> {
    Level::NOTE.primary_title(printable(&notice.message)).elements(snippets(vec![(
        &notice.site,
        AnnotationKind::Primary,
        "",
    )]))
}

type Mark<'a> = (&'a Site, AnnotationKind, &'a str);

/// One excerpt for each file, in the order that the marks first name them.
fn snippets(mut marks: Vec<Mark<'_>>) -> Vec<Element<'_>> {
    let mut snippets = Vec::new();
    while let Some(&(first, ..)) = marks.first() {
        let own: Vec<_> = marks.extract_if(.., |(site, ..)| site.is_in(first.path())).collect();
        snippets.push(if own.iter().any(|(site, ..)| site.source.line(site.line() - 1).len() > LONGEST_LINE) {
            let column = first.start(Columns::Characters).column as usize + 1;
            Origin::path(printable(&paths::display(first.path())))
                .line(first.line() as usize)
                .char_column(column)
                .into()
        } else {
            snippet(&own).into()
        });
    }
    snippets
}

/// The renderer's time grows with its text, so lines far from any mark are passed empty; it folds them away.
fn snippet<'a>(marks: &[Mark<'a>]) -> Snippet<'a, Annotation<'a>> {
    let source = &marks[0].0.source;
    let lines: Vec<_> = marks.iter().map(|(site, ..)| site.line() - 1).collect();
    let (first, last) = lines.iter().fold((u32::MAX, 0), |(first, last), &line| (first.min(line), last.max(line)));
    let (mut text, mut annotations) = (String::new(), Vec::new());
    for line in first..=last {
        if lines.iter().any(|marked| marked.abs_diff(line) <= 2) && source.line(line).len() <= LONGEST_LINE {
            let range = source.line_range(line);
            let shift = |offset: usize| text.len() + offset.min(range.end).saturating_sub(range.start);
            for (&(site, kind, label), _) in marks.iter().zip(&lines).filter(|(_, marked)| **marked == line) {
                let label = Some(printable(label)).filter(|label| !label.is_empty());
                annotations.push(kind.span(shift(site.range.start)..shift(site.range.end)).label(label));
            }
            text.push_str(&source.text[range]);
        }
        text.push('\n');
    }
    Snippet::source(text)
        .line_start(first as usize + 1)
        .path(printable(&paths::display(&source.path)))
        .annotations(annotations)
}

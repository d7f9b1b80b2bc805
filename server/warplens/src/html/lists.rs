//! The ranked lists of findings and of kernels. `page.js` sorts by a cell's `data-order`, or else by its text.

use std::collections::BTreeSet;

use warplens_base::Severity;
use warplens_engine::report::dimensions;
use warplens_engine::{Diagnostic, paths};

use super::markup::{Html, html, with_code};
use super::note;
use super::page::{Kernel, Page};
use crate::cards::{figure, time};
use crate::output::gaps::file_and_line;

/// A column's class and heading.
type Column = (&'static str, &'static str);

pub fn findings(page: &Page) -> Html {
    let row = |(finding, rank): (&&Diagnostic, usize)| {
        let (severity, rule) = (finding.severity.name(), finding.rule.name());
        let kernel = page.kernel_of(finding).map(Kernel::link);
        html!(
            "<tr id='finding-{}' class='{}' data-severity='{}' data-rule='{}' data-path='{}'>{}\
             <td class='what' data-order='{}'><b>{}[{}]</b> {}<td class='where'>{}<span class='links'>{}{}</span>{}</tr>\n",
            rank,
            severity,
            severity,
            rule,
            paths::display(finding.site.path()),
            rank_cell(rank),
            rule,
            severity,
            rule,
            with_code(&finding.message),
            kernel,
            page.link(&finding.site, &file_and_line(&finding.site)),
            note::lanes(finding, page),
            figure_cell("saves", finding.saves.map(|_| finding.urgency()), time::saving(finding)),
        )
    };
    let present = |severity: &Severity| page.findings.iter().any(|finding| finding.severity == *severity);
    let severities =
        [Severity::Error, Severity::Warning, Severity::Hint].into_iter().filter(present).map(Severity::name);
    let rules: BTreeSet<_> = page.findings.iter().map(|finding| finding.rule.name()).collect();
    let choices = html!("{}{}", choice("severity", "All severities", severities), choice("rule", "All rules", rules));
    let columns = [("rank", "No."), ("what", "Finding"), ("where", "Where"), ("saves figure", "Saves about")];
    list("What to change first", choices, &columns, page.findings.iter().zip(1..).map(row).collect())
}

pub fn kernels(page: &Page) -> Html {
    let is_profiled = page.kernels.iter().any(|kernel| kernel.report.measured.is_some());
    let row = |kernel: &Kernel| {
        let (report, block) = (&kernel.report, kernel.report.run.facts().block);
        let timed =
            |class, microseconds: Option<f64>| figure_cell(class, microseconds, microseconds.map(time::duration));
        let about = if report.run.measured().is_some() { "" } else { "~" };
        let guess = if block.is_guess() { "?" } else { "" };
        let assumes = report.time.as_ref().is_some_and(|time| !time.assumes.is_empty());
        let predicted = report.time.as_ref().map(|time| time.microseconds);
        let cells = [
            is_profiled.then(|| timed("measured", report.measured.map(|measured| measured.total_microseconds))),
            Some(figure_cell(
                "time",
                predicted,
                predicted.map(|own| time::duration(own) + if assumes { "?" } else { "" }),
            )),
            Some(html!("<td class='limit'>{}", report.time.as_ref().map(|own| time::label(own.time.bottleneck())))),
            Some(figure_cell(
                "occupancy",
                Some(report.occupancy.percent),
                Some(figure(report.occupancy.percent) + "%"),
            )),
            Some(figure_cell(
                "registers",
                Some(report.registers.count.into()),
                Some(format!("{about}{}", report.registers.count)),
            )),
            Some(figure_cell("block", Some(block.threads().into()), Some(dimensions(block.dims) + guess))),
            Some(figure_cell("count", Some(kernel.findings.len() as f64), Some(kernel.findings.len().to_string()))),
        ];
        html!(
            "<tr id='row-{}' class='{}' data-path='{}'>{}<td class='name'>{}{}\n",
            kernel.number,
            kernel.findings.first().map(|finding| finding.severity.name()),
            paths::display(report.run.name.path()),
            rank_cell(kernel.number),
            kernel.link(),
            cells.into_iter().flatten().collect::<Html>(),
        )
    };
    let mut columns = vec![
        ("rank", "No."),
        ("name", "Kernel"),
        ("measured figure", "Measured in all"),
        ("time figure", "Predicted"),
        ("limit", "Limited by"),
        ("occupancy figure", "Occupancy"),
        ("registers figure", "Registers"),
        ("block figure", "Block"),
        ("count figure", "Findings"),
    ];
    columns.retain(|column| is_profiled || !column.0.starts_with("measured"));
    let key = Html::fixed("<span class='key'>A ? marks a guessed block, or a time for assumed sizes.</span>");
    list("Kernels", key, &columns, page.kernels.iter().map(row).collect())
}

/// Nothing if it has no rows.
fn list(heading: &str, tools: Html, columns: &[Column], rows: Html) -> Html {
    if rows.is_empty() {
        return rows;
    }
    let head = |(class, name): &Column| html!("<th class='{}'><button>{}</button>", class, name);
    html!(
        "<section class='list'><h2>{}</h2><div class='tools' hidden>\
         <input type='search' placeholder='Filter by kernel, file or text' aria-label='Filter'>{}</div>\n\
         <table><thead><tr>{}<tbody>\n{}</table><p class='tally' hidden><output></output> <button>Show all</button></p></section>",
        heading,
        tools,
        columns.iter().map(head).collect::<Html>(),
        rows,
    )
}

fn choice<'a>(key: &str, all: &str, values: impl IntoIterator<Item = &'a str>) -> Html {
    let options: Html = values.into_iter().map(|value| html!("<option>{}", value)).collect();
    html!("<select name='{}' aria-label='{}'><option value=''>{}{}</select>", key, key, all, options)
}

fn rank_cell(rank: usize) -> Html {
    html!("<td class='rank'>{}", rank)
}

fn figure_cell(class: &str, order: Option<f64>, text: Option<String>) -> Html {
    html!("<td class='{} figure' data-order='{}'>{}", class, format!("{:.3e}", order.unwrap_or(-1.0)), text)
}

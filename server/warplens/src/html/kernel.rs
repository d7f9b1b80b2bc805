//! A kernel's section: its card, findings, occupancy curves and accesses.

use warplens_engine::paths;
use warplens_engine::report::AccessReport;

use super::markup::{Figures, Html, html, with_code};
use super::note::{self, Within};
use super::page::{Kernel, Page};
use super::{curves, lanes};
use crate::cards::kernel::near;
use crate::cards::{self, Detail, access, excerpt, figure};

/// The wasteful accesses whose pictures are shown from the start.
const MOST_OPEN: usize = 3;

pub fn section(kernel: &Kernel, page: &Page, figures: &mut Figures) -> Html {
    let run = kernel.report.run;
    let mut card = cards::kernel::card(&kernel.entry, page.analysis, Detail::Full);
    cards::kernel::add_others(&mut card, &kernel.folded);
    // The page shows two of the card's parts in its own way.
    let mut heading = "";
    let rows = card.labelled().filter(|(label, _)| {
        heading = if label.is_empty() { heading } else { label };
        !matches!(heading, "accesses" | "findings")
    });
    let bar = |(label, share, time): (&str, f64, &str)| {
        html!("<label>{}<meter value='{}'></meter>{}</label>", label, figure(share), time)
    };
    let row = |(label, text): (&str, &str)| {
        let bars =
            (label == "time").then(|| html!("<div class='units'>{}</div>", card.bars().map(bar).collect::<Html>()));
        html!("{}<dd>{}{}", (!label.is_empty()).then(|| html!("<dt>{}", label)), with_code(text), bars)
    };
    let pictures = kernel.pictures().enumerate();
    let accesses: Html = pictures.map(|(rank, (each, id))| detail(each, &id, rank, kernel, page, figures)).collect();
    html!(
        "<section class='kernel' id='kernel-{}'><h2><code>{}</code></h2>\
         <p class='links'>{}<a href='#row-{}'>no. {} in the list</a></p>\n{}<dl>{}</dl>\n<div class='curves'>{}</div>\n{}</section>\n",
        kernel.number,
        kernel.report.instance,
        page.link(&run.name, &format!("{}:{}", paths::display(run.name.path()), run.name.line())),
        kernel.number,
        kernel.number,
        kernel.findings.iter().map(|found| note::render(found, page, Within::Kernel)).collect::<Html>(),
        rows.map(row).collect::<Html>(),
        curves::render(run, figures),
        accesses,
    )
}

fn detail(report: &AccessReport, id: &str, rank: usize, kernel: &Kernel, page: &Page, figures: &mut Figures) -> Html {
    let (run, is_wasteful) = (kernel.report.run, access::is_wasteful(report.facts));
    html!(
        "<details id='{}' class='access{}'{}><summary><code>{}</code> <span>{} {}</span> <b>{}</b></summary>{}\
         <p class='links'>{}<a href='#kernel-{}'>its kernel</a></p></details>\n",
        id,
        is_wasteful.then_some(" wasteful"),
        (is_wasteful && rank < MOST_OPEN).then_some(" open"),
        excerpt(report.site.text(), 60),
        report.space,
        report.kind,
        with_code(&access::cost_in_brief(report, run.gpu())),
        lanes::picture(report.facts, run.gpu(), figures),
        page.link(&report.site, &near(&report.site, run)),
        kernel.number,
    )
}

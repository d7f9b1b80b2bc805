//! A kernel's section: its card, findings, occupancy curves and accesses.

use std::collections::HashSet;

use warplens_engine::report::AccessReport;
use warplens_engine::{Analysis, Diagnostic, Run, paths};
use warplens_gpu::Step;

use super::markup::{Figures, Html, html};
use super::plot::{Axis, Plot};
use super::{Kernel, lanes, source};
use crate::cards::{self, Detail, access, excerpt, figure};

const CURVE_SIZE: [f64; 2] = [310.0, 170.0];
/// The wasteful accesses whose pictures are shown from the start.
const MOST_OPEN: usize = 3;

pub(super) fn section(kernel: &Kernel, analysis: &Analysis, figures: &mut Figures) -> Html {
    let run = kernel.report.run;
    let card = cards::kernel::card(&kernel.entry, analysis, Detail::Full);
    // The page shows two of the card's parts in its own way.
    let mut heading = "";
    let rows = card.labelled().filter(|(label, _)| {
        heading = if label.is_empty() { heading } else { label };
        !matches!(heading, "accesses" | "findings")
    });
    let bar = |(label, share, time): (&str, f64, &str)| {
        html!(
            "<span>{}</span><meter value='{}' aria-label='{}'></meter><span>{}</span>",
            label,
            figure(share),
            label,
            time
        )
    };
    let row = |(label, text): (&str, &str)| {
        let bars =
            (label == "time").then(|| html!("<div class='units'>{}</div>", card.bars().map(bar).collect::<Html>()));
        html!("{}<dd>{}{}", (!label.is_empty()).then(|| html!("<dt>{}", label)), source::with_code(text), bars)
    };
    let noted = |found: &Diagnostic| source::note(found, Some(source::link(&found.site, run, analysis)));
    let accesses = distinct(&kernel.report.accesses).into_iter().enumerate();
    let accesses: Html = accesses.map(|(rank, each)| detail(each, rank, run, analysis, figures)).collect();
    html!(
        "<section class='kernel' id='kernel-{}'><h2><span class='number'>{}</span> <code>{}</code> <small>{}, {}</small></h2>\n\
         <dl>{}</dl>\n{}<div class='curves'>{}</div>\n{}</section>\n",
        kernel.number,
        kernel.number,
        kernel.report.instance,
        paths::display(run.name.path()),
        source::link(&run.name, run, analysis),
        rows.map(row).collect::<Html>(),
        analysis.findings_of(&kernel.entry).into_iter().map(noted).collect::<Html>(),
        curves(run, figures),
        accesses,
    )
}

/// The costliest first, and a place that is reached in several ways once.
fn distinct<'a>(accesses: &'a [AccessReport<'a>]) -> Vec<&'a AccessReport<'a>> {
    let mut all: Vec<_> = accesses.iter().collect();
    all.sort_by(|a, b| access::waste(b.facts).total_cmp(&access::waste(a.facts)));
    let mut seen = HashSet::new();
    all.retain(|each| seen.insert((each.site.key(), each.kind)));
    all
}

fn detail(report: &AccessReport, rank: usize, run: &Run, analysis: &Analysis, figures: &mut Figures) -> Html {
    let is_wasteful = access::is_wasteful(report.facts);
    html!(
        "<details class='access{}'{}><summary>{} <code>{}</code> <span>{} {}</span> <b>{}</b></summary>{}</details>\n",
        is_wasteful.then_some(" wasteful"),
        (is_wasteful && rank < MOST_OPEN).then_some(" open"),
        source::link(&report.site, run, analysis),
        excerpt(report.site.text(), 60),
        report.space,
        report.kind,
        source::with_code(&access::cost_in_brief(report, run.gpu())),
        lanes::picture(report.facts, run.gpu(), figures)
            .unwrap_or_else(|| Html::fixed("<p>There are no addresses to draw.</p>")),
    )
}

fn curves(run: &Run, figures: &mut Figures) -> Html {
    let (gpu, resources, percent) = (run.gpu(), run.resources(), run.facts().occupancy.percent);
    let words = gpu.words();
    let curves = [
        (format!("threads per {}", words.block), gpu.occupancy_by_threads(&resources), resources.threads, 1.0),
        (format!("{}s per thread", words.register), gpu.occupancy_by_registers(&resources), resources.registers, 1.0),
        (format!("KiB of {}", words.shared), gpu.occupancy_by_shared(&resources), resources.shared(), 1024.0),
    ];
    let draw = |(title, steps, present, unit): (String, Vec<Step>, u32, f64)| {
        let points: Vec<(f64, f64)> =
            steps.iter().map(|step| (f64::from(step.value) / unit, step.occupancy.percent)).collect();
        let (most, present) = (points.last().map_or(1.0, |last| last.0.max(1.0)), f64::from(present) / unit);
        let description = format!("Occupancy by {title}: {}% at {}", figure(percent), figure(present));
        let x = even_axis(title, most, (most / 4.0).log2().round().exp2(), "");
        let plot = Plot { size: CURVE_SIZE, x, y: even_axis("occupancy".into(), 100.0, 25.0, "%") };
        // A value holds back to the one before it.
        let starts = [0.0].into_iter().chain(points.iter().map(|point| point.0));
        let stairs = starts.zip(&points).flat_map(|(start, &(end, percent))| [(start, percent), (end, percent)]);
        let drawing = [plot.frame(), plot.line("curve", stairs), plot.dot("here", (present, percent))];
        figures.draw(drawing.into_iter().collect(), CURVE_SIZE, &description)
    };
    curves.into_iter().map(draw).collect()
}

fn even_axis(title: String, most: f64, step: f64, unit: &str) -> Axis {
    let ticks =
        (0..=(most / step) as u32).map(|index| f64::from(index) * step).map(|at| (at, format!("{}{unit}", figure(at))));
    Axis { title, range: [0.0, most], logarithmic: false, ticks: ticks.collect() }
}

//! Occupancy against each resource, with the kernel's own value, the suggested one, and what limits it.

use warplens_engine::Run;
use warplens_gpu::{Limiter, Step};

use super::markup::{Figures, Html, html};
use super::plot::{Axis, Plot};
use crate::cards::figure;

const SIZE: [f64; 2] = [310.0, 170.0];

struct Curve {
    title: String,
    steps: Vec<Step>,
    present: u32,
    suggested: Option<Step>,
    limiters: &'static [Limiter],
    /// How many of the resource make one on the axis.
    unit: f64,
}

pub fn render(run: &Run, figures: &mut Figures) -> Html {
    let (gpu, resources, occupancy) = (run.gpu(), run.resources(), &run.facts().occupancy);
    let (words, advice) = (gpu.words(), gpu.advice(&resources));
    let curves = [
        Curve {
            title: format!("threads per {}", words.block),
            steps: gpu.occupancy_by_threads(&resources),
            present: resources.threads,
            suggested: advice.threads,
            limiters: &[Limiter::Warps, Limiter::Blocks],
            unit: 1.0,
        },
        Curve {
            title: format!("{}s per thread", words.register),
            steps: gpu.occupancy_by_registers(&resources),
            present: resources.registers,
            suggested: advice.registers,
            limiters: &[Limiter::Registers],
            unit: 1.0,
        },
        Curve {
            title: format!("KiB of {}", words.shared),
            steps: gpu.occupancy_by_shared(&resources),
            present: resources.shared(),
            suggested: advice.shared,
            limiters: &[Limiter::Shared],
            unit: 1024.0,
        },
    ];
    let draw = |curve: Curve| {
        let is_limit = occupancy.percent < 100.0 && curve.limiters.iter().any(|own| occupancy.limited_by.contains(own));
        curve.draw(occupancy.percent, is_limit, figures)
    };
    curves.into_iter().map(draw).collect()
}

impl Curve {
    fn draw(self, percent: f64, is_limit: bool, figures: &mut Figures) -> Html {
        let point = |step: &Step| (f64::from(step.value) / self.unit, step.occupancy.percent);
        let points: Vec<_> = self.steps.iter().map(point).collect();
        let (most, present) =
            (points.last().map_or(1.0, |last| last.0.max(1.0)), (f64::from(self.present) / self.unit, percent));
        let x = Axis::even(self.title.clone(), most, (most / 4.0).log2().round().exp2(), "");
        let plot = Plot { size: SIZE, x, y: Axis::even("occupancy".into(), 100.0, 25.0, "%") };
        // A value holds back to the one before it.
        let starts = [0.0].into_iter().chain(points.iter().map(|point| point.0));
        let stairs = starts.zip(&points).flat_map(|(start, &(end, percent))| [(start, percent), (end, percent)]);
        let suggested = self.suggested.as_ref().map(point);
        let marks = html!(
            "{}{}{}",
            is_limit.then(|| plot.line("limit", [(present.0, 0.0), (present.0, 100.0)])),
            suggested.map(|point| plot.dot("suggested", point, 4.0)),
            plot.dot("here", present, 4.0),
        );
        let said = |(value, percent): (f64, f64)| format!("{}% at {}", figure(percent), figure(value));
        let description = format!("Occupancy by {}", self.title);
        html!(
            "<figure>{}<figcaption><i class='here'></i>{}{}{}</figcaption></figure>",
            figures.draw([plot.frame(), plot.line("curve", stairs), marks], SIZE, &description),
            said(present),
            is_limit.then(|| Html::fixed(", <b>the limit</b>")),
            suggested.map(|point| html!(" <i class='suggested'></i>{}", said(point))),
        )
    }
}

//! The roofline plot, with a point for each kernel at its predicted traffic and time.

use std::ops::Range;

use warplens_gpu::Gpu;

use super::markup::{Html, html};
use super::page::Kernel;
use super::plot::{Axis, Plot};
use crate::cards::occupancy::gpu_name;
use crate::cards::{excerpt, figure};
use crate::output::count;

const SIZE: [f64; 2] = [960.0, 440.0];
const LABEL_HEIGHT: f64 = 13.0;
const LETTER_WIDTH: f64 = 6.8;
/// Kept free past a name's far end, so that it is not taken for another point's.
const CLEARANCE: f64 = 16.0;
const PILE_RADIUS: f64 = 8.0;

/// Its columns and its rows.
type Area = [Range<f64>; 2];

struct Mark<'a> {
    kernel: &'a Kernel<'a>,
    intensity: f64,
    gflops: f64,
}

/// Nothing if the GPU's rates are not known.
pub(super) fn figure_for(gpu: &Gpu, kernels: &[Kernel]) -> Option<Html> {
    let (peak, bandwidth) = (gpu.fp32_gflops?, gpu.bandwidth_gb_s?);
    let own: Vec<&Kernel> = kernels.iter().filter(|kernel| kernel.report.run.gpu() == gpu).collect();
    let marks: Vec<Mark> = own.iter().filter_map(|kernel| Mark::new(kernel)).collect();
    let used = own.iter().flat_map(|kernel| kernel.report.run.facts().workload.operations.iter()).map(|pair| pair.0);
    let peaks = used.filter(|precision| precision.is_float()).filter_map(|each| Some((each, gpu.peak(each)?)));
    let fastest = peaks.filter(|pair| pair.1 > peak).max_by(|a, b| a.1.total_cmp(&b.1));
    let plot = axes(&marks, fastest.map_or(peak, |pair| pair.1), bandwidth);
    // The legend stands in the corner over the slope, where no kernel can be.
    let roof = |class, name: &str, peak: f64, row: f64| {
        let ([left, right], ridge) = (plot.x.range, peak / bandwidth);
        let line = plot.line(class, [(left, left * bandwidth), (ridge, peak), (right, peak)]);
        let (x, y) = (plot.x(left) + 10.0, plot.y(plot.y.range[1]) + 16.0 * row);
        let label = format!("{name}: {} GFLOP/s, ridge at {}", figure(peak), figure(ridge));
        html!(
            "{}<path class='{}' d='M{} {}h28'/><text x='{}' y='{}'>{}</text>",
            line,
            class,
            x,
            y,
            x + 34.0,
            y + 4.0,
            label
        )
    };
    let left_out = Some(own.len() - marks.len()).filter(|&number| number > 0);
    let left_out =
        left_out.map(|number| format!(" Not drawn: {} with no FLOPs or no global traffic.", count(number, "kernel")));
    Some(html!(
        "<figure class='roofline'><h2>Roofline on {}</h2><div class='wide'>\
         <svg viewBox='0 0 {} {}' role='group' aria-label='Roofline'>{}{}{}{}{}</svg></div>\
         <figcaption>The slope is the memory's {} GB/s. Each kernel stands at its predicted DRAM traffic and rate. \
         A number counts the kernels that share a point, which is named after the first in the list. \
         A grey point lies beyond the axes, and is drawn at their edge.{}\
         </figcaption></figure>\n",
        gpu_name(gpu),
        SIZE[0],
        SIZE[1],
        plot.frame(),
        gpu.fp64_gflops.map(|peak| roof("roof double", "FP64", peak, 2.0)),
        roof("roof", "FP32", peak, 1.0),
        fastest.map(|(precision, peak)| roof("roof tensor", precision.name(), peak, 3.0)),
        draw(&marks, &plot),
        figure(bandwidth),
        left_out,
    ))
}

impl<'a> Mark<'a> {
    fn new(kernel: &'a Kernel) -> Option<Mark<'a>> {
        let (time, flops) = (kernel.report.time.as_ref()?, kernel.report.run.facts().workload.operations.flops());
        let mark = Mark { kernel, intensity: flops / time.dram_bytes, gflops: flops / time.microseconds / 1e3 };
        mark.intensity.is_normal().then_some(mark)
    }
}

/// Whole powers of ten around the kernels and the ridge, within reason.
fn axes(marks: &[Mark], peak: f64, bandwidth: f64) -> Plot {
    let intensities = || marks.iter().map(|mark| mark.intensity);
    let left = (intensities().fold(0.2, f64::min) * 0.8).log10().floor().max(-3.0);
    let right = (intensities().fold(5.0 * peak / bandwidth, f64::max) * 1.2).log10().ceil().clamp(left + 1.0, 6.0);
    let bottom =
        marks.iter().map(|mark| (0.8 * mark.gflops).log10()).fold(bandwidth.log10() + left, f64::min).floor().max(-2.0);
    let top = (peak * 2.5).log10().max(bottom + 1.0);
    Plot { size: SIZE, x: Axis::powers("FLOP per byte", left, right), y: Axis::powers("GFLOP/s", bottom, top) }
}

/// Kernels whose points would overlap share one, which stands where the first of them does.
fn draw(marks: &[Mark], plot: &Plot) -> Html {
    let mut piles: Vec<([f64; 2], Vec<&Mark>)> = Vec::new();
    for mark in marks {
        let [x, y] = [plot.x(mark.intensity), plot.y(mark.gflops)];
        match piles.iter_mut().find(|(at, _)| (at[0] - x).hypot(at[1] - y) < 2.0 * PILE_RADIUS) {
            Some((_, pile)) => pile.push(mark),
            None => piles.push(([x, y], vec![mark])),
        }
    }
    let radius = |pile: &[&Mark]| if pile.len() > 1 { PILE_RADIUS } else { 4.5 };
    let around = |(at, pile): &([f64; 2], Vec<&Mark>)| at.map(|middle| middle - radius(pile)..middle + radius(pile));
    let mut taken: Vec<Area> = piles.iter().map(around).collect();
    let one = |([x, y], pile): &([f64; 2], Vec<&Mark>)| {
        let (first, point) = (pile[0], (pile[0].intensity, pile[0].gflops));
        let is_within = |value: f64, axis: &Axis| (axis.range[0]..=axis.range[1]).contains(&value);
        let class = if is_within(point.0, &plot.x) && is_within(point.1, &plot.y) { "solid" } else { "beyond" };
        let line = |mark: &&Mark| {
            let name = excerpt(mark.kernel.report.instance, 60);
            format!("{name}: {} FLOP/byte, about {} GFLOP/s", figure(mark.intensity), figure(mark.gflops))
        };
        // The list of kernels has the same links, so the keyboard passes these by.
        html!(
            "<a href='#kernel-{}' tabindex='-1'><title>{}</title>{}{}{}</a>",
            first.kernel.number,
            pile.iter().map(line).collect::<Vec<_>>().join("\n"),
            plot.dot(class, point, radius(pile)),
            (pile.len() > 1).then(|| html!("<text class='many' x='{}' y='{}'>{}</text>", x, y + 3.5, pile.len())),
            label(&excerpt(first.kernel.report.name, 26), [*x, *y], radius(pile), &mut taken),
        )
    };
    piles.iter().map(one).collect()
}

/// A name stands right beside its point or nowhere, and clear of every other point and name.
fn label(name: &str, [x, y]: [f64; 2], radius: f64, taken: &mut Vec<Area>) -> Option<Html> {
    let (width, gap) = (LETTER_WIDTH * name.chars().count() as f64, radius + 3.0);
    let rows = y - LABEL_HEIGHT / 2.0..y + LABEL_HEIGHT / 2.0;
    let sides = [
        ("name", x + gap, [x + gap..x + gap + width + CLEARANCE, rows.clone()]),
        ("name end", x - gap, [x - gap - width - CLEARANCE..x - gap, rows]),
    ];
    let overlap = |a: &Area, b: &Area| a.iter().zip(b).all(|(a, b)| a.start < b.end && b.start < a.end);
    let is_free =
        |area: &Area| area[0].start > 40.0 && area[0].end < SIZE[0] && !taken.iter().any(|other| overlap(area, other));
    let (class, x, area) = sides.into_iter().find(|side| is_free(&side.2))?;
    taken.push(area);
    Some(html!("<text class='{}' x='{}' y='{}'>{}</text>", class, x, y + 4.0, name))
}

//! The roofline plot, with a point for each kernel at its predicted traffic and time.

use warplens_gpu::Gpu;

use super::Kernel;
use super::markup::{Html, html};
use super::plot::{Axis, Plot};
use crate::cards::occupancy::gpu_name;
use crate::cards::{excerpt, figure};
use crate::output::count;

const SIZE: [f64; 2] = [960.0, 380.0];
const LABEL_HEIGHT: f64 = 13.0;
const LETTER_WIDTH: f64 = 6.8;
const MOST_IN_A_STACK: u32 = 8;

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
    // The legend stands in the corner under the roof, where no kernel can be.
    let roof = |class, name: &str, peak: f64, row: f64| {
        let ([left, right], ridge) = (plot.x.range, peak / bandwidth);
        let line = plot.line(class, [(left, left * bandwidth), (ridge, peak), (right, peak)]);
        let (x, y) = (plot.x(right) - 40.0, plot.y(plot.y.range[0]) - 18.0 * row);
        let label = format!("{name}: {} GFLOP/s, ridge at {}", figure(peak), figure(ridge));
        html!(
            "{}<path class='{}' d='M{} {}h28'/><text class='end' x='{}' y='{}'>{}</text>",
            line,
            class,
            x,
            y,
            x - 8.0,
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
         A hollow point lies beyond the axes, and is drawn at their edge.{}\
         </figcaption></figure>\n",
        gpu_name(gpu),
        SIZE[0],
        SIZE[1],
        plot.frame(),
        gpu.fp64_gflops.map(|peak| roof("roof double", "FP64", peak, 1.0)),
        roof("roof", "FP32", peak, 2.0),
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
    let right = (intensities().fold(5.0 * peak / bandwidth, f64::max) * 1.2).log10().ceil().clamp(left + 1.0, 5.0);
    let tick = |power: i32| (10f64.powi(power), figure(10f64.powi(power)));
    let axis = |title: &str, low: f64, high: f64| Axis {
        title: title.into(),
        range: [low, high].map(|power| 10f64.powf(power)),
        logarithmic: true,
        ticks: (low.ceil() as i32..=high.floor() as i32).map(tick).collect(),
    };
    let (bottom, top) = (
        marks.iter().map(|mark| mark.gflops.log10()).fold(bandwidth.log10() + left, f64::min).floor().max(-1.0),
        (peak * 2.5).log10(),
    );
    Plot { size: SIZE, x: axis("FLOP per byte", left, right), y: axis("GFLOP/s", bottom, top.max(bottom + 1.0)) }
}

fn draw(marks: &[Mark], plot: &Plot) -> Html {
    let mut taken = Vec::new();
    let one = |mark: &Mark| {
        let within = |value: f64, axis: &Axis| value.clamp(axis.range[0], axis.range[1]);
        let point = (within(mark.intensity, &plot.x), within(mark.gflops, &plot.y));
        let name = format!("{} {}", mark.kernel.number, excerpt(mark.kernel.report.name, 22));
        html!(
            "<a href='#kernel-{}'><title>{}: {} FLOP/byte, about {} GFLOP/s</title>{}{}</a>",
            mark.kernel.number,
            mark.kernel.report.instance,
            figure(mark.intensity),
            figure(mark.gflops),
            plot.dot(if point == (mark.intensity, mark.gflops) { "solid" } else { "hollow" }, point),
            label(&name, [plot.x(point.0), plot.y(point.1)], &mut taken),
        )
    };
    marks.iter().map(one).collect()
}

/// Labels stack above a point, or under it near the top. `taken` has the ends and the height of those so far.
fn label(name: &str, point: [f64; 2], taken: &mut Vec<[f64; 3]>) -> Option<Html> {
    let width = LETTER_WIDTH * name.chars().count() as f64;
    let x = (point[0] - 8.0).max(56.0 + width);
    let (first, step) =
        if point[1] < 110.0 { (point[1] + 48.0, LABEL_HEIGHT) } else { (point[1] - 12.0, -LABEL_HEIGHT) };
    let is_free = |y: &f64| {
        taken.iter().all(|&[left, right, at]| (at - y).abs() > LABEL_HEIGHT - 0.5 || x < left || right < x - width)
    };
    let y = (0..MOST_IN_A_STACK).map(|row| first + step * f64::from(row)).find(is_free)?;
    taken.push([x - width, x, y]);
    let leader = html!("<path class='leader' d='M{} {}L{} {}'/>", x + 2.0, y - 4.0, point[0], point[1]);
    Some(html!("{}<text class='end name' x='{}' y='{}'>{}</text>", leader, x, y, name))
}

//! `warplens occupancy`: the calculator.

use std::fmt::Write;

use warplens_gpu::{Gpu, Resources, Step};

use crate::args::{Common, Format};
use crate::cards::{figure, occupancy as words};
use crate::output::{self, BOLD};
use crate::{Outcome, Status};

#[derive(clap::Args)]
pub struct Args {
    /// Threads in a block
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    block: u32,
    /// Registers for each thread (VGPRs on AMD)
    #[arg(long, value_name = "N", default_value_t = 32)]
    registers: u32,
    /// Static shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,
    /// Dynamic shared memory for each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    dynamic_shared: u32,
    /// Scalar registers for each wavefront, on AMD
    #[arg(long, value_name = "N", default_value_t = 0)]
    sgprs: u32,
    /// Blocks in the grid, to show its waves and tail
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    grid: Option<u64>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    let gpu = &common.config_here()?.gpu;
    let resources = Resources {
        threads: args.block,
        registers: args.registers,
        static_shared: args.shared,
        dynamic_shared: args.dynamic_shared,
        scalar_registers: args.sgprs,
        ..Resources::default()
    };
    match args.format {
        Format::Json => output::print_json(&gpu.occupancy(&resources))?,
        Format::Text => output::print(&(summary(gpu, &resources, args.grid) + &charts(gpu, &resources)))?,
    }
    Ok(Status::Clean)
}

fn summary(gpu: &Gpu, resources: &Resources, grid: Option<u64>) -> String {
    let occupancy = gpu.occupancy(resources);
    let mut text =
        format!("Occupancy on {}\n  {BOLD}{}{BOLD:#}\n", words::gpu_name(gpu), words::summary(gpu, &occupancy));
    let broken = gpu.launch_errors([Some(resources.threads.into()), None, None], [None; 3], resources);
    let waves = grid.and_then(|blocks| words::waves(gpu, &occupancy, blocks));
    for line in broken.iter().map(ToString::to_string).chain(waves).chain(words::advice(gpu, resources)) {
        writeln!(text, "  {line}").ok();
    }
    writeln!(text, "\n{BOLD}{}s per {} that each limit allows{BOLD:#}", gpu.words().block, gpu.occupancy_unit()).ok();
    for (limiter, blocks) in gpu.block_limits(resources) {
        let mark = if occupancy.limited_by.contains(&limiter) { "  <- the limit" } else { "" };
        writeln!(text, "  {:<20}{blocks:>4}{mark}", limiter.words(gpu)).ok();
    }
    text
}

fn charts(gpu: &Gpu, resources: &Resources) -> String {
    let words = gpu.words();
    let by_threads = gpu.occupancy_by_threads(resources);
    let usual =
        |threads: u32| threads.is_power_of_two() || (threads / 3).is_power_of_two() && threads.is_multiple_of(3);
    let mut sizes: Vec<_> =
        by_threads.into_iter().filter(|step| usual(step.value) && step.value != resources.threads).collect();
    let here = sizes.partition_point(|step| step.value < resources.threads);
    sizes.insert(here, Step { value: resources.threads, occupancy: gpu.occupancy(resources) });
    [
        chart(&format!("threads per {}", words.block), "", &sizes, resources.threads),
        chart(
            &format!("{}s", words.register),
            "up to ",
            &plateaus(gpu.occupancy_by_registers(resources)),
            resources.registers,
        ),
        chart(
            &format!("bytes of {}", words.shared),
            "up to ",
            &plateaus(gpu.occupancy_by_shared(resources)),
            resources.shared(),
        ),
    ]
    .concat()
}

/// The last value of each run with equal occupancy.
fn plateaus(steps: Vec<Step>) -> Vec<Step> {
    let runs = steps.chunk_by(|a, b| a.occupancy.warps_per_sm == b.occupancy.warps_per_sm);
    runs.filter_map(|run| run.last().cloned()).collect()
}

fn chart(title: &str, prefix: &str, steps: &[Step], present: u32) -> String {
    const WIDTH: f64 = 32.0;
    let here = steps.iter().position(|step| step.value >= present);
    let mut text = format!("\n{BOLD}occupancy by {title}{BOLD:#}\n");
    for (index, step) in steps.iter().enumerate() {
        let bar = "█".repeat((step.occupancy.percent / 100.0 * WIDTH).round() as usize);
        let mark = if here == Some(index) { "  <- here" } else { "" };
        let label = format!("{prefix}{}", step.value);
        writeln!(text, "  {label:>12} {bar:<32} {:>4}%{mark}", figure(step.occupancy.percent)).ok();
    }
    text
}

//! `warplens gpus`: the known GPUs.

use serde::Serialize;
use warplens_gpu::{Architecture, Gpu, Vendor};

use crate::args::{Common, Format};
use crate::output;
use crate::{Outcome, Status};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
pub struct Listed {
    id: String,
    name: String,
    vendor: Vendor,
    arch: String,
    sm_count: Option<u32>,
    fp32_gflops: Option<f64>,
    fp64_gflops: Option<f64>,
    bandwidth_gb_s: Option<f64>,
}

/// The user's own first.
pub fn listed(own: &[Gpu]) -> Vec<Listed> {
    let list = |gpu: &Gpu| Listed {
        id: gpu.id.clone(),
        name: gpu.name.clone(),
        vendor: gpu.vendor,
        arch: gpu.arch.name.clone(),
        sm_count: gpu.sm_count,
        fp32_gflops: gpu.fp32_gflops,
        fp64_gflops: gpu.fp64_gflops,
        bandwidth_gb_s: gpu.bandwidth_gb_s,
    };
    own.iter().chain(Gpu::all()).map(list).collect()
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    // An unknown GPU in the settings is the very reason to ask for this list.
    let gpus = listed(&common.engine(&[]).config_here().own_gpus);
    match args.format {
        Format::Json => output::print_json(&gpus)?,
        Format::Text => output::print(&table(&gpus))?,
    }
    Ok(Status::Clean)
}

fn table(gpus: &[Listed]) -> String {
    let figure = |value: Option<f64>, digits: usize| value.map_or("-".into(), |value| format!("{value:.digits$}"));
    let row = |gpu: &Listed| {
        let tflops = |gflops: Option<f64>| figure(gflops.map(|rate| rate / 1e3), 1);
        let (count, bandwidth) = (figure(gpu.sm_count.map(f64::from), 0), figure(gpu.bandwidth_gb_s, 0));
        vec![
            gpu.id.clone(),
            gpu.name.clone(),
            gpu.arch.clone(),
            count,
            tflops(gpu.fp32_gflops),
            tflops(gpu.fp64_gflops),
            bandwidth,
        ]
    };
    let heads = ["--gpu", "name", "architecture", "SMs or CUs", "FP32 TFLOP/s", "FP64 TFLOP/s", "GB/s"];
    let architectures: Vec<_> = Architecture::all().iter().map(|arch| arch.name.as_str()).collect();
    let lines = architectures.chunks(10).map(|names| format!("  {}\n", names.join(" "))).collect::<String>();
    let rows: Vec<_> = gpus.iter().map(row).collect();
    format!("{}\nAn architecture works too:\n{lines}", output::table(&heads, &rows, 3))
}

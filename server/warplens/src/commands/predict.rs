//! `warplens predict`: each launch's time, its bottleneck and the next step; or a sweep over a kernel's constants.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use serde::Serialize;
use warplens_engine::report::{TimeReport, dimensions};
use warplens_engine::{Analysis, DescribedLaunch, Error, Keep, Progress, Question, Result, Run, paths, threads};
use warplens_gpu::{Cache, Resources};
use warplens_warp::time::Conditions;
use warplens_warp::{Number, Size};

use super::inputs::Inputs;
use super::report::{no_such_kernel, plain_name};
use crate::args::{Common, Format};
use crate::cards::{self, Card, Detail};
use crate::output::progress::Bar;
use crate::{Outcome, Status, output};

/// At about ten milliseconds each, this is several minutes on a laptop.
const MOST_CONFIGURATIONS: usize = 100_000;

#[derive(clap::Args)]
pub struct Args {
    /// The file that defines or launches the kernels; `-` is standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Only this kernel. It may carry template arguments: 'gemm<float, 128>'
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The launch's block, in place of the file's own
    #[arg(long, value_name = "X,Y,Z", value_parser = |text: &str| sides("block", text, 1024))]
    block: Option<[u32; 3]>,
    /// The launch's grid, in place of the file's own
    #[arg(long, value_name = "X,Y,Z", value_parser = |text: &str| sides("grid", text, i32::MAX as u32))]
    grid: Option<[u32; 3]>,
    /// The launch's dynamic shared memory
    #[arg(long, value_name = "BYTES")]
    dynamic_shared: Option<u32>,
    /// The value of a scalar parameter
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = warplens_engine::assumption)]
    arguments: Vec<(String, Number)>,
    /// The most blocks that are resident on a multiprocessor
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    blocks_per_sm: Option<u32>,
    /// Whether the launch's data may already be in L2
    #[arg(long, value_enum, default_value_t)]
    cache: CacheState,
    /// Try each value of a macro or constant, in all combinations, and list them fastest first
    #[arg(long, value_name = "NAME=A,B,...", value_parser = sweep)]
    sweep: Vec<(String, Vec<String>)>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum CacheState {
    /// As a profiler measures: empty caches, and the base clock
    #[default]
    Cold,
    /// As a timing loop does: the last launch's data, and the boost clock
    Warm,
}

#[derive(Serialize)]
struct Prediction<'a> {
    kernel: Arc<str>,
    instance: Arc<str>,
    sweep: BTreeMap<&'a str, &'a str>,
    block: [u32; 3],
    grid: [u64; 3],
    time: TimeReport,
    /// Why the GPU would refuse the launch.
    invalid: Option<String>,
    #[serde(skip)]
    title: String,
    #[serde(skip)]
    gpu: String,
}

fn sides(of: &str, text: &str, most: u32) -> std::result::Result<[u32; 3], String> {
    warplens_engine::sides(of, &text.split([',', 'x']).map(str::trim).collect::<Vec<_>>(), most)
}

fn sweep(text: &str) -> std::result::Result<(String, Vec<String>), String> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let parsed = text.split_once('=').filter(|(name, values)| is_name(name) && !values.contains(['\n', '\r']));
    let parsed = parsed.map(|(name, values)| {
        (name.to_owned(), values.split(',').map(|value| value.trim().to_owned()).collect::<Vec<_>>())
    });
    parsed
        .filter(|(_, values)| values.iter().all(|value| !value.is_empty()))
        .ok_or("expected a name and its values, such as TILE=8,16,32".into())
}

pub fn run(args: &Args, common: &Common) -> Outcome {
    if args.path.is_dir() {
        return Err(Error::in_file(&args.path, "is a folder; `predict` takes one file, and `report` takes more"));
    }
    let mut inputs = Inputs::gather(std::slice::from_ref(&args.path), None, common)?;
    let Some(path) = inputs.files.first().cloned() else { return Ok(Status::Failed) };
    let mut launch = DescribedLaunch::default();
    (launch.block, launch.grid, launch.dynamic_shared) = (args.block, args.grid, args.dynamic_shared);
    launch.arguments = args.arguments.iter().map(|(name, value)| (name.as_str().into(), *value)).collect();
    let template_arguments =
        args.kernel.as_deref().and_then(|name| name.split_once('<')?.1.trim_end().strip_suffix('>'));
    let question = Question { path: &path, kernel: args.kernel.as_deref().map(plain_name), template_arguments, launch };

    let (configurations, bar) = (configurations(&args.sweep)?, Bar::new());
    let answer = |constants: &Vec<_>| {
        let answer =
            inputs.engine.answer(&question, constants).and_then(|analysis| predictions(&analysis, constants, args));
        bar.advance();
        answer
    };
    // The first reads the files for all, and shows any mistake at once.
    let mut all = answer(&configurations[0])?;
    bar.begin("Predicting", configurations.len() - 1);
    all.extend(
        threads::map(true, &configurations[1..], answer).into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten(),
    );
    drop(bar);
    if all.is_empty() {
        let everything = inputs.analyze(None, false, Keep::Findings);
        return Err(args
            .kernel
            .as_ref()
            .map_or_else(|| Error::in_file(&path, "has no kernel"), |name| no_such_kernel(name, &everything)));
    }
    if !args.sweep.is_empty() {
        let key = |own: &Prediction| (own.invalid.is_some(), own.time.time.microseconds().to_bits());
        all.sort_by_key(key);
    }
    match args.format {
        Format::Json => output::print_json(&serde_json::json!({"version": 1, "gpu": all[0].gpu, "predictions": all}))?,
        Format::Text if args.sweep.is_empty() => output::print(&all.iter().map(card).collect::<Vec<_>>().join("\n"))?,
        Format::Text => output::print(&format!("{}\n{}", table(&all), card(&all[0])))?,
    }
    Ok(Status::Clean)
}

/// Every combination of values. With no sweep there is one, which sets nothing.
fn configurations(sweeps: &[(String, Vec<String>)]) -> Result<Vec<Vec<(&str, &str)>>> {
    let count = sweeps.iter().fold(1usize, |count, sweep| count.saturating_mul(sweep.1.len()));
    if count > MOST_CONFIGURATIONS {
        return Err(Error::new(format!("the sweep has {count} combinations, over the limit of {MOST_CONFIGURATIONS}")));
    }
    Ok(sweeps.iter().fold(vec![Vec::new()], |all, (name, values)| {
        all.iter()
            .flat_map(|start| values.iter().map(move |value| [&start[..], &[(&**name, &**value)]].concat()))
            .collect()
    }))
}

fn predictions<'a>(analysis: &Analysis, constants: &[(&'a str, &'a str)], args: &Args) -> Result<Vec<Prediction<'a>>> {
    if let Some(error) = analysis.errors().next() {
        return Err(error.clone());
    }
    let is_parameter = |name: &str| {
        let name = name.split(['.', '[']).next().unwrap_or(name);
        analysis.runs.iter().any(|run| run.kernel.parameters.iter().any(|own| *own.name == *name))
    };
    if let Some((name, _)) = args.arguments.iter().find(|pair| !analysis.runs.is_empty() && !is_parameter(&pair.0)) {
        output::warning(&format!(
            "no kernel has a parameter `{name}`, so it can only stand for a constant that is not defined"
        ));
    }
    let cache = if matches!(args.cache, CacheState::Warm) { Cache::Warm } else { Cache::Cold };
    let (conditions, mut seen) = (Conditions { cache, blocks_per_sm: args.blocks_per_sm }, BTreeSet::new());
    let distinct =
        analysis.runs.iter().filter(|run| seen.insert((run.kernel.instance.clone(), std::ptr::from_ref(run.facts()))));
    let predict = |run: &Arc<Run>| {
        let (gpu, facts) = (run.gpu(), run.facts());
        let unrated = || {
            Error::new(format!(
                "the size or speed of {} is not known, so no time can be predicted; name another with --gpu",
                gpu.name
            ))
        };
        let sides =
            |sides: &Option<[Size; 3]>| [0, 1, 2].map(|axis| u64::try_from(sides.as_ref()?[axis].known()?).ok());
        let (block, grid) = (sides(&run.shape.block), sides(&run.shape.grid));
        let errors = gpu.launch_errors(block, grid, &Resources { registers: 0, ..run.resources() });
        let place = run.launch.as_ref().filter(|_| args.grid.is_none()).map_or(&run.name, |launch| &launch.site);
        Ok(Prediction {
            kernel: run.kernel.name.clone(),
            instance: run.kernel.instance.clone(),
            sweep: constants.iter().copied().collect(),
            block: facts.block.dims,
            grid: [0, 1, 2].map(|axis| grid[axis].unwrap_or(facts.workload.grid[axis] as u64)),
            time: TimeReport::new(run, conditions).ok_or_else(unrated)?,
            invalid: errors.first().map(ToString::to_string),
            title: format!(
                "at {}:{}, on {}",
                paths::display(place.path()),
                place.line(),
                cards::occupancy::gpu_name(gpu)
            ),
            gpu: gpu.id.clone(),
        })
    };
    distinct.map(predict).collect()
}

fn settings(prediction: &Prediction) -> String {
    prediction.sweep.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

fn card(prediction: &Prediction) -> String {
    let mut card = Card::new(&prediction.instance, &prediction.title);
    card.rows("with", (!prediction.sweep.is_empty()).then(|| settings(prediction)));
    card.rows("invalid", prediction.invalid.clone());
    cards::time::add(&mut card, &prediction.time, Detail::Full);
    let grid = dimensions(prediction.grid.map(|side| side.try_into().unwrap_or(u32::MAX)));
    card.row(
        "launch",
        format!(
            "a grid of {grid}, with {} threads in each block, at {} MHz",
            dimensions(prediction.block),
            prediction.time.clock_mhz
        ),
    );
    card.terminal()
}

fn table(all: &[Prediction]) -> String {
    let row = |own: &Prediction| {
        let limit = own
            .invalid
            .as_ref()
            .map_or(own.time.time.bottleneck().name().into(), |why| format!("cannot launch: {why}"));
        let time = if own.invalid.is_some() { String::new() } else { cards::time::duration(own.time.microseconds) };
        vec![settings(own), cards::excerpt(&own.instance, 40), dimensions(own.block), limit, time]
    };
    output::table(&["with", "kernel", "block", "limited by", "time"], &all.iter().map(row).collect::<Vec<_>>(), 4)
}

//! Measures warplens beside clangd and nvcc, where those are on PATH. Memory is read from /proc, so on Linux only.
//!
//! `cargo bench -p warplens [-- typing|languages|memory|check|folder|indexing|real|heavy]`

mod heavy;
mod languages;
mod real;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod typing;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use support::{Editor, Project, tool};

const NAME: &str = "kernels.cu";
/// What can be measured once in a process is the median of this many.
const REPEATS: usize = 5;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let all: [(&str, fn()); 8] = [
        ("typing", typing::measure),
        ("languages", languages::measure),
        ("memory", memory),
        ("check", check),
        ("folder", folder),
        ("indexing", indexing),
        ("real", real::measure),
        ("heavy", heavy::measure),
    ];
    for (name, measure) in all.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("\n{name}");
        measure();
    }
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    1e3 * start.elapsed().as_secs_f64()
}

fn percentile(times: &mut [f64], share: f64) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(share * times.len() as f64) as usize]
}

/// A field of the process's status, such as `VmRSS`.
fn mebibytes(process: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}

/// The time from each key to its diagnostics.
fn press_keys(editor: &mut Editor<'_>, name: &str, cursor: usize, keys: &str) -> Vec<f64> {
    let press = |(offset, key): (usize, char)| {
        milliseconds(|| {
            editor.edit(name, cursor + offset..cursor + offset, &key.to_string());
            editor.diagnostics(name);
        })
    };
    keys.char_indices().map(press).collect()
}

fn memory() {
    let project = Project::new(&[(NAME, &sources::file(5000, 0))]);
    let mut editor = Editor::start(&project);
    editor.open(NAME);
    let cursor = sources::cursor(editor.text(NAME));
    let mut typed = String::new();
    for edit in 1..=10_000 {
        // New text each time, with new names, so that no cache can fill up and stop growing.
        let next = format!(
            " float v{edit} = in[threadIdx.x * {edit}]; sum += v{edit}{}",
            if edit % 3 == 0 { "" } else { ";" }
        );
        editor.edit(NAME, cursor..cursor + typed.len(), &next);
        editor.diagnostics(NAME);
        typed = next;
        if [100, 1000, 5000, 10_000].contains(&edit) {
            println!("after {edit:>6} edits: {:.1} MiB", mebibytes(editor.server.id(), "VmRSS").unwrap_or(f64::NAN));
        }
    }
}

struct Usage {
    milliseconds: f64,
    mebibytes: f64,
    /// Processor time over elapsed time.
    cores: f64,
}

/// The processor time of all the children that have ended, which Linux gives in hundredths of a second.
fn milliseconds_of_children() -> Option<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let fields = stat.rsplit(')').next()?.split_whitespace().skip(13).take(2);
    fields.map(|ticks| Some(10.0 * ticks.parse::<f64>().ok()?)).sum()
}

fn run_once(command: &mut Command) -> Usage {
    let (before, start) = (milliseconds_of_children(), Instant::now());
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    let id = child.id();
    // Looking more often would take a core from what is measured.
    let look = move || mebibytes(id, "VmHWM").inspect(|_| std::thread::sleep(Duration::from_millis(20)));
    let peak = std::thread::spawn(move || std::iter::from_fn(look).last());
    assert!(child.wait().unwrap().success(), "{command:?} failed");
    let (time, peak) = (1e3 * start.elapsed().as_secs_f64(), peak.join().unwrap().unwrap_or(f64::NAN));
    let busy = milliseconds_of_children().zip(before).map_or(f64::NAN, |(after, before)| after - before);
    Usage { milliseconds: time, mebibytes: peak, cores: busy / time }
}

/// The run with the median time.
fn timed(command: &mut Command) -> Usage {
    let mut runs = [(); REPEATS].map(|()| run_once(command));
    runs.sort_by(|a, b| a.milliseconds.total_cmp(&b.milliseconds));
    runs.into_iter().nth(REPEATS / 2).unwrap()
}

fn check() {
    let project = Project::new(&[(NAME, &sources::file(5000, 0))]);
    let own = timed(project.command().args(["check", NAME, "--fail-on", "never"])).milliseconds;
    println!("warplens check, 5,000 lines: {own:.0} ms");
    if let Some(nvcc) = tool("nvcc") {
        let peer = timed(Command::new(nvcc).args(["-w", "-arch=sm_80", "-cubin", NAME]).current_dir(project.path("")));
        println!("nvcc -cubin: {:.0} ms, {:.0} times as long", peer.milliseconds, peer.milliseconds / own);
    }
}

/// One copy of a project beside ten. It is the folder in `WARPLENS_BENCH_FOLDER`, or else 200 files of 200 lines.
fn folder() {
    let measure = |copies: usize| {
        let project = match std::env::var_os("WARPLENS_BENCH_FOLDER") {
            Some(folder) => sources::copies(folder.as_ref(), copies),
            None => sources::workspace(200 * copies),
        };
        let usage = timed(project.command().args(["check", "--fail-on", "never"]));
        println!(
            "{copies:>3} x: {:.0} ms, {:.0} MiB, {:.1} cores busy",
            usage.milliseconds, usage.mebibytes, usage.cores
        );
        usage
    };
    let (small, large) = (measure(1), measure(10));
    let (time, memory) = (large.milliseconds / small.milliseconds, large.mebibytes / small.mebibytes);
    println!("ten times the files: {time:.1} times the time, {memory:.1} times the memory");
}

fn indexing() {
    let project = sources::workspace(0);
    let text = sources::file(200, 0);
    (0..20_000).for_each(|index| project.write(&format!("sample{}/file{index}.cu", index / 10), &text));
    let mut editor = Editor::start_with(&project, json!({"capabilities": {"window": {"workDoneProgress": true}}}));
    let (name, start) = ("sample0/file0.cu", Instant::now());
    editor.open(name);
    editor.wait(|message| message["params"]["value"]["kind"] == "begin");
    editor.diagnostics(name);
    let hover = milliseconds(|| assert!(editor.hover(name, "blur(").contains("occupancy")));
    let answered = start.elapsed();
    editor.wait(|message| message["params"]["value"]["kind"] == "end");
    println!(
        "20,000 files: a hover took {hover:.1} ms at {answered:.0?} after opening; the index was done at {:.0?}",
        start.elapsed()
    );
}

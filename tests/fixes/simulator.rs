//! Runs a CUDA program on the CPU, and compares two versions of it.

use std::process::Command;

use serde_json::Value;

use crate::support::{Project, can_simulate, simulate, tool};

/// Gives each program `IN(type, count)`, and declares the sizes `m`, `n` and `k` of a run.
pub const HEADER: (&str, &str) = ("case.h", include_str!("cases/case.h"));

fn traffic(run: &Value, space: &str) -> f64 {
    let accesses = run["accesses"].as_array().unwrap().iter().filter(|access| access["space"] == space);
    accesses.map(|access| access["requests"].as_f64().unwrap() * access["per_request"].as_f64().unwrap()).sum()
}

/// The fixed file must leave every buffer as the original does, with no fault. Its first run must have less traffic in
/// `space`, where one is given.
pub fn assert_same_results(project: &Project, [original, fixed]: [&str; 2], runs: &[&str], space: Option<&str>) {
    if !can_simulate() {
        return;
    }
    let [before, after] = [original, fixed].map(|name| simulate(&project.path(name), runs));
    let text = project.read(fixed);
    for ((sizes, old), new) in runs.iter().zip(&before).zip(&after) {
        let line = |fault: &Value| fault["line"].as_u64().and_then(|line| text.lines().nth(line as usize - 1));
        let faults: Vec<_> = new["faults"].as_array().unwrap().iter().map(|fault| (fault, line(fault))).collect();
        assert!(faults.is_empty(), "with sizes {sizes}: {faults:?}");
        // Each allocation prints the name of the function that makes it.
        let buffers = old["buffers"].as_array().unwrap().iter().zip(new["buffers"].as_array().unwrap());
        let owners = old["stdout"].as_str().unwrap().lines().zip(buffers);
        let changed: Vec<_> = owners.filter(|(_, (old, new))| old != new).map(|(owner, _)| owner).collect();
        assert!(changed.is_empty(), "with sizes {sizes}, the results of {changed:?} changed:\n{text}");
        assert_eq!(old["stdout"], new["stdout"]);
    }
    if let Some(space) = space {
        assert!(traffic(&after[0], space) < traffic(&before[0], space), "{space} traffic did not fall");
    }
}

pub fn assert_compiles(project: &Project, name: &str) {
    let Some(nvcc) = tool("nvcc") else { return };
    let output =
        Command::new(nvcc).args(["-w", "-ptx", "-arch=sm_80", name]).current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

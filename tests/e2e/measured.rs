//! Predictions against the times in `tests/device`, which were measured on an H100 SXM.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::Project;

fn rows(table: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// A copy of a program of `tests/device`, with what it may include.
fn project(source: &str) -> Project {
    let (project, root) = (Project::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    for name in [source, "tests/device/harness.h", "examples/tensor_cores.cu"] {
        project.write(name, std::fs::read(root.join(name)).unwrap());
    }
    project
}

/// The microseconds of each instance that these files define.
fn predict(project: &Project, files: &[&str]) -> BTreeMap<String, f64> {
    let mut times = BTreeMap::new();
    for file in files {
        let report = project.run(&["predict", file, "--gpu", "h100", "--cache", "warm", "--format", "json"]).json();
        for prediction in report["predictions"].as_array().unwrap() {
            let instance = prediction["instance"].as_str().unwrap().to_owned();
            times.insert(instance, prediction["time"]["microseconds"].as_f64().unwrap());
        }
    }
    times
}

/// How many times too large or too small each prediction is, in rising order.
fn factors(pairs: &[[f64; 2]]) -> Vec<f64> {
    let mut factors: Vec<f64> = pairs.iter().map(|[a, b]| (a / b).max(b / a)).collect();
    factors.sort_by(f64::total_cmp);
    factors
}

#[test]
fn times_are_near_those_measured() {
    for launches in rows(include_str!("../device/times.csv")).chunk_by(|a, b| a["file"] == b["file"]) {
        let source = format!("tests/device/kernels/{}", launches[0]["file"]);
        let predicted = predict(&project(&source), &[&source]);
        let pair = |row: &BTreeMap<String, String>| [predicted[&row["instance"]], row["microseconds"].parse().unwrap()];
        let pairs: Vec<[f64; 2]> = launches.iter().map(pair).collect();
        let factors = factors(&pairs);
        assert!(factors[factors.len() / 2] < 1.3 && factors[factors.len() * 4 / 5] < 2.0, "{source}: {pairs:?}");
    }
}

#[test]
fn fixes_gain_about_what_is_predicted() {
    let mut gains = Vec::new();
    for kernels in rows(include_str!("../device/fixes.csv")).chunk_by(|a, b| a["fix"] == b["fix"]) {
        let (fix, source) = (&*kernels[0]["fix"], format!("tests/device/fixes/{}.cu", kernels[0]["fix"]));
        let (project, files) = (project(&source), [&source, "examples/tensor_cores.cu"]);
        let before = predict(&project, &files);
        project.run(&["fix", "--fix", fix, files[0], files[1], "--gpu", "h100"]);
        let after = predict(&project, &files);
        for row in kernels {
            let [old, new] = ["before_microseconds", "after_microseconds"].map(|at| row[at].parse::<f64>().unwrap());
            let predicted = before[&row["kernel"]] / after[&row["kernel"]];
            // A title promises a gain only where the GPU showed one, and no large gain goes unseen.
            assert!(
                (predicted < 1.3 || old > 1.05 * new) && (predicted > 1.1 || old < 1.5 * new),
                "{predicted}: {row:?}"
            );
            gains.push([predicted, old / new]);
        }
    }
    assert!(factors(&gains)[gains.len() / 2] < 1.25, "{gains:?}");
}

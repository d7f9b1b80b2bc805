//! Checks the files in `cases/` against the marks in their comments.
//!
//! `//! error: RULE`, `//! warning: RULE` and `//! hint: RULE` must be found on their line, and no other error or
//! warning may be found anywhere. `//! found: RULE` is either a warning or a hint, where what it saves is beside the
//! point. `//! no: RULE` forbids a hint too, and `//! says: TEXT` must be in the
//! message or the suggestion of a finding on the line. `//! unchecked` and `//! checked` say whether it is in `skipped`.
//! `//! cost: N` and `//! cost: unknown` give the
//! cost of every access on the line.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Project;

fn check(name: &str, source: &str, options: &[&str]) {
    let report = Project::new(&[(name, source)]).check(&[&[name], options].concat());
    let file = &report["files"][0];
    let label = |finding: &Value| format!("{}: {}", finding["severity"], finding["rule"]).replace('"', "");
    let mut problems = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        let marks: BTreeSet<&str> = text.split("//! ").skip(1).map(str::trim).collect();
        let here = file["findings"].as_array().unwrap().iter().filter(|finding| finding["line"] == line);
        let found: Vec<(String, &Value)> = here.map(|finding| (label(finding), finding)).collect();
        for (label, finding) in &found {
            let forbidden = marks.contains(label.replace("hint:", "no:").as_str()) && label.starts_with("hint");
            let is_marked =
                marks.contains(label.as_str()) || marks.contains(label.replace("warning:", "found:").as_str());
            if forbidden || !label.starts_with("hint") && !is_marked {
                problems.push(format!("{line}: unexpected {label}: {}", finding["message"]));
            }
        }
        let skipped =
            file["kernels"].as_array().unwrap().iter().flat_map(|kernel| kernel["skipped"].as_array().unwrap());
        if marks.contains("unchecked") && !skipped.clone().any(|entry| entry["line"] == line) {
            problems.push(format!("{line}: missing from `skipped`"));
        }
        if marks.contains("checked") && skipped.clone().any(|entry| entry["line"] == line) {
            problems.push(format!("{line}: listed in `skipped`"));
        }
        for text in marks.iter().filter_map(|mark| mark.strip_prefix("says: ")) {
            let says = |finding: &Value| format!("{} {}", finding["message"], finding["suggestion"]).contains(text);
            if !found.iter().any(|pair| says(pair.1)) {
                problems.push(format!("{line}: no finding says {text}"));
            }
        }
        for mark in marks
            .iter()
            .filter(|mark| ["error:", "warning:", "hint:", "found:", "cost:"].iter().any(|k| mark.starts_with(k)))
        {
            let kernels = file["kernels"].as_array().unwrap().iter();
            let accesses =
                kernels.flat_map(|kernel| kernel["accesses"].as_array().unwrap()).filter(|a| a["line"] == line);
            let cost =
                |access: &Value| access["per_request"].as_f64().map_or("unknown".into(), |cost| cost.to_string());
            let costs: BTreeSet<String> = accesses.map(cost).collect();
            match mark.strip_prefix("cost: ") {
                Some(wanted) if costs.iter().eq([wanted]) => {}
                Some(wanted) => problems.push(format!("{line}: costs {costs:?}, not {wanted}")),
                None if found.iter().any(|pair| {
                    [pair.0.clone(), pair.0.replace("warning:", "found:").replace("hint:", "found:")]
                        .contains(&mark.to_string())
                }) => {}
                None => problems.push(format!("{line}: missing {mark}")),
            }
        }
    }
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

macro_rules! cases {
    ($($name:ident $($option:literal)*,)*) => {$(
        #[test]
        fn $name() {
            check("case.cu", include_str!(concat!("cases/", stringify!($name), ".cu")), &[$($option),*]);
        }
    )*};
}

#[test]
fn wgsl() {
    check("case.wgsl", include_str!("cases/shader.wgsl"), &[]);
}

/// In Python the marks follow a `#`.
#[test]
fn numba() {
    check("case.py", include_str!("cases/kernels.py"), &[]);
}

cases! {
    assembly,
    barriers,
    bounds,
    branches,
    carried,
    clusters,
    coalescing,
    collectives,
    control_flow,
    cooperative,
    cute,
    handoffs,
    launches,
    layouts,
    library_parts,
    loops,
    objects,
    pipelines,
    races,
    registers_and_precision,
    shared_and_constant,
    synchronization,
    tensor_maps,
    tensors,
    not_worth_it,
    toolkit,
    tensor_cores,
    textures,
    unknowns,
    skipped_barriers,
    unknown_sizes,
    wavefronts "--gpu" "gfx90a",
}

/// Faults from public bug reports, each beside its cure.
#[test]
fn defects() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/analysis/cases/defects");
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        check("case.cu", &std::fs::read_to_string(path).unwrap(), &[]);
    }
}

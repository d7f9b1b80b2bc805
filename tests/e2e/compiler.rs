//! Registers and spills from the user's compiler.

use serde_json::{Value, json};

use crate::support::{Editor, Project, STRIDED, findings, tool};

/// Keeps `KEPT * N` sums, in at most 32 registers. It compiles only with its definition and its header.
const SUMS: &str = "\
#include <detail/step.h>
template <int N> __global__ void __launch_bounds__(1024, 2) sums(float* a, int n) {
  float kept[KEPT * N] = {};
  for (int k = 0; k < n; ++k)
#pragma unroll
    for (int i = 0; i < KEPT * N; ++i) kept[i] = kept[i] * a[k * STEP + threadIdx.x] + i;
#pragma unroll
  for (int i = 0; i < KEPT * N; ++i) a[i * STEP + threadIdx.x] = kept[i];
}
void run(float* a, int n) { sums<1><<<n, 1024>>>(a, n); sums<32><<<n, 1024>>>(a, n); }
";

fn project() -> Project {
    let header = "constexpr int STEP = 1024;";
    Project::new(&[("src/sums.cu", SUMS), ("lib/detail/step.h", header), ("warplens.toml", "define = ['KEPT=2']")])
}

#[test]
fn each_instantiation_gets_its_own_registers_and_spills() {
    let Some(nvcc) = tool("nvcc") else { return };
    let report = project().check(&["src/sums.cu", "--compiler", nvcc.to_str().unwrap()]);
    let kernels = report["files"][0]["kernels"].as_array().unwrap();
    let of = |instance: &str| &kernels.iter().find(|kernel| kernel["instance"] == instance).unwrap()["registers"];
    let (few, many) = (of("sums<1>"), of("sums<32>"));
    assert_eq!((&few["source"], &few["spill_bytes"]), (&json!("compiler"), &json!(0)));
    assert_eq!((&many["count"], &many["range"]), (&json!(32), &json!([32, 32])));
    assert!(many["spill_bytes"].as_u64().unwrap() > 100);
    assert!(findings(&report).contains(&"src/sums.cu:2 register-spill".into()));
}

#[test]
fn estimates_grow_with_the_live_values_and_stop_at_the_launch_bounds() {
    let registers = |bounds: &str| {
        let project = project();
        project.write("src/sums.cu", SUMS.replace("__launch_bounds__(1024, 2)", bounds).replace("1024>>>", "256>>>"));
        let report = project.check(&["src/sums.cu"]);
        let kernels = report["files"][0]["kernels"].as_array().unwrap();
        ["sums<1>", "sums<32>"].map(|instance| {
            let kernel = kernels.iter().find(|kernel| kernel["instance"] == instance).unwrap();
            kernel["registers"]["count"].as_u64().unwrap()
        })
    };
    let [few, many] = registers("");
    assert!(few < 32 && (64..100).contains(&many), "{few} and {many}");
    assert_eq!(registers("__launch_bounds__(256, 4)"), [few, 64]);
}

#[test]
fn a_missing_compiler_is_one_message_and_the_estimates_stay() {
    let project = Project::new(&[("a.cu", STRIDED), ("b.cu", STRIDED)]);
    let ran = project.run(&["check", "--format", "json", "--compiler", "./absent"]);
    assert_eq!(
        (ran.status, ran.stderr.matches("it was not found; registers are estimated").count()),
        (0, 1),
        "{ran:?}"
    );
    assert_eq!(ran.json()["files"][0]["kernels"][0]["registers"]["source"], "estimate");
}

#[test]
fn a_file_that_does_not_compile_costs_only_its_own_figures() {
    let Some(nvcc) = tool("nvcc") else { return };
    let project = Project::new(&[("a.cu", &format!("#include <absent.h>\n{STRIDED}")), ("b.cu", STRIDED)]);
    let ran = project.run(&["check", "--format", "json", "--compiler", nvcc.to_str().unwrap()]);
    assert!(ran.stderr.contains("a.cu: the compiler failed") && ran.stderr.contains("absent.h"), "{ran:?}");
    let sources = [0, 1].map(|file| ran.json()["files"][file]["kernels"][0]["registers"]["source"].clone());
    assert_eq!(sources, ["estimate", "compiler"]);
}

#[test]
fn the_editor_shows_the_compilers_figures_until_the_kernel_changes() {
    let Some(nvcc) = tool("nvcc") else { return };
    let project = project();
    let mut editor = Editor::start_with(&project, json!({"initializationOptions": {"compiler": nvcc}}));
    let spills = |all: &[Value]| all.iter().any(|found| found["code"] == "register-spill");
    editor.open("src/sums.cu");
    editor.save("src/sums.cu");
    editor.diagnostics_where("src/sums.cu", spills);
    assert!(editor.hover("src/sums.cu", "sums(").contains("measured by the compiler"));

    editor.replace("src/sums.cu", "+ i;", "- i;");
    assert!(!spills(&editor.diagnostics("src/sums.cu")));
    assert!(editor.hover("src/sums.cu", "sums(").contains("estimated"));
}

/// The compiler's child holds a pipe open, so the end of that pipe is the end of the child.
#[cfg(unix)]
#[test]
fn a_server_that_is_killed_leaves_no_compiler_running() {
    use std::io::Read;
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new(&[("a.cu", STRIDED)]);
    let (compiler, pipe) = (project.path("nvcc"), project.path("pipe"));
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    project.write("nvcc", format!("#!/bin/sh\n(sleep 40; echo survived) > '{}' &\nwait\n", pipe.display()));
    std::fs::set_permissions(&compiler, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut editor = Editor::start_with(&project, json!({"initializationOptions": {"compiler": compiler}}));
    editor.open("a.cu");
    let (opened, opening) = std::sync::mpsc::channel();
    std::thread::spawn(move || opened.send(std::fs::File::open(pipe).unwrap()));
    let mut held = opening.recv_timeout(std::time::Duration::from_secs(60)).expect("the compiler starts");
    editor.server.kill().unwrap();
    let mut said = String::new();
    held.read_to_string(&mut said).unwrap();
    assert_eq!(said, "");
}

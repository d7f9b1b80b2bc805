//! `warplens check` on one file: its output, its exit status, and comments in the source.

use serde_json::json;

use crate::support::{CONFLICT, Project, STRIDED, findings};

#[test]
fn text_shows_the_source_the_launch_and_a_summary() {
    let ran = Project::new(&[("a.cu", CONFLICT)]).run(&["check"]);
    assert_eq!(ran.status, 1);
    for part in
        ["warning[bank-conflict]", "--> a.cu:5:70", "^^^^^^", "launched here with 32x32 threads", "1 kernel in 1 file"]
    {
        assert!(ran.stdout.contains(part), "{part} is not in\n{}", ran.stdout);
    }
}

#[test]
fn json_has_the_kernel_and_each_access() {
    let report = Project::new(&[("a.cu", CONFLICT)]).check(&["a.cu"]);
    assert_eq!((&report["version"], &report["gpu"]), (&json!(1), &json!("a100")));
    let kernel = &report["files"][0]["kernels"][0];
    assert_eq!(kernel["block"], json!({"x": 32, "y": 32, "z": 1, "source": "launch"}));
    assert_eq!(kernel["shared_bytes"], json!({"static": 4096, "dynamic": 0}));
    assert_eq!(kernel["parameters"][0], json!({"name": "in", "type": "const float*"}));
    let accesses = kernel["accesses"].as_array().unwrap();
    let column = accesses.iter().find(|access| access["space"] == "shared" && access["kind"] == "load").unwrap();
    let expected = json!({"path": "a.cu", "line": 5, "column": 70, "array": "tile", "bytes": 4, "per_request": 32.0,
        "range": [32.0, 32.0], "ideal": 1.0, "basis": "proven", "unknown": null});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&column[key], value, "{key}"));
}

#[test]
fn fail_on_sets_the_exit_status() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let statuses =
        ["error", "warning", "hint", "never"].map(|level| project.run(&["check", "--fail-on", level]).status);
    assert_eq!(statuses, [0, 1, 1, 0]);
}

#[test]
fn standard_input_is_a_file() {
    let ran = Project::new(&[]).pipe(&["check", "-", "--format", "json"], CONFLICT);
    assert_eq!(findings(&ran.json()), ["<stdin>:5 bank-conflict"]);
}

#[test]
fn what_is_not_known_is_counted() {
    let ran = Project::new(&[("a.cu", STRIDED)]).run(&["check"]);
    assert_eq!(ran.status, 0);
    assert!(ran.stdout.contains("The cost of 1 of 1 access is unknown"), "{}", ran.stdout);
}

#[test]
fn a_missing_file_does_not_stop_the_others() {
    let ran = Project::new(&[("a.cu", CONFLICT)]).run(&["check", "absent.cu", "a.cu"]);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("absent.cu: cannot be read") && ran.stdout.contains("bank-conflict"), "{ran:?}");
}

#[test]
fn an_unknown_gpu_gets_a_suggestion() {
    let ran = Project::new(&[("a.cu", CONFLICT)]).run(&["check", "--gpu", "a1000x"]);
    assert!(ran.status == 2 && ran.stderr.contains("did you mean `a100"), "{ran:?}");
}

#[test]
fn comments_silence_a_line_or_a_kernel() {
    let source = "\
__global__ void lines(float* a) {
  a[threadIdx.x * 64] = 0.0f;  // warplens: ignore[uncoalesced-access] on purpose
  // warplens: ignore[bank-conflict, uncoalesced-access]
  a[threadIdx.x * 64 + 16] = 0.0f;
  a[threadIdx.x * 64 + 32] = 0.0f;  // warplens: ignore[bank-conflict]
}
// warplens: ignore[uncoalesced-access]
template <class T>
__global__ void whole(T* a) {
  a[threadIdx.x * 64] = 0;
}";
    assert_eq!(findings(&Project::new(&[("a.cu", source)]).check(&[])), ["a.cu:5 uncoalesced-access"]);
}

#[test]
fn comments_describe_a_launch() {
    let source = format!("// warplens: block(64, 2)\n// warplens: assume(step = 16)\n{STRIDED}");
    let report = Project::new(&[("a.cu", &source)]).check(&[]);
    assert_eq!(report["files"][0]["kernels"][0]["block"], json!({"x": 64, "y": 2, "z": 1, "source": "annotation"}));
    assert_eq!(findings(&report), ["a.cu:4 uncoalesced-access"]);
}

#[test]
fn a_comment_with_a_mistake_is_pointed_out() {
    let ran = Project::new(&[("a.cu", &format!("// warplens: ignore[bank-conflicts]\n{STRIDED}"))]).run(&["check"]);
    assert!(ran.stdout.contains("did you mean `bank-conflict`?"), "{}", ran.stdout);
}

#[test]
fn instantiations_share_one_finding() {
    let source = "\
template <class T> __global__ void spread(T* a) { a[threadIdx.x * 32] = 0; }
void run(float* f, double* d, int n) { spread<<<n, 128>>>(f); spread<<<n, 128>>>(d); spread<<<n, 256>>>(d); }";
    let report = Project::new(&[("a.cu", source)]).check(&[]);
    assert_eq!(findings(&report), ["a.cu:1 uncoalesced-access"]);
    let kernels = report["files"][0]["kernels"].as_array().unwrap().iter();
    let entries: Vec<_> = kernels.map(|kernel| json!([kernel["instance"], kernel["block"]["x"]])).collect();
    assert_eq!(json!(entries), json!([["spread<float>", 128], ["spread<double>", 128], ["spread<double>", 256]]));
}

#[test]
fn a_range_holds_for_every_launch_of_an_entry() {
    let source =
        format!("{STRIDED}void run(float* a, int n) {{ scatter<<<n, 64>>>(a, 1); scatter<<<n, 64>>>(a, 2); }}");
    let report = Project::new(&[("a.cu", &source)]).check(&[]);
    assert_eq!(report["files"][0]["kernels"][0]["accesses"][0]["range"], json!([4.0, 8.0]));
}

#[test]
fn variants_past_the_limit_are_sampled() {
    let launches: String = (1..=40).map(|step| format!("k<{step}><<<n, 128>>>(a); ")).collect();
    let source = format!(
        "template <int Step> __global__ void k(float* a) {{ a[threadIdx.x] = Step; }}
        void run(float* a, int n) {{ {launches} k<1><<<n, 512>>>(a); }}"
    );
    let project = Project::new(&[("a.cu", &source)]);
    let kernels = |flags| project.check(flags)["files"][0]["kernels"].as_array().unwrap().clone();
    assert_eq!((kernels(&[]).len(), kernels(&["--max-variants", "32"]).len()), (41, 32));
    assert!(kernels(&["--max-variants", "3"]).iter().any(|kernel| kernel["block"]["x"] == 512));
}

#[test]
fn a_sweep_of_block_sizes_is_not_blamed_for_its_smallest() {
    let sweep = |size: &str| {
        let source = format!(
            "__global__ void k(float* a) {{
              __shared__ float s[4096];
              a += blockIdx.x * blockDim.x;
              s[threadIdx.x] = a[threadIdx.x]; __syncthreads(); a[threadIdx.x] = s[threadIdx.x ^ 1];
            }}
            void run(float* a, int n, int big) {{ k<<<n, big ? {size} : 32>>>(a); }}"
        );
        findings(&Project::new(&[("a.cu", &source)]).check(&[]))
    };
    assert_eq!(sweep("512"), [""; 0]);
    assert_eq!(sweep("64"), ["a.cu:1 low-occupancy"]);
}

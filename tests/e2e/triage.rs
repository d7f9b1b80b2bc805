//! Finding what to change first: `--top`, `--rule`, concise lines, edits, and large runs.

use serde_json::Value;

use crate::support::{CONFLICT, Project};

const RACE: &str = "\
__global__ void turn(float* a) {
  __shared__ float row[256];
  row[threadIdx.x] = a[threadIdx.x];
  a[threadIdx.x] = row[255 - threadIdx.x];
}
";

/// The same waste on each line, in launches whose grids grow with the line.
fn strided(kernels: u32) -> String {
    let one = |n| {
        let body = "a[(blockIdx.x * 256 + threadIdx.x) * 16] = 0;";
        format!(
            "__global__ void k{n}(float* a) {{ {body} }} void go{n}(float* a) {{ k{n}<<<{}, 256>>>(a); }}\n",
            4096 * n
        )
    };
    (1..=kernels).map(one).collect()
}

fn places(lines: &str) -> Vec<String> {
    lines.lines().map(|line| line.split(':').take(2).collect::<Vec<_>>().join(":")).collect()
}

fn rules(report: &Value) -> Vec<&str> {
    report["files"][0]["findings"].as_array().unwrap().iter().map(|found| found["rule"].as_str().unwrap()).collect()
}

#[test]
fn the_top_has_errors_and_then_what_saves_most() {
    let project = Project::new(&[("a.cu", &strided(5)), ("z.cu", RACE)]);
    let ran = project.run(&["check", "--top", "3", "--format", "concise"]);
    assert_eq!((ran.status, places(&ran.stdout)), (1, ["z.cu:4", "a.cu:5", "a.cu:4"].map(String::from).to_vec()));
    assert!(ran.stdout.starts_with("z.cu:4:20: error[missing-barrier]: "), "{ran:?}");
    assert!(ran.stderr.contains("1 error, 5 warnings"), "{ran:?}");
    let report = project.check(&["--top", "2"]);
    let [costliest, error] = [0, 1].map(|file| &report["files"][file]["findings"]);
    assert_eq!((&error[0]["rank"], &costliest[0]["rank"], &costliest[1]), (&1.into(), &2.into(), &Value::Null));
    assert!(costliest[0]["saves_microseconds"].as_f64().unwrap() > 100.0 && error[0]["saves_microseconds"].is_null());
}

#[test]
fn a_rule_chooses_the_findings_and_the_status() {
    let project = Project::new(&[("a.cu", &strided(2)), ("z.cu", RACE)]);
    let ran = project.run(&["check", "--rule", "uncoalesced-access", "--format", "concise", "--fail-on", "error"]);
    assert_eq!((ran.status, ran.stdout.lines().count()), (0, 2), "{ran:?}");
    let ran = project.run(&["check", "--rule", "bank-conflicts"]);
    assert!(ran.status == 2 && ran.stderr.contains("did you mean `bank-conflict`"), "{ran:?}");
    assert_eq!(project.run(&["check", "--top", "1", "--write-baseline", "base.json"]).status, 2);
}

#[test]
fn a_large_run_quotes_its_errors_and_costliest_warnings_and_counts_the_rest() {
    let project = Project::new(&[("a.cu", &strided(40)), ("z.cu", RACE)]);
    let text = project.run(&["check"]).stdout;
    let quoted: Vec<_> = text.lines().filter_map(|line| line.trim().strip_prefix("--> ")).collect();
    assert_eq!((quoted.len(), &places(&quoted.join("\n"))[..2]), (11, &["z.cu:4", "a.cu:40"].map(String::from)[..]));
    assert!(text.contains("Not shown: 30 warnings: 30 uncoalesced-access."), "{text}");
    assert_eq!(project.run(&["check", "--format", "concise"]).stdout.lines().count(), 41);
    assert_eq!(project.run(&["check", "--rule", "uncoalesced-access"]).stdout.matches("--> ").count(), 40);
}

#[test]
fn the_edits_in_the_json_are_those_that_fix_makes() {
    let text = CONFLICT.replace("__shared__", "/* é🚀 */ __shared__").replace('\n', "\r\n");
    let project = Project::new(&[("a.cu", &text)]);
    let fix = project.check(&["--with-fixes"])["files"][0]["findings"][0]["fixes"][0].clone();
    let mut edited = text.clone();
    for edit in fix["edits"].as_array().unwrap().iter().rev() {
        let offset = |line: &str, column: &str| {
            let start: usize =
                text.split_inclusive('\n').take(edit[line].as_u64().unwrap() as usize - 1).map(str::len).sum();
            start
                + text[start..]
                    .chars()
                    .take(edit[column].as_u64().unwrap() as usize - 1)
                    .map(char::len_utf8)
                    .sum::<usize>()
        };
        assert_eq!(edit["path"], "a.cu");
        edited
            .replace_range(offset("line", "column")..offset("end_line", "end_column"), edit["text"].as_str().unwrap());
    }
    assert_eq!(project.run(&["fix", "a.cu", "--fix", fix["id"].as_str().unwrap()]).status, 0);
    assert!(edited != text && edited == project.read("a.cu"), "{edited}");
}

#[test]
fn one_cause_gives_one_finding() {
    let pairs = "\
__global__ void swap(float* a) {
  int i = blockIdx.x * 256 + threadIdx.x;
  float x = a[2 * i], y = a[2 * i + 1];
  a[2 * i] = y;
  a[2 * i + 1] = x;
}
void go(float* a, float* b, float* host) {
  for (int step = 0; step < 10; ++step) {
    cudaMemcpy(a, host, 4096, cudaMemcpyHostToDevice);
    cudaMemcpy(b, host, 4096, cudaMemcpyHostToDevice);
    swap<<<65536, 256>>>(a);
  }
}
";
    let report = Project::new(&[("a.cu", pairs)]).check(&[]);
    assert_eq!(rules(&report), ["vectorizable-access", "transfer-in-loop"]);
}

#[test]
fn a_launch_whose_kernel_is_out_of_sight_is_no_warning() {
    let host = "__global__ void k(float* a);\nvoid go(float* a) { k<<<4096, 16>>>(a); }\n";
    let found = &Project::new(&[("a.cu", host)]).check(&[])["files"][0]["findings"][0];
    assert_eq!((&found["rule"], &found["severity"]), (&"partial-warp".into(), &"hint".into()));
}

#[test]
fn a_naive_transpose_is_a_warning_about_its_axes_on_either_vendor() {
    let project = Project::new(&[("a.cu", include_str!("../../examples/transpose.cu"))]);
    for gpu in ["a100", "mi300x"] {
        let found = &project.check(&["--gpu", gpu])["files"][0]["findings"][0];
        assert_eq!((&found["rule"], &found["severity"]), (&"uncoalesced-access".into(), &"warning".into()), "{gpu}");
        assert!(found["suggestion"].as_str().unwrap().contains("threadIdx.x"), "{found}");
    }
}

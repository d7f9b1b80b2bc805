//! `warplens tune`, and the same from an editor.

use serde_json::json;

use crate::simulator::{HEADER, assert_compiles, assert_same_results};
use crate::support::{Editor, Project};

const PRODUCT: &str = r#"#include "case.h"
__global__ void product(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
__global__ void sums(const float* a, float* out, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int c = 0; c < n; ++c) sum += a[row * n + c];
  out[row] = sum;
}
int main(int, char** argv) {
  int n = atoi(argv[1]);
  product<<<dim3(cover(n, 16), cover(n, 16)), dim3(16, 16)>>>(IN(float, n * n), IN(float, n * n), IN(float, n * n), n);
  sums<<<cover(n, 64), 64>>>(IN(float, n * n), IN(float, n), n);
}
"#;

#[test]
fn a_naive_product_comes_out_coalesced_tiled_and_register_tiled() {
    let project = Project::new(&[HEADER, ("a.cu", PRODUCT)]);
    let ran = project.run(&["tune", "a.cu", "--kernel", "product"]);
    let gain = |words: &Vec<&str>| words.get(2)?.strip_suffix('x')?.parse::<f64>().ok();
    let lines = ran.stderr.lines().map(|line| line.split_whitespace().collect());
    let rungs: Vec<Vec<&str>> = lines.filter(|words| gain(words).is_some()).collect();
    let steps: Vec<&str> = rungs.iter().map(|words| words[3]).collect();
    assert_eq!(
        (ran.status, &steps[..]),
        (0, &["as", "swap-thread-axes:", "tile-loop:", "register-tile:"][..]),
        "{ran:?}"
    );
    assert!(rungs.iter().map(gain).is_sorted_by(|slow, fast| slow < fast), "{ran:?}");
    assert_eq!(project.run(&["tune", "a.cu", "--kernel", "product"]).status, 1, "a second run changes nothing");
    project.write("original.cu", PRODUCT);
    assert_same_results(&project, ["original.cu", "a.cu"], &["64", "70", "1"], Some("global"));
    assert_compiles(&project, "a.cu");
}

#[test]
fn what_assumes_something_is_used_only_on_request() {
    let project = Project::new(&[HEADER, ("a.cu", PRODUCT)]);
    let safe = project.run(&["tune", "a.cu", "--kernel", "sums", "--diff"]);
    assert!(!safe.stdout.contains("__shfl") && safe.stderr.contains("not used without --assuming"), "{safe:?}");
    let ran = project.run(&["tune", "a.cu", "--kernel", "sums", "--assuming", "--diff"]);
    assert!(ran.status == 0 && ran.stdout.contains("__shfl") && ran.stderr.contains("another order"), "{ran:?}");
    assert_eq!(project.read("a.cu"), PRODUCT);
    assert_eq!(project.run(&["tune", "a.cu", "--kernel", "absent"]).status, 2);
}

#[test]
fn an_editor_gets_the_tuned_code_as_an_edit() {
    let project = Project::new(&[HEADER, ("a.cu", PRODUCT)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let actions = editor.actions("a.cu", "product(const");
    let call = &actions.iter().find(|action| action["command"]["command"] == "warplens.tune").unwrap()["command"];
    editor.request("workspace/executeCommand", json!({"command": call["command"], "arguments": call["arguments"]}));
    let edit = editor.wait(|message| message["method"] == "workspace/applyEdit")["params"]["edit"].clone();
    editor.apply(&[json!({"title": "tuned", "edit": edit})], "tuned");
    assert_eq!(project.run(&["tune", "a.cu", "--kernel", "product"]).status, 0);
    assert_eq!(editor.text("a.cu"), project.read("a.cu"));
}

//! SARIF, annotations, baselines and `diff`.

use serde_json::json;

use crate::support::{CONFLICT, Project, findings};

#[test]
fn sarif_places_each_result_and_links_its_rule() {
    let log = Project::new(&[("my kernels/a#1.cu", CONFLICT)]).run(&["check", "--format", "sarif"]).json();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"], "bank-conflict");
    let expected = json!({"artifactLocation": {"uri": "my%20kernels/a%231.cu"},
        "region": {"startLine": 5, "startColumn": 70, "endLine": 5, "endColumn": 100}});
    assert_eq!(result["locations"][0]["physicalLocation"], expected);
}

#[test]
fn an_annotation_is_one_line_whatever_the_path_holds() {
    let ran = Project::new(&[("a,b%.cu", CONFLICT)]).run(&["check", "--format", "github"]);
    let start = "::warning file=a%2Cb%25.cu,line=5,endLine=5,col=70,endColumn=100,title=warplens (bank-conflict)::";
    assert!(ran.stdout.starts_with(start) && ran.stdout.lines().all(|line| line.starts_with("::")), "{}", ran.stdout);
}

#[test]
fn a_baseline_holds_while_lines_move_and_fails_on_what_is_new() {
    let project = Project::new(&[("src/a.cu", CONFLICT)]);
    assert_eq!(project.run(&["check", "--write-baseline", "accepted.json"]).status, 0);
    project.write("src/a.cu", format!("// moved\n\n{}", CONFLICT.replace("  ", "\t")));
    assert_eq!(project.run(&["check", "src/a.cu", "--baseline", "accepted.json"]).status, 0);
    project.write("src/a.cu", format!("{}{CONFLICT}", CONFLICT.replace("flip", "flop").replace("run", "go")));
    assert_eq!(findings(&project.check(&["--baseline", "accepted.json"])), ["src/a.cu:5 bank-conflict"]);
}

#[test]
fn a_baseline_is_not_replaced_by_a_partial_one() {
    let old = r#"{"version": 1, "findings": []}"#;
    let project = Project::new(&[("a.cu", CONFLICT), ("accepted.json", old)]);
    assert_eq!(project.run(&["check", "a.cu", "absent.cu", "--write-baseline", "accepted.json"]).status, 2);
    assert_eq!(project.read("accepted.json"), old);
    project.write("accepted.json", "junk");
    let ran = project.run(&["check", "--baseline", "accepted.json"]);
    assert!(ran.status == 2 && ran.stderr.contains("accepted.json: is not a baseline"), "{ran:?}");
}

#[test]
fn diff_fails_only_when_something_got_worse() {
    let project = Project::new(&[
        ("old/a.cu", &CONFLICT.replace("[32][32]", "[32][33]")),
        ("new/a.cu", &format!("\n{CONFLICT}")),
    ]);
    for side in ["old", "new"] {
        project.write(&format!("{side}.json"), project.check(&[side]).to_string());
    }
    let worse = project.run(&["diff", "old.json", "new.json"]);
    assert!(worse.status == 1 && worse.stdout.contains("shared load of `tile`: 1 -> 32"), "{worse:?}");
    assert_eq!(project.run(&["diff", "new.json", "new.json"]).status, 0);
    project.write("renamed.json", project.read("new.json").replace("flip", "flop").replace("new/", "old/"));
    assert!(project.run(&["diff", "old.json", "renamed.json"]).stdout.contains("Compared 1 kernel: 1 got worse"));
    assert_eq!(project.run(&["diff", "old.json", "new/a.cu"]).status, 2);
}

#[test]
fn diff_passes_a_change_of_spelling() {
    let kernel = |body: &str| {
        format!(
            "__global__ void k(const float* a, float* out) {{ int i = blockIdx.x * 256 + threadIdx.x; {body} }}
            void run(float* a, float* b) {{ k<<<1024, 256>>>(a, b); }}"
        )
    };
    let old = kernel("out[i * 32] = a[i] * 2.0f + 1.0f;");
    let named = kernel("const float* from = a + i; float x = *from; float y = x * 2.0f; out[i * 32] = y + 1.0f;");
    let worse = old.replace("a[i]", "a[i * 32]").replace("out", "result");
    let project = Project::new(&[("a.cu", &old)]);
    project.write("old.json", project.check(&[]).to_string());
    for (new, status) in [(named, 0), (old.replace("out", "result"), 0), (worse, 1)] {
        project.write("a.cu", &new);
        project.write("new.json", project.check(&[]).to_string());
        assert_eq!(project.run(&["diff", "old.json", "new.json"]).status, status, "{new}");
    }
}

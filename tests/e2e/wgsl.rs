//! WGSL: its fixes, and files that are half typed or are not WGSL as they stand.

use serde_json::Value;

use crate::support::{Editor, Project, findings};

const EXAMPLE: &str = include_str!("../../examples/transpose.wgsl");

fn fixed(text: &str) -> String {
    let project = Project::new(&[("a.wgsl", text)]);
    project.run(&["fix", "a.wgsl"]);
    project.read("a.wgsl")
}

/// The JSON of a file, whether or not it has an error.
fn report(text: &str) -> (i32, Value) {
    let ran = Project::new(&[("a.wgsl", text)]).run(&["check", "a.wgsl", "--format", "json"]);
    (ran.status, ran.json()["files"][0].take())
}

#[test]
fn the_example_is_cured_by_a_barrier_and_padding_with_either_line_end() {
    let second_loop = "  for (var y = at.y; y < SIDE; y += 8u) {\n    result";
    let expected = EXAMPLE
        .replace("f32, SIDE>", "f32, SIDE + 1>")
        .replace(second_loop, &format!("  workgroupBarrier();\n{second_loop}"));
    assert_eq!(fixed(EXAMPLE), expected);
    assert_eq!(fixed(&EXAMPLE.replace('\n', "\r\n")), expected.replace('\n', "\r\n"));
    assert_eq!(findings(&Project::new(&[("a.wgsl", &expected)]).check(&[])), [""; 0]);
}

#[test]
fn padding_is_refused_for_an_array_that_is_used_whole_or_would_pass_the_limit() {
    let whole = format!("{EXAMPLE}fn first_row() -> array<f32, SIDE> {{ return tile[0]; }}");
    let full = format!(
        "{EXAMPLE}var<workgroup> rest: array<f32, 3072>;
         @compute @workgroup_size(32) fn other() {{ result[0] = rest[0] + tile[0][0]; }}"
    );
    for text in [whole, full] {
        assert!(fixed(&text).contains("array<f32, SIDE>, SIDE>"));
    }
}

#[test]
fn no_barrier_goes_where_wgsl_would_reject_it() {
    let (before, body) = EXAMPLE.split_at(EXAMPLE.find("  for").unwrap());
    let rounds = |buffer: &str| format!("for (var round = 0u; round < u32({buffer}[0]); round++)");
    for (head, is_uniform) in [(rounds("source"), true), (rounds("result"), false), ("if at.x < 32".into(), false)] {
        let text = format!("{before}{head} {{\n{body}}}\n");
        assert!(report(&text).1["findings"].to_string().contains("missing-barrier"), "{head}");
        assert_eq!(fixed(&text).contains("workgroupBarrier"), is_uniform, "{head}");
    }
}

#[test]
fn a_syntax_error_has_its_line_and_the_other_findings_stay() {
    for typed in ["let half = ", "if (at.x < 4) {", "tile[", "@", "\"", "/*"] {
        let (status, file) =
            report(&EXAMPLE.replace("  // Nothing", &format!("  {typed}\n  let kept = 0;\n  // Nothing")));
        let error = file["error"].as_str().unwrap_or_default();
        assert!(
            status == 2 && ["a.wgsl:16: ", "a.wgsl:17: "].iter().any(|at| error.starts_with(at)),
            "{typed}: {error}"
        );
        let rules: Vec<_> = file["findings"].as_array().unwrap().iter().map(|own| &own["rule"]).collect();
        assert!(rules == ["bank-conflict"], "{typed}: {rules:?}");
        assert!(!file["kernels"][0]["skipped"].as_array().unwrap().is_empty());
    }
}

#[test]
fn what_the_host_fills_in_is_a_notice_and_no_error() {
    for text in [
        EXAMPLE.replace("shape.cols", "columns()"),
        EXAMPLE.replace("shape.cols", "${COLUMNS}"),
        format!("#import a::b\n{EXAMPLE}"),
    ] {
        let (status, file) = report(&text);
        assert!(status < 2 && !file["notices"].as_array().unwrap().is_empty(), "{file:#}");
        assert_eq!(file["kernels"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn deep_code_passes_a_stated_limit() {
    let many = |text: &str| text.repeat(50_000);
    for deep in [
        format!("let a = {}1{};", many("("), many(")")),
        format!("let a = at.x{};", many(" + 1")),
        many("if true {} else ") + "{}",
    ] {
        let (_, file) = report(&EXAMPLE.replace("// Nothing", &format!("{deep} //")));
        assert!(file["notices"].to_string().contains("passes the limit of"), "{file:#}");
    }
}

#[test]
fn a_file_with_no_compute_shader_says_so() {
    let project = Project::new(&[("a.wgsl", "@fragment fn paint() -> @location(0) vec4f { return vec4f(1); }")]);
    assert!(project.run(&["check", "a.wgsl"]).stdout.starts_with("No kernel was checked"));
}

#[test]
fn an_editor_follows_the_edits() {
    let project = Project::new(&[("a.wgsl", EXAMPLE)]);
    let mut editor = Editor::start(&project);
    editor.open("a.wgsl");
    editor.expect_rules("a.wgsl", &["bank-conflict", "missing-barrier"]);
    assert!(editor.hover("a.wgsl", "transpose_tiled(").contains("occupancy"));
    editor.replace("a.wgsl", "f32, SIDE>", "f32, 33>");
    editor.expect_rules("a.wgsl", &["missing-barrier"]);
}

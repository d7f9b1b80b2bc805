//! What an editor offers and shows around a finding.

use serde_json::{Value, json};

use crate::support::{CONFLICT, Editor, Project};

const COLUMN: &str = "tile[threadIdx.x][threadIdx.y]";

fn titles(actions: &[Value]) -> Vec<&str> {
    actions.iter().map(|action| action["title"].as_str().unwrap()).collect()
}

fn hints(editor: &mut Editor) -> usize {
    let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}});
    editor.ask("inlayHint", "a.cu", json!({"range": range})).as_array().unwrap().len()
}

#[test]
fn a_hover_leads_with_the_fix_and_the_picture_and_does_not_repeat_the_diagnostic() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let card = editor.hover("a.cu", COLUMN);
    assert!(card.lines().nth(2).unwrap().starts_with("quick fix") && card.contains("|#...."), "{card}");
    assert!(!card.contains("apart") && !card.contains("would do"), "{card}");
}

#[test]
fn an_ignored_finding_loses_its_hint() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    assert_eq!(hints(&mut editor), 1);
    let actions = editor.actions("a.cu", COLUMN);
    editor.apply(&actions, "Ignore");
    editor.expect_rules("a.cu", &[]);
    assert_eq!(hints(&mut editor), 0);
}

#[test]
fn ignoring_a_kernels_first_line_leaves_its_other_lines() {
    let text = "__global__ void k(float* a, float* b) { a[threadIdx.x * 64] = 0;\n  b[threadIdx.x * 64] = 0; }\n";
    let project = Project::new(&[("a.cu", text)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    editor.expect_rules("a.cu", &["uncoalesced-access", "uncoalesced-access"]);
    let actions = editor.actions("a.cu", "a[thread");
    editor.apply(&actions, "Ignore");
    assert_eq!(editor.expect_rules("a.cu", &["uncoalesced-access"])[0]["range"]["start"]["line"], 2);
    editor.replace("a.cu", "ignore-line", "ignore");
    editor.expect_rules("a.cu", &[]);
}

#[test]
fn a_loops_fix_is_offered_on_the_lines_that_its_finding_points_at() {
    let project = Project::new(&[("a.cu", include_str!("../../examples/matmul.cu"))]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let on_loop = editor.actions("a.cu", "for (int k");
    assert_eq!(titles(&editor.actions("a.cu", "sum += a"))[0], titles(&on_loop)[0]);
    assert_eq!(editor.actions("a.cu", "<<<grid"), Vec::<Value>::new());
}

#[test]
fn a_rule_is_explained_where_the_editor_can_open_its_page() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let mut editor =
        Editor::start_with(&project, json!({"capabilities": {"window": {"showDocument": {"support": true}}}}));
    editor.open("a.cu");
    let actions = editor.actions("a.cu", COLUMN);
    let explain = actions.iter().find(|action| action["title"] == "Explain bank-conflict").unwrap();
    editor.request("workspace/executeCommand", explain["command"].clone());
    let shown = editor.wait(|message| message["method"] == "window/showDocument");
    assert!(shown["params"]["uri"].as_str().unwrap().ends_with("/bank-conflict.md"), "{shown}");
}

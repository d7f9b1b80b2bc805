//! Triton: the output of its compiler, placed on the Python source. The PTX is what Triton 3.9 made of `column.py`.

use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Editor, Project, findings};

const SOURCE: &str = include_str!("fixtures/column.py");
const PTX: &str = include_str!("fixtures/column.ptx");
const CACHE: &str = ".triton/cache";

fn add(project: &Project, folder: &str, ptx: &str, shared: u32) {
    let metadata = json!({"name": "column", "num_warps": 4, "num_stages": 3, "shared": shared});
    project.write(&format!("{CACHE}/{folder}/column.json"), metadata.to_string());
    project.write(&format!("{CACHE}/{folder}/column.ptx"), ptx);
}

fn compiled() -> Project {
    let project = Project::new(&[("column.py", SOURCE)]);
    add(&project, "STRIDED", PTX, 0);
    project
}

#[test]
fn findings_stand_on_the_python_line_from_the_source_and_from_the_cache() {
    let project = compiled();
    for path in ["column.py", CACHE, "."] {
        assert_eq!(findings(&project.check(&[path])), ["column.py:8 uncoalesced-access"], "{path}");
    }
    assert!(!project.check(&[]).to_string().contains("`threadIdx"));
}

#[test]
fn configurations_are_ranked_and_those_that_do_not_fit_are_named() {
    let project = compiled();
    add(&project, "DENSE", &PTX.replace("%r7, 6;", "%r7, 0;"), 0);
    add(&project, "LARGE", PTX, 147_456);
    let ranking = |options: &[&str]| {
        let report = project.check(&[&["column.py"], options].concat());
        let all = report["files"][0]["configurations"].as_array().unwrap().iter();
        let folder =
            |own: &serde_json::Value| own["instance"].as_str().unwrap().rsplit(' ').next().unwrap().replace('>', "");
        all.filter(|own| own["fits"] == true).map(folder).collect::<Vec<_>>()
    };
    assert_eq!(ranking(&[]), ["DENSE", "STRIDED"]);
    assert_eq!(ranking(&["--gpu", "a100"]), ["DENSE", "STRIDED", "LARGE"]);
    let text = project.run(&["check", CACHE]).stdout;
    assert!(text.contains("LARGE>` cannot launch on RTX 3090") && text.contains("does not fit: num_warps=4"), "{text}");
}

#[test]
fn findings_go_when_the_source_has_changed() {
    let (moved, newer) = (compiled(), compiled());
    moved.write("column.py", format!("\n{SOURCE}"));
    newer.write("column.py", SOURCE.replace("64", "32"));
    let file = std::fs::File::options().write(true).open(newer.path("column.py")).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    for (project, path) in [(&moved, "column.py"), (&moved, CACHE), (&newer, "column.py"), (&newer, CACHE)] {
        let text = project.run(&["check", path]).stdout;
        assert!(text.contains("has changed since Triton compiled it") && !text.contains("uncoalesced"), "{text}");
    }
}

#[test]
fn in_an_editor_they_go_with_an_edit_of_the_kernel_and_outlast_any_other() {
    let project = compiled();
    let mut editor = Editor::start(&project);
    editor.open("column.py");
    editor.expect_rules("column.py", &["uncoalesced-access"]);
    editor.replace("column.py", "as tl", "as tl  # the language");
    editor.expect_rules("column.py", &["uncoalesced-access"]);
    editor.replace("column.py", "64", "1");
    editor.diagnostics_where("column.py", |all| all.iter().all(|own| own["code"].is_null()));
}

#[test]
fn a_kernel_with_no_output_says_how_to_get_it() {
    let text = Project::new(&[("column.py", SOURCE)]).run(&["check"]).stdout;
    assert!(text.contains("triton.compile") && !text.contains("no findings"), "{text}");
}

#[test]
fn without_its_source_a_finding_stays_in_the_ptx() {
    let project = compiled();
    std::fs::remove_file(project.path("column.py")).unwrap();
    assert!(findings(&project.check(&[CACHE]))[0].starts_with(".triton/cache/STRIDED/column.ptx:"));
}

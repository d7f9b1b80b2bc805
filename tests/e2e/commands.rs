//! The commands other than `check`, and the docs that they write.

use serde_json::json;

use crate::support::{CONFLICT, Project};

#[test]
fn occupancy_names_its_limit_and_what_would_raise_it() {
    let (project, arguments) =
        (Project::new(&[]), ["occupancy", "--block", "256", "--registers", "72", "--shared", "0"]);
    let expected = json!({"blocks_per_sm": 3, "warps_per_sm": 24, "percent": 37.5, "limited_by": ["registers"]});
    assert_eq!(project.run(&[&arguments[..], &["--format", "json"]].concat()).json(), expected);
    let text = project.run(&arguments).stdout;
    assert!(text.contains("50% with 64 registers (8 fewer)") && text.matches("<- here").count() == 3, "{text}");
}

#[test]
fn report_shows_a_card_and_draws_one_kernels_lanes() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let text = project.run(&["report", "a.cu", "--kernel", "flip"]).stdout;
    for part in
        ["32x32 threads, from line 7", "4096 bytes per block", "32 wavefronts, ideal 1", "and 28 more wavefronts"]
    {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
    let ran = project.run(&["report", "a.cu", "--kernel", "flipp"]);
    assert!(ran.status == 2 && ran.stderr.contains("did you mean `flip`?"), "{ran:?}");
}

#[test]
fn an_amd_card_speaks_of_lds_and_vgprs() {
    let text = Project::new(&[("a.hip", CONFLICT)]).run(&["report", "--gpu", "gfx90a"]).stdout;
    assert!(
        ["VGPRs", "LDS cycles", "cache lines", "workgroup", "per CU"].iter().all(|word| text.contains(word)),
        "{text}"
    );
    assert!(!text.contains("sector") && !text.contains("warp"), "{text}");
}

#[test]
fn fix_shows_a_diff_then_writes_then_has_nothing_to_do() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let shown = project.run(&["fix", "a.cu", "--diff"]);
    assert!(shown.status == 0 && shown.stdout.contains("+  __shared__ float tile[32][32 + 1];"), "{shown:?}");
    assert_eq!(project.run(&["fix", "a.cu", "--line", "3"]).status, 1);
    assert_eq!(project.read("a.cu"), CONFLICT);
    assert_eq!(project.run(&["fix", "a.cu", "--line", "5"]).status, 0);
    let fixed = project.read("a.cu");
    let again = project.run(&["fix", "a.cu"]);
    assert!(again.status == 1 && again.stderr.contains("Nothing was changed"), "{again:?}");
    assert!(fixed != CONFLICT && fixed == project.read("a.cu"));
}

#[test]
fn fixes_are_listed_only_when_asked_for() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let fixes = |flags| project.check(flags)["files"][0]["findings"][0]["fixes"].clone();
    assert_eq!(fixes(&[]), json!([]));
    let listed = fixes(&["--with-fixes"]);
    assert_eq!(
        json!([listed[0]["id"], listed[0]["safety"], listed[0]["assumes"]]),
        json!(["pad-shared-array", "safe", []])
    );
}

#[test]
fn misspelt_names_get_suggestions() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    for (arguments, meant) in
        [(&["explain", "bank-conflit"][..], "bank-conflict"), (&["fix", "a.cu", "--fix", "tile-loops"], "tile-loop")]
    {
        let ran = project.run(arguments);
        assert!(ran.status == 2 && ran.stderr.contains(&format!("did you mean `{meant}`?")), "{ran:?}");
    }
}

#[test]
fn completions_and_the_man_page_know_the_options() {
    let project = Project::new(&[]);
    for arguments in [&["completions", "bash"][..], &["completions", "fish"], &["man"]] {
        assert!(project.run(arguments).stdout.replace('\\', "").contains("write-baseline"), "{arguments:?}");
    }
}

#[test]
fn the_generated_docs_are_current() {
    let docs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    for (file, arguments) in [("rules.md", &["explain", "--all"][..]), ("warplens.schema.json", &["schema"])] {
        let saved = std::fs::read_to_string(docs.join(file)).unwrap_or_default();
        let advice = format!("run `warplens {} > docs/{file}`", arguments.join(" "));
        assert!(saved.lines().eq(Project::new(&[]).run(arguments).stdout.lines()), "{advice}");
    }
}

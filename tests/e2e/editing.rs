//! What a user sees in an editor.

use serde_json::{Value, json};

use crate::support::{CONFLICT, Editor, Project, STRIDED, position};

const COLUMN: &str = "tile[threadIdx.x][threadIdx.y]";
const EVERYWHERE: fn() -> Value =
    || json!({"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}});

fn in_python(kernel: &str) -> String {
    let (kernel, _) = kernel.split_once("void run").unwrap();
    format!(
        "import cupy\nflip = cupy.RawKernel(r'''\nextern \"C\" {kernel}''', 'flip')\nflip((4096,), (32, 32), (a, b))\n"
    )
}

#[test]
fn a_finding_is_seen_read_and_fixed_in_every_kind_of_document() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    let (crlf, python) = (CONFLICT.replace('\n', "\r\n"), in_python(CONFLICT));
    for (name, text) in
        [("a.cu", CONFLICT), ("my é.cu", &crlf), ("untitled:1", CONFLICT), ("a.hip", CONFLICT), ("a.py", &python)]
    {
        editor.open_text(name, text);
        let found = editor.expect_rules(name, &["bank-conflict"]);
        assert_eq!(found[0]["range"]["start"], position(text, text.find(COLUMN).unwrap()), "{name}");
        let card = editor.hover(name, "flip(const");
        assert!(["occupancy", "FLOP", "32x32 threads, from line"].iter().all(|word| card.contains(word)), "{card}");
        let card = editor.hover(name, COLUMN);
        let cost = if name == "a.hip" { "64 LDS cycles, ideal 2" } else { "32 wavefronts, ideal 1" };
        assert!(card.contains(cost) && card.contains("|#...."), "{card}");
        let actions = editor.actions(name, "/* é");
        editor.apply(&actions, "Pad");
        editor.expect_rules(name, &[]);
        assert!(editor.text(name).contains("tile[32][32 + 1]"));
        editor.close(name);
    }
}

#[test]
fn a_launch_shows_its_kernels_card() {
    let project = Project::new(&[
        ("k.cu", STRIDED),
        ("main.cu", "__global__ void scatter(float*, int);\nvoid f(float* a) { scatter<<<999, 96>>>(a, 1); }"),
    ]);
    let mut editor = Editor::start(&project);
    editor.open("main.cu");
    editor.replace("main.cu", "96", "192");
    // The index may still be on its way.
    let cards = std::iter::repeat_with(|| editor.hover("main.cu", "scatter<<<")).take(10_000);
    assert!(cards.into_iter().any(|card| card.contains("192 threads, from main.cu:2")));
}

#[test]
fn ignoring_a_finding_adds_a_comment_that_works() {
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    for (name, text) in [("a.cu", CONFLICT.replace('\n', "\r\n")), ("a.py", in_python(CONFLICT))] {
        editor.open_text(name, &text);
        let actions = editor.actions(name, COLUMN);
        editor.apply(&actions, "Ignore");
        editor.expect_rules(name, &[]);
        assert!(editor.text(name).replace('\r', "").contains("\n  // warplens: ignore[bank-conflict]\n  /* é"));
    }
}

#[test]
fn fix_all_applies_every_safe_fix() {
    let text = format!("{CONFLICT}{}", CONFLICT.replace("flip", "flop").replace("run", "go"));
    let project = Project::new(&[("a.cu", &text)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let params = json!({"range": EVERYWHERE(), "context": {"diagnostics": [], "only": ["source.fixAll"]}});
    let actions = editor.ask("codeAction", "a.cu", params);
    editor.apply(actions.as_array().unwrap(), "all safe");
    assert_eq!(project.run(&["fix", "a.cu"]).status, 0);
    assert_eq!(editor.text("a.cu"), project.read("a.cu"));
    assert_eq!(editor.text("a.cu").matches("[32][32 + 1]").count(), 2);
}

#[test]
fn hints_lenses_symbols_and_links_are_there() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let found = editor.expect_rules("a.cu", &["bank-conflict"]);
    let page = found[0]["codeDescription"]["href"].as_str().unwrap().parse::<tower_lsp::lsp_types::Url>().unwrap();
    assert!(std::fs::read_to_string(page.to_file_path().unwrap()).unwrap().starts_with("# bank-conflict"));
    assert!(
        found[0]["relatedInformation"]
            .as_array()
            .unwrap()
            .iter()
            .any(|other| other["location"]["range"]["start"]["line"] == 6)
    );

    let hints = editor.ask("inlayHint", "a.cu", json!({"range": EVERYWHERE()}));
    assert_eq!(
        hints,
        json!([{"position": found[0]["range"]["end"], "label": "32 wavefronts, ideal 1", "paddingLeft": true}])
    );
    assert_eq!(editor.ask("documentSymbol", "a.cu", json!({}))[0]["name"], "flip");
    let lens = editor.ask("codeLens", "a.cu", json!({}))[0]["command"].clone();
    assert!(lens["title"].as_str().unwrap().contains("limited by shared memory · 100% occupancy"), "{lens}");
    assert!(editor.request("workspace/executeCommand", lens)["markdown"].as_str().unwrap().contains("roofline"));
}

#[test]
fn an_extension_gets_the_report_and_the_gpus() {
    let project = Project::new(&[("a.cu", CONFLICT), ("warplens.toml", "gpu = 't4'")]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let mut call = |name: &str| {
        editor.request("workspace/executeCommand", json!({"command": name, "arguments": [editor.uri("a.cu")]}))
    };
    assert!(call("warplens.htmlReport")["html"].as_str().unwrap().contains("flip"));
    assert_eq!(call("warplens.listGpus")["current"], "t4");
}

#[test]
fn unsaved_edits_reach_the_files_that_depend_on_them() {
    let main = "#include \"k.cuh\"\n#include \"step.h\"\nvoid run(float* a, int n) { scatter<<<n, 128>>>(a, STEP); }";
    let project = Project::new(&[("k.cuh", STRIDED), ("step.h", "#define STEP 16"), ("main.cu", main)]);
    let mut editor = Editor::start(&project);
    editor.open("k.cuh");
    editor.expect_rules("k.cuh", &["uncoalesced-access"]);
    editor.open("step.h");
    editor.replace("step.h", "16", "1");
    editor.expect_rules("k.cuh", &[]);
    editor.close("step.h");
    editor.expect_rules("k.cuh", &["uncoalesced-access"]);
    editor.open("main.cu");
    editor.replace("main.cu", "a, STEP", "a, 1");
    editor.expect_rules("k.cuh", &[]);
}

#[test]
fn a_launch_typed_in_a_new_file_reaches_its_kernel() {
    let project = Project::new(&[("k.cu", STRIDED)]);
    let mut editor = Editor::start(&project);
    editor.open("k.cu");
    editor.expect_rules("k.cu", &[]);
    editor.open_text(
        "new.cu",
        "__global__ void scatter(float*, int);\nvoid f(float* a, int n) { scatter<<<n, 128>>>(a, 16); }",
    );
    editor.expect_rules("k.cu", &["uncoalesced-access"]);
}

#[test]
fn headers_are_followed_on_disk_without_being_watched() {
    let project =
        Project::new(&[("a.cu", "#include \"step.h\"\n__global__ void k(float* a) { a[threadIdx.x * STEP] = 0; }")]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    editor.expect_rules("a.cu", &[]);
    project.write("step.h", "#define STEP 32");
    editor.expect_rules("a.cu", &["uncoalesced-access"]);
    std::fs::remove_file(project.path("step.h")).unwrap();
    editor.expect_rules("a.cu", &[]);
}

#[test]
fn settings_apply_without_a_restart() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    editor.expect_rules("a.cu", &["bank-conflict"]);
    let settings = json!({"warplens": {"gpu": "RTX 4090", "rules": {"bank-conflict": "off"}, "codeLens": false}});
    editor.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    editor.expect_rules("a.cu", &[]);
    assert!(editor.hover("a.cu", "flip").contains("RTX 4090"));
    assert_eq!(editor.ask("codeLens", "a.cu", json!({})), json!([]));
}

#[test]
fn broken_settings_are_marked_on_their_line_until_mended() {
    let project = Project::new(&[("a.cu", CONFLICT), ("warplens.toml", "# mine\ngpu = t4")]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    editor.expect_rules("a.cu", &["bank-conflict"]);
    assert_eq!(editor.diagnostics("warplens.toml")[0]["range"]["start"]["line"], 1);
    project.write("warplens.toml", "gpu = 't4'");
    editor.diagnostics_where("warplens.toml", <[Value]>::is_empty);
    assert!(editor.hover("a.cu", "flip").contains("T4"));
}

#[test]
fn each_folder_has_its_own_settings() {
    let files = [
        ("x/a.cu", CONFLICT),
        ("x/warplens.toml", "gpu = 't4'"),
        ("y/a.cu", CONFLICT),
        ("y/warplens.toml", "gpu = 'h100'"),
    ];
    let project = Project::new(&files);
    let mut editor = Editor::start(&project);
    let added = ["x", "y"].map(|name| json!({"uri": editor.uri(name), "name": name}));
    editor.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": added, "removed": []}}));
    for (name, gpu) in [("x/a.cu", "T4"), ("y/a.cu", "H100")] {
        editor.open(name);
        assert!(editor.hover(name, "flip").contains(gpu));
    }
}

#[test]
fn files_without_gpu_code_stay_silent() {
    let project = Project::new(&[("a.cpp", "int main( { // warplens: nonsense"), ("a.py", "x = (")]);
    let mut editor = Editor::start(&project);
    for name in ["a.cpp", "a.py"] {
        editor.open(name);
        assert_eq!(editor.diagnostics(name), [Value::Null; 0]);
    }
}

#[test]
fn a_setting_from_start_up_can_be_cleared() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let options = json!({"gpu": "t4", "rules": {"bank-conflict": "off"}});
    for cleared in [json!({"gpu": "", "rules": {}}), json!({"gpu": null}), json!({})] {
        let mut editor = Editor::start_with(&project, json!({"initializationOptions": options}));
        editor.notify("workspace/didChangeConfiguration", json!({"settings": {"python": {}}}));
        editor.open("a.cu");
        assert!(editor.hover("a.cu", "flip").contains("T4"));
        editor.notify("workspace/didChangeConfiguration", json!({"settings": {"warplens": cleared}}));
        editor.expect_rules("a.cu", &["bank-conflict"]);
        assert!(editor.hover("a.cu", "flip").contains("A100"));
    }
}

#[test]
fn every_kind_of_file_that_can_hold_a_launch_is_watched() {
    let project = Project::new(&[]);
    let capabilities = json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}});
    let mut editor = Editor::start_with(&project, json!({"capabilities": capabilities}));
    let asked = editor.wait(|message| message["method"] == "client/registerCapability").to_string();
    let endings: Vec<_> = asked.split(['{', ',', '}']).collect();
    assert!(["cu", "hip", "cpp", "cc", "inl", "py"].iter().all(|ending| endings.contains(ending)), "{asked}");
}

/// The compiler leaves a line in a log each time that it is started.
#[cfg(unix)]
#[test]
fn a_cleared_compiler_is_not_run_again() {
    use std::os::unix::fs::PermissionsExt;
    let project = Project::new(&[("a.cu", CONFLICT), ("b.cu", CONFLICT), ("c.cu", CONFLICT)]);
    for name in ["first", "second"] {
        project.write(name, format!("#!/bin/sh\necho {name} \"$@\" >> '{}'\nexit 1\n", project.path("log").display()));
        std::fs::set_permissions(project.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let mut editor =
        Editor::start_with(&project, json!({"initializationOptions": {"compiler": project.path("first")}}));
    let set = |editor: &mut Editor, compiler: Value| {
        editor.notify("workspace/didChangeConfiguration", json!({"settings": {"warplens": {"compiler": compiler}}}));
    };
    let fails_on = |editor: &mut Editor, name: &str| {
        editor.open(name);
        editor.wait(|message| message["params"]["message"].as_str().is_some_and(|text| text.contains(name)));
    };
    fails_on(&mut editor, "a.cu");
    set(&mut editor, json!(""));
    editor.open("b.cu");
    editor.diagnostics("b.cu");
    set(&mut editor, json!(project.path("second")));
    fails_on(&mut editor, "c.cu");
    let log = project.read("log");
    assert!(!log.lines().any(|line| line.starts_with("first") && line.contains("b.cu")), "{log}");
}

#[test]
fn a_hover_draws_the_rows_of_a_matrix_and_both_ends_of_a_copy() {
    let plain = "*(uint4*)&b_tile[row][column] = *(const uint4*)&b[(blockIdx.x * TILE + row) * k + first + column];";
    let copy = r#"asm("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;"
        :: "r"(shared_address(&b_tile[row][column])), "l"(b + row * k + first + column));"#;
    let project = Project::new(&[]);
    let mut editor = Editor::start(&project);
    editor.open_text("a.cu", &include_str!("../../examples/tensor_cores.cu").replace(plain, copy));
    editor.expect_rules("a.cu", &["bank-conflict"]);
    let card = editor.hover("a.cu", "LOAD_MATRICES(left");
    assert!(card.contains("32 matrix rows") && card.contains(&format!("2 |####{}| row 1", ".".repeat(28))), "{card}");
    let card = editor.hover("a.cu", "cp.async.cg");
    assert!(
        ["16 sectors per request", "4 wavefronts per request", "bank 0"].iter().all(|part| card.contains(part)),
        "{card}"
    );
    assert!(editor.hover("a.cu", "hgemm(const").contains("312 TFLOP/s"));
}

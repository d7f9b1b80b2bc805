//! Workspaces: launches in other files, headers, and settings.

use serde_json::{Value, json};

use crate::support::{CONFLICT, Editor, Project, STRIDED, findings};

const PROTOTYPE: &str = "__global__ void scatter(float* a, int step);\n";
const LAUNCH: &str = "void run(float* a, int n) { scatter<<<n, 128>>>(a, 16); }\n";
const FROM_MACRO: &str = "__global__ void k(float* a) { a[threadIdx.x * STEP] = 0.0f; }\n";

fn paths(report: &Value) -> Vec<&str> {
    report["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn a_header_checked_alone_sees_its_launch() {
    let project = Project::new(&[("lib/k.cuh", STRIDED), ("app/main.cu", &format!("#include \"k.cuh\"\n{LAUNCH}"))]);
    for checked in ["lib/k.cuh", "app/main.cu", "."] {
        assert_eq!(findings(&project.check(&[checked])), ["lib/k.cuh:2 uncoalesced-access"], "{checked}");
    }
    assert_eq!(paths(&project.check(&["lib/k.cuh"])), ["lib/k.cuh"]);
    assert_eq!(project.check(&[])["files"][1]["kernels"].as_array().unwrap().len(), 1);
}

#[test]
fn a_prototype_binds_to_the_nearest_definition_only() {
    let main = format!("#include \"k.h\"\n{LAUNCH}");
    let project = Project::new(&[("a/k.cu", STRIDED), ("a/k.h", PROTOTYPE), ("a/main.cu", &main), ("b/k.cu", STRIDED)]);
    assert_eq!(findings(&project.check(&[])), ["a/k.cu:2 uncoalesced-access"]);
    assert_eq!(findings(&project.check(&["a/k.cu"])), ["a/k.cu:2 uncoalesced-access"]);
    assert_eq!(findings(&project.check(&["b/k.cu"])), [""; 0]);
}

#[test]
fn a_launch_is_checked_against_a_kernel_in_another_file() {
    let kernel = "__global__ void __launch_bounds__(64) scatter(float* a, int step) { a[threadIdx.x] = step; }";
    let project = Project::new(&[("k.cu", kernel), ("main.cu", &format!("{PROTOTYPE}{LAUNCH}"))]);
    assert_eq!(findings(&project.check(&["main.cu"])), ["main.cu:2 invalid-launch"]);
}

#[test]
fn a_device_function_has_its_finding_in_its_own_file() {
    let helper = "__device__ inline void put(float* a, int i) { a[i] = 0.0f; }";
    let main = "#include \"put.h\"\n__global__ void k(float* a) { put(a, threadIdx.x * 32); }\nvoid f(float* a, int n) { k<<<n, 128>>>(a); }";
    let project = Project::new(&[("put.h", helper), ("main.cu", main)]);
    for checked in ["put.h", "main.cu"] {
        assert_eq!(findings(&project.check(&[checked])), ["put.h:1 uncoalesced-access"], "{checked}");
    }
}

#[test]
fn a_folder_yields_its_gpu_code_only() {
    let project = Project::new(&[
        ("a.cu", STRIDED),
        ("b.cpp", STRIDED),
        ("c.hip", STRIDED),
        ("plain.cpp", "int main() {}"),
        ("plain.py", "print('__global__')"),
        (".gitignore", "build/"),
        ("build/made.cu", STRIDED),
        ("warplens.toml", "exclude = ['vendor']"),
        ("vendor/theirs.cu", STRIDED),
    ]);
    assert_eq!(paths(&project.check(&[])), ["a.cu", "b.cpp", "c.hip"]);
    assert_eq!(paths(&project.check(&["vendor/theirs.cu"])), ["vendor/theirs.cu"]);
}

#[test]
fn flags_win_over_settings_which_win_over_compile_commands() {
    let commands = r#"[{"directory": ".", "file": "../a.cu", "command": "nvcc -DSTEP=2 -arch=sm_75 -c ../a.cu"}]"#;
    let project = Project::new(&[("a.cu", FROM_MACRO), ("build/compile_commands.json", commands)]);
    let outcome = |flags: &[&str]| {
        let report = project.check(flags);
        json!([report["gpu"], report["files"][0]["kernels"][0]["accesses"][0]["per_request"]])
    };
    assert_eq!(outcome(&[]), json!(["t4", 8.0]));
    project.write("warplens.toml", "gpu = 'h100'\ndefine = ['STEP=4']");
    assert_eq!(outcome(&[]), json!(["h100", 16.0]));
    assert_eq!(outcome(&["--gpu", "sm_70", "-DSTEP=1"]), json!(["v100", 4.0]));
}

#[test]
fn an_include_folder_comes_before_a_nearer_namesake() {
    let source = format!("#include <step.h>\n{FROM_MACRO}");
    let project =
        Project::new(&[("src/a.cu", &source), ("src/x/step.h", "#define STEP 1"), ("inc/step.h", "#define STEP 32")]);
    assert_eq!(findings(&project.check(&[])), [""; 0]);
    assert_eq!(findings(&project.check(&["-I", "inc"])), ["src/a.cu:2 uncoalesced-access"]);
}

#[test]
fn rules_can_be_raised_and_turned_off() {
    let project = Project::new(&[("a.cu", CONFLICT), ("warplens.toml", "[rules]\nbank-conflict = 'error'")]);
    assert_eq!(project.run(&["check", "--fail-on", "error"]).status, 1);
    project.write("warplens.toml", "[rules]\nbank-conflict = 'off'");
    assert_eq!(findings(&project.check(&[])), [""; 0]);
}

#[test]
fn bad_settings_are_named_with_their_line() {
    let project = Project::new(&[("a.cu", CONFLICT)]);
    let mistakes = [
        ("\ngpu = 'a1000'", "warplens.toml:2: unknown GPU `a1000`"),
        ("\n\nincludes = []", "warplens.toml:3: unknown setting `includes`"),
        ("[rules]\nbank-conflict = 'loud'", "warplens.toml:2: unknown severity `loud`"),
        ("gpu = ", "warplens.toml:1: "),
    ];
    for (settings, message) in mistakes {
        project.write("warplens.toml", settings);
        let ran = project.run(&["check"]);
        assert!(ran.status == 2 && ran.stderr.contains(message), "{ran:?}");
    }
}

#[test]
fn a_checkout_cannot_name_a_compiler() {
    let ran = Project::new(&[("a.cu", STRIDED), ("warplens.toml", "compiler = './absent'")]).run(&["check"]);
    assert_eq!(ran.stderr.lines().count(), 1, "{ran:?}");
    assert!(ran.status == 0 && ran.stderr.contains("`compiler` is ignored here"), "{ran:?}");
}

#[test]
fn a_gpu_of_ones_own_sets_the_limits() {
    let project =
        Project::new(&[("warplens.toml", "gpu = 'mine'\n[gpus.mine]\narch = 'sm_80'\nmax_blocks_per_sm = 3")]);
    assert_eq!(project.run(&["occupancy", "--block", "64", "--format", "json"]).json()["blocks_per_sm"], 3);
    assert!(project.run(&["gpus"]).stdout.contains("mine"));
}

#[test]
fn a_header_with_no_project_around_it_says_where_launches_were_looked_for() {
    let project = Project::new(&[("lib/k.cuh", STRIDED), ("main.cu", &format!("#include \"lib/k.cuh\"\n{LAUNCH}"))]);
    std::fs::remove_dir(project.path(".git")).unwrap();
    if project.path("").ancestors().any(|above| above.join(".git").exists()) {
        return;
    }
    assert!(project.run(&["check", "lib/k.cuh"]).stdout.contains("launches were looked for only in lib"));
    project.write("warplens.toml", "");
    assert_eq!(findings(&project.check(&["lib/k.cuh"])), ["lib/k.cuh:2 uncoalesced-access"]);
}

#[test]
fn the_ignore_action_suits_the_string_or_macro_that_it_stands_in() {
    let (head, store) = ("__global__ void k(float* a) {", "a[threadIdx.x * 32]");
    let ignore = "warplens: ignore[uncoalesced-access]";
    let (inline, above) = (format!("{store} /* {ignore} */ = 0;"), format!("// {ignore}\n{store}"));
    let on_first_line = inline.replace("ignore", "ignore-line");
    let cases = [
        ("a.py", format!("RawKernel('''{head}\n{store} = 0;\n}}''', 'k')"), &above),
        ("a.py", format!("RawKernel('{head}\\\n{store} = 0;\\\n}}', 'k')"), &inline),
        ("a.py", format!("RawKernel(r'{head}\\\n{store} = 0; }}', 'k')"), &inline),
        ("a.py", format!("code = '{head}' \\\n  '{store} = 0; }}'\nRawKernel(code, 'k')"), &inline),
        ("a.py", format!("RawKernel('{head}\\n{store} = 0; }}', 'k')"), &on_first_line),
        ("a.cu", format!("{head} \\\n{store} = 0; }}"), &inline),
    ];
    for (name, text, expected) in cases {
        let project = Project::new(&[(name, &text)]);
        let mut editor = Editor::start(&project);
        editor.open(name);
        editor.expect_rules(name, &["uncoalesced-access"]);
        let actions = editor.actions(name, store);
        editor.apply(&actions, "Ignore");
        assert!(editor.text(name).contains(expected), "{}", editor.text(name));
        editor.expect_rules(name, &[]);
    }
}

#[test]
fn kernels_and_launches_far_apart_in_a_large_project_are_joined() {
    let kernel = |name: &str| {
        format!(
            "__global__ void {name}(float* a) {{\n__shared__ float s[64];\ns[threadIdx.x] = 0; __syncthreads(); a[0] = s[0]; }}\n"
        )
    };
    let project = Project::new(&[
        ("a/defines.cu", &kernel("early")),
        ("a/launches.cu", "__global__ void late(float*);\nvoid f(float* a) { late<<<999, 128>>>(a); }"),
        (
            "z/defines.cu",
            &(kernel("late").replace("s[threadIdx.x]", "s[lane()]")
                + "FROM_A_MISSING_HEADER int lane() { return own(); }\nFROM_A_MISSING_HEADER int own() { return threadIdx.x; }"),
        ),
        ("z/launches.cu", "__global__ void early(float*);\nvoid g(float* a) { early<<<999, 128>>>(a); }"),
        ("shared.inc", &kernel("NAME").replace("__global__", "static KERNEL").replace("threadIdx.x", "LANE")),
    ]);
    // The header shows no GPU code, so it is in no batch of its own.
    for n in 0..200 {
        let macros = "#define KERNEL __global__\n#define LANE threadIdx.x\n#include \"../shared.inc\"";
        let threads = if n == 150 { 128 } else { 64 };
        project
            .write(&format!("m/{n:03}.cu"), format!("{macros}\nvoid f(float* a) {{ NAME<<<999, {threads}>>>(a); }}"));
    }
    let mut errors = findings(&project.check(&[]));
    errors.retain(|finding| finding.ends_with("shared-out-of-bounds"));
    assert_eq!(
        errors,
        ["a/defines.cu", "shared.inc", "z/defines.cu"].map(|file| format!("{file}:3 shared-out-of-bounds"))
    );
    let text = project.run(&["check"]).stdout;
    assert!(text.contains("Checked 3 kernels in 205 files") && text.contains("3 errors"), "{text}");
}

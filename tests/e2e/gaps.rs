//! What was not read, understood or checked is counted wherever the user looks, with its place.

use serde_json::json;

use crate::support::{Editor, Project, STRIDED, findings};

const BROKEN: &str =
    "__global__ void k(float* a) {\n  a[threadIdx.x] = 1 +* ;\n}\nvoid f(float* a) { k<<<999, 128>>>(a); }";

fn shown(project: &Project, format: &str) -> String {
    project.run(&["check", "--format", format]).stdout
}

#[test]
fn a_syntax_error_has_its_line_in_every_format() {
    let project = Project::new(&[("k.cu", BROKEN)]);
    for (format, place) in [("text", "(k.cu:2)"), ("github", "file=k.cu,line=2,"), ("sarif", "\"startLine\": 2")] {
        let shown = shown(&project, format);
        assert!(shown.contains(place) && shown.contains("syntax error"), "{shown}");
    }
    assert_eq!(project.check(&[])["files"][0]["kernels"][0]["skipped"][0]["line"], 2);
    project.run(&["report", "--html", "page.html"]);
    assert!(project.read("page.html").contains("<li>k.cu:2: "));
    let mut editor = Editor::start(&project);
    editor.open("k.cu");
    let hint = editor.diagnostics("k.cu").remove(0);
    assert_eq!(json!([hint["range"]["start"]["line"], hint["severity"]]), json!([1, 4]));
    assert!(editor.ask("codeLens", "k.cu", json!({})).to_string().contains("1 place not analysed"));
}

#[test]
fn unknown_costs_and_guessed_blocks_reach_ci() {
    let project = Project::new(&[("k.cu", STRIDED)]);
    for format in ["github", "sarif"] {
        let shown = shown(&project, format);
        assert!(shown.contains("cost of this access is unknown") && shown.contains("is a guess"), "{shown}");
    }
}

#[test]
fn many_gaps_take_few_annotations() {
    let kernels: String =
        (0..50).map(|n| BROKEN.replace('k', &format!("k{n}")).replace(" f(", &format!(" f{n}("))).collect();
    let shown = shown(&Project::new(&[("k.cu", &kernels)]), "github");
    assert!(shown.lines().count() == 5 && shown.contains("Not fully analysed: 46 more places"), "{shown}");
}

#[test]
fn a_file_that_cannot_be_read_is_an_annotation() {
    let shown = shown(&Project::new(&[("a.cu", "\0\u{1}\0junk")]), "github");
    assert!(shown.starts_with("::error file=a.cu,") && shown.contains("binary"), "{shown}");
}

#[test]
fn a_check_of_no_kernels_says_why() {
    let cases = [("a.cu", "this code defines no kernel"), ("a.txt", "Triton or x86-64 code was found")];
    for (name, why) in cases {
        let project = Project::new(&[(name, "__device__ int one() { return 1; }")]);
        for format in ["text", "github", "sarif"] {
            let shown = shown(&project, format);
            assert!(shown.contains(why) && !shown.contains("no findings"), "{shown}");
        }
    }
}

#[test]
fn a_launch_of_a_kernel_out_of_sight_has_a_notice() {
    let project = Project::new(&[("a.cu", "__global__ void far(float*);\nvoid f(float* a) { far<<<999, 128>>>(a); }")]);
    let notice = &project.check(&[])["files"][0]["notices"][0];
    assert!(notice["line"] == 2 && notice["message"].to_string().contains("no definition of `far`"), "{notice}");
}

#[test]
fn a_header_that_spells_its_qualifiers_through_a_macro_is_checked_through_its_users() {
    let project = Project::new(&[
        ("config.h", "#define INLINE __device__ __forceinline__\n"),
        ("pick.h", "#include \"config.h\"\nINLINE float pick(const float* a, int t) { return a[t * 64]; }\n"),
        (
            "k.cu",
            "#include \"pick.h\"\n__global__ void k(const float* a, float* o) { o[threadIdx.x] = pick(a, threadIdx.x); }
            void run(float* a, float* o) { k<<<640, 128>>>(a, o); }",
        ),
    ]);
    assert_eq!(findings(&project.check(&["pick.h"])), ["pick.h:2 uncoalesced-access"]);
    assert!(project.run(&["check", "pick.h"]).stdout.contains("through 1 kernel defined elsewhere"));
    let mut editor = Editor::start(&project);
    editor.open("pick.h");
    editor.open("k.cu");
    editor.expect_rules("pick.h", &["uncoalesced-access"]);
    editor.expect_rules("k.cu", &["uncoalesced-access"]);
}

#[test]
fn a_header_with_many_users_loses_no_launch_unannounced() {
    let project = Project::new(&[("k.cuh", STRIDED)]);
    for n in 10..30 {
        let step = if n == 29 { 16 } else { 1 };
        project.write(
            &format!("{n}.cu"),
            format!("#include \"k.cuh\"\nvoid f(float* a) {{ scatter<<<999, 128>>>(a, {step}); }}"),
        );
    }
    assert_eq!(findings(&project.check(&["k.cuh"])), ["k.cuh:2 uncoalesced-access"]);
    let mut editor = Editor::start(&project);
    editor.open("k.cuh");
    editor.diagnostics_where("k.cuh", |all| json!(all).to_string().contains("only 12 of 20 files"));
}

#[test]
fn a_large_workspace_is_searched_for_launches() {
    let own = format!("{STRIDED}void f(float* a) {{ scatter<<<999, 128>>>(a, 1); }}");
    let other = "__global__ void scatter(float*, int);\nvoid g(float* a) { scatter<<<999, 128>>>(a, 16); }";
    let project = Project::new(&[("k.cu", &own), ("other.cu", other)]);
    (0..3100).for_each(|n| project.write(&format!("data/{n}"), ""));
    assert_eq!(findings(&project.check(&["k.cu"])), ["k.cu:2 uncoalesced-access"]);
}

const REVERSE: &str = "\
__global__ void reverse(float* a) {
  __shared__ float s[256];
  s[threadIdx.x] = a[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  a[blockIdx.x * blockDim.x + threadIdx.x] = s[0];
}
";

#[test]
fn a_launch_that_breaks_a_kernel_in_another_file_is_marked_until_it_is_mended() {
    let wrapped = format!("{REVERSE}inline void start(float* a, int threads) {{ reverse<<<1024, threads>>>(a); }}");
    let cases = [
        ("k.cuh", REVERSE, "#include \"k.cuh\"\nvoid run(float* a) { reverse<<<1024, 512>>>(a); }"),
        ("k.cuh", &wrapped, "#include \"k.cuh\"\nvoid run(float* a) { start(a, 512); }"),
        ("k.cu", REVERSE, "__global__ void reverse(float*);\nvoid run(float* a) { reverse<<<1024, 512>>>(a); }"),
    ];
    for (name, kernel, main) in cases {
        let project = Project::new(&[(name, kernel), ("main.cu", main)]);
        assert_eq!(findings(&project.check(&["main.cu"])), [format!("{name}:3 shared-out-of-bounds")]);
        let mut editor = Editor::start(&project);
        editor.open("main.cu");
        let found = editor.expect_rules("main.cu", &["shared-out-of-bounds"]).remove(0);
        assert_eq!(found["range"]["start"]["line"], 1);
        assert_eq!(found["relatedInformation"][0]["location"]["uri"], editor.uri(name));
        editor.replace("main.cu", "512", "256");
        editor.expect_rules("main.cu", &[]);
    }
}

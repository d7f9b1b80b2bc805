//! Kernels with many instantiations and launches: which are analysed, and whose figures a finding gives.

use serde_json::{Value, json};

use crate::support::{CONFLICT, Editor, Project, findings};

/// The variant `bad` has a tile too narrow for its block, on line 3.
fn modes(count: usize, bad: usize) -> String {
    let width = |mode| if mode == bad { 7 } else { 9 };
    let launch = |mode| format!("case {mode}: turn<{mode}, {}><<<1024, dim3(32, 8)>>>(a); break;\n", width(mode));
    format!(
        "template <int Mode, int W> __global__ void turn(float* a) {{
          __shared__ float tile[32][W];
          tile[threadIdx.x][threadIdx.y] = Mode;
          __syncthreads();
          a[blockIdx.x * 256 + threadIdx.y * 32 + threadIdx.x] = tile[0][0];
        }}
        void run(float* a, int mode) {{ switch (mode) {{ {} }} }}",
        (0..count).map(launch).collect::<String>()
    )
}

#[test]
fn one_bad_variant_among_hundreds_is_found() {
    let project = Project::new(&[("a.cu", &modes(200, 3))]);
    let report = project.check(&[]);
    assert_eq!(findings(&report), ["a.cu:3 shared-out-of-bounds"]);
    assert_eq!(report["files"][0]["findings"][0]["instance"], "turn<3, 7>");
    assert_eq!(report["files"][0]["kernels"].as_array().unwrap().len(), 200);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    editor.expect_rules("a.cu", &["shared-out-of-bounds"]);
}

#[test]
fn a_sample_covers_each_value_of_the_arguments_that_have_few() {
    for bad in [0, 3, 17, 47] {
        let report = Project::new(&[("a.cu", &modes(48, bad))]).check(&["--max-variants", "2"]);
        assert_eq!(findings(&report), ["a.cu:3 shared-out-of-bounds"], "{bad}");
    }
}

#[test]
fn variants_left_out_are_counted_in_every_format() {
    let project = Project::new(&[("a.cu", &modes(48, 99)), ("warplens.toml", "max_variants = 8")]);
    let said = "40 more variants of `turn` are not analysed";
    for format in ["text", "json", "sarif", "github"] {
        let ran = project.run(&["check", "--format", format]);
        assert!(ran.stdout.contains(said), "{ran:?}");
    }
    assert!(project.run(&["check"]).stdout.contains("Not analysed: 40 more variants of 1 kernel"));
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    assert!(json!(editor.diagnostics("a.cu")).to_string().contains(said));
}

#[test]
fn equal_launches_are_one_variant() {
    let kernel = CONFLICT.split("void run").next().unwrap();
    let source = format!("{kernel}void run(float* a) {{ {} }}", "flip<<<9, dim3(32, 32)>>>(a, a);\n".repeat(5));
    let report = Project::new(&[("a.cu", &source)]).check(&["--max-variants", "1"]);
    let kernel = &report["files"][0]["kernels"][0];
    assert_eq!((&kernel["variants_not_analysed"], kernel["launches"].as_array().unwrap().len()), (&json!(0), 5));
}

#[test]
fn a_kernel_launched_at_many_sizes_keeps_its_fix() {
    let kernel = CONFLICT.split("void run").next().unwrap();
    let launches: String = (200..240).map(|blocks| format!("flip<<<{blocks}, dim3(32, 32)>>>(a, b);\n")).collect();
    let project = Project::new(&[("a.cu", &format!("{kernel}void run(float* a, float* b) {{ {launches} }}"))]);
    assert_eq!(project.run(&["fix", "a.cu"]).status, 0);
}

const SHARED_LINE: &str = "\
template <int Step> __device__ void put(float* a) { a[blockIdx.x * 8192 + threadIdx.x * Step] = 0; }
template <int Step> __global__ void spread(float* a) { put<Step>(a); }
__global__ void other(float* a) { put<6>(a); }
void run(float* a) { spread<4><<<999, 128>>>(a); spread<8><<<999, 128>>>(a); other<<<999, 128>>>(a); }
";

#[test]
fn each_entry_lists_a_finding_with_its_own_figures() {
    let project = Project::new(&[("a.cu", SHARED_LINE)]);
    assert_eq!(project.run(&["report", "--html", "page.html"]).status, 0);
    let (cards, page) = (project.run(&["report"]).stdout, project.read("page.html"));
    let cards: Vec<_> = cards.split("\n\n").collect();
    let mut sections: Vec<_> = page.split("<section class='kernel'").skip(1).collect();
    let instances = ["spread&lt;4&gt;", "spread&lt;8&gt;", "other"];
    sections.sort_by_key(|section| instances.iter().position(|name| section[..60].contains(name)));
    for (index, sectors) in [16, 32, 24].into_iter().enumerate() {
        for shown in [cards[index], sections[index].split("</section>").next().unwrap()] {
            let finding = shown.split("[uncoalesced-access]").nth(1).unwrap();
            assert!(finding[..finding.len().min(160)].contains(&format!("{sectors} sectors")), "{shown}");
        }
    }
    let narrowed = project.run(&["report", "--kernel", "spread<4>", "--format", "json"]).json();
    let finding = &narrowed["files"][0]["findings"][0];
    assert!(finding["instance"] == "spread<4>" && finding["message"].to_string().contains("16 sectors"), "{finding}");
}

#[test]
fn a_lens_names_the_instantiation_that_its_card_shows() {
    let project = Project::new(&[("a.cu", &modes(5, 3))]);
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let lens = editor.ask("codeLens", "a.cu", json!({}))[0]["command"].clone();
    assert!(lens["title"].as_str().unwrap().contains("<3, 7>, 1 of 5 variants"), "{lens}");
    assert!(
        editor.request("workspace/executeCommand", lens)["markdown"].as_str().unwrap().starts_with("**`turn<3, 7>`")
    );
}

#[test]
fn variants_left_out_of_a_headers_kernel_are_counted_on_its_launch() {
    let source = modes(48, 99);
    let (kernel, host) = source.split_once("void run").unwrap();
    let main = format!("#include \"k.cuh\"\nvoid run{host}");
    let project = Project::new(&[("k.cuh", kernel), ("main.cu", &main), ("warplens.toml", "max_variants = 8")]);
    let mut editor = Editor::start(&project);
    editor.open("main.cu");
    assert!(json!(editor.diagnostics("main.cu")).to_string().contains("40 more variants of `turn`"));
}

/// Each variant is larger than the budget of an editor's first pass. `wide<2>` and `wide<3>` overrun on lines of their own.
fn large_variants() -> String {
    let variables: String = (0..600).map(|n| format!("int v{n}; ")).collect();
    let launches: String = (0..4).map(|n| format!("wide<{n}><<<1024, 256>>>(a); ")).collect();
    format!(
        "template <int N> __global__ void wide(float* a) {{
          {variables}
          __shared__ float s[N == 2 ? 8 : 256], t[N == 3 ? 8 : 256];
          s[threadIdx.x] = 0;
          t[threadIdx.x] = 0;
        }}
        void run(float* a) {{ {launches} }}"
    )
}

fn lines_of_errors(shown: &[Value]) -> Vec<u64> {
    let errors = shown.iter().filter(|found| found["severity"] == 1);
    let mut lines: Vec<_> = errors.map(|found| found["range"]["start"]["line"].as_u64().unwrap()).collect();
    lines.sort_unstable();
    lines
}

#[test]
fn an_editor_publishes_one_large_variant_and_then_the_rest() {
    let project = Project::new(&[("a.cu", &large_variants())]);
    let is_partial =
        |shown: &[Value]| json!(shown).to_string().contains("3 more variants of `wide` are not analysed yet");
    let mut editor = Editor::start(&project);
    editor.open("a.cu");
    let first = editor.wait(|message| message["params"]["diagnostics"].is_array());
    let first = first["params"]["diagnostics"].as_array().unwrap();
    assert!(is_partial(first) && lines_of_errors(first).is_empty(), "{first:?}");
    assert_eq!(lines_of_errors(&editor.diagnostics_where("a.cu", |shown| !is_partial(shown))), [3, 4]);

    editor.replace("a.cu", "int v0;", "// A comment changes no variant.\nint v0;");
    assert!(!is_partial(&editor.diagnostics("a.cu")));

    // One error is found again at once, and the other stays on screen until its variant's turn.
    editor.replace("a.cu", "int v0;", "int v0,\nw;");
    let shown = editor.diagnostics("a.cu");
    assert!(is_partial(&shown) && lines_of_errors(&shown) == [5, 6], "{shown:?}");

    editor.replace("a.cu", "N == 3 ? 8 : 256", "256");
    assert_eq!(lines_of_errors(&editor.diagnostics_where("a.cu", |shown| !is_partial(shown))), [5]);
}

#[test]
fn instantiations_with_equal_code_keep_their_own_names() {
    let source = "template <int Unused> __global__ void hog(float* a) {
          __shared__ float s[12000];
          s[threadIdx.x] = a[threadIdx.x];
          __syncthreads();
          a[blockIdx.x * 32 + threadIdx.x] = s[0];
        }
        void run(float* a) { hog<1><<<9999, 32>>>(a); hog<2><<<9999, 32>>>(a); }";
    let project = Project::new(&[("a.cu", source)]);
    for instance in ["hog<1>", "hog<2>"] {
        let report = project.run(&["report", "--kernel", instance, "--format", "json"]).json();
        let finding = &report["files"][0]["findings"][0];
        assert!(finding["rule"] == "low-occupancy" && finding["message"].to_string().contains(instance), "{finding}");
    }
}

//! A fix that changes or relies on a kernel's launches is safe only if no other launch can exist.

use serde_json::json;
use tower_lsp::lsp_types::Url;

use crate::support::{Editor, Project, Ran};

const KERNEL: &str = "\
__global__ void scale(float* a, int rows, int cols) {
  int row = blockIdx.x * 32 + threadIdx.x;
  int col = blockIdx.y * 8 + threadIdx.y;
  if (row < rows && col < cols) a[row * cols + col] *= 0.5f;
}
";
const PROTOTYPE: &str = "__global__ void scale(float* a, int rows, int cols);\n";
const LAUNCH: &str = "\
void run(float* a, int rows, int cols) {
  scale<<<dim3((rows + 31) / 32, (cols + 7) / 8), dim3(32, 8)>>>(a, rows, cols);
}
";
const INCLUDE: &str = "#include \"../src/scale.cuh\"\n";

fn launcher() -> String {
    format!("{INCLUDE}{LAUNCH}")
}

fn project(more: &[(&str, &str)]) -> Project {
    Project::new(&[&[("src/scale.cuh", KERNEL), ("src/main.cu", &*launcher())], more].concat())
}

fn fix(project: &Project) -> Ran {
    project.run(&["fix", "src/scale.cuh"])
}

fn assert_left(ran: &Ran, word: &str, words: &str) {
    let is_said = ran.stderr.lines().any(|line| line.contains(&format!(": {word}: ")) && line.contains(words));
    assert!(ran.status == 1 && is_said, "{words}: {ran:?}");
}

#[test]
fn a_launch_in_a_file_that_is_not_analysed_stops_the_fix() {
    let test = launcher();
    for setting in [
        ("warplens.toml", "exclude = [\"tests\"]"),
        (".gitignore", "tests"),
        ("src/warplens.toml", ""),
        ("src/.git", "gitdir: ../.git/modules/src"),
        ("src/.git/HEAD", "ref: refs/heads/main"),
    ] {
        assert_left(&fix(&project(&[("tests/t.cu", &test), setting])), "refused", "from tests/t.cu:3");
    }
    let by_macro = format!("#define HEADER \"../src/scale.cuh\"\n#include HEADER\n{LAUNCH}");
    let by_address = format!("{INCLUDE}\nvoid* table[] = {{(void*)scale}};");
    let by_call =
        format!("{PROTOTYPE}\nvoid go(void** all) {{ cudaLaunchKernel((void*)scale, 4, dim3(32, 8), all); }}");
    let inline = format!("source = '''\n{LAUNCH}'''");
    for (name, text) in [
        ("tests/t.cu", &by_macro),
        ("tests/t.cu.in", &test),
        ("tests/t.cu.jinja", &by_address),
        (".hidden/t.cu", &test),
        (".hidden/t.cpp", &by_call),
        ("t.py", &inline),
    ] {
        assert_left(&fix(&project(&[(name, text)])), "refused", &format!("from {name}:"));
    }
}

#[test]
fn a_launch_in_a_macro_is_followed_if_each_use_of_the_macro_is() {
    let program = "\
namespace other { namespace turn::sizes {} }
template <int N> __global__ void turn(float* a) {
  int i = blockIdx.x * N + threadIdx.x;
  for (int j = 0; j < 4; ++j) a[4 * i + j] += j;
}
#define START(N) turn<N><<<4096, N>>>(a)
#define PICK(wide) if (wide) START(256); else START(128)
void run(float* a, bool wide) { PICK(wide); }
";
    let fix = |files: &[(&str, &str)]| Project::new(files).run(&["fix", "a.cu", "--fix", "vectorize-access"]);
    assert_eq!(fix(&[("a.cu", program)]).status, 0);
    let unbuilt = format!("{program}#if 0\nvoid more(float* a) {{ START(64); }}\n#endif\n");
    assert_left(&fix(&[("a.cu", &unbuilt)]), "refused", "may also be launched from a.cu:6");
    let includer = "#include \"a.cu\"\nvoid more(float* a) { START(64); }";
    assert_left(&fix(&[("a.cu", program), ("b.cu.in", includer)]), "refused", "may also be launched from a.cu:6");
}

#[test]
fn a_kernel_that_may_be_loaded_by_name_has_no_safe_fix() {
    let cupy = "module = cupy.RawModule(code=open('src/scale.cuh').read())\nmodule.get_function('scale')(grid, block)";
    assert_left(&fix(&project(&[("t.py", cupy)])), "refused", "from t.py:2");
    for (name, text) in [
        ("t.cpp", "void load() { cuModuleGetFunction(&function, module, \"_Z5scalePfii\"); }"),
        ("t.jl", "kernel = CuFunction(loaded, \"scale\")"),
        ("t.py", "module = SourceModule(open('src/scale.cuh').read()); module.get_function(sys.argv[1])"),
    ] {
        assert_left(&fix(&project(&[(name, text)])), "not applied", &format!("{name}:1 does not launch `scale`"));
    }
    for kernel in [format!("extern \"C\" {KERNEL}"), format!("extern \"C\" {{\n{KERNEL}}}\n")] {
        assert_left(&fix(&project(&[("src/scale.cuh", &kernel)])), "not applied", "by its name");
    }
}

#[test]
fn other_things_of_the_same_name_leave_the_fix_safe() {
    let (own_kernel, own_header) = (format!("{KERNEL}{LAUNCH}"), format!("#include \"scale.cuh\"\n{LAUNCH}"));
    let project = project(&[
        (".gitignore", "other\nthird"),
        ("other/a.cu", &own_kernel),
        ("third/scale.cuh", KERNEL),
        ("third/b.cu", &own_header),
        ("src/plain.cpp", "float scale = 2;"),
        ("train.py", "import torch\nsettings = {'scale': 2, 'device': 'cuda'}"),
        ("README.md", LAUNCH),
    ]);
    assert_eq!(fix(&project).status, 0);
    assert!(project.read("src/main.cu").contains("dim3(8, 32)") && project.read("third/b.cu") == own_header);
}

#[test]
fn a_twin_program_launches_its_own_kernel() {
    let own_header = format!("#include \"scale.cuh\"\n{LAUNCH}");
    let project = project(&[("twin/scale.cuh", KERNEL), ("twin/main.cu", &own_header)]);
    assert_eq!(fix(&project).status, 0);
    assert!(project.read("src/main.cu").contains("dim3(8, 32)") && project.read("twin/main.cu") == own_header);
}

#[test]
fn with_no_mark_of_a_project_only_a_whole_program_has_a_safe_fix() {
    let unmarked = |project: Project| {
        std::fs::remove_dir(project.path(".git")).unwrap();
        project
    };
    assert_left(&fix(&unmarked(project(&[("tests/t.cu", &launcher())]))), "refused", "from tests/t.cu:3");
    assert_left(&fix(&unmarked(project(&[]))), "not applied", "no file outside src launches `scale`");
    let program = format!("{KERNEL}{LAUNCH}int main() {{}}");
    assert_eq!(unmarked(Project::new(&[("a.cu", &program)])).run(&["fix", "a.cu"]).status, 0);
}

/// Each is right only for the block that is in sight.
#[test]
fn every_fix_that_relies_on_the_block_looks_for_other_launches() {
    let product = "int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0; for (int k = 0; k < n; ++k) sum += a[y * n + k] * a[k * n + x]; b[y * n + x] = sum;";
    let flip = "int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y; b[x * n + y] = a[y * n + x];";
    let rows = "int row = blockIdx.x * blockDim.x + threadIdx.x; for (int c = 0; c < n; ++c) b[row * n + c] = 1;";
    let chunks = "int id = blockIdx.x * 128 + threadIdx.x; for (int i = id * n; i < (id + 1) * n; ++i) b[i] = 1;";
    let race = "__shared__ float s[128]; int t = threadIdx.x; if (t < 128) { s[t] = a[t]; b[t] = s[127 - t]; }";
    let pointer = "__shared__ float s[32][32]; float* row = s[threadIdx.y]; row[threadIdx.x] = *a; __syncthreads();
  b[threadIdx.y * 32 + threadIdx.x] = s[threadIdx.x][threadIdx.y];";
    // These two are right for any block.
    let any_chunks = chunks.replace("128", "blockDim.x");
    let any_race = race.replace("if (t < 128)", "");
    for (id, body, block, relies) in [
        ("tile-loop", product, "16, 16", true),
        ("transpose-through-tile", flip, "32, 32", true),
        ("parallelize-loop", rows, "128", true),
        ("grid-stride-loop", chunks, "128", true),
        ("add-barrier", race, "128", true),
        ("pad-shared-array", pointer, "32, 32", true),
        ("grid-stride-loop", &any_chunks, "128", false),
        ("add-barrier", &any_race, "128", false),
    ] {
        let launch = format!("void run(float* a, float* b, int n) {{ work<<<n, dim3({block})>>>(a, b, n); }}");
        let text = format!("__global__ void work(const float* a, float* b, int n) {{\n  {body}\n}}\n{launch}");
        let project = Project::new(&[("a.cu", &text)]);
        let fix = || project.run(&["fix", "a.cu", "--fix", id, "--diff"]);
        assert_eq!(fix().status, 0, "{id}: {:?}", fix());
        project.write("b.cu.in", &launch);
        assert_eq!(fix().stderr.contains("may also be launched from b.cu.in:1"), relies, "{id}: {:?}", fix());
    }
}

#[test]
fn a_block_that_a_caller_passes_on_is_assumed() {
    let host = "static void start(float* a, int side) { scale<<<dim3(4, 1, 4), dim3(side, 1, 8)>>>(a, 128, 32); }
void run(float* a, int side) { start(a, side); }
int main() { run(nullptr, 32); }";
    let project = Project::new(&[("a.cu", &format!("{}{host}", KERNEL.replace(".y", ".z")))]);
    assert_left(&project.run(&["fix", "a.cu"]), "not applied", "no other file calls `run` with another block");
}

#[test]
fn an_address_that_is_handed_on_may_lead_to_another_launch() {
    let kernel = "__global__ void flip(const float* a, float* b, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  b[x * n + y] = a[y * n + x];
}
static void start(float* a, float* b, int n, int side) { auto f = flip; f<<<dim3(n, n), dim3(side, side)>>>(a, b, n); }
void run(float* a, float* b, int n) { start(a, b, n, 32); }
";
    let fix = |more: &str| Project::new(&[("a.cu", &format!("{kernel}{more}"))]).run(&["fix", "a.cu"]);
    assert_eq!(fix("").status, 0);
    assert_left(&fix("void add(cudaKernelNodeParams& node) { node.func = (void*)flip; }"), "refused", "from a.cu:7");
    assert_left(&fix("auto binding = &start;"), "not applied", "calls `start` with another block");
}

/// The files that the first action which swaps the axes would edit.
fn edited(editor: &mut Editor) -> Option<usize> {
    let actions = editor.actions("src/scale.cuh", "a[row");
    let swap = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with("Swap"))?;
    Some(swap["edit"]["changes"].as_object().unwrap().len())
}

#[test]
fn a_launch_that_reaches_the_disk_while_the_server_runs_is_taken_in() {
    let project = project(&[(".gitignore", "generated")]);
    let mut editor = Editor::start(&project);
    editor.open("src/scale.cuh");
    editor.diagnostics_where("src/scale.cuh", |all| !all.is_empty());
    project.write("tests/new.cu", launcher());
    assert_eq!(edited(&mut editor), Some(3));
    project.write("tests/newer.cpp", launcher());
    assert_eq!(edited(&mut editor), Some(4));
    project.write("generated/t.cu", launcher());
    assert_eq!(edited(&mut editor), None);
}

#[test]
fn a_launch_in_another_workspace_folder_stops_the_fix() {
    let project = project(&[]);
    let other = Project::new(&[("t.cu", &format!("#include <scale.cuh>\n{LAUNCH}"))]);
    let uris = [&project, &other].map(|folder| Url::from_directory_path(folder.path("")).unwrap());
    let folders = uris.map(|uri| json!({"uri": uri.as_str(), "name": "folder"}));
    let mut editor = Editor::start_with(&project, json!({"workspaceFolders": folders}));
    editor.open("src/scale.cuh");
    editor.diagnostics_where("src/scale.cuh", |all| !all.is_empty());
    assert_eq!(edited(&mut editor), None);
    std::fs::remove_file(other.path("t.cu")).unwrap();
    assert_eq!(edited(&mut editor), Some(2));
}

#[test]
fn fixing_a_launcher_names_the_header_that_has_the_fix() {
    assert_left(&project(&[]).run(&["fix", "src/main.cu"]), "not applied", "to apply it, name src/scale.cuh");
}

#[test]
fn a_kernel_keeps_its_fix_under_many_launches() {
    let launches: String =
        (1..=40).map(|n| format!("  scale<<<dim3({n}, 8), dim3(32, 8)>>>(a, 32 * {n}, 64);\n")).collect();
    let project = project(&[("src/main.cu", &format!("{INCLUDE}void test(float* a) {{\n{launches}}}"))]);
    assert_eq!(fix(&project).status, 0);
    assert_eq!(project.read("src/main.cu").matches("dim3(8, 32)").count(), 40);
}

#[test]
fn an_ignore_file_above_the_repository_hides_nothing() {
    let home = Project::new(&[(".gitignore", "*"), ("app/.git/HEAD", ""), ("app/k.cu", &format!("{KERNEL}{LAUNCH}"))]);
    assert_eq!(home.run(&["fix", "app"]).status, 0);
}

const HALVE: &str = "\
__global__ void halve(float* a, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols) a[row * cols + col] *= 0.5f;
}
#define START(a, n) halve<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16)>>>(a, n, n)
float* input();
int main(int n, char**) { START(input(), n); }
";

#[test]
fn a_launch_in_a_macro_needs_no_edit_if_its_block_is_square() {
    let swap = |text: &str| Project::new(&[("a.cu", text)]).run(&["fix", "a.cu", "--fix", "swap-thread-axes"]);
    assert_eq!(swap(HALVE).status, 0);
    assert!(swap(&HALVE.replace("dim3(16, 16)", "dim3(32, 16)")).stderr.contains("comes from a macro"));
}

#[test]
fn an_include_that_a_macro_names_is_not_taken_for_a_program() {
    let library = "#include PLUGIN\nstruct Image { void twice() { halve(); halve(); } };\n";
    let swap = |text: &str| {
        Project::new(&[("a.cu", text), ("image.h", library)]).run(&["fix", "a.cu", "--fix", "swap-thread-axes"])
    };
    assert_eq!(swap(HALVE).status, 0);
    assert!(swap(&HALVE.replace("main", "run")).stderr.contains("may also be launched from image.h"));
}

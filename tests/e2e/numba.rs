//! Numba: its fixes, its launches, and files that are half typed.

use crate::support::{Editor, Project, findings};

const EXAMPLE: &str = include_str!("../../examples/numba_blur.py");

const FLIP: &str = "\
from numba import cuda as gpu, float32

SIDE = 32


# warplens: block(32, 32)
@gpu.jit('void(float32[:, ::1], float32[:, ::1])')
def flip(source, result):
    tile = gpu.shared.array((SIDE, SIDE), float32)
    x, y = gpu.threadIdx.x, gpu.threadIdx.y
    tile[y, x] = source[y, x]
    result[y, x] = tile[x, y]
";

fn fixed(files: &[(&str, &str)]) -> String {
    let project = Project::new(files);
    project.run(&["fix", files[0].0]);
    project.read(files[0].0)
}

#[test]
fn the_axis_swap_changes_the_kernel_and_its_launch() {
    let swapped = EXAMPLE.replace("row, column = ", "column, row = ");
    assert_eq!(fixed(&[("blur.py", EXAMPLE)]), swapped.replace("(128, 512), (32, 8)", "(512, 128), (8, 32)"));
    let named =
        |text: &str, grid| text.replace("    blur[(128, 512),", &format!("    grid = 128, 512\n    blur[{grid},"));
    assert_eq!(
        fixed(&[("blur.py", &named(EXAMPLE, "grid"))]),
        named(&swapped, "grid[::-1]").replace("(32, 8)", "(8, 32)")
    );
}

#[test]
fn the_axis_swap_is_refused_where_a_launch_may_be_out_of_sight() {
    let passed_on = format!("{EXAMPLE}    register(blur)\n");
    assert_eq!(fixed(&[("blur.py", &passed_on)]), passed_on);
    assert_eq!(fixed(&[("filters.py", EXAMPLE), ("main.py", "from filters import blur\nblur[g, b](x, y)")]), EXAMPLE);
}

#[test]
fn padding_names_its_constant_since_a_shape_takes_no_arithmetic() {
    let expected = FLIP
        .replace("# warplens", "FLIP_TILE_PITCH = SIDE + 1\n\n\n# warplens")
        .replace("(SIDE, SIDE)", "(SIDE, FLIP_TILE_PITCH)")
        .replace("    result[", "    gpu.syncthreads()\n    result[");
    assert_eq!(fixed(&[("a.py", FLIP)]), expected);
}

#[test]
fn padding_is_refused_where_the_code_would_see_it() {
    for seen in ["tile[x, y - 1]", "tile[x, y] + tile.shape[1]", "tile[x][y]"] {
        assert!(
            fixed(&[("a.py", &FLIP.replace("= tile[x, y]", &format!("= {seen}")))]).contains("(SIDE, SIDE)"),
            "{seen}"
        );
    }
}

#[test]
fn a_factory_gives_one_kernel_for_each_of_its_calls() {
    let text = "\
import numpy as np
from numba import cuda
def make(stride):
    @cuda.jit
    def clear(a):
        a[cuda.grid(1) * stride] = 0
    return clear
for stride in (1, 8):
    make(stride)[4096, 256](np.zeros(1 << 24, np.float32))
";
    let report = Project::new(&[("a.py", text)]).check(&[]);
    assert_eq!(report["files"][0]["kernels"][0]["accesses"][0]["range"], serde_json::json!([4.0, 32.0]));
}

#[test]
fn one_file_may_hold_numba_and_cuda_in_a_string() {
    let text = format!(
        "{FLIP}\nSOURCE = '''\n__global__ void k(float* a) {{ a[threadIdx.x] = 0; }}\n'''\ncupy.RawKernel(SOURCE, 'k')\n"
    );
    let report = Project::new(&[("a.py", &text)]).check(&[]);
    let names: Vec<_> =
        report["files"][0]["kernels"].as_array().unwrap().iter().map(|kernel| &kernel["name"]).collect();
    assert_eq!(names, ["flip", "k"]);
}

#[test]
fn no_prefix_of_a_line_costs_another_kernel_its_findings() {
    let project = Project::new(&[("a.py", FLIP)]);
    let mut editor = Editor::start(&project);
    editor.open_text("a.py", &FLIP.replace("SIDE = 32\n", "SIDE = 32\n@gpu.jit\ndef other(a):\n    pass"));
    let end = editor.text("a.py").find("pass").unwrap() + 4;
    for (at, key) in "\n    if a[0] > f(1, 'x'): a[1:] = [2]".char_indices() {
        editor.edit("a.py", end + at..end + at, &key.to_string());
        assert!(
            editor.diagnostics("a.py").iter().any(|own| own["code"] == "missing-barrier"),
            "{}",
            editor.text("a.py")
        );
    }
}

#[test]
fn a_syntax_error_has_its_line_and_makes_no_race() {
    let ran = Project::new(&[("a.py", &FLIP.replace("    result[", "    gpu.syncthreads)\n    result["))])
        .run(&["check", "--format", "json"]);
    assert!(ran.status == 2 && ran.stderr.contains("a.py:12: this is not valid Python"), "{ran:?}");
    assert!(!findings(&ran.json()).concat().contains("missing-barrier"));
}

#[test]
fn deep_and_recursive_code_passes_stated_limits() {
    let recursive = "@gpu.jit(device=True)\ndef again(x):\n    return again(x) + again(x)\n";
    let cases = [
        format!("x{}", " + x".repeat(20_000)),
        format!("{}x{}", "(".repeat(5000), ")".repeat(5000)),
        "again(x)".into(),
    ];
    for value in cases {
        let report = Project::new(&[("a.py", &(FLIP.replace("source[y, x]", &value) + recursive))]).check(&[]);
        let file = &report["files"][0];
        assert!(
            file["notices"].to_string().contains("limit of")
                || file["kernels"][0]["skipped"].to_string().contains("again"),
            "{file:#}"
        );
    }
}

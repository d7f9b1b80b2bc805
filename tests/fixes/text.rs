//! How fixes treat files: their layout, launches elsewhere, other targets, and the examples in the manual.

use crate::simulator::assert_compiles;
use crate::support::Project;

const ROW_SUMS: &str = "\
__global__ void sums(const float* a, float* out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int c = 0; c < cols; ++c) sum += a[row * cols + c];
  out[row] = sum;
}
";
const PROTOTYPE: &str = "__global__ void sums(const float* a, float* out, int rows, int cols);\n";
const LAUNCH: &str =
    "void run(float* a, int rows, int cols) { sums<<<(rows + 127) / 128, 128>>>(a, a + rows * cols, rows, cols); }\n";

pub fn fixed(name: &str, text: &str, arguments: &[&str]) -> String {
    let project = Project::new(&[(name, text)]);
    let ran = project.run(&[&["fix", name], arguments].concat());
    assert_eq!(ran.status, 0, "{ran:?}");
    project.read(name)
}

#[test]
fn tabs_and_line_ends_are_the_files_own() {
    let source = include_str!("cases/tile_loop.cu").split("// fixed\ntemplate").next().unwrap().replace("  //", " //");
    let respell = |text: &str| text.replace("  ", "\t").replace('\n', "\r\n");
    let (plain, arguments) = (
        format!("{}{}", include_str!("cases/case.h"), source.replace("#include \"case.h\"", "")),
        ["--fix", "tile-loop"],
    );
    assert_eq!(fixed("a.cu", &respell(&plain), &arguments), respell(&fixed("a.cu", &plain, &arguments)));
}

#[test]
fn launches_in_other_files_change_too() {
    let caller = format!("#include \"sums.cuh\"\n{LAUNCH}");
    let project =
        Project::new(&[("sums.cu", ROW_SUMS), ("sums.cuh", PROTOTYPE), ("one.cu", &caller), ("two.cu", &caller)]);
    assert_eq!(project.run(&["fix", "sums.cu", "--fix", "parallelize-loop"]).status, 0);
    for name in ["one.cu", "two.cu"] {
        assert!(project.read(name).contains("<<<(rows + 127) / 128 * 32, 128>>>"), "{}", project.read(name));
    }
}

#[test]
fn a_launch_that_cannot_be_edited_stops_the_fix() {
    let through_pointer =
        "void run(float* a, bool all) { auto kernel = all ? sums : other; kernel<<<4, 128>>>(a, a + 512, 512, 512); }";
    let in_macro =
        "#define RUN(kernel) kernel<<<4, 128>>>(a, a + 512, 512, 512)\nvoid run(float* a) { RUN(sums); RUN(other); }";
    for (host, reason) in [("", "no launch"), (through_pointer, "may start other kernels"), (in_macro, "macro")] {
        let project = Project::new(&[("a.cu", &format!("{ROW_SUMS}{}{host}", PROTOTYPE.replace("sums", "other")))]);
        let ran = project.run(&["fix", "a.cu", "--fix", "parallelize-loop"]);
        assert!(ran.status == 1 && ran.stderr.contains(reason), "{ran:?}");
    }
}

#[test]
fn a_fix_that_assumes_something_is_applied_only_by_name() {
    let project = Project::new(&[("a.cu", &format!("{ROW_SUMS}{LAUNCH}"))]);
    let ran = project.run(&["fix", "a.cu"]);
    assert!(ran.status == 1 && ran.stderr.contains("`sum` may be added up in another order"), "{ran:?}");
}

#[test]
fn a_wavefront_has_the_targets_width() {
    let launch =
        "void run(float* a, float* b) { hipLaunchKernelGGL(sums, dim3(8), dim3(128), 0, 0, a, b, 1024, 1024); }";
    let text = fixed("a.hip", &format!("{ROW_SUMS}{launch}"), &["--fix", "parallelize-loop", "--gpu", "gfx90a"]);
    for part in ["lanes = 64;", "sum += __shfl_xor(sum, offset);", "dim3(8 * 64), dim3(128)"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_kernel_in_a_python_string_is_fixed_in_place() {
    let kernel = "extern \"C\" __global__ void scale(float* a) {\n    a[threadIdx.x] *= 0.1;\n}\n";
    let script = format!("import cupy\nscale = cupy.RawKernel(r'''\n{kernel}''', 'scale')\n");
    assert_eq!(fixed("a.py", &script, &["--fix", "float-literals"]), script.replace("0.1", "0.1f"));
}

/// Each section of the page is a fix's id, and has the code before and after it.
#[test]
fn the_manual_shows_what_each_fix_does() {
    let sections: Vec<_> = include_str!("../../docs/fixes.md").split("\n## `").skip(1).collect();
    assert_eq!(sections.len(), 19);
    for section in sections {
        let id = section.split('`').next().unwrap();
        assert!(section.contains("```diff"), "{id}");
        for diff in section.split("```diff\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            let side = |dropped: char| {
                diff.lines()
                    .filter(|line| !line.starts_with(dropped))
                    .map(|line| format!("{}\n", line.get(1..).unwrap_or("")))
                    .collect::<String>()
            };
            assert_eq!(fixed("a.cu", &side('+'), &["--fix", id]), side('-'), "{id}");
        }
    }
}

#[test]
fn padding_keeps_matrix_rows_aligned_or_is_refused() {
    let example = include_str!("../../examples/tensor_cores.cu");
    let padded = |text: &str| fixed("a.cu", text, &["--fix", "pad-shared-array"]);
    assert_eq!(padded(example), example.replace("a_tile[TILE][TILE]", "a_tile[TILE][TILE + 8]"));

    // Each of these relies on rows of 128 bytes.
    let row = "&a_tile[warp * 16 + lane % 16][step + lane / 16 * 8]";
    let load = format!("LOAD_MATRICES(left, {row});");
    for other in [
        "LOAD_MATRICES(left, (char*)&a_tile[warp * 16][step] + lane % 16 * 128 + lane / 16 * 16);",
        "LOAD_MATRICES(left, __cvta_shared_to_generic(shared_address(&a_tile[lane % 16][0]) ^ lane / 16 * 16));",
        "{ using namespace nvcuda::wmma; fragment<matrix_a, 16, 16, 16, half, row_major> f;
           load_matrix_sync(f, &a_tile[warp * 16][step], 64); }",
    ] {
        let source = example.replace(&load, other);
        let project = Project::new(&[("a.cu", &source)]);
        let ran = project.run(&["fix", "a.cu", "--fix", "pad-shared-array"]);
        assert!(source != example && ran.stderr.contains("refused: pad-shared-array"), "{other}: {ran:?}");
        assert_eq!(project.read("a.cu"), source);
    }
}

/// The simulator has neither 16-bit floats nor assembly.
#[test]
fn halves_are_vectorised_and_matrix_rows_are_swizzled_whole() {
    let source = r#"#include <cuda_fp16.h>
#define LOAD_ROWS(to, from) asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(to) : "r"(from))
__global__ void rows(const uint4* in, unsigned* out) {
  __shared__ half tile[32][64];
  int t = threadIdx.x;
  for (int j = 0; j < 8; ++j) *(uint4*)&tile[4 * j + t / 8][t % 8 * 8] = in[32 * j + t];
  __syncthreads();
  unsigned from = __cvta_generic_to_shared(&tile[t][8]), pair;
  LOAD_ROWS(pair, from);
  out[t] = pair;
}
__global__ void clear(half* a) {
  for (int j = 0; j < 8; ++j) a[8 * threadIdx.x + j] = __float2half(0.0f);
}
void run(uint4* in, unsigned* out) { rows<<<1, 32>>>(in, out); }
"#;
    let project = Project::new(&[("a.cu", source), ("b.cu", &source.replace("[t][8])", "[t][0]) + 16"))]);
    for (id, part) in [("swizzle-shared-array", "column ^ (row % 8 * 8)"), ("vectorize-access", "alignas(uint4) half")]
    {
        let ran = project.run(&["fix", "a.cu", "--fix", id]);
        assert!(project.read("a.cu").contains(part), "{ran:?}");
    }
    assert_compiles(&project, "a.cu");
    let ran = project.run(&["fix", "b.cu", "--fix", "swizzle-shared-array"]);
    assert!(project.read("b.cu").contains("LOAD_ROWS(pair, tile_swizzled_address(from))"), "{ran:?}");
    assert_compiles(&project, "b.cu");
}

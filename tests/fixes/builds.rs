//! A fix must hold in the project's other builds: other compile commands, other arms of `#if`, and HIP.

use serde_json::json;

use crate::support::{Project, Ran};

const PRODUCT: &str = "\
__global__ void product(const float* a, const float* b, float* c, int n) {
  int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n || col >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + col];
  c[row * n + col] = sum;
}
void run(float* a, float* b, float* c, int n) {
  dim3 block(SIDE, SIDE);
  product<<<dim3((n + block.x - 1) / block.x, (n + block.y - 1) / block.y), block>>>(a, b, c, n);
}
";
const SUMS: &str = "\
__global__ void sums(const Value* a, Value* __restrict__ out, int rows, int cols) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  Value sum = 0;
  for (int c = 0; c < cols; ++c) sum += a[at(row, c, cols)];
  out[row] = sum;
}
void run(Value* a, Value* out, int rows, int cols) { sums<<<(rows + THREADS - 1) / THREADS, THREADS>>>(a, out, rows, cols); }
";
const FOR_SUMS: [&str; 3] = [
    "typedef int Value;\n",
    "#define THREADS 128\n",
    "__device__ int at(int row, int c, int cols) { return row * cols + c; }\n",
];
const TURN: &str = "\
template <class T> __global__ void turn(T* a) {
  __shared__ T tile[DEPTH][32][32];
  for (int c = 0; c < DEPTH; ++c) tile[c][threadIdx.y][threadIdx.x] = a[c * 1024 + threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  for (int c = 0; c < DEPTH; ++c) a[c * 1024 + threadIdx.y * 32 + threadIdx.x] = tile[c][threadIdx.x][threadIdx.y];
}
";
const START_TURN: &str = "void run(float* a) { turn<<<256, dim3(32, 32)>>>(a); }\n";

fn fix(text: &str, arguments: &[&str]) -> Ran {
    Project::new(&[("k.cu", text)]).run(&[&["fix", "k.cu"], arguments].concat())
}

fn either(condition: &str, yes: &str, no: &str) -> String {
    format!("#{condition}\n{yes}\n#else\n{no}\n#endif\n")
}

#[track_caller]
fn assert_left(ran: Ran, words: &str) {
    assert!(ran.status == 1 && ran.stderr.contains(words), "{words}: {ran:?}");
}

#[test]
fn each_compile_command_is_a_build() {
    let with = |flags: [&str; 2]| {
        let commands =
            flags.map(|flag| json!({"directory": ".", "file": "k.cu", "command": format!("nvcc {flag} -c k.cu")}));
        Project::new(&[("k.cu", PRODUCT), ("compile_commands.json", &json!(commands).to_string())])
            .run(&["fix", "k.cu"])
    };
    assert_left(with(["-DSIDE=16", "-DSIDE=32"]), "in the build with `-DSIDE=32`, the block is larger");
    assert_eq!(with(["-DSIDE=32", "-DSIDE=16"]).status, 0, "a tile serves smaller blocks too");
}

#[test]
fn a_fix_keeps_to_the_standard_of_the_build() {
    let text = "__global__ void turn(float* a) {
  __shared__ float tile[1024];
  float* row = tile + threadIdx.y * 32;
  row[threadIdx.x] = a[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  a[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x * 32 + threadIdx.y];
}
void run(float* a) { turn<<<256, dim3(32, 32)>>>(a); }";
    let under = |standard: &str| {
        let commands = json!([{"directory": ".", "file": "k.cu", "command": format!("nvcc -std={standard} -c k.cu")}]);
        Project::new(&[("k.cu", text), ("compile_commands.json", &commands.to_string())]).run(&["fix", "k.cu"])
    };
    assert_left(under("c++11"), "needs C++14");
    assert_eq!(under("c++14").status, 0);
}

#[test]
fn each_arm_of_an_if_that_the_launch_depends_on_is_a_build() {
    let [large, small] = ["#define SIDE 32", "#define SIDE 16"];
    for (head, flags) in [
        (either("ifdef LARGE", large, small), "`-DLARGE`"),
        (either("ifndef LARGE", small, large), "`-DLARGE`"),
        (either("if LEVEL > 2", "constexpr int SIDE = 32;", "constexpr int SIDE = 16;"), "`-DLEVEL=3`"),
        (either("if defined(A) && defined(B)", "enum { SIDE = 32 };", "enum { SIDE = 16 };"), "`-DA` `-DB`"),
        (either("ifdef A", &either("ifdef B", large, small), small), "`-DA` `-DB`"),
        (format!("#ifdef A\n#define B\n#endif\n{}", either("ifdef B", large, small)), "`-D"),
        (
            format!(
                "struct Shape {{\n{}}};\nconst int SIDE = Shape::side;\n",
                either("if BIG", "static const int side = 32;", "static const int side = 16;")
            ),
            "`-DBIG`",
        ),
    ] {
        assert_left(fix(&format!("{head}{PRODUCT}"), &[]), &format!("in a build with {flags}"));
    }
    let by_class = "template <class T, int K = 0> struct Shape { static const int side = 16; };
#ifdef LARGE
template <int K> struct Shape<char, K> { static const int side = 32; };
#endif
#define SIDE Shape<char>::side
";
    assert_left(fix(&format!("{by_class}{PRODUCT}"), &[]), "in a build with `-DLARGE`");
    let callers =
        "void small() { run<16>(0, 0, 0, 512); }\n#ifdef LARGE\nvoid large() { run<32>(0, 0, 0, 512); }\n#endif\n";
    let text = PRODUCT.replace("void run", "template <int SIDE> void run") + callers;
    assert_left(fix(&text, &[]), "in a build with `-DLARGE`");
    let at_launch = either("ifdef LARGE", "dim3 block(32, 32);", "dim3 block(16, 16);");
    assert_left(fix(&PRODUCT.replace("  dim3 block(SIDE, SIDE);\n", &at_launch), &[]), "in a build with `-DLARGE`");
    let text = format!("{}{PRODUCT}", either("ifdef SMALL", small, large));
    assert_left(fix(&text, &["-D", "SMALL"]), "in a build with `-USMALL`");

    let head = either("ifdef LARGE", "#include \"large.h\"", "#include \"small.h\"");
    let project = Project::new(&[("k.cu", &format!("{head}{PRODUCT}")), ("large.h", large), ("small.h", small)]);
    assert_left(project.run(&["fix", "k.cu"]), "in a build with `-DLARGE`");
}

#[test]
fn an_if_that_changes_nothing_for_the_fix_leaves_it_safe() {
    let text = format!(
        "#ifndef K_CU\n#define K_CU\n#define FAST 1\n{}{PRODUCT}#endif\n",
        either("if FAST", "#define SIDE 16", "#define SIDE 32")
    );
    let logging = text.replace("  product<<<", "#ifdef DEBUG\n  printf(\"%d\", n);\n#endif\n  product<<<");
    assert_eq!(fix(&logging, &[]).status, 0);
}

#[test]
fn a_default_that_the_fix_depends_on_is_assumed() {
    let default = |name: &str, value: u32| format!("#ifndef {name}\n#define {name} {value}\n#endif\n");
    assert_left(fix(&format!("{}{PRODUCT}", default("SIDE", 16)), &[]), "assumes no build gives `SIDE` another value");
    let given = either("ifdef GIVEN", "#define SIDE (16 * GIVEN)", "#define SIDE 16");
    for head in [&*given, "#ifndef SIDE\nconst int SIDE = 16;\n#endif\n"] {
        assert_left(fix(&format!("{head}{PRODUCT}"), &[]), "assumes no build gives");
    }
    assert_left(fix(&format!("{}{PRODUCT}", default("SIDE", 32)), &["-D", "SIDE=16"]), "in a build with `-USIDE`");
    let sums = format!("{}{}{}{SUMS}", FOR_SUMS[0], default("THREADS", 128), FOR_SUMS[2]);
    assert_left(fix(&sums, &[]), "assumes no build gives `THREADS` another value");
    // Padding might not fit at another depth, and a swizzle takes no room.
    let deep = fix(&format!("{}{TURN}{START_TURN}", default("DEPTH", 6)), &[]);
    assert!(deep.stderr.contains("fixed: Swizzle") && !deep.stderr.contains("Pad"), "{deep:?}");
    assert_eq!(fix(&format!("{}{TURN}{START_TURN}", default("DEPTH", 1)), &[]).status, 0);
}

#[test]
fn a_type_a_helper_or_a_block_may_differ_in_another_build() {
    assert_eq!(fix(&format!("{}{SUMS}", FOR_SUMS.concat()), &[]).status, 0);
    for (at, other, reason) in [
        (0, "typedef short Value;", "carries `sum`"),
        (1, "#define THREADS 100", "the fix would need other code"),
        (
            2,
            "__device__ int at(int row, int c, int cols) { return c * cols + threadIdx.x; }",
            "reads the thread's index",
        ),
        (2, "__device__ int at(int row, int c, int cols) { return c * 4096 + row; }", "as long"),
    ] {
        let mut head = FOR_SUMS.map(String::from);
        head[at] = either("ifdef OTHER", other, &head[at]);
        let ran = fix(&format!("{}{SUMS}", head.concat()), &["--fix", "parallelize-loop"]);
        assert!(ran.status == 1 && ran.stderr.contains("`-DOTHER`") && ran.stderr.contains(reason), "{ran:?}");
    }
}

#[test]
fn the_small_fixes_hold_in_other_builds_too() {
    let real = either("ifdef PRECISE", "typedef double real;", "typedef float real;");
    let damp = format!("{real}__global__ void damp(real* a) {{ a[threadIdx.x] *= 0.1; }}");
    assert_left(fix(&damp, &["--fix", "float-literals"]), "in a build with `-DPRECISE`");

    let reverse = "__global__ void reverse(float* a) {
  __shared__ float s[128];
  if (threadIdx.x < 128) { s[threadIdx.x] = a[threadIdx.x]; a[threadIdx.x] = s[127 - threadIdx.x]; }
}
void run(float* a) { reverse<<<1, THREADS>>>(a); }";
    let threads = either("ifdef WIDE", "#define THREADS 256", "#define THREADS 128");
    assert_left(fix(&format!("{threads}{reverse}"), &[]), "in a build with `-DWIDE`");

    let columns = "__global__ void columns(const float* a, float* sums, int rows) {
  for (int r = 0; r < rows; ++r) sums[threadIdx.x] += a[r * 256 + threadIdx.x];
}
void run(float* a, float* b, int rows) { columns<<<1, 256>>>(a, SUMS, rows); }";
    let sums = either("ifdef IN_PLACE", "#define SUMS a", "#define SUMS b");
    assert_left(fix(&format!("{sums}{columns}"), &["--fix", "add-restrict"]), "in a build with `-DIN_PLACE`");

    let flat = TURN.replace(
        "  __syncthreads();\n",
        "#ifdef CLEAR\n  tile[0][0][threadIdx.y * 32 + threadIdx.x] = 0;\n#endif\n  __syncthreads();\n",
    );
    let padded = fix(&format!("#define DEPTH 1\n{flat}{START_TURN}"), &["--fix", "pad-shared-array"]);
    assert_left(padded, "in a build with `-DCLEAR`");
}

#[test]
fn the_operands_of_std_max_keep_one_type() {
    let text =
        "template <class T> __global__ void floor(T* a) { a[threadIdx.x] = std::max(a[threadIdx.x] * 0.1, 0.0); }
__global__ void root(float* a, int n) { a[threadIdx.x] *= std::max(sqrt(n), 0.1); }";
    let ran = fix(text, &["--fix", "float-literals", "--diff"]);
    assert!(ran.stdout.contains("* T(0.1), T(0.0))") && ran.stderr.contains("a function of integers"), "{ran:?}");
}

#[test]
fn a_launch_is_not_edited_if_it_starts_another_kernel_in_another_build() {
    let kernel = |index: &str| {
        format!(
            "__global__ void bump(float* a, int n) {{\n  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;\n  a[{index}] += 1;\n}}"
        )
    };
    let both = either("ifdef BY_COLUMNS", &kernel("y * n + x"), &kernel("x * n + y"));
    let text = format!("{both}void run(float* a, int n) {{ bump<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(a, n); }}");
    assert_left(
        fix(&text, &["--fix", "swap-thread-axes"]),
        "in a build with `-DBY_COLUMNS`, a launch that must change",
    );
}

#[test]
fn each_dispatched_type_must_have_room() {
    let start = "void run(torch::Tensor a) {
  AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), \"turn\", [&] { turn<<<256, dim3(32, 32)>>>(a.data_ptr<scalar_t>()); });
}";
    let with_depth =
        |depth: u32| fix(&format!("#include <torch/extension.h>\n#define DEPTH {depth}\n{TURN}{start}"), &[]);
    assert_eq!(with_depth(2).status, 0);
    assert_left(with_depth(6), "refused: pad-shared-array");
}

#[test]
fn shuffles_in_hip_code_assume_the_vendor_and_the_width() {
    let text = format!("#include <hip/hip_runtime.h>\n{}{SUMS}", FOR_SUMS.concat());
    for (name, gpu, assumption) in [
        ("k.cu", "a100", "assumes it is built for NVIDIA GPUs only"),
        ("k.hip", "gfx90a", "assumes it runs only on wavefronts of 64 lanes"),
    ] {
        let ran = Project::new(&[(name, &text)]).run(&["fix", name, "--gpu", gpu, "--fix", "parallelize-loop"]);
        assert!(ran.stderr.contains(assumption), "{ran:?}");
    }
}

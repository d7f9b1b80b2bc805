//! Seeded random variations of the kernels that each rewrite is for, run before and after it.

use fastrand::Rng;

use crate::simulator::{HEADER, assert_same_results};
use crate::support::Project;

const KERNELS: usize = 8;
const BLOCKS: [[u32; 2]; 6] = [[16, 16], [32, 8], [16, 8], [32, 4], [8, 16], [64, 2]];
const SIZES: [&str; 3] = ["33 17 37", "5 35 16", "1 1 1"];

/// A kernel's body after `__global__ void NAME(T* a, T* b, T* c, int m, int n, int k)`, and its launch.
struct Variation {
    body: String,
    launch: String,
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// `work` for the threads that pass every test, in one of the ways that people write that.
fn guarded(rng: &mut Rng, tests: &[(&str, &str)], work: &str) -> String {
    let joined = |comparison: &str, junction: &str| {
        tests.iter().map(|(index, size)| format!("{index} {comparison} {size}")).collect::<Vec<_>>().join(junction)
    };
    match rng.u8(..5) {
        0 => format!("if ({}) {{\n{work}\n}}", joined("<", " && ")),
        1 => format!("if ({}) return;\n{work}", joined(">=", " || ")),
        2 => format!("if ({}) {{\n}} else {{\n{work}\n}}", joined(">=", " || ")),
        3 => format!("if ({}) return;\n{work}", joined(">=", ") return;\nif (")),
        _ => format!("if ({}) {{\n{work}\n{}", joined("<", ") {\nif ("), "}\n".repeat(tests.len())),
    }
}

fn counted(rng: &mut Rng, size: &str) -> String {
    let (ty, start) = (pick(rng, &["int", "int", "unsigned", "long long"]), pick(rng, &["0", "0", "1"]));
    let test = [format!("i < {size}"), format!("{size} > i"), format!("i <= {size} - 1")];
    format!("for ({ty} i = {start}; {}; {})", test[rng.usize(..3)], pick(rng, &["i++", "++i", "i += 1", "i = i + 1"]))
}

/// Declares `x` and `y`, and launches enough blocks, or more, for `n` by `m` threads.
fn plane(rng: &mut Rng, blocks: &[[u32; 2]]) -> (String, String) {
    let [width, height] = blocks[rng.usize(..blocks.len())];
    let extra = pick(rng, &["", "", " + 1"]);
    let indices = "int x = blockIdx.x * blockDim.x + threadIdx.x;\nint y = threadIdx.y + blockDim.y * blockIdx.y;";
    (indices.into(), format!("dim3(cover(n, {width}){extra}, cover(m, {height})), dim3({width}, {height})"))
}

fn product(rng: &mut Rng) -> Variation {
    let (indices, launch) = plane(rng, &BLOCKS);
    let (left, right) =
        (pick(rng, &["a[y * k + i]", "a[i * m + y]", "a[i]"]), pick(rng, &["b[i * n + x]", "b[x * k + i]"]));
    let step = match rng.u8(..4) {
        0 => format!("sum += {left} * {right};"),
        1 => format!("sum = min(sum, {left} + {right});"),
        2 => format!("{{ T gap = {left} - {right}; if (gap < 0) continue; sum = sum * -1 + gap; }}"),
        _ => format!("c[y * n + x] += {left} * {right};"),
    };
    let start = pick(rng, &["0", "5", "c[y * n + x]"]);
    let work = format!("T sum = {start};\n{} {step}\nc[y * n + x] += sum;", counted(rng, "k"));
    Variation { body: format!("{indices}\n{}", guarded(rng, &[("y", "m"), ("x", "n")], &work)), launch }
}

fn by_rows(rng: &mut Rng) -> Variation {
    let (indices, launch) = plane(rng, &BLOCKS);
    let work = pick(rng, &["c[x * m + y] += a[x * m + y] * x;", "c[x * m + y] = b[x * m + y] - y;"]);
    Variation { body: format!("{indices}\n{}", guarded(rng, &[("x", "n"), ("y", "m")], work)), launch }
}

fn transpose(rng: &mut Rng) -> Variation {
    let (indices, launch) = plane(rng, &BLOCKS[..3]);
    let works =
        ["c[x * m + y] = a[y * n + x];", "c[x * m + y] -= a[y * n + x] * x;", "c[y * n + x] = a[x * m + y] + y;"];
    let work = pick(rng, &works);
    Variation { body: format!("{indices}\n{}", guarded(rng, &[("x", "n"), ("y", "m")], work)), launch }
}

fn chunks(rng: &mut Rng) -> Variation {
    let share = pick(rng, &["(size + all - 1) / all", "size / all", "size / all + 1", "12"]);
    let head = pick(
        rng,
        &[
            "for (int i = first; i < min(first + share, size); ++i) {",
            "for (int i = first; i < first + share && i < size; ++i) {",
            "for (int i = first; i < (id + 1) * share; ++i) if (i < size) {",
            "for (int j = 0; j < share; ++j) { int i = first + j; if (i >= size) continue;",
            "for (int j = 0; j < share && first + j < size; ++j) { int i = j + first;",
        ],
    );
    let setup = "int size = m * n, all = gridDim.x * blockDim.x, id = blockIdx.x * blockDim.x + threadIdx.x;";
    let body = format!("{setup}\nint share = {share}, first = id * share;\n{head} c[i] += a[i] * i; }}");
    Variation { body, launch: format!("{}, {}", rng.u8(1..3), pick(rng, &["32", "48", "64"])) }
}

fn per_row(rng: &mut Rng) -> Variation {
    let mut work = format!("T total = {};", pick(rng, &["0", "2", "c[row * k]"]));
    for _ in 0..rng.u8(1..4) {
        let steps = [
            "total += a[row * k + i];",
            "total = max(total, a[row * k + i]);",
            "if (a[row * k + i] < total) total = a[row * k + i];",
            "c[row * k + i] += total - a[row * k + i];",
            "total -= c[row * k + (k - 1 - i)];",
            "b[row] += a[row * k + i];",
        ];
        let between = pick(rng, &["", "", "b[row] = total;", "total += b[row];"]);
        work += &format!("\n{} {}\n{between}", counted(rng, "k"), pick(rng, &steps));
    }
    let (guarded, block) =
        (guarded(rng, &[("row", "m")], &format!("{work}\nb[row] += total;")), pick(rng, &["32", "64", "24", "7"]));
    Variation {
        body: format!("int row = blockIdx.x * blockDim.x + threadIdx.x;\n{guarded}"),
        launch: format!("cover(m, {block}), {block}"),
    }
}

/// `WARPLENS_SEED` tries other variations.
fn check(id: &str, vary: fn(&mut Rng) -> Variation) {
    let mut rng = Rng::with_seed(std::env::var("WARPLENS_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let (mut text, mut calls) = ("#include \"case.h\"\n".to_owned(), String::new());
    for number in 0..KERNELS {
        let (Variation { body, launch }, ty) = (vary(&mut rng), pick(&mut rng, &["float", "double", "int"]));
        let buffers = format!("IN({ty}, (m + n) * (n + k))");
        text += &format!(
            "template <class T> __global__ void kernel{number}(T* a, T* b, T* c, int m, int n, int k) {{\n{body}\n}}\n"
        );
        text += &format!(
            "void run{number}(int m, int n, int k) {{\nkernel{number}<<<{launch}>>>({buffers}, {buffers}, {buffers}, m, n, k);\n}}\n"
        );
        calls += &format!("run{number}(m, n, k);\n");
    }
    text += &format!("int main(int, char** argv) {{\nSIZES;\n{calls}}}\n");
    let project = Project::new(&[HEADER, ("original.cu", &text)]);
    let fixed = Project::new(&[HEADER, ("fixed.cu", &text)]);
    let ran = fixed.run(&["fix", "fixed.cu", "--fix", id]);
    assert!(2 * ran.stderr.matches(": fixed:").count() >= KERNELS, "{}", ran.stderr);
    project.write("fixed.cu", fixed.read("fixed.cu"));
    assert_same_results(&project, ["original.cu", "fixed.cu"], &SIZES, None);
}

#[test]
fn tiled_products_keep_their_results() {
    check("tile-loop", product);
}

#[test]
fn swapped_axes_keep_their_results() {
    check("swap-thread-axes", by_rows);
}

#[test]
fn tiled_transposes_keep_their_results() {
    check("transpose-through-tile", transpose);
}

#[test]
fn interleaved_chunks_keep_their_results() {
    check("grid-stride-loop", chunks);
}

#[test]
fn rows_spread_over_warps_keep_their_results() {
    check("parallelize-loop", per_row);
}

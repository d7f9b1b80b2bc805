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

/// A value as it is, or by way of a lambda, a reference, a macro or a name that hides another.
fn disguised(rng: &mut Rng, target: &str, value: &str) -> String {
    match rng.u8(..8) {
        0 => format!("auto twice = [](T own) {{ return own + own; }};\n{target} = twice({value});"),
        1 => format!("T& result = {target};\nresult = {value};"),
        2 => format!("{target} = TWICE({value});"),
        3 => format!("{{ const T k = {value};\n{target} = k; }}"),
        _ => format!("{target} = {value};"),
    }
}

/// Declares `i`, and launches enough blocks for `n` threads.
fn line(rng: &mut Rng, size: &str) -> (&'static str, String) {
    let block = pick(rng, &["32", "64", "96"]);
    ("int i = blockIdx.x * blockDim.x + threadIdx.x;", format!("cover({size}, {block}), {block}"))
}

/// Each thread reads, writes or updates `length` adjacent elements.
fn records(rng: &mut Rng, length: usize) -> Variation {
    let (index, launch) = line(rng, "m * n / 8 + 1");
    let mut order: Vec<usize> = (0..length).collect();
    rng.shuffle(&mut order);
    let each = |form: &dyn Fn(usize) -> String, joint| order.iter().map(|&at| form(at)).collect::<Vec<_>>().join(joint);
    let work = match rng.u8(..3) {
        0 => disguised(rng, "c[i]", &each(&|at| format!("a[{length} * i + {at}] * {at}"), " - ")),
        1 => each(&|at| format!("c[i * {length} + {at}] = i - {at};"), "\n"),
        _ => format!("for (int j = 0; j < {length}; ++j) c[{length} * i + j] += TWICE(j);"),
    };
    Variation { body: format!("{index}\n{}", guarded(rng, &[("i", "m * n / 8")], &work)), launch }
}

fn runs(rng: &mut Rng) -> Variation {
    let ((index, launch), length) = (line(rng, "m * n / 8 + 1"), pick(rng, &["5", "7", "8"]));
    let step = disguised(rng, &format!("c[i * {length} + j]"), &format!("a[i * {length} + j] * j - i"));
    let work = format!("for (int j = 0; j < {length}; ++j) {{\n{step}\n}}");
    Variation { body: format!("{index}\n{}", guarded(rng, &[("i", "m * n / 8")], &work)), launch }
}

fn flat_index(rng: &mut Rng) -> Variation {
    let (index, launch) = line(rng, "m * n");
    let digits = pick(
        rng,
        &["int y = i % m, x = i / m;", "int x = i / m;\nint y = i - x * m;", "int x = i / m % n, y = i % m;"],
    );
    let work = format!("{digits}\n{}", disguised(rng, "c[y * n + x]", "a[y * n + x] + b[x] * y"));
    Variation { body: format!("{index}\n{}", guarded(rng, &[("i", "m * n")], &work)), launch }
}

fn shared_transpose(rng: &mut Rng) -> Variation {
    let (indices, launch) = plane(rng, &[[32, 32]]);
    let [tile, own, mirrored] = match rng.bool() {
        true => ["[32][32]", "[threadIdx.y][threadIdx.x]", "[threadIdx.x][threadIdx.y]"],
        false => ["[1024]", "[32 * threadIdx.y + threadIdx.x]", "[threadIdx.x * 32 + threadIdx.y]"],
    };
    let fill = disguised(rng, &format!("tile{own}"), "x < n && y < m ? a[y * n + x] : T(0)");
    let work = guarded(rng, &[("x", "n"), ("y", "m")], &format!("c[y * n + x] = tile{mirrored};"));
    Variation { body: format!("__shared__ T tile{tile};\n{indices}\n{fill}\n__syncthreads();\n{work}"), launch }
}

/// Pointers into one array, which is static or dynamic, and may end within a row of banks.
fn shared_pointers(rng: &mut Rng) -> Variation {
    let ((indices, launch), skipped) = (plane(rng, &[[32, 32]]), pick(rng, &["0", "3", "32"]));
    let (array, launch) = match rng.bool() {
        true => (format!("__shared__ T memory[1024 + {skipped}];"), launch),
        false => ("extern __shared__ char memory[];".into(), format!("{launch}, (1024 + {skipped}) * 8")),
    };
    let pointers = format!("T* tile = (T*)memory + {skipped};\nT* row = &tile[32 * threadIdx.y];");
    let own = pick(rng, &["row[threadIdx.x]", "*(row + threadIdx.x)", "AT(tile, threadIdx.y, threadIdx.x)"]);
    let mirrored = pick(rng, &["tile[threadIdx.x * 32 + threadIdx.y]", "AT(tile, threadIdx.x, threadIdx.y)"]);
    let fill = disguised(rng, own, "x < n && y < m ? a[y * n + x] : T(0)");
    let work = guarded(rng, &[("x", "n"), ("y", "m")], &format!("c[y * n + x] = {mirrored};"));
    Variation { body: format!("{array}\n{pointers}\n{indices}\n{fill}\n__syncthreads();\n{work}"), launch }
}

fn tiled_product(rng: &mut Rng) -> Variation {
    let (indices, launch) = plane(rng, &[[16, 16]]);
    let operands = "left[threadIdx.y][i] * right[i][threadIdx.x]";
    let step = [
        format!("sum += {operands};"),
        format!("sum = max(sum, TWICE({operands}));"),
        format!("{{ T x = {operands}; sum -= x; }}"),
    ];
    let (step, store) = (&step[rng.usize(..3)], disguised(rng, "c[y * n + x]", "sum + x"));
    let body = format!(
        "__shared__ T left[16][16], right[16][16];\n{indices}\nT sum = {};
for (int base = 0; base < k; base += 16) {{
left[threadIdx.y][threadIdx.x] = y < m && base + threadIdx.x < k ? a[y * k + base + threadIdx.x] : T(0);
right[threadIdx.y][threadIdx.x] = x < n && base + threadIdx.y < k ? b[(base + threadIdx.y) * n + x] : T(0);
__syncthreads();\nfor (int i = 0; i < 16; ++i) {step}\n__syncthreads();\n}}\n{}",
        pick(rng, &["0", "y"]),
        guarded(rng, &[("y", "m"), ("x", "n")], &store)
    );
    Variation { body, launch }
}

/// `WARPLENS_SEED` tries other variations.
fn check(id: &str, vary: fn(&mut Rng) -> Variation) {
    let mut rng = Rng::with_seed(std::env::var("WARPLENS_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let macros = "#define TWICE(x) ((x) + (x))\n#define AT(tile, y, x) tile[(y) * 32 + (x)]";
    let (mut text, mut calls) = (format!("#include \"case.h\"\n{macros}\n"), String::new());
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

#[test]
fn vectors_keep_their_results() {
    check("vectorize-access", |rng| records(rng, 4));
}

#[test]
fn staged_records_keep_their_results() {
    check("stage-records", |rng| {
        let length = [3, 5, 6][rng.usize(..3)];
        records(rng, length)
    });
}

#[test]
fn interleaved_runs_keep_their_results() {
    check("interleave-elements", runs);
}

#[test]
fn reordered_indices_keep_their_results() {
    check("reorder-flat-index", flat_index);
}

#[test]
fn swizzled_tiles_keep_their_results() {
    check("swizzle-shared-array", shared_transpose);
}

#[test]
fn swizzled_addresses_keep_their_results() {
    check("swizzle-shared-array", shared_pointers);
}

#[test]
fn register_tiles_keep_their_results() {
    check("register-tile", tiled_product);
}

//! Whatever is typed, the diagnostics are those of the same text opened afresh.

use serde_json::{Value, json};

use crate::support::{CONFLICT, Editor, Project};

const HEADER: &str = "\
#define WIDTH 32
constexpr int kStep = 8;
struct Pair { float x, y; };
template <class T> __device__ T fetch(const T* from, int i) { return from[i * kStep]; }
";

const KERNELS: &str = "\
#include \"shapes.h\"
namespace demo {
template <int N> __global__ void sum(const float* in, float* out) {
  __shared__ float part[N];
  part[threadIdx.x] = fetch(in, threadIdx.x) * 0.1;
  if (threadIdx.x < WIDTH / 2) __syncthreads();
  out[blockIdx.x * N + threadIdx.x] = part[N - 1 - threadIdx.x];
}
// warplens: block(WIDTH)
__global__ void pairs(Pair* p) { p[threadIdx.x * WIDTH].x = 1; }
void go(float* a, float* b, int n) { sum<128><<<n, 128>>>(a, b); sum<48><<<n, 48>>>(a, b); }
}
";

const KEYS: [&str; 20] = [
    "{",
    "}",
    "(",
    ")",
    "\"",
    "/*",
    "*/",
    "//",
    "\n",
    ";",
    "🚀",
    "<<<",
    "1",
    " * 2",
    "",
    "threadIdx.y",
    "#if 0\n",
    "#define WIDTH 1\n",
    "__global__ ",
    "// warplens: ignore[bank-conflict]\n",
];

fn seen(editor: &mut Editor) -> Value {
    // An edit that changes nothing has its own version, so these diagnostics come after all edits before it.
    editor.edit("a.cu", 0..0, "");
    json!([editor.diagnostics("a.cu"), editor.ask("codeLens", "a.cu", json!({}))])
}

fn fresh(project: &Project, typed: &Editor) -> Value {
    let mut editor = Editor::start(project);
    ["shapes.h", "a.cu"].into_iter().for_each(|name| editor.open_text(name, typed.text(name)));
    seen(&mut editor)
}

fn start<'a>(project: &'a Project, text: &str) -> Editor<'a> {
    let mut editor = Editor::start(project);
    editor.open_text("shapes.h", HEADER);
    editor.open_text("a.cu", text);
    editor
}

#[test]
fn random_edits_in_a_file_and_its_header() {
    let project = Project::new(&[]);
    for seed in 0..6 {
        let (mut random, mut editor) =
            (fastrand::Rng::with_seed(seed), start(&project, &format!("{KERNELS}{CONFLICT}")));
        assert!(editor.diagnostics("a.cu").len() >= 4);
        for step in 1..=60 {
            let name = if random.u8(..5) == 0 { "shapes.h" } else { "a.cu" };
            let (text, new) = (editor.text(name), KEYS[random.usize(..KEYS.len())]);
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let old = text[start..text.ceil_char_boundary(start + random.usize(..4))].to_owned();
            editor.edit(name, start..start + old.len(), new);
            // Some states are analysed, and some are overtaken by the next edit.
            if step % 20 == 0 {
                assert_eq!(seen(&mut editor), fresh(&project, &editor), "seed {seed}:\n{}", editor.text("a.cu"));
            } else if random.bool() {
                editor.diagnostics(name);
            }
            if random.u8(..10) > 0 {
                editor.edit(name, start..start + new.len(), &old);
            }
        }
    }
}

#[test]
fn a_kernel_typed_key_by_key() {
    let project = Project::new(&[]);
    let mut editor = start(&project, KERNELS);
    let before = editor.diagnostics("a.cu").len();
    let start = KERNELS.find("namespace").unwrap();
    for (offset, key) in CONFLICT.char_indices() {
        editor.edit("a.cu", start + offset..start + offset, &key.to_string());
        editor.diagnostics("a.cu");
    }
    let typed = seen(&mut editor);
    assert!(typed[0].as_array().unwrap().len() > before);
    assert_eq!(typed, fresh(&project, &editor));
}

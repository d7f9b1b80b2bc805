//! Typing in the same 1,000 lines of kernels, written in CUDA, WGSL and Numba.

use crate::support::{Editor, Project};
use crate::{REPEATS, percentile, press_keys};

const CUDA: &str = "\
__global__ void totalN(const float* in, float* out, int n) {
  __shared__ float part[256];
  float own = 0.0f;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) own += in[i];
  part[threadIdx.x] = own;
  __syncthreads();
  for (int half = 128; half > 0; half /= 2) {
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}
void runN(float* a, float* b, int n) { totalN<<<1024, 256>>>(a, b, n); }
";

const WGSL_HEAD: &str = "\
@group(0) @binding(0) var<storage, read> source: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
var<workgroup> part: array<f32, 256>;
";
const WGSL: &str = "\
@compute @workgroup_size(256)
fn totalN(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
  var own = 0.0f;
  for (var i = group.x * 256 + t; i < arrayLength(&source); i += 1024 * 256) { own += source[i]; }
  part[t] = own;
  workgroupBarrier();
  for (var half = 128u; half > 0; half /= 2) {
    if (t < half) { part[t] += part[t + half]; }
    workgroupBarrier();
  }
  if (t == 0) { out[group.x] = part[0]; }
}

";

const NUMBA: &str = "\
@cuda.jit('void(float32[::1], float32[::1])')
def totalN(source, out):
    part, t = cuda.shared.array(256, float32), cuda.threadIdx.x
    own = float32(0)
    for i in range(cuda.grid(1), source.size, cuda.gridsize(1)): own += source[i]
    part[t], half = own, 128
    cuda.syncthreads()
    while half > 0:
        if t < half: part[t] += part[t + half]
        cuda.syncthreads()
        half //= 2
    if t == 0: out[cuda.blockIdx.x] = part[0]
def runN(a, b): totalN[1024, 256](a, b)
";

pub fn measure() {
    let cases = [
        ("k.cu", "", CUDA, " own += in[threadIdx.x + 1] * 2.0f;"),
        ("k.wgsl", WGSL_HEAD, WGSL, " own += source[t + 1] * 2.0f;"),
        ("k.py", "from numba import cuda, float32\n", NUMBA, "; own += source[t + 1] * float32(2)"),
    ];
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..REPEATS {
        for ((name, head, kernel, typed), times) in cases.into_iter().zip(&mut times) {
            let kernels = (0..1000 / kernel.lines().count()).map(|index| kernel.replace('N', &index.to_string()));
            let text = format!("{head}{}", kernels.collect::<String>());
            let project = Project::new(&[(name, &text)]);
            let mut editor = Editor::start(&project);
            editor.open(name);
            editor.diagnostics(name);
            let line = text.len() / 2 + text[text.len() / 2..].find("own = ").unwrap();
            times.extend(press_keys(&mut editor, name, line + text[line..].find('\n').unwrap(), typed));
        }
    }
    let medians = times.map(|mut all| percentile(&mut all, 0.5));
    for ((name, ..), median) in cases.into_iter().zip(medians) {
        println!("{name:<8}{median:>8.2} ms for a key, {:.2} times CUDA's", median / medians[0]);
    }
}

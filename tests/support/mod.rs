//! Drives the built binary as a user or an editor does.

#![allow(dead_code, reason = "each test binary uses its own part")]

mod editor;
mod project;

#[allow(unused_imports)]
pub use editor::{Editor, position};
#[allow(unused_imports)]
pub use project::{Project, Ran, findings};

/// Reads a tile by columns: one bank conflict on line 5, which padding cures.
pub const CONFLICT: &str = "\
__global__ void flip(const float* in, float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.y][threadIdx.x] = in[blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  /* é🚀 */ out[blockIdx.x * 1024 + threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
void run(float* a, float* b, int n) { flip<<<n, dim3(32, 32)>>>(a, b); }
";

/// Its store on line 2 is uncoalesced if `step` is large, and of unknown cost if no launch gives `step`.
pub const STRIDED: &str = "\
__global__ void scatter(float* a, int step) {
  a[threadIdx.x * step] = 0.0f;
}
";

/// The path of a tool that a test needs. Without it the test is skipped, or fails if tools are required.
pub fn tool(name: &str) -> Option<std::path::PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let found = std::env::split_paths(&path).map(|folder| folder.join(&file)).find(|path| path.is_file());
    if found.is_none() {
        assert!(std::env::var_os("WARPLENS_REQUIRE_TOOLS").is_none(), "{name} is not on PATH");
        // The test runner hides what `eprintln!` prints.
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {name} is not on PATH\n").as_bytes()).ok();
    }
    found
}

pub fn can_simulate() -> bool {
    cfg!(target_os = "linux") && tool("g++").is_some() && tool("python3").is_some()
}

/// Runs a CUDA program on the CPU, once with each list of arguments.
pub fn simulate(program: &std::path::Path, runs: &[&str]) -> Vec<serde_json::Value> {
    let script = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/simulator/warpsim.py");
    let output = std::process::Command::new("python3").arg(script).arg(program).args(runs).output().unwrap();
    let text = std::fs::read_to_string(program).unwrap();
    assert!(output.status.success(), "{}\n{text}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

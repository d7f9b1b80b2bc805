//! The HTML report of a large project, in Chromium.

use crate::desk::{in_checkout, run, skip};
use crate::support::{CONFLICT, Project, tool};

const KERNELS: u32 = 200;

const RACE: &str = "\
// </code><script>document.title = 'ran'</script><img src=x>
__global__ void turn(float* a) {
  __shared__ float row[256];
  row[threadIdx.x] = a[threadIdx.x];
                          a[threadIdx.x] = row[255 - threadIdx.x]; /* '><img src=x> */
}
__global__ void narrow(float* a) { a[blockIdx.x * 32 + threadIdx.x] *= 2; }
void go(float* a) { turn<<<1, 256>>>(a); narrow<<<1000000, 32>>>(a); }
";

/// The grid, and so the waste, grows with the number. The intensities take a few values.
fn strided(number: u32) -> String {
    let (name, blocks) = (format!("a_kernel_with_a_rather_long_name_for_a_narrow_column_{number}"), 4096 * number);
    format!(
        "__global__ void {name}(float* a) {{
  int i = blockIdx.x * 256 + threadIdx.x;
  float x = i;
  for (int k = 0; k < {}; ++k) x = x * x + 1;
  a[i * 8] = x;
}}
void go{number}(float* a) {{ {name}<<<{blocks}, 256>>>(a); }}
",
        1 + number % 4
    )
}

#[test]
fn in_a_browser() {
    let Some(chromium) = tool("chromium") else { return };
    let extension = in_checkout("editors/vscode");
    if !extension.join("node_modules").is_dir() {
        return skip("`npm ci` has not been run in editors/vscode");
    }
    let many: String = (1..=KERNELS - 3).map(strided).collect();
    let project = Project::new(&[("flip.cu", CONFLICT), ("many.cu", &many), ("turn.cu", RACE)]);
    assert_eq!(project.run(&["report", "--html", "report.html"]).status, 0);
    let mut command = std::process::Command::new("node");
    run(command.arg(extension.join("test/report.mts")).arg(project.path("report.html")).arg(chromium));
}

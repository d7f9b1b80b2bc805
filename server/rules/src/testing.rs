//! Runs one rule on CUDA source, for the test in each rule's file. `UPDATE_EXPECT=1` rewrites the expected findings.

use expect_test::Expect;
use warplens_base::Rule;
use warplens_cuda::{Options, Source, Target, Unit};
use warplens_gpu::Gpu;

use crate::{Measured, Subject, check_host, check_kernel, check_launch};

/// Checks a kernel with this body, launched on many blocks of this shape. Write the cure beside the fault: that it
/// adds no finding is part of the test.
pub fn check(rule: Rule, block: &str, body: &str, expected: Expect) {
    check_on(&Gpu::default(), None, rule, &launched(block, body), expected);
}

pub fn launched(block: &str, body: &str) -> String {
    format!(
        "__constant__ float table[256];
         __global__ void k(float* a, const float* b, const int* keys, int n) {{
           int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
           {body}
         }}
         void run(float* a, float* b, int* keys, int n, int blocks) {{ k<<<dim3(blocks, blocks), dim3({block})>>>(a, b, keys, n); }}"
    )
}

/// Checks host code with this body, which may launch `k(a)`.
pub fn check_host_code(rule: Rule, body: &str, expected: Expect) {
    let text = format!(
        "__global__ void k(float* a) {{ a[threadIdx.x] = 0.0f; }}\nvoid run(float* a, float* host, int n) {{ {body} }}"
    );
    check_on(&Gpu::default(), None, rule, &text, expected);
}

pub fn check_on(gpu: &Gpu, measured: Option<Measured>, rule: Rule, text: &str, expected: Expect) {
    let options = Options { target: Target::Nvidia { arch: 800 }, defines: Vec::new() };
    let (unit, mut findings) = (Unit::new(Source::new("k.cu".into(), text.into()), &options, &()), Vec::new());
    for entry in unit.host_entries() {
        let host = warplens_warp::find_launches(&unit.program(&entry).unwrap(), gpu);
        findings.extend(check_host(&host));
        for launch in &host.launches {
            let (kernel, _) = unit.lower(entry.instance(&launch.kernel).unwrap()).unwrap();
            let facts = warplens_warp::analyze(&kernel, &launch.shape, gpu);
            let subject = Subject::new(&kernel, &facts, gpu, measured, true);
            findings.extend(check_kernel(&subject).into_iter().chain(check_launch(launch, Some(&subject), gpu, true)));
        }
    }
    let lines = findings.iter().filter(|finding| finding.rule == rule);
    expected.assert_eq(
        &lines.map(|finding| format!("{}: {}\n", finding.severity.name(), finding.message)).collect::<String>(),
    );
}

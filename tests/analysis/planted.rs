//! The race and bounds rules against the simulator, on seeded random kernels with and without a planted fault.

use std::fmt::Write;

use fastrand::Rng;

use crate::support::{Project, can_simulate, simulate};

/// `PLANTED_KERNELS` asks for more.
const KERNELS: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    NoBarrierAfterWrite,
    NoBarrierAfterRead,
    SkippedBarrier,
    SharedIndexPastEnd,
    SharedSizeInElements,
    LooseGuard,
    NoGuard,
    NeighbourPastEnd,
    InPlace,
    OneResultForAllBlocks,
}

use Fault::*;

const FAULTS: [Fault; 10] = [
    NoBarrierAfterWrite,
    NoBarrierAfterRead,
    SkippedBarrier,
    SharedIndexPastEnd,
    SharedSizeInElements,
    LooseGuard,
    NoGuard,
    NeighbourPastEnd,
    InPlace,
    OneResultForAllBlocks,
];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// A kernel that stages a neighbour's element in shared memory and exchanges it, and the function that launches it.
/// One seed gives the same kernel with and without a fault.
fn program(name: &str, seed: u64, fault: Option<Fault>) -> String {
    let random = &mut Rng::with_seed(seed);
    let unless =
        |planted: Fault, sound: &str, faulty: &str| if fault == Some(planted) { faulty } else { sound }.to_owned();
    let threads = pick(random, &[64, 96, 128, 256]);
    let index = pick(random, &["blockIdx.x * blockDim.x + t", "t + B * blockIdx.x"]);
    let repeat = pick(
        random,
        &[
            "int k = 0; k < 3; ++k",
            "int k = 0; k < rounds; ++k",
            "int k = margin; k < rounds - margin; ++k",
            "int k = 0; k < rounds / margin; ++k",
            "int k = 0; k < lengths[blockIdx.x]; ++k",
            "int k = lengths[0] - 3; k < lengths[blockIdx.x]; ++k",
            "int k = rounds; k > 0; k -= 2",
        ],
    );
    let partner = pick(random, &["B - 1 - t", "(t + 1) % B", "(t + 32 + k) % B", "t / 2", "t ^ 1", "t * 5 % B"]);
    let (neighbour, inside) = pick(
        random,
        &[("i + 1", "i + 1 < n"), ("i - 1", "i > 0 && i < n"), ("i + 40", "i < n - 40"), ("n - 1 - i", "i < n")],
    );
    let condition = pick(random, &["flag", "k % 2 == 1", "lengths[blockIdx.x] > 100"]);
    let (guard, loose) = pick(random, &[("if (i < n)", "if (i <= n)"), ("if (i >= n) return;", "if (i > n) return;")]);
    let count = pick(random, &["atoi(text)", "1000", "777"]);
    let blocks = pick(random, &["(n + B - 1) / B", "(n - 1) / B + 1"]);

    let (slot, bytes) =
        (unless(SharedIndexPastEnd, "t", "t + 1"), unless(SharedSizeInElements, "B * sizeof(int)", "B"));
    let inside = unless(NeighbourPastEnd, inside, "i <= n");
    let (first, skipped) =
        (unless(NoBarrierAfterWrite, "__syncthreads();", ""), format!("if ({condition}) __syncthreads();"));
    let second = unless(NoBarrierAfterRead, &unless(SkippedBarrier, "__syncthreads();", &skipped), "");
    let (guard, result) = (unless(NoGuard, &unless(LooseGuard, guard, loose), ""), unless(InPlace, "out", "in"));
    let total = unless(OneResultForAllBlocks, "blockIdx.x", "0");
    format!(
        "__global__ void {name}(int* in, int* out, int* totals, const int* lengths, int n, int rounds, int margin, bool flag) {{
  const int B = {threads};
  extern __shared__ int s[];
  int t = threadIdx.x, i = {index}, sum = 0;
  for ({repeat}) {{
    s[{slot}] = {inside} ? in[{neighbour}] + k : 0;
    {first}
    sum += s[{partner}];
    {second}
  }}
  if (t == 0) totals[{total}] = sum + blockIdx.x;
  {guard} {result}[i] = sum;
}}
void run_{name}(const char* text) {{
  const int B = {threads}, n = {count}, blocks = {blocks};
  int *in, *out, *totals, *lengths;
  cudaMallocManaged(&in, n * sizeof(int));
  cudaMallocManaged(&out, n * sizeof(int));
  cudaMallocManaged(&totals, blocks * sizeof(int));
  cudaMallocManaged(&lengths, blocks * sizeof(int));
  for (int at = 0; at < n; ++at) in[at] = at * at % 101;
  for (int at = 0; at < blocks; ++at) lengths[at] = 3 + at % 2;
  {name}<<<blocks, B, {bytes}>>>(in, out, totals, lengths, n, atoi(text + 2), atoi(text + 3), atoi(text + 4));
}}
"
    )
}

#[test]
fn planted_faults_are_found_and_sound_kernels_pass() {
    if !can_simulate() {
        return;
    }
    let kernels = std::env::var("PLANTED_KERNELS").map_or(KERNELS, |count| count.parse().unwrap());
    let cases: Vec<(u64, Option<Fault>)> =
        (0..kernels).flat_map(|seed| [(seed, None), (seed, Some(FAULTS[seed as usize % FAULTS.len()]))]).collect();
    let (mut text, mut calls) = ("#include <cuda_runtime.h>\n#include <stdlib.h>\n".to_owned(), String::new());
    for (number, &(seed, fault)) in cases.iter().enumerate() {
        text += &program(&format!("k{number}"), seed, fault);
        writeln!(calls, "  if (which == {number}) run_k{number}(argv[2]);").unwrap();
    }
    text += &format!("int main(int argc, char** argv) {{\n  int which = atoi(argv[1]);\n{calls}}}\n");
    let project = Project::new(&[("case.cu", &text)]);
    // The digits give 1,012 elements, 12 rounds, a margin of 2, and a flag that is off.
    let runs: Vec<String> = (0..cases.len()).map(|number| format!("{number} 1012")).collect();
    let simulated = simulate(&project.path("case.cu"), &runs.iter().map(String::as_str).collect::<Vec<_>>());
    let report = project.check(&["case.cu"]);
    let errors =
        report["files"][0]["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");

    let (mut faulty, mut missed) = (0, Vec::new());
    for (number, (&(seed, fault), run)) in cases.iter().zip(&simulated).enumerate() {
        let error = errors.clone().find(|error| error["kernel"] == format!("k{number}"));
        let has_fault = !run["faults"].as_array().unwrap().is_empty();
        if fault.is_none() {
            assert!(!has_fault && error.is_none(), "{error:?} {}\n{}", run["faults"], program("k", seed, None));
        } else if has_fault {
            faulty += 1;
            missed.extend(error.is_none().then(|| program("k", seed, fault)));
        }
    }
    println!("{}found {} of {faulty} faults", missed.concat(), faulty - missed.len());
    assert!(faulty * 10 >= kernels as usize * 8, "the simulator confirms only {faulty} faults");
    assert!(missed.len() * 10 <= faulty, "missed {} of {faulty}", missed.len());
}

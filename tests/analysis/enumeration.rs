//! Compares the engine with brute force: every warp of a random kernel is run, and its sectors and banks counted.

use std::collections::{BTreeMap, BTreeSet};

use crate::random_kernel::{BLOCKS, CURSOR, Kernel, Stmt, WIDTH};
use crate::support::Project;

/// The variables of each lane.
type Warp = Vec<Vec<i64>>;
/// For each line, the requests made and their total cost.
type Totals = BTreeMap<usize, (f64, f64)>;

/// Runs statements in lockstep, and leaves in `lanes` those that reach the end.
fn run(kernel: &Kernel, body: &[Stmt], warp: &mut Warp, lanes: &mut Vec<usize>, totals: &mut Totals) {
    for stmt in body {
        match stmt {
            _ if lanes.is_empty() => return,
            Stmt::Access { array, index, line } => {
                let array = &kernel.arrays[*array];
                let addresses = lanes.iter().map(|&lane| index.eval(&warp[lane]) * array.bytes);
                let units: BTreeSet<i64> =
                    addresses.map(|address| address / if array.shared { 4 } else { 32 }).collect();
                let deepest = (0..32).map(|bank| units.iter().filter(|&word| word % 32 == bank).count()).max().unwrap();
                let total = totals.entry(*line).or_default();
                *total = (total.0 + 1.0, total.1 + if array.shared { deepest } else { units.len() } as f64);
            }
            Stmt::If(condition, yes, no) => {
                let (mut first, mut second) = lanes.iter().partition(|&&lane| condition.eval(&warp[lane]) != 0);
                run(kernel, yes, warp, &mut first, totals);
                run(kernel, no, warp, &mut second, totals);
                *lanes = [first, second].concat();
            }
            Stmt::For { variable, start, end, step, body } => {
                lanes.iter().for_each(|&lane| warp[lane][*variable] = start.eval(&warp[lane]));
                let mut looping = lanes.clone();
                while !looping.is_empty() {
                    looping.retain(|&lane| warp[lane][*variable] < *end);
                    run(kernel, body, warp, &mut looping.clone(), totals);
                    for &lane in &looping {
                        warp[lane][*variable] += if *step == 0 { warp[lane][*variable] } else { *step };
                    }
                }
            }
            Stmt::Advance(variable, amount) => {
                lanes.iter().for_each(|&lane| warp[lane][*variable] += amount.eval(&warp[lane]))
            }
            Stmt::ContinueIf(condition) => lanes.retain(|&lane| condition.eval(&warp[lane]) == 0),
        }
    }
}

fn enumerate(kernel: &Kernel, totals: &mut Totals) {
    let threads: Vec<i64> = (0..kernel.block.0 * kernel.block.1).collect();
    for block in 0..BLOCKS {
        for threads in threads.chunks(32) {
            let variables = |thread: &i64| {
                let mut variables = vec![thread % kernel.block.0, thread / kernel.block.0, block, WIDTH, 0, 0, 0];
                variables[CURSOR] = kernel.cursor.eval(&variables);
                variables
            };
            run(
                kernel,
                &kernel.body,
                &mut threads.iter().map(variables).collect(),
                &mut (0..threads.len()).collect(),
                totals,
            );
        }
    }
}

#[test]
fn true_costs_lie_in_their_ranges_and_nearly_all_are_exact() {
    let seeds = std::env::var("WARPLENS_TEST_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let (mut exact, mut all, mut wrong) = (0, 0, Vec::new());
    for seed in 0..seeds {
        let (mut rng, mut text, mut totals) = (fastrand::Rng::with_seed(seed), String::new(), Totals::new());
        for number in 0..12 {
            let mut kernel = Kernel::random(&mut rng);
            kernel.print(&format!("kernel{number}"), &mut text);
            enumerate(&kernel, &mut totals);
        }
        let report = Project::new(&[("random.cu", &text)]).check(&["random.cu"]);
        let kernels = report["files"][0]["kernels"].as_array().unwrap();
        let accesses: Vec<_> = kernels.iter().flat_map(|kernel| kernel["accesses"].as_array().unwrap()).collect();
        for (line, (requests, cost)) in totals {
            let (truth, claim) = (cost / requests, accesses.iter().find(|access| access["line"] == line));
            let bound = |side: usize| claim.and_then(|claim| claim["range"][side].as_f64());
            let holds =
                bound(0).is_none_or(|low| low - 0.01 <= truth) && bound(1).is_none_or(|high| truth <= high + 0.01);
            if claim.is_none() || !holds {
                let shown = claim.map(|claim| claim["range"].to_string());
                wrong.push(format!(
                    "seed {seed}, line {line}: {truth:.2}, not {shown:?}: {}",
                    text.lines().nth(line - 1).unwrap()
                ));
            }
            all += 1;
            exact += i32::from(
                claim.and_then(|claim| claim["per_request"].as_f64()).is_some_and(|cost| (cost - truth).abs() <= 0.01),
            );
        }
    }
    println!("{exact} of {all} costs are exact, and {} lie outside their range", wrong.len());
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    assert!(all > 100 && exact * 100 >= all * 95, "{exact} of {all} are exact");
}

//! Two files of kernels for each fix: its ordinary uses in `cases/`, and in `traps/` the constructs that could mislead
//! its proof. A comment above each kernel says what must become of it:
//!
//! - `// fixed`, or `// fixed, assuming: WORDS`: the fix applies, and is safe or assumes something with those words;
//! - `// refused: WORDS`: the kernel is left alone, for a reason with those words.

use crate::simulator::{HEADER, assert_compiles, assert_same_results};
use crate::support::Project;

/// A whole tile, one over a tile, primes, and one.
const SIZES: [&str; 4] = ["32 32 32", "33 17 65", "7 41 3", "1 1 1"];

/// A kernel with its launches: the verdict above it, and the lines from there to the next verdict.
struct Case<'a> {
    verdict: &'a str,
    first_line: usize,
    lines: Vec<&'a str>,
}

fn cases(text: &str) -> Vec<Case<'_>> {
    let mut cases: Vec<Case> = Vec::new();
    for (number, line) in text.lines().enumerate() {
        match line.strip_prefix("// ").filter(|rest| rest.starts_with("fixed") || rest.starts_with("refused")) {
            Some(verdict) => cases.push(Case { verdict, first_line: number + 1, lines: Vec::new() }),
            None => cases.last_mut().into_iter().for_each(|case| case.lines.push(line)),
        }
    }
    cases
}

/// What `warplens fix` said about a case, where each message starts with `file:line: word:`.
fn messages<'a>(stderr: &'a str, word: &str, case: &Case) -> Vec<&'a str> {
    let lines = case.first_line..=case.first_line + case.lines.len();
    let is_about = |message: &&str| match message.splitn(4, ':').collect::<Vec<_>>()[..] {
        [_, line, own, _] => own.trim() == word && line.parse().is_ok_and(|line| lines.contains(&line)),
        _ => false,
    };
    stderr.lines().filter(is_about).collect()
}

fn check(id: &str, text: &str, space: Option<&str>) {
    let project = Project::new(&[HEADER, ("case.cu", text)]);
    let ran = project.run(&["fix", "case.cu", "--fix", id]);
    let fixed = project.read("case.cu");
    let mut wrong = Vec::new();
    for (old, new) in cases(text).iter().zip(cases(&fixed)) {
        let [applied, refusals] = ["fixed", "refused"].map(|word| messages(&ran.stderr, word, &new));
        let holds = match old.verdict.split_once(": ") {
            Some(("refused", reason)) => old.lines == new.lines && refusals.iter().any(|said| said.contains(reason)),
            Some((_, assumption)) => applied.iter().any(|title| title.contains(assumption)),
            None => old.lines != new.lines && applied.iter().all(|title| !title.contains("assumes")),
        };
        if !holds {
            wrong.push(format!("line {}, {}: {applied:?} {refusals:?}", old.first_line, old.verdict));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(project.run(&["fix", "case.cu", "--fix", id]).status, 1, "a second run changes nothing");
    project.write("original.cu", text);
    // A racy original has no results to keep, but the fixed program must have no fault.
    let original = if id == "add-barrier" { "case.cu" } else { "original.cu" };
    assert_same_results(&project, [original, "case.cu"], &SIZES, space);
    assert_compiles(&project, "case.cu");
}

macro_rules! fixes {
    ($($test:ident $id:literal $space:expr,)*) => {
        $(#[test]
        fn $test() {
            check($id, include_str!(concat!("cases/", stringify!($test), ".cu")), $space);
        })*

        mod traps {
            $(#[test]
            fn $test() {
                super::check($id, include_str!(concat!("traps/", stringify!($test), ".cu")), $space);
            })*
        }
    };
}

fixes! {
    tile_loop "tile-loop" Some("global"),
    swap_thread_axes "swap-thread-axes" Some("global"),
    transpose_through_tile "transpose-through-tile" Some("global"),
    grid_stride_loop "grid-stride-loop" Some("global"),
    parallelize_loop "parallelize-loop" Some("global"),
    pad_shared_array "pad-shared-array" Some("shared"),
    swizzle_shared_array "swizzle-shared-array" Some("shared"),
    register_tile "register-tile" None,
    vectorize_access "vectorize-access" Some("global"),
    stage_records "stage-records" Some("global"),
    interleave_elements "interleave-elements" Some("global"),
    reorder_flat_index "reorder-flat-index" Some("global"),
    add_barrier "add-barrier" None,
    add_restrict "add-restrict" None,
    float_literals "float-literals" None,
}

//! `divergent-branch`

use warplens_base::{Finding, Rule};
use warplens_warp::Split;
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::count;

pub const MANUAL: &str = "\
The thread index splits most warps around real work.

A warp runs one instruction at a time. When its lanes take different arms of a branch, it runs both, each with the \
other's lanes idle.

```cuda
if (i % 2 == 0) v = sinf(v) * expf(v); else v = cosf(v) * logf(v);
```

Branch on the warp's number (`i / 32`), or renumber the work so that the threads which take an arm are adjacent.

Bounds guards, a leader's `if (tid == 0)` and a shrinking `tid < s` are not reported. Nor are short arms, which the \
compiler turns into selects, or conditions on loaded data.";

/// An arm with less than about this many instructions is predicated, or too cheap to matter.
const REAL_WORK: f64 = 12.0;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (words, width) = (subject.gpu.words(), f64::from(subject.gpu.warp_size()));
    for split in subject.facts.splits.iter().filter(|split| is_wasteful(split)) {
        let warps = match split.split_warps {
            1.0 => format!("every {}", words.warp),
            share => format!("{}% of the {}s", count((100.0 * share).round()), words.warp),
        };
        let (what, lanes) =
            (if split.is_switch { "`switch`" } else { "condition" }, count((split.taken * width).round()));
        let message = format!(
            "the thread index in this {what} splits {warps}: {lanes} of {width} lanes go one way, while the others wait"
        );
        let both = split.work[0].min(split.work[1]) >= REAL_WORK;
        findings.push(
            subject.priced(
                Finding::new(Rule::DivergentBranch, split.head, message)
                    .impact(if both {
                        format!("each {} runs the arms in turn", words.warp)
                    } else {
                        "lanes idle during the arm".into()
                    })
                    .suggest(format!(
                        "let whole {}s take the same arm, so that the threads which work are adjacent",
                        words.warp
                    )),
                Some(Cure::Simplify(split.head)),
            ),
        );
    }
}

fn is_wasteful(split: &Split) -> bool {
    let (lighter, heavier) = (split.work[0].min(split.work[1]), split.work[0].max(split.work[1]));
    split.split_warps > 0.5 && !split.leader && (lighter >= REAL_WORK || heavier >= REAL_WORK && split.interleaved)
}

#[test]
fn odd_and_even_lanes_part_but_whole_warps_do_not() {
    let body = "
        if (t % 2) a[i] = sinf(b[i]); else a[i] = expf(b[i]);
        if (t / 32 % 2) a[i] = sinf(b[i]); else a[i] = expf(b[i]);";
    crate::testing::check(
        Rule::DivergentBranch,
        "128",
        body,
        expect_test::expect![[r#"
        warning: the thread index in this condition splits every warp: 16 of 32 lanes go one way, while the others wait
    "#]],
    );
}

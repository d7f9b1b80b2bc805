//! `missing-async-wait`

use warplens_base::{Finding, Rule};
use warplens_warp::{AccessKind, EarlyRead, Uncovered};

use super::missing_barrier::element;
use super::{DEFECT_WEIGHT, through};
use crate::Subject;
use crate::words::plural;

pub const MANUAL: &str = "\
A thread reads shared memory that an asynchronous copy may not have filled yet.

`cp.async`, `__pipeline_memcpy_async` and `memcpy_async` return at once. Only a wait completes a copy; `__syncthreads()` \
does not.

```cuda
__pipeline_memcpy_async(&s[t], &in[i], 4);
__pipeline_commit();
__syncthreads();
out[i] = s[127 - t];  // needs __pipeline_wait_prior(0) before the barrier
```

A commit closes the thread's copies into a group, and `wait_group N` returns when at most its newest `N` groups are \
pending. So a pipeline must commit in every round, the last ones that copy nothing too, or else wait for 0 at its end. \
A wait covers only the thread's own copies: reading another thread's without a barrier after the wait is a \
`missing-barrier`. A bulk copy into shared memory needs a wait on its mbarrier. One out of shared memory needs a \
commit and a wait before its source is overwritten.

Each finding has a witness: two threads and an element. The first and the last rounds of a loop are checked. Where a \
wait's count, a stage's index or an mbarrier's phase is not known, the kernel is listed as not checked there.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let reads = &subject.facts.early_reads;
    for early in reads {
        let (why, cure) = explanation(early.uncovered);
        let finding = Finding::new(Rule::MissingAsyncWait, early.read.span, format!("{}: {why}", witness(early)))
            .impact(match early.read.kind {
                AccessKind::Load => "the read may give what was there before",
                _ => "the result depends on when the copy runs",
            })
            .suggest(cure)
            .related(early.copy.span, "the copy starts here")
            .weight(DEFECT_WEIGHT);
        let finding = match early.uncovered {
            Uncovered::Uncommitted { wait } | Uncovered::LeftPending { wait, .. } => {
                finding.related(wait, "this wait does not cover it")
            }
            Uncovered::NoWait | Uncovered::NoMbarrierWait | Uncovered::NoBulkWait => finding,
        };
        let cause =
            reads.iter().position(|other| (other.copy.span, other.uncovered) == (early.copy.span, early.uncovered));
        findings.push(through(finding.cause(cause.unwrap_or(0) as u32), &early.read.calls));
    }
}

fn witness(early: &EarlyRead) -> String {
    let [reader, writer] = [&early.read, &early.copy].map(|touch| touch.thread.unwrap_or(0));
    let whose = if reader == writer { "its own".into() } else { format!("thread {writer}'s") };
    let (element, array) = (element(early.element.as_ref()), &early.array);
    let does = if early.read.kind == AccessKind::Load { "reads" } else { "writes" };
    let done = if early.copy.kind == AccessKind::Load { "read" } else { "filled" };
    format!("thread {reader} {does} {element} of `{array}`, which {whose} asynchronous copy may not have {done}")
}

/// Why no wait covers the copy, and the cure.
fn explanation(uncovered: Uncovered) -> (String, String) {
    match uncovered {
        Uncovered::NoWait => (
            "no wait comes in between".into(),
            "commit the copy and wait for its group, ahead of the barrier that precedes the read".into(),
        ),
        Uncovered::NoMbarrierWait => {
            ("no wait for its phase of the mbarrier comes in between".into(), "wait for the copy's mbarrier first, with the parity of its phase".into())
        }
        Uncovered::NoBulkWait => (
            "no wait for its group is sure to come first".into(),
            "in the thread that copies, commit with `cp.async.bulk.commit_group` and then wait; other threads need a barrier after that".into(),
        ),
        Uncovered::Uncommitted { .. } => {
            ("it is not committed before the wait".into(), "commit the copy before the wait".into())
        }
        Uncovered::LeftPending { newer, .. } => (
            "the wait leaves its group pending".into(),
            match newer {
                0 => {
                    "it is in the newest group: wait for 0, or commit in every round, even with nothing to copy".into()
                }
                _ => format!("leave at most {} pending, or commit in every round", plural(newer.into(), "group")),
            },
        ),
    }
}

#[test]
fn a_wait_covers_only_the_older_groups() {
    let body = "
        __shared__ float first[128], second[128], third[128];
        __pipeline_memcpy_async(&first[t], &b[i], 4);
        __pipeline_commit();
        __pipeline_memcpy_async(&second[t], &b[i + n], 4);
        __pipeline_commit();
        __pipeline_memcpy_async(&third[t], &b[i + 2 * n], 4);
        __syncthreads();
        a[i] = first[t];
        __pipeline_wait_prior(1);
        __syncthreads();
        a[i] += first[127 - t];
        a[i] += second[127 - t];
        a[i] += third[t];";
    crate::testing::check(
        Rule::MissingAsyncWait,
        "128",
        body,
        expect_test::expect![[r#"
        error: thread 0 reads element 0 of `first`, which its own asynchronous copy may not have filled: no wait comes in between
        error: thread 127 reads element 0 of `second`, which thread 0's asynchronous copy may not have filled: the wait leaves its group pending
        error: thread 0 reads element 0 of `third`, which its own asynchronous copy may not have filled: it is not committed before the wait
    "#]],
    );
}

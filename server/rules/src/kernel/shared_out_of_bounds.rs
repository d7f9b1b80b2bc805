//! `shared-out-of-bounds`

use warplens_base::{Finding, Rule};

use super::{DEFECT_WEIGHT, through};
use crate::Subject;
use crate::words::{plural, verb};

pub const MANUAL: &str = "\
Some thread leaves a shared array, or the dynamic shared memory that the launch gives.

The access reads or overwrites another array, or stops the kernel.

```cuda
__shared__ float s[128];
float left = s[threadIdx.x - 1];  // thread 0 reads s[-1]
```

Guard the access, or add a halo to the array. For `extern __shared__`, the launch's third argument is in bytes, not \
elements.

Each finding names a thread that does it. An index that leaves one row and stays inside the array is not reported, nor \
is one that depends on data or on a size that is not known. Where the block is a guess, the fault must also show in a \
block of one thread and in one of a warp.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for overrun in &subject.facts.overruns {
        let (array, unit) = (&overrun.array, i64::from(overrun.element_bytes));
        let start = format!("thread {} {}", overrun.thread, verb(overrun.kind));
        let element = overrun.byte.div_euclid(unit);
        let (message, suggestion) = match overrun.size {
            _ if overrun.byte < 0 => (
                format!("{start} element {element} of `{array}`, before its start"),
                format!("guard the access, or give `{array}` a halo"),
            ),
            size if overrun.dynamic => {
                let given = size.map_or("too few bytes".into(), |size| plural(size as f64, "byte"));
                let place = size.map_or("past the end".into(), |_| format!("element {element}"));
                let message =
                    format!("{start} {place} of `{array}`, but the launch gives {given} of dynamic shared memory");
                (message, "pass the size in bytes as the launch's third argument".into())
            }
            size => (
                format!("{start} element {element} of `{array}`, which has {}", size.unwrap_or(0) / unit as u64),
                format!("guard the access, or make `{array}` large enough for the block"),
            ),
        };
        let finding = Finding::new(Rule::SharedOutOfBounds, overrun.span, message)
            .impact("it touches other data, or stops the kernel")
            .suggest(suggestion)
            .weight(DEFECT_WEIGHT);
        // One launch that gives too little is one cause, however many accesses it fails.
        let too_small = overrun.dynamic && overrun.byte >= 0;
        findings.push(through(if too_small { finding.cause(0) } else { finding }, &overrun.calls));
    }
}

#[test]
fn the_first_thread_has_no_left_neighbour() {
    let body = "
        __shared__ float s[128];
        a[i] = s[t - 1];
        if (t > 0) a[i] = s[t - 1];";
    crate::testing::check(
        Rule::SharedOutOfBounds,
        "128",
        body,
        expect_test::expect![[r#"
        error: thread 0 reads element -1 of `s`, before its start
    "#]],
    );
}

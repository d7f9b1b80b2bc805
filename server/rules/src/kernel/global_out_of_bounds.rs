//! `global-out-of-bounds`

use warplens_base::{Finding, Rule};
use warplens_warp::Limit;

use super::witness::{thread, with_sizes};
use super::{DEFECT_WEIGHT, through};
use crate::Subject;
use crate::words::verb;

pub const MANUAL: &str = "\
Some thread leaves an array in global memory.

The access reads or overwrites other data, or stops the kernel.

```cuda
if (i > n) return;  // lets thread n through
out[i] = in[i];
```

Guard the access with `i < n`.

The array's end is known where the code that launches the kernel also allocates it. Otherwise, a grid that is rounded up \
from `n` shows that the thread with the index `n` has no element. Each finding names a thread and the sizes at which it \
happens. Loaded indices are not checked, nor is an index that a size bounds which has no part in the allocation's.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for overrun in &subject.facts.defects.global_overruns {
        let (array, element) = (&overrun.array, overrun.element);
        let start = format!("{}{} {}", with_sizes(&overrun.sizes), thread(&overrun.access), verb(overrun.kind));
        let message = match overrun.limit {
            _ if element < 0 => format!("{start} element {element} of `{array}`, before its start"),
            Limit::Allocation(length) => {
                format!("{start} element {element} of `{array}`, whose allocation has {length}")
            }
            Limit::Count(count) => {
                format!(
                    "{start} `{array}` at its own index {count}, though the grid is rounded up from {count} elements"
                )
            }
        };
        let suggestion = match &overrun.count {
            Some(count) => format!("let only the threads whose index is below `{count}` through"),
            None => format!("guard the access, or allocate more of `{array}`"),
        };
        let finding = Finding::new(Rule::GlobalOutOfBounds, overrun.access.span, message)
            .impact("it touches other data, or stops the kernel")
            .suggest(suggestion)
            .weight(DEFECT_WEIGHT);
        let finding = overrun
            .loose_guard
            .into_iter()
            .fold(finding, |finding, guard| finding.related(guard, "this lets one thread too many through"));
        findings.push(through(finding, &overrun.access.calls));
    }
}

#[test]
fn the_thread_at_the_count_has_no_element() {
    let text = "
        __global__ void k(float* a, float* b, float* c, int n) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i <= n) a[i] = 0.0f;
          if (i < n) b[i] = c[i + 1];
        }
        void run(float* a, float* b, float* c, int n) {
          cudaMalloc(&c, n * sizeof(float));
          k<<<(n + 127) / 128, 128>>>(a, b, c, n);
        }";
    crate::testing::check_on(
        &Default::default(),
        None,
        Rule::GlobalOutOfBounds,
        text,
        expect_test::expect![[r#"
        error: with `n` = 4104, thread 8 of block 32 writes `a` at its own index 4104, though the grid is rounded up from 4104 elements
        error: with `n` = 4104, thread 7 of block 32 reads element 4104 of `c`, whose allocation has 4104
    "#]],
    );
}

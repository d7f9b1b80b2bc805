//! `unused-shared-memory`

use warplens_base::{Finding, Rule};
use warplens_warp::Space;
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::bytes;

pub const MANUAL: &str = "\
A shared variable is never read.

It is left over from an earlier version, or a read went to the wrong array.

```cuda
__shared__ float spare[256];
spare[threadIdx.x] = in[i];  // and nothing reads it
```

The compiler usually drops it. A variable whose address reaches code that is not followed counts as read.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let kernel = subject.kernel;
    // Another instantiation may read it, and so may code that was skipped.
    if kernel.instance != kernel.name
        || kernel.hidden_code().is_some()
        || subject.facts.skipped.iter().any(|skipped| skipped.hides_code())
    {
        return;
    }
    for array in subject.facts.arrays.iter().filter(|array| array.space == Space::Shared && !array.read) {
        if kernel.span.contains(array.span) {
            let size = array.bytes.map_or(String::new(), |size| format!(" ({})", bytes(size)));
            let resources = subject.resources();
            let static_shared = resources.static_shared.saturating_sub(array.bytes.unwrap_or(0) as u32);
            let without = subject.gpu.occupancy(&warplens_gpu::Resources { static_shared, ..resources });
            findings.push(
                subject.priced(
                    Finding::new(Rule::UnusedSharedMemory, array.span, format!("`{}`{size} is never read", array.name))
                        .impact("dead code, or a read of the wrong array")
                        .suggest("remove it, with the writes to it"),
                    Some(Cure::Occupy(without.warps_per_sm)),
                ),
            );
        }
    }
}

#[test]
fn an_array_that_is_only_written() {
    let body = "
        __shared__ float spare[128], used[128];
        spare[t] = used[t] = b[i];
        a[i] = used[t];";
    crate::testing::check(
        Rule::UnusedSharedMemory,
        "128",
        body,
        expect_test::expect![[r#"
        hint: `spare` (512 bytes) is never read
    "#]],
    );
}

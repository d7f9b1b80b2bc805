//! `constant-serialization`

use warplens_base::{Finding, Rule};
use warplens_gpu::Vendor;
use warplens_warp::Space;
use warplens_warp::time::Cure;

use super::{known, through};
use crate::Subject;
use crate::words::{count, plural};

pub const MANUAL: &str = "\
The lanes of a warp read 4 or more different addresses in `__constant__` memory.

The constant cache serves one address at a time, to all the lanes that want it, so the read is replayed for each \
distinct address.

```cuda
__constant__ float table[256];
float v = table[threadIdx.x];  // 32 replays
```

Keep such a table in global memory behind a `const __restrict__` pointer, or copy it to shared memory. An index that \
depends on loaded data goes unreported. AMD GPUs have no such cache, and the rule is silent for them.";

const MANY_ADDRESSES: f64 = 4.0;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for (access, cost) in known(subject, Space::Constant) {
        if cost.sparse || cost.least < MANY_ADDRESSES || subject.gpu.vendor == Vendor::Amd {
            continue;
        }
        let (array, addresses) = (&access.array, plural(cost.per_request, "address"));
        let message = format!(
            "each warp reads {addresses} of `{array}` where constant memory serves 1 at a time: the index differs between threads"
        );
        let finding = Finding::new(Rule::ConstantSerialization, access.span, message)
            .impact(format!("the read is issued {} times", count(cost.per_request)))
            .suggest(format!("keep `{array}` in global or shared memory"))
            .cause(access.cause);
        findings.push(through(subject.priced(finding, Some(Cure::Rearrange(access.cause))), &access.calls));
    }
}

#[test]
fn each_lane_has_its_own_address() {
    let body = "a[i] = table[t] + table[blockIdx.x];";
    crate::testing::check(
        Rule::ConstantSerialization,
        "128",
        body,
        expect_test::expect![[r#"
        warning: each warp reads 32 addresses of `table` where constant memory serves 1 at a time: the index differs between threads
    "#]],
    );
}

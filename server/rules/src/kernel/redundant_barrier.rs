//! `redundant-barrier`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;

pub const MANUAL: &str = "\
A block barrier orders nothing: no thread uses what another touches on its other side.

Every warp still waits there for the slowest.

```cuda
out[i] = in[i] * scale;
__syncthreads();  // each thread keeps to its own element
```

Remove it. It is reported only where that is proven for every launch in sight, and never in a helper function or in a \
kernel with opaque code, fences or `printf`. Exchanges through global memory count.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for &span in &subject.facts.defects.redundant_barriers {
        let message = "this barrier orders nothing: no thread uses what another touches on its other side";
        let finding = Finding::new(Rule::RedundantBarrier, span, message)
            .impact("every warp waits for the slowest")
            .suggest("remove it");
        findings.push(subject.priced(finding, Some(Cure::DropBarrier { among: subject.facts.barriers })));
    }
}

#[test]
fn one_barrier_is_enough_for_an_exchange() {
    let body = "
        __shared__ float s[128];
        s[t] = b[i];
        __syncthreads();
        a[i] = s[127 - t];
        __syncthreads();";
    crate::testing::check(
        Rule::RedundantBarrier,
        "128",
        body,
        expect_test::expect![[r#"
        hint: this barrier orders nothing: no thread uses what another touches on its other side
    "#]],
    );
}

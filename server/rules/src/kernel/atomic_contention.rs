//! `atomic-contention`

use warplens_base::{Finding, Rule};
use warplens_ir::AtomicOp;
use warplens_warp::Space;
use warplens_warp::time::Cure;

use super::{known, through};
use crate::Subject;
use crate::words::count;

pub const MANUAL: &str = "\
All the lanes of a warp update one global address with a floating-point atomic.

Atomics on one address run one after another. The compiler combines integer ones within a warp by itself, but not \
floating-point ones, since that would reorder the sum.

```cuda
atomicAdd(total, in[i]);  // 32 updates in turn, for each warp
```

Sum within the warp with shuffles, or within the block, and let one thread add the result. The rule is silent where \
one lane already does, and where loaded data chooses the address or the lanes.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let words = subject.gpu.words();
    for (access, cost) in known(subject, Space::Global) {
        let sums_floats = access.atomic == Some(AtomicOp::Add) && !access.element.is_integer();
        let most_lanes = cost.lanes >= f64::from(subject.gpu.warp_size()) / 2.0 && !cost.sparse && !cost.data_dependent;
        if !(sums_floats && cost.single_address && most_lanes) {
            continue;
        }
        let lanes = count(cost.lanes);
        let message = format!(
            "{lanes} threads of each {} add to the same element of `{}`, where 1 would do",
            words.warp, access.array
        );
        let finding = Finding::new(Rule::AtomicContention, access.span, message)
            .impact(format!("{lanes} updates in turn for each {}", words.warp))
            .suggest(format!("sum across the {} with shuffles first, and let one lane add the result", words.warp))
            .cause(access.cause);
        findings.push(through(subject.priced(finding, Some(Cure::Aggregate(access.cause))), &access.calls));
    }
}

#[test]
fn every_lane_adds_but_a_leader_may() {
    let body = "
        atomicAdd(a, b[i]);
        if (t % 32 == 0) atomicAdd(a + 1, b[i]);";
    crate::testing::check(
        Rule::AtomicContention,
        "128",
        body,
        expect_test::expect![[r#"
        warning: 32 threads of each warp add to the same element of `a`, where 1 would do
    "#]],
    );
}

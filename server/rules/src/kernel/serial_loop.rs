//! `serial-loop`

use warplens_base::{Finding, Rule};
use warplens_warp::Serial;
use warplens_warp::time::Cure;

use crate::Subject;

pub const MANUAL: &str = "\
One thread runs a long loop whose rounds other threads could share.

The rounds are independent, or only add up a sum, a product, a minimum or a maximum.

```cuda
int row = blockIdx.x * blockDim.x + threadIdx.x;
for (int c = 0; c < cols; ++c) out[row * cols + c] = 2.0f * in[row * cols + c];
```

Give the loop to another dimension of the grid, or to the lanes of a warp. With enough rows to fill the GPU the gain is \
in coalescing alone.

Loops known to run under 64 rounds, grid-stride loops and recurrences are not reported. Different pointers are taken \
not to overlap.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for repeat in &subject.facts.loops {
        let Some(serial) = repeat.serial else { continue };
        let rounds = match &repeat.trips {
            Some(trips) if trips.parse::<u64>().is_ok() => format!("all {trips} rounds"),
            Some(trips) => format!("all `{trips}` rounds"),
            None => "all the rounds".into(),
        };
        let (what, suggestion) = match serial {
            Serial::Map => ("though they are independent", "spread the rounds over threads".to_owned()),
            Serial::Reduction => (
                "though they only form a reduction",
                format!("spread the rounds over a {}, and combine with shuffles", subject.gpu.words().warp),
            ),
        };
        let message = format!("one thread runs {rounds} of this loop, {what}");
        findings.push(
            subject.priced(
                Finding::new(Rule::SerialLoop, repeat.head, message)
                    .impact("less parallel work than the GPU could take")
                    .suggest(suggestion),
                Some(Cure::Spread),
            ),
        );
    }
}

#[test]
fn a_row_is_independent_but_a_recurrence_is_not() {
    let body = "
        for (int k = 0; k < n; ++k) a[i * n + k] = b[i * n + k];
        for (int k = 1; k < n; ++k) a[i * n + k] = a[i * n + k - 1];";
    crate::testing::check(
        Rule::SerialLoop,
        "128",
        body,
        expect_test::expect![[r#"
        hint: one thread runs all `n` rounds of this loop, though they are independent
    "#]],
    );
}

//! `missing-restrict`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::names;

pub const MANUAL: &str = "\
Pointers that may overlap keep a loop from holding one element in a register.

The compiler must store the element in every round, in case another pointer reads it.

```cuda
for (int k = 0; k < n; ++k) c[i] += a[i * n + k] * b[k];
```

Declare the pointers `__restrict__` if no caller passes overlapping buffers, or sum in a local variable. Kernels \
without such a loop are not reported.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(pinned) = subject.facts.loops.iter().find_map(|repeat| repeat.pinned.as_ref()) else { return };
    let (array, others) = (&pinned.array, names(&pinned.may_overlap));
    let message =
        format!("`{array}` may overlap {others}, so a loop stores its element in every round, where once would do");
    findings.push(
        subject.priced(
            Finding::new(Rule::MissingRestrict, subject.kernel.name_span, message)
                .impact("a global store in each round")
                .suggest("declare the pointers `__restrict__`, or sum in a local variable")
                .related(pinned.span, "stored here in every round"),
            Some(Cure::KeepInRegisters(array)),
        ),
    );
}

#[test]
fn a_sum_kept_in_memory() {
    let body = "for (int k = 0; k < n; ++k) a[i] += b[k * n + i];";
    crate::testing::check(
        Rule::MissingRestrict,
        "128",
        body,
        expect_test::expect![[r#"
        hint: `a` may overlap `b`, so a loop stores its element in every round, where once would do
    "#]],
    );
}

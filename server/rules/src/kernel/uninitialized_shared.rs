//! `uninitialized-shared`

use warplens_base::{Finding, Rule};
use warplens_warp::Undefined;

use super::witness::{thread, with_sizes};
use super::{DEFECT_WEIGHT, through};
use crate::Subject;
use crate::words::verb;

pub const MANUAL: &str = "\
A value from shared memory that no thread has written goes into the kernel's results.

Shared memory starts with whatever an earlier block left there.

```cuda
if (i < n) s[t] = in[i];  // the last block leaves the rest unwritten
__syncthreads();
if (i < n) out[i] = s[t] + s[t + 1];
```

Write every element that is read, as in `s[t] = i < n ? in[i] : 0`, and clear counters before updating them.

The value is followed through arithmetic, shuffles and shared memory to a global store, so one that is discarded is not \
reported. The first and the last block are checked. An array that opaque code may write, or that is written at loaded \
indices, counts as written.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for value in &subject.facts.defects.undefined_values {
        let Undefined::Unwritten { array, kind, element } = &value.source else { continue };
        let (sizes, reader, does) = (with_sizes(&value.sizes), thread(&value.read), verb(*kind));
        let message = match element {
            Some(element) => {
                format!("{sizes}{reader} {does} element {element} of `{array}`, which no thread has written")
            }
            None => format!("this {does} elements of `{array}` that no thread has written: loaded data chooses which"),
        };
        let finding = Finding::new(Rule::UninitializedShared, value.read.span, message)
            .impact("the result depends on what an earlier block left behind")
            .suggest(format!("give every element of `{array}` that is read a value first"))
            .related(value.stored_at, "the value goes into this result")
            .weight(DEFECT_WEIGHT);
        findings.push(through(finding, &value.read.calls));
    }
}

#[test]
fn an_unwritten_element_may_be_read_but_not_used() {
    let body = "
        __shared__ float s[129];
        s[t] = b[i];
        __syncthreads();
        float next = s[t + 1];
        a[i] = t < 127 ? next : 0.0f;
        a[i] += s[128 - t];";
    crate::testing::check(
        Rule::UninitializedShared,
        "128",
        body,
        expect_test::expect![[r#"
        error: thread 0 of block 0 reads element 128 of `s`, which no thread has written
    "#]],
    );
}

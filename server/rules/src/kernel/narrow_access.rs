//! `narrow-access`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use super::through;
use crate::Subject;
use crate::words::{plural, verb};

pub const MANUAL: &str = "\
A kernel streams 1- or 2-byte elements, one to a thread.

Each request then moves 32 or 64 bytes, and too few bytes may be in flight to fill the memory bus.

```cuda
out[i] = __hmul(a[i], b[i]);  // __half
```

Let each thread move 8 or 16 bytes at once, through `half2`, `uint4` or an aligned struct. Elements of 4 bytes, the tail \
of a vector loop, stencils and gathers are not reported.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(stream) = &subject.facts.defects.narrow_stream else { return };
    let (bytes, array) = (plural(stream.bytes.into(), "byte"), &stream.array);
    let message = format!("each thread {} {bytes} of `{array}` at a time, where it could move 16", verb(stream.kind));
    let finding = Finding::new(Rule::NarrowAccess, stream.span, message)
        .impact(format!("{}x the requests", 16 / stream.bytes))
        .suggest(format!("give each thread {} adjacent elements, and move them as one vector", 16 / stream.bytes));
    findings.push(through(subject.priced(finding, Some(Cure::Widen)), &stream.calls));
}

#[test]
fn bytes_stream_and_words_do_not() {
    let text = "
        template <class T> __global__ void k(T* a, const T* b) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          a[i] = b[i] + 1;
        }
        void run(char* a, char* b, int* c, int* d) { k<<<4096, 256>>>(a, b); k<<<4096, 256>>>(c, d); }";
    crate::testing::check_on(
        &Default::default(),
        None,
        Rule::NarrowAccess,
        text,
        expect_test::expect![[r#"
        hint: each thread reads 1 byte of `b` at a time, where it could move 16
    "#]],
    );
}

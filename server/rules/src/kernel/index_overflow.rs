//! `index-overflow`

use warplens_base::{Finding, Rule};
use warplens_warp::Overflow;

use super::{DEFECT_WEIGHT, through};
use crate::Subject;

pub const MANUAL: &str = "\
An index into global memory is held in 32 bits, and the sizes can take it past them.

The index wraps round, and the thread uses another thread's element or leaves the array.

```cuda
size_t i = blockIdx.x * blockDim.x + threadIdx.x;  // the product has 32 bits
if (i < n) out[i] = 0;                             // size_t n
```

Widen a factor before multiplying, as in `(size_t)blockIdx.x * blockDim.x`, and keep the result in 64 bits.

It is reported where the launch's known sizes pass the type, where a 64-bit count bounds the index and the grid may grow \
with it, and where a 64-bit product is cut to 32 bits without a cast. Kernels whose unknown sizes are all `int` are not.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for overflow in &subject.facts.defects.index_overflows {
        let (array, limit) = (&overflow.array, if overflow.signed { "2^31" } else { "2^32" });
        let widen = "widen a factor to 64 bits before multiplying, and keep the index in 64 bits";
        let (message, suggestion) = match &overflow.cause {
            Overflow::Reaches(value) => {
                (format!("this index into `{array}` reaches {value}, and its 32 bits wrap at {limit}"), widen)
            }
            Overflow::WideCount(count) => (
                format!(
                    "this index into `{array}` has 32 bits and wraps at {limit}, which the 64-bit count `{count}` may pass"
                ),
                widen,
            ),
            Overflow::Cut => (
                format!("this index into `{array}` is computed in 64 bits and then cut to 32, so it wraps at {limit}"),
                "keep the index in a 64-bit variable",
            ),
        };
        let finding = Finding::new(Rule::IndexOverflow, overflow.product, message)
            .impact("large arrays get wrong results")
            .suggest(suggestion)
            .related(overflow.access, "the index is used here")
            .weight(DEFECT_WEIGHT);
        findings.push(through(finding, &overflow.calls));
    }
}

#[test]
fn known_sizes_pass_an_int() {
    let text = "
        __global__ void k(char* a, char* b, int pitch) {
          int row = blockIdx.x;
          b[(long)blockIdx.y * pitch + threadIdx.x] = 0;
          a[row * pitch + threadIdx.x] = 0;
        }
        void run(char* a, char* b) { k<<<dim3(50000, 50000), 128>>>(a, b, 65536); }";
    crate::testing::check_on(
        &Default::default(),
        None,
        Rule::IndexOverflow,
        text,
        expect_test::expect![[r#"
        warning: this index into `a` reaches 3276734464, and its 32 bits wrap at 2^31
    "#]],
    );
}

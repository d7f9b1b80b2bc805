//! `invalid-warp-mask`

use warplens_base::{Finding, Rule};
use warplens_warp::Undefined;

use super::witness::{thread, with_sizes};
use super::{DEFECT_WEIGHT, through};
use crate::Subject;

pub const MANUAL: &str = "\
A lane runs a `_sync` call whose mask leaves it out, or stores what it shuffled from a lane that takes no part.

Both are undefined, and may give other results on another GPU.

```cuda
if (i >= n) return;                              // part of the last warp leaves
sum += __shfl_down_sync(0xffffffff, sum, 16);    // and is read all the same
```

Let every lane take part, with a neutral value where it has no element. A mask must name each lane that calls with it.

Masks from `__activemask()` or a ballot are not checked. Nor is a value from an absent lane that is discarded, or a warp \
that has returned whole.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let defects = &subject.facts.defects;
    for omitted in &defects.omitted_lanes {
        let (thread, mask) = (omitted.call.thread, omitted.mask);
        let message =
            format!("thread {thread} runs this call, but the mask {mask:#010x} leaves out its lane {}", thread % 32);
        let finding = Finding::new(Rule::InvalidWarpMask, omitted.call.span, message)
            .impact("the result is undefined")
            .suggest("name every lane that makes the call in its mask, or keep the others from calling")
            .weight(DEFECT_WEIGHT);
        findings.push(through(finding, &omitted.call.calls));
    }
    for value in &defects.undefined_values {
        let Undefined::AbsentLane(lane) = value.source else { continue };
        let (sizes, reader) = (with_sizes(&value.sizes), thread(&value.read));
        let message =
            format!("{sizes}{reader} reads lane {lane}, which takes no part in this shuffle, and the value is stored");
        let finding = Finding::new(Rule::InvalidWarpMask, value.read.span, message)
            .impact("the stored value is undefined")
            .suggest("let every lane take part, with a neutral value where it has none")
            .related(value.stored_at, "the value is stored here")
            .weight(DEFECT_WEIGHT);
        findings.push(through(finding, &value.read.calls));
    }
}

#[test]
fn a_mask_names_its_callers_and_their_sources() {
    let body = "
        float v = b[i];
        a[i] = __shfl_xor_sync(0xffff, v, 1);
        if (t < 16) a[i] = __shfl_xor_sync(0xffff, v, 1);
        if (t < 16) a[i] = __shfl_down_sync(0xffff, v, 8);
        if (t < 16) { float w = __shfl_down_sync(0xffff, v, 8); if (t < 8) a[i] = w; }";
    crate::testing::check(
        Rule::InvalidWarpMask,
        "64",
        body,
        expect_test::expect![[r#"
        error: thread 16 runs this call, but the mask 0x0000ffff leaves out its lane 16
        error: thread 8 of block 0 reads lane 16, which takes no part in this shuffle, and the value is stored
    "#]],
    );
}

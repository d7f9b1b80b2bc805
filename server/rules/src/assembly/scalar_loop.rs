//! `scalar-loop`

use warplens_base::{Anchor, Finding, Rule};
use warplens_x86::Loop;

use crate::words::plural;

pub const MANUAL: &str = "\
In x86-64 assembly, an innermost loop does all its floating-point arithmetic one element at a time.

A vector instruction does 4 to 16 single-precision operations in the time of one.

```asm
.L3:
    addss   (%rdi), %xmm0    # a vectorised sum has addps
    addq    $4, %rdi
    cmpq    %rax, %rdi
    jne     .L3
```

`-fopt-info-vec-missed` makes gcc say why, and `-Rpass-analysis=loop-vectorize` makes clang. The usual reasons are a \
low optimisation level, arrays that may overlap, a sum whose order may not change, and a call. The remainder of a \
vectorised loop is not reported.";

pub fn check(repeat: &Loop, anchor: Anchor) -> Option<Finding> {
    if !repeat.innermost || repeat.counts.flops == 0 || repeat.vector_bits > 0 || repeat.remainder {
        return None;
    }
    let work = plural(repeat.counts.flops as f64, "floating-point operation");
    let suggestion = match repeat.calls {
        0 => "ask the compiler why: `-fopt-info-vec-missed` for gcc, `-Rpass-analysis=loop-vectorize` for clang",
        _ => "a call keeps a loop from being vectorised: inline it, or move it out",
    };
    let message = format!("{} does its {work} one element at a time", super::this_loop(repeat));
    let finding = Finding::new(Rule::ScalarLoop, super::label(repeat, anchor), message);
    Some(finding.impact("the vector units are mostly idle").suggest(suggestion).weight(repeat.counts.flops as f64))
}

#[test]
fn the_remainder_of_a_vectorised_loop_is_quiet_and_another_loop_is_not() {
    let scale =
        |form: &str| format!("1: movu{form} (%rdi), %xmm1; mul{form} %xmm0, %xmm1; movu{form} %xmm1, (%rdi); jne 1b\n");
    let (vector, scalar) = (scale("ps"), scale("ss").replace("movu", "mov"));
    assert_eq!(super::findings(&format!("{vector}{scalar}")), [""; 0]);
    let expected = ["hint: this loop does its 1 floating-point operation one element at a time"];
    assert_eq!(super::findings(&scalar), expected);
    assert_eq!(super::findings(&format!("{vector}2: mulss (%rdi), %xmm0; jne 2b")), expected);
}

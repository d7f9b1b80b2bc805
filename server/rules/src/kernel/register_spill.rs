//! `register-spill`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::bytes;

pub const MANUAL: &str = "\
The compiler ran out of registers, and spills values to local memory.

Only the compiler can tell, so this rule needs one: `--compiler PATH`, or the editor's `compiler` setting.

```cuda
__global__ void __launch_bounds__(1024, 2) big_tile(/* ... */)  // at most 32 registers a thread
```

Loosen `__launch_bounds__`, unroll less, or keep a smaller tile in each thread.

In x86-64 assembly it stands on an innermost loop that keeps values on the stack for want of registers.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let Some(measured) = subject.measured.filter(|measured| measured.spill_bytes > 0) else { return };
    let (kernel, spilled) = (subject.kernel, bytes(measured.spill_bytes.into()));
    let message = format!(
        "the compiler gives `{}` {} registers, and spills {spilled} to local memory",
        kernel.instance, measured.registers
    );
    let suggestion = match kernel.launch_bounds {
        Some(_) => "loosen `__launch_bounds__`, or keep fewer values live at once",
        None => "unroll less, or keep fewer values live at once",
    };
    findings.push(
        subject.priced(
            Finding::new(Rule::RegisterSpill, kernel.name_span, message)
                .impact("each spill is a memory access")
                .suggest(suggestion),
            Some(Cure::Unspill),
        ),
    );
}

#[test]
fn only_the_compiler_can_tell() {
    let (gpu, text) = (warplens_gpu::Gpu::default(), crate::testing::launched("128", "a[i] = b[i];"));
    let measured = crate::Measured { registers: 32, spill_bytes: 48, static_shared: 0 };
    crate::testing::check_on(&gpu, None, Rule::RegisterSpill, &text, expect_test::expect![[""]]);
    crate::testing::check_on(
        &gpu,
        Some(measured),
        Rule::RegisterSpill,
        &text,
        expect_test::expect![[r#"
        warning: the compiler gives `k` 32 registers, and spills 48 bytes to local memory
    "#]],
    );
}

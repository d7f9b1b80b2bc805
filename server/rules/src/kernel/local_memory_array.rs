//! `local-memory-array`

use warplens_base::{Finding, Rule};
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::bytes;

pub const MANUAL: &str = "\
A run-time index forces a per-thread array out of registers.

Registers cannot be indexed. An array stays in them only if every index is a constant once loops are unrolled; \
otherwise it goes to local memory, which is as slow as global memory.

```cuda
int bins[64] = {};
for (int k = i; k < n; k += stride) bins[in[k] & 63]++;
```

Give the loops constant bounds, or move the array to shared memory. One that fits neither is a hint.
A kernel's struct parameter goes to local memory too when a `__noinline__` function gets its address, unless it is \
`__grid_constant__`.

Small arrays are not reported, since the compiler turns their indexing into selects: under 32 bytes if written at a \
run-time index, and up to 256 bytes if only read at one. Only the compiler knows for certain; see `register-spill`.";

/// The bytes of an array that leave a thread enough registers for the rest.
const MOST_IN_REGISTERS: u64 = 512;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for array in &subject.facts.arrays {
        let (Some(index), Some(size)) = (array.forced_by, array.bytes) else { continue };
        let message = format!(
            "`{}` is indexed at run time, so its {} live in local memory, not in registers",
            array.name,
            bytes(size)
        );
        let fits_shared =
            size * u64::from(subject.facts.block.threads()) <= subject.gpu.arch.max_shared_per_block_default.into();
        let has_cure = fits_shared || size <= MOST_IN_REGISTERS;
        let finding = subject.priced(
            Finding::new(Rule::LocalMemoryArray, array.span, message)
                .impact("each use is a memory access")
                .suggest("index it only in loops with constant bounds, or move it to shared memory")
                .related(index, "this index is not a constant after unrolling"),
            has_cure.then_some(Cure::KeepInRegisters(&array.name)),
        );
        // Those that would gain nothing are told of once.
        findings.push(if finding.saves == Some(0.0) { finding.cause(0) } else { finding });
    }
}

#[test]
fn a_loaded_index_leaves_the_registers() {
    let body = "
        float bins[64] = {}, unrolled[64];
        bins[keys[i]] += 1.0f;
        for (int k = 0; k < 64; ++k) unrolled[k] = bins[k];
        a[i] = unrolled[3];";
    crate::testing::check(
        Rule::LocalMemoryArray,
        "128",
        body,
        expect_test::expect![[r#"
        warning: `bins` is indexed at run time, so its 256 bytes live in local memory, not in registers
    "#]],
    );
}

#[test]
fn a_struct_of_unknown_size_may_fit_in_registers() {
    let body = "
        struct Unknown { float bins[FROM_A_MISSING_HEADER]; } unknown = {};
        struct Known { float bins[16]; } known = {};
        unknown.bins[keys[i]] += 1.0f;
        known.bins[keys[i]] += 1.0f;
        a[i] = unknown.bins[0] + known.bins[0];";
    crate::testing::check(
        Rule::LocalMemoryArray,
        "128",
        body,
        expect_test::expect![[r#"
        warning: `known` is indexed at run time, so its 64 bytes live in local memory, not in registers
    "#]],
    );
}

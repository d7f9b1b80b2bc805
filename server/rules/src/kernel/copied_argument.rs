//! `local-memory-array`, on a kernel's parameter whose address goes to a function that is not inlined.

use warplens_base::{Finding, Rule};

use crate::Subject;
use crate::words::bytes;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for argument in &subject.facts.defects.copied_arguments {
        let (name, size) = (&argument.name, bytes(argument.bytes));
        let message = format!(
            "each thread copies the {size} of `{name}` to local memory, to pass it to a function that is not inlined"
        );
        findings.push(
            Finding::new(Rule::LocalMemoryArray, argument.span, message)
                .impact("a copy for each thread, and each use is a memory access")
                .suggest(format!("declare `{name}` as `const __grid_constant__`, or let the function be inlined"))
                .related(argument.call, "this call takes its address"),
        );
    }
}

#[test]
fn a_grid_constant_is_not_copied() {
    let text = "
        struct Table { float at[64]; };
        __device__ __noinline__ float pick(const Table& table, int i) { return table.at[i]; }
        __global__ void k(Table copied, const __grid_constant__ Table kept, float* a) {
          a[threadIdx.x] = pick(copied, threadIdx.x) + pick(kept, threadIdx.x);
        }
        void run(Table table, float* a) { k<<<1, 64>>>(table, table, a); }";
    crate::testing::check_on(
        &Default::default(),
        None,
        Rule::LocalMemoryArray,
        text,
        expect_test::expect![[r#"
        warning: each thread copies the 256 bytes of `copied` to local memory, to pass it to a function that is not inlined
    "#]],
    );
}

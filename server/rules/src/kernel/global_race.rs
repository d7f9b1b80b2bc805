//! `global-race`

use warplens_base::{Finding, Rule};
use warplens_warp::AccessKind;

use super::missing_barrier::element;
use super::witness::thread;
use super::{DEFECT_WEIGHT, through};
use crate::Subject;
use crate::words::verb;

pub const MANUAL: &str = "\
Two threads reach one element of global memory, one of them with a plain write, and nothing orders them.

Blocks run in any order, and `__syncthreads()` joins only the threads of one block.

```cuda
if (i == 0) *total = 0;  // another block may have added to it already
atomicAdd(total, in[i]);
```

Write to a second array, use an atomic, or split the kernel where the blocks must wait for each other. Between the warps \
of one block, a barrier serves. An atomic update counts as a read.

Each finding names two threads whose offsets are equal at any sizes, through one pointer. Not checked are loaded indices \
and conditions, `volatile` pointers, lanes of one warp, and kernels with a fence or a grid barrier. Threads that write the \
same value do not race. Blocks are compared only where the launch shows that there are several: its grid is a constant, or \
is divided from a size.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    for race in &subject.facts.defects.global_races {
        let (array, does) = (&race.array, verb(race.other_kind));
        let also = if race.other_kind == AccessKind::Store { "also " } else { "" };
        let (order, suggestion) = match (race.write.block == race.other.block, race.write.span == race.other.span) {
            (true, false) => {
                ("with no barrier in between", "put `__syncthreads()` between the two, or write to another array")
            }
            (true, true) => ("with no barrier in between", "use an atomic, or give each thread an element of its own"),
            (false, true) => ("and blocks run in any order", "use an atomic, or give each block an element of its own"),
            (false, false) => {
                ("and blocks run in any order", "write to another array, or do the two in separate launches")
            }
        };
        let (writer, other, element) = (thread(&race.write), thread(&race.other), element(race.element.as_ref()));
        let message = format!("{writer} writes {element} of `{array}`, which {other} {also}{does}, {order}");
        let finding = Finding::new(Rule::GlobalRace, race.write.span, message)
            .impact("the result depends on which thread runs first")
            .suggest(suggestion)
            .related(race.other.span, format!("the other thread {does} it here"))
            .weight(DEFECT_WEIGHT);
        findings.push(through(finding, &race.write.calls));
    }
}

#[test]
fn a_barrier_does_not_order_blocks() {
    let text = "
        __global__ void k(float* a, float* b, float* c) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          a[i] = b[i] = 1.0f;
          __syncthreads();
          c[i] = a[i + 1] + b[i ^ 64];
        }
        void run(float* a, float* b, float* c) { k<<<64, 128>>>(a, b, c); }";
    crate::testing::check_on(
        &Default::default(),
        None,
        Rule::GlobalRace,
        text,
        expect_test::expect![[r#"
        error: thread 0 of block 1 writes element 128 of `a`, which thread 127 of block 0 reads, and blocks run in any order
    "#]],
    );
}

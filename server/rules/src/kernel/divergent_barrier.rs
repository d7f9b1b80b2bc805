//! `divergent-barrier`

use warplens_base::{Finding, Rule, Severity};
use warplens_warp::Reach;

use super::{DEFECT_WEIGHT, through};
use crate::Subject;

pub const MANUAL: &str = "\
Only some threads of a block can reach a barrier.

`__syncthreads()` waits for every thread of the block that is still running. If some skip it, or wait at another one, \
the kernel may hang or read shared memory too early.

```cuda
if (i < n) {
  tile[threadIdx.x] = in[i];
  __syncthreads();  // the last block's other threads never get here
}
```

Move the barrier out of the condition, and guard only the loads and stores. A condition on a value that each thread \
loads for itself counts too.

Threads that have returned are not waited for. That is a warning, and only where they skip a write to shared memory, \
whose element the others may then read uninitialised. Conditions that are not understood go unreported.";

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (threads, block) = (subject.facts.block.threads(), subject.gpu.words().block);
    for barrier in &subject.facts.partial_barriers {
        let who = match barrier.reach {
            Reach::Threads(some) if !subject.facts.block.is_guess() => {
                format!("only {some} of the {block}'s {threads} threads reach this barrier")
            }
            Reach::Threads(_) => format!("only some threads of a {block} reach this barrier"),
            Reach::Edge => format!("in a {block} at the edge of the data, only some threads reach this barrier"),
            Reach::Data => "each thread decides from a value that it loaded whether to reach this barrier".into(),
        };
        let finding = match &barrier.skipped_write {
            None => Finding::new(Rule::DivergentBarrier, barrier.span, who)
                .impact("the kernel may hang, or read shared memory too early")
                .suggest("move the barrier out of the condition, and guard only the accesses")
                .related(barrier.condition, "the threads part here"),
            Some((array, write)) => {
                let message = format!("{who}: the others have returned without writing their part of `{array}`");
                Finding::new(Rule::DivergentBarrier, barrier.span, message)
                    .severity(Severity::Warning)
                    .impact(format!("elements of `{array}` may be read uninitialised"))
                    .suggest("keep every thread until the last barrier, and guard only the global accesses")
                    .related(barrier.condition, "some threads return here")
                    .related(*write, "and skip this write")
            }
        };
        let first = subject.facts.partial_barriers.iter().position(|other| other.condition == barrier.condition);
        findings.push(through(finding.weight(DEFECT_WEIGHT).cause(first.unwrap_or(0) as u32), &barrier.calls));
    }
}

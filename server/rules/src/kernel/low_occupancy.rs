//! `low-occupancy`

use warplens_base::{Finding, Rule, Severity};
use warplens_gpu::Resources;
use warplens_warp::time::Cure;

use crate::Subject;
use crate::words::{bytes, count, plural};

pub const MANUAL: &str = "\
Under half of a multiprocessor's warps can be resident, which leaves little to hide memory latency with.

The limit is whichever runs out first: shared memory, registers, or the number of blocks.

```cuda
__shared__ float scratch[10240];  // 40 KiB for a block of 64 threads
```

The finding names the change that would raise it. Higher occupancy is not always faster: a kernel that keeps a tile in \
registers trades it away on purpose, and gets a hint. So does a result that rests on estimated registers or on a \
guessed block, or that `__launch_bounds__` asks for. A grid too small to fill the GPU anyway is not reported.";

const LOW_PERCENT: f64 = 50.0;
/// A thread that keeps this many registers in arrays is register-tiled.
const TILE_REGISTERS: u32 = 16;

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (facts, gpu, resources) = (subject.facts, subject.gpu, subject.resources());
    let occupancy = gpu.occupancy(&resources);
    let resident = u64::from(occupancy.blocks_per_sm) * u64::from(gpu.sm_count.unwrap_or(1));
    let all_resident = facts.blocks.is_some_and(|blocks| blocks <= resident);
    if occupancy.percent >= LOW_PERCENT || occupancy.blocks_per_sm == 0 || all_resident || resources.threads == 1 {
        return;
    }
    let without_registers = gpu.occupancy(&Resources { registers: 0, ..resources });
    let estimated = subject.measured.is_none() && without_registers.percent >= LOW_PERCENT;
    let tiled = facts.registers.in_arrays >= TILE_REGISTERS || facts.workload.tensor_cores;
    let (words, limits) = (gpu.words(), occupancy.limited_by.iter().map(|limit| limit.words(gpu)).collect::<Vec<_>>());
    let message = format!(
        "`{}` reaches {}% occupancy on {}, with {} of {} on each {}: limited by {}{}",
        subject.kernel.instance,
        count(occupancy.percent),
        gpu.name,
        plural(occupancy.blocks_per_sm.into(), words.block),
        plural(resources.threads.into(), "thread"),
        gpu.occupancy_unit(),
        limits.join(" and "),
        if estimated { format!(" (about {} a thread, estimated)", resources.registers) } else { String::new() },
    );
    let Some((suggestion, warps)) = best_change(subject, &resources) else { return };
    let is_chosen = subject
        .kernel
        .launch_bounds
        .and_then(|bounds| bounds.min_blocks)
        .is_some_and(|least| least <= occupancy.blocks_per_sm);
    findings.push(
        subject.priced(
            Finding::new(Rule::LowOccupancy, subject.kernel.name_span, message)
                .severity(if estimated || tiled || facts.block.is_guess() { Severity::Hint } else { Severity::Warning })
                .impact(format!("only {} to hide latency with", plural(occupancy.warps_per_sm.into(), words.warp)))
                .suggest(suggestion),
            (!is_chosen).then_some(Cure::Occupy(warps)),
        ),
    );
}

/// The changes in words, and the warps that the best of them makes resident.
fn best_change(subject: &Subject, resources: &Resources) -> Option<(String, u32)> {
    let (advice, words) = (subject.gpu.advice(resources), subject.gpu.words());
    let changes = [
        advice.threads.map(|step| (format!("{} threads a {}", step.value, words.block), step)),
        advice.shared.map(|step| (format!("at most {} of {}", bytes(step.value.into()), words.shared), step)),
        advice.registers.map(|step| (format!("at most {} {}s", step.value, words.register), step)),
    ];
    let warps = changes.iter().flatten().map(|(_, step)| step.occupancy.warps_per_sm).max()?;
    let phrases: Vec<String> = changes
        .into_iter()
        .flatten()
        .map(|(change, step)| format!("{change} would give {}%", count(step.occupancy.percent)))
        .collect();
    Some((phrases.join("; "), warps))
}

#[test]
fn shared_memory_limits_a_small_block() {
    let body = "
        __shared__ float s[10240];
        a[i] = s[t];";
    crate::testing::check(
        Rule::LowOccupancy,
        "64",
        body,
        expect_test::expect![[r#"
        warning: `k` reaches 12.5% occupancy on A100 40GB, with 4 blocks of 64 threads on each SM: limited by shared memory
    "#]],
    );
}

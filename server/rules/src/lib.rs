//! The rules: facts in, findings out. Each has one file, which also holds its manual page.
//!
//! Internal to warplens: this crate has no stable API.

mod assembly;
mod host;
mod kernel;
mod next_step;
#[cfg(test)]
mod testing;
pub mod vocabulary;
pub mod words;
mod worth;

use std::cell::OnceCell;

use warplens_base::{Anchor, Finding, Rule, Severity};
use warplens_gpu::{Gpu, Resources};
use warplens_ir::{Dialect, Kernel};
use warplens_warp::time::Cure;
use warplens_warp::{Access, HostFacts, KernelFacts, Launch, Transfer};

pub use next_step::{Step, next_step};
pub use worth::{Saving, WORTH_A_WARNING};

/// What the compiler reported for one instantiation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Measured {
    pub registers: u32,
    pub spill_bytes: u32,
    pub static_shared: u32,
}

/// One kernel under one launch.
pub struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub facts: &'a KernelFacts,
    pub gpu: &'a Gpu,
    pub measured: Option<Measured>,
    /// No flag, setting or build names the GPU.
    pub is_guessed_gpu: bool,
    models: OnceCell<worth::Models<'a>>,
}

impl<'a> Subject<'a> {
    pub fn new(
        kernel: &'a Kernel,
        facts: &'a KernelFacts,
        gpu: &'a Gpu,
        measured: Option<Measured>,
        is_guessed_gpu: bool,
    ) -> Self {
        Subject { kernel, facts, gpu, measured, is_guessed_gpu, models: OnceCell::new() }
    }

    /// What a block takes, with the compiler's figures where there are any.
    pub fn resources(&self) -> Resources {
        let estimated = self.facts.resources(self.kernel);
        let measured =
            |by: Measured| Resources { registers: by.registers, static_shared: by.static_shared, ..estimated };
        self.measured.map_or(estimated, measured)
    }
}

pub fn check_kernel(subject: &Subject) -> Vec<Finding> {
    let mut findings = Vec::new();
    kernel::CHECKS.iter().for_each(|check| check(subject, &mut findings));
    if subject.kernel.dialect == Dialect::Numba {
        findings.retain(|finding| finding.rule != Rule::DoublePrecision);
        kernel::inferred_doubles::check(subject, &mut findings);
    }
    // A load and a store in one place, as in `a[i] += x`, are one finding.
    let mut unique: Vec<Finding> = Vec::new();
    for finding in findings.into_iter().filter(|finding| !finding.span.is_built_in()) {
        match unique.iter_mut().find(|known| (known.rule, known.span) == (finding.rule, finding.span)) {
            Some(known) if (finding.severity, finding.weight) > (known.severity, known.weight) => *known = finding,
            Some(_) => {}
            None => unique.push(finding),
        }
    }
    // Adjacent elements that one vector could move are also why each of them alone is uncoalesced.
    let is_cured_by_vector = |access: &Access| {
        let [by_block, _] = subject.facts.workload.usage(access.cause);
        let is_vector = |other: &Access| subject.facts.vector_runs.iter().any(|run| run.first == other.span);
        let has_vectors = matches!(subject.kernel.dialect, Dialect::Cuda | Dialect::Wgsl);
        has_vectors
            && by_block > 0.5
            && subject.facts.accesses.iter().any(|other| other.cause == access.cause && is_vector(other))
    };
    unique.retain(|finding| {
        (finding.rule, finding.severity) != (Rule::UncoalescedAccess, Severity::Hint)
            || !subject.facts.accesses.iter().any(|access| access.span == finding.span && is_cured_by_vector(access))
    });
    unique.into_iter().map(|finding| vocabulary::translate_finding(subject.kernel.dialect, finding)).collect()
}

/// Checks a launch. The subject is absent where only the kernel's prototype is known. The GPU is a guess where no flag, setting or build names it.
pub fn check_launch(launch: &Launch, subject: Option<&Subject>, gpu: &Gpu, is_guessed_gpu: bool) -> Vec<Finding> {
    let dialect = subject.map_or(Dialect::Cuda, |subject| subject.kernel.dialect);
    // Compiled code names its own target, and one kernel may have been compiled in many configurations.
    let compiled = subject.filter(|_| dialect == Dialect::Ptx).map(|subject| {
        let kernel = warplens_ir::KernelRef { name: subject.kernel.instance.clone(), ..launch.kernel.clone() };
        Launch { kernel, ..launch.clone() }
    });
    let invalid = host::invalid_launch::check(
        compiled.as_ref().unwrap_or(launch),
        subject,
        gpu,
        is_guessed_gpu && compiled.is_none(),
    );
    let over_webgpu = || host::webgpu_limits::check(launch, subject.filter(|_| dialect == Dialect::Wgsl)?);
    let findings = match invalid.or_else(over_webgpu) {
        Some(finding) => vec![finding],
        None => {
            let shape = host::partial_warp::check(launch, gpu).into_iter().chain(host::small_grid::check(launch, gpu));
            shape.chain(host::launch_ignores_stream::check(launch)).collect()
        }
    };
    findings.into_iter().map(|finding| vocabulary::translate_finding(dialect, finding)).collect()
}

/// What the cures of the findings on a launch would save. It holds for every launch of one shape.
pub fn launch_savings(subject: &Subject) -> Vec<(Rule, Saving)> {
    let (facts, gpu) = (subject.facts, subject.gpu);
    let cures = [
        (!facts.block.threads().is_multiple_of(gpu.warp_size())).then_some((Rule::PartialWarp, Cure::FillWarps)),
        facts
            .blocks
            .zip(gpu.sm_count)
            .filter(|&(blocks, units)| blocks < units.into())
            .map(|_| (Rule::SmallGrid, Cure::Spread)),
    ];
    cures.into_iter().flatten().map(|(rule, cure)| (rule, subject.saving(cure))).collect()
}

/// A finding of [`check_launch`] with what it saves, if that is among [`launch_savings`].
pub fn price_on_launch(finding: Finding, savings: &[(Rule, Saving)]) -> Finding {
    match savings.iter().find(|pair| pair.0 == finding.rule) {
        Some((_, saving)) => saving.applied_to(finding),
        // With no kernel in sight, nothing shows that it costs time.
        None if finding.rule == Rule::PartialWarp => finding.severity(Severity::Hint),
        None => finding,
    }
}

pub fn check_host(facts: &HostFacts) -> Vec<Finding> {
    let cause = |own: &Transfer| {
        facts.transfers.iter().position(|other| (other.loop_head, other.waste) == (own.loop_head, own.waste))
    };
    let transfers =
        facts.transfers.iter().map(|own| host::transfer_in_loop::check(own).cause(cause(own).unwrap_or(0) as u32));
    transfers.chain(facts.waits.iter().map(host::host_sync_in_loop::check)).collect()
}

/// Spans count the listing's bytes, under `anchor`.
pub fn check_assembly(function: &warplens_x86::Function, anchor: Anchor) -> Vec<Finding> {
    let check = |repeat| {
        [assembly::scalar_loop::check(repeat, anchor), assembly::spilling_loop::check(function, repeat, anchor)]
    };
    function.loops.iter().flat_map(check).flatten().collect()
}

/// A rule's manual page in Markdown. Its first paragraph is a one-sentence summary.
pub fn manual(rule: Rule) -> &'static str {
    match rule {
        Rule::UncoalescedAccess => kernel::uncoalesced_access::MANUAL,
        Rule::MisalignedAccess => kernel::misaligned_access::MANUAL,
        Rule::BankConflict => kernel::bank_conflict::MANUAL,
        Rule::ConstantSerialization => kernel::constant_serialization::MANUAL,
        Rule::AtomicContention => kernel::atomic_contention::MANUAL,
        Rule::DivergentBranch => kernel::divergent_branch::MANUAL,
        Rule::DivergentBarrier => kernel::divergent_barrier::MANUAL,
        Rule::MissingBarrier => kernel::missing_barrier::MANUAL,
        Rule::MissingAsyncWait => kernel::missing_async_wait::MANUAL,
        Rule::SharedOutOfBounds => kernel::shared_out_of_bounds::MANUAL,
        Rule::DoublePrecision => kernel::double_precision::MANUAL,
        Rule::LocalMemoryArray => kernel::local_memory_array::MANUAL,
        Rule::RegisterSpill => kernel::register_spill::MANUAL,
        Rule::LowOccupancy => kernel::low_occupancy::MANUAL,
        Rule::PartialWarp => host::partial_warp::MANUAL,
        Rule::InvalidLaunch => host::invalid_launch::MANUAL,
        Rule::SmallGrid => host::small_grid::MANUAL,
        Rule::TilingOpportunity => kernel::tiling_opportunity::MANUAL,
        Rule::SerialLoop => kernel::serial_loop::MANUAL,
        Rule::VectorizableAccess => kernel::vectorizable_access::MANUAL,
        Rule::MissingRestrict => kernel::missing_restrict::MANUAL,
        Rule::UnusedSharedMemory => kernel::unused_shared_memory::MANUAL,
        Rule::TransferInLoop => host::transfer_in_loop::MANUAL,
        Rule::WarpSizeAssumption => kernel::warp_size_assumption::MANUAL,
        Rule::GlobalRace => kernel::global_race::MANUAL,
        Rule::GlobalOutOfBounds => kernel::global_out_of_bounds::MANUAL,
        Rule::IndexOverflow => kernel::index_overflow::MANUAL,
        Rule::InvalidWarpMask => kernel::invalid_warp_mask::MANUAL,
        Rule::UninitializedShared => kernel::uninitialized_shared::MANUAL,
        Rule::RedundantBarrier => kernel::redundant_barrier::MANUAL,
        Rule::NarrowAccess => kernel::narrow_access::MANUAL,
        Rule::LaunchIgnoresStream => host::launch_ignores_stream::MANUAL,
        Rule::HostSyncInLoop => host::host_sync_in_loop::MANUAL,
        Rule::ScalarLoop => assembly::scalar_loop::MANUAL,
    }
}

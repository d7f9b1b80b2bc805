//! The engine's calls into the analysis and the rules.

use std::sync::Arc;

use warplens_base::Finding;
use warplens_gpu::Gpu;
use warplens_ir::Kernel;
use warplens_rules as rules;
use warplens_warp::Launch;

use crate::db::{Loaded, Lowering};
use crate::model::{Outcome, Run, Shape, subject};
use crate::progress::Progress;

/// `code` is the lowering's IR. Nothing if the work is cancelled.
pub(super) fn kernel(
    loaded: &Loaded,
    lowering: &Lowering,
    code: &Kernel,
    shape: &Shape,
    progress: &dyn Progress,
) -> Option<Outcome> {
    let (gpu, measured) = (&loaded.config.gpu, loaded.cache.measured(lowering));
    let analyze = || warplens_warp::analyze_until(code, shape, gpu, &|| progress.is_cancelled()).map(Arc::new);
    let mut facts = loaded.cache.facts(lowering, shape).or_else(analyze)?;
    if let Some(usage) = measured {
        let facts = Arc::make_mut(&mut facts);
        (facts.registers.count, facts.registers.range) = (usage.registers, [usage.registers; 2]);
        facts.static_shared = usage.shared_bytes.into();
        facts.occupancy = gpu.occupancy(&facts.resources(code));
    }
    let subject = subject(code, &facts, &loaded.config, measured);
    let (findings, launch_savings) = (rules::check_kernel(&subject), rules::launch_savings(&subject));
    drop(subject);
    Some(Outcome { key: lowering.key, facts, findings, launch_savings, measured, sound_launch: Default::default() })
}

/// There is no run where only the kernel's prototype is known.
pub(super) fn launch(launch: &Launch, run: Option<&Run>, gpu: &Gpu) -> Vec<Finding> {
    let subject = run.map(Run::subject);
    let findings = rules::check_launch(launch, subject.as_ref(), gpu, run.is_none_or(|run| run.config.has_default_gpu));
    let savings = run.map_or(&[][..], |run| &run.outcome.launch_savings);
    findings.into_iter().map(|finding| rules::price_on_launch(finding, savings)).collect()
}

//! `invalid-launch`, for the limits that a WebGPU device has unless its program asks for more.

use warplens_base::{Finding, Rule, Severity};
use warplens_warp::{Launch, Space};

use crate::Subject;

pub fn check(launch: &Launch, subject: &Subject) -> Option<Finding> {
    let (kernel, block) = (subject.kernel, subject.facts.block);
    let [x, y, z] = if block.is_guess() { [1; 3] } else { block.dims.map(u64::from) };
    let storage_buffers =
        kernel.parameters.iter().filter(|binding| binding.ty.starts_with("ptr<storage")).count() as u64;
    // WebGPU rounds each variable up to 16 bytes.
    let arrays = subject.facts.arrays.iter().filter(|array| array.space == Space::Shared);
    let shared = arrays.filter_map(|array| array.bytes?.checked_next_multiple_of(16)).fold(0, u64::saturating_add);
    let demands = [
        (x * y * z, 256, "invocations in a workgroup", "maxComputeInvocationsPerWorkgroup"),
        (z, 64, "invocations along z", "maxComputeWorkgroupSizeZ"),
        (shared.max(subject.facts.static_shared), 16384, "bytes of workgroup memory", "maxComputeWorkgroupStorageSize"),
        (storage_buffers, 8, "storage buffers", "maxStorageBuffersPerShaderStage"),
    ];
    let (needed, limit, what, name) = demands.into_iter().find(|(needed, limit, ..)| needed > limit)?;
    let message = format!("`{}` needs {needed} {what}, over WebGPU's default limit of {limit}", kernel.name);
    Some(
        Finding::new(Rule::InvalidLaunch, launch.span, message)
            .severity(Severity::Warning)
            .impact("the pipeline is rejected, unless the device was asked for more")
            .suggest(format!("stay within it, or raise `{name}` in `requiredLimits`"))
            .weight(f64::MAX),
    )
}

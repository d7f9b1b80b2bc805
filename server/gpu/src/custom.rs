//! A GPU that the user describes in the settings.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Gpu, GpuError};

/// A GPU of your own: a known one, with the figures that differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomGpu {
    /// The architecture, such as `sm_86` or `gfx942`; or a known GPU, whose size and speed are then the defaults.
    pub arch: String,
    /// Multiprocessors, or compute units.
    pub sm_count: Option<u32>,
    /// Peak single-precision rate, in TFLOP/s.
    pub fp32_tflops: Option<f64>,
    /// Peak double-precision rate, in TFLOP/s. By default it follows from the architecture's ratio.
    pub fp64_tflops: Option<f64>,
    /// Memory bandwidth, in GB/s.
    pub bandwidth_gb_s: Option<f64>,
    /// Size of the L2 cache, in MiB.
    pub l2_mib: Option<f64>,
    /// Resident warps for each multiprocessor.
    pub max_warps_per_sm: Option<u32>,
    /// Resident blocks for each multiprocessor.
    pub max_blocks_per_sm: Option<u32>,
    /// 32-bit registers for each multiprocessor.
    pub registers_per_sm: Option<u32>,
    /// Bytes of shared memory for each multiprocessor.
    pub shared_bytes_per_sm: Option<u32>,
}

impl CustomGpu {
    pub fn build(&self, name: &str) -> Result<Gpu, GpuError> {
        let invalid = |reason: String| GpuError::Invalid { name: name.to_owned(), reason };
        self.check().map_err(invalid)?;
        let base = Gpu::find(&self.arch).map_err(|error| invalid(format!("its `arch` is an {error}")))?;
        let ratio = base.fp32_gflops.zip(base.fp64_gflops).map(|(single, double)| single / double);
        let ratio = base.arch.fp32_to_fp64_ratio.map(f64::from).or(ratio);
        // Another product's size and speed would be wrong for this one, so an architecture lends only its limits.
        let mut gpu = if crate::Architecture::find(&self.arch).is_some() { Gpu::generic(&base.arch) } else { base };
        (gpu.id, gpu.name, gpu.stands_for_architecture) = (name.to_owned(), name.to_owned(), false);
        let fp64_tflops = self.fp64_tflops.or(self.fp32_tflops.zip(ratio).map(|(single, ratio)| single / ratio));
        gpu.sm_count = self.sm_count.or(gpu.sm_count);
        gpu.fp32_gflops = self.fp32_tflops.map(|rate| rate * 1e3).or(gpu.fp32_gflops);
        gpu.fp64_gflops = fp64_tflops.map(|rate| rate * 1e3).or(gpu.fp64_gflops);
        gpu.bandwidth_gb_s = self.bandwidth_gb_s.or(gpu.bandwidth_gb_s);
        gpu.l2_mib = self.l2_mib.or(gpu.l2_mib);

        let arch = &mut gpu.arch;
        arch.max_warps_per_sm = self.max_warps_per_sm.unwrap_or(arch.max_warps_per_sm);
        arch.max_blocks_per_sm = self.max_blocks_per_sm.unwrap_or(arch.max_blocks_per_sm);
        arch.registers_per_sm = self.registers_per_sm.unwrap_or(arch.registers_per_sm);
        if let Some(bytes) = self.shared_bytes_per_sm {
            arch.shared_bytes_per_sm = bytes;
            arch.max_shared_per_block_optin = bytes.saturating_sub(arch.reserved_shared_per_block);
            arch.max_shared_per_block_default = arch.max_shared_per_block_default.min(arch.max_shared_per_block_optin);
        }
        Ok(gpu)
    }

    /// The upper limits are far above any GPU. They catch a wrong unit, and keep later arithmetic in range.
    fn check(&self) -> Result<(), String> {
        let figures = [
            ("sm_count", self.sm_count.map(f64::from), 1e5),
            ("fp32_tflops", self.fp32_tflops, 1e5),
            ("fp64_tflops", self.fp64_tflops, 1e5),
            ("bandwidth_gb_s", self.bandwidth_gb_s, 1e6),
            ("l2_mib", self.l2_mib, 1e5),
            ("max_warps_per_sm", self.max_warps_per_sm.map(f64::from), 1e3),
            ("max_blocks_per_sm", self.max_blocks_per_sm.map(f64::from), 1e3),
            ("registers_per_sm", self.registers_per_sm.map(f64::from), 1e7),
            ("shared_bytes_per_sm", self.shared_bytes_per_sm.map(f64::from), 1e8),
        ];
        for (key, value, most) in figures {
            if let Some(value) = value.filter(|&value| !(value > 0.0 && value <= most)) {
                return Err(format!("`{key}` is {value}, but must be above 0 and at most {most}"));
            }
        }
        Ok(())
    }
}

//! The roofline: whether memory or arithmetic bounds a kernel, from its FLOPs and bytes.

use serde::{Deserialize, Serialize};

use crate::Gpu;

/// Operations by precision. A fused multiply-add is two. Tensor-core work is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flops {
    /// `half` and `bfloat16`, which are taken to run at twice the FP32 rate, as they do in pairs.
    pub fp16: f64,
    pub fp32: f64,
    pub fp64: f64,
}

impl Flops {
    pub fn total(self) -> f64 {
        self.fp16 + self.fp32 + self.fp64
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bound {
    Memory,
    Compute,
    DependsOnCache,
}

impl Bound {
    pub fn name(self) -> &'static str {
        match self {
            Bound::Memory => "memory",
            Bound::Compute => "compute",
            Bound::DependsOnCache => "depends-on-cache",
        }
    }
}

/// Each pair runs from "every request reaches DRAM" to "every byte is fetched once".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Roofline {
    /// FLOP per byte. Infinite for a kernel that computes and moves nothing.
    pub intensity: [f64; 2],
    pub attainable_gflops: [f64; 2],
    pub bound: Bound,
    /// The peak for this mix of precisions.
    pub peak_gflops: f64,
    /// The intensity at which memory and arithmetic take equally long.
    pub ridge: f64,
    /// No run is shorter, unless its data is already in cache. It has a meaning only if the counts are a whole launch's.
    pub min_seconds: f64,
}

impl Gpu {
    /// The FP32 ridge point, in FLOP per byte.
    pub fn ridge(&self) -> Option<f64> {
        Some(self.fp32_gflops? / self.bandwidth_gb_s?)
    }

    /// FP64 has pipes of its own, so a mix takes as long as the slower of the two kinds.
    pub fn peak_gflops(&self, flops: Flops) -> Option<f64> {
        let single = (flops.fp32 + flops.fp16 / 2.0) / self.fp32_gflops?;
        let double = if flops.fp64 > 0.0 { flops.fp64 / self.fp64_gflops? } else { 0.0 };
        if flops.total() > 0.0 { Some(flops.total() / single.max(double)) } else { self.fp32_gflops }
    }

    /// `requested_bytes` counts every request, and `distinct_bytes` each byte once. Nothing if the GPU's rates are
    /// not known.
    pub fn roofline(&self, flops: Flops, requested_bytes: f64, distinct_bytes: f64) -> Option<Roofline> {
        let (peak_gflops, bandwidth) = (self.peak_gflops(flops)?, self.bandwidth_gb_s?);
        let bytes = [requested_bytes.max(distinct_bytes), distinct_bytes.min(requested_bytes)];
        let intensity = bytes.map(|bytes| if flops.total() > 0.0 { flops.total() / bytes } else { 0.0 });
        let ridge = peak_gflops / bandwidth;
        let bound = match intensity.map(|intensity| intensity >= ridge) {
            [true, _] => Bound::Compute,
            [false, true] => Bound::DependsOnCache,
            [false, false] => Bound::Memory,
        };
        Some(Roofline {
            intensity,
            attainable_gflops: intensity.map(|intensity| peak_gflops.min(intensity * bandwidth)),
            bound,
            peak_gflops,
            ridge,
            min_seconds: (flops.total() / peak_gflops).max(bytes[1] / bandwidth) * 1e-9,
        })
    }
}

//! The limits that all GPUs of one architecture share.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Vendor {
    #[serde(rename = "NVIDIA")]
    Nvidia,
    #[serde(rename = "AMD")]
    Amd,
}

/// A vendor's own words, in the singular. Each takes an `s` for its plural, but for `shared`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Words {
    pub warp: &'static str,
    pub block: &'static str,
    /// The unit that global costs are counted in.
    pub sector: &'static str,
    pub shared: &'static str,
    /// The unit that shared costs are counted in.
    pub pass: &'static str,
    pub multiprocessor: &'static str,
    /// The short form of `multiprocessor`.
    pub sm: &'static str,
    pub register: &'static str,
}

impl Vendor {
    pub fn name(self) -> &'static str {
        match self {
            Vendor::Nvidia => "NVIDIA",
            Vendor::Amd => "AMD",
        }
    }

    pub fn words(self) -> &'static Words {
        match self {
            Vendor::Nvidia => &Words {
                warp: "warp",
                block: "block",
                sector: "sector",
                shared: "shared memory",
                pass: "wavefront",
                multiprocessor: "multiprocessor",
                sm: "SM",
                register: "register",
            },
            Vendor::Amd => &Words {
                warp: "wavefront",
                block: "workgroup",
                sector: "cache line",
                shared: "LDS",
                pass: "LDS cycle",
                multiprocessor: "compute unit",
                sm: "CU",
                register: "VGPR",
            },
        }
    }
}

/// Limits "per SM" are for the unit that a block is placed on: a multiprocessor, a compute unit, or on RDNA a pair
/// of compute units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    /// `sm_80` or `gfx942`.
    pub name: String,
    pub family: String,
    pub vendor: Vendor,
    pub warp_size: u32,
    pub sector_bytes: u32,
    /// How many of [`Gpu::sm_count`](crate::Gpu::sm_count) share one set of the limits below.
    pub sms_per_unit: u32,
    /// Schedulers, each with its own part of the register file. AMD calls them SIMDs.
    pub sub_partitions: u32,
    pub max_threads_per_block: u32,
    pub max_warps_per_sm: u32,
    pub max_blocks_per_sm: u32,
    pub barriers_per_sm: u32,
    pub registers_per_sm: u32,
    pub max_registers_per_block: u32,
    pub max_registers_per_thread: u32,
    /// A warp's registers, all lanes together, are rounded up to this.
    pub register_allocation_unit: u32,
    /// AMD's SGPRs for each SIMD, where they can limit occupancy.
    pub scalar_registers: Option<u32>,
    pub shared_bytes_per_sm: u32,
    /// The most that a block gets without opting in, and the most static shared memory in any case.
    pub max_shared_per_block_default: u32,
    pub max_shared_per_block_optin: u32,
    pub reserved_shared_per_block: u32,
    pub shared_allocation_unit: u32,
    pub fp32_to_fp64_ratio: Option<u32>,
}

impl Architecture {
    /// 86 for `sm_86`, and nothing for AMD.
    pub fn compute_capability(&self) -> Option<u32> {
        self.name.strip_prefix("sm_")?.parse().ok()
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.name)
    }
}

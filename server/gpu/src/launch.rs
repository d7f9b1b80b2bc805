//! The limits on a launch, and how its grid fills the GPU.

use std::fmt;

use crate::occupancy::registers_fit;
use crate::{Gpu, Occupancy, Resources, Vendor};

/// A limit that a launch breaks. `axis` is `x`, `y` or `z`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchError {
    EmptyBlock { axis: char },
    EmptyGrid { axis: char },
    BlockAxis { axis: char, size: u64, limit: u64 },
    GridAxis { axis: char, size: u64, limit: u64 },
    Threads { threads: u64, limit: u32 },
    LaunchBounds { threads: u64, limit: u32 },
    StaticShared { bytes: u32, limit: u32 },
    Shared { bytes: u32, limit: u32 },
    Registers { registers: u32, threads: u64, limit: u32 },
}

impl fmt::Display for LaunchError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            LaunchError::EmptyBlock { axis } => write!(f, "the block's {axis} size is 0"),
            LaunchError::EmptyGrid { axis } => write!(f, "the grid's {axis} size is 0"),
            LaunchError::BlockAxis { axis, size, limit } => {
                write!(f, "the block's {axis} size is {size}, over the limit of {limit}")
            }
            LaunchError::GridAxis { axis, size, limit } => {
                write!(f, "the grid's {axis} size is {size}, over the limit of {limit}")
            }
            LaunchError::Threads { threads, limit } => {
                write!(f, "the block has {threads} threads, over the limit of {limit}")
            }
            LaunchError::LaunchBounds { threads, limit } => {
                write!(f, "the block has {threads} threads, over the kernel's launch bound of {limit}")
            }
            LaunchError::StaticShared { bytes, limit } => {
                write!(f, "the kernel declares {bytes} bytes of static shared memory, over the limit of {limit}")
            }
            LaunchError::Shared { bytes, limit } => {
                write!(f, "the block needs {bytes} bytes of shared memory, over the limit of {limit}")
            }
            LaunchError::Registers { registers, threads, limit } => {
                write!(f, "each of the block's {threads} threads needs {registers} registers, where {limit} fit")
            }
        }
    }
}

/// How a grid runs: in waves of as many blocks as the GPU holds at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waves {
    pub blocks_per_wave: u64,
    /// Nsight Compute's "waves per SM".
    pub waves: f64,
    /// The blocks of a last, partial wave.
    pub tail_blocks: u64,
    /// The share of the slots in all waves that hold a block.
    pub utilization: f64,
    /// Multiprocessors that never get a block.
    pub idle_sms: u32,
}

impl Gpu {
    /// The limits that a launch breaks. A size that is not known is `None`, and `resources.threads` is not read.
    /// Leave `resources.registers` 0 unless it is measured.
    pub fn launch_errors(
        &self,
        block: [Option<u64>; 3],
        grid: [Option<u64>; 3],
        resources: &Resources,
    ) -> Vec<LaunchError> {
        let mut errors = self.shape_errors(block, grid);
        let arch = &self.arch;
        // A size that is not known is at least 1.
        let threads = block.into_iter().flatten().fold(1, u64::saturating_mul);
        if threads > arch.max_threads_per_block.into() {
            errors.insert(0, LaunchError::Threads { threads, limit: arch.max_threads_per_block });
        } else if let Some(limit) = resources.max_threads.filter(|&limit| threads > limit.into()) {
            errors.push(LaunchError::LaunchBounds { threads, limit });
        } else if !registers_fit(arch, resources.registers, self.warps_per_block(threads as u32)) {
            let warps = self.warps_per_block(threads as u32);
            let limit = (0..=arch.max_registers_per_thread).rfind(|&count| registers_fit(arch, count, warps));
            errors.push(LaunchError::Registers { registers: resources.registers, threads, limit: limit.unwrap_or(0) });
        }
        let (most_static, most) = (arch.max_shared_per_block_default, arch.max_shared_per_block_optin);
        if resources.static_shared > most_static {
            errors.push(LaunchError::StaticShared { bytes: resources.static_shared, limit: most_static });
        } else if resources.shared() > most {
            errors.push(LaunchError::Shared { bytes: resources.shared(), limit: most });
        }
        errors
    }

    /// The launch works only after `cudaFuncSetAttribute` has raised the kernel's limit on dynamic shared memory.
    pub fn needs_shared_opt_in(&self, resources: &Resources) -> bool {
        let arch = &self.arch;
        resources.shared() > arch.max_shared_per_block_default && resources.shared() <= arch.max_shared_per_block_optin
    }

    /// Nothing if the block cannot launch, the grid is empty, or the GPU's size is not known.
    pub fn waves(&self, occupancy: &Occupancy, grid_blocks: u64) -> Option<Waves> {
        let units = u64::from(self.sm_count?.div_ceil(self.arch.sms_per_unit));
        let blocks_per_wave = units * u64::from(occupancy.blocks_per_sm);
        let tail_blocks = grid_blocks.checked_rem(blocks_per_wave).filter(|_| grid_blocks > 0)?;
        let waves = grid_blocks as f64 / blocks_per_wave as f64;
        let idle_sms = units.saturating_sub(grid_blocks) as u32 * self.arch.sms_per_unit;
        Some(Waves { blocks_per_wave, waves, tail_blocks, utilization: waves / waves.ceil(), idle_sms })
    }

    fn shape_errors(&self, block: [Option<u64>; 3], grid: [Option<u64>; 3]) -> Vec<LaunchError> {
        let most = u64::from(self.arch.max_threads_per_block);
        let (block_limits, grid_limits) = match self.vendor {
            Vendor::Nvidia => ([most, most, 64], [i32::MAX as u64, 65535, 65535]),
            Vendor::Amd => ([most; 3], [u32::MAX.into(); 3]),
        };
        let mut errors = Vec::new();
        for (index, axis) in ['x', 'y', 'z'].into_iter().enumerate() {
            let limit = block_limits[index];
            match block[index] {
                Some(0) => errors.push(LaunchError::EmptyBlock { axis }),
                // A size over `most` is reported as too many threads.
                Some(size) if size > limit && size <= most => errors.push(LaunchError::BlockAxis { axis, size, limit }),
                _ => {}
            }
            let limit = grid_limits[index];
            match grid[index] {
                Some(0) => errors.push(LaunchError::EmptyGrid { axis }),
                Some(size) if size > limit => errors.push(LaunchError::GridAxis { axis, size, limit }),
                _ => {}
            }
        }
        errors
    }
}

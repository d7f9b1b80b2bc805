//! What would raise occupancy.

use crate::{Gpu, Occupancy, Resources};

/// A new value for one resource, and the occupancy that it gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub value: u32,
    pub occupancy: Occupancy,
}

/// Each step changes one resource alone, and is given only if it raises occupancy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advice {
    /// The block size with the highest occupancy; among equals, the nearest to the present one.
    pub threads: Option<Step>,
    /// The most registers that fit another block.
    pub registers: Option<Step>,
    /// The most bytes of shared memory, static and dynamic together, that fit another block.
    pub shared: Option<Step>,
}

impl Gpu {
    pub fn advice(&self, resources: &Resources) -> Advice {
        let with_registers = |registers| Resources { registers, ..*resources };
        let with_shared = |bytes| Resources { static_shared: 0, dynamic_shared: bytes, ..*resources };
        let now = self.occupancy(resources).warps_per_sm;
        Advice {
            threads: self.best_block(resources).filter(|step| step.occupancy.warps_per_sm > now),
            registers: self.shed(resources.registers, with_registers),
            shared: self.shed(resources.shared(), with_shared),
        }
    }

    /// Occupancy at each block size that is a whole number of warps.
    pub fn occupancy_by_threads(&self, resources: &Resources) -> Vec<Step> {
        let sizes = (1..=self.warps_per_block(self.arch.max_threads_per_block)).map(|warps| warps * self.warp_size());
        self.curve(sizes, |threads| Resources { threads, ..*resources })
    }

    /// Occupancy at each register count where it may step down.
    pub fn occupancy_by_registers(&self, resources: &Resources) -> Vec<Step> {
        let (unit, most) = (self.arch.register_allocation_unit / self.warp_size(), self.arch.max_registers_per_thread);
        let counts = (1..=most.div_ceil(unit)).map(|units| (units * unit).min(most));
        self.curve(counts, |registers| Resources { registers, ..*resources })
    }

    /// Occupancy at each KiB of shared memory that a block may have.
    pub fn occupancy_by_shared(&self, resources: &Resources) -> Vec<Step> {
        let sizes = (0..=self.arch.max_shared_per_block_optin).step_by(1024);
        self.curve(sizes, |bytes| Resources { static_shared: 0, dynamic_shared: bytes, ..*resources })
    }

    fn curve(&self, values: impl Iterator<Item = u32>, with: impl Fn(u32) -> Resources) -> Vec<Step> {
        values.map(|value| Step { value, occupancy: self.occupancy(&with(value)) }).collect()
    }

    fn best_block(&self, resources: &Resources) -> Option<Step> {
        let rank = |step: &Step| (step.occupancy.warps_per_sm, u32::MAX - step.value.abs_diff(resources.threads));
        self.occupancy_by_threads(resources).into_iter().max_by_key(rank)
    }

    /// The largest value under `present` that fits more blocks. Blocks never rise with a resource, so this bisects.
    fn shed(&self, present: u32, with: impl Fn(u32) -> Resources) -> Option<Step> {
        let now = self.resident_blocks(&with(present));
        let helps = |value| self.resident_blocks(&with(value)) > now;
        let (mut low, mut high) = (0, present);
        if !helps(low) {
            return None;
        }
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if helps(middle) { &mut low } else { &mut high }) = middle;
        }
        Some(Step { value: low, occupancy: self.occupancy(&with(low)) })
    }
}

//! Hardware tables, occupancy, roofline, time, and sector and bank arithmetic.
//!
//! Internal to warplens: this crate has no stable API.

mod advice;
mod architecture;
mod custom;
mod instructions;
mod lanes;
mod launch;
mod lookup;
mod model;
mod occupancy;
mod pipes;
mod product;
mod rates;
mod roofline;
mod tables;
mod time;

pub use advice::{Advice, Step};
pub use architecture::{Architecture, Vendor, Words};
pub use custom::CustomGpu;
pub use instructions::Instructions;
pub use lanes::{BANK_BYTES, BANKS, Cost, LaneGroups, active_lanes};
pub use launch::{LaunchError, Waves};
pub use lookup::GpuError;
pub use model::Gpu;
pub use occupancy::{Limiter, Occupancy, Resources};
pub use pipes::{Machine, Pipes};
pub use roofline::{Bound, Operations, Roofline};
pub use time::{Cache, Demand, Time, Unit};
pub use warplens_base::Precision;

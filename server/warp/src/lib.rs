//! Symbolic execution of kernels and launches.
//!
//! [`find_launches`] runs host code, and [`analyze`] runs one kernel under one of the launches found.
//!
//! ```text
//! sym (symbolic values) <- trace <- exec (makes a trace) <- eval (numbers for a block's threads) <- analyses
//! time (a workload on a GPU) <- analyses
//! ```
//!
//! Internal to warplens: this crate has no stable API.

mod analyses;
pub mod assumed;
pub mod defects;
mod eval;
mod exec;
pub mod facts;
mod hazards;
pub mod launch;
mod print;
mod shape;
pub mod sym;
pub mod time;
pub mod trace;

pub use analyses::{CostModel, analyze, analyze_until, dependence};
pub use defects::*;
pub use eval::Evaluator;
pub use exec::{find_launches, trace};
pub use facts::*;
pub use launch::{
    Argument, Constraint, HostFacts, Launch, LaunchShape, NeedlessWait, Number, Size, Transfer, TransferWaste,
};

/// Numbers things in the order in which they first appear.
fn number<T: PartialEq>(item: T, seen: &mut Vec<T>) -> u32 {
    seen.iter().position(|known| *known == item).unwrap_or_else(|| {
        seen.push(item);
        seen.len() - 1
    }) as u32
}

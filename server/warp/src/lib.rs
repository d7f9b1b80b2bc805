//! Symbolic execution of kernels and launches.
//!
//! [`find_launches`] runs host code, and [`analyze`] runs one kernel under one of the launches found.
//!
//! Internal to warplens: this crate has no stable API.

mod exec;
pub mod facts;
pub mod launch;
mod shape;
pub mod sym;
pub mod trace;

pub use exec::{MAX_STEPS, find_launches, trace};
pub use facts::*;
pub use launch::{Argument, HostFacts, Launch, LaunchShape, Size, Transfer, TransferWaste};

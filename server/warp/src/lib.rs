//! Symbolic execution of kernels and launches.
//!
//! [`find_launches`] runs host code, and [`analyze`] runs one kernel under one of the launches found.
//!
//! Internal to warplens: this crate has no stable API.

pub mod facts;
pub mod launch;
pub mod sym;
pub mod trace;

pub use facts::*;
pub use launch::{Argument, HostFacts, Launch, LaunchShape, Size, Transfer, TransferWaste};

//! Runs a kernel's IR before and after a fix, each under its own launch, and looks for a difference.
//!
//! ```text
//! number, memory <- scenario (sizes and arguments) <- machine (one launch) <- compare
//! ```
//!
//! A run can refute a fix and never prove one. Where the original cannot be run, or has a fault of its own, nothing
//! is concluded.
//!
//! Internal to warplens: this crate has no stable API.

mod compare;
mod machine;
mod memory;
mod number;
mod scenario;

pub use compare::{Comparison, Latitude};
pub use scenario::Version;

/// Why a run ended early.
enum Stop {
    /// The kernel is wrong. The words follow "the result would".
    Fault(String),
    /// It does something that is not interpreted, or one of its assertions rules these sizes out.
    Unsupported,
    OutOfSteps,
}

type Result<T> = std::result::Result<T, Stop>;

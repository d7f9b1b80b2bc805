//! The quick fixes: kernels are run in the simulator before and after each, and must give the same results.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod cases;
mod defects;
mod launches;
mod random;
mod readable;
mod simulator;
mod special;
mod text;
mod tune;

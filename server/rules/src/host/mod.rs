//! The rules that stand on host code: launches, and the transfers around them.

pub mod invalid_launch;
pub mod partial_warp;
pub mod small_grid;
pub mod transfer_in_loop;
pub mod webgpu_limits;

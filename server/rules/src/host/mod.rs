//! The rules that stand on host code: launches, and the transfers around them.

pub mod host_sync_in_loop;
pub mod invalid_launch;
pub mod launch_ignores_stream;
pub mod partial_warp;
pub mod small_grid;
pub mod transfer_in_loop;
pub mod webgpu_limits;

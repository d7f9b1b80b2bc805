//! Numba CUDA: the kernels of a Python file and their launches. Nothing is imported or run.
//!
//! ```text
//! text -> syntax (items, tree-sitter, a small tree) -> host (what the module's code binds and launches) -> lower (IR)
//! ```
//!
//! As in Numba, a kernel is compiled once for each list of argument types, with the values that its globals have then.
//!
//! Internal to warplens: this crate has no stable API.

mod edit;
mod host;
pub mod limits;
mod lower;
mod module;
mod syntax;
mod types;

pub use host::{Definition, FoundLaunch, Instance};
pub use module::Module;

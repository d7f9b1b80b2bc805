//! WGSL compute shaders, lowered to the IR.
//!
//! ```text
//! text -> tokens -> items -> for each entry point, the items that it uses -> naga (compile) -> IR (lower)
//! ```
//!
//! naga stops at its first error and reads a whole module at once. So each entry point is compiled by itself, a keystroke
//! recompiles only those that use the edited item, and a statement that naga rejects is cut out before it tries again.
//!
//! Internal to warplens: this crate has no stable API.

mod compile;
mod edit;
mod items;
pub mod limits;
mod lower;
mod shader;
mod statements;
mod tokens;

pub use compile::Problem;
pub use shader::{EntryPoint, Shader};

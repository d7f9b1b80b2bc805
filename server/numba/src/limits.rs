//! What keeps hostile input from exhausting time or the stack.

/// Expressions and statements inside one another.
pub const NESTING: usize = 200;
/// Calls inside one another, in host code and in kernels.
pub const CALL_DEPTH: usize = 16;
/// Expressions that are evaluated in a file's host code.
pub const HOST_STEPS: usize = 1_000_000;
/// Expressions in one kernel, with its device functions inlined.
pub const EXPRESSIONS: usize = 200_000;
/// Times that a kernel is lowered until the types of its variables settle.
pub const TYPING_PASSES: usize = 24;
/// Numbers in one tuple, and dimensions of one array.
pub const TUPLE: usize = 64;

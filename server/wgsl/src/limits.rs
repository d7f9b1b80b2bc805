//! What keeps hostile input from exhausting time or the stack.

/// Brackets inside one another.
pub const NESTING: usize = 60;
/// Tokens in one chain of operators, and `else` arms in one function. naga recurses on each.
pub const CHAIN: usize = 1000;
/// Statements and declarations that are cut out of one entry point's code.
pub const REPAIRS: usize = 100;
/// Expressions in one entry point, with its constants spelt out.
pub const EXPRESSIONS: usize = 500_000;

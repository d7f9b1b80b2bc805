//! Every limit of the front end. Each counts steps or sizes, never time, and lies well above real code.

/// The bytes of one file.
pub const FILE_BYTES: usize = 32 << 20;

//! The tree-sitter queries.
//!
//! Internal to warplens: this crate has no stable API.

/// For tree-sitter-cpp: the function definitions that are buried in syntax errors.
pub const CPP_DEFINITIONS: &str = include_str!("definitions.scm");

/// For tree-sitter-python: the calls and assignments that CUDA source and its launches pass through.
pub const PYTHON: &str = include_str!("python.scm");

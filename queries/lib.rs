//! The tree-sitter queries.
//!
//! Internal to warplens: this crate has no stable API.

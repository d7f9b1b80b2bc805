//! The quick fixes.
//!
//! Internal to warplens: this crate has no stable API.

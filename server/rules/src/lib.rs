//! The rules: facts in, findings out.
//!
//! Internal to warplens: this crate has no stable API.

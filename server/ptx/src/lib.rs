//! The PTX reader, and the compiler's resource reports.
//!
//! Internal to warplens: this crate has no stable API.

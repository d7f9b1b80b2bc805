//! Symbolic execution of kernels and launches.
//!
//! Internal to warplens: this crate has no stable API.

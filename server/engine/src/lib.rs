//! The workspace, its settings and its caches.
//!
//! Internal to warplens: this crate has no stable API.

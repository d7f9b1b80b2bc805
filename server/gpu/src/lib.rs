//! Hardware tables, occupancy, roofline, and sector and bank arithmetic.
//!
//! Internal to warplens: this crate has no stable API.

//! The CUDA and HIP front end.
//!
//! Internal to warplens: this crate has no stable API.

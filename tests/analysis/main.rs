//! Tests of what the analysis finds and counts, through `warplens check`.

#[path = "../support/mod.rs"]
mod support;

mod cute;
mod enumeration;
mod facts;
mod libraries;
mod marked;
mod pipelines;
mod planted;
mod random_kernel;
mod swizzles;
mod work;

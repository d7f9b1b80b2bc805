//! What is written about an analysis: JSON, baselines, and the manual.

pub mod baseline;
mod build;
mod json;
pub mod manual;
mod time;

pub use self::json::*;
pub use self::time::TimeReport;
pub use crate::model::dimensions;

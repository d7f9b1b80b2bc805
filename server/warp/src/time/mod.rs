//! Predicts a launch's time on a GPU, and what a cure would save. `docs/time.md` explains the model.
//!
//! ```text
//! trace -> Workload (counts, at assumed sizes) -> traffic (on one GPU's caches) -> Demand -> Time
//! ```

mod caches;
pub(crate) mod footprint;
mod model;
pub(crate) mod workload;

pub use model::{Conditions, Cure, Model, Prediction};
pub use workload::Workload;

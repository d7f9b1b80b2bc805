//! Files, spans, findings and edits.
//!
//! Internal to warplens: this crate has no stable API.

mod anchors;
mod finding;
mod precision;
mod rule;
mod span;

pub use anchors::Anchors;
pub use finding::{Finding, Related, Severity};
pub use precision::Precision;
pub use rule::{Category, Rule};
pub use span::{Anchor, Span};

//! Files, spans, findings and edits.
//!
//! Internal to warplens: this crate has no stable API.

mod finding;
mod rule;
mod span;

pub use finding::{Finding, Related, Severity};
pub use rule::{Category, Rule};
pub use span::{Anchor, Span};

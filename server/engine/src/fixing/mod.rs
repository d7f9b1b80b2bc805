//! Builds the fixes for a finding, and offers those that hold up when their result is analysed.

use warplens_base::Rule;

use crate::{Diagnostic, Engine, Offers};

/// The ids of the fixes that may repair a rule's findings.
pub fn fixes_for(_rule: Rule) -> &'static [&'static str] {
    &[]
}

impl Engine {
    /// The finding must come from this engine's present texts. With `only`, no other fix is built.
    pub fn offers(&self, _finding: &Diagnostic, _only: Option<&str>) -> Offers {
        Offers::default()
    }
}

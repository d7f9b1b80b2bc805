//! The quick fixes: preconditions proven on the IR and its symbolic run, then edits of the source text.
//!
//! ```text
//! query (what the kernel does) + source (how it is written) -> rewrite (shared steps) -> fix (one for each id)
//! ```
//!
//! A fix proves that it keeps the kernel's results. The caller analyses the edited text to check that the finding is
//! gone and that no other has come.
//!
//! Internal to warplens: this crate has no stable API.

/// Refuses, with a reason in words for the user, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($reason)+));
        }
    }};
}

mod fix;
mod id;
mod query;
mod rewrite;
mod source;
mod subject;

pub use fix::{candidates, preparation};
pub use id::{FixId, fixes_for};
pub use subject::{Candidate, Edit, Gain, Item, Replacements, Result, Run, Subject, Syntax, View};

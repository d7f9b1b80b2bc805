//! Steps of rewriting that several fixes share.

mod conditions;
mod copy;
mod launch;
mod layout;
mod region;
mod statements;
mod turns;
mod types;
mod unused;

pub use conditions::Conjunct;
pub use copy::Copier;
pub use launch::{LaunchText, launches};
pub use layout::{Layout, Walk};
pub use region::{Region, Step, guards_at};
pub use statements::{needs_braces, replace_statements};
pub use turns::{for_owners, open_turns};
pub use types::{bare, built_in_spelling, element_spelling, is_deduced, is_plain, type_name, zero_of};
pub use unused::remove_unused;

//! What an analysis gives. Nothing here changes once it is made.

mod analysis;
mod gaps;
mod offers;
mod profiled;
mod ranking;
mod shape;
mod source_map;
mod timing;
mod triage;

pub(crate) use analysis::Outcome;
pub use analysis::{Analysis, Diagnostic, FileAnalysis, LaunchSite, Notice, Run, RunGroup};
pub use gaps::{Gap, GapKind, skipped_in};
pub use offers::{Edit, Fix, Offers, Refusal};
pub use profiled::{Profiled, ProfiledLaunch};
pub use ranking::Configuration;
pub use shape::Shape;
pub use source_map::{Origin, SourceMap};
pub(crate) use timing::subject;
pub use warplens_ptx::compiler::Usage as Measured;

/// "256", "32x8" or "8x8x4".
pub fn dimensions(dims: [u32; 3]) -> String {
    let used = dims.iter().rposition(|&side| side != 1).unwrap_or(0);
    dims[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join("x")
}

//! The workspace, its settings and its caches: files in, an [`Analysis`] out. It knows no editor and no terminal.
//!
//! Each module uses only those above it.
//!
//! | module | job |
//! | --- | --- |
//! | `threads`, `progress` | the thread pool, contained panics, cancellation |
//! | `vfs` | paths, and files as text: on disk or unsaved |
//! | `project` | settings, compile commands, headers, the workspace's index, `// warplens:` comments |
//! | `model` | what an analysis gives: runs, diagnostics, gaps, fixes |
//! | `frontend` | one trait that turns a file into kernels and launches; one module for each language |
//! | `db` | the [`Engine`], and what it caches for each unit |
//! | `pipeline` | one analysis: load units, resolve launches, analyse variants, place diagnostics |
//! | `profile` | Nsight Compute's measurements, matched to runs |
//! | `report` | JSON, baselines, the rules' manual |
//! | `fix` | builds fixes, verifies them and applies them |
//!
//! Internal to warplens: this crate has no stable API.

mod db;
mod fix;
mod frontend;
mod model;
mod pipeline;
mod profile;
mod progress;
mod project;
pub mod report;
pub mod threads;
pub mod vfs;

pub use db::Engine;
pub use fix::{Fixed, Ladder, Selection, Tuned, Tuning};
pub use frontend::holds_gpu_code;
pub use model::{
    Analysis, Configuration, Diagnostic, Edit, FileAnalysis, Fix, Gap, GapKind, LaunchSite, Measured, Notice, Offers,
    Origin, Profiled, Refusal, Run, RunGroup, skipped_in,
};
pub use pipeline::{Budget, DescribedLaunch, Keep, Question, Request};
pub use profile::Profile;
pub use progress::Progress;
pub use project::{Build, Config, Level, RuleName, Settings, assumption, find_rule, sides};
pub use report::{baseline, manual};
pub use vfs::paths::{self, is_settings_file};
pub use vfs::{Error, Result, did_you_mean};
pub use warplens_fixes::{FixId, fixes_for};

//! From the spans of the IR to places in files.

use warplens_base::{Rule, Span};
use warplens_ir::Kernel;
use warplens_ptx::{SourceLocation, Statistics};

use super::Edit;
use crate::vfs::Site;

/// Where spans stand, in the versions of the files that a unit was made from.
pub trait SourceMap: Send + Sync {
    fn locate(&self, span: Span) -> Option<Site>;

    /// Adds a comment that applies to the site's line, and leaves the file valid.
    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit;

    /// For compiled code, the source line that a span came from.
    fn origin(&self, _span: Span) -> Option<Origin> {
        None
    }

    /// For PTX, what a kernel's text holds.
    fn statistics(&self, _kernel: &Kernel) -> Option<Statistics> {
        None
    }

    /// Whether a rule's findings mean anything in the kind of source that a kernel stands in.
    fn suits(&self, _rule: Rule, _kernel: Span) -> bool {
        true
    }

    /// The cure, in a language where the rule's own advice cannot be followed.
    fn advice(&self, _rule: Rule, _place: Span) -> Option<&'static str> {
        None
    }

    /// For x86-64 assembly, its functions.
    fn listing(&self) -> Option<std::sync::Arc<warplens_x86::Listing>> {
        None
    }
}

/// The source line that an instruction was compiled from.
pub struct Origin {
    pub location: SourceLocation,
    /// Absent if that file is not on this machine.
    pub site: Option<Site>,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = self.location.path.rsplit(['/', '\\']).next().unwrap_or_default();
        write!(out, "{name}:{}", self.location.line)
    }
}

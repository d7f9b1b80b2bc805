//! Which findings the text of `check` quotes, and in what order.

use warplens_base::Severity;
use warplens_engine::{Analysis, Diagnostic, Notice};

/// A run with more findings than this is large.
const MOST_IN_A_SMALL_RUN: usize = 30;
const WARNINGS_IN_A_LARGE_RUN: usize = 10;
const NOTICES_IN_A_LARGE_RUN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// A small run whole; of a large one, the errors and the costliest warnings.
    BySize,
    /// All, by place, and the first notices.
    All,
    /// All, the costliest first, and no notices.
    Ranked,
}

pub struct Listing<'a> {
    pub findings: Vec<&'a Diagnostic>,
    pub notices: Vec<&'a Notice>,
    /// The findings that are only counted.
    pub rest: Vec<&'a Diagnostic>,
}

impl<'a> Listing<'a> {
    pub fn new(analysis: &'a Analysis, choice: Choice) -> Listing<'a> {
        let mut listing = Listing {
            findings: analysis.findings().collect(),
            notices: analysis.notices().collect(),
            rest: Vec::new(),
        };
        if choice == Choice::Ranked {
            (listing.findings, listing.notices) = (analysis.ranked(), Vec::new());
        } else if choice == Choice::BySize && listing.findings.len() > MOST_IN_A_SMALL_RUN {
            listing.findings = analysis.ranked();
            let down_to = |severity| listing.findings.partition_point(|finding| finding.severity >= severity);
            let shown = down_to(Severity::Warning).min(down_to(Severity::Error) + WARNINGS_IN_A_LARGE_RUN);
            listing.rest = listing.findings.split_off(shown);
        }
        if choice == Choice::All || !listing.rest.is_empty() {
            listing.notices.truncate(NOTICES_IN_A_LARGE_RUN);
        }
        listing
    }
}

//! Source positions that survive edits elsewhere in their file.

use std::sync::atomic::{AtomicU32, Ordering};

/// A piece of text that spans are measured from: one top-level item of a file.
///
/// An item keeps its anchor while its text is unchanged, so cached results stay valid when lines are added above it.
/// Whoever split the file knows where each anchor stands now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Anchor(u32);

impl Anchor {
    /// The anchor of code that stands in no file of the user's, such as the models of toolkit headers.
    pub const BUILT_IN: Anchor = Anchor(0);

    /// An anchor that no other item has. Its number depends on timing, so output is never ordered by it.
    pub fn fresh() -> Anchor {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Anchor(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A range of bytes, counted from the start of an item. Text that a macro produced has the span of the macro's use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub anchor: Anchor,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(anchor: Anchor, start: u32, end: u32) -> Span {
        Span { anchor, start, end }
    }

    pub fn is_built_in(self) -> bool {
        self.anchor == Anchor::BUILT_IN
    }

    pub fn contains(self, inner: Span) -> bool {
        self.anchor == inner.anchor && self.start <= inner.start && inner.end <= self.end
    }

    /// The smallest span that holds both, or `self` if they stand in different items.
    pub fn to(self, other: Span) -> Span {
        if self.anchor != other.anchor {
            return self;
        }
        Span::new(self.anchor, self.start.min(other.start), self.end.max(other.end))
    }
}

//! Anchors for languages whose spans count bytes from the start of an item.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::{Anchor, Span};

/// Where each item stands in one version of a text. An item keeps its anchor for as long as its text is unchanged.
#[derive(Default)]
pub struct Anchors {
    /// In the order of the text, each with the hash of its text.
    items: Vec<(Anchor, u64)>,
    starts: HashMap<Anchor, usize>,
}

impl Anchors {
    pub fn new(text: &str, items: impl IntoIterator<Item = Range<usize>>, earlier: Option<&Anchors>) -> Anchors {
        let mut unclaimed: HashMap<u64, Vec<Anchor>> = HashMap::new();
        for &(anchor, hash) in earlier.iter().flat_map(|earlier| earlier.items.iter().rev()) {
            unclaimed.entry(hash).or_default().push(anchor);
        }
        let mut anchors = Anchors::default();
        for range in items {
            let mut hasher = DefaultHasher::new();
            text[range.clone()].hash(&mut hasher);
            let hash = hasher.finish();
            let anchor = unclaimed.get_mut(&hash).and_then(Vec::pop).unwrap_or_else(Anchor::fresh);
            anchors.items.push((anchor, hash));
            anchors.starts.insert(anchor, range.start);
        }
        anchors
    }

    /// The anchor of the item with this number.
    pub fn of(&self, item: usize) -> Anchor {
        self.items[item].0
    }

    /// The bytes of a span, if it stands in this text.
    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        let start = self.starts.get(&span.anchor)?;
        Some(start + span.start as usize..start + span.end as usize)
    }
}

#[test]
fn an_unchanged_item_keeps_its_anchor_when_it_moves() {
    let before = Anchors::new("aabb", [0..2, 2..4], None);
    let after = Anchors::new("aaabb", [0..3, 3..5], Some(&before));
    assert_eq!(after.range(Span::new(before.of(1), 1, 2)), Some(4..5));
    assert_eq!(after.range(Span::new(before.of(0), 0, 1)), None);
}

//! The rules for x86-64 assembly. Their findings stand on the label of a loop.

pub mod scalar_loop;
pub mod spilling_loop;

use warplens_base::{Anchor, Span};
use warplens_x86::Loop;

fn label(repeat: &Loop, anchor: Anchor) -> Span {
    Span::new(anchor, repeat.label_bytes.start as u32, repeat.label_bytes.end as u32)
}

/// "this loop", or "this loop, from `dot.c:12`,".
fn this_loop(repeat: &Loop) -> String {
    repeat.source.as_ref().map_or("this loop".into(), |source| format!("this loop, from `{source}`,"))
}

#[cfg(test)]
fn findings(body: &str) -> Vec<String> {
    let listing = warplens_x86::Listing::read(&format!("f:\n{body}\nret"));
    let all = crate::check_assembly(&listing.functions[0], Anchor::fresh());
    all.iter().map(|finding| format!("{}: {}", finding.severity.name(), finding.message)).collect()
}

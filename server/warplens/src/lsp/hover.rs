//! Hovers: a kernel's card on its name or launch, an access's card on the access, and the fixes of a finding.

use std::time::Duration;

use tower_lsp::lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};
use warplens_engine::vfs::Site;
use warplens_engine::{Run, RunGroup};

use super::peer::Peer;
use super::state::Snapshot;
use crate::cards::access::LANE_RULES;
use crate::cards::{self, Card, Detail};

/// How long a card waits for the fixes of its finding. An unoptimised build is that much slower.
pub const WAIT_FOR_FIXES: Duration = Duration::from_millis(if cfg!(debug_assertions) { 10_000 } else { 700 });

pub fn at(peer: &Peer, snapshot: &Snapshot, position: Position, with_fixes: bool) -> Option<Hover> {
    let (path, offset) = (snapshot.path(), peer.offset(snapshot.source(), position));
    let is_here = |site: &Site| site.touches(path, offset) && offset < site.range.end;
    let is_launched_here = |run: &Run| {
        let launch = run.launch.as_ref();
        launch.is_some_and(|launch| {
            is_here(&launch.site) || launch.locate(launch.launch.name).is_some_and(|name| is_here(&name))
        })
    };
    let kernel = kernel_card(snapshot, |run| is_here(&run.name) || is_launched_here(run));
    let is_reported = |site: &Site| {
        snapshot
            .shown()
            .any(|finding| LANE_RULES.iter().any(|pair| pair.0 == finding.rule) && finding.site.key() == site.key())
    };
    let mut card = kernel
        .or_else(|| cards::access::at(&snapshot.analysis.runs, path, offset, is_reported))
        .or_else(|| assembly_card(snapshot, offset));
    for (finding, offers) in snapshot.offers(|finding| with_fixes && is_here(&finding.site)) {
        if offers.fixes.is_empty() && offers.refusals.is_empty() {
            continue;
        }
        let card = card.get_or_insert_with(|| Card::new(finding.site.text(), finding.rule.name()));
        card.lead_with("quick fix", offers.fixes.iter().map(|fix| fix.title.clone()));
        let refusals = offers.refusals.iter().filter(|_| offers.fixes.is_empty());
        card.rows("no fix", refusals.map(|refusal| format!("{}: {}", refusal.id, refusal.reason)));
    }
    let (kind, value) =
        if peer.markdown { (MarkupKind::Markdown, card?.markdown()) } else { (MarkupKind::PlainText, card?.plain()) };
    Some(Hover { contents: HoverContents::Markup(MarkupContent { kind, value }), range: None })
}

/// The card of the function or loop whose label stands here.
fn assembly_card(snapshot: &Snapshot, offset: usize) -> Option<Card> {
    let function =
        snapshot.analysis.file(snapshot.path())?.functions().iter().find(|own| own.bytes.contains(&offset))?;
    let repeat = function.loops.iter().rfind(|own| own.label_bytes.contains(&offset)).map(cards::assembly::of_loop);
    repeat.or_else(|| function.name_bytes.contains(&offset).then(|| cards::assembly::function(function, "a function")))
}

/// The card of the instantiation with the most findings, and a line for each other one.
pub fn kernel_card(snapshot: &Snapshot, wanted: impl Fn(&Run) -> bool) -> Option<Card> {
    let mut entries = RunGroup::group(snapshot.analysis.runs.iter().filter(|run| wanted(run)));
    rank(&mut entries, snapshot);
    let (first, others) = entries.split_first()?;
    let mut card = cards::kernel::card(first, &snapshot.analysis, Detail::Brief);
    let mut ranking = snapshot.analysis.configurations(first.run().name.path());
    ranking.retain(|own| own.run.is_same_kernel(first.run()));
    match ranking.len() {
        0 | 1 => cards::kernel::add_others(&mut card, others),
        _ => card.rows("ranking", ranking.iter().map(cards::configurations::line)),
    }
    Some(card)
}

/// Puts first the entry that stands for a kernel: of those whose block is no guess, the one with the most findings.
pub fn rank(entries: &mut [RunGroup], snapshot: &Snapshot) {
    let findings = |entry: &RunGroup| snapshot.analysis.findings_of(entry).len();
    entries.sort_by_cached_key(|entry| (entry.run().facts().block.is_guess(), std::cmp::Reverse(findings(entry))));
}

//! What stands in and beside the code: inlay hints, code lenses and the outline.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use tower_lsp::lsp_types::{self as lsp, CodeLens, DocumentSymbolResponse, InlayHint, SymbolKind, Url};
use warplens_base::Rule;
use warplens_engine::vfs::Site;
use warplens_engine::{Run, RunGroup, skipped_in};
use warplens_warp::Space;

use super::peer::Peer;
use super::state::Snapshot;
use super::{commands, hover};
use crate::cards::{access, amount, assembly, excerpt, figure, kernel};
use crate::output::count;

/// The cost of each wasteful access, where it is worst, unless its rule is ignored there or off.
pub fn hints(peer: &Peer, snapshot: &Snapshot, range: lsp::Range) -> Vec<InlayHint> {
    let visible = peer.offsets(snapshot.source(), range);
    let mut worst: BTreeMap<usize, (f64, InlayHint)> = BTreeMap::new();
    for run in snapshot.analysis.runs.iter().filter(|run| snapshot.settings.inlay_hints && !run.is_stand_in) {
        for access in run.facts().accesses.iter().filter(|access| access::is_wasteful(access)) {
            let (Some(site), Ok(cost)) = (run.locate(access.span), &access.cost) else { continue };
            let ratio = cost.per_request / cost.ideal;
            let is_visible = site.is_in(snapshot.path()) && (visible.start..=visible.end).contains(&site.range.end);
            let is_silenced = |&(rule, space): &(Rule, Space)| {
                space == access.space
                    && (run.ignores(rule, &site) || run.config.severity(rule, rule.severity()).is_none())
            };
            if is_visible
                && !access::LANE_RULES.iter().any(is_silenced)
                && worst.get(&site.range.end).is_none_or(|(known, _)| *known < ratio)
            {
                let label = format!(
                    "{}, ideal {}",
                    amount(cost.per_request, access::unit(access.space, run.gpu())),
                    figure(cost.ideal)
                );
                worst.insert(site.range.end, (ratio, hint(peer.range(&site).end, label)));
            }
        }
    }
    let functions =
        snapshot.analysis.file(snapshot.path()).filter(|_| snapshot.settings.inlay_hints).map(|file| file.functions());
    let loops = functions.into_iter().flatten().flat_map(|function| &function.loops);
    let of_loops = loops.filter(|own| own.innermost && visible.contains(&own.label_bytes.start)).map(|own| {
        let label = Site::new(snapshot.source().clone(), own.label_bytes.start..own.label_bytes.end + 1);
        hint(peer.range(&label).end, assembly::headline(own))
    });
    worst.into_values().map(|(_, hint)| hint).chain(of_loops).collect()
}

fn hint(position: lsp::Position, label: String) -> InlayHint {
    let (kind, text_edits, tooltip, padding_right, data) = Default::default();
    InlayHint {
        position,
        label: label.into(),
        padding_left: Some(true),
        kind,
        text_edits,
        tooltip,
        padding_right,
        data,
    }
}

/// Each kernel of the document, as the run that stands for it and its line of figures.
fn kernels(snapshot: &Snapshot) -> Vec<(&Run, String)> {
    let mut entries = snapshot.analysis.groups(snapshot.path());
    entries.chunk_by_mut(|a, b| a.run().is_same_kernel(b.run())).map(|entries| describe(entries, snapshot)).collect()
}

/// The figures are those of the card that a click on the lens opens.
fn describe<'a>(entries: &mut [RunGroup<'a>], snapshot: &Snapshot) -> (&'a Run, String) {
    hover::rank(entries, snapshot);
    let run = entries[0].run();
    let arguments = run.kernel.instance.strip_prefix(&*run.kernel.name).filter(|arguments| !arguments.is_empty());
    let arguments = arguments.map(|arguments| excerpt(arguments, 32) + ", ").unwrap_or_default();
    let all = entries.len() + run.omitted;
    let skipped = skipped_in(entries.iter().flat_map(|entry| &entry.runs).map(|run| &***run)).len();
    let unknown = run.facts().accesses.iter().filter(|access| access.cost.is_err() && access.space != Space::Local);
    let unknown = unknown.map(|access| access.span).collect::<BTreeSet<_>>().len();
    let parts = [
        Some(kernel::headline(run)),
        (all > 1).then(|| format!("{arguments}1 of {all} variants")),
        (skipped > 0).then(|| format!("{} not analysed", count(skipped, "place"))),
        (unknown > 0).then(|| format!("{} of unknown cost", count(unknown, "access"))),
    ];
    (run, parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

pub fn lenses(peer: &Peer, snapshot: &Snapshot, uri: &Url) -> Vec<CodeLens> {
    let lens = |(run, title): (&Run, String)| {
        let (start, arguments) = (peer.range(&run.whole).start, vec![json!({"uri": uri, "kernel": run.kernel.name})]);
        let command = lsp::Command::new(title, commands::SHOW_KERNEL.into(), Some(arguments));
        CodeLens { range: lsp::Range::new(start, start), command: Some(command), data: None }
    };
    if snapshot.settings.code_lens { kernels(snapshot).into_iter().map(lens).collect() } else { Vec::new() }
}

#[expect(deprecated, reason = "lsp-types has no other way to fill the field")]
pub fn symbols(peer: &Peer, snapshot: &Snapshot, uri: &Url) -> DocumentSymbolResponse {
    let (kernels, kind) = (kernels(snapshot).into_iter(), SymbolKind::FUNCTION);
    if !peer.nested_symbols {
        let flat = |(run, _): (&Run, _)| {
            let (name, location) =
                (run.kernel.name.to_string(), lsp::Location::new(uri.clone(), peer.range(&run.whole)));
            lsp::SymbolInformation { name, kind, location, tags: None, deprecated: None, container_name: None }
        };
        return DocumentSymbolResponse::Flat(kernels.map(flat).collect());
    }
    let nested = |(run, detail): (&Run, String)| {
        let (whole, name) = (peer.range(&run.whole), peer.range(&run.name));
        lsp::DocumentSymbol {
            name: run.kernel.name.to_string(),
            detail: Some(detail),
            kind,
            // VS Code rejects the whole list if a name lies outside its symbol.
            range: lsp::Range::new(whole.start.min(name.start), whole.end.max(name.end)),
            selection_range: name,
            tags: None,
            deprecated: None,
            children: None,
        }
    };
    DocumentSymbolResponse::Nested(kernels.map(nested).collect())
}

//! An access's card: what one request costs, and the lanes drawn over sectors or banks.

use std::sync::Arc;

use warplens_base::Rule;
use warplens_engine::report::AccessReport;
use warplens_engine::vfs::Site;
use warplens_engine::{Run, RunGroup};
use warplens_gpu::Gpu;
use warplens_warp::{Access, AccessKind, Basis, Space, Stride};

use super::{Card, Detail, amount, figure, kernel, picture, span_of};
use crate::output::count;

/// The rules that report what a request costs, each with the memory that it is for.
pub const LANE_RULES: [(Rule, Space); 4] = [
    (Rule::UncoalescedAccess, Space::Global),
    (Rule::MisalignedAccess, Space::Global),
    (Rule::BankConflict, Space::Shared),
    (Rule::ConstantSerialization, Space::Constant),
];

/// Whether it is worth a mark in the margin. A misaligned row is not, nor are two rows that each share one element.
pub fn is_wasteful(access: &Access) -> bool {
    let least_waste = match access.space {
        Space::Global | Space::Constant => 2.0,
        Space::Shared => 1.0,
        Space::Local => return false,
    };
    access.cost.as_ref().is_ok_and(|cost| cost.per_request >= (1.5 * cost.ideal).max(cost.ideal + least_waste))
}

/// What it costs each warp over the ideal, for ranking.
pub fn waste(access: &Access) -> f64 {
    access.cost.as_ref().map_or(-1.0, |cost| (cost.per_request - cost.ideal) * access.requests)
}

/// What the access's cost counts.
pub fn unit(space: Space, gpu: &Gpu) -> &'static str {
    match space {
        Space::Global | Space::Local => gpu.words().sector,
        Space::Shared => gpu.words().pass,
        Space::Constant => "address",
    }
}

/// "32 sectors, ideal 4".
pub fn cost_in_brief(access: &AccessReport, gpu: &Gpu) -> String {
    match (access.per_request, access.ideal) {
        (Some(cost), Some(ideal)) if figure(cost) == figure(ideal) => {
            format!("{}, ideal", amount(cost, unit(access.facts.space, gpu)))
        }
        (Some(cost), Some(ideal)) => {
            format!("{}, ideal {}", amount(cost, unit(access.facts.space, gpu)), figure(ideal))
        }
        _ => format!("unknown, since {}", access.unknown.unwrap_or("it was not reached")),
    }
}

/// The cards of a run's wasteful accesses, each place once.
pub fn wasteful(run: &Run) -> Vec<Card> {
    let mut accesses: Vec<_> = run.facts().accesses.iter().filter(|access| is_wasteful(access)).collect();
    accesses.dedup_by_key(|access| access.span);
    let draw = |access: &Access| {
        Some(card(&AccessReport::new(access, run.locate(access.span)?), access.kind.name(), run, Detail::Full))
    };
    accesses.into_iter().filter_map(draw).collect()
}

/// The card of the innermost access at an offset, from the run where it costs most. `is_reported` tells the accesses
/// that have a diagnostic. Editors show that above the card, so the card leaves out what it says.
pub fn at(
    runs: &[Arc<Run>],
    path: &std::path::Path,
    offset: usize,
    is_reported: impl Fn(&Site) -> bool,
) -> Option<Card> {
    let all = runs.iter().flat_map(|run| run.facts().accesses.iter().map(move |access| (run, access)));
    let located = all.filter_map(|(run, access)| Some((run, access, run.locate(access.span)?)));
    let mut here: Vec<_> =
        located.filter(|(_, _, site)| site.touches(path, offset) && offset < site.range.end).collect();
    let ratio = |access: &Access| access.cost.as_ref().map_or(0.0, |cost| cost.per_request / cost.ideal.max(1e-9));
    here.sort_by(|a, b| a.2.range.len().cmp(&b.2.range.len()).then(ratio(b.1).total_cmp(&ratio(a.1))));
    let (run, access, site) = here.first()?.clone();
    let does = |kind| {
        here.iter().any(|(_, other, _)| (other.span, &other.array, other.kind) == (access.span, &access.array, kind))
    };
    let kind = if does(AccessKind::Load) && does(AccessKind::Store) { "load and store" } else { access.kind.name() };
    let is_in_kernel = run.whole.touches(path, offset);
    let detail = if is_reported(&site) { Detail::Brief } else { Detail::Full };
    let mut card = card(&AccessReport::new(access, site), kind, run, detail);
    // A copy is a load from one kind of memory and a store to another.
    let is_other_end = |other: &Access| other.span == access.span && other.space != access.space;
    if let Some((_, other, site)) = here.iter().find(|(own, other, _)| Arc::ptr_eq(own, run) && is_other_end(other)) {
        card.append(self::card(&AccessReport::new(other, site.clone()), other.kind.name(), run, detail));
    }
    if !is_in_kernel || run.kernel.instance != run.kernel.name {
        card.row("kernel", &*run.kernel.instance);
    }
    if detail == Detail::Full || run.facts().block.is_guess() {
        card.row("launch", kernel::launch(&RunGroup { runs: vec![run] }));
    }
    Some(card)
}

fn card(report: &AccessReport, kind: &str, run: &Run, detail: Detail) -> Card {
    let (access, gpu) = (report.facts, run.gpu());
    let space = if access.space == Space::Shared && gpu.words().shared == "LDS" { "LDS" } else { report.space };
    let pieces = if access.pieces > 1 { format!(" in each of {} requests", access.pieces) } else { String::new() };
    let shape = match &access.cost {
        Ok(cost) if access.is_matrix_row => format!("{} matrix rows of 16 bytes", figure(cost.lanes)),
        _ => format!("{} per lane{pieces}", count(access.bytes, "byte")),
    };
    if let (Detail::Brief, Ok(cost)) = (detail, &access.cost) {
        let mut card =
            Card::new(report.site.text(), format!("{space} {kind}, {shape}: {}", cost_in_brief(report, gpu)));
        card.verbatim(picture::draw(access, &cost.picture.lanes(), gpu));
        return card;
    }
    let mut card = Card::new(report.site.text(), format!("{space} {kind}, {shape}"));
    card.rows("source", run.origin(access.span).map(|origin| origin.to_string()));
    let cost = match &access.cost {
        Ok(cost) => cost,
        Err(reason) => {
            card.row("cost", format!("unknown, since {reason}"));
            return card;
        }
    };
    let verdict = match figure(cost.ideal) {
        ideal if ideal == figure(cost.per_request) => "which is ideal".to_owned(),
        ideal => format!("where {ideal} would do"),
    };
    card.row("cost", format!("{} per request, {verdict}", amount(cost.per_request, unit(access.space, gpu))));
    card.verbatim(picture::draw(access, &cost.picture.lanes(), gpu));
    card.rows("stride", cost.stride.as_ref().filter(|_| !access.is_matrix_row).map(stride));
    let range = Some(span_of(cost.range)).filter(|range| range.contains(" to "));
    let sampled =
        (cost.basis == Basis::Sampled).then(|| "sampled over plausible sizes, of which one is drawn".to_owned());
    card.rows("basis", sampled.into_iter().chain(range.map(|range| format!("{range}, by sizes and alignment"))));
    card.translate(run);
    card
}

fn stride(stride: &Stride) -> String {
    match stride {
        Stride::Bytes(0) => "neighbouring threads use one address".to_owned(),
        Stride::Bytes(bytes) => format!("neighbouring threads are {} apart", count(bytes.unsigned_abs(), "byte")),
        Stride::Elements(formula) => format!("neighbouring threads are `{formula}` elements apart"),
    }
}

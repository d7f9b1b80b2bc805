//! What to change first in a kernel, in words.

use warplens_base::{Finding, Rule};
use warplens_gpu::{Time, Unit};
use warplens_warp::time::{Cure, Model};
use warplens_warp::{Pattern, Space};

use crate::Subject;
use crate::worth::WORTH_A_WARNING;

/// A cure of a finding is a small edit, so it goes before a new design that saves up to so many times as much.
const REDESIGN_PENALTY: f64 = 1.25;

pub struct Step {
    /// A rule's name, `register-tile` or `vectorize`. Absent where no change is known to save time.
    pub id: Option<&'static str>,
    pub text: String,
    pub saves: f64,
}

/// `findings` are the subject's.
pub fn next_step<'a>(subject: &Subject, model: &Model, findings: impl Iterator<Item = &'a Finding>) -> Step {
    let findings: Vec<&Finding> = findings.collect();
    let has_warning = findings.iter().any(|finding| finding.saves.is_some_and(|saves| saves >= WORTH_A_WARNING));
    let (words, running) = (subject.gpu.words(), model.running(None));
    let of_finding = |finding: &Finding| {
        let step = Step { id: Some(finding.rule.name()), text: finding.suggestion.clone(), saves: finding.saves? };
        let penalty = if finding.rule == Rule::TilingOpportunity { REDESIGN_PENALTY } else { 1.0 };
        (finding.rule != Rule::VectorizableAccess).then_some((step.saves / penalty, step))
    };
    let redesign = |(id, cure, text): (&'static str, Cure, String)| {
        let saves = 1.0 - model.running(Some(cure)) / running;
        (if id == "vectorize" { saves } else { saves / REDESIGN_PENALTY }, Step { id: Some(id), text, saves })
    };
    let is_tiled =
        subject.facts.patterns.iter().any(|pattern| matches!(pattern, Pattern::MatrixProduct | Pattern::Stencil))
            && subject.facts.accesses.iter().any(|access| access.space == Space::Shared);
    let tile = format!(
        "give each thread several results in registers, so that a value loaded from {} is used more than once",
        words.shared
    );
    let has_scalars = subject.facts.accesses.iter().any(|access| access.space == Space::Global && access.bytes < 16);
    let redesigns = [
        (is_tiled && subject.facts.workload.shared_loads_per_multiply_add() > 0.3).then_some((
            "register-tile",
            Cure::RegisterTile,
            tile,
        )),
        (has_scalars && (is_tiled || !has_warning)).then_some((
            "vectorize",
            Cure::Widen,
            "let each thread take adjacent elements, transposing a tile if need be, and move them as 16-byte vectors"
                .to_owned(),
        )),
    ];
    let steps = findings.into_iter().filter_map(of_finding).chain(redesigns.into_iter().flatten().map(redesign));
    let time = model.predict().time;
    let best = steps
        .filter(|(_, step)| step.saves >= WORTH_A_WARNING && time.bottleneck() != Unit::Launch)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or_else(|| Step { id: None, text: general_advice(subject, &time), saves: 0.0 }, |best| best.1)
}

fn general_advice(subject: &Subject, time: &Time) -> String {
    let words = subject.gpu.words();
    let fills_gpu = subject.gpu.sm_count.is_none_or(|count| subject.facts.workload.blocks() >= count.into());
    match time.bottleneck() {
        Unit::Launch => "give each launch more work, or fuse it with its neighbours".into(),
        Unit::Dram => "move fewer bytes: fuse it with its neighbours, or use narrower types".into(),
        _ if !fills_gpu => format!("split the work into more {}s, so that the whole GPU runs", words.block),
        Unit::L2 => format!("let each {} reuse more of what it loads, with a larger tile", words.block),
        Unit::L1 | Unit::Shared => "keep values that are used again in registers, and load the rest as vectors".into(),
        Unit::Atomic => {
            format!("combine the updates within a {} first, and spread them over more addresses", words.block)
        }
        Unit::Fp64 => "use single precision wherever it is enough".into(),
        Unit::Special => "hoist divisions, roots and conversions out of loops, or share them between results".into(),
        Unit::Issue | Unit::Integer => {
            "run fewer instructions: compute indices once, and make divisors constants".into()
        }
        Unit::Fp32 | Unit::Tensor => {
            "it is near the peak of its arithmetic: only fewer operations or a narrower type help".into()
        }
        Unit::Latency => {
            format!("keep more loads in flight: more resident {}s, or more elements for each thread", words.warp)
        }
    }
}

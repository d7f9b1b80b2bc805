//! The lines of `check`'s text that count what was not analysed.

use std::collections::{BTreeMap, BTreeSet};

use warplens_engine::vfs::Site;
use warplens_engine::{Analysis, Gap, GapKind, Run, paths};
use warplens_warp::Space;

use super::{count, printable};

const MOST_REASONS: usize = 4;
const MOST_PLACES: usize = 2;

/// `notes_shown` of its notices stand above.
pub fn render(analysis: &Analysis, notes_shown: usize) -> String {
    let gaps = analysis.gaps();
    let of_kind = |wanted: fn(GapKind) -> bool| gaps.iter().filter(|gap| wanted(gap.kind)).collect::<Vec<_>>();
    let mut text = String::new();
    let unknown = of_kind(|kind| kind == GapKind::UnknownCost);
    if !unknown.is_empty() {
        let all = count(accesses(analysis), "access");
        text += &format!("The cost of {} of {all} is unknown:\n{}", unknown.len(), by_reason(&unknown));
    }
    let skipped = of_kind(|kind| matches!(kind, GapKind::Skipped(_)));
    if !skipped.is_empty() {
        let is_partial = |run: &&Run| run.skipped().next().is_some();
        let partial = kernels(listed(analysis).filter(is_partial).chain(skipped.iter().filter_map(|gap| gap.run)));
        text += &format!("Parts of {} were not understood or checked:\n", count(partial, "kernel"));
        text += &by_reason(&skipped);
    }
    let sampled = analysis.runs.chunk_by(|a, b| a.is_same_kernel(b)).map(|runs| runs[0].omitted);
    let sampled: Vec<_> = sampled.filter(|&omitted| omitted > 0).collect();
    if !sampled.is_empty() {
        let (variants, kernels) =
            (count(sampled.iter().sum::<usize>(), "more variant"), count(sampled.len(), "kernel"));
        text += &format!("Not analysed: {variants} of {kernels}; --max-variants raises the limit.\n");
    }
    let guessed = of_kind(|kind| kind == GapKind::GuessedBlock);
    if !guessed.is_empty() {
        let (kernels, places) = (count(guessed.len(), "kernel"), places(&guessed));
        text += &format!(
            "The block size of {kernels} is a guess ({places}); `// warplens: block(X, Y)` above a kernel gives it.\n"
        );
    }
    if let notes @ 1.. = analysis.notices().count() {
        let place = if notes == notes_shown { "above" } else { "in `warplens report`" };
        text += &format!("See {} {place} for what else was left out or assumed.\n", count(notes, "note"));
    }
    text
}

/// The runs of the kernels that are defined in the analysis's files.
pub fn listed(analysis: &Analysis) -> impl Iterator<Item = &Run> {
    let by_file = analysis.runs.chunk_by(|a, b| a.name.is_in(b.name.path()));
    by_file.filter(|runs| analysis.file(runs[0].name.path()).is_some()).flatten().map(|run| &**run)
}

/// How many definitions the runs come from.
pub fn kernels<'a>(runs: impl Iterator<Item = &'a Run>) -> usize {
    runs.map(|run| (run.name.key(), &run.kernel.name)).collect::<BTreeSet<_>>().len()
}

/// "src/k.cu:12".
pub fn place(site: &Site) -> String {
    format!("{}:{}", printable(&paths::display(site.path())), site.line())
}

/// "k.cu:12".
pub fn file_and_line(site: &Site) -> String {
    format!("{}:{}", site.path().file_name().unwrap_or_default().display(), site.line())
}

/// The places in the source that reach global, shared or constant memory.
fn accesses(analysis: &Analysis) -> usize {
    let (mut spans, mut sites) = (BTreeSet::new(), BTreeSet::new());
    for run in analysis.runs.iter().filter(|run| !run.is_stand_in) {
        let new =
            run.facts().accesses.iter().filter(|access| access.space != Space::Local && spans.insert(access.span));
        let is_listed = |site: &Site| [site, &run.name].iter().any(|site| analysis.file(site.path()).is_some());
        let located = new.filter_map(|access| run.locate(access.span)).filter(is_listed);
        sites.extend(located.map(|site| (site.source.path.clone(), site.range.start, site.range.end)));
    }
    sites.len()
}

fn places(gaps: &[&Gap]) -> String {
    let mut places: Vec<_> = gaps.iter().map(|gap| place(&gap.site)).collect();
    places.dedup();
    if places.len() > MOST_PLACES {
        places.splice(MOST_PLACES.., ["...".to_owned()]);
    }
    places.join(", ")
}

/// A line for each reason: the most pressing kinds first, and of one kind the commonest.
fn by_reason(gaps: &[&Gap]) -> String {
    let mut groups = BTreeMap::<_, Vec<&Gap>>::new();
    gaps.iter().for_each(|gap| groups.entry((gap.kind, &gap.reason)).or_default().push(gap));
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| (group[0].kind, std::cmp::Reverse(group.len())));
    let others = groups.split_off(MOST_REASONS.min(groups.len())).concat();
    let line = |gaps: &[&Gap], reason: &str| format!("{:>6}  {} ({})\n", gaps.len(), printable(reason), places(gaps));
    let last = (!others.is_empty()).then(|| line(&others, "other reasons, which `warplens report` lists"));
    groups.iter().map(|group| line(group, &group[0].reason)).chain(last).collect()
}

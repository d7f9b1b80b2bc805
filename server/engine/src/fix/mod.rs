//! Builds the fixes for a finding, and offers those that hold up when their result is analysed.

mod apply_all;
mod builds;
mod conditionals;
mod definitions;
mod prepared;
mod trial_run;
mod tune;
mod unseen_launches;
mod verify;
mod view;

use std::path::{Path, PathBuf};

use warplens_base::{Rule, Severity};
use warplens_fixes::{FixId, Subject, candidates, preparation};

use crate::db::Engine;
use crate::model::{Analysis, Diagnostic, Fix, Offers, Refusal, Run};
use crate::pipeline::Request;
pub use apply_all::{Fixed, Selection};
use builds::Builds;
pub use tune::{Ladder, Tuned, Tuning};
use verify::Trial;
use view::Surroundings;

/// The fixes to build for a finding.
#[derive(Clone, Copy)]
struct Asked<'a> {
    ids: &'a [FixId],
    /// Each candidate that holds up is wanted, such as each size of a tile, and not only the first.
    every_size: bool,
}

/// What became of each fix that was asked for.
struct Built {
    outcomes: Vec<Result<Vec<Fix>, String>>,
    /// If the project's files were searched for launches, those with one that the analysis did not read.
    unread: Option<Vec<PathBuf>>,
}

impl Engine {
    /// The finding must come from this engine's present texts. With `only`, no other fix is built.
    pub fn offers(&self, finding: &Diagnostic, only: Option<FixId>) -> Offers {
        self.offers_of(finding, Asked { ids: &ids_for(finding, only), every_size: false })
    }

    fn offers_of(&self, finding: &Diagnostic, asked: Asked) -> Offers {
        if asked.ids.is_empty() || finding.runs.is_empty() {
            return Offers::default();
        }
        // The engine may be updating its own units meanwhile.
        let build = || self.with_forks(|reader, editor| reader.build_fixes(editor, finding, asked));
        let (version, mut built) = (self.censuses.version(), build());
        // A file may have reached the disk with no word from the editor.
        let workspace = &finding.runs[0].config.workspace;
        let missed: Vec<_> = built.unread.iter().flatten().filter(|path| workspace.would_list(path)).collect();
        if !missed.is_empty() {
            missed.into_iter().for_each(|path| self.file_changed(path));
            built = build();
        }
        let mut offers = Offers { census: built.unread.map(|_| version), ..Offers::default() };
        for (&id, outcome) in asked.ids.iter().zip(built.outcomes) {
            match outcome {
                Ok(fixes) => offers.fixes.extend(fixes),
                Err(reason) => offers.refusals.push(Refusal { id, reason }),
            }
        }
        offers
    }

    /// Looks at the disk again, for the fixes that must know every launch. Editors report few changes, or none.
    pub fn recount(&self) {
        self.censuses.recount();
    }

    /// Whether no file that could hold a launch has changed between these offers and the last [`Engine::recount`].
    pub fn still_hold(&self, offers: &Offers) -> bool {
        offers.census.is_none_or(|version| version == self.censuses.version())
    }

    fn build_fixes(&self, editor: &Engine, finding: &Diagnostic, asked: Asked) -> Built {
        let (worst, ids) = (&finding.runs[0], asked.ids);
        let before = self.analyze_kernel(worst);
        [self, editor]
            .iter()
            .for_each(|fork| fork.keep_units(|path| before.units.iter().any(|(unit, _)| **unit == *path)));
        // The fork has read the code anew, so its spans may not be the engine's.
        let again = before.findings().find(|own| (own.rule, own.site.key()) == (finding.rule, finding.site.key()));
        let finding =
            again.filter(|own| own.runs.first().is_some_and(|run| run.is_same_kernel(worst))).unwrap_or(finding);
        let (runs, analyses) = (runs_of(&before, &finding.runs[0]), [&before]);
        let view = match require_every_variant(&before).and_then(|()| Surroundings::new(self, &analyses, &runs)) {
            Ok(view) => view,
            Err(reason) => return Built { outcomes: vec![Err(reason); ids.len()], unread: None },
        };
        let (span, gpu) = (finding.span, worst.gpu());
        let subject =
            Subject { span, runs: runs.iter().copied().map(as_subject).collect(), original: None, gpu, view: &view };
        let builds = Builds::new(self, &before, &subject, runs[0]);
        let trial = Trial { fork: editor, finding, before: &before, builds: &builds };
        let mut outcomes: Vec<_> = ids.iter().map(|&id| sound(id, &subject, &view, &trial, asked.every_size)).collect();

        let refused = ids.iter().zip(&outcomes).filter(|own| own.1.is_err());
        let edits = refused.filter_map(|(&id, _)| Some((id, view.place(&[preparation(id, &subject)?]).ok()?.pop()?)));
        let mut unread = view.unread();
        for (edit, again) in prepared::grouped(edits) {
            let Some(built) = self.build_prepared(editor, (&before, finding), &edit, Asked { ids: &again, ..asked })
            else {
                continue;
            };
            let slots = ids.iter().zip(&mut outcomes).filter(|own| again.contains(own.0));
            // The lines in a refusal would be those of the prepared text.
            slots
                .zip(built.outcomes)
                .filter(|own| own.1.is_ok() || edit.text.lines().count() == 1)
                .for_each(|((_, slot), new)| *slot = new);
            unread = unread.or(built.unread);
        }
        Built { outcomes, unread }
    }

    /// One kernel under every launch of it, in any file.
    fn analyze_kernel(&self, run: &Run) -> Analysis {
        let paths = [run.name.path().to_owned()];
        self.analyze(&Request { kernel: Some(&run.kernel.name), every_launch: true, ..Request::new(&paths) })
    }
}

fn ids_for(finding: &Diagnostic, only: Option<FixId>) -> Vec<FixId> {
    let of_kernel = FixId::OF_WHOLE_KERNELS.iter().filter(|_| only.is_some());
    finding.possible_fixes().chain(of_kernel.copied()).filter(|&id| only.is_none_or(|only| only == id)).collect()
}

/// A stand-in for a finding on each kernel of a file, for the fixes that answer none. It is never shown.
fn whole_kernels(analysis: &Analysis, path: &Path) -> Vec<Diagnostic> {
    let mut runs: Vec<_> = analysis.runs.iter().filter(|run| run.name.is_in(path)).collect();
    runs.sort_by_key(|run| run.name.range.start);
    let stand_in = |runs: &[&std::sync::Arc<Run>]| Diagnostic {
        rule: Rule::TilingOpportunity,
        severity: Severity::Hint,
        site: runs[0].whole.clone(),
        span: runs[0].kernel.name_span,
        kernel: Some(runs[0].kernel.name.clone()),
        is_in_kernel: true,
        message: String::new(),
        impact: String::new(),
        suggestion: String::new(),
        related: Vec::new(),
        saves: None,
        weight: 0.0,
        runs: vec![runs[0].clone()],
        lesser: Vec::new(),
        offers: Offers::default(),
        places: runs[0].places.clone(),
    };
    runs.chunk_by(|a, b| a.is_same_kernel(b)).map(stand_in).collect()
}

fn require_every_variant(analysis: &Analysis) -> Result<(), String> {
    if analysis.runs.iter().any(|run| run.omitted > 0) {
        return Err("the kernel has more variants than are checked; `max_variants` raises the limit".into());
    }
    match analysis.runs.iter().any(|run| run.is_sample()) {
        true => Err("only a sample of the kernel's launches was followed, and a fix must hold for all".into()),
        false => Ok(()),
    }
}

/// Every run of the kernel, the one that is the finding's first. Only those of this analysis have their IR.
fn runs_of<'a>(analysis: &'a Analysis, worst: &Run) -> Vec<&'a Run> {
    let launch = |run: &Run| run.launch.as_ref().map(|site| site.launch.span);
    let mut runs: Vec<_> = analysis.runs.iter().map(|run| &**run).filter(|run| run.is_same_kernel(worst)).collect();
    runs.sort_by_key(|run| {
        (run.kernel.instance != worst.kernel.instance, run.shape != worst.shape || launch(run) != launch(worst))
    });
    runs
}

fn as_subject(run: &Run) -> warplens_fixes::Run<'_> {
    warplens_fixes::Run {
        kernel: &run.kernel,
        shape: &run.shape,
        facts: run.facts(),
        launch: run.launch.as_ref().map(|site| &*site.launch),
    }
}

/// The first candidate that holds up, or all that do. Otherwise, what was wrong with the first.
fn sound(id: FixId, subject: &Subject, view: &Surroundings, trial: &Trial, all: bool) -> Result<Vec<Fix>, String> {
    let (mut fixes, mut reason) = (Vec::new(), None);
    for candidate in candidates(id, subject)? {
        let placed = view.place(&candidate.edits).map(|edits| Fix {
            id,
            title: candidate.title,
            assumes: candidate.assumes,
            edits,
        });
        match placed.and_then(|fix| trial.check(fix, candidate.gain)) {
            Ok(fix) if all => fixes.push(fix),
            Ok(fix) => return Ok(vec![fix]),
            Err(why) => reason = reason.or(Some(why)),
        }
    }
    if fixes.is_empty() { Err(reason.unwrap_or_default()) } else { Ok(fixes) }
}

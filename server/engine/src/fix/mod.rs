//! Builds the fixes for a finding, and offers those that hold up when their result is analysed.

mod apply_all;
mod builds;
mod conditionals;
mod definitions;
mod unseen_launches;
mod verify;
mod view;

use std::path::PathBuf;

use warplens_fixes::{FixId, Subject, candidates};

use crate::db::Engine;
use crate::model::{Analysis, Diagnostic, Fix, Offers, Refusal, Run};
use crate::pipeline::Request;
pub use apply_all::{Fixed, Selection};
use builds::Builds;
use verify::Trial;
use view::Surroundings;

/// What became of each fix that was asked for.
struct Built {
    outcomes: Vec<Result<Fix, String>>,
    /// If the project's files were searched for launches, those with one that the analysis did not read.
    unread: Option<Vec<PathBuf>>,
}

impl Engine {
    /// The finding must come from this engine's present texts. With `only`, no other fix is built.
    pub fn offers(&self, finding: &Diagnostic, only: Option<FixId>) -> Offers {
        let ids: Vec<_> = finding.possible_fixes().filter(|&id| only.is_none_or(|only| only == id)).collect();
        if ids.is_empty() || finding.runs.is_empty() {
            return Offers::default();
        }
        // The engine may be updating its own units meanwhile.
        let build = || self.with_forks(|reader, editor| reader.build_fixes(editor, finding, &ids));
        let (version, mut built) = (self.censuses.version(), build());
        // A file may have reached the disk with no word from the editor.
        let workspace = &finding.runs[0].config.workspace;
        let missed: Vec<_> = built.unread.iter().flatten().filter(|path| workspace.would_list(path)).collect();
        if !missed.is_empty() {
            missed.into_iter().for_each(|path| self.file_changed(path));
            built = build();
        }
        let mut offers = Offers { census: built.unread.map(|_| version), ..Offers::default() };
        for (id, outcome) in ids.into_iter().zip(built.outcomes) {
            match outcome {
                Ok(fix) => offers.fixes.push(fix),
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

    fn build_fixes(&self, editor: &Engine, finding: &Diagnostic, ids: &[FixId]) -> Built {
        let worst = &finding.runs[0];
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
        let outcomes = ids.iter().map(|&id| best(id, &subject, &view, &trial)).collect();
        Built { outcomes, unread: view.unread() }
    }

    /// One kernel under every launch of it, in any file.
    fn analyze_kernel(&self, run: &Run) -> Analysis {
        let paths = [run.name.path().to_owned()];
        self.analyze(&Request { kernel: Some(&run.kernel.name), every_launch: true, ..Request::new(&paths) })
    }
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

/// The first candidate that holds up, or else what was wrong with the first.
fn best(id: FixId, subject: &Subject, view: &Surroundings, trial: &Trial) -> Result<Fix, String> {
    let mut reason = None;
    for candidate in candidates(id, subject)? {
        let placed = view.place(&candidate.edits).map(|edits| Fix {
            id,
            title: candidate.title,
            assumes: candidate.assumes,
            edits,
        });
        match placed.and_then(|fix| trial.check(fix, candidate.gain)) {
            Ok(fix) => return Ok(fix),
            Err(why) => reason = reason.or(Some(why)),
        }
    }
    Err(reason.unwrap_or_default())
}

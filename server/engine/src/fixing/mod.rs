//! Builds the fixes for a finding, and offers those that hold up when their result is analysed.

mod check;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

pub use warplens_fixes::fixes_for;
use warplens_fixes::{Subject, candidates};

use crate::{Analysis, Diagnostic, Engine, Fix, Offers, Refusal, Request, Run};
use check::Trial;
use view::Surroundings;

impl Engine {
    /// The finding must come from this engine's present texts. With `only`, no other fix is built.
    pub fn offers(&self, finding: &Diagnostic, only: Option<&str>) -> Offers {
        let ids: Vec<_> =
            fixes_for(finding.rule).iter().copied().filter(|&id| only.is_none_or(|only| only == id)).collect();
        if ids.is_empty() || finding.runs.is_empty() {
            return Offers::default();
        }
        // The engine may be updating its own units meanwhile.
        let outcomes = self.with_forks(|reader, editor| reader.build_fixes(editor, finding, &ids));
        let mut offers = Offers::default();
        for (id, outcome) in ids.into_iter().zip(outcomes) {
            match outcome {
                Ok(fix) => offers.fixes.push(fix),
                Err(reason) => offers.refusals.push(Refusal { id, reason }),
            }
        }
        offers
    }

    fn build_fixes(&self, editor: &Engine, finding: &Diagnostic, ids: &[&'static str]) -> Vec<Result<Fix, String>> {
        let worst = &finding.runs[0];
        let paths = [worst.name.path().to_owned()];
        let before = self.analyze_kernel(&paths, worst);
        [self, editor]
            .iter()
            .for_each(|fork| fork.keep_units(|path| before.units.iter().any(|(unit, _)| **unit == *path)));
        // The fork has read the code anew, so its spans may not be the engine's.
        let again = before.findings().find(|own| (own.rule, own.site.key()) == (finding.rule, finding.site.key()));
        let finding =
            again.filter(|own| own.runs.first().is_some_and(|run| run.is_same_kernel(worst))).unwrap_or(finding);
        let runs = runs_of(&before, &finding.runs[0]);
        let view = match Surroundings::new(self, &before, &runs) {
            Ok(view) => view,
            Err(reason) => return vec![Err(reason); ids.len()],
        };
        let runs = runs.into_iter().map(as_subject).collect();
        let subject = Subject { span: finding.span, runs, gpu: worst.gpu(), view: &view };
        let trial = Trial { fork: editor, finding, before: &before, paths: &paths };
        ids.iter().map(|id| best(id, &subject, &view, &trial)).collect()
    }

    /// One kernel under every launch of it, in any file.
    fn analyze_kernel(&self, paths: &[PathBuf], run: &Run) -> Analysis {
        self.analyze(&Request { kernel: Some(&run.kernel.name), every_launch: true, ..Request::new(paths) })
    }
}

/// Every run of the kernel, the finding's own first.
fn runs_of<'a>(analysis: &'a Analysis, worst: &'a Arc<Run>) -> Vec<&'a Run> {
    let same = analysis.runs.iter().filter(|run| run.is_same_kernel(worst));
    let has_launches = same.clone().any(|run| run.launch.is_some());
    let is_repeat = |run: &Run| {
        let launch = |run: &Run| run.launch.as_ref().map(|site| site.launch.span);
        run.kernel.instance == worst.kernel.instance && run.shape == worst.shape && launch(run) == launch(worst)
    };
    let own = Some(worst).filter(|worst| worst.launch.is_some() || !has_launches);
    own.into_iter().chain(same.filter(|run| !is_repeat(run))).map(|run| &**run).collect()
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
fn best(id: &'static str, subject: &Subject, view: &Surroundings, trial: &Trial) -> Result<Fix, String> {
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

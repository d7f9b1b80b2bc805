//! Applies fixes one after another, each to the result of the last, until none is left.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::db::Engine;
use crate::model::{Analysis, Diagnostic, Fix, Offers};
use crate::pipeline::Request;
use crate::report::baseline;
use crate::threads;
use crate::vfs::{Result, Site, Source};
use warplens_fixes::{FixId, fixes_for};

/// Each fix removes its finding, so this is reached only if two fixes undo each other.
const MOST_FIXES: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Selection {
    /// This fix, whatever it assumes. Otherwise, all safe ones.
    pub id: Option<FixId>,
    /// Only the findings on this line, counted from 1.
    pub line: Option<u32>,
}

#[derive(Default)]
pub struct Fixed {
    /// The old and the new text of each file that changed.
    pub changes: BTreeMap<Arc<Path>, (Arc<Source>, Arc<Source>)>,
    /// Each with its finding's place at the time.
    pub applied: Vec<(Site, Fix)>,
    /// The chosen findings that are left, each with its refusals and the fixes that were not asked for.
    pub left: Vec<Diagnostic>,
}

impl Engine {
    /// As [`Engine::offers`], but a panic costs only the fixes of this finding.
    pub fn contained_offers(&self, finding: &Diagnostic, only: Option<FixId>) -> Offers {
        let Some(&first) = super::ids_for(finding, only).first() else {
            return Offers::default();
        };
        let refuse =
            |reason| Offers { refusals: vec![crate::model::Refusal { id: first, reason }], ..Offers::default() };
        threads::contain(|| self.offers(finding, only)).unwrap_or_else(refuse)
    }

    /// Gives each finding its offers.
    pub fn fill_offers(&self, analysis: &mut Analysis, progress: &dyn crate::progress::Progress) {
        let findings: Vec<_> = analysis.findings().collect();
        // Otherwise the first fix would start on the index, and those beside it would find it unfinished.
        for finding in findings.iter().filter(|finding| !fixes_for(finding.rule).is_empty()) {
            let kernel = finding.runs.first().map(|run| run.name.path());
            kernel.and_then(|path| self.claim_indexing(path)).into_iter().for_each(|build| build(progress));
        }
        progress.begin("Fixing", findings.len());
        let offers = threads::map(true, &findings, |finding| {
            progress.advance();
            self.contained_offers(finding, None)
        });
        let findings = analysis.files.iter_mut().flat_map(|file| &mut file.findings);
        findings.zip(offers).for_each(|(finding, offers)| finding.offers = offers);
    }

    /// The findings that have a fix, in the headers that these files reach and that are not among them.
    pub fn fixable_headers(&self, paths: &[PathBuf], selection: Selection) -> Vec<Diagnostic> {
        let analysis = self.analyze(&Request::new(paths));
        let headers = analysis.files.iter().filter(|file| !paths.iter().any(|path| *path == *file.path));
        let with_offers = |finding: &Diagnostic| Diagnostic {
            offers: self.contained_offers(finding, selection.id),
            ..finding.clone()
        };
        let findings = headers.flat_map(|file| &file.findings).map(with_offers);
        let findings = findings.take_while(|_| selection.id.is_none_or(|id| !FixId::OF_WHOLE_KERNELS.contains(&id)));
        findings.filter(|finding| !finding.offers.fixes.is_empty()).collect()
    }

    /// Changes this engine's texts, and nothing on disk.
    pub fn fix_all(&self, paths: &[PathBuf], selection: Selection) -> Result<Fixed> {
        let mut fixed = Fixed::default();
        // A fix in one file can make room for one in another, and a second run must find nothing.
        loop {
            let before = fixed.applied.len();
            fixed.left.clear();
            paths.iter().try_for_each(|path| self.fix_file(path, selection, &mut fixed))?;
            if paths.len() == 1 || fixed.applied.len() == before {
                return Ok(fixed);
            }
        }
    }

    fn fix_file(&self, path: &PathBuf, selection: Selection, fixed: &mut Fixed) -> Result<()> {
        let source = self.source(path)?;
        let mut scope = selection.line.map(|line| source.line_range(line.saturating_sub(1)));
        // What was tried in vain, by fingerprint. It is tried again once its kernel has changed.
        let mut tried: HashMap<String, Diagnostic> = HashMap::new();
        let mut rewritten = Vec::new();
        'analyse: while fixed.applied.len() < MOST_FIXES {
            let analysis = self.analyze(&Request::new(std::slice::from_ref(path)));
            if let Some(error) = analysis.errors().next() {
                return Err(error.clone());
            }
            let Some(file) = analysis.file(path) else { break };
            let mut left = Vec::new();
            let kernels = selection
                .id
                .filter(|id| FixId::OF_WHOLE_KERNELS.contains(id))
                .map(|_| super::whole_kernels(&analysis, path));
            let (findings, fingerprints) = match &kernels {
                Some(kernels) => (kernels, kernels.iter().map(|own| own.site.text().to_owned()).collect()),
                None => (&file.findings, baseline::fingerprints(file)),
            };
            for (finding, fingerprint) in findings.iter().zip(fingerprints) {
                let range = &finding.site.range;
                if scope.as_ref().is_some_and(|scope| range.end < scope.start || scope.end < range.start) {
                    continue;
                }
                let known = tried.get(&fingerprint).map(|known| known.offers.clone());
                let offers = known.unwrap_or_else(|| self.contained_offers(finding, selection.id));
                if let Some(fix) = offers.fixes.iter().find(|fix| selection.id.map_or(fix.is_safe(), |id| id == fix.id))
                {
                    scope = scope.map(|scope| shifted(scope, fix, path));
                    tried.retain(|_, other| {
                        other.is_in_kernel && finding.is_in_kernel && other.kernel != finding.kernel
                    });
                    self.apply(finding, fix, fixed)?;
                    rewritten.push(finding.kernel.clone());
                    continue 'analyse;
                }
                // A fix of a whole kernel leaves nothing for a second one to refuse.
                if kernels.is_some() && rewritten.contains(&finding.kernel) {
                    continue;
                }
                left.push(Diagnostic { offers, ..finding.clone() });
                tried.insert(fingerprint, left[left.len() - 1].clone());
            }
            fixed.left.append(&mut left);
            break;
        }
        Ok(())
    }

    fn apply(&self, finding: &Diagnostic, fix: &Fix, fixed: &mut Fixed) -> Result<()> {
        for new in fix.applied() {
            let old = self.source(&new.path)?;
            fixed.changes.entry(new.path.clone()).or_insert_with(|| (old, new.clone())).1 = new.clone();
            self.set_source(new);
        }
        fixed.applied.push((finding.site.clone(), fix.clone()));
        Ok(())
    }
}

/// Where a range stands after a fix. An end that was rewritten moves to the start of the new text.
fn shifted(range: Range<usize>, fix: &Fix, path: &Path) -> Range<usize> {
    let shift = |offset: usize| {
        let edits = fix.edits.iter().filter(|edit| edit.site.is_in(path) && edit.site.range.start <= offset);
        let (added, removed) = edits.fold((0, 0), |(added, removed), edit| match &edit.site.range {
            old if old.end <= offset => (added + edit.text.len(), removed + old.len()),
            old => (added, removed + offset - old.start),
        });
        offset + added - removed
    };
    shift(range.start)..shift(range.end)
}

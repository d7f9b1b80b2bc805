//! Sorts findings and notices into the files that an analysis reports on.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Severity;

use super::Units;
use crate::db::{Engine, Loaded};
use crate::model::{Diagnostic, FileAnalysis, Notice};
use crate::project::Config;
use crate::vfs::Source;

/// The files that may be reported on: those asked for, the headers that they reach, and those where their launches fail.
pub(crate) struct ReportedFiles<'a> {
    engine: &'a Engine,
    /// Each with a unit that holds it.
    allowed: FxHashMap<&'a Path, &'a Loaded>,
    files: BTreeMap<Arc<Path>, FileAnalysis>,
}

impl<'a> ReportedFiles<'a> {
    pub fn new(engine: &'a Engine, units: &'a Units) -> ReportedFiles<'a> {
        let asked = &units.all[..units.asked];
        let headers =
            asked.iter().flat_map(|loaded| loaded.unit.inputs[1..].iter().map(move |input| (&*input.path, loaded)));
        let headers = headers.filter(|(path, loaded)| !loaded.config.excludes(path));
        let allowed = headers.chain(asked.iter().map(|loaded| (&*loaded.path, loaded))).collect();
        let mut reached = ReportedFiles { engine, allowed, files: BTreeMap::new() };
        for loaded in asked {
            reached.entry(&loaded.unit.inputs[0]);
        }
        for (path, error) in &units.unreadable {
            let file = FileAnalysis { error: Some(error.clone()), ..empty(path.clone(), engine.config(path)) };
            reached.files.insert(path.clone(), file);
        }
        reached
    }

    /// An error that a launch in the files asked for meets is reported wherever its kernel is defined.
    pub fn reach_errors(&mut self, units: &'a Units, findings: &[Diagnostic]) {
        for finding in findings.iter().filter(|finding| finding.severity == Severity::Error) {
            let Some((run, launch)) = finding.runs.first().and_then(|run| Some((run, run.launch.as_ref()?))) else {
                continue;
            };
            let path = finding.site.path();
            if self.allowed.contains_key(path) || !units.wanted.contains(launch.site.path()) {
                continue;
            }
            let loaded = units.all.iter().find(|loaded| loaded.path == run.unit && !loaded.config.excludes(path));
            self.allowed.extend(loaded.and_then(|loaded| {
                Some((&*loaded.unit.inputs.iter().find(|input| *input.path == *path)?.path, loaded))
            }));
        }
    }

    pub fn entry(&mut self, source: &Arc<Source>) -> Option<&mut FileAnalysis> {
        let loaded = self.allowed.get(&*source.path)?;
        let new = || FileAnalysis {
            source: Some(source.clone()),
            listing: loaded.unit.places.listing(),
            ..empty(source.path.clone(), self.engine.config(&source.path).counted_as(&loaded.config))
        };
        Some(self.files.entry(source.path.clone()).or_insert_with(new))
    }

    pub fn add_finding(&mut self, mut finding: Diagnostic) {
        let Some(file) = self.entry(&finding.site.source) else { return };
        if let Some(severity) = file.config.severity(finding.rule, finding.severity) {
            finding.severity = severity;
            for lesser in &mut finding.lesser {
                lesser.severity = file.config.severity(lesser.rule, lesser.severity).unwrap_or(severity);
            }
            file.findings.push(finding);
        }
    }

    pub fn add_notice(&mut self, notice: Notice) {
        if let Some(file) = self.entry(&notice.site.source) {
            file.notices.push(notice);
        }
    }

    pub fn list_device_functions(&mut self) {
        for file in self.files.values_mut() {
            let (Some(loaded), Some(source)) = (self.allowed.get(&*file.path), &file.source) else { continue };
            let functions =
                crate::threads::contain(|| loaded.unit.lowered.device_functions(source)).unwrap_or_default();
            let place = |(name, span)| Some((name, loaded.unit.places.locate(span)?));
            file.device_functions = functions.into_iter().filter_map(place).collect();
        }
    }

    pub fn finish(self) -> Vec<FileAnalysis> {
        let tidy = |mut file: FileAnalysis| {
            tidy_notices(&mut file);
            file
        };
        self.files.into_values().map(tidy).collect()
    }
}

fn empty(path: Arc<Path>, config: Arc<Config>) -> FileAnalysis {
    let (findings, notices, device_functions) = Default::default();
    FileAnalysis { path, config, source: None, error: None, findings, notices, device_functions, listing: None }
}

/// By place, and each once.
pub(super) fn tidy_notices(file: &mut FileAnalysis) {
    let mut seen = FxHashSet::default();
    file.notices.sort_by_key(|notice| notice.site.range.start);
    file.notices.retain(|notice| seen.insert((notice.site.range.start, notice.message.clone())));
}

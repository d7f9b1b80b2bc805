//! One analysis from start to end.
//!
//! ```text
//! paths -> units (related_files) -> launches with their kernels (resolve_launches, variants)
//!       -> runs (schedule, instantiate, analyze) -> findings in their files (diagnostics, reported_files)
//! ```

mod analyze;
mod compiler;
mod described;
mod diagnostics;
mod discover;
mod fragments;
mod instantiate;
mod merge;
mod predict;
mod related_files;
mod reported_files;
mod request;
mod resolve_launches;
mod schedule;
mod variants;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use self::described::DescribedLaunch;
pub use self::predict::Question;
pub use self::request::{Budget, Keep, Request};
use crate::db::{Engine, Loaded};
use crate::model::{Analysis, Notice};
use crate::vfs::Error;
use crate::{frontend, threads};

/// Where units are not kept, this many files are analysed at once, with all the others that bear on them.
const BATCH_FILES: usize = 64;

/// The units of one batch.
#[derive(Default)]
struct Units {
    /// Those that were asked for come first.
    all: Vec<Loaded>,
    asked: usize,
    unreadable: Vec<(Arc<Path>, Error)>,
    /// The files that were asked for.
    wanted: FxHashSet<Arc<Path>>,
    fragments: fragments::Fragments,
    has_every_launch: bool,
    notices: Vec<Notice>,
}

impl Engine {
    /// The result is incomplete if the request's progress says that it was cancelled.
    pub fn analyze(&self, request: &Request) -> Analysis {
        let mut waiting: BTreeSet<Arc<Path>> = request.paths.iter().map(|path| path.as_path().into()).collect();
        let mut batches = Vec::new();
        while !waiting.is_empty() {
            let mut units = self.load_batch(&mut waiting, request);
            let mut notices = std::mem::take(&mut units.notices);
            let launches = match request.described.is_some_and(|launch| launch.is_first_instance) {
                true => Vec::new(),
                false => resolve_launches::resolve(&units, request, &mut notices),
            };
            let mut runs = schedule::run(&launches, &units, request);
            runs.notices.splice(..0, notices);
            if !request.progress.is_cancelled() {
                units.all.iter().for_each(|loaded| loaded.cache.tick());
            }
            batches.push(diagnostics::gather(self, &units, runs, request));
            if request.keep != Keep::Units && !waiting.is_empty() {
                units.all.iter().for_each(|loaded| loaded.unit.lowered.forget_syntax());
                self.keep_units(|_| false);
            }
        }
        merge::merge(batches)
    }

    /// The analysis of a file that cannot be analysed, for this reason.
    pub fn refuse(&self, path: &Path, reason: String) -> Analysis {
        let units = Units { unreadable: vec![(path.into(), Error::in_file(path, reason))], ..Units::default() };
        diagnostics::gather(self, &units, Default::default(), &Request::new(&[]))
    }

    /// Loads the first waiting files, each waiting file that those lead to, and the related files of them all.
    fn load_batch(&self, waiting: &mut BTreeSet<Arc<Path>>, request: &Request) -> Units {
        let size = if request.keep == Keep::Units { usize::MAX } else { BATCH_FILES };
        let mut next: Vec<_> = std::iter::from_fn(|| waiting.pop_first()).take(size).collect();
        let (mut units, mut others) = (Units::default(), Vec::new());
        while !next.is_empty() {
            let first = units.all.len();
            units.wanted.extend(next.iter().cloned());
            self.add_units(&mut units, std::mem::take(&mut next), request);
            let is_alone = request.described.is_some_and(|launch| launch.is_whole() || launch.is_first_instance);
            let new = if is_alone { &[] } else { &units.all[first..] };
            index_for(new, request);
            let related = threads::map(true, new, |loaded| self.related_files(loaded, request));
            for (loaded, (paths, notice)) in new.iter().zip(related) {
                let headers = loaded.unit.inputs.iter().map(|input| &input.path);
                next.extend(paths.iter().chain(headers).filter_map(|path| waiting.take(path)));
                others.extend(paths);
                units.notices.extend(notice);
            }
        }
        units.all.sort_by(|a, b| a.path.cmp(&b.path));
        units.asked = units.all.len();
        units.has_every_launch = request.every_launch
            && units.all.iter().filter(|loaded| links_files(loaded)).all(|loaded| loaded.config.workspace.is_indexed());
        let mut seen = units.wanted.clone();
        others.retain(|path| seen.insert(path.clone()));
        self.add_units(&mut units, others, request);
        units.fragments = fragments::Fragments::among(&units.all);
        units
    }

    fn add_units(&self, units: &mut Units, paths: Vec<Arc<Path>>, request: &Request) {
        let (progress, may_share) = (request.progress, paths.len() <= threads::count());
        // Freeing host code costs more than it gains in a few files.
        let is_kept = request.keep == Keep::Units || request.paths.len() < BATCH_FILES;
        progress.begin("Reading", paths.len());
        let loaded = threads::map(paths.len() > 2 || paths.iter().any(|path| !self.has_unit(path)), &paths, |path| {
            progress.advance();
            (!progress.is_cancelled()).then(|| self.load(path, may_share, is_kept))
        });
        for (path, loaded) in paths.into_iter().zip(loaded) {
            match loaded {
                Some(Ok(loaded)) => units.all.push(loaded),
                Some(Err(error)) if units.wanted.contains(&path) => units.unreadable.push((path, error)),
                _ => {}
            }
        }
    }
}

/// Any file of the workspace may launch a kernel, or define one.
fn index_for(units: &[Loaded], request: &Request) {
    for loaded in units.iter().filter(|loaded| links_files(loaded) && loaded.config.workspace.claim_indexing()) {
        loaded.config.workspace.build_index(true, request.progress);
    }
}

fn links_files(loaded: &Loaded) -> bool {
    frontend::for_path(&loaded.path).links_files()
}

#[cfg(test)]
mod tests {
    use super::instantiate::Variant;
    use super::*;
    use crate::vfs::Source;

    #[test]
    fn a_panic_in_one_kernel_is_a_notice_on_it_and_the_others_are_analysed() {
        let folder = tempfile::tempdir().unwrap();
        let paths = [folder.path().join("a.cu")];
        let (engine, request) = (Engine::new(Default::default(), Vec::new()), Request::new(&paths));
        engine.set_source(Source::new(paths[0].as_path(), "__global__ void bad() {}\n__global__ void good() {}"));
        let unit = &engine.load(&paths[0], false, true).unwrap();
        let (key, defined) = (&unit.unit.lowered.defaults(0)[0], &unit.unit.definitions[0].site);
        let mut code = unit.lower(key, false);
        Arc::make_mut(&mut code.as_mut().unwrap().1).program.functions.clear();
        Variant { unit, key, defined, launch: None, omitted: 0 }.compute(&mut code, &Units::default(), &request);

        let analysis = engine.analyze(&request);
        assert_eq!(analysis.runs.iter().map(|run| &*run.kernel.name).collect::<Vec<_>>(), ["good"]);
        let [notice] = &analysis.files[0].notices[..] else { panic!("{:?}", analysis.files[0].notices) };
        assert!(notice.site.text() == "bad" && notice.message.starts_with("a bug in warplens"), "{notice:?}");
    }
}

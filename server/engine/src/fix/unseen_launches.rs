//! Decides whether the launches that were found are all that a kernel can have.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warplens_base::Anchor;

use crate::db::Engine;
use crate::model::{Analysis, Run};
use crate::project::census::{self, Census, Root};
use crate::project::mentions::{self, Use};
use crate::project::{IndexKey, PROJECT_ENTRIES};
use crate::vfs::paths::{self, Language, is_header};
use crate::vfs::{self, Site, Source};

/// Folder entries that are looked at where nothing marks a project, which may be in a home or temporary folder.
const LOOSE_ENTRIES: usize = 20_000;

/// Macros that are followed from a launch to where it is used, one inside the other.
const DEEPEST_MACRO: u32 = 4;

pub(super) struct LaunchSearch {
    /// The refusal where another launch is in sight, or else what must be assumed of those that could be out of it.
    pub verdict: Result<Option<String>, String>,
    /// The C++ files that use the kernel, and that the analysis did not read.
    pub unread: Vec<PathBuf>,
}

struct Search<'a> {
    engine: &'a Engine,
    /// In this build, and in the one that has the finding.
    analyses: &'a [&'a Analysis],
    name: &'a str,
    /// The file that defines the kernel.
    home: &'a Arc<Source>,
}

/// Which files can see a kernel. Programs that share a repository often have kernels of one name, and a file means the
/// one that it includes, or else the nearest.
struct Reach<'c> {
    home: &'c Path,
    /// The files that define another kernel of its name.
    namesakes: Vec<&'c Path>,
    /// Those that include the kernel, a prototype of it, and a namesake.
    includers: BTreeSet<&'c Path>,
    declarers: BTreeSet<&'c Path>,
    foreign: BTreeSet<&'c Path>,
}

impl<'c> Reach<'c> {
    fn of(census: &'c Census, name: &str, home: &'c Path, is_static: bool) -> Reach<'c> {
        let with = |key: IndexKey| {
            census.files.iter().filter(move |file| file.outline.keys.contains(&key)).map(|file| &*file.path)
        };
        let namesakes: Vec<&Path> = with(IndexKey::Defines(name.into())).filter(|path| *path != home).collect();
        let (includers, foreign) = (census.with_includers([home]), census.with_includers(namesakes.iter().copied()));
        let reach = Reach { home, namesakes, includers, declarers: BTreeSet::new(), foreign };
        let prototypes =
            with(IndexKey::Declares(name.into())).filter(|path| !is_static && !reach.is_nearer_another(path));
        Reach { declarers: census.with_includers(prototypes), ..reach }
    }

    fn is_nearer_another(&self, path: &Path) -> bool {
        self.namesakes.iter().any(|other| paths::distance(other, path) < paths::distance(self.home, path))
    }

    fn sees_it(&self, path: &Path) -> bool {
        self.includers.contains(path) || self.declarers.contains(path) && !self.foreign.contains(path)
    }

    fn means_another(&self, path: &Path) -> bool {
        !self.sees_it(path) && (self.foreign.contains(path) || self.is_nearer_another(path))
    }
}

pub(super) fn look(engine: &Engine, analyses: &[&Analysis], run: &Run) -> LaunchSearch {
    let search = Search { engine, analyses, name: &run.kernel.name, home: &run.name.source };
    let refuse = |place: String| {
        Err(format!("`{}` may also be launched from {place}, in a way that cannot be followed", search.name))
    };
    if !analyses[0].has_every_launch {
        return LaunchSearch { verdict: refuse("a file that is not indexed yet".into()), unread: Vec::new() };
    }
    let census = engine.censuses.of(search.roots());
    let own = mentions::uses(&search.home.text, search.name);
    let is_static = own.iter().any(|(_, used)| matches!(used, Use::Declaration { is_static: true, .. }));
    let reach = Reach::of(&census, search.name, &search.home.path, is_static);
    if let Some(site) = search.in_analysed_files(&census, &reach) {
        return LaunchSearch { verdict: refuse(place(&site)), unread: Vec::new() };
    }
    let (strays, loaders) = search.in_other_files(&census, &reach);
    let verdict = match (strays.first(), loaders.first()) {
        (Some(site), _) => refuse(place(site)),
        (None, Some(site)) => Ok(Some(format!("{} does not launch `{}`", place(site), search.name))),
        (None, None) => Ok(search.beyond(&census, is_static)),
    };
    LaunchSearch { verdict, unread: strays.iter().map(|site| site.path().to_owned()).collect() }
}

fn place(site: &Site) -> String {
    format!("{}:{}", paths::display(site.path()), site.line())
}

impl Search<'_> {
    fn analysed(&self) -> impl Iterator<Item = Arc<Source>> {
        let paths = self.analyses[0].inputs.iter().filter(|path| Language::of(path) != Some(Language::Python));
        paths.filter_map(|path| self.engine.source(path).ok())
    }

    /// The first use of the kernel, in any arm of any `#if`, that no launch which was found explains.
    fn in_analysed_files(&self, census: &Census, reach: &Reach) -> Option<Site> {
        let launches = self.analyses.iter().flat_map(|analysis| &analysis.runs).filter_map(|run| run.launch.as_ref());
        let spelled: Vec<Site> = launches.clone().filter_map(|site| site.locate(site.launch.name)).collect();
        // Its address may reach a launch that was found through a pointer, from the functions that lead there.
        let by_pointer =
            launches.filter(|site| site.locate(site.launch.name).is_some_and(|own| !own.text().contains(self.name)));
        let on_the_way: Vec<Anchor> = by_pointer
            .flat_map(|site| site.launch.calls.iter().chain([&site.launch.span]))
            .map(|span| span.anchor)
            .collect();
        // A header may be read with the kernel in one unit, whichever kernel it stands nearest to.
        let is_foreign =
            |path: &Path| !is_header(path) && reach.means_another(path) && !spelled.iter().any(|site| site.is_in(path));
        self.analysed().filter(|source| !is_foreign(&source.path)).find_map(|source| {
            let is_passed_on = |at| {
                source
                    .derived::<warplens_cuda::Source>()
                    .anchor_at(at)
                    .is_some_and(|anchor| on_the_way.contains(&anchor))
            };
            let is_stray = |(range, used): &(Range<usize>, Use)| match used {
                Use::Declaration { .. } => false,
                Use::Other if is_passed_on(range.start) => false,
                Use::Launch if self.is_in_followed_macro(&source, range.start, &spelled, census, DEEPEST_MACRO) => {
                    false
                }
                _ => !spelled.iter().any(|site| site.touches(&source.path, range.start)),
            };
            let (range, _) = mentions::uses(&source.text, self.name).into_iter().find(is_stray)?;
            Some(Site::new(source.clone(), range))
        })
    }

    /// Whether a place is in the body of a macro whose every use is a launch that was found, or in another such macro.
    /// Its file must be one that no other includes.
    fn is_in_followed_macro(&self, source: &Source, at: usize, found: &[Site], census: &Census, depth: u32) -> bool {
        let definitions = mentions::macro_definitions(&source.text);
        let holder = definitions.iter().find(|(name, end)| (name.end..*end).contains(&at)).filter(|_| depth > 0);
        let Some(name) = holder.map(|(name, _)| &source.text[name.clone()]) else { return false };
        let is_followed = |at: usize| {
            definitions.iter().any(|(own, _)| own.start == at)
                || found.iter().any(|site| site.range.contains(&at) && site.is_in(&source.path))
                || self.is_in_followed_macro(source, at, found, census, depth - 1)
        };
        let uses = mentions::uses(&source.text, name);
        // A macro that nothing names may still be used, under a name that `##` puts together.
        uses.iter().any(|(range, _)| definitions.iter().all(|(own, _)| own != range))
            && uses.iter().all(|(range, _)| is_followed(range.start))
            && census.with_includers([&*source.path]).iter().all(|path| **path == *source.path)
            && self.analysed().all(|other| other.path == source.path || mentions::uses(&other.text, name).is_empty())
    }

    /// The project around the kernel, and around each folder that the user named or opened.
    fn roots(&self) -> Vec<Root> {
        let workspace = &self.engine.config(&self.home.path).workspace;
        let widened = |folder: &Path| census::project_around(folder).unwrap_or(folder).to_owned();
        let folders = self.engine.projects.folders.iter().map(|folder| (widened(folder), PROJECT_ENTRIES));
        let own = match census::project_around(&workspace.root) {
            Some(project) => vec![(project.to_owned(), PROJECT_ENTRIES)],
            None => {
                let current = Some(paths::normalize(Path::new("."))).filter(|here| workspace.root.starts_with(here));
                current.into_iter().chain([workspace.root.clone()]).map(|root| (root, LOOSE_ENTRIES)).collect()
            }
        };
        let all: BTreeSet<Root> = folders.chain(own).collect();
        let is_inner = |root: &Root| {
            all.iter().any(|outer| outer != root && outer.1 == PROJECT_ENTRIES && root.0.starts_with(&outer.0))
        };
        all.iter().filter(|root| !is_inner(root)).cloned().collect()
    }

    /// The launches in files that were not analysed, and the places that may load the kernel by its name.
    fn in_other_files(&self, census: &Census, reach: &Reach) -> (Vec<Site>, Vec<Site>) {
        let (name, home) = (self.name, &*self.home.path);
        let file_name = home.file_name().and_then(|own| own.to_str()).unwrap_or_default();
        let stem = file_name.split(|letter| !mentions::is_word(letter)).next().unwrap_or_default();

        let (mut strays, mut loaders) = (Vec::new(), Vec::new());
        for file in census.files.iter().filter(|file| file.has_word(name) || file.may_launch && file.has_word(stem)) {
            let path = &*file.path;
            // A Python module that imports the kernel's may launch it.
            let is_python = |own: &Path| Language::of(own) == Some(Language::Python);
            if path != home && is_python(path) && is_python(home) && file.has_word(name) && file.has_word(stem) {
                let imports = |line: &str| {
                    ["import", stem].iter().all(|word| line.split(|c| !mentions::is_word(c)).any(|own| own == *word))
                };
                let source = self.engine.source(path).ok().filter(|own| own.text.lines().any(imports));
                strays.extend(source.and_then(|own| own.text.find(name).map(|at| Site::new(own.clone(), at..at))));
            }
            let sees_it = reach.sees_it(path);
            if !sees_it && !file.may_launch || reach.means_another(path) {
                continue;
            }
            let read = || vfs::read(path).ok().map(|text| Source::new(path, text));
            let Some(source) = self.engine.files.unsaved_at(path).or_else(read) else { continue };
            let (text, site) = (&*source.text, |at: usize| Site::new(source.clone(), at..at));
            if census::is_cpp(path) && !self.analyses[0].inputs.contains(path) {
                // A header may be named by a macro, but no file includes a program.
                let sees_it = sees_it || mentions::includes_macro(text) && !self.is_program();
                let mut uses = mentions::uses(text, name).into_iter();
                let stray = uses.find(|(_, used)| *used == Use::Launch || sees_it && *used == Use::Other);
                strays.extend(stray.map(|(range, _)| site(range.start)));
            } else if !census::is_cpp(path) && path != home {
                strays.extend(mentions::embedded_launch(text, name).map(site));
            }
            let names_file = text.find(file_name).filter(|_| !census::is_cpp(path) && mentions::has_loader(text));
            match (mentions::by_name(text, name), names_file) {
                (Some(at), Some(_)) if path != home => strays.push(site(at)),
                (by_name, _) => loaders.extend(by_name.or(names_file).map(site)),
            }
        }
        (strays, loaders)
    }

    /// Whether the kernel's file is no header, and has `main`.
    fn is_program(&self) -> bool {
        let text = &self.home.text;
        !is_header(&self.home.path)
            && mentions::uses(text, "main").iter().any(|(at, _)| text[at.end..].trim_start().starts_with('('))
    }

    /// What must be assumed of the code that no census can reach.
    fn beyond(&self, census: &Census, is_static: bool) -> Option<String> {
        let (name, home) = (self.name, self.home);
        let is_extern_c = |source: Arc<Source>| {
            let mut uses = mentions::uses(&source.text, name).into_iter();
            uses.any(|(_, used)| matches!(used, Use::Declaration { is_extern_c: true, .. }))
        };
        if self.analysed().any(is_extern_c) {
            return Some(format!("nothing loads the `extern \"C\"` kernel `{name}` by its name"));
        }
        let is_closed = is_static && !is_header(&home.path) || self.is_program();
        let is_bounded = census.is_whole && census::project_around(&home.path).is_some();
        (!is_bounded && !is_closed).then(|| {
            let root = paths::display(self.engine.config(&home.path).root());
            format!("no file outside {root} launches `{name}`")
        })
    }
}

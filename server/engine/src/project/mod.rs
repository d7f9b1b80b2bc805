//! Finds each file's workspace, settings and headers.

mod builds;
pub(crate) mod census;
mod compile_commands;
mod config;
mod directives;
mod flags;
mod headers;
pub(crate) mod mentions;
mod outline;
mod settings;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dashmap::DashMap;
use rustc_hash::FxHashSet;

pub use self::builds::Build;
use self::compile_commands::CompileCommands;
pub use self::config::Config;
pub(crate) use self::directives::Directives;
pub use self::directives::{assumption, find_rule, sides};
pub(crate) use self::outline::{IndexKey, Outline};
pub use self::settings::{Level, RuleName, Settings};
pub(crate) use self::workspace::{PROJECT_ENTRIES, Workspace, holds_packages, walker};
use crate::vfs::{Files, Result, paths};

pub(crate) struct Projects {
    /// From the flags or the editor.
    pub overrides: Settings,
    /// The folders that the user named or opened.
    pub folders: Vec<PathBuf>,
    pub workspaces: DashMap<PathBuf, Arc<Workspace>>,
    build: Build,
    build_folders: DashMap<PathBuf, Arc<[PathBuf]>>,
    configs: DashMap<PathBuf, Arc<Config>>,
    surroundings: DashMap<PathBuf, Arc<Surroundings>>,
    compile_commands: DashMap<PathBuf, Result<Arc<CompileCommands>>>,
}

/// What all files of one folder share.
struct Surroundings {
    workspace: Arc<Workspace>,
    settings_file: Option<PathBuf>,
    build_folders: Arc<[PathBuf]>,
    compile_commands: Option<Result<Arc<CompileCommands>>>,
}

impl Projects {
    pub fn new(overrides: Settings, folders: Vec<PathBuf>) -> Projects {
        let (workspaces, build, build_folders, configs, surroundings, compile_commands) = Default::default();
        Projects { overrides, folders, workspaces, build, build_folders, configs, surroundings, compile_commands }
    }

    pub fn config(&self, path: &Path, files: &Files) -> Arc<Config> {
        memoized(&self.configs, path, || {
            Arc::new(Config::new(path, &self.surroundings(path, files), &self.overrides, &self.build, files))
        })
    }

    fn surroundings(&self, path: &Path, files: &Files) -> Arc<Surroundings> {
        let folder = path.parent().unwrap_or(path);
        memoized(&self.surroundings, folder, || Arc::new(self.look_around(path, folder, files)))
    }

    /// The folders from a file's own up to the workspace's, each followed by the build folders in it.
    fn places(&self, path: &Path, root: &Path) -> impl Iterator<Item = (PathBuf, Arc<[PathBuf]>)> {
        let inside = path.ancestors().skip(1).take_while(move |above| above.starts_with(root));
        inside.map(|above| {
            (above.to_owned(), memoized(&self.build_folders, above, || builds::build_folders(above).into()))
        })
    }

    /// Each `compile_commands.json` that may know the file, the nearest first.
    fn databases(&self, path: &Path, root: &Path, files: &Files) -> Vec<PathBuf> {
        // `build` is looked in even if it is not there yet, so that a first build is noticed.
        let places = self
            .places(path, root)
            .flat_map(|(above, builds)| [vec![above.clone(), above.join("build")], builds.to_vec()].concat());
        let mut seen = FxHashSet::default();
        let found = places.filter_map(|place| files.probe(&place.join("compile_commands.json")));
        found.filter(|database| seen.insert(database.clone())).collect()
    }

    fn compile_commands(&self, path: &Path, files: &Files) -> Result<Arc<CompileCommands>> {
        // Each of the threads that ask at once would otherwise read the whole file.
        let known = self.compile_commands.entry(path.to_owned());
        known.or_insert_with(|| CompileCommands::open(path, files).map(Arc::new)).clone()
    }

    /// Settings or headers may have changed. The indexes stay.
    pub fn forget(&self) {
        self.build_folders.clear();
        self.configs.clear();
        self.surroundings.clear();
        self.compile_commands.clear();
    }

    fn look_around(&self, path: &Path, folder: &Path, files: &Files) -> Surroundings {
        let settings_in = |folder: &Path| files.probe(&folder.join(Settings::FILE_NAME));
        let marked = folder.ancestors().find(|above| settings_in(above).is_some() || above.join(".git").exists());
        let given = || self.folders.iter().filter(|given| folder.starts_with(given)).min().map(PathBuf::as_path);
        let project = marked.or_else(given);
        let root = project.unwrap_or(folder);
        let mut databases = self.databases(path, root, files);
        if let Some(chosen) = self.build.database.as_ref().filter(|chosen| databases.contains(chosen)) {
            databases = vec![chosen.clone()];
        }
        let opened = || databases.iter().map(|database| self.compile_commands(database, files));
        let for_gpus = opened().find(|commands| commands.as_ref().map_or(true, |all| all.has_gpu_sources));
        Surroundings {
            workspace: memoized(&self.workspaces, root, || {
                Arc::new(Workspace::new(root.to_owned(), project.is_some()))
            }),
            build_folders: self.places(path, root).flat_map(|(_, builds)| builds.to_vec()).collect(),
            settings_file: folder.ancestors().find_map(settings_in),
            compile_commands: for_gpus.or_else(|| opened().next()),
        }
    }
}

/// No lock is held while the value is made, so making it may use the map.
fn memoized<T: Clone>(map: &DashMap<PathBuf, T>, key: &Path, make: impl FnOnce() -> T) -> T {
    if let Some(known) = map.get(key) {
        return known.clone();
    }
    let made = make();
    map.entry(key.to_owned()).or_insert(made).clone()
}

impl Config {
    pub fn excludes(&self, path: &Path) -> bool {
        let inside = path.strip_prefix(self.exclude.path()).ok().filter(|_| !self.exclude.is_empty());
        inside.is_some_and(|inside| self.exclude.matched_path_or_any_parents(inside, false).is_ignore())
    }

    /// The folder of the file's workspace.
    pub fn root(&self) -> &Path {
        &self.workspace.root
    }

    /// Whether the workspace is only the file's own folder, for want of any sign of a project around it.
    pub fn stands_alone(&self) -> bool {
        !self.workspace.is_project
    }

    /// The path as it stands in the workspace, which is the same in every checkout.
    pub fn relative_path(&self, path: &Path) -> String {
        paths::relative_to(path, &self.workspace.root)
    }
}

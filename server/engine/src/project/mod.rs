//! Finds each file's workspace, settings and headers.

mod compile_commands;
mod config;
mod outline;
mod settings;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dashmap::DashMap;

use self::compile_commands::CompileCommands;
pub use self::config::Config;
pub(crate) use self::outline::{Clue, Outline};
pub use self::settings::{Level, RuleName, Settings};
pub(crate) use self::workspace::{Workspace, walker};
use crate::files::Files;
use crate::{Result, paths};

pub(crate) struct Projects {
    /// From the flags or the editor.
    pub overrides: Settings,
    /// The folders that the user named or opened.
    pub folders: Vec<PathBuf>,
    pub workspaces: DashMap<PathBuf, Arc<Workspace>>,
    configs: DashMap<PathBuf, Arc<Config>>,
    surroundings: DashMap<PathBuf, Arc<Surroundings>>,
    compile_commands: DashMap<PathBuf, Result<Arc<CompileCommands>>>,
}

/// What all files of one folder share.
struct Surroundings {
    workspace: Arc<Workspace>,
    settings_file: Option<PathBuf>,
    compile_commands: Option<Result<Arc<CompileCommands>>>,
}

impl Projects {
    pub fn new(overrides: Settings, folders: Vec<PathBuf>) -> Projects {
        let (workspaces, configs, surroundings, compile_commands) = Default::default();
        Projects { overrides, folders, workspaces, configs, surroundings, compile_commands }
    }

    pub fn config(&self, path: &Path, files: &Files) -> Arc<Config> {
        memoized(&self.configs, path, || {
            let folder = path.parent().unwrap_or(path);
            let surroundings = memoized(&self.surroundings, folder, || Arc::new(self.look_around(folder, files)));
            Arc::new(Config::new(path, &surroundings, &self.overrides, files))
        })
    }

    /// Settings or headers may have changed. The indexes stay.
    pub fn forget(&self) {
        self.configs.clear();
        self.surroundings.clear();
        self.compile_commands.clear();
    }

    fn look_around(&self, folder: &Path, files: &Files) -> Surroundings {
        let settings_in = |folder: &Path| files.probe(&folder.join(Settings::FILE_NAME));
        let marked = folder.ancestors().find(|above| settings_in(above).is_some() || above.join(".git").exists());
        let given = || self.folders.iter().filter(|given| folder.starts_with(given)).min().map(PathBuf::as_path);
        let project = marked.or_else(given);
        let root = project.unwrap_or(folder);
        let inside = folder.ancestors().take_while(|above| above.starts_with(root));
        let mut places = inside.flat_map(|above| [above.to_owned(), above.join("build")]);
        let commands = places.find_map(|place| files.probe(&place.join("compile_commands.json")));
        let parse = |path: &Path| files.get(path).and_then(|source| CompileCommands::parse(&source)).map(Arc::new);
        Surroundings {
            workspace: memoized(&self.workspaces, root, || {
                Arc::new(Workspace::new(root.to_owned(), project.is_some()))
            }),
            settings_file: folder.ancestors().find_map(settings_in),
            compile_commands: commands.map(|path| memoized(&self.compile_commands, &path, || parse(&path))),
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
    /// The header that an `#include` means: the one beside its includer, in an include folder, or failing those the
    /// nearest in the workspace whose path ends that way.
    pub(crate) fn find_header(&self, includer: &Path, name: &str, quoted: bool, files: &Files) -> Option<PathBuf> {
        let name = PathBuf::from(name.replace('\\', "/"));
        let beside = includer.parent();
        let (first, last) = if quoted { (beside, None) } else { (None, beside) };
        let mut folders = first.into_iter().chain(self.include.iter().map(PathBuf::as_path)).chain(last);
        let elsewhere = || files.probe(&self.workspace.find_by_ending(&name, includer)?);
        folders.find_map(|folder| files.probe(&folder.join(&name))).or_else(elsewhere)
    }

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

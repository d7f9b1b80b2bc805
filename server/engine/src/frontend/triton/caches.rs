//! Where Triton's output for a Python file may be.

use std::path::{Path, PathBuf};

use crate::frontend::Context;
use crate::vfs::paths;

/// The folders beside the file and above it in its project, and then those that Triton itself would use.
pub(super) fn folders(python: &Path, context: &Context) -> Vec<PathBuf> {
    let named = |variable: &str| std::env::var_os(variable).map(PathBuf::from);
    let own =
        python.ancestors().skip(1).take_while(|folder| folder.starts_with(context.config.root())).map(Path::to_owned);
    let homes = own.chain(named("TRITON_HOME").or_else(std::env::home_dir));
    let usual = homes.flat_map(|home| ["cache", "dump"].map(|kind| home.join(".triton").join(kind)));
    let mut all: Vec<PathBuf> =
        usual.chain(["TRITON_CACHE_DIR", "TRITON_DUMP_DIR"].into_iter().filter_map(named)).collect();
    all.iter_mut().for_each(|folder| *folder = paths::normalize(folder));
    all.sort();
    all.dedup();
    // Asking for a folder fails, but has the engine notice when it changes.
    all.iter().for_each(|folder| drop(context.files.get(folder)));
    all
}

/// The PTX files of the kernels with these names, the newest first. Each configuration has a folder of its own.
pub(super) fn outputs(folders: &[PathBuf], names: &[&str]) -> Vec<PathBuf> {
    let configurations = folders.iter().filter_map(|folder| std::fs::read_dir(folder).ok()).flatten().flatten();
    let files = configurations.flat_map(|own| names.iter().map(move |name| own.path().join(format!("{name}.ptx"))));
    let mut dated: Vec<_> =
        files.filter_map(|path| Some((std::fs::metadata(&path).ok()?.modified().ok()?, path))).collect();
    dated.sort_by(|a, b| b.cmp(a));
    dated.dedup();
    dated.into_iter().map(|(_, path)| path).collect()
}

//! One spelling for each path, and what a path's name says about its contents.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

static CURRENT_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| normalize(Path::new(".")));

/// The absolute path with links resolved, as far as it exists. Files are told apart by this.
pub fn normalize(path: &Path) -> PathBuf {
    if let Ok(real) = dunce::canonicalize(path) {
        return real;
    }
    let absolute = without_dots(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
    match (absolute.parent().and_then(|folder| dunce::canonicalize(folder).ok()), absolute.file_name()) {
        (Some(folder), Some(name)) => folder.join(name),
        _ => absolute,
    }
}

pub(crate) fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = clean.pop(),
            other => clean.push(other),
        }
    }
    clean
}

/// The path as reports show it: relative to the current folder when it is inside it.
pub fn display(path: &Path) -> String {
    relative_to(path, &CURRENT_FOLDER)
}

pub fn relative_to(path: &Path, folder: &Path) -> String {
    let shown = path.strip_prefix(folder).ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path);
    let shown = shown.to_string_lossy();
    if cfg!(windows) { shown.replace('\\', "/") } else { shown.into_owned() }
}

/// How many folders lie between two files.
pub(crate) fn distance(a: &Path, b: &Path) -> usize {
    let shared = a.components().zip(b.components()).take_while(|(a, b)| a == b).count();
    a.components().count() + b.components().count() - 2 * shared
}

pub(crate) const SETTINGS_FILE: &str = "warplens.toml";

pub fn is_settings_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == SETTINGS_FILE || name == "compile_commands.json")
}

pub(crate) fn is_header(path: &Path) -> bool {
    !path.extension().is_some_and(|ending| ["cu", "hip", "c", "cc", "cpp", "cxx"].iter().any(|main| ending == *main))
}

/// Whether the file's ending is one of C, C++, CUDA or HIP.
pub(crate) fn is_cpp(path: &Path) -> bool {
    matches!(Language::of(path), Some(Language::Gpu | Language::Cpp))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// CUDA or HIP.
    Gpu,
    /// C or C++, which may or may not hold GPU code.
    Cpp,
    Python,
    Ptx,
    Wgsl,
    Assembly,
}

impl Language {
    pub fn of(path: &Path) -> Option<Language> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "cu" | "cuh" | "hip" => Language::Gpu,
            "c" | "cc" | "cpp" | "cxx" | "c++" | "h" | "hh" | "hpp" | "hxx" | "inl" | "inc" | "ipp" | "tpp" => {
                Language::Cpp
            }
            "py" => Language::Python,
            "ptx" => Language::Ptx,
            "wgsl" => Language::Wgsl,
            "s" => Language::Assembly,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_file_is_spelt_like_its_neighbours() {
        let folder = tempfile::tempdir().unwrap();
        let roundabout = folder.path().join("a/../b.cu");
        assert_eq!(normalize(&roundabout), normalize(folder.path()).join("b.cu"));
    }
}

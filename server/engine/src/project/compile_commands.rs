//! Includes, defines and the architecture from `compile_commands.json`. Its commands are read, never run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::text::Source;
use crate::{Error, Result, paths};

/// What one file is compiled with.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Flags {
    pub include: Vec<PathBuf>,
    pub define: Vec<String>,
    pub architectures: Vec<String>,
    pub standard: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub(crate) struct CompileCommands {
    entries: Vec<Entry>,
    by_file_name: FxHashMap<OsString, Vec<usize>>,
    /// For each folder, the entry below it that lends its flags: the shallowest, and then the first.
    lenders: FxHashMap<PathBuf, usize>,
}

impl CompileCommands {
    pub fn parse(source: &Source) -> Result<CompileCommands> {
        let mut entries: Vec<Entry> = serde_json::from_str(&source.text).map_err(|error| {
            let text = error.to_string();
            let cause = text.split(" at line ").next().unwrap_or(&text);
            Error::in_file(&source.path, format!("is not a list of compile commands: {cause}"))
                .on_line(error.line() as u32)
        })?;
        for entry in &mut entries {
            entry.directory = source.path.with_file_name("").join(&entry.directory);
            entry.file = paths::without_dots(&entry.directory.join(&entry.file));
        }
        let mut by_file_name = FxHashMap::<_, Vec<_>>::default();
        for (index, entry) in entries.iter().enumerate() {
            by_file_name.entry(entry.file.file_name().unwrap_or_default().to_owned()).or_default().push(index);
        }
        Ok(CompileCommands { lenders: lenders(&entries), by_file_name, entries })
    }

    /// The file's own flags. A header has none, and borrows those of the nearest GPU source.
    pub fn flags(&self, path: &Path) -> Flags {
        let file = |index: &usize| &self.entries[*index].file;
        let namesakes = || path.file_name().and_then(|name| self.by_file_name.get(name)).into_iter().flatten();
        let linked = || namesakes().find(|index| paths::normalize(file(index)) == path);
        let own = namesakes().find(|index| file(index).as_os_str() == path.as_os_str()).or_else(linked);
        let around = path.ancestors().chain([Path::new("")]).filter_map(|folder| self.lenders.get(folder));
        let nearest = || around.min_by_key(|&index| (paths::distance(file(index), path), index));
        let Some(entry) = own.or_else(nearest).map(|&index| &self.entries[index]) else { return Flags::default() };
        let words = entry.arguments.clone().unwrap_or_else(|| split(entry.command.as_deref().unwrap_or_default()));
        let mut flags = Flags::default();
        flags.read(&words, &entry.directory, true);
        flags
    }
}

/// If there is any GPU source, no other file lends its flags. The empty path stands above every drive.
fn lenders(entries: &[Entry]) -> FxHashMap<PathBuf, usize> {
    let is_gpu = |entry: &Entry| paths::Language::of(&entry.file) == Some(paths::Language::Gpu);
    let has_gpu = entries.iter().any(is_gpu);
    let mut order: Vec<_> = entries.iter().enumerate().filter(|(_, entry)| !has_gpu || is_gpu(entry)).collect();
    order.sort_by_cached_key(|(_, entry)| entry.file.components().count());
    let mut lenders = FxHashMap::default();
    for (index, entry) in order {
        for folder in entry.file.ancestors().skip(1).chain([Path::new("")]) {
            lenders.entry(folder.to_owned()).or_insert(index);
        }
    }
    lenders
}

impl Flags {
    fn read(&mut self, words: &[String], folder: &Path, follow_option_files: bool) {
        // nvcc takes lists with commas. MSVC's spellings start with a slash, as paths do elsewhere.
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = |names: &[&str]| value_of(word, names, &mut words);
            if let Some(list) = value(&["-I", "-isystem", "-iquote", "--include-path", "--system-include"]) {
                self.include.extend(list.split(',').map(|item| paths::without_dots(&folder.join(item))));
            } else if let Some(definition) = value(&["-D", "--define-macro"]) {
                self.define.push(definition.to_owned());
            } else if let Some(name) = value(&["-U", "--undefine-macro"]) {
                self.define.retain(|definition| definition.split('=').next() != Some(name));
            } else if let Some(standard) = value(&["-std", "--std"]) {
                self.standard = Some(standard.to_owned());
            } else if let Some(targets) = value(&ARCHITECTURE_FLAGS) {
                self.architectures.extend(architecture(targets));
            } else if let Some(file) = value(&["--options-file", "-optf"]).or(word.strip_prefix('@')) {
                // CMake puts a CUDA target's includes in such a file.
                if follow_option_files && let Ok(text) = crate::text::read(&folder.join(file)) {
                    self.read(&split(&text), folder, false);
                }
            }
        }
    }
}

const ARCHITECTURE_FLAGS: [&str; 6] =
    ["-arch", "--gpu-architecture", "-gencode", "--generate-code", "--cuda-gpu-arch", "--offload-arch"];

/// The value of `-Ix`, `-I x` or `-I=x`.
fn value_of<'a>(word: &'a str, names: &[&str], rest: &mut impl Iterator<Item = &'a str>) -> Option<&'a str> {
    match names.iter().find_map(|name| word.strip_prefix(name))? {
        "" => rest.next(),
        joined => Some(joined.strip_prefix('=').unwrap_or(joined)),
    }
}

/// `sm_86` from `sm_86`, `sm_86a` or `arch=compute_86,code=[...]`, and `gfx90a` from `gfx90a:xnack-`.
fn architecture(targets: &str) -> Option<String> {
    targets.split(|c: char| !c.is_alphanumeric() && c != '_').find_map(|word| {
        let number = word.strip_prefix("sm_").or(word.strip_prefix("compute_"));
        let nvidia = number.map(|number| format!("sm_{}", number.trim_end_matches(char::is_alphabetic)));
        nvidia.or_else(|| word.starts_with("gfx").then(|| word.to_owned()))
    })
}

fn split(command: &str) -> Vec<String> {
    let command = &command.replace('\u{a0}', " ");
    // In a Windows command a backslash is part of a path, unless a quote follows it.
    let escaped = command.contains(":\\").then(|| command.replace('\\', "\\\\").replace("\\\\\"", "\\\""));
    let command = escaped.as_deref().unwrap_or(command);
    shlex::split(command).unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvcc_flags_are_read_and_headers_borrow_them() {
        let json = r#"[{"directory": "/p/build", "file": "../host.cpp", "arguments": ["c++", "-DHOST"]},
            {"directory": "/p/build", "file": "../src/a.cu", "command":
            "nvcc -I../inc,/x -isystem=/sys -D N=4 -DOLD -UOLD '--generate-code=arch=compute_90a,code=[sm_90a]' -std=c++20"}]"#;
        let commands = CompileCommands::parse(&Source::new(Path::new("/p/compile_commands.json"), json)).unwrap();
        let expected = Flags {
            include: ["/p/inc", "/x", "/sys"].map(PathBuf::from).into(),
            define: vec!["N=4".into()],
            architectures: vec!["sm_90".into()],
            standard: Some("c++20".into()),
        };
        assert_eq!(commands.flags(Path::new("/p/src/a.cu")), expected);
        assert_eq!(commands.flags(Path::new("/p/k.cuh")), expected);
    }

    #[test]
    fn a_header_borrows_from_the_source_that_is_fewest_folders_away() {
        let entry = |file: &str| format!(r#"{{"file": "/p/{file}.cu", "command": "nvcc\u00a0-D\u00a0{file}"}}"#);
        let json = format!("[{}]", ["a/deep/er/still/x", "top", "b/y", "b/z"].map(entry).join(","));
        let commands = CompileCommands::parse(&Source::new(Path::new("/p/compile_commands.json"), json)).unwrap();
        let lender = |header: &str| commands.flags(Path::new(header)).define.concat();
        let headers = ["/p/a/k.cuh", "/p/a/deep/er/k.cuh", "/p/b/inc/k.cuh", "/elsewhere/k.cuh"];
        assert_eq!(headers.map(lender), ["top", "a/deep/er/still/x", "b/y", "top"]);
    }

    #[test]
    fn windows_paths_keep_their_backslashes() {
        assert_eq!(
            split(r#"nvcc -IC:\cuda\include "-IC:\my files""#),
            ["nvcc", r"-IC:\cuda\include", r"-IC:\my files"]
        );
    }
}

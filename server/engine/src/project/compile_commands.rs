//! Includes, defines and the architecture from `compile_commands.json`. Its commands are read, never run.

use std::path::{Path, PathBuf};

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
        Ok(CompileCommands { entries })
    }

    /// The file's own flags. A header has none, and borrows those of the nearest GPU source.
    pub fn flags(&self, path: &Path) -> Flags {
        let mut namesakes = self.entries.iter().filter(|entry| entry.file.file_name() == path.file_name());
        let own = namesakes.find(|entry| paths::normalize(&entry.file) == path);
        let is_gpu = |entry: &Entry| paths::Language::of(&entry.file) == Some(paths::Language::Gpu);
        let nearest = || self.entries.iter().min_by_key(|entry| (!is_gpu(entry), paths::distance(&entry.file, path)));
        let Some(entry) = own.or_else(nearest) else { return Flags::default() };
        let words = entry.arguments.clone().unwrap_or_else(|| split(entry.command.as_deref().unwrap_or_default()));
        let mut flags = Flags::default();
        flags.read(&words, &entry.directory, true);
        flags
    }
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
    fn windows_paths_keep_their_backslashes() {
        assert_eq!(
            split(r#"nvcc -IC:\cuda\include "-IC:\my files""#),
            ["nvcc", r"-IC:\cuda\include", r"-IC:\my files"]
        );
    }
}

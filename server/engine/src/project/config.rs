//! One file's settings, with all their sources weighed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use warplens_base::{Rule, Severity};
use warplens_gpu::{Architecture, Gpu, Vendor};
use warplens_ptx::compiler::CodeFlags;

use super::{Build, Level, RuleName, Settings, Surroundings, Workspace};
use crate::vfs::{Error, Files, Source};

#[derive(Clone)]
pub struct Config {
    pub gpu: Arc<Gpu>,
    pub own_gpus: Vec<Gpu>,
    pub include: Vec<PathBuf>,
    /// Names and values, each name once.
    pub define: Vec<(String, String)>,
    pub standard: Option<String>,
    /// The setting `max_variants`, if it is given.
    pub variant_limit: Option<usize>,
    /// The GPU is a guess: no flag, setting or build named it. The code may have chosen it.
    pub has_default_gpu: bool,
    /// A flag or a setting named it, and not only the build.
    pub(crate) has_gpu_setting: bool,
    leeway: Leeway,
    /// Whose compiler the build uses.
    pub(crate) vendor: Option<Vendor>,
    pub(super) forced: Vec<PathBuf>,
    pub(crate) code: CodeFlags,
    pub(super) build_folders: Arc<[PathBuf]>,
    /// What is wrong with the settings. The rest of them still apply.
    pub errors: Vec<Error>,
    /// Settings that are passed over on purpose.
    pub warnings: Vec<Error>,
    rules: BTreeMap<RuleName, Level>,
    pub(super) exclude: Gitignore,
    pub(crate) workspace: Arc<Workspace>,
}

/// How far a file's code may change its GPU.
#[derive(Clone, Copy, PartialEq)]
enum Leeway {
    Any,
    /// A product is named, which runs both `sm_90` and `sm_90a`.
    Suffix,
    None,
}

/// The settings file, for errors that are found after it is parsed.
struct Blame {
    source: Option<Arc<Source>>,
    errors: Vec<Error>,
}

impl Blame {
    /// An error on the line that holds `word`, or with no place if the word came from a flag or the editor.
    fn error(&self, word: &str, message: String) -> Error {
        let place = self.source.as_ref().and_then(|source| {
            let mut lines = (0..source.line_count()).map(|line| (line, source.line(line)));
            let (line, _) = lines.find(|(_, text)| !text.trim_start().starts_with('#') && text.contains(word))?;
            Some(Error::in_file(&source.path, &message).on_line(line + 1))
        });
        place.unwrap_or_else(|| Error::new(message))
    }

    fn check<T, E: ToString>(&mut self, word: &str, result: Result<T, E>) -> Option<T> {
        result.map_err(|error| self.errors.push(self.error(word, error.to_string()))).ok()
    }

    fn keep<T>(&mut self, result: Option<crate::vfs::Result<T>>) -> Option<T> {
        result?.map_err(|error| self.errors.push(error)).ok()
    }
}

impl Config {
    /// The value of `__cplusplus` under `-std=c++17` or `-std=gnu++2a`, if the build names a standard.
    pub(crate) fn cplusplus(&self) -> Option<u32> {
        Some(match self.standard.as_deref()?.split_once("++")?.1 {
            "98" | "03" => 199711,
            "11" | "0x" => 201103,
            "14" | "1y" => 201402,
            "17" | "1z" => 201703,
            "20" | "2a" => 202002,
            "23" | "2b" => 202302,
            _ => 202400,
        })
    }

    pub(super) fn new(
        path: &Path,
        around: &Surroundings,
        overrides: &Settings,
        build: &Build,
        files: &Files,
    ) -> Config {
        let mut blame = Blame { source: None, errors: Vec::new() };
        blame.source = blame.keep(around.settings_file.as_ref().map(|file| files.get(file)));
        let own = blame.keep(blame.source.as_deref().map(Settings::parse)).unwrap_or_default();
        let refusal = "`compiler` is ignored here; name it with --compiler or in the editor's settings";
        let mut warnings: Vec<_> = own.compiler.iter().map(|_| blame.error("compiler", refusal.into())).collect();

        let root = &around.workspace.root;
        let folder = around.settings_file.as_deref().and_then(Path::parent).unwrap_or(root);
        let settings = own.relative_to(folder).under(&overrides.clone().relative_to(root));
        let commands = blame.keep(around.compile_commands.clone());
        let flags = commands.and_then(|all| all.flags(path).nth(build.command).or_else(|| all.flags(path).next()));
        let flags = flags.unwrap_or_default();
        let own_gpus: Vec<_> =
            settings.gpus.iter().filter_map(|(name, gpu)| blame.check(name, gpu.build(name))).collect();
        let named = settings.gpu.as_ref().and_then(|name| blame.check(name, Gpu::find_among(name, &own_gpus)));
        let mut compiled_for = |names: &[String]| {
            let (gpu, unknown) = compiled_for(names)?;
            warnings.extend(unknown.map(|name| {
                Error::new(format!(
                    "the build names `{name}`, which is not a known GPU, so the figures are for {}",
                    gpu.name
                ))
            }));
            Some((gpu, unknown.is_some()))
        };
        let has_gpu_setting = named.is_some();
        let is_product = settings.gpu.as_ref().is_some_and(|name| Architecture::find(name).is_none());
        let (gpu, has_default_gpu, leeway) = match (named, &build.architecture) {
            (Some(gpu), None) => (gpu, false, if is_product { Leeway::Suffix } else { Leeway::None }),
            (_, other) => match compiled_for(other.as_ref().map_or(&flags.architectures[..], std::slice::from_ref)) {
                Some((gpu, is_guess)) => (gpu, is_guess, Leeway::None),
                None => (Gpu::default_of(flags.vendor.unwrap_or(Vendor::Nvidia)), true, Leeway::Any),
            },
        };
        // The build's `a` or `f` holds on any product of its architecture.
        let built = flags
            .architectures
            .iter()
            .filter_map(|name| Gpu::find(name).ok().filter(|built| built.arch.name == gpu.arch.name));
        let suffix = built.filter(|_| leeway == Leeway::Suffix).find_map(|built| built.suffix).or(gpu.suffix);
        Config {
            gpu: Arc::new(Gpu { suffix, ..gpu }),
            has_default_gpu,
            has_gpu_setting,
            leeway,
            vendor: flags.vendor,
            forced: flags.forced,
            code: flags.code,
            build_folders: around.build_folders.clone(),
            own_gpus,
            define: definitions(flags.define.iter().chain(&settings.define)),
            exclude: patterns(folder, &settings.exclude, &mut blame),
            include: [settings.include, flags.include].concat(),
            standard: flags.standard,
            variant_limit: settings.max_variants.map(usize::from),
            errors: blame.errors,
            warnings,
            rules: settings.rules,
            workspace: around.workspace.clone(),
        }
    }

    /// The GPU to count for if the code asks for a target such as `sm_90a`, unless the settings rule that out.
    pub(crate) fn open_target(&self, name: &str) -> Option<Gpu> {
        let gpu = Gpu::find(name).ok()?;
        match self.leeway {
            Leeway::Any => self.vendor.is_none_or(|vendor| vendor == gpu.vendor).then_some(gpu),
            Leeway::Suffix if gpu.arch.name == self.gpu.arch.name && self.gpu.suffix.is_none() => {
                Some(Gpu { suffix: gpu.suffix, ..Gpu::clone(&self.gpu) })
            }
            _ => None,
        }
    }

    /// Whether a unit that was made under one can be kept under the other.
    pub(crate) fn compiles_like(&self, other: &Config) -> bool {
        let choice = |config: &Config| (config.has_default_gpu, config.has_gpu_setting, config.leeway, config.vendor);
        choice(self) == choice(other)
            && (&self.gpu, &self.define, &self.standard, &self.code)
                == (&other.gpu, &other.define, &other.standard, &other.code)
    }

    /// These settings, with the GPU that another file is counted for. A header's figures are those of its includer.
    pub(crate) fn counted_as(self: Arc<Config>, other: &Config) -> Arc<Config> {
        if self.gpu == other.gpu {
            return self;
        }
        Arc::new(Config { gpu: other.gpu.clone(), has_default_gpu: other.has_default_gpu, ..Config::clone(&self) })
    }

    /// The severity that the settings give a finding, or nothing if its rule is off.
    pub fn severity(&self, rule: Rule, usual: Severity) -> Option<Severity> {
        self.rules.get(&RuleName(rule)).map_or(Some(usual), |level| level.severity())
    }
}

/// A build for many architectures lists the oldest first, and few users run on that one. If none is known, this gives
/// the nearest GPU and the name that it stands for.
fn compiled_for(names: &[String]) -> Option<(Gpu, Option<&String>)> {
    let mut known = names.iter().filter_map(|name| Gpu::find(name).ok());
    let usual = known.clone().find(|gpu| gpu.arch == Gpu::default_of(gpu.vendor).arch);
    let unknown = || names.iter().rev().find_map(|name| Some((Gpu::nearest_to(name)?, Some(name))));
    usual.or_else(|| known.next_back()).map(|gpu| (gpu, None)).or_else(unknown)
}

fn definitions<'a>(written: impl Iterator<Item = &'a String>) -> Vec<(String, String)> {
    let pairs = written.map(|definition| definition.split_once('=').unwrap_or((definition, "1")));
    let latest: BTreeMap<_, _> = pairs.map(|(name, value)| (name.trim().to_owned(), value.to_owned())).collect();
    latest.into_iter().collect()
}

fn patterns(folder: &Path, lines: &[String], blame: &mut Blame) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in lines {
        blame.check(line, builder.add_line(None, line.trim_start_matches("./")).map(drop));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

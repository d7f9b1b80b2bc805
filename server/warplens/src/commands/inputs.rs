//! From the paths on the command line to their analysis.

use std::io::Read;
use std::path::{Path, PathBuf};

use warplens_engine::vfs::{self, Source};
use warplens_engine::{Analysis, Engine, Error, Keep, Profile, Request, Result, paths};
use warplens_gpu::Gpu;

use crate::args::{Common, Profiles};
use crate::output::progress::Bar;
use crate::{Status, cards, output};

pub struct Inputs {
    pub engine: Engine,
    pub files: Vec<PathBuf>,
    /// `Failed` once an error has been printed.
    pub status: Status,
    profile: Profile,
}

impl Inputs {
    /// `-` is standard input, taken to be the file `stdin_name`.
    pub fn gather(named: &[PathBuf], stdin_name: Option<&Path>, common: &Common) -> Result<Inputs> {
        let stdin = paths::normalize(stdin_name.unwrap_or(Path::new("<stdin>")));
        let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
        let normalized: Vec<_> =
            named.iter().map(|path| if is_stdin(path) { stdin.clone() } else { paths::normalize(path) }).collect();
        let engine = common.engine(&normalized);
        if named.iter().any(is_stdin) {
            let mut bytes = Vec::new();
            let read = std::io::stdin().take(vfs::MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
            read.map_err(|error| Error::io(&stdin, "read", &error))?;
            engine.set_source(Source::new(stdin.as_path(), vfs::decode(&stdin, &bytes)?));
        }
        let found = engine.discover(&normalized);
        // With a mistake in the settings, the figures would be for another GPU or other code than the user means.
        let folders = normalized.iter().filter(|path| path.is_dir()).map(|folder| folder.join("any.cu"));
        let configs: Vec<_> = found.files.iter().cloned().chain(folders).map(|path| engine.config(&path)).collect();
        if configs.iter().all(|config| !config.errors.is_empty())
            && let Some(config) = configs.first()
        {
            return Err(config.errors[0].clone());
        }
        found.errors.iter().for_each(output::error);
        let status = if found.errors.is_empty() { Status::Clean } else { Status::Failed };
        Ok(Inputs { engine, files: found.files, status, profile: Profile::default() })
    }

    /// As [`Inputs::gather`]. Unless `--gpu` names one, the figures are for the GPU that was measured.
    pub fn profiled(
        named: &[PathBuf],
        stdin_name: Option<&Path>,
        profiles: &Profiles,
        common: &Common,
    ) -> Result<Inputs> {
        let profile = Profile::read(&profiles.files)?;
        let measured = profile.device().and_then(|device| Gpu::find(device).ok());
        let common = common.or_gpu(measured.map(|gpu| gpu.id));
        Ok(Inputs { profile, ..Inputs::gather(named, stdin_name, &common)? })
    }

    /// Prints what went wrong on the way.
    pub fn analyze(&mut self, kernel: Option<&str>, list_device_functions: bool, keep: Keep) -> Analysis {
        // The compiler's figures are recorded in the units, for a second analysis.
        let keep = if self.engine.settings().compiler.is_some() { Keep::Units } else { keep };
        let bar = Bar::new();
        let request = Request { kernel, list_device_functions, keep, progress: &bar, ..Request::new(&self.files) };
        let mut analysis = self.engine.analyze(&request);
        let mut failures = Default::default();
        if let Some(compiler) = &self.engine.settings().compiler {
            failures = self.engine.measure(&analysis, compiler, true, &bar);
            analysis = self.engine.analyze(&request);
        }
        drop(bar);
        failures.iter().chain(analysis.warnings()).for_each(output::warning);
        if let strangers @ [first, ..] = &self.profile.attach(&analysis)[..]
            && kernel.is_none()
        {
            let (kernels, first) = (output::count(strangers.len(), "kernel"), cards::excerpt(first, 80));
            output::warning(&format!("these files do not define {kernels} of the profile, such as `{first}`"));
        }
        for error in analysis.errors() {
            output::error(error);
            self.status = Status::Failed;
        }
        analysis
    }

    /// The process is about to end, and freeing a large workspace piece by piece takes a noticeable time.
    pub fn finish(self, analysis: Analysis, status: Status) -> Status {
        let worst = self.status.max(status);
        std::mem::forget((self, analysis));
        worst
    }
}

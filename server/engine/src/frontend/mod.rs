//! A front end turns a file into kernels and launches. All that follows is shared among languages.

mod assembly;
mod commenting;
mod cuda;
mod numba;
mod ptx;
mod python;
mod triton;
mod wgsl;

use std::any::Any;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use warplens_base::{Anchor, Finding, Span};
use warplens_gpu::Gpu;
use warplens_ir::{Kernel, KernelRef, Name, Program};
use warplens_warp::{Launch, LaunchShape};

use crate::model::{Notice, Shape, SourceMap};
use crate::project::Config;
use crate::vfs::paths::{self, Language};
use crate::vfs::{Error, Files, Result, Site, Source};

/// To add a language, implement this and [`Lowered`], and name its files in [`for_path`].
pub(crate) trait Frontend: Sync {
    /// `earlier` is the same file's last unit, under the same settings. An error costs the whole file.
    fn load(&self, source: &Arc<Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit>;

    /// Whether a kernel and its launches may stand in different files, which the workspace's index then finds.
    fn links_files(&self) -> bool {
        false
    }

    /// Whether a file that passes [`holds_gpu_code`] really has some. It may take a parse.
    fn confirms_gpu_code(&self, _text: &str) -> bool {
        true
    }
}

/// A file with no known ending is taken for CUDA.
pub(crate) fn for_path(path: &Path) -> &'static dyn Frontend {
    match Language::of(path) {
        Some(Language::Python) => &python::Python,
        Some(Language::Wgsl) => &wgsl::Wgsl,
        Some(Language::Assembly) => &assembly::Assembly,
        Some(Language::Ptx) => &ptx::Ptx,
        _ => &cuda::Cuda,
    }
}

/// Whether a file is worth analysing, at the cost of a few substring searches.
pub fn holds_gpu_code(path: &Path, text: &str) -> bool {
    match Language::of(path) {
        Some(Language::Gpu | Language::Ptx) => true,
        Some(Language::Python) => python::may_hold_kernels(text),
        Some(Language::Wgsl) => text.contains("@compute"),
        Some(Language::Assembly) => warplens_x86::is_x86(text),
        Some(Language::Cpp) | None => warplens_cuda::holds_gpu_code(text),
    }
}

/// The source that a compiler's output names: where the compiler saw it, or beside the output. Nothing else is opened.
fn find_original(name: &str, output: &Path, context: &Context) -> Option<Arc<Source>> {
    let (path, folder) = (Path::new(name), output.parent()?);
    if Language::of(path).is_none() && !path.extension().is_some_and(|ending| ending == "rs" || ending == "jl") {
        return None;
    }
    let places = [folder.join(path), folder.join(path.file_name()?)];
    places.iter().find_map(|place| context.files.get(&paths::normalize(place)).ok())
}

/// A launch that no host code in sight spells out, and that stands on a part of the kernel's own text.
fn launch_at(span: Span, kernel: KernelRef, shape: LaunchShape) -> Launch {
    let (calls, shape) = (Vec::new(), shape.into());
    Launch {
        kernel,
        span,
        whole: span,
        name: span,
        calls,
        shape,
        speculative: false,
        may_not_occur: false,
        attributes_set: true,
        ignored_stream: None,
    }
}

pub(crate) struct Context<'a> {
    pub config: &'a Config,
    pub files: &'a Files,
    /// Too few files are being loaded to keep the cores busy, so this one may use them all.
    pub may_share: bool,
    /// Otherwise the unit serves one analysis and no fix, and need keep only what lowers its kernels.
    pub is_kept: bool,
}

/// A file with all that it includes.
pub(crate) struct Unit {
    /// The main file first. The unit is up to date for as long as these are.
    pub inputs: Vec<Arc<Source>>,
    pub places: Arc<dyn SourceMap>,
    pub definitions: Vec<Definition>,
    pub launches: Vec<Arc<FoundLaunch>>,
    /// Findings that belong to no kernel.
    pub findings: Vec<Finding>,
    pub notices: Vec<Notice>,
    /// Each stands on the name of a kernel that this unit cannot analyse, and goes if another unit does.
    pub unanalysed: Vec<Notice>,
    /// The file is malformed, though the kernels in the rest of it are analysed.
    pub error: Option<Error>,
    /// What the code asks for where the settings are silent.
    pub inferred: Inferred,
    pub lowered: Box<dyn Lowered>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Inferred {
    pub gpu: Option<Arc<Gpu>>,
    /// The macros without which the file has no GPU code, or no launch sizes.
    pub define: Vec<(String, i64)>,
}

impl Inferred {
    pub fn gpu<'a>(&'a self, config: &'a Config) -> &'a Arc<Gpu> {
        self.gpu.as_ref().unwrap_or(&config.gpu)
    }

    /// The settings that the unit is analysed under.
    pub fn applied_to(&self, config: Arc<Config>) -> Arc<Config> {
        if *self == Inferred::default() {
            return config;
        }
        let mut config = Arc::unwrap_or_clone(config);
        config.gpu = self.gpu.clone().unwrap_or(config.gpu);
        config.define.extend(self.define.iter().map(|(name, value)| (name.clone(), value.to_string())));
        Arc::new(config)
    }
}

impl Unit {
    /// A unit with no kernels yet.
    pub fn empty(inputs: Vec<Arc<Source>>, places: Arc<dyn SourceMap>) -> Unit {
        let (definitions, launches, findings, notices, unanalysed, inferred) = Default::default();
        Unit {
            inputs,
            places,
            definitions,
            launches,
            findings,
            notices,
            unanalysed,
            error: None,
            inferred,
            lowered: Box::new(()),
        }
    }

    /// The first place where the file is malformed is its error, and the others are notices.
    fn add_error(&mut self, error: Notice) {
        match self.error {
            None => self.error = Some(Error::in_file(error.site.path(), error.message).on_line(error.site.line())),
            Some(_) => self.notices.push(error),
        }
    }
}

/// Stands for one version of one instantiation's IR, within a unit.
pub(crate) type Revision = u64;

/// What a front end keeps of a unit, to lower its kernels on demand. It keeps no IR.
pub(crate) trait Lowered: Any + Send + Sync {
    /// Nothing if this unit does not define the kernel.
    fn lower(&self, _key: &KernelKey) -> Option<(Kernel, Revision)> {
        None
    }

    /// What [`Lowered::lower`] last gave, if the IR would still be the same. It must be quick.
    fn revision(&self, _key: &KernelKey) -> Option<Revision> {
        None
    }

    /// What to analyse of one of the unit's definitions if nothing launches it.
    fn defaults(&self, _definition: usize) -> Vec<KernelKey> {
        Vec::new()
    }

    /// The only block shape that can launch the kernel, if its text says so.
    fn required_block(&self, _kernel: &Kernel) -> Option<[u32; 3]> {
        None
    }

    fn device_functions(&self, _file: &Source) -> Vec<(Name, Span)> {
        Vec::new()
    }

    /// Whether it has a `main`, and so is compiled by itself even if another file includes it.
    fn is_program(&self) -> bool {
        false
    }

    /// The program that an item belongs to, if fixes can rewrite this language.
    fn rewritable(&self, _anchor: Anchor) -> Option<&dyn Rewritable> {
        None
    }

    /// How fixes are spelt at a place, if it is not C++.
    fn syntax(&self, _span: Span) -> Option<&dyn warplens_fixes::Syntax> {
        None
    }

    /// Frees the syntax that is cached with the unit's files, and would outlive the unit.
    fn forget_syntax(&self) {}

    /// Frees what is kept of each instantiation for the sake of later edits.
    fn forget_revisions(&self) {}
}

impl Lowered for () {}

/// What fixes may ask of one program's source.
pub(crate) trait Rewritable {
    fn item(&self, anchor: Anchor) -> Option<warplens_fixes::Item>;

    /// Whether a macro or anything at namespace scope has this name.
    fn declares(&self, name: &str) -> bool;

    fn texts(&self) -> Vec<Arc<str>>;

    /// The IR of each host function that reaches a launch.
    fn host_programs(&self) -> Vec<Arc<Program>>;

    /// An edit of an item's text as an edit of the file, which differs where the code stands in a string.
    fn edit_in_file(&self, anchor: Anchor, range: Range<usize>, text: &str) -> Option<(Range<usize>, String)>;
}

pub(crate) struct Definition {
    pub name: Name,
    /// Equal to that of the launches that may mean it.
    pub identity: Name,
    pub site: Site,
}

/// Names one instantiation of a kernel. It may be lowered in another unit than the one that named it.
#[derive(Clone)]
pub(crate) struct KernelKey {
    pub reference: KernelRef,
    /// That of its [`Definition`].
    pub identity: Name,
    /// Only the front end that made the key reads this.
    payload: Arc<dyn Any + Send + Sync>,
}

/// A launch that host code was found to make.
pub(crate) struct FoundLaunch {
    pub kernel: KernelKey,
    pub launch: Arc<Launch>,
    pub shape: Shape,
    /// It stands in a template that nothing instantiates, or has arguments that are guesses.
    pub guessed: bool,
    /// A limit may have kept further launches of its host function from being followed.
    pub is_sample: bool,
}

impl FoundLaunch {
    /// One that rests on no guess.
    fn certain(launch: Launch, kernel: KernelKey) -> Arc<FoundLaunch> {
        let shape = Shape::new(launch.shape.clone());
        Arc::new(FoundLaunch { kernel, launch: Arc::new(launch), shape, guessed: false, is_sample: false })
    }
}

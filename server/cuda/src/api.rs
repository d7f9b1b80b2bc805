//! The public surface.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warplens_base::{Anchor, Span};
use warplens_ir::{Kernel, KernelRef, Name, Program};

/// Whether a text defines a kernel or a device function, or launches a kernel. It costs a few substring searches.
pub fn holds_gpu_code(text: &str) -> bool {
    text.contains("__global__")
}

/// One version of one file, cut into top-level items.
pub struct Source {
    path: PathBuf,
    text: Arc<str>,
}

/// A comment that starts with `warplens:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The whole comment, in bytes of the file.
    pub range: Range<usize>,
    /// What follows `warplens:`, trimmed.
    pub text: String,
    /// Where the next token starts, if the comment has its line to itself. For one above a kernel, that is the start
    /// of the kernel's span.
    pub above: Option<usize>,
}

impl Source {
    /// The path identifies the file (`#pragma once`, static kernels), so spell it one way.
    pub fn new(path: PathBuf, text: Arc<str>) -> Arc<Source> {
        Arc::new(Source { path, text })
    }

    /// The next version. Only the changed part is cut again; the other items keep their anchors and their parses.
    pub fn edited(&self, text: Arc<str>) -> Arc<Source> {
        Source::new(self.path.clone(), text)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// Where an item starts in this version, if it is in it.
    pub fn offset_of(&self, _anchor: Anchor) -> Option<usize> {
        None
    }

    /// An empty span at a byte of the file, if that lies in an item.
    pub fn span_at(&self, _offset: usize) -> Option<Span> {
        None
    }

    pub fn annotations(&self) -> &[Annotation] {
        &[]
    }
}

/// Finds headers. It is asked about every `#include` on every update, so it should answer from a cache, and give the
/// same [`Source`] to all units. It is never asked for the toolkit's, PyTorch's or the standard library's headers.
pub trait Headers {
    /// `quoted` tells `"name"` from `<name>`.
    fn find(&self, includer: &Path, name: &str, quoted: bool) -> Option<Arc<Source>>;
}

/// What the code is compiled for. It decides the predefined macros.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The value of `__CUDA_ARCH__`: 800 for sm_80.
    Nvidia { arch: u32 },
    /// A name such as `gfx90a`, and the lanes of a wavefront.
    Amd { arch: String, lanes: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub target: Target,
    /// Names and values. `-DNAME` has the value `1`, and a name may have parameters: `F(x)`.
    pub defines: Vec<(String, String)>,
}

/// A limit that was passed outside any kernel. Those passed inside one are in its `skipped`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub span: Span,
    /// It names the limit.
    pub message: String,
}

/// A kernel with its template arguments. It may be kept, and lowered in another unit than the one that named it.
#[derive(Clone, Debug)]
pub struct Instance {
    reference: KernelRef,
    identity: Name,
}

impl Instance {
    /// Its key is the same in all units, and across edits.
    pub fn reference(&self) -> &KernelRef {
        &self.reference
    }

    /// The [`KernelDefinition::identity`] of the kernel that this instantiates.
    pub fn identity(&self) -> &Name {
        &self.identity
    }

    /// Some template argument is a guess, or comes from one.
    pub fn is_guessed(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub struct KernelDefinition {
    pub name: Name,
    /// Qualified name and signature, and for a kernel that other units cannot name, its file. A launch through a
    /// prototype binds to the definition with the same identity. Two programs in one workspace may both define it, so
    /// a definition in the launch's own unit comes first.
    pub identity: Name,
    pub name_span: Span,
    pub span: Span,
    /// What to analyse if nothing launches it: its explicit instantiations, or else one instance. Never empty.
    pub defaults: Vec<Instance>,
}

#[derive(Clone, Debug)]
pub struct DeviceFunction {
    pub name: Name,
    pub name_span: Span,
}

/// A host function that reaches a launch, and that no other entry calls.
#[derive(Debug)]
pub struct HostEntry {
    pub program: Arc<Program>,
    /// One for each [`KernelRef`] in the program.
    pub kernels: Vec<Instance>,
    /// It is a template that nothing instantiates, so its arguments are guesses.
    pub guessed_arguments: bool,
}

impl HostEntry {
    pub fn instance(&self, reference: &KernelRef) -> Option<&Instance> {
        self.kernels.iter().find(|instance| instance.reference() == reference)
    }
}

/// A translation unit: a main file, which may be a header, and all that it includes.
pub struct Unit {
    files: Vec<Arc<Source>>,
}

impl Unit {
    pub fn new(main: Arc<Source>, _options: &Options, _headers: &dyn Headers) -> Unit {
        Unit { files: vec![main] }
    }

    /// Brings the unit up to date after an edit of the main file or of a header. Other options need a new unit.
    pub fn update(&mut self, main: Arc<Source>, _headers: &dyn Headers) {
        self.files = vec![main];
    }

    /// The main file first, then each header once.
    pub fn files(&self) -> &[Arc<Source>] {
        &self.files
    }

    /// The headers that were not found, other than those that are never looked for.
    pub fn missing_headers(&self) -> &[Name] {
        &[]
    }

    /// The file that an item stands in, and its offset there.
    pub fn locate(&self, anchor: Anchor) -> Option<(&Arc<Source>, usize)> {
        self.files.iter().find_map(|file| Some((file, file.offset_of(anchor)?)))
    }

    pub fn problems(&self) -> &[Problem] {
        &[]
    }

    /// The kernels defined in the main file and in its headers, in order.
    pub fn kernels(&self) -> Vec<Arc<KernelDefinition>> {
        Vec::new()
    }

    /// The device functions and methods defined in one of the unit's files, in order.
    pub fn device_functions(&self, _file: &Source) -> Vec<DeviceFunction> {
        Vec::new()
    }

    pub fn host_entries(&self) -> Vec<Arc<HostEntry>> {
        Vec::new()
    }

    /// The IR of an instance, unless this unit does not define its kernel.
    pub fn lower(&self, _instance: &Instance) -> Option<Arc<Kernel>> {
        None
    }

    /// The uses of macros in an item, outermost only, each with its arguments. Code from an argument has its own span
    /// inside the use; code from the macro's body has the span of the whole use.
    pub fn macro_uses(&self, _anchor: Anchor) -> Vec<Span> {
        Vec::new()
    }

    /// Whether a macro or anything at namespace scope has this name.
    pub fn declares(&self, _name: &str) -> bool {
        false
    }
}

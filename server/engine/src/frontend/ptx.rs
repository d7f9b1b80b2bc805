//! PTX, from nvcc or any other compiler. Its findings stand on instructions, and point back through `.loc`.

use std::any::Any;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use warplens_base::{Anchor, Rule, Span};
use warplens_gpu::Gpu;
use warplens_ir::{Kernel, KernelRef, Name};
use warplens_ptx::{Bytes, Function, Module, Signature, Statistics};

use super::{Context, Definition, Frontend, KernelKey, Lowered, Revision, Unit, commenting, find_original, triton};
use crate::model::{Edit, Notice, Origin, SourceMap};
use crate::vfs::{Columns, Error, Position, Result, Site, Source};

pub(super) struct Ptx;

struct File {
    source: Arc<Source>,
    anchor: Anchor,
    module: Module,
    /// The files that `.loc` lines name, where they were found.
    originals: FxHashMap<Name, Arc<Source>>,
}

impl Frontend for Ptx {
    fn load(&self, source: &Arc<Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit> {
        if let Some(unit) =
            triton::is_triton_output(&source.path, context).then(|| triton::load_output(source, context)).flatten()
        {
            return Ok(unit);
        }
        let module = Module::read(&source.text);
        let original = |name: &Name| Some((name.clone(), find_original(name, &source.path, context)?));
        let originals = module.source_files().filter_map(original).collect();
        // While the text is unchanged, the kernels keep their results and the compiler's figures.
        let earlier = earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Arc<File>>().ok());
        let anchor =
            earlier.filter(|file| file.source.text == source.text).map_or_else(Anchor::fresh, |file| file.anchor);
        let file = Arc::new(File { source: source.clone(), anchor, module, originals });

        let mut unit = Unit::empty(vec![source.clone()], file.clone());
        let definition = |entry: &Function| Definition {
            name: Signature::demangle(&entry.name).name.into(),
            identity: format!("ptx {}", entry.name).into(),
            site: file.site(&entry.name_bytes),
        };
        unit.definitions = file.module.entries().map(definition).collect();
        if let [first, others @ ..] = &file.module.errors[..] {
            unit.error = Some(Error::in_file(&source.path, &first.message).on_line(first.line));
            unit.notices = others.iter().map(|error| Notice::new(file.site(&error.bytes), &error.message)).collect();
        }
        if let Some(target) = file.module.target.as_ref().filter(|_| !context.config.has_gpu_setting) {
            let gpu = Gpu::find(target).ok().or_else(|| {
                let gpu = Gpu::nearest_to(target)?;
                let start = source.text.find(".target").unwrap_or_default();
                let message = format!("`{target}` is not a known GPU, so the figures are for {}", gpu.name);
                unit.notices.push(Notice::new(Site::new(source.clone(), start..start), message));
                Some(gpu)
            });
            unit.inferred.gpu = gpu.map(Arc::new);
        }
        unit.lowered = Box::new(file);
        Ok(unit)
    }
}

impl File {
    fn site(&self, bytes: &Bytes) -> Site {
        Site::new(self.source.clone(), bytes.start as usize..bytes.end as usize)
    }

    fn entry(&self, kernel: &Kernel) -> Option<&Function> {
        self.module.entries().find(|entry| entry.name_bytes.start == kernel.name_span.start)
    }
}

impl SourceMap for File {
    fn locate(&self, span: Span) -> Option<Site> {
        (span.anchor == self.anchor).then(|| self.site(&(span.start..span.end)))
    }

    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        commenting::in_cpp(site, comment)
    }

    /// Of the calls that were inlined, the innermost in the kernel's own folder: not a line of the toolkit's.
    fn origin(&self, span: Span) -> Option<Origin> {
        let chain = self.module.source_of(span.start);
        let folder = Path::new(&*chain.last()?.path).parent()?;
        let location = chain.iter().find(|place| Path::new(&*place.path).parent() == Some(folder))?.clone();
        let site =
            self.originals.get(&location.path).filter(|source| location.line <= source.line_count()).map(|source| {
                let position = Position { line: location.line - 1, column: location.column.saturating_sub(1) };
                let (start, end) = (source.offset(position, Columns::Characters), source.line_range(position.line).end);
                Site::new(source.clone(), start.min(end)..end)
            });
        Some(Origin { location, site })
    }

    fn statistics(&self, kernel: &Kernel) -> Option<Statistics> {
        self.entry(kernel).map(|entry| self.module.statistics(entry))
    }

    fn suits(&self, rule: Rule, _: Span) -> bool {
        suits_compiled_code(rule)
    }
}

/// The other rules judge what the programmer wrote, which the compiler has since rearranged and added to:
/// a local array may be the math library's own, on a path that almost never runs.
pub(super) fn suits_compiled_code(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        UncoalescedAccess
            | MisalignedAccess
            | BankConflict
            | ConstantSerialization
            | AtomicContention
            | MissingAsyncWait
            | RegisterSpill
            | LowOccupancy
    )
}

/// A key holds the number of its entry.
impl Lowered for Arc<File> {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        let entry = self.module.entries().nth(*key.payload.downcast_ref()?)?;
        Some((self.module.lower(entry, self.anchor), self.revision(key)?))
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        Some(FxBuildHasher.hash_one((self.anchor, key.payload.downcast_ref::<usize>()?)))
    }

    fn defaults(&self, definition: usize) -> Vec<KernelKey> {
        let key = |entry: &Function| {
            let name = Name::from(&*entry.name);
            let reference = KernelRef { key: name.clone(), name: name.clone() };
            KernelKey { reference, identity: name, payload: Arc::new(definition) }
        };
        self.module.entries().nth(definition).map(key).into_iter().collect()
    }

    fn required_block(&self, kernel: &Kernel) -> Option<[u32; 3]> {
        self.entry(kernel)?.required_block
    }

    fn device_functions(&self, _: &Source) -> Vec<(Name, Span)> {
        let functions = self.module.functions.iter().filter(|function| !function.is_entry);
        let span = |bytes: &Bytes| Span::new(self.anchor, bytes.start, bytes.end);
        functions
            .map(|function| (Signature::demangle(&function.name).name.into(), span(&function.name_bytes)))
            .collect()
    }
}

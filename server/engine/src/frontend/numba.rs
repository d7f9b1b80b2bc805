//! Numba's CUDA kernels, and their launches in the same file.

use std::any::Any;
use std::sync::Arc;

use warplens_base::{Rule, Span};
use warplens_fixes::{Replacements, Syntax};
use warplens_ir::{Kernel, KernelRef, Name};
use warplens_numba::{Instance, Module};

use super::{Context, Definition, FoundLaunch, Frontend, KernelKey, Lowered, Revision, Unit, commenting};
use crate::model::{Edit, Notice, SourceMap};
use crate::vfs::{Result, Site, Source};

pub(super) struct Numba;

struct File {
    source: Arc<Source>,
    module: Module,
}

impl Frontend for Numba {
    fn load(&self, source: &Arc<Source>, _: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let earlier = earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Arc<File>>().ok());
        let module = Module::read(source.text.clone(), earlier.as_ref().map(|file| &file.module));
        let file = Arc::new(File { source: source.clone(), module });
        let mut unit = Unit::empty(vec![source.clone()], file.clone());
        let definition = |own: &warplens_numba::Definition| Definition {
            name: own.name.clone(),
            identity: file.identity(own.name_span),
            site: file.site(own.name_span),
        };
        unit.definitions = file.module.kernels.iter().map(definition).collect();
        let launches = file.module.launches.iter();
        unit.launches = launches
            .map(|found| {
                FoundLaunch::certain(found.launch.clone(), file.key(&found.instance, found.launch.kernel.clone()))
            })
            .collect();
        for &span in &file.module.syntax_errors {
            unit.add_error(Notice::new(file.site(span), "this is not valid Python"));
        }
        unit.notices.extend(file.module.problems.iter().map(|(span, problem)| Notice::new(file.site(*span), problem)));
        unit.lowered = Box::new(file);
        Ok(unit)
    }

    fn confirms_gpu_code(&self, text: &str) -> bool {
        let module = Module::read(text.into(), None);
        !module.kernels.is_empty() || !module.syntax_errors.is_empty() && text.contains("@cuda.jit")
    }
}

impl File {
    fn site(&self, span: Span) -> Site {
        Site::new(self.source.clone(), self.module.range(span).unwrap_or_default())
    }

    /// Kernels in different functions often have one name, so their places tell them apart.
    fn identity(&self, name: Span) -> Name {
        format!("numba {:?} {}", name.anchor, name.start).into()
    }

    fn key(&self, instance: &Instance, reference: KernelRef) -> KernelKey {
        let identity = self.identity(instance.name_span());
        KernelKey { reference, identity, payload: Arc::new(instance.clone()) }
    }
}

impl SourceMap for File {
    fn locate(&self, span: Span) -> Option<Site> {
        Some(Site::new(self.source.clone(), self.module.range(span)?))
    }

    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        commenting::in_python(site, None, comment)
    }

    /// Numba cannot spell the cures of these.
    fn suits(&self, rule: Rule, _: Span) -> bool {
        !matches!(rule, Rule::MissingRestrict | Rule::VectorizableAccess | Rule::NarrowAccess)
    }
}

/// A key holds its instance.
impl Lowered for Arc<File> {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        Some((key.payload.downcast_ref::<Instance>()?.lower(), self.revision(key)?))
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        key.payload.downcast_ref().map(Instance::revision)
    }

    fn defaults(&self, definition: usize) -> Vec<KernelKey> {
        self.module.kernels[definition]
            .defaults
            .iter()
            .map(|instance| self.key(instance, instance.reference()))
            .collect()
    }

    fn device_functions(&self, _: &Source) -> Vec<(Name, Span)> {
        self.module.device_functions()
    }

    fn syntax(&self, span: Span) -> Option<&dyn Syntax> {
        self.module.range(span).map(|_| &**self as _)
    }
}

impl Syntax for File {
    fn line(&self, span: Span) -> usize {
        self.site(span).line() as usize
    }

    fn barrier(&self, kernel: Span) -> warplens_fixes::Result<String> {
        self.module.barrier(kernel)
    }

    fn insert_statement(&self, beside: Span, is_after: bool, text: &str) -> warplens_fixes::Result<Replacements> {
        self.module.insert_statement(beside, is_after, text)
    }

    fn pad(&self, declared: Span, pitch: Option<u64>, padding: u64, _: u64) -> warplens_fixes::Result<Replacements> {
        self.module.pad(declared, pitch, padding)
    }

    fn swap_axes(&self, kernel: Span, reads: &[Span]) -> warplens_fixes::Result<Replacements> {
        self.module.swap_axes(kernel, reads)
    }
}

//! A Python file, which may hold CUDA in strings, Numba kernels and Triton kernels at once.

use std::any::Any;
use std::sync::Arc;

use warplens_base::{Anchor, Rule, Span};
use warplens_fixes::Syntax;
use warplens_ir::{Kernel, Name};
use warplens_ptx::Statistics;

use super::{Context, Frontend, KernelKey, Lowered, Revision, Rewritable, Unit, commenting, cuda, numba, triton};
use crate::model::{Edit, SourceMap};
use crate::vfs::{Result, Site, Source};

pub(super) struct Python;

/// Each front end with a quick test of whether a text is worth its time.
type Reader = (&'static dyn Frontend, fn(&str) -> bool);

const READERS: [Reader; 3] = [
    (&cuda::Python, |text| text.contains("__global__")),
    (&numba::Numba, warplens_numba::Module::may_hold_kernels),
    (&triton::Source, triton::may_hold_kernels),
];

pub(super) fn may_hold_kernels(text: &str) -> bool {
    READERS.iter().any(|(_, applies)| applies(text))
}

/// What one front end made of the file.
struct Part {
    /// Its position in [`READERS`].
    reader: usize,
    lowered: Box<dyn Lowered>,
    definitions: usize,
}

struct Places(Vec<Arc<dyn SourceMap>>);

impl Frontend for Python {
    fn load(&self, source: &Arc<Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let empty = || Unit::empty(vec![source.clone()], Arc::new(Places(Vec::new())));
        let mut earlier =
            earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Vec<Part>>().ok()).unwrap_or_default();
        let (mut whole, mut parts, mut places) = (empty(), Vec::new(), Vec::new());
        for (reader, (frontend, _)) in READERS.iter().enumerate().filter(|(_, (_, applies))| applies(&source.text)) {
            let own = earlier.extract_if(.., |part| part.reader == reader).next();
            let unit = frontend.load(source, context, own.map(|part| Unit { lowered: part.lowered, ..empty() }))?;
            parts.push(Part { reader, lowered: unit.lowered, definitions: unit.definitions.len() });
            places.push(unit.places);
            whole.inputs.extend(unit.inputs.into_iter().skip(1));
            whole.definitions.extend(unit.definitions);
            whole.launches.extend(unit.launches);
            whole.findings.extend(unit.findings);
            whole.notices.extend(unit.notices);
            whole.unanalysed.extend(unit.unanalysed);
            whole.error = whole.error.or(unit.error);
            whole.inferred.gpu = whole.inferred.gpu.or(unit.inferred.gpu);
        }
        Ok(Unit { places: Arc::new(Places(places)), lowered: Box::new(parts), ..whole })
    }

    fn confirms_gpu_code(&self, text: &str) -> bool {
        READERS.iter().any(|(frontend, applies)| applies(text) && frontend.confirms_gpu_code(text))
    }
}

impl Places {
    fn owner(&self, span: Span) -> Option<&Arc<dyn SourceMap>> {
        self.0.iter().find(|places| places.locate(span).is_some())
    }
}

impl SourceMap for Places {
    fn locate(&self, span: Span) -> Option<Site> {
        self.0.iter().find_map(|places| places.locate(span))
    }

    /// The reader of strings comes first, and knows whether a site stands in one.
    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        self.0
            .first()
            .map_or_else(|| commenting::in_python(site, None, comment), |first| first.commenting_edit(site, comment))
    }

    fn statistics(&self, kernel: &Kernel) -> Option<Statistics> {
        self.owner(kernel.name_span)?.statistics(kernel)
    }

    fn suits(&self, rule: Rule, span: Span) -> bool {
        self.owner(span).is_none_or(|places| places.suits(rule, span))
    }

    fn advice(&self, rule: Rule, span: Span) -> Option<&'static str> {
        self.owner(span)?.advice(rule, span)
    }
}

/// Only the front end that made a key can read it.
impl Lowered for Vec<Part> {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        self.iter().find_map(|part| part.lowered.lower(key))
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        self.iter().find_map(|part| part.lowered.revision(key))
    }

    fn defaults(&self, definition: usize) -> Vec<KernelKey> {
        let mut all = self.iter().flat_map(|part| (0..part.definitions).map(move |own| (part, own)));
        all.nth(definition).map(|(part, own)| part.lowered.defaults(own)).unwrap_or_default()
    }

    fn device_functions(&self, file: &Source) -> Vec<(Name, Span)> {
        self.iter().flat_map(|part| part.lowered.device_functions(file)).collect()
    }

    fn rewritable(&self, anchor: Anchor) -> Option<&dyn Rewritable> {
        self.iter().find_map(|part| part.lowered.rewritable(anchor))
    }

    fn syntax(&self, span: Span) -> Option<&dyn Syntax> {
        self.iter().find_map(|part| part.lowered.syntax(span))
    }

    fn forget_syntax(&self) {
        self.iter().for_each(|part| part.lowered.forget_syntax());
    }
}

//! CUDA source in the strings of a Python file.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use warplens_base::{Anchor, Span};
use warplens_cuda as cuda;
use warplens_cuda::python::{Embedded, PythonLaunch};
use warplens_ir::{Kernel, Name, Program};
use warplens_warp::{Launch, LaunchShape, Size};

use super::includes::Headers;
use super::target::Preprocessor;
use super::{InPart, Included, Part};
use crate::frontend::{
    Context, FoundLaunch, Frontend, Inferred, KernelKey, Lowered, Revision, Rewritable, Unit, commenting,
};
use crate::model::{Edit, Shape, SourceMap};
use crate::vfs::{Result, Site, Source};

pub(crate) struct Python;

/// One string of CUDA.
#[derive(Clone)]
struct Piece {
    embedded: Arc<Embedded>,
    items: Arc<cuda::Source>,
}

impl Piece {
    fn preprocessor<'a>(&'a self, context: &'a Context, headers: &'a Headers) -> Preprocessor<'a> {
        Preprocessor { main: &self.items, config: context.config, defines: &self.embedded.defines, headers }
    }
}

struct Strings {
    parts: Vec<(Piece, Part)>,
}

struct InStrings {
    file: Arc<Source>,
    /// Stands for the start of the Python file, for the launches in it.
    anchor: Anchor,
    pieces: Vec<Piece>,
    headers: Included,
}

impl Frontend for Python {
    fn load(&self, source: &Arc<Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let earlier = earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Strings>().ok());
        let mut earlier = earlier.into_iter().flat_map(|strings| strings.parts);
        let headers = Headers::new(context);
        let (mut pieces, mut parts) = (Vec::new(), Vec::new());
        for embedded in cuda::python::embedded(&source.text) {
            let (old, part) = earlier.next().filter(|(old, _)| old.embedded.defines == embedded.defines).unzip();
            let text: Arc<str> = embedded.text.as_str().into();
            let items = old.map_or_else(
                || cuda::Source::new(source.path.to_path_buf(), text.clone()),
                |old| old.items.edited(text.clone()),
            );
            let piece = Piece { embedded: Arc::new(embedded), items };
            parts.push(Part::preprocess(&piece.preprocessor(context, &headers), part));
            pieces.push(piece);
        }
        // One GPU runs all the strings of a program.
        let wanted = parts.iter().filter_map(Part::gpu_asked_for);
        let gpu = wanted.max_by_key(|gpu| (gpu.arch.compute_capability(), gpu.suffix)).cloned();
        let load = |(index, (piece, part)): (usize, (Piece, Part))| {
            let inferred = Inferred { gpu: gpu.clone(), ..part.inferred.clone() };
            let mut part = part.under(inferred, &piece.preprocessor(context, &headers));
            part.run_host_code(index, context);
            (piece, part)
        };
        let parts: Vec<_> = pieces.into_iter().zip(parts).enumerate().map(load).collect();

        let ((headers, guesses), anchor) = (headers.into_found(), Anchor::fresh());
        let inputs = [vec![source.clone()], headers.clone()].concat();
        let pieces = parts.iter().map(|(piece, _)| piece.clone()).collect();
        let mut unit = Unit::empty(
            inputs,
            Arc::new(InStrings { file: source.clone(), anchor, pieces, headers: Included::new(headers) }),
        );
        (unit.notices, unit.inferred.gpu) = (guesses, gpu);
        for (index, (piece, part)) in parts.iter().enumerate() {
            part.add_to(&mut unit);
            unit.launches.extend(piece.embedded.launches.iter().filter_map(|launch| call(index, part, launch, anchor)));
        }
        unit.lowered = Box::new(Strings { parts });
        Ok(unit)
    }

    fn confirms_gpu_code(&self, text: &str) -> bool {
        !cuda::python::embedded(text).is_empty()
    }
}

fn call(index: usize, part: &Part, launch: &PythonLaunch, anchor: Anchor) -> Option<Arc<FoundLaunch>> {
    let name = launch.kernel.split('<').next()?;
    let instance = part.kernels.iter().find(|kernel| *kernel.name == *name)?.defaults.first()?.clone();
    let size = |known: Option<u64>, unknown: usize| {
        known.map_or(Size::Unknown(unknown as u32, Vec::new()), |n| Size::Known(n as i64))
    };
    let axes = |sizes: [Option<u32>; 3], first: usize| {
        std::array::from_fn(|axis| size(sizes[axis].map(u64::from), first + axis))
    };
    let shape = LaunchShape {
        grid: Some(axes(launch.grid, 0)),
        block: Some(axes(launch.block, 3)),
        shared_bytes: Some(size(launch.shared_bytes, 6)),
        ..LaunchShape::default()
    };
    let span = Span::new(anchor, launch.range.start as u32, launch.range.end as u32);
    let launch = Launch {
        kernel: instance.reference().clone(),
        span,
        whole: span,
        name: span,
        calls: Vec::new(),
        shape: shape.clone().into(),
        speculative: false,
        may_not_occur: false,
        ignored_stream: None,
        // Python sets a kernel's attributes in ways that are not followed.
        attributes_set: true,
    };
    Some(Arc::new(FoundLaunch {
        kernel: InPart::key(index, &instance),
        launch: Arc::new(launch),
        shape: Shape::new(shape),
        guessed: false,
        is_sample: false,
    }))
}

impl SourceMap for InStrings {
    fn locate(&self, span: Span) -> Option<Site> {
        let in_string =
            || self.pieces.iter().find_map(|piece| Some(piece.embedded.to_python(piece.items.range_of(span)?)));
        let range = if span.anchor == self.anchor { Some(span.start as usize..span.end as usize) } else { in_string() };
        range.map(|range| Site::new(self.file.clone(), range)).or_else(|| self.headers.locate(span))
    }

    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        if !site.is_in(&self.file.path) {
            return commenting::in_cpp(site, comment);
        }
        let mut strings = self.pieces.iter().map(|piece| &*piece.embedded);
        commenting::in_python(site, strings.find(|string| string.from_python(site.range.start).is_some()), comment)
    }
}

impl Lowered for Strings {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        self.parts.get(InPart::of(key)?.part)?.1.lower(key)
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        self.parts.get(InPart::of(key)?.part)?.1.revision(key)
    }

    fn defaults(&self, definition: usize) -> Vec<KernelKey> {
        let parts = self.parts.iter().enumerate();
        let mut all = parts.flat_map(|(index, (_, part))| (0..part.kernels.len()).map(move |own| (index, part, own)));
        all.nth(definition).map(|(index, part, own)| part.defaults_in(index, own)).unwrap_or_default()
    }

    fn device_functions(&self, _: &Source) -> Vec<(Name, Span)> {
        self.parts.iter().flat_map(|(piece, part)| part.device_functions_in(&piece.items)).collect()
    }

    fn rewritable(&self, anchor: Anchor) -> Option<&dyn Rewritable> {
        self.parts.iter().find(|(_, part)| part.rewritable(anchor).is_some()).map(|string| string as _)
    }

    fn forget_syntax(&self) {
        self.parts.iter().for_each(|(_, part)| part.forget_syntax());
    }
}

impl Rewritable for (Piece, Part) {
    fn item(&self, anchor: Anchor) -> Option<warplens_fixes::Item> {
        self.1.item(anchor)
    }

    fn declares(&self, name: &str) -> bool {
        self.1.declares(name)
    }

    fn texts(&self) -> Vec<Arc<str>> {
        self.1.texts()
    }

    fn host_programs(&self) -> Vec<Arc<Program>> {
        self.1.host_programs()
    }

    fn edit_in_file(&self, anchor: Anchor, range: Range<usize>, text: &str) -> Option<(Range<usize>, String)> {
        match self.0.items.item(anchor) {
            Some(_) => self.0.embedded.edit(range, text),
            None => self.1.edit_in_file(anchor, range, text),
        }
    }
}

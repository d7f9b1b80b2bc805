//! One configuration of one kernel, as Triton's compiler left it: PTX, with metadata beside it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use warplens_base::{Anchor, Span};
use warplens_ir::{Kernel, KernelRef, Name};
use warplens_ptx::{Function, Module, SourceLocation};
use warplens_warp::{LaunchShape, Size};

use super::outline::{JitFunction, jit_functions};
use crate::frontend::Context;
use crate::vfs::{Columns, Position, Site, Source};

/// A checkout or a copy writes its files in any order, and some file systems count in steps of two seconds.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

#[derive(Default, Deserialize)]
pub(super) struct Metadata {
    num_warps: Option<u32>,
    num_stages: Option<u32>,
    pub shared: Option<u32>,
}

pub(super) struct Compiled {
    pub ptx: Arc<Source>,
    pub anchor: Anchor,
    pub module: Module,
    pub metadata: Metadata,
    /// Their names in Python, where the intermediate code has them.
    parameters: Vec<Name>,
    /// Where the kernel's `def` stood when it was compiled.
    pub origin: SourceLocation,
}

/// Whether Triton's other files stand beside it. A dump folder has the intermediate code and no metadata.
pub(in crate::frontend) fn is_triton_output(ptx: &Path, context: &Context) -> bool {
    metadata(ptx, context).is_some() || context.files.probe(&ptx.with_extension("ttgir")).is_some()
}

fn metadata(ptx: &Path, context: &Context) -> Option<Metadata> {
    let file = context.files.get(&context.files.probe(&ptx.with_extension("json"))?).ok()?;
    serde_json::from_str(&file.text).ok().filter(|own: &Metadata| own.num_warps.is_some())
}

/// `tt.func public @add(%x: !tt.ptr<f32>, %n: i32)` gives `x` and `n`. A tensor descriptor takes several parameters in PTX.
fn parameter_names(ptx: &Path, context: &Context) -> Option<Vec<Name>> {
    let file = context.files.get(&context.files.probe(&ptx.with_extension("ttgir"))?).ok()?;
    let head = file.text.lines().find(|line| line.contains("tt.func public") && !line.contains("tensordesc"))?;
    head.split('%').skip(1).map(|rest| Some(rest.split_once(':')?.0.into())).collect()
}

/// For each instruction, its source and the calls that lead there.
fn sources(module: &Module, text: &str) -> impl Iterator<Item = Vec<SourceLocation>> {
    text.match_indices(';').map(|(end, _)| module.source_of(end.saturating_sub(1) as u32))
}

impl Compiled {
    /// Nothing unless it is well-formed PTX with one kernel.
    pub fn read(ptx: Arc<Source>, context: &Context) -> Option<Compiled> {
        let module =
            Some(Module::read(&ptx.text)).filter(|module| module.errors.is_empty() && module.entries().count() == 1)?;
        let entry = module.entries().next()?;
        let body = &ptx.text[entry.bytes.start as usize..entry.bytes.end as usize];
        let first =
            body.lines().find_map(|line| line.trim().strip_prefix(".loc").filter(|rest| rest.starts_with([' ', '\t'])));
        let line = first.and_then(|rest| rest.split_whitespace().nth(1)?.parse().ok()).unwrap_or(0);
        let path = sources(&module, &ptx.text).find_map(|chain| Some(chain.last()?.path.clone())).unwrap_or_default();
        let parameters = parameter_names(&ptx.path, context).unwrap_or_default();
        let metadata = metadata(&ptx.path, context).unwrap_or_default();
        Some(Compiled {
            origin: SourceLocation { path, line, column: 0 },
            ptx,
            anchor: Anchor::fresh(),
            module,
            metadata,
            parameters,
        })
    }

    pub fn entry(&self) -> &Function {
        self.module.entries().next().expect("it was read with one")
    }

    pub fn name_span(&self) -> Span {
        Span::new(self.anchor, self.entry().name_bytes.start, self.entry().name_bytes.end)
    }

    /// The values of `tl.constexpr` are not recorded, so the start of the folder's name tells configurations apart.
    pub fn reference(&self) -> KernelRef {
        let (name, Metadata { num_warps, num_stages, .. }) = (self.entry().name.clone(), &self.metadata);
        let folder = self.ptx.path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let warps = num_warps.or(self.entry().required_block.map(|block| block[0] / 32));
        let options = [("num_warps", warps), ("num_stages", *num_stages)]
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key}={}, ", value?)));
        let kept = if folder.len() > 32 { 8 } else { 32 };
        KernelRef { key: format!("{name}<{}{folder:.kept$}>", options.collect::<String>()).into(), name }
    }

    pub fn shape(&self) -> LaunchShape {
        let from_warps = self.metadata.num_warps.map(|warps| [warps.saturating_mul(32), 1, 1]);
        let block = self.entry().required_block.or(from_warps).map(|sides| sides.map(|side| Size::Known(side.into())));
        let shared_bytes = self.metadata.shared.map_or(Size::Unknown(0, Vec::new()), |bytes| Size::Known(bytes.into()));
        LaunchShape { block, shared_bytes: Some(shared_bytes), ..LaunchShape::default() }
    }

    pub fn lower(&self) -> Kernel {
        let mut kernel = Kernel { instance: self.reference().key, ..self.module.lower(self.entry(), self.anchor) };
        let ids = kernel.program.function(kernel.program.entry).parameters.clone();
        for ((id, parameter), name) in ids.into_iter().zip(&mut kernel.parameters).zip(&self.parameters) {
            (kernel.program.variables[id.0 as usize].name, parameter.name) = (name.clone(), name.clone());
        }
        kernel
    }

    /// The kernel in a Python file, if it stands where it stood.
    pub fn function_in(&self, python: &Source) -> Option<JitFunction> {
        let name: &Name = &self.entry().name;
        // Old versions add the specialisation to the name.
        let is_it = |own: &JitFunction| {
            name.starts_with(&python.text[own.name.clone()]) && python.line_of(own.name.start) + 1 == self.origin.line
        };
        jit_functions(python).into_iter().find(is_it)
    }

    /// Whether the file on disk is still what was compiled. Triton keeps no copy of it, so its age must tell.
    pub fn matches_disk(&self, python: &Source) -> bool {
        let modified = |path: &Path| std::fs::metadata(path).and_then(|own| own.modified()).ok();
        let is_older =
            modified(&python.path).zip(modified(&self.ptx.path)).is_some_and(|(own, ptx)| own <= ptx + CLOCK_SLACK);
        let is_code = |place: &SourceLocation| {
            let line = python.line(place.line.saturating_sub(1));
            place.line == 0
                || !line.trim_start().starts_with('#') && line.trim_end().len() >= place.column.max(1) as usize
        };
        let mut lines = sources(&self.module, &self.ptx.text);
        is_older
            && self.function_in(python).is_some()
            && lines.all(|chain| chain.iter().filter(|own| own.path == self.origin.path).all(is_code))
    }

    /// The Python code that an instruction was compiled from: the innermost call in the kernel's own file.
    pub fn site_of(&self, byte: u32, python: &Arc<Source>) -> Option<Site> {
        let place = self.module.source_of(byte).into_iter().find(|own| own.path == self.origin.path && own.line > 0)?;
        let (line, position) = (
            python.line_range(place.line - 1),
            Position { line: place.line - 1, column: place.column.saturating_sub(1) },
        );
        // Versions differ in what a column points at.
        let (at, text) = (python.offset(position, Columns::Bytes), &python.text);
        let starts_word = text[at..].starts_with(char::is_alphabetic)
            && !text[..at].ends_with(|before: char| before.is_alphanumeric() || "._".contains(before));
        let start = if starts_word { at } else { line.end - text[line.clone()].trim_start().len() };
        Some(Site::new(python.clone(), start..line.end))
    }
}

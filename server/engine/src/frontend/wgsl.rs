//! WGSL. An entry point's `@workgroup_size` is its launch.

use std::any::Any;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use warplens_base::{Rule, Span};
use warplens_fixes::{Replacements, Syntax};
use warplens_ir::{Kernel, KernelRef, Name};
use warplens_warp::{Launch, LaunchShape, Size};
use warplens_wgsl::{EntryPoint, Shader};

use super::{Context, Definition, FoundLaunch, Frontend, KernelKey, Lowered, Revision, Unit, commenting};
use crate::model::{Edit, Notice, SourceMap};
use crate::vfs::{Result, Site, Source};

pub(super) struct Wgsl;

struct File {
    source: Arc<Source>,
    shader: Shader,
}

impl Frontend for Wgsl {
    fn load(&self, source: &Arc<Source>, _: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let earlier = earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Arc<File>>().ok());
        let shader = Shader::read(source.text.clone(), earlier.as_ref().map(|file| &file.shader));
        let file = Arc::new(File { source: source.clone(), shader });
        let mut unit = Unit::empty(vec![source.clone()], file.clone());
        for entry in &file.shader.entry_points {
            let (name, site) = (entry.kernel.name.clone(), file.site(entry.kernel.name_span));
            let identity: Name = format!("wgsl {:?}", entry.kernel.span.anchor).into();
            let reference = KernelRef { key: name.clone(), name: name.clone() };
            let key = KernelKey { reference, identity: identity.clone(), payload: entry.clone() };
            unit.launches.push(FoundLaunch::certain(launch(entry, &key), key));
            unit.definitions.push(Definition { name, identity, site });
        }
        for problem in &file.shader.problems {
            let notice = Notice::new(file.site(problem.span), &problem.message);
            if problem.is_syntax_error { unit.add_error(notice) } else { unit.notices.push(notice) }
        }
        unit.lowered = Box::new(file);
        Ok(unit)
    }
}

/// The host chooses the number of workgroups. One invocation that never asks which it is, is meant to run alone.
fn launch(entry: &EntryPoint, key: &KernelKey) -> Launch {
    let block =
        [0, 1, 2].map(|axis| entry.workgroup_size[axis].map_or(Size::Unknown(axis as u32, Vec::new()), Size::Known));
    let is_alone = !entry.reads_position && entry.workgroup_size == [Some(1); 3];
    let shape = LaunchShape { grid: is_alone.then(|| block.clone()), block: Some(block), ..LaunchShape::default() };
    super::launch_at(entry.size_span, key.reference.clone(), shape)
}

impl File {
    fn site(&self, span: Span) -> Site {
        Site::new(self.source.clone(), self.shader.range(span).unwrap_or_default())
    }
}

impl SourceMap for File {
    fn locate(&self, span: Span) -> Option<Site> {
        Some(Site::new(self.source.clone(), self.shader.range(span)?))
    }

    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        commenting::in_cpp(site, comment)
    }

    /// WGSL has no implicit widening, and its bindings cannot overlap.
    fn suits(&self, rule: Rule, _: Span) -> bool {
        !matches!(rule, Rule::DoublePrecision | Rule::MissingRestrict | Rule::UninitializedShared | Rule::IndexOverflow)
    }
}

/// A key holds its entry point.
impl Lowered for Arc<File> {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        Some((key.payload.downcast_ref::<EntryPoint>()?.kernel.clone(), self.revision(key)?))
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        Some(FxBuildHasher.hash_one(key.payload.downcast_ref::<EntryPoint>()?.revision))
    }

    fn device_functions(&self, _: &Source) -> Vec<(Name, Span)> {
        self.shader.functions.clone()
    }

    fn syntax(&self, _: Span) -> Option<&dyn Syntax> {
        Some(&**self)
    }
}

impl Syntax for File {
    fn line(&self, span: Span) -> usize {
        self.site(span).line() as usize
    }

    fn barrier(&self, _: Span) -> warplens_fixes::Result<String> {
        Ok("workgroupBarrier();".into())
    }

    fn insert_statement(&self, beside: Span, is_after: bool, text: &str) -> warplens_fixes::Result<Replacements> {
        self.shader.insert_statement(beside, is_after, text)
    }

    fn pad(
        &self,
        declared: Span,
        pitch: Option<u64>,
        padding: u64,
        added_bytes: u64,
    ) -> warplens_fixes::Result<Replacements> {
        self.shader.pad(declared, pitch, padding, added_bytes)
    }

    fn swap_axes(&self, _: Span, _: &[Span]) -> warplens_fixes::Result<Replacements> {
        Err("the dispatch would have to change too, and it stands in the host's code".into())
    }
}

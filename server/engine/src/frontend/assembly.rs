//! x86-64 assembly. It has no kernels: only functions to report, and findings on their loops.

use std::sync::Arc;

use warplens_base::{Anchor, Span};
use warplens_x86::{Listing, Problem};

use super::{Context, Frontend, Unit, commenting, find_original};
use crate::model::{Edit, Notice, SourceMap};
use crate::vfs::{Result, Site, Source};

pub(super) struct Assembly;

struct File {
    source: Arc<Source>,
    anchor: Anchor,
    listing: Arc<Listing>,
    /// The source lines that findings point back to. A span holds a position in this list.
    originals: (Anchor, Vec<Site>),
}

impl Frontend for Assembly {
    fn load(&self, source: &Arc<Source>, context: &Context, _: Option<Unit>) -> Result<Unit> {
        let is_x86 = warplens_x86::is_x86(&source.text);
        let listing = Arc::new(if is_x86 { Listing::read(&source.text) } else { Listing::default() });
        let (anchor, mut originals, mut findings) = (Anchor::fresh(), (Anchor::fresh(), Vec::new()), Vec::new());
        for function in &listing.functions {
            for mut finding in warplens_rules::check_assembly(function, anchor) {
                let own = function.loops.iter().rfind(|own| own.label_bytes.start == finding.span.start as usize);
                let line = own.and_then(|own| own.source.as_ref());
                let original =
                    line.and_then(|line| Some((find_original(&line.path, &source.path, context)?, line.line)));
                if let Some((original, line)) = original.filter(|(original, line)| *line <= original.line_count()) {
                    finding =
                        finding.related(Span::new(originals.0, originals.1.len() as u32, 0), "compiled from here");
                    originals.1.push(Site::new(original.clone(), original.line_range(line - 1)));
                }
                findings.push(finding);
            }
        }
        let file = File { source: source.clone(), anchor, listing: listing.clone(), originals };
        let mut unit = Unit { findings, ..Unit::empty(vec![source.clone()], Arc::new(file)) };
        let notice =
            |problem: &Problem| Notice::new(Site::new(source.clone(), problem.bytes.clone()), &problem.message);
        listing.errors.iter().take(MOST_ERRORS).for_each(|error| unit.add_error(notice(error)));
        unit.notices.extend(listing.notices.iter().map(notice));
        if !is_x86 && !source.text.trim().is_empty() {
            unit.notices.push(Notice::new(
                Site::new(source.clone(), 0..0),
                "this is not x86-64 assembly, the only kind that is read",
            ));
        }
        Ok(unit)
    }

    fn confirms_gpu_code(&self, text: &str) -> bool {
        warplens_x86::is_compiler_output(text)
    }
}

/// A file in another assembler's syntax has an error on nearly every line.
const MOST_ERRORS: usize = 20;

impl SourceMap for File {
    fn locate(&self, span: Span) -> Option<Site> {
        if span.anchor == self.originals.0 {
            return self.originals.1.get(span.start as usize).cloned();
        }
        (span.anchor == self.anchor).then(|| Site::new(self.source.clone(), span.start as usize..span.end as usize))
    }

    /// A comment begins with `#`, as in Python.
    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        commenting::in_python(site, None, comment)
    }

    fn listing(&self) -> Option<Arc<Listing>> {
        Some(self.listing.clone())
    }
}

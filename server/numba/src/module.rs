//! One version of a Python file: its kernels, their launches, and what could not be read.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warplens_base::{Anchor, Anchors, Span};
use warplens_ir::Name;

use crate::host::{self, Definition, FoundLaunch};
use crate::limits;
use crate::syntax::{self, Item, Reader};

pub struct Module {
    pub(crate) text: Arc<str>,
    anchors: Anchors,
    items: FxHashMap<Anchor, Arc<Item>>,
    pub kernels: Vec<Definition>,
    pub(crate) device_functions: Vec<Arc<syntax::Def>>,
    pub launches: Vec<FoundLaunch>,
    /// The first of each top-level statement that has any.
    pub syntax_errors: Vec<Span>,
    /// Where and why kernels or launches may be missing.
    pub problems: Vec<(Span, String)>,
}

impl Module {
    /// Whether a file is worth reading, at the cost of three substring searches.
    pub fn may_hold_kernels(text: &str) -> bool {
        text.contains("numba") && text.contains("cuda") && text.contains("jit")
    }

    /// `earlier` is the last version of the same file.
    pub fn read(text: Arc<str>, earlier: Option<&Module>) -> Module {
        let ranges = syntax::split(&text);
        let anchors = Anchors::new(&text, ranges.iter().cloned(), earlier.map(|earlier| &earlier.anchors));
        let mut reader = Reader::new();
        let read = |(at, range): (usize, Range<usize>)| {
            let (anchor, known) = (anchors.of(at), earlier.and_then(|earlier| earlier.items.get(&anchors.of(at))));
            (anchor, known.cloned().unwrap_or_else(|| Arc::new(reader.read(&text[range], anchor))))
        };
        let items: Vec<(Anchor, Arc<Item>)> = ranges.into_iter().enumerate().map(read).collect();
        let host::Found { kernels, device_functions, launches, mut problems } =
            host::run(items.iter().flat_map(|(_, item)| &item.body));
        let too_deep = || format!("this code passes the limit of {} levels of nesting", limits::NESTING);
        problems.extend(items.iter().filter_map(|(_, item)| Some((item.too_deep?, too_deep()))));
        let syntax_errors = items.iter().filter_map(|(_, item)| item.syntax_error).collect();
        Module {
            text,
            anchors,
            items: items.into_iter().collect(),
            kernels,
            device_functions,
            launches,
            syntax_errors,
            problems,
        }
    }

    pub fn range(&self, span: Span) -> Option<Range<usize>> {
        self.anchors.range(span)
    }

    /// The top-level statements, in no order.
    pub(crate) fn bodies(&self) -> Vec<&[syntax::Stmt]> {
        self.items.values().map(|item| &item.body[..]).collect()
    }

    pub fn device_functions(&self) -> Vec<(Name, Span)> {
        self.device_functions.iter().map(|def| (def.name.clone(), def.name_span)).collect()
    }
}

//! One item with its macros expanded, and cut into declarations.

use std::ops::Range;
use std::sync::Arc;

use warplens_base::Span;

use super::expand::{Expander, Macros, Trace};
use super::pack::Packing;
use super::source::{Item, PlacedDirective};
use super::{Directive, Targets, fingerprint_of, hidden, redefine};
use crate::lex::lexer::TokenKind;
use crate::lex::symbol::{Sym, sym, unique};
use crate::lex::token;
use crate::syntax::{self, Event};

/// An item under one state of the macros.
pub struct Expansion {
    pub(super) id: u64,
    pub(super) path: Branches,
    /// Each name in it, with the fingerprint of its macro after the item, or 0.
    pub(super) names: Vec<(Sym, u64)>,
    /// Before the item and after it.
    pub(super) packing: [Packing; 2],
    pub(super) produced: usize,
    pub(super) overflow: Option<Span>,
    pub(super) targets: Targets,
    /// A kernel that has no work left, in an item with an arm that is not taken.
    pub(super) idle_kernel: Option<Sym>,
    pub anchor: warplens_base::Anchor,
    pub uses: Arc<[Range<u32>]>,
    pub events: Vec<Event>,
}

/// The way that the directives inside an item went.
#[derive(Default, PartialEq)]
pub(super) struct Branches {
    /// Whether the text before each directive is compiled, and then the text after the last.
    pub(super) live: Vec<bool>,
    /// The fingerprints of the macros that it redefined.
    pub(super) replaced: Vec<u64>,
}

impl Expansion {
    /// Each word in it, before and after its macros were expanded.
    pub fn names(&self) -> impl Iterator<Item = Sym> {
        self.names.iter().map(|(name, _)| *name)
    }
}

/// Expands an item, replaying the definitions inside it.
pub(super) fn expand(item: &Item, path: Branches, macros: &mut Macros, packing: &Packing) -> Expansion {
    let (mut trace, mut run, mut tokens, mut next) = (Trace::default(), Vec::new(), Vec::new(), (0, 0));
    for (PlacedDirective { bytes, positions, directive }, &live) in item.directives.iter().zip(&path.live) {
        let (from, first) = std::mem::replace(&mut next, (bytes.end, positions.end));
        if !live {
            continue;
        }
        token::read(&item.text, from..bytes.start, first, &mut run);
        match directive {
            Directive::Unroll(pragma) | Directive::Pack(pragma) => run.extend_from_slice(pragma),
            Directive::Include { .. } => {
                run.extend(run.last().map(|last| last.with_spelling(token::OMITTED, TokenKind::Identifier)));
            }
            Directive::Define(..) | Directive::Undefine(_) => {
                Expander::new(macros, &mut trace).expand(&std::mem::take(&mut run), &mut tokens);
                redefine(macros, directive);
            }
            _ => {}
        }
    }
    if path.live.last().is_none_or(|&live| live) {
        token::read(&item.text, next.0..item.text.len(), next.1, &mut run);
    }
    tokens.reserve(run.len());
    Expander::new(macros, &mut trace).expand(&run, &mut tokens);
    let mut packed = packing.clone();
    if packing.is_set() || trace.names.contains(&sym!("_Pragma")) || trace.names.contains(&sym!("__pragma")) {
        tokens = packed.apply(&tokens);
    }
    let uses: Arc<[_]> = trace.uses.into();
    let mut events = syntax::outline(item.anchor, item.text.clone(), item.last_tree.clone(), &tokens, uses.clone());
    events.shrink_to_fit();
    let idle_kernel = events.iter().filter(|_| path.live.contains(&false)).find_map(|event| match event {
        Event::Decl(decl) if decl.is_kernel() && hidden::is_idle(decl, &tokens) => decl.name(),
        _ => None,
    });
    Expansion {
        id: unique(),
        targets: Targets::of(&trace.names, &tokens),
        idle_kernel,
        path,
        names: trace.names.iter().map(|name| (*name, fingerprint_of(macros.get(name)))).collect(),
        packing: [packing.clone(), packed],
        produced: trace.produced,
        overflow: trace.overflow.map(|range| Span::new(item.anchor, range.start, range.end)),
        anchor: item.anchor,
        events,
        uses,
    }
}

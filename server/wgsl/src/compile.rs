//! Has naga read some of a module's items, and cuts out what it rejects until it accepts the rest.

use std::ops::Range;

use naga::front::wgsl::parse_str;
use rustc_hash::FxHashSet;
use warplens_base::{Anchor, Span};
use warplens_ir::{Reason, SkipKind};

use crate::items::{Item, declared_name};
use crate::tokens::{Token, extent, tokens};
use crate::{limits, statements};

/// Older versions of wgpu took `f64` with no directive.
const PREAMBLE: &str = "enable wgpu_f64;\n";
/// naga lacks this built-in function, so a declaration stands in for it.
const ELECT: &str = "subgroupElect";

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub span: Span,
    pub message: String,
    /// Otherwise the code may be right once the host has joined it to other text, as is common.
    pub is_syntax_error: bool,
}

/// A statement that was replaced by an empty block.
pub(crate) struct Hole {
    pub range: Range<usize>,
    pub reason: Reason,
    pub words: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Compiled {
    /// The items one after another, with spaces for comments and for what was cut out.
    pub code: String,
    /// Each item's place in `code`.
    pieces: Vec<(Range<usize>, Anchor)>,
    pub module: naga::Module,
    /// Where the stand-in for `subgroupElect` starts.
    pub elect_at: Option<usize>,
    pub holes: Vec<Hole>,
    pub problems: Vec<Problem>,
    /// The names whose declarations were cut out. Errors at their uses are no news.
    lost: FxHashSet<String>,
}

impl Compiled {
    /// Directives must come first among the items.
    pub fn new<'a>(text: &str, items: impl Iterator<Item = (Item<'a>, Anchor)>) -> Compiled {
        let (mut compiled, items) = (Compiled { code: PREAMBLE.into(), ..Compiled::default() }, Vec::from_iter(items));
        let is_named = |(item, _): &(Item, Anchor)| item.name().is_some_and(|name| name.text == ELECT);
        let elects =
            !items.iter().any(is_named) && items.iter().any(|(item, _)| item.mentions().any(|word| word == ELECT));
        items.into_iter().for_each(|(item, anchor)| compiled.add(text, item, anchor));
        compiled.elect_at = elects.then_some(compiled.code.len());
        compiled.code.extend(elects.then(|| format!("fn {ELECT}() -> bool {{ return true; }}")));
        let mut is_well_formed = false;
        for repairs in 0.. {
            let error = match parse_str(&compiled.code) {
                Ok(module) => return Compiled { module, ..compiled },
                Err(error) => error,
            };
            // All syntax is read before any name is resolved, so a stray mark at the end tells the two apart.
            is_well_formed = is_well_formed || {
                let probe = parse_str(&format!("{}?", compiled.code)).err();
                probe.and_then(|error| place_of(&error)).is_some_and(|range| range.start >= compiled.code.len())
            };
            let (place, message) = (place_of(&error), error.message().lines().next().unwrap_or_default());
            match place.filter(|_| repairs < limits::REPAIRS) {
                Some(range) => compiled.repair(range, message, !is_well_formed),
                None => {
                    let limit = format!("this code passes the limit of {} errors, and is not read", limits::REPAIRS);
                    let last = compiled.pieces.last().map_or(0, |piece| piece.0.start);
                    compiled.report(last..last, if repairs < limits::REPAIRS { message } else { &limit }, false);
                    break;
                }
            }
        }
        compiled
    }

    fn add(&mut self, text: &str, item: Item, anchor: Anchor) {
        let (whole, start) = (extent(item.tokens), self.code.len());
        let own = |token: &Token| start + token.start - whole.start..start + token.end() - whole.start;
        for token in item.tokens {
            self.code.extend(std::iter::repeat_n(' ', own(token).start - self.code.len()));
            self.code.push_str(token.text);
        }
        let end = self.code.len();
        self.pieces.push((start..end, anchor));
        if let Some((token, limit)) = statements::too_deep(item.tokens) {
            self.report(own(&token), &format!("this declaration passes the limit of {limit}, and is not read"), false);
            self.lost.extend(item.name().map(|name| name.text.to_owned()));
            return self.blank(start..end);
        }
        for open in statements::unclosed_braces(text, item.tokens) {
            self.report(own(&item.tokens[open]), "this `{` is never closed", true);
            match item.tokens[..open].iter().any(|token| token.text == "{") {
                true => {
                    let head = item.tokens[..open].iter().rposition(|token| matches!(token.text, "{" | "}" | ";"));
                    let first = &item.tokens[head.map_or(open, |before| before + 1)];
                    self.cut_statement(own(first).start..own(&item.tokens[open]).end, Reason::syntax_error());
                }
                false => self.code.push('}'),
            }
        }
        if item.keyword() == "enable" {
            self.drop_subgroups_directive(start);
        }
        // An unfinished item fails here, and not at the start of the next.
        self.code.push_str(if self.code.ends_with([';', '}', ' ']) { "\n" } else { ")\n" });
    }

    /// naga has the subgroup operations, but rejects the directive that WGSL asks for.
    fn drop_subgroups_directive(&mut self, start: usize) {
        let words = tokens(&self.code[start..]);
        let Some(at) = words.iter().position(|token| token.text == "subgroups") else { return };
        let is_alone = words.iter().filter(|token| token.is_word()).count() == 2;
        let comma = usize::from(words.get(at + 1).is_some_and(|next| next.text == ","));
        let range = extent(if is_alone { &words } else { &words[at..=at + comma] });
        self.blank(start + range.start..start + range.end);
    }

    /// Cuts out the innermost statement around an error, or else its item.
    fn repair(&mut self, error: Range<usize>, message: &str, is_syntax_error: bool) {
        let at = self.piece_at(error.start);
        let start = self.pieces[at].0.start;
        let whole =
            start..self.pieces.get(at + 1).map_or(self.elect_at.unwrap_or(self.code.len()), |next| next.0.start);
        let text = self.code[whole.clone()].to_owned();
        let (words, offset) = (tokens(&text), error.start.saturating_sub(start));
        let item = Item::new(&words);
        let culprit = self.code.get(error.clone()).unwrap_or_default().to_owned();
        let reason = match () {
            () if culprit.starts_with('#') => "a preprocessor line, which is not followed".into(),
            () if is_syntax_error => Reason::syntax_error(),
            () if self.lost.contains(&culprit) => {
                Reason::new(SkipKind::UnknownOperand, format!("the declaration of `{culprit}` could not be read"))
            }
            () => message.into(),
        };
        if culprit.starts_with('#') {
            self.report(error, "preprocessor lines are not WGSL, and are not followed", false);
        } else if error.start >= self.pieces[at].0.end {
            self.report(error, "this declaration is not finished", true);
        } else if reason.kind != SkipKind::UnknownOperand
            && !self.holes.iter().any(|hole| hole.range.contains(&error.start))
        {
            self.report(error, message, is_syntax_error);
        }
        let path = if item.keyword() == "fn" { statements::around(&words, offset) } else { Vec::new() };
        let mut path = path.into_iter().map(|range| start + range.start..start + range.end);
        match path.rfind(|range| self.holes.iter().all(|hole| hole.range != *range)) {
            Some(statement) => self.cut_statement(statement, reason),
            None => {
                self.lost.extend(item.name().map(|name| name.text.to_owned()));
                self.blank(whole);
            }
        }
    }

    fn cut_statement(&mut self, range: Range<usize>, reason: Reason) {
        let words = tokens(&self.code[range.clone()]);
        if matches!(words.first().map(|first| first.text), Some("let" | "var" | "const")) {
            self.lost.extend(declared_name(&words, 0).map(|name| name.text.to_owned()));
        }
        let words = words.iter().filter(|token| token.is_word()).map(|token| token.text.to_owned()).collect();
        self.blank(range.clone());
        // A statement of one character does nothing.
        if range.len() >= 2 {
            self.code.replace_range(range.start..range.start + 1, "{");
            self.code.replace_range(range.end - 1..range.end, "}");
            self.holes.push(Hole { range, reason, words });
        }
    }

    fn blank(&mut self, range: Range<usize>) {
        self.code.replace_range(range.clone(), &" ".repeat(range.len()));
    }

    fn report(&mut self, range: Range<usize>, message: &str, is_syntax_error: bool) {
        self.problems.push(Problem { span: self.span(range), message: message.to_owned(), is_syntax_error });
    }

    fn piece_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.0.start <= offset).saturating_sub(1)
    }

    /// The span of some bytes of `code`.
    pub fn span(&self, range: Range<usize>) -> Span {
        let (piece, anchor) = &self.pieces[self.piece_at(range.start)];
        let [start, end] = [range.start, range.end].map(|at| (at.clamp(piece.start, piece.end) - piece.start) as u32);
        Span::new(*anchor, start, end)
    }

    /// The bytes of `code` that a span covers.
    pub fn range(&self, span: Span) -> Range<usize> {
        let piece = self.pieces.iter().find(|piece| piece.1 == span.anchor);
        piece.map_or(0..0, |piece| piece.0.start + span.start as usize..piece.0.start + span.end as usize)
    }
}

fn place_of(error: &naga::front::wgsl::ParseError) -> Option<Range<usize>> {
    error.labels().find_map(|(span, _)| span.to_range())
}

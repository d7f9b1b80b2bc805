//! The text of one function, with its tokens, comments and macro uses. Ranges are in bytes of the file.

use std::ops::Range;
use std::sync::Arc;

use warplens_base::{Anchor, Span};
use warplens_cuda::{ItemText, Token, TokenKind, tokens};

use crate::{Edit, Result, View};

#[derive(Clone)]
pub struct Code<'a> {
    pub view: &'a dyn View,
    anchor: Anchor,
    text: Arc<str>,
    /// The byte at which the item starts, and the table from its spans to bytes.
    item: (usize, Arc<ItemText>),
    /// Without comments and directives.
    tokens: Vec<Token>,
    /// Comments, and whole directives.
    trivia: Vec<Range<usize>>,
    macros: Vec<Range<usize>>,
}

pub fn inside(inner: &Range<usize>, outer: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl<'a> Code<'a> {
    /// The text from the start of the span's item to the span's end.
    pub fn up_to(view: &'a dyn View, span: Span) -> Result<Code<'a>> {
        let item = view.item(span.anchor).ok_or("the code is not in a file that can be edited")?;
        let (base, text) = (item.start, item.text);
        let (mut kept, mut trivia, mut in_directive) = (Vec::new(), Vec::<Range<usize>>::new(), false);
        for token in tokens(&text[base..base + item.own_text.bytes(0..span.end).end]) {
            let token = Token { start: base + token.start, end: base + token.end, ..token };
            in_directive &= !token.starts_line;
            match trivia.last_mut() {
                Some(directive) if in_directive => directive.end = token.end,
                _ if token.kind == TokenKind::Comment => trivia.push(token.range()),
                _ if token.starts_line && &text[token.range()] == "#" => {
                    in_directive = true;
                    trivia.push(token.range());
                }
                _ => kept.push(token),
            }
        }
        let code = Code {
            view,
            anchor: span.anchor,
            text,
            item: (base, item.own_text),
            tokens: kept,
            trivia,
            macros: Vec::new(),
        };
        Ok(Code { macros: item.macro_uses.iter().map(|used| code.range(*used)).collect(), ..code })
    }

    /// The whole file that the span stands in.
    pub fn file(&self) -> &str {
        &self.text
    }

    pub fn holds(&self, span: Span) -> bool {
        self.has_item(span.anchor)
    }

    pub fn has_item(&self, anchor: Anchor) -> bool {
        anchor == self.anchor
    }

    /// A span of another item gives an empty range.
    pub fn range(&self, span: Span) -> Range<usize> {
        let (base, within) = (self.item.0, self.item.1.bytes(span.start..span.end));
        if self.holds(span) { base + within.start..base + within.end } else { 0..0 }
    }

    pub fn of(&self, span: Span) -> &str {
        self.slice(self.range(span))
    }

    pub fn slice(&self, range: Range<usize>) -> &str {
        &self.text[range]
    }

    pub fn word(&self, token: &Token) -> &str {
        self.slice(token.range())
    }

    pub fn line_number(&self, span: Span) -> usize {
        self.line_at(self.range(span).start)
    }

    pub fn line_at(&self, offset: usize) -> usize {
        let before = &self.text[..offset];
        1 + before.matches('\n').count().max(before.matches('\r').count())
    }

    pub fn tokens_in(&self, range: Range<usize>) -> &[Token] {
        let first = self.tokens.partition_point(|token| token.start < range.start);
        &self.tokens[first..self.tokens.partition_point(|token| token.end <= range.end).max(first)]
    }

    pub fn before(&self, offset: usize) -> Option<&Token> {
        self.tokens_in(0..offset).last()
    }

    pub fn after(&self, offset: usize) -> Option<&Token> {
        self.tokens_in(offset..usize::MAX).first()
    }

    pub fn word_before(&self, offset: usize) -> &str {
        self.before(offset).map_or("", |token| self.word(token))
    }

    pub fn word_after(&self, offset: usize) -> &str {
        self.after(offset).map_or("", |token| self.word(token))
    }

    /// The identifiers in a range that are not members of something else.
    pub fn names_in(&self, range: Range<usize>) -> impl Iterator<Item = &Token> {
        let is_name = |token: &&Token| {
            token.kind == TokenKind::Identifier && !matches!(self.word_before(token.start), "." | "->" | "::")
        };
        self.tokens_in(range).iter().filter(is_name)
    }

    pub fn uses<'s>(&'s self, name: &'s str, range: Range<usize>) -> impl Iterator<Item = &'s Token> {
        self.names_in(range).filter(move |token| self.word(token) == name)
    }

    /// Splits the text inside the bracket at `open`, and gives the end of the closing bracket: `(a, f(b, c))` and `,`
    /// give `a` and `f(b, c)`.
    pub fn bracketed(&self, open: usize, separator: &str) -> Option<(Vec<Range<usize>>, usize)> {
        let (mut parts, mut part, mut depth) = (Vec::new(), None::<Range<usize>>, 0);
        for token in self.tokens_in(open..usize::MAX) {
            let word = self.word(token);
            depth -= i32::from(matches!(word, ")" | "]" | "}"));
            if depth == 0 && token.start > open || depth == 1 && word == separator {
                parts.push(part.take().unwrap_or(token.start..token.start));
                if depth == 0 {
                    return Some((parts, token.end));
                }
            } else if depth > 0 {
                part = Some(part.map_or(token.start, |part| part.start)..token.end);
            }
            depth += i32::from(matches!(word, "(" | "[" | "{"));
        }
        None
    }

    /// From the `=` after a declared name to the end of the declarator, parentheses included.
    pub fn initializer(&self, name: Span, value: Span) -> Option<Range<usize>> {
        let equals = self.after(self.range(name).end).filter(|token| self.word(token) == "=")?;
        let mut end = self.range(value).end;
        while let Some(token) = self.after(end).filter(|token| self.word(token) == ")") {
            end = token.end;
        }
        let start = self.after(equals.end)?.start;
        (start < end && matches!(self.word_after(end), "," | ";")).then_some(start..end)
    }

    /// The use of a macro that a range is, or lies in.
    pub fn macro_around(&self, range: &Range<usize>) -> Option<Range<usize>> {
        self.macros.iter().find(|used| inside(range, used)).cloned()
    }

    pub fn is_macro(&self, range: &Range<usize>) -> bool {
        self.macros.contains(range)
    }

    pub fn trivia_in(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.trivia.iter().filter(move |trivia| inside(trivia, &range)).cloned()
    }

    /// The keyword of each directive in a range, such as `ifdef`.
    pub fn directives_in(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        let lines = self.trivia_in(range).filter_map(|trivia| self.slice(trivia).strip_prefix('#'));
        lines.filter_map(|line| Some(&line[tokens(line).next()?.range()]))
    }

    /// Whether a range names something, itself or in a macro that it uses.
    pub fn mentions(&self, name: &str, range: Range<usize>) -> bool {
        self.uses(name, range.clone()).next().is_some()
            || self.macro_words(range).concat().iter().any(|word| word == name)
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind(['\n', '\r']).map_or(0, |at| at + 1)
    }

    pub fn indent_at(&self, offset: usize) -> &str {
        let line = &self.text[self.line_start(offset)..offset];
        &line[..line.len() - line.trim_start().len()]
    }

    pub fn starts_line(&self, offset: usize) -> bool {
        self.text[self.line_start(offset)..offset].trim().is_empty()
    }

    pub fn has_blank_line_above(&self, offset: usize) -> bool {
        let gap = &self.text[self.text[..offset].trim_end().len()..offset];
        gap.matches('\n').count().max(gap.matches('\r').count()) > 1
    }

    /// A statement's range with the comments and pragmas above it, and the comment after it on its line.
    pub fn with_comments(&self, range: Range<usize>) -> Range<usize> {
        let previous = self.before(range.start).map_or(range.start, |token| token.end);
        let above = self.trivia_in(previous..range.start).find(|trivia| self.starts_line(trivia.start));
        let next = self.after(range.end).map_or(usize::MAX, |token| token.start);
        let beside = self.trivia_in(range.end..next).next().filter(|trivia| !self.starts_line(trivia.start));
        above.map_or(range.start, |trivia| trivia.start)..beside.map_or(range.end, |trivia| trivia.end)
    }

    /// New text is written with `\n`, and gets the file's own line ends here.
    pub fn replace(&self, range: Range<usize>, text: impl AsRef<str>) -> Edit {
        let line_end = match self.text.find(['\n', '\r']).map(|at| &self.text[at..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) => &rest[..1],
            None => "\n",
        };
        Edit { anchor: self.anchor, range, text: plain_lines(text.as_ref()).replace('\n', line_end) }
    }

    pub fn insert(&self, at: usize, text: impl AsRef<str>) -> Edit {
        self.replace(at..at, text)
    }

    /// Deletes a range, and its lines too if they hold nothing else.
    pub fn delete(&self, range: Range<usize>) -> Edit {
        let rest = self.text[range.end..].trim_start_matches([' ', '\t']);
        let next_line = ["\r\n", "\n", "\r"].iter().find_map(|end| rest.strip_prefix(end));
        match next_line.filter(|_| self.starts_line(range.start)) {
            Some(next) => self.replace(self.line_start(range.start)..self.text.len() - next.len(), ""),
            None if next_line.is_some() => self.replace(self.text[..range.start].trim_end().len()..range.end, ""),
            None => self.replace(range.start..self.text.len() - rest.len(), ""),
        }
    }

    /// One edit that does the work of several.
    pub fn joined(&self, edits: &[Edit]) -> Option<Edit> {
        let start = edits.iter().map(|edit| edit.range.start).min()?;
        // It takes in a token more, so that an insertion at the end lies inside it.
        let end = self.after(edits.iter().map(|edit| edit.range.end).max()?)?.end;
        Some(self.replace(start..end, self.edited(start..end, edits)))
    }

    /// The text of a range after the edits that lie in it.
    pub fn edited(&self, range: Range<usize>, edits: &[Edit]) -> String {
        let mut edits: Vec<_> = edits.iter().filter(|edit| range.contains(&edit.range.start)).collect();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        edits.dedup();
        let (mut text, mut done) = (String::new(), range.start);
        for edit in edits {
            text += &self.text[done..edit.range.start.max(done)];
            text += &edit.text;
            done = edit.range.end.clamp(done, range.end);
        }
        plain_lines(&(text + &self.text[done..range.end]))
    }
}

pub(super) fn plain_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

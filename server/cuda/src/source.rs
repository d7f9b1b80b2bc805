//! One version of one file, and the items that outlive versions.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use memchr::memmem;
use rustc_hash::FxHashMap;
use warplens_base::{Anchor, Span};

use crate::lexer::{self, TokenKind, Tokens};
use crate::limits;
use crate::preprocess::{Directive, Expansion};
use crate::split::{Piece, Splitter};
use crate::syntax::LastTree;

/// Whether a text defines a kernel or a device function, or launches a kernel. It costs a few substring searches.
pub fn holds_gpu_code(text: &str) -> bool {
    const SIGNS: [&str; 10] = [
        "__global__",
        "__device__",
        "threadIdx",
        "hipThreadIdx_x",
        "<<<",
        "<< <",
        "hipLaunchKernel",
        "cudaLaunchKernel",
        "cudaLaunchCooperativeKernel",
        "hipLaunchCooperativeKernel",
    ];
    let signs: Vec<&str> =
        SIGNS.into_iter().filter(|sign| memmem::find(text.as_bytes(), sign.as_bytes()).is_some()).collect();
    let is_code = |token: &lexer::Token| matches!(token.kind, TokenKind::Identifier | TokenKind::Punctuation);
    !signs.is_empty()
        && lexer::tokens(text)
            .filter(is_code)
            .any(|token| signs.iter().any(|sign| text[token.start..].starts_with(sign)))
}

/// A top-level piece of a file, with all that has been worked out from its text.
pub(crate) struct Item {
    pub anchor: Anchor,
    pub text: Arc<str>,
    pub directives: Vec<(Range<usize>, Directive)>,
    /// One for each recent state of the macros that it uses.
    pub expansions: Mutex<Vec<Arc<Expansion>>>,
    /// Present in an item that was typed, whose parse starts from that of the version before.
    pub last_tree: Option<LastTree>,
}

impl Item {
    fn new(text: &str, piece: &Piece, anchor: Anchor, last_tree: Option<LastTree>) -> Arc<Item> {
        let (origin, text) = (piece.range.start, &text[piece.range.clone()]);
        let ranges = piece.directives.iter().map(|range| range.start - origin..range.end - origin);
        let directives = ranges.map(|range| (range.clone(), Directive::parse(text, range))).collect();
        Arc::new(Item { anchor, text: text.into(), directives, expansions: Mutex::default(), last_tree })
    }

    pub fn is_directive(&self) -> bool {
        self.directives.first().is_some_and(|(range, _)| range.start == 0)
    }

    /// It is code, and holds no conditional and no definition of a macro.
    fn is_plain(&self) -> bool {
        !self.is_directive() && self.directives.iter().all(|(_, directive)| matches!(directive, Directive::Unroll(_)))
    }
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub range: Range<usize>,
    pub item: Arc<Item>,
    /// These two are the item's. With them here, a walk over all entries need not fetch each item from memory.
    pub anchor: Anchor,
    pub is_plain: bool,
    looked_ahead: bool,
}

/// One version of one file, cut into top-level items.
pub struct Source {
    path: PathBuf,
    text: Arc<str>,
    pub(crate) entries: Vec<Entry>,
    last_tree: LastTree,
    offsets: OnceLock<FxHashMap<Anchor, usize>>,
    annotations: OnceLock<Vec<Annotation>>,
}

/// A comment that starts with `warplens:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The whole comment, in bytes of the file.
    pub range: Range<usize>,
    /// What follows `warplens:`, trimmed.
    pub text: String,
    /// Where the next token starts, if the comment has its line to itself. For one above a kernel, that is the start
    /// of the kernel's span.
    pub above: Option<usize>,
}

impl Source {
    /// The path identifies the file (`#pragma once`, static kernels), so spell it one way.
    pub fn new(path: PathBuf, text: Arc<str>) -> Arc<Source> {
        Source::with_anchors(path, text, Anchor::fresh)
    }

    pub(crate) fn with_anchors(path: PathBuf, text: Arc<str>, anchor: fn() -> Anchor) -> Arc<Source> {
        let readable = if text.len() > limits::FILE_BYTES { "" } else { &text };
        let entry = |piece: Piece| Entry::new(Item::new(readable, &piece, anchor(), None), piece);
        let entries = Splitter::new(readable, 0).take(limits::UNIT_ITEMS + 1).map(entry).collect();
        Source::assemble(path, text, entries, LastTree::default())
    }

    fn assemble(path: PathBuf, text: Arc<str>, entries: Vec<Entry>, last_tree: LastTree) -> Arc<Source> {
        Arc::new(Source { path, text, entries, last_tree, offsets: OnceLock::new(), annotations: OnceLock::new() })
    }

    /// The next version. Only the changed part is cut again; the other items keep their anchors and their parses.
    pub fn edited(&self, text: Arc<str>) -> Arc<Source> {
        if self.text.len().max(text.len()) > limits::FILE_BYTES || self.entries.len() > limits::UNIT_ITEMS {
            return Source::new(self.path.clone(), text);
        }
        let (prefix, suffix) = common_ends(self.text.as_bytes(), text.as_bytes());
        // Where an item ends depends on the two tokens after it, and each of those may be an item.
        let nearby = self.entries.partition_point(|entry| entry.range.end < prefix).saturating_sub(3);
        let kept = self.entries[..nearby].iter().position(|entry| entry.looked_ahead).unwrap_or(nearby);
        let (mut pieces, mut resumed) = (Vec::new(), self.entries.len());
        for piece in Splitter::new(&text, self.entries[..kept].last().map_or(0, |entry| entry.range.end)) {
            let rest = text.len() - piece.range.end;
            pieces.push(piece);
            if rest < suffix
                && let Ok(same) = self.entries.binary_search_by_key(&(self.text.len() - rest), |entry| entry.range.end)
            {
                resumed = same + 1;
                break;
            }
        }
        let mut unchanged: FxHashMap<&str, Vec<&Arc<Item>>> = FxHashMap::default();
        for entry in self.entries[kept..resumed].iter().rev() {
            unchanged.entry(&entry.item.text).or_default().push(&entry.item);
        }
        let mut entries = Vec::with_capacity(self.entries.len() + pieces.len());
        entries.extend_from_slice(&self.entries[..kept]);
        for piece in pieces {
            let known = unchanged.get_mut(&text[piece.range.clone()]).and_then(Vec::pop);
            let known = known.filter(|item| item.directives.len() == piece.directives.len()).cloned();
            let item = known.unwrap_or_else(|| Item::new(&text, &piece, Anchor::fresh(), Some(self.last_tree.clone())));
            entries.push(Entry::new(item, piece));
        }
        let moved = |offset: usize| offset + text.len() - self.text.len();
        let after = self.entries[resumed..].iter();
        entries.extend(
            after.map(|entry| Entry { range: moved(entry.range.start)..moved(entry.range.end), ..entry.clone() }),
        );
        Source::assemble(self.path.clone(), text.clone(), entries, self.last_tree.clone())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &Arc<str> {
        &self.text
    }

    /// Where an item starts in this version, if it is in it.
    pub fn offset_of(&self, anchor: Anchor) -> Option<usize> {
        let all = || self.entries.iter().map(|entry| (entry.anchor, entry.range.start)).collect();
        self.offsets.get_or_init(all).get(&anchor).copied()
    }

    /// An empty span at a byte of the file, if that lies in an item.
    pub fn span_at(&self, offset: usize) -> Option<Span> {
        let entry = self.entries[..self.entries.partition_point(|entry| entry.range.start <= offset)].last()?;
        let within = (offset - entry.range.start) as u32;
        (offset <= entry.range.end).then(|| Span::new(entry.anchor, within, within))
    }

    pub fn annotations(&self) -> &[Annotation] {
        self.annotations.get_or_init(|| {
            let (mut found, mut read_to) = (Vec::new(), 0);
            for sign in memmem::find_iter(self.text.as_bytes(), MARKER) {
                if sign < read_to {
                    continue;
                }
                let before = &self.entries[..self.entries.partition_point(|entry| entry.range.end <= sign)];
                let mut tokens =
                    Tokens::from_offset(&self.text, before.last().map_or(0, |entry| entry.range.end).max(read_to));
                let Some(token) = tokens.find(|token| token.end > sign) else { break };
                read_to = token.end;
                found.extend(self.annotation(token, tokens));
            }
            found
        })
    }

    fn annotation(&self, comment: lexer::Token, mut after: Tokens<'_>) -> Option<Annotation> {
        let inner = Some(&self.text[comment.range()]).filter(|_| comment.kind == TokenKind::Comment)?;
        let text = inner.trim_start_matches(['/', '*', '!']).trim_start().strip_prefix(MARKER)?;
        let next = comment.starts_line.then(|| after.find(|token| token.kind != TokenKind::Comment)).flatten();
        let text = text.trim_end_matches("*/").trim().to_owned();
        Some(Annotation { range: comment.range(), text, above: next.map(|token| token.start) })
    }
}

const MARKER: &str = "warplens:";

impl Entry {
    fn new(item: Arc<Item>, piece: Piece) -> Entry {
        let (anchor, is_plain) = (item.anchor, item.is_plain());
        Entry { range: piece.range, item, anchor, is_plain, looked_ahead: piece.looked_ahead }
    }
}

/// The lengths of the common start and of the common end, which do not overlap.
pub(crate) fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    const STRIDE: usize = 256;
    let alike = |(left, right): &(&[u8], &[u8])| left == right;
    let whole = STRIDE * old.chunks_exact(STRIDE).zip(new.chunks_exact(STRIDE)).take_while(alike).count();
    let prefix = whole + old[whole..].iter().zip(&new[whole..]).take_while(|(left, right)| left == right).count();
    let (old, new) = (&old[prefix..], &new[prefix..]);
    let whole = STRIDE * old.rchunks_exact(STRIDE).zip(new.rchunks_exact(STRIDE)).take_while(alike).count();
    let rest = old[..old.len() - whole].iter().rev().zip(new[..new.len() - whole].iter().rev());
    (prefix, whole + rest.take_while(|(left, right)| left == right).count())
}

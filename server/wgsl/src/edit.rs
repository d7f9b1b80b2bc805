//! The edits that fixes make, as ranges of the file with their new text. An error is the reason for refusing.

use std::ops::Range;

use warplens_base::Span;
use warplens_ir::Storage;

use crate::tokens::{Token, closing, extent, indentation, tokens};
use crate::{Shader, items, statements};

type Edits = Result<Vec<(Range<usize>, String)>, String>;

/// WebGPU's default `maxComputeWorkgroupStorageSize`.
const WORKGROUP_BYTES: u64 = 16384;
const CHANGED: &str = "the code has changed";

impl Shader {
    /// Puts a statement before or after the one in which a span starts.
    pub fn insert_statement(&self, beside: Span, is_after: bool, statement: &str) -> Edits {
        let (start, all) = (self.range(beside).ok_or(CHANGED)?.start, tokens(&self.text));
        let function = items::split(&all).into_iter().find(|item| extent(item.tokens).contains(&start));
        let own = statements::around(function.ok_or(CHANGED)?.tokens, start).pop().ok_or(CHANGED)?;
        let indent = indentation(&self.text, own.start);
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let is_first = self.text[..own.start - indent.len()].ends_with(['\n', '\r']);
        let gap = if is_first { format!("{line_end}{indent}") } else { " ".into() };
        if !is_after {
            return Ok(vec![(own.start..own.start, format!("{statement}{gap}"))]);
        }
        // A comment after the statement stays with it.
        let rest = self.text[own.end..].split(['\n', '\r']).next().unwrap_or_default();
        let at = own.end + if is_first && rest.trim_start().starts_with("//") { rest.len() } else { 0 };
        Ok(vec![(at..at, format!("{gap}{statement}"))])
    }

    /// Lengthens the rows of a workgroup array. A flat one gets the padding after every `pitch` elements.
    pub fn pad(&self, declared: Span, pitch: Option<u64>, padding: u64, added_bytes: u64) -> Edits {
        let (name, all) = (self.range(declared).ok_or(CHANGED)?, tokens(&self.text));
        let at = all.iter().position(|token| token.range() == name).ok_or(CHANGED)?;
        let (name, ty) = (all[at].text, all[at + 1..].split(|token| token.text == ";").next().unwrap_or_default());
        let rank = ty.iter().filter(|token| token.text == "array").count();
        let length = innermost_length(ty).ok_or_else(|| format!("the sizes of `{name}` come from an alias"))?;
        self.require_room(declared, added_bytes)?;

        let mut edits = Vec::new();
        for own in (1..all.len()).filter(|&own| own != at && all[own].text == name && all[own - 1].text != ".") {
            let mut subscript = own..own;
            for _ in 0..rank {
                let open = Some(subscript.end + 1).filter(|&open| all.get(open).is_some_and(|next| next.text == "["));
                let whole = open.and_then(|open| Some(open + 1..closing(&all, open)?));
                subscript = whole.ok_or_else(|| format!("`{name}` is also used whole, or by rows"))?;
            }
            let (Some(pitch), index) = (pitch, &all[subscript]) else { continue };
            let is_call =
                |pair: &[Token]| pair[0].is_word() && pair[1].text == "(" && !matches!(pair[0].text, "u32" | "i32");
            if index.windows(2).any(is_call) || index.iter().any(|token| token.text == "[") {
                return Err(format!("an index of `{name}` would be computed twice"));
            }
            let (index_text, scale) =
                (self.operand(index), if padding > 1 { format!(" * {padding}") } else { String::new() });
            edits.push((extent(index), format!("{index_text} + {index_text} / {pitch}{scale}")));
        }
        let old = self.operand(length);
        let added = pitch.map_or(padding.to_string(), |pitch| format!("{old} / {pitch} * {padding}"));
        edits.push((extent(length), format!("{old} + {}", added.trim_end_matches(" * 1"))));
        Ok(edits)
    }

    /// Other entry points may use the array too.
    fn require_room(&self, declared: Span, added_bytes: u64) -> Result<(), String> {
        for kernel in self.entry_points.iter().map(|entry| &entry.kernel) {
            let arrays = || kernel.program.variables.iter().filter(|variable| variable.storage == Storage::Shared);
            let bytes: u64 = arrays().map(|array| array.ty.size().unwrap_or(0).next_multiple_of(16)).sum();
            let would_pass = bytes <= WORKGROUP_BYTES && bytes + added_bytes > WORKGROUP_BYTES;
            if would_pass && arrays().any(|array| array.span == declared) {
                return Err(format!("`{}` would pass WebGPU's default limit on workgroup memory", kernel.name));
            }
        }
        Ok(())
    }

    /// The text, in parentheses unless it is a name or a number.
    fn operand(&self, tokens: &[Token]) -> String {
        let text = &self.text[extent(tokens)];
        if tokens.iter().all(|token| token.is_word() || token.text == ".") { text.into() } else { format!("({text})") }
    }
}

/// The `N` of the last `array<T, N>` in a type.
fn innermost_length<'a>(ty: &'a [Token<'a>]) -> Option<&'a [Token<'a>]> {
    let inner = &ty[ty.iter().rposition(|token| token.text == "array")? + 2..];
    let length = &inner[inner.iter().position(|token| token.text == ",")? + 1..];
    let mut depth = 0;
    let end = length.iter().position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && matches!(token.text, ">" | ",")
    });
    Some(&length[..end?])
}

//! Cuts a module into its top-level statements. Each is parsed by itself, so an open bracket costs only its own.

use std::ops::Range;

/// A line that starts with one of these begins an item even inside a bracket.
const OPENERS: [&str; 5] = ["def ", "class ", "@", "import ", "from "];
const CONTINUATIONS: [&str; 4] = ["else", "elif", "except", "finally"];

/// Each from its first token to the end of its last line of code.
pub(crate) fn split(text: &str) -> Vec<Range<usize>> {
    let (bytes, mut items) = (text.as_bytes(), Vec::<Range<usize>>::new());
    let (mut at, mut depth, mut is_decorated, mut is_line_start) = (0, 0u32, false, true);
    if text.starts_with('\u{feff}') {
        at = '\u{feff}'.len_utf8();
    }
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        let is_code = !byte.is_ascii_whitespace() && byte != b'#';
        if is_code && (is_line_start || items.is_empty()) {
            let word = &rest[..rest.iter().take_while(|next| next.is_ascii_alphanumeric() || **next == b'_').count()];
            let opens = OPENERS.iter().any(|opener| rest.starts_with(opener.as_bytes()));
            if opens || depth == 0 && !CONTINUATIONS.iter().any(|own| own.as_bytes() == word) || items.is_empty() {
                items.extend((!is_decorated).then_some(at..at));
                (depth, is_decorated) = (0, byte == b'@');
            }
        }
        at += match byte {
            b'#' => rest.iter().take_while(|next| !matches!(next, b'\n' | b'\r')).count(),
            b'"' | b'\'' => string(rest),
            b'\\' if rest.starts_with(b"\\\r\n") => 3,
            b'\\' if rest.starts_with(b"\\\n") => 2,
            _ => 1,
        };
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_line_start = matches!(byte, b'\n' | b'\r');
        if let Some(last) = items.last_mut().filter(|_| is_code) {
            last.end = at;
        }
    }
    items
}

/// The length of a string. One that is not closed ends with its line.
fn string(text: &[u8]) -> usize {
    let quotes = if text.starts_with(&[text[0]; 3]) { &text[..3] } else { &text[..1] };
    let mut at = quotes.len();
    while let Some(&byte) = text.get(at) {
        if text[at..].starts_with(quotes) {
            return at + quotes.len();
        } else if byte == b'\n' && quotes.len() == 1 {
            break;
        }
        at += if text[at..].starts_with(b"\\\r\n") { 3 } else { 1 + usize::from(byte == b'\\') };
    }
    text.iter().take_while(|next| !matches!(next, b'\n' | b'\r')).count()
}

#[test]
fn items_survive_strings_brackets_and_decorators() {
    let items = ["a = '''\nb\n'''", "if a:\n  c(\n1)\nelse:\n  d(", "@e\n\ndef f():\n  pass", "g = 1"];
    let text = items.join("  # note\n");
    assert_eq!(split(&text).into_iter().map(|range| &text[range]).collect::<Vec<_>>(), items);
}

//! Splits PTX into words, strings and punctuation, and reads its numbers.

use crate::module::{Bytes, Operand};

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    /// Empty at the end of the file. A word keeps its dots: `ld.global.L1::no_allocate.f32`, `%tid.x`, `.reg`.
    pub text: &'a str,
    pub start: u32,
    pub line: u32,
}

impl Token<'_> {
    pub fn bytes(&self) -> Bytes {
        self.start..self.start + self.text.len() as u32
    }

    /// A name of any kind, or an opcode.
    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c))
    }

    pub fn is_directive(&self) -> bool {
        self.text.starts_with('.')
    }
}

/// The last token is the end of the file. A comment that is never closed is the token `/*`.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut at, mut line) = (Vec::new(), 0, 1);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let end_of_line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let (length, kept) = match first {
            _ if first.is_whitespace() || matches!(first, '\u{feff}' | '\0') => (first.len_utf8(), 0),
            '#' => (end_of_line(), 0),
            '/' if rest.starts_with("//") => (end_of_line(), 0),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or((rest.len(), 2), |end| (end + 4, 0)),
            _ => {
                let length = token_length(rest, first);
                (length, length)
            }
        };
        if kept > 0 {
            tokens.push(Token { text: &rest[..kept], start: at as u32, line });
        } else {
            let ends_line =
                |&at: &usize| matches!(text.as_bytes()[at..], [b'\n', ..] | [b'\r'] | [b'\r', ..=9 | 11.., ..]);
            line += (at..at + length).filter(ends_line).count() as u32;
        }
        at += length;
    }
    let (start, line) = tokens.last().map_or((0, 1), |last| (last.bytes().end, last.line));
    tokens.push(Token { text: "", start, line });
    tokens
}

fn token_length(rest: &str, first: char) -> usize {
    if first == '"' {
        let end = rest[1..].find(['"', '\n', '\r']).map_or(rest.len(), |end| end + 1);
        return end + usize::from(rest[end..].starts_with('"'));
    }
    let bytes = rest.as_bytes();
    let mut length = 0;
    loop {
        length += match bytes[length..] {
            [b':', b':', ..] if length > 0 => 2,
            [b'e' | b'E', b'+' | b'-', ..] if first.is_ascii_digit() && bytes[..length].contains(&b'.') => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$.".contains(&byte) => 1,
            [b'%', ..] if length == 0 => 1,
            _ => return length.max(first.len_utf8()),
        };
    }
}

pub(super) fn number(word: &str) -> Option<Operand> {
    let digits = |text: &str, radix| u64::from_str_radix(text.trim_end_matches(['U', 'u']), radix).ok();
    let (prefix, rest) = word.split_at_checked(2).unwrap_or_default();
    Some(match prefix {
        "0f" | "0F" => Operand::Float(f32::from_bits(digits(rest, 16)?.try_into().ok()?).into()),
        "0d" | "0D" => Operand::Float(f64::from_bits(digits(rest, 16)?)),
        "0x" | "0X" => Operand::Int(digits(rest, 16)? as i64),
        "0b" | "0B" => Operand::Int(digits(rest, 2)? as i64),
        _ if word.contains(['.', 'e', 'E']) => Operand::Float(word.parse().ok()?),
        _ => Operand::Int(digits(word, if word.starts_with('0') { 8 } else { 10 })? as i64),
    })
}

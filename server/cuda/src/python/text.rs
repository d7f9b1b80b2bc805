//! Text that is put together from Python strings, and remembers where each piece stood.

use std::ops::Range;

use crate::limits;

/// How the string that a piece stands in is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quoting {
    pub quote: char,
    pub triple: bool,
    pub raw: bool,
    /// It is an f-string or goes through `format`, so a brace is written twice.
    pub doubles_braces: bool,
    /// It goes through `%`.
    pub doubles_percent: bool,
    /// Where the string starts in the Python file, which tells it from its neighbours.
    pub origin: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub text: Range<usize>,
    /// As long as `text` where that is a copy. Otherwise it is an escape or a hole, which maps only as a whole.
    pub python: Range<usize>,
    /// Absent for a hole, which cannot be edited.
    pub quoting: Option<Quoting>,
}

impl Piece {
    pub fn is_copy(&self) -> bool {
        self.quoting.is_some() && self.text.len() == self.python.len()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub text: String,
    pub pieces: Vec<Piece>,
}

impl Text {
    pub fn hole(text: &str, python: Range<usize>) -> Text {
        let mut hole = Text::default();
        hole.push(text, python, None);
        hole
    }

    pub fn push(&mut self, text: &str, python: Range<usize>, quoting: Option<Quoting>) {
        if !text.is_empty() && self.text.len() + text.len() <= limits::EMBEDDED_BYTES {
            self.pieces.push(Piece { text: self.text.len()..self.text.len() + text.len(), python, quoting });
            self.text.push_str(text);
        }
    }

    pub fn append(&mut self, other: &Text) {
        self.append_part(other, 0..other.text.len());
    }

    pub fn append_part(&mut self, other: &Text, range: Range<usize>) {
        let first = other.pieces.partition_point(|piece| piece.text.end <= range.start);
        for piece in other.pieces[first..].iter().take_while(|piece| piece.text.start < range.end) {
            let part = piece.text.start.max(range.start)..piece.text.end.min(range.end);
            let start = piece.python.start + (part.start - piece.text.start);
            let python = if piece.is_copy() { start..start + part.len() } else { piece.python.clone() };
            self.push(&other.text[part], python, piece.quoting);
        }
    }

    /// Adds the inside of a string literal, with its escapes decoded.
    pub fn decode(&mut self, file: &str, range: Range<usize>, quoting: Quoting) {
        let (mut copied, mut at) = (range.start, range.start);
        while at < range.end {
            let rest = &file.as_bytes()[at..range.end];
            let (meaning, length) = match rest {
                [b'{', b'{', ..] if quoting.doubles_braces => ("{", 2),
                [b'}', b'}', ..] if quoting.doubles_braces => ("}", 2),
                [b'\\', b'\r', b'\n', ..] if !quoting.raw => ("", 3),
                [b'\\', escaped, ..]
                    if !quoting.raw
                        && let Some(meaning) = escape(*escaped) =>
                {
                    (meaning, 2)
                }
                _ => {
                    at += 1;
                    continue;
                }
            };
            self.push(&file[copied..at], copied..at, Some(quoting));
            self.push(meaning, at..at + length, Some(quoting));
            at += length;
            copied = at;
        }
        self.push(&file[copied..range.end], copied..range.end, Some(quoting));
    }

    /// The bytes of the Python file that a range came from.
    pub fn to_python(&self, range: Range<usize>) -> Range<usize> {
        let holding = |offset: usize| self.pieces.get(self.pieces.partition_point(|piece| piece.text.end <= offset));
        let Some(first) = holding(range.start) else {
            let end = self.pieces.last().map_or(0, |last| last.python.end);
            return end..end;
        };
        let start = first.python.start + if first.is_copy() { range.start - first.text.start } else { 0 };
        let end = match holding(range.end.saturating_sub(1)).or(self.pieces.last()).filter(|_| !range.is_empty()) {
            Some(last) if last.is_copy() => last.python.start + range.end.min(last.text.end) - last.text.start,
            Some(last) => last.python.end,
            None => start,
        };
        // The pieces of one source may stand in any order.
        start..if end < start { first.python.end } else { end }
    }
}

fn escape(letter: u8) -> Option<&'static str> {
    Some(match letter {
        b'\n' | b'\r' => "",
        b'n' => "\n",
        b't' => "\t",
        b'r' => "\r",
        b'\\' => "\\",
        b'"' => "\"",
        b'\'' => "'",
        _ => return None,
    })
}

impl Quoting {
    /// Some text as this string must spell it, if it can.
    pub fn spell(self, text: &str) -> Option<String> {
        let mut out = String::new();
        for character in text.chars() {
            match character {
                '{' | '}' if self.doubles_braces => out.extend([character; 2]),
                '%' if self.doubles_percent => out.push_str("%%"),
                '\\' if !self.raw => out.push_str("\\\\"),
                '\n' | '\r' if self.triple => out.push(character),
                '\n' | '\r' if self.raw => return None,
                '\n' => out.push_str("\\n"),
                '\r' => {}
                _ if character == self.quote && self.raw => return None,
                _ if character == self.quote => out.extend(['\\', character]),
                _ => out.push(character),
            }
        }
        Some(out)
    }
}

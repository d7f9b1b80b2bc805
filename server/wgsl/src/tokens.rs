//! Words and single marks, which is enough to find items and statements.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_word_character)
    }

    /// A whole line for a preprocessor, such as Bevy's `#import`.
    pub fn is_preprocessor_line(&self) -> bool {
        self.text.starts_with('#')
    }
}

fn is_word_character(character: char) -> bool {
    character == '_' || character.is_alphanumeric()
}

/// Comments are left out. One that is never closed gives a `/`, so that the error stands there.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut all, mut at, mut may_close) = (Vec::with_capacity(text.len() / 4), 0, true);
    while let Some(&byte) = text.as_bytes().get(at) {
        // Every keystroke comes through here, and nearly all of a shader is ASCII.
        if byte.is_ascii_whitespace() {
            at += 1;
            continue;
        }
        let rest = &text[at..];
        let first = if byte.is_ascii() { byte.into() } else { rest.chars().next().unwrap_or(' ') };
        let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
        let (length, kept) = match first {
            _ if first.is_whitespace() || first == '\u{feff}' => (first.len_utf8(), 0),
            '/' if rest.starts_with("//") => (line(), 0),
            '/' if rest.starts_with("/*") => {
                let length = may_close.then(|| block_comment(rest.as_bytes())).flatten();
                may_close = length.is_some();
                length.map_or((2, 1), |length| (length, 0))
            }
            '#' if !rest.starts_with("#{") => (line(), line()),
            _ if is_word_character(first) => {
                let ascii = rest.bytes().take_while(|next| next.is_ascii_alphanumeric() || *next == b'_').count();
                let length = match rest.as_bytes().get(ascii) {
                    Some(0x80..) => rest.find(|next| !is_word_character(next)).unwrap_or(rest.len()),
                    _ => ascii,
                };
                (length, length)
            }
            _ => (first.len_utf8(), first.len_utf8()),
        };
        all.extend((kept > 0).then(|| Token { text: &rest[..kept], start: at }));
        at += length;
    }
    all
}

/// Block comments nest.
fn block_comment(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

/// The position of the bracket that closes the one at `open`.
pub(crate) fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let opener = tokens.get(open)?.text;
    let closer = ["()", "[]", "{}", "<>"].iter().find_map(|pair| pair.strip_prefix(opener))?;
    let mut depth = 0;
    (open..tokens.len()).find(|&at| {
        depth += i32::from(tokens[at].text == opener) - i32::from(tokens[at].text == closer);
        depth == 0
    })
}

/// The bytes from the first token to the last.
pub(crate) fn extent(tokens: &[Token]) -> Range<usize> {
    tokens.first().map_or(0, |first| first.start)..tokens.last().map_or(0, Token::end)
}

/// The white space that begins the line of an offset.
pub(crate) fn indentation(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)..at];
    &line[..line.len() - line.trim_start().len()]
}

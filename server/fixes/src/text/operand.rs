//! Puts parentheses around text only where the expression that it joins needs them.

use warplens_cuda::{Token, TokenKind, tokens};

use super::Code;

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Choice,
    Or,
    And,
    Comparison,
    Shift,
    Sum,
    Product,
    Prefix,
    Primary,
}

/// Macros that are defined through more macros than this are taken to need parentheses.
const MACRO_DEPTH: u32 = 6;

impl Code<'_> {
    /// The text, in parentheses if it binds more loosely than `needed`.
    pub fn operand(&self, text: &str, needed: Binding) -> String {
        if self.binding(text, MACRO_DEPTH) < needed { format!("({text})") } else { text.to_owned() }
    }

    fn binding(&self, text: &str, patience: u32) -> Binding {
        let (mut loosest, mut depth, mut after_value) = (Binding::Primary, 0, false);
        for token in tokens(text).filter(|token| token.kind != TokenKind::Comment) {
            let word = &text[token.range()];
            depth -= i32::from(matches!(word, ")" | "]" | "}"));
            if depth == 0 {
                let is_cast = after_value && token.kind != TokenKind::Punctuation;
                let own = if is_cast { Binding::Prefix } else { operator(word, after_value) };
                loosest = loosest.min(own).min(self.macro_binding(&token, word, patience));
            }
            depth += i32::from(matches!(word, "(" | "[" | "{"));
            after_value = token.kind != TokenKind::Punctuation || matches!(word, ")" | "]" | "}");
        }
        loosest
    }

    /// `#define N 1 << 5` binds as its body does.
    fn macro_binding(&self, token: &Token, name: &str, patience: u32) -> Binding {
        if token.kind != TokenKind::Identifier || !self.view.declares(name) {
            return Binding::Primary;
        }
        let Some(patience) = patience.checked_sub(1) else { return Binding::Choice };
        let files = self.view.files();
        let bodies = files.iter().flat_map(|text| definitions(text, name));
        bodies.map(|body| self.binding(body, patience)).min().unwrap_or(Binding::Primary)
    }
}

fn operator(word: &str, after_value: bool) -> Binding {
    match word {
        "+" | "-" | "*" | "&" if !after_value => Binding::Prefix,
        "!" | "~" => Binding::Prefix,
        "*" | "/" | "%" => Binding::Product,
        "+" | "-" => Binding::Sum,
        "<<" | ">>" => Binding::Shift,
        "<" | ">" | "<=" | ">=" | "==" | "!=" | "&" | "|" | "^" => Binding::Comparison,
        "&&" => Binding::And,
        "||" => Binding::Or,
        "?" | "," => Binding::Choice,
        _ if word.ends_with('=') => Binding::Choice,
        _ => Binding::Primary,
    }
}

/// The body of each `#define` of a name in a text.
fn definitions<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = &'t str> {
    text.match_indices(name).filter_map(move |(at, _)| {
        let rest = &text[at + name.len()..];
        let is_whole = !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        if !is_whole || !text[..at].ends_with([' ', '\t']) || !text[..at].trim_end().ends_with("define") {
            return None;
        }
        let end = tokens(rest).find(|token| token.starts_line && rest[..token.start].contains(['\n', '\r']));
        let line = &rest[..end.map_or(rest.len(), |token| token.start)];
        Some(if line.starts_with('(') { line.split_once(')')?.1 } else { line })
    })
}

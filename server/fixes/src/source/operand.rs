//! Puts parentheses around text only where the expression that it joins needs them.

use std::collections::HashSet;
use std::ops::Range;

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

    fn binding(&self, text: &str, depth_left: u32) -> Binding {
        let (mut loosest, mut depth, mut after_value) = (Binding::Primary, 0, false);
        for token in tokens(text).filter(|token| token.kind != TokenKind::Comment) {
            let word = &text[token.range()];
            depth -= i32::from(matches!(word, ")" | "]" | "}"));
            if depth == 0 {
                let is_cast = after_value && token.kind != TokenKind::Punctuation;
                let own = if is_cast { Binding::Prefix } else { operator(word, after_value) };
                loosest = loosest.min(own).min(self.macro_binding(&token, word, depth_left));
            }
            depth += i32::from(matches!(word, "(" | "[" | "{"));
            after_value = token.kind != TokenKind::Punctuation || matches!(word, ")" | "]" | "}");
        }
        loosest
    }

    /// The words in the body of each macro that a range uses, directly or through others, without its parameters.
    pub fn macro_words(&self, range: Range<usize>) -> Vec<Vec<String>> {
        let mut pending: Vec<String> = self.names_in(range).map(|token| self.word(token).to_owned()).collect();
        let (mut seen, mut bodies, files) = (HashSet::new(), Vec::new(), self.view.files());
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) || !self.view.declares(&name) {
                continue;
            }
            for (parameters, body) in files.iter().flat_map(|text| definitions(text, &name)) {
                let is_parameter = |word: &&str| tokens(parameters).any(|own| parameters[own.range()] == **word);
                let words = tokens(body).filter(|token| token.kind != TokenKind::Comment);
                let words = words.map(|token| &body[token.range()]);
                let words = words.filter(|word| *word == "," || !is_parameter(word));
                let words: Vec<String> = words.map(str::to_owned).collect();
                pending.extend(words.iter().cloned());
                bodies.push(words);
            }
        }
        bodies
    }

    /// The use of a macro with parameters, expanded by one level and on one line. Nothing unless all of the macro's
    /// definitions agree, and only put their arguments in place.
    pub fn expansion(&self, used: Range<usize>) -> Option<String> {
        let (name, files) = (self.after(used.start)?, self.view.files());
        let (arguments, _) = self.bracketed(self.after(name.end)?.start, ",").filter(|own| own.1 == used.end)?;
        let expand = |(parameters, body): (&str, &str)| {
            let parameters: Vec<&str> = parameters.split(',').map(str::trim).collect();
            let all: Vec<Token> = tokens(body).filter(|token| token.kind != TokenKind::Comment).collect();
            let word = |at: usize| all.get(at).map_or("", |token| &body[token.range()]);
            let argument = |at: usize| {
                Some(self.slice(arguments.get(parameters.iter().position(|own| *own == word(at))?)?.clone()))
            };
            // Parentheses that protect an argument which needs none.
            let is_wrapped = |at: usize| {
                at > 1
                    && (word(at - 1), word(at + 1)) == ("(", ")")
                    && matches!(word(at - 2), "<" | "<=" | "=" | "+=")
                    && argument(at).is_some_and(|text| self.binding(text, MACRO_DEPTH) == Binding::Primary)
            };
            let mut text = String::new();
            for at in 0..all.len() {
                text += if at > 0 && all[at - 1].end < all[at].start { " " } else { "" };
                if !is_wrapped(at + 1) && !at.checked_sub(1).is_some_and(is_wrapped) {
                    text += argument(at).unwrap_or(word(at));
                }
            }
            (parameters.len() == arguments.len() && !body.contains('#') && !body.contains("__VA_")).then_some(text)
        };
        let mut all = files.iter().flat_map(|text| definitions(text, self.word(name))).map(expand);
        all.next()?.filter(|first| all.all(|other| other.as_ref() == Some(first)))
    }

    /// Whether a macro in a range stands for several arguments, as `#define SHAPE 32, 8` does.
    pub fn hides_comma(&self, range: Range<usize>) -> bool {
        self.macro_words(range).iter().any(|words| {
            let mut depth = 0;
            words.iter().any(|word| {
                depth += i32::from(matches!(&**word, "(" | "[" | "{")) - i32::from(matches!(&**word, ")" | "]" | "}"));
                depth == 0 && matches!(&**word, "," | "__VA_ARGS__")
            })
        })
    }

    /// `#define N 1 << 5` binds as its body does.
    fn macro_binding(&self, token: &Token, name: &str, depth_left: u32) -> Binding {
        if token.kind != TokenKind::Identifier || !self.view.declares(name) {
            return Binding::Primary;
        }
        let Some(depth_left) = depth_left.checked_sub(1) else { return Binding::Choice };
        let files = self.view.files();
        let bodies = files.iter().flat_map(|text| definitions(text, name));
        bodies.map(|(_, body)| self.binding(body, depth_left)).min().unwrap_or(Binding::Primary)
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

/// The parameters and the body of each `#define` of a name in a text.
fn definitions<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = (&'t str, &'t str)> {
    text.match_indices(name).filter_map(move |(at, _)| {
        let rest = &text[at + name.len()..];
        let is_whole = !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        if !is_whole || !text[..at].ends_with([' ', '\t']) || !text[..at].trim_end().ends_with("define") {
            return None;
        }
        let end = tokens(rest).find(|token| token.starts_line && rest[..token.start].contains(['\n', '\r']));
        let line = &rest[..end.map_or(rest.len(), |token| token.start)];
        line.strip_prefix('(').map_or(Some(("", line)), |rest| rest.split_once(')'))
    })
}

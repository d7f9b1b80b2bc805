//! Copies an expression's text with some of its names and built-in indices replaced.

use std::ops::Range;

use warplens_cuda::{TokenKind, tokens};

use super::{Binding, Code};

/// A placeholder for a substituted 0, so that `+ 0 * width` can be found and dropped.
const ZERO: &str = "__zero";

/// Pairs of a name, such as `row` or `threadIdx.x`, and the text that takes its place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Substitution(Vec<(String, String)>);

impl Substitution {
    pub fn with(mut self, name: impl ToString, text: impl ToString) -> Substitution {
        self.0.push((name.to_string(), text.to_string()));
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|pair| pair.0 == name).map(|pair| &*pair.1)
    }

    pub fn apply(&self, code: &Code, range: Range<usize>) -> String {
        let mut edits = Vec::new();
        for token in code.names_in(range.clone()) {
            let member = match code.tokens_in(token.end..range.end) {
                [dot, member, ..] if code.word(dot) == "." => Some(member),
                _ => None,
            };
            let dotted = member.and_then(|member| {
                Some((member.end, self.get(&format!("{}.{}", code.word(token), code.word(member)))?))
            });
            let Some((end, text)) = dotted.or_else(|| Some((token.end, self.get(code.word(token))?))) else { continue };
            let around = [code.word_before(token.start), code.word_after(end)];
            let in_sum = matches!(around, ["+" | "=" | "[" | "(", "+" | "-" | ";" | "]" | ")"] | ["=", ","]);
            let is_loose = in_sum && code.macro_around(&token.range()).is_none();
            let needed = if is_loose { Binding::Sum } else { Binding::Prefix };
            edits.push(
                code.replace(token.start..end, if text == "0" { ZERO.into() } else { code.operand(text, needed) }),
            );
        }
        let mut text = code.edited(range, &edits);
        while let Some(term) = zero_term(&text) {
            text.replace_range(term, "");
        }
        text.replace(ZERO, "0")
    }
}

/// A term such as `0` or `0 * width` in a sum, with its `+`.
fn zero_term(text: &str) -> Option<Range<usize>> {
    let all: Vec<_> = tokens(text).collect();
    let word = |at: usize| all.get(at).map_or("", |token| &text[token.range()]);
    let in_product = |at: usize| {
        all.get(at).is_some_and(|token| token.kind != TokenKind::Punctuation || matches!(word(at), "*" | "."))
    };
    (0..all.len()).filter(|&at| word(at) == ZERO).find_map(|at| {
        let first = (0..at).rev().take_while(|&at| in_product(at)).last().unwrap_or(at);
        let last = (at..).take_while(|&at| in_product(at)).last()?;
        match (first.checked_sub(1).map_or("", word), word(last + 1)) {
            ("+", "" | "+" | "-" | ")" | "]" | "," | "<" | "<=" | ">" | ">=") => {
                Some(all[first.checked_sub(2)?].end..all[last].end)
            }
            ("" | "(" | "[", "+") if word(first) != "*" => Some(all[first].start..all.get(last + 2)?.start),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_term_is_dropped() {
        let idle = |text: &str| {
            let text = text.replace('Z', ZERO);
            zero_term(&text).map(|term| text[term].replace(ZERO, "Z"))
        };
        assert_eq!(idle("a[i + Z * width]").as_deref(), Some(" + Z * width"));
        assert_eq!(idle("Z + blockIdx.x * 8").as_deref(), Some("Z + "));
        assert_eq!(idle("i + Z % 4"), None);
        assert_eq!(idle("i + n / Z"), None);
        assert_eq!(idle("Z - i"), None);
    }
}

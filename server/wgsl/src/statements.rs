//! Finds the statements of a function from its tokens alone, so also where they are malformed.

use std::ops::Range;

use crate::limits;
use crate::tokens::{Token, closing, extent, indentation};

/// The bytes of the statements that hold an offset, outermost first. An offset between two belongs to the earlier.
pub(crate) fn around(function: &[Token], offset: usize) -> Vec<Range<usize>> {
    let (mut path, mut holder) = (Vec::new(), function);
    while let Some(mut rest) = block_around(holder, offset) {
        holder = &[];
        while rest.first().is_some_and(|first| first.start <= offset) {
            (holder, rest) = rest.split_at(length(rest));
        }
        path.extend((!holder.is_empty()).then(|| extent(holder)));
    }
    path
}

/// What stands between the outermost braces around an offset.
fn block_around<'a>(tokens: &'a [Token<'a>], offset: usize) -> Option<&'a [Token<'a>]> {
    let mut from = 0;
    loop {
        let open = (from..tokens.len()).find(|&at| tokens[at].text == "{").filter(|&at| tokens[at].start < offset)?;
        from = closing(tokens, open)?;
        if offset <= tokens[from].start {
            return Some(&tokens[open + 1..from]);
        }
    }
}

/// The number of tokens in the first statement.
fn length(tokens: &[Token]) -> usize {
    let (mut at, mut semicolons) = (0, if tokens[0].text == "for" { 3 } else { 1 });
    if tokens[0].is_preprocessor_line() {
        return 1;
    }
    while let Some(token) = tokens.get(at) {
        semicolons -= i32::from(token.text == ";");
        let has_block = token.text == "{";
        at = if has_block { closing(tokens, at).map_or(tokens.len(), |end| end + 1) } else { at + 1 };
        if semicolons == 0 || has_block && tokens.get(at).is_none_or(|next| next.text != "else") {
            break;
        }
    }
    at
}

/// The positions of the braces that are never closed. Indentation tells which they are.
pub(crate) fn unclosed_braces(text: &str, tokens: &[Token]) -> Vec<usize> {
    let count = |mark| tokens.iter().filter(|token| token.text == mark).count();
    let missing = count("{").saturating_sub(count("}"));
    let (mut open, mut unclosed) = (Vec::new(), Vec::new());
    let depth = |at: usize| indentation(text, tokens[at].start).len();
    for (at, token) in tokens.iter().enumerate().filter(|_| missing > 0) {
        if token.text == "{" {
            open.push(at);
        } else if token.text == "}" {
            while let Some(inner) = open.pop().filter(|&inner| unclosed.len() < missing && depth(inner) > depth(at)) {
                unclosed.push(inner);
            }
        }
    }
    unclosed.extend(open);
    unclosed
}

/// The first token at which the code is too deep for naga, and the limit that it passes.
pub(crate) fn too_deep<'a>(tokens: &[Token<'a>]) -> Option<(Token<'a>, String)> {
    // For each open bracket, the length of the chain that it stands in.
    let (mut outer, mut chain, mut arms) = (Vec::new(), 0, 0);
    tokens.iter().find_map(|token| {
        match token.text {
            "(" | "[" | "{" => outer.push(chain),
            ")" | "]" | "}" => chain = outer.pop().unwrap_or(0),
            "," | ";" => chain = outer.last().copied().unwrap_or(0),
            "else" => arms += 1,
            _ => chain += 1,
        }
        if token.text == "}" {
            chain = outer.last().copied().unwrap_or(0);
        }
        let limit = match () {
            () if outer.len() > limits::NESTING => format!("{} nested brackets", limits::NESTING),
            () if chain > limits::CHAIN => format!("{} tokens in one chain of operators", limits::CHAIN),
            () if arms > limits::CHAIN => format!("{} `else` arms in one function", limits::CHAIN),
            () => return None,
        };
        Some((*token, limit))
    })
}

#[test]
fn statements_nest_and_an_unfinished_one_ends_at_its_block() {
    let text = "fn f() { for (;;) { if a { b(); } else { c = } } d(); }";
    let (tokens, at) = (crate::tokens::tokens(text), text.find("} } d").unwrap());
    let path: Vec<_> = around(&tokens, at).into_iter().map(|range| &text[range]).collect();
    assert_eq!(path, ["for (;;) { if a { b(); } else { c = } }", "if a { b(); } else { c = }", "c ="]);
}

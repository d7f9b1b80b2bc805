//! Cuts a module into its declarations, so that an unfinished one costs no other.

use crate::tokens::{Token, closing};

/// These never stand inside a declaration.
const OUTERMOST_ATTRIBUTES: [&str; 8] =
    ["compute", "vertex", "fragment", "workgroup_size", "group", "binding", "id", "must_use"];
const MODULE_SPACES: [&str; 4] = ["workgroup", "storage", "uniform", "private"];

#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    /// Never empty.
    pub tokens: &'a [Token<'a>],
    /// The position of the first token after its attributes.
    keyword: usize,
}

impl<'a> Item<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Item<'a> {
        Item { tokens, keyword: past_attributes(tokens) }
    }

    pub fn keyword(&self) -> &'a str {
        self.tokens.get(self.keyword).map_or("", |token| token.text)
    }

    pub fn name(&self) -> Option<Token<'a>> {
        let is_declaration = matches!(self.keyword(), "fn" | "struct" | "alias" | "override" | "const" | "var");
        declared_name(self.tokens, self.keyword).filter(|_| is_declaration)
    }

    /// From the `@` to the closing parenthesis.
    pub fn attribute(&self, name: &str) -> Option<&'a [Token<'a>]> {
        let at = self.tokens[..self.keyword].windows(2).position(|pair| pair[0].text == "@" && pair[1].text == name)?;
        Some(&self.tokens[at..attribute_end(self.tokens, at)])
    }

    /// The words that may name other items: those that follow no `.` or `@`.
    pub fn mentions(&self) -> impl Iterator<Item = &'a str> {
        let pairs = self.tokens.windows(2).filter(|pair| pair[1].is_word() && !matches!(pair[0].text, "." | "@"));
        pairs.map(|pair| pair[1].text)
    }
}

/// The name after a keyword, and after the `<workgroup>` of a `var`.
pub(crate) fn declared_name<'a>(tokens: &[Token<'a>], keyword: usize) -> Option<Token<'a>> {
    let has_space = tokens.get(keyword + 1)?.text == "<";
    let at = if has_space { closing(&tokens[..tokens.len().min(keyword + 8)], keyword + 1)? } else { keyword };
    tokens.get(at + 1).copied().filter(Token::is_word)
}

fn attribute_end(tokens: &[Token], at: usize) -> usize {
    let arguments = tokens.get(at + 2).filter(|next| next.text == "(");
    let end = arguments.and_then(|_| closing(&tokens[..tokens.len().min(at + 256)], at + 2));
    end.map_or(at + 2, |end| end + 1).min(tokens.len())
}

fn past_attributes(tokens: &[Token]) -> usize {
    let mut at = 0;
    while tokens.get(at).is_some_and(|token| token.text == "@") {
        at = attribute_end(tokens, at);
    }
    at
}

pub(crate) fn split<'a>(mut tokens: &'a [Token<'a>]) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    while !tokens.is_empty() {
        let (own, rest) = tokens.split_at(length(tokens));
        items.extend((own[0].text != ";").then(|| Item::new(own)));
        tokens = rest;
    }
    items
}

/// The number of tokens in the first item.
fn length(tokens: &[Token]) -> usize {
    let word = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let (keyword, mut depth) = (past_attributes(tokens), 0);
    if tokens[0].is_preprocessor_line() {
        return 1;
    }
    for at in keyword..tokens.len() {
        let begins_another = match word(at) {
            "@" => OUTERMOST_ATTRIBUTES.contains(&word(at + 1)),
            "var" if word(at + 1) == "<" && MODULE_SPACES.contains(&word(at + 2)) => true,
            "var" | "const" => depth == 0,
            "fn" | "struct" | "alias" | "override" | "enable" | "requires" => true,
            "{" | "}" | ";" => false,
            _ => continue,
        };
        if begins_another && at > keyword {
            return at;
        }
        depth += i32::from(word(at) == "{") - i32::from(word(at) == "}");
        let has_body = matches!(word(keyword), "fn" | "struct");
        if depth <= 0 && (word(at) == ";" || word(at) == "}" && has_body) {
            return at + 1;
        }
    }
    tokens.len()
}

#[test]
fn an_unfinished_item_ends_where_the_next_begins() {
    let text =
        "const A = 1 var<workgroup> b: f32; fn c() { if (x) { var y = 1; }\n@compute @workgroup_size(1) fn d() {}";
    let tokens = crate::tokens::tokens(text);
    let names: Vec<_> = split(&tokens).iter().map(|item| item.name().unwrap().text).collect();
    assert_eq!(names, ["A", "b", "c", "d"]);
}

//! Writes tokens as text that tree-sitter-cpp cannot misread. Every repair of the grammar's guesses is here.
//!
//! The grammar knows no names, so it takes `x < 0 || x > (w - 1)` for a template, `(i) + j` for a cast and
//! `dim3 grid(a, b);` for a prototype, with no error. The text is only ever read for its shape, since each node leads
//! back to the real tokens. So a comparison can be written `<=`, and a `!` that leads back to no `!` can force an
//! expression. Names and literals are all spelt alike, which hides those that the grammar treats as special.
//!
//! Parse time grows with the tokens and with their ambiguity, and a number is unambiguous. So
//! `a.b` is written as one number, and so is a name that can only be an array.

use rustc_hash::FxHashSet;

use crate::lex::lexer::TokenKind;
use crate::lex::symbol::Sym;
use crate::lex::token::{Tok, closing_angle, compares_constant, is_basic_type, is_keyword, text_at};

/// Where the tokens stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Namespace,
    Class,
    /// They are the arguments of a masked word.
    Arguments,
}

#[derive(Default)]
pub struct Rendered {
    pub text: String,
    /// For each byte, the index of the token that it stands for.
    pub tokens: Vec<u32>,
}

impl Rendered {
    fn write(&mut self, text: &str, token: usize) {
        self.text.push_str(text);
        self.text.push(' ');
        self.tokens.resize(self.text.len(), token as u32);
    }

    /// One number, whose first digit leads back to the object and whose last to the member.
    fn write_member(&mut self, object: usize) {
        self.text.push('0');
        self.tokens.push(object as u32);
        self.write("0", object + 2);
    }
}

struct Renderer {
    tokens: Vec<Tok>,
    /// For each opening bracket, the index of its partner.
    partners: Vec<usize>,
    /// Names with a use that rules out a template, as in `n + 1`.
    plain: FxHashSet<Sym>,
    /// Names with a use that only a type can have, as in `T x`.
    types: FxHashSet<Sym>,
    /// Where a template argument starts that is itself a name with arguments: `B` in `A<B<c>, d>`.
    nested_templates: FxHashSet<usize>,
}

pub fn render(all: &[Tok], context: Context) -> Rendered {
    let shown: Vec<usize> = (0..all.len()).filter(|&index| !all[index].hidden).collect();
    let renderer = Renderer::new(shown.iter().map(|&index| all[index]).collect());
    let (before, after) = match context {
        Context::Namespace => ("", ""),
        Context::Class => ("struct x {", "} ;"),
        Context::Arguments => ("0 (", ") ;"),
    };
    let mut out = Rendered { text: String::with_capacity(3 * all.len()), tokens: Vec::with_capacity(3 * all.len()) };
    out.write(before, 0);
    let (mut braces, mut parentheses, mut wrapped) = (i32::from(context == Context::Arguments), 0, Vec::new());
    let (mut statement_end, mut in_angles) = (None, Vec::new());
    let mut rest = renderer.tokens.iter().zip(&shown).enumerate();
    while let Some((index, (token, &origin))) = rest.next() {
        let next = text_at(&renderer.tokens, index + 1);
        statement_end = statement_end.or_else(|| renderer.unfinished_macro(index).filter(|_| braces > 0));
        match token.text() {
            // `sizeof(x) * n` must not be the size of a cast.
            "sizeof" if next == "(" => {
                wrapped.push(renderer.partners[index + 1]);
                out.write("( ! sizeof", origin);
            }
            ")" if wrapped.pop_if(|close| *close == index).is_some() => out.write(") )", origin),
            // The grammar has no `a.operator++()`.
            "operator" if matches!(renderer.before(index, 1), "." | "->") => {
                out.write("x", origin);
                rest.nth(usize::from(matches!(next, "(" | "[")));
            }
            // Nor a call of `operator()` that leaves out `this`.
            "operator"
                if matches!(next, "(" | "[")
                    && matches!(renderer.before(index, 1), "return" | "=" | "(" | "," | ";" | "{" | "}") =>
            {
                out.write("x", origin);
                rest.nth(1);
            }
            // Nor has it `decltype(a){}`, so the type is made a template's argument.
            "decltype" if renderer.constructs(index) => {
                in_angles.push(renderer.partners[index + 1]);
                out.write("x < decltype", origin);
            }
            ")" if in_angles.pop_if(|close| *close == index).is_some() => out.write(") >", origin),
            // It prefers two comparisons to `a.f<8>(b)`.
            _ if next == "<"
                && matches!(renderer.before(index, 1), "." | "->")
                && !renderer.is_comparison(index + 1) =>
            {
                out.write("template x", origin)
            }
            "(" | "[" if renderer.before(index, 1) == "operator" => {
                out.write(if token.is("(") { "()" } else { "[]" }, origin)
            }
            ")" | "]" if renderer.before(index, 2) == "operator" => {}
            // A macro from a missing header may bring its own `;`.
            ")" if statement_end.take_if(|close| *close == index).is_some() => out.write(") ;", origin),
            "<" if renderer.is_comparison(index) => out.write("<=", origin),
            // Among template arguments it would be taken for their end.
            ">=" => out.write("<=", origin),
            // The grammar wants a name in `T* = nullptr`, and a type in the default argument `= {}`.
            "*" if next == "=" && renderer.before(index, 1) != "operator" => out.write("* x", origin),
            "{" if braces == 0 && parentheses > 0 && renderer.before(index, 1) == "=" => out.write("x {", origin),
            // It wants one for a bit-field too.
            ":" if context == Context::Class && renderer.starts_padding(index) && braces == 0 => {
                out.write("x :", origin)
            }
            // `(T)(p)[i]` is no call of `T`, and only a type can start with a qualifier.
            "(" if renderer.casts_postfix(index) => out.write("( const", origin),
            // Only a declaration can go on with a qualifier.
            "(" if braces > 0 && renderer.declares_pointer(index) => out.write("const (", origin),
            "(" if renderer.holds_expression(index, braces > 0) => {
                out.write("(", origin);
                out.write("!", shown[index + 1]);
            }
            // Nested templates have more readings than the parser keeps, unless each argument can only be a type.
            _ if renderer.nested_templates.contains(&index) => out.write("const x", origin),
            _ if next == "." && renderer.reads_member(index) && shown[index + 2] == origin + 2 => {
                out.write_member(origin);
                rest.nth(1);
            }
            _ if next == "[" && renderer.starts_with_array(index) => out.write("0", origin),
            _ => out.write(spelling(token), origin),
        }
        braces += i32::from(token.is("{")) - i32::from(token.is("}"));
        parentheses += i32::from(token.is("(")) - i32::from(token.is(")"));
    }
    out.write(after, all.len().saturating_sub(1));
    out
}

fn spelling(token: &Tok) -> &'static str {
    match token.kind {
        TokenKind::Identifier if is_keyword(token.text()) => token.text(),
        TokenKind::Identifier if is_basic_type(token.text()) => "int",
        TokenKind::Identifier if matches!(token.text(), "public" | "private" | "protected") => "public",
        TokenKind::Identifier => "x",
        TokenKind::Number | TokenKind::String | TokenKind::Character => "0",
        _ if token.text().starts_with('#') => "@",
        _ => token.text(),
    }
}

/// A template may itself be an argument: `reduce<Max, float>`.
fn may_be_argument(previous: &str, next: &Tok) -> bool {
    matches!(previous, "<" | ",") && matches!(next.text(), "," | ">" | ">>")
}

impl Renderer {
    fn new(tokens: Vec<Tok>) -> Renderer {
        let (mut partners, mut open) = (vec![tokens.len(); tokens.len()], Vec::new());
        let (mut plain, mut types, mut templates) = (FxHashSet::default(), FxHashSet::default(), Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            if token.opens() {
                open.push(index);
            } else if token.closes()
                && let Some(opener) = open.pop()
            {
                partners[opener] = index;
            }
            let previous = text_at(&tokens, index.wrapping_sub(1));
            let Some(next) = tokens.get(index + 1).filter(|_| token.is_name() && !matches!(previous, "." | "->"))
            else {
                continue;
            };
            if matches!(previous, "typename" | "class" | "struct" | "using") {
                templates.push(token.sym);
                types.insert(token.sym);
            } else if next.is_name() || previous == "const" && matches!(next.text(), "*" | "&") {
                types.insert(token.sym);
            } else if previous != "::"
                && !matches!(next.text(), "<" | "(" | "::" | "{" | "*" | "&")
                && !may_be_argument(previous, next)
            {
                plain.insert(token.sym);
            }
        }
        for name in templates {
            plain.remove(&name);
        }
        let mut renderer = Renderer { tokens, partners, plain, types, nested_templates: FxHashSet::default() };
        renderer.nested_templates =
            (1..renderer.tokens.len()).flat_map(|open| renderer.templates_within(open)).collect();
        renderer
    }

    /// The `>` of the template arguments that open here.
    fn arguments_end(&self, open: usize) -> Option<usize> {
        let opens = self.tokens.get(open)?.is("<") && self.tokens[open - 1].is_name() && !self.is_comparison(open);
        opens.then(|| closing_angle(&self.tokens, open))?
    }

    fn templates_within(&self, open: usize) -> Vec<usize> {
        let Some(close) = self.arguments_end(open) else { return Vec::new() };
        let is_template = |&start: &usize| {
            let mut name = start;
            while text_at(&self.tokens, name + 1) == "::" {
                name += 2;
            }
            let ends_argument = |end| end == close || matches!(text_at(&self.tokens, end + 1), "," | ">" | ">>");
            (start == open + 1 || self.before(start, 1) == ",")
                && self.tokens[start].is_name()
                && self.arguments_end(name + 1).is_some_and(ends_argument)
        };
        self.between(open, close).filter(is_template).collect()
    }

    fn before(&self, index: usize, distance: usize) -> &'static str {
        text_at(&self.tokens, index.wrapping_sub(distance))
    }

    /// The indices between two brackets, without what stands in further brackets.
    fn between(&self, open: usize, close: usize) -> impl Iterator<Item = usize> {
        let next =
            move |&index: &usize| Some(if self.tokens.get(index)?.opens() { self.partners[index] } else { index + 1 });
        std::iter::successors(Some(open + 1), next).take_while(move |&index| index < close)
    }

    fn is_comparison(&self, index: usize) -> bool {
        let Some(name) = self.tokens.get(index.wrapping_sub(1)).filter(|name| name.is_name()) else { return false };
        let is_member = matches!(self.before(index, 2), "." | "->");
        if !is_member && self.before(index, 2) != "::" && self.plain.contains(&name.sym) {
            return true;
        }
        let closing = closing_angle(&self.tokens, index).filter(|_| !compares_constant(&self.tokens, index));
        let Some(close) = closing else { return true };
        let is_logic = self.between(index, close).any(|at| matches!(self.tokens[at].text(), "&&" | "||" | "?"));
        let after = text_at(&self.tokens, close + 1);
        if is_member {
            return is_logic || after != "(" || matches!(name.text(), "x" | "y" | "z" | "w");
        }
        is_logic && after != "::" && !self.tokens[index].touches && !name.from_macro
    }

    /// Whether braces that make an object follow this `decltype`.
    fn constructs(&self, keyword: usize) -> bool {
        text_at(&self.tokens, keyword + 1) == "("
            && text_at(&self.tokens, self.partners[keyword + 1] + 1) == "{"
            && !matches!(self.before(keyword, 1), "->" | ":" | "public")
    }

    /// Whether the `a.b` here is a whole operand that is only read, so that a number can stand for it.
    fn reads_member(&self, object: usize) -> bool {
        let Some([previous, name, _, member, after]) =
            self.tokens.get(object.wrapping_sub(1)..).and_then(<[Tok]>::first_chunk)
        else {
            return false;
        };
        let ends = match after.text() {
            "<" => self.is_comparison(object + 3),
            "==" | "!=" | "<=" | ">=" => true,
            "::" | "{" => false,
            other => after.kind == TokenKind::Punctuation && !other.ends_with('='),
        };
        let starts = previous.kind == TokenKind::Punctuation && !matches!(previous.text(), "." | "->" | "::");
        starts && ends && name.is_name() && member.is_name()
    }

    /// Whether a statement starts with this name and a subscript, as no declaration does.
    fn starts_with_array(&self, name: usize) -> bool {
        matches!(self.before(name, 1), ";" | "{")
            && self.tokens[name].is_name()
            && !matches!(text_at(&self.tokens, name + 2), "[" | "]")
    }

    /// The `)` of `CHECK(x)`, if that has its line to itself and no `;`.
    fn unfinished_macro(&self, name: usize) -> Option<usize> {
        let token = &self.tokens[name];
        let starts_statement = token.starts_line && matches!(self.before(name, 1), ";" | "{" | "}" | ")");
        (starts_statement && token.looks_like_macro() && text_at(&self.tokens, name + 1) == "(").then_some(())?;
        let close = self.partners[name + 1];
        self.tokens.get(close + 1).filter(|next| next.starts_line && next.is_word()).map(|_| close)
    }

    /// Whether this colon is that of a bit-field without a name.
    fn starts_padding(&self, colon: usize) -> bool {
        let is_type = |tokens: &[Tok]| match tokens {
            [only] => only.is_name() || is_basic_type(only.text()),
            [.., scope, _] => scope.is("::") && tokens.iter().all(|token| token.is_name() || token.is("::")),
            _ => false,
        };
        self.before(colon, 1) == "," || is_type(&self.tokens[..colon])
    }

    /// Whether the parentheses hold a name, and are followed by more parentheses and then a subscript or a member.
    fn casts_postfix(&self, open: usize) -> bool {
        let close = self.partners[open];
        let operand_end = self.partners.get(close + 1).filter(|_| text_at(&self.tokens, close + 1) == "(");
        let Some(&end) = operand_end.filter(|&&end| matches!(text_at(&self.tokens, end + 1), "[" | "." | "->")) else {
            return false;
        };
        let is_call = self.tokens.get(open.wrapping_sub(1)).is_some_and(|previous| {
            previous.is_word() && !previous.is("return") || matches!(previous.text(), "]" | ">")
        });
        let is_path = self.tokens[open + 1].is_name()
            && self.tokens[close - 1].is_name()
            && (close == open + 2 || self.before(close, 2) == "::")
            && self
                .between(open, close)
                .all(|at| self.tokens[at].is_word() || matches!(self.tokens[at].text(), "::" | "<" | ">" | ","));
        is_path && !is_call && end > close + 2 && self.between(close + 1, end).all(|at| !self.tokens[at].is(","))
    }

    /// Whether a statement starts as `float (*rows)[8]` does.
    fn declares_pointer(&self, open: usize) -> bool {
        let Some([ty, _, mark, _, close, after]) =
            self.tokens.get(open.wrapping_sub(1)..).and_then(<[Tok]>::first_chunk)
        else {
            return false;
        };
        let starts_statement = matches!(self.before(open, 2), ";" | "{" | "}");
        starts_statement
            && (ty.is_name() || is_basic_type(ty.text()))
            && matches!(mark.text(), "*" | "&")
            && close.is(")")
            && matches!(after.text(), "[" | "(")
    }

    /// Whether the parentheses at `open` hold an expression that the grammar might take for a type or a declarator.
    fn holds_expression(&self, open: usize, in_body: bool) -> bool {
        let (Some(previous), Some(first)) = (self.tokens.get(open.wrapping_sub(1)), self.tokens.get(open + 1)) else {
            return false;
        };
        let close = self.partners[open];
        let after = text_at(&self.tokens, close + 1);
        let is_call = previous.is_name() || previous.is(">") || previous.is(">>") || is_basic_type(previous.text());
        // `x > (T)0` holds a cast, and no template's arguments.
        let is_operand = |next: &Tok| next.kind != TokenKind::Punctuation || matches!(next.text(), "!" | "~");
        if self.tokens.get(close + 1).is_some_and(|next| is_operand(next) || (next.is("(") && !previous.is_word())) {
            return false;
        }
        let is_suspect = if is_call {
            let declares_pointer = matches!(first.text(), "*" | "&") && matches!(after, "(" | "[");
            let starts_operand =
                first.is_name() || matches!(first.text(), "*" | "&" | "(") || is_basic_type(first.text());
            (in_body || self.before(open, 2) == "dim3")
                && starts_operand
                && !declares_pointer
                && !matches!(after, "{" | "->")
        } else {
            let is_head =
                previous.is("]") || previous.is_word() && !matches!(previous.text(), "return" | "else" | "case");
            let last = &self.tokens[close.min(self.tokens.len()) - 1];
            let is_type = last.is_name() && (self.types.contains(&last.sym) || last.text().ends_with("_t"));
            let is_lone_type = is_type && (close == open + 2 || self.before(close, 2) == "::");
            let may_be_cast = !is_head && matches!(after, "+" | "-" | "*" | "&" | "&&") && !is_lone_type;
            // As a template argument, `a * (b)` would be a function that returns a pointer.
            let may_be_parameters =
                matches!(previous.text(), "*" | "&" | "&&") && matches!(after, ">" | ">>" | ",") && !is_lone_type;
            (first.is_name() && may_be_cast) || (may_be_parameters && (first.is_name() || first.is("(")))
        };
        is_suspect && !self.holds_type(open, close)
    }

    /// Whether something in the parentheses can only be a type or a parameter: `T x`, `T*)`, `int,`, `T (*)`.
    fn holds_type(&self, open: usize, close: usize) -> bool {
        let mut angles = 0;
        self.between(open, close).any(|index| {
            let (token, next) = (&self.tokens[index], self.tokens.get(index + 1).map_or("", Tok::text));
            angles += i32::from(token.is("<")) - i32::from(token.is(">")) - 2 * i32::from(token.is(">>"));
            angles <= 0
                && match token.text() {
                    "const" | "volatile" | "struct" | "auto" => true,
                    "*" | "&" | "&&" => matches!(next, ")" | ","),
                    "(" => matches!(next, "*" | "&") && text_at(&self.tokens, index + 2) == ")",
                    word if is_basic_type(word) => !matches!(next, "(" | "{"),
                    _ => token.is_name() && self.tokens.get(index + 1).is_some_and(Tok::is_name),
                }
        })
    }
}

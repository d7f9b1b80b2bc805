//! Takes CUDA's syntax, and the specifiers of C++, out of a run of tokens, and records what stood where.

use super::Specifiers;
use crate::lex::lexer::TokenKind;
use crate::lex::token::{self, Tok, closing, closing_angle, text_at};
use crate::limits;

/// A word that was taken out, with what stood in its parentheses.
pub struct Masked {
    pub word: Tok,
    pub arguments: Vec<Tok>,
}

/// The groups that [`Tok::masks`] counts.
pub type Masks = Vec<Vec<Masked>>;

pub fn masked<'a>(tokens: &'a [Tok], masks: &'a Masks) -> impl Iterator<Item = &'a Masked> {
    tokens.iter().flat_map(|token| &masks[token.masks as usize])
}

struct Masker<'a> {
    tokens: &'a [Tok],
    out: Vec<Tok>,
    masks: Masks,
    waiting: Vec<Masked>,
    /// The first index and the length of the `>>>` of each open launch.
    launches: Vec<(usize, usize)>,
}

pub fn mask(tokens: &[Tok]) -> (Vec<Tok>, Masks) {
    let out = Vec::with_capacity(tokens.len());
    let mut masker = Masker { tokens, out, masks: vec![Vec::new()], waiting: Vec::new(), launches: Vec::new() };
    let mut index = 0;
    while index < tokens.len() {
        index = if tokens[index].is_word() { masker.word(index) } else { masker.punctuation(index) };
    }
    (masker.out, masker.masks)
}

impl Masker<'_> {
    fn push(&mut self, mut token: Tok) {
        if !self.waiting.is_empty() {
            token.starts_line |= self.waiting.iter().any(|masked| masked.word.starts_line);
            token.masks = self.masks.len() as u32;
            self.masks.push(std::mem::take(&mut self.waiting));
        }
        self.out.push(token);
    }

    fn hide(&mut self, word: Tok, arguments: &[Tok]) {
        self.waiting.push(Masked { word, arguments: arguments.to_vec() });
    }

    fn previous(&self) -> &'static str {
        self.out.last().map_or("", Tok::text)
    }

    /// The `)` of the parentheses after a word, if they are there and close nearby.
    fn arguments_end(&self, word: usize) -> Option<usize> {
        let nearby = &self.tokens[..self.tokens.len().min(word + 4000)];
        (text_at(nearby, word + 1) == "(").then(|| closing(nearby, word + 1)).filter(|&end| text_at(nearby, end) == ")")
    }

    /// Handles the word at `index`, and returns the index to go on from.
    #[rustfmt::skip]
    fn word(&mut self, index: usize) -> usize {
        let (token, next) = (self.tokens[index], text_at(self.tokens, index + 1));
        match token.text() {
            "extern" if next.starts_with('"') => {
                self.hide(token.with_spelling(&format!("extern {next}"), TokenKind::Identifier), &[]);
                return index + 2;
            }
            "__global__" | "__device__" | "__host__" | "__shared__" | "__constant__" | "__managed__" | "static"
            | "__forceinline__" | "__noinline__" | "__inline__" | "__inline" | "__forceinline" | "inline" | "extern"
            | "constexpr" | "consteval" | "constinit" | "virtual" | "explicit" | "friend" | "mutable" | "register"
            | "thread_local" | "__restrict__" | "__restrict" | "__grid_constant__" | "__extension__" | "__cdecl"
            | "__stdcall" => self.hide(token, &[]),
            "restrict" if self.previous() == "*" => self.hide(token, &[]),
            "override" | "final" if matches!(next, "{" | ";") && matches!(self.previous(), ")" | "const") => {}
            "final" if matches!(next, "{" | ":") && self.out.last().is_some_and(Tok::is_name) => {}
            "__launch_bounds__" | "__align__" | "__builtin_align__" | "alignas" | "__attribute__" | "__declspec"
            | "__attribute" | "_Alignas" | "__block_size__" | "__local_maxnreg__" | "_Static_assert"
            | "__cluster_dims__" | "__maxnreg__" | "noexcept" | "_Pragma" | "__pragma" | "static_assert"
            | token::UNROLL => return self.with_arguments(index),
            "typename" if matches!(next, "::" | "decltype") || matches!(text_at(self.tokens, index + 2), "::" | "<")
            => {
                self.hide(token, &[]);
            }
            "template" if matches!(self.previous(), "." | "->" | "::") => {}
            "requires" if matches!(self.previous(), ">" | ")" | "const") => return self.constraint_end(index + 1),
            "asm" | "__asm__" | "__asm" => return self.assembly(index),
            "unsigned" | "signed" if next == "__int128" => {
                let name = if token.is("signed") { "__int128_t" } else { "__uint128_t" };
                self.push(Tok { end: self.tokens[index + 1].end.max(token.end), ..token.with_spelling(name, TokenKind::Identifier) });
                return index + 2;
            }
            "__volatile__" | "__volatile" => self.push(token.with_spelling("volatile", TokenKind::Identifier)),
            "__const__" | "__const" => self.push(token.with_spelling("const", TokenKind::Identifier)),
            "unsigned" | "signed" | "long" | "short" | "int" | "char" => return self.basic_type(index),
            "and" => self.push(token.with_spelling("&&", TokenKind::Punctuation)),
            "or" => self.push(token.with_spelling("||", TokenKind::Punctuation)),
            "not" => self.push(token.with_spelling("!", TokenKind::Punctuation)),
            "xor" => self.push(token.with_spelling("^", TokenKind::Punctuation)),
            "__typeof__" | "__typeof" | "typeof" if next == "(" => self.push(token.with_spelling("decltype", TokenKind::Identifier)),
            "typeid" if let Some(end) = self.arguments_end(index) => {
                self.push(token);
                return end + 1;
            }
            "__alignof__" | "__alignof" | "_Alignof" => self.push(token.with_spelling("alignof", TokenKind::Identifier)),
            // A macro from a missing header that stands where a pragma would.
            word if matches!(next, "for" | "while") && token.looks_like_macro() => {
                if word.contains("UNROLL") && !word.contains("NO") {
                    self.hide(token.with_spelling(token::UNROLL, TokenKind::Identifier), &[]);
                }
            }
            _ => self.push(token),
        }
        index + 1
    }

    fn with_arguments(&mut self, index: usize) -> usize {
        let token = self.tokens[index];
        let Some(end) = self.arguments_end(index) else { return index + 1 };
        let arguments = &self.tokens[index + 2..end];
        let as_word = |word: &str| token.with_spelling(word, TokenKind::Identifier);
        match token.text() {
            "__builtin_align__" | "alignas" | "_Alignas" => self.hide(as_word("__align__"), arguments),
            "__attribute__" | "__attribute" | "__declspec" => {
                self.hide(as_word("__attribute__"), &[]);
                self.attributes(token, arguments);
            }
            "_Pragma" | "__pragma" => {
                let words = token::read_all(text_at(arguments, 0).trim_matches('"'));
                let placed: Vec<Tok> = words.iter().map(|word| token.with_spelling(word.text(), word.kind)).collect();
                if text_at(&placed, 0) == "unroll" {
                    self.hide(as_word(token::UNROLL), &placed[1..]);
                }
            }
            "static_assert" | "_Static_assert" | "noexcept" => {}
            _ => self.hide(token, arguments),
        }
        end + 1
    }

    /// Records the attributes that matter, as the words that mean the same. They take the place of `at`.
    fn attributes(&mut self, at: Tok, list: &[Tok]) {
        for (index, word) in list.iter().enumerate().take(64) {
            let arguments = list.get(index + 2..closing(list, index + 1)).filter(|_| text_at(list, index + 1) == "(");
            // With no argument, `aligned` asks for the widest alignment of any scalar.
            let widest = [at.with_spelling("16", TokenKind::Number)];
            let (meaning, arguments) = match (word.text().trim_matches('_'), arguments) {
                ("aligned" | "align", Some(arguments)) => ("__align__", arguments),
                ("aligned", None) => ("__align__", &widest[..]),
                ("launch_bounds", Some(arguments)) => ("__launch_bounds__", arguments),
                ("maxnreg", Some(arguments)) => ("__maxnreg__", arguments),
                ("warplens_pack", Some(arguments)) => ("pack", arguments),
                ("ext_vector_type" | "vector_size", _) => ("vector_size", &[][..]),
                (name @ ("packed" | "no_unique_address"), _) => (name, &[][..]),
                ("noinline", _) => ("__noinline__", &[][..]),
                ("global", _) => ("__global__", &[][..]),
                ("device", _) => ("__device__", &[][..]),
                ("shared", _) => ("__shared__", &[][..]),
                ("constant", _) => ("__constant__", &[][..]),
                _ => continue,
            };
            self.hide(at.with_spelling(meaning, TokenKind::Identifier), arguments);
        }
    }

    /// The end of `A<T> && (b)` after `requires`.
    fn constraint_end(&self, mut index: usize) -> usize {
        loop {
            match text_at(self.tokens, index) {
                "(" => index = closing(self.tokens, index) + 1,
                _ if text_at(self.tokens, index + 1) == "<" => {
                    index = closing_angle(self.tokens, index + 1).unwrap_or(index) + 1;
                }
                _ => index += 1,
            }
            if !matches!(text_at(self.tokens, index), "&&" | "||" | "::") {
                return index;
            }
            index += 1;
        }
    }

    /// `asm volatile("text" : "=r"(a) : "r"(b))` becomes the call `__asm__("text", "=r"(a), "r"(b))`.
    fn assembly(&mut self, index: usize) -> usize {
        let qualifiers = self.tokens[index + 1..].iter().take(3).take_while(|token| token.is_word()).count();
        let Some(end) = self.arguments_end(index + qualifiers) else { return index + 1 };
        self.push(self.tokens[index].with_spelling("__asm__", TokenKind::Identifier));
        let mut at = index + qualifiers + 1;
        self.push(self.tokens[at]);
        at += 1;
        let text = &self.tokens[at..end];
        let text = &text[..text.iter().position(|token| token.is(":") || token.is("::")).unwrap_or(text.len())];
        if !text.is_empty() {
            self.push(joined(text));
        }
        at += text.len();
        while at < end {
            let token = self.tokens[at];
            let last = if token.opens() { closing(self.tokens, at).min(end - 1) } else { at };
            match token.text() {
                "(" => {
                    // An operand is masked as any other code is, bar a second `asm`, which would recurse.
                    let operand: Vec<Tok> =
                        self.tokens[at..=last].iter().filter(|token| !token.text().contains("asm")).copied().collect();
                    self.out.extend(mask(&operand).0.into_iter().map(|token| Tok { masks: 0, ..token }));
                }
                ":" | "::" | "," if !matches!(self.previous(), "," | "(") => {
                    self.push(token.with_spelling(",", TokenKind::Punctuation))
                }
                _ if token.kind == TokenKind::String => {
                    // nvcc lets the comma between operands be left out.
                    if self.previous() == ")" {
                        self.push(token.with_spelling(",", TokenKind::Punctuation));
                    }
                    self.push(token);
                }
                _ => {}
            }
            at = last + 1;
        }
        self.out.pop_if(|last| last.is(","));
        self.push(self.tokens[end]);
        end + 1
    }

    /// Makes one token of `unsigned long long int`, with its qualifiers in front.
    fn basic_type(&mut self, index: usize) -> usize {
        let is_part = |token: &&Tok| {
            matches!(
                token.text(),
                "unsigned" | "signed" | "long" | "short" | "int" | "char" | "double" | "const" | "volatile"
            )
        };
        let mut length = self.tokens[index..].iter().take(6).take_while(is_part).count();
        while matches!(text_at(self.tokens, index + length - 1), "const" | "volatile") {
            length -= 1;
        }
        let words = &self.tokens[index..index + length];
        if length == 1 {
            self.push(words[0]);
            return index + 1;
        }
        let count = |word: &str| words.iter().filter(|token| token.is(word)).count();
        let size = match (count("char"), count("short"), count("long"), count("double")) {
            (1.., ..) if count("signed") > 0 => "signed char",
            (1.., ..) => "char",
            (_, 1.., ..) => "short",
            (.., 1..) => "long double",
            (_, _, 2.., _) => "long long",
            (_, _, 1, _) => "long",
            _ => "int",
        };
        words.iter().filter(|word| word.is("const") || word.is("volatile")).for_each(|word| self.push(*word));
        let name = if count("unsigned") > 0 { format!("unsigned {size}") } else { size.to_owned() };
        self.push(Tok {
            end: words[length - 1].end.max(words[0].end),
            ..words[0].with_spelling(&name, TokenKind::Identifier)
        });
        index + length
    }

    fn punctuation(&mut self, index: usize) -> usize {
        let token = self.tokens[index];
        if let Some((_, length)) = self.launches.pop_if(|&mut (start, _)| start <= index) {
            // `f<g<T>>>>` closes templates as well as the launch.
            let run = &self.tokens[index..self.tokens.len().min(index + length)];
            for _ in 3..run.iter().map(|token| token.text().len()).sum() {
                self.push(token.with_spelling(">", TokenKind::Punctuation));
            }
            self.push(Tok { chevron: true, ..run[run.len() - 1].with_spelling(")", TokenKind::Punctuation) });
            return index + length;
        }
        let ahead = |distance| text_at(self.tokens, index + distance);
        // `#define UNROLL #pragma unroll` is not C++, but nvcc takes it.
        if token.is("#") && ahead(1) == "pragma" && ahead(2) == "unroll" {
            let count = self
                .tokens
                .get(index + 3..=index + 3)
                .filter(|count| count[0].kind == TokenKind::Number)
                .unwrap_or_default();
            self.hide(token.with_spelling(token::UNROLL, TokenKind::Identifier), count);
            return index + 3 + count.len();
        }
        let opening = match token.text() {
            "<<" if ahead(1) == "<" => 2,
            "<" if ahead(1) == "<<" => 2,
            "<" if ahead(1) == "<" && ahead(2) == "<" => 3,
            "[" if ahead(1) == "[" && self.tokens.get(index + 2).is_some_and(Tok::is_word) => {
                let end = closing(&self.tokens[..self.tokens.len().min(index + 64)], index);
                if text_at(self.tokens, end) == "]" && text_at(self.tokens, end - 1) == "]" {
                    self.attributes(token, &self.tokens[index + 2..end - 1]);
                    return end + 1;
                }
                0
            }
            _ => 0,
        };
        if opening > 0
            && self.previous() != "operator"
            && let Some(end) = self.launch_end(index + opening)
        {
            self.launches.push(end);
            self.push(Tok { chevron: true, ..token.with_spelling("(", TokenKind::Punctuation) });
            return index + opening;
        }
        // A macro from a missing header may stand between strings.
        let is_piece = |piece: &&Tok| {
            piece.kind == TokenKind::String || piece.looks_like_macro() || piece.text().starts_with("PRI")
        };
        if token.kind == TokenKind::String {
            let length = self.tokens[index..].iter().take_while(is_piece).count();
            self.push(joined(&self.tokens[index..index + length]));
            return index + length;
        }
        self.push(token);
        index + 1
    }

    /// The run of at least three `>` that stands before a launch's arguments.
    fn launch_end(&self, from: usize) -> Option<(usize, usize)> {
        let nearby = &self.tokens[..self.tokens.len().min(from + 1000)];
        let mut index = from;
        while let Some(token) = nearby.get(index).filter(|token| !token.closes() && !token.is(";")) {
            let run = nearby[index..].iter().take(16).take_while(|token| matches!(token.text(), ">" | ">>"));
            let (length, width) = run.fold((0, 0), |(length, width), token| (length + 1, width + token.text().len()));
            if width >= 3 && text_at(nearby, index + length) == "(" {
                return Some((index, length));
            }
            index = if token.opens() { closing(nearby, index) + 1 } else { index + length.max(1) };
        }
        None
    }
}

/// Adjacent strings as one token. Unless all of them are read whole, it does not end in a quote.
fn joined(pieces: &[Tok]) -> Tok {
    if let [only @ Tok { kind: TokenKind::String, .. }] = pieces {
        return *only;
    }
    let mut text = String::new();
    for piece in pieces {
        if !piece.text().ends_with('"') || text.len() > limits::STRING_BYTES {
            text.push_str("...");
            break;
        }
        text.push_str(piece.text());
    }
    let end = pieces.iter().map(|piece| piece.end).fold(0, u32::max);
    Tok { end, ..pieces[0].with_spelling(&text, TokenKind::String) }
}

/// The specifiers that stood before any of the tokens.
pub fn specifiers(tokens: &[Tok], masks: &Masks) -> Specifiers {
    masked(tokens, masks).fold(Specifiers::default(), |all, masked| all.and(Specifiers::of(masked.word.text())))
}

//! What a text does with a kernel's name. It is read without the preprocessor, so code in every build counts.

use std::ops::Range;

use warplens_cuda::{Token, TokenKind, tokens};

/// Runtime calls that take a kernel and do not launch it.
const QUERIES: [&str; 6] = ["cudaFunc", "cudaOccupancy", "cudaGetFunc", "hipFunc", "hipOccupancy", "decltype"];
/// Runtime calls that launch a kernel which is given to them.
const LAUNCHERS: [&str; 2] = ["cudaLaunch", "hipLaunch"];
/// Parts of the names under which the driver, CuPy, PyCUDA, Jitify, MATLAB and others find a kernel by its name.
const LOADERS: [&str; 14] = [
    "GetFunction",
    "getFunction",
    "get_function",
    "load_function",
    "GetKernel",
    "get_kernel",
    "RawKernel",
    "RawModule",
    "SourceModule",
    "CUDAKernel",
    "CuFunction",
    "nvrtc",
    "hiprtc",
    "jitify",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Declaration {
        is_static: bool,
        is_extern_c: bool,
    },
    Launch,
    /// Its address is taken, or a macro is given it. It may also be something else with the same name.
    Other,
}

/// Each `#define` of a text: where its name stands, and where it ends.
pub(crate) fn macro_definitions(text: &str) -> Vec<(Range<usize>, usize)> {
    let all: Vec<Token> = tokens(text).filter(|token| token.kind != TokenKind::Comment).collect();
    let definition = |line: &[Token]| match line {
        [hash, keyword, name, ..] if [hash, keyword].map(|token| &text[token.range()]) == ["#", "define"] => {
            Some((name.range(), line.last()?.end))
        }
        _ => None,
    };
    all.chunk_by(|_, next| !next.starts_line).filter_map(definition).collect()
}

pub(crate) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

pub(crate) fn has_launch(text: &str) -> bool {
    ["<<<", "<< <"].iter().chain(&LAUNCHERS).any(|sign| text.contains(sign))
}

pub(crate) fn has_loader(text: &str) -> bool {
    LOADERS.iter().any(|sign| text.contains(sign))
}

pub(crate) fn includes_macro(text: &str) -> bool {
    text.match_indices("include").any(|(at, word)| {
        let rest = &text[at + word.len()..];
        text[..at].trim_end().ends_with('#') && rest.starts_with([' ', '\t']) && rest.trim_start().starts_with(is_word)
    })
}

/// A word, and the names in it if it is a mangled one: `scale` for `_Z5scalePfii`.
pub(crate) fn demangled(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word.strip_prefix("_Z").unwrap_or_default();
    let next = move || {
        rest = rest.trim_start_matches(|letter: char| !letter.is_ascii_digit());
        let (length, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        let (name, after) = after.split_at_checked(length.parse().ok()?)?;
        rest = after;
        Some(name)
    };
    std::iter::once(word).chain(std::iter::from_fn(next))
}

/// Where a text in any language has the name at the start of a string, as a loader takes it, or before `<<<`.
pub(crate) fn by_name(text: &str, name: &str) -> Option<usize> {
    let is_loaded = has_loader(text);
    text.match_indices(name).map(|(at, _)| at).find(|&at| {
        let (before, after) = (text[..at].trim_end_matches(is_word), &text[at + name.len()..]);
        let word = &text[before.len()..text.len() - after.trim_start_matches(is_word).len()];
        let is_quoted =
            before.trim_end_matches(|letter| is_word(letter) || matches!(letter, ':' | '&')).ends_with(['"', '\'']);
        let rest = &text[before.len() + word.len()..];
        is_loaded && is_quoted && demangled(word).any(|own| own == name) && rest.starts_with(['"', '\'', '\\', '<'])
    })
}

/// Where a text in any language holds C++ that launches the kernel.
pub(crate) fn embedded_launch(text: &str, name: &str) -> Option<usize> {
    text.match_indices(name).map(|(at, _)| at).find(|&at| {
        let after = text[at + name.len()..].trim_start();
        !text[..at].ends_with(is_word)
            && after.starts_with('<')
            && after.split([';', '(']).next().is_some_and(|head| head.contains("<<<"))
    })
}

/// Each use of a name in C++ that is not a member, and not a question to the runtime.
pub(crate) fn uses(text: &str, name: &str) -> Vec<(Range<usize>, Use)> {
    if !text.contains(name) {
        return Vec::new();
    }
    let all: Vec<Token> = tokens(text).filter(|token| token.kind != TokenKind::Comment).collect();
    let word = |at: usize| all.get(at).map_or("", |token| &text[token.range()]);
    // For each open brace, whether it is that of `extern "C"`.
    let (mut found, mut start, mut in_directive, mut braces) = (Vec::new(), 0, false, Vec::new());
    for (at, token) in all.iter().enumerate() {
        if token.starts_line && (std::mem::replace(&mut in_directive, word(at) == "#") || in_directive) {
            start = at;
        }
        let head = || (start..at).map(word);
        match word(at) {
            "{" => braces.push(word(at.wrapping_sub(1)) == "\"C\""),
            "}" => drop(braces.pop()),
            own if own != name || matches!(word(at.wrapping_sub(1)), "." | "->") => {}
            // A namespace of that name.
            _ if word(at + 1) == "::" => {}
            _ if head().any(|word| QUERIES.iter().any(|query| word.starts_with(query))) => {}
            _ => {
                let mut rest = (at + 1..all.len()).map(word).take_while(|word| *word != ";");
                let is_launch = matches!(word(at + 1), "<<" | "<") && rest.any(|word| word == "<<")
                    || head().any(|word| LAUNCHERS.iter().any(|call| word.starts_with(call)));
                let is_outermost =
                    head().filter(|word| *word == "(").count() == head().filter(|word| *word == ")").count();
                let has_result = (start..at).any(|at| {
                    word(at) == "__global__" || word(at) == "void" && !matches!(word(at + 1), "*" | "(" | ")")
                });
                let is_extern_c = braces.contains(&true) || head().any(|word| word == "\"C\"");
                let is_declared = has_result && is_outermost && matches!(word(at + 1), "(" | "<");
                found.push((
                    token.range(),
                    match () {
                        _ if is_launch => Use::Launch,
                        _ if is_declared => {
                            Use::Declaration { is_static: head().any(|word| word == "static"), is_extern_c }
                        }
                        _ => Use::Other,
                    },
                ));
            }
        }
        if matches!(word(at), ";" | "{" | "}") {
            start = at + 1;
        }
    }
    found
}

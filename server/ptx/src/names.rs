//! Takes mangled names apart, and compares them with the source's own spelling.

use cpp_demangle::{DemangleOptions, Symbol};

/// A function's name, as far as its mangled form gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// With no namespace: `copy`.
    pub name: String,
    pub arguments: Vec<String>,
    /// Absent for a name that is not mangled.
    pub parameters: Option<Vec<String>>,
}

impl Signature {
    pub fn demangle(symbol: &str) -> Signature {
        let options = DemangleOptions::new().no_return_type();
        let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
        match parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()) {
            Some(text) => Signature::parse(&text),
            None => Signature { name: last_identifier(symbol).unwrap_or(symbol).to_owned(), ..Signature::default() },
        }
    }

    /// Takes `ns::copy<float, 4>(float*, int)`, or any leading part of it.
    pub fn parse(text: &str) -> Signature {
        let (text, parameters) = trailing_list(text, '(', ')');
        let (text, arguments) = trailing_list(text, '<', '>');
        // What follows the name in brackets is an ABI tag, where Numba puts its flags.
        let text = text.split("[abi:").next().unwrap_or(text);
        let name = text.rsplit("::").next().unwrap_or(text).trim().to_owned();
        Signature { name, arguments: arguments.unwrap_or_default(), parameters }
    }

    /// `copy<float, 4>`, or the name alone.
    pub fn instance(&self) -> String {
        if self.arguments.is_empty() {
            self.name.clone()
        } else {
            format!("{}<{}>", self.name, self.arguments.join(", "))
        }
    }

    /// How many arguments and parameters are spelt alike, or nothing if the two cannot be one function.
    pub fn likeness(&self, other: &Signature) -> Option<usize> {
        if self.name != other.name || self.arguments.is_empty() != other.arguments.is_empty() {
            return None;
        }
        let parameters = self.parameters.as_deref().zip(other.parameters.as_deref()).unwrap_or_default();
        if parameters.0.len() != parameters.1.len() {
            return None;
        }
        let pairs = self.arguments.iter().zip(&other.arguments).chain(parameters.0.iter().zip(parameters.1));
        let compare = |(a, b): (Vec<&str>, Vec<&str>)| {
            // Any other word may be an alias, or the name of a constant.
            let certain = a.iter().chain(&b).all(|word| is_fundamental(word));
            (a == b || !certain).then_some(usize::from(a == b))
        };
        pairs.map(|(a, b)| (canonical(a), canonical(b))).map(compare).sum()
    }
}

/// The last part of the name in a symbol that the demangler refuses: `copy` in `_ZN2ns4copyI...`.
fn last_identifier(symbol: &str) -> Option<&str> {
    let nested = symbol.starts_with("_ZN");
    let (mut rest, mut last) = (symbol.strip_prefix("_Z")?.trim_start_matches(['N', 'L']), None);
    while let Some(digits @ 1..) = rest.find(|c: char| !c.is_ascii_digit()).filter(|_| nested || last.is_none()) {
        let (identifier, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        (last, rest) = (Some(identifier), after);
    }
    last
}

/// Splits `f(a, g(b, c))` into `f` and the two items.
fn trailing_list(text: &str, open: char, close: char) -> (&str, Option<Vec<String>>) {
    let Some(inner) = text.trim_end().strip_suffix(close) else { return (text, None) };
    let (mut items, mut depth, mut end) = (Vec::new(), 0, inner.len());
    for (at, c) in inner.char_indices().rev() {
        if depth == 0 && (c == ',' || c == open) {
            items.extend(Some(inner[at + 1..end].trim().to_owned()).filter(|item| !item.is_empty()));
            end = at;
            if c == open {
                items.reverse();
                return (&inner[..at], Some(items));
            }
        } else {
            depth += i32::from(")>]}".contains(c)) - i32::from("(<[{".contains(c));
        }
    }
    (text, None)
}

/// The words of a type or value, less what two spellings of it may differ in: `(Mode)2u` is `2`, and
/// `const ns::Row* __restrict__` is `Row *`.
fn canonical(text: &str) -> Vec<&str> {
    let uncast = text.strip_prefix('(').and_then(|rest| rest.rsplit_once(')')).map(|(_, value)| value);
    let text = uncast.filter(|value| value.parse::<i128>().is_ok()).unwrap_or(text);
    let words = text.split(|c: char| !(c.is_alphanumeric() || "_:-".contains(c))).filter(|word| !word.is_empty());
    let mut words: Vec<&str> = words.flat_map(|word| plain_word(word.rsplit("::").next().unwrap_or(word))).collect();
    if words.iter().any(|word| matches!(*word, "unsigned" | "long" | "short")) {
        words.retain(|word| *word != "int");
    }
    words.dedup_by(|a, b| *a == "long" && *b == "long");
    words.extend(text.matches('*'));
    words
}

fn plain_word(word: &str) -> Vec<&str> {
    match word {
        "const" | "volatile" | "restrict" | "__restrict" | "__restrict__" | "signed" | "struct" => vec![],
        "true" => vec!["1"],
        "false" => vec!["0"],
        "__half" => vec!["half"],
        "__half2" => vec!["half2"],
        "__nv_bfloat16" => vec!["nv_bfloat16"],
        "uint" | "uint32_t" => vec!["unsigned"],
        "size_t" | "uint64_t" => vec!["unsigned", "long"],
        "uint16_t" => vec!["unsigned", "short"],
        "uint8_t" => vec!["unsigned", "char"],
        "int64_t" | "ptrdiff_t" => vec!["long"],
        "int32_t" => vec!["int"],
        "int16_t" => vec!["short"],
        "int8_t" => vec!["char"],
        _ if word.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
            vec![word.trim_end_matches(['u', 'l', 'U', 'L'])]
        }
        _ => vec![word],
    }
}

fn is_fundamental(word: &str) -> bool {
    const TYPES: [&str; 12] =
        ["*", "void", "bool", "char", "short", "int", "long", "unsigned", "float", "double", "half", "nv_bfloat16"];
    TYPES.contains(&word) || word.parse::<i128>().is_ok()
}

//! Works out the string that a Python expression gives: literals, sums, f-strings, `%`, `format` and templates.

use std::ops::Range;

use tree_sitter::Node;

use super::module::{Call, Module, children};
use super::text::{Quoting, Text};

/// A place in a format that stands for something else.
struct Field {
    length: usize,
    /// The name or number of its value, which is empty for "the next". It is absent for an escape such as `%%`.
    key: Option<String>,
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn percent_field(rest: &str) -> Option<Field> {
    let after = rest.strip_prefix('%')?;
    let (key, format) = after.strip_prefix('(').and_then(|named| named.split_once(')')).unwrap_or(("", after));
    let kind = format.trim_start_matches(|c: char| c.is_ascii_digit() || ".-+#".contains(c));
    let key = kind.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| key.to_owned());
    (key.is_some() || after.starts_with('%')).then(|| Field { length: rest.len() - kind.len() + 1, key })
}

fn brace_field(rest: &str) -> Option<Field> {
    if rest.starts_with("{{") || rest.starts_with("}}") {
        return Some(Field { length: 2, key: None });
    }
    let inside = &rest[1..rest.strip_prefix('{')?.bytes().take(200).position(|byte| byte == b'}')? + 1];
    Some(Field { length: inside.len() + 2, key: inside.split([':', '!']).next().map(str::to_owned) })
}

fn dollar_field(rest: &str) -> Option<Field> {
    let after = rest.strip_prefix('$')?;
    let name = after.strip_prefix('{').unwrap_or(after).split(|c| !is_word(c)).next()?;
    let length = if after.starts_with('{') { name.len() + 3 } else { name.len() + 1 };
    (!name.is_empty() && rest.is_char_boundary(length)).then(|| Field { length, key: Some(name.to_owned()) })
}

/// A name that nothing declares, and that the front end takes for a constant.
fn unknown(spelling: &str, python: Range<usize>) -> Text {
    let name: String = spelling.chars().take(60).map(|c| if is_word(c) { c } else { '_' }).collect();
    Text::hole(&format!("Py_{name}"), python)
}

impl<'t> Module<'t> {
    pub fn string(&self, node: Node<'t>, depth: usize) -> Option<Text> {
        let (node, depth) = (self.resolve(node), self.step(depth, 1)?);
        let part = |field| node.child_by_field_name(field);
        let text = match node.kind() {
            "string" => self.literal(node, depth)?,
            "concatenated_string" => self.joined(&children(node), "", depth)?,
            "binary_operator" if self.spelling(part("operator")?) == "+" => {
                self.joined(&[part("left")?, part("right")?], "", depth)?
            }
            "binary_operator" if self.spelling(part("operator")?) == "%" => {
                let (mut format, values) = (self.string(part("left")?, depth)?, part("right")?);
                format
                    .pieces
                    .iter_mut()
                    .flat_map(|piece| &mut piece.quoting)
                    .for_each(|quoting| quoting.doubles_percent = true);
                self.fill(&format, percent_field, &self.elements(values), &|key| self.entry(values, key), depth)
            }
            // The name was last changed by `+=`.
            "identifier" | "attribute" => {
                self.assignment(node).and_then(|last| self.joined(&[last.name, last.value], "", depth))?
            }
            _ => self.method(&Call::of(node)?, depth)?,
        };
        self.step(depth, text.pieces.len() + text.text.len() / 64).map(|_| text)
    }

    /// At least one part must be a string. Those that are not known are left out if they have lines to themselves.
    pub fn joined(&self, parts: &[Node<'t>], separator: &str, depth: usize) -> Option<Text> {
        let (mut text, mut is_string) = (Text::default(), false);
        for (position, &part) in parts.iter().enumerate() {
            text.push(if position == 0 { "" } else { separator }, part.start_byte()..part.start_byte(), None);
            match self.string(part, depth) {
                Some(string) => {
                    is_string = true;
                    text.append(&string);
                }
                None if text.text.is_empty() || text.text.ends_with('\n') => {}
                None => text.append(&self.scalar(part, part.byte_range(), depth)),
            }
        }
        is_string.then_some(text)
    }

    fn literal(&self, node: Node<'t>, depth: usize) -> Option<Text> {
        let parts = children(node);
        let opening = self.spelling(*parts.first()?).to_ascii_lowercase();
        let quoting = Quoting {
            quote: opening.chars().next_back()?,
            triple: opening.ends_with("\"\"\"") || opening.ends_with("'''"),
            raw: opening.contains('r'),
            doubles_braces: opening.contains('f'),
            doubles_percent: false,
            origin: node.start_byte(),
        };
        let mut text = Text::default();
        for part in parts {
            match (part.kind(), part.child_by_field_name("expression")) {
                ("string_content", _) => text.decode(self.text, part.byte_range(), quoting),
                ("interpolation", Some(value)) => text.append(&self.hole(value, part.byte_range(), depth)),
                _ => {}
            }
        }
        Some(text)
    }

    /// What a hole is filled with. Whole lines of code keep their own places; a word or a number stands at the hole.
    fn hole(&self, value: Node<'t>, place: Range<usize>, depth: usize) -> Text {
        match self.string(value, depth) {
            Some(code) if code.text.contains(['\n', ';']) => code,
            Some(word) => Text::hole(&word.text, place),
            None => self.scalar(value, place, depth),
        }
    }

    fn scalar(&self, value: Node<'t>, place: Range<usize>, depth: usize) -> Text {
        let resolved = self.resolve(value);
        let converted = Call::of(resolved)
            .filter(|call| self.name_of(call) == "str")
            .and_then(|call| call.positional().first().copied());
        match self.integer(converted.unwrap_or(value), depth) {
            Some(number) => Text::hole(&number.to_string(), place),
            None if resolved.kind() == "float" => Text::hole(self.spelling(resolved), place),
            None => unknown(self.spelling(converted.unwrap_or(value)), place),
        }
    }

    /// The value under a key of `{...}` or `dict(...)`.
    fn entry(&self, dictionary: Node<'t>, key: &str) -> Option<Node<'t>> {
        let dictionary = self.resolve(dictionary);
        if let Some(call) = Call::of(dictionary) {
            return self.keyword(&call, key);
        }
        let has_key = |pair: &Node<'t>| {
            pair.child_by_field_name("key").is_some_and(|own| self.spelling(own).trim_matches(['"', '\'']) == key)
        };
        children(dictionary).into_iter().find(has_key)?.child_by_field_name("value")
    }

    fn fill(
        &self,
        format: &Text,
        field_at: impl Fn(&str) -> Option<Field>,
        values: &[Node<'t>],
        named: &dyn Fn(&str) -> Option<Node<'t>>,
        depth: usize,
    ) -> Text {
        let (mut text, mut copied, mut next) = (Text::default(), 0, values.iter());
        for (at, _) in format.text.char_indices() {
            let Some(field) = (at >= copied).then(|| field_at(&format.text[at..])).flatten() else { continue };
            text.append_part(format, copied..at);
            copied = at + field.length;
            let place = format.to_python(at..copied);
            let Some(key) = field.key else {
                let quoting = format
                    .pieces
                    .get(format.pieces.partition_point(|piece| piece.text.end <= at))
                    .and_then(|piece| piece.quoting);
                text.push(&format.text[at..=at], place, quoting);
                continue;
            };
            let value = if key.is_empty() {
                next.next().copied()
            } else {
                key.parse().ok().and_then(|index: usize| values.get(index).copied()).or_else(|| named(&key))
            };
            let unnamed = || if key.is_empty() { at.to_string() } else { key.clone() };
            text.append(
                &value
                    .map_or_else(|| unknown(&unnamed(), place.clone()), |value| self.hole(value, place.clone(), depth)),
            );
        }
        text.append_part(format, copied..format.text.len());
        text
    }

    fn method(&self, call: &Call<'t>, depth: usize) -> Option<Text> {
        let (values, object) = (call.positional(), || self.string(call.object()?, depth));
        let named = |key: &str| self.keyword(call, key).or_else(|| self.entry(*values.first()?, key));
        match self.name_of(call) {
            "dedent" | "cleandoc" | "Template" => self.string(*values.first()?, depth),
            "strip" | "lstrip" | "rstrip" => object(),
            "join" => self.joined(&self.elements(*values.first()?), &object()?.text, depth),
            "substitute" | "safe_substitute" => Some(self.fill(&object()?, dollar_field, &[], &named, depth)),
            "format" => {
                let mut format = object()?;
                format
                    .pieces
                    .iter_mut()
                    .flat_map(|piece| &mut piece.quoting)
                    .for_each(|quoting| quoting.doubles_braces = true);
                Some(self.fill(&format, brace_field, &values, &named, depth))
            }
            "replace" => {
                let (old, new) = (self.string(*values.first()?, depth)?.text, *values.get(1)?);
                let field_at = |rest: &str| {
                    (!old.is_empty() && rest.starts_with(&old))
                        .then(|| Field { length: old.len(), key: Some("0".into()) })
                };
                Some(self.fill(&object()?, field_at, &[new], &|_| None, depth))
            }
            _ => None,
        }
    }
}

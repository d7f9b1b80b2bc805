//! Reading and writing source text, so that a fix looks like the code around it.

mod code;
mod names;
mod operand;
mod substitute;
mod writer;

pub use code::{Code, inside};
pub use names::Names;
pub use operand::Binding;
pub use substitute::Substitution;
pub use writer::Writer;

/// Whether one of the tokens of a text is among these words.
pub fn has_word(text: &str, words: &[&str]) -> bool {
    warplens_cuda::tokens(text).any(|token| words.contains(&&text[token.range()]))
}

/// A text with each run of these tokens replaced.
pub fn replace_tokens(text: &str, words: &[&str], replacement: &str) -> String {
    let (all, mut result) = (Vec::from_iter(warplens_cuda::tokens(text)), text.to_owned());
    for run in all
        .windows(words.len())
        .rev()
        .filter(|run| run.iter().map(|token| &text[token.range()]).eq(words.iter().copied()))
    {
        result.replace_range(run[0].start..run[run.len() - 1].end, replacement);
    }
    result
}

/// `a`, `b` and `c`, each in backquotes.
pub fn listed<T: AsRef<str>>(names: &[T], conjunction: &str) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("`{}`", name.as_ref())).collect();
    match quoted.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
        None => String::new(),
    }
}

//! Lays out new statements with the indentation and braces of the function that they go into.

use std::ops::Range;

use super::Code;
use super::code::plain_lines;

#[derive(Clone)]
pub struct Writer {
    lines: Vec<String>,
    indent: String,
    step: String,
    brace_on_own_line: bool,
}

impl Writer {
    /// For text that will stand at `at`, inside the function body with this range.
    pub fn new(code: &Code, body: Range<usize>, at: usize) -> Writer {
        let inner = code.tokens_in(body.start + 1..body.end - 1);
        let outer = code.indent_at(body.end - 1);
        let first = inner.iter().find(|token| token.starts_line).map(|token| code.indent_at(token.start));
        let step =
            first.and_then(|indent| indent.strip_prefix(outer)).filter(|step| !step.is_empty()).unwrap_or("    ");
        let mut braces = inner.iter().filter(|token| code.word(token) == "{" && code.word_before(token.start) == ")");
        let brace_on_own_line = braces.next().is_some_and(|token| token.starts_line);
        Writer { lines: Vec::new(), indent: code.indent_at(at).into(), step: step.into(), brace_on_own_line }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(format!("{}{}", self.indent, text.as_ref()));
    }

    pub fn blank(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty() && !line.ends_with('{')) {
            self.lines.push(String::new());
        }
    }

    pub fn open(&mut self, header: &str) {
        if header.is_empty() || self.brace_on_own_line {
            self.lines.extend((!header.is_empty()).then(|| format!("{}{header}", self.indent)));
            self.line("{");
        } else {
            self.line(format!("{header} {{"));
        }
        self.indent += &self.step;
    }

    pub fn close(&mut self) {
        self.indent.truncate(self.indent.len() - self.step.len());
        self.line("}");
    }

    /// Writes a declaration that ends with the body of a lambda.
    pub fn lambda(&mut self, header: &str, body: impl FnOnce(&mut Writer)) {
        self.open(header);
        body(self);
        self.close();
        self.lines.last_mut().into_iter().for_each(|line| line.push(';'));
    }

    /// Ends the body of an `if`, and starts that of its `else`.
    pub fn otherwise(&mut self) {
        self.indent.truncate(self.indent.len() - self.step.len());
        self.brace_on_own_line.then(|| self.line("}"));
        self.open(if self.brace_on_own_line { "else" } else { "} else" });
    }

    /// Writes `body` under a condition, or as it is if there are no conjuncts.
    pub fn guarded(&mut self, conjuncts: &[String], body: impl FnOnce(&mut Writer)) {
        if conjuncts.is_empty() {
            return body(self);
        }
        self.open(&format!("if ({})", conjuncts.join(" && ")));
        body(self);
        self.close();
    }

    /// Adds text that stood at `old_indent`, and whose first line has lost its indentation.
    pub fn paste(&mut self, text: &str, old_indent: &str) {
        for (number, line) in plain_lines(text).trim().split('\n').enumerate() {
            match line.strip_prefix(old_indent).filter(|_| number > 0).unwrap_or(line.trim_start()) {
                rest if rest.trim().is_empty() => self.blank(),
                rest => self.line(rest),
            }
        }
    }

    /// The text, to replace a range that starts after its line's indentation and ends before its line's end.
    pub fn finish(self) -> String {
        self.lines.join("\n").trim().to_owned()
    }

    /// The text, to insert where a statement starts.
    pub fn finish_before(self) -> String {
        format!("{}\n{}", self.lines.join("\n").trim_start(), self.indent)
    }

    /// The text of a body whose braces were left out, to follow its header.
    pub fn braced(mut self, body: impl FnOnce(&mut Writer)) -> String {
        let own_line = if self.brace_on_own_line { format!("\n{}", self.indent) } else { " ".into() };
        self.open("");
        body(&mut self);
        self.close();
        own_line + &self.finish()
    }
}

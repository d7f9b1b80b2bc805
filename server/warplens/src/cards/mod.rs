//! The cards that a hover and `warplens report` show: a title over aligned plain text.

pub mod access;
pub mod assembly;
pub mod configurations;
pub mod kernel;
mod measured;
pub mod occupancy;
pub mod picture;
mod ptx;
pub mod time;

use warplens_engine::Run;

use crate::output::{BOLD, grouped, printable};

const LABEL_WIDTH: usize = 11;
/// Narrow enough to share a small window with another server's hover.
const HOVER_WIDTH: usize = 70;
const TERMINAL_WIDTH: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

pub struct Card {
    /// A piece of the user's code.
    subject: String,
    /// Follows the subject.
    title: String,
    rows: Vec<Row>,
}

enum Row {
    /// Wrapped, beside its label.
    Labelled(&'static str, String),
    Verbatim(String),
    /// A label, a share from 0 to 1, and a figure.
    Bar(&'static str, f64, String),
}

/// The cards of an analysis that are not those of kernels.
pub fn beside_kernels(analysis: &warplens_engine::Analysis) -> Vec<Card> {
    let functions = analysis.files.iter().flat_map(|file| {
        let path = warplens_engine::paths::display(&file.path);
        file.functions()
            .iter()
            .map(move |function| assembly::function(function, &format!("at {path}:{}", function.line)))
    });
    configurations::all(analysis).into_iter().chain(functions).collect()
}

impl Card {
    pub fn new(subject: &str, title: impl Into<String>) -> Card {
        Card { subject: excerpt(subject, 60), title: title.into(), rows: Vec::new() }
    }

    pub fn row(&mut self, label: &'static str, text: impl Into<String>) {
        self.rows.push(Row::Labelled(label, text.into()));
    }

    /// The label stands beside the first only.
    pub fn rows(&mut self, label: &'static str, texts: impl IntoIterator<Item = String>) {
        texts.into_iter().enumerate().for_each(|(index, text)| self.row(if index == 0 { label } else { "" }, text));
    }

    pub fn bar(&mut self, label: &'static str, share: f64, figure: String) {
        self.rows.push(Row::Bar(label, share, figure));
    }

    pub fn bars(&self) -> impl Iterator<Item = (&'static str, f64, &str)> {
        self.rows.iter().filter_map(|row| {
            if let Row::Bar(label, share, text) = row { Some((*label, *share, &**text)) } else { None }
        })
    }

    /// Puts rows above all others.
    pub fn lead_with(&mut self, label: &'static str, texts: impl IntoIterator<Item = String>) {
        let before = self.rows.len();
        self.rows(label, texts);
        self.rows.rotate_left(before);
    }

    /// Rewords the rows so far for the run's language.
    pub fn translate(&mut self, run: &Run) {
        for row in &mut self.rows {
            if let Row::Labelled(_, text) = row {
                *text = run.in_own_words(text);
            }
        }
    }

    pub fn verbatim(&mut self, lines: impl IntoIterator<Item = String>) {
        self.rows.extend(lines.into_iter().map(Row::Verbatim));
    }

    /// Goes on with the card of another access by the same code.
    pub fn append(&mut self, other: Card) {
        self.row("and", other.title);
        self.rows.extend(other.rows);
    }

    pub fn heading(&self) -> (&str, &str) {
        (&self.subject, &self.title)
    }

    /// The rows of text, each with its label or none.
    pub fn labelled(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.rows.iter().filter_map(|row| match row {
            Row::Labelled(label, text) => Some((*label, text.as_str())),
            Row::Verbatim(_) | Row::Bar(..) => None,
        })
    }

    fn body(&self, width: usize) -> String {
        let lines = self.rows.iter().flat_map(|row| match row {
            Row::Verbatim(line) => vec![line.clone()],
            Row::Bar(label, share, text) => vec![format!("{:LABEL_WIDTH$}{label:8}{} {text}", "", time::bar(*share))],
            Row::Labelled(label, text) => {
                let label = |index| if index == 0 { *label } else { "" };
                let lines = wrap(text, width - LABEL_WIDTH).into_iter().enumerate();
                lines.map(|(index, line)| format!("{:LABEL_WIDTH$}{line}", label(index))).collect()
            }
        });
        lines.map(|line| printable(line.trim_end()) + "\n").collect()
    }

    /// The user's text stands in code only, where nothing is a link or an image.
    pub fn markdown(&self) -> String {
        let body = self.body(HOVER_WIDTH).replace("```", "'''");
        let title: String = printable(&self.title)
            .chars()
            .flat_map(|c| "\\`*[]<>".contains(c).then_some('\\').into_iter().chain([c]))
            .collect();
        format!("**`{}`** {title}\n```text\n{body}```\n", self.subject.replace('`', "'"))
    }

    pub fn plain(&self) -> String {
        format!("{} {}\n{}", self.subject, self.title, self.body(HOVER_WIDTH))
    }

    pub fn terminal(&self) -> String {
        let body: String =
            self.body(TERMINAL_WIDTH).lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n").collect();
        format!("{BOLD}{}{BOLD:#} {}\n{body}", printable(&self.subject), printable(&self.title))
    }
}

pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= width => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Code on one line, cut to a length.
pub fn excerpt(code: &str, most: usize) -> String {
    let line = code.split_whitespace().take(most).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= most { line } else { line.chars().take(most - 3).chain("...".chars()).collect() }
}

/// Three significant digits, or a whole number: 0.125, 12.5, 32, 1555, 262,144, 1.07 billion.
pub fn figure(value: f64) -> String {
    if !value.is_finite() {
        return "unknown".into();
    }
    if value.abs() < 1e-6 {
        return if value == 0.0 { "0" } else { "under 0.000001" }.into();
    }
    let large = [(1e12, "trillion"), (1e9, "billion"), (1e6, "million")].into_iter().find(|step| value >= step.0);
    if let Some((size, name)) = large.filter(|_| value < 1e15) {
        return format!("{} {name}", figure(value / size));
    }
    if value.abs() >= 100.0 {
        return match value {
            ..0.0 => format!("{value:.0}"),
            1e15.. => format!("{value:.1e}"),
            _ => grouped(value.round() as u64),
        };
    }
    let decimals = (2.0 - value.abs().log10().floor()).min(6.0) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// "534 MB".
pub fn size(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (size, unit) = units.into_iter().find(|unit| bytes >= unit.0).unwrap_or((1.0, "bytes"));
    format!("{} {unit}", figure(bytes / size))
}

/// "4", or "4 to 5".
pub fn span_of([low, high]: [f64; 2]) -> String {
    let (low, high) = (figure(low), figure(high));
    if low == high { low } else { format!("{low} to {high}") }
}

/// "1 sector", "4.5 sectors".
pub fn amount(value: f64, unit: &str) -> String {
    let number = figure(value);
    match (number == "1", unit.ends_with('s')) {
        (true, _) => format!("1 {unit}"),
        (false, true) => format!("{number} {unit}es"),
        (false, false) => format!("{number} {unit}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_short() {
        assert_eq!([0.125, 12.54, 32.0, 10.0, 99.99, 1555.2].map(figure), ["0.125", "12.5", "32", "10", "100", "1555"]);
        assert_eq!([262_144.0, 1_073_741_824.0].map(figure), ["262,144", "1.07 billion"]);
        assert_eq!([-0.0, 1e-9, f64::INFINITY].map(figure), ["0", "under 0.000001", "unknown"]);
    }

    #[test]
    fn the_users_text_cannot_leave_its_code_block() {
        let mut card = Card::new("a['`']", "on [x](y)");
        card.verbatim(["```", "![](z)"].map(str::to_owned));
        assert_eq!(card.markdown(), "**`a[''']`** on \\[x\\](y)\n```text\n'''\n![](z)\n```\n");
    }
}

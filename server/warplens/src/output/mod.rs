//! What the commands print.

pub mod github;
pub mod progress;
pub mod sarif;
pub mod summary;
pub mod text;

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use warplens_engine::{Error, Result};

pub const BOLD: Style = Style::new().bold();
pub const RED: Style = AnsiColor::BrightRed.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Styles are dropped unless the output is a terminal.
pub fn print(text: &str) -> Result<()> {
    finish(anstream::stdout().lock().write_all(text.as_bytes()))
}

/// For output that a program reads, where every byte counts.
pub fn print_raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    finish(stdout.write_all(bytes).and_then(|()| stdout.flush()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let mut json = serde_json::to_vec_pretty(value).map_err(|error| Error::new(error.to_string()))?;
    json.push(b'\n');
    print_raw(&json)
}

/// A reader that has seen enough, as `head` does, is no error.
fn finish(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn error(message: &impl ToString) {
    remark(&format!("{RED}error{RED:#}: {}", printable(&message.to_string())));
}

pub fn warning(message: &impl ToString) {
    remark(&format!("{YELLOW}warning{YELLOW:#}: {}", printable(&message.to_string())));
}

/// A line on standard error.
pub fn remark(line: &str) {
    writeln!(anstream::stderr(), "{line}").ok();
}

/// Text from a user's file must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// "1 file", "2 files", "2 accesses".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = if noun.ends_with(['s', 'x']) || noun.ends_with("ch") { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}

/// Columns of text, then columns of figures from `figures_from` on.
pub fn table(heads: &[&str], rows: &[Vec<String>], figures_from: usize) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(heads[column].len(), usize::max);
    let widths: Vec<_> = (0..heads.len()).map(width).collect();
    let line = |cells: Vec<&str>| {
        let pad = |(column, (cell, &width)): (usize, (&&str, &usize))| {
            if column < figures_from { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        printable(cells.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end())
    };
    let body: String = rows.iter().map(|row| line(row.iter().map(String::as_str).collect()) + "\n").collect();
    format!("{BOLD}{}{BOLD:#}\n{body}", line(heads.to_vec()))
}

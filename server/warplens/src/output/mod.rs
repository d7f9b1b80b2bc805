//! What the commands print.

pub mod gaps;
pub mod github;
pub mod listing;
pub mod patch;
pub mod progress;
pub mod sarif;
pub mod summary;
mod terminal;
pub mod text;

use std::io::{ErrorKind, IsTerminal, Write};

use warplens_engine::{Error, Result};

pub use self::terminal::{BOLD, printable};
use self::terminal::{RED, YELLOW, filter, filter_json};

/// Styles are dropped unless the output is a terminal.
pub fn print(text: &str) -> Result<()> {
    finish(anstream::stdout().lock().write_all(filter(text, &[]).as_bytes()))
}

/// For [`text::render`], whose escape sequences are its renderer's own.
pub fn print_excerpts(text: &str) -> Result<()> {
    finish(anstream::stdout().lock().write_all(filter(text, &['\x1b']).as_bytes()))
}

/// For output that a program reads, where every byte counts. Only a terminal gets it filtered.
pub fn print_raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    let shown = stdout.is_terminal().then(|| {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        text.replace(|c| terminal::is_control(c) && !matches!(c, '\n' | '\t'), "\u{fffd}")
    });
    finish(stdout.write_all(shown.as_ref().map_or(bytes, String::as_bytes)).and_then(|()| stdout.flush()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::new(error.to_string()))?;
    print_raw((filter_json(&json) + "\n").as_bytes())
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
    remark(&format!("{RED}error{RED:#}: {}", message.to_string()));
}

pub fn warning(message: &impl ToString) {
    remark(&format!("{YELLOW}warning{YELLOW:#}: {}", message.to_string()));
}

/// One line on standard error.
pub fn remark(line: &str) {
    writeln!(anstream::stderr(), "{}", filter(&printable(line), &[])).ok();
}

/// "1 file", "2 files", "2 accesses".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = if noun.ends_with(['s', 'x']) || noun.ends_with("ch") { "es" } else { "s" };
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { ending })
}

/// With commas between the thousands, from six digits on.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(if digits.len() > 5 { "," } else { "" })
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

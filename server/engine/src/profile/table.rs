//! Reads the CSV of Nsight Compute's raw page: a row of names, a row of units, and a row for each launch.

use std::collections::BTreeSet;
use std::path::Path;

use csv::StringRecord;

use super::numbers::{self, Quantity};
use crate::model::ProfiledLaunch;
use crate::vfs::{Error, Result};

const KERNEL: &str = "Kernel Name";
const DURATION: &str = "gpu__time_duration.sum";
const HOW: &str = "write one with `ncu --import REPORT.ncu-rep --page raw --csv`";

/// The program's own output and the profiler's log may stand around the table, and several tables may follow each other.
pub fn launches(path: &Path, text: &str) -> Result<Vec<ProfiledLaunch>> {
    let is_head = |line: &str| line.contains(KERNEL) && line.contains("Process ID");
    let lines: Vec<(u32, &str)> = (1..).zip(text.lines()).skip_while(|(_, line)| !is_head(line)).collect();
    if lines.is_empty() {
        return Err(Error::in_file(path, format!("is not a CSV file from Nsight Compute; {HOW}")));
    }
    let mut launches = Vec::new();
    for table in lines.chunk_by(|_, next| !is_head(next.1)) {
        launches.extend(Table::new(path, table)?.launches()?);
    }
    if launches.is_empty() { Err(Error::in_file(path, "lists no launch")) } else { Ok(launches) }
}

type Row = (u32, StringRecord);

struct Table<'a> {
    path: &'a Path,
    names: StringRecord,
    units: StringRecord,
    rows: Vec<Row>,
    decimal_mark: Option<char>,
}

impl<'a> Table<'a> {
    fn new(path: &'a Path, lines: &[(u32, &str)]) -> Result<Table<'a>> {
        // A spreadsheet saves with semicolons where the comma is the decimal mark.
        let delimiter = lines[0].1.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let record = |line: &str| {
            let mut reader =
                csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).from_reader(line.as_bytes());
            reader.records().next().and_then(std::result::Result::ok).unwrap_or_default()
        };
        let (names, units) = (record(lines[0].1), record(lines.get(1).map_or("", |line| line.1)));
        let refusal = |message: String| Err(Error::in_file(path, message).on_line(lines[0].0));
        if names.iter().any(|name| name == "Metric Name") {
            return refusal(format!("has a row for each metric, and not for each launch; {HOW}"));
        }
        if !names.iter().any(|name| name == DURATION) {
            return refusal(format!("has no times; add `--metrics {DURATION}`, or `--set full`, when you profile"));
        }
        if units.len() != names.len() || !units[0].is_empty() {
            return refusal(format!("has no row of units under this one; {HOW}"));
        }
        let is_launch = |row: &Row| {
            row.1.len() > 1
                && row.1[0].bytes().all(|c| c.is_ascii_digit() || b".,".contains(&c))
                && !row.1[0].is_empty()
        };
        let rows: Vec<Row> =
            lines[2..].iter().map(|&(number, line)| (number, record(line))).filter(is_launch).collect();
        if let Some((line, row)) = rows.iter().find(|row| row.1.len() != names.len()) {
            return Err(
                Error::in_file(path, format!("has {} of {} columns here", row.len(), names.len())).on_line(*line)
            );
        }
        let measures = rows.iter().flat_map(|row| row.1.iter().zip(&units)).filter(|(_, unit)| !unit.is_empty());
        let marks: BTreeSet<char> = measures.filter_map(|(figure, _)| numbers::decimal_mark(figure)).collect();
        if marks.len() > 1 {
            return refusal("has both points and commas as decimal marks".into());
        }
        Ok(Table { path, names, units, rows, decimal_mark: marks.first().copied() })
    }

    fn launches(&self) -> Result<Vec<ProfiledLaunch>> {
        self.rows.iter().map(|row| self.launch(row)).collect()
    }

    fn launch(&self, row: &Row) -> Result<ProfiledLaunch> {
        let text = |name: &str| self.column(name).map(|column| &row.1[column]).filter(|text| !text.is_empty());
        let figure = |name: &str, quantity| self.figure(row, name, quantity);
        let moved =
            figure("dram__bytes_read.sum", Quantity::Bytes)?.zip(figure("dram__bytes_write.sum", Quantity::Bytes)?);
        let over_ideal = |name: &str| -> Result<Option<f64>> {
            let counts = figure(name, Quantity::Count)?.zip(figure(&format!("{name}_ideal"), Quantity::Count)?);
            Ok(counts.filter(|pair| pair.1 > 0.0).map(|(count, ideal)| count / ideal))
        };
        let untimed = || Error::in_file(self.path, "has no time for this launch").on_line(row.0);
        Ok(ProfiledLaunch {
            kernel: text(KERNEL).unwrap_or_default().to_owned(),
            process: text("Process Name").unwrap_or_default().to_owned(),
            device: text("device__attribute_display_name").map(str::to_owned),
            block: text("Block Size").and_then(sides),
            grid: text("Grid Size").and_then(sides),
            microseconds: figure(DURATION, Quantity::Time)?.ok_or_else(untimed)?,
            dram_bytes: moved.map(|(read, written)| (read + written).round()),
            registers: figure("launch__registers_per_thread", Quantity::Count)?.map(|count| count.round() as u32),
            occupancy: figure("sm__maximum_warps_per_active_cycle_pct", Quantity::Percentage)?,
            achieved_occupancy: figure("sm__warps_active.avg.pct_of_peak_sustained_active", Quantity::Percentage)?,
            sectors_over_ideal: over_ideal("memory_l2_theoretical_sectors_global")?,
            wavefronts_over_ideal: over_ideal("memory_l1_wavefronts_shared")?,
        })
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|own| own == name)
    }

    /// Nothing if the metric was not collected.
    fn figure(&self, (line, row): &Row, name: &str, quantity: Quantity) -> Result<Option<f64>> {
        let Some(column) = self.column(name).filter(|&column| !matches!(&row[column], "" | "n/a")) else {
            return Ok(None);
        };
        let (text, unit) = (&row[column], &self.units[column]);
        let refusal =
            |why: &str| Error::in_file(self.path, format!("gives {name} as `{text} {unit}`, {why}")).on_line(*line);
        let scale = quantity.scale(unit).ok_or_else(|| refusal("in a unit that is not known"))?;
        // Nanoseconds, bytes and counts are whole, so a mark in them groups digits.
        let is_whole = quantity != Quantity::Percentage && scale == if quantity == Quantity::Time { 1e-3 } else { 1.0 };
        let mark = match (self.decimal_mark, text.chars().find(|c| matches!(c, '.' | ','))) {
            (Some(mark), _) => mark,
            (None, Some('.')) if is_whole => ',',
            (None, None) => '.',
            (None, Some(_)) if is_whole => '.',
            (None, Some(_)) => return Err(refusal("which locales read differently; add `--print-units base`")),
        };
        Ok(Some(scale * numbers::parse(text, mark).ok_or_else(|| refusal("which is not a number"))?))
    }
}

/// `(256, 1, 1)`, whose numbers may have their digits grouped.
fn sides(text: &str) -> Option<[u32; 3]> {
    let side = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "").parse().ok();
    text.split(", ").map(side).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

//! Figures as Nsight Compute prints them: in the user's locale, and scaled to a unit of its choice.

#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    /// In microseconds.
    Time,
    Bytes,
    Count,
    Percentage,
}

impl Quantity {
    /// What one of a unit is worth.
    pub fn scale(self, unit: &str) -> Option<f64> {
        let (stems, steps): (&[&str], &[(&str, f64)]) = match self {
            Quantity::Time => {
                (&["second", "s"], &[("n", 1e-3), ("u", 1.0), ("µ", 1.0), ("μ", 1.0), ("m", 1e3), ("", 1e6)])
            }
            Quantity::Bytes => (&["byte", "B"], &[("", 1.0), ("K", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12)]),
            Quantity::Count => (
                &["register/thread", "sectors", "sector", "byte", ""],
                &[("", 1.0), ("K", 1e3), ("M", 1e6), ("G", 1e9)],
            ),
            Quantity::Percentage => (&["%"], &[("", 1.0)]),
        };
        let prefix = stems.iter().find_map(|stem| unit.strip_suffix(stem))?;
        steps.iter().find(|step| step.0 == prefix).map(|step| step.1)
    }
}

/// The decimal mark that a figure proves its locale to have. `1,420` proves none.
pub fn decimal_mark(figure: &str) -> Option<char> {
    let digits = without_spaces(figure)?;
    let (before, after) = digits.rsplit_once(['.', ','])?;
    let (last, other) = if digits[before.len()..].starts_with('.') { ('.', ',') } else { (',', '.') };
    let may_group = after.len() == 3 && before.len() <= 3 && !before.starts_with('0') && digits == figure;
    if before.contains(last) { Some(other) } else { (!may_group).then_some(last) }
}

pub fn parse(figure: &str, decimal_mark: char) -> Option<f64> {
    let digits = without_spaces(figure)?.replace(if decimal_mark == '.' { ',' } else { '.' }, "");
    digits.replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite())
}

/// Less the spaces and apostrophes that only ever group digits. Nothing if it is no figure.
fn without_spaces(figure: &str) -> Option<String> {
    let digits = figure.replace(|c: char| c.is_whitespace() || matches!(c, '\'' | '’'), "");
    let is_figure = digits.starts_with(|c: char| c.is_ascii_digit())
        && digits.bytes().all(|c| c.is_ascii_digit() || b".,".contains(&c));
    is_figure.then_some(digits)
}

#[test]
fn each_locale_gives_one_value() {
    for figure in
        ["1420832.5", "1,420,832.50", "1.420.832,500", "1\u{202f}420\u{202f}832,500", "1'420'832.5", "14,20,832.5"]
    {
        assert_eq!(parse(figure, decimal_mark(figure).unwrap()), Some(1_420_832.5), "{figure}");
    }
    let marks = ["1,420", "1.420", "0,420", "1.420.832", "n/a", "(1, 2)"].map(decimal_mark);
    assert_eq!(marks, [None, None, Some(','), Some(','), None, None]);
}

//! The values of number and character literals.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int { value: i64, bytes: u8, signed: bool },
    Float { value: f64, single: bool },
}

pub fn number(spelling: &str) -> Option<Number> {
    let text: String = spelling.chars().filter(|&c| c != '\'').map(|c| c.to_ascii_lowercase()).collect();
    match text.strip_prefix("0x") {
        Some(digits) if digits.contains('p') => hexadecimal_float(digits),
        Some(digits) => integer(digits, 16),
        None if text.contains(['.', 'e']) => {
            let value = text.trim_end_matches(['f', 'l']).parse().ok()?;
            Some(Number::Float { value, single: text.ends_with('f') })
        }
        None if text.starts_with("0b") => integer(&text[2..], 2),
        None => integer(&text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

fn integer(text: &str, radix: u32) -> Option<Number> {
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let (value, suffix) = (u64::from_str_radix(digits, radix).ok()?, &text[digits.len()..]);
    let unsigned = suffix.contains('u');
    let narrow_limit = if unsigned || radix != 10 { u64::from(u32::MAX) } else { i32::MAX as u64 };
    let bytes = if value <= narrow_limit && !suffix.contains(['l', 'z']) { 4 } else { 8 };
    Some(Number::Int { value: value as i64, bytes, signed: !unsigned && value >> (8 * bytes - 1) == 0 })
}

fn hexadecimal_float(text: &str) -> Option<Number> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = whole
        .chars()
        .chain(fraction.chars())
        .try_fold(0.0, |sum, digit| Some(sum * 16.0 + f64::from(digit.to_digit(16)?)))?;
    let power = exponent.trim_end_matches(['f', 'l']).parse::<f64>().ok()? - 4.0 * fraction.len() as f64;
    Some(Number::Float { value: mantissa * power.exp2(), single: exponent.ends_with('f') })
}

pub fn character(spelling: &str) -> Option<i64> {
    let inner = spelling.split_once('\'')?.1.strip_suffix('\'')?;
    let Some(escape) = inner.strip_prefix('\\') else { return inner.chars().next().map(|c| c as i64) };
    match escape.chars().next()? {
        'n' => Some(10),
        't' => Some(9),
        'r' => Some(13),
        'x' => i64::from_str_radix(&escape[1..], 16).ok(),
        '0'..='7' => i64::from_str_radix(escape, 8).ok(),
        other => Some(other as i64),
    }
}

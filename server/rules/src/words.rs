//! Numbers and lists as they read in a message.

use warplens_ir::{FloatKind, Name, Type};
use warplens_warp::AccessKind;

/// A count with at most one decimal: `32`, `4.5`.
pub fn count(value: f64) -> String {
    format!("{}", (value * 10.0).round() / 10.0)
}

/// `1 sector`, `4.5 sectors`.
pub fn plural(value: f64, noun: &str) -> String {
    match count(value) {
        one if one == "1" => format!("1 {noun}"),
        many if noun.ends_with('s') => format!("{many} {noun}es"),
        many => format!("{many} {noun}s"),
    }
}

/// `512 bytes`, `40 KiB`.
pub fn bytes(value: u64) -> String {
    if value < 4096 { plural(value as f64, "byte") } else { format!("{} KiB", count(value as f64 / 1024.0)) }
}

/// `` `a`, `b` and `c` ``.
pub(crate) fn names<'a>(names: impl IntoIterator<Item = &'a Name>) -> String {
    let mut quoted: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match quoted.pop() {
        Some(last) if !quoted.is_empty() => format!("{} and {last}", quoted.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub(crate) fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "reads",
        AccessKind::Store => "writes",
        AccessKind::Atomic => "updates",
    }
}

/// The stem of the vector types of a scalar: `float` for `float4`.
pub(crate) fn vector_stem(ty: &Type) -> Option<&'static str> {
    Some(match *ty {
        Type::Float(FloatKind::Single) => "float",
        Type::Float(FloatKind::Double) => "double",
        Type::Int { bytes, signed } => {
            let stems = [["uchar", "char"], ["ushort", "short"], ["uint", "int"], ["ulonglong", "longlong"]];
            stems.get(bytes.trailing_zeros() as usize)?[usize::from(signed)]
        }
        _ => return None,
    })
}

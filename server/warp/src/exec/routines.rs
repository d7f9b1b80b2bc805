//! The instructions that a division or a library function becomes on its usual path.
//!
//! These are round figures for NVIDIA's libdevice without `--use_fast_math`.

use warplens_gpu::Instructions;
use warplens_ir::Type;

/// Integer, floating-point and special-function instructions.
type Sequence = [f64; 3];

/// Names, the sequence for floats, and that for doubles.
const ROUTINES: [(&str, Sequence, Sequence); 12] = [
    ("div rcp", [4.0, 6.0, 1.0], [7.0, 8.0, 1.0]),
    ("sqrt", [4.0, 5.0, 1.0], [9.0, 8.0, 1.0]),
    ("rsqrt", [0.0, 1.5, 1.0], [4.0, 5.0, 1.0]),
    ("exp2", [0.0, 3.0, 1.0], [12.0, 15.0, 0.0]),
    ("exp exp10", [1.0, 7.0, 1.0], [12.0, 15.0, 0.0]),
    ("log log2 log10 log1p expm1", [7.0, 17.0, 0.0], [12.0, 29.0, 1.0]),
    ("sin cos sinpi cospi", [12.0, 13.0, 1.0], [24.0, 15.0, 2.0]),
    ("sincos sincospi tan", [14.0, 19.0, 1.0], [24.0, 24.0, 2.0]),
    ("tanh sinh cosh erf", [3.0, 11.0, 2.0], [12.0, 30.0, 1.0]),
    ("acos asin atan hypot cbrt rcbrt", [6.0, 16.0, 1.0], [10.0, 28.0, 1.0]),
    ("powi", [4.0, 6.0, 0.0], [4.0, 6.0, 0.0]),
    ("pow", [24.0, 50.0, 3.0], [45.0, 85.0, 2.0]),
];
/// Any other function.
const OTHER: [Sequence; 2] = [[12.0, 28.0, 2.0], [22.0, 48.0, 2.0]];

pub(super) fn exact(name: &str, ty: &Type) -> Instructions {
    let row = ROUTINES.iter().find(|row| row.0.split(' ').any(|known| known == name));
    let [single, double] = row.map_or(OTHER, |row| [row.1, row.2]);
    match ty {
        _ if *ty == Type::DOUBLE => Instructions::arithmetic(double[0], 0.0, double[1], double[2]),
        // Halves have only the special unit's own functions.
        _ if ty.size() != Some(4) || ty.is_aggregate() => approximate(name),
        _ => Instructions::arithmetic(single[0], single[1], 0.0, single[2]),
    }
}

pub(super) fn approximate(name: &str) -> Instructions {
    let functions = if matches!(name, "pow" | "sincos" | "tan") { 2.0 } else { 1.0 };
    Instructions::arithmetic(0.0, 1.5, 0.0, functions)
}

/// `divisor` is absent where the compiler does not know it.
pub(super) fn integer_division(divisor: Option<i64>, is_wide: bool) -> Instructions {
    let integer = match (divisor, is_wide) {
        (Some(by), _) if by.unsigned_abs().is_power_of_two() => 1.5,
        (Some(_), false) => 3.0,
        (Some(_), true) => 9.0,
        (None, false) => 15.0,
        (None, true) => 25.0,
    };
    Instructions::arithmetic(integer, 0.0, 0.0, if divisor.is_none() { 2.0 } else { 0.0 })
}

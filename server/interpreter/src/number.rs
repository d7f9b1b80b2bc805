//! Scalars as 64 bits, and their arithmetic. An integer is extended by its sign, and a float keeps its own encoding.

use std::hash::{BuildHasher, Hash};

use warplens_ir::{BinaryOp, FloatKind, MathOp, Type, UnaryOp};

use crate::{Result, Stop};

/// Well-mixed bits that are the same in every run.
pub fn scramble(seed: impl Hash) -> u64 {
    let bits = rustc_hash::FxBuildHasher.hash_one(seed);
    let bits = (bits ^ bits >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits ^ bits >> 29
}

/// Cuts bits down to a type's width.
#[inline]
pub fn wrap(bits: u64, ty: &Type) -> u64 {
    match *ty {
        Type::Int { bytes: bytes @ ..8, signed } => {
            let spare = 64 - 8 * u32::from(bytes);
            if signed { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare }
        }
        _ => bits,
    }
}

/// The ratio of a `float` to the `half` whose bits it holds, shifted into place.
const HALF_SCALE: f32 = (1u128 << 112) as f32;

#[inline]
pub fn real(bits: u64, ty: &Type) -> f64 {
    let low = bits as u32;
    match ty {
        Type::Float(FloatKind::Double) => f64::from_bits(bits),
        Type::Float(FloatKind::Single) => f32::from_bits(low).into(),
        Type::Float(FloatKind::BFloat16) => f32::from_bits(low << 16).into(),
        Type::Float(FloatKind::Half) => {
            (f32::from_bits((low & 0x8000) << 16 | (low & 0x7fff) << 13) * HALF_SCALE).into()
        }
        Type::Int { signed: true, .. } => bits as i64 as f64,
        _ => bits as f64,
    }
}

/// The 16-bit floats round toward zero, which serves since both versions of a kernel do.
#[inline]
pub fn from_real(value: f64, ty: &Type) -> u64 {
    match ty {
        Type::Float(FloatKind::Double) => value.to_bits(),
        Type::Float(FloatKind::Single) => (value as f32).to_bits().into(),
        Type::Float(FloatKind::BFloat16) => ((value as f32).to_bits() >> 16).into(),
        Type::Float(FloatKind::Half) => {
            let bits = (value as f32 / HALF_SCALE).to_bits();
            (bits >> 16 & 0x8000 | ((bits & 0x7fff_ffff) >> 13).min(0x7c00)).into()
        }
        Type::Bool => (value != 0.0).into(),
        _ => wrap(value as i64 as u64, ty),
    }
}

#[inline]
pub fn convert(bits: u64, from: &Type, to: &Type) -> u64 {
    match to {
        _ if from.is_float() || to.is_float() => from_real(real(bits, from), to),
        Type::Bool => (bits != 0).into(),
        _ => wrap(bits, to),
    }
}

pub fn unary(op: UnaryOp, bits: u64, ty: &Type) -> u64 {
    match op {
        UnaryOp::Not => convert(bits, ty, &Type::Bool) ^ 1,
        UnaryOp::Negate if ty.is_float() => from_real(-real(bits, ty), ty),
        UnaryOp::Negate => wrap(bits.wrapping_neg(), ty),
        UnaryOp::BitNot => wrap(!bits, ty),
    }
}

/// The operands have the type `ty`. A division by zero gives 0, since a GPU does not trap on it.
#[inline]
pub fn binary(op: BinaryOp, a: u64, b: u64, ty: &Type) -> u64 {
    use BinaryOp::*;
    if ty.is_float() {
        return float_binary(op, real(a, ty), real(b, ty), ty);
    }
    let signed = matches!(ty, Type::Int { signed: true, .. });
    let less = |a: u64, b: u64| if signed { (a as i64) < b as i64 } else { a < b };
    let bits = match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        Div if signed => (a as i64).checked_div(b as i64).unwrap_or(0) as u64,
        Rem if signed => (a as i64).checked_rem(b as i64).unwrap_or(0) as u64,
        Div => a.checked_div(b).unwrap_or(0),
        Rem => a.checked_rem(b).unwrap_or(0),
        Shl => a.unbounded_shl(b as u32),
        Shr if signed => (a as i64).unbounded_shr(b as u32) as u64,
        Shr => a.unbounded_shr(b as u32),
        BitAnd | And => a & b,
        BitOr | Or => a | b,
        BitXor => a ^ b,
        Min => [a, b][usize::from(less(b, a))],
        Max => [a, b][usize::from(less(a, b))],
        Less => less(a, b).into(),
        LessEqual => (!less(b, a)).into(),
        Greater => less(b, a).into(),
        GreaterEqual => (!less(a, b)).into(),
        Equal => (a == b).into(),
        NotEqual => (a != b).into(),
    };
    wrap(bits, ty)
}

#[inline]
fn float_binary(op: BinaryOp, a: f64, b: f64, ty: &Type) -> u64 {
    match op {
        BinaryOp::Add => from_real(a + b, ty),
        BinaryOp::Sub => from_real(a - b, ty),
        BinaryOp::Mul => from_real(a * b, ty),
        BinaryOp::Div => from_real(a / b, ty),
        BinaryOp::Rem => from_real(a % b, ty),
        BinaryOp::Min => from_real(a.min(b), ty),
        BinaryOp::Max => from_real(a.max(b), ty),
        BinaryOp::Less => (a < b).into(),
        BinaryOp::LessEqual => (a <= b).into(),
        BinaryOp::Greater => (a > b).into(),
        BinaryOp::GreaterEqual => (a >= b).into(),
        BinaryOp::Equal => (a == b).into(),
        _ => (a != b).into(),
    }
}

/// No fix relies on what a library function computes, so any function of the same arguments can stand for it. A smooth
/// one keeps a difference in rounding small.
pub fn math(op: &MathOp, arguments: &[f64], ty: &Type) -> Result<u64> {
    let value = match (op, arguments) {
        (MathOp::Ceil, [x]) => x.ceil(),
        (MathOp::Floor, [x]) => x.floor(),
        (MathOp::Abs, [x]) => x.abs(),
        (MathOp::Fma, [a, b, c]) => a * b + c,
        (MathOp::Heavy(name) | MathOp::Approximate(name) | MathOp::Light(name), _) => {
            let phase = arguments.iter().fold(name.len() as f64, |phase, x| 0.7 * phase + x.atan());
            if ty.is_float() { 1.5 + phase.sin() } else { (scramble(phase.to_bits()) % 4) as f64 }
        }
        _ => return Err(Stop::Unsupported),
    };
    Ok(from_real(value, ty))
}

/// The scalar of `size` bytes at a byte offset, which its size divides.
#[inline]
pub fn get(words: &[u64], offset: u64, size: u64) -> u64 {
    words[offset as usize / 8] >> (offset % 8 * 8) & u64::MAX >> (64 - 8 * size)
}

#[inline]
pub fn put(words: &mut [u64], offset: u64, size: u64, bits: u64) {
    let (word, shift) = (&mut words[offset as usize / 8], offset % 8 * 8);
    let mask = u64::MAX >> (64 - 8 * size) << shift;
    *word = *word & !mask | bits << shift & mask;
}

/// One scalar inside a value.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub offset: u64,
    pub size: u64,
    pub ty: &'a Type,
}

/// Values beyond this are not copied as a whole.
const LARGEST_VALUE: u64 = 1 << 14;

/// The 64-bit words that hold one thread's value of a type.
pub fn width(ty: &Type) -> Result<usize> {
    let size = if *ty == Type::Void { Some(1) } else { ty.size() };
    Ok(size.filter(|&size| size <= LARGEST_VALUE).ok_or(Stop::Unsupported)?.div_ceil(8).max(1) as usize)
}

pub fn leaves(ty: &Type) -> Result<Vec<Leaf<'_>>> {
    fn collect<'a>(ty: &'a Type, offset: u64, into: &mut Vec<Leaf<'a>>) -> Option<()> {
        match ty {
            Type::Array(element, length) => {
                (0..(*length)?).try_for_each(|at| collect(element, offset + at * element.size()?, into))
            }
            Type::Struct(layout) => {
                layout.fields.iter().try_for_each(|own| collect(&own.ty, offset + own.offset, into))
            }
            _ => {
                let size = ty.size().filter(|&size| size <= 8 && offset.is_multiple_of(size))?;
                into.push(Leaf { offset, size, ty });
                Some(())
            }
        }
    }
    let (room, mut all) = (8 * width(ty)? as u64, Vec::new());
    collect(ty, 0, &mut all).filter(|()| all.iter().all(|leaf| leaf.offset < room)).ok_or(Stop::Unsupported)?;
    Ok(all)
}

//! Reads the names of the toolkit's arithmetic, which spell an operation, a type and a rounding: `__fadd_rn`.

use warplens_ir::{BinaryOp, MathOp};

use super::TypeName;

pub struct MathFunction {
    pub action: Action,
    /// The type that it works in, unless it is overloaded on its arguments.
    pub operands: Option<TypeName>,
    /// The type of its result, where that is another.
    pub result: Option<TypeName>,
}

pub enum Action {
    Binary(BinaryOp),
    Negate,
    Math(MathOp),
    Convert,
}

const HEAVY: &str = "\
    acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 \
    fmod hypot j0 j1 jn lgamma log log10 log1p log2 logb norm3d norm4d normcdf normcdfinv pow powi rcbrt rcp \
    remainder remquo rhypot rnorm3d rnorm4d rsqrt sin sincos sincospi sinh sinpi sqrt tan tanh tgamma y0 y1 yn";
const LIGHT: &str = "copysign fdim frexp ldexp modf nan nearbyint nextafter rint round saturate scalbn trunc";

fn among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// An operation by the name that C gives it for doubles, with the type of its result if that is not its operands'.
fn operation(stem: &str) -> Option<(Action, Option<TypeName>)> {
    let light = || Action::Math(MathOp::Light(stem.into()));
    let action = match stem {
        "min" | "fmin" => Action::Binary(BinaryOp::Min),
        "max" | "fmax" => Action::Binary(BinaryOp::Max),
        "fdivide" => Action::Binary(BinaryOp::Div),
        "abs" | "fabs" => Action::Math(MathOp::Abs),
        "ceil" => Action::Math(MathOp::Ceil),
        "floor" => Action::Math(MathOp::Floor),
        "fma" => Action::Math(MathOp::Fma),
        "isnan" | "isinf" | "isfinite" | "signbit" => return Some((light(), Some("bool"))),
        "lrint" | "llrint" | "lround" | "llround" => return Some((light(), Some("long"))),
        "ilogb" => return Some((light(), Some("int"))),
        _ if among(HEAVY, stem) => Action::Math(MathOp::Heavy(stem.into())),
        _ if among(LIGHT, stem) => light(),
        _ => return None,
    };
    Some((action, None))
}

/// The operations of `__fadd_rn` and `__hadd`.
fn instruction(stem: &str) -> Option<(Action, Option<TypeName>)> {
    let op = match stem {
        "add" => BinaryOp::Add,
        "sub" => BinaryOp::Sub,
        "mul" => BinaryOp::Mul,
        "div" => BinaryOp::Div,
        "lt" => BinaryOp::Less,
        "le" => BinaryOp::LessEqual,
        "gt" => BinaryOp::Greater,
        "ge" => BinaryOp::GreaterEqual,
        "eq" => BinaryOp::Equal,
        "ne" => BinaryOp::NotEqual,
        "neg" => return Some((Action::Negate, None)),
        _ => return operation(stem),
    };
    Some((Action::Binary(op), None))
}

/// A type as the names of conversions spell it.
fn spelt(name: &str) -> Option<TypeName> {
    match name {
        "ll" | "longlong" => Some("long"),
        "ull" => Some("size_t"),
        "hiint" | "loint" => Some("int"),
        "bfloat16" => Some("nv_bfloat16"),
        "bfloat162" => Some("nv_bfloat162"),
        _ => "char uchar short ushort int uint half float double half2 float2".split(' ').find(|known| *known == name),
    }
}

fn conversion(name: &str) -> Option<MathFunction> {
    let light = |result| MathFunction {
        action: Action::Math(MathOp::Light(name.into())),
        operands: None,
        result: Some(result),
    };
    if let Some((_, to)) = name.split_once("_as_") {
        return spelt(to).map(light);
    }
    let bare = name.split('_').next()?;
    let (from, to) = bare.match_indices('2').find_map(|(at, _)| Some((&bare[..at], spelt(&bare[at + 1..])?)))?;
    Some(match spelt(from) {
        Some(from)
            if !matches!(from, "half2" | "float2" | "nv_bfloat162")
                && matches!(to, "half" | "nv_bfloat16" | "float" | "double") =>
        {
            MathFunction { action: Action::Convert, operands: Some(from), result: Some(to) }
        }
        Some(_) => light(to),
        None => among("floats halves low high lows highs hiloint", from).then(|| light(to))?,
    })
}

pub fn function(name: &str) -> Option<MathFunction> {
    let typed = |(action, result), operands| MathFunction { action, operands, result };
    let light = |result: TypeName| MathFunction {
        action: Action::Math(MathOp::Light(name.into())),
        operands: None,
        result: Some(result),
    };
    let bare = name.strip_prefix("__builtin_").or_else(|| name.strip_prefix("__")).unwrap_or(name);
    let unrounded = ["_rn", "_rz", "_ru", "_rd", "_sat", "_relu", "_nan"]
        .iter()
        .find_map(|mode| bare.strip_suffix(mode))
        .unwrap_or(bare);
    let is_intrinsic = bare.len() < name.len();
    Some(match bare {
        "umin" | "umax" => typed(operation(&bare[1..])?, Some("unsigned")),
        "llmin" | "llmax" | "llabs" | "labs" => typed(operation(bare.trim_start_matches('l'))?, Some("long")),
        "ullmin" | "ullmax" => typed(operation(&bare[3..])?, Some("size_t")),
        _ if let Some(found) = operation(bare) => typed(found, None),
        _ if let Some(stem) = name.strip_prefix("__").and_then(|bare| bare.strip_suffix('f'))
            && among(HEAVY, stem) =>
        {
            typed((Action::Math(MathOp::Approximate(stem.into())), None), Some("float"))
        }
        _ if let Some(found) = unrounded.strip_suffix('f').and_then(operation) => typed(found, Some("float")),
        // `hexp` and `h2exp` take their precision from their argument.
        _ if let Some(found) = bare.strip_prefix("h2").or(bare.strip_prefix('h')).and_then(operation) => {
            typed(found, None)
        }
        _ if !is_intrinsic => return None,
        "h2div" => typed(instruction("div")?, None),
        "lowhigh2highlow" => typed((Action::Math(MathOp::Light(name.into())), None), None),
        "mul24" => typed(instruction("mul")?, Some("int")),
        "umul24" => typed(instruction("mul")?, Some("unsigned")),
        "popcountl" | "clzl" | "ctzl" | "ffsl" | "popc" | "popcll" | "popcount" | "popcountll" | "clz" | "clzll"
        | "ctz" | "ctzll" | "ffs" | "ffsll" | "mulhi" | "dp4a" | "dp2a_lo" | "dp2a_hi" | "rhadd" | "isShared"
        | "isGlobal" | "isLocal" | "isConstant" | "finite" | "finitef" => light("int"),
        "brev" | "byte_perm" | "umulhi" | "sad" | "usad" | "uhadd" | "urhadd" | "fns" => light("unsigned"),
        "brevll" | "umul64hi" => light("size_t"),
        "mul64hi" => light("long"),
        _ if bare.starts_with("funnelshift") || bare.ends_with("2_mask") => light("unsigned"),
        _ if bare.starts_with('v') && (bare.ends_with(['2', '4']) || bare.ends_with("16x2")) => light("unsigned"),
        _ if let Some(found) = unrounded.strip_prefix('f').and_then(instruction) => typed(found, Some("float")),
        _ if let Some(found) = unrounded.strip_prefix('d').and_then(instruction) => typed(found, Some("double")),
        _ if let Some(found) = operation(unrounded) => typed(found, Some("double")),
        _ if let Some(found) =
            unrounded.strip_prefix('h').map(|stem| stem.trim_end_matches('2')).and_then(instruction) =>
        {
            typed(found, None)
        }
        _ if unrounded.starts_with("hb") && unrounded.ends_with('2') => light("int"),
        _ => conversion(bare)?,
    })
}

impl MathFunction {
    /// `pow(x, 2)` and `ldexp(x, n)` do not convert their second argument.
    pub fn takes_integer(&self) -> bool {
        matches!(&self.action, Action::Math(MathOp::Heavy(stem) | MathOp::Light(stem)) if among("pow powi ldexp scalbn", stem))
    }
}

//! Operands, in AT&T and in Intel syntax.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Class {
    General,
    Vector,
    Mask,
    /// Segment, x87 and control registers, and `rip`.
    Other,
}

/// `eax` and `rax` differ only in their bytes, as do `xmm3` and `zmm3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Register {
    pub class: Class,
    pub number: u8,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Memory {
    pub base: Option<Register>,
    pub index: Option<Register>,
    /// Absent where it is a symbol.
    pub displacement: Option<i64>,
    /// Where Intel syntax spells it.
    pub bytes: Option<u32>,
    /// One element is read for all lanes: `{1to16}`.
    pub is_broadcast: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operand<'a> {
    Register(Register),
    Memory(Memory),
    /// A number or a label.
    Immediate(&'a str),
}

pub(crate) const STACK_POINTER: u8 = 4;
pub(crate) const FRAME_POINTER: u8 = 5;

impl Register {
    pub fn named(name: &str) -> Option<Register> {
        const LEGACY: [[&str; 4]; 8] = [
            ["rax", "eax", "ax", "al"],
            ["rcx", "ecx", "cx", "cl"],
            ["rdx", "edx", "dx", "dl"],
            ["rbx", "ebx", "bx", "bl"],
            ["rsp", "esp", "sp", "spl"],
            ["rbp", "ebp", "bp", "bpl"],
            ["rsi", "esi", "si", "sil"],
            ["rdi", "edi", "di", "dil"],
        ];
        let register = |class, number: usize, bytes| Some(Register { class, number: number as u8, bytes });
        let (prefix, rest) = name.split_at(name.find(|next: char| next.is_ascii_digit()).unwrap_or(name.len()));
        let (digits, suffix) = rest.split_at(rest.find(|next: char| !next.is_ascii_digit()).unwrap_or(rest.len()));
        match (prefix, digits.parse::<usize>().ok(), suffix) {
            ("xmm", Some(number @ ..32), "") => register(Class::Vector, number, 16),
            ("ymm", Some(number @ ..32), "") => register(Class::Vector, number, 32),
            ("zmm", Some(number @ ..32), "") => register(Class::Vector, number, 64),
            ("k", Some(number @ ..8), "") => register(Class::Mask, number, 8),
            ("r", Some(number @ 8..32), _) => {
                register(Class::General, number, 8 >> ["", "d", "w", "b"].iter().position(|own| *own == suffix)?)
            }
            ("mm" | "tmm" | "cr" | "dr" | "db" | "bnd" | "st(", Some(_), _)
            | ("st" | "rip" | "cs" | "ds" | "es" | "fs" | "gs" | "ss", None, _) => register(Class::Other, 0, 8),
            _ if let Some(number) = ["ah", "ch", "dh", "bh"].iter().position(|own| *own == name) => {
                register(Class::General, number, 1)
            }
            _ => LEGACY.iter().enumerate().find_map(|(number, names)| {
                register(Class::General, number, 8 >> names.iter().position(|own| *own == name)?)
            }),
        }
    }
}

/// Splits at the commas outside brackets. Nothing if those are not balanced.
pub(crate) fn split(text: &str) -> Option<Vec<&str>> {
    let mut depth = 0;
    let parts = text.split(|next| {
        depth += i32::from(matches!(next, '(' | '[' | '{')) - i32::from(matches!(next, ')' | ']' | '}'));
        next == ',' && depth == 0
    });
    let parts = parts.map(str::trim).filter(|_| !text.is_empty()).collect();
    (depth == 0).then_some(parts)
}

fn number(text: &str) -> Option<i64> {
    let text = text.replace(' ', "");
    let (sign, digits) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |digits| (-1, digits));
    let value = digits.strip_prefix("0x").map_or(digits.parse().ok(), |hex| i64::from_str_radix(hex, 16).ok());
    if digits.is_empty() { Some(0) } else { value?.checked_mul(sign) }
}

impl<'a> Operand<'a> {
    /// `is_target` says that a bare name is a label to jump to. The error is what is wrong with it.
    pub fn read(whole: &'a str, is_intel: bool, is_target: bool) -> Result<Operand<'a>, String> {
        let text = whole.split('{').next().unwrap_or_default().trim().trim_start_matches('*');
        let register = |name: &str| Register::named(name.trim().trim_start_matches('%'));
        let mut memory = Memory { is_broadcast: whole.contains("{1to") || text.contains("BCST"), ..Memory::default() };
        if whole.is_empty() {
            return Err("an operand is missing".into());
        } else if let Some(own) = register(text).filter(|_| is_intel || text.starts_with('%')) {
            return Ok(Operand::Register(own));
        } else if is_intel && (text.contains('[') || text.contains(" PTR ") || text.contains(" ptr ")) {
            let (before, inside) = text.split_once('[').unwrap_or((text, ""));
            let sizes = [
                ("byte", 1),
                ("word", 2),
                ("dword", 4),
                ("qword", 8),
                ("tbyte", 10),
                ("xmmword", 16),
                ("ymmword", 32),
                ("zmmword", 64),
            ];
            let first = before.split(' ').next().unwrap_or_default();
            memory.bytes = sizes.iter().find(|(name, _)| name.eq_ignore_ascii_case(first)).map(|own| own.1);
            memory.displacement = number(before.rsplit(' ').next().unwrap_or_default());
            for term in inside.trim_end_matches(']').replace('-', "+-").split('+') {
                match term.split('*').find_map(register) {
                    Some(own) if term.contains('*') || memory.base.is_some() => memory.index = Some(own),
                    Some(own) => memory.base = Some(own),
                    None => {
                        memory.displacement = memory.displacement.zip(number(term)).and_then(|(a, b)| a.checked_add(b))
                    }
                }
            }
        } else if let Some((before, inside)) =
            text.rsplit_once('(').filter(|(_, inside)| !is_intel && inside.contains('%'))
        {
            let mut parts = inside.trim_end_matches(')').split(',');
            [memory.base, memory.index] = [(); 2].map(|()| register(parts.next()?));
            memory.displacement = number(before);
        } else if text.starts_with('%') && !text.contains(':') {
            return Err(format!("`{text}` is not a register"));
        } else if is_intel || is_target || text.is_empty() || text.starts_with('$') {
            return Ok(Operand::Immediate(text));
        }
        Ok(Operand::Memory(memory))
    }

    pub fn register(&self) -> Option<Register> {
        if let Operand::Register(own) = self { Some(*own) } else { None }
    }
}

//! What one instruction computes, reads and writes, from its mnemonic and operands.

use std::ops::Range;

use crate::operand::{Class, Memory, Operand, Register};

pub(crate) struct Instruction<'a> {
    pub bytes: Range<usize>,
    /// In lower case, without prefixes such as `lock`.
    pub mnemonic: String,
    /// The destination first, as Intel orders them.
    pub operands: Vec<Operand<'a>>,
    /// The file's number and the line of the last `.loc`.
    pub source: Option<(u32, u32)>,
}

/// The kinds of floating-point arithmetic, as bits of a set.
pub(crate) mod kinds {
    pub const ADD: u8 = 1;
    pub const MULTIPLY: u8 = 2;
    pub const DIVIDE: u8 = 4;
    pub const ROOT: u8 = 8;
    pub const EXTREME: u8 = 16;
}

#[derive(Clone, Copy)]
pub(crate) struct Arithmetic {
    pub kinds: u8,
    /// 0 for one element at a time.
    pub bits: u32,
    pub flops: u32,
}

pub(crate) struct Access {
    pub memory: Memory,
    pub bytes: u32,
    pub reads: bool,
    pub writes: bool,
}

impl Instruction<'_> {
    /// Without the `v` of AVX.
    fn stem(&self) -> &str {
        self.mnemonic.strip_prefix('v').unwrap_or(&self.mnemonic)
    }

    pub fn is_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.stem().starts_with(start))
    }

    pub fn is_jump(&self) -> bool {
        self.is_any(&["j", "loop"])
    }

    pub fn falls_through(&self) -> bool {
        !self.is_any(&["jmp", "ret", "ud2", "hlt"])
    }

    /// Those in its addresses too.
    pub fn registers(&self) -> impl Iterator<Item = Register> {
        self.operands
            .iter()
            .flat_map(|operand| match operand {
                Operand::Memory(memory) => [memory.base, memory.index],
                other => [other.register(), None],
            })
            .flatten()
    }

    fn vector_bytes(&self) -> Option<u32> {
        self.operands
            .iter()
            .filter_map(Operand::register)
            .filter(|own| own.class == Class::Vector)
            .map(|own| own.bytes)
            .max()
    }

    /// For `addss` or `vmulpd`: what precedes the suffix, whether it is packed, and the bytes of an element.
    fn float_form(&self) -> Option<(&str, bool, u32)> {
        let (base, suffix) = self.stem().split_at_checked(self.stem().len().checked_sub(2)?)?;
        let at = ["sh", "ss", "sd", "ph", "ps", "pd"].iter().position(|own| *own == suffix)?;
        let is_integer = base.starts_with('p') && !base.starts_with("perm");
        (self.vector_bytes().is_some() && !is_integer || base.starts_with("cvt")).then_some((
            base,
            at >= 3,
            2 << (at % 3),
        ))
    }

    /// The width of the vectors that it works on, or 0 if it works on one element.
    pub fn bits(&self) -> u32 {
        let is_scalar = self.float_form().is_some_and(|(base, is_packed, _)| !is_packed && base != "broadcast")
            || self.is_any(&["cvtss2", "cvtsd2", "cvttss2", "cvttsd2", "cvtsi2", "cvtusi2"])
            || matches!(self.stem(), "movd" | "movq");
        if is_scalar { 0 } else { 8 * self.vector_bytes().unwrap_or(0) }
    }

    pub fn arithmetic(&self) -> Option<Arithmetic> {
        let x87 = self.mnemonic.strip_prefix('f').map(|rest| (rest.trim_start_matches('i'), false, 1));
        let (base, is_packed, element) = self.float_form().or(x87)?;
        let table: [(&[&str], u8); 6] = [
            (&["add", "sub", "hadd", "hsub"], kinds::ADD),
            (&["fmadd", "fmsub", "fnmadd", "fnmsub", "dp"], kinds::ADD | kinds::MULTIPLY),
            (&["mul"], kinds::MULTIPLY),
            (&["div", "rcp"], kinds::DIVIDE),
            (&["sqrt", "rsqrt"], kinds::ROOT),
            (&["min", "max"], kinds::EXTREME),
        ];
        let &(_, kinds) = table.iter().find(|(starts, _)| starts.iter().any(|start| base.starts_with(start)))?;
        let bits = if is_packed { self.bits() } else { 0 };
        Some(Arithmetic { kinds, bits, flops: (bits / 8 / element).max(1) * kinds.count_ones() })
    }

    /// Whether it gives its destination a value that owes nothing to the old one.
    pub fn overwrites(&self) -> bool {
        let is_avx = self.mnemonic.starts_with('v') && !self.is_any(&["f"]);
        let clears = self.is_any(&["xor", "pxor"]) && self.operands.windows(2).all(|pair| pair[0] == pair[1]);
        is_avx || clears || self.is_any(&["mov", "cvt", "sqrt", "pshuf"])
    }

    /// Pushes, pops and calls are not counted.
    pub fn access(&self) -> Option<Access> {
        let at = self.operands.iter().position(|operand| matches!(operand, Operand::Memory(_)))?;
        let Operand::Memory(memory) = self.operands[at] else { return None };
        if self.is_any(&["lea", "nop", "prefetch"]) {
            return None;
        }
        let stores = [
            "mov", "set", "fst", "fist", "fnst", "extract", "pextr", "kmov", "pmov", "maskmov", "pmaskmov", "pop",
            "cvtps2ph",
        ];
        let only_writes =
            at == 0 && (self.is_any(&stores) || self.stem().contains("scatter") || self.stem().contains("compress"));
        let only_reads = self.is_any(&["cmp", "test", "push", "call", "j", "f", "div", "idiv", "mul", "imul"])
            && !self.is_any(&["cmpxchg"]);
        let writes = only_writes || at == 0 && !only_reads;
        Some(Access { memory, bytes: self.accessed_bytes(&memory), reads: !only_writes, writes })
    }

    fn accessed_bytes(&self, memory: &Memory) -> u32 {
        let stem = self.stem();
        let size = |letter: char| "bwlq".find(if letter == 'd' { 'l' } else { letter }).map(|at| 1 << at);
        let (last, element) = (stem.chars().last().and_then(size), self.float_form().map(|form| form.2));
        let general = self.operands.iter().filter_map(Operand::register).find(|own| own.class == Class::General);
        let bytes = match self.vector_bytes() {
            whole if memory.index.is_some_and(|index| index.class == Class::Vector) => whole,
            _ if memory.bytes.is_some() => memory.bytes,
            _ if memory.is_broadcast => element,
            _ if stem.ends_with("128") || stem.ends_with("32x4") || stem.ends_with("64x2") => Some(16),
            _ if stem.ends_with("32x8") || stem.ends_with("64x4") => Some(32),
            _ if self.is_any(&["cvtss2", "cvttss2", "insertps", "extractps"]) => Some(4),
            _ if self.is_any(&["cvtsd2", "cvttsd2", "movlp", "movhp"]) => Some(8),
            Some(16) if stem == "movddup" => Some(8),
            Some(whole) if self.is_any(&["cvtps2pd", "cvtdq2pd", "cvtph2ps"]) => Some(whole / 2),
            Some(whole) if self.is_any(&["pmovzx", "pmovsx"]) => {
                stem.chars().nth(6).and_then(size).zip(last).map(|(from, to)| whole * from / to)
            }
            Some(_) if self.bits() == 0 || self.is_any(&["broadcast", "pbroadcast", "pinsr", "pextr"]) => {
                element.or(last)
            }
            Some(whole) => Some(whole),
            None if stem.len() == 6 && self.is_any(&["movz", "movs"]) => stem.chars().nth(4).and_then(size),
            None if self.is_any(&["f"]) => {
                [('s', 4), ('l', 8), ('t', 10)].iter().find(|own| stem.ends_with(own.0)).map(|own| own.1)
            }
            None => general.map(|own| own.bytes).or(last),
        };
        bytes.unwrap_or(8)
    }
}

//! Tells whether a scalar loop finishes a vectorised one, or stands in for it when its arrays overlap.
//!
//! Both are then the same source loop, so they do the same kinds of arithmetic, on the same lines.

use rustc_hash::FxHashSet;

use crate::instruction::Instruction;
use crate::operand::{Class, Operand};

/// What two translations of one loop have in common.
pub(crate) struct Signature {
    kinds: u8,
    stores: bool,
    /// An iteration uses a floating-point result of the one before.
    carries: bool,
    lines: FxHashSet<(u32, u32)>,
}

impl Signature {
    /// The instructions must start at the loop's entry.
    pub fn of(body: &[&Instruction]) -> Signature {
        let (mut written, mut read_first) = (0u32, 0u32);
        let bit = |operand: &Operand| {
            operand.register().filter(|own| own.class == Class::Vector).map_or(0, |own| 1u32 << own.number)
        };
        for instruction in body {
            let Some((destination, sources)) = instruction.operands.split_first() else { continue };
            let reads = sources.iter().map(bit).fold(0, |all, next| all | next);
            let is_comparison = instruction.is_any(&["comis", "ucomis", "ptest"]);
            if instruction.is_any(&["xor", "pxor", "cvt"]) && instruction.overwrites() {
                written |= bit(destination);
            }
            read_first |=
                (if instruction.overwrites() && !is_comparison { reads } else { reads | bit(destination) }) & !written;
            written |= if is_comparison { 0 } else { bit(destination) };
        }
        let arithmetic = || body.iter().filter_map(|own| Some((own.arithmetic()?, own.source)));
        Signature {
            kinds: arithmetic().fold(0, |all, (own, _)| all | own.kinds),
            stores: body.iter().filter_map(|own| own.access()).any(|access| {
                access.writes && access.memory.base.is_none_or(|base| base.number != crate::operand::STACK_POINTER)
            }),
            carries: read_first & written != 0,
            lines: arithmetic().filter_map(|(_, source)| source).collect(),
        }
    }

    pub fn may_finish(&self, vectorised: &Signature) -> bool {
        let shares_lines =
            self.lines.is_empty() || vectorised.lines.is_empty() || !self.lines.is_disjoint(&vectorised.lines);
        shares_lines
            && self.kinds & !vectorised.kinds == 0
            && self.stores == vectorised.stores
            && (vectorised.carries || !self.carries)
    }
}

//! Finds the values that a loop keeps on the stack for want of registers.
//!
//! Only clang marks spills, so they are recognised: a fixed slot of the frame that the function fills from a register,
//! and whose address it never takes. Unoptimised code keeps every variable in such a slot with registers to spare, and so
//! a loop must also use nearly all the registers of the slot's class, or make a call, which no vector register survives.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::facts::Registers;
use crate::instruction::Instruction;
use crate::operand::{Class, FRAME_POINTER, Memory, Operand, STACK_POINTER};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spills {
    pub stores: u32,
    pub reloads: u32,
    /// They save registers across a call, and would not go if fewer values were live.
    pub around_calls: bool,
}

/// The slots of a frame, by their base register and offset, each with the class of what is stored in it.
pub(crate) struct Slots(FxHashMap<(u8, i64), Class>);

fn slot(memory: &Memory) -> Option<(u8, i64)> {
    let base = memory.base.filter(|base| base.class == Class::General && memory.index.is_none())?;
    Some((base.number, memory.displacement?))
}

impl Slots {
    pub fn of(function: &[Instruction]) -> Slots {
        let general =
            |operand: &Operand| operand.register().filter(|own| own.class == Class::General).map(|own| own.number);
        let copies =
            |own: &&Instruction| own.is_any(&["mov"]) && own.operands.get(1).and_then(general) == Some(STACK_POINTER);
        let copied_to: Vec<_> = function.iter().filter(copies).map(|own| general(&own.operands[0])).collect();
        let is_frame = |base: u8| {
            base == STACK_POINTER || base == FRAME_POINTER && copied_to.first() == Some(&Some(FRAME_POINTER))
        };
        let stored = |own: &Instruction| match own.operands[..] {
            [Operand::Memory(memory), Operand::Register(from)] if own.is_any(&["mov", "kmov"]) => {
                Some((slot(&memory)?, from.class))
            }
            _ => None,
        };
        let mut slots: FxHashMap<_, _> =
            function.iter().filter_map(stored).filter(|((base, _), _)| is_frame(*base)).collect();
        for own in function.iter().filter(|own| own.is_any(&["lea"])) {
            if let Some(Operand::Memory(memory)) = own.operands.get(1) {
                slot(memory).and_then(|taken| slots.remove(&taken));
            }
        }
        if copied_to.iter().any(|to| *to != Some(FRAME_POINTER)) {
            slots.remove(&(STACK_POINTER, 0));
        }
        Slots(slots)
    }

    /// `own` are the loop's instructions outside its inner loops, and `used` the registers of all of it.
    pub fn spills(&self, own: &[&Instruction], used: Registers) -> Spills {
        let has_32_vectors = own
            .iter()
            .flat_map(|own| own.registers())
            .any(|own| own.class == Class::Vector && (own.number >= 16 || own.bytes == 64));
        let is_crowded = |class| match class {
            Class::General => used.general >= 14,
            Class::Vector => used.vector >= if has_32_vectors { 28 } else { 14 },
            Class::Mask => used.mask >= 7,
            Class::Other => false,
        };
        let around_calls = own.iter().any(|own| own.is_any(&["call"]));
        let mut spills = Spills::default();
        for access in own.iter().filter_map(|own| own.access()) {
            let Some((base, &class)) = slot(&access.memory).and_then(|slot| Some((slot.0, self.0.get(&slot)?))) else {
                continue;
            };
            if is_crowded(class) || around_calls && class == Class::Vector && base == STACK_POINTER {
                spills = Spills {
                    stores: spills.stores + u32::from(access.writes),
                    reloads: spills.reloads + u32::from(access.reads),
                    around_calls,
                };
            }
        }
        spills
    }
}

//! Counts of what an entry holds. They count instructions in the text, not how often each runs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::module::{Class, Function, Instruction, Module, Space, Symbol};

/// The virtual registers in use. ptxas maps them onto far fewer real ones. Recent LLVM declares floats as `b32` and `b64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VirtualRegisters {
    pub f32: u32,
    pub f64: u32,
    pub b16: u32,
    pub b32: u32,
    pub b64: u32,
    pub predicate: u32,
}

/// Instructions that use one kind of memory, and the bytes that they move for a thread that runs each once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    pub loads: u32,
    pub stores: u32,
    pub atomics: u32,
    pub load_bytes: u64,
    pub store_bytes: u64,
}

/// An entry together with the functions that it calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    pub instructions: u32,
    pub virtual_registers: VirtualRegisters,
    pub global: Traffic,
    pub shared: Traffic,
    pub constant: Traffic,
    pub local: Traffic,
    /// Through addresses whose kind of memory the instruction does not name.
    pub generic: Traffic,
    /// The size of each thread's local variables.
    pub local_bytes: u64,
}

impl Module {
    pub fn statistics(&self, entry: &Function) -> Statistics {
        let mut statistics = Statistics::default();
        let mut used = BTreeSet::new();
        for instruction in self.reachable(entry).into_iter().flat_map(|function| &function.instructions) {
            statistics.add_instruction(instruction);
            for operand in instruction.operands.iter().chain(&instruction.guard) {
                operand.each_symbol(&mut |id| _ = used.insert(id));
            }
        }
        used.into_iter().for_each(|id| statistics.add_symbol(self.symbol(id)));
        statistics
    }
}

impl Statistics {
    fn add_instruction(&mut self, instruction: &Instruction) {
        self.instructions += 1;
        if let Some(bytes) = instruction.copied_bytes().map(u64::from) {
            (self.global.loads, self.global.load_bytes) = (self.global.loads + 1, self.global.load_bytes + bytes);
            (self.shared.stores, self.shared.store_bytes) = (self.shared.stores + 1, self.shared.store_bytes + bytes);
        }
        let traffic = match instruction.space() {
            Some(Space::Global) => &mut self.global,
            Some(Space::Shared) => &mut self.shared,
            Some(Space::Constant) => &mut self.constant,
            Some(Space::Local) => &mut self.local,
            Some(Space::Parameter | Space::Register) => return,
            None => &mut self.generic,
        };
        let bytes = u64::from(instruction.access_bytes());
        match instruction.mnemonic() {
            "ld" | "ldu" => (traffic.loads, traffic.load_bytes) = (traffic.loads + 1, traffic.load_bytes + bytes),
            "st" => (traffic.stores, traffic.store_bytes) = (traffic.stores + 1, traffic.store_bytes + bytes),
            "atom" | "red" => traffic.atomics += 1,
            _ => {}
        }
    }

    fn add_symbol(&mut self, symbol: &Symbol) {
        let registers = &mut self.virtual_registers;
        match (symbol.space, symbol.scalar.class, symbol.scalar.lane_bytes) {
            (Space::Local, ..) => self.local_bytes = self.local_bytes.saturating_add(symbol.size().unwrap_or(0)),
            (Space::Register, Class::Predicate, _) => registers.predicate += 1,
            (Space::Register, Class::Float, 4) => registers.f32 += 1,
            (Space::Register, Class::Float, 8) => registers.f64 += 1,
            (Space::Register, ..) => match symbol.scalar.bytes() {
                ..=2 => registers.b16 += 1,
                4 => registers.b32 += 1,
                _ => registers.b64 += 1,
            },
            _ => {}
        }
    }
}

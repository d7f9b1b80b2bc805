//! Tells the constants that a launch gives from those that the compiler sees too.
//!
//! Under `k<<<1, 256>>>(64)`, both `n` and `blockDim.x` are numbers in the trace. The compiler still cannot unroll a loop
//! over them, or divide by them with a shift.

use warplens_ir::{Program, VarId};

use super::Machine;

pub(super) struct LaunchGiven {
    /// By variable: it may hold a value that was made from one.
    variables: Vec<bool>,
    /// How often one has been read.
    reads: u32,
}

impl LaunchGiven {
    pub fn new(program: &Program) -> LaunchGiven {
        let mut variables = vec![false; program.variables.len()];
        program.function(program.entry).parameters.iter().for_each(|id| variables[id.0 as usize] = true);
        LaunchGiven { variables, reads: 0 }
    }

    pub fn holds(&self, variable: VarId) -> bool {
        self.variables[variable.0 as usize]
    }

    pub fn read(&mut self, variable: VarId) {
        self.reads = self.reads.wrapping_add(self.holds(variable).into());
    }

    pub fn read_shape(&mut self) {
        self.reads = self.reads.wrapping_add(1);
    }

    pub fn declare(&mut self, variable: VarId, is_given: bool) {
        self.variables[variable.0 as usize] = is_given;
    }

    pub fn assign(&mut self, variable: Option<VarId>, is_given: bool) {
        variable.into_iter().for_each(|id| self.variables[id.0 as usize] |= is_given);
    }
}

impl Machine<'_> {
    /// The result of `action`, and whether it read a value that the launch gives.
    pub(super) fn noting_launch<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = self.launch_given.reads;
        (action(self), self.launch_given.reads != before)
    }
}

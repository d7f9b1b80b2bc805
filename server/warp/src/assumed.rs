//! The numbers that stand in for what the source leaves open. None of them is ever the witness of an error.

/// An unknown size that the grid does not grow with.
pub const SIZE: i64 = 1024;
/// The trip count of a loop whose length nothing shows.
pub const TRIPS: i64 = 16;
/// The same for a loop around a compare-and-swap.
pub const RETRIES: i64 = 2;
/// As logarithms: what unknown sizes make of the elements that a grid covers, of those of the largest array, and of the
/// iterations of a nest of loops.
pub const ELEMENT_BITS: u32 = 24;
pub const ARRAY_BITS: u32 = 28;
pub const ITERATION_BITS: u32 = 12;
/// The same for the blocks of a grid that nothing gives.
pub const BLOCK_BITS: u32 = 14;
/// The chance that two values which are loaded or computed are equal.
pub const EQUAL_CHANCE: f64 = 1.0 / 64.0;
/// The threads of a block, where neither a launch nor the kernel shows them.
pub const THREADS: u32 = 256;

/// One choice of values for all the unknown sizes. A rule warns of a cost only if it is bad in every scenario.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scenario {
    /// Large multiples of a warp: the sizes that benchmarks use.
    #[default]
    Round,
    /// Large and odd.
    Odd,
    /// Just over a warp wide.
    Narrow,
    /// Round extents, with every free stride 1.
    UnitStrides,
}

impl Scenario {
    /// The value of a kernel's unknown size with this number. They differ, so that no two are equal by accident.
    pub fn size(self, number: usize) -> i64 {
        let own = (number % 13) as i64;
        match self {
            Scenario::Round | Scenario::UnitStrides => SIZE * (own + 2),
            Scenario::Odd => 2 * SIZE + 1 + 4 * own,
            Scenario::Narrow => 33 + 2 * own,
        }
    }

    /// The value of an unknown that something is shifted by, as in `1 << log2n`.
    pub fn exponent(self) -> i64 {
        match self {
            Scenario::Round | Scenario::UnitStrides => 11,
            Scenario::Odd => 8,
            Scenario::Narrow => 5,
        }
    }
}

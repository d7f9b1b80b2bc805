//! Counts of machine instructions, by the pipe that runs them.

use std::ops::{Add, AddAssign, Mul};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Instructions {
    /// Integer arithmetic, comparisons, selects and branches.
    pub integer: f64,
    /// Also halves, alone or in pairs.
    pub single: f64,
    pub double: f64,
    /// Reciprocals, roots, exponentials, sines and conversions.
    pub special: f64,
    /// Shuffles, which pass through shared memory's crossbar.
    pub exchange: f64,
    /// Those whose own unit is counted apart: loads, stores, barriers and matrix products.
    pub other: f64,
}

impl Instructions {
    pub const NONE: Instructions = Instructions::arithmetic(0.0, 0.0, 0.0, 0.0);
    pub const INTEGER: Instructions = Instructions::arithmetic(1.0, 0.0, 0.0, 0.0);
    pub const SINGLE: Instructions = Instructions::arithmetic(0.0, 1.0, 0.0, 0.0);
    pub const DOUBLE: Instructions = Instructions::arithmetic(0.0, 0.0, 1.0, 0.0);
    pub const SPECIAL: Instructions = Instructions::arithmetic(0.0, 0.0, 0.0, 1.0);
    pub const EXCHANGE: Instructions = Instructions { exchange: 1.0, ..Instructions::NONE };
    pub const OTHER: Instructions = Instructions { other: 1.0, ..Instructions::NONE };

    pub const fn arithmetic(integer: f64, single: f64, double: f64, special: f64) -> Instructions {
        Instructions { integer, single, double, special, exchange: 0.0, other: 0.0 }
    }

    pub fn total(self) -> f64 {
        self.integer + self.single + self.double + self.special + self.exchange + self.other
    }

    fn zip(self, other: Instructions, combine: impl Fn(f64, f64) -> f64) -> Instructions {
        Instructions {
            integer: combine(self.integer, other.integer),
            single: combine(self.single, other.single),
            double: combine(self.double, other.double),
            special: combine(self.special, other.special),
            exchange: combine(self.exchange, other.exchange),
            other: combine(self.other, other.other),
        }
    }

    /// No count falls under zero.
    pub fn without(self, other: Instructions) -> Instructions {
        self.zip(other, |a, b| (a - b).max(0.0))
    }
}

impl Add for Instructions {
    type Output = Instructions;

    fn add(self, other: Instructions) -> Instructions {
        self.zip(other, f64::add)
    }
}

impl AddAssign for Instructions {
    fn add_assign(&mut self, other: Instructions) {
        *self = *self + other;
    }
}

impl Mul<f64> for Instructions {
    type Output = Instructions;

    fn mul(self, times: f64) -> Instructions {
        self.zip(self, |count, _| count * times)
    }
}

//! The forms that a symbolic value can have.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use warplens_ir::{Axis, BinaryOp};

use super::Sym;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Var {
    Thread(Axis),
    Block(Axis),
    /// The rounds that a loop has finished.
    Counter(u32),
    /// A value that is the same for the whole launch, and not known.
    Size(u32),
    /// The start of a buffer, over 256.
    Base(u32),
    /// The start of a local variable, over 256.
    Local(u32),
    /// The address of a kernel.
    Kernel(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Rounds toward zero, as C does.
    Div,
    /// Rounds down. The divisor is a positive constant.
    Floor,
    /// What `Floor` leaves.
    Mod,
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// A function whose values are not known, but which gives equal results for equal arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    /// Memory at an address. The number changes whenever that memory may have.
    Load(u32),
    Float(BinaryOp),
    /// A conversion or a library function, by the index of its name.
    Function(u32),
    /// A piece of a larger value, or an element of a per-thread array.
    Part,
    /// Not understood, for the reason with this index. The arguments say what it may vary with.
    Unknown {
        id: u32,
        reason: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(i64),
    /// The bits of a floating-point constant.
    Float(u64),
    Var(Var),
    /// A constant plus monomials with their coefficients, sorted.
    Sum(i64, Box<[(Sym, i64)]>),
    /// Two or more factors, sorted. None is a sum or a product.
    Product(Box<[Sym]>),
    Op(Op, Sym, Sym),
    /// `x < 0`. Every inequality takes this form.
    Negative(Sym),
    Zero(Sym),
    NonZero(Sym),
    All(Box<[Sym]>),
    Any(Box<[Sym]>),
    Select(Sym, Sym, Sym),
    Opaque(Tag, Box<[Sym]>),
}

/// What a value may vary with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deps(pub(super) u32);

impl Deps {
    pub const NONE: Deps = Deps(0);
    pub const THREAD: Deps = Deps(0b111);
    pub const BLOCK: Deps = Deps(0b111 << 3);
    pub const SIZE: Deps = Deps(1 << 6);
    /// Loaded from memory.
    pub const DATA: Deps = Deps(1 << 7);
    /// Not understood.
    pub const UNKNOWN: Deps = Deps(1 << 8);
    /// Holds any opaque node.
    pub const OPAQUE: Deps = Deps(1 << 9);
    pub const POINTER: Deps = Deps(1 << 10);
    pub const COUNTER: Deps = Deps(0xffff << 16);
    pub const INDEX: Deps = Deps(Deps::THREAD.0 | Deps::BLOCK.0 | Deps::COUNTER.0);
    /// Whatever has no value until one is made up for it.
    pub const FREE: Deps = Deps(Deps::SIZE.0 | Deps::OPAQUE.0 | Deps::POINTER.0);

    pub fn thread(axis: Axis) -> Deps {
        Deps(1 << axis as u32)
    }

    pub fn block(axis: Axis) -> Deps {
        Deps(8 << axis as u32)
    }

    /// The counter of the enclosing loop at this depth, from 0. Loops deeper than 15 share a bit.
    pub fn counter(depth: usize) -> Deps {
        Deps(1 << (16 + depth.min(15)))
    }

    /// The depth of the outermost loop whose counter it varies with.
    pub(super) fn loop_depth(self) -> u32 {
        (self.0 >> 16).trailing_zeros()
    }

    pub fn only(self, of: Deps) -> Deps {
        Deps(self.0 & of.0)
    }

    pub fn without(self, of: Deps) -> Deps {
        Deps(self.0 & !of.0)
    }

    pub fn any(self, of: Deps) -> bool {
        self.0 & of.0 != 0
    }
}

impl std::ops::BitOr for Deps {
    type Output = Deps;

    fn bitor(self, other: Deps) -> Deps {
        Deps(self.0 | other.0)
    }
}

impl Node {
    pub(super) fn hash_code(&self) -> u64 {
        match self {
            Node::Sum(constant, terms) => FxBuildHasher.hash_one((*constant, &**terms)),
            other => FxBuildHasher.hash_one(other),
        }
    }

    pub fn for_each_child(&self, mut visit: impl FnMut(Sym)) {
        match self {
            Node::Const(_) | Node::Float(_) | Node::Var(_) => {}
            Node::Sum(_, terms) => terms.iter().for_each(|term| visit(term.0)),
            Node::Product(parts) | Node::All(parts) | Node::Any(parts) | Node::Opaque(_, parts) => {
                parts.iter().copied().for_each(visit);
            }
            Node::Op(_, a, b) => [*a, *b].into_iter().for_each(visit),
            Node::Negative(a) | Node::Zero(a) | Node::NonZero(a) => visit(*a),
            Node::Select(a, b, c) => [*a, *b, *c].into_iter().for_each(visit),
        }
    }
}

impl Op {
    /// The operation on concrete values. What C leaves undefined gives 0.
    #[inline]
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Op::Div => a.checked_div(b).unwrap_or(0),
            Op::Floor if b > 0 && b & (b - 1) == 0 => a >> b.trailing_zeros(),
            Op::Mod if b > 0 && b & (b - 1) == 0 => a & (b - 1),
            Op::Floor => a.checked_div_euclid(b).unwrap_or(0),
            Op::Mod => a.checked_rem_euclid(b).unwrap_or(0),
            Op::Shl => u32::try_from(b).ok().and_then(|by| a.checked_shl(by)).unwrap_or(0),
            Op::Shr => u32::try_from(b).ok().and_then(|by| a.checked_shr(by)).unwrap_or(0),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Min => a.min(b),
            Op::Max => a.max(b),
        }
    }
}

pub fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.min(i64::MAX as u64) as i64
}

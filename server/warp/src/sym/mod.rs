//! Symbolic values: interned polynomials over thread indices, block indices, sizes and loop counters.
//!
//! Equal values are one [`Sym`], so `a == b` proves equality, and a difference that folds to a constant proves a
//! distance. Arithmetic is on mathematical integers: index computations are taken not to overflow.
//!
//! A pointer is a polynomial too: `256 * Base + offset`. The factor is the alignment of an allocation, which lets
//! `(size_t)p % 16` fold.

mod arith;
mod divide;
mod logic;
mod query;
mod show;

use rustc_hash::FxHashMap;
use warplens_ir::{Axis, BinaryOp, Name};

pub use arith::Terms;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym(u32);

impl Sym {
    pub const ZERO: Sym = Sym(0);
    pub const ONE: Sym = Sym(1);
    pub const FALSE: Sym = Sym::ZERO;
    pub const TRUE: Sym = Sym::ONE;

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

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
pub struct Deps(u32);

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

/// Stands for "no bound". Sums of a few such values still fit.
pub const UNBOUNDED: i64 = 1 << 60;
pub(crate) const ANY_VALUE: (i64, i64) = (-UNBOUNDED, UNBOUNDED);
/// The alignment of every allocation.
pub const BASE_ALIGN: i64 = 256;
/// Deeper values become unknown, which bounds the recursion of everything that walks them.
const MAX_DEPTH: u16 = 120;

#[derive(Clone)]
struct Entry {
    node: Node,
    deps: Deps,
    bounds: (i64, i64),
    depth: u16,
}

#[derive(Clone)]
pub struct Arena {
    entries: Vec<Entry>,
    interned: FxHashMap<Node, Sym>,
    names: FxHashMap<Sym, Name>,
    texts: Vec<Name>,
    fresh: u32,
}

impl Default for Arena {
    fn default() -> Arena {
        let mut arena = Arena {
            entries: Vec::with_capacity(256),
            interned: FxHashMap::with_capacity_and_hasher(256, Default::default()),
            names: FxHashMap::default(),
            texts: Vec::new(),
            fresh: 0,
        };
        arena.int(0);
        arena.int(1);
        arena
    }
}

impl Arena {
    pub fn node(&self, sym: Sym) -> &Node {
        &self.entries[sym.index()].node
    }

    pub fn deps(&self, sym: Sym) -> Deps {
        self.entries[sym.index()].deps
    }

    pub fn has(&self, sym: Sym, deps: Deps) -> bool {
        self.deps(sym).any(deps)
    }

    /// The least and the greatest value, as far as they are proven.
    pub fn bounds(&self, sym: Sym) -> (i64, i64) {
        self.entries[sym.index()].bounds
    }

    pub fn as_int(&self, sym: Sym) -> Option<i64> {
        match self.node(sym) {
            Node::Const(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_float(&self, sym: Sym) -> Option<f64> {
        match self.node(sym) {
            Node::Float(bits) => Some(f64::from_bits(*bits)),
            Node::Const(0) => Some(0.0),
            _ => None,
        }
    }

    pub fn int(&mut self, value: i64) -> Sym {
        self.intern(Node::Const(value))
    }

    pub fn float(&mut self, value: f64) -> Sym {
        self.intern(Node::Float(value.to_bits()))
    }

    /// A variable with these bounds. One that can take a single value is that constant.
    pub fn var(&mut self, var: Var, deps: Deps, bounds: (i64, i64)) -> Sym {
        if bounds.0 == bounds.1 {
            return self.int(bounds.0);
        }
        match self.interned.get(&Node::Var(var)) {
            Some(&sym) => sym,
            None => self.push(Entry { node: Node::Var(var), deps, bounds, depth: 0 }),
        }
    }

    /// A new value that is the same for the whole launch.
    pub fn size(&mut self, name: Name, bounds: (i64, i64)) -> Sym {
        self.fresh += 1;
        let sym = self.var(Var::Size(self.fresh), Deps::SIZE, bounds);
        self.set_name(sym, name);
        sym
    }

    /// A new value that is not understood, and is a function of `key` alone.
    pub fn unknown(&mut self, reason: &str, key: &[Sym]) -> Sym {
        self.fresh += 1;
        let tag = Tag::Unknown { id: self.fresh, reason: self.text_index(reason) };
        self.opaque(tag, key)
    }

    pub fn opaque(&mut self, tag: Tag, arguments: &[Sym]) -> Sym {
        self.intern(Node::Opaque(tag, arguments.into()))
    }

    pub fn function(&mut self, name: &str, arguments: &[Sym]) -> Sym {
        let tag = Tag::Function(self.text_index(name));
        self.opaque(tag, arguments)
    }

    pub fn text(&self, index: u32) -> &Name {
        &self.texts[index as usize]
    }

    fn text_index(&mut self, text: &str) -> u32 {
        let found = self.texts.iter().position(|known| **known == *text);
        found.unwrap_or_else(|| {
            self.texts.push(text.into());
            self.texts.len() - 1
        }) as u32
    }

    /// Gives a value the name under which messages show it, unless it has one.
    pub fn set_name(&mut self, sym: Sym, name: Name) {
        if !name.is_empty() && self.as_int(sym).is_none() {
            self.names.entry(sym).or_insert(name);
        }
    }

    pub fn name(&self, sym: Sym) -> Option<&Name> {
        self.names.get(&sym)
    }

    /// Records that a value always lies within these bounds.
    pub(crate) fn tighten(&mut self, sym: Sym, (low, high): (i64, i64)) {
        let bounds = &mut self.entries[sym.index()].bounds;
        if bounds.0.max(low) <= bounds.1.min(high) {
            *bounds = (bounds.0.max(low), bounds.1.min(high));
        }
    }

    fn intern(&mut self, node: Node) -> Sym {
        if let Some(&sym) = self.interned.get(&node) {
            return sym;
        }
        let (mut deps, mut depth) = (Deps::NONE, 0);
        node.for_each_child(|child| {
            deps = deps | self.deps(child);
            depth = depth.max(self.entries[child.index()].depth + 1);
        });
        if depth > MAX_DEPTH {
            return self.too_complex(deps);
        }
        if let Node::Opaque(tag, _) = &node {
            let own = match tag {
                Tag::Load(_) => Deps::DATA,
                Tag::Unknown { .. } => Deps::UNKNOWN,
                _ => Deps::NONE,
            };
            deps = Deps(deps.0 & !Deps::POINTER.0) | own | Deps::OPAQUE;
        }
        let bounds = self.derive_bounds(&node);
        self.push(Entry { node, deps, bounds, depth })
    }

    /// Stands for a value that has outgrown the limits. It varies with the indices that the value did.
    fn too_complex(&mut self, deps: Deps) -> Sym {
        let threads = Axis::ALL.into_iter().filter(|&axis| deps.any(Deps::thread(axis)));
        let key: Vec<Sym> = threads.filter_map(|axis| self.find(Var::Thread(axis))).collect();
        let sym = self.unknown("a value too complex to follow", &key);
        self.entries[sym.index()].deps = self.deps(sym) | Deps(deps.0 & !Deps::POINTER.0);
        sym
    }

    /// The variable, if the kernel has it. An index along an axis of length 1 is the constant 0 instead.
    pub fn find(&self, var: Var) -> Option<Sym> {
        self.interned.get(&Node::Var(var)).copied()
    }

    pub(crate) fn contains(&self, node: &Node) -> bool {
        self.interned.contains_key(node)
    }

    /// How many values have been made.
    pub(crate) fn values(&self) -> usize {
        self.entries.len()
    }

    fn push(&mut self, entry: Entry) -> Sym {
        let sym = Sym(self.entries.len() as u32);
        self.interned.insert(entry.node.clone(), sym);
        self.entries.push(entry);
        sym
    }
}

impl Node {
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

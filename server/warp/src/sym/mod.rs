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
mod node;
mod query;
mod show;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warplens_ir::{Axis, Name};

pub use arith::Terms;
pub use node::{Deps, Node, Op, Tag, Var, gcd};
pub use show::Printed;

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

/// Stands for "no bound". Sums of a few such values still fit.
pub const UNBOUNDED: i64 = 1 << 60;
pub(crate) const ANY_VALUE: (i64, i64) = (-UNBOUNDED, UNBOUNDED);
/// The alignment of every allocation.
pub const BASE_ALIGN: i64 = 256;
/// Deeper values become unknown, which bounds the recursion of everything that walks them.
const MAX_DEPTH: u16 = 120;
const BLEND: &str = "a per-thread array";

#[derive(Clone)]
struct Entry {
    node: Node,
    deps: Deps,
    bounds: (i64, i64),
    depth: u16,
    negation: Option<Sym>,
}

#[derive(Clone)]
pub struct Arena {
    entries: Vec<Entry>,
    interned: HashTable<Sym>,
    names: FxHashMap<Sym, Name>,
    texts: Vec<Name>,
    fresh: u32,
}

impl Default for Arena {
    fn default() -> Arena {
        let mut arena = Arena {
            entries: Vec::with_capacity(256),
            interned: HashTable::with_capacity(256),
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
        match value {
            0 | 1 if self.entries.len() > 1 => Sym(value as u32),
            _ => self.intern(Node::Const(value)),
        }
    }

    pub fn float(&mut self, value: f64) -> Sym {
        self.intern(Node::Float(value.to_bits()))
    }

    /// A variable with these bounds. One that can take a single value is that constant.
    pub fn var(&mut self, var: Var, deps: Deps, bounds: (i64, i64)) -> Sym {
        if bounds.0 == bounds.1 {
            return self.int(bounds.0);
        }
        match self.find(var) {
            Some(sym) => sym,
            None => self.push(Node::Var(var), deps, bounds, 0),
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

    /// A value that may be made of any of these, as an element of a per-thread array is.
    pub(crate) fn blend(&mut self, parts: &[Sym]) -> Sym {
        self.function(BLEND, parts)
    }

    pub(crate) fn is_blend(&self, sym: Sym) -> bool {
        matches!(self.node(sym), Node::Opaque(Tag::Function(name), _) if &**self.text(*name) == BLEND)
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
        if let Some(sym) = self.lookup(&node) {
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
        self.push(node, deps, bounds, depth)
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
        self.lookup(&Node::Var(var))
    }

    pub(crate) fn contains(&self, node: &Node) -> bool {
        self.lookup(node).is_some()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.entries.iter().map(|entry| &entry.node)
    }

    /// How many values have been made.
    pub(crate) fn values(&self) -> usize {
        self.entries.len()
    }

    fn lookup(&self, node: &Node) -> Option<Sym> {
        self.interned.find(node.hash_code(), |&sym| self.node(sym) == node).copied()
    }

    /// Most sums have been made before, and are found without being built again.
    fn intern_sum(&mut self, constant: i64, terms: &[(Sym, i64)]) -> Sym {
        let same =
            |&sym: &Sym| matches!(self.node(sym), Node::Sum(other, parts) if *other == constant && **parts == *terms);
        let known = self.interned.find(FxBuildHasher.hash_one((constant, terms)), same).copied();
        known.unwrap_or_else(|| self.intern(Node::Sum(constant, terms.into())))
    }

    fn push(&mut self, node: Node, deps: Deps, bounds: (i64, i64), depth: u16) -> Sym {
        let (sym, hash) = (Sym(self.entries.len() as u32), node.hash_code());
        self.entries.push(Entry { node, deps, bounds, depth, negation: None });
        self.interned.insert_unique(hash, sym, |other| self.entries[other.index()].node.hash_code());
        sym
    }
}

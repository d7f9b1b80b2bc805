//! Questions about a value's form, and substitution.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Arena, Deps, Node, Sym, Terms, Var};

impl Arena {
    /// Visits each part of a value once. `visit` says whether to look inside a part.
    pub fn walk(&self, root: Sym, mut visit: impl FnMut(Sym) -> bool) {
        let mut seen = FxHashSet::default();
        let mut stack = SmallVec::<[Sym; 16]>::from_slice(&[root]);
        while let Some(sym) = stack.pop() {
            if visit(sym) {
                self.node(sym).for_each_child(|child| {
                    if seen.insert(child) {
                        stack.push(child);
                    }
                });
            }
        }
    }

    pub fn mentions(&self, root: Sym, part: Sym) -> bool {
        let mut found = false;
        // A value is newer than its parts.
        self.walk(root, |sym| {
            found |= sym == part;
            !found && sym > part
        });
        found
    }

    /// The block indices and loop counters in a value.
    pub fn indices(&self, root: Sym, into: &mut Vec<Sym>) {
        self.walk(root, |sym| {
            if matches!(self.node(sym), Node::Var(Var::Block(_) | Var::Counter(_))) && !into.contains(&sym) {
                into.push(sym);
            }
            self.has(sym, Deps::BLOCK | Deps::COUNTER)
        });
    }

    /// Whether this is an unknown that has one value for the whole launch.
    pub fn is_symbol(&self, sym: Sym) -> bool {
        matches!(self.node(sym), Node::Var(Var::Size(_)) | Node::Opaque(..)) && !self.has(sym, Deps::INDEX)
    }

    pub fn symbols(&self, root: Sym, into: &mut Vec<Sym>) {
        self.walk(root, |sym| {
            let is_symbol = self.is_symbol(sym);
            if is_symbol && !into.contains(&sym) {
                into.push(sym);
            }
            !is_symbol && self.has(sym, Deps::FREE)
        });
    }

    /// The terms that vary with `deps`, and the rest.
    pub fn partition(&mut self, sym: Sym, deps: Deps) -> (Sym, Sym) {
        let (constant, terms) = self.terms(sym);
        let (with, without): (Terms, Terms) = terms.into_iter().partition(|term| self.has(term.0, deps));
        (self.sum(0, with), self.sum(constant, without))
    }

    /// A value as `slope * var + rest`, where neither part holds `var`.
    pub fn linear_in(&mut self, sym: Sym, var: Sym) -> Option<(Sym, Sym)> {
        let (constant, terms) = self.terms(sym);
        let (mut slope, mut rest) = (Terms::new(), Terms::new());
        for (monomial, coefficient) in terms {
            let mut factors = self.factors(monomial);
            let removed = factors.iter().position(|&factor| factor == var).map(|at| factors.remove(at));
            if factors.iter().any(|&factor| self.mentions(factor, var)) {
                return None;
            }
            match removed {
                Some(_) => slope.push((self.product(factors), coefficient)),
                None => rest.push((monomial, coefficient)),
            }
        }
        Some((self.sum(0, slope), self.sum(constant, rest)))
    }

    /// The value with each listed part replaced, simplified again.
    pub fn substitute(&mut self, root: Sym, replacements: &[(Sym, Sym)]) -> Sym {
        let Some(oldest) = replacements.iter().map(|pair| pair.0).min() else { return root };
        self.rebuild(root, oldest, &mut replacements.iter().copied().collect())
    }

    fn rebuild(&mut self, sym: Sym, oldest: Sym, done: &mut FxHashMap<Sym, Sym>) -> Sym {
        if sym < oldest {
            return sym;
        }
        if let Some(&known) = done.get(&sym) {
            return known;
        }
        let node = self.node(sym).clone();
        let (mut parts, mut changed) = (SmallVec::<[Sym; 8]>::new(), false);
        node.for_each_child(|child| {
            let part = self.rebuild(child, oldest, done);
            changed |= part != child;
            parts.push(part);
        });
        let rebuilt = match node {
            _ if !changed => sym,
            Node::Const(_) | Node::Float(_) | Node::Var(_) => sym,
            Node::Sum(constant, terms) => {
                let start = self.int(constant);
                terms.iter().zip(parts).fold(start, |total, (term, part)| self.add_scaled(total, part, term.1))
            }
            Node::Product(_) => parts.into_iter().fold(Sym::ONE, |total, part| self.mul(total, part)),
            Node::Op(op, ..) => self.op(op, parts[0], parts[1]),
            Node::Negative(_) => self.negative(parts[0]),
            Node::Zero(_) => self.zero(parts[0]),
            Node::NonZero(_) => self.truth(parts[0]),
            Node::All(_) => self.all(&parts),
            Node::Any(_) => self.any(&parts),
            Node::Select(..) => self.select(parts[0], parts[1], parts[2]),
            Node::Opaque(tag, _) => self.opaque(tag, &parts),
        };
        done.insert(sym, rebuilt);
        rebuilt
    }
}

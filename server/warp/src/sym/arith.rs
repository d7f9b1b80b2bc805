//! Sums and products in normal form, and the bounds that follow from them.

use smallvec::{SmallVec, smallvec};

use super::{ANY_VALUE, Arena, Node, Op, Sym, UNBOUNDED};

/// Monomials with their coefficients.
pub type Terms = SmallVec<[(Sym, i64); 8]>;

const MAX_TERMS: usize = 96;
const MAX_DEGREE: usize = 10;

impl Arena {
    /// A value as its constant and its other terms.
    pub fn terms(&self, sym: Sym) -> (i64, Terms) {
        match self.node(sym) {
            Node::Const(value) => (*value, Terms::new()),
            Node::Sum(constant, terms) => (*constant, Terms::from_slice(terms)),
            _ => (0, smallvec![(sym, 1)]),
        }
    }

    pub fn factors(&self, monomial: Sym) -> SmallVec<[Sym; 4]> {
        match self.node(monomial) {
            Node::Product(factors) => SmallVec::from_slice(factors),
            Node::Const(1) => SmallVec::new(),
            _ => smallvec![monomial],
        }
    }

    pub fn sum(&mut self, constant: i64, mut terms: Terms) -> Sym {
        self.sum_of(constant, &mut terms)
    }

    /// Sorts and merges the terms where they are.
    fn sum_of(&mut self, mut constant: i64, terms: &mut [(Sym, i64)]) -> Sym {
        terms.sort_unstable_by_key(|term| term.0);
        let (mut kept, mut next) = (0, 0);
        while let Some(&(monomial, _)) = terms.get(next) {
            let mut coefficient = 0i64;
            while let Some(term) = terms.get(next).filter(|term| term.0 == monomial) {
                (coefficient, next) = (coefficient.wrapping_add(term.1), next + 1);
            }
            if monomial == Sym::ONE {
                constant = constant.wrapping_add(coefficient);
            } else if coefficient != 0 {
                terms[kept] = (monomial, coefficient);
                kept += 1;
            }
        }
        let merged = &terms[..kept];
        match *merged {
            [] => self.int(constant),
            [(monomial, 1)] if constant == 0 => monomial,
            _ if merged.len() > MAX_TERMS => {
                let deps = merged.iter().fold(super::Deps::NONE, |deps, term| deps | self.deps(term.0));
                self.too_complex(deps)
            }
            _ => self.intern_sum(constant, merged),
        }
    }

    pub fn add(&mut self, a: Sym, b: Sym) -> Sym {
        self.add_scaled(a, b, 1)
    }

    pub fn sub(&mut self, a: Sym, b: Sym) -> Sym {
        self.add_scaled(a, b, -1)
    }

    /// `a - b`, if that is a constant. Unlike [`Arena::sub`], it makes no new value.
    pub fn distance(&self, a: Sym, b: Sym) -> Option<i64> {
        let alone = [[(a, 1)], [(b, 1)]];
        let [a, b] = alone.each_ref().map(|alone| match self.node(alone[0].0) {
            Node::Const(value) => (*value, &[][..]),
            Node::Sum(constant, terms) => (*constant, &terms[..]),
            _ => (0, &alone[..]),
        });
        (a.1 == b.1).then(|| a.0.wrapping_sub(b.0))
    }

    pub fn scale(&mut self, a: Sym, factor: i64) -> Sym {
        self.add_scaled(Sym::ZERO, a, factor)
    }

    pub fn add_int(&mut self, a: Sym, value: i64) -> Sym {
        self.add_scaled(a, Sym::ONE, value)
    }

    /// `a + b * factor`.
    pub fn add_scaled(&mut self, a: Sym, b: Sym, factor: i64) -> Sym {
        if b == Sym::ZERO || factor == 0 {
            return a;
        }
        if let (Some(a), Some(b)) = (self.as_int(a), self.as_int(b)) {
            return self.int(a.wrapping_add(b.wrapping_mul(factor)));
        }
        if a == Sym::ZERO && factor == 1 {
            return b;
        }
        // This is the commonest operation, so it spares the two copies that `terms` would make.
        let (mut constant, mut terms) = (0i64, SmallVec::<[(Sym, i64); 16]>::new());
        for (side, by) in [(a, 1), (b, factor)] {
            match self.node(side) {
                Node::Const(value) => constant = constant.wrapping_add(value.wrapping_mul(by)),
                Node::Sum(value, parts) => {
                    constant = constant.wrapping_add(value.wrapping_mul(by));
                    parts
                        .iter()
                        .for_each(|&(monomial, coefficient)| terms.push((monomial, coefficient.wrapping_mul(by))));
                }
                _ => terms.push((side, by)),
            }
        }
        self.sum_of(constant, &mut terms)
    }

    pub fn mul(&mut self, a: Sym, b: Sym) -> Sym {
        match (self.as_int(a), self.as_int(b)) {
            (Some(factor), _) => return self.scale(b, factor),
            (_, Some(factor)) => return self.scale(a, factor),
            _ => {}
        }
        let [left, right] = [a, b].map(|side| {
            let (constant, mut terms) = self.terms(side);
            terms.extend((constant != 0).then_some((Sym::ONE, constant)));
            terms
        });
        if left.len() * right.len() > 2 * MAX_TERMS {
            return self.too_complex(self.deps(a) | self.deps(b));
        }
        let mut terms = Terms::new();
        for &(x, p) in &left {
            for &(y, q) in &right {
                let mut factors = self.factors(x);
                factors.extend(self.factors(y));
                if factors.len() > MAX_DEGREE {
                    return self.too_complex(self.deps(a) | self.deps(b));
                }
                terms.push((self.product(factors), p.wrapping_mul(q)));
            }
        }
        self.sum(0, terms)
    }

    /// The monomial with these factors, none of which is a sum or a product.
    pub fn product(&mut self, mut factors: SmallVec<[Sym; 4]>) -> Sym {
        factors.sort_unstable();
        match factors[..] {
            [] => Sym::ONE,
            [only] => only,
            _ => self.intern(Node::Product(factors[..].into())),
        }
    }

    pub(super) fn derive_bounds(&self, node: &Node) -> (i64, i64) {
        match node {
            Node::Const(value) => widen((i128::from(*value), i128::from(*value))),
            Node::Sum(constant, terms) => {
                let start = widen((i128::from(*constant), i128::from(*constant)));
                terms.iter().fold(start, |total, &(term, by)| plus(total, times(self.bounds(term), (by, by))))
            }
            Node::Product(factors) => factors.iter().fold((1, 1), |total, &factor| times(total, self.bounds(factor))),
            Node::Op(op, a, b) => op_bounds(*op, self.bounds(*a), self.bounds(*b)),
            Node::Negative(_) | Node::Zero(_) | Node::NonZero(_) | Node::All(_) | Node::Any(_) => (0, 1),
            Node::Select(_, a, b) => {
                let (a, b) = (self.bounds(*a), self.bounds(*b));
                (a.0.min(b.0), a.1.max(b.1))
            }
            Node::Float(_) | Node::Var(_) | Node::Opaque(..) => ANY_VALUE,
        }
    }
}

/// Bounds that reach the limit on either side say nothing on that side.
fn widen((low, high): (i128, i128)) -> (i64, i64) {
    let limit = i128::from(UNBOUNDED);
    if low >= limit || high <= -limit { ANY_VALUE } else { (low.max(-limit) as i64, high.min(limit) as i64) }
}

fn plus(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    let low = if a.0.min(b.0) <= -UNBOUNDED { -UNBOUNDED } else { a.0 + b.0 };
    let high = if a.1.max(b.1) >= UNBOUNDED { UNBOUNDED } else { a.1 + b.1 };
    widen((low.into(), high.into()))
}

fn times(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(x, y)| i128::from(x) * i128::from(y));
    widen(corners.into_iter().fold((i128::MAX, i128::MIN), |(low, high), x| (low.min(x), high.max(x))))
}

fn op_bounds(op: Op, a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    let divided = |value: i64, by: i64| if value.abs() >= UNBOUNDED { value } else { value.div_euclid(by) };
    let natural = a.0 >= 0 && b.0 >= 0;
    match op {
        Op::Floor if b.0 > 0 => (divided(a.0, b.0), divided(a.1, b.0)),
        Op::Mod if b.0 > 0 => (0, b.1 - 1),
        Op::Div if natural => (0, divided(a.1, b.0.max(1))),
        Op::Shr if a.0 >= 0 => (0, a.1),
        Op::Shl if natural => (a.0, if b.1 < 60 { times(a, (1, 1 << b.1)).1 } else { UNBOUNDED }),
        Op::And if natural => (0, a.1.min(b.1)),
        Op::And if b.0 >= 0 => (0, b.1),
        Op::And if a.0 >= 0 => (0, a.1),
        Op::Or | Op::Xor if natural => (0, ((a.1.max(b.1) as u64 + 1).next_power_of_two() as i64 - 1).min(UNBOUNDED)),
        Op::Min => (a.0.min(b.0), a.1.min(b.1)),
        Op::Max => (a.0.max(b.0), a.1.max(b.1)),
        _ => ANY_VALUE,
    }
}

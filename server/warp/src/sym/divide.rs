//! Division, remainders and bit operations.
//!
//! `x % n` is written `x - n * (x / n)`, so that an index which is split and put together again cancels.

use super::{Arena, Deps, Node, Op, Sym, Terms, UNBOUNDED, gcd};

impl Arena {
    pub fn op(&mut self, op: Op, a: Sym, b: Sym) -> Sym {
        let by = self.as_int(b);
        if let (Some(a), Some(b)) = (self.as_int(a), by) {
            return self.int(op.apply(a, b));
        }
        match (op, by) {
            (Op::Div, _) => self.div(a, b),
            (Op::Floor, Some(by @ 1..)) => self.floor(a, by),
            (Op::Mod, Some(by @ 1..)) => self.modulo(a, by),
            (Op::Shl, Some(by @ 0..60)) => self.scale(a, 1 << by),
            (Op::Shl, None) if a != Sym::ONE => {
                let power = self.intern(Node::Op(Op::Shl, Sym::ONE, b));
                self.mul(a, power)
            }
            (Op::Shr, Some(by @ 0..60)) => self.floor(a, 1 << by),
            (Op::And | Op::Or | Op::Xor, None) if self.as_int(a).is_some() => self.op(op, b, a),
            (Op::And, Some(mask)) => self.mask(a, mask),
            (Op::Or | Op::Xor, Some(0)) => a,
            (Op::And, _) if self.is_boolean(a) && self.is_boolean(b) => self.all(&[a, b]),
            (Op::Or, _) if self.is_boolean(a) && self.is_boolean(b) => self.any(&[a, b]),
            (Op::Or | Op::Xor, _) if self.bits_below(a, b) || self.bits_below(b, a) => self.add(a, b),
            (Op::Min | Op::Max, _) => self.extreme(op, a, b),
            _ => self.intern(Node::Op(op, a, b)),
        }
    }

    /// C's `%`.
    pub fn rem(&mut self, a: Sym, b: Sym) -> Sym {
        if let Some(by @ 1..) = self.as_int(b)
            && self.is_natural(a)
        {
            return self.modulo(a, by);
        }
        let quotient = self.op(Op::Div, a, b);
        let whole = self.mul(quotient, b);
        self.sub(a, whole)
    }

    /// Whether a value is not negative, taking sizes and loaded indices not to be.
    pub fn is_natural(&self, sym: Sym) -> bool {
        self.natural_within(sym, 6)
    }

    fn natural_within(&self, sym: Sym, depth: u32) -> bool {
        let natural = |part: Sym| depth > 0 && self.natural_within(part, depth - 1);
        self.bounds(sym).0 >= 0
            || match self.node(sym) {
                Node::Var(_) | Node::Opaque(..) => true,
                Node::Sum(constant, terms) => *constant >= 0 && terms.iter().all(|&(term, by)| by > 0 && natural(term)),
                Node::Product(factors) => factors.iter().all(|&factor| natural(factor)),
                Node::Op(_, a, b) | Node::Select(_, a, b) => natural(*a) && natural(*b),
                _ => false,
            }
    }

    fn div(&mut self, a: Sym, b: Sym) -> Sym {
        match self.as_int(b) {
            Some(1) => return a,
            Some(by @ 2..) if self.is_natural(a) || self.divisor(a) % by == 0 => return self.floor(a, by),
            _ if a == Sym::ZERO => return a,
            _ if a == b => return Sym::ONE,
            _ => {}
        }
        // (x / m) / n = x / (m * n), whichever way it rounds.
        if let Node::Op(op @ (Op::Div | Op::Floor), x, m) = *self.node(a)
            && (op == Op::Div || self.is_natural(x))
        {
            let both = self.mul(m, b);
            return self.op(Op::Div, x, both);
        }
        match self.split_multiples(a, b) {
            Some((quotient, rest)) => {
                let fraction = self.op(Op::Div, rest, b);
                self.add(quotient, fraction)
            }
            None => self.intern(Node::Op(Op::Div, a, b)),
        }
    }

    /// `a` as `quotient * b + rest`, where `b` is one monomial and the split leaves the division's result alone.
    fn split_multiples(&mut self, a: Sym, b: Sym) -> Option<(Sym, Sym)> {
        let (0, divisor) = self.terms(b) else { return None };
        let [(monomial, by @ 1..)] = divisor[..] else { return None };
        let (constant, terms) = self.terms(a);
        let (mut whole, mut rest) = (Terms::new(), Terms::new());
        for (term, coefficient) in terms {
            let mut factors = self.factors(term);
            let divides = self.factors(monomial).iter().all(|wanted| {
                factors.iter().position(|factor| factor == wanted).map(|at| factors.remove(at)).is_some()
            });
            if divides && coefficient % by == 0 {
                whole.push((self.product(factors), coefficient / by));
            } else {
                rest.push((term, coefficient));
            }
        }
        let (whole, rest) = (self.sum(0, whole), self.sum(constant, rest));
        let exact = rest == Sym::ZERO || self.is_natural(whole) && self.is_natural(rest);
        (whole != Sym::ZERO && exact).then_some((whole, rest))
    }

    /// `a` as `quotient * by + rest`.
    fn split_constant(&mut self, a: Sym, by: i64) -> (Sym, Sym) {
        let (constant, terms) = self.terms(a);
        let (whole, rest): (Terms, Terms) = terms.into_iter().partition(|term| term.1 % by == 0);
        let whole = whole.into_iter().map(|(term, coefficient)| (term, coefficient / by)).collect();
        (self.sum(constant.div_euclid(by), whole), self.sum(constant.rem_euclid(by), rest))
    }

    pub fn floor(&mut self, a: Sym, by: i64) -> Sym {
        let (quotient, rest) = self.split_constant(a, by);
        let (low, high) = self.bounds(rest);
        let common = gcd(self.divisor(rest), by);
        let fraction = if low > -UNBOUNDED && high < UNBOUNDED && low.div_euclid(by) == high.div_euclid(by) {
            self.int(low.div_euclid(by))
        } else if common > 1 {
            let reduced = self.split_constant(rest, common).0;
            self.floor(reduced, by / common)
        } else if let Node::Op(Op::Floor, x, inner) = *self.node(rest)
            && let Some(both) = self.as_int(inner).and_then(|inner| inner.checked_mul(by))
        {
            self.floor(x, both)
        } else if let Node::Op(Op::Div, x, inner) = *self.node(rest)
            && self.is_natural(rest)
        {
            let both = self.scale(inner, by);
            self.op(Op::Div, x, both)
        } else {
            let by = self.int(by);
            self.intern(Node::Op(Op::Floor, rest, by))
        };
        self.add(quotient, fraction)
    }

    pub fn modulo(&mut self, a: Sym, by: i64) -> Sym {
        let rest = self.split_constant(a, by).1;
        let quotient = self.floor(rest, by);
        // A lane number keeps tight bounds as a node of its own, and is evaluated exactly whether or not it cancels.
        let is_lane = !self.has(rest, Deps::BLOCK | Deps::SIZE | Deps::COUNTER);
        if is_lane && self.as_int(quotient).is_none() {
            let by = self.int(by);
            return self.intern(Node::Op(Op::Mod, rest, by));
        }
        let remainder = self.add_scaled(rest, quotient, -by);
        self.tighten(remainder, (0, by - 1));
        remainder
    }

    /// The value with each `x - by * (x / by)` as one node again, so that its bounds show, where `x` varies with `of`.
    pub fn with_remainders(&mut self, mut value: Sym, of: Deps) -> Sym {
        for (term, factor) in self.terms(value).1 {
            if let Node::Op(Op::Floor, dividend, by) = *self.node(term)
                && let Some(divisor) = self.as_int(by).filter(|by| factor < 0 && factor % by == 0)
                && self.has(dividend, of)
            {
                let (spelt, node) =
                    (self.add_scaled(dividend, term, -divisor), self.intern(Node::Op(Op::Mod, dividend, by)));
                let difference = self.sub(node, spelt);
                let folded = self.add_scaled(value, difference, -factor / divisor);
                value = if self.terms(folded).1.len() < self.terms(value).1.len() { folded } else { value };
            }
        }
        value
    }

    fn mask(&mut self, a: Sym, mask: i64) -> Sym {
        if mask == 0 {
            return Sym::ZERO;
        }
        let (shift, run) = (mask.trailing_zeros(), mask >> mask.trailing_zeros());
        if shift >= 31 || run & run.wrapping_add(1) != 0 || run >= UNBOUNDED {
            let mask = self.int(mask);
            return self.intern(Node::Op(Op::And, a, mask));
        }
        // One run of ones: a field. A run that reaches the top of 32 bits only clears the low ones of an index.
        let field = self.floor(a, 1 << shift);
        let open_ended =
            run == -1 || (mask >> 31 == 1 && shift > 0 && !self.has(a, Deps::OPAQUE) && self.is_natural(a));
        let field = if open_ended { field } else { self.modulo(field, run + 1) };
        self.scale(field, 1 << shift)
    }

    /// Whether all the bits of `low` lie under the lowest bit that `high` can have.
    fn bits_below(&self, low: Sym, high: Sym) -> bool {
        let (least, most) = self.bounds(low);
        least >= 0 && most < 1 << self.divisor(high).trailing_zeros().min(59)
    }

    fn extreme(&mut self, op: Op, a: Sym, b: Sym) -> Sym {
        let gap = self.sub(a, b);
        match self.bounds(gap) {
            (_, ..=0) => [a, b][usize::from(op == Op::Max)],
            (0.., _) => [b, a][usize::from(op == Op::Max)],
            _ => self.intern(Node::Op(op, a.min(b), a.max(b))),
        }
    }

    /// The greatest number that divides the value, whatever its variables are.
    pub fn divisor(&self, sym: Sym) -> i64 {
        match self.node(sym) {
            Node::Const(value) => gcd(*value, 0),
            Node::Sum(constant, terms) => terms.iter().fold(*constant, |common, term| gcd(common, term.1)),
            _ => 1,
        }
    }
}

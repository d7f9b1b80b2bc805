//! Conditions, and choices between values.

use smallvec::SmallVec;

use super::{Arena, Node, Sym, gcd};

const MAX_CLAUSES: usize = 48;

impl Arena {
    pub fn is_boolean(&self, sym: Sym) -> bool {
        matches!(
            self.node(sym),
            Node::Const(0 | 1) | Node::Negative(_) | Node::Zero(_) | Node::NonZero(_) | Node::All(_) | Node::Any(_)
        )
    }

    pub fn less(&mut self, a: Sym, b: Sym) -> Sym {
        let gap = self.sub(a, b);
        self.negative(gap)
    }

    pub fn negative(&mut self, value: Sym) -> Sym {
        match (self.as_int(value), self.bounds(value)) {
            (Some(..0), _) | (_, (_, ..0)) => Sym::TRUE,
            (Some(_), _) | (_, (0.., _)) => Sym::FALSE,
            _ => {
                // 4x + 6 < 0 exactly when x + 1 < 0.
                let (constant, mut terms) = self.terms(value);
                let common = terms.iter().fold(0, |common, term| gcd(common, term.1)).max(1);
                terms.iter_mut().for_each(|term| term.1 /= common);
                let reduced = self.sum(constant.div_euclid(common), terms);
                self.intern(Node::Negative(reduced))
            }
        }
    }

    pub fn equal(&mut self, a: Sym, b: Sym) -> Sym {
        let gap = self.sub(a, b);
        self.zero(gap)
    }

    pub fn zero(&mut self, value: Sym) -> Sym {
        let (low, high) = self.bounds(value);
        let (constant, terms) = self.terms(value);
        let common = terms.iter().fold(0, |common, term| gcd(common, term.1));
        if value == Sym::ZERO {
            return Sym::TRUE;
        }
        if low > 0 || high < 0 || common == 0 || constant % common != 0 {
            return Sym::FALSE;
        }
        if let [(only, by)] = terms[..] {
            if self.is_boolean(only) {
                return if constant == 0 { self.not(only) } else { only };
            }
            if let Node::Select(condition, yes, no) = *self.node(only)
                && (self.as_int(yes).is_some() || self.as_int(no).is_some())
            {
                let wanted = self.int((constant / by).wrapping_neg());
                let (yes, no) = (self.equal(yes, wanted), self.equal(no, wanted));
                return self.select(condition, yes, no);
            }
        }
        let value = if terms[0].1 < 0 { self.scale(value, -1) } else { value };
        self.intern(Node::Zero(value))
    }

    /// C's conversion to `bool`.
    pub fn truth(&mut self, value: Sym) -> Sym {
        if self.is_boolean(value) {
            return value;
        }
        let zero = self.zero(value);
        self.not(zero)
    }

    pub fn not(&mut self, condition: Sym) -> Sym {
        let negation = self.entries[condition.index()].negation.unwrap_or_else(|| self.negate(condition));
        *self.entries[condition.index()].negation.insert(negation)
    }

    fn negate(&mut self, condition: Sym) -> Sym {
        match self.node(condition).clone() {
            Node::Const(value) => self.int(i64::from(value == 0)),
            Node::Negative(value) => {
                let minus_one = self.int(-1);
                self.less(minus_one, value)
            }
            Node::Zero(value) => self.intern(Node::NonZero(value)),
            Node::NonZero(value) => self.intern(Node::Zero(value)),
            Node::All(parts) => self.negated_junction(&parts, false),
            Node::Any(parts) => self.negated_junction(&parts, true),
            _ => self.zero(condition),
        }
    }

    fn negated_junction(&mut self, parts: &[Sym], all: bool) -> Sym {
        // Nested junctions share their parts, so negating them in depth could take exponential time.
        let nested = parts.iter().any(|part| self.entries[part.index()].depth > 2 && self.junction_depth(*part) > 2);
        if nested {
            let whole = self.intern(if all { Node::Any(parts.into()) } else { Node::All(parts.into()) });
            return self.intern(Node::Zero(whole));
        }
        let negated: SmallVec<[Sym; 8]> = parts.iter().map(|&part| self.not(part)).collect();
        self.junction(&negated, all)
    }

    /// How deeply `&&` and `||` nest, up to 3.
    fn junction_depth(&self, sym: Sym) -> u32 {
        fn within(arena: &Arena, sym: Sym, limit: u32) -> u32 {
            match arena.node(sym) {
                Node::All(parts) | Node::Any(parts) if limit > 0 => {
                    1 + parts.iter().map(|&part| within(arena, part, limit - 1)).max().unwrap_or(0)
                }
                _ => 0,
            }
        }
        within(self, sym, 3)
    }

    pub fn all(&mut self, parts: &[Sym]) -> Sym {
        self.junction(parts, true)
    }

    pub fn any(&mut self, parts: &[Sym]) -> Sym {
        self.junction(parts, false)
    }

    fn junction(&mut self, parts: &[Sym], all: bool) -> Sym {
        let (neutral, decisive) = if all { (Sym::TRUE, Sym::FALSE) } else { (Sym::FALSE, Sym::TRUE) };
        let mut flat = SmallVec::<[Sym; 8]>::new();
        for &part in parts {
            match (self.node(part), all) {
                _ if part == decisive => return decisive,
                _ if part == neutral => {}
                (Node::All(inner), true) | (Node::Any(inner), false) if inner.len() < MAX_CLAUSES => {
                    flat.extend_from_slice(inner);
                }
                _ => flat.push(part),
            }
        }
        flat.sort_unstable();
        flat.dedup();
        if let [a, b] = flat[..]
            && !matches!(self.node(a), Node::All(_) | Node::Any(_))
            && self.not(a) == b
        {
            return decisive;
        }
        match flat[..] {
            [] => neutral,
            [only] => only,
            _ => self.intern(if all { Node::All(flat[..].into()) } else { Node::Any(flat[..].into()) }),
        }
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(&self, condition: Sym) -> SmallVec<[Sym; 4]> {
        match self.node(condition) {
            Node::All(parts) => SmallVec::from_slice(parts),
            Node::Const(1) => SmallVec::new(),
            _ => SmallVec::from_slice(&[condition]),
        }
    }

    pub fn select(&mut self, condition: Sym, yes: Sym, mut no: Sym) -> Sym {
        if condition == Sym::TRUE {
            return yes;
        }
        if let Node::Select(other, value, _) = *self.node(no)
            && other == self.not(condition)
        {
            no = value;
        }
        if yes == no {
            return yes;
        }
        if condition == Sym::FALSE {
            return no;
        }
        // Only a choice that has a condition for an arm is a condition: `c ? 1 : 0` may as well be a number.
        if self.is_boolean(yes) && self.is_boolean(no) && (yes > Sym::ONE || no > Sym::ONE) {
            let unless = self.not(condition);
            let arms = [self.all(&[condition, yes]), self.all(&[unless, no])];
            return match (yes, no) {
                (Sym::TRUE, _) => self.any(&[condition, no]),
                (_, Sym::TRUE) => self.any(&[unless, yes]),
                _ => self.any(&arms),
            };
        }
        // What both arms share stays outside: `c ? p + 4 : p` is `p + (c ? 4 : 0)`, which keeps a pointer's base.
        let others = self.terms(no).1;
        let common: super::Terms = self.terms(yes).1.into_iter().filter(|term| others.contains(term)).collect();
        let common = if common.iter().any(|term| self.is_floating(term.0)) { Sym::ZERO } else { self.sum(0, common) };
        let (yes, no) = (self.sub(yes, common), self.sub(no, common));
        let choice = self.intern(Node::Select(condition, yes, no));
        self.add(common, choice)
    }

    fn is_floating(&self, sym: Sym) -> bool {
        matches!(self.node(sym), Node::Float(_) | Node::Opaque(super::Tag::Float(_), _))
    }
}

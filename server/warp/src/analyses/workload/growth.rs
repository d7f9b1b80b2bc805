//! The leading term of a count, such as `n * m / 32`, and formulas made of such terms.

use crate::sym::{Arena, Deps, Node, Op, Sym, UNBOUNDED};

/// A factor times powers of sizes: `n * n / 32` has the factor 1/32 and the powers `[(n, 2)]`.
#[derive(Clone, Debug)]
pub struct Growth {
    factor: f64,
    /// Sorted, with no power of 0.
    powers: Vec<(Sym, i32)>,
}

impl Growth {
    pub fn constant(factor: f64) -> Growth {
        Growth { factor, powers: Vec::new() }
    }

    /// The term that dominates a value as the sizes grow. A value without sizes gives the middle of its range.
    pub fn of(arena: &Arena, sym: Sym) -> Option<Growth> {
        Growth::within(arena, sym, 8)
    }

    fn within(arena: &Arena, sym: Sym, depth: u32) -> Option<Growth> {
        let part = |part: Sym| Growth::within(arena, part, depth.checked_sub(1)?);
        if !arena.has(sym, Deps::FREE) {
            let (low, high) = arena.bounds(sym);
            return (low > -UNBOUNDED && high < 1 << 40)
                .then(|| Growth::constant((low.max(0) + high.max(0)) as f64 / 2.0));
        }
        match arena.node(sym) {
            _ if arena.is_symbol(sym) => Some(Growth { factor: 1.0, powers: vec![(sym, 1)] }),
            Node::Sum(_, terms) => {
                let growing = terms.iter().filter(|term| term.1 > 0 && arena.has(term.0, Deps::FREE));
                growing.filter_map(|&(term, by)| Some(part(term)?.scaled(by as f64))).max_by(|a, b| {
                    (a.degree(), a.factor.recip())
                        .partial_cmp(&(b.degree(), b.factor.recip()))
                        .unwrap_or(std::cmp::Ordering::Equal)
                })
            }
            Node::Product(factors) => {
                factors.iter().try_fold(Growth::constant(1.0), |all, &factor| Some(all.times(&part(factor)?, 1)))
            }
            Node::Op(Op::Div | Op::Floor, a, b) => Some(part(*a)?.times(&part(*b).filter(|by| by.factor > 0.0)?, -1)),
            Node::Op(Op::Min, a, b) => [part(*a), part(*b)].into_iter().flatten().min_by_key(Growth::degree),
            Node::Op(Op::Max, a, b) => [part(*a), part(*b)].into_iter().flatten().max_by_key(Growth::degree),
            _ => None,
        }
    }

    pub fn scaled(&self, by: f64) -> Growth {
        Growth { factor: self.factor * by, powers: self.powers.clone() }
    }

    /// `self * other` for a sign of 1, and `self / other` for -1.
    pub fn times(&self, other: &Growth, sign: i32) -> Growth {
        let mut powers = self.powers.clone();
        for &(symbol, power) in &other.powers {
            match powers.binary_search_by_key(&symbol, |pair| pair.0) {
                Ok(at) => powers[at].1 += sign * power,
                Err(at) => powers.insert(at, (symbol, sign * power)),
            }
        }
        powers.retain(|pair| pair.1 != 0);
        Growth { factor: if other.factor == 0.0 { 0.0 } else { self.factor * other.factor.powi(sign) }, powers }
    }

    pub fn degree(&self) -> i32 {
        self.degree_in(|_| true)
    }

    pub fn degree_in(&self, counts: impl Fn(Sym) -> bool) -> i32 {
        self.powers.iter().filter(|pair| counts(pair.0)).map(|pair| pair.1).sum()
    }

    /// The same powers, with the factor that gives this value at these sizes.
    pub fn through(self, sizes: &[(Sym, i64)], value: f64) -> Growth {
        let size = |symbol: Sym| sizes.iter().find(|pair| pair.0 == symbol).map_or(1.0, |pair| pair.1 as f64);
        let unit: f64 = self.powers.iter().map(|&(symbol, power)| size(symbol).powi(power)).product();
        Growth { factor: value / unit, ..self }
    }

    pub fn symbols(&self) -> impl Iterator<Item = Sym> + '_ {
        self.powers.iter().map(|pair| pair.0)
    }

    fn show(&self, arena: &Arena) -> Option<String> {
        let mut parts = Vec::new();
        if (self.factor - 1.0).abs() > 1e-9 || self.powers.is_empty() {
            parts.push(format!("{}", (self.factor * 100.0).round() / 100.0));
        }
        for &(symbol, power) in &self.powers {
            parts.extend(std::iter::repeat_n(arena.show(symbol)?, power as usize));
        }
        Some(parts.join(" * "))
    }
}

/// The terms of the highest degree, with like ones added up.
fn leading(terms: &[Growth]) -> Vec<Growth> {
    let top = terms.iter().filter(|term| term.factor > 0.0).map(Growth::degree).max();
    let mut found: Vec<Growth> = Vec::new();
    for term in terms.iter().filter(|term| Some(term.degree()) == top && term.factor > 0.0) {
        match found.iter_mut().find(|known| known.powers == term.powers) {
            Some(known) => known.factor += term.factor,
            None => found.push(term.clone()),
        }
    }
    found
}

/// FLOPs over bytes for large sizes, where that grows with them.
pub fn formula(arena: &Arena, flops: &[Growth], bytes: &[Growth]) -> Option<String> {
    let (flops, bytes) = (leading(flops), leading(bytes));
    let [flops] = &flops[..] else { return None };
    if flops.degree() <= bytes.first()?.degree() || bytes.len() > 3 {
        return None;
    }
    // Divide through by what all the terms share, and by the smallest factor.
    let all = || bytes.iter().chain([flops]);
    let mut symbols: Vec<Sym> = all().flat_map(Growth::symbols).collect();
    symbols.sort_unstable();
    symbols.dedup();
    let power = |term: &Growth, symbol: Sym| term.powers.iter().find(|pair| pair.0 == symbol).map_or(0, |pair| pair.1);
    let powers =
        symbols.into_iter().map(|symbol| (symbol, all().map(|term| power(term, symbol)).min().unwrap_or(0))).collect();
    let common = Growth { factor: all().map(|term| term.factor).fold(f64::INFINITY, f64::min), powers };
    let below = bytes.iter().map(|term| term.times(&common, -1).show(arena)).collect::<Option<Vec<_>>>()?.join(" + ");
    let above = flops.times(&common, -1).show(arena)?;
    Some(match below.as_str() {
        "1" => above,
        simple if !simple.contains(' ') => format!("{above} / {simple}"),
        _ => format!("{above} / ({below})"),
    })
}

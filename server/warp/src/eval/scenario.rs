//! Made-up values for what the source leaves open: sizes, block indices and loop counters.

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use crate::assumed::Scenario;
use crate::sym::{Arena, Deps, Node, Op, Sym, Var};
use crate::trace::{LoopTrace, Trace};

/// What the kernel shows about its unknown sizes.
#[derive(Default)]
pub(crate) struct Sizes {
    /// Those that bound a loop, a guard, a remainder or the grid.
    extents: FxHashSet<Sym>,
    /// Those that are divided to give a stride, as in `chunk = n / threads`. The quotient is the extent.
    dividends: FxHashSet<Sym>,
    /// Those that something is shifted by, as in `1 << log2n`. The power is the size.
    exponents: Vec<Sym>,
    /// Those that bound nothing but a place within one block, as in `threadIdx.x < n`, with the most that it covers.
    capacities: FxHashMap<Sym, i64>,
    /// All that addresses and conditions use, so that each can have a value of its own.
    used: Vec<Sym>,
}

impl Sizes {
    pub fn of(trace: &Trace) -> Sizes {
        let (arena, mut extents, mut dividends) = (&trace.arena, Vec::new(), Vec::new());
        trace.grid.iter().for_each(|&side| numerators(arena, side, &mut extents));
        let (mut capacities, mut used) = (FxHashMap::default(), Vec::new());
        let guards = trace.events.iter().flat_map(|event| &event.context.guards).map(|guard| guard.condition);
        let offsets = trace.accesses().map(|(_, _, access)| access.offset);
        let mut seen = FxHashSet::default();
        for root in guards.chain(offsets) {
            arena.walk(root, |sym| {
                if !arena.has(sym, Deps::FREE) || !seen.insert(sym) {
                    return false;
                }
                if !arena.has(sym, Deps::INDEX) {
                    arena.symbols(sym, &mut used);
                    return false;
                }
                match *arena.node(sym) {
                    Node::Negative(gap) if let Some((size, most)) = capacity(trace, gap) => {
                        capacities.entry(size).and_modify(|known| *known = most.max(*known)).or_insert(most);
                    }
                    Node::Negative(gap) => bounds_in(arena, gap, &mut extents),
                    Node::NonZero(gap) if arena.has(gap, Deps::COUNTER) => bounds_in(arena, gap, &mut extents),
                    Node::Op(Op::Min, a, b) => [a, b].into_iter().for_each(|side| bounds_in(arena, side, &mut extents)),
                    // `thread * n / threads` deals `n` out, as `thread * (n / threads)` does.
                    Node::Op(Op::Div | Op::Floor, dividend, divisor) => {
                        bounds_in(arena, divisor, &mut extents);
                        let mut dealt = Vec::new();
                        let terms = arena.terms(dividend).1.into_iter().map(|term| term.0);
                        let products =
                            terms.filter(|&term| arena.has(term, Deps::THREAD) && arena.factors(term).len() > 1);
                        products.for_each(|term| arena.symbols(term, &mut dealt));
                        let own_share = |symbol: &Sym| {
                            let bounds_loop = |repeat: &LoopTrace| arena.mentions(repeat.condition, sym);
                            arena.bounds(divisor).0 >= trace.block.threads().into()
                                && !arena.mentions(divisor, *symbol)
                                && trace.loops.iter().any(bounds_loop)
                        };
                        dealt.retain(own_share);
                        extents.extend(&dealt);
                        dividends.extend(dealt);
                    }
                    Node::Product(ref factors) if arena.has(sym, Deps::THREAD) => {
                        for &factor in factors.iter().filter(|&&factor| !arena.has(factor, Deps::INDEX)) {
                            if let Node::Op(Op::Div | Op::Floor, dividend, divisor) = *arena.node(factor) {
                                arena.symbols(dividend, &mut dividends);
                                dividends.retain(|symbol| !arena.mentions(divisor, *symbol));
                            }
                        }
                    }
                    _ => {}
                }
                true
            });
        }
        // A loop that steps by a size, or whose bound was simplified away, still shows it in its trip count.
        for trips in trace.loops.iter().filter_map(|repeat| repeat.trips) {
            if !arena.has(trips, Deps::INDEX) && !matches!(arena.node(trips), Node::Op(Op::Div, ..)) {
                numerators(arena, trips, &mut extents);
            }
        }
        let mut exponents = Vec::new();
        for node in arena.nodes() {
            if let Node::Op(Op::Shl | Op::Shr, _, by) = *node {
                arena.symbols(by, &mut exponents);
            }
        }
        let bounded: Vec<Sym> = capacities.keys().copied().collect();
        capacities.retain(|size, most| !extents.contains(size) && *most > 0);
        used.sort_unstable();
        let (extents, dividends) = (extents.into_iter().chain(bounded).collect(), dividends.into_iter().collect());
        Sizes { extents, dividends, exponents, capacities, used }
    }

    pub fn is_extent(&self, symbol: Sym) -> bool {
        self.extents.contains(&symbol)
    }

    /// Whether the threads each take a share of it, as with `n / threads`.
    pub fn is_dealt_out(&self, symbol: Sym) -> bool {
        self.dividends.contains(&symbol) && self.is_extent(symbol)
    }

    pub fn used(&self) -> &[Sym] {
        &self.used
    }

    /// The nearest value to the wanted one that suits what the kernel does with a size.
    pub fn allowed(&self, arena: &Arena, symbol: Sym, wanted: i64) -> i64 {
        let value = if self.exponents.contains(&symbol) { wanted.ilog2().min(10).into() } else { wanted };
        let (low, high) = arena.bounds(symbol);
        self.capacities.get(&symbol).map_or(value, |&most| value.min(most)).clamp(low, high)
    }

    pub fn is_exponent(&self, symbol: Sym) -> bool {
        self.exponents.contains(&symbol)
    }

    pub fn value(&self, arena: &Arena, symbol: Sym, scenario: Scenario) -> i64 {
        let is_exponent = self.exponents.contains(&symbol);
        let value = match scenario {
            Scenario::UnitStrides if !self.is_extent(symbol) => i64::from(!is_exponent),
            _ if is_exponent => scenario.exponent(),
            _ => scenario.size(self.used.binary_search(&symbol).unwrap_or(self.used.len())),
        };
        let ragged = i64::from(scenario == Scenario::Odd);
        let value = self.capacities.get(&symbol).map_or(value, |most| value.min(most - ragged).max(1));
        let (low, high) = arena.bounds(symbol);
        let value = if scenario == Scenario::Narrow { value.min((high / 2).max(1)) } else { value };
        (value + if self.is_dealt_out(symbol) { 1 << 28 } else { 0 }).clamp(low, high)
    }
}

/// For `threadIdx.x + 32 * k < n` with a few iterations `k`: the size, and the most that these indices cover. The opposite
/// test gives the same.
fn capacity(trace: &Trace, gap: Sym) -> Option<(Sym, i64)> {
    let arena = &trace.arena;
    let (constant, terms) = arena.terms(gap);
    let mut sizes = terms.iter().filter(|term| arena.has(term.0, Deps::FREE | Deps::BLOCK));
    let (&(size, sign @ (1 | -1)), None) = (sizes.next()?, sizes.next()) else { return None };
    let reach = |&(index, by): &(Sym, i64)| {
        Some(arena.bounds(index).1.saturating_mul(by.saturating_mul(-sign))).filter(|most| (0..1 << 16).contains(most))
    };
    let most = terms.iter().filter(|term| term.0 != size).map(reach).sum::<Option<i64>>()?;
    let is_sure = arena.is_symbol(size) && arena.has(gap, Deps::THREAD) && !trace.block.is_guess();
    is_sure.then(|| {
        (size, if sign < 0 { constant.saturating_add(1) } else { constant.saturating_neg() }.saturating_add(most))
    })
}

/// The sizes that a value grows with: `n`, but not `step`, in `(n + step - 1) / step`.
fn numerators(arena: &Arena, value: Sym, into: &mut Vec<Sym>) {
    let (mut symbols, mut divisors) = (Vec::new(), Vec::new());
    arena.symbols(value, &mut symbols);
    arena.walk(value, |sym| {
        if let Node::Op(Op::Div, _, divisor) = *arena.node(sym) {
            arena.symbols(divisor, &mut divisors);
        }
        arena.has(sym, Deps::FREE) && !arena.is_symbol(sym)
    });
    into.extend(symbols.into_iter().filter(|symbol| !divisors.contains(symbol)));
}

/// The sizes that stand by themselves on one side of a comparison: `n`, but not `step`, in `i * step < n`.
fn bounds_in(arena: &Arena, gap: Sym, extents: &mut Vec<Sym>) {
    for (term, _) in arena.terms(gap).1 {
        if !arena.has(term, Deps::INDEX) {
            numerators(arena, term, extents);
        } else if let Node::Select(_, yes, no) = *arena.node(term) {
            // `last ? n : start + share` bounds a loop by either arm.
            let arms = [yes, no].into_iter().flat_map(|arm| arena.terms(arm).1);
            arms.filter(|arm| !arena.has(arm.0, Deps::INDEX)).for_each(|arm| numerators(arena, arm.0, extents));
        }
    }
}

/// Values of some block indices and loop counters.
pub(crate) type Point = Vec<(Sym, i64)>;

/// Every combination of values where there are at most `most`; otherwise `samples` of them, and `false`.
pub(crate) fn points(arena: &Arena, indices: &[Sym], most: i64, samples: i64) -> (Vec<Point>, bool) {
    let counts: Vec<i64> = indices.iter().map(|&index| arena.bounds(index).1.saturating_add(1)).collect();
    let total = counts.iter().fold(1i64, |total, &count| total.saturating_mul(count));
    if total <= most {
        let digits = |mut number: i64| {
            let digit = |(&index, &count): (&Sym, &i64)| {
                let value = number % count;
                number /= count;
                (index, value)
            };
            indices.iter().zip(&counts).map(digit).collect()
        };
        return ((0..total).map(digits).collect(), true);
    }
    let sample = |number: i64| {
        let value = |(at, (&index, &count)): (usize, (&Sym, &i64))| {
            let is_counter = matches!(arena.node(index), Node::Var(Var::Counter(_)));
            // The last sample lies far into the grid, where a triangular bound has opened up.
            if !is_counter && number > 1 && number == samples - 1 {
                return (index, (1000 + at as i64) % count);
            }
            // The first index takes consecutive values, which meets each remainder once.
            let spread = if at == 0 || number == 0 { number } else { mix(number as u64 * 64 + at as u64) as i64 & 63 };
            (index, spread % count.min(if is_counter && count > 1 << 30 { 8 } else { 64 }))
        };
        indices.iter().zip(&counts).enumerate().map(value).collect()
    };
    ((0..samples).map(sample).collect(), false)
}

/// The finaliser of SplitMix64.
pub(crate) fn mix(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

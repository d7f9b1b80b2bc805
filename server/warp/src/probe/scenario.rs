//! Made-up values for what the source leaves open: sizes, block indices and loop counters.

use rustc_hash::FxHashSet;

use crate::sym::{Arena, Deps, Node, Op, Sym, Var};
use crate::trace::{LoopTrace, Trace};

/// One choice of values for all the unknown sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Scenario {
    /// Large multiples of a warp: the sizes that benchmarks use.
    #[default]
    Round,
    /// Large and odd.
    Odd,
    /// Just over a warp wide.
    Narrow,
    /// Round extents, with every free stride 1.
    UnitStrides,
}

/// What the kernel shows about its unknown sizes.
#[derive(Default)]
pub(super) struct Sizes {
    /// Those that bound a loop, a guard, a remainder or the grid.
    extents: FxHashSet<Sym>,
    /// Those that are divided to give a stride, as in `chunk = n / threads`. The quotient is the extent.
    dividends: FxHashSet<Sym>,
    /// Those that something is shifted by, as in `1 << log2n`. The power is the size.
    exponents: Vec<Sym>,
}

impl Sizes {
    pub fn of(trace: &Trace) -> Sizes {
        let (arena, mut extents, mut dividends) = (&trace.arena, Vec::new(), Vec::new());
        trace.grid.iter().for_each(|&side| arena.symbols(side, &mut extents));
        let guards = trace.events.iter().flat_map(|event| &event.context.guards).map(|guard| guard.condition);
        let offsets = trace.accesses().map(|(_, _, access)| access.offset);
        let mut seen = FxHashSet::default();
        for root in guards.chain(offsets) {
            arena.walk(root, |sym| {
                if !arena.has(sym, Deps::INDEX) || !arena.has(sym, Deps::FREE) || !seen.insert(sym) {
                    return false;
                }
                match *arena.node(sym) {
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
                arena.symbols(trips, &mut extents);
            }
        }
        let mut exponents = Vec::new();
        for node in arena.nodes() {
            if let Node::Op(Op::Shl | Op::Shr, _, by) = *node {
                arena.symbols(by, &mut exponents);
            }
        }
        Sizes { extents: extents.into_iter().collect(), dividends: dividends.into_iter().collect(), exponents }
    }

    pub fn is_extent(&self, symbol: Sym) -> bool {
        self.extents.contains(&symbol)
    }

    pub fn value(&self, arena: &Arena, symbol: Sym, scenario: Scenario) -> i64 {
        // Different sizes get different values, so that no two are equal by accident.
        let own = (symbol.index() % 13) as i64;
        let value = match scenario {
            _ if self.exponents.contains(&symbol) => {
                [11, 8, 5, i64::from(self.is_extent(symbol)) * 11][scenario as usize]
            }
            Scenario::UnitStrides if !self.is_extent(symbol) => 1,
            Scenario::Round | Scenario::UnitStrides => 1024 * (own + 2),
            Scenario::Odd => 2049 + 4 * own,
            Scenario::Narrow => 33 + 2 * own,
        };
        let (low, high) = arena.bounds(symbol);
        (value + if self.dividends.contains(&symbol) && self.is_extent(symbol) { 1 << 28 } else { 0 }).clamp(low, high)
    }
}

/// The sizes that stand by themselves on one side of a comparison: `n`, but not `step`, in `i * step < n`.
fn bounds_in(arena: &Arena, gap: Sym, extents: &mut Vec<Sym>) {
    for (term, _) in arena.terms(gap).1 {
        if !arena.has(term, Deps::INDEX) {
            arena.symbols(term, extents);
        } else if let Node::Select(_, yes, no) = *arena.node(term) {
            // `last ? n : start + share` bounds a loop by either arm.
            let arms = [yes, no].into_iter().flat_map(|arm| arena.terms(arm).1);
            arms.filter(|arm| !arena.has(arm.0, Deps::INDEX)).for_each(|arm| arena.symbols(arm.0, extents));
        }
    }
}

/// Values of some block indices and loop counters.
pub(super) type Point = Vec<(Sym, i64)>;

/// Every combination of values where there are at most `most`; otherwise `samples` of them, and `false`.
pub(super) fn points(arena: &Arena, indices: &[Sym], most: i64, samples: i64) -> (Vec<Point>, bool) {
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
pub(super) fn mix(mut value: u64) -> u64 {
    value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

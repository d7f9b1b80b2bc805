//! Chooses values for the sizes that a launch leaves open.
//!
//! They are powers of two, large enough to fill a GPU. Only the degrees of the counts decide them, so two versions of one
//! kernel get the same: 16,777,216 for the length of a vector, and 4,096 for the side of a matrix.

use warplens_ir::{Axis, Name};

use super::growth::Growth;
use crate::assumed;
use crate::eval::Evaluator;
use crate::sym::{Deps, Node, Op, Sym, Var};
use crate::trace::Trace;

pub(super) struct Assumed {
    pub values: Vec<(Sym, i64)>,
    /// How the blocks along each axis grow with the sizes.
    pub blocks: [Growth; 3],
    /// Those that the time depends on, by name.
    pub listed: Vec<(Name, i64)>,
}

/// A side of the grid.
struct Side {
    /// The launch does not show how it is computed.
    is_open: bool,
    /// For an open side: a guard such as `blockIdx.x * 16 + threadIdx.x < n`, as the 16 and the `n`.
    bound: Option<(Sym, Sym)>,
    is_used: bool,
}

/// `unit_strides` are the sizes that are taken to be 1.
pub(super) fn assume(eval: &mut Evaluator, unit_strides: &[Sym]) -> Assumed {
    let (grid, mut symbols) = (eval.trace.grid, eval.values.sizes.used().to_vec());
    let conditions = block_conditions(eval.trace);
    let mut sides = Axis::ALL.map(|axis| side(eval.trace, axis, &conditions));
    // One value may give two sides, as in `dim3(n, n)`.
    for (axis, other) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
        if grid[axis] == grid[other] && sides[other].is_used && !sides[axis].is_used {
            (sides[axis].is_used, sides[axis].bound) = (true, sides[other].bound);
        }
    }
    let arena = &mut eval.trace.arena;
    let mut wide = Vec::new();
    for &gap in &conditions {
        let bound = arena.partition(gap, Deps::INDEX).1;
        arena.symbols(bound, &mut wide);
    }
    wide.extend(symbols.iter().filter(|&&symbol| eval.values.sizes.is_dealt_out(symbol)));
    grid.iter().for_each(|&side| arena.symbols(side, &mut wide));
    symbols.extend(&wide);
    wide.retain(|symbol| !grid.contains(symbol));
    let (trace, arena) = (&*eval.trace, &eval.trace.arena);
    trace.loops.iter().for_each(|repeat| arena.symbols(repeat.condition, &mut symbols));
    symbols.sort_unstable();
    symbols.dedup();
    let extent = |axis: usize| sides[axis].bound.map_or(grid[axis], |bound| bound.1);
    let blocks = [0, 1, 2].map(|axis| Growth::of(arena, extent(axis)).unwrap_or(Growth::constant(1.0)));
    if symbols.is_empty() {
        return Assumed { values: Vec::new(), blocks, listed: Vec::new() };
    }

    let [wide_bits, narrow_bits] = exponents(trace, &blocks, &wide);
    let sizes = &eval.values.sizes;
    let value = |&symbol: &Sym| {
        let bits = match (wide.contains(&symbol), sizes.is_extent(symbol)) {
            _ if unit_strides.contains(&symbol) => 0,
            (true, _) => wide_bits,
            // A pitch is at least as long as its row.
            (false, false) if wide_bits < assumed::ELEMENT_BITS => wide_bits.max(narrow_bits),
            (false, _) => narrow_bits,
        };
        (symbol, sizes.allowed(arena, symbol, 1 << bits))
    };
    let mut values: Vec<(Sym, i64)> = symbols.iter().map(value).collect();

    let unbounded = sides.iter().filter(|side| side.is_open && side.is_used && side.bound.is_none()).count() as u32;
    for (axis, side) in sides.iter().enumerate().filter(|pair| pair.1.is_open) {
        let count = match side.bound {
            Some((slope, bound)) => {
                eval.values.pin(&values);
                let [slope, bound] = [slope, bound].map(|part| eval.value(part).at(0).clamp(1, 1 << 40));
                (bound + slope - 1) / slope
            }
            None if side.is_used => 1 << (assumed::BLOCK_BITS / unbounded),
            None => 1,
        };
        let (low, high) = eval.trace.arena.bounds(grid[axis]);
        values.iter_mut().filter(|pair| pair.0 == grid[axis]).for_each(|pair| pair.1 = count.clamp(low, high));
    }

    let (arena, sizes) = (&eval.trace.arena, &eval.values.sizes);
    let is_derived =
        |symbol: Sym| (0..3).any(|axis| grid[axis] == symbol && (!sides[axis].is_used || sides[axis].bound.is_some()));
    let matters = |&&(symbol, _): &&(Sym, i64)| {
        (sizes.is_extent(symbol) || unit_strides.contains(&symbol)) && !is_derived(symbol)
    };
    let named = |&(symbol, value): &(Sym, i64)| (arena.show(symbol).map_or("a size".into(), Name::from), value);
    let mut listed: Vec<(Name, i64)> = values.iter().filter(matters).map(named).collect();
    listed.dedup();
    Assumed { values, blocks, listed }
}

/// The `gap` of each `gap < 0` that a block index is tested by.
fn block_conditions(trace: &Trace) -> Vec<Sym> {
    let mut gaps = Vec::new();
    for condition in trace.accesses().flat_map(|(_, event, _)| event.context.conditions()) {
        if let &Node::Negative(gap) = trace.arena.node(condition)
            && trace.arena.has(gap, Deps::BLOCK)
            && gaps.len() < 32
            && !gaps.contains(&gap)
        {
            gaps.push(gap);
        }
    }
    gaps
}

fn side(trace: &mut Trace, axis: Axis, conditions: &[Sym]) -> Side {
    let (side, arena) = (trace.grid[axis as usize], &mut trace.arena);
    let (is_open, index) = (arena.is_symbol(side), arena.find(Var::Block(axis)));
    let bound = |&gap: &Sym| {
        let (moving, fixed) = arena.partition(gap, Deps::INDEX);
        let slope = arena.linear_in(moving, index?).filter(|_| !arena.has(gap, Deps::COUNTER))?.0;
        let bound = arena.scale(fixed, -1);
        let grows = Growth::of(arena, bound).is_some_and(|growth| growth.symbols().count() > 0);
        let is_alone = arena.deps(gap).only(Deps::BLOCK) == Deps::block(axis) && !arena.mentions(gap, side);
        (arena.as_int(slope)? > 0 && grows && is_alone).then_some((slope, bound))
    };
    let bound = if is_open { conditions.iter().find_map(bound) } else { None };
    // A kernel that reads no block index is taken to run one block.
    Side { is_open, bound, is_used: index.is_some() }
}

/// The logarithms of the sizes that the grid grows with, and of the others.
fn exponents(trace: &Trace, blocks: &[Growth; 3], wide: &[Sym]) -> [u32; 2] {
    let degrees = |growth: &Growth| {
        let is_narrow = |symbol: Sym| !wide.contains(&symbol) && !trace.grid.contains(&symbol);
        [growth.degree_in(|symbol| wide.contains(&symbol)), growth.degree_in(is_narrow)]
            .map(|degree| degree.max(0) as u32)
    };
    let add = |a: [u32; 2], b: [u32; 2]| [a[0] + b[0], a[1] + b[1]];
    // A loop up to `min(start + 16, n)` is over one tile, and does not grow with `n`.
    let is_tile = |trips: Sym| {
        let (arena, mut found) = (&trace.arena, false);
        arena.walk(trips, |part| {
            found |= matches!(*arena.node(part), Node::Op(Op::Min, a, b) if !arena.has(a, Deps::FREE) || !arena.has(b, Deps::FREE));
            !found
        });
        found
    };
    let of_trips = |trips: Sym| Some(degrees(&Growth::of(&trace.arena, trips).filter(|_| !is_tile(trips))?));
    let loops: Vec<[u32; 2]> =
        trace.loops.iter().map(|repeat| repeat.trips.and_then(of_trips).unwrap_or_default()).collect();
    let (blocks, mut deepest, mut arrays) = (blocks.each_ref().map(degrees), 1, Vec::new());
    for (_, event, access) in trace.accesses() {
        let (nest, deps) = (event.context.loops.iter().map(|&id| loops[id as usize]), trace.arena.deps(access.offset));
        deepest = deepest.max(nest.clone().map(|degrees| degrees[1]).sum());
        let moving = nest.enumerate().filter(|(depth, _)| deps.any(Deps::counter(*depth))).map(|pair| pair.1);
        let axes = Axis::ALL.into_iter().filter(|&axis| deps.any(Deps::block(axis))).map(|axis| blocks[axis as usize]);
        arrays.push(moving.chain(axes).fold([0; 2], add));
    }
    let narrow = (assumed::ITERATION_BITS / deepest).clamp(2, assumed::SIZE.ilog2());
    let by_threads = assumed::ELEMENT_BITS / blocks.iter().map(|degrees| degrees[0]).sum::<u32>().max(1);
    let by_arrays =
        arrays.iter().filter_map(|own| assumed::ARRAY_BITS.saturating_sub(own[1] * narrow).checked_div(own[0]));
    [by_arrays.fold(by_threads, u32::min).max(4), narrow]
}

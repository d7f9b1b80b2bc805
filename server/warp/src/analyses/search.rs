//! Searches for witnesses: values of the unknowns, a block and iterations at which some thread gets to an event.
//!
//! An unknown takes only values within its proven bounds, which hold what the host checks. The searches are local and
//! count their steps. One that fails finds no fault, so none can invent one.

use warplens_ir::{Axis, Builtin, Scope};

use crate::defects::{Actor, ChosenSizes};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::{BlockSource, Space};
use crate::sym::{Deps, Node, Op, Sym, Tag, Var};
use crate::trace::{Context, Event, EventKind, Guard, Origin};

/// The changes of one unknown that [`satisfy`] makes, and the unknowns of one condition that it tries.
const MAX_MOVES: usize = 6;
const MAX_UNKNOWNS: usize = 6;

/// The sizes and the opaque values that these rest on, without looking inside the latter.
pub(super) fn unknowns(eval: &Evaluator, roots: impl IntoIterator<Item = Sym>) -> Vec<Sym> {
    let (arena, mut found) = (&eval.trace.arena, Vec::new());
    for root in roots {
        arena.walk(root, |sym| {
            let is_unknown = matches!(arena.node(sym), Node::Var(Var::Size(_)) | Node::Opaque(..));
            if is_unknown && !found.contains(&sym) {
                found.push(sym);
            }
            !is_unknown && arena.has(sym, Deps::FREE)
        });
    }
    found
}

/// Whether the caller or the data may give an unknown any value, the same in all threads of a block.
pub(super) fn is_open(eval: &Evaluator, unknown: Sym) -> bool {
    let arena = &eval.trace.arena;
    let is_input = matches!(arena.node(unknown), Node::Var(Var::Size(_)) | Node::Opaque(Tag::Load(_), _));
    is_input && !arena.has(unknown, Deps::THREAD) && eval.trace.is_free(unknown)
        || eval.trace.hazards.votes.contains(&unknown)
}

/// Whether a value rests on no unknown but those that the witness at hand gives.
pub(super) fn is_settled(eval: &Evaluator, value: Sym) -> bool {
    !eval.trace.arena.has(value, Deps::FREE)
        || !eval.trace.arena.has(value, Deps::POINTER)
            && unknowns(eval, [value]).into_iter().all(|unknown| eval.values.is_pinned(unknown))
}

/// Whether passing a guard with made-up sizes shows that real runs pass it too. `if (i < n)` over the whole grid
/// does; `if (threadIdx.x < n)` does not, since `n` may be just what keeps the access inside.
pub(super) fn is_passable(eval: &Evaluator, guard: &Guard, given: &[Sym]) -> bool {
    let (arena, condition) = (&eval.trace.arena, guard.condition);
    let (mut symbols, mut indices) = (Vec::new(), Vec::new());
    arena.symbols(condition, &mut symbols);
    arena.indices(condition, &mut indices);
    let own_counter = match guard.origin {
        Origin::Loop(id) => Some(eval.trace.loops[id as usize].counter),
        _ => None,
    };
    let sweeps = indices.iter().any(|&index| arena.bounds(index).1 > 1 << 15 && Some(index) != own_counter);
    let is_bound = matches!(arena.node(condition), Node::Negative(_));
    let enters_loop = own_counter.is_some() && !arena.has(condition, Deps::THREAD);
    !arena.has(condition, Deps::OPAQUE)
        && (symbols.iter().all(|symbol| given.contains(symbol)) || is_bound && (sweeps || enters_loop))
}

/// An event without the guards of the loops whose length the caller or the data gives to the whole block. Such a loop
/// may be taken to run, whatever formula its bound is, unless that holds one of the sizes `given`.
pub(super) fn once_entered(eval: &Evaluator, event: &Event, given: &[Sym]) -> Event {
    let arena = &eval.trace.arena;
    let may_run = |guard: &Guard| {
        let condition = guard.condition;
        if !matches!(guard.origin, Origin::Loop(_))
            || arena.has(condition, Deps::THREAD)
            || !arena.has(condition, Deps::FREE)
        {
            return false;
        }
        let mut picks_blocks = false;
        arena.walk(condition, |sym| {
            picks_blocks |= matches!(arena.node(sym), Node::Var(Var::Block(_)));
            !matches!(arena.node(sym), Node::Opaque(..))
        });
        !picks_blocks
            && unknowns(eval, [condition]).iter().all(|unknown| is_open(eval, *unknown) && !given.contains(unknown))
    };
    if !event.context.guards.iter().any(may_run) {
        return event.clone();
    }
    let guards = event.context.guards.iter().filter(|guard| !may_run(guard)).copied().collect();
    Event { context: Context { guards, ..Context::clone(&event.context) }.into(), ..event.clone() }
}

/// How many of the conditions, from the first on, hold together in some thread.
fn holding(eval: &mut Evaluator, conditions: &[Sym]) -> usize {
    let mut masks = eval.masks([]);
    let holds = |&&condition: &&Sym| {
        eval.values.restrict(&eval.trace.arena, condition, &mut masks);
        masks.iter().any(|&mask| mask != 0)
    };
    conditions.iter().take_while(holds).count()
}

/// Values of the unknowns under which some thread passes all the conditions at a point. They are left pinned.
///
/// It starts from the usual made-up sizes, and repairs the first condition that fails by changing one unknown. A larger
/// size is tried first, since that lets the most threads through.
pub(super) fn satisfy(eval: &mut Evaluator, conditions: &[Sym], point: &[(Sym, i64)]) -> Option<Point> {
    let all = unknowns(eval, conditions.iter().copied());
    if !all.iter().all(|&unknown| is_open(eval, unknown)) {
        return None;
    }
    let usual = |unknown: Sym| (unknown, eval.values.sizes.value(&eval.trace.arena, unknown, Scenario::Round));
    let mut sizes: Point = all.into_iter().map(usual).collect();
    eval.values.set(Scenario::Round, point);
    for _ in 0..MAX_MOVES {
        eval.values.pin(&sizes);
        let held = holding(eval, conditions);
        let Some(&failing) = conditions.get(held) else { return Some(sizes) };
        let moves = repairs(eval, failing, &sizes);
        sizes = moves.into_iter().find(|moved| {
            eval.values.pin(moved);
            holding(eval, conditions) > held
        })?;
    }
    None
}

/// The choices that differ from `sizes` in one unknown of a condition, and may make it hold.
fn repairs(eval: &mut Evaluator, condition: Sym, sizes: &Point) -> Vec<Point> {
    let (gap, is_bound) = match *eval.trace.arena.node(condition) {
        Node::Negative(gap) => (eval.value(gap).at(0).saturating_add(1), true),
        Node::Zero(gap) => (eval.value(gap).at(0), false),
        _ => (0, false),
    };
    let own = unknowns(eval, [condition]);
    let growths = [16, 4096].map(|factor| (factor, 0)).into_iter().filter(|_| is_bound);
    let lines = growths.chain([(1, gap.saturating_neg()), (1, gap), (0, 1), (0, 0)]);
    let mut found = Vec::new();
    for (factor, shift) in lines {
        for at in (0..sizes.len()).filter(|&at| own.contains(&sizes[at].0)).take(MAX_UNKNOWNS) {
            let (low, high) = eval.trace.arena.bounds(sizes[at].0);
            let value = sizes[at].1.saturating_mul(factor).saturating_add(shift);
            if (low.max(0)..=high.min(i32::MAX.into())).contains(&value) && value != sizes[at].1 {
                let mut moved = sizes.clone();
                moved[at].1 = value;
                found.push(moved);
            }
        }
    }
    found
}

/// How several unknown sizes compare in a witness. The program may rely on any one of these.
#[derive(Clone, Copy)]
pub(super) enum Order {
    Equal,
    Rising,
    Falling,
}

/// Sizes that leave a last block, and its last warp, partly filled. They are multiples of 8, which any vector divides.
/// There are none unless the caller is free to choose them all.
pub(super) fn ragged(eval: &Evaluator, unknowns: &[Sym], order: Order) -> Option<Point> {
    let arena = &eval.trace.arena;
    let choose = |(at, &unknown): (usize, &Sym)| {
        let rank = match order {
            Order::Equal => 0,
            Order::Rising => at,
            Order::Falling => unknowns.len() - 1 - at,
        };
        let value =
            if eval.values.sizes.is_exponent(unknown) { Scenario::Round.exponent() } else { 4104 + 1024 * rank as i64 };
        let (low, high) = arena.bounds(unknown);
        let is_size = matches!(arena.node(unknown), Node::Var(Var::Size(_))) && eval.trace.is_free(unknown);
        is_size.then(|| (unknown, value.clamp(low, high)))
    };
    unknowns.iter().enumerate().map(choose).collect()
}

/// Whether a side of the grid is a size divided by the block's share of it, so that it has as many blocks as it needs.
pub(super) fn is_divided(eval: &Evaluator, side: Sym) -> bool {
    let (arena, mut divides) = (&eval.trace.arena, false);
    arena.walk(side, |sym| {
        divides |= matches!(arena.node(sym), Node::Op(Op::Div | Op::Floor, ..) | Node::Opaque(Tag::Function(_), _));
        !divides
    });
    divides
}

/// Whether some offset multiplies an index by this size, which is then the length of a row and not of an array.
pub(super) fn is_stride(eval: &Evaluator, size: Sym) -> bool {
    let arena = &eval.trace.arena;
    let mut terms = eval.trace.accesses().flat_map(|found| arena.terms(found.2.offset).1);
    terms.any(|(term, _)| arena.has(term, Deps::INDEX) && arena.factors(term).contains(&size))
}

/// The last value of a block index or a counter, if the witness at hand settles it.
pub(super) fn last_value(eval: &mut Evaluator, index: Sym) -> Option<i64> {
    let count = match *eval.trace.arena.node(index) {
        Node::Var(Var::Block(axis)) => eval.trace.grid[axis as usize],
        _ => eval.trace.loops.iter().find(|repeat| repeat.counter == index && repeat.early_exit == Sym::FALSE)?.trips?,
    };
    let counts = is_settled(eval, count).then(|| eval.value(count))?;
    let most =
        counts.range().map_or_else(|| (0..eval.threads()).map(|at| counts.at(at)).max().unwrap_or(0), |range| range.1);
    Some(most.saturating_sub(1).min(eval.trace.arena.bounds(index).1).max(0))
}

/// The points at which the indices are as large as the conditions let them be: the blocks first, or the counters first.
/// `indices` has the blocks, and then the counters from the outermost on. Each evaluation takes one of `steps`.
pub(super) fn farthest(eval: &mut Evaluator, conditions: &[Sym], indices: &[Sym], steps: &mut i64) -> Vec<Point> {
    let blocks = indices.iter().filter(|&&index| eval.trace.arena.has(index, Deps::BLOCK)).count();
    let orders = if (1..indices.len()).contains(&blocks) { vec![0, blocks] } else { vec![0] };
    let mut found = Vec::new();
    for first in orders {
        let mut point = Point::new();
        for &index in indices[first..].iter().chain(&indices[..first]) {
            eval.values.set(Scenario::Round, &point);
            let Some(last) = last_value(eval, index) else { continue };
            let mut is_reached = |value: i64| {
                *steps -= 1;
                eval.values.set(Scenario::Round, &[&point[..], &[(index, value)]].concat());
                *steps > 0 && holding(eval, conditions) == conditions.len()
            };
            // Nearly always the last value is reached, or the one before it.
            let near = [last, last - 1].into_iter().find(|&value| value >= 0 && is_reached(value));
            let (mut reached, mut beyond) = near.map_or((0, last - 1), |value| (value, value));
            while beyond - reached > 1 {
                let middle = reached.midpoint(beyond);
                if is_reached(middle) { reached = middle } else { beyond = middle }
            }
            point.push((index, reached));
        }
        found.push(point);
    }
    found
}

/// The block indices and the counters of an event that these values use, in the order that [`farthest`] takes.
pub(super) fn indices_of(eval: &Evaluator, event: &Event, values: impl IntoIterator<Item = Sym>) -> Vec<Sym> {
    let (arena, mut used) = (&eval.trace.arena, Vec::new());
    values.into_iter().for_each(|value| arena.indices(value, &mut used));
    let blocks = Axis::ALL.into_iter().filter_map(|axis| arena.find(Var::Block(axis)));
    let counters = event.context.loops.iter().map(|&id| eval.trace.loops[id as usize].counter);
    blocks.chain(counters).filter(|index| used.contains(index)).collect()
}

/// The warps that a witness may use. Of a guessed block that is the first alone, unless the kernel is written for more:
/// it has launch bounds, numbers its warps, or waits for a block of whatever size.
pub(super) fn sure_warps(eval: &Evaluator) -> Vec<usize> {
    let (trace, width) = (&*eval.trace, eval.warp_size());
    let warps = eval.threads().div_ceil(width);
    let joins = |scope| trace.events.iter().any(|event| matches!(event.kind, EventKind::Barrier(own) if own == scope));
    let has_all = match trace.block.source {
        BlockSource::Launch | BlockSource::Annotation => true,
        // The length of an array shows the block's, unless warps are all that the kernel ever joins.
        BlockSource::Inferred => trace.block.dims[1] > 1 || !joins(Scope::Warp) || joins(Scope::Block),
        BlockSource::Assumed | BlockSource::LaunchBounds => false,
    };
    if has_all || warps == 1 {
        return (0..warps).collect();
    }
    let (arena, x) = (&trace.arena, trace.arena.find(Var::Thread(Axis::X)));
    let shared = || trace.accesses().map(|found| found.2).filter(|access| trace.buffer(access).space == Space::Shared);
    let numbers_warps = shared().flat_map(|access| arena.terms(access.offset).1).any(|(term, _)| {
        matches!(*arena.node(term), Node::Op(Op::Floor, of, by) if Some(of) == x && arena.as_int(by) == Some(width as i64))
    });
    let takes_any_size = joins(Scope::Block) && trace.builtins.contains(&Builtin::BlockDim(Axis::X));
    let all_fit =
        || shared().all(|access| trace.size_of(access).is_none_or(|size| arena.bounds(access.offset).1 < size));
    match trace.block.source == BlockSource::LaunchBounds || numbers_warps || takes_any_size {
        true if takes_any_size && warps > 2 && all_fit() => vec![0, 1, warps - 1],
        true => vec![0, 1],
        false => vec![0],
    }
}

pub(super) fn actor(eval: &Evaluator, event: &Event, thread: usize, point: &[(Sym, i64)]) -> Actor {
    let coordinate = |axis| {
        let index = eval.trace.arena.find(Var::Block(axis));
        point.iter().find(|pair| Some(pair.0) == index).map_or(0, |pair| pair.1)
    };
    Actor {
        span: event.span,
        calls: event.context.calls.clone(),
        thread: thread as u32,
        block: Axis::ALL.map(coordinate),
    }
}

pub(super) fn named(eval: &Evaluator, sizes: &[(Sym, i64)]) -> ChosenSizes {
    sizes.iter().filter_map(|&(size, value)| Some((eval.trace.arena.name(size)?.clone(), value))).collect()
}

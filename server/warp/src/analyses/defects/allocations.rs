//! Finds a thread that leaves an array in global memory.
//!
//! The end of the array is known from its allocation, or else from the count that the grid is rounded up from. A witness
//! chooses only the sizes that give that end, and the fault must show however they compare with one another.

use warplens_ir::Axis;

use crate::analyses::search::{self, Order, is_settled};
use crate::defects::{GlobalOverrun, Limit};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::Space;
use crate::sym::{Deps, Node, Op, Sym, Var};
use crate::trace::{AccessEvent, Event, Guard};

/// The evaluations of a block that one kernel's searches may make.
const MAX_STEPS: i64 = 300;

pub(super) fn overruns(eval: &mut Evaluator) -> Vec<GlobalOverrun> {
    let (mut found, mut steps, mut seen) = (Vec::<(u32, GlobalOverrun)>::new(), MAX_STEPS, Vec::new());
    if eval.trace.block.is_guess() || eval.trace.hazards.checks_index {
        return Vec::new();
    }
    let edges: Vec<Edge> = Axis::ALL.into_iter().filter_map(|axis| edge(eval, axis)).collect();
    if edges.is_empty() && eval.trace.hazards.allocations.is_empty() {
        return Vec::new();
    }
    for at in 0..eval.trace.events.len() {
        let is_candidate = |access: &AccessEvent| {
            eval.trace.buffer(access).space == Space::Global
                && !access.guessed_size
                && !eval.trace.arena.has(access.offset, Deps::OPAQUE)
                && found.iter().all(|known| known.0 != access.buffer)
        };
        if steps <= 0 || !eval.trace.events[at].access().is_some_and(is_candidate) {
            continue;
        }
        let event = eval.trace.events[at].clone();
        let Some(access) = event.access() else { continue };
        let key = (access.buffer, access.offset, std::sync::Arc::as_ptr(&event.context));
        if seen.contains(&key) {
            continue;
        }
        seen.push(key);
        steps -= 1;
        let bytes = eval.trace.hazards.allocations.iter().find(|pair| pair.0 == access.buffer).map(|pair| pair.1);
        let past_count = edges.iter().find_map(|edge| past_count(eval, &event, access, edge));
        let overrun = match bytes {
            // An allocation that is padded for the last block excuses its threads.
            Some(bytes) => past_allocation(eval, &event, access, bytes, &mut steps).map(|overrun| match past_count {
                Some(GlobalOverrun { count, loose_guard, .. }) => GlobalOverrun { count, loose_guard, ..overrun },
                None => overrun,
            }),
            None => past_count,
        };
        found.extend(overrun.map(|overrun| (access.buffer, overrun)));
    }
    found.into_iter().map(|pair| pair.1).collect()
}

fn past_allocation(
    eval: &mut Evaluator,
    event: &Event,
    access: &AccessEvent,
    bytes: Sym,
    steps: &mut i64,
) -> Option<GlobalOverrun> {
    if stays_inside(eval, event, access, bytes) {
        return None;
    }
    let given = search::unknowns(eval, [bytes]);
    let event = &search::once_entered(eval, event, &given);
    let orders = if given.len() > 1 { &[Order::Equal, Order::Rising, Order::Falling][..] } else { &[Order::Equal] };
    let mut overrun = None;
    for &order in orders {
        let sizes = search::ragged(eval, &given, order)?;
        eval.values.pin(&sizes);
        let indices = search::indices_of(eval, event, event.context.conditions().chain([access.offset]));
        let has_grid = |&index: &Sym| match *eval.trace.arena.node(index) {
            Node::Var(Var::Block(axis)) => is_settled(eval, eval.trace.grid[axis as usize]),
            _ => true,
        };
        let moving = eval.trace.arena.deps(access.offset);
        let is_clear = |guard: &Guard| is_settled(eval, guard.condition) || is_unrelated(eval, guard, moving);
        if !is_settled(eval, access.offset) || !event.context.guards.iter().all(is_clear) {
            return None;
        }
        // A grid that is not known may be one block.
        let indices: Vec<Sym> = indices.into_iter().filter(has_grid).collect();
        let (conditions, size): (Vec<Sym>, _) = (event.context.conditions().collect(), access.size() as i64);
        let mut points = search::farthest(eval, &conditions, &indices, steps);
        points.push(Point::new());
        let limit = Some(eval.value(bytes).at(0)).filter(|&limit| limit > 0)?;
        overrun = Some(points.iter().find_map(|point| {
            eval.values.set(Scenario::Round, point);
            let (masks, offsets) = (eval.masks(conditions.iter().copied()), eval.value(access.offset));
            let thread = eval.active(&masks).find(|&thread| !(0..=limit - size).contains(&offsets.at(thread)))?;
            Some(GlobalOverrun {
                array: eval.trace.name_of(access),
                access: search::actor(eval, event, thread, point),
                kind: access.kind,
                element: offsets.at(thread).div_euclid(size),
                limit: Limit::Allocation(limit / size),
                sizes: search::named(eval, &sizes),
                count: None,
                loose_guard: None,
            })
        })?);
    }
    overrun
}

/// A proof from the bounds alone, or from one guard: `4 * i + 4 <= 4 * n` follows from `i - n < 0`.
fn stays_inside(eval: &mut Evaluator, event: &Event, access: &AccessEvent, bytes: Sym) -> bool {
    let (arena, size) = (&mut eval.trace.arena, access.size() as i64);
    let excess = arena.sub(access.offset, bytes);
    arena.is_natural(access.offset)
        && (arena.bounds(excess).1 <= -size
            || event.context.conditions().any(|condition| {
                let Node::Negative(gap) = *arena.node(condition) else { return false };
                let rest = arena.add_scaled(excess, gap, -size);
                arena.bounds(rest).1 <= 0
            }))
}

/// Whether a guard on other sizes cannot be what keeps an index inside: it tests none of the thread and block indices
/// in `moving`. A loop that it bounds is run for one iteration.
fn is_unrelated(eval: &Evaluator, guard: &Guard, moving: Deps) -> bool {
    let (arena, condition) = (&eval.trace.arena, guard.condition);
    let mut indices = Axis::ALL.into_iter().flat_map(|axis| [Deps::thread(axis), Deps::block(axis)]);
    let is_loop = matches!(guard.origin, crate::trace::Origin::Loop(_));
    !arena.has(condition, Deps::OPAQUE)
        && !eval.trace.has_constant(condition)
        && (is_loop || !arena.has(condition, Deps::COUNTER))
        && !indices.any(|index| moving.any(index) && arena.has(condition, index))
}

/// An axis along which the grid is rounded up from a count, with a witness in which the last block is partly filled.
struct Edge {
    axis: Axis,
    /// `threadIdx` and `blockIdx`.
    indices: [Sym; 2],
    count: Sym,
    /// The grid may as well be meant for one element more.
    may_cover_next: bool,
    sizes: Point,
}

fn edge(eval: &mut Evaluator, axis: Axis) -> Option<Edge> {
    let (arena, side) = (&mut eval.trace.arena, eval.trace.grid[axis as usize]);
    let indices = [arena.find(Var::Thread(axis))?, arena.find(Var::Block(axis))?];
    let threads = i64::from(eval.trace.block.dims[axis as usize]);
    // `(n + 255) / 256`, `(n - 1) / 256 + 1` or `n / 256 + 1`.
    let (added, terms) = arena.terms(side);
    let [(quotient, 1)] = terms[..] else { return None };
    let Node::Op(Op::Floor | Op::Div, dividend, by) = *arena.node(quotient) else { return None };
    let (shift, parts) = arena.terms(dividend);
    if arena.as_int(by) != Some(threads) || ![(0, threads - 1), (1, -1), (1, 0)].contains(&(added, shift)) {
        return None;
    }
    let count = arena.sum(0, parts);
    let next = arena.add_int(count, 1);
    let may_cover_next = shift == 0 || eval.trace.hazards.counts.contains(&next);
    let mut sizes = search::ragged(eval, &search::unknowns(eval, [count]), Order::Equal)?;
    // A narrow block, too, must be left partly filled.
    sizes.iter_mut().filter(|size| size.1 > 1024 && size.1 % threads == 0).for_each(|size| size.1 -= 1);
    Some(Edge { axis, indices, count, may_cover_next, sizes })
}

/// Whether the thread whose index in the grid equals the count gets to an access at that index.
fn past_count(eval: &mut Evaluator, event: &Event, access: &AccessEvent, edge: &Edge) -> Option<GlobalOverrun> {
    let ([thread, block], threads) = (edge.indices, i64::from(eval.trace.block.dims[edge.axis as usize]));
    let arena = &mut eval.trace.arena;
    let index = arena.add_scaled(thread, block, threads);
    let gap = arena.sub(index, edge.count);
    let (exact, loose) = (arena.negative(gap), arena.add_int(gap, -1));
    let loose = arena.negative(loose);
    if event.context.conditions().any(|condition| condition == exact) {
        return None;
    }
    let loose_guard = event.context.guards.iter().find(|guard| guard.condition == loose).map(|guard| guard.span);
    let (step, block_step) = (arena.linear_in(access.offset, thread)?.0, arena.linear_in(access.offset, block)?.0);
    let is_at_index = step != Sym::ZERO && arena.scale(step, threads) == block_step && arena.is_natural(access.offset);
    // With no guard, the arrays may be padded or the sizes round, unless the kernel is given the count for nothing else.
    let is_meant = match loose_guard {
        Some(_) => !edge.may_cover_next,
        None => eval.trace.hazards.counts.contains(&edge.count) && !search::is_stride(eval, edge.count),
    };
    if !is_at_index || !is_meant {
        return None;
    }
    let event = &search::once_entered(eval, event, &search::unknowns(eval, [edge.count]));
    eval.values.pin(&edge.sizes);
    let moving = Deps::thread(edge.axis) | Deps::block(edge.axis);
    let is_clear = |guard: &Guard| is_settled(eval, guard.condition) || is_unrelated(eval, guard, moving);
    // Any other size in the offset may be a pitch, which leaves room after each row.
    if !is_settled(eval, access.offset) || !event.context.guards.iter().all(is_clear) {
        return None;
    }
    let count = eval.value(edge.count).at(0);
    let point = [(block, count / threads)];
    eval.values.set(Scenario::Round, &point);
    let (masks, indices) = (eval.masks(event.context.conditions()), eval.value(index));
    let thread = eval.active(&masks).find(|&thread| indices.at(thread) == count).filter(|_| count % threads > 0)?;
    Some(GlobalOverrun {
        array: eval.trace.name_of(access),
        access: search::actor(eval, event, thread, &point),
        kind: access.kind,
        element: eval.value(access.offset).at(thread).div_euclid(access.size() as i64),
        limit: Limit::Count(count),
        sizes: search::named(eval, &edge.sizes),
        count: eval.trace.arena.show(edge.count),
        loose_guard,
    })
}

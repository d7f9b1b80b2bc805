//! Finds an index into global memory that does not fit in its 32 bits.

use warplens_ir::Axis;

use crate::analyses::search::{self, is_settled};
use crate::defects::{IndexOverflow, Overflow};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario};
use crate::facts::Space;
use crate::hazards::NarrowIndex;
use crate::sym::{Deps, Node, Sym, Var};
use crate::trace::{AccessEvent, Event};

/// What a 64-bit size is taken to reach.
const WIDE: i64 = 1 << 33;
/// The evaluations of a block that one kernel's searches may make.
const MAX_STEPS: i64 = 200;

pub(super) fn overflows(eval: &mut Evaluator) -> Vec<IndexOverflow> {
    let (mut found, mut steps) = (Vec::<(usize, IndexOverflow)>::new(), MAX_STEPS);
    for at in 0..eval.trace.hazards.narrow_indices.len() {
        let (index, arena) = (eval.trace.hazards.narrow_indices[at].clone(), &eval.trace.arena);
        let has_known_grid = eval.trace.grid.iter().all(|&side| arena.as_int(side).is_some());
        let may_pass =
            !eval.trace.hazards.wide_sizes.is_empty() || has_known_grid && !arena.has(index.value, Deps::FREE);
        if !may_pass
            || steps <= 0
            || arena.bounds(index.value).1 <= largest(&index)
            || arena.has(index.value, Deps::OPAQUE)
        {
            continue;
        }
        let growing =
            arena.terms(index.value).1.into_iter().filter(|term| arena.has(term.0, Deps::BLOCK | Deps::COUNTER));
        let growing: Vec<Sym> = growing.map(|term| term.0).collect();
        let uses_it = |access: &AccessEvent| {
            let terms = arena.terms(access.offset).1;
            eval.trace.buffer(access).space == Space::Global
                && growing.iter().all(|&own| terms.iter().any(|term| term.0 == own))
        };
        let Some((first, event, _)) = eval.trace.accesses().find(|found| uses_it(found.2)) else { continue };
        if found.iter().any(|known| known.0 == first || known.1.product == index.product) {
            continue;
        }
        let event = event.clone();
        let Some(access) = event.access() else { continue };
        if let Some(cause) = overflow(eval, &index, &event, access, &mut steps) {
            let (array, calls) = (eval.trace.name_of(access), index.context.calls.clone());
            let overflow =
                IndexOverflow { product: index.product, calls, array, access: event.span, signed: index.signed, cause };
            found.push((first, overflow));
        }
    }
    found.into_iter().map(|pair| pair.1).collect()
}

fn largest(index: &NarrowIndex) -> i64 {
    if index.signed { i32::MAX.into() } else { u32::MAX.into() }
}

fn overflow(
    eval: &mut Evaluator,
    index: &NarrowIndex,
    event: &Event,
    access: &AccessEvent,
    steps: &mut i64,
) -> Option<Overflow> {
    let arena = &eval.trace.arena;
    let mut conditions: Vec<Sym> = index.context.conditions().chain(event.context.conditions()).collect();
    conditions
        .retain(|&condition| arena.has(condition, Deps::BLOCK | Deps::COUNTER) && !arena.has(condition, Deps::DATA));
    let indices = search::indices_of(eval, event, [index.value]);
    let sizes = wide_witness(eval, index, access, &conditions, &indices)?;
    eval.values.pin(&sizes);
    let moves = |condition: Sym| indices.iter().any(|&index| eval.trace.arena.mentions(condition, index));
    conditions.retain(|&condition| moves(condition));
    if !is_settled(eval, index.value) || !conditions.iter().all(|&condition| is_settled(eval, condition)) {
        return None;
    }
    let reached = search::farthest(eval, &conditions, &indices, steps).into_iter().find_map(|point| {
        eval.values.set(Scenario::Round, &point);
        let (masks, values, offsets) =
            (eval.masks(conditions.iter().copied()), eval.value(index.value), eval.value(access.offset));
        // A hash is meant to wrap, and is reduced before it serves as an index.
        let passes = |&thread: &usize| values.at(thread) > largest(index) && offsets.at(thread) >= values.at(thread);
        eval.active(&masks).filter(passes).map(|thread| values.at(thread)).max()
    })?;
    Some(match sizes.iter().find(|size| size.1 == WIDE) {
        None => Overflow::Reaches(reached),
        Some(_) if index.is_cut => Overflow::Cut,
        Some(size) => Overflow::WideCount(eval.trace.arena.name(size.0)?.clone()),
    })
}

/// Makes the 64-bit sizes large that bound the index or go into it, and gives the grid the blocks for that. With no such
/// size, nothing is chosen.
fn wide_witness(
    eval: &Evaluator,
    index: &NarrowIndex,
    access: &AccessEvent,
    conditions: &[Sym],
    indices: &[Sym],
) -> Option<Point> {
    let (arena, wide) = (&eval.trace.arena, &eval.trace.hazards.wide_sizes);
    let side = |&index: &Sym| match *arena.node(index) {
        Node::Var(Var::Block(axis)) => Some(eval.trace.grid[axis as usize]),
        _ => None,
    };
    let bounds =
        conditions.iter().copied().filter(|&condition| indices.iter().any(|&own| arena.mentions(condition, own)));
    let all = search::unknowns(eval, bounds.chain(indices.iter().filter_map(side)).chain([index.value]));
    // One side of a matrix is far shorter than the whole array.
    let is_flat = !arena.has(access.offset, Deps::block(Axis::Y) | Deps::block(Axis::Z));
    let is_count = |size: &Sym| wide.contains(size) && (index.is_cut || is_flat && !search::is_stride(eval, *size));
    if !all.iter().any(is_count) {
        return Some(Point::new());
    }
    let choose = |size: Sym| {
        let most = arena.bounds(size).1;
        let value = if is_count(&size) {
            WIDE
        } else if eval.trace.grid.contains(&size) {
            // A loop that strides by the grid is there to let the grid be small.
            if search::is_stride(eval, size) { 1 } else { i32::MAX.into() }
        } else if eval.trace.grid.iter().any(|&side| arena.mentions(side, size)) {
            crate::assumed::SIZE
        } else {
            1
        };
        search::is_open(eval, size).then_some((size, value.min(most)))
    };
    all.into_iter().map(choose).collect()
}

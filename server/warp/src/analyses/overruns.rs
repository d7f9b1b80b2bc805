//! Finds a thread that provably leaves a shared array.

use warplens_ir::Kernel;

use super::search::{is_passable, once_entered};
use crate::eval::Evaluator;
use crate::eval::scenario::{Point, Scenario, points};
use crate::facts::{Overrun, Space};
use crate::launch::LaunchShape;
use crate::sym::{Deps, Node, Op, Sym, Var};
use crate::trace::{AccessEvent, Event, EventKind};

/// The blocks along an axis that are tried, where a mask or a remainder of their index is in an offset.
const MAX_BLOCKS: i64 = 4096;

/// Under a guessed block, an overrun counts only if a block of one thread and one of a warp have it too.
pub(crate) fn overruns(eval: &mut Evaluator, kernel: &Kernel, shape: &LaunchShape) -> Vec<Overrun> {
    let (mut found, block) = (in_block(eval, kernel), eval.trace.block);
    for threads in [1, eval.trace.warp_size] {
        if block.is_guess() && !found.is_empty() {
            let side =
                |axis: usize| shape.block.as_ref().and_then(|sides| sides[axis].known()).map(|_| block.dims[axis]);
            let annotated_block = Some([side(0).unwrap_or(threads), side(1).unwrap_or(1), side(2).unwrap_or(1)]);
            let mut trace = crate::trace(kernel, &LaunchShape { annotated_block, ..shape.clone() }, eval.gpu);
            let again = in_block(&mut Evaluator::new(&mut trace, eval.gpu), kernel);
            found.retain(|overrun| again.iter().any(|other| other.span == overrun.span));
        }
    }
    found
}

fn in_block(eval: &mut Evaluator, kernel: &Kernel) -> Vec<Overrun> {
    // Any statement that was not understood may be a guard.
    let has_hidden_code = kernel.hidden_code().is_some();
    let mut found: Vec<Overrun> = Vec::new();
    for at in 0..eval.trace.events.len() {
        let event = eval.trace.events[at].clone();
        if has_hidden_code && matches!(event.kind, EventKind::Opaque { synchronizes: true }) || eval.budget < 0 {
            break;
        }
        if let Some(access) = event.access().filter(|access| eval.trace.buffer(access).space == Space::Shared)
            && !access.guessed_size
            && found.iter().all(|known| known.span != event.span)
        {
            // Where types are guesses, only an array of the accessed type has a known number of elements.
            let buffer = eval.trace.buffer(access);
            let declared = buffer.variable.filter(|_| !buffer.dynamic).map(|id| &kernel.program.variable(id).ty);
            let is_sure = !kernel.guessed_arguments || declared.is_some_and(|ty| *ty.element() == access.ty);
            found.extend(overrun(eval, &event, access).filter(|overrun| is_sure || overrun.byte < 0));
        }
    }
    found
}

fn overrun(eval: &mut Evaluator, event: &Event, access: &AccessEvent) -> Option<Overrun> {
    let buffer = eval.trace.buffer(access).clone();
    let guessed = eval.trace.block.is_guess();
    let arena = &mut eval.trace.arena;
    let size = if buffer.dynamic {
        eval.trace.dynamic_shared
    } else {
        buffer.size.map(|size| arena.int(size.min(1 << 50) as i64))
    };
    // A size that is only a name may be anything.
    let size = size.filter(|&size| !arena.has(size, Deps::OPAQUE));
    let (low, high) = arena.bounds(access.offset);
    let fits = size.is_none_or(|size| high + access.size() as i64 <= arena.bounds(size).0);
    if low >= 0 && fits || arena.has(access.offset, Deps::OPAQUE) {
        return None;
    }
    let (mut given, mut used) = (Vec::new(), Vec::new());
    size.into_iter().for_each(|size| arena.symbols(size, &mut given));
    arena.symbols(access.offset, &mut used);
    // A size that the kernel never looks at may be as large as it needs to be.
    let mut tested = used.clone();
    event.context.conditions().for_each(|condition| arena.symbols(condition, &mut tested));
    let size = size.filter(|_| given.iter().all(|symbol| tested.contains(symbol)));
    let event = &once_entered(eval, event, &given);
    if used.iter().any(|symbol| !given.contains(symbol))
        || !event.context.guards.iter().all(|guard| is_passable(eval, guard, &given))
    {
        return None;
    }
    let scenarios: &[Scenario] =
        if given.is_empty() { &[Scenario::Round] } else { &[Scenario::Round, Scenario::Odd, Scenario::Narrow] };
    let mut witnesses = scenarios.iter().map(|&scenario| witness(eval, event, access, size, &given, scenario));
    let (thread, byte) = witnesses.next()??;
    // A guessed block proves nothing about its later threads, unless the launch sizes the memory by it.
    if !witnesses.all(|witness| witness.is_some()) || guessed && thread != 0 && !buffer.dynamic {
        return None;
    }
    Some(Overrun {
        span: event.span,
        calls: event.context.calls.clone(),
        array: buffer.name,
        kind: access.kind,
        thread: thread as u32,
        byte,
        element_bytes: access.size().min(1 << 20) as u32,
        size: size.and_then(|size| eval.trace.arena.as_int(size)).map(|size| size.max(0) as u64),
        dynamic: buffer.dynamic,
    })
}

fn witness(
    eval: &mut Evaluator,
    event: &Event,
    access: &AccessEvent,
    size: Option<Sym>,
    given: &[Sym],
    scenario: Scenario,
) -> Option<(usize, i64)> {
    for point in extreme_points(eval, event, access, given, scenario) {
        eval.values.set(scenario, &point);
        let limit = size.map_or(i64::MAX, |size| eval.value(size).at(0));
        let (masks, offsets) = (eval.masks(event.context.conditions()), eval.value(access.offset));
        let outside = |pair: &(usize, i64)| pair.1 < 0 || pair.1.saturating_add(access.size() as i64) > limit;
        if let Some(found) = eval.active(&masks).map(|thread| (thread, offsets.at(thread))).find(outside) {
            return Some(found);
        }
    }
    None
}

/// The first and last iterations of each loop whose length is known, in the first two blocks and some later ones.
fn extreme_points(
    eval: &mut Evaluator,
    event: &Event,
    access: &AccessEvent,
    given: &[Sym],
    scenario: Scenario,
) -> Vec<Point> {
    let mut indices = Vec::new();
    let conditions = event.context.conditions();
    conditions.chain([access.offset]).for_each(|sym| eval.trace.arena.indices(sym, &mut indices));
    let is_block = |index: &Sym| matches!(eval.trace.arena.node(*index), Node::Var(Var::Block(_)));
    let blocks: Vec<Sym> = indices.iter().copied().filter(is_block).collect();
    let mut all = points(&eval.trace.arena, &blocks, 0, 1).0;
    if !blocks.is_empty() {
        all.push(blocks.iter().map(|&block| (block, 1)).collect());
    }
    for &block in &blocks {
        all.extend(later_blocks(eval, block, access.offset).into_iter().map(|value| vec![(block, value)]));
    }
    for &id in &event.context.loops {
        let repeat = eval.trace.loops[id as usize].clone();
        let mut symbols = Vec::new();
        repeat.trips.into_iter().for_each(|trips| eval.trace.arena.symbols(trips, &mut symbols));
        let counted = repeat
            .trips
            .filter(|&trips| !eval.trace.arena.has(trips, Deps::OPAQUE))
            .filter(|_| repeat.early_exit == Sym::FALSE && symbols.iter().all(|symbol| given.contains(symbol)));
        let Some(trips) = counted.filter(|_| indices.contains(&repeat.counter) && all.len() < 32) else { continue };
        for mut point in all.clone() {
            eval.values.set(scenario, &point);
            let trips = eval.value(trips);
            point.push((
                repeat.counter,
                (0..eval.threads()).map(|thread| trips.at(thread)).max().unwrap_or(0).max(1) - 1,
            ));
            all.push(point);
        }
    }
    all
}

/// The last block of a known grid, and the last in each period of the masks and remainders that an offset takes of the
/// block's index. Those bound the index themselves, so any grid that is large enough shows the fault.
fn later_blocks(eval: &Evaluator, block: Sym, offset: Sym) -> Vec<i64> {
    let arena = &eval.trace.arena;
    let Node::Var(Var::Block(axis)) = *arena.node(block) else { return Vec::new() };
    let known = arena.as_int(eval.trace.grid[axis as usize]);
    let mut values: Vec<i64> = known.map(|side| side - 1).into_iter().collect();
    for (term, by) in arena.terms(offset).1.into_iter().filter(|term| arena.mentions(term.0, block)) {
        let last = match *arena.node(term) {
            Node::Op(Op::Floor, _, period) if by < 0 => arena.as_int(period).map(|period| period - 1),
            Node::Op(Op::And, _, mask) => arena.as_int(mask),
            _ => None,
        };
        values.extend(last.filter(|&last| (2..MAX_BLOCKS).contains(&last) && last <= arena.bounds(block).1));
    }
    values
}

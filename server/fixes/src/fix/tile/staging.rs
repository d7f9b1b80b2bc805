//! Writes the loops in which a block loads one tile. `threadIdx.x` always walks along memory.

use warplens_ir::visit::Node;
use warplens_ir::{Axis, BinaryOp, Builtin, ExprKind, Stmt, Type};
use warplens_warp::sym::{Arena, Deps, Sym, Var};

use super::Plan;
use super::emit::{NewNames, Tile};
use super::operands::Operand;
use crate::query::{Body, Probes, launch_shapes, quotients, tree};
use crate::rewrite::{Conjunct, Copier};
use crate::source::{Binding, Writer};
use crate::{Result, Run, Subject};

/// Writes the one loop that fills these tiles.
pub(super) fn write(
    subject: &Subject,
    plan: &Plan,
    words: &NewNames,
    tiles: &[&Tile],
    writer: &mut Writer,
) -> Result<()> {
    let (body, counted, operand) = (plan.body, &plan.counted, tiles[0].operand);
    let range = body.code.range(counted.stmt.span);
    let copier =
        |prefix| Copier::new(body, &words.names, prefix, range.start, range.clone()).providing(counted.counter);
    let borrowed = operand.key.filter(|&key| (key == Axis::X) == operand.runs_along_loop);
    let mut own = borrowed.map_or_else(
        || copier(None),
        |key| copier(Some("load")).replacing_builtin(Builtin::ThreadIdx(key), &words.slot),
    );
    let mut first = copier(Some("first"));
    if let Some((inner, _)) = &operand.inner {
        own = own.providing(inner.counter);
    }
    let others: Vec<Axis> = [Axis::X, Axis::Y]
        .into_iter()
        .filter(|&axis| Some(axis) != operand.key && plan.blocks.most[axis as usize] > 1)
        .collect();
    for &axis in &others {
        first = first.replacing_builtin(Builtin::ThreadIdx(axis), "0");
    }
    let mut guards = Vec::new();
    let mut add_guard = |own: &mut Copier, (stmt, conjunct): (&Stmt, Conjunct)| {
        let axes = body.sources(Node::Expr(conjunct.test), stmt.span).thread_axes();
        if !others.iter().any(|&axis| axes[axis as usize]) {
            guards.push(conjunct.copy(own)?);
            return Ok(());
        }
        ensure!(!operand.key.is_some_and(|key| axes[key as usize]), "{}", unbounded(body, conjunct));
        let passes = subject.runs.iter().map(|&run| first_thread_passes(subject, run, stmt, conjunct, &others));
        if passes.collect::<Result<Vec<bool>>>()?.contains(&false) {
            guards.push(conjunct.copy(&mut first)?);
        }
        Ok(())
    };
    plan.region.conjuncts().try_for_each(|guard| add_guard(&mut own, guard))?;
    let keys = own.declarations();
    operand.guards.iter().try_for_each(|&guard| add_guard(&mut own, guard))?;
    let (firsts, tested) = (first.declarations(), own.declarations());
    let values: Result<Vec<String>> = tiles
        .iter()
        .map(|tile| own.copy(Node::Place(tile.operand.element.place), tile.operand.element.place.span))
        .collect();
    let (values, locals) = (values?, own.declarations());

    let key = match (borrowed, operand.key) {
        (None, Some(key)) => Builtin::ThreadIdx(key).to_string(),
        _ => words.slot.clone(),
    };
    if let Some(axis) = borrowed {
        let (slot, across) = (&words.slot, if axis == Axis::X { "y" } else { "x" });
        writer.open(&format!(
            "for (unsigned {slot} = threadIdx.{across}; {slot} < blockDim.{}; {slot} += blockDim.{across})",
            axis.name()
        ));
    }
    keys(writer);
    open_iterations(plan, words, operand, writer);
    firsts(writer);
    tested(writer);
    writer.guarded(&guards, |writer| {
        locals(writer);
        tiles
            .iter()
            .zip(&values)
            .for_each(|(tile, value)| writer.line(format!("{} = {value};", tile.element(plan, words, &key))));
    });
    writer.close();
    if borrowed.is_some() {
        writer.close();
    }
    Ok(())
}

/// Opens the loop in which threads share out the tile's iterations, and with them those of an inner loop.
fn open_iterations<'a>(plan: &Plan<'_, 'a>, words: &NewNames, operand: &Operand<'a>, writer: &mut Writer) {
    let (counted, NewNames { start, end, slot, .. }) = (&plan.counted, words);
    let (name, (lane, lanes)) = (counted.name, staging_index(plan, operand.key, operand.runs_along_loop));
    let Some(((inner, _), count)) = operand.inner.as_ref().zip(operand.inner_trips(plan.body)) else {
        let lane = plan.body.code.operand(&lane, if counted.step == 1 { Binding::Sum } else { Binding::Product });
        let [first, step] = [lane, lanes].map(|trips| counted.distance(&trips));
        return writer
            .open(&format!("for ({} = {start} + {first}; {name} < {end}; {name} += {step})", counted.declarator()));
    };
    let iteration = format!("{start} + {}", counted.distance(&format!("{slot} / {count}")));
    writer.open(&format!("for (int {slot} = {lane}; {iteration} < {end}; {slot} += {lanes})"));
    writer.line(format!("const {} {name} = {iteration};", counted.spelling));
    writer.line(format!("const {} {} = {slot} % {count};", inner.spelling, inner.name));
}

/// The index that picks a thread's first iteration of the tile, and how many threads share the iterations.
fn staging_index(plan: &Plan, key: Option<Axis>, runs_along_loop: bool) -> (String, String) {
    let along = |axis: &str| (format!("threadIdx.{axis}"), format!("blockDim.{axis}"));
    match key {
        None if plan.blocks.most[1] > 1 => {
            ("threadIdx.y * blockDim.x + threadIdx.x".into(), "blockDim.x * blockDim.y".into())
        }
        Some(_) if !runs_along_loop => along("y"),
        _ => along("x"),
    }
}

fn unbounded(body: &Body, conjunct: Conjunct) -> String {
    format!("under the guard `{}` it is not known which elements may be loaded", body.code.of(conjunct.test.span))
}

/// An element is needed if any thread along `axes` passes the guard. Refuses unless the guard is monotonic, as
/// `row < n` is, so that thread 0 can stand for all. Says whether thread 0 passes in every block of the launch.
fn first_thread_passes(subject: &Subject, run: Run, stmt: &Stmt, conjunct: Conjunct, axes: &[Axis]) -> Result<bool> {
    let body = Body::new(run.kernel, subject.view)?;
    let root = tree::path_to(body.root, stmt.span).pop().ok_or_else(|| unbounded(&body, conjunct))?;
    let test =
        tree::expressions(Node::Stmt(body.root)).find(|expr| expr.span == conjunct.test.span).map(tree::as_written);
    let Some(ExprKind::Binary(op, left, right)) = test.map(|test| &test.kind) else {
        return Err(unbounded(&body, conjunct));
    };
    let (is_less, is_strict) =
        (matches!(op, BinaryOp::Less | BinaryOp::LessEqual), matches!(op, BinaryOp::Less | BinaryOp::Greater));
    ensure!(is_less || is_strict || *op == BinaryOp::GreaterEqual, "{}", unbounded(&body, conjunct));
    let mut probes = Probes::default();
    let sides =
        if is_less == conjunct.holds { [left, right] } else { [right, left] }.map(|side| probes.add(root, side));
    let mut observed = probes.run(run.kernel, &launch_shapes(run)[0], subject.gpu)?;
    let [Some(low), Some(high)] = sides.map(|side| observed.value(side)) else {
        return Err(unbounded(&body, conjunct));
    };
    let (arena, grid) = (&mut observed.trace.arena, observed.trace.grid);
    let may_wrap =
        matches!(left.ty, Type::Int { signed: false, .. }) && !(arena.is_natural(low) && arena.is_natural(high));
    ensure!(left.ty.is_integer() && !may_wrap, "{}", unbounded(&body, conjunct));
    // The guard holds where the gap is negative.
    let gap = arena.sub(low, high);
    let mut gap = arena.add_int(gap, if is_strict == conjunct.holds { 0 } else { -1 });
    for index in axes.iter().filter_map(|&axis| arena.find(Var::Thread(axis))).collect::<Vec<_>>() {
        gap = arena
            .linear_in(gap, index)
            .filter(|&(slope, _)| arena.bounds(slope).0 >= 0)
            .ok_or_else(|| unbounded(&body, conjunct))?
            .1;
    }
    Ok(run.launch.is_some() && !run.facts.block.is_guess() && is_negative_in_every_block(arena, gap, grid))
}

/// Proves `side * block - size < 0`, where the grid has no more blocks than cover the size.
fn is_negative_in_every_block(arena: &mut Arena, gap: Sym, grid: [Sym; 3]) -> bool {
    let is_covered = |axis: Axis| {
        let (side, rest) = arena.linear_in(gap, arena.find(Var::Block(axis))?)?;
        let side = arena.as_int(side).filter(|&side| side > 0 && !arena.has(rest, Deps::INDEX))?;
        let size = arena.scale(rest, -1);
        Some(quotients(arena, size, side).concat().contains(&grid[axis as usize]))
    };
    Axis::ALL.into_iter().filter_map(is_covered).any(|fits| fits) || arena.bounds(gap).1 < 0
}

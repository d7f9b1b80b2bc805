//! Finds where the kernel computes its thread's number in the grid, which must be all that it does with its indices.

use std::collections::BTreeSet;
use std::ops::Range;

use warplens_ir::visit::Node;
use warplens_ir::{Axis, Builtin, Expr, ExprKind, Stmt, StmtKind, Type, VarId};
use warplens_warp::sym::{Sym, Var};

use crate::query::{Body, Probes, launch_shapes, tree};
use crate::{Result, Run, Subject};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    /// `blockIdx.x * blockDim.x + threadIdx.x`.
    Number,
    /// `(blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x`, in a grid that is folded into rows.
    FoldedNumber,
    /// `gridDim.x * blockDim.x`.
    Count,
}

#[derive(PartialEq)]
pub(super) struct Index {
    pub range: Range<usize>,
    pub meaning: Meaning,
    pub ty: Type,
    /// It is all of a variable's value, so it needs no parentheses and no cast.
    pub stands_alone: bool,
}

fn is_along_x(builtin: Builtin) -> bool {
    matches!(
        builtin,
        Builtin::ThreadIdx(Axis::X)
            | Builtin::BlockIdx(Axis::X)
            | Builtin::BlockDim(Axis::X)
            | Builtin::GridDim(Axis::X)
    )
}

pub(super) fn find(subject: &Subject, run: Run, body: &Body) -> Result<Vec<Index>> {
    let is_builtin = |expr: &Expr| tree::builtin(tree::uncast(expr)).is_some_and(is_along_x);
    let direct = find_with(subject, run, body, &BTreeSet::new());
    // `int tid = threadIdx.x;` is then only another spelling.
    let aliases: BTreeSet<VarId> = body
        .declarations()
        .filter(|(id, found)| body.is_stable(*id) && !body.captured.contains(id) && found.value.is_some_and(is_builtin))
        .map(|(id, _)| id)
        .collect();
    if aliases.is_empty() { direct } else { direct.or_else(|_| find_with(subject, run, body, &aliases)) }
}

fn find_with(subject: &Subject, run: Run, body: &Body, aliases: &BTreeSet<VarId>) -> Result<Vec<Index>> {
    let code = &body.code;
    let is_atom = |expr: &Expr| {
        tree::builtin(expr).is_some_and(is_along_x)
            || matches!(&expr.kind, ExprKind::Load(place) | ExprKind::AddressOf(place)
                if place.variable().is_some_and(|id| aliases.contains(&id)))
    };
    let declares_alias = |expr: &Expr| {
        aliases.iter().filter_map(|&id| body.declaration(id)?.value).any(|value| value.span.contains(expr.span))
    };
    let all = || tree::expressions(Node::Stmt(body.root)).filter(|expr| !declares_alias(expr));
    let is_formula = |expr: &&Expr| {
        let mut parts = tree::expressions(Node::Expr(expr));
        let is_arithmetic = parts.all(|part| {
            !matches!(part.kind, ExprKind::Current | ExprKind::Call(..)) && matches!(part.ty, Type::Int { .. })
        });
        let effects = body.effects(Node::Expr(expr));
        is_arithmetic
            && effects.is_pure()
            && effects.names.iter().all(|&id| body.is_stable(id))
            && tree::expressions(Node::Expr(expr)).any(is_atom)
    };
    let mut probes = Probes::default();
    let candidates: Vec<_> =
        all().filter(is_formula).filter_map(|expr| Some((expr, probes.add(probe_site(body, expr)?, expr)))).collect();
    let mut meanings: Vec<Option<Option<Meaning>>> = vec![None; candidates.len()];
    for shape in launch_shapes(run) {
        let mut observed = probes.run(run.kernel, &shape, subject.gpu)?;
        let (trace, width) = (&mut observed.trace, shape.known_block().map_or(1, |block| block[0]));
        let [thread, block] = [Var::Thread(Axis::X), Var::Block(Axis::X)].map(|var| trace.arena.find(var));
        // An index that the kernel never reads has no symbol. It is 0 if its axis has length 1.
        let known = thread
            .or((width == 1).then_some(Sym::ZERO))
            .zip(block.or((trace.grid[0] == Sym::ONE).then_some(Sym::ZERO)));
        let number = known.map(|(thread, block)| trace.arena.add_scaled(thread, block, width));
        let count = Some(trace.arena.scale(trace.grid[0], width));
        let above = trace.arena.find(Var::Block(Axis::Y)).zip(count).map(|(row, count)| trace.arena.mul(row, count));
        let folded = number.zip(above).map(|(number, above)| trace.arena.add(number, above));
        for (meaning, &(expr, probe)) in meanings.iter_mut().zip(&candidates) {
            let value = observed.value(probe);
            // Where the grid has one row, a folded number equals the plain one.
            let is_folded = body.effects(Node::Expr(expr)).builtins.contains(&Builtin::BlockIdx(Axis::Y));
            let own = if is_folded { (folded.or(number), Meaning::FoldedNumber) } else { (number, Meaning::Number) };
            let own = [own, (count, Meaning::Count)]
                .into_iter()
                .find(|pair| value.is_some() && pair.0 == value)
                .map(|pair| pair.1);
            *meaning = Some(own.filter(|_| meaning.is_none_or(|earlier| earlier == own)));
        }
    }
    let mut found: Vec<Index> = Vec::new();
    let is_covered = |found: &[Index], expr: &Expr| {
        found.iter().any(|index| crate::source::inside(&code.range(expr.span), &index.range))
    };
    // The smallest formulas first, so that `number + offset` keeps its offset where a launch passes 0.
    for (&(expr, _), meaning) in candidates.iter().zip(meanings).rev() {
        let is_needed = tree::expressions(Node::Expr(expr)).any(|part| is_atom(part) && !is_covered(&found, part));
        let range = code.range(expr.span);
        let is_whole = !code.is_macro(&range)
            || all()
                .find(|other| other.span == expr.span)
                .is_some_and(|outermost| std::ptr::eq(tree::uncast(outermost), tree::uncast(expr)));
        if let Some(meaning) = meaning.flatten().filter(|_| is_whole && is_needed) {
            found.retain(|inner| !crate::source::inside(&inner.range, &range));
            let stands_alone =
                matches!([code.word_before(range.start), code.word_after(range.end)], ["=" | "+=", ";" | "," | ")"]);
            let is_deduced = body.declarations().any(|(id, own)| {
                own.value.is_some_and(|value| value.span == expr.span)
                    && crate::rewrite::is_deduced(&body.program.variable(id).spelling)
            });
            let stands_alone = stands_alone && !is_deduced;
            found.push(Index { range, meaning, ty: tree::as_written(expr).ty.clone(), stands_alone });
        }
    }
    match all().find(|expr| is_atom(expr) && !is_covered(&found, expr)) {
        Some(other) => {
            Err(format!("the kernel uses `{}` for more than its thread's number in the grid", code.of(other.span)))
        }
        None => Ok(found),
    }
}

/// The statement before which to probe an expression whose variables never change.
fn probe_site<'a>(body: &Body<'a>, expr: &Expr) -> Option<&'a Stmt> {
    let stmt = body.path_to(expr.span).pop()?;
    let own = body.effects(Node::Expr(expr)).names;
    let declares_own =
        |id: &VarId| body.declaration(*id).is_some_and(|declaration| stmt.span.contains(declaration.stmt.span));
    (!own.iter().any(declares_own) && !matches!(stmt.kind, StmtKind::Block(_))).then_some(stmt)
}

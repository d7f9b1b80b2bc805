//! Edits that change no result and gain nothing, but bring a kernel into a shape that a fix can take.

use warplens_ir::visit::Node;
use warplens_ir::{Axis, Builtin, Stmt};
use warplens_warp::sym::{Deps, Var};

use super::{reorder, stride, tile};
use crate::query::{Body, Probes, StridedLoop, Uncompiled, general_shapes, tree};
use crate::rewrite::{Copier, bare, needs_braces, type_name};
use crate::source::Binding;
use crate::{Edit, FixId, Result, Run, Subject};

/// What to change before a refused fix is tried again.
pub fn preparation(id: FixId, subject: &Subject) -> Option<Edit> {
    let adds_barriers = matches!(id, FixId::TileLoop | FixId::StageRecords | FixId::InterleaveElements);
    let needs_heads = matches!(id, FixId::ParallelizeLoop | FixId::SwapThreadAxes | FixId::ReorderFlatIndex);
    if subject.view.syntax().is_some() || !adds_barriers && !needs_heads {
        return None;
    }
    let edit = subject.same_for_all_runs(|run| {
        let body = Body::new(run.kernel, subject.view)?;
        let path = body.path_to(subject.site());
        let loops: Vec<&Stmt> = path.iter().copied().filter(|stmt| tree::is_loop(stmt)).collect();
        if let Some(stmt) = path.last().filter(|_| id == FixId::ReorderFlatIndex) {
            let is_split = || body.declarations().any(|(id, _)| reorder::is_split(&body, id));
            let dealt = || is_split().then(|| stride::preparation(subject).ok())?;
            return Ok(reorder::quotients::spell_out(&body, stmt)
                .or_else(dealt)
                .and_then(|own| body.code.joined(&own)));
        }
        let expanded = loops.iter().find_map(|stmt| spell_out(&body, stmt));
        match loops.first().filter(|_| adds_barriers && expanded.is_none()) {
            Some(stmt) => {
                let sunk = || tile::sink_guards(&body, &loops[..loops.len() - 1]).filter(|_| id == FixId::TileLoop);
                Ok(keep_together(subject, run, &body, stmt)?.or_else(sunk))
            }
            None => Ok(expanded),
        }
    });
    let keeps_arms = |edit: &Edit| {
        let mut uncompiled = subject.runs.iter().map(|run| Uncompiled::of(run.kernel, subject.view));
        uncompiled.all(|own| own.is_ok_and(|own| own.admit(std::slice::from_ref(edit)).is_ok()))
    };
    edit.ok().flatten().filter(keeps_arms)
}

/// Replaces a macro that is a loop's head, such as `KERNEL_LOOP(i, n)`, with the `for` that it stands for.
fn spell_out(body: &Body, stmt: &Stmt) -> Option<Edit> {
    let (code, start) = (&body.code, body.code.range(stmt.span).start);
    let used = code.macro_around(&(start..start + 1)).filter(|used| used.start == start)?;
    let text = code.expansion(used.clone()).filter(|text| text.starts_with("for") && text.ends_with(')'))?;
    Some(code.replace(used, text))
}

/// Makes a grid-stride loop run to the last item of its block, with the work under the old test. The block then goes
/// through each round together.
fn keep_together<'a>(subject: &Subject, run: Run, body: &Body<'a>, stmt: &'a Stmt) -> Result<Option<Edit>> {
    let Some(own) = StridedLoop::new(body, stmt).filter(|own| body.is_spelled_out(own.stmt)) else {
        return Ok(None);
    };
    let (code, mut probes, counter) = (&body.code, Probes::default(), body.program.variable(own.counter));
    let watched = [own.start, own.step].map(|expr| probes.add(own.stmt, expr));
    let mut observed = probes.run(run.kernel, &general_shapes(run)[0], subject.gpu)?;
    let [Some(start), Some(step)] = watched.map(|probe| observed.value(probe)) else { return Ok(None) };
    let arena = &mut observed.trace.arena;
    let split = arena.find(Var::Thread(Axis::X)).and_then(|thread| arena.linear_in(start, thread));
    let apart =
        split.and_then(|(slope, rest)| arena.as_int(slope).filter(|&slope| slope > 0 && arena.is_natural(rest)));
    let head = code.after(code.range(own.repeat.head).start + 1).and_then(|open| code.bracketed(open.start, ";"));
    let (Some((parts, _)), Some(ty), Some(apart), true) =
        (head, type_name(counter), apart, arena.is_natural(step) && !arena.has(step, Deps::THREAD))
    else {
        return Ok(None);
    };

    let (range, mut names, name) = (code.range(own.stmt.span), body.names(), &counter.name);
    let first = names.fresh(&[name, "base"]);
    let mut copier = Copier::new(body, &names, Some("first"), range.start, range.clone())
        .replacing_builtin(Builtin::ThreadIdx(Axis::X), "0");
    let start = copier.copy(Node::Expr(own.start), own.start.span)?;
    let (bound, rounds) = (code.operand(code.of(own.bound.span), Binding::Shift), &own.repeat.body);
    let (declarations, mut writer) = (copier.declarations(), body.writer(range.start));
    let (inner, indent) = body.contents(rounds);
    needs_braces(body, own.stmt).then(|| writer.open(""));
    declarations(&mut writer);
    writer.open(&format!(
        "for ({} {first} = {start}; {first} < {bound}; {first} += {})",
        bare(ty),
        code.of(own.step.span)
    ));
    let scale = if apart == 1 { String::new() } else { format!("{apart} * ") };
    writer.line(format!("const {} {name} = {first} + {scale}threadIdx.x;", bare(ty)));
    writer.guarded(&[code.slice(parts[1].clone()).to_owned()], |writer| writer.paste(inner, indent));
    writer.close();
    needs_braces(body, own.stmt).then(|| writer.close());
    Ok(Some(code.replace(range, writer.finish())))
}

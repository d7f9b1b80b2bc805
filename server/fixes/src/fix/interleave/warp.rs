//! Deals the rounds of a loop out among the lanes of each warp, where the loop stands.
//!
//! The lanes wait for each other before and after it. All that a thread did before or does after is then still in order
//! with its rounds, whichever lane runs them, so each loop is proven alone and the code around it may be of any kind.

use std::collections::BTreeMap;

use warplens_base::Span;
use warplens_gpu::Vendor;
use warplens_ir::visit::Node;
use warplens_ir::{Copying, ExprKind, Intrinsic, Queue, Scope, Stmt};
use warplens_warp::Space;
use warplens_warp::sym::{Deps, Sym};
use warplens_warp::trace::{Context, Event, EventKind, Origin, Trace};

use super::emit::without_braces;
use crate::query::{
    Assumptions, Body, CountedLoop, Observed, Probes, general_shapes, is_apart_in_each_case, lone_stores,
    require_independent_iterations, require_order_free, tree,
};
use crate::rewrite::{for_owners, remove_unused, replace_statements};
use crate::source::{Binding, has_word};
use crate::{Candidate, Edit, Gain, Result, Run, Subject};

/// The edit of a loop and what it assumes, or why it stays as it is.
type Outcome = Result<(Edit, Vec<String>)>;

/// Deals out the finding's loop, and every other that needs it and allows it in each run that has it.
pub(super) fn candidate(subject: &Subject) -> Result<Candidate> {
    let (mut assumes, lanes) = (Vec::new(), subject.gpu.warp_size());
    ensure!(subject.gpu.vendor == Vendor::Nvidia, "HIP has no portable call by which lanes wait for each other");
    let blocks = subject.known_blocks(&mut assumes)?;
    ensure!(blocks.iter().all(|block| block[0] % lanes == 0), "the block's rows are not whole warps");
    assumes.extend(subject.view.is_hip().then(|| "it is built for NVIDIA GPUs only".into()));

    let witness = subject.witness();
    let around = tree::path_to(tree::root(&witness.kernel.program), subject.site());
    let target = around.into_iter().rfind(|stmt| tree::is_loop(stmt)).ok_or("the access is not in a loop")?.span;
    let (mut bodies, mut outcomes) = (Vec::new(), BTreeMap::<Span, Outcome>::new());
    let mut wanted = vec![target];
    for &run in &subject.runs {
        // A variable whose address is taken may change unseen, and the copier takes none of those.
        let body = Body::read(run.kernel, subject.view)?;
        ensure!(body.captured.iter().all(|&id| body.is_stable(id)), "a lambda captures a variable that changes");
        let loops: Vec<&Stmt> = tree::all_statements(body.root).filter(|stmt| tree::is_loop(stmt)).collect();
        let is_free = |stmt: &&Stmt| body.effects(Node::Stmt(stmt)).changes().next().is_none();
        let free: Vec<&Stmt> = loops.iter().copied().filter(is_free).collect();
        let mut observed = Probes::default().run_keeping(&free, run.kernel, &general_shapes(run)[0], subject.gpu)?;
        for stmt in loops {
            let outcome = deal(&body, &mut observed, stmt, lanes);
            wanted.extend((outcome.is_ok() && is_scattered(run, stmt)).then_some(stmt.span));
            let joined = match (outcomes.remove(&stmt.span), outcome) {
                (None, outcome) | (Some(outcome @ Err(_)), _) | (_, outcome @ Err(_)) => outcome,
                (Some(Ok(old)), Ok(new)) if old.0 == new.0 => Ok((old.0, [old.1, new.1].concat())),
                _ => Err("the kernel's instantiations and launches would each need different code".into()),
            };
            outcomes.insert(stmt.span, joined);
        }
        outcomes.get(&target).cloned().transpose()?;
        bodies.push(body);
    }
    let mut edits = Vec::new();
    outcomes.retain(|span, outcome| wanted.contains(span) && outcome.is_ok());
    for (edit, premises) in outcomes.values().flatten() {
        edits.push(edit.clone());
        premises.iter().for_each(|own| assumes.extend((!assumes.contains(own)).then(|| own.clone())));
    }
    // Each instantiation has some of the loops, and sees what only those were using.
    for body in &bodies {
        let paths = outcomes.keys().map(|&span| (span, body.path_to(span)));
        for (_, path) in paths.filter(|(span, path)| path.last().is_some_and(|own| own.span == *span)) {
            remove_unused(body, path[path.len() - 2], &mut edits);
        }
    }
    remove_unused(&bodies[0], bodies[0].root, &mut edits);
    Ok(Candidate {
        title: "Let the lanes of a warp take the elements in turn".into(),
        assumes,
        gain: Gain::Global,
        edits,
    })
}

/// Whether a loop has an access to global memory that costs more than it need.
fn is_scattered(run: Run, stmt: &Stmt) -> bool {
    let mut own = run.facts.accesses.iter().filter(|own| own.space == Space::Global && stmt.span.contains(own.span));
    own.any(|access| access.cost.as_ref().is_ok_and(|cost| cost.least > cost.ideal))
}

fn deal<'a>(body: &Body<'a>, observed: &mut Observed, stmt: &'a Stmt, lanes: u32) -> Outcome {
    let (counted, mut assumptions) = (CountedLoop::new(body, stmt)?, Assumptions::default());
    let ((bound, is_inclusive), rounds) = (counted.bound(body)?, &counted.repeat.body);
    let effects = body.effects(Node::Stmt(rounds));
    if let Some(carried) = effects.changes().next() {
        return Err(format!("the loop changes `{}`, which belongs to its thread", body.name(carried)));
    }
    ensure!(!tree::all_statements(rounds).any(tree::is_loop), "the loop holds another");
    let (id, record, context) = observed.the_loop(counted.repeat.head)?;
    let is_regular = counted.step > 0
        && (tree::uncast(counted.start).as_int(), is_inclusive) == (Some(0), false)
        && body.effects(Node::Expr(bound)).is_pure()
        && record.trips.is_some_and(|trips| !observed.trace.arena.has(trips, Deps::THREAD));
    ensure!(is_regular, "the loop does not count from 0 to one length in all threads");
    ensure!(!effects.collective || only_copies(body, rounds), "the loop has operations that belong to their lane");
    observed.require_no_cooperation(record.events.clone(), "the loop")?;
    require_order_free(body.program, rounds)?;
    if require_independent_iterations(&mut observed.trace, id, &[], &mut assumptions).is_err() {
        let trips = tree::uncast(bound).as_int().map(|bound| (bound + counted.step - 1) / counted.step);
        let tried = lone_stores(&mut observed.trace, id, &mut assumptions, |arena, record, store| {
            trips.is_some_and(|trips| is_apart_in_each_case(arena, record.counter, trips, store))
        });
        require_independent_iterations(&mut observed.trace, id, &tried, &mut assumptions)?;
    }

    let exits = exits_before_barrier(observed, &context, record.events.end);
    let is_together = |context: &Context| observed.is_reached_together(context, |head| exits.contains(&head));
    ensure!(is_together(&context), "only some threads reach the loop, so they cannot work for each other");
    if observed.trace.accesses_in(record.events.clone()).any(|(_, _, access)| access.asynchronous) {
        require_shared_waits(body, &observed.trace, is_together)?;
    }
    let mut assumes = assumptions.into_sentences();
    let line = |&head| body.code.line_number(head);
    assumes.extend(exits.iter().map(|head| format!("the threads of a block leave together on line {}", line(head))));
    // A copy is a load and a store, and both are in order with nothing until the copy is awaited.
    let accesses = || observed.trace.accesses_in(record.events.clone());
    let is_asynchronous = accesses().count() == 2 * accesses().filter(|own| own.2.asynchronous).count();
    Ok((write(body, &counted, lanes, !is_asynchronous)?, assumes))
}

/// Whether a statement's special operations are all single asynchronous copies.
fn only_copies(body: &Body, stmt: &Stmt) -> bool {
    use Intrinsic::{Assembly, Builtin, ConvertAddress, Copy, Math, SharedAddress};
    tree::expressions(Node::Stmt(stmt)).all(|expr| match &expr.kind {
        ExprKind::Intrinsic(own, _) => matches!(
            own,
            Assembly | Builtin(_) | ConvertAddress | Copy(Copying::Piece | Copying::Width) | Math(_) | SharedAddress
        ),
        ExprKind::Call(..) => !body.effects(Node::Expr(expr)).collective,
        ExprKind::Unknown(..) | ExprKind::Launch(_) => false,
        _ => true,
    })
}

/// The early returns that part a block's threads, and that a later barrier of the block already forbids to.
fn exits_before_barrier(observed: &Observed, context: &Context, from: usize) -> Vec<Span> {
    let (trace, is_barrier) = (&observed.trace, |own: &&Event| matches!(own.kind, EventKind::Barrier(Scope::Block)));
    let has_barrier = trace.events[from..].iter().any(|event| is_barrier(&event));
    let exits = context.guards.iter().filter(|guard| has_barrier && guard.origin == Origin::Exit);
    exits.filter(|guard| trace.arena.has(guard.condition, Deps::THREAD)).map(|guard| guard.span).collect()
}

/// A copy lands when the lane that issued it waits. So all lanes must wait alike, and then for each other.
fn require_shared_waits(body: &Body, trace: &Trace, is_together: impl Fn(&Context) -> bool) -> Result<()> {
    let signals = |kind: &ExprKind| matches!(kind, ExprKind::Intrinsic(Intrinsic::Mbarrier(_), _));
    ensure!(!tree::all_expressions(body.program).any(|own| signals(&own.kind)), "an mbarrier tracks the copies");
    for (at, event) in trace.events.iter().enumerate() {
        let (EventKind::Commit(queue) | EventKind::Wait { queue, .. }) = event.kind else { continue };
        let line = || body.code.line_number(Observed::site(event));
        ensure!(
            queue == Queue::Copies && is_together(&event.context),
            "only some threads commit or await their copies on line {}",
            line()
        );
        let conditions: Vec<Sym> = event.context.conditions().collect();
        let is_barrier = |next: &Event| {
            matches!(next.kind, EventKind::Barrier(Scope::Block))
                && next.context.loops == event.context.loops
                && next.context.conditions().all(|own| conditions.contains(&own))
        };
        let may_use = |next: &Event| matches!(next.kind, EventKind::Access(_) | EventKind::Opaque { .. });
        let next = trace.events[at..].iter().find(|next| is_barrier(next) || may_use(next));
        ensure!(
            matches!(event.kind, EventKind::Commit(_)) || next.map_or(event.context.loops.is_empty(), is_barrier),
            "after the wait on line {} a thread may use its own copies, with no barrier between",
            line()
        );
    }
    Ok(())
}

fn write<'a>(body: &Body<'a>, counted: &CountedLoop<'a>, lanes: u32, waits_after: bool) -> Result<Edit> {
    let (code, mut names, rounds) = (&body.code, body.names(), &counted.repeat.body);
    let [turn, slot, count] = ["turn", "slot", "turns"].map(|word| names.fresh(&[word]));
    let (own, bound, ty) = (code.range(counted.stmt.span), code.of(counted.bound(body)?.0.span), counted.spelling);
    let trips = match (bound.parse::<u32>(), counted.stride.parse::<u32>()) {
        (_, Ok(1)) => code.operand(bound, Binding::Prefix),
        (Ok(bound), Ok(step)) => bound.div_ceil(step).to_string(),
        (_, Ok(step)) => format!("({} + {}) / {step}", code.operand(bound, Binding::Sum), step - 1),
        _ => format!("({} + {step} - 1) / {step}", code.operand(bound, Binding::Sum), step = counted.stride),
    };
    let is_named = code.operand(&trips, Binding::Primary) != trips || trips.starts_with('(');
    let length = if is_named { &count } else { &trips };
    let mut copier = for_owners(body, &names, own.clone(), &slot, length).providing(counted.counter);
    let text = copier.copy(Node::Stmt(rounds), rounds.span)?;
    let (inner, indent) = without_braces(body, rounds, &text);

    let mut edits = Vec::new();
    replace_statements(body, &mut edits, [counted.stmt; 2], |writer, _| {
        let whole = code.with_comments(own.clone());
        let trivia = code.trivia_in(own.end..whole.end).chain(code.trivia_in(whole.start..own.start));
        let (pragmas, comments): (Vec<_>, Vec<_>) =
            trivia.map(|own| code.slice(own)).partition(|own| own.starts_with('#'));
        // The name of the length is the same for each loop, and several may share a block.
        is_named.then(|| writer.open(""));
        comments.iter().for_each(|comment| writer.paste(comment, code.indent_at(own.start)));
        writer.line("// Neighbouring lanes take neighbouring elements, each on behalf of the lane whose run holds it.");
        is_named.then(|| writer.line(format!("const {ty} {count} = {trips};")));
        writer.line("__syncwarp();");
        pragmas.iter().for_each(|pragma| writer.line(pragma));
        writer.open(&format!("for ({ty} {turn} = 0; {turn} < {length}; ++{turn})"));
        writer.line(format!(
            "const unsigned {slot} = (threadIdx.x / {lanes} * {length} + {turn}) * {lanes} + threadIdx.x % {lanes};"
        ));
        if has_word(&text, &[counted.name]) || code.mentions(counted.name, code.range(rounds.span)) {
            writer.line(format!("const {ty} {} = {};", counted.name, counted.distance(&format!("{slot} % {length}"))));
        }
        copier.declarations()(writer);
        writer.paste(inner, indent);
        writer.close();
        waits_after.then(|| writer.line("__syncwarp();"));
        is_named.then(|| writer.close());
    });
    edits.pop().ok_or_else(|| "the loop cannot be replaced".into())
}

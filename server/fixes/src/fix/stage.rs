//! `stage-records`: keeps each thread's record in shared memory, which the block fills and empties together.
//!
//! A thread moves each word on behalf of its record's owner, under that owner's guards. So only records that exist are
//! read, and only those that were written are stored.

use warplens_ir::visit::Node;
use warplens_ir::{Axis, Stmt};
use warplens_warp::sym::Var;

use crate::query::{Assumptions, Body, Probes, Record, general_shapes, tree};
use crate::rewrite::{Conjunct, Region, built_in_spelling, for_owners, open_turns, remove_unused, replace_statements};
use crate::source::Writer;
use crate::{Candidate, Gain, Result, Run, Subject};

pub fn candidate(subject: &Subject) -> Result<Candidate> {
    let mut assumes = Vec::new();
    let blocks = subject.known_blocks(&mut assumes)?;
    ensure!(blocks.iter().all(|block| block[1..] == [1, 1]), "the block has more than one dimension");
    let threads = blocks.iter().map(|block| block[0]).max().unwrap_or(1);
    let candidate = subject.same_for_all_runs(|run| rewrite(subject, run, threads))?;
    Ok(Candidate { assumes: [assumes, candidate.assumes].concat(), ..candidate })
}

fn rewrite(subject: &Subject, run: Run, threads: u32) -> Result<Candidate> {
    let (body, mut assumptions) = (Body::new(run.kernel, subject.view)?, Assumptions::default());
    let mut observed = Probes::default().run(run.kernel, &general_shapes(run)[0], subject.gpu)?;
    let (code, record) = (&body.code, Record::find(&body, &mut observed.trace, subject.span, false)?);
    ensure!(
        record.word == record.element || built_in_spelling(record.word).is_some(),
        "the type of the record's fields cannot be spelled"
    );
    let ((event, offset), arena) = (record.start(), &mut observed.trace.arena);
    let stride = arena.find(Var::Thread(Axis::X)).and_then(|thread| arena.linear_in(offset, thread));
    ensure!(
        stride.and_then(|(stride, _)| arena.as_int(stride)) == Some(record.bytes() as i64),
        "the records of neighbouring threads are not adjacent"
    );
    let region = Region::around(&body, record.ends[0])?;
    region.require_guards_of_indices(&body)?;
    let trace = &observed.trace;
    ensure!(
        observed.is_reached_together(&trace.events[event].context, |head| region.has_guard(head)),
        "only some threads reach the record, under a condition that cannot be repeated"
    );
    record.require_movable(trace, 0..trace.events.len(), &mut assumptions)?;
    let statements = governed(&body, &region, &record)?;
    let ends = [&statements[0], &statements[statements.len() - 1]];
    let range = code.range(ends[0].span.to(ends[1].span));
    body.require_no_local_types(range.clone())?;
    let repeats =
        body.path_to(region.first.span).iter().any(|stmt| tree::is_loop(stmt) && stmt.span != region.first.span);

    let (mut names, words) = (body.names(), record.bytes() / record.word.size().unwrap_or(1));
    let [staged, turn, slot] = [&[record.array, "staged"][..], &["turn"], &["slot"]].map(|words| names.fresh(words));
    let copier = for_owners(&body, &names, range, &slot, &words.to_string());
    let (first, mut copier) = record.first_element(copier)?;
    let guards: Vec<String> = region.conjuncts().map(|(_, test)| test.copy(&mut copier)).collect::<Result<_>>()?;
    let declarations = copier.declarations();
    let transfer = |writer: &mut Writer, stores: bool| {
        let [shared, global] = match built_in_spelling(record.word).filter(|_| record.word != record.element) {
            Some(word) => [
                format!("reinterpret_cast<{word}*>({staged})[{slot}]"),
                format!("reinterpret_cast<{}{word}*>(&{first})[{slot} % {words}]", if stores { "" } else { "const " }),
            ],
            None => [format!("{staged}[{slot} / {words}][{slot} % {words}]"), format!("(&{first})[{slot} % {words}]")],
        };
        open_turns(writer, "int", [&turn, &slot], &words.to_string());
        declarations(writer);
        let [to, from] = if stores { [global, shared] } else { [shared, global] };
        writer.guarded(&guards, |writer| writer.line(format!("{to} = {from};")));
        writer.close();
    };
    // Rows of an odd length lie in different banks.
    let row = match record.length {
        1 => String::new(),
        length if length % 2 == 0 && record.word == record.element => format!("[{length} + 1]"),
        length => format!("[{length}]"),
    };
    let uses = record.uses(&body).into_iter();
    let uses: Vec<_> = uses.map(|(range, at)| code.replace(range, format!("{staged}[threadIdx.x]{at}"))).collect();
    let mut edits = uses.clone();
    replace_statements(&body, &mut edits, ends, |writer, original| {
        writer.line(format!("// The block moves its records together. Sized for blocks of up to {threads} threads."));
        writer.line(format!("__shared__ {} {staged}[{threads}]{row};", record.spelling));
        if record.is_loaded() {
            repeats.then(|| writer.line("__syncthreads();"));
            transfer(writer, false);
            writer.line("__syncthreads();");
        }
        if !record.is_stored() {
            return original(writer);
        }
        write_without_returns(&body, statements, &uses, writer);
        writer.line("__syncthreads();");
        transfer(writer, true);
        repeats.then(|| writer.line("__syncthreads();"));
    });
    remove_unused(&body, body.root, &mut edits);
    let title = format!("Move the records of `{}` through shared memory", record.array);
    Ok(Candidate { title, assumes: assumptions.into_sentences(), gain: Gain::Global, edits })
}

/// The statements from the first guard to the record's last use. Where the record is stored, every thread must get
/// past them, so they take in all that an early return skips.
fn governed<'a>(body: &Body<'a>, region: &Region<'a>, record: &Record<'a>) -> Result<&'a [Stmt]> {
    let all = if tree::is_block(region.holder) {
        tree::statements(region.holder)
    } else {
        std::slice::from_ref(region.first)
    };
    let from = &all[all.iter().position(|stmt| stmt.span == region.first.span).unwrap_or(0)..];
    let mut own = &from[..=from.iter().rposition(|stmt| stmt.span.contains(record.ends[1].span)).unwrap_or(0)];
    let is_exit = |stmt: &Stmt| region.holder.span == body.root.span && tree::early_return(stmt).is_some();
    if record.is_stored() && own.iter().any(is_exit) {
        own = from;
    }
    for stmt in own {
        let effects = body.effects(Node::Stmt(stmt));
        let leaves = effects.returns && !is_exit(stmt) || tree::jumps(stmt);
        ensure!(
            !(effects.collective || record.is_stored() && leaves) && body.is_spelled_out(stmt),
            "line {} leaves or waits, so the block could not move the records together",
            body.code.line_number(stmt.span)
        );
    }
    Ok(own)
}

/// Turns each `if (i >= n) return;` into an `if (i < n)` around what follows.
fn write_without_returns(body: &Body, statements: &[Stmt], edits: &[crate::Edit], writer: &mut Writer) {
    let code = &body.code;
    let exit = statements.iter().position(|stmt| tree::early_return(stmt).is_some()).unwrap_or(statements.len());
    if let [first, .., last] | [first @ last] = &statements[..exit] {
        let own = code.range(first.span.to(last.span));
        writer.paste(&code.edited(code.with_comments(own.clone()), edits), code.indent_at(own.start));
    }
    if let Some((stmt, condition)) = statements.get(exit).and_then(|stmt| Some((stmt, tree::early_return(stmt)?))) {
        let own = code.range(stmt.span);
        code.trivia_in(code.with_comments(own.clone()))
            .for_each(|comment| writer.paste(code.slice(comment), code.indent_at(own.start)));
        let test = code.range(condition.span);
        let passed = match edits.iter().any(|edit| test.contains(&edit.range.start)) {
            true => vec![format!("!({})", code.edited(test, edits))],
            false => Conjunct::all_of(condition, false).map(|test| test.text(body)).collect(),
        };
        writer.guarded(&passed, |writer| write_without_returns(body, &statements[exit + 1..], edits, writer));
    }
}

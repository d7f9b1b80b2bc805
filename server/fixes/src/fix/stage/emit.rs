//! Writes the shared array, the loops that fill and empty it, and the statements between them.

use warplens_ir::Stmt;
use warplens_ir::visit::Node;

use super::Staged;
use crate::query::{Body, tree};
use crate::rewrite::{Conjunct, for_owners, open_turns, remove_unused, replace_statements};
use crate::source::Writer;
use crate::{Edit, Result};

pub(super) fn edits<'a>(body: &Body<'a>, record: &Staged<'a>, threads: u32) -> Result<Vec<Edit>> {
    let (code, statements, Staged { region, spelling, words, .. }) = (&body.code, governed(body, record)?, record);
    let ends = [&statements[0], &statements[statements.len() - 1]];
    let range = code.range(ends[0].span.to(ends[1].span));
    body.require_no_local_types(range.clone())?;
    let repeats =
        body.path_to(region.first.span).iter().any(|stmt| tree::is_loop(stmt) && stmt.span != region.first.span);

    let mut names = body.names();
    let [staged, own, turn, slot] = [&[record.array, "staged"][..], &[record.array, "record"], &["turn"], &["slot"]]
        .map(|words| names.fresh(words));
    let (first, mut copier) = (record.first_element)(for_owners(body, &names, range, &slot, &words.to_string()))?;
    let guards: Vec<String> = record.guards.iter().map(|test| test.copy(&mut copier)).collect::<Result<_>>()?;
    let address = first.strip_prefix('*').map_or_else(|| format!("(&{first})"), str::to_owned);
    let declarations = copier.declarations();
    let transfer = |writer: &mut Writer, stores: bool| {
        let constant = if stores { "" } else { "const " };
        let shared = match record.word {
            Some(word) if !record.is_raw => format!("reinterpret_cast<{word}*>({staged})[{slot}]"),
            _ => format!("{staged}[{slot} / {words}][{slot} % {words}]"),
        };
        let cast = record.word.map_or(String::new(), |word| format!("reinterpret_cast<{constant}{word}*>"));
        let global = format!("{cast}{address}[{slot} % {words}]");
        open_turns(writer, "int", [&turn, &slot], &words.to_string());
        declarations(writer);
        let [to, from] = if stores { [global, shared] } else { [shared, global] };
        writer.guarded(&guards, |writer| writer.line(format!("{to} = {from};")));
        writer.close();
    };
    // Rows of an odd length lie in different banks.
    let row = match if record.is_raw { *words } else { record.length as u64 } {
        1 if !record.is_raw => String::new(),
        length if length % 2 == 0 && record.has_gaps => format!("[{length} + 1]"),
        length => format!("[{length}]"),
    };
    let copy = if record.is_raw { own.clone() } else { format!("{staged}[threadIdx.x]") };
    let uses = record.uses.iter();
    let uses: Vec<_> =
        uses.map(|(range, before, after)| code.replace(range.clone(), format!("{before}{copy}{after}"))).collect();
    let mut edits = uses.clone();
    replace_statements(body, &mut edits, ends, |writer, original| {
        writer.line(format!("// The block moves its records together. Sized for blocks of up to {threads} threads."));
        let element = record.word.filter(|_| record.is_raw).unwrap_or(spelling);
        writer.line(format!("__shared__ {element} {staged}[{threads}]{row};"));
        if record.is_raw {
            writer.line(format!("{spelling}& {own} = *reinterpret_cast<{spelling}*>({staged}[threadIdx.x]);"));
        }
        if record.is_loaded {
            repeats.then(|| writer.line("__syncthreads();"));
            transfer(writer, false);
            writer.line("__syncthreads();");
        }
        if !record.is_stored {
            return original(writer);
        }
        write_without_returns(body, statements, &uses, writer);
        writer.line("__syncthreads();");
        transfer(writer, true);
        repeats.then(|| writer.line("__syncthreads();"));
    });
    remove_unused(body, body.root, &mut edits);
    Ok(edits)
}

/// The statements from the first guard to the record's last use. Where the record is stored, every thread must get
/// past them, so they take in all that an early return skips.
fn governed<'a>(body: &Body<'a>, record: &Staged<'a>) -> Result<&'a [Stmt]> {
    let region = &record.region;
    let all = if tree::is_block(region.holder) {
        tree::statements(region.holder)
    } else {
        std::slice::from_ref(region.first)
    };
    let from = &all[all.iter().position(|stmt| stmt.span == region.first.span).unwrap_or(0)..];
    let mut own = &from[..=from.iter().rposition(|stmt| stmt.span.contains(record.last.span)).unwrap_or(0)];
    let is_exit = |stmt: &Stmt| region.holder.span == body.root.span && tree::early_return(stmt).is_some();
    if record.is_stored && own.iter().any(is_exit) {
        own = from;
    }
    for stmt in own {
        let effects = body.effects(Node::Stmt(stmt));
        let leaves = effects.returns && !is_exit(stmt) || tree::jumps(stmt);
        ensure!(
            !(effects.collective || record.is_stored && leaves) && body.is_spelled_out(stmt),
            "line {} leaves or waits, so the block could not move the records together",
            body.code.line_number(stmt.span)
        );
    }
    Ok(own)
}

/// Turns each `if (i >= n) return;` into an `if (i < n)` around what follows.
fn write_without_returns(body: &Body, statements: &[Stmt], edits: &[Edit], writer: &mut Writer) {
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

//! Writes each dealt loop above its guards, which it now tests for the owner of each slot.

use warplens_ir::visit::Node;
use warplens_ir::{Stmt, StmtKind};

use super::Dealt;
use crate::query::{Body, tree};
use crate::rewrite::{for_owners, needs_braces, open_turns, remove_unused, replace_statements};
use crate::source::{Binding, Names, Writer, replace_tokens};
use crate::{Edit, Result};

pub(super) fn edits(body: &Body, loops: &[Dealt]) -> Result<Vec<Edit>> {
    let (code, mut names, mut edits) = (&body.code, body.names(), Vec::new());
    let words = ["turn", "slot"].map(|word| names.fresh(&[word]));
    for group in loops.chunk_by(|a, b| a.region.first.span == b.region.first.span) {
        let (region, mut outcome) = (&group[group.len() - 1].region, Ok(()));
        let (whole, moved) = (region.first.span.to(region.last.span), || group.iter().map(|own| own.counted.stmt));
        let is_work = |stmt: &Stmt| {
            let is_simple = !matches!(stmt.kind, StmtKind::Block(_) | StmtKind::If { .. } | StmtKind::Return(None));
            let is_done = matches!(stmt.kind, StmtKind::Declare(..)) && body.effects(Node::Stmt(stmt)).is_pure();
            let has_effects =
                matches!(&stmt.kind, StmtKind::If { condition, .. } if !body.effects(Node::Expr(condition)).is_pure());
            whole.contains(stmt.span)
                && (is_simple && !is_done || has_effects)
                && !moved().any(|own| own.span.contains(stmt.span))
        };
        let ends_kernel = tree::statements(body.root).last().is_some_and(|last| last.span == region.last.span);
        let may_return = tree::all_statements(region.holder)
            .any(|stmt| whole.contains(stmt.span) && matches!(stmt.kind, StmtKind::Return(_)));
        let has_remainder = tree::all_statements(region.holder).any(is_work) || may_return && !ends_kernel;
        for stmt in moved() {
            let range = code.with_comments(code.range(stmt.span));
            edits.push(if needs_braces(body, stmt) { code.replace(range, "{}") } else { code.delete(range) });
        }
        let removals = edits.split_off(edits.len() - group.len());
        replace_statements(body, &mut edits, [region.first, region.last], |writer, _| {
            let range = region.range(body);
            let is_left =
                |comment: &std::ops::Range<usize>| !removals.iter().any(|own| own.range.contains(&comment.start));
            for comment in code.trivia_in(range.clone()).filter(|own| !has_remainder && is_left(own)) {
                writer.paste(code.slice(comment.clone()), code.indent_at(comment.start));
            }
            outcome = group.iter().try_for_each(|own| write(body, own, &names, &words, writer));
            if has_remainder {
                writer.paste(&code.edited(range, &removals), code.indent_at(code.range(whole).start));
            }
        });
        outcome?;
    }
    remove_unused(body, body.root, &mut edits);
    Ok(edits)
}

fn write<'a>(
    body: &Body<'a>,
    dealt: &Dealt<'a>,
    names: &Names<'a>,
    words: &[String; 2],
    writer: &mut Writer,
) -> Result<()> {
    let (code, counted, [turn, slot]) = (&body.code, &dealt.counted, words);
    let (own, bound) = (code.range(counted.stmt.span), counted.bound(body)?.0);
    let at = code.range(dealt.region.first.span).start;
    ensure!(body.means_the_same(bound.span, at), "the loop's length is not known above its guard");
    let length = code.operand(code.of(bound.span), Binding::Prefix);
    let mut copier = for_owners(body, names, at..own.end, slot, &length);
    let guards: Vec<String> =
        dealt.region.conjuncts().map(|(_, test)| test.copy(&mut copier)).collect::<Result<_>>()?;
    let hides = |text: &String| crate::source::has_word(text, &[counted.name]);
    ensure!(!guards.iter().any(hides), "the loop's `{}` hides the one that its guard tests", counted.name);
    let tested = copier.declarations();
    copier = copier.providing(counted.counter);
    for &array in &dealt.arrays {
        ensure!(body.is_visible(array, at), "`{}` is declared under the guard", body.name(array));
        copier = copier.providing(array);
    }
    let rounds = &counted.repeat.body;
    let mut text = copier.copy(Node::Stmt(rounds), rounds.span)?;
    for &array in &dealt.arrays {
        text = replace_tokens(
            &text,
            &[body.name(array), "[", counted.name, "]"],
            &format!("{}[{turn}]", body.name(array)),
        );
    }
    let (inner, indent) = without_braces(body, rounds, &text);

    writer.line("// Neighbouring threads take neighbouring elements, each on behalf of the thread whose run holds it.");
    let whole = code.with_comments(own.clone());
    for trivia in code.trivia_in(own.end..whole.end).chain(code.trivia_in(whole.start..own.start)) {
        writer.paste(code.slice(trivia), code.indent_at(own.start));
    }
    open_turns(writer, counted.spelling, [turn, slot], &length);
    tested(writer);
    writer.guarded(&guards, |writer| {
        hides(&text).then(|| writer.line(format!("const {} {} = {slot} % {length};", counted.spelling, counted.name)));
        copier.declarations()(writer);
        writer.paste(inner, indent);
    });
    writer.close();
    Ok(())
}

/// The statements in a `copy` of a loop's rounds, and the indentation that they had.
pub(super) fn without_braces<'t>(body: &'t Body, rounds: &Stmt, copy: &'t str) -> (&'t str, &'t str) {
    let (code, first) = (&body.code, tree::statements(rounds).first());
    let inner = if tree::is_block(rounds) { &copy[1..copy.len() - 1] } else { copy };
    (inner, first.map_or("", |first| code.indent_at(code.range(first.span).start)))
}

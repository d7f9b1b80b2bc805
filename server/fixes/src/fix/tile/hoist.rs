//! Moves the statements between the guards and the loop out from under the guards.
//!
//! What touches no memory now runs in every thread. The rest keeps its guard, as an `if` or as a `?:`.

use std::collections::BTreeSet;

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, ExprKind, Stmt, StmtKind, VarId};

use crate::query::{Body, tree};
use crate::rewrite::{Region, Step, needs_braces, remove_unused, replace_statements, zero_of};
use crate::source::{Binding, Writer};
use crate::{Edit, Result};

pub(super) struct Hoisted {
    /// The variables that are right only in the threads that pass the guards.
    pub guarded_variables: BTreeSet<VarId>,
    /// For each step of the region, the parts of it that keep their guard.
    guarded_parts: Vec<Vec<usize>>,
    /// A hoisted variable would clash with another of its name.
    needs_scope: bool,
}

impl Hoisted {
    pub fn new(body: &Body, region: &Region) -> Result<Hoisted> {
        let mut hoisted = Hoisted { guarded_variables: BTreeSet::new(), guarded_parts: Vec::new(), needs_scope: false };
        let mut arm = None;
        for step in &region.steps {
            let guarded = match step {
                Step::Guard { stmt, conjuncts, arm: own } => {
                    conjuncts
                        .iter()
                        .try_for_each(|conjunct| hoisted.require_repeatable(body, region, stmt, conjunct.test))?;
                    arm = own.or(arm);
                    Vec::new()
                }
                Step::Statement(parts) => {
                    let kept: Result<Vec<bool>> =
                        parts.iter().map(|part| hoisted.keeps_guard(body, region, part, arm)).collect();
                    kept?.iter().enumerate().filter(|part| *part.1).map(|part| part.0).collect()
                }
            };
            hoisted.guarded_parts.push(guarded);
        }
        Ok(hoisted)
    }

    /// Refuses a guard that cannot be evaluated again inside and after the loop, even by threads that failed an earlier
    /// one.
    fn require_repeatable(&self, body: &Body, region: &Region, stmt: &Stmt, test: &warplens_ir::Expr) -> Result<()> {
        let (effects, text) = (body.effects(Node::Expr(test)), body.code.of(test.span));
        ensure!(
            effects.is_pure() && effects.names.is_disjoint(&self.guarded_variables),
            "the guard `{text}` depends on data, so it is not known which elements may be loaded"
        );
        let until = stmt.span.to(region.path[region.path.len() - 1].span);
        let changes = |&id: &VarId| body.escapes(id) || body.changes_of(id).any(|change| until.contains(change.span));
        ensure!(!effects.names.iter().any(changes), "what the guard `{text}` tests changes after it");
        Ok(())
    }

    fn keeps_guard(&mut self, body: &Body, region: &Region, stmt: &Stmt, arm: Option<&Stmt>) -> Result<bool> {
        let (effects, line) = (body.effects(Node::Stmt(stmt)), body.code.line_number(stmt.span));
        ensure!(
            !effects.returns && !tree::jumps(stmt),
            "line {line} lets threads skip the loop, in a way that cannot be moved after it"
        );
        ensure!(!effects.collective, "line {line} needs the threads that the guard lets through, and no others");
        // The threads that fail an `if` go on after it, and must not see the change, there or in a later round.
        let repeats = body.innermost_loop(stmt.span).is_some_and(|own| own.span != stmt.span);
        let is_private = |id: VarId| {
            arm.is_none_or(|arm| {
                let is_fresh = body.declaration(id).is_some_and(|own| arm.span.contains(own.stmt.span));
                is_fresh || !repeats && tree::mentions(Node::Stmt(body.root), id).all(|at| arm.span.contains(at))
            })
        };
        // A thread that fails the guard may be the one whose divisor is 0.
        let may_divide_by_zero = tree::expressions(Node::Stmt(stmt)).any(|expr| {
            matches!(&expr.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                if expr.ty.is_integer() && body.sources(Node::Expr(divisor), stmt.span).thread_axes() != [false; 3])
        });
        let is_free = effects.is_local()
            && !may_divide_by_zero
            && effects.names.is_disjoint(&self.guarded_variables)
            && effects.changes().all(is_private)
            && !tree::all_statements(stmt).any(tree::is_loop);
        if let StmtKind::Declare(id, _) = stmt.kind {
            self.note_scope(body, region, id)?;
            self.guarded_variables.extend((!is_free).then_some(id));
        }
        self.guarded_variables.extend(effects.changes().filter(|_| !is_free));
        Ok(!is_free)
    }

    fn note_scope(&mut self, body: &Body, region: &Region, id: VarId) -> Result<()> {
        let (code, name) = (&body.code, body.name(id));
        let Some(old) = body.declaration(id).map(|declaration| code.range(declaration.scope)) else { return Ok(()) };
        let meets = |range: std::ops::Range<usize>| {
            let outside = [range.start..old.start.min(range.end), old.end.max(range.start)..range.end];
            outside.into_iter().any(|part| code.mentions(name, part))
        };
        ensure!(
            !meets(region.range(body)),
            "`{name}` would move out of its block, and meet another variable of that name"
        );
        let holder = code.range(region.holder.span);
        let with_parameters = if region.holder.span == body.root.span {
            code.range(body.kernel.name_span).end..holder.end
        } else {
            holder.clone()
        };
        // A variable that the enclosing block declares keeps its scope.
        self.needs_scope |= old.end != holder.end && meets(with_parameters);
        Ok(())
    }

    /// Whether something other than the loop needs to know that a thread has passed all the guards.
    pub fn tests_all_guards(&self, region: &Region) -> bool {
        let last_guard = region.steps.iter().rposition(|step| matches!(step, Step::Guard { .. })).unwrap_or(0);
        self.guarded_parts[last_guard..].iter().any(|parts| !parts.is_empty())
    }

    /// Writes the region again: what `declare` writes, the hoisted statements, what `repeat` makes of the loop and of the
    /// condition under which a thread ran it, and the rest.
    pub fn around(
        &self,
        body: &Body,
        region: &Region,
        flag: Option<&str>,
        declare: impl FnOnce(&mut Writer),
        repeat: impl FnOnce(&[String], &mut Writer) -> Result<()>,
    ) -> Result<Vec<Edit>> {
        let declares_for_later = |step: &Step| {
            matches!(step.stmt().kind, StmtKind::Declare(..)) && step.stmt().span.end <= region.last.span.start
        };
        ensure!(
            !self.needs_scope || !region.steps.iter().any(declares_for_later),
            "a variable would move out of its block, and meet another of its name"
        );
        let (mut edits, mut outcome) = (Vec::new(), Ok(()));
        replace_statements(body, &mut edits, [region.first, region.last], |writer, _| {
            let is_scoped = self.needs_scope && !needs_braces(body, region.first);
            is_scoped.then(|| writer.open(""));
            let remainder = remainder(body, region, writer);
            declare(writer);
            outcome = self.write(body, region, flag, writer).and_then(|passed| repeat(&passed, writer));
            if outcome.is_ok() {
                remainder(writer);
                is_scoped.then(|| writer.close());
            }
        });
        remove_unused(body, body.root, &mut edits);
        outcome.map(|()| edits)
    }

    /// Writes the statements, and gives the condition under which a thread runs the loop.
    fn write(&self, body: &Body, region: &Region, flag: Option<&str>, writer: &mut Writer) -> Result<Vec<String>> {
        let (code, mut passed, mut is_open) = (&body.code, Vec::<String>::new(), false);
        for (at, (step, guarded)) in region.steps.iter().zip(&self.guarded_parts).enumerate() {
            let own = code.range(step.stmt().span);
            let needs_if = !guarded.is_empty() && !matches!(step.stmt().kind, StmtKind::Declare(..));
            match (std::mem::replace(&mut is_open, needs_if), needs_if) {
                (true, false) => writer.close(),
                (false, true) => writer.open(&format!("if ({})", passed.join(" && "))),
                _ => {}
            }
            match step {
                Step::Guard { conjuncts, .. } => {
                    passed.extend(conjuncts.iter().map(|conjunct| conjunct.text(body)));
                    if let Some(flag) =
                        flag.filter(|_| region.steps[at + 1..].iter().all(|later| matches!(later, Step::Statement(_))))
                    {
                        writer.line(format!("const bool {flag} = {};", passed.join(" && ")));
                        passed = vec![flag.to_owned()];
                    }
                }
                Step::Statement(parts) => {
                    let declarators = guarded.iter().filter(|_| !needs_if);
                    let edits: Result<Vec<Edit>> =
                        declarators.map(|&part| guarded_value(body, &parts[part], &passed.join(" && "))).collect();
                    let range = code.with_comments(own.clone());
                    if code.has_blank_line_above(range.start) {
                        writer.blank();
                    }
                    writer.paste(&code.edited(range, &edits?), code.indent_at(own.start));
                }
            }
        }
        if is_open {
            writer.close();
        }
        Ok(passed)
    }
}

fn guarded_value(body: &Body, stmt: &Stmt, passed: &str) -> Result<Edit> {
    let (StmtKind::Declare(id, Some(value)), code) = (&stmt.kind, &body.code) else {
        return Err("a declaration is not understood".into());
    };
    let variable = body.program.variable(*id);
    let range = code.initializer(variable.span, value.span).filter(|range| code.word_after(range.start) != "{");
    let (range, zero) = range
        .zip(zero_of(body, variable))
        .ok_or_else(|| format!("`{}` cannot be declared in the threads that fail the guard", variable.name))?;
    Ok(code.replace(range.clone(), format!("{passed} ? {} : {zero}", code.operand(code.slice(range), Binding::Or))))
}

/// Writes what stays under the guards once the loop has moved out. If nothing does, only the comments are kept.
fn remainder(body: &Body, region: &Region, writer: &mut Writer) -> impl FnOnce(&mut Writer) + use<> {
    let code = &body.code;
    let moved = region
        .steps
        .iter()
        .filter(|step| matches!(step, Step::Statement(_)))
        .map(Step::stmt)
        .chain(region.path.last().copied());
    let removal = |stmt: &Stmt| {
        let range = code.with_comments(code.range(stmt.span));
        if needs_braces(body, stmt) { code.replace(range, "{}") } else { code.delete(range) }
    };
    let (range, edits) = (region.range(body), moved.map(removal).collect::<Vec<_>>());
    let indent = code.indent_at(code.range(region.first.span).start).to_owned();
    let text = region.has_remainder(body).then(|| code.edited(range.clone(), &edits));
    let is_moved = |comment: &std::ops::Range<usize>| edits.iter().any(|edit| edit.range.contains(&comment.start));
    for comment in code.trivia_in(range).filter(|comment| text.is_none() && !is_moved(comment)) {
        writer.paste(code.slice(comment), &indent);
    }
    move |writer: &mut Writer| text.iter().for_each(|text| writer.paste(text, &indent))
}

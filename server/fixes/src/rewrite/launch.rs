//! The text of a kernel's launches: their grids and blocks, and the variables behind those.

use std::ops::Range;
use std::sync::Arc;

use warplens_base::Span;
use warplens_cuda::TokenKind;
use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, LaunchExpr, Program, StmtKind, Type, VarId};

use crate::query::{Effects, tree};
use crate::source::{Binding, Code, Names, has_word, inside};
use crate::{Edit, Result, Run, Subject};

/// The calls that take a grid and a block as arguments.
const LAUNCH_CALLS: [&str; 5] = [
    "cudaLaunchKernel",
    "hipLaunchKernel",
    "hipLaunchKernelGGL",
    "cudaLaunchCooperativeKernel",
    "hipLaunchCooperativeKernel",
];

/// One launch as the source spells it, such as `sums<<<(n + 127) / 128, 128>>>(a, n)`, with the runs that it gives.
pub struct LaunchText<'a> {
    pub code: Code<'a>,
    pub program: Arc<Program>,
    pub launch: LaunchExpr,
    /// The body of the function that it stands in.
    pub function: Span,
    pub runs: Vec<Run<'a>>,
    /// How many of the kernel's launches stand before it in that function.
    rank: usize,
}

/// Each launch in the source once. Refuses unless all can be seen, and edited without touching another kernel.
pub fn launches<'a>(subject: &Subject<'a>, assumes: &mut Vec<String>) -> Result<Vec<LaunchText<'a>>> {
    const LIBRARY: &str = "a launch comes from a library's macro or function";
    subject.require_launches(assumes)?;
    let mut found: Vec<LaunchText> = Vec::new();
    for &run in &subject.runs {
        let Some(launch) = run.launch else { continue };
        if let Some(known) = found.iter_mut().find(|known| known.launch.whole == launch.whole) {
            known.runs.push(run);
            continue;
        }
        let program = subject.view.host(launch).ok_or("the launch must change too, and it is not in C++")?;
        let function = tree::function_at(&program, launch.whole).ok_or(LIBRARY)?.body.span;
        let written = tree::launch_at(&program, launch.whole).ok_or(LIBRARY)?.clone();
        let code = Code::up_to(subject.view, function)?;
        let line = code.line_number(launch.span);
        ensure!(
            is_written_out(&code, launch.span, &written),
            "the launch on line {line} must change too, and it comes from a macro"
        );
        let is_named = has_word(code.of(launch.name), &[&run.kernel.name]);
        ensure!(
            is_named && !subject.view.is_shared(launch),
            "the launch on line {line} must change too, and it may start other kernels"
        );
        found.push(LaunchText { code, launch: written, program: program.clone(), function, runs: vec![run], rank: 0 });
    }
    let places: Vec<Span> = found.iter().map(|text| text.launch.whole).collect();
    for text in &mut found {
        text.rank =
            places.iter().filter(|&&at| text.function.contains(at) && at.start < text.launch.whole.start).count();
    }
    Ok(found)
}

/// Whether the grid and the block each have a text of their own in the launch, which serves nothing else.
fn is_written_out(code: &Code, marker: Span, launch: &LaunchExpr) -> bool {
    let [grid, block] = [&launch.grid, &launch.block].map(|expr| code.range(expr.span));
    let opening = code.word_after(code.range(marker).start);
    let is_launch = opening == "<<" || LAUNCH_CALLS.contains(&code.word_after(code.range(launch.whole).start));
    let from = if opening == "<<" { code.range(marker).start } else { code.range(launch.name).end };
    is_launch && grid.end <= block.start && !code.hides_comma(from..block.end)
}

impl LaunchText<'_> {
    /// The arguments of `dim3(...)` or `{...}`, where the text at a span is that.
    pub fn spelled_sides(&self, span: Span) -> Option<Vec<Range<usize>>> {
        let (code, range) = (&self.code, self.code.range(span));
        let open = if code.word_after(range.start) == "dim3" {
            code.after(range.start + 1)?
        } else {
            code.after(range.start).filter(|open| code.word(open) == "{")?
        };
        let (sides, end) = code.bracketed(open.start, ",")?;
        let is_copy = matches!(&sides[..], [only] if !self.is_number(only));
        (end == range.end && sides.len() <= 3 && !is_copy && !sides.iter().any(Range::is_empty)).then_some(sides)
    }

    /// The text of the sides in the declaration of a `dim3` that the launch's function never changes.
    pub fn declared_sides(&self, id: VarId) -> Option<Vec<Range<usize>>> {
        let (code, function) = (&self.code, tree::function_at(&self.program, self.function)?);
        let value = tree::all_statements(&function.body).find_map(|stmt| match &stmt.kind {
            StmtKind::Declare(declared, value) if *declared == id => value.as_ref(),
            _ => None,
        })?;
        let name = code.range(self.program.variable(id).span);
        let direct = code.after(name.end).filter(|open| matches!(code.word(open), "(" | "{"));
        let sides = direct.and_then(|open| Some(code.bracketed(open.start, ",")?.0));
        let sides = sides.or_else(|| self.spelled_sides(value.span))?;
        let is_conditional = code.directives_in(code.range(self.function)).any(|keyword| keyword == "endif");
        let is_copy = sides.len() == 1 && !self.is_number(&sides[0]);
        let is_fixed = !Effects::of_stmt(&self.program, &function.body).writes.contains(&id);
        (is_fixed && !is_conditional && !is_copy && !code.hides_comma(name.start..sides.last()?.end)).then_some(sides)
    }

    /// Whether the text at a range is an integer, and not a whole `dim3`.
    fn is_number(&self, range: &Range<usize>) -> bool {
        self.code.tokens_in(range.clone()).iter().all(|token| token.kind == TokenKind::Number)
            || self.values_of(range).any(|expr| !expr.ty.is_aggregate())
    }

    /// The text of one side. A fraction must be cut off, as `dim3` does, before anything is computed from it.
    fn side(&self, range: Range<usize>) -> String {
        let (text, is_float) = (self.code.slice(range.clone()), self.values_of(&range).any(|expr| expr.ty.is_float()));
        if is_float { format!("unsigned({text})") } else { text.to_owned() }
    }

    /// The expressions of the launch's function that a range is the text of.
    fn values_of(&self, range: &Range<usize>) -> impl Iterator<Item = &Expr> {
        let holders = self.program.functions.iter().filter(|function| self.function.contains(function.body.span));
        let all = holders.flat_map(|function| tree::expressions(Node::Stmt(&function.body)));
        all.filter(|expr| self.covers(range, expr))
    }

    /// Whether an expression is all of a range, but for parentheses.
    fn covers(&self, range: &Range<usize>, expr: &Expr) -> bool {
        let (code, own) = (&self.code, self.code.range(expr.span));
        let around = [code.tokens_in(range.start..own.start), code.tokens_in(own.end..range.end)];
        inside(&own, range) && around.concat().iter().all(|token| matches!(code.word(token), "(" | ")"))
    }

    /// The text of each side of a grid or a block, as far as the last that may be over 1, and at least `count`.
    pub fn sides(&self, expr: &Expr, count: usize) -> Result<Vec<String>> {
        let code = &self.code;
        let padded = |mut sides: Vec<String>| {
            sides.resize(sides.len().max(count), "1".into());
            sides
        };
        if let Some(sides) = self.spelled_sides(expr.span) {
            return Ok(padded(sides.into_iter().map(|side| self.side(side)).collect()));
        }
        if !tree::as_written(expr).ty.is_aggregate() {
            return Ok(padded(vec![self.side(code.range(expr.span))]));
        }
        self.require_repeatable(expr)?;
        // The launches seen may leave a side at 1 that another caller or build does not.
        let declared = tree::loaded_variable(expr).and_then(|id| self.declared_sides(id));
        let count = declared.map_or(3, |sides| sides.len().clamp(count, 3));
        // `dim3(blocks)` is a copy of `blocks`.
        let own = code.range(expr.span);
        let copied = code
            .after(own.start + 1)
            .filter(|_| code.word_after(own.start) == "dim3")
            .and_then(|open| code.bracketed(open.start, ","));
        let is_dim3 = |only: &Range<usize>| {
            self.values_of(only).next().is_some_and(|value| value.ty == expr.ty) && !self.is_number(only)
        };
        let copied = copied.filter(|(parts, end)| *end == own.end && matches!(&parts[..], [only] if is_dim3(only)));
        let whole = code.operand(code.slice(copied.map_or(own, |(parts, _)| parts[0].clone())), Binding::Primary);
        Ok(["x", "y", "z"][..count].iter().map(|axis| format!("{whole}.{axis}")).collect())
    }

    /// As [`Self::sides`] for the grid. One that a call computes gets a variable above the launch, so it runs once.
    pub fn grid_sides(&self, count: usize, edits: &mut Vec<Edit>) -> Result<Vec<String>> {
        let (code, grid) = (&self.code, &self.launch.grid);
        let path =
            tree::function_at(&self.program, self.function).map(|own| tree::path_to(&own.body, self.launch.whole));
        let path = path.unwrap_or_default();
        let (at, is_call) = (
            code.range(self.launch.whole).start,
            matches!(tree::as_written(grid).kind, ExprKind::Call(..) | ExprKind::Unknown(..)),
        );
        let has_room = matches!(path[..], [.., holder, own] if tree::is_block(holder) && code.range(own.span).start == at)
            && code.starts_line(at)
            && code.uses("goto", code.range(self.function)).next().is_none();
        let is_spelled = self.spelled_sides(grid.span).is_some()
            || !tree::as_written(grid).ty.is_aggregate() && tree::as_written(grid).ty != Type::Opaque;
        if !has_room || !is_call || is_spelled {
            return self.sides(grid, count);
        }
        let mut names = Names::new(code, &self.program);
        let name = (0..=self.rank).map(|_| names.fresh(&["grid"])).last().unwrap_or_default();
        edits.push(code.insert(at, format!("const dim3 {name} = {};\n{}", code.of(grid.span), code.indent_at(at))));
        Ok(["x", "y", "z"].map(|axis| format!("{name}.{axis}")).into())
    }

    /// Refuses a grid or a block whose text may not run twice.
    pub fn require_repeatable(&self, expr: &Expr) -> Result<()> {
        let (effects, line) = (Effects::of_expr(&self.program, expr), self.code.line_number(expr.span));
        ensure!(
            !effects.stores && !effects.collective && effects.changes().next().is_none(),
            "the shape of the launch on line {line} has side effects"
        );
        Ok(())
    }

    pub fn set(&self, expr: &Expr, sides: &[String]) -> Edit {
        let is_number =
            sides.len() == 1 && self.launch.whole.contains(expr.span) && self.code.of(self.launch.whole).contains("<<");
        let (code, range, sides) = (&self.code, self.code.range(expr.span), sides.join(", "));
        // The IR has only the `grid` of `dim3(grid)`.
        let is_wrapped = code.word_after(range.end) == ")"
            && code
                .before(range.start)
                .is_some_and(|open| [code.word_before(open.start), code.word(open)] == ["dim3", "("]);
        code.replace(range, if is_number || is_wrapped { sides } else { format!("dim3({sides})") })
    }

    /// A comment on a line of its own above the launch, where the launch starts a line.
    pub fn remark(&self, text: &str) -> Option<Edit> {
        let (code, at) = (&self.code, self.code.range(self.launch.whole).start);
        code.starts_line(at).then(|| code.insert(at, format!("// {text}\n{}", code.indent_at(at))))
    }
}

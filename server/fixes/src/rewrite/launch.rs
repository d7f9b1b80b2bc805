//! The text of a kernel's launches: their grids and blocks, and the variables behind those.

use std::ops::Range;
use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, LaunchExpr, Program};

use crate::proof::{Effects, tree};
use crate::text::{Binding, Code};
use crate::{Edit, Result, Run, Subject};

pub struct LaunchText<'a> {
    pub code: Code<'a>,
    pub program: Arc<Program>,
    pub launch: LaunchExpr,
    /// The body of the function that it stands in.
    pub function: Span,
    pub runs: Vec<Run<'a>>,
}

/// Each launch in the source once. Refuses unless all can be seen, and edited without touching another kernel.
pub fn launches<'a>(subject: &Subject<'a>) -> Result<Vec<LaunchText<'a>>> {
    subject.require_launches()?;
    let mut found: Vec<LaunchText> = Vec::new();
    for &run in &subject.runs {
        let Some(launch) = run.launch else { continue };
        if let Some(known) = found.iter_mut().find(|known| known.launch.whole == launch.whole) {
            known.runs.push(run);
            continue;
        }
        let program = subject.view.host(launch).ok_or("the launch must change too, and it is not in C++")?;
        let function =
            tree::function_at(&program, launch.whole).ok_or("a launch comes from a library's macro or function")?;
        let mut all = program.functions.iter().flat_map(|function| tree::expressions(Node::Stmt(&function.body)));
        let written = all.find_map(|expr| match &expr.kind {
            ExprKind::Launch(written) if written.whole == launch.whole => Some(LaunchExpr::clone(written)),
            _ => None,
        });
        let written = written.ok_or("a launch comes from a library's macro or function")?;
        let (code, function) = (Code::up_to(subject.view, function.body.span)?, function.body.span);
        let line = code.line_number(launch.span);
        let by_macro =
            code.is_macro(&code.range(launch.span)) && !code.of(launch.whole).starts_with("hipLaunchKernelGGL");
        ensure!(!by_macro, "the launch on line {line} must change too, and it comes from a macro");
        ensure!(
            code.uses(&run.kernel.name, code.range(launch.name)).next().is_some()
                || code.of(launch.name).contains(&format!("::{}", run.kernel.name)),
            "the launch on line {line} must change too, and it may start other kernels"
        );
        found.push(LaunchText { code, launch: written, program: program.clone(), function, runs: vec![run] });
    }
    Ok(found)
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
        let is_number = |side: &Range<usize>| !side.is_empty() && !self.is_dim3_variable(side);
        (end == range.end && sides.len() <= 3 && sides.iter().all(is_number)).then_some(sides)
    }

    fn is_dim3_variable(&self, range: &Range<usize>) -> bool {
        self.program
            .variables
            .iter()
            .any(|variable| variable.ty.is_aggregate() && *variable.name == *self.code.slice(range.clone()))
    }

    /// The text of each side of a grid or a block, as far as the last that may be over 1.
    pub fn sides(&self, expr: &Expr, count: usize) -> Result<Vec<String>> {
        let code = &self.code;
        if let Some(sides) = self.spelled_sides(expr.span) {
            return Ok(sides.into_iter().map(|side| code.slice(side).to_owned()).collect());
        }
        if !tree::as_written(expr).ty.is_aggregate() {
            return Ok(vec![code.of(expr.span).to_owned()]);
        }
        let effects = Effects::of_expr(&self.program, expr);
        let line = code.line_number(expr.span);
        ensure!(
            !effects.stores && !effects.collective && effects.changes().next().is_none(),
            "the shape of the launch on line {line} has side effects"
        );
        let whole = code.operand(code.of(expr.span), Binding::Primary);
        Ok(["x", "y", "z"][..count].iter().map(|axis| format!("{whole}.{axis}")).collect())
    }

    /// How many sides of the grid may be over 1.
    pub fn grid_rank(&self) -> usize {
        let rank = |run: &Run| {
            run.shape
                .grid
                .as_ref()
                .map_or(3, |grid| grid.iter().rposition(|side| side.known() != Some(1)).map_or(1, |last| last + 1))
        };
        self.runs.iter().map(rank).max().unwrap_or(3)
    }

    pub fn block_rank(&self) -> usize {
        let rank = |run: &Run| {
            run.shape
                .block
                .as_ref()
                .map_or(3, |block| block.iter().rposition(|side| side.known() != Some(1)).map_or(1, |last| last + 1))
        };
        self.runs.iter().map(rank).max().unwrap_or(3)
    }

    pub fn set(&self, expr: &Expr, sides: &[String]) -> Edit {
        let is_number =
            sides.len() == 1 && self.launch.whole.contains(expr.span) && self.code.of(self.launch.whole).contains("<<");
        self.code.replace(
            self.code.range(expr.span),
            if is_number { sides[0].clone() } else { format!("dim3({})", sides.join(", ")) },
        )
    }

    /// A comment on a line of its own above the launch, where the launch starts a line.
    pub fn remark(&self, text: &str) -> Option<Edit> {
        let (code, at) = (&self.code, self.code.range(self.launch.whole).start);
        code.starts_line(at).then(|| code.insert(at, format!("// {text}\n{}", code.indent_at(at))))
    }
}

//! Pads an array of one dimension, by moving element `i` to `i + i / pitch * padding` in every subscript.

use std::ops::Range;

use warplens_cuda::{Token, TokenKind};
use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, PlaceKind};

use super::{Array, widen};
use crate::query::{Effects, Probes, general_shapes, tree};
use crate::source::{Binding, Code, Names};
use crate::{Edit, Result, Subject};

/// The width of all the banks together.
const BANK_ROW_BYTES: u64 = 128;

pub(super) struct Plan {
    pub pitch: u64,
    pitch_text: String,
    subscripts: Vec<Subscript>,
    helper: Option<Helper>,
}

/// A lambda that pads an index, so that no formula is written twice.
struct Helper {
    name: String,
    parameter: String,
    /// The statement that declares the array.
    after: Range<usize>,
}

#[derive(PartialEq)]
enum Subscript {
    /// `row * pitch + column`, with the column proven to lie in its row. The range is that of the pitch.
    Row(Range<usize>),
    Other(Range<usize>),
}

impl Plan {
    pub fn new(subject: &Subject, code: &Code, arrays: &[Array]) -> Result<Plan> {
        let mut plans = arrays.iter().map(|array| Plan::of_run(subject, code, array));
        let first = plans.next().ok_or("the array is not known")??;
        for other in plans {
            let other = other?;
            let is_alike = (&other.pitch_text, &other.subscripts) == (&first.pitch_text, &first.subscripts);
            ensure!(is_alike, "the kernel's instantiations and launches would each need different code");
        }
        Ok(first)
    }

    fn of_run(subject: &Subject, code: &Code, array: &Array) -> Result<Plan> {
        let name = &array.variable.name;
        ensure!(
            array.is_direct() && array.uses(0) == array.uses(1),
            "`{name}` has one dimension, and is used through pointers that rely on its layout"
        );
        let mut indices: Vec<(&Expr, Range<usize>, bool)> = Vec::new();
        for (place, _) in array.places().filter(|place| place.1 == 1) {
            let PlaceKind::Index(whole, index) = &place.kind else { continue };
            let open = code
                .after(code.range(whole.span).end)
                .filter(|open| code.of(whole.span) == &**name && code.word(open) == "[");
            let text = open
                .and_then(|open| code.bracketed(open.start, "")?.0.pop())
                .ok_or_else(|| format!("a subscript of `{name}` stands in a macro"))?;
            let effects = Effects::of_expr(&array.run.kernel.program, index);
            ensure!(
                !effects.stores
                    && !effects.collective
                    && !effects.names.contains(&array.id)
                    && effects.changes().next().is_none(),
                "a subscript of `{name}` cannot be computed twice"
            );
            indices.push((index, text, place.span == subject.span));
        }
        let size = array.variable.ty.element().size().unwrap_or(4);
        let spelled = indices.iter().filter(|index| index.2).find_map(|index| row_form(index.0));
        let pitch = spelled.map_or((BANK_ROW_BYTES / size).max(1), |(pitch, ..)| pitch);
        // The pitch is written into every subscript, and into the declaration, where a local name may mean another
        // thing.
        let means_one_thing = |name: &str| {
            let variables = array.run.kernel.program.variables.iter();
            let mut locals = variables.filter(|own| *own.name == *name && code.holds(own.span));
            locals.next().is_none_or(|own| own.span.end < array.variable.span.start) && locals.next().is_none()
        };
        let words = spelled.map(|(_, text, _)| code.range(text.span));
        let words = words.filter(|words| code.names_in(words.clone()).all(|token| means_one_thing(code.word(token))));
        let pitch_text = words.map_or(pitch.to_string(), |words| code.operand(code.slice(words), Binding::Prefix));
        let subscript = |(index, text, _): (&Expr, Range<usize>, bool)| match row_form(index) {
            Some((own, factor, column)) if own == pitch && stays_in_row(subject, array, column, pitch) => {
                Subscript::Row(code.range(factor.span))
            }
            _ => Subscript::Other(text),
        };
        let subscripts: Vec<Subscript> = indices.into_iter().map(subscript).collect();
        let is_formula = |own: &Subscript| {
            matches!(own, Subscript::Other(text) if code.tokens_in(text.clone()).iter().any(|token| {
                token.kind == TokenKind::Punctuation && code.word(token) != "."
            }))
        };
        let helper = subscripts.iter().any(is_formula).then(|| Helper::new(code, array)).flatten();
        Ok(Plan { pitch, pitch_text, subscripts, helper })
    }

    pub fn edits(&self, code: &Code, extent: Range<usize>, padding: u64) -> Vec<Edit> {
        let times = if padding == 1 { String::new() } else { format!(" * {padding}") };
        let spread = |range: Range<usize>| {
            let gaps =
                format!("{} / {}{times}", code.operand(code.slice(range.clone()), Binding::Product), self.pitch_text);
            widen(code, range, &gaps)
        };
        let edit = |subscript: &Subscript| match subscript {
            Subscript::Row(pitch) => code.replace(
                pitch.clone(),
                format!("({} + {padding})", code.operand(code.slice(pitch.clone()), Binding::Sum)),
            ),
            Subscript::Other(index) => spread(index.clone()),
        };
        // `rows * pitch` becomes `rows * (pitch + 1)`.
        let last = code
            .before(extent.end)
            .filter(|last| code.word(last) == self.pitch_text && code.word_before(last.start) == "*");
        let is_product = code.tokens_in(extent.clone()).len() == 3
            && code.operand(code.slice(extent.clone()), Binding::Product) == code.slice(extent.clone());
        let size = last.filter(|_| is_product).map_or(Subscript::Other(extent), |last| Subscript::Row(last.range()));
        let mut edits = vec![edit(&size)];
        for subscript in &self.subscripts {
            match (subscript, &self.helper) {
                (Subscript::Other(index), Some(Helper { name, .. })) => {
                    edits.extend([code.insert(index.start, format!("{name}(")), code.insert(index.end, ")")])
                }
                _ => edits.push(edit(subscript)),
            }
        }
        edits.extend(self.helper.iter().map(|Helper { name, parameter, after }| {
            let (indent, pitch) = (code.indent_at(after.start), &self.pitch_text);
            let lambda = format!("[](int {parameter}) {{ return {parameter} + {parameter} / {pitch}{times}; }}");
            code.insert(code.with_comments(after.clone()).end, format!("\n{indent}const auto {name} = {lambda};"))
        }));
        edits
    }
}

impl Helper {
    /// Nothing where a jump could pass its declaration, or where a lambda that uses the array would have to capture it.
    fn new(code: &Code, array: &Array) -> Option<Helper> {
        let root = &array.function.body;
        let [.., holder, stmt] = tree::path_to(root, array.variable.span)[..] else { return None };
        let (after, mut names) = (code.range(stmt.span), Names::new(code, &array.run.kernel.program));
        let uses = || code.uses(&array.variable.name, code.range(array.variable.span).end..code.range(root.span).end);
        let is_plain = |token: &Token| {
            token.start >= after.end
                && tree::mentions(Node::Stmt(root), array.id).any(|at| code.range(at) == token.range())
        };
        let has_room = tree::is_block(holder)
            && code.word_before(after.end) == ";"
            && code.macro_around(&(after.end - 1..after.end)).is_none()
            && !code.mentions("goto", code.range(root.span))
            && code.directives_in(code.range(root.span)).all(|keyword| keyword == "pragma");
        let [name, parameter] = [&[&array.variable.name, "padded"][..], &["index"]].map(|words| names.fresh(words));
        (has_room && uses().all(is_plain)).then_some(Helper { name, parameter, after })
    }
}

/// `row * pitch + column`, in any order: the pitch, its expression, and the column.
fn row_form(index: &Expr) -> Option<(u64, &Expr, &Expr)> {
    let ExprKind::Binary(BinaryOp::Add, left, right) = &tree::as_written(index).kind else { return None };
    [(left, right), (right, left)].into_iter().find_map(|(product, column)| {
        let ExprKind::Binary(BinaryOp::Mul, a, b) = &tree::as_written(product).kind else { return None };
        let factor = [b, a].into_iter().find(|factor| {
            factor.span != product.span && tree::as_written(factor).as_int().is_some_and(|pitch| pitch > 1)
        })?;
        Some((tree::as_written(factor).as_int()? as u64, &**factor, &**column))
    })
}

fn stays_in_row(subject: &Subject, array: &Array, column: &Expr, pitch: u64) -> bool {
    let (run, mut probes) = (array.run, Probes::default());
    let program = &run.kernel.program;
    let holder = tree::path_to(tree::root(program), column.span).pop().filter(|stmt| !tree::is_loop(stmt));
    let names = Effects::of_expr(program, column).names;
    let is_settled = |stmt: &&warplens_ir::Stmt| Effects::of(program, Node::Stmt(stmt)).writes.is_disjoint(&names);
    // [`Subscript::Other`] is right for any block, so it serves where a launch could be missing.
    let has_every_block = || {
        let mut assumes = Vec::new();
        !run.facts.block.is_guess() && subject.require_blocks(&mut assumes).is_ok() && assumes.is_empty()
    };
    let Some(holder) = holder.filter(is_settled).filter(|_| has_every_block()) else {
        return false;
    };
    let probe = probes.add(holder, column);
    let bounds = probes
        .run(run.kernel, &general_shapes(run)[0], subject.gpu)
        .ok()
        .and_then(|observed| Some(observed.trace.arena.bounds(observed.value(probe)?)));
    bounds.is_some_and(|(low, high)| low >= 0 && high < pitch as i64)
}

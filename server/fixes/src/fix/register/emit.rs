//! Writes the kernel's body again, with arrays for the variables that have copies, and loops over those.

use std::collections::BTreeMap;
use std::ops::Range;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{Builtin, ExprKind, StmtKind, Type, VarId};

use super::AXES;
use super::edges::Limit;
use super::plan::{Axes, Leaf, NONE, Part, Plan};
use crate::query::{Body, tree};
use crate::rewrite::{bare, element_spelling, type_name};
use crate::source::{Binding, Names, Writer, has_word};
use crate::{Edit, Result};

/// In a larger block, a thread with many results may need more registers than the block can have.
const THREADS_WITH_ALL_REGISTERS: u32 = 256;

struct Emitter<'e, 'a> {
    body: &'e Body<'a>,
    plan: &'e Plan<'e, 'a>,
    limits: &'e [Limit],
    names: Names<'a>,
    /// By axis: the number of merged blocks, the counter over them, and the old grid's side.
    counts: [String; 2],
    counters: [String; 2],
    sides: [String; 2],
    /// The array that holds the copies of a parameter.
    copies: BTreeMap<VarId, String>,
}

pub(super) fn edits<'a>(body: &Body<'a>, plan: &Plan<'_, 'a>, limits: &[Limit], threads: u32) -> Result<Vec<Edit>> {
    let (code, mut names) = (&body.code, body.names());
    let [counts, counters, sides] = [Some("results"), None, Some("blocks")].map(|word| {
        AXES.map(|axis| word.map_or_else(|| vec![["rx", "ry"][axis as usize]], |word| vec![word, axis.name()]))
            .map(|words| names.fresh(&words))
    });
    let parameters =
        body.program.function(body.program.entry).parameters.iter().filter(|id| plan.variables.contains_key(id));
    let copies = parameters.map(|&id| (id, names.fresh(&[body.name(id), "each"]))).collect();
    let mut emitter = Emitter { body, plan, limits, names, counts, counters, sides, copies };

    let [first, .., last] = tree::statements(body.root) else { return Err("the kernel is too short".into()) };
    let range = code.with_comments(code.range(first.span.to(last.span)));
    let mut writer = body.writer(code.range(first.span).start);
    emitter.preamble(&mut writer)?;
    emitter.parts(&plan.parts, &mut writer)?;
    let mut edits = vec![code.replace(range, writer.finish())];
    if threads > THREADS_WITH_ALL_REGISTERS && body.kernel.launch_bounds.is_none() {
        let name = code.range(body.kernel.name_span);
        ensure!(
            code.word_before(name.start) == "void",
            "the kernel needs `__launch_bounds__`, which has no place before its name"
        );
        edits.push(code.insert(name.start, format!("__launch_bounds__({threads}) ")));
    }
    Ok(edits)
}

/// `y` before `x`, as subscripts and loops are nested.
fn outermost_first(axes: Axes) -> impl Iterator<Item = usize> {
    [1, 0].into_iter().filter(move |&axis| axes[axis])
}

fn brackets(axes: Axes, words: &[String; 2]) -> String {
    outermost_first(axes).map(|axis| format!("[{}]", words[axis])).collect()
}

impl<'a> Emitter<'_, 'a> {
    fn preamble(&self, writer: &mut Writer) -> Result<()> {
        let merged = outermost_first(self.plan.factors.map(|factor| factor > 1));
        let counts: Vec<_> =
            merged.map(|axis| format!("{} = {}", self.counts[axis], self.plan.factors[axis])).collect();
        writer
            .line("// Each block does the work of several, so that a value from shared memory serves several results.");
        writer.line(format!("constexpr int {};", counts.join(", ")));
        self.limits
            .iter()
            .for_each(|own| writer.line(format!("const unsigned {} = {};", self.sides[own.axis], own.blocks)));
        for (&id, name) in &self.copies {
            let axes = self.plan.variables[&id];
            writer.line(format!("{} {name}{};", self.assignable_type(id)?, brackets(axes, &self.counts)));
            self.repeat(
                axes,
                &[],
                &format!("{name}{} = {};", brackets(axes, &self.counters), self.body.name(id)),
                writer,
            );
        }
        Ok(())
    }

    fn parts(&mut self, mut parts: &[Part<'a>], writer: &mut Writer) -> Result<()> {
        let code = &self.body.code;
        while let [part, ..] = parts {
            let (Part::Leaf(Leaf { stmt, .. }) | Part::Nest { stmt, .. }) = part;
            let (own, mut taken) = (code.range(stmt.span), 1);
            let whole = code.with_comments(own.clone());
            code.has_blank_line_above(whole.start).then(|| writer.blank());
            let mut trivia: Vec<_> =
                code.trivia_in(own.end..whole.end).chain(code.trivia_in(whole.start..own.start)).collect();
            // A pragma is about the loop after it, and not about the new loops around that.
            trivia.retain(|own| {
                !code.slice(own.clone()).starts_with('#') || !matches!(part, Part::Leaf(own) if own.axes != NONE)
            });
            trivia.into_iter().for_each(|trivia| writer.paste(code.slice(trivia), code.indent_at(own.start)));
            match part {
                Part::Nest { head, inner, .. } => {
                    writer.open(head.map_or("", |head| code.of(head)));
                    self.parts(inner, writer)?;
                    writer.close();
                }
                Part::Leaf(_) => {
                    let same = parts.iter().map_while(|own| if let Part::Leaf(own) = own { Some(own) } else { None });
                    let same: Vec<_> = same.take_while(|own| own.stmt.span == stmt.span).collect();
                    taken = same.len();
                    self.statement(&same, writer)?;
                }
            }
            parts = &parts[taken..];
        }
        Ok(())
    }

    /// One statement of the source, which is several leaves if it declares several variables.
    fn statement(&mut self, leaves: &[&Leaf<'a>], writer: &mut Writer) -> Result<()> {
        let (body, code, stmt) = (self.body, &self.body.code, leaves[0].stmt);
        let range = code.range(stmt.span);
        let has_value = |leaf: &&Leaf| !matches!(leaf.stmt.kind, StmtKind::Declare(_, None));
        if leaves.iter().all(|leaf| leaf.axes == NONE || !has_value(leaf)) {
            let mut edits = Vec::new();
            for leaf in leaves.iter().filter(|leaf| leaf.axes != NONE) {
                let StmtKind::Declare(id, _) = leaf.stmt.kind else { continue };
                let name = body.program.variable(id).span;
                ensure!(code.of(name) == body.name(id), "`{}` is declared by a macro", body.name(id));
                edits.push(code.insert(code.range(name).end, brackets(leaf.axes, &self.counts)));
            }
            writer.paste(&code.edited(range.clone(), &edits), code.indent_at(range.start));
            return Ok(());
        }
        for leaf in leaves {
            let (mut edits, guards) = (self.hold_reused(leaf, writer)?, self.guards(leaf)?);
            let StmtKind::Declare(id, value) = &leaf.stmt.kind else {
                ensure!(
                    leaves.len() == 1,
                    "line {} has several statements from one macro",
                    code.line_number(stmt.span)
                );
                edits = self.renamed(Node::Stmt(stmt), stmt.span, edits)?;
                let text =
                    code.edited(range.clone(), &edits).replace(&format!("\n{}", code.indent_at(range.start)), "\n");
                self.repeat(leaf.axes, &guards, &text, writer);
                continue;
            };
            let (variable, ty) = (body.program.variable(*id), self.assignable_type(*id)?);
            let declarator = format!("{ty} {}{}", variable.name, brackets(leaf.axes, &self.counts));
            let Some(value) = value else {
                writer.line(format!("{declarator};"));
                continue;
            };
            let own = code.initializer(variable.span, value.span).filter(|own| code.word_after(own.start) != "{");
            let own = own.ok_or_else(|| format!("`{}` is not set with `=`", variable.name))?;
            let text = code.edited(own, &self.renamed(Node::Expr(value), value.span, edits)?);
            let is_zero = matches!(tree::uncast(value).kind, ExprKind::Int(0))
                || matches!(tree::uncast(value).kind, ExprKind::Float(own) if own.to_bits() == 0);
            if leaf.axes == NONE {
                let is_constant = body.is_stable(*id) && variable.ty != Type::Pointer;
                writer.line(format!("{}{declarator} = {text};", if is_constant { "const " } else { "" }));
            } else if is_zero && text.starts_with('0') {
                writer.line(format!("{declarator} = {{}};"));
            } else {
                writer.line(format!("{declarator}{};", if guards.is_empty() { "" } else { " = {}" }));
                self.repeat(
                    leaf.axes,
                    &guards,
                    &format!("{}{} = {text};", variable.name, brackets(leaf.axes, &self.counters)),
                    writer,
                );
            }
        }
        Ok(())
    }

    /// Loads what serves several results once, and gives the edits that use those values.
    fn hold_reused(&mut self, leaf: &Leaf<'a>, writer: &mut Writer) -> Result<Vec<Edit>> {
        let (body, code, mut held) = (self.body, &self.body.code, BTreeMap::new());
        let mut edits = Vec::new();
        for &(place, axes) in &leaf.reused {
            let (Some(ty), Some(array)) = (element_spelling(body, place), place.variable()) else { continue };
            let text = code.edited(code.range(place.span), &self.renamed(Node::Place(place), place.span, Vec::new())?);
            let value = held.entry(text.clone()).or_insert_with(|| {
                let name = self.names.fresh(&[body.name(array), "value"]);
                let value = format!("{name}{}", brackets(axes, &self.counters));
                if axes == NONE {
                    writer.line(format!("const {ty} {name} = {text};"));
                } else {
                    writer.line(format!("{ty} {name}{};", brackets(axes, &self.counts)));
                    self.repeat(axes, &[], &format!("{value} = {text};"), writer);
                }
                value
            });
            edits.push(code.replace(code.range(place.span), &*value));
        }
        Ok(edits)
    }

    fn guards(&self, leaf: &Leaf<'a>) -> Result<Vec<String>> {
        let code = &self.body.code;
        let limits = self
            .limits
            .iter()
            .filter(|own| leaf.axes[own.axis] && own.sites.iter().any(|&at| leaf.stmt.span.contains(at)));
        let mut guards: Vec<_> =
            limits.map(|own| format!("{} < {}", self.block_index(own.axis), self.sides[own.axis])).collect();
        for guard in &leaf.guards {
            let copy = |expr: &warplens_ir::Expr| {
                Ok(code.edited(code.range(expr.span), &self.renamed(Node::Expr(expr), expr.span, Vec::new())?))
            };
            guards.push(guard.render(self.body, copy)?);
        }
        Ok(guards)
    }

    fn block_index(&self, axis: usize) -> String {
        format!("{} * {} + {}", Builtin::BlockIdx(AXES[axis]), self.counts[axis], self.counters[axis])
    }

    /// Adds the edits that make code use the copies of the present merged block.
    fn renamed(&self, node: Node, span: Span, mut edits: Vec<Edit>) -> Result<Vec<Edit>> {
        let (body, code, range) = (self.body, &self.body.code, self.body.code.range(span));
        let replaced: Vec<Range<usize>> = edits.iter().map(|edit| edit.range.clone()).collect();
        let is_open = |at: usize| !replaced.iter().any(|own| own.contains(&at));
        let has_copies =
            |id: &VarId| self.plan.variables.contains_key(id) && !span.contains(body.program.variable(*id).span);
        for (id, at) in
            tree::places(node).filter_map(|place| Some((tree::whole_variable(place).filter(has_copies)?, place.span)))
        {
            ensure!(code.of(at).trim_matches(['(', ')']) == body.name(id), "`{}` is hidden in a macro", body.name(id));
        }
        for token in code.names_in(range).filter(|token| is_open(token.start)) {
            let parameter = || self.copies.keys().copied().find(|&id| body.name(id) == code.word(token));
            if let Some(id) = body.resolve(code.word(token), token.start).or_else(parameter).filter(has_copies) {
                let name = self.copies.get(&id).map_or(body.name(id), String::as_str);
                edits.push(
                    code.replace(
                        token.range(),
                        format!("{name}{}", brackets(self.plan.variables[&id], &self.counters)),
                    ),
                );
            }
        }
        for (axis, index) in
            AXES.map(Builtin::BlockIdx).into_iter().enumerate().filter(|own| self.plan.factors[own.0] > 1)
        {
            for own in tree::expressions(node)
                .filter(|expr| tree::builtin(expr) == Some(index))
                .map(|expr| code.range(expr.span))
            {
                ensure!(code.slice(own.clone()) == index.to_string(), "`{index}` is hidden in a macro");
                let is_whole =
                    (code.word_before(own.start), matches!(code.word_after(own.end), ";" | ",")) == ("=", true);
                let text =
                    code.operand(&self.block_index(axis), if is_whole { Binding::Sum } else { Binding::Primary });
                edits.extend(is_open(own.start).then(|| code.replace(own, text)));
            }
        }
        Ok(edits)
    }

    /// Writes a statement once for each merged block along some axes.
    fn repeat(&self, axes: Axes, guards: &[String], text: &str, writer: &mut Writer) {
        let head = |axis: usize| format!("for (int {0} = 0; {0} < {1}; ++{0})", self.counters[axis], self.counts[axis]);
        let mut heads: Vec<String> = outermost_first(axes).map(head).collect();
        heads.extend((!guards.is_empty()).then(|| format!("if ({})", guards.join(" && "))));
        let is_short = !text.contains('\n') && !has_word(text, &["if", "for", "while"]) && text.len() < 60;
        let innermost = heads.pop_if(|_| is_short).map_or(String::new(), |head| head + " ");
        heads.iter().for_each(|head| writer.open(head));
        writer.paste(&format!("{innermost}{text}"), "");
        heads.iter().for_each(|_| writer.close());
    }

    /// A variable's type without its own `const`.
    fn assignable_type(&self, id: VarId) -> Result<String> {
        let variable = self.body.program.variable(id);
        let is_plain = !variable.volatile
            && variable.storage == warplens_ir::Storage::Local
            && !matches!(variable.ty, Type::Array(..));
        let spelling = type_name(variable).filter(|own| is_plain && !own.contains(['&', '(']));
        let spelling = spelling.ok_or_else(|| format!("the type of `{}` cannot be spelled", variable.name))?;
        Ok(spelling.rfind('*').map_or_else(|| bare(spelling), |star| spelling[..=star].to_owned()))
    }
}

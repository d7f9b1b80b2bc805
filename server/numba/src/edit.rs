//! The edits that fixes make, as ranges of the file with their new text. An error is the reason for refusing.

use std::ops::Range;

use warplens_base::Span;

use crate::syntax::{self, Def, Expr, Kind, StmtKind};
use crate::{FoundLaunch, Module};

type Edit = (Range<usize>, String);
type Edits = Result<Vec<Edit>, String>;

const CHANGED: &str = "the code has changed";

impl Module {
    fn bytes(&self, span: Span) -> Range<usize> {
        self.range(span).unwrap_or_default()
    }

    fn of(&self, span: Span) -> &str {
        &self.text[self.bytes(span)]
    }

    fn function_at(&self, span: Span) -> Result<&Def, String> {
        let kernels = self.kernels.iter().map(|kernel| &kernel.defaults[0].function.def);
        kernels
            .chain(&self.device_functions)
            .find(|def| def.span.contains(span))
            .map(|def| &**def)
            .ok_or(CHANGED.into())
    }

    /// The line end and the indentation before a statement, which must begin its line.
    fn line_break_before(&self, span: Span) -> Result<String, String> {
        let before = &self.text[..self.bytes(span).start];
        let indent = &before[before.rfind(['\n', '\r']).map_or(0, |end| end + 1)..];
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        if indent.trim().is_empty() {
            Ok(format!("{line_end}{indent}"))
        } else {
            Err("the statement shares its line with another".into())
        }
    }

    /// `cuda.syncthreads()`, by the name that a kernel has for that module.
    pub fn barrier(&self, kernel: Span) -> Result<String, String> {
        let mut modules =
            self.function_at(kernel)?.decorators.iter().filter_map(|own| self.of(own.span).split_once(".jit"));
        let (module, _) = modules.next().ok_or("no decorator shows the name under which `numba.cuda` is imported")?;
        Ok(format!("{module}.syncthreads()"))
    }

    /// Puts a statement before or after the one in which a span starts.
    pub fn insert_statement(&self, beside: Span, is_after: bool, statement: &str) -> Edits {
        let start = Span { end: beside.start + 1, ..beside };
        let own = syntax::statements(&self.function_at(beside)?.body).into_iter().rfind(|own| own.span.contains(start));
        let own = own
            .filter(|own| self.of(own.span).split_whitespace().next() != Some("elif"))
            .ok_or("no statement can stand there")?;
        let (range, gap) = (self.bytes(own.span), self.line_break_before(own.span)?);
        let line_end = range.end + self.text[range.end..].find(['\n', '\r']).unwrap_or(self.text.len() - range.end);
        Ok(vec![match is_after {
            true => (line_end..line_end, format!("{gap}{statement}")),
            false => (range.start..range.start, format!("{statement}{gap}")),
        }])
    }

    /// Lengthens the rows of a shared array. A flat one gets the padding after every `pitch` elements.
    pub fn pad(&self, declared: Span, pitch: Option<u64>, padding: u64) -> Edits {
        let (def, name) = (self.function_at(declared)?, self.of(declared));
        let shape = syntax::statements(&def.body).into_iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Assign(targets, Expr { kind: Kind::Call(_, arguments), .. })
                if targets.len() == 1 && targets[0].span == declared =>
            {
                syntax::argument(arguments, 0, "shape")
            }
            _ => None,
        });
        let (length, rank) = match shape.map(|shape| (shape, &shape.kind)) {
            Some((_, Kind::Tuple(sides))) if !sides.is_empty() => (&sides[sides.len() - 1], sides.len()),
            Some((length, _)) if pitch.is_some() => (length, 1),
            _ => return Err(format!("the shape of `{name}` is not written where it is made")),
        };
        let (all, is_array) =
            (syntax::expressions(&def.body), |own: &Expr| own.name().is_some_and(|own| **own == *name));
        let is_element =
            |indices: &[Expr]| indices.len() == rank && indices.iter().all(|own| !matches!(own.kind, Kind::Slice(_)));
        let last_indices: Vec<&Expr> = all
            .iter()
            .filter_map(|own| match &own.kind {
                Kind::Subscript(whole, indices) if is_array(whole) && is_element(indices) => indices.last(),
                _ => None,
            })
            .collect();
        if all.iter().filter(|own| is_array(own)).count() != last_indices.len() + 1 {
            return Err(format!("`{name}` is also used whole, by rows or for its shape"));
        }
        let scale = if padding > 1 { format!(" * {padding}") } else { String::new() };
        let spread = |own: &Expr, pitch| format!("{0} + {0} // {pitch}{scale}", self.operand(own));
        let mut edits = Vec::new();
        for (index, pitch) in last_indices.into_iter().filter_map(|index| Some((index, pitch?))) {
            let mut is_plain = true;
            index.walk(&mut |part| is_plain &= !matches!(part.kind, Kind::Call(..) | Kind::Subscript(..)));
            if !is_plain {
                return Err(format!("an index of `{name}` would be computed twice"));
            }
            edits.push((self.bytes(index.span), spread(index, pitch)));
        }
        let new = match (&length.kind, pitch) {
            (&Kind::Int(old), _) => (old as u64 + pitch.map_or(1, |pitch| old as u64 / pitch) * padding).to_string(),
            (_, Some(pitch)) => self.global_for(def, name, length, &spread(length, pitch), &mut edits)?,
            (_, None) => {
                self.global_for(def, name, length, &format!("{} + {padding}", self.operand(length)), &mut edits)?
            }
        };
        edits.push((self.bytes(length.span), new));
        Ok(edits)
    }

    /// Numba takes no arithmetic in a shape, so the new length gets a name above the kernel.
    fn global_for(
        &self,
        def: &Def,
        array: &str,
        old: &Expr,
        value: &str,
        edits: &mut Vec<Edit>,
    ) -> Result<String, String> {
        let (name, start) = (format!("{}_{array}_pitch", def.name).to_uppercase(), self.bytes(def.span).start);
        let is_bound_above = |word: &str| {
            let binds = |line: &str| {
                line.trim_start().strip_prefix(word).is_some_and(|rest| rest.trim_start().starts_with('='))
            };
            self.text[..start].lines().any(binds) && !self.text[start..].lines().any(binds)
        };
        let mut is_ready = !self.text.contains(&name);
        old.walk(&mut |part| is_ready &= part.name().is_none_or(|own| is_bound_above(own)));
        if !is_ready {
            return Err(format!("the length of `{array}` is not a constant that is set above the kernel"));
        }
        // Comments that stand right above the kernel may be meant for it.
        let gap = self.line_break_before(def.span)?;
        let above = self.text[..start].trim_end_matches([' ', '\t']);
        let comments: usize =
            above.split_inclusive('\n').rev().take_while(|line| line.trim_start().starts_with('#')).map(str::len).sum();
        let (at, indent) = (above.len() - comments, gap.trim_start_matches(['\r', '\n']));
        edits.push((at..at, format!("{indent}{name} = {value}{}", gap[..gap.len() - indent.len()].repeat(3))));
        Ok(name)
    }

    fn operand(&self, expr: &Expr) -> String {
        let is_tight = matches!(expr.kind, Kind::Name(_) | Kind::Int(_) | Kind::Attribute(..));
        if is_tight { self.of(expr.span).into() } else { format!("({})", self.of(expr.span)) }
    }

    /// Exchanges `x` and `y` wherever a kernel reads its position, and in the grid and block of each of its launches.
    /// `reads` are the places at which its IR reads those axes.
    pub fn swap_axes(&self, kernel: Span, reads: &[Span]) -> Edits {
        let (def, mut edits) = (self.function_at(kernel)?, Vec::new());
        for &read in reads {
            if !def.span.contains(read) {
                return Err(
                    "a function that the kernel calls reads its position, and other kernels may call it too".into()
                );
            }
            let targets = syntax::statements(&def.body).into_iter().find_map(|stmt| match &stmt.kind {
                StmtKind::Assign(targets, value)
                    if value.span == read
                        && let [Expr { kind: Kind::Tuple(names), .. }] = &targets[..] =>
                {
                    Some(names)
                }
                _ => None,
            });
            let (text, end) = (self.of(read), self.bytes(read).end);
            match targets.map(Vec::as_slice) {
                Some([first, second, ..]) => edits.extend(self.exchange(first, second)),
                _ if text.ends_with(".x") => edits.push((end - 1..end, "y".into())),
                _ if text.ends_with(".y") => edits.push((end - 1..end, "x".into())),
                _ => return Err(format!("the axes are hidden in `{text}`")),
            }
        }
        let launches: Vec<&FoundLaunch> =
            self.launches.iter().filter(|own| own.instance.name_span() == def.name_span).collect();
        self.require_only_launched(def, &launches)?;
        for found in launches {
            let sides = found.written.as_ref().ok_or("a launch does not spell out its grid and block")?;
            for (written, rank) in sides {
                match (&written.kind, rank) {
                    (Kind::Tuple(sides), Some(2..)) => edits.extend(self.exchange(&sides[0], &sides[1])),
                    (_, Some(2)) => edits.push((self.bytes(written.span), format!("{}[::-1]", self.operand(written)))),
                    _ => return Err(format!("`{}` is not known to have two sides", self.of(written.span))),
                }
            }
        }
        Ok(edits)
    }

    /// Refuses a kernel that is also passed on, or launched where the host code was not followed.
    fn require_only_launched(&self, def: &Def, launches: &[&FoundLaunch]) -> Result<(), String> {
        let is_known = |span: Span| launches.iter().any(|found| found.launch.name == span);
        let (mut pending, mut is_closed) =
            (self.bodies(), launches.iter().all(|found| self.of(found.launch.name) == &*def.name));
        while let Some(body) = pending.pop() {
            is_closed &=
                syntax::expressions(body).iter().all(|own| own.name() != Some(&def.name) || is_known(own.span));
            pending.extend(syntax::statements(body).into_iter().filter_map(|stmt| match &stmt.kind {
                StmtKind::Def(inner) => Some(&inner.body[..]),
                StmtKind::Class(body) => Some(&body[..]),
                _ => None,
            }));
        }
        let start_of_launch = format!("{}[", def.name);
        let mentions = self.text.match_indices(&start_of_launch).map(|(at, _)| at);
        let mut mentions =
            mentions.filter(|&at| !self.text[..at].ends_with(|before: char| before == '_' || before.is_alphanumeric()));
        is_closed &= mentions.all(|at| launches.iter().any(|found| self.bytes(found.launch.name).start == at));
        if is_closed { Ok(()) } else { Err(format!("`{}` may be launched in a way that was not followed", def.name)) }
    }

    fn exchange(&self, a: &Expr, b: &Expr) -> Vec<Edit> {
        let pairs = [(a, b), (b, a)].into_iter().filter(|_| self.of(a.span) != self.of(b.span));
        pairs.map(|(own, other)| (self.bytes(own.span), self.of(other.span).into())).collect()
    }
}

//! A kernel's body: its statements beside their text, and where each variable is declared and changed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use warplens_base::Span;
use warplens_cuda::Token;
use warplens_ir::visit::Node;
use warplens_ir::{Builtin, Expr, ExprKind, Kernel, Place, Program, Stmt, StmtKind, Storage, VarId};

use super::{Effects, Uncompiled, indirect, tree};
use crate::source::{Code, Names, Writer};
use crate::{Result, View};

pub struct Body<'a> {
    pub kernel: &'a Kernel,
    pub program: &'a Program,
    pub root: &'a Stmt,
    pub code: Code<'a>,
    declarations: BTreeMap<VarId, Declaration<'a>>,
    /// Each expression that may change a variable after its declaration.
    changes: Vec<(VarId, &'a Expr)>,
    /// The variables that lambdas use, where no text of the kernel's own statements names them.
    pub captured: BTreeSet<VarId>,
}

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub stmt: &'a Stmt,
    pub value: Option<&'a Expr>,
    /// From its name to the end of its block or loop.
    pub scope: Span,
}

impl<'a> Body<'a> {
    /// For a fix that moves code or gives it to another thread. Refuses a kernel in which a variable can change without
    /// being named.
    pub fn new(kernel: &'a Kernel, view: &'a dyn View) -> Result<Body<'a>> {
        let body = Body::read(kernel, view)?;
        indirect::require_direct_changes(body.program)?;
        // The IR declares the `i` of `if (int i = f(); ...)` before the `if`, where the source has no statement to
        // move.
        let is_in_head = |pair: &[&Stmt]| pair[0].span != pair[1].span && pair[1].span.contains(pair[0].span);
        ensure!(
            !tree::all_statements(body.root).any(|stmt| tree::children(stmt).windows(2).any(is_in_head)),
            "the kernel declares a variable in the head of an `if` or a `switch`"
        );
        Ok(body)
    }

    /// Refuses a kernel that is not all understood. For code that is not compiled, see [`super::Uncompiled`].
    pub fn read(kernel: &'a Kernel, view: &'a dyn View) -> Result<Body<'a>> {
        let program = &kernel.program;
        let root = tree::root(program);
        let code = Code::up_to(view, root.span)?;
        if let Some(skipped) = kernel.hidden_code() {
            return Err(format!("part of the kernel is not understood: {}", skipped.reason));
        }
        ensure!(!kernel.guessed_arguments, "no launch shows the template's arguments");
        ensure!(code.macro_around(&code.range(root.span)).is_none(), "the kernel comes from a macro");
        let (declarations, changes, captured) = (BTreeMap::new(), Vec::new(), indirect::captured(program));
        let mut body = Body { kernel, program, root, code, declarations, changes, captured };
        body.index();
        Ok(body)
    }

    /// Refuses where a lambda may hold a copy of a variable that changes. The IR has it read the variable itself.
    pub fn require_no_stale_copies(&self) -> Result<()> {
        let code = &self.code;
        let copies = |open: &Token| {
            let is_capture = matches!(code.word_before(open.start), "=" | "(" | ",");
            let captures = code.bracketed(open.start, ",").filter(|_| is_capture).map(|(parts, _)| parts);
            captures.into_iter().flatten().any(|part| !part.is_empty() && !code.slice(part).starts_with('&'))
        };
        match self.captured.iter().find(|&&id| !self.is_stable(id)) {
            Some(&id) if code.tokens_in(self.range()).iter().filter(|token| code.word(token) == "[").any(copies) => {
                Err(format!("a lambda may hold a copy of `{}`, which changes", self.name(id)))
            }
            _ => Ok(()),
        }
    }

    fn index(&mut self) {
        for holder in tree::all_statements(self.root) {
            let own = match &holder.kind {
                StmtKind::Loop(repeat) => repeat.init.iter().collect(),
                _ => tree::children(holder),
            };
            for stmt in own {
                if let StmtKind::Declare(id, value) = &stmt.kind {
                    let scope = Span { start: self.program.variable(*id).span.start, ..holder.span };
                    self.declarations.insert(*id, Declaration { stmt, value: value.as_ref(), scope });
                }
            }
        }
        let changed = Effects::of_stmt(self.program, self.root).writes;
        for expr in tree::all_expressions(self.program) {
            if let ExprKind::Assign(place, _) | ExprKind::Update { place, .. } | ExprKind::AddressOf(place) = &expr.kind
            {
                self.changes.extend(place.variable().filter(|id| changed.contains(id)).map(|id| (id, expr)));
            }
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.code.range(self.root.span)
    }

    pub fn writer(&self, at: usize) -> Writer {
        Writer::new(&self.code, self.range(), at)
    }

    pub fn names(&self) -> Names<'a> {
        Names::new(&self.code, self.program)
    }

    pub fn name(&self, id: VarId) -> &'a str {
        &self.program.variable(id).name
    }

    /// The name of a toolkit function, which a variable of the kernel may hide.
    pub fn global_function(&self, name: &str) -> String {
        let is_hidden = self.program.variables.iter().any(|own| &*own.name == name && self.code.holds(own.span));
        format!("{}{name}", if is_hidden { "::" } else { "" })
    }

    pub fn path_to(&self, span: Span) -> Vec<&'a Stmt> {
        tree::path_to(self.root, span)
    }

    pub fn innermost_loop(&self, span: Span) -> Option<&'a Stmt> {
        self.path_to(span).into_iter().rfind(|stmt| tree::is_loop(stmt))
    }

    /// The text that a statement holds, without its braces if it is a block, and the indentation of its first token.
    pub fn contents(&self, stmt: &Stmt) -> (&str, &str) {
        let (code, own) = (&self.code, self.code.range(stmt.span));
        let inner = if tree::is_block(stmt) { own.start + 1..own.end - 1 } else { code.with_comments(own) };
        let indent = code.after(inner.start).map_or("", |token| code.indent_at(token.start));
        (code.slice(inner), indent)
    }

    pub fn effects(&self, node: Node) -> Effects {
        Effects::of(self.program, node)
    }

    /// Absent for a parameter, and for what is declared outside the kernel.
    pub fn declaration(&self, id: VarId) -> Option<Declaration<'a>> {
        self.declarations.get(&id).copied()
    }

    pub fn declarations(&self) -> impl Iterator<Item = (VarId, Declaration<'a>)> {
        self.declarations.iter().map(|(id, declaration)| (*id, *declaration))
    }

    /// The local variable that a name means at a place in the file.
    pub fn resolve(&self, name: &str, at: usize) -> Option<VarId> {
        let visible = self
            .declarations()
            .filter(|(id, found)| self.name(*id) == name && self.code.range(found.scope).contains(&at));
        visible.max_by_key(|(_, found)| found.scope.start).map(|(id, _)| id)
    }

    /// Whether a variable's name means that variable at a place in the file.
    pub fn is_visible(&self, id: VarId, at: usize) -> bool {
        self.resolve(self.name(id), at) == self.declaration(id).map(|_| id)
    }

    /// Whether each name in a span, and in the macros that it uses, would mean the same at another place.
    pub fn means_the_same(&self, span: Span, at: usize) -> bool {
        let (code, range) = (&self.code, self.code.range(span));
        let written = code.names_in(range.clone()).map(|token| code.word(token).to_owned());
        let mut names = written.chain(code.macro_words(range.clone()).into_iter().flatten());
        names.all(|name| self.resolve(&name, range.start) == self.resolve(&name, at))
    }

    /// Refuses where a range declares what the IR has no statement for, such as a type: code cannot move above that.
    pub fn require_no_local_types(&self, range: Range<usize>) -> Result<()> {
        let uncompiled = Uncompiled::of(self.kernel, self.code.view)?;
        for block in tree::all_statements(self.root).filter(|stmt| tree::is_block(stmt)) {
            let children: Vec<_> = tree::children(block).iter().map(|child| self.code.range(child.span)).collect();
            let own = self.code.range(block.span);
            let mut names = self.code.names_in(own.start.max(range.start)..own.end.min(range.end));
            let is_loose = |token: &&Token| {
                !children.iter().any(|child| child.contains(&token.start)) && !uncompiled.holds(token.start)
            };
            let defines_type = |token: &&Token| {
                matches!(self.code.word(token), "struct" | "class" | "union" | "enum" | "typedef" | "using")
                    || is_loose(token)
            };
            if let Some(token) = names.find(defines_type) {
                let word = self.code.word(token);
                return Err(format!("code would have to move above the declaration that starts with `{word}`"));
            }
        }
        Ok(())
    }

    /// The variables that code names, constants that were folded away included.
    pub fn variables_in(&self, node: Node, span: Span) -> BTreeSet<VarId> {
        let effects = self.effects(node);
        let spelled = self
            .code
            .names_in(self.code.range(span))
            .filter_map(|token| self.resolve(self.code.word(token), token.start));
        effects.names.difference(&effects.declares).copied().chain(spelled).collect()
    }

    pub fn changes_of(&self, id: VarId) -> impl Iterator<Item = &'a Expr> {
        self.changes.iter().filter(move |change| change.0 == id).map(|change| change.1)
    }

    /// The variable is never assigned after its declaration.
    pub fn is_stable(&self, id: VarId) -> bool {
        self.changes_of(id).next().is_none()
    }

    /// What a variable holds at `site`, if it is set once: where it is declared, or by a statement on the way there.
    pub fn formula(&self, id: VarId, site: Span) -> Option<&'a Expr> {
        let changes: Vec<&Expr> = self.changes_of(id).collect();
        match (self.declaration(id)?.value, &changes[..]) {
            (value, []) => value,
            (None, [only @ Expr { kind: ExprKind::Assign(place, value), .. }]) => {
                let [.., holder, stmt] = self.path_to(only.span)[..] else { return None };
                let is_passed = matches!(&stmt.kind, StmtKind::Expr(whole) if std::ptr::eq(whole, *only))
                    && tree::is_block(holder)
                    && holder.span.contains(site)
                    && stmt.span.end <= site.start;
                let is_own = tree::whole_variable(place) == Some(id) && value.span.start >= place.span.end;
                (is_passed && is_own).then_some(&**value)
            }
            _ => None,
        }
    }

    /// The variable's address is taken, so it may change anywhere.
    pub fn escapes(&self, id: VarId) -> bool {
        self.changes_of(id).any(|change| matches!(change.kind, ExprKind::AddressOf(_)))
    }

    /// The backward slice of the code at `site`: the variables and built-ins that its value depends on, through data
    /// and control.
    pub fn sources(&self, node: Node, site: Span) -> Sources {
        let (mut sources, mut pending) = (Sources::default(), vec![self.effects(node)]);
        while let Some(effects) = pending.pop() {
            sources.builtins.extend(&effects.builtins);
            sources.untraced |= effects.collective || effects.stores;
            let locals = effects
                .names
                .difference(&effects.declares)
                .filter(|&&id| self.program.variable(id).storage == Storage::Local);
            for &id in locals.filter(|&&id| sources.variables.insert(id)) {
                sources.untraced |= self.escapes(id);
                let value = self.declaration(id).and_then(|declaration| declaration.value);
                let deciders =
                    self.changes_of(id).flat_map(|change| self.conditions_of(change.span, site).chain([change]));
                pending.extend(value.into_iter().chain(deciders).map(|expr| Effects::of_expr(self.program, expr)));
            }
        }
        sources
    }

    /// The conditions around `span` that are not also around `site`.
    fn conditions_of(&self, span: Span, site: Span) -> impl Iterator<Item = &'a Expr> {
        self.path_to(span).into_iter().filter(move |stmt| !stmt.span.contains(site)).filter_map(|stmt| {
            match &stmt.kind {
                StmtKind::If { condition, .. } | StmtKind::Switch { value: condition, .. } => Some(condition),
                StmtKind::Loop(repeat) => repeat.condition.as_ref(),
                _ => None,
            }
        })
    }

    /// Whether a place's text can be replaced by itself. Not if it comes from a macro that expands to more than the
    /// place.
    pub fn owns_text(&self, place: &Place) -> bool {
        if !self.code.is_macro(&self.code.range(place.span)) {
            return self.code.holds(place.span);
        }
        let is_statement = tree::all_statements(self.root)
            .any(|stmt| stmt.span.start == place.span.start && stmt.span.end <= place.span.end + 1);
        let is_own = |expr: &Expr| match &tree::uncast(expr).kind {
            ExprKind::Load(loaded) if std::ptr::eq(&**loaded, place) => true,
            ExprKind::Current => true,
            _ => tree::expressions(Node::Place(place)).any(|inner| std::ptr::eq(inner, expr)),
        };
        !is_statement
            && tree::expressions(Node::Stmt(self.root)).filter(|expr| place.span.contains(expr.span)).all(is_own)
    }

    /// Whether text can be inserted around a statement: it starts outside any macro, or with one that is only a part of
    /// it, as in `REAL sum = 0;` and `AT(i, j) = 0;`.
    pub fn is_spelled_out(&self, stmt: &Stmt) -> bool {
        let range = self.code.range(stmt.span);
        let is_part = |used: Range<usize>| {
            let is_simple = matches!(stmt.kind, StmtKind::Declare(..) | StmtKind::Expr(_));
            let starts_or_ends_there = |other: &Stmt| {
                let own = self.code.range(other.span);
                other.span != stmt.span && (used.contains(&own.start) || used.contains(&own.end.wrapping_sub(1)))
            };
            let may_end_another = self.code.macro_words(used.clone()).concat().iter().any(|word| word == ";")
                || self.code.slice(used.clone()).contains(';');
            is_simple
                && used.start == range.start
                && used.end + 1 < range.end
                && matches!(self.code.word_before(used.start), ";" | "{" | "}" | ")" | "else")
                && !may_end_another
                && !tree::all_statements(self.root).any(starts_or_ends_there)
        };
        self.code.holds(stmt.span) && self.code.macro_around(&(range.start..range.start + 1)).is_none_or(is_part)
    }

    /// Whether a variable is private to each iteration of a loop: written before it is read, and dead after the loop.
    pub fn is_privatizable(&self, id: VarId, within: &Stmt) -> bool {
        let sets = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) => {
                tree::whole_variable(place) == Some(id) && tree::mentions(Node::Expr(value), id).next().is_none()
            }
            _ => false,
        };
        let names = |stmt: &&Stmt| tree::mentions(Node::Stmt(stmt), id).next().is_some();
        let covers = |stmt: &&Stmt, at: Span| match &stmt.kind {
            _ if stmt.span != within.span && stmt.span.contains(within.span) => false,
            StmtKind::Loop(repeat) if repeat.init.iter().find(names).is_some_and(sets) => true,
            StmtKind::Loop(repeat) => {
                repeat.body.span.contains(at) && tree::statements(&repeat.body).iter().find(names).is_some_and(sets)
            }
            _ => false,
        };
        !self.escapes(id)
            && tree::mentions(Node::Stmt(self.root), id).all(|at| self.path_to(at).iter().any(|stmt| covers(stmt, at)))
    }
}

/// After `int row = y0 + threadIdx.y;`, the sources of `a[row]` are `a`, `row`, `y0` and `threadIdx.y`.
#[derive(Default)]
pub struct Sources {
    pub builtins: BTreeSet<Builtin>,
    pub variables: BTreeSet<VarId>,
    /// It also depends on other threads, or on a variable whose address is taken.
    pub untraced: bool,
}

impl Sources {
    /// The axes of `threadIdx` that the value may vary with.
    pub fn thread_axes(&self) -> [bool; 3] {
        warplens_ir::Axis::ALL.map(|axis| self.untraced || self.builtins.contains(&Builtin::ThreadIdx(axis)))
    }
}

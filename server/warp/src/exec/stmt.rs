//! Statements, and how the threads that took different ways come together again.

use warplens_base::Span;
use warplens_ir::{Case, Expr, Stmt, StmtKind, Storage, VarId};

use super::{Jump, JumpKind, Machine, Value};
use crate::sym::{Deps, Sym};
use crate::trace::{EventKind, Origin};

impl Machine<'_> {
    pub(super) fn run_all(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.run(stmt));
    }

    pub(super) fn run(&mut self, stmt: &Stmt) {
        if !self.reachable() || !self.step() {
            return;
        }
        match &stmt.kind {
            StmtKind::Declare(id, value) => self.declaration(*id, value.as_ref()),
            StmtKind::Expr(expr) => drop(self.eval(expr)),
            StmtKind::Block(body) => self.run_all(body),
            StmtKind::If { head, condition, yes, no } => self.branch(*head, condition, yes, no.as_deref()),
            StmtKind::Switch { head, value, cases } => self.switch(*head, value, cases),
            StmtKind::Loop(repeat) => self.run_loop(repeat),
            StmtKind::Break => self.jump(JumpKind::Break, None, stmt.span),
            StmtKind::Continue => self.jump(JumpKind::Continue, None, stmt.span),
            StmtKind::Return(value) => {
                let value = value.as_ref().map(|value| self.eval(value));
                self.jump(if self.stack.len() == 1 { JumpKind::Exit } else { JumpKind::Return }, value, stmt.span);
            }
            StmtKind::Unknown { reason, mentions } => self.unknown_statement(reason, mentions, stmt.span),
        }
    }

    fn declaration(&mut self, id: VarId, value: Option<&Expr>) {
        let variable = self.program.variable(id);
        if variable.storage != Storage::Local {
            self.variable_target(id);
            return;
        }
        if variable.name.is_empty() && variable.ty == warplens_ir::Type::Pointer {
            self.operand_sources.extend(value.and_then(super::memory::pointer_variable).map(|source| (id, source)));
        }
        // An initialiser may construct the variable in place, through its address.
        self.declare(id, None);
        let (value, is_given) = self.noting_launch(|this| value.map(|value| this.eval(value)));
        self.launch_given.declare(id, is_given);
        let Some(value) = value else { return };
        if let Value::Scalar(sym) = value
            && !self.trace.arena.has(sym, Deps::INDEX | Deps::POINTER)
            && !variable.span.is_built_in()
        {
            self.trace.arena.set_name(sym, variable.name.clone());
        }
        self.declare(id, Some(value));
    }

    fn unknown_statement(&mut self, reason: &str, mentions: &[VarId], span: Span) {
        self.trace.inexact = true;
        for &id in mentions {
            let target = self.variable_target(id);
            let variable = self.program.variable(id);
            let held = self.locals[id.0 as usize].cells.clone();
            if variable.ty == warplens_ir::Type::Pointer
                && let [pointer] = held[..]
                && self.resolve_known(pointer.value).is_some()
            {
                // The pointer may have moved, but it is still taken to lead into the same memory.
                self.escape(pointer.value, reason);
                let (base, moved) = (self.trace.arena.partition(pointer.value, Deps::POINTER).0, self.unknown(reason));
                let value = self.trace.arena.add(base, moved);
                self.set_cells(id, vec![super::Cell { value, ..pointer }]);
            } else {
                let address = self.address(target);
                self.escape(address, reason);
            }
        }
        self.emit(EventKind::Opaque { synchronizes: true }, span);
    }

    pub(super) fn jump(&mut self, kind: JumpKind, value: Option<Value>, span: Span) {
        if self.reachable() {
            self.jumps.push(Jump { kind, context: self.context.clone(), value, span: self.user_span(span) });
            self.assume(Sym::FALSE, Origin::Branch, span);
        }
    }

    /// Goes on without the threads that took a jump after the first `from`. `self.context` is that from before them.
    pub(super) fn leave_out_jumpers(&mut self, from: usize, span: Span) {
        let depth = self.context.guards.len();
        let jumps: Vec<_> = self.jumps[from..].iter().map(|jump| (jump.kind, jump.context.clone())).collect();
        for (kind, context) in jumps {
            // What earlier jumps already rule out says nothing new, and would only hide a simple condition.
            let mut parts: Vec<Sym> = context.guards.iter().skip(depth).map(|guard| guard.condition).collect();
            parts.retain(|&part| self.decided(part) != Some(true));
            let jumped = self.trace.arena.all(&parts);
            let stayed = self.trace.arena.not(jumped);
            self.assume(stayed, if kind == JumpKind::Exit { Origin::Exit } else { Origin::Branch }, span);
        }
    }

    /// Runs one arm, and gives its rough instruction count and whether any thread comes out of its end.
    fn arm(&mut self, condition: Sym, head: Span, body: impl FnOnce(&mut Self)) -> (f64, bool) {
        let (outer, before) = (self.context.clone(), self.work);
        self.assume(condition, Origin::Branch, head);
        if self.reachable() {
            body(self);
        }
        let falls_through = self.reachable();
        self.context = outer;
        (self.work - before, falls_through)
    }

    fn branch(&mut self, head: Span, test: &Expr, yes: &Stmt, no: Option<&Stmt>) {
        let condition = self.eval_condition(test);
        self.count_select(condition, head);
        let (unless, jumps) = (self.trace.arena.not(condition), self.jumps.len());
        let first = self.arm(condition, head, |this| this.run(yes));
        let second = self.arm(unless, head, |this| no.into_iter().for_each(|no| this.run(no)));
        if self.trace.arena.has(condition, Deps::THREAD) && !head.is_built_in() {
            self.emit(EventKind::Branch { condition, work: [first.0, second.0], is_switch: false }, head);
        }
        if !first.1 && !second.1 {
            return self.assume(Sym::FALSE, Origin::Branch, head);
        }
        self.leave_out_jumpers(jumps, head);
    }

    fn switch(&mut self, head: Span, value: &Expr, cases: &[Case]) {
        let (value, jumps) = (self.eval_scalar(value), self.jumps.len());
        let matches: Vec<Option<Sym>> = cases
            .iter()
            .map(|case| {
                let label = self.eval_scalar(case.label.as_ref()?);
                Some(self.trace.arena.equal(value, label))
            })
            .collect();
        let labelled = self.trace.arena.any(&matches.iter().flatten().copied().collect::<Vec<_>>());
        let otherwise = self.trace.arena.not(labelled);
        let (mut falling, mut arms) = (Sym::FALSE, Vec::new());
        for (case, matched) in cases.iter().zip(matches) {
            let condition = self.trace.arena.any(&[falling, matched.unwrap_or(otherwise)]);
            let depth = self.context.guards.len();
            falling = Sym::FALSE;
            let (work, _) = self.arm(condition, head, |this| {
                this.run_all(&case.body);
                falling = this.guards_since(&this.context.clone(), depth);
            });
            arms.extend((work > 0.0).then_some((condition, work)));
        }
        if let [(condition, first), ref others @ ..] = arms[..]
            && self.trace.arena.has(value, Deps::THREAD)
        {
            let work = [first, others.iter().map(|arm| arm.1).sum()];
            self.emit(EventKind::Branch { condition, work, is_switch: true }, head);
        }
        self.take_jumps(jumps, JumpKind::Break);
        self.leave_out_jumpers(jumps, head);
    }

    /// The jumps of one kind, after the first `from`, which land here.
    pub(super) fn take_jumps(&mut self, from: usize, kind: JumpKind) -> Vec<Jump> {
        self.jumps.extract_if(from.., |jump| jump.kind == kind).collect()
    }
}

//! Statements. naga spells `for`, `while`, `&&` and `+=` in simpler terms, and they are put together again here.

use naga::{AtomicFunction, Barrier, Block, Expression, Literal, Statement, SwitchValue};
use warplens_base::Span;
use warplens_ir::{
    BinaryOp, Case, Expr, ExprKind, Fence, FunctionId, Intrinsic, Loop, PlaceKind, Reason, Scope, Skipped, Stmt,
    StmtKind, Type, UnaryOp, Unroll,
};

use super::expr::resized;
use super::{Id, Lowerer};

impl Lowerer<'_> {
    pub(super) fn statements(&mut self, block: &Block) -> Vec<Stmt> {
        self.nested(|this| block.span_iter().for_each(|(statement, span)| this.statement(statement, *span))).0
    }

    /// The statements that `lower` gives, apart from those of the block around.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        let (out, pending, here) = (std::mem::take(&mut self.out), std::mem::take(&mut self.frame.pending), self.here);
        let result = lower(self);
        self.flush();
        (self.frame.pending, self.here) = (pending, here);
        (std::mem::replace(&mut self.out, out), result)
    }

    /// Evaluates what has been emitted and not used, before a statement can change what it reads.
    fn flush(&mut self) {
        while let Some(id) = self.frame.pending.pop() {
            if !self.frame.consumed.contains(&id) && self.type_of(id) != Type::Pointer {
                self.evaluate(id);
            }
        }
    }

    fn evaluate(&mut self, id: Id) {
        let value = self.value(id);
        self.remember(id, value);
    }

    fn remember(&mut self, id: Id, value: Expr) {
        let name = self.frame.function.named_expressions.get(&id).map_or("", String::as_str);
        let value = Expr::load(
            self.bind(name, Expr { span: if name.is_empty() { value.span } else { self.span_of(id) }, ..value }),
        );
        self.frame.evaluated.insert(id, value);
    }

    fn push(&mut self, kind: StmtKind) {
        self.flush();
        self.out.push(Stmt::new(kind, self.here));
    }

    /// Runs an operation with effects, and keeps its result.
    fn perform(&mut self, operation: Expr, result: Option<Id>) {
        self.flush();
        match result {
            Some(result) => self.remember(result, operation),
            None => self.push(StmtKind::Expr(operation)),
        }
    }

    fn statement(&mut self, statement: &Statement, written: naga::Span) {
        self.here = self.span(written);
        let span = self.here;
        let (operation, result) = match *statement {
            Statement::Emit(ref range) => {
                for id in range.clone() {
                    match self.frame.function.named_expressions.contains_key(&id) {
                        true => self.evaluate(id),
                        false => self.frame.pending.push(id),
                    }
                }
                return;
            }
            Statement::Block(ref block) => return self.block(block, written),
            Statement::If { condition, ref accept, ref reject } => return self.branch(condition, accept, reject),
            Statement::Switch { selector, ref cases } => return self.switch(selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => return self.repeat(body, continuing, break_if),
            Statement::Break => return self.push(StmtKind::Break),
            Statement::Continue => return self.push(StmtKind::Continue),
            // naga adds a `return` to the end of every path that has none.
            Statement::Return { value: None } if !written.is_defined() => return,
            Statement::Return { value } => {
                let value = value.map(|value| self.value(value));
                return self.push(StmtKind::Return(value));
            }
            Statement::Store { pointer, value } if self.atomic_scope(pointer).is_some() => {
                (self.atomic(pointer, AtomicFunction::Exchange { compare: None }, value, None), None)
            }
            Statement::Store { pointer, value } => return self.store(pointer, value),
            Statement::ControlBarrier(kind) => (self.barrier(kind), None),
            Statement::MemoryBarrier(_) => {
                (Expr::intrinsic(Intrinsic::Fence(Fence::Memory(Scope::Block)), Vec::new(), Type::Void, span), None)
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                let value = resized(Expr::load(self.place(pointer)), &self.type_of(result));
                self.perform(self.barrier(Barrier::WORK_GROUP), None);
                self.perform(value, Some(result));
                (self.barrier(Barrier::WORK_GROUP), None)
            }
            Statement::Atomic { pointer, fun, value, result } => {
                let is_dropped = self.compiled.code[self.compiled.range(span).end..].trim_start().starts_with(';')
                    && self.compiled.code[..self.compiled.range(span).start].trim_end().ends_with([';', '{', '}']);
                (self.atomic(pointer, fun, value, result), result.filter(|_| !is_dropped))
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                let operands = [vec![self.value(value)], self.texel(image, coordinate, array_index)].concat();
                (Expr::intrinsic(Intrinsic::SurfaceWrite, operands, Type::Void, span), None)
            }
            Statement::Call { function, result, .. } if self.is_elect(function) => {
                let lane = Expr::intrinsic(Intrinsic::LaneIndex, Vec::new(), Type::UNSIGNED, span);
                (Expr::binary(BinaryOp::Equal, lane, Expr::zero(Type::UNSIGNED, span), span), result)
            }
            Statement::Call { function, ref arguments, result } => {
                let known = self.callees.iter().position(|&callee| callee == function);
                let id = FunctionId(known.unwrap_or(self.callees.len()) as u32 + 1);
                self.callees.extend(known.is_none().then_some(function));
                let arguments = arguments.iter().map(|&argument| self.value(argument)).collect();
                let ty = result.map_or(Type::Void, |result| self.type_of(result));
                (Expr::new(ExprKind::Call(id, arguments), ty, span), result)
            }
            Statement::SubgroupBallot { result, predicate } => (self.ballot(predicate, result), Some(result)),
            Statement::SubgroupGather { mode, argument, result } => (self.gather(mode, argument), Some(result)),
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                (self.collective(op, collective_op, argument), Some(result))
            }
            _ => (self.unknown("an operation that is not modelled", Type::Void, span), None),
        };
        self.perform(operation, result);
    }

    fn is_elect(&self, function: naga::Handle<naga::Function>) -> bool {
        let start = self.module.functions.get_span(function).to_range().map(|range| range.start);
        self.compiled.elect_at.is_some_and(|at| start >= Some(at))
    }

    fn block(&mut self, block: &Block, written: naga::Span) {
        self.flush();
        let start = written.to_range().map(|range| range.start);
        let kind = match self.compiled.holes.iter().rfind(|hole| Some(hole.range.start) == start) {
            Some(hole) => self.hole(&hole.reason, &hole.words),
            None => StmtKind::Block(self.statements(block)),
        };
        self.push(kind);
    }

    /// A statement that was cut out may have changed any variable that it names.
    fn hole(&mut self, reason: &Reason, words: &[String]) -> StmtKind {
        let is_named = |name: Option<&str>| words.iter().any(|word| Some(word.as_str()) == name);
        let mut mentions = self.frame.locals.clone();
        mentions.retain(|id| is_named(Some(&self.variables[id.0 as usize].name)));
        for (handle, global) in self.module.global_variables.iter() {
            if is_named(global.name.as_deref()) && global.space != naga::AddressSpace::Uniform {
                mentions.push(self.global_variable(handle));
            }
        }
        self.skipped.push(Skipped::new(self.here, reason.clone()));
        StmtKind::Unknown { reason: reason.clone(), mentions }
    }

    fn store(&mut self, pointer: Id, value: Id) {
        let (mut place, span) = (self.place(pointer), self.here);
        let expressions = self.frame.expressions;
        let reads_it =
            |old: &Id| expressions[*old] == Expression::Load { pointer } && !self.frame.evaluated.contains_key(old);
        let old = match expressions[value] {
            Expression::Binary { left, .. } if !self.frame.evaluated.contains_key(&value) => {
                Some(left).filter(reads_it)
            }
            _ => None,
        };
        // Components are worked out ahead of the statement, so only a scalar can refer to what the place held.
        if let Some(old) = old.filter(|_| !place.ty.is_aggregate()) {
            self.frame.evaluated.insert(old, Expr::new(ExprKind::Current, place.ty.clone(), span));
            let value = self.value(value);
            return self.push(StmtKind::Expr(Expr::update(place, value, span)));
        }
        let value = resized(self.value(value), &place.ty);
        if !span.contains(place.span) {
            place.span = span;
        }
        let declares = |(declared, stmt): &(Span, Stmt)| {
            *declared == span
                && matches!((&stmt.kind, &place.kind), (StmtKind::Declare(a, _), PlaceKind::Var(b)) if a == b)
        };
        match (self.frame.hoisted.iter().position(declares), &place.kind) {
            (Some(at), &PlaceKind::Var(id)) => {
                self.frame.hoisted.remove(at);
                self.push(StmtKind::Declare(id, Some(value)));
            }
            _ => self.push(StmtKind::Expr(Expr::assign(place, value, span))),
        }
    }

    /// From the start of the statement to the brace that opens its body.
    fn head(&self) -> Span {
        let head = self.text(self.here).split('{').next().unwrap_or_default().trim_end();
        Span { end: self.here.start + head.len() as u32, ..self.here }
    }

    fn branch(&mut self, condition: Id, accept: &Block, reject: &Block) {
        if self.short_circuit(condition, accept, reject).is_some() {
            return;
        }
        let (condition, head) = (self.value(condition), self.head());
        self.flush();
        let yes = Box::new(Stmt::block(self.statements(accept), head));
        let no = Some(self.statements(reject)).filter(|no| !no.is_empty()).map(|no| Box::new(Stmt::block(no, head)));
        self.push(StmtKind::If { head, condition, yes, no });
    }

    /// naga spells `a && b` as `if a { t = b } else { t = false }`, and `a || b` as `if !a { t = b } else { t = true }`.
    fn short_circuit(&mut self, condition: Id, accept: &Block, reject: &Block) -> Option<()> {
        let (expressions, span) = (self.frame.expressions, self.here);
        let &Statement::Store { pointer, value: otherwise } = reject.first()? else { return None };
        let Expression::LocalVariable(local) = expressions[pointer] else { return None };
        self.frame.function.local_variables[local].name.is_none().then_some(())?;
        let is_or = expressions[otherwise] == Expression::Literal(Literal::Bool(true));
        let left = match self.value(condition) {
            Expr { kind: ExprKind::Unary(UnaryOp::Not, left), .. } if is_or => *left,
            folded if is_or => Expr::unary(UnaryOp::Not, folded, span),
            left => left,
        };
        self.flush();
        let (before, right) = self.nested(|this| {
            let mut right = None;
            for (statement, written) in accept.span_iter() {
                match *statement {
                    Statement::Store { pointer: own, value } if own == pointer => right = Some(this.value(value)),
                    _ => this.statement(statement, *written),
                }
            }
            right
        });
        let op = if is_or { BinaryOp::Or } else { BinaryOp::And };
        self.frame.short_circuits.insert(local, Expr::binary(op, left, right?.after(before), span));
        Some(())
    }

    fn switch(&mut self, selector: Id, cases: &[naga::SwitchCase]) {
        let (value, head) = (self.value(selector), self.head());
        self.flush();
        let case = |case: &naga::SwitchCase| {
            let label = match case.value {
                SwitchValue::I32(label) => Some(label.into()),
                SwitchValue::U32(label) => Some(label.into()),
                SwitchValue::Default => None,
            };
            let mut body = self.statements(&case.body);
            body.extend((!case.fall_through).then(|| Stmt::new(StmtKind::Break, head)));
            Case { label: label.map(|label| Expr::int(label, value.ty.clone(), head)), body }
        };
        let cases = cases.iter().map(case).collect();
        self.push(StmtKind::Switch { head, value, cases });
    }

    fn repeat(&mut self, body: &Block, continuing: &Block, break_if: Option<Id>) {
        self.flush();
        let (head, whole) = (self.head(), self.here);
        let in_head = self.out.iter().rev().take_while(|stmt| head.contains(stmt.span)).count();
        let mut init = self.out.split_off(self.out.len() - in_head);
        let hoisted = self.frame.hoisted.extract_if(.., |(declared, _)| head.contains(*declared));
        init.extend(hoisted.map(|(declared, stmt)| Stmt { span: declared, ..stmt }));

        let mut body = self.statements(body);
        let mut condition = if break_if.is_none() { take_test(&mut body, head) } else { None };
        let body = match body.pop() {
            Some(only @ Stmt { kind: StmtKind::Block(_), .. }) if body.is_empty() => only,
            last => Stmt::block(body.into_iter().chain(last).collect(), head),
        };
        let (mut step, exit) = self.nested(|this| {
            continuing.span_iter().for_each(|(statement, span)| this.statement(statement, *span));
            break_if.map(|exit| this.value(exit))
        });
        condition = condition.or(exit.map(|exit| Expr::unary(UnaryOp::Not, exit, head)));
        let step = match step.pop() {
            Some(Stmt { kind: StmtKind::Expr(last), .. }) => Some(last.after(step)),
            last => last.map(|last| Expr::zero(Type::INT, head).after(step.into_iter().chain([last]).collect())),
        };
        let repeat =
            Loop { head, init, condition, step, body, tests_first: break_if.is_none(), unroll: Unroll::Unspecified };
        self.out.push(Stmt::new(StmtKind::Loop(Box::new(repeat)), whole));
    }
}

/// Takes from the start of a loop's body the test that ends the loop, with what the loop's head computes for it.
fn take_test(body: &mut Vec<Stmt>, head: Span) -> Option<Expr> {
    let at =
        body.iter().take_while(|stmt| head.contains(stmt.span) && !matches!(stmt.kind, StmtKind::If { .. })).count();
    let StmtKind::If { condition, yes, no, .. } = &body.get(at)?.kind else { return None };
    let is = |arm: &Stmt, breaks: bool| match &arm.kind {
        StmtKind::Block(own) if breaks => matches!(own[..], [Stmt { kind: StmtKind::Break, .. }]),
        StmtKind::Block(own) => own.is_empty(),
        _ => false,
    };
    let condition = match no {
        Some(no) if is(yes, false) && is(no, true) => condition.clone(),
        None if is(yes, true) => Expr::unary(UnaryOp::Not, condition.clone(), condition.span),
        _ => return None,
    };
    body.remove(at);
    Some(condition.after(body.drain(..at).collect()))
}

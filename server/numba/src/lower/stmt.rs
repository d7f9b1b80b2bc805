//! Statements.

use warplens_base::Span;
use warplens_ir::{
    BinaryOp, Expr, ExprKind, Intrinsic, Loop, Reason, Skipped, Stmt, StmtKind, Storage, Type, UnaryOp, Unroll,
};

use super::Lowerer;
use super::value::{Number, Val, long};
use super::variables::merge;
use crate::host::Value;
use crate::syntax::{self, Kind, Operator, StmtKind as Written};

impl Lowerer<'_> {
    pub(super) fn block(&mut self, body: &[syntax::Stmt]) {
        body.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &syntax::Stmt) {
        self.here = stmt.span;
        match &stmt.kind {
            Written::Expr(value) => {
                if let Val::Number(Number { expr, .. }) = self.value(value) {
                    self.push(StmtKind::Expr(expr));
                }
            }
            Written::Assign(targets, value) => {
                let mut value = self.value(value);
                if targets.len() > 1 {
                    value = self.hold_all("", value);
                }
                targets.iter().for_each(|target| self.assign(target, value.clone()));
            }
            Written::Augment(target, op, value) => self.augment(target, *op, value),
            Written::If { head, condition, yes, no } => self.branch(*head, condition, [yes, no]),
            Written::For { head, target, items, body } => self.count(*head, target, items, body),
            Written::While { head, condition, body } => {
                let (condition, body) = self.in_loop(*head, |this| {
                    let (before, test) = this.nested(|this| {
                        this.here = *head;
                        this.condition(condition)
                    });
                    (test.after(before), this.nested(|this| this.block(body)).0)
                });
                self.repeat(*head, Vec::new(), Some(condition).filter(|test| test.as_int() != Some(1)), None, body);
            }
            Written::Break | Written::Continue => {
                let frame = &mut self.frame;
                frame.loops.last_mut().into_iter().for_each(|(_, carried)| merge(carried, &frame.reaching));
                self.push(if matches!(stmt.kind, Written::Break) { StmtKind::Break } else { StmtKind::Continue });
            }
            Written::Return(value) => {
                if let Some(value) = value.as_ref().filter(|value| !matches!(value.kind, Kind::None)) {
                    let value = self.value(value);
                    self.return_value(value);
                }
                self.push(StmtKind::Return(None));
            }
            Written::Assert(condition) => {
                let operands = vec![self.condition(condition)];
                self.push(StmtKind::Expr(Expr::intrinsic(Intrinsic::Assume, operands, Type::Void, stmt.span)));
            }
            Written::Raise => {
                self.push(StmtKind::Expr(Expr::intrinsic(Intrinsic::Abort, Vec::new(), Type::Void, stmt.span)))
            }
            Written::Block(body) => self.block(body),
            Written::Unread(reason, names) => self.unread(reason.clone(), names),
            Written::Def(_) | Written::Class(_) | Written::Import(_) => {
                self.unread("a definition inside a kernel".into(), &[])
            }
        }
    }

    /// A statement that may have changed, or stored into, whatever it names.
    fn unread(&mut self, reason: Reason, names: &[warplens_ir::Name]) {
        let span = self.here;
        let known: Vec<_> = names.iter().filter(|name| self.frame.reaching.contains_key(*name)).collect();
        let values: Vec<Val> = known.into_iter().filter_map(|name| self.read_local(name, span)).collect();
        let mut mentions = Vec::new();
        for leaf in values.into_iter().flat_map(Val::into_leaves) {
            if let ExprKind::Load(place) | ExprKind::AddressOf(place) = leaf.kind {
                mentions.extend(place.variable().filter(|id| leaf.ty == Type::Pointer || self.mutable.contains(id)));
            }
        }
        let globals = self.frame.function.globals.clone();
        self.frame.add_locals(names.iter().filter(|name| globals.get(*name) == Some(&Value::Unknown)).cloned());
        self.skipped.push(Skipped::new(span, reason.clone()));
        self.push(StmtKind::Unknown { reason, mentions });
    }

    fn assign(&mut self, target: &syntax::Expr, value: Val) {
        match &target.kind {
            Kind::Name(name) => self.assign_name(name, target.span, value),
            Kind::Tuple(targets) => {
                let mut parts = self.unpack(value, targets.len(), target.span);
                for (part, own) in parts.iter_mut().zip(targets) {
                    *part = self.hold_all(own.name().map_or("", |name| name), part.clone());
                }
                targets.iter().zip(parts).for_each(|(own, part)| self.assign(own, part));
            }
            _ => match self.element_place(target) {
                Ok(place) => {
                    let value = self.number(value, target.span).expr.converted(&place.ty);
                    self.push(StmtKind::Expr(Expr::assign(place, value, self.here)));
                }
                Err(whole) => {
                    drop(self.unknown("a store to something other than one element", vec![*whole, value], target.span))
                }
            },
        }
    }

    fn augment(&mut self, target: &syntax::Expr, op: Operator, value: &syntax::Expr) {
        let span = self.here;
        if target.name().is_some() {
            let (old, value) = (self.value(target), self.value(value));
            let new = self.binary(op, old, value, span);
            return self.assign(target, new);
        }
        match (self.element_place(target), self.value(value)) {
            (Ok(place), value) => {
                let old = Val::number(Expr::new(ExprKind::Current, place.ty.clone(), target.span));
                let new = self.binary(op, old, value, span);
                let new = self.number(new, span).expr.converted(&place.ty);
                self.push(StmtKind::Expr(Expr::update(place, new, span)));
            }
            (Err(whole), value) => {
                drop(self.unknown("a store to something other than one element", vec![*whole, value], span))
            }
        }
    }

    fn branch(&mut self, head: Span, written: &syntax::Expr, arms: [&[syntax::Stmt]; 2]) {
        let whole = std::mem::replace(&mut self.here, head);
        let condition = self.condition(written);
        // Numba drops the arm that a test for `None` rules out, since it may not type.
        let mut tests_none = false;
        written.walk(&mut |part| tests_none |= matches!(part.kind, Kind::Binary(Operator::Is, _)));
        let taken = condition.as_int().filter(|_| tests_none).map(|holds| usize::from(holds == 0));
        let (before, mut after) = (self.frame.reaching.clone(), super::variables::Reaching::default());
        self.expressions += before.len() / 8;
        let [yes, no] = [0, 1].map(|at| {
            let arm = if taken.is_none_or(|taken| taken == at) { arms[at] } else { &[] };
            self.frame.reaching = before.clone();
            let body = self.nested(|this| this.block(arm)).0;
            let leaves = matches!(
                arm.last().map(|last| &last.kind),
                Some(Written::Return(_) | Written::Break | Written::Continue)
            );
            if !leaves && taken.is_none_or(|taken| taken == at) {
                merge(&mut after, &self.frame.reaching);
            }
            body
        });
        self.frame.reaching = if after.is_empty() { before } else { after };
        let no = (!no.is_empty()).then(|| Box::new(Stmt::block(no, head)));
        self.out.push(Stmt::new(StmtKind::If { head, condition, yes: Box::new(Stmt::block(yes, head)), no }, whole));
    }

    /// A `for` loop over a range, an array, or an enumerated array.
    fn count(&mut self, head: Span, target: &syntax::Expr, items: &syntax::Expr, body: &[syntax::Stmt]) {
        let whole = std::mem::replace(&mut self.here, head);
        let (function, arguments) = match &items.kind {
            Kind::Call(callee, arguments) if let Some(path) = self.path_of(callee) => (path, &arguments[..]),
            _ => ("".into(), &[][..]),
        };
        let (constant, is_enumerated) =
            (|value| Number::new(long(value, head)), &*function == "builtins.enumerate" && arguments.len() == 1);
        let mut array = None;
        let [start, stop, step] = if &*function == "builtins.range" && (1..=3).contains(&arguments.len()) {
            let mut bounds: Vec<Number> = arguments.iter().map(|own| self.number_of(&own.value)).collect();
            bounds.splice(..0, (bounds.len() == 1).then(|| constant(0)));
            [0, 1, 2].map(|at| bounds.get(at).cloned().unwrap_or(constant(1)))
        } else {
            let value = self.value(if is_enumerated { &arguments[0].value } else { items });
            let value = self.hold_all("", value);
            let length = self.length(value.clone(), items.span);
            array = Some(value);
            [constant(0), self.number(length, head), constant(1)]
        };
        let descends =
            step.expr.as_int().map_or(matches!(step.expr.kind, ExprKind::Unary(UnaryOp::Negate, _)), |by| by < 0);
        let may_be_negative =
            if descends { stop.may_be_negative && stop.expr.as_int() != Some(-1) } else { start.may_be_negative };
        let [stop, step] = [stop, step].map(|bound| self.hold("", bound.long()));
        let name = target.name().filter(|_| array.is_none());
        let id = self.declare(name.map_or("", |name| name), target.span, Type::LONG, Storage::Local);
        self.mutable.insert(id);
        let counter = self.variable(id, target.span);

        let lower_body = |this: &mut Self| {
            let index = Number { may_be_negative, ..Number::new(Expr::load(counter.clone())) };
            let value = match array {
                Some(array) if is_enumerated => {
                    Val::Tuple(vec![Val::Number(index.clone()), this.item(array, index, items.span)])
                }
                Some(array) => this.item(array, index, items.span),
                None => Val::Number(index),
            };
            if !name.is_some_and(|name| this.stand_for(name, target.span, value.clone())) {
                this.assign(target, value);
            }
            this.block(body);
        };
        let body = self.in_loop(head, |this| this.nested(lower_body).0);
        let test = Expr::binary(
            if descends { BinaryOp::Greater } else { BinaryOp::Less },
            Expr::load(counter.clone()),
            stop,
            head,
        );
        let next = Expr::binary(BinaryOp::Add, Expr::new(ExprKind::Current, Type::LONG, head), step, head);
        let init = vec![Stmt::new(StmtKind::Declare(id, Some(start.long())), head)];
        self.here = whole;
        self.repeat(head, init, Some(test), Some(Expr::update(counter, next, head)), body);
    }

    fn repeat(&mut self, head: Span, init: Vec<Stmt>, condition: Option<Expr>, step: Option<Expr>, body: Vec<Stmt>) {
        let body = Stmt::block(body, head);
        self.push(StmtKind::Loop(Box::new(Loop {
            head,
            init,
            condition,
            step,
            body,
            tests_first: true,
            unroll: Unroll::Unspecified,
        })));
    }
}

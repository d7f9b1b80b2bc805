//! Calls: those that are followed into their function, and those that cannot be.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{Expr, ExprKind, FunctionId, PlaceKind, Reason, SkipKind};

use super::{JumpKind, MAX_CALL_DEPTH, Machine, Value};
use crate::sym::Sym;
use crate::trace::EventKind;

impl Machine<'_> {
    pub(super) fn call(&mut self, id: FunctionId, arguments: &[Expr], call: &Expr) -> Value {
        let function = self.program.function(id);
        if self.stack.contains(&id) || self.stack.len() > MAX_CALL_DEPTH {
            let (kind, why) = if self.stack.contains(&id) {
                (SkipKind::NotUnderstood, "recursion".into())
            } else {
                (SkipKind::Limit, format!("calls deeper than the limit of {MAX_CALL_DEPTH}"))
            };
            self.skip(call.span, Reason::new(kind, format!("{why} in `{}`", function.name)));
            return Value::Scalar(self.unfollowed(&why, arguments, true, call.span));
        }
        let values: Vec<_> = arguments.iter().map(|argument| self.noting_launch(|this| this.eval(argument))).collect();
        let mut values = values.into_iter();
        for &parameter in &function.parameters {
            let (value, is_given) = values.next().unzip();
            self.launch_given.declare(parameter, is_given == Some(true));
            self.note_argument(parameter, value.as_ref(), call.span);
            self.declare(parameter, value);
        }
        if !self.trace.functions.contains(&id) {
            self.trace.functions.push(id);
        }
        let (outer, jumps, site) = (self.context.clone(), self.jumps.len(), self.user_span(call.span));
        let outer_site = self.built_in_call.replace(site);
        if !function.span.is_built_in() {
            Arc::make_mut(&mut self.context).calls.push(site);
        }
        self.stack.push(id);
        self.run(&function.body);
        self.stack.pop();
        self.built_in_call = outer_site;
        let depth = outer.guards.len();
        self.context = outer;
        let mut result = None;
        for jump in self.take_jumps(jumps, JumpKind::Return).into_iter().rev() {
            let (Some(value), condition) = (jump.value, self.guards_since(&jump.context, depth)) else { continue };
            result = Some(match result {
                Some(later) => self.choose(condition, value, later, &call.ty),
                None => value,
            });
        }
        self.leave_out_jumpers(jumps, site);
        result.unwrap_or_else(|| Value::Scalar(self.unknown("a function that returns nothing")))
    }

    /// An operation that may do anything with what its operands point to.
    pub(super) fn unfollowed(&mut self, reason: &str, operands: &[Expr], synchronizes: bool, span: Span) -> Sym {
        let mut key = self.counters();
        for operand in operands {
            match self.eval(operand) {
                Value::Scalar(value) => {
                    key.push(value);
                    self.escape(value, reason);
                    self.suspect_output(operand, value, reason);
                }
                Value::Cells(cells) => cells.iter().for_each(|cell| self.escape(cell.value, reason)),
            }
        }
        self.work += 4.0;
        self.emit(EventKind::Opaque { synchronizes }, span);
        self.note_possible_abort();
        // On the host the operands stay with the result, so that a repeated call can be told from another.
        if self.host.is_some() { self.trace.arena.unknown(reason, &key) } else { self.unknown(reason) }
    }

    /// A variable that still holds 0 when an unknown function takes it, as in `int n = 0; parse(n);`, is most likely
    /// passed by reference to be filled in.
    fn suspect_output(&mut self, operand: &Expr, value: Sym, reason: &str) {
        if let ExprKind::Load(place) = &operand.kind
            && let PlaceKind::Var(id) = place.kind
            && value == Sym::ZERO
            && self.locals[id.0 as usize].declared > 0
        {
            self.forget(id, 0, reason);
        }
    }
}

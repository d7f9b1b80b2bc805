//! How host code orders its launches: the streams that it leaves out, and the waits that it does not need.

use warplens_base::Span;
use warplens_ir::visit::{self, Node};
use warplens_ir::{Expr, ExprKind, HostCall, Intrinsic, LaunchExpr, Name, Program, Qualifier, StmtKind, VarId};

use super::Machine;
use super::host::Host;
use super::transfers::RuntimeCall;
use crate::launch::NeedlessWait;
use crate::trace::{EventKind, Recurrence};

/// A loop with fewer rounds than this loses little by waiting in each.
const MANY_ROUNDS: i64 = 4;

/// A stream that comes from elsewhere, with the code in which it can be named.
pub(super) struct Stream {
    variable: VarId,
    scope: Span,
}

/// The streams that functions are given, or get as the result of a call.
pub(super) fn at_hand(program: &Program) -> Vec<Stream> {
    let is_stream = |id: VarId| {
        let variable = program.variable(id);
        variable.qualifier == Qualifier::Stream && !variable.name.is_empty() && !variable.span.is_built_in()
    };
    let mut streams = Vec::new();
    if !(0..program.variables.len() as u32).map(VarId).any(is_stream) {
        return streams;
    }
    for function in program.functions.iter().filter(|function| !function.span.is_built_in()) {
        let given = function.parameters.iter().filter(|&&id| is_stream(id));
        streams.extend(given.map(|&variable| Stream { variable, scope: function.body.span }));
        visit::stmt(&function.body, &mut |node| {
            let Node::Stmt(block) = node else { return };
            let StmtKind::Block(statements) = &block.kind else { return };
            for stmt in statements {
                if let StmtKind::Declare(variable, Some(value)) = &stmt.kind
                    && is_stream(*variable)
                    && is_call(value)
                {
                    let scope = Span::new(stmt.span.anchor, stmt.span.end, block.span.end);
                    streams.push(Stream { variable: *variable, scope });
                }
            }
        });
    }
    streams
}

fn is_call(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast(inner) | ExprKind::Sequence(_, inner) => is_call(inner),
        other => matches!(other, ExprKind::Call(..) | ExprKind::Unknown(..)),
    }
}

/// The innermost stream in scope, if the launch names none.
pub(super) fn ignored(streams: &[Stream], launch: &LaunchExpr, program: &Program) -> Option<(Name, Span)> {
    let in_scope = streams.iter().filter(|stream| launch.stream.is_none() && stream.scope.contains(launch.whole));
    let variable = program.variable(in_scope.max_by_key(|stream| stream.scope.start)?.variable);
    Some((variable.name.clone(), variable.span))
}

impl Machine<'_> {
    /// The host prints, or uses a variable that a kernel may have written.
    pub(super) fn note_host_work(&mut self) {
        if let (Some(host), 0) = (&mut self.host, self.probing) {
            host.busy_loops.extend(&self.context.loops);
        }
    }

    pub(super) fn needless_waits(&self, host: &Host) -> Vec<NeedlessWait> {
        let mut waits: Vec<NeedlessWait> = Vec::new();
        for call in host.calls.iter().filter(|call| is_wait(call) && !call.conditional) {
            let Some(&id) = call.loops.last() else { continue };
            let repeat = &self.trace.loops[id as usize];
            if self.only_launches(host, id)
                && waits.iter().all(|known| known.loop_head != repeat.head)
                && is_result_dropped(self.program, call.span)
            {
                let rounds = repeat.trips.and_then(|trips| self.trace.arena.as_int(trips)?.try_into().ok());
                waits.push(NeedlessWait { span: call.span, loop_head: repeat.head, rounds });
            }
        }
        waits
    }

    /// Whether a loop launches on one stream and waits, and the host does nothing else in it.
    fn only_launches(&self, host: &Host, id: u32) -> bool {
        let repeat = &self.trace.loops[id as usize];
        let mut others = host.calls.iter().filter(|call| call.loops.contains(&id) && !is_wait(call));
        let Some(first) = others.next().filter(|first| first.kind.is_none()) else { return false };
        let is_one_stream = first.arguments.iter().all(|&stream| !self.trace.arena.mentions(stream, repeat.counter))
            && others.all(|other| other.kind.is_none() && other.arguments == first.arguments);
        let mut events = self.trace.events[repeat.events.clone()].iter();
        is_one_stream
            && !host.busy_loops.contains(&id)
            && repeat.breaks.is_empty()
            && repeat.most_trips.is_none_or(|most| most >= MANY_ROUNDS)
            && !repeat.carried.iter().any(|carried| matches!(carried.recurrence, Recurrence::Reduction(_)))
            && !events.any(|event| matches!(event.kind, EventKind::Access(_) | EventKind::Opaque { .. }))
    }
}

fn is_wait(call: &RuntimeCall) -> bool {
    call.kind == Some(HostCall::Synchronize)
}

/// Whether the wait at this place is a statement of its own. One whose status is checked is there to catch errors.
fn is_result_dropped(program: &Program, wait: Span) -> bool {
    let mut is_dropped = false;
    for function in program.functions.iter().filter(|function| function.body.span.contains(wait)) {
        visit::stmt(&function.body, &mut |node| {
            if let Node::Stmt(stmt) = node
                && let StmtKind::Expr(expr) = &stmt.kind
            {
                is_dropped |= expr.span == wait && matches!(expr.kind, ExprKind::Intrinsic(Intrinsic::Host(_), _));
            }
        });
    }
    is_dropped
}

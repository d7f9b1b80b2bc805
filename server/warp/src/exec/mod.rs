//! Runs a program once, on symbols in place of thread indices and sizes. Kernels and host code share it.
//!
//! Execution is predicated, as on the GPU: both arms of a branch run, each under its condition, and a write becomes
//! `condition ? new : old`. A `return` or `break` only narrows the conditions of the code after it.

mod arithmetic;
mod asynchronous;
mod calls;
mod cells;
mod cluster;
mod constraints;
mod expr;
mod formulas;
mod fragment;
mod guarded;
mod hazards;
mod host;
mod induction;
mod intrinsic;
mod kernel;
mod launch_given;
mod locals;
mod loops;
mod matrix;
mod memory;
mod reduction;
mod ring;
mod routines;
mod shared_address;
mod stmt;
mod streams;
mod texture;
mod transfers;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warplens_base::Span;
use warplens_ir::{Axis, FunctionId, Loop, Name, Program, Reason, Skipped, VarId};

pub use host::find_launches;
pub use kernel::{trace, trace_until};
pub(crate) use reduction::is_reduction_of;

use crate::facts::BlockShape;
use crate::sym::{Arena, Deps, Sym, Var};
use crate::trace::{Context, Event, EventKind, Guard, Origin, Trace};
use cells::{Cell, Cells};
use locals::Local;

/// What one run may use.
#[derive(Clone, Copy)]
struct Limits {
    /// Expressions and statements executed.
    steps: u32,
    /// Distinct symbolic values.
    values: usize,
    /// Conditions in force at once.
    guards: usize,
}

const KERNEL_LIMITS: Limits = Limits { steps: 600_000, values: 400_000, guards: 200 };
/// A host function may check hundreds of arguments, and dispatch over thousands of instantiations.
const HOST_LIMITS: Limits = Limits { steps: 6_000_000, values: 500_000, guards: 1_000 };
const MAX_EVENTS: usize = 20_000;
const MAX_CALL_DEPTH: usize = 48;
/// The steps between two looks at whether the run is still wanted.
const CANCELLATION_PERIOD: u32 = 1024;

#[derive(Clone, Debug)]
enum Value {
    /// A number or a pointer, or a whole struct of which nothing is known but where it came from.
    Scalar(Sym),
    Cells(Cells),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JumpKind {
    Break,
    Continue,
    Return,
    /// Leaves the kernel or the program.
    Exit,
}

/// Some threads left the normal flow, and have not yet rejoined it.
struct Jump {
    kind: JumpKind,
    context: Arc<Context>,
    value: Option<Value>,
    span: Span,
}

struct Machine<'a> {
    program: &'a Program,
    trace: Trace,
    /// Present while host code runs.
    host: Option<host::Host>,
    context: Arc<Context>,
    locals: Vec<Local>,
    /// The earlier contents of variables, kept while a loop is probed.
    journal: Vec<(VarId, Local)>,
    probing: u32,
    declarations: u32,
    stack: Vec<FunctionId>,
    jumps: Vec<Jump>,
    /// The values of the enclosing `+=` and its relatives.
    current: Vec<Value>,
    /// The user's call that the running built-in function stands for.
    built_in_call: Option<Span>,
    variable_buffers: FxHashMap<VarId, u32>,
    /// For a pointer that is an operand of assembly, the variable that it came from.
    operand_sources: FxHashMap<VarId, VarId>,
    /// Buffers behind pointers that were loaded or not understood.
    pointer_buffers: FxHashMap<Sym, u32>,
    /// What assembly and opaque libraries have returned, oldest first.
    opaque_results: Vec<Sym>,
    /// What volatile loads and atomics have returned while loops were probed.
    polled: Vec<Sym>,
    /// The masks whose shuffle, vote or barrier is still to come.
    lane_masks: Vec<(Sym, Span)>,
    mbarriers: asynchronous::Mbarriers,
    cluster: cluster::Cluster,
    computed: arithmetic::Computed,
    launch_given: launch_given::LaunchGiven,
    symbols: FxHashMap<Name, Sym>,
    layouts: FxHashMap<*const Loop, induction::Layout>,
    /// The thread's number in its block.
    thread: Sym,
    versions: u32,
    steps: u32,
    limits: Limits,
    is_cancelled: &'a dyn Fn() -> bool,
    /// The first limit that was passed, and what it counts.
    limit: Option<(usize, &'static str)>,
    /// A rough count of the instructions run so far.
    work: f64,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program, block: BlockShape, warp_size: u32) -> Machine<'a> {
        let trace = Trace {
            arena: Arena::default(),
            block,
            warp_size,
            grid: [Sym::ONE; 3],
            dynamic_shared: None,
            events: Vec::new(),
            arithmetic: Vec::new(),
            loops: Vec::new(),
            buffers: Vec::new(),
            local_indexing: Vec::new(),
            constants: Vec::new(),
            checked: Vec::new(),
            warp_masks: FxHashMap::default(),
            handoffs: Default::default(),
            builtins: Vec::new(),
            functions: vec![program.entry],
            shared_variables: Vec::new(),
            width_assumptions: Vec::new(),
            hazards: Default::default(),
            skipped: Vec::new(),
            tensor_cores: false,
            has_uncounted_products: false,
            prints: false,
            inexact: false,
        };
        let mut machine = Machine {
            program,
            trace,
            host: None,
            context: Arc::default(),
            locals: vec![Local::default(); program.variables.len()],
            journal: Vec::new(),
            probing: 0,
            declarations: 0,
            stack: vec![program.entry],
            jumps: Vec::new(),
            current: Vec::new(),
            built_in_call: None,
            variable_buffers: FxHashMap::default(),
            operand_sources: FxHashMap::default(),
            pointer_buffers: FxHashMap::default(),
            opaque_results: Vec::new(),
            polled: Vec::new(),
            lane_masks: Vec::new(),
            mbarriers: Default::default(),
            cluster: Default::default(),
            computed: Default::default(),
            launch_given: launch_given::LaunchGiven::new(program),
            symbols: FxHashMap::default(),
            layouts: FxHashMap::default(),
            thread: Sym::ZERO,
            versions: 0,
            steps: 0,
            limits: KERNEL_LIMITS,
            is_cancelled: &|| false,
            limit: None,
            work: 0.0,
        };
        let mut stride = 1;
        for axis in Axis::ALL {
            let index = machine.thread_index(axis);
            machine.thread = machine.trace.arena.add_scaled(machine.thread, index, stride);
            stride *= i64::from(block.dims[axis as usize]);
        }
        machine
    }

    fn thread_index(&mut self, axis: Axis) -> Sym {
        let last = i64::from(self.trace.block.dims[axis as usize]) - 1;
        self.trace.arena.var(Var::Thread(axis), Deps::thread(axis), (0, last))
    }

    /// Counts one step, and says whether the budget allows it.
    fn step(&mut self) -> bool {
        self.steps = self.steps.saturating_add(1);
        if self.trace.arena.values() > self.limits.values {
            self.stop_at(self.limits.values, "distinct values");
        } else if self.trace.events.len() > MAX_EVENTS {
            self.stop_at(MAX_EVENTS, "accesses, branches and barriers");
        } else if self.steps.is_multiple_of(CANCELLATION_PERIOD) && (self.is_cancelled)() {
            self.steps = u32::MAX;
        }
        !self.exhausted()
    }

    fn stop_at(&mut self, limit: usize, counted: &'static str) {
        self.limit.get_or_insert((limit, counted));
        self.steps = u32::MAX;
    }

    /// The limit that ended the run, in words.
    fn passed_limit(&self) -> Option<String> {
        let (limit, counted) = self.limit.unwrap_or((self.limits.steps as usize, "steps"));
        self.exhausted().then(|| format!("the limit of {limit} {counted}"))
    }

    fn exhausted(&self) -> bool {
        self.steps > self.limits.steps
    }

    fn user_span(&self, span: Span) -> Span {
        if span.is_built_in() { self.built_in_call.unwrap_or(span) } else { span }
    }

    fn emit(&mut self, kind: EventKind, span: Span) {
        // Of host code, only what loops do is asked for.
        let is_wanted = self.host.is_none() || !self.context.loops.is_empty();
        if is_wanted && self.probing == 0 && !self.exhausted() {
            self.trace.events.push(Event { kind, span: self.user_span(span), context: self.context.clone() });
        }
    }

    fn skip(&mut self, span: Span, reason: Reason) {
        let skipped = Skipped::new(self.user_span(span), reason);
        self.trace.inexact = true;
        if self.probing == 0 && !self.trace.skipped.contains(&skipped) {
            self.trace.skipped.push(skipped);
        }
    }

    /// A value that may differ between threads and between iterations in any way.
    fn unknown(&mut self, reason: &str) -> Sym {
        let mut key = self.counters();
        key.push(self.thread);
        self.trace.arena.unknown(reason, &key)
    }

    /// An unknown value that differs between threads only if one of `sources` does.
    fn unknown_like(&mut self, reason: &str, sources: Deps) -> Sym {
        let mut key = self.counters();
        for axis in Axis::ALL {
            if sources.any(Deps::thread(axis)) {
                key.push(self.thread_index(axis));
            }
            key.extend(self.trace.arena.find(Var::Block(axis)).filter(|_| sources.any(Deps::block(axis))));
        }
        self.trace.arena.unknown(reason, &key)
    }

    fn counters(&self) -> Vec<Sym> {
        self.context.loops.iter().map(|&id| self.trace.loops[id as usize].counter).collect()
    }

    /// Whether any thread can be here.
    fn reachable(&self) -> bool {
        self.context.guards.last().is_none_or(|guard| guard.condition != Sym::FALSE)
    }

    /// Whether no condition in force depends on the thread's index.
    fn all_threads_are_here(&self) -> bool {
        !self.context.conditions().any(|condition| self.trace.arena.has(condition, Deps::THREAD))
    }

    /// Goes on with only the threads for which the condition holds.
    fn assume(&mut self, condition: Sym, origin: Origin, span: Span) {
        if !self.reachable() {
            return;
        }
        let span = self.user_span(span);
        for part in self.trace.arena.conjuncts(condition) {
            let condition = match self.decided(part) {
                Some(true) => continue,
                Some(false) => Sym::FALSE,
                None if self.context.guards.len() > self.limits.guards => {
                    self.stop_at(self.limits.guards, "conditions in force at once");
                    Sym::FALSE
                }
                None => part,
            };
            Arc::make_mut(&mut self.context).guards.push(Guard { condition, origin, span });
            if condition == Sym::FALSE {
                return;
            }
        }
    }

    /// Whether the guards in force settle a condition.
    fn decided(&mut self, condition: Sym) -> Option<bool> {
        if let Some(value) = self.trace.arena.as_int(condition) {
            return Some(value != 0);
        }
        let guards = &self.context.guards;
        let holds = |part: Sym| guards.iter().any(|guard| guard.condition == part);
        let parts = self.trace.arena.conjuncts(condition);
        if parts.iter().all(|&part| holds(part)) {
            return Some(true);
        }
        let arena = &mut self.trace.arena;
        (parts.iter().any(|&part| holds(arena.not(part))) || holds(arena.not(condition))).then_some(false)
    }

    /// The guards of `context` after the first `from`, as one condition.
    fn guards_since(&mut self, context: &Context, from: usize) -> Sym {
        let parts: smallvec::SmallVec<[Sym; 8]> =
            context.guards.iter().skip(from).map(|guard| guard.condition).collect();
        self.trace.arena.all(&parts)
    }
}

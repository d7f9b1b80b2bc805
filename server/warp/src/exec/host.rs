//! Host code: the launches that it makes, and the values that it passes to them.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_gpu::Gpu;
use warplens_ir::{Expr, HostCall, KernelRef, LaunchExpr, Program, Skipped, Type};

use super::cells::Cell;
use super::intrinsic::MAX_GRID;
use super::locals::size_of;
use super::memory::Target;
use super::streams::{self, Stream};
use super::transfers::RuntimeCall;
use super::{HOST_LIMITS, MAX_CALL_DEPTH, Machine, Value};
use crate::facts::{BlockShape, BlockSource, Space};
use crate::launch::{Argument, HostFacts, Launch, LaunchShape, Size};
use crate::number;
use crate::shape::MAX_THREADS;
use crate::sym::{ANY_VALUE, Deps, Node, Sym, Tag, Var};
use crate::trace::{Guard, Origin};

/// The variants that one launch is split into, where run-time conditions choose its block. Past it, the block is unknown.
const MAX_BLOCKS: usize = 16;
const MAX_LAUNCHES: usize = 4096;
/// A size with more nodes than this is passed on as an unknown.
const MAX_SIZE_NODES: u32 = 48;
const MAX_CUT_FIELDS: usize = 12;

#[derive(Default)]
pub(super) struct Host {
    kernels: Vec<KernelRef>,
    launches: Vec<Launch>,
    shapes: FxHashSet<Arc<LaunchShape>>,
    argument_lists: FxHashSet<Arc<[Argument]>>,
    attributes_set: bool,
    /// The bytes of each buffer that the runtime allocated.
    allocations: FxHashMap<u32, Sym>,
    streams: Vec<Stream>,
    /// The unknowns that were converted from 32 bits to 64.
    pub widened: FxHashSet<Sym>,
    /// The unknowns whose divisibility may have been checked, though no condition in force says so.
    pub checked: FxHashSet<Sym>,
    pub calls: Vec<RuntimeCall>,
    /// The loops in which the host does work of its own that leaves no event.
    pub busy_loops: FxHashSet<u32>,
}

/// The first value in the set that equals this one.
fn interned<T: Eq + Hash + ?Sized>(known: &mut FxHashSet<Arc<T>>, value: Arc<T>) -> Arc<T> {
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}

/// Runs a host function, with all that it calls.
pub fn find_launches(program: &Program, gpu: &Gpu) -> HostFacts {
    let mut machine = Machine::new(program, BlockShape { dims: [1; 3], source: BlockSource::Launch }, gpu.warp_size());
    (machine.host, machine.limits) =
        (Some(Host { streams: streams::at_hand(program), ..Host::default() }), HOST_LIMITS);
    let entry = program.function(program.entry);
    for &parameter in &entry.parameters {
        let name = program.variable(parameter).name.clone();
        let value = match program.variable(parameter).ty {
            Type::Pointer => {
                let buffer = machine.new_buffer(name, Space::Global, Some(parameter));
                machine.buffer_address(buffer, Sym::ZERO)
            }
            _ => machine.trace.arena.size(name, ANY_VALUE),
        };
        machine.declare(parameter, Some(Value::Scalar(value)));
    }
    machine.run(&entry.body);
    let host = machine.host.take().unwrap_or_default();
    let crowded = (host.launches.len() >= MAX_LAUNCHES).then(|| format!("the limit of {MAX_LAUNCHES} launches"));
    let is_deep = machine.trace.skipped.iter().any(Skipped::is_limit);
    let deep = is_deep.then(|| format!("the limit of {MAX_CALL_DEPTH} calls inside one another"));
    let passed_limit = machine.passed_limit().or(crowded).or(deep);
    let transfers = if passed_limit.is_some() { Vec::new() } else { machine.wasted_transfers(&host.calls) };
    let waits = if passed_limit.is_some() { Vec::new() } else { machine.needless_waits(&host) };
    HostFacts { launches: host.launches, transfers, waits, passed_limit }
}

/// A launch's values: the kernel, then the block, the grid, the shared bytes, and the cells of the arguments.
type Operands = Vec<Sym>;
const BLOCK: usize = 1;
const GRID: usize = 4;
const SHARED: usize = 7;

impl Machine<'_> {
    pub(super) fn kernel_address(&mut self, kernel: &KernelRef) -> Sym {
        let Some(host) = &mut self.host else { return self.unknown("a kernel's address") };
        let at = number(kernel.clone(), &mut host.kernels);
        self.trace.arena.var(Var::Kernel(at), Deps::SIZE, (1, i64::from(u32::MAX)))
    }

    pub(super) fn runtime_call(&mut self, kind: HostCall, arguments: &[Sym], span: Span) -> Sym {
        let Some(host) = &mut self.host else { return self.unknown("a runtime call") };
        host.attributes_set |= kind == HostCall::SetAttribute;
        let mut arguments = arguments.to_vec();
        if let Some(&first) = arguments.first() {
            match kind {
                HostCall::Allocate => {
                    let buffer = self.new_buffer("an allocation".into(), Space::Global, None);
                    if let (Some(host), Some(&bytes)) = (&mut self.host, arguments.get(1)) {
                        host.allocations.insert(buffer, bytes);
                    }
                    let (slot, address) = (self.at(first), self.buffer_address(buffer, Sym::ZERO));
                    self.store(slot, &Type::Pointer, Value::Scalar(address), None, span);
                    arguments[0] = if matches!(slot.target, Target::Local(..)) { address } else { Sym::ZERO };
                }
                HostCall::Copy { .. } if matches!(self.resolve_known(first), Some(Target::Local(..))) => {
                    self.escape(first, "a value copied from the device");
                }
                _ => {}
            }
        }
        self.note_runtime_call(Some(kind), arguments, span);
        // Calls are taken to succeed, which keeps error handling out of the conditions of what follows.
        Sym::ZERO
    }

    pub(super) fn launch(&mut self, launch: &LaunchExpr, span: Span) -> Sym {
        let mut operands = vec![self.eval_scalar(&launch.kernel)];
        operands.extend(self.dimensions(&launch.block));
        operands.extend(self.dimensions(&launch.grid));
        operands.push(launch.shared_bytes.as_ref().map_or(Sym::ZERO, |bytes| self.eval_scalar(bytes)));
        let stream = launch.stream.as_ref().map_or(Sym::ZERO, |stream| self.eval_scalar(stream));
        let arguments = self.launch_arguments(launch);
        operands.extend(arguments.iter().flat_map(|(_, cells)| cells).map(|cell| cell.value));
        if self.probing > 0 || self.host.is_none() || self.exhausted() {
            return Sym::ZERO;
        }
        self.note_runtime_call(None, vec![stream], span);
        let written = operands[BLOCK..GRID].to_vec();
        // In the `else` of `if (blocks > 1)`, the grid is one block.
        for side in &mut operands[GRID..SHARED] {
            let is_larger = self.trace.arena.less(Sym::ONE, *side);
            if self.trace.arena.as_int(*side).is_none() && self.decided(is_larger) == Some(false) {
                *side = Sym::ONE;
            }
        }
        self.apply_equations(&mut operands);
        let variants = self.variants(operands);
        // A `switch (threads)` has a case for each block size, whether or not the program ever passes that size.
        let is_switch_case = |variant: &Operands| {
            let is_known = |sides: &[Sym]| sides.iter().all(|&side| self.trace.arena.as_int(side).is_some());
            is_known(&variant[BLOCK..GRID]) && !is_known(&written)
        };
        let speculative =
            variants.iter().any(|variant| variant[BLOCK..GRID] != variants[0][BLOCK..GRID] || is_switch_case(variant));
        // The conditions that chose a block may contradict those that chose this launch.
        let arena = &self.trace.arena;
        let is_open = written.iter().any(|&side| arena.has(side, Deps::FREE));
        let is_chosen =
            |guard: &Guard| guard.origin == Origin::Branch && (is_open || arena.has(guard.condition, Deps::COUNTER));
        let is_doubtful = speculative && variants.len() > 1 && self.context.guards.iter().any(is_chosen);
        for operands in variants {
            let sides =
                |first: usize| operands[first..first + 3].iter().filter_map(|&side| self.trace.arena.as_int(side));
            let (threads, blocks) = (sides(BLOCK).fold(1, i64::saturating_mul), sides(GRID).skip(1).max().unwrap_or(0));
            let asks_first = |size: i64, usual: i64| size > usual && self.is_compared_with_query(usual + 1);
            let may_not_occur =
                is_doubtful || asks_first(threads, MAX_THREADS.into()) || asks_first(blocks, MAX_GRID[1]);
            let speculative = speculative || may_not_occur;
            let Node::Var(Var::Kernel(kernel)) = *self.trace.arena.node(operands[0]) else { continue };
            let shape = self.export_shape(&operands, &arguments);
            let [span, whole, name] = [span, launch.whole, launch.name].map(|span| self.user_span(span));
            let (calls, Some(host)) = (self.context.calls.clone(), &mut self.host) else { continue };
            let (kernel, attributes_set) = (host.kernels[kernel as usize].clone(), host.attributes_set);
            let arguments = interned(&mut host.argument_lists, shape.arguments);
            let shape = interned(&mut host.shapes, Arc::new(LaunchShape { arguments, ..shape }));
            let repeats =
                |known: &Launch| Arc::ptr_eq(&known.shape, &shape) && known.span == span && known.kernel == kernel;
            if host.launches.len() < MAX_LAUNCHES && !host.launches.iter().any(repeats) {
                let ignored_stream = streams::ignored(&host.streams, launch, self.program);
                host.launches.push(Launch {
                    kernel,
                    span,
                    whole,
                    name,
                    calls,
                    shape,
                    speculative,
                    may_not_occur,
                    attributes_set,
                    ignored_stream,
                });
            }
        }
        Sym::ZERO
    }

    fn dimensions(&mut self, expr: &Expr) -> [Sym; 3] {
        let value = self.eval(expr);
        if expr.ty.is_integer() {
            return [self.scalar(value), Sym::ONE, Sym::ONE];
        }
        if expr.ty.size() != Some(12) {
            return [(); 3].map(|()| self.unknown("a launch's dimensions"));
        }
        let cells = self.cells(value, 12);
        [0, 4, 8].map(|offset| {
            let side = self.extract(&cells, offset, &Type::UNSIGNED);
            self.scalar(side)
        })
    }

    fn launch_arguments(&mut self, launch: &LaunchExpr) -> Vec<(Type, Vec<Cell>)> {
        let cells_of = |this: &mut Self, value: Value, ty: &Type| (ty.clone(), this.fields(value, ty));
        if !launch.packed {
            let evaluate = |argument: &Expr| {
                let value = self.eval(argument);
                cells_of(self, value, &argument.ty)
            };
            return launch.arguments.iter().map(evaluate).collect();
        }
        let table = launch.arguments.first().map(|table| self.eval_scalar(table));
        let Some(Target::Local(table, Sym::ZERO)) = table.and_then(|table| self.resolve_known(table)) else {
            return Vec::new();
        };
        let pointers = self.locals[table.0 as usize].cells.clone();
        let follow = |pointer: &Cell| match self.resolve_known(pointer.value) {
            Some(Target::Local(id, Sym::ZERO)) => {
                let (ty, cells) = (&self.program.variable(id).ty, self.locals[id.0 as usize].cells.clone());
                let value = self.extract(&cells, 0, ty);
                cells_of(self, value, ty)
            }
            _ => (Type::Opaque, Vec::new()),
        };
        pointers.iter().map(follow).collect()
    }

    /// The cells of an argument. A small struct that the host got whole is cut up, since the grid may use its fields.
    fn fields(&mut self, value: Value, ty: &Type) -> Vec<Cell> {
        let cells = self.cells(value, size_of(ty));
        let Type::Struct(layout) = ty else { return cells.to_vec() };
        if cells.len() != 1 || !(2..=MAX_CUT_FIELDS).contains(&layout.fields.len()) {
            return cells.to_vec();
        }
        let field = |field: &warplens_ir::Field| {
            let (offset, size) = (field.offset as i64, size_of(&field.ty));
            Some(Cell { offset, size, value: self.scalar_in(&cells, offset, size)? })
        };
        layout.fields.iter().filter(|field| !field.ty.is_aggregate()).filter_map(field).collect()
    }

    /// Splits a launch on the conditions that choose its kernel or its block, so that each variant has definite ones.
    fn variants(&mut self, operands: Operands) -> Vec<Operands> {
        let (mut pending, mut done) = (vec![operands], Vec::new());
        while let Some(operands) = pending.pop() {
            let arena = &mut self.trace.arena;
            let mut choice = None;
            for &operand in &operands[..GRID] {
                arena.walk(operand, |part| {
                    if let (Node::Select(condition, ..), None) = (arena.node(part), choice) {
                        choice = Some(*condition);
                    }
                    !matches!(arena.node(part), Node::Opaque(..))
                });
            }
            let most = if matches!(arena.node(operands[0]), Node::Var(_)) { MAX_BLOCKS } else { MAX_LAUNCHES + 1 };
            let Some(condition) = choice.filter(|_| done.len() + pending.len() < most) else {
                done.push(operands);
                continue;
            };
            for outcome in [Sym::FALSE, Sym::TRUE] {
                pending
                    .push(operands.iter().map(|&operand| arena.substitute(operand, &[(condition, outcome)])).collect());
            }
        }
        done
    }

    fn export_shape(&mut self, operands: &Operands, arguments: &[(Type, Vec<Cell>)]) -> LaunchShape {
        let (mut unknowns, mut allocations) = (Vec::new(), Vec::new());
        let mut values = operands[SHARED + 1..].iter();
        let mut export = |ty: &Type, cells: &[Cell]| {
            let leaf = |(cell, &value): (&Cell, &Sym)| {
                (cell.offset as u64, self.export_value(value, ty, &mut unknowns, &mut allocations))
            };
            let mut fields: Vec<_> = cells.iter().zip(&mut values).map(leaf).collect();
            match ty {
                Type::Struct(_) if fields.len() > 1 => Argument::Struct(fields),
                _ if ty.is_aggregate() => Argument::Unknown,
                _ => fields.pop().map_or(Argument::Unknown, |field| field.1),
            }
        };
        let arguments = arguments.iter().map(|(ty, cells)| export(ty, cells)).collect();
        let mut size = |at: usize| self.export_size(operands[at], &mut unknowns, &mut { MAX_SIZE_NODES });
        let [block, grid] = [BLOCK, GRID].map(|first| Some([0, 1, 2].map(|axis| size(first + axis))));
        let shared_bytes = Some(size(SHARED));
        let follows_query = operands[SHARED] != Sym::ZERO && self.follows_query();
        let constraints = self.constraints(&unknowns);
        let allocations = self.export_allocations(&allocations, &mut unknowns);
        LaunchShape {
            grid,
            block,
            shared_bytes,
            arguments,
            allocations,
            constraints,
            follows_query,
            ..LaunchShape::default()
        }
    }

    /// The sizes of those buffers that rest on nothing but the launch's own unknowns.
    fn export_allocations(&self, buffers: &[u32], unknowns: &mut Vec<Sym>) -> Vec<(u32, Size)> {
        let known = unknowns.len();
        let export = |(buffer, number): (&u32, u32)| {
            let bytes = *self.host.as_ref()?.allocations.get(buffer)?;
            let size = self.export_size(bytes, unknowns, &mut { MAX_SIZE_NODES });
            (unknowns.drain(known..).count() == 0).then_some((number, size))
        };
        buffers.iter().zip(0..).filter_map(export).collect()
    }

    fn export_value(&mut self, value: Sym, ty: &Type, unknowns: &mut Vec<Sym>, allocations: &mut Vec<u32>) -> Argument {
        let target = if *ty == Type::Pointer { Some(self.resolve(value, None)) } else { self.resolve_known(value) };
        match target {
            Some(Target::Buffer(id, offset)) => Argument::Pointer {
                allocation: number(id, allocations),
                offset: self.export_size(offset, unknowns, &mut { MAX_SIZE_NODES }),
            },
            None if ty.is_integer()
                || ty.is_aggregate() && self.trace.arena.as_float(value).is_none_or(|_| value == Sym::ZERO) =>
            {
                Argument::Int(self.export_size(value, unknowns, &mut { MAX_SIZE_NODES }))
            }
            _ => Argument::Unknown,
        }
    }

    fn export_size(&self, sym: Sym, unknowns: &mut Vec<Sym>, budget: &mut u32) -> Size {
        let node = self.trace.arena.node(sym);
        if let Node::Const(value) = node {
            return Size::Known(*value);
        }
        let Some(left) = budget.checked_sub(1) else { return Size::Unknown(number(sym, unknowns), Vec::new()) };
        *budget = left;
        let mut export = |part: Sym| self.export_size(part, unknowns, budget);
        match node {
            Node::Sum(constant, terms) => {
                let scaled = terms.iter().map(|&(term, by)| Size::Product(vec![Size::Known(by), export(term)]));
                Size::Sum(scaled.chain([Size::Known(*constant)]).collect())
            }
            Node::Product(factors) => Size::Product(factors.iter().map(|&factor| export(factor)).collect()),
            Node::Op(op, a, b) => Size::Op(*op, Box::new([export(*a), export(*b)])),
            Node::Opaque(Tag::Float(_) | Tag::Function(_), parts) => {
                let is_constant = |part: &&Sym| self.trace.arena.deps(**part) == Deps::NONE;
                let parts = parts.iter().filter(|part| !is_constant(part)).map(|&part| export(part)).collect();
                Size::Unknown(number(sym, unknowns), parts)
            }
            _ => Size::Unknown(number(sym, unknowns), Vec::new()),
        }
    }
}

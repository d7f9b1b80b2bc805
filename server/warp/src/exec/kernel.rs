//! Starts a kernel: its parameters take their values from the launch, or become symbols.

use rustc_hash::FxHashMap;
use warplens_base::Span;
use warplens_gpu::Gpu;
use warplens_ir::{Axis, Kernel, Name, Scope, Type, VarId};

use super::cells::Cell;
use super::intrinsic::MAX_GRID;
use super::locals::size_of;
use super::{Machine, Value};
use crate::facts::Space;
use crate::launch::{Argument, Constraint, LaunchShape, Size};
use crate::shape::block_shape;
use crate::sym::{ANY_VALUE, Deps, Sym, UNBOUNDED};
use crate::trace::{Buffer, Event, EventKind, Trace};

/// A parameter with more fields than this is kept as one unknown.
const MAX_FIELDS: usize = 256;

/// Runs a kernel under one launch.
pub fn trace(kernel: &Kernel, shape: &LaunchShape, gpu: &Gpu) -> Trace {
    trace_until(kernel, shape, gpu, &|| false)
}

/// The trace is empty if `is_cancelled` ended the run.
pub fn trace_until(kernel: &Kernel, shape: &LaunchShape, gpu: &Gpu, is_cancelled: &dyn Fn() -> bool) -> Trace {
    let program = &kernel.program;
    let block = block_shape(kernel, shape, gpu);
    let mut binder = Binder {
        machine: Machine::new(program, block, gpu.warp_size()),
        shape,
        unknowns: Default::default(),
        narrow: Vec::new(),
    };
    binder.machine.is_cancelled = is_cancelled;
    let parameters = &program.function(program.entry).parameters;
    binder.fix_unknowns(parameters);
    for (at, &parameter) in parameters.iter().enumerate() {
        binder.bind(parameter, shape.arguments.get(at).unwrap_or(&Argument::Unknown));
    }
    binder.set_grid();
    binder.size_allocations();
    let mut machine = binder.machine;
    machine.run(&program.function(program.entry).body);
    if let Some(limit) = machine.passed_limit() {
        machine.skip(
            kernel.name_span,
            warplens_ir::Reason::limit(format!("the kernel passes {limit}, and is not analysed")),
        );
        // What ran before the budget ended may have lost the conditions and loops that came with it.
        machine.trace.events.clear();
        machine.trace.loops.clear();
        machine.trace.arithmetic.clear();
        machine.trace.hazards = Default::default();
        machine.trace.handoffs.calls.clear();
        machine.trace.handoffs.gaps.clear();
        machine.trace.local_indexing.clear();
        machine.trace.buffers.iter_mut().for_each(|buffer| buffer.escaped = true);
    } else {
        machine.size_tensor_loads();
        machine.check_remote_accesses();
    }
    let Trace { skipped, events, buffers, .. } = &mut machine.trace;
    skipped.retain(|skipped| {
        skipped.kind != warplens_ir::SkipKind::RacesUnchecked || !is_covered_by_barriers(skipped.span, events, buffers)
    });
    machine.trace.constants = machine.symbols.into_values().collect();
    machine.trace.constants.sort_unstable();
    machine.trace
}

/// Whether there is a wait at this place, and a block barrier follows it before any use of shared memory. It then hides
/// no race. A bulk copy goes on past any barrier.
fn is_covered_by_barriers(wait: Span, events: &[Event], buffers: &[Buffer]) -> bool {
    let is_shared =
        |event: &Event| event.access().is_some_and(|one| buffers[one.buffer as usize].space == Space::Shared);
    let is_barrier = |event: &Event| matches!(event.kind, EventKind::Barrier(Scope::Block));
    let is_covered = |at: usize| {
        let next = events[at..].iter().find(|event| is_shared(event) || is_barrier(event));
        next.is_some_and(|next| is_barrier(next) && next.context.loops.starts_with(&events[at].context.loops))
    };
    let is_wait = |&at: &usize| events[at].span == wait && matches!(events[at].kind, EventKind::Opaque { .. });
    if events.iter().any(|event| event.span == wait && event.bulk_copy().is_some()) {
        return false;
    }
    let mut waits = (0..events.len()).filter(is_wait).peekable();
    waits.peek().is_some() && waits.all(is_covered)
}

/// Gives a kernel's parameters and grid the values that one launch passes.
struct Binder<'a> {
    machine: Machine<'a>,
    shape: &'a LaunchShape,
    /// The launch's unknowns, by their number.
    unknowns: FxHashMap<u32, Sym>,
    /// Those of them that the host holds in 32 bits.
    narrow: Vec<Sym>,
}

impl Binder<'_> {
    /// An unknown that is a side of the block, or that the user assumes, has that value wherever the launch uses it.
    fn fix_unknowns(&mut self, parameters: &[VarId]) {
        let Machine { trace, symbols, program, .. } = &mut self.machine;
        for (size, side) in self.shape.block.iter().flatten().zip(trace.block.dims) {
            if let Size::Unknown(id, _) = size {
                self.unknowns.insert(*id, trace.arena.int(side.into()));
            }
        }
        for (name, value) in &self.shape.assumed {
            let Some(value) = value.integer().map(|value| trace.arena.int(value)) else { continue };
            symbols.insert(name.clone(), value);
            let at = parameters.iter().position(|&id| program.variable(id).name == *name);
            if let Some(Argument::Int(Size::Unknown(id, _))) = at.and_then(|at| self.shape.arguments.get(at)) {
                self.unknowns.insert(*id, value);
            }
        }
    }

    fn import(&mut self, size: &Size) -> Sym {
        let mut import_all = |sizes: &[Size]| sizes.iter().map(|size| self.import(size)).collect::<Vec<Sym>>();
        let parts = match size {
            Size::Known(_) => Vec::new(),
            Size::Unknown(_, parts) | Size::Sum(parts) | Size::Product(parts) => import_all(parts),
            Size::Op(_, sides) => import_all(&sides[..]),
        };
        let arena = &mut self.machine.trace.arena;
        match size {
            Size::Known(value) => arena.int(*value),
            Size::Unknown(id, _) => self.unknown(*id, &parts),
            Size::Sum(_) => parts.into_iter().fold(Sym::ZERO, |total, part| arena.add(total, part)),
            Size::Product(_) => parts.into_iter().fold(Sym::ONE, |total, part| arena.mul(total, part)),
            Size::Op(op, _) => arena.op(*op, parts[0], parts[1]),
        }
    }

    /// The launch's unknown with this number, which was made from `parts`.
    fn unknown(&mut self, id: u32, parts: &[Sym]) -> Sym {
        if let Some(&known) = self.unknowns.get(&id) {
            return known;
        }
        let constraints = || self.shape.constraints.iter().filter(|pair| pair.0 == id).map(|pair| &pair.1);
        let mut value = match parts {
            [] => self.machine.trace.arena.size("".into(), ANY_VALUE),
            _ => self.machine.trace.arena.function(&format!("size {id} of the launch"), parts),
        };
        for constraint in constraints() {
            match constraint {
                Constraint::Within(low, high) => self.machine.trace.arena.tighten(value, (*low, *high)),
                Constraint::Checked => self.machine.trace.checked.push(value),
                Constraint::Narrow => self.narrow.push(value),
                Constraint::Constant(name) => value = self.machine.symbol(name),
            }
        }
        *self.unknowns.entry(id).or_insert(value)
    }

    fn bind(&mut self, parameter: VarId, argument: &Argument) {
        let variable = self.machine.program.variable(parameter);
        let mut leaves = Vec::new();
        list_leaves(&variable.name, &variable.ty, 0, &mut leaves);
        if leaves.len() > MAX_FIELDS {
            leaves = vec![(variable.name.clone(), &variable.ty, 0)];
        }
        let cell = |(name, ty, offset): (Name, &Type, u64)| {
            let given = match argument {
                Argument::Struct(fields) => fields.iter().find(|field| field.0 == offset).map(|field| &field.1),
                scalar => Some(scalar).filter(|_| !variable.ty.is_aggregate()),
            };
            let whole = (!variable.ty.is_aggregate()).then_some(parameter);
            Cell { offset: offset as i64, size: size_of(ty), value: self.leaf(name, ty, given, whole) }
        };
        let mut cells: Vec<Cell> = leaves.into_iter().map(cell).collect();
        cells.sort_by_key(|cell| cell.offset);
        // The members of a union overlap, and the first stands for them all.
        cells.dedup_by(|later, earlier| later.offset < earlier.offset + earlier.size);
        self.machine.declare(parameter, Some(Value::Cells(cells.into())));
    }

    fn leaf(&mut self, name: Name, ty: &Type, given: Option<&Argument>, variable: Option<VarId>) -> Sym {
        if *ty == Type::Pointer {
            let buffer = self.machine.new_buffer(name, Space::Global, variable);
            let Some(Argument::Pointer { allocation, offset }) = given else {
                return self.machine.buffer_address(buffer, Sym::ZERO);
            };
            self.machine.trace.buffers[buffer as usize].allocation = Some(*allocation);
            let offset = self.import(offset);
            return self.machine.buffer_address(buffer, offset);
        }
        let assumed = self.shape.assumed.iter().find(|pair| pair.0 == name);
        let value = match (assumed, given) {
            (_, Some(Argument::Int(Size::Known(value)))) if ty.is_integer() => self.machine.trace.arena.int(*value),
            (Some((_, number)), _) if ty.is_float() => self.machine.trace.arena.float(number.real()),
            (Some((_, number)), _) if let (Some(value), true) = (number.integer(), ty.is_integer()) => {
                self.machine.trace.arena.int(value)
            }
            (_, Some(Argument::Int(size))) if ty.is_integer() => self.import(size),
            _ => self.machine.trace.arena.size(name.clone(), bounds_of(ty)),
        };
        self.machine.trace.arena.set_name(value, name);
        if let Type::Int { bytes, .. } = *ty {
            let Trace { arena, hazards, .. } = &mut self.machine.trace;
            hazards.counts.push(value);
            if bytes == 8 && arena.is_symbol(value) && !self.narrow.contains(&value) {
                hazards.wide_sizes.push(value);
            }
        }
        value
    }

    fn size_allocations(&mut self) {
        for (allocation, bytes) in &self.shape.allocations {
            let bytes = self.import(bytes);
            let Trace { buffers, hazards, .. } = &mut self.machine.trace;
            let own = buffers.iter().zip(0..).filter(|(buffer, _)| buffer.allocation == Some(*allocation));
            hazards.allocations.extend(own.map(|(_, id)| (id, bytes)));
        }
    }

    fn set_grid(&mut self) {
        for axis in Axis::ALL {
            let at = axis as usize;
            let given = self.shape.grid.as_ref().map(|grid| self.import(&grid[at]));
            let annotated = self.shape.annotated_grid.filter(|_| self.shape.known_grid().is_none());
            let given = annotated.map(|grid| self.machine.trace.arena.int(grid[at].into())).or(given);
            let arena = &mut self.machine.trace.arena;
            let name: Name = format!("gridDim.{}", axis.name()).into();
            let usable = |&sym: &Sym| arena.bounds(sym).1 >= 1 && !arena.has(sym, Deps::POINTER);
            let side = given.filter(usable).unwrap_or_else(|| arena.size(name.clone(), (1, MAX_GRID[at])));
            arena.tighten(side, (1, UNBOUNDED));
            if arena.show(side).is_none() {
                arena.set_name(side, name);
            }
            self.machine.trace.grid[at] = side;
        }
        self.machine.trace.dynamic_shared = match &self.shape.shared_bytes {
            Some(size) => Some(self.import(size)),
            None => self.shape.block.as_ref().map(|_| Sym::ZERO),
        };
    }
}

fn bounds_of(ty: &Type) -> (i64, i64) {
    match ty {
        Type::Bool => (0, 1),
        Type::Int { signed: false, .. } => (0, UNBOUNDED),
        _ => ANY_VALUE,
    }
}

/// The scalars in a type, with the names by which the source reaches them.
fn list_leaves<'t>(name: &Name, ty: &'t Type, offset: u64, leaves: &mut Vec<(Name, &'t Type, u64)>) {
    match ty {
        _ if leaves.len() > MAX_FIELDS => {}
        Type::Struct(layout) => {
            for field in &layout.fields {
                list_leaves(&format!("{name}.{}", field.name).into(), &field.ty, offset + field.offset, leaves);
            }
        }
        Type::Array(element, Some(length @ ..=8)) if element.size().is_some() => {
            for at in 0..*length {
                list_leaves(&format!("{name}[{at}]").into(), element, offset + at * size_of(element) as u64, leaves);
            }
        }
        _ => leaves.push((name.clone(), ty, offset)),
    }
}

//! Asks the symbolic run for the values of expressions, by storing them to memory in a copy of the kernel.

use std::sync::Arc;

use warplens_base::Span;
use warplens_gpu::Gpu;
use warplens_ir::{
    BinaryOp, Expr, ExprKind, Intrinsic, Kernel, MathOp, Place, PlaceKind, Stmt, StmtKind, Storage, Type, VarId,
    Variable,
};
use warplens_warp::sym::{Arena, Deps, Sym};
use warplens_warp::trace::{Context, Event, EventKind, LoopTrace, Trace};
use warplens_warp::{AccessKind, Argument, LaunchShape, Size, Space};

use super::Mutator;
use crate::{Result, Run};

/// Block widths to try where the block is not known. They are no powers of two, so they match no constant in the
/// source.
const TRIAL_WIDTHS: [i64; 2] = [224, 352];
const SLOT_BYTES: u64 = 16;

/// Expressions to evaluate symbolically. In a block of 128, a probe of `row` after
/// `row = blockIdx.x * blockDim.x + threadIdx.x` gives `128 * bx + tx`.
#[derive(Default)]
pub struct Probes(Vec<(Span, Expr)>);

#[derive(Clone, Copy)]
pub struct Probe(usize);

pub struct Observed {
    pub trace: Trace,
    /// Every time that each probe ran.
    seen: Vec<Vec<(Sym, Arc<Context>)>>,
}

/// The run's launch, or one with each of two trial blocks where its block is not known.
pub fn launch_shapes(run: Run) -> Vec<LaunchShape> {
    match run.facts.block.is_guess() {
        false => vec![with_block(run, run.facts.block.dims.map(i64::from))],
        true => trial_blocks(run).map(|block| with_block(run, block)).into(),
    }
}

fn with_block(run: Run, block: [i64; 3]) -> LaunchShape {
    LaunchShape { block: Some(block.map(Size::Known)), assumed: Vec::new(), ..run.shape.clone() }
}

fn trial_blocks(run: Run) -> [[i64; 3]; 2] {
    let is_row = |block: &[Size; 3]| block[1..].iter().all(|side| side.known() == Some(1));
    match run.facts.block.dims {
        [_, y, z] if [y, z] == [1, 1] || run.shape.block.as_ref().is_some_and(is_row) => {
            TRIAL_WIDTHS.map(|width| [width, 1, 1])
        }
        [_, _, depth] => [[24, 6], [40, 10]].map(|[x, y]| [x, y, i64::from(depth).min(2)]),
    }
}

/// Launches with several trial blocks. A proof that holds for all of them is taken to hold for any block.
pub fn trial_shapes(run: Run) -> Vec<LaunchShape> {
    let blocks = trial_blocks(run).into_iter().chain([[1024, 1, 1], [2, 512, 1], [2, 2, 64]]);
    blocks.map(|block| general(with_block(run, block))).collect()
}

/// As [`launch_shapes`], with the grid and the integer arguments unknown, so that a proof holds at every size.
pub fn general_shapes(run: Run) -> Vec<LaunchShape> {
    launch_shapes(run).into_iter().map(general).collect()
}

/// As [`general_shapes`]. Where the block is not known, also the widest, in which no test of an index always holds.
pub fn every_shape(run: Run) -> Vec<LaunchShape> {
    let widest = run.facts.block.is_guess().then(|| general(with_block(run, [1024, 1, 1])));
    general_shapes(run).into_iter().chain(widest).collect()
}

fn general(shape: LaunchShape) -> LaunchShape {
    fn forget(argument: &Argument) -> Argument {
        match argument {
            Argument::Int(_) => Argument::Unknown,
            Argument::Struct(fields) => {
                Argument::Struct(fields.iter().map(|(at, field)| (*at, forget(field))).collect())
            }
            other => other.clone(),
        }
    }
    LaunchShape { grid: None, arguments: shape.arguments.iter().map(forget).collect(), ..shape }
}

/// Whether all the threads of a block agree on a value.
fn is_uniform(arena: &Arena, value: Sym) -> bool {
    !arena.has(value, Deps::THREAD)
}

impl Probes {
    /// Watches the value that a number or a condition would have just before a statement of the kernel's own body.
    pub fn add(&mut self, before: &Stmt, value: &Expr) -> Probe {
        self.0.push((before.span, value.clone()));
        Probe(self.0.len() - 1)
    }

    pub fn add_variable(&mut self, before: &Stmt, id: VarId, ty: &Type) -> Probe {
        let place = Place { kind: PlaceKind::Var(id), ty: ty.clone(), span: before.span };
        self.add(before, &Expr::new(ExprKind::Load(Box::new(place)), ty.clone(), before.span))
    }

    /// As [`Self::run`], with a record of each of these loops, even if it is so short that a run would unroll it.
    pub fn run_keeping(&self, loops: &[&Stmt], kernel: &Kernel, shape: &LaunchShape, gpu: &Gpu) -> Result<Observed> {
        let observed = self.run(kernel, shape, gpu)?;
        let heads =
            loops.iter().filter_map(|stmt| if let StmtKind::Loop(own) = &stmt.kind { Some(own.head) } else { None });
        let unrolled = HideBounds(
            heads
                .filter(|&head| observed.trace.loops.iter().all(|own| own.head != head || own.events.is_empty()))
                .collect(),
        );
        if unrolled.0.is_empty() {
            return Ok(observed);
        }
        let mut kernel = kernel.clone();
        unrolled.apply(&mut kernel.program);
        self.run(&kernel, shape, gpu).or(Ok(observed))
    }

    /// Refuses where the run may lack accesses or conditions.
    pub fn run(&self, kernel: &Kernel, shape: &LaunchShape, gpu: &Gpu) -> Result<Observed> {
        let mut kernel = kernel.clone();
        let record = VarId(kernel.program.variables.len() as u32);
        kernel.program.variables.push(record_variable(self.0.len()));
        let mut pending: Vec<_> =
            self.0.iter().enumerate().map(|(at, (span, value))| (*span, store(record, at, value))).collect();
        insert_stores(&mut kernel.program.functions[kernel.program.entry.0 as usize].body, &mut pending);

        HideWrapping.apply(&mut kernel.program);
        let mut trace = warplens_warp::trace(&kernel, shape, gpu);
        let reason = trace.skipped.first().map_or("a pointer, or a `return` inside a loop", |skipped| &skipped.reason);
        ensure!(!trace.inexact, "the kernel cannot be followed exactly: {reason}");
        let mut seen = vec![Vec::new(); self.0.len()];
        for event in &mut trace.events {
            let is_probe = |access: &&warplens_warp::trace::AccessEvent| {
                trace.buffers[access.buffer as usize].variable == Some(record)
            };
            if let Some(access) = event.access().filter(is_probe) {
                let at = trace.arena.as_int(access.offset).unwrap_or(0) as u64 / SLOT_BYTES;
                seen[at as usize].push((access.value, event.context.clone()));
                event.kind = EventKind::Removed;
            }
        }
        Ok(Observed { trace, seen })
    }
}

/// Makes opaque two things that symbolic execution gets wrong for a proof. It assumes no overflow, but a `char` or a
/// `short` wraps in ordinary code. And it takes a value that depends on a test of a pointer to be a pointer.
struct HideWrapping;

impl Mutator for HideWrapping {
    fn expr(&self, expr: &mut Expr) {
        let is_hidden = match (&expr.kind, &expr.ty) {
            (ExprKind::Cast(inner), Type::Int { bytes: 1 | 2, .. }) => {
                matches!(inner.ty, Type::Int { .. }) && inner.as_int().is_none()
            }
            (ExprKind::Cast(inner) | ExprKind::Binary(_, inner, _) | ExprKind::Unary(_, inner), Type::Bool) => {
                inner.ty == Type::Pointer
            }
            _ => false,
        };
        if is_hidden {
            expr.kind = ExprKind::Intrinsic(
                Intrinsic::Math(MathOp::Light(format!("{:?}", expr.ty).into())),
                vec![expr.clone()],
            );
        }
    }
}

/// Makes the bounds of the loops with these heads unknown.
struct HideBounds(Vec<Span>);

impl Mutator for HideBounds {
    fn stmt(&self, stmt: &mut Stmt) {
        if let StmtKind::Loop(repeat) = &mut stmt.kind
            && let Some(Expr { kind: ExprKind::Binary(BinaryOp::Less, _, bound), .. }) = &mut repeat.condition
            && self.0.contains(&repeat.head)
        {
            let unknown = MathOp::Light("a loop's bound".into());
            bound.kind = ExprKind::Intrinsic(Intrinsic::Math(unknown), vec![Expr::clone(bound)]);
        }
    }
}

/// A copy of a kernel in which no value is simplified by the `if` that it stands under, so that what is shown of it
/// also holds where the test fails.
pub fn with_hidden_guards(kernel: &Kernel) -> Kernel {
    struct HideGuards;
    impl Mutator for HideGuards {
        fn stmt(&self, stmt: &mut Stmt) {
            if let StmtKind::If { head, condition, .. } = &mut stmt.kind {
                let unknown = MathOp::Light(format!("the test at {head:?}").into());
                condition.kind = ExprKind::Intrinsic(Intrinsic::Math(unknown), vec![condition.clone()]);
            }
        }
    }
    let mut kernel = kernel.clone();
    HideGuards.apply(&mut kernel.program);
    kernel
}

fn record_variable(slots: usize) -> Variable {
    let ty = Type::Array(Arc::new(Type::Bool), Some(SLOT_BYTES * (slots as u64 + 1)));
    Variable::plain("probes", Span::default(), ty, Storage::Global)
}

fn store(record: VarId, at: usize, value: &Expr) -> Stmt {
    let place = |kind| Box::new(Place { kind, ty: value.ty.clone(), span: value.span });
    let slot = place(PlaceKind::Field(place(PlaceKind::Var(record)), at as u64 * SLOT_BYTES));
    Stmt {
        kind: StmtKind::Expr(Expr::new(ExprKind::Assign(slot, Box::new(value.clone())), value.ty.clone(), value.span)),
        span: value.span,
    }
}

/// Puts each store before the first statement that has its span.
fn insert_stores(stmt: &mut Stmt, pending: &mut Vec<(Span, Stmt)>) {
    let due = |span: Span, pending: &mut Vec<(Span, Stmt)>| {
        pending.extract_if(.., |probe| probe.0 == span).map(|probe| probe.1).collect::<Vec<_>>()
    };
    let in_list = |list: &mut Vec<Stmt>, pending: &mut Vec<(Span, Stmt)>| {
        for mut child in std::mem::take(list) {
            list.extend(due(child.span, pending));
            insert_stores(&mut child, pending);
            list.push(child);
        }
    };
    let arms: Vec<&mut Stmt> = match &mut stmt.kind {
        StmtKind::Block(list) => return in_list(list, pending),
        StmtKind::Switch { cases, .. } => return cases.iter_mut().for_each(|case| in_list(&mut case.body, pending)),
        StmtKind::If { yes, no, .. } => [&mut **yes].into_iter().chain(no.as_deref_mut()).collect(),
        StmtKind::Loop(repeat) => vec![&mut repeat.body],
        _ => Vec::new(),
    };
    for arm in arms {
        let mut list = vec![std::mem::replace(arm, Stmt { kind: StmtKind::Break, span: arm.span })];
        in_list(&mut list, pending);
        arm.kind = StmtKind::Block(list);
    }
}

impl Observed {
    /// Absent unless the probe ran with one value.
    pub fn value(&self, probe: Probe) -> Option<Sym> {
        let (first, rest) = self.seen[probe.0].split_first()?;
        rest.iter().all(|other| other.0 == first.0).then_some(first.0)
    }

    pub fn values(&self, probe: Probe) -> impl Iterator<Item = Sym> {
        self.seen[probe.0].iter().map(|seen| seen.0)
    }

    pub fn contexts(&self, probe: Probe) -> impl Iterator<Item = &Context> {
        self.seen[probe.0].iter().map(|seen| &*seen.1)
    }

    /// The one run of the loop with this head: its number, its record, and the context in which it starts.
    pub fn the_loop(&self, head: Span) -> Result<(u32, LoopTrace, Arc<Context>)> {
        let mut starts = self.trace.events.iter().filter_map(|event| match event.kind {
            EventKind::Loop(id) if self.trace.loops[id as usize].head == head => {
                Some((id, self.trace.loops[id as usize].clone(), event.context.clone()))
            }
            _ => None,
        });
        starts
            .next()
            .filter(|_| starts.next().is_none())
            .ok_or_else(|| "the loop is unrolled, or stands in one that is".into())
    }

    /// Whether control flow to a place is uniform across the block, leaving out the guards that are `excused`.
    pub fn is_reached_together(&self, context: &Context, excused: impl Fn(Span) -> bool) -> bool {
        let arena = &self.trace.arena;
        context.guards.iter().all(|guard| is_uniform(arena, guard.condition) || excused(guard.span))
            && context.loops.iter().all(|&id| is_uniform(arena, self.trace.loops[id as usize].early_exit))
    }

    /// Where in the kernel's own text an event happens.
    pub fn site(event: &Event) -> Span {
        event.context.calls.first().copied().unwrap_or(event.span)
    }

    /// Refuses a kernel whose threads work together, or may.
    pub fn require_no_cooperation(&self, events: std::ops::Range<usize>, what: &str) -> Result<()> {
        // A volatile store is a signal only if something may wait for it: a load, or whatever a fence speaks to.
        let mut volatile = self.trace.accesses().map(|own| own.2).filter(|own| own.volatile);
        let listens = self.trace.prints
            || volatile.any(|own| own.kind != AccessKind::Store || self.trace.buffer(own).space != Space::Global);
        for event in &self.trace.events[events] {
            match &event.kind {
                EventKind::Barrier(_) => return Err(format!("{what} has a barrier")),
                EventKind::Exchange => return Err(format!("{what} already exchanges values between lanes")),
                EventKind::Opaque { .. } => return Err(format!("{what} has an operation whose effects are not known")),
                EventKind::Access(access) if access.volatile && listens => {
                    return Err(format!("{what} uses volatile memory"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

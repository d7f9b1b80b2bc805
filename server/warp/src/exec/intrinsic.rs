//! Built-in variables, barriers, shuffles, atomics and library functions.

use warplens_base::Span;
use warplens_ir::{AtomicOp, BinaryOp, Builtin, Expr, ExprKind, Intrinsic, Joins, MathOp, Scope, Shuffle, Type, Vote};
use warplens_ir::{Fence, Reason, SkipKind};

use super::memory::{Part, Target, pointer_variable};
use super::{JumpKind, Machine, Value};
use crate::facts::{WidthAssumption, WidthAssumptionKind};
use crate::sym::{Deps, Node, Op, Sym, Var};
use crate::trace::{EventKind, Guard, Origin};

/// The most blocks along each axis of a grid.
pub(super) const MAX_GRID: [i64; 3] = [(1 << 31) - 1, 65535, 65535];

impl Machine<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: &Intrinsic, operands: &[Expr], call: &Expr) -> Value {
        if let Intrinsic::Opaque(name, effects) = intrinsic {
            self.trace.tensor_cores |= effects.tensor_core;
            self.trace.has_uncounted_products |= effects.tensor_core;
            if effects.joins == Joins::Warp {
                self.emit(EventKind::Exchange, call.span);
            }
            let synchronizes = effects.joins == Joins::Block || (effects.joins == Joins::Arrival && self.has_waited());
            let result = self.unfollowed(&format!("`{name}`"), operands, synchronizes, call.span);
            self.opaque_results.push(result);
            return Value::Scalar(result);
        }
        let arguments: Vec<Sym> = operands.iter().map(|operand| self.eval_scalar(operand)).collect();
        let first = arguments.first().copied().unwrap_or(Sym::ZERO);
        let event = self.trace.events.len();
        let result = match intrinsic {
            Intrinsic::Builtin(builtin) => self.builtin(*builtin),
            Intrinsic::Vote(_, Scope::Warp) => {
                self.emit(EventKind::Exchange, call.span);
                let width =
                    arguments.get(1).and_then(|&width| self.trace.arena.as_int(width)).filter(|&width| width > 0);
                self.common_value(width.or(Some(self.trace.warp_size.into())))
            }
            Intrinsic::Barrier(scope) | Intrinsic::Vote(_, scope) => {
                if *scope == Scope::Warp && !arguments.is_empty() && self.probing == 0 {
                    self.trace.warp_masks.insert(self.trace.events.len(), first);
                }
                if *scope >= Scope::Cluster && self.probing == 0 {
                    self.cluster.barriers.push(self.trace.events.len());
                }
                // The trace is that of one block, to which a wider barrier is its own.
                self.synchronize(EventKind::Barrier(Scope::Block.min(*scope)), call.span);
                self.common_value(None)
            }
            Intrinsic::NamedBarrier { waits } => {
                self.named_barrier(*waits, arguments.last().copied().unwrap_or(Sym::ZERO), call.span);
                Sym::ZERO
            }
            Intrinsic::LaneIndex => self.lane(),
            Intrinsic::SharedAddress => self.shared_address(first, call.span),
            Intrinsic::MatrixLoad { rows } => {
                self.matrix_load(*rows, (first, pointer_variable(&operands[0])), Part::MatrixRow, call.span)
            }
            Intrinsic::FragmentLoad(fragment) => self.move_fragment(*fragment, (first, arguments[1]), None, call.span),
            Intrinsic::FragmentStore(fragment) => {
                let stored = self.fragment(&arguments[2..]);
                self.move_fragment(*fragment, (first, arguments[1]), Some(stored), call.span)
            }
            Intrinsic::MatrixDescriptor => self.matrix_descriptor(first, call.span),
            Intrinsic::TextureRead { is_linear } => {
                return self.texture_read(*is_linear, &arguments, &operands[0], call);
            }
            Intrinsic::SurfaceWrite => {
                self.surface_write(&arguments, operands, call.span);
                Sym::ZERO
            }
            Intrinsic::ConvertAddress => first,
            Intrinsic::MatrixStore { rows } => {
                self.matrix_store(*rows, (first, pointer_variable(&operands[0])), &arguments[1..], call.span);
                Sym::ZERO
            }
            Intrinsic::MatrixTranspose => {
                self.join_lanes(call.span);
                self.fragment(&arguments)
            }
            Intrinsic::Mma(precision) => self.matrix_product(*precision, first, &arguments[1..], call.span),
            Intrinsic::Assembly => Sym::ZERO,
            Intrinsic::Shuffle(mode) => self.shuffle(*mode == Shuffle::Index, &arguments, call.span),
            Intrinsic::LaneMask => {
                let low_half = self.trace.arena.as_int(first) == Some(0xffff_ffff)
                    || self.trace.arena.as_int(first) == Some(-1) && operands[0].ty == Type::UNSIGNED;
                if low_half {
                    self.note_width(operands[0].span, WidthAssumptionKind::Mask);
                }
                first
            }
            Intrinsic::Scratch => {
                if let Some(Target::Buffer(id, _)) = self.resolve_known(first) {
                    self.trace.buffers[id as usize].holds_scratch = true;
                }
                first
            }
            // What it depends on is not followed, so no loop or thread is independent of another across it.
            Intrinsic::Varying => {
                self.emit(EventKind::Opaque { synchronizes: false }, call.span);
                self.unknown("the result of a library call")
            }
            Intrinsic::WrittenForBlock => Sym::ZERO,
            Intrinsic::Atomic(op, _) => {
                let (location, operand) = (self.at(first), arguments.last().copied().unwrap_or(Sym::ZERO));
                if *op == AtomicOp::Add {
                    self.count_flops(&call.ty, 1, call.span);
                }
                self.store(location, &call.ty, Value::Scalar(operand), Some(*op), call.span);
                let result = self.unknown("the result of an atomic operation");
                self.polled.extend((self.probing > 0).then_some(result));
                result
            }
            Intrinsic::Math(op) => self.math(op, &arguments, &call.ty, call.span),
            Intrinsic::Abort => {
                // A trap ends the whole launch, so it parts no threads. Only one that sizes lead to cuts the flow.
                let on_sizes = |guard: &Guard| !self.trace.arena.has(guard.condition, Deps::INDEX | Deps::OPAQUE);
                let mut branches = self.context.guards.iter().filter(|guard| guard.origin != Origin::Exit).peekable();
                if self.host.is_some() || branches.peek().is_some() && branches.all(on_sizes) {
                    self.trace.prints |= self.probing == 0;
                    self.jump(JumpKind::Exit, None, call.span);
                }
                Sym::ZERO
            }
            Intrinsic::Assume => {
                self.trace.prints |= self.probing == 0;
                self.rely_on(first, call.span);
                Sym::ZERO
            }
            Intrinsic::Host(kind) => self.runtime_call(*kind, &arguments, call.span),
            Intrinsic::Copy(which) => self.copy(*which, &arguments, call.span),
            Intrinsic::Mbarrier(operation) => self.mbarrier(*operation, &arguments, call.span),
            Intrinsic::UnknownBytes => self.trace.arena.unknown("the size of an element", &[first]),
            Intrinsic::RemoteAddress => self.remote_address(first, call.span),
            Intrinsic::Inert | Intrinsic::Fence(_) | Intrinsic::Opaque(..) => {
                match *intrinsic {
                    Intrinsic::Fence(Fence::Memory(Scope::Cluster)) => self.cluster.may_arrive_early = true,
                    Intrinsic::Fence(Fence::Commit(queue)) => self.emit(EventKind::Commit(queue), call.span),
                    Intrinsic::Fence(Fence::Wait(queue)) => {
                        self.await_groups(queue, arguments.first().copied(), call.span)
                    }
                    _ => {}
                }
                self.trace.prints |= self.probing == 0;
                self.note_host_work();
                self.unknown("the result of a library call")
            }
        };
        self.note_intrinsic(intrinsic, &arguments, result, event, call.span);
        Value::Scalar(result)
    }

    /// Emits a barrier, after which shared memory may hold what other threads wrote.
    fn synchronize(&mut self, barrier: EventKind, span: Span) {
        self.emit(barrier, span);
        self.invalidate_shared();
    }

    /// An arrival orders what precedes it with a wait elsewhere. A later wait shows that by itself.
    pub(super) fn has_waited(&self) -> bool {
        self.trace.events.iter().rev().any(|event| matches!(event.kind, EventKind::Opaque { synchronizes: true }))
    }

    /// One that counts a single warp, or all the threads while all are here, is a plain barrier.
    fn named_barrier(&mut self, waits: bool, threads: Sym, span: Span) {
        let (arena, block) = (&self.trace.arena, self.trace.block);
        let barrier = match arena.as_int(threads).filter(|_| waits) {
            Some(32) => EventKind::Barrier(Scope::Warp),
            Some(threads) if self.all_threads_are_here() && threads == block.threads() as i64 => {
                EventKind::Barrier(Scope::Block)
            }
            _ => {
                let reason = "races between warps that a named barrier does not join are not checked";
                self.skip(span, Reason::new(SkipKind::RacesUnchecked, reason));
                EventKind::Opaque { synchronizes: waits || self.has_waited() }
            }
        };
        self.synchronize(barrier, span);
    }

    pub(super) fn lane(&mut self) -> Sym {
        self.builtin(Builtin::ThreadIdx(warplens_ir::Axis::X));
        self.trace.arena.modulo(self.thread, self.trace.warp_size.into())
    }

    /// A failed assertion ends the whole launch, so it parts no threads, and only what it says of sizes is kept.
    fn rely_on(&mut self, condition: Sym, span: Span) {
        let condition = self.trace.arena.truth(condition);
        for part in self.trace.arena.conjuncts(condition) {
            let on_sizes = !self.trace.arena.has(part, Deps::INDEX | Deps::UNKNOWN) && part != Sym::FALSE;
            if self.host.is_some() || on_sizes {
                self.assume(part, Origin::Assertion, span);
            }
        }
    }

    fn builtin(&mut self, builtin: Builtin) -> Sym {
        if let Err(at) = self.trace.builtins.binary_search(&builtin) {
            self.trace.builtins.insert(at, builtin);
        }
        if matches!(builtin, Builtin::BlockDim(_) | Builtin::GridDim(_)) {
            self.launch_given.read_shape();
        }
        match builtin {
            Builtin::ThreadIdx(axis) => self.thread_index(axis),
            Builtin::BlockIdx(axis) => {
                let most = self.trace.arena.bounds(self.trace.grid[axis as usize]).1.clamp(1, MAX_GRID[axis as usize]);
                self.trace.arena.var(Var::Block(axis), Deps::block(axis), (0, most - 1))
            }
            Builtin::BlockDim(axis) => self.trace.arena.int(self.trace.block.dims[axis as usize].into()),
            Builtin::GridDim(axis) => self.trace.grid[axis as usize],
            Builtin::ClusterDim(_) => self.symbol(&builtin.to_string().into()),
            Builtin::WarpSize => self.trace.arena.int(self.trace.warp_size.into()),
        }
    }

    /// An unknown value on which each group of so many lanes agrees, or else the whole block.
    fn common_value(&mut self, lanes: Option<i64>) -> Sym {
        let mut key = self.counters();
        key.extend(self.trace.arena.find(Var::Block(warplens_ir::Axis::X)));
        key.extend(lanes.map(|lanes| self.trace.arena.floor(self.thread, lanes)));
        self.trace.arena.unknown("a vote", &key)
    }

    fn shuffle(&mut self, broadcast: bool, arguments: &[Sym], span: Span) -> Sym {
        self.emit(EventKind::Exchange, span);
        self.work += 2.0;
        self.count_always(warplens_gpu::Instructions::EXCHANGE, span);
        let [value, lane, ref width @ ..] = *arguments else { return self.unknown("a shuffle") };
        let (arena, warp_size) = (&mut self.trace.arena, i64::from(self.trace.warp_size));
        let width = width.first().map_or(Some(warp_size), |&width| arena.as_int(width));
        if !arena.has(value, Deps::THREAD) {
            return value;
        }
        let (Some(width @ 1..), true, false) = (width, broadcast, arena.has(lane, Deps::THREAD)) else {
            let mut key = self.counters();
            key.extend([self.thread, value]);
            return self.trace.arena.unknown("a shuffle", &key);
        };
        if width > 32 && matches!(arena.as_int(lane), Some(0 | 31)) && self.splits_threads_by_32() {
            self.note_width(span, WidthAssumptionKind::SourceLane);
        }
        // Each lane gets what the source lane computed, which is this value at that lane's thread index.
        let arena = &mut self.trace.arena;
        let (group, lane) = (arena.floor(self.thread, width), arena.modulo(lane, width));
        let mut source = arena.add_scaled(lane, group, width);
        let mut replacements = Vec::new();
        for (axis, side) in warplens_ir::Axis::ALL.into_iter().zip(self.trace.block.dims) {
            let Some(index) = arena.find(Var::Thread(axis)) else { continue };
            replacements.push((index, arena.modulo(source, side.into())));
            source = arena.floor(source, side.into());
        }
        arena.substitute(value, &replacements)
    }

    /// Whether the kernel has so far computed a lane number within a group of 32.
    fn splits_threads_by_32(&mut self) -> bool {
        let arena = &mut self.trace.arena;
        let by = arena.int(32);
        let x = arena.find(Var::Thread(warplens_ir::Axis::X));
        x.into_iter().chain([self.thread]).any(|index| arena.contains(&Node::Op(Op::Mod, index, by)))
    }

    pub(super) fn note_narrowed_vote(&mut self, operand: &Expr, to: &Type) {
        if matches!(operand.kind, ExprKind::Intrinsic(Intrinsic::Vote(Vote::Ballot, _), _))
            && operand.ty == Type::SIZE
            && matches!(to, Type::Int { bytes: 4, .. })
        {
            self.note_width(operand.span, WidthAssumptionKind::Ballot);
        }
    }

    fn note_width(&mut self, span: Span, kind: WidthAssumptionKind) {
        let wide = self.trace.warp_size > 32 && self.trace.block.threads() > 32;
        if wide && !span.is_built_in() && self.trace.width_assumptions.iter().all(|known| known.span != span) {
            self.trace.width_assumptions.push(WidthAssumption { span, kind });
        }
    }

    fn math(&mut self, op: &MathOp, arguments: &[Sym], ty: &Type, span: Span) -> Sym {
        let arena = &mut self.trace.arena;
        let constants: Option<Vec<f64>> = arguments.iter().map(|&argument| arena.as_float(argument)).collect();
        if let Some(result) = constants.filter(|_| ty.is_float()).and_then(|constants| fold(op, &constants)) {
            return arena.float(result);
        }
        let (name, work) = match (op, arguments) {
            (MathOp::Abs, &[value]) if ty.is_integer() => {
                let negated = arena.scale(value, -1);
                return arena.op(Op::Max, value, negated);
            }
            (MathOp::Fma, _) if ty.is_aggregate() => ("fma", 1.0),
            (MathOp::Packed(op), _) => (op.symbol(), 1.0),
            (MathOp::Fma, &[a, b, c]) => {
                let product = self.binary(BinaryOp::Mul, a, b, ty, span);
                return self.binary(BinaryOp::Add, product, c, ty, span);
            }
            (MathOp::Heavy(name) | MathOp::Approximate(name), _) => (&**name, 16.0),
            (MathOp::Light(name), _) => (&**name, 1.0),
            (MathOp::Ceil, _) => ("ceil", 1.0),
            (MathOp::Floor, _) => ("floor", 1.0),
            _ => ("abs", 1.0),
        };
        let result = arena.function(&format!("`{name}`"), arguments);
        self.work += work;
        self.count_math(op, arguments, result, ty, span);
        arguments.iter().for_each(|&argument| self.measure(argument));
        match op {
            MathOp::Heavy(_) | MathOp::Approximate(_) | MathOp::Packed(_) => self.count_flops(ty, 1, span),
            MathOp::Fma => self.count_flops(ty, 2, span),
            _ => {}
        }
        result
    }
}

/// The functions that size grids and blocks.
fn fold(op: &MathOp, arguments: &[f64]) -> Option<f64> {
    match (op, arguments) {
        (MathOp::Ceil, [x]) => Some(x.ceil()),
        (MathOp::Floor, [x]) => Some(x.floor()),
        (MathOp::Abs, [x]) => Some(x.abs()),
        (MathOp::Heavy(name), [x]) if &**name == "sqrt" => Some(x.sqrt()),
        (MathOp::Heavy(name), [x]) if &**name == "log2" => Some(x.log2()),
        (MathOp::Heavy(name), [x, y]) if &**name == "pow" => Some(x.powf(*y)),
        _ => None,
    }
}

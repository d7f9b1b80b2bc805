//! Atomics, barriers and subgroup operations.

use naga::{AtomicFunction, Barrier, CollectiveOperation, Direction, GatherMode, SubgroupOperation};
use warplens_ir::{AtomicOp, BinaryOp, Expr, Fence, Intrinsic, MathOp, Scope, Shuffle, Type, UnaryOp, Vote};

use super::arithmetic::compose;
use super::{Id, Lowerer};

impl Lowerer<'_> {
    /// `storageBarrier` and `textureBarrier` order no access to workgroup memory, and so count only as fences.
    pub(super) fn barrier(&self, kind: Barrier) -> Expr {
        let which = match kind {
            _ if kind.contains(Barrier::WORK_GROUP) => Intrinsic::Barrier(Scope::Block),
            Barrier::SUB_GROUP => Intrinsic::Barrier(Scope::Warp),
            _ => Intrinsic::Fence(Fence::Memory(Scope::Block)),
        };
        Expr::intrinsic(which, Vec::new(), Type::Void, self.here)
    }

    pub(super) fn atomic(&mut self, pointer: Id, function: AtomicFunction, value: Id, result: Option<Id>) -> Expr {
        let (place, value, span) = (self.place(pointer), self.value(value), self.here);
        let (ty, scope) = (place.ty.clone(), self.atomic_scope(pointer).unwrap_or(Scope::Grid));
        let (op, mut operands) = match function {
            AtomicFunction::Add => (AtomicOp::Add, vec![value]),
            AtomicFunction::Subtract => (AtomicOp::Add, vec![Expr::unary(UnaryOp::Negate, value, span)]),
            AtomicFunction::And => (AtomicOp::And, vec![value]),
            AtomicFunction::InclusiveOr => (AtomicOp::Or, vec![value]),
            AtomicFunction::ExclusiveOr => (AtomicOp::Xor, vec![value]),
            AtomicFunction::Min => (AtomicOp::Min, vec![value]),
            AtomicFunction::Max => (AtomicOp::Max, vec![value]),
            AtomicFunction::Exchange { compare: None } => (AtomicOp::Exchange, vec![value]),
            AtomicFunction::Exchange { compare: Some(old) } => (AtomicOp::CompareAndSwap, vec![self.value(old), value]),
        };
        operands.insert(0, Expr::address_of(place));
        let old = Expr::intrinsic(Intrinsic::Atomic(op, scope), operands, ty, span);
        let Some(result) = result.filter(|_| op == AtomicOp::CompareAndSwap) else { return old };
        let old = self.shared(old);
        let exchanged = Expr::math(MathOp::Light("exchanged".into()), vec![old.clone()], Type::Bool, span);
        compose(self.type_of(result), vec![old, exchanged], span)
    }

    pub(super) fn ballot(&mut self, predicate: Option<Id>, result: Id) -> Expr {
        let span = self.here;
        let predicate = predicate.map_or(Expr::int(1, Type::Bool, span), |predicate| self.value(predicate));
        Expr::intrinsic(Intrinsic::Vote(Vote::Ballot, Scope::Warp), vec![predicate], self.type_of(result), span)
    }

    pub(super) fn gather(&mut self, mode: GatherMode, argument: Id) -> Expr {
        let (value, span) = (self.value(argument), self.here);
        let number = |value| Expr::int(value, Type::UNSIGNED, span);
        let (which, rest) = match mode {
            GatherMode::BroadcastFirst => (Intrinsic::Vote(Vote::First, Scope::Warp), Vec::new()),
            GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => {
                (Intrinsic::Shuffle(Shuffle::Index), vec![self.value(lane)])
            }
            GatherMode::ShuffleDown(by) => (Intrinsic::Shuffle(Shuffle::Down), vec![self.value(by)]),
            GatherMode::ShuffleUp(by) => (Intrinsic::Shuffle(Shuffle::Up), vec![self.value(by)]),
            GatherMode::ShuffleXor(by) => (Intrinsic::Shuffle(Shuffle::Xor), vec![self.value(by)]),
            GatherMode::QuadBroadcast(lane) => (Intrinsic::Shuffle(Shuffle::Index), vec![self.value(lane), number(4)]),
            GatherMode::QuadSwap(Direction::X) => (Intrinsic::Shuffle(Shuffle::Xor), vec![number(1)]),
            GatherMode::QuadSwap(Direction::Y) => (Intrinsic::Shuffle(Shuffle::Xor), vec![number(2)]),
            GatherMode::QuadSwap(Direction::Diagonal) => (Intrinsic::Shuffle(Shuffle::Xor), vec![number(3)]),
        };
        let ty = value.ty.clone();
        self.each([vec![value], rest].concat(), ty, span, &|own, ty| {
            Expr::intrinsic(which.clone(), own, ty.clone(), span)
        })
    }

    pub(super) fn collective(&mut self, op: SubgroupOperation, kind: CollectiveOperation, argument: Id) -> Expr {
        let (value, span) = (self.value(argument), self.here);
        let vote = match op {
            SubgroupOperation::All => Vote::All,
            SubgroupOperation::Any => Vote::Any,
            SubgroupOperation::Add => Vote::Reduce(Some(BinaryOp::Add)),
            SubgroupOperation::Mul => Vote::Reduce(Some(BinaryOp::Mul)),
            SubgroupOperation::Min => Vote::Reduce(Some(BinaryOp::Min)),
            SubgroupOperation::Max => Vote::Reduce(Some(BinaryOp::Max)),
            SubgroupOperation::And => Vote::Reduce(Some(BinaryOp::BitAnd)),
            SubgroupOperation::Or => Vote::Reduce(Some(BinaryOp::BitOr)),
            SubgroupOperation::Xor => Vote::Reduce(Some(BinaryOp::BitXor)),
        };
        let ty = value.ty.clone();
        self.each(vec![value], ty, span, &|mut own, ty| {
            if kind == CollectiveOperation::Reduce {
                return Expr::intrinsic(Intrinsic::Vote(vote, Scope::Warp), own, ty.clone(), span);
            }
            // A scan differs from lane to lane even where its operand does not.
            own.push(Expr::intrinsic(Intrinsic::LaneIndex, Vec::new(), Type::UNSIGNED, span));
            let partial = Expr::math(MathOp::Light("a subgroup scan".into()), own, ty.clone(), span);
            Expr::intrinsic(
                Intrinsic::Shuffle(Shuffle::Up),
                vec![partial, Expr::int(1, Type::UNSIGNED, span)],
                ty.clone(),
                span,
            )
        })
    }
}

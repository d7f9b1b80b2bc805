//! Asynchronous copies, mbarriers and clusters.

use warplens_ir::{Axis, BinaryOp, Builtin, Copying, Expr, Fence, Intrinsic, Mbarrier, Queue, Scope, Stmt, Type};

use super::Lowering;
use crate::module::{Class, Instruction, Operand};

impl Lowering<'_> {
    /// Nothing for any other instruction.
    pub(super) fn asynchronous(&mut self, instruction: &Instruction) -> Option<Vec<Stmt>> {
        let words: Vec<&str> = instruction.opcode.split('.').collect();
        let operands = &instruction.operands[..];
        match words[..] {
            ["cp", "async", "ca" | "cg", ..] => self.copy_piece(instruction),
            ["cp", "async", "mbarrier", "arrive", ..] => {
                let handed = self.effect(Intrinsic::Fence(Fence::Commit(Queue::Mbarrier)), Vec::new());
                Some([handed, self.on_mbarrier(Mbarrier::Signal, instruction)?].concat())
            }
            ["cp", "async", "bulk", ..] | ["cp", "reduce", "async", "bulk", ..] => self.copy_in_bulk(instruction),
            ["mbarrier", "init", ..] => self.on_mbarrier(Mbarrier::Init, instruction),
            ["mbarrier", "inval", ..] => self.on_mbarrier(Mbarrier::Invalidate, instruction),
            ["mbarrier", "expect_tx", ..] => self.on_mbarrier(Mbarrier::Expect, instruction),
            ["mbarrier", "arrive" | "arrive_drop" | "complete_tx", ..] | ["tcgen05", "commit", ..] => {
                let expected = if instruction.has("expect_tx") {
                    self.on_mbarrier(Mbarrier::Expect, instruction)?
                } else {
                    Vec::new()
                };
                let signal = if words[1] == "arrive" { Mbarrier::Arrive } else { Mbarrier::Signal };
                Some([expected, self.on_mbarrier(signal, instruction)?].concat())
            }
            ["mbarrier", "test_wait" | "try_wait", ..] => {
                self.on_mbarrier(Mbarrier::Wait { by_parity: instruction.has("parity"), blocks: false }, instruction)
            }
            // The wait that must follow stands for the whole barrier.
            ["barrier", "cluster", "arrive", ..] => {
                Some(self.effect(Intrinsic::Fence(Fence::Memory(Scope::Cluster)), Vec::new()))
            }
            ["mapa", ..] => {
                let [result, address, rank] = operands else { return None };
                let arguments = vec![self.value(address, Type::Pointer), self.value(rank, Type::INT)];
                Some(vec![self.set(result, self.intrinsic(Intrinsic::RemoteAddress, arguments, Type::Pointer))])
            }
            // Which lane leads is not documented, only that it is always the same one.
            ["elect", ..] => {
                let ([leader, is_leader], [mask]) = (instruction.results(), instruction.sources()) else { return None };
                self.constant(mask).filter(|&mask| mask as u32 == u32::MAX)?;
                let leads = self.with(BinaryOp::Equal, self.lane(), 0);
                Some(vec![self.set(leader, self.int(0, Type::INT)), self.set(is_leader, leads)])
            }
            _ => None,
        }
    }

    /// `cp.async [to], [from], bytes`, and then perhaps the bytes to read, or a predicate that ignores the source.
    fn copy_piece(&mut self, instruction: &Instruction) -> Option<Vec<Stmt>> {
        // A cache policy may stand last.
        let count = instruction.operands.len().checked_sub(instruction.has("L2::cache_hint").into())?;
        let [to, from, bytes, read @ ..] = &instruction.operands[..count] else { return None };
        let mut arguments =
            vec![self.value(to, Type::Pointer), self.value(from, Type::Pointer), self.value(bytes, Type::INT)];
        if let [read] = read {
            let is_predicate = |id| self.module.symbol(id).scalar.class == Class::Predicate;
            let ignores = matches!(read, Operand::Not(_)) || read.symbol().is_some_and(is_predicate);
            let read = if ignores {
                let ignored = self.predicate(read);
                self.select(ignored, self.int(0, Type::INT), arguments[2].clone())
            } else {
                self.value(read, Type::INT)
            };
            arguments.push(read);
        }
        Some(self.effect(Intrinsic::Copy(Copying::Piece), arguments))
    }

    fn copy_in_bulk(&mut self, instruction: &Instruction) -> Option<Vec<Stmt>> {
        if instruction.has("prefetch") {
            return Some(Vec::new());
        }
        let is_load = !instruction.has("bulk_group");
        let (which, addresses, numbers) = match (instruction.has("tensor"), is_load, &instruction.operands[..]) {
            (true, true, [to, tensor, barrier, ..]) => (Copying::TensorLoad, vec![to, barrier], Some(tensor)),
            (true, false, [tensor, from, ..]) => (Copying::TensorStore, vec![from], Some(tensor)),
            (false, true, [to, from, bytes, barrier, ..]) => (Copying::Bulk, vec![to, from, bytes, barrier], None),
            (false, false, [to, from, bytes, ..]) => (Copying::Bulk, vec![to, from, bytes], None),
            _ => return None,
        };
        let ty = |operand: &Operand| if matches!(operand, Operand::Address(..)) { Type::Pointer } else { Type::INT };
        let mut arguments: Vec<Expr> = addresses.into_iter().map(|operand| self.value(operand, ty(operand))).collect();
        // `[map, {x, y}]`. The map may be a parameter, whose address is not known and does not matter.
        if let Some(Operand::Address(tensor, _)) = numbers {
            let coordinates = tensor.items().iter().skip(1).flat_map(Operand::items);
            arguments.push(self.int(0, Type::INT));
            arguments.extend(coordinates.map(|coordinate| self.value(coordinate, Type::INT)));
        }
        // A multicast copy fills the same place in other blocks too.
        let others = vec![arguments[0].clone(), self.int(0, Type::INT)];
        let mapped = if instruction.has("multicast::cluster") {
            self.effect(Intrinsic::RemoteAddress, others)
        } else {
            Vec::new()
        };
        Some([mapped, self.effect(Intrinsic::Copy(which), arguments)].concat())
    }

    /// The special registers that place a block in its cluster, and the cluster in the grid.
    pub(super) fn cluster_register(&self, register: &str, axis: Option<Axis>) -> Option<Expr> {
        let side = |axis| self.builtin(Builtin::ClusterDim(axis));
        let by_side = |op, of: fn(Axis) -> Builtin, axis| self.binary(op, self.builtin(of(axis)), side(axis));
        let blocks = |inner, axis| self.binary(BinaryOp::Mul, inner, side(axis));
        let rank = |outer, axis| {
            self.binary(BinaryOp::Add, blocks(outer, axis), by_side(BinaryOp::Rem, Builtin::BlockIdx, axis))
        };
        Some(match register {
            "%cluster_nctaid" => side(axis?),
            "%cluster_ctaid" => by_side(BinaryOp::Rem, Builtin::BlockIdx, axis?),
            "%clusterid" => by_side(BinaryOp::Div, Builtin::BlockIdx, axis?),
            "%nclusterid" => by_side(BinaryOp::Div, Builtin::GridDim, axis?),
            "%cluster_nctarank" => Axis::ALL.into_iter().fold(self.int(1, Type::INT), blocks),
            "%cluster_ctarank" => Axis::ALL.into_iter().rev().fold(self.int(0, Type::INT), rank),
            _ => return None,
        })
    }

    /// The operand after the barrier's address is a count of arrivals or of bytes, or a parity.
    fn on_mbarrier(&mut self, operation: Mbarrier, instruction: &Instruction) -> Option<Vec<Stmt>> {
        let [address @ Operand::Address(..), rest @ ..] = instruction.sources() else { return None };
        let mut arguments = vec![self.value(address, Type::Pointer)];
        let has_operand = match operation {
            Mbarrier::Arrive => !instruction.has("expect_tx"),
            Mbarrier::Wait { by_parity, .. } => by_parity,
            _ => matches!(operation, Mbarrier::Init | Mbarrier::Expect),
        };
        arguments.extend(rest.first().filter(|_| has_operand).map(|operand| self.value(operand, Type::INT)));
        let which = Intrinsic::Mbarrier(operation);
        let ty = if matches!(operation, Mbarrier::Wait { .. }) { Type::Bool } else { Type::LONG };
        Some(match instruction.results() {
            [result] if !matches!(operation, Mbarrier::Init | Mbarrier::Expect) => {
                vec![self.set(result, self.intrinsic(which, arguments, ty))]
            }
            _ => self.effect(which, arguments),
        })
    }
}

//! Built-in variables, barriers, shuffles, votes and atomics.

use warplens_ir::{AtomicOp, Axis, BinaryOp, Builtin, Copying, Expr, Fence, Intrinsic, Scope, Shuffle, Type, Vote};

use super::access::Access;
use super::{Machine, Values};
use crate::number::{self, binary, leaves, real, wrap};
use crate::{Result, Stop};

/// One coordinate of the position with this number, where `x` runs fastest.
fn coordinate(number: u64, sides: [u64; 3], axis: Axis) -> u64 {
    number / sides[..axis as usize].iter().product::<u64>() % sides[axis as usize]
}

impl Machine<'_> {
    pub(super) fn intrinsic(
        &mut self,
        which: &Intrinsic,
        arguments: &[Expr],
        ty: &Type,
        threads: &[u32],
    ) -> Result<Values> {
        let (launch, lanes, everywhere) = (self.launch, self.warp_size, |value: u64| vec![value; threads.len()]);
        Ok(match (which, arguments) {
            (Intrinsic::MatrixLoad { rows } | Intrinsic::MatrixStore { rows }, _) => {
                self.move_rows(*rows, arguments, ty, threads)?
            }
            (Intrinsic::FragmentLoad(fragment) | Intrinsic::FragmentStore(fragment), _) => {
                self.move_fragment(*fragment, arguments, ty, threads)?
            }
            (Intrinsic::Mma(_) | Intrinsic::MatrixTranspose, _) => self.combine(arguments, ty, threads)?,
            (Intrinsic::Math(_), _) if ty.is_aggregate() || arguments.iter().any(|own| own.ty.is_aggregate()) => {
                self.scrambled(arguments, ty, threads)?
            }
            _ if ty.is_aggregate() => return Err(Stop::Unsupported),
            (Intrinsic::Copy(Copying::Piece), _) => self.copy_piece(arguments, threads).map(|()| everywhere(0))?,
            (
                Intrinsic::Assembly | Intrinsic::WrittenForBlock | Intrinsic::Fence(Fence::Commit(_) | Fence::Wait(_)),
                _,
            ) => everywhere(0),
            (Intrinsic::Builtin(builtin), _) => match *builtin {
                Builtin::ThreadIdx(axis) => {
                    threads.iter().map(|&at| coordinate(at.into(), launch.block, axis)).collect()
                }
                Builtin::BlockIdx(axis) => everywhere(coordinate(self.block, launch.grid, axis)),
                Builtin::BlockDim(axis) => everywhere(launch.block[axis as usize]),
                Builtin::GridDim(axis) => everywhere(launch.grid[axis as usize]),
                Builtin::WarpSize => everywhere(lanes.into()),
                Builtin::ClusterDim(_) => return Err(Stop::Unsupported),
            },
            (Intrinsic::LaneIndex, _) => threads.iter().map(|thread| (thread % lanes).into()).collect(),
            (Intrinsic::Barrier(scope), _) => self.barrier(*scope, threads).map(|()| everywhere(0))?,
            (Intrinsic::Shuffle(kind), [value, operand, width @ ..]) => {
                let (values, operands) = (self.value_as(value, ty, threads)?, self.scalars(operand, threads)?);
                let widths =
                    width.first().map_or(Ok(everywhere(lanes.into())), |width| self.scalars(width, threads))?;
                self.barrier(Scope::Warp, threads)?;
                let read = |at: usize| {
                    let source = source(*kind, threads[at], operands[at] as u32, (widths[at] as u32).clamp(1, lanes));
                    threads.binary_search(&source).map_or(wrap(self.garbage(), ty), |from| values[from])
                };
                (0..threads.len()).map(read).collect()
            }
            (Intrinsic::Vote(vote, scope), [value]) => self.vote(*vote, *scope, value, threads)?,
            (Intrinsic::Atomic(op, _), [address, operands @ ..]) => self.atomic(*op, address, operands, ty, threads)?,
            (
                Intrinsic::LaneMask | Intrinsic::Scratch | Intrinsic::SharedAddress | Intrinsic::ConvertAddress,
                [value],
            ) => self.value_as(value, ty, threads)?,
            (Intrinsic::Math(op), _) => {
                let columns =
                    arguments.iter().map(|argument| self.scalars(argument, threads)).collect::<Result<Vec<_>>>()?;
                self.spend(threads.len() * arguments.len())?;
                let row =
                    |at: usize| Vec::from_iter(columns.iter().zip(arguments).map(|(all, own)| real(all[at], &own.ty)));
                (0..threads.len()).map(|at| number::math(op, &row(at), ty)).collect::<Result<_>>()?
            }
            (Intrinsic::Assume, [condition]) if self.split(condition, threads)?[1].is_empty() => everywhere(0),
            (Intrinsic::Inert, _) => {
                arguments.iter().try_for_each(|argument| self.value(argument, threads).map(drop))?;
                everywhere(0)
            }
            _ => return Err(Stop::Unsupported),
        })
    }

    pub(super) fn barrier(&mut self, scope: Scope, threads: &[u32]) -> Result<()> {
        self.time += 1;
        match scope {
            Scope::Warp => threads.iter().for_each(|at| self.warp_barriers[(at / self.warp_size) as usize] = self.time),
            Scope::Block if threads.len() == self.live => {
                self.block_barrier = self.time;
                self.global.has_short_barrier |= self.live < self.threads as usize;
            }
            Scope::Block => return Err(Stop::Fault("have a barrier that only some threads reach".into())),
            _ => return Err(Stop::Unsupported),
        }
        Ok(())
    }

    fn vote(&mut self, vote: Vote, scope: Scope, value: &Expr, threads: &[u32]) -> Result<Values> {
        let votes: Vec<(u32, u64)> = threads.iter().copied().zip(self.scalars(value, threads)?).collect();
        self.barrier(scope, threads)?;
        let (lanes, mut results) = (self.warp_size, Vec::new());
        for group in votes.chunk_by(|a, b| scope == Scope::Block || a.0 / lanes == b.0 / lanes) {
            let holding = || group.iter().filter(|own| own.1 != 0);
            let result = match vote {
                Vote::All => (holding().count() == group.len()).into(),
                Vote::Any => (holding().count() > 0).into(),
                Vote::Uniform => holding().count().is_multiple_of(group.len()).into(),
                Vote::Ballot => holding().fold(0, |mask, own| mask | 1 << (own.0 % lanes)),
                Vote::Count => holding().count() as u64,
                Vote::First => group[0].1,
                Vote::Reduce(Some(op)) => {
                    group[1..].iter().fold(group[0].1, |all, own| binary(op, all, own.1, &value.ty))
                }
                Vote::Reduce(None) => return Err(Stop::Unsupported),
            };
            results.resize(results.len() + group.len(), result);
        }
        Ok(results)
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        address: &Expr,
        operands: &[Expr],
        ty: &Type,
        threads: &[u32],
    ) -> Result<Values> {
        let (addresses, leaves) = (self.scalars(address, threads)?, leaves(ty)?);
        let operands = operands.iter().map(|own| self.value_as(own, ty, threads)).collect::<Result<Vec<_>>>()?;
        let (Some(first), Some(last)) = (operands.first(), operands.last()) else { return Err(Stop::Unsupported) };
        let mut olds = vec![0; threads.len()];
        for at in self.turns(threads.len()) {
            let access = Access { thread: threads[at], address: addresses[at], stores: None, is_atomic: true };
            let (old, operand) = (wrap(self.access(access, &leaves[0])?, ty), first[at]);
            let new = match op {
                AtomicOp::Add => binary(BinaryOp::Add, old, operand, ty),
                AtomicOp::Min => binary(BinaryOp::Min, old, operand, ty),
                AtomicOp::Max => binary(BinaryOp::Max, old, operand, ty),
                AtomicOp::And => old & operand,
                AtomicOp::Or => old | operand,
                AtomicOp::Xor => old ^ operand,
                AtomicOp::Exchange => operand,
                AtomicOp::CompareAndSwap if old == operand => last[at],
                AtomicOp::CompareAndSwap => old,
                AtomicOp::Increment if old >= operand => 0,
                AtomicOp::Increment => old + 1,
                AtomicOp::Decrement if old == 0 || old > operand => operand,
                AtomicOp::Decrement => old - 1,
            };
            self.access(Access { stores: Some(new), ..access }, &leaves[0])?;
            olds[at] = old;
        }
        Ok(olds)
    }
}

/// The thread whose value a shuffle reads, within groups of `width` lanes.
fn source(kind: Shuffle, thread: u32, operand: u32, width: u32) -> u32 {
    let lane = thread % width;
    let wanted = match kind {
        Shuffle::Index => Some(operand % width),
        Shuffle::Up => lane.checked_sub(operand),
        Shuffle::Down => lane.checked_add(operand),
        Shuffle::Xor => Some(lane ^ operand),
    };
    thread - lane + wanted.filter(|&wanted| wanted < width).unwrap_or(lane)
}

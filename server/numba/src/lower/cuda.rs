//! What `numba.cuda` provides inside kernels.

use warplens_base::Span;
use warplens_ir::{
    AtomicOp, Axis, BinaryOp, Builtin, Effects, Expr, Fence, FloatKind, Intrinsic, MathOp, Scope, Shuffle, Skipped,
    StmtKind, Type, UnaryOp, Vote,
};

use super::Lowerer;
use super::builtins::numbers;
use super::value::{Val, long};
use crate::host::Value;

const GRID_GROUP: &str = "numba.cuda.cg.GridGroup";

impl Lowerer<'_> {
    /// `cuda.threadIdx.x` and the like.
    pub(super) fn special_register(&mut self, path: &str, span: Span) -> Option<Val> {
        let name = path.strip_prefix("numba.cuda.")?;
        let (register, side) = name.split_once('.').unwrap_or((name, ""));
        let which = match (register, Axis::ALL.into_iter().find(|axis| axis.name() == side)) {
            ("threadIdx", Some(axis)) => Intrinsic::Builtin(Builtin::ThreadIdx(axis)),
            ("blockIdx", Some(axis)) => Intrinsic::Builtin(Builtin::BlockIdx(axis)),
            ("blockDim", Some(axis)) => Intrinsic::Builtin(Builtin::BlockDim(axis)),
            ("gridDim", Some(axis)) => Intrinsic::Builtin(Builtin::GridDim(axis)),
            ("warpsize", _) => Intrinsic::Builtin(Builtin::WarpSize),
            ("laneid", _) => Intrinsic::LaneIndex,
            _ => return None,
        };
        Some(Val::number(Expr::intrinsic(which, Vec::new(), Type::INT, span)))
    }

    /// Nothing if the function is not known, or not with these arguments.
    pub(super) fn cuda_function(&mut self, name: &str, arguments: &[Val], span: Span) -> Option<Val> {
        let fence = |scope| Intrinsic::Fence(Fence::Memory(scope));
        Some(match (name, arguments) {
            ("grid" | "gridsize", [Val::Number(rank)]) => position(name == "grid", rank.expr.as_int()?, span)?,
            ("syncthreads", []) => self.effect(Intrinsic::Barrier(Scope::Block), Vec::new(), span),
            ("cg.this_grid", []) => Val::Static(Value::Path(GRID_GROUP.into())),
            ("cg.GridGroup.sync", []) => self.effect(Intrinsic::Barrier(Scope::Grid), Vec::new(), span),
            ("threadfence_block", []) => self.effect(fence(Scope::Block), Vec::new(), span),
            ("threadfence", []) => self.effect(fence(Scope::Grid), Vec::new(), span),
            ("threadfence_system", []) => self.effect(fence(Scope::System), Vec::new(), span),
            ("const.array_like", [array]) => array.clone(),
            ("selp", [Val::Number(test), yes, no]) => {
                let [yes, no] = [yes, no].map(|own| self.hold_all("", own.clone()));
                self.choose(test.expr.clone().converted(&Type::Bool), yes, no, span)
            }
            ("ldca" | "ldcg" | "ldcs" | "ldlu" | "ldcv", [array, index]) => {
                Val::number(Expr::load(self.element_at(array.clone(), index.clone(), span).ok()?))
            }
            ("stcg" | "stcs" | "stwb" | "stwt", [array, index, Val::Number(value)]) => {
                let place = self.element_at(array.clone(), index.clone(), span).ok()?;
                let value = value.expr.clone().converted(&place.ty);
                self.push(StmtKind::Expr(Expr::assign(place, value, span)));
                Val::Static(Value::None)
            }
            _ if let Some(name) = name.strip_prefix("atomic.") => self.atomic(name, arguments, span)?,
            _ if let Some(name) = name.strip_prefix("random.xoroshiro128p_") => self.random(name, arguments, span),
            _ if let Some(name) = name.strip_prefix("libdevice.") => {
                let name = name.trim_start_matches("fast_");
                self.math(name, arguments, span).or_else(|| self.math(name.strip_suffix('f')?, arguments, span))?
            }
            ("fma" | "cbrt", _) => self.math(name, arguments, span)?,
            _ => {
                let operands = numbers(arguments)?.into_iter().map(|own| own.expr.clone()).collect();
                match name.strip_prefix("fp16.h") {
                    Some(name) => Val::number(half(name, operands, span)),
                    None => self.on_lanes(name, operands, span)?,
                }
            }
        })
    }

    /// Votes, shuffles, and the functions of bits.
    fn on_lanes(&mut self, name: &str, mut operands: Vec<Expr>, span: Span) -> Option<Val> {
        let (vote, shuffle) = (Intrinsic::Vote, Intrinsic::Shuffle);
        let last = operands.last().map_or(Type::UNSIGNED, |last| last.ty.clone());
        let moved = || operands.get(1).map(|value| value.ty.clone());
        let (which, ty, takes_mask) = match name {
            "syncthreads_count" => (vote(Vote::Count, Scope::Block), Type::INT, false),
            "syncthreads_and" => (vote(Vote::All, Scope::Block), Type::INT, false),
            "syncthreads_or" => (vote(Vote::Any, Scope::Block), Type::INT, false),
            "all_sync" => (vote(Vote::All, Scope::Warp), Type::Bool, true),
            "any_sync" => (vote(Vote::Any, Scope::Warp), Type::Bool, true),
            "eq_sync" => (vote(Vote::Uniform, Scope::Warp), Type::Bool, true),
            "ballot_sync" => (vote(Vote::Ballot, Scope::Warp), Type::UNSIGNED, true),
            "activemask" => (vote(Vote::Ballot, Scope::Warp), Type::UNSIGNED, false),
            "shfl_sync" => (shuffle(Shuffle::Index), moved()?, true),
            "shfl_up_sync" => (shuffle(Shuffle::Up), moved()?, true),
            "shfl_down_sync" => (shuffle(Shuffle::Down), moved()?, true),
            "shfl_xor_sync" => (shuffle(Shuffle::Xor), moved()?, true),
            "match_any_sync" => (Intrinsic::Opaque(name.into(), Effects::EXCHANGE), Type::UNSIGNED, true),
            "syncwarp" => {
                let masks = operands.into_iter().map(|mask| mask.converted(&Type::UNSIGNED));
                return Some(self.effect(Intrinsic::Barrier(Scope::Warp), masks.collect(), span));
            }
            "nanosleep" => return Some(self.effect(Intrinsic::Inert, operands, span)),
            "popc" | "brev" | "clz" | "ffs" => {
                return Some(Val::number(Expr::math(MathOp::Light(name.into()), operands, last, span)));
            }
            "lanemask_lt" => {
                let lane = Expr::intrinsic(Intrinsic::LaneIndex, Vec::new(), Type::LONG, span);
                let own = Expr::binary(BinaryOp::Shl, long(1, span), lane, span);
                return Some(Val::number(Expr::binary(BinaryOp::Sub, own, long(1, span), span)));
            }
            _ => return None,
        };
        if takes_mask && !operands.is_empty() {
            let mask = operands.remove(0).converted(&Type::UNSIGNED);
            self.effect(Intrinsic::LaneMask, vec![mask], span);
        }
        Some(Val::number(self.hold("", Expr::intrinsic(which, operands, ty, span))))
    }

    fn atomic(&mut self, name: &str, arguments: &[Val], span: Span) -> Option<Val> {
        let op = match name {
            "add" | "sub" => AtomicOp::Add,
            "max" | "nanmax" => AtomicOp::Max,
            "min" | "nanmin" => AtomicOp::Min,
            "and_" => AtomicOp::And,
            "or_" => AtomicOp::Or,
            "xor" => AtomicOp::Xor,
            "inc" => AtomicOp::Increment,
            "dec" => AtomicOp::Decrement,
            "exch" => AtomicOp::Exchange,
            "cas" | "compare_and_swap" => AtomicOp::CompareAndSwap,
            _ => return None,
        };
        let (array, index, values) = match arguments {
            [array, values @ ..] if name == "compare_and_swap" => (array, Val::number(long(0, span)), values),
            [array, index, values @ ..] => (array, index.clone(), values),
            _ => return None,
        };
        let (place, is_guessed) =
            (self.element_at(array.clone(), index, span).ok()?, matches!(array, Val::Array(view) if view.is_guessed));
        let ty = place.ty.clone();
        let values = numbers(values)?.into_iter().map(|own| own.expr.clone().converted(&ty));
        let values = values.map(|value| if name == "sub" { Expr::unary(UnaryOp::Negate, value, span) } else { value });
        let operands = [Expr::address_of(place)].into_iter().chain(values).collect();
        let old = Expr::intrinsic(Intrinsic::Atomic(op, Scope::Grid), operands, ty, span);
        Some(Val::Number(super::value::Number { is_guessed, ..super::value::Number::new(old) }))
    }

    /// The generators read and write a state whose layout is not modelled.
    fn random(&mut self, name: &str, arguments: &[Val], span: Span) -> Val {
        let (name, ty) = (format!("xoroshiro128p_{name}"), name.rsplit('_').next().and_then(crate::types::named));
        self.skipped.extend(Effects::MEMORY.reason(&name).map(|reason| Skipped::new(span, reason)));
        let operands = arguments.iter().skip(1).cloned().flat_map(Val::into_leaves).collect();
        Val::number(self.hold(
            "",
            Expr::intrinsic(Intrinsic::Opaque(name.into(), Effects::MEMORY), operands, ty.unwrap_or(Type::SIZE), span),
        ))
    }
}

/// `cuda.grid(rank)`, or else `cuda.gridsize(rank)`.
fn position(is_own: bool, rank: i64, span: Span) -> Option<Val> {
    let read = |which| Expr::builtin(which, Type::INT, span).converted(&Type::LONG);
    let along = |axis| {
        let blocks = read(if is_own { Builtin::BlockIdx(axis) } else { Builtin::GridDim(axis) });
        let threads = Expr::binary(BinaryOp::Mul, blocks, read(Builtin::BlockDim(axis)), span);
        Val::number(if is_own {
            Expr::binary(BinaryOp::Add, threads, read(Builtin::ThreadIdx(axis)), span)
        } else {
            threads
        })
    };
    match rank {
        1 => Some(along(Axis::X)),
        2 | 3 => Some(Val::Tuple(Axis::ALL.into_iter().take(rank as usize).map(along).collect())),
        _ => None,
    }
}

/// `cuda.fp16.hadd` and the like, by their names after the `h`.
fn half(name: &str, operands: Vec<Expr>, span: Span) -> Expr {
    use BinaryOp::*;
    let ty = Type::Float(FloatKind::Half);
    let mut operands: Vec<Expr> = operands.into_iter().map(|own| own.converted(&ty)).collect();
    let names = ["add", "sub", "mul", "div", "min", "max", "lt", "le", "gt", "ge", "eq", "ne"];
    let operators = [Add, Sub, Mul, Div, Min, Max, Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual];
    match names.iter().position(|own| *own == name).filter(|_| operands.len() == 2) {
        Some(at) => Expr::binary(operators[at], operands.remove(0), operands.remove(0), span),
        None => Expr::math(if name == "fma" { MathOp::Fma } else { MathOp::Light(name.into()) }, operands, ty, span),
    }
}

//! Evaluates a symbolic value for every thread of a block at once.
//!
//! An opaque function gives a hash of its arguments. The number means nothing, but two threads get the same one when
//! they load from the same address, which is all that is asked of it.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use warplens_ir::Axis;

use super::scenario::{Scenario, Sizes, mix};
use crate::sym::{Arena, Deps, Node, Op, Sym, Var};

#[derive(Clone, Debug)]
pub(super) enum Lanes {
    Same(i64),
    Each(Rc<[i64]>),
}

impl Lanes {
    pub fn at(&self, thread: usize) -> i64 {
        match self {
            Lanes::Same(value) => *value,
            Lanes::Each(values) => values[thread],
        }
    }

    fn map(&self, change: impl Fn(i64) -> i64) -> Lanes {
        match self {
            Lanes::Same(value) => Lanes::Same(change(*value)),
            Lanes::Each(values) => Lanes::Each(values.iter().map(|&value| change(value)).collect()),
        }
    }

    fn zip(&self, other: &Lanes, combine: impl Fn(i64, i64) -> i64) -> Lanes {
        match (self, other) {
            (Lanes::Same(a), _) => other.map(|b| combine(*a, b)),
            (_, Lanes::Same(b)) => self.map(|a| combine(a, *b)),
            (Lanes::Each(a), Lanes::Each(b)) => {
                Lanes::Each(a.iter().zip(b.iter()).map(|(&a, &b)| combine(a, b)).collect())
            }
        }
    }
}

pub(super) struct Evaluator {
    dims: [u32; 3],
    pub sizes: Sizes,
    scenario: Scenario,
    /// An index that is not listed is 0.
    point: Vec<(Sym, i64)>,
    /// Results that depend on the thread alone, on the scenario too, and on the point too.
    known: [FxHashMap<Sym, Lanes>; 3],
}

impl Evaluator {
    pub fn new(dims: [u32; 3], sizes: Sizes) -> Evaluator {
        Evaluator { dims, sizes, scenario: Scenario::default(), point: Vec::new(), known: Default::default() }
    }

    pub fn set(&mut self, scenario: Scenario, point: &[(Sym, i64)]) {
        if scenario != self.scenario {
            self.known[1].clear();
        }
        if scenario != self.scenario || point != self.point {
            self.known[2].clear();
        }
        self.scenario = scenario;
        point.clone_into(&mut self.point);
    }

    pub fn eval(&mut self, arena: &Arena, sym: Sym) -> Lanes {
        if let Node::Const(value) = arena.node(sym) {
            return Lanes::Same(*value);
        }
        let level =
            if arena.has(sym, Deps::BLOCK | Deps::COUNTER) { 2 } else { usize::from(arena.has(sym, Deps::FREE)) };
        if let Some(known) = self.known[level].get(&sym) {
            return known.clone();
        }
        let lanes = self.compute(arena, sym);
        self.known[level].insert(sym, lanes.clone());
        lanes
    }

    fn compute(&mut self, arena: &Arena, sym: Sym) -> Lanes {
        match arena.node(sym) {
            _ if arena.is_symbol(sym) => Lanes::Same(self.sizes.value(arena, sym, self.scenario)),
            Node::Const(value) => Lanes::Same(*value),
            Node::Float(bits) => Lanes::Same(*bits as i64),
            Node::Var(Var::Thread(axis)) => self.thread_index(*axis),
            Node::Var(Var::Block(_) | Var::Counter(_)) => {
                Lanes::Same(self.point.iter().find(|pair| pair.0 == sym).map_or(0, |pair| pair.1))
            }
            Node::Var(_) => Lanes::Same((sym.index() as i64) << 32),
            Node::Sum(constant, terms) => {
                let (mut same, mut each) = (*constant, None::<Lanes>);
                for &(term, by) in terms {
                    match (self.eval(arena, term), &each) {
                        (Lanes::Same(value), _) => same = same.wrapping_add(value.wrapping_mul(by)),
                        (values, None) => {
                            each = Some(if by == 1 { values } else { values.map(|x| x.wrapping_mul(by)) })
                        }
                        (values, Some(sum)) => each = Some(sum.zip(&values, |a, b| a.wrapping_add(b.wrapping_mul(by)))),
                    }
                }
                match each {
                    Some(values) if same == 0 => values,
                    other => other.unwrap_or(Lanes::Same(0)).map(|value| value.wrapping_add(same)),
                }
            }
            Node::Product(factors) => self.fold(arena, factors, i64::wrapping_mul),
            Node::Op(op, a, b) => match (op, self.eval(arena, *a), self.eval(arena, *b)) {
                (Op::Floor, a, Lanes::Same(by)) if by.count_ones() == 1 => a.map(|value| value >> by.trailing_zeros()),
                (Op::Mod, a, Lanes::Same(by)) if by.count_ones() == 1 => a.map(|value| value & by.wrapping_sub(1)),
                (_, a, b) => a.zip(&b, |a, b| op.apply(a, b)),
            },
            Node::Negative(value) => self.eval(arena, *value).map(|value| i64::from(value < 0)),
            Node::Zero(value) => self.eval(arena, *value).map(|value| i64::from(value == 0)),
            Node::NonZero(value) => self.eval(arena, *value).map(|value| i64::from(value != 0)),
            Node::All(parts) => self.fold(arena, parts, |a, b| a & b),
            Node::Any(parts) => self.fold(arena, parts, |a, b| a | b),
            Node::Select(condition, yes, no) => match self.eval(arena, *condition) {
                Lanes::Same(holds) => self.eval(arena, if holds != 0 { *yes } else { *no }),
                Lanes::Each(holds) => {
                    let (yes, no) = (self.eval(arena, *yes), self.eval(arena, *no));
                    let pick =
                        |(thread, &holds): (usize, &i64)| if holds != 0 { yes.at(thread) } else { no.at(thread) };
                    Lanes::Each(holds.iter().enumerate().map(pick).collect())
                }
            },
            Node::Opaque(tag, arguments) => {
                let seed = Lanes::Same(FxBuildHasher.hash_one(tag) as i64);
                let step = |hash: Lanes, &argument: &Sym| {
                    hash.zip(&self.eval(arena, argument), |hash, value| mix(hash as u64 ^ value as u64) as i64)
                };
                arguments.iter().fold(seed, step).map(|hash| 64 + (hash & 0xf_ffff))
            }
        }
    }

    fn fold(&mut self, arena: &Arena, parts: &[Sym], combine: impl Fn(i64, i64) -> i64 + Copy) -> Lanes {
        let first = self.eval(arena, parts[0]);
        parts[1..].iter().fold(first, |total, &part| total.zip(&self.eval(arena, part), combine))
    }

    fn thread_index(&self, axis: Axis) -> Lanes {
        let [before, side] = [self.dims[..axis as usize].iter().product::<u32>(), self.dims[axis as usize]];
        let threads = self.dims.iter().product::<u32>() as usize;
        let one_pass = (0..i64::from(side)).flat_map(|index| std::iter::repeat_n(index, before as usize));
        Lanes::Each(one_pass.cycle().take(threads).collect())
    }
}

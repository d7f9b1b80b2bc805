//! Which threads hold an undefined value in a symbolic one.

use std::num::NonZeroU32;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analyses::search::is_settled;
use crate::eval::Evaluator;
use crate::sym::{Deps, Node, Op, Sym, Tag};

/// The number of the source that makes a value undefined, from 1.
pub(super) type Taint = Option<NonZeroU32>;
/// One for each thread. Absent where the value is defined in all.
type Lanes = Option<Rc<[Taint]>>;

/// The loads, shuffles and totals of loops that are undefined in some thread.
#[derive(Default)]
pub(super) struct Taints(FxHashMap<Sym, Rc<[Taint]>>);

impl Taints {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn set(&mut self, value: Sym, taints: Vec<Taint>) {
        match taints.iter().any(Option::is_some) {
            true => self.0.insert(value, taints.into()),
            false => self.0.remove(&value),
        };
    }

    pub fn of(&self, eval: &mut Evaluator, value: Sym, steps: &mut i64) -> Lanes {
        let oldest = *self.0.keys().min()?;
        let mut seen = FxHashMap::default();
        let lanes = self.follow(eval, value, oldest, &mut seen);
        *steps += seen
            .values()
            .map(|lanes: &Lanes| 1 + lanes.as_ref().map_or(0, |lanes| lanes.len() as i64 / 16))
            .sum::<i64>();
        lanes
    }

    /// Adds the iteration that has just run to the totals of its loop.
    pub fn accumulate(&mut self, eval: &mut Evaluator, counter: Sym) {
        let own = eval.trace.hazards.accumulations.iter().filter(|sum| !self.is_empty() && sum.counter == counter);
        for sum in own.copied().collect::<Vec<_>>() {
            let total = either(self.0.get(&sum.total).cloned(), self.of(eval, sum.partial, &mut 0));
            self.0.extend(total.map(|total| (sum.total, total)));
        }
    }

    fn follow(&self, eval: &mut Evaluator, value: Sym, oldest: Sym, seen: &mut FxHashMap<Sym, Lanes>) -> Lanes {
        if value < oldest || !eval.trace.arena.has(value, Deps::OPAQUE) {
            return None;
        }
        if let Some(known) = self.0.get(&value).cloned().map(Some).or_else(|| seen.get(&value).cloned()) {
            return known;
        }
        let lanes = match eval.trace.arena.node(value).clone() {
            Node::Select(condition, yes, no) if is_settled(eval, condition) => {
                let (arms, holds) = ([no, yes].map(|arm| self.follow(eval, arm, oldest, seen)), eval.value(condition));
                let pick = |thread: usize| arms[usize::from(holds.at(thread) != 0)].as_ref()?[thread];
                arms.iter().any(Option::is_some).then(|| (0..eval.threads()).map(pick).collect())
            }
            Node::Select(condition, ..) => self.follow(eval, condition, oldest, seen),
            // A factor of 0, a mask or the other side of `&&` may hide the value, and an index only selects one.
            Node::Product(_) | Node::Op(Op::And, ..) | Node::All(_) | Node::Any(_) => None,
            Node::Opaque(Tag::Load(_) | Tag::Unknown { .. } | Tag::Part, _) => None,
            _ if eval.trace.arena.is_blend(value) => None,
            node => {
                let mut lanes = None;
                node.for_each_child(|part| lanes = either(lanes.take(), self.follow(eval, part, oldest, seen)));
                lanes
            }
        };
        seen.insert(value, lanes.clone());
        lanes
    }
}

fn either(a: Lanes, b: Lanes) -> Lanes {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.iter().zip(b.iter()).map(|(a, b)| a.or(*b)).collect()),
        (a, b) => a.or(b),
    }
}

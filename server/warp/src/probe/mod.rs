//! Asks questions of a trace by evaluating its addresses and conditions on the concrete threads of one block.

mod accesses;
mod barriers;
mod branches;
mod cost;
mod evaluator;
mod guards;
mod lanes;
mod loops;
mod neighbours;
mod overruns;
mod patterns;
mod races;
mod records;
mod scenario;
mod work;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warplens_gpu::Gpu;

use crate::sym::Sym;
use crate::trace::Trace;
use evaluator::Evaluator;
use scenario::Sizes;

pub struct Prober<'a> {
    pub trace: &'a mut Trace,
    gpu: &'a Gpu,
    lanes: Evaluator,
    /// For each opaque value seen, the most distinct values that a typical warp has of it.
    spreads: FxHashMap<Sym, usize>,
    tallies: FxHashMap<cost::Plan, (Rc<[cost::Totals]>, bool)>,
    costs: cost::CostTable,
    /// What each condition seen does to a warp.
    effects: FxHashMap<Sym, guards::Effect>,
    /// For each global buffer, loaded or stored, the bytes that the block uses in one round.
    records: FxHashMap<(u32, bool), records::Used>,
    /// Lanes that may still be evaluated. When it runs out, what is left to ask stays unknown.
    budget: i64,
    is_replay_cut: bool,
}

/// The lanes that one kernel's analysis may evaluate.
const MAX_LANES: i64 = 40_000_000;

impl<'a> Prober<'a> {
    pub fn new(trace: &'a mut Trace, gpu: &'a Gpu) -> Prober<'a> {
        let lanes = Evaluator::new(trace.block.dims, trace.warp_size, Sizes::of(trace));
        Prober {
            trace,
            gpu,
            lanes,
            spreads: FxHashMap::default(),
            tallies: FxHashMap::default(),
            costs: cost::CostTable::default(),
            effects: FxHashMap::default(),
            records: FxHashMap::default(),
            budget: MAX_LANES,
            is_replay_cut: false,
        }
    }

    /// Why some questions went unanswered, if they did.
    pub fn passed_limit(&self) -> Option<String> {
        let partly =
            |limit, counted| format!("the kernel passes the limit of {limit} {counted}, and is checked in part");
        (self.budget < 0)
            .then(|| partly(MAX_LANES, "evaluated threads"))
            .or_else(|| self.is_replay_cut.then(|| partly(races::MAX_TOUCHES, "shared accesses replayed for races")))
    }

    fn threads(&self) -> usize {
        self.trace.block.threads() as usize
    }

    fn warp_size(&self) -> usize {
        self.trace.warp_size as usize
    }

    fn eval(&mut self, sym: Sym) -> lanes::Lanes {
        self.lanes.eval(&self.trace.arena, sym)
    }

    /// For each warp, the lanes for which all the conditions hold.
    fn masks(&mut self, conditions: impl IntoIterator<Item = Sym>) -> Vec<u64> {
        let (threads, width) = (self.threads(), self.warp_size());
        self.budget -= threads as i64;
        let present = |first: usize| u64::MAX >> (64 - width.min(threads - first));
        let mut masks: Vec<u64> = (0..threads).step_by(width).map(present).collect();
        for condition in conditions {
            self.lanes.restrict(&self.trace.arena, condition, &mut masks);
        }
        masks
    }

    /// How many distinct values the threads whose bits are set have.
    fn distinct(&self, values: &lanes::Lanes, masks: &[u64]) -> usize {
        // Nearly always all threads take part, and writing them out at once is quicker than walking `active`.
        let (mut all, width) = (self.lanes.block.values(values), self.warp_size());
        let mut threads = masks.iter().flat_map(|mask| (0..width).map(move |lane| mask >> lane & 1 == 1));
        if masks.iter().map(|mask| mask.count_ones() as usize).sum::<usize>() < all.len() {
            all.retain(|_| threads.next() == Some(true));
        }
        all.dedup();
        all.sort();
        all.dedup();
        all.len()
    }

    /// The threads whose bits are set.
    fn active<'m>(&self, masks: &'m [u64]) -> impl Iterator<Item = usize> + use<'m> {
        let width = self.warp_size();
        let lanes = move |(warp, &mask): (usize, &u64)| {
            let remaining = std::iter::successors(Some(mask), |&rest| Some(rest & rest.wrapping_sub(1)));
            remaining.take_while(|&rest| rest != 0).map(move |rest| warp * width + rest.trailing_zeros() as usize)
        };
        masks.iter().enumerate().flat_map(lanes)
    }
}

//! Evaluates a trace's addresses and conditions on the concrete threads of one block.

pub(crate) mod guards;
pub(crate) mod lanes;
pub(crate) mod scenario;
pub(crate) mod values;

use rustc_hash::FxHashMap;
use warplens_gpu::Gpu;

use crate::sym::Sym;
use crate::trace::Trace;
use scenario::Sizes;
use values::Values;

/// The threads that one kernel's analyses may evaluate, in all.
pub(crate) const MAX_EVALUATED_THREADS: i64 = 40_000_000;

/// What every analysis is a function of: a trace, and the numbers that its symbolic values take.
///
/// In a block of 64 threads, under `if (threadIdx.x < 40) a[2 * threadIdx.x] = 0.0f`, the offset's [`value`](Self::value)
/// is 0, 8, 16 and so on, and the guard's [`masks`](Self::masks) are `[0xffffffff, 0xff]`.
pub struct Evaluator<'a> {
    pub trace: &'a mut Trace,
    pub(crate) gpu: &'a Gpu,
    pub(crate) values: Values,
    /// Threads that may still be evaluated. Once it is negative, what is left to ask stays unknown.
    pub(crate) budget: i64,
    /// For each opaque value seen, the most distinct values that a typical warp has of it.
    spreads: FxHashMap<Sym, usize>,
    /// What each condition seen does to a warp.
    effects: FxHashMap<Sym, guards::Effect>,
}

impl<'a> Evaluator<'a> {
    pub fn new(trace: &'a mut Trace, gpu: &'a Gpu) -> Evaluator<'a> {
        let values = Values::new(trace.block.dims, trace.warp_size, Sizes::of(trace));
        let (spreads, effects) = Default::default();
        Evaluator { trace, gpu, values, budget: MAX_EVALUATED_THREADS, spreads, effects }
    }

    pub(crate) fn threads(&self) -> usize {
        self.trace.block.threads() as usize
    }

    pub(crate) fn warp_size(&self) -> usize {
        self.trace.warp_size as usize
    }

    pub(crate) fn value(&mut self, sym: Sym) -> lanes::Lanes {
        self.values.value(&self.trace.arena, sym)
    }

    /// For each warp, the lanes for which all the conditions hold.
    pub(crate) fn masks(&mut self, conditions: impl IntoIterator<Item = Sym>) -> Vec<u64> {
        let (threads, width) = (self.threads(), self.warp_size());
        self.budget -= threads as i64;
        let present = |first: usize| u64::MAX >> (64 - width.min(threads - first));
        let mut masks: Vec<u64> = (0..threads).step_by(width).map(present).collect();
        for condition in conditions {
            self.values.restrict(&self.trace.arena, condition, &mut masks);
        }
        masks
    }

    /// How many distinct values the threads whose bits are set have.
    pub(crate) fn distinct(&self, values: &lanes::Lanes, masks: &[u64]) -> usize {
        // Nearly always all threads take part, and writing them out at once is quicker than walking `active`.
        let (mut all, width) = (self.values.block.values(values), self.warp_size());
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
    pub(crate) fn active<'m>(&self, masks: &'m [u64]) -> impl Iterator<Item = usize> + use<'m> {
        let width = self.warp_size();
        let lanes = move |(warp, &mask): (usize, &u64)| {
            let remaining = std::iter::successors(Some(mask), |&rest| Some(rest & rest.wrapping_sub(1)));
            remaining.take_while(|&rest| rest != 0).map(move |rest| warp * width + rest.trailing_zeros() as usize)
        };
        masks.iter().enumerate().flat_map(lanes)
    }
}

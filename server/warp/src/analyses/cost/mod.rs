//! What one access costs a warp.
//!
//! An offset is `shape + shift`: the terms that vary between threads, and those that do not. The shape is evaluated
//! for the whole block. The shift only matters modulo a sector, so a block index or a counter that occurs only there
//! needs no evaluation: `4 * tx + 1024 * bx + 4 * k` has the shape `4 * tx`, and shifts 0, 4, ... 28.

mod accesses;
pub(super) mod neighbours;
mod plan;
mod tally;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warplens_ir::Name;

pub(crate) use accesses::EventCosts;
use plan::Plan;
use tally::{CostTable, Totals};

use crate::eval::Evaluator;
use crate::eval::guards::Effect;
use crate::eval::scenario::{Scenario, points};
use crate::facts::{Basis, Cost, Picture, Space, Stride};
use crate::sym::{Deps, Op, Sym, UNBOUNDED, Var};
use crate::trace::{AccessEvent, Context, Guard, Origin};
use tally::widen;

/// A free stride makes the cost unknown where trying values for it moves the cost by more than this factor.
const FREE_STRIDE_SPREAD: f64 = 2.5;

/// A cost with the number of requests that a block makes in one iteration, on average.
pub(super) struct Measured {
    pub cost: Cost,
    pub requests: f64,
}

/// Counts sectors and wavefronts, and remembers the counts that a kernel's accesses share.
pub struct CostModel<'a> {
    pub eval: Evaluator<'a>,
    /// The totals of each plan, and whether every block and iteration was evaluated.
    tallies: FxHashMap<Plan, (Rc<[Totals]>, bool)>,
    costs: CostTable,
    /// What each [`crate::Access::cause`] stands for: a buffer, the lanes' part of an offset, and the rows of a matrix.
    pub(super) causes: Vec<(u32, Sym, u32)>,
}

impl<'a> CostModel<'a> {
    pub fn new(eval: Evaluator<'a>) -> CostModel<'a> {
        CostModel { eval, tallies: FxHashMap::default(), costs: CostTable::default(), causes: Vec::new() }
    }

    /// The cost of an access, or why it is not known. `Ok(None)` says that no thread makes it.
    pub fn cost(&mut self, access: &AccessEvent, context: &Context) -> Result<Option<Cost>, Name> {
        Ok(self.measure(access, context)?.map(|measured| measured.cost))
    }

    pub(super) fn measure(&mut self, access: &AccessEvent, context: &Context) -> Result<Option<Measured>, Name> {
        if self.eval.budget < 0 {
            return Err("the kernel has more accesses than one analysis covers".into());
        }
        if access.guessed_size {
            return Err("the size of its type is not known".into());
        }
        if let Some(opaque) = self.eval.scattering(access.offset, 2) {
            return Err(format!("the address depends on {}", self.eval.describe(opaque)).into());
        }
        let access = &AccessEvent { offset: self.within_guards(access.offset, context), ..access.clone() };
        let effects: Vec<(Sym, Effect)> =
            context.guards.iter().map(|guard| (guard.condition, self.eval.effect(guard))).collect();
        let with = |wanted: Effect| effects.iter().filter(move |pair| pair.1 == wanted).map(|pair| pair.0);
        let (mut partial, mut sparse) = (with(Effect::Data).count() > 0, with(Effect::Sparse).count() > 0);
        sparse |= self.eval.is_narrow_window(with(Effect::Edge).collect());
        let mut plan = plan::plan(&mut self.eval, access, with(Effect::Lanes).collect());
        let (mut runs, mut exhaustive) = self.scenarios(&plan);
        if runs.iter().any(|run| run.requests == 0.0) {
            let arena = &self.eval.trace.arena;
            let certain = |sym: &Sym| !arena.has(*sym, Deps::FREE | Deps::BLOCK | Deps::COUNTER);
            if exhaustive && !plan.conditions.iter().any(|&sym| arena.has(sym, Deps::FREE)) {
                return Ok(None);
            }
            // Only some rare threads get here, such as the last of the grid.
            sparse = true;
            let conditions = plan.conditions.iter().copied().filter(certain).collect();
            plan = plan::plan(&mut self.eval, access, conditions);
            (runs, exhaustive) = self.scenarios(&plan);
            if runs[0].requests == 0.0 {
                return Ok(None);
            }
        }
        partial |= sparse;
        let mut cost = self.summarize(&plan, &runs, exhaustive);
        let arena = &self.eval.trace.arena;
        let counted = |guard: &Guard| {
            matches!(guard.origin, Origin::Loop(id)
            if self.eval.trace.loops[id as usize].trips.is_some_and(|trips| arena.as_int(trips).is_some()))
        };
        let all_known =
            context.guards.iter().zip(&effects).all(|(guard, pair)| pair.1 == Effect::Lanes || counted(guard))
                && context.loops.iter().all(|&id| self.eval.trace.loops[id as usize].early_exit == Sym::FALSE);
        if cost.basis == Basis::Proven && all_known && plan::shifts(&self.eval, &plan, &[]).1 {
            cost.range = [cost.per_request; 2];
        }
        self.refuse_free_strides(&plan, &cost)?;
        self.include_edges(access, &plan, with(Effect::Edge).collect(), &mut cost);
        if partial {
            cost.range[0] = 1.0;
        }
        (cost.sparse, cost.data_dependent) = (sparse, partial);
        self.place_picture(access, &plan, &mut cost);
        cost.stride = self.stride(&plan, access, &cost.picture.offsets);
        let arena = &self.eval.trace.arena;
        let along_x = arena.terms(plan.shape).1.into_iter().filter(|term| {
            arena
                .factors(term.0)
                .iter()
                .any(|&factor| *arena.node(factor) == crate::sym::Node::Var(Var::Thread(warplens_ir::Axis::X)))
        });
        cost.is_diagonal = matches!(cost.stride, Some(Stride::Elements(_))) && along_x.count() > 1;
        Ok(Some(Measured { cost, requests: runs[0].requests / runs[0].points }))
    }

    /// An offset with each size held to what the guards allow, as in `if (channels <= 4)`.
    fn within_guards(&mut self, offset: Sym, context: &Context) -> Sym {
        let (arena, mut symbols) = (&mut self.eval.trace.arena, Vec::new());
        if context.conditions().any(|condition| !arena.has(condition, Deps::INDEX)) {
            arena.symbols(offset, &mut symbols);
        }
        let bounded = |symbol: Sym| {
            let (low, high) = arena.range_under(context.conditions(), symbol);
            let most = (1..UNBOUNDED).contains(&high).then(|| arena.int(high))?;
            Some((symbol, if low == high { most } else { arena.op(Op::Min, symbol, most) }))
        };
        let replacements: Vec<(Sym, Sym)> = symbols.into_iter().filter_map(bounded).collect();
        arena.substitute(offset, &replacements)
    }

    fn summarize(&self, plan: &Plan, runs: &[Totals], exhaustive: bool) -> Cost {
        let (first, arena) = (&runs[0], &self.eval.trace.arena);
        let per_request = first.cost / first.requests;
        let mut range = [per_request; 2];
        runs.iter().flat_map(|run| run.range).for_each(|cost| widen(&mut range, cost));
        let proven = exhaustive && !plan.conditions.iter().chain([&plan.shape]).any(|&sym| arena.has(sym, Deps::FREE));
        let constant = arena.as_int(plan.fixed).filter(|_| plan.step == plan.period && plan.space == Space::Global);
        let costs_extra = runs.iter().all(|run| run.cheapest - run.aligned >= 0.5 * run.requests);
        Cost {
            per_request,
            range,
            ideal: first.ideal / first.requests,
            basis: if proven { Basis::Proven } else { Basis::Sampled },
            least: runs.iter().map(|run| run.cheapest.min(run.aligned) / run.requests).fold(f64::INFINITY, f64::min),
            sparse: false,
            data_dependent: false,
            lanes: first.lanes / first.requests,
            stride: None,
            is_diagonal: false,
            offset: constant.filter(|_| costs_extra).map(|offset| offset.rem_euclid(plan.period) as u32),
            fault: None,
            single_address: runs.iter().all(|run| run.single_address),
            picture: Picture { shift: 0, offsets: first.picture.clone() },
        }
    }

    /// Moves the picture by the whole periods that the plan left out, to where the first block's request lies.
    fn place_picture(&mut self, access: &AccessEvent, plan: &Plan, cost: &mut Cost) {
        let shift = self.eval.trace.arena.sub(access.offset, plan.shape);
        self.eval.values.set(Scenario::Round, &[]);
        let [whole, fixed, open] = [shift, plan.fixed, plan.open].map(|part| self.eval.value(part).at(0));
        cost.picture.shift = whole.wrapping_sub(fixed).wrapping_sub(open);
    }

    fn refuse_free_strides(&self, plan: &Plan, cost: &Cost) -> Result<(), Name> {
        let mut symbols = Vec::new();
        self.eval.trace.arena.symbols(plan.shape, &mut symbols);
        match symbols.into_iter().find(|&symbol| !self.eval.values.sizes.is_extent(symbol)) {
            Some(free) if cost.range[1] > FREE_STRIDE_SPREAD * cost.range[0] => {
                Err(match self.eval.trace.arena.show(free) {
                    Some(name) => {
                        format!("the distance between lanes depends on `{name}`, which may be anything").into()
                    }
                    None => "the distance between lanes depends on a value that may be anything".into(),
                })
            }
            _ => Ok(()),
        }
    }

    /// In a launch so small that its edge is much of it, the range also holds the average with the edge.
    fn include_edges(&mut self, access: &AccessEvent, plan: &Plan, mut edges: Vec<Sym>, cost: &mut Cost) {
        if edges.is_empty()
            || cost.basis != Basis::Proven
            || edges.iter().any(|&edge| self.eval.trace.arena.has(edge, Deps::FREE))
        {
            return;
        }
        edges.extend(&plan.conditions);
        let plan = plan::plan(&mut self.eval, access, edges);
        let (points, exhaustive) = points(&self.eval.trace.arena, &plan::pinned(&self.eval, &plan), 16, 0);
        if exhaustive {
            let run = self.run(&plan, Scenario::Round, &points);
            if run.requests > 0.0 {
                widen(&mut cost.range, run.cost / run.requests);
            }
        }
    }

    /// The distance between neighbouring lanes, if most of them are one distance apart.
    fn stride(&mut self, plan: &Plan, access: &AccessEvent, picture: &[Option<i64>]) -> Option<Stride> {
        let gaps: Vec<i64> = picture.windows(2).filter_map(|pair| Some(pair[1]?.wrapping_sub(pair[0]?))).collect();
        let &gap =
            gaps.first().filter(|&first| 4 * gaps.iter().filter(|&gap| gap == first).count() >= 3 * gaps.len())?;
        let arena = &mut self.eval.trace.arena;
        if !arena.has(plan.shape, Deps::FREE) {
            return Some(Stride::Bytes(gap));
        }
        let threads: Vec<Sym> =
            warplens_ir::Axis::ALL.into_iter().filter_map(|axis| arena.find(Var::Thread(axis))).collect();
        let mut first: Vec<(Sym, Sym)> = threads.iter().map(|&index| (index, Sym::ZERO)).collect();
        let at_zero = arena.substitute(plan.shape, &first);
        first.first_mut()?.1 = Sym::ONE;
        let at_one = arena.substitute(plan.shape, &first);
        let (distance, size) = (arena.sub(at_one, at_zero), access.size() as i64);
        if let Some(bytes) = arena.as_int(distance) {
            return Some(Stride::Bytes(bytes));
        }
        let elements = (arena.divisor(distance) % size == 0).then(|| arena.floor(distance, size))?;
        arena.show(elements).map(Stride::Elements)
    }
}

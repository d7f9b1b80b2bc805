//! What one access costs a warp.
//!
//! An offset is `shape + shift`: the terms that vary between threads, and those that do not. The shape is evaluated
//! for the whole block. The shift only matters modulo a sector, so a block index or a counter that occurs only there
//! needs no evaluation: `4 * tx + 1024 * bx + 4 * k` has the shape `4 * tx`, and shifts 0, 4, ... 28.

use warplens_ir::Name;

use super::Prober;
use super::guards::Effect;
use super::lanes::Lanes;
use super::scenario::{Point, Scenario, points};
use crate::facts::{AccessKind, Basis, Cost, Space, Stride};
use crate::sym::{Deps, Sym, Var, gcd};
use crate::trace::{AccessEvent, Context};

/// Points are all evaluated if that takes at most this many lanes.
const EXHAUSTIVE_LANES: i64 = 32_768;
const SAMPLED_POINTS: i64 = 6;
/// A free stride makes the cost unknown where trying values for it moves the cost by more than this factor.
const FREE_STRIDE_SPREAD: f64 = 2.5;

/// One access, taken apart for evaluation.
struct Plan {
    space: Space,
    is_store: bool,
    bytes: u32,
    pieces: i64,
    shape: Sym,
    /// The part of the shift that is known at each point, and the rest of it.
    fixed: Sym,
    open: Sym,
    /// The cost repeats when all addresses move by this much.
    period: i64,
    /// The open part of the shift is a multiple of this.
    step: i64,
    conditions: Vec<Sym>,
    /// Loaded values place the warps, so that their costs may vary in any way.
    per_warp: bool,
}

/// Sums over the requests of one scenario.
#[derive(Clone)]
struct Totals {
    requests: f64,
    cost: f64,
    ideal: f64,
    lanes: f64,
    points: f64,
    /// The extremes of the block's average, over points and possible shifts.
    range: [f64; 2],
    /// The sum of the block's cost under its best possible shift, and under the best of all.
    kindest: f64,
    aligned: f64,
    single_address: bool,
    picture: Vec<Option<i64>>,
}

/// A cost with the number of requests that a block makes in one round, on average.
pub(super) struct Measured {
    pub cost: Cost,
    pub requests: f64,
}

impl Prober<'_> {
    /// The cost of an access, or why it is not known. `Ok(None)` says that no thread makes it.
    pub fn cost(&mut self, access: &AccessEvent, context: &Context) -> Result<Option<Cost>, Name> {
        Ok(self.measure(access, context)?.map(|measured| measured.cost))
    }

    pub(super) fn measure(&mut self, access: &AccessEvent, context: &Context) -> Result<Option<Measured>, Name> {
        if self.budget < 0 {
            return Err("the kernel has more accesses than one analysis covers".into());
        }
        if access.guessed_size {
            return Err("the size of its type is not known".into());
        }
        if let Some(opaque) = self.scattering(access.offset, 2) {
            return Err(format!("the address depends on {}", self.describe(opaque)).into());
        }
        let effects: Vec<(Sym, Effect)> =
            context.guards.iter().map(|guard| (guard.condition, self.effect(guard))).collect();
        let with = |wanted: Effect| effects.iter().filter(move |pair| pair.1 == wanted).map(|pair| pair.0);
        let (mut partial, mut sparse) = (with(Effect::Data).count() > 0, with(Effect::Sparse).count() > 0);
        let mut plan = self.plan(access, with(Effect::Lanes).collect());
        let (mut runs, mut exhaustive) = self.scenarios(&plan);
        if runs.iter().any(|run| run.requests == 0.0) {
            let arena = &self.trace.arena;
            let certain = |sym: &Sym| !arena.has(*sym, Deps::FREE | Deps::BLOCK | Deps::COUNTER);
            if exhaustive && !plan.conditions.iter().any(|&sym| arena.has(sym, Deps::FREE)) {
                return Ok(None);
            }
            // Only some rare threads get here, such as the last of the grid.
            sparse = true;
            plan = self.plan(access, plan.conditions.iter().copied().filter(certain).collect());
            (runs, exhaustive) = self.scenarios(&plan);
            if runs[0].requests == 0.0 {
                return Ok(None);
            }
        }
        partial |= sparse;
        let mut cost = self.summarize(&plan, &runs, exhaustive);
        let arena = &self.trace.arena;
        let counted = |guard: &crate::trace::Guard| {
            matches!(guard.origin, crate::trace::Origin::Loop(id)
            if self.trace.loops[id as usize].trips.is_some_and(|trips| arena.as_int(trips).is_some()))
        };
        let all_known =
            context.guards.iter().zip(&effects).all(|(guard, pair)| pair.1 == Effect::Lanes || counted(guard))
                && context.loops.iter().all(|&id| self.trace.loops[id as usize].early_exit == Sym::FALSE);
        if cost.basis == Basis::Proven && all_known && self.shifts(&plan, &[]).1 {
            cost.range = [cost.per_request; 2];
        }
        self.refuse_free_strides(&plan, &cost)?;
        self.include_edges(access, &plan, with(Effect::Edge).collect(), &mut cost);
        if partial {
            cost.range[0] = 1.0;
        }
        (cost.sparse, cost.data_dependent) = (sparse, partial);
        cost.stride = self.stride(&plan, access, &cost.picture);
        Ok(Some(Measured { cost, requests: runs[0].requests / runs[0].points }))
    }

    fn plan(&mut self, access: &AccessEvent, conditions: Vec<Sym>) -> Plan {
        let (space, bytes) = (self.trace.buffer(access).space, access.piece());
        let arena = &mut self.trace.arena;
        let (shape, shift) = arena.partition(access.offset, Deps::THREAD);
        let mut pinned = Vec::new();
        conditions.iter().chain([&shape]).for_each(|&sym| arena.indices(sym, &mut pinned));
        let is_open = |term: &(Sym, i64)| {
            let mut indices = Vec::new();
            arena.indices(term.0, &mut indices);
            arena.has(term.0, Deps::FREE) || indices.iter().any(|index| !pinned.contains(index))
        };
        let open: crate::sym::Terms = arena.terms(shift).1.into_iter().filter(is_open).collect();
        let loaded: Vec<_> = arena.terms(shape).1.into_iter().filter(|term| arena.has(term.0, Deps::OPAQUE)).collect();
        let period = match space {
            Space::Global | Space::Local => i64::from(self.gpu.sector_bytes()),
            Space::Shared => 4,
            Space::Constant => 1,
        };
        let step = open.iter().chain(&loaded).fold(period, |common, term| gcd(common, term.1));
        let open = arena.sum(0, open);
        let per_warp = loaded.iter().any(|term| {
            arena.factors(term.0).iter().any(|&f| arena.has(f, Deps::OPAQUE) && arena.has(f, Deps::THREAD))
        });
        Plan {
            space,
            is_store: access.kind != AccessKind::Load,
            bytes,
            pieces: (access.size() / u64::from(bytes)).min(64) as i64,
            shape,
            fixed: arena.sub(shift, open),
            open,
            period,
            // A valid access is aligned to its own size, whatever the unknowns are.
            step: step.max(i64::from(bytes)).min(period),
            conditions,
            per_warp,
        }
    }

    fn symbols_of(&self, plan: &Plan) -> Vec<Sym> {
        let mut symbols = Vec::new();
        plan.conditions.iter().chain([&plan.shape]).for_each(|&sym| self.trace.arena.symbols(sym, &mut symbols));
        symbols
    }

    fn pinned(&self, plan: &Plan) -> Vec<Sym> {
        let mut indices = Vec::new();
        plan.conditions.iter().chain([&plan.shape]).for_each(|&sym| self.trace.arena.indices(sym, &mut indices));
        indices
    }

    /// The totals under each scenario that can make a difference, and whether every point was evaluated.
    fn scenarios(&mut self, plan: &Plan) -> (Vec<Totals>, bool) {
        let symbols = self.symbols_of(plan);
        let mut scenarios = vec![Scenario::Round];
        if !symbols.is_empty() {
            scenarios.extend([Scenario::Odd, Scenario::Narrow]);
        }
        if symbols.iter().any(|&symbol| !self.lanes.sizes.is_extent(symbol)) {
            scenarios.push(Scenario::UnitStrides);
        }
        let most =
            if symbols.is_empty() { (EXHAUSTIVE_LANES / self.threads() as i64).min(128) } else { SAMPLED_POINTS };
        let (points, exhaustive) = points(&self.trace.arena, &self.pinned(plan), most, SAMPLED_POINTS);
        let mut runs: Vec<Totals> = scenarios.into_iter().map(|scenario| self.run(plan, scenario, &points)).collect();
        if runs[0].requests > 0.0 {
            runs.retain(|run| run.requests > 0.0);
        }
        (runs, exhaustive)
    }

    /// Points that extend `point` over the indices of the open shift, and whether they are all that there are.
    fn shifts(&self, plan: &Plan, point: &[(Sym, i64)]) -> (Vec<Point>, bool) {
        if plan.step == plan.period {
            return (vec![point.to_vec()], true);
        }
        let (arena, pinned, mut indices) = (&self.trace.arena, self.pinned(plan), Vec::new());
        let moving = arena.terms(plan.open).1.into_iter().filter(|term| term.1 % plan.period != 0);
        let mut free = false;
        for (term, _) in moving {
            arena.indices(term, &mut indices);
            free |= arena.has(term, Deps::FREE);
        }
        indices.retain(|index| !pinned.contains(index));
        let (mut all, exhaustive) = points(arena, &indices, 64, 8);
        all.iter_mut().for_each(|extra| extra.extend_from_slice(point));
        (all, exhaustive && !free)
    }

    fn run(&mut self, plan: &Plan, scenario: Scenario, points: &[Point]) -> Totals {
        let mut totals = Totals {
            requests: 0.0,
            cost: 0.0,
            ideal: 0.0,
            lanes: 0.0,
            points: points.len() as f64,
            range: [f64::INFINITY, 0.0],
            kindest: 0.0,
            aligned: 0.0,
            single_address: true,
            picture: Vec::new(),
        };
        let mut table = CostTable::default();
        for point in points {
            self.lanes.set(scenario, point);
            let (masks, shape) = (self.masks(plan.conditions.iter().copied()), self.eval(plan.shape));
            let fixed = self.eval(plan.fixed).at(0);
            let likely = if scenario == Scenario::Round { self.shifts(plan, point).0 } else { vec![point.clone()] };
            let shift_at = |point: &Point| {
                self.lanes.set(scenario, point);
                fixed.wrapping_add(self.lanes.eval(&self.trace.arena, plan.open).at(0))
            };
            let likely: Vec<i64> = likely.iter().map(shift_at).collect();
            self.add_point(plan, &masks, &shape, (fixed, &likely), &mut table, &mut totals);
        }
        totals
    }

    fn add_point(
        &self,
        plan: &Plan,
        masks: &[u64],
        shape: &Lanes,
        shifts: (i64, &[i64]),
        table: &mut CostTable,
        totals: &mut Totals,
    ) {
        let (width, (fixed, likely)) = (self.warp_size(), shifts);
        let unit = i64::from(plan.bytes).min(plan.period);
        // The block's cost for each aligned shift within the period.
        let mut by_shift = smallvec::SmallVec::<[f64; 32]>::from_elem(0.0, (plan.period / unit) as usize);
        let slot = |shift: i64| (shift.rem_euclid(plan.period) / unit) as usize;
        let possible = || (0..plan.period / plan.step).map(|at| slot(fixed.wrapping_add(at * plan.step)));
        let (mut requests, mut addresses) = (0.0, [0i64; 64]);
        for (warp, &mask) in masks.iter().enumerate().filter(|pair| *pair.1 != 0) {
            let origin = shape.at(warp * width + mask.trailing_zeros() as usize);
            for (lane, address) in addresses[..width].iter_mut().enumerate() {
                *address = if mask >> lane & 1 == 1 { shape.at(warp * width + lane).wrapping_sub(origin) } else { 0 };
            }
            let costs = table.costs(self, plan, &addresses[..width], mask);
            let cost_at = |at: usize| costs.0[(at + slot(origin)) % costs.0.len()];
            by_shift.iter_mut().enumerate().for_each(|(at, sum)| *sum += cost_at(at));
            if plan.per_warp {
                possible().for_each(|at| widen(&mut totals.range, cost_at(at)));
            }
            requests += 1.0;
            totals.ideal += costs.1;
            totals.lanes += f64::from(mask.count_ones());
            totals.single_address &= addresses.iter().all(|&address| address == 0);
            if mask.count_ones() as usize > totals.picture.iter().flatten().count() {
                let start = origin.wrapping_add(likely[0]);
                let lane = |lane: usize| (mask >> lane & 1 == 1).then(|| addresses[lane].wrapping_add(start));
                totals.picture = (0..width).map(lane).collect();
            }
        }
        if requests > 0.0 {
            totals.requests += requests;
            totals.cost += likely.iter().map(|&shift| by_shift[slot(shift)]).sum::<f64>() / likely.len() as f64;
            possible().for_each(|at| widen(&mut totals.range, by_shift[at] / requests));
            totals.kindest += possible().map(|at| by_shift[at]).fold(f64::INFINITY, f64::min);
            totals.aligned += by_shift[0];
        }
    }

    fn summarize(&self, plan: &Plan, runs: &[Totals], exhaustive: bool) -> Cost {
        let (first, arena) = (&runs[0], &self.trace.arena);
        let per_request = first.cost / first.requests;
        let mut range = [per_request; 2];
        runs.iter().flat_map(|run| run.range).for_each(|cost| widen(&mut range, cost));
        let proven = exhaustive && !plan.conditions.iter().chain([&plan.shape]).any(|&sym| arena.has(sym, Deps::FREE));
        let constant = arena.as_int(plan.fixed).filter(|_| plan.step == plan.period && plan.space == Space::Global);
        let costs_extra = runs.iter().all(|run| run.kindest - run.aligned >= 0.5 * run.requests);
        Cost {
            per_request,
            range,
            ideal: first.ideal / first.requests,
            basis: if proven { Basis::Proven } else { Basis::Sampled },
            least: runs.iter().map(|run| run.kindest.min(run.aligned) / run.requests).fold(f64::INFINITY, f64::min),
            sparse: false,
            data_dependent: false,
            lanes: first.lanes / first.requests,
            stride: None,
            shared_with_neighbours: None,
            merged_ratio: None,
            offset: constant.filter(|_| costs_extra).map(|offset| offset.rem_euclid(plan.period) as u32),
            fault: None,
            single_address: runs.iter().all(|run| run.single_address),
            picture: first.picture.clone(),
        }
    }

    fn refuse_free_strides(&self, plan: &Plan, cost: &Cost) -> Result<(), Name> {
        let mut symbols = Vec::new();
        self.trace.arena.symbols(plan.shape, &mut symbols);
        match symbols.into_iter().find(|&symbol| !self.lanes.sizes.is_extent(symbol)) {
            Some(free) if cost.range[1] > FREE_STRIDE_SPREAD * cost.range[0] => {
                Err(match self.trace.arena.show(free) {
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
            || edges.iter().any(|&edge| self.trace.arena.has(edge, Deps::FREE))
        {
            return;
        }
        edges.extend(&plan.conditions);
        let plan = self.plan(access, edges);
        let (points, exhaustive) = points(&self.trace.arena, &self.pinned(&plan), 16, 0);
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
        let arena = &mut self.trace.arena;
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

fn widen(range: &mut [f64; 2], value: f64) {
    *range = [range[0].min(value), range[1].max(value)];
}

/// The costs of the lane patterns seen lately. Most warps of a block repeat one or two.
#[derive(Default)]
struct CostTable {
    entries: Vec<(Vec<i64>, u64, PatternCosts)>,
}

/// The cost at each aligned shift within the period, and the ideal.
type PatternCosts = (Vec<f64>, f64);

impl CostTable {
    fn costs(&mut self, prober: &Prober, plan: &Plan, addresses: &[i64], mask: u64) -> &PatternCosts {
        if let Some(at) = self.entries.iter().rposition(|entry| entry.1 == mask && entry.0 == addresses) {
            return &self.entries[at].2;
        }
        let unit = i64::from(plan.bytes).min(plan.period);
        let mut shifted = [0; 64];
        let cost_at = |shift: i64| {
            // Sizes that are made up can give addresses that no machine has.
            shifted.iter_mut().zip(addresses).for_each(|(to, from)| *to = (from << 8 >> 8) + shift * unit);
            let lanes = &shifted[..addresses.len()];
            match plan.space {
                Space::Shared => prober.gpu.shared_cost(lanes, mask, plan.bytes, plan.is_store),
                Space::Constant => prober.gpu.constant_cost(lanes, mask),
                Space::Global | Space::Local => prober.gpu.global_cost(lanes, mask, plan.bytes),
            }
        };
        let single: Vec<warplens_gpu::Cost> = (0..plan.period / unit).map(cost_at).collect();
        let over_pieces = |at: usize| {
            let costs = (0..plan.pieces as usize).map(|piece| f64::from(single[(at + piece) % single.len()].count));
            costs.sum::<f64>() / plan.pieces as f64
        };
        if self.entries.len() == 16 {
            self.entries.remove(0);
        }
        self.entries.push((
            addresses.to_vec(),
            mask,
            ((0..single.len()).map(over_pieces).collect(), single[0].ideal.into()),
        ));
        &self.entries[self.entries.len() - 1].2
    }
}

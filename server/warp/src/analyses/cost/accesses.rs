//! Gathers the events of each access in the source into one fact.

use rustc_hash::FxHashMap;
use warplens_ir::Name;

use super::{CostModel, Measured};
use crate::assumed;
use crate::eval::guards::Effect;
use crate::eval::scenario::{Scenario, points};
use crate::facts::{Access, Basis, Cost};
use crate::sym::{Deps, Sym};
use crate::trace::{AccessEvent, Context, Event};

/// The cost of each event that is an access, and the block's requests in one iteration.
pub(crate) type EventCosts = FxHashMap<usize, (Cost, f64)>;

struct Instance {
    event: usize,
    cost: Result<Cost, Name>,
    /// Requests of the whole block, over all iterations.
    weight: f64,
}

/// The average over all the requests of some instances.
fn mean<'a>(instances: impl IntoIterator<Item = &'a Instance>, of: impl Fn(&Cost) -> f64) -> f64 {
    let weighted = instances.into_iter().filter_map(|one| Some((of(one.cost.as_ref().ok()?) * one.weight, one.weight)));
    let (sum, weights) = weighted.fold((0.0, 0.0), |total, one| (total.0 + one.0, total.1 + one.1));
    sum / weights
}

/// Groups items by a key, in the order in which each key first occurs.
fn group_by<T, K: std::hash::Hash + Eq>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut index) = (Vec::<Vec<T>>::new(), FxHashMap::default());
    for item in items {
        let at = *index.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups
}

impl CostModel<'_> {
    pub(crate) fn accesses(&mut self) -> (Vec<Access>, EventCosts) {
        let events: Vec<(usize, Event)> =
            self.eval.trace.accesses().map(|(at, event, _)| (at, event.clone())).collect();
        let (mut instances, mut costs) = (Vec::new(), EventCosts::default());
        for (at, event) in events {
            let Some(access) =
                event.access().filter(|access| !event.span.is_built_in() && !self.eval.trace.buffer(access).opaque)
            else {
                continue;
            };
            let warps = self.eval.threads().div_ceil(self.eval.warp_size()) as f64;
            let (cost, requests) = match self.measure(access, &event.context) {
                Ok(None) => continue,
                Ok(Some(Measured { mut cost, requests })) => {
                    cost.fault = self.misalignment(access, &event.context);
                    costs.insert(at, (cost.clone(), requests));
                    (Ok(cost), requests)
                }
                Err(reason) => (Err(reason), warps),
            };
            let key = (event.span, access.kind, access.buffer, access.size(), cost.is_ok());
            instances.push((key, Instance { event: at, cost, weight: requests * self.iterations(&event.context) }));
        }
        // One bad call of a helper is not excused by its good ones, so the two kinds are kept apart.
        let by_call = group_by(instances, |(key, one)| (*key, self.eval.trace.events[one.event].context.calls.clone()));
        let is_wasteful = |call: &[(_, Instance)]| {
            let instances = || call.iter().map(|pair| &pair.1);
            mean(instances(), |cost| cost.least) >= 2.0 * mean(instances(), |cost| cost.ideal)
        };
        let merge = |calls: Vec<Vec<(_, Instance)>>| {
            self.merge(&calls.into_iter().flatten().map(|pair| pair.1).collect::<Vec<_>>())
        };
        (group_by(by_call, |call| (call[0].0, is_wasteful(call))).into_iter().filter_map(merge).collect(), costs)
    }

    fn iterations(&self, context: &Context) -> f64 {
        let trips = |&id: &u32| self.eval.trace.loops[id as usize].most_trips.unwrap_or(assumed::TRIPS) as f64;
        context.loops.iter().map(trips).product()
    }

    /// How far some lane's address is shown to be from the alignment that a vector access needs.
    fn misalignment(&mut self, access: &AccessEvent, context: &Context) -> Option<u32> {
        let align = i64::from(access.piece());
        let arena = &mut self.eval.trace.arena;
        if align < 4 || arena.divisor(access.offset) % align == 0 {
            return None;
        }
        let rest = arena.modulo(access.offset, align);
        if arena.has(rest, Deps::FREE) || self.eval.trace.block.is_guess() && arena.as_int(rest).is_none() {
            return None;
        }
        let mut conditions = Vec::new();
        for guard in &context.guards {
            let effect = self.eval.effect(guard);
            let arena = &self.eval.trace.arena;
            // Any other unknown condition may well be the test for alignment.
            let is_loop = matches!(guard.origin, crate::trace::Origin::Loop(_));
            let is_bound = matches!(arena.node(guard.condition), crate::sym::Node::Negative(_))
                && arena.has(guard.condition, Deps::INDEX);
            if arena.has(guard.condition, Deps::FREE) && !(is_loop || is_bound)
                || matches!(effect, Effect::Data | Effect::Sparse)
            {
                return None;
            }
            conditions.push(guard.condition);
        }
        let mut indices = Vec::new();
        self.eval.trace.arena.indices(rest, &mut indices);
        points(&self.eval.trace.arena, &indices, 4, 4).0.iter().find_map(|point| {
            self.eval.values.set(Scenario::Round, point);
            let (masks, rest) = (self.eval.masks(conditions.iter().copied()), self.eval.value(rest));
            self.eval.active(&masks).map(|thread| rest.at(thread) as u32).find(|&rest| rest != 0)
        })
    }

    fn merge(&mut self, group: &[Instance]) -> Option<Access> {
        let context = |instance: &Instance| &self.eval.trace.events[instance.event].context;
        let waste = |instance: &Instance| instance.cost.as_ref().map_or(0.0, |cost| cost.least / cost.ideal);
        let worst = group.iter().rev().max_by(|a, b| waste(a).total_cmp(&waste(b)))?;
        let costs = || group.iter().filter_map(|instance| instance.cost.as_ref().ok());
        let cost = worst.cost.clone().map(|cost| {
            if group.len() == 1 {
                return cost;
            }
            // The weights are exact only if nothing unknown runs some of the events more often than others.
            let unknowns = |instance: &Instance| {
                let guards = context(instance).conditions();
                let far: Vec<Sym> =
                    guards.filter(|&sym| self.eval.trace.arena.has(sym, Deps::FREE | Deps::BLOCK)).collect();
                (far, context(instance).loops.iter().any(|&id| self.eval.trace.loops[id as usize].most_trips.is_none()))
            };
            let comparable = group.iter().all(|one| {
                unknowns(one) == unknowns(worst) && (!unknowns(one).1 || context(one).loops == context(worst).loops)
            });
            let hull = |side: usize, pick: fn(f64, f64) -> f64| {
                costs().map(|cost| cost.range[side]).fold(cost.range[side], pick)
            };
            let range = match comparable {
                true => [0, 1].map(|side| mean(group, |cost| cost.range[side])),
                false => [hull(0, f64::min), hull(1, f64::max)],
            };
            Cost {
                per_request: mean(group, |cost| cost.per_request),
                range,
                ideal: mean(group, |cost| cost.ideal),
                least: mean(group, |cost| cost.least),
                basis: costs().map(|cost| cost.basis).max().unwrap_or(Basis::Proven),
                fault: costs().find_map(|cost| cost.fault),
                ..cost
            }
        });
        let event = self.eval.trace.events[worst.event].clone();
        let (access, warps) = (event.access()?, self.eval.threads().div_ceil(self.eval.warp_size()) as f64);
        // The same addresses make other matrices of an instruction that takes more rows.
        let rows = cost.as_ref().map_or(0, |cost| if access.is_matrix_row { cost.lanes as u32 } else { 0 });
        let key = (access.buffer, self.eval.trace.arena.partition(access.offset, Deps::THREAD).0, rows);
        let cause = crate::number(key, &mut self.causes);
        let buffer = self.eval.trace.buffer(access);
        Some(Access {
            span: event.span,
            calls: event.context.calls.clone(),
            array: self.eval.trace.name_of(access),
            space: buffer.space,
            kind: access.kind,
            bytes: access.piece(),
            pieces: (access.size() / u64::from(access.piece())).min(u32::MAX.into()) as u32,
            element: access.ty.clone(),
            atomic: access.atomic,
            scratch: access.scratch,
            is_matrix_row: access.is_matrix_row,
            in_fragment: access.in_fragment,
            requests: group.iter().map(|instance| instance.weight).sum::<f64>() / warps,
            cost,
            cause,
        })
    }
}

//! Finds a lane that runs a `_sync` call whose mask leaves it out.

use crate::analyses::search;
use crate::defects::OmittedLane;
use crate::eval::Evaluator;
use crate::eval::scenario::Scenario;
use crate::sym::Deps;

/// The calls with a mask other than the full one that are evaluated.
const MAX_CALLS: usize = 64;

pub(super) fn omitted_lanes(eval: &mut Evaluator) -> Vec<OmittedLane> {
    let arena = &eval.trace.arena;
    let masked = eval.trace.hazards.collectives.iter().filter_map(|call| Some((call.event, call.mask?)));
    let partial = masked.filter(|&(_, mask)| {
        !arena.has(mask, Deps::FREE) && arena.as_int(mask).is_none_or(|mask| mask as u32 != u32::MAX)
    });
    let (calls, mut found): (Vec<_>, Vec<OmittedLane>) = (partial.take(MAX_CALLS).collect(), Vec::new());
    if calls.is_empty() || !has_whole_warp(eval) {
        return found;
    }
    eval.values.pin(&[]);
    eval.values.set(Scenario::Round, &[]);
    for (at, mask) in calls {
        let event = eval.trace.events[at].clone();
        let picks_lanes = |condition| eval.trace.arena.has(condition, Deps::THREAD);
        let is_known = event
            .context
            .guards
            .iter()
            .all(|guard| !picks_lanes(guard.condition) || search::is_passable(eval, guard, &[]));
        if !is_known || found.iter().any(|known| known.call.span == event.span) {
            continue;
        }
        let (active, masks) = (eval.masks(event.context.conditions()), eval.value(mask));
        if let Some(thread) = eval.active(&active).find(|&thread| masks.at(thread) >> (thread % 32) & 1 == 0) {
            found.push(OmittedLane { call: search::actor(eval, &event, thread, &[]), mask: masks.at(thread) as u32 });
        }
    }
    found
}

/// Whether masks have a bit for each lane, and the lanes that are evaluated are sure to be there.
fn has_whole_warp(eval: &Evaluator) -> bool {
    let block = eval.trace.block;
    eval.warp_size() == 32 && (!block.is_guess() || block.dims[1] == 1 && search::sure_warps(eval).len() > 1)
}

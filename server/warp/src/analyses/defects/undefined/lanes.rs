//! Shuffles, which pass undefined values on, and make them where the source lane takes no part.

use warplens_ir::Shuffle;

use super::Replay;
use crate::analyses::search::is_settled;
use crate::eval::Evaluator;
use crate::sym::{Deps, Sym};
use crate::trace::{Event, EventKind};

const LANES: usize = 32;

/// Whether some shuffle with a known mask may lack a lane of its warp.
pub(super) fn may_be_absent(eval: &Evaluator) -> bool {
    let (trace, arena) = (&*eval.trace, &eval.trace.arena);
    let lacks_lane = |event: usize, mask: Sym| {
        !arena.has(mask, Deps::FREE)
            && (arena.as_int(mask).is_none_or(|mask| mask as u32 != u32::MAX)
                || !eval.threads().is_multiple_of(LANES)
                || trace.events[event].context.conditions().any(|condition| arena.has(condition, Deps::THREAD)))
    };
    let mut shuffles = trace.hazards.collectives.iter().filter(|call| call.shuffle.is_some());
    eval.warp_size() == LANES
        && !trace.block.is_guess()
        && shuffles.any(|call| call.mask.is_some_and(|mask| lacks_lane(call.event, mask)))
}

/// The lane that a lane reads. One that would leave its group of `width` lanes reads itself.
fn source_lane(mode: Shuffle, lane: i64, operand: i64, width: i64) -> i64 {
    let first = lane / width * width;
    let source = match mode {
        Shuffle::Index => first + operand.rem_euclid(width),
        Shuffle::Up => lane.saturating_sub(operand),
        Shuffle::Down => lane.saturating_add(operand),
        Shuffle::Xor => lane ^ operand,
    };
    if (first..first + width).contains(&source) { source } else { lane }
}

/// Whether the lanes that fail one of an event's conditions have a shuffle of their own, which may be its other half.
fn has_other_half(eval: &mut Evaluator, event: &Event) -> bool {
    let opposites: Vec<Sym> = event.context.conditions().map(|condition| eval.trace.arena.not(condition)).collect();
    let mut exchanges = eval.trace.events.iter().filter(|other| matches!(other.kind, EventKind::Exchange));
    exchanges.any(|other| {
        other.context.conditions().any(|own| eval.trace.arena.has(own, Deps::THREAD) && opposites.contains(&own))
    })
}

impl Replay {
    pub(super) fn shuffle(&mut self, eval: &mut Evaluator, at: usize, event: &Event) {
        let calls = &eval.trace.hazards.collectives;
        let Ok(call) = calls.binary_search_by_key(&at, |call| call.event).map(|found| calls[found]) else { return };
        let Some(shuffle) = call.shuffle.filter(|shuffle| is_settled(eval, shuffle.operand)) else { return };
        let (passed, present) =
            (self.taints.of(eval, shuffle.value, &mut self.steps), self.possible_threads(eval, event).0);
        let mask = call.mask.filter(|&mask| self.follows_lanes && is_settled(eval, mask));
        let is_full = |mask: Sym| eval.trace.arena.as_int(mask).is_some_and(|mask| mask as u32 == u32::MAX);
        let has_whole_warps = present.iter().all(|&lanes| lanes == 0 || lanes == u64::from(u32::MAX));
        let mask = mask.filter(|&mask| !(has_whole_warps && is_full(mask))).filter(|_| !has_other_half(eval, event));
        if passed.is_none() && mask.is_none() || eval.warp_size() != LANES {
            return self.taints.set(shuffle.result, Vec::new());
        }
        let Some(readers) = self.sure_threads(eval, event) else { return };
        let (operands, masks) = (eval.value(shuffle.operand), mask.map(|mask| eval.value(mask)));
        let mut taints = vec![None; eval.threads()];
        for thread in eval.active(&readers) {
            let (warp, lane) = (thread / LANES, (thread % LANES) as i64);
            let source = source_lane(shuffle.mode, lane, operands.at(thread), shuffle.width.min(LANES as i64));
            let taking_part = masks.as_ref().map(|masks| masks.at(thread) as u64 & present[warp]);
            // A lane that its own mask omits is another fault.
            taints[thread] = match taking_part {
                Some(lanes) if lanes >> lane & 1 == 1 && lanes >> source & 1 == 0 => {
                    self.new_source(at, thread, Some(source))
                }
                _ => passed.as_ref().and_then(|passed| *passed.get(warp * LANES + source as usize)?),
            };
            self.steps += 1;
        }
        self.taints.set(shuffle.result, taints);
    }
}

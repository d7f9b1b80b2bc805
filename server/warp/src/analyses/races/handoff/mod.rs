//! Checks shared memory that changes hands through mbarriers and bulk copies.
//!
//! The other replays follow the text, with the whole block at one place. That will not do for a producer and a consumer,
//! which wait for each other in different arms. So here the trace is unrolled into a [`script`], whose steps the warps run
//! side by side, each as far as its waits let it. [`order`] keeps a vector clock for each, and [`memory`] finds the
//! accesses that no clock orders, whichever warp happened to run first.
//!
//! The executor lists every wait and every bulk copy as not checked. A replay that runs to its end takes that back.

mod memory;
mod order;
mod script;
mod unroll;

use warplens_ir::{Mbarrier, Reason, Scope, SkipKind, Skipped};

use self::memory::{Clash, Mark};
use self::script::{Action, Script};
use super::touch::{element, touch};
use super::{Replay, note_unchecked};
use crate::eval::Evaluator;
use crate::facts::{AccessKind, EarlyRead, Position, Race, Uncovered};
use crate::sym::Sym;
use crate::trace::{EventKind, Trace};

/// Why a replay cannot go on, as a clause.
type Obstacle = &'static str;

pub(super) fn check(eval: &mut Evaluator, replay: &mut Replay, early_reads: &mut Vec<EarlyRead>) {
    let gaps = std::mem::take(&mut eval.trace.handoffs.gaps);
    if !eval.trace.skipped.iter().any(|gap| gaps.contains(gap)) || has_other_ordering(eval.trace, &gaps) {
        return;
    }
    match report_clashes(eval, replay, early_reads) {
        Ok(()) => eval.trace.skipped.retain(|gap| !gaps.contains(gap)),
        Err(why) => {
            for gap in eval.trace.skipped.iter_mut().filter(|gap| gaps.contains(gap)) {
                *gap = Skipped::new(gap.span, Reason::new(gap.kind, format!("{}, since {why}", gap.reason)));
            }
        }
    }
}

/// Whether something that the replay does not know may order threads, or use shared memory.
fn has_other_ordering(trace: &Trace, gaps: &[Skipped]) -> bool {
    let is_unknown = |at: usize| match &trace.events[at].kind {
        EventKind::Opaque { synchronizes } => *synchronizes && !trace.handoffs.calls.contains_key(&at),
        EventKind::Access(access) => access.asynchronous,
        _ => false,
    };
    (0..trace.events.len()).any(is_unknown)
        || trace.skipped.iter().any(|gap| gap.kind == SkipKind::RacesUnchecked && !gaps.contains(gap))
}

fn report_clashes(eval: &mut Evaluator, replay: &mut Replay, early_reads: &mut Vec<EarlyRead>) -> Result<(), Obstacle> {
    let script = unroll::script(eval)?;
    let clashes = order::run(&script, false)?;
    if clashes.is_empty() {
        return Ok(());
    }
    // Much code lets one lane signal for its warp with no `__syncwarp()`, and works. That alone gives no finding.
    let in_lockstep = order::run(&script, true).unwrap_or_default();
    if !replay.has_guessed_types && !eval.trace.block.is_guess() {
        in_lockstep
            .iter()
            .filter(|clash| clash.is_sure)
            .for_each(|clash| report(eval, &script, clash, replay, early_reads));
    }
    for clash in clashes {
        let spans = [clash.earlier, clash.later].map(|mark| eval.trace.events[script.event_of(mark)].span);
        let has_race = |race: &Race| spans.contains(&race.earlier.span) && spans.contains(&race.later.span);
        if !replay.races.iter().any(has_race) && !early_reads.iter().any(|early| spans.contains(&early.read.span)) {
            let name = &eval.trace.buffers[clash.buffer as usize].name;
            note_unchecked(spans[1], clash.buffer, name, "no wait is seen to order this with another access", replay);
        }
    }
    Ok(())
}

fn report(eval: &mut Evaluator, script: &Script, clash: &Clash, replay: &mut Replay, early_reads: &mut Vec<EarlyRead>) {
    let is_copy = |mark: Mark| matches!(script.steps[mark.step as usize].action, Action::Copy { .. });
    let [first, second] = [clash.earlier, clash.later].map(|mark| eval.trace.events[script.event_of(mark)].clone());
    let [earlier, later] = [(&first, clash.earlier), (&second, clash.later)]
        .map(|(event, mark)| touch(event, mark.kind, Some(mark.thread)));
    let (array, element) = match second.access().or(first.access()) {
        Some(access) => (eval.trace.name_of(access), element(eval, access, (Sym::ZERO, clash.byte))),
        None => (eval.trace.buffers[clash.buffer as usize].name.clone(), Some(Position::Byte(clash.byte.to_string()))),
    };
    if early_reads.iter().any(|early| early.read.span == later.span) {
        return;
    }
    if is_copy(clash.earlier) {
        let uncovered =
            if earlier.kind == AccessKind::Store { Uncovered::NoMbarrierWait } else { Uncovered::NoBulkWait };
        return early_reads.push(EarlyRead { array, read: later, copy: earlier, element, uncovered });
    }
    if replay.races.iter().all(|race| race.later.span != later.span) {
        let waits = eval.trace.handoffs.calls.values().any(|call| matches!(call.operation, Mbarrier::Wait { .. }));
        let by_event = script.event_of(clash.earlier) > script.event_of(clash.later);
        replay.races.push(Race {
            array,
            earlier,
            later,
            element,
            across_rounds: by_event && clash.earlier.step < clash.later.step,
            within_warp: false,
            needs: Scope::Block,
            has_mbarriers: waits,
            volatile: false,
            wait: None,
        });
    }
}

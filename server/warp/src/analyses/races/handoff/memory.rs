//! Who last touched each piece of shared memory, and whether the next to do so knows of it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Obstacle;
use super::order::Clock;
use super::script::{Action, Script};
use crate::analyses::races::conflicts;
use crate::analyses::races::touch::LARGEST;
use crate::facts::AccessKind;
use crate::sym::gcd;

/// The pieces that one run may touch.
const MAX_TOUCHES: i64 = 1_000_000;

/// An access or a copy, which is over for whoever has this tick on this hand of its clock.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub step: u32,
    pub thread: u16,
    pub kind: AccessKind,
    pub hand: u32,
    pub tick: u32,
    pub is_sure: bool,
}

/// Two touches of one byte that nothing orders.
pub(super) struct Clash {
    pub earlier: Mark,
    pub later: Mark,
    pub buffer: u32,
    pub byte: i64,
    /// A real run has it, and its order matters.
    pub is_sure: bool,
}

pub(super) struct Memory<'a> {
    script: &'a Script,
    /// For each buffer, the bytes of a piece, which no touch splits.
    units: FxHashMap<u32, i64>,
    /// For each piece, its latest store and the touches since: for each hand and kind, those of its two latest threads.
    pieces: FxHashMap<u32, Vec<Vec<Mark>>>,
    touches: i64,
    /// One for each pair of events, and another if that one is not sure.
    pub clashes: Vec<Clash>,
    known: FxHashSet<(usize, usize, bool)>,
}

impl<'a> Memory<'a> {
    pub fn new(script: &'a Script) -> Memory<'a> {
        let mut units = FxHashMap::default();
        for step in &script.steps {
            let (place, bytes) = match &step.action {
                Action::Touch { place, bytes, .. } => (place, *bytes),
                Action::Copy { place, bytes, .. } => (place, gcd(bytes.least, bytes.most)),
                _ => continue,
            };
            let unit = units.entry(place.buffer).or_insert(16);
            let threads = script.cohorts.iter().flat_map(|cohort| cohort.threads(step, script.warp_size));
            *unit = threads.fold(gcd(*unit, bytes), |unit, thread| gcd(unit, place.offsets.at(thread)));
        }
        Memory {
            script,
            units,
            pieces: FxHashMap::default(),
            touches: 0,
            clashes: Vec::new(),
            known: FxHashSet::default(),
        }
    }

    /// `clock` is that of the thread that makes the access, or starts the copy.
    pub fn touch(&mut self, buffer: u32, start: i64, bytes: i64, now: Mark, clock: &Clock) -> Result<(), Obstacle> {
        let (script, unit) = (self.script, self.units[&buffer]);
        let [first, end] = [start, start.saturating_add(bytes)].map(|byte| (byte.clamp(0, LARGEST) / unit) as usize);
        self.touches += end.saturating_sub(first) as i64;
        if self.touches > MAX_TOUCHES {
            return Err("its pipeline is too long to replay");
        }
        let is_copy = |mark: &Mark| matches!(script.steps[mark.step as usize].action, Action::Copy { .. });
        let is_unordered = |mark: &Mark| {
            let is_own = mark.thread == now.thread && !is_copy(mark);
            conflicts(mark.kind, now.kind) && !is_own && clock.get(mark.hand as usize) < mark.tick
        };
        let pieces = self.pieces.entry(buffer).or_default();
        pieces.resize(pieces.len().max(end), Vec::new());
        for (piece, marks) in pieces.iter_mut().enumerate().take(end).skip(first) {
            let mut now = now;
            for earlier in marks.iter().copied().filter(is_unordered) {
                // Stores may bring the same value, and then each thread may rely on its own.
                now.is_sure &= earlier.kind != now.kind || is_copy(&earlier) != is_copy(&now);
                let [before, after] = [earlier, now].map(|mark| &script.steps[mark.step as usize]);
                let is_replayed_elsewhere = before.interval == after.interval && !is_copy(&earlier) && !is_copy(&now);
                let is_sure = earlier.is_sure && now.is_sure;
                if !is_replayed_elsewhere && self.known.insert((before.event, after.event, is_sure)) {
                    let (earlier, later) = if script.precedes(earlier, now) { (earlier, now) } else { (now, earlier) };
                    self.clashes.push(Clash { earlier, later, buffer, byte: piece as i64 * unit, is_sure });
                }
            }
            note(marks, now);
        }
        Ok(())
    }
}

fn note(marks: &mut Vec<Mark>, now: Mark) {
    if now.kind == AccessKind::Store && now.is_sure {
        marks.clear();
    }
    let is_alike = |mark: &Mark| (mark.hand, mark.kind) == (now.hand, now.kind);
    marks.retain(|mark| !is_alike(mark) || mark.thread != now.thread);
    if marks.iter().filter(|mark| is_alike(mark)).count() == 2
        && let Some(oldest) = marks.iter().position(is_alike)
    {
        marks.remove(oldest);
    }
    marks.push(now);
}

//! One block's run as a list of steps, with every address and every thread known.

use warplens_ir::Mbarrier;

use super::Obstacle;
use super::memory::Mark;
use crate::eval::lanes::Lanes;
use crate::facts::AccessKind;

/// Each has a place in every clock.
const MAX_COHORTS: usize = 128;

pub(super) struct Script {
    pub steps: Vec<Step>,
    pub warp_size: usize,
    pub cohorts: Vec<Cohort>,
}

pub(super) struct Step {
    pub event: usize,
    /// Of each loop around it, from the outermost on.
    pub rounds: Vec<i64>,
    /// For each warp, the lanes that take it.
    pub masks: Vec<u64>,
    pub action: Action,
    /// A real run takes it with these threads, after the steps before it.
    pub is_sure: bool,
    /// The waits and arrivals before it, at each of which the replay in the order of the text forgets all accesses.
    pub interval: u32,
}

pub(super) enum Action {
    JoinBlock,
    JoinWarp,
    Mbarrier {
        operation: Mbarrier,
        barrier: Place,
        operand: Lanes,
    },
    /// Closes a group of bulk stores.
    Commit,
    /// Waits until at most so many of those groups are pending.
    Wait(u32),
    /// A bulk copy. One that signals an mbarrier fills its place, and any other reads it.
    Copy {
        place: Place,
        bytes: CopySize,
        barrier: Option<Place>,
    },
    Touch {
        place: Place,
        bytes: i64,
        kind: AccessKind,
    },
}

/// Each thread's offset in a shared buffer.
pub(super) struct Place {
    pub buffer: u32,
    pub offsets: Lanes,
}

/// The three differ where only a tensor map holds the size.
#[derive(Clone, Copy)]
pub(super) struct CopySize {
    pub least: i64,
    pub most: i64,
    /// Its share of what its mbarrier expects.
    pub counted: i64,
}

/// Lanes of one warp that signal, wait and copy alike, and so can share a clock.
#[derive(Clone, Copy)]
pub(super) struct Cohort {
    pub warp: usize,
    pub lanes: u64,
}

impl Place {
    pub fn at(&self, thread: usize) -> (u32, i64) {
        (self.buffer, self.offsets.at(thread))
    }
}

impl Cohort {
    pub fn takes(self, step: &Step) -> bool {
        self.lanes & step.masks[self.warp] != 0
    }

    /// Those of its threads that take a step.
    pub fn threads(self, step: &Step, width: usize) -> impl Iterator<Item = usize> + use<> {
        let lanes = self.lanes & step.masks[self.warp];
        (0..width).filter(move |lane| lanes >> lane & 1 == 1).map(move |lane| self.warp * width + lane)
    }
}

impl Script {
    /// `block` has each warp's lanes.
    pub fn new(mut steps: Vec<Step>, block: &[u64], warp_size: usize) -> Result<Script, Obstacle> {
        let mut cohorts: Vec<Cohort> = block.iter().enumerate().map(|(warp, &lanes)| Cohort { warp, lanes }).collect();
        for step in steps.iter().filter(|step| !matches!(step.action, Action::Touch { .. })) {
            let mut at = 0;
            while let Some(&cohort) = cohorts.get(at) {
                let alike = lanes_like_first(cohort, step, warp_size);
                if alike != 0 && alike != cohort.lanes {
                    cohorts[at].lanes = alike;
                    cohorts.push(Cohort { lanes: cohort.lanes & !alike, ..cohort });
                }
                at += 1;
            }
            if cohorts.len() > MAX_COHORTS {
                return Err("too many threads signal or copy by themselves");
            }
        }
        end_copies_at_next(&mut steps, &cohorts, warp_size);
        Ok(Script { steps, warp_size, cohorts })
    }

    /// Whether a touch seems meant to come before another. A producer's loop and a consumer's run side by side.
    pub fn precedes(&self, first: Mark, second: Mark) -> bool {
        let [a, b] = [first, second].map(|mark| &self.steps[mark.step as usize]);
        let is_apart = a.masks.iter().zip(&b.masks).all(|(a, b)| a & b == 0);
        let by_round = a.rounds.iter().zip(&b.rounds).find(|(a, b)| is_apart && a != b);
        by_round.map_or(first.step <= second.step, |(a, b)| a < b)
    }

    pub fn event_of(&self, mark: Mark) -> usize {
        self.steps[mark.step as usize].event
    }
}

/// The lanes of a cohort that take a step with the same operands as the first that takes it.
fn lanes_like_first(cohort: Cohort, step: &Step, width: usize) -> u64 {
    let operands = |thread: usize| match &step.action {
        Action::Mbarrier { barrier, operand, .. } => (barrier.offsets.at(thread), operand.at(thread)),
        Action::Copy { place, barrier, .. } => {
            (place.offsets.at(thread), barrier.as_ref().map_or(0, |barrier| barrier.offsets.at(thread)))
        }
        _ => (0, 0),
    };
    let first = cohort.threads(step, width).next().map(operands);
    let alike = cohort.threads(step, width).filter(|&thread| Some(operands(thread)) == first);
    alike.fold(0, |lanes, thread| lanes | 1 << (thread % width))
}

/// A copy whose size is not known is taken to end before the next place where one starts.
fn end_copies_at_next(steps: &mut [Step], cohorts: &[Cohort], width: usize) {
    let starts = |step: &Step| -> Vec<(u32, i64)> {
        let Action::Copy { place, .. } = &step.action else { return Vec::new() };
        cohorts.iter().filter_map(|cohort| cohort.threads(step, width).next()).map(|thread| place.at(thread)).collect()
    };
    let mut all: Vec<(u32, i64)> = steps.iter().flat_map(starts).collect();
    all.sort_unstable();
    for step in steps {
        let room = |own: (u32, i64)| {
            let next = all.get(all.partition_point(|&other| other <= own)).filter(|next| next.0 == own.0);
            next.map(|next| next.1 - own.1)
        };
        if let (Some(room), Action::Copy { bytes, .. }) =
            (starts(step).into_iter().filter_map(room).min(), &mut step.action)
        {
            bytes.most = bytes.most.min(room).max(bytes.least);
        }
    }
}

//! Runs a script's cohorts side by side, and keeps what each knows to have happened.
//!
//! A clock has a tick for each cohort (its steps), for each cohort's bulk stores (their groups) and for each mbarrier
//! (its phases). A wait learns only of the earliest phase that could let it pass. An arrival must know that the phase
//! before its own has ended, or it might count towards that one. So the clocks are the same under every schedule.

use rustc_hash::FxHashMap;
use warplens_ir::Mbarrier;

use super::Obstacle;
use super::memory::{Clash, Mark, Memory};
use super::script::{Action, CopySize, Place, Script, Step};
use crate::facts::AccessKind;

/// Shares of an expected size are rounded, but real copies move multiples of this.
const BULK_UNIT: i64 = 16;
const UNCLEAR_PHASE: Obstacle = "it is not known which phase of an mbarrier a signal counts towards";

#[derive(Clone, Default)]
pub(super) struct Clock(Vec<u32>);

impl Clock {
    pub fn get(&self, hand: usize) -> u32 {
        self.0.get(hand).copied().unwrap_or(0)
    }

    fn raise(&mut self, hand: usize, tick: u32) {
        self.0.resize(self.0.len().max(hand + 1), 0);
        self.0[hand] = self.0[hand].max(tick);
    }

    fn join(&mut self, other: &Clock) {
        other.0.iter().enumerate().rev().for_each(|(hand, &tick)| self.raise(hand, tick));
    }

    fn covers(&self, other: &Clock) -> bool {
        other.0.iter().enumerate().all(|(hand, &tick)| self.get(hand) >= tick)
    }
}

#[derive(Default)]
struct Phase {
    /// What those who signalled it knew.
    clock: Clock,
    arrivals: i64,
    /// The bytes that it expects, less those of its copies.
    bytes: i64,
    has_copies: bool,
}

struct Barrier {
    hand: usize,
    /// The arrivals that end a phase.
    count: i64,
    initialized: Clock,
    /// The latest use by each cohort.
    used: Clock,
    ended: Vec<Phase>,
    open: Phase,
    /// The phase of each cohort's latest arrival.
    tokens: FxHashMap<usize, usize>,
}

#[derive(Clone, Default)]
struct Runner {
    /// Its next step.
    step: usize,
    /// In lockstep: it has met the rest of its warp before that step.
    has_met_warp: bool,
    /// What all its threads know. Each knows its own earlier steps too, but not those of the others.
    clock: Clock,
    committed: u32,
}

struct Run<'a> {
    script: &'a Script,
    in_lockstep: bool,
    runners: Vec<Runner>,
    barriers: FxHashMap<(u32, i64), Barrier>,
    hands: usize,
    memory: Memory<'a>,
}

/// The accesses that nothing orders. `in_lockstep` joins each warp before every step.
pub(super) fn run(script: &Script, in_lockstep: bool) -> Result<Vec<Clash>, Obstacle> {
    let cohorts = script.cohorts.len();
    let mut run = Run {
        script,
        in_lockstep,
        runners: vec![Runner::default(); cohorts],
        barriers: FxHashMap::default(),
        hands: 2 * cohorts,
        memory: Memory::new(script),
    };
    let mut has_moved = true;
    while std::mem::take(&mut has_moved) {
        for cohort in 0..cohorts {
            while run.advance(cohort)? {
                has_moved = true;
            }
        }
    }
    let is_over = run.runners.iter().all(|runner| runner.step == script.steps.len());
    is_over.then_some(run.memory.clashes).ok_or("a wait is not seen to end")
}

impl Barrier {
    /// How many phases a cohort knows to have ended: it has heard of a wait for them, or of all their arrivals.
    fn known_phases(&self, clock: &Clock) -> usize {
        let heard = clock.get(self.hand) as usize;
        heard + self.ended[heard..].iter().take_while(|phase| !phase.has_copies && clock.covers(&phase.clock)).count()
    }

    /// Counts arrivals and bytes towards the open phase, and gives its number.
    fn signal(&mut self, clock: &Clock, arrivals: i64, bytes: i64) -> Result<usize, Obstacle> {
        let phase = self.ended.len();
        self.open.clock.join(clock);
        (self.open.arrivals, self.open.bytes) = (self.open.arrivals + arrivals, self.open.bytes + bytes);
        self.open.has_copies |= bytes != 0;
        if self.known_phases(clock) != phase || self.open.arrivals > self.count {
            return Err(UNCLEAR_PHASE);
        }
        if self.open.arrivals == self.count && self.open.bytes.abs() < BULK_UNIT {
            self.ended.push(std::mem::take(&mut self.open));
        }
        Ok(phase)
    }
}

impl Run<'_> {
    /// What a cohort passes on by a signal: all that it knows, and its own steps so far.
    fn released(&self, cohort: usize) -> Clock {
        let mut clock = self.runners[cohort].clock.clone();
        clock.raise(cohort, self.runners[cohort].step as u32);
        clock
    }

    /// Takes a cohort's next step, unless it has to wait or is at its end.
    fn advance(&mut self, cohort: usize) -> Result<bool, Obstacle> {
        let (script, own) = (self.script, self.script.cohorts[cohort]);
        let Some(step) = script.steps.get(self.runners[cohort].step) else { return Ok(false) };
        let in_warp = |other: &usize| script.cohorts[*other].warp == own.warp;
        if self.in_lockstep && !self.runners[cohort].has_met_warp {
            let warp: Vec<usize> = (0..self.runners.len()).filter(in_warp).collect();
            let has_met = self.meet(cohort, &warp);
            warp.iter().for_each(|&member| self.runners[member].has_met_warp |= has_met);
            return Ok(has_met);
        }
        let mut passing = vec![cohort];
        if let Some(thread) = own.threads(step, script.warp_size).next() {
            match &step.action {
                Action::JoinBlock | Action::JoinWarp => {
                    let is_block = matches!(step.action, Action::JoinBlock);
                    let takes = |other: &usize| script.cohorts[*other].takes(step) && (is_block || in_warp(other));
                    passing = (0..self.runners.len()).filter(takes).collect();
                    if !self.meet(cohort, &passing) {
                        return Ok(false);
                    }
                }
                Action::Mbarrier { operation, barrier, operand } => {
                    if !self.on_mbarrier(cohort, *operation, barrier.at(thread), operand.at(thread))? {
                        return Ok(false);
                    }
                }
                Action::Commit => self.runners[cohort].committed += 1,
                Action::Wait(pending) => {
                    let runner = &mut self.runners[cohort];
                    runner.clock.raise(script.cohorts.len() + cohort, runner.committed.saturating_sub(*pending));
                }
                Action::Copy { place, bytes, barrier } => {
                    self.copy(cohort, thread, place, *bytes, barrier.as_ref())?;
                }
                Action::Touch { place, bytes, kind } => self.touch(cohort, step, place, *bytes, *kind)?,
            }
        }
        for member in passing {
            self.runners[member].step += 1;
            self.runners[member].has_met_warp = false;
        }
        Ok(true)
    }

    /// If all these cohorts are as far as this one, they learn what any of them knows.
    fn meet(&mut self, cohort: usize, members: &[usize]) -> bool {
        let place = |member: usize| (self.runners[member].step, self.runners[member].has_met_warp);
        if members.iter().any(|&member| place(member) != place(cohort)) {
            return false;
        }
        let mut clock = Clock::default();
        members.iter().for_each(|&member| clock.join(&self.released(member)));
        members.iter().for_each(|&member| self.runners[member].clock.clone_from(&clock));
        true
    }

    fn barrier(&mut self, cohort: usize, address: (u32, i64), clock: &Clock) -> Result<&mut Barrier, Obstacle> {
        let barrier = self.barriers.get_mut(&address).filter(|barrier| clock.covers(&barrier.initialized));
        let barrier = barrier.ok_or("an mbarrier is not seen to be initialised before its use")?;
        barrier.used.raise(cohort, self.runners[cohort].step as u32 + 1);
        Ok(barrier)
    }

    /// Says whether the cohort may go on.
    fn on_mbarrier(
        &mut self,
        cohort: usize,
        operation: Mbarrier,
        address: (u32, i64),
        operand: i64,
    ) -> Result<bool, Obstacle> {
        let (clock, threads) = (self.released(cohort), i64::from(self.script.cohorts[cohort].lanes.count_ones()));
        match operation {
            Mbarrier::Init | Mbarrier::Invalidate => {
                let old = self.barriers.remove(&address);
                if old.is_some_and(|old| !clock.covers(&old.used)) {
                    return Err("an mbarrier may be in use when it is initialised again");
                }
                if operation == Mbarrier::Init {
                    let (hand, mut initialized) = (self.hands, Clock::default());
                    initialized.raise(cohort, self.runners[cohort].step as u32 + 1);
                    let (used, ended, open, tokens) = Default::default();
                    self.barriers
                        .insert(address, Barrier { hand, count: operand, initialized, used, ended, open, tokens });
                    self.hands += 1;
                }
            }
            Mbarrier::Expect => {
                self.barrier(cohort, address, &clock)?.signal(
                    &clock,
                    0,
                    operand.saturating_mul(threads).min(1 << 40),
                )?;
            }
            Mbarrier::Arrive => {
                let barrier = self.barrier(cohort, address, &clock)?;
                let phase = barrier.signal(&clock, operand.clamp(0, 1 << 20) * threads, 0)?;
                barrier.tokens.insert(cohort, phase);
            }
            Mbarrier::Wait { by_parity, .. } => {
                let barrier = self.barrier(cohort, address, &clock)?;
                let known = barrier.known_phases(&clock);
                let wanted = match by_parity {
                    true => known + usize::from(known as i64 % 2 == operand & 1),
                    false => barrier.tokens.get(&cohort).ok_or(UNCLEAR_PHASE)? + 1,
                };
                let Some(phases) = barrier.ended.get(..wanted) else { return Ok(false) };
                let mut learned = phases.last().map(|phase| phase.clock.clone()).unwrap_or_default();
                learned.raise(barrier.hand, wanted as u32);
                self.runners[cohort].clock.join(&learned);
            }
            Mbarrier::Signal | Mbarrier::ArriveAndWait => return Err(UNCLEAR_PHASE),
        }
        Ok(true)
    }

    fn copy(
        &mut self,
        cohort: usize,
        thread: usize,
        place: &Place,
        bytes: CopySize,
        barrier: Option<&Place>,
    ) -> Result<(), Obstacle> {
        let (clock, threads) = (self.released(cohort), i64::from(self.script.cohorts[cohort].lanes.count_ones()));
        let (kind, hand, tick) = match barrier {
            Some(barrier) => {
                let barrier = self.barrier(cohort, barrier.at(thread), &clock)?;
                (AccessKind::Store, barrier.hand, barrier.signal(&clock, 0, -bytes.counted * threads)? as u32 + 1)
            }
            None => (AccessKind::Load, self.runners.len() + cohort, self.runners[cohort].committed + 1),
        };
        let (runner, (buffer, start)) = (&self.runners[cohort], place.at(thread));
        let (step, is_sure) = (runner.step as u32, self.script.steps[runner.step].is_sure);
        let mark = Mark { step, thread: thread as u16, kind, hand: hand as u32, tick, is_sure };
        self.memory.touch(buffer, start, bytes.least, mark, &runner.clock)?;
        let perhaps = Mark { is_sure: false, ..mark };
        self.memory.touch(buffer, start.saturating_add(bytes.least), bytes.most - bytes.least, perhaps, &runner.clock)
    }

    fn touch(
        &mut self,
        cohort: usize,
        step: &Step,
        place: &Place,
        bytes: i64,
        kind: AccessKind,
    ) -> Result<(), Obstacle> {
        let runner = &self.runners[cohort];
        for thread in self.script.cohorts[cohort].threads(step, self.script.warp_size) {
            let (at, (buffer, start)) = (runner.step as u32, place.at(thread));
            let mark = Mark {
                step: at,
                thread: thread as u16,
                kind,
                hand: cohort as u32,
                tick: at + 1,
                is_sure: step.is_sure,
            };
            self.memory.touch(buffer, start, bytes, mark, &runner.clock)?;
        }
        Ok(())
    }
}

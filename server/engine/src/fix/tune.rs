//! Searches chains of fixes, and their parameters, for the least predicted time of each kernel.
//!
//! It is a beam search. Each step is a fix that was proven and run as any other, on the text that the last one left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warplens_base::Category;
use warplens_fixes::FixId;

use super::verify::{LEAST_GAIN, MOST_LOSS, successors};
use super::{Asked, whole_kernels};
use crate::db::Engine;
use crate::model::{Analysis, Diagnostic, Fix, Refusal, Run};
use crate::pipeline::Request;
use crate::threads;
use crate::vfs::{Result, Site, Source};

/// The chains that are followed further after each step, and the steps of one.
const BEAM_WIDTH: usize = 3;
const LONGEST_CHAIN: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Tuning<'a> {
    /// Only the kernels with this name.
    pub kernel: Option<&'a str>,
    /// Fixes that assume something may be used too.
    pub assuming: bool,
}

#[derive(Default)]
pub struct Tuned {
    /// The old and the new text of each file that changed.
    pub changes: BTreeMap<Arc<Path>, (Arc<Source>, Arc<Source>)>,
    pub ladders: Vec<Ladder>,
}

/// The way from one kernel to its fastest form. Times are in microseconds, for all of its launches together.
pub struct Ladder {
    pub kernel: Site,
    pub original: Option<f64>,
    pub steps: Vec<(Fix, f64)>,
    /// What was tried on the original and not used: refusals, and fixes that would assume something.
    pub refusals: Vec<Refusal>,
    pub withheld: Vec<Fix>,
}

#[derive(Clone, Default)]
struct Chain {
    texts: BTreeMap<Arc<Path>, Arc<Source>>,
    steps: Vec<(Fix, f64)>,
    /// The findings that it leaves, of the rules that have fixes.
    findings: usize,
}

impl Chain {
    fn time(&self) -> f64 {
        self.steps.last().map_or(f64::INFINITY, |step| step.1)
    }

    /// The same fixes in any order and with any parameters are one idea, which gets one place in the beam.
    fn idea(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self.steps.iter().map(|step| step.0.id.name()).collect();
        names.sort_unstable();
        names
    }
}

struct Search<'a> {
    engine: &'a Engine,
    assuming: bool,
    kernel: &'a Run,
    original: Analysis,
    /// Each file that a chain has changed, as it was at the start.
    texts: BTreeMap<Arc<Path>, Arc<Source>>,
}

impl Engine {
    /// Changes this engine's texts, and nothing on disk.
    pub fn tune(&self, path: &PathBuf, tuning: Tuning) -> Result<Tuned> {
        let (mut tuned, mut chosen) = (Tuned::default(), None::<Vec<usize>>);
        for turn in 0.. {
            let analysis = self.analyze(&Request::new(std::slice::from_ref(path)));
            analysis.errors().next().cloned().map_or(Ok(()), Err)?;
            let kernels = whole_kernels(&analysis, path);
            let is_wanted = |run: &Run| tuning.kernel.is_none_or(|name| *run.kernel.name == *name);
            let chosen = chosen
                .get_or_insert_with(|| (0..kernels.len()).filter(|&at| is_wanted(&kernels[at].runs[0])).collect());
            let Some(kernel) = chosen.get(turn).and_then(|&at| kernels.get(at)).map(|own| &*own.runs[0]) else { break };
            let original = self.analyze_kernel(kernel);
            let mut search =
                Search { engine: self, assuming: tuning.assuming, kernel, original, texts: BTreeMap::new() };
            let (ladder, texts) = search.run();
            for (path, new) in texts {
                tuned.changes.entry(path.clone()).or_insert_with(|| (search.texts[&path].clone(), new.clone())).1 =
                    new.clone();
            }
            tuned.ladders.push(ladder);
        }
        Ok(tuned)
    }
}

impl Search<'_> {
    /// Leaves the engine with the texts of the best chain.
    fn run(&mut self) -> (Ladder, BTreeMap<Arc<Path>, Arc<Source>>) {
        let original = self.time(&self.original);
        let (kernel, (steps, refusals, withheld)) = (self.kernel.name.clone(), Default::default());
        let mut ladder = Ladder { kernel, original, steps, refusals, withheld };
        let (mut beam, mut best) = (Vec::from_iter(original.map(|_| Chain::default())), Chain::default());
        for _ in 0..LONGEST_CHAIN {
            let mut next: Vec<Chain> = beam.iter().flat_map(|chain| self.extend(chain, &mut ladder)).collect();
            next.sort_by(|a, b| a.time().total_cmp(&b.time()));
            beam.clear();
            for chain in next {
                if beam.len() < BEAM_WIDTH && beam.iter().all(|known| known.idea() != chain.idea()) {
                    beam.push(chain);
                }
            }
            // A longer chain must pay for the code that it adds: with time, or with a finding, within the model's error.
            let to_beat = original.unwrap_or(0.0).min(best.time()) / LEAST_GAIN;
            best = beam
                .iter()
                .find(|chain| {
                    chain.time() < to_beat || chain.time() <= best.time() * MOST_LOSS && chain.findings < best.findings
                })
                .cloned()
                .unwrap_or(best);
        }
        self.enter(&best);
        ladder.steps = best.steps;
        (ladder, best.texts)
    }

    fn enter(&self, chain: &Chain) {
        self.texts.iter().for_each(|(path, old)| self.engine.set_source(chain.texts.get(path).unwrap_or(old).clone()));
    }

    /// Each chain that is one fix longer.
    fn extend(&mut self, chain: &Chain, ladder: &mut Ladder) -> Vec<Chain> {
        self.enter(chain);
        let analysis = self.engine.analyze_kernel(self.kernel);
        let pairs = successors(&self.original, &analysis, self.kernel);
        let Some(now) = pairs.iter().find_map(|pair| pair.1.first()) else { return Vec::new() };
        let whole = whole_kernels(&analysis, now.name.path());
        let findings = analysis.findings().filter(|own| own.rule.category() != Category::Defect);
        let mut asked: Vec<_> = findings.map(|own| (own, Vec::from_iter(own.possible_fixes()))).collect();
        asked.extend(whole.iter().map(|own| (own, FixId::OF_WHOLE_KERNELS.to_vec())));
        asked.retain(|(own, _)| own.runs.first().is_some_and(|run| run.is_same_kernel(now)));
        let offer = |(finding, ids): &(&Diagnostic, Vec<FixId>)| {
            threads::contain(|| self.engine.offers_of(finding, Asked { ids, every_size: true })).unwrap_or_default()
        };
        let (mut longer, offers) = (Vec::<Chain>::new(), asked.iter().map(offer).collect::<Vec<_>>());
        for offers in offers {
            let (usable, withheld): (Vec<_>, _) =
                offers.fixes.into_iter().partition(|fix| self.assuming || fix.is_safe());
            if chain.steps.is_empty() {
                ladder.refusals.extend(offers.refusals);
                ladder.withheld.extend(withheld);
            }
            for fix in usable {
                let mut next = chain.clone();
                for edit in &fix.edits {
                    self.texts.entry(edit.site.source.path.clone()).or_insert_with(|| edit.site.source.clone());
                }
                next.texts.extend(fix.applied().into_iter().map(|source| (source.path.clone(), source)));
                self.enter(&next);
                let after = self.engine.analyze_kernel(self.kernel);
                next.findings = after.findings().filter(|own| own.possible_fixes().next().is_some()).count();
                if let Some(time) = self.time(&after) {
                    next.steps.push((fix, time));
                    longer.push(next);
                }
            }
        }
        longer
    }

    /// What the kernel's launches take in an analysis, at the sizes of the original's.
    fn time(&self, analysis: &Analysis) -> Option<f64> {
        let of_launch = |(old, new): (Arc<Run>, Vec<Arc<Run>>)| {
            let (time, factor) = (old.time()?, new.iter().filter_map(|new| new.slowdown_from(&old)).reduce(f64::max)?);
            Some(time.microseconds() + time.running * (factor - 1.0))
        };
        let times: Option<Vec<f64>> =
            successors(&self.original, analysis, self.kernel).into_iter().map(of_launch).collect();
        times?.into_iter().reduce(|a, b| a + b)
    }
}

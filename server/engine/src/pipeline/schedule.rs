//! Decides in which order variants are analysed, on how many cores, and which wait for a later analysis.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_ir::Name;
use warplens_warp::{KernelFacts, Space};

use super::instantiate::{Attempt, Variant};
use super::resolve_launches::ResolvedLaunch;
use super::{Budget, Keep, Request, Units, variants};
use crate::model::{Notice, Outcome, Run};
use crate::threads;

/// The instantiations whose whole facts are in memory at once, where only findings are kept.
const WINDOW: usize = 64;
/// The launches of one instantiation that share a lowering. More are split among the cores.
const LAUNCHES_IN_A_TASK: usize = 16;

#[derive(Default)]
pub(super) struct Runs {
    #[expect(clippy::vec_box, reason = "runs are large, and are moved and sorted on every keystroke")]
    pub runs: Vec<Box<Run>>,
    pub notices: Vec<Notice>,
    pub deferred: BTreeSet<Name>,
}

struct Schedule<'a> {
    variants: &'a [Variant<'a>],
    units: &'a Units,
    request: &'a Request<'a>,
}

/// Analyses each launch, and then the kernels of the files asked for that nothing launches.
pub(super) fn run(launches: &[ResolvedLaunch], units: &Units, request: &Request) -> Runs {
    let variant = |launch| {
        let &ResolvedLaunch { found, to, defined, omitted, .. } = launch;
        Variant { unit: &units.all[to], key: &found.kernel, defined, launch: Some(launch), omitted }
    };
    let mut all = Runs::default();
    Schedule { variants: &launches.iter().map(variant).collect::<Vec<_>>(), units, request }.run(&mut all);

    let launched: FxHashSet<_> = all.runs.iter().map(|run| (run.name.key(), &run.kernel.name)).collect();
    let mut idle = Vec::new();
    for (unit, asked) in units.all[..units.asked].iter().enumerate() {
        let loaded = units.fragments.home(unit, &units.all);
        for (index, kernel) in loaded.unit.definitions.iter().enumerate() {
            let is_named = request.described.is_some() && request.kernel.is_some();
            let is_wanted =
                (is_named || kernel.site.is_in(&asked.path)) && request.kernel.is_none_or(|name| *kernel.name == *name);
            if is_wanted && !launched.contains(&(kernel.site.key(), &kernel.name)) {
                let mut keys = loaded.unit.lowered.defaults(index);
                keys.truncate(if request.described.is_some_and(|launch| launch.is_first_instance) {
                    1
                } else {
                    usize::MAX
                });
                idle.push((loaded, &kernel.site, keys));
            }
        }
    }
    let defaults = idle.iter().flat_map(|&(unit, defined, ref keys)| {
        let most = unit.config.variant_limit.unwrap_or(usize::MAX);
        let omitted = keys.len().saturating_sub(most);
        keys.iter().take(most).map(move |key| Variant { unit, key, defined, launch: None, omitted })
    });
    Schedule { variants: &defaults.collect::<Vec<_>>(), units, request }.run(&mut all);
    all
}

fn is_same_kernel(a: &Variant, b: &Variant) -> bool {
    a.defined.key() == b.defined.key() && a.key.reference.name == b.key.reference.name
}

impl Schedule<'_> {
    fn run(&self, all: &mut Runs) {
        let mut attempts: Vec<_> =
            self.variants.iter().map(|variant| variant.cached(self.units, self.request)).collect();
        let deferred = match &self.request.budget {
            _ if attempts.iter().all(Option::is_some) => FxHashSet::default(),
            Some(budget) => self.within(budget, &mut attempts),
            None => {
                self.everything(&mut attempts);
                FxHashSet::default()
            }
        };
        let mut attempts = attempts.into_iter().enumerate();
        for kernel in self.variants.chunk_by(is_same_kernel) {
            let (first, notices, mut waiting) = (all.runs.len(), all.notices.len(), FxHashSet::default());
            for (variant, (at, attempt)) in kernel.iter().zip(attempts.by_ref()) {
                match attempt {
                    Some(Ok((run, _))) => all.runs.push(run),
                    Some(Err(panic)) => all.notices.push(Notice::new(variant.defined.clone(), panic)),
                    None if deferred.contains(&at) => {
                        waiting.insert((&variant.key.reference.key, variant.launch.map(|launch| &launch.found.shape)));
                    }
                    None => {}
                }
            }
            all.runs[first..].iter_mut().for_each(|run| run.omitted += waiting.len());
            all.deferred.extend(waiting.into_iter().map(|(key, _)| key.clone()));
            if kernel[0].launch.is_none() && (all.runs.len(), all.notices.len()) == (first, notices) {
                let message = "this kernel could not be instantiated, so it is not analysed";
                all.notices.push(Notice::new(kernel[0].defined.clone(), message));
            }
        }
    }

    fn is_cold(&self) -> bool {
        self.units.all.iter().any(|loaded| loaded.is_new)
    }

    /// Each instantiation is lowered, analysed under its launches and dropped, on all cores.
    fn everything(&self, attempts: &mut [Option<Attempt>]) {
        let (mut instantiations, mut positions) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
        for (at, variant) in self.variants.iter().enumerate().filter(|(at, _)| attempts[*at].is_none()) {
            let key = (std::ptr::from_ref(variant.unit), &variant.key.reference.key);
            let position = *positions.entry(key).or_insert(instantiations.len());
            instantiations.resize_with(instantiations.len().max(position + 1), Vec::new);
            instantiations[position].push(at);
        }
        let tasks: Vec<_> = instantiations.iter().flat_map(|launches| launches.chunks(LAUNCHES_IN_A_TASK)).collect();
        let (progress, mut seen) = (self.request.progress, FxHashSet::default());
        progress.begin("Analysing", tasks.len());
        let keeps_facts = self.request.keep != Keep::Findings;
        for window in tasks.chunks(if keeps_facts { usize::MAX } else { WINDOW }) {
            let done = threads::map(self.is_cold() || window.len() >= threads::WORTH_SHARING, window, |task| {
                progress.advance();
                let mut code = None;
                task.iter()
                    .map(|&at| self.variants[at].compute(&mut code, self.units, self.request))
                    .collect::<Vec<_>>()
            });
            for (&at, mut attempt) in window.iter().copied().flatten().zip(done.into_iter().flatten()) {
                if let Some(Ok((run, _))) = attempt
                    .as_mut()
                    .filter(|own| !keeps_facts && own.as_ref().is_ok_and(|(run, _)| !run.is_configuration()))
                {
                    self.variants[at].unit.cache.forget_outcomes();
                    self.variants[at].unit.unit.lowered.forget_revisions();
                    drop_facts(run, &mut seen);
                }
                attempts[at] = attempt;
            }
        }
    }

    /// Gives the variants that are deferred. Each kernel that the files asked for define or launch has the budget to
    /// itself, and the others share one.
    fn within(&self, budget: &Budget, attempts: &mut [Option<Attempt>]) -> FxHashSet<usize> {
        let is_wanted = |variant: &Variant| {
            let mut sites = std::iter::once(variant.defined).chain(variant.launch.map(|launch| &launch.site));
            sites.any(|site| self.units.wanted.contains(site.path()))
        };
        let (mut groups, mut start) = (vec![Vec::new()], 0);
        for kernel in self.variants.chunk_by(is_same_kernel) {
            let indices = start..start + kernel.len();
            start = indices.end;
            if !kernel.iter().any(is_wanted) {
                groups[0].extend(indices);
            } else if attempts[indices.clone()].iter().any(Option::is_none) {
                groups.push(indices.collect());
            }
        }
        groups.retain(|group| group.iter().any(|&at| attempts[at].is_none()));
        let is_heavy = self.is_cold() || groups.iter().map(Vec::len).sum::<usize>() >= threads::WORTH_SHARING;
        let done = threads::map(is_heavy, &groups, |group| self.spend(budget, group, attempts));
        let mut deferred: FxHashSet<_> = groups.into_iter().flatten().collect();
        for (at, attempt) in done.into_iter().flatten() {
            deferred.remove(&at);
            attempts[at] = attempt;
        }
        deferred
    }

    /// Analyses at least one variant, unless the group has one already. What is cached counts as spent, so an edit
    /// that changes nothing costs nothing.
    fn spend(&self, budget: &Budget, group: &[usize], attempts: &[Option<Attempt>]) -> Vec<(usize, Option<Attempt>)> {
        let (mut spent, mut largest, mut counted) = (0, 0, FxHashSet::default());
        let mut has_room_after = |attempt: &Option<Attempt>| {
            if let Some(Ok((run, size))) = attempt
                && counted.insert(Arc::as_ptr(&run.outcome))
            {
                (spent, largest) = (spent + size.max(&1), largest.max(*size));
            }
            spent + largest <= budget.size
        };
        let mut has_room = group.iter().fold(true, |_, &at| has_room_after(&attempts[at]));
        let mut pending: Vec<_> = group.iter().copied().filter(|&at| attempts[at].is_none()).collect();
        let is_late = |at: &usize| !budget.first.contains(&self.variants[*at].key.reference.key);
        pending.sort_by_cached_key(is_late);
        let mut done = Vec::new();
        while has_room && done.len() < pending.len() {
            // Ordering thousands of variants takes a while, and the first often spends the whole budget.
            if done.len() == 1 {
                variants::sort_to_cover(&mut pending[1..], |&at| self.variants[at].launch);
                pending[1..].sort_by_cached_key(is_late);
            }
            let (at, Schedule { units, request, .. }) = (pending[done.len()], self);
            let attempt = self.variants[at]
                .cached(units, request)
                .or_else(|| self.variants[at].compute(&mut None, units, request));
            has_room = has_room_after(&attempt);
            done.push((at, attempt));
        }
        done
    }
}

/// Drops what only cards and JSON show. An access stays in the first run of its kernel that has it, for the count of gaps.
/// Those of compiled code all stay, since they tell unrolled copies apart.
fn drop_facts(run: &mut Run, seen: &mut FxHashSet<(Span, Span, bool)>) {
    let (old, kernel) = (run.facts(), run.kernel.name_span);
    let mut accesses: Vec<_> = old.accesses.iter().filter(|access| access.space != Space::Local).collect();
    accesses.retain(|access| {
        run.cannot_launch()
            || run.origin(access.span).is_some()
            || seen.insert((kernel, access.span, access.cost.is_err()))
    });
    let facts = Arc::new(KernelFacts { accesses: accesses.into_iter().cloned().collect(), ..old.summary() });
    let Outcome { key, ref findings, measured, .. } = *run.outcome;
    let (findings, (launch_savings, sound_launch)) = (findings.clone(), Default::default());
    run.outcome = Arc::new(Outcome { key, facts, findings, launch_savings, measured, sound_launch });
}

//! Ties each launch to the unit that defines its kernel, and picks the launches that are worth analysing.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warplens_ir::Name;

use crate::analyzer::Call;
use crate::neighbours::is_header;
use crate::paths;
use crate::pipeline::{Request, Units};
use crate::slot::Loaded;
use crate::text::Site;

/// A fix must hold under every launch, so it may look at this many times the usual number.
const ALLOWANCE_FOR_FIXES: usize = 8;

#[derive(Clone)]
pub(crate) struct Tie<'a> {
    pub call: &'a Call,
    pub site: Site,
    /// The unit of the launch.
    pub from: usize,
    /// The unit of the kernel.
    pub to: usize,
    defined: &'a Site,
    /// How many of the kernel's launches were passed over.
    pub omitted: usize,
}

pub(crate) fn ties<'a>(units: &'a Units, request: &Request) -> Vec<Tie<'a>> {
    let mut ties = all(units, request);
    drop_vaguer(&mut ties, request.every_launch);
    ties.sort_by(|a, b| a.kernel().cmp(&b.kernel()));
    let allowance = if request.every_launch { ALLOWANCE_FOR_FIXES } else { 1 };
    let mut chosen = Vec::with_capacity(ties.len());
    for ties in ties.chunk_by(|a, b| a.kernel() == b.kernel()) {
        let most = units.all[ties[0].to].config.max_variants.saturating_mul(allowance);
        match ties {
            [only] => chosen.push(only.clone()),
            _ => chosen.extend(spread(without_repeats(ties, units), most)),
        }
    }
    chosen
}

impl<'a> Tie<'a> {
    fn kernel(&self) -> (usize, &'a std::ffi::OsStr, &'a Name) {
        (self.defined.range.start, self.defined.path().as_os_str(), &self.call.callee.instance.reference().name)
    }

    fn instance(&self) -> &'a Name {
        &self.call.callee.instance.reference().key
    }

    fn place(&self) -> (*const std::path::Path, usize) {
        (Arc::as_ptr(&self.site.source.path), self.site.range.start)
    }
}

/// The launches that bear on the files asked for.
fn all<'a>(units: &'a Units, request: &Request) -> Vec<Tie<'a>> {
    let mut definers: FxHashMap<&Name, SmallVec<[(usize, &Site); 1]>> = FxHashMap::default();
    for (index, loaded) in units.all.iter().enumerate() {
        for kernel in &loaded.unit.definitions {
            definers.entry(&kernel.identity).or_default().push((index, &kernel.site));
        }
    }
    let mut ties = Vec::with_capacity(units.all.iter().map(|loaded| loaded.unit.calls.len()).sum());
    for (from, loaded) in units.all.iter().enumerate() {
        let is_asked = from < units.asked || uses_wanted_functions(units, loaded);
        for call in &loaded.unit.calls {
            let instance = &call.callee.instance;
            let Some(candidates) = definers.get(instance.identity()) else { continue };
            let Some(site) = loaded.unit.places.locate(call.launch.span) else { continue };
            // Two programs in one workspace may both define the kernel.
            let rank = |&&(unit, defined): &&(usize, &Site)| {
                (
                    paths::distance(defined.path(), &loaded.path),
                    !defined.is_in(&units.all[unit].path),
                    defined.path().to_owned(),
                )
            };
            let own = candidates[candidates.partition_point(|(unit, _)| *unit < from)..].first();
            let own = own.filter(|(unit, _)| *unit == from);
            let Some(&(to, defined)) = own.or_else(|| candidates.iter().min_by_key(rank)) else { continue };
            let matters = is_asked || units.wanted.contains(defined.path()) || units.wanted.contains(site.path());
            if matters && request.kernel.is_none_or(|name| *instance.reference().name == *name) {
                ties.push(Tie { call, site, from, to, defined, omitted: 0 });
            }
        }
    }
    ties
}

/// A device function's costs are known only through the kernels that call it.
fn uses_wanted_functions(units: &Units, loaded: &Loaded) -> bool {
    loaded.unit.inputs.iter().any(|input| units.wanted.contains(&input.path) && input.text.contains("__device__"))
}

/// A launch in a header is seen once with its callers' values, and again without. The second adds nothing.
/// A fix must still hear of a caller, or of a branch, that leaves the block open.
fn drop_vaguer(ties: &mut Vec<Tie>, keeps_real_ones: bool) {
    let vagueness = |tie: &Tie| (tie.call.guessed, tie.call.shape.known_block().is_none());
    if ties.iter().all(|tie| vagueness(tie) == (false, false)) {
        return;
    }
    let key =
        |tie: &Tie| (tie.site.source.path.clone(), tie.site.range.start, tie.call.callee.instance.identity().clone());
    let mut least = FxHashMap::default();
    for tie in ties.iter() {
        least.entry(key(tie)).and_modify(|least| *least = vagueness(tie).min(*least)).or_insert(vagueness(tie));
    }
    let is_real = |call: &Call| !call.guessed && (!call.launch.calls.is_empty() || call.launch.speculative);
    ties.retain(|tie| vagueness(tie) == least[&key(tie)] || keeps_real_ones && is_real(tie.call));
}

/// Each file that includes a header repeats its launches. A main file's copy is kept, since it has the real macros.
fn without_repeats<'a>(ties: &[Tie<'a>], units: &Units) -> Vec<Tie<'a>> {
    let (mut ties, mut seen) = (ties.to_vec(), FxHashSet::default());
    ties.sort_by_key(|tie| is_header(&units.all[tie.from].path));
    ties.retain(|tie| seen.insert((tie.place(), tie.instance(), &tie.call.shape, tie.call.launch.speculative)));
    ties
}

/// At most `most` of one kernel's launches, with as many different blocks, instantiations and places as they can have.
fn spread(ties: Vec<Tie>, most: usize) -> Vec<Tie> {
    if ties.len() <= most {
        return ties;
    }
    let (mut blocks, mut instances, mut places) = (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
    let mut chosen = vec![false; ties.len()];
    for _ in 0..most {
        let likeness = |&index: &usize| {
            let tie = &ties[index];
            let uses =
                [blocks.get(&tie.call.shape.known_block()), instances.get(tie.instance()), places.get(&tie.place())];
            // Multiples of the golden ratio scatter over the list, so that a ladder is not sampled at one end alone.
            (uses.into_iter().flatten().sum::<usize>(), (index as u32).wrapping_mul(0x9e37_79b9))
        };
        let Some(next) = (0..ties.len()).filter(|&index| !chosen[index]).min_by_key(likeness) else { break };
        chosen[next] = true;
        *blocks.entry(ties[next].call.shape.known_block()).or_insert(0) += 1;
        *instances.entry(ties[next].instance()).or_insert(0) += 1;
        *places.entry(ties[next].place()).or_insert(0) += 1;
    }
    let omitted = ties.len() - most;
    ties.into_iter().zip(chosen).filter(|(_, chosen)| *chosen).map(|(tie, _)| Tie { omitted, ..tie }).collect()
}

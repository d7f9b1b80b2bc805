//! Ties each launch to the kernel that it starts, in whichever unit, and gives the other kernels a default.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_ir::{Kernel, Name};
use warplens_warp::{LaunchShape, Size};

use crate::analysis::Outcome;
use crate::analyzer::{Call, Same, Shape};
use crate::pipeline::{Request, Units};
use crate::slot::{Job, Loaded};
use crate::text::Site;
use crate::{LaunchSite, Notice, Run, paths, threads};

/// For one kernel, from one unit's launches.
const MOST_RUNS: usize = 256;

static UNSEEN: LazyLock<Shape> = LazyLock::new(|| Shape::new(LaunchShape::default()));

/// A run that is yet to be done.
pub(crate) struct Bound {
    /// The unit that the kernel was lowered in.
    pub unit: usize,
    pub job: Job,
    pub name: Site,
    whole: Site,
    launch: Option<LaunchSite>,
}

/// A launch, and the unit that defines its kernel.
struct Tie<'a> {
    call: &'a Call,
    site: Site,
    from: usize,
    to: usize,
}

pub(crate) fn bind(units: &Units, request: &Request) -> (Vec<Bound>, Vec<Notice>) {
    let mut notices = Vec::new();
    let is_cold = units.all.iter().any(|loaded| loaded.is_new);
    let mut ties = ties(units, request);
    drop_vaguer(&mut ties);
    drop_excess(&mut ties, &mut notices);
    let mut keep = |(site, result): (&Site, Result<Vec<Bound>, String>)| {
        result.unwrap_or_else(|panic| {
            notices.push(Notice::new(site.clone(), panic));
            Vec::new()
        })
    };
    let lowered = threads::map(is_cold, &ties, |tie| threads::contain(|| Vec::from_iter(tie.lower(units))));
    let mut bound: Vec<_> = ties.iter().map(|tie| &tie.site).zip(lowered).flat_map(&mut keep).collect();

    let idle = unlaunched(units, &bound, request);
    let defaults = threads::map(is_cold, &idle, |&(unit, definition)| {
        let kernels = || units.all[unit].unit.front.defaults(definition).into_iter();
        threads::contain(|| kernels().filter_map(|kernel| Bound::new(units, unit, kernel, &UNSEEN, None)).collect())
    });
    let sites = idle.iter().map(|&(unit, definition)| &units.all[unit].unit.definitions[definition].site);
    bound.extend(sites.zip(defaults).flat_map(keep));
    (bound, notices)
}

/// The launches that bear on the files asked for.
fn ties<'a>(units: &'a Units, request: &Request) -> Vec<Tie<'a>> {
    let mut definers: FxHashMap<&Name, Vec<(usize, &Site)>> = FxHashMap::default();
    for (index, loaded) in units.all.iter().enumerate() {
        for kernel in &loaded.unit.definitions {
            definers.entry(&kernel.identity).or_default().push((index, &kernel.site));
        }
    }
    let mut ties = Vec::new();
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
            let own = candidates.iter().find(|(unit, _)| *unit == from);
            let Some(&(to, defined)) = own.or_else(|| candidates.iter().min_by_key(rank)) else { continue };
            let matters = is_asked || units.wanted.contains(defined.path()) || units.wanted.contains(site.path());
            if matters && request.kernel.is_none_or(|name| *instance.reference().name == *name) {
                ties.push(Tie { call, site, from, to });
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
fn drop_vaguer(ties: &mut Vec<Tie>) {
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
    ties.retain(|tie| vagueness(tie) == least[&key(tie)]);
}

fn drop_excess(ties: &mut Vec<Tie>, notices: &mut Vec<Notice>) {
    let mut counts = FxHashMap::default();
    ties.retain(|tie| {
        let count =
            *counts.entry((tie.from, tie.call.callee.instance.identity())).and_modify(|count| *count += 1).or_insert(1);
        if count == MOST_RUNS + 1 {
            let name = &tie.call.launch.kernel.name;
            let message =
                format!("`{name}` is launched in more ways than the limit of {MOST_RUNS}; the rest are not analysed");
            notices.push(Notice::new(tie.site.clone(), message));
        }
        count <= MOST_RUNS
    });
}

/// The definitions in the files asked for that no launch starts, by unit and number.
fn unlaunched(units: &Units, bound: &[Bound], request: &Request) -> Vec<(usize, usize)> {
    let launched: FxHashSet<_> = bound.iter().map(|bound| (bound.name.key(), &bound.job.kernel.0.name)).collect();
    let mut idle = Vec::new();
    for (unit, loaded) in units.all[..units.asked].iter().enumerate() {
        for (index, kernel) in loaded.unit.definitions.iter().enumerate() {
            let is_wanted = kernel.site.is_in(&loaded.path) && request.kernel.is_none_or(|name| *kernel.name == *name);
            if is_wanted && !launched.contains(&(kernel.site.key(), &kernel.name)) {
                idle.push((unit, index));
            }
        }
    }
    idle
}

impl Tie<'_> {
    fn lower(&self, units: &Units) -> Option<Bound> {
        let kernel = units.all[self.to].unit.front.lower(&self.call.callee)?;
        let from = &units.all[self.from];
        let (launch, places) = (self.call.launch.clone(), from.unit.places.clone());
        let launch = LaunchSite { launch, site: self.site.clone(), unit: from.path.clone(), places };
        Bound::new(units, self.to, kernel, &self.call.shape, Some(launch))
    }
}

impl Bound {
    fn new(
        units: &Units,
        unit: usize,
        kernel: Arc<Kernel>,
        shape: &Shape,
        launch: Option<LaunchSite>,
    ) -> Option<Bound> {
        let places = &units.all[unit].unit.places;
        let name = places.locate(kernel.name_span)?;
        let whole = places.locate(kernel.span).unwrap_or_else(|| name.clone());
        let mut shape = annotated(shape, &name, &whole);
        if let Some(block) = units.all[unit].unit.front.required_block(&kernel) {
            let block = Some(block.map(|side| Size::Known(side.into())));
            shape = Shape::new(LaunchShape {
                block,
                shared_bytes: Some(Size::Unknown(0, Vec::new())),
                ..LaunchShape::clone(&shape)
            });
        }
        Some(Bound { unit, job: Job { kernel: Same(kernel), shape }, name, whole, launch })
    }

    pub fn into_run(self, units: &Units, outcome: Arc<Outcome>) -> Run {
        let Bound { job: Job { kernel: Same(kernel), shape }, name, whole, launch, unit } = self;
        let loaded = &units.all[unit];
        let (config, places) = (loaded.config.clone(), loaded.unit.places.clone());
        Run {
            kernel,
            shape,
            launch,
            name,
            whole,
            unit: loaded.path.clone(),
            config,
            is_stand_in: false,
            outcome,
            places,
        }
    }
}

/// The shape with what the comments above the kernel add.
fn annotated(shape: &Shape, name: &Site, whole: &Site) -> Shape {
    let comments = name.source.comments();
    let annotation = (!comments.is_empty()).then(|| comments.annotation(whole.line() - 1..=name.line() - 1));
    let Some(annotation) = annotation.filter(|annotation| *annotation != Default::default()) else {
        return shape.clone();
    };
    let assumed = annotation.assumed.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Shape::new(LaunchShape { annotated_block: annotation.block, assumed, ..LaunchShape::clone(shape) })
}

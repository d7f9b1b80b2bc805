//! Turns one variant into a run: lowers its kernel and analyses it, unless the cache has the answer.

use std::sync::{Arc, LazyLock};

use warplens_ir::Kernel;
use warplens_warp::{LaunchShape, Size};

use super::resolve_launches::ResolvedLaunch;
use super::{Request, Units, analyze};
use crate::db::{Done, Loaded, Lowering};
use crate::frontend::KernelKey;
use crate::model::{LaunchSite, Run, Shape};
use crate::project::Directives;
use crate::threads::{self, lock};
use crate::vfs::Site;

static UNSEEN: LazyLock<Shape> = LazyLock::new(|| Shape::new(LaunchShape::default()));

/// One instantiation of a kernel under one launch, or under none.
pub(super) struct Variant<'a> {
    /// The unit that defines the kernel.
    pub unit: &'a Loaded,
    pub key: &'a KernelKey,
    /// The kernel's name in its definition.
    pub defined: &'a Site,
    pub launch: Option<&'a ResolvedLaunch<'a>>,
    /// How many of the kernel's variants a limit left out.
    pub omitted: usize,
}

/// A run with the size of its kernel, or the message of a panic.
pub(super) type Attempt = Result<(Box<Run>, usize), String>;

/// The IR that a caller lowered last. It serves the next launches of that instantiation.
pub(super) type Code = Option<(Arc<Lowering>, Arc<Kernel>)>;

/// A variant's places and its whole shape, which are known once its kernel has been lowered.
struct Placed {
    name: Site,
    whole: Site,
    shape: Shape,
}

impl Variant<'_> {
    /// The answer, if it takes neither lowering nor analysis.
    pub fn cached(&self, units: &Units, request: &Request) -> Option<Attempt> {
        let lowering = self.unit.lowering(self.key).filter(|lowering| lowering.has_code || !request.every_launch)?;
        let placed = self.place(&lowering, request)?;
        let done = self.unit.cache.outcome(&lowering, &placed.shape)?;
        Some(self.run(units, &lowering, placed, done))
    }

    /// Nothing if the kernel cannot be instantiated, or the work is cancelled.
    pub fn compute(&self, code: &mut Code, units: &Units, request: &Request) -> Option<Attempt> {
        if request.progress.is_cancelled() {
            return None;
        }
        if code.is_none() {
            match threads::contain(|| self.unit.lower(self.key, request.every_launch)) {
                Ok(lowered) => *code = lowered,
                Err(panic) => return Some(Err(panic)),
            }
        }
        let ((lowering, kernel), cache) = (code.as_ref()?, &self.unit.cache);
        let placed = self.place(lowering, request)?;
        let done = cache.outcome(lowering, &placed.shape).or_else(|| {
            let analyze =
                || analyze::kernel(self.unit, lowering, kernel, &placed.shape, request.progress).map(Arc::new);
            threads::contain(analyze).transpose().inspect(|done| cache.store(lowering, &placed.shape, done.clone()))
        })?;
        Some(self.run(units, lowering, placed, done))
    }

    fn place(&self, lowering: &Lowering, request: &Request) -> Option<Placed> {
        let (unit, kernel) = (&self.unit.unit, &lowering.kernel);
        let name = unit.places.locate(kernel.name_span)?;
        let whole = unit.places.locate(kernel.span).unwrap_or_else(|| name.clone());
        let mut shape = annotated(self.launch.map_or(&*UNSEEN, |launch| &launch.found.shape), &name, &whole);
        if let Some(block) = unit.lowered.required_block(kernel) {
            let block = Some(block.map(|side| Size::Known(side.into())));
            let shared_bytes = lowering.has_dynamic_shared.then(|| Size::Unknown(0, Vec::new()));
            shape = Shape::new(LaunchShape { block, shared_bytes, ..LaunchShape::clone(&shape) });
        }
        if let Some(described) = request.described {
            shape = Shape::new(described.over(&shape, kernel));
        }
        Some(Placed { name, whole, shape })
    }

    fn run(&self, units: &Units, lowering: &Lowering, Placed { name, whole, shape }: Placed, done: Done) -> Attempt {
        let launch = self.launch.map(|ResolvedLaunch { found, site, from, .. }| LaunchSite {
            launch: found.launch.clone(),
            site: site.clone(),
            unit: units.all[*from].path.clone(),
            is_sample: found.is_sample,
            places: units.all[*from].unit.places.clone(),
        });
        let mut run = Box::new(Run {
            kernel: lowering.kernel.clone(),
            key: self.key.reference.key.clone(),
            shape,
            launch,
            name,
            whole,
            unit: self.unit.path.clone(),
            config: self.unit.config.clone(),
            is_stand_in: false,
            omitted: self.omitted,
            launch_findings: Vec::new(),
            outcome: done?,
            profiled: Default::default(),
            places: self.unit.unit.places.clone(),
        });
        let is_sound = |site: &&LaunchSite| lock(&run.outcome.sound_launch).as_ptr() == Arc::as_ptr(&site.launch);
        if let Some(site) = run.launch.as_ref().filter(|site| !is_sound(site)) {
            let findings = analyze::launch(&site.launch, Some(&run), run.gpu());
            if findings.is_empty() {
                *lock(&run.outcome.sound_launch) = Arc::downgrade(&site.launch);
            }
            run.launch_findings = findings;
        }
        Ok((run, lowering.size))
    }
}

/// The shape with what the comments above the kernel add.
fn annotated(shape: &Shape, name: &Site, whole: &Site) -> Shape {
    let comments = name.source.derived::<Directives>();
    let annotation = (!comments.is_empty()).then(|| comments.annotation(whole.line() - 1..=name.line() - 1));
    let Some(annotation) = annotation.filter(|annotation| *annotation != Default::default()) else {
        return shape.clone();
    };
    let assumed = annotation.assumed.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Shape::new(LaunchShape {
        annotated_block: annotation.block,
        annotated_grid: annotation.grid,
        assumed,
        ..LaunchShape::clone(shape)
    })
}

//! Measurements by Nsight Compute, and the kernels in the source that they belong to.

mod numbers;
mod table;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warplens_ptx::Signature;

use crate::model::{Analysis, Profiled, ProfiledLaunch, RunGroup};
use crate::vfs::{self, Result};

#[derive(Default)]
pub struct Profile {
    launches: Vec<ProfiledLaunch>,
}

impl Profile {
    pub fn read(paths: &[PathBuf]) -> Result<Profile> {
        let read = |path: &PathBuf| table::launches(path, &vfs::read_any_size(path)?);
        Ok(Profile { launches: paths.iter().map(read).collect::<Result<Vec<_>>>()?.concat() })
    }

    /// The GPU that ran every launch, as the driver names it.
    pub fn device(&self) -> Option<&str> {
        let first = self.launches.first()?.device.as_deref()?;
        self.launches.iter().all(|launch| launch.device.as_deref() == Some(first)).then_some(first)
    }

    /// Gives each run its measurements. Returns the names of the measured kernels that are none of the analysis's.
    pub fn attach(&self, analysis: &Analysis) -> Vec<&str> {
        let entries = RunGroup::group(analysis.runs.iter().filter(|run| !run.is_stand_in));
        let mut alike: BTreeMap<_, Vec<&ProfiledLaunch>> = BTreeMap::new();
        for launch in &self.launches {
            alike.entry((&*launch.kernel, launch.block, &launch.process)).or_default().push(launch);
        }
        let (mut taken, mut strangers) = (vec![(Vec::new(), false); entries.len()], Vec::new());
        for ((name, ..), launches) in alike {
            let signature = signature(name);
            let fits: Vec<_> = entries.iter().map(|entry| fit(&signature, launches[0], entry)).collect();
            let best = fits.iter().max().copied().flatten();
            let chosen: Vec<_> = (0..entries.len()).filter(|&index| best.is_some() && fits[index] == best).collect();
            for &index in &chosen {
                taken[index].0.extend(&launches);
                taken[index].1 |= chosen.len() > 1;
            }
            strangers.extend(chosen.is_empty().then_some(name));
        }
        for (entry, (launches, is_shared)) in entries.iter().zip(taken) {
            let Some(profiled) = Profiled::new(launches, is_shared).map(Arc::new) else { continue };
            entry.runs.iter().for_each(|run| _ = run.profiled.set(profiled.clone()));
        }
        strangers.dedup();
        strangers
    }
}

/// Of a name that is mangled, or printed with or without its parameters.
fn signature(name: &str) -> Signature {
    let signature = match name.starts_with("_Z") {
        true => Signature::demangle(name),
        false => Signature::parse(name.strip_prefix("void ").unwrap_or(name)),
    };
    Signature { parameters: None, ..signature }
}

/// How well a launch suits a kernel: by its template arguments, then its block, then its program's name. Nothing if it
/// is of another kernel or instantiation.
fn fit(measured: &Signature, launch: &ProfiledLaunch, entry: &RunGroup) -> Option<(usize, bool, bool, bool)> {
    let run = entry.run();
    let own =
        Some(&run.kernel).filter(|kernel| *kernel.name == measured.name).map(|kernel| signature(&kernel.instance))?;
    let is_open = measured.arguments.is_empty() || run.kernel.guessed_arguments;
    let arguments = own.likeness(measured).map(|alike| alike + 1).or(is_open.then_some(0))?;
    let is_program =
        |path: &Path| path.file_stem().is_some() && path.file_stem() == Path::new(&launch.process).file_stem();
    let block = run.facts().block;
    Some((arguments, Some(block.dims) == launch.block, block.is_guess(), run.unit.ancestors().take(2).any(is_program)))
}

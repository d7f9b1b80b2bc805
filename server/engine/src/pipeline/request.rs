//! What is asked of one analysis.

use std::collections::BTreeSet;
use std::path::PathBuf;

use warplens_ir::Name;

use super::described::DescribedLaunch;
use super::variants::WORK;
use crate::progress::Progress;

pub struct Request<'a> {
    pub paths: &'a [PathBuf],
    /// Only the kernels with this name are analysed.
    pub kernel: Option<&'a str>,
    /// Reports list device functions. An editor does without, and saves the time.
    pub list_device_functions: bool,
    /// For a fix: no file that may launch a kernel is passed over, and each run keeps its IR.
    pub every_launch: bool,
    /// Someone is typing, so fewer related files are read, and a notice counts the rest.
    pub is_interactive: bool,
    /// Without one, every variant within the limits is analysed.
    pub budget: Option<Budget>,
    pub keep: Keep,
    /// What the user says of the launch, over what the code does.
    pub described: Option<&'a DescribedLaunch>,
    pub progress: &'a dyn Progress,
}

/// What stays in memory. With less than `Units`, a large project is analysed in batches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    /// Each finding as its worst variant has it, and the gaps. Runs lack most of their accesses.
    Findings,
    /// Every run's facts and findings.
    Facts,
    /// The units and cached results too, for the next analysis.
    Units,
}

/// Has an analysis return early, and leave the other variants in [`crate::Analysis::deferred`].
///
/// With a size of 1,000, a kernel of 300 variables gets three variants, and one of 5,000 gets one.
#[derive(Clone)]
pub struct Budget {
    /// For each kernel: its variants times its variables.
    pub(super) size: usize,
    /// The keys of the instantiations to start with.
    pub(super) first: BTreeSet<Name>,
}

impl Budget {
    /// What fits between two keystrokes.
    const KEYSTROKE: usize = 1_000;
    const GROWTH: usize = 8;

    /// The budget of an editor's pass over one text, counted from 0. The last pass has none.
    pub fn of_pass(pass: u32, first: BTreeSet<Name>) -> Option<Budget> {
        let size = Budget::KEYSTROKE.saturating_mul(Budget::GROWTH.saturating_pow(pass));
        (size < WORK).then_some(Budget { size, first })
    }
}

impl<'a> Request<'a> {
    pub fn new(paths: &'a [PathBuf]) -> Request<'a> {
        let (kernel, list_device_functions, every_launch, is_interactive, budget, described) = Default::default();
        let (keep, progress) = (Keep::Units, &());
        Request {
            paths,
            kernel,
            list_device_functions,
            every_launch,
            is_interactive,
            budget,
            keep,
            described,
            progress,
        }
    }
}

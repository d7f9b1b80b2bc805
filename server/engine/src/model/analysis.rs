//! The result of analysing some files: immutable, and with every span turned into a place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use warplens_base::{Finding, Rule, Severity, Span};
use warplens_gpu::{Gpu, Resources};
use warplens_ir::{Dialect, Kernel, Name, Skipped};
use warplens_warp::{KernelFacts, Launch};

use super::{Edit, Measured, Offers, Profiled, Shape, SourceMap};
use crate::project::{Config, Directives};
use crate::vfs::{Error, Site, Source};

#[derive(Default)]
pub struct Analysis {
    /// The files asked for, and the headers that they reach with something to report, by path.
    pub files: Vec<FileAnalysis>,
    /// By the place of the kernel. Some stand in other files: a kernel that is launched here and defined there.
    pub runs: Vec<Arc<Run>>,
    /// Every file that the result depends on.
    pub inputs: BTreeSet<Arc<Path>>,
    /// The units that were used, by their main file, each with that file and then its headers.
    pub units: BTreeMap<Arc<Path>, Vec<Arc<Source>>>,
    /// Every launch was asked for, and the index that finds them was finished.
    pub has_every_launch: bool,
    /// The instantiations that the request's budget left for later, by [`Run::key`].
    pub deferred: BTreeSet<Name>,
}

pub struct FileAnalysis {
    pub path: Arc<Path>,
    pub config: Arc<Config>,
    /// Absent if it could not be read.
    pub source: Option<Arc<Source>>,
    pub error: Option<Error>,
    /// By place.
    pub findings: Vec<Diagnostic>,
    pub notices: Vec<Notice>,
    pub device_functions: Vec<(Name, Site)>,
    /// For x86-64 assembly.
    pub listing: Option<Arc<warplens_x86::Listing>>,
}

impl FileAnalysis {
    pub fn functions(&self) -> &[warplens_x86::Function] {
        self.listing.as_ref().map_or(&[], |listing| &listing.functions)
    }
}

/// A finding in its place, after suppressions and settings.
#[derive(Clone)]
pub struct Diagnostic {
    pub rule: Rule,
    pub severity: Severity,
    pub site: Site,
    /// Where the rule put it, in the terms of the first run's IR.
    pub span: Span,
    pub kernel: Option<Name>,
    /// It stands in the kernel's own text or at its launch, and not in a function that others may call.
    pub is_in_kernel: bool,
    pub message: String,
    pub impact: String,
    pub suggestion: String,
    pub related: Vec<(Site, String)>,
    /// The share of the kernel's time that its cure would remove, and the same in microseconds.
    pub saves: Option<f64>,
    pub weight: f64,
    /// Each run that has it, the worst first. A finding about host code alone has none.
    pub runs: Vec<Arc<Run>>,
    /// The finding as each run after the first has it, with that run's own figures.
    pub(crate) lesser: Vec<Diagnostic>,
    /// Empty until fixes are asked for.
    pub offers: Offers,
    pub(crate) places: Arc<dyn SourceMap>,
}

/// Something that warplens could not do, which is no fault of the code's: a limit, or a comment it cannot read.
#[derive(Clone, Debug)]
pub struct Notice {
    pub site: Site,
    pub message: String,
}

/// One instantiation of a kernel under one launch, or under none.
///
/// `copy<4><<<9, 128>>>(a); copy<4><<<9, 128>>>(b); copy<8><<<9, 128>>>(a);` gives three runs. The first two are one
/// variant, and share their facts.
pub struct Run {
    /// Its program is empty unless the analysis was made for a fix.
    pub kernel: Arc<Kernel>,
    /// The front end's key of the instantiation, which stays the same across edits.
    pub key: Name,
    pub shape: Shape,
    pub launch: Option<LaunchSite>,
    /// The kernel's name in its definition.
    pub name: Site,
    pub whole: Site,
    /// The main file of the unit that the kernel was lowered in.
    pub unit: Arc<Path>,
    pub config: Arc<Config>,
    /// Its block is invalid while that of another launch is valid, so only the findings on its launch are reported.
    pub is_stand_in: bool,
    /// How many more variants the kernel has than the limit lets be analysed.
    pub omitted: usize,
    /// The findings that stand on its launch.
    pub(crate) launch_findings: Vec<Finding>,
    pub(crate) outcome: Arc<Outcome>,
    pub(crate) profiled: OnceLock<Arc<Profiled>>,
    pub(crate) places: Arc<dyn SourceMap>,
}

#[derive(Clone)]
pub struct LaunchSite {
    pub launch: Arc<Launch>,
    /// From `<<<` to `>>>`, or the name of the launching call.
    pub site: Site,
    /// The main file of the unit that it was found in.
    pub unit: Arc<Path>,
    /// A limit may have kept further launches of its host function from being followed.
    pub(crate) is_sample: bool,
    pub(crate) places: Arc<dyn SourceMap>,
}

/// What is cached of a run. It has spans and no places, so it outlives edits elsewhere.
pub(crate) struct Outcome {
    /// The hash of the IR that it was computed from, and of the instantiation's name.
    pub key: u64,
    pub facts: Arc<KernelFacts>,
    pub findings: Vec<Finding>,
    pub launch_savings: Vec<(Rule, warplens_rules::Saving)>,
    pub measured: Option<Measured>,
    /// The latest launch of it that had no finding. A keystroke elsewhere need not check that one again.
    pub sound_launch: Mutex<Weak<Launch>>,
}

/// The runs of one instantiation with one block shape, on one GPU.
pub struct RunGroup<'a> {
    /// Never empty.
    pub runs: Vec<&'a Arc<Run>>,
}

impl Analysis {
    pub fn file(&self, path: &Path) -> Option<&FileAnalysis> {
        self.files.binary_search_by(|file| (*file.path).cmp(path)).ok().map(|index| &self.files[index])
    }

    pub fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.files.iter().flat_map(|file| &file.findings)
    }

    /// The functions in assembly, which are no kernels.
    pub fn function_count(&self) -> usize {
        self.files.iter().map(|file| file.functions().len()).sum()
    }

    pub fn notices(&self) -> impl Iterator<Item = &Notice> {
        self.files.iter().flat_map(|file| &file.notices)
    }

    /// Files that could not be read, and mistakes in the settings, each once.
    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        let all = self.files.iter().flat_map(|file| file.config.errors.iter().chain(&file.error));
        all.collect::<BTreeSet<_>>().into_iter()
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Error> {
        self.files.iter().flat_map(|file| &file.config.warnings).collect::<BTreeSet<_>>().into_iter()
    }

    /// The kernels defined in a file, by place.
    pub fn groups(&self, path: &Path) -> Vec<RunGroup<'_>> {
        let first = self.runs.partition_point(|run| run.name.path().as_os_str() < path.as_os_str());
        RunGroup::group(self.runs[first..].iter().take_while(|run| run.name.is_in(path)).filter(|run| !run.is_stand_in))
    }

    /// A group's findings with its own figures, the costliest first.
    pub fn findings_of(&self, group: &RunGroup) -> Vec<&Diagnostic> {
        let is_own = |run: &Arc<Run>| group.runs.iter().any(|own| Arc::ptr_eq(own, run));
        let own = self.findings().filter_map(|finding| finding.variants().nth(finding.runs.iter().position(is_own)?));
        let mut own: Vec<_> = own.collect();
        own.sort_by(|a, b| a.costliest_first(b));
        own
    }

    /// Drops the other runs, with their findings and their figures.
    pub fn retain_runs(&mut self, keep: impl Fn(&Run) -> bool) {
        self.runs.retain(|run| keep(run));
        let narrow = |finding: &Diagnostic| {
            let is_kept = |variant: &&Diagnostic| variant.runs.first().is_some_and(|run| keep(run));
            let mut kept = finding.variants().filter(is_kept).map(Diagnostic::alone);
            let (mut worst, lesser) = (kept.next()?, kept.collect::<Vec<_>>());
            worst.runs.extend(lesser.iter().map(|variant| variant.runs[0].clone()));
            Some(Diagnostic { lesser, ..worst })
        };
        self.files.iter_mut().for_each(|file| file.findings = file.findings.iter().filter_map(narrow).collect());
    }

    /// Whether no kernel's figures have changed.
    pub fn has_same_runs(&self, other: &Analysis) -> bool {
        self.runs.iter().map(|run| Arc::as_ptr(&run.outcome)).eq(other.runs.iter().map(|run| Arc::as_ptr(&run.outcome)))
    }
}

impl<'a> RunGroup<'a> {
    /// The runs must be in the order of [`Analysis::runs`].
    pub fn group(runs: impl Iterator<Item = &'a Arc<Run>>) -> Vec<RunGroup<'a>> {
        let mut groups: Vec<RunGroup> = Vec::new();
        for run in runs {
            let mut siblings = groups.iter_mut().rev().take_while(|group| group.run().is_same_kernel(run));
            let is_alike = |other: &Run| {
                other.kernel.instance == run.kernel.instance
                    && other.facts().block.dims == run.facts().block.dims
                    && other.gpu().id == run.gpu().id
            };
            match siblings.find(|group| is_alike(group.run())) {
                Some(group) => group.runs.push(run),
                None => groups.push(RunGroup { runs: vec![run] }),
            }
        }
        groups
    }

    /// The run that stands for all: the first whose block is no guess.
    pub fn run(&self) -> &'a Run {
        self.runs.iter().find(|run| !run.facts().block.is_guess()).unwrap_or(&self.runs[0])
    }

    /// Each launch once.
    pub fn launches(&self) -> Vec<&'a Site> {
        let mut sites: Vec<_> = self.runs.iter().filter_map(|run| Some(&run.launch.as_ref()?.site)).collect();
        sites.sort_by_key(|site| site.key());
        sites.dedup_by_key(|site| site.key());
        sites
    }
}

impl Run {
    pub fn facts(&self) -> &KernelFacts {
        &self.outcome.facts
    }

    /// What the compiler reported, if one has run since the kernel last changed.
    pub fn measured(&self) -> Option<&Measured> {
        self.outcome.measured.as_ref()
    }

    /// What a profiler measured, once a [`crate::Profile`] is attached.
    pub fn profiled(&self) -> Option<&Profiled> {
        self.profiled.get().map(|profiled| &**profiled)
    }

    /// Whether a comment silences a rule at a place in it: one for that line, or for the whole kernel.
    pub fn ignores(&self, rule: Rule, site: &Site) -> bool {
        Directives::ignore_at(rule, site) || Directives::ignore_in_kernel(rule, &self.whole, &self.name)
    }

    /// A text that is worded for CUDA C++, in the terms of the kernel's language.
    pub fn in_own_words(&self, text: &str) -> String {
        warplens_rules::vocabulary::translate(self.kernel.dialect, text)
    }

    pub fn gpu(&self) -> &Gpu {
        &self.config.gpu
    }

    /// The place of a span in the kernel or in what it calls.
    pub fn locate(&self, span: Span) -> Option<Site> {
        self.places.locate(span)
    }

    /// For PTX with line information, the source line that a span came from.
    pub fn origin(&self, span: Span) -> Option<crate::model::Origin> {
        self.places.origin(span)
    }

    /// Whether both come from one definition.
    pub fn is_same_kernel(&self, other: &Run) -> bool {
        self.name.key() == other.name.key() && self.kernel.name == other.kernel.name
    }

    /// The order of [`Analysis::runs`].
    pub(crate) fn by_kernel(&self, other: &Run) -> std::cmp::Ordering {
        (self.name.key(), &self.kernel.name).cmp(&(other.name.key(), &other.kernel.name))
    }

    /// The launch gives a block that no GPU starts, so the figures are for a guessed one.
    pub(crate) fn cannot_launch(&self) -> bool {
        self.shape.known_block().is_some() && self.facts().block.is_guess()
    }

    /// It stands for other variants too, which were not analysed.
    pub(crate) fn is_sample(&self) -> bool {
        self.omitted > 0 || self.launch.as_ref().is_some_and(|launch| launch.is_sample)
    }

    /// All that was not understood.
    pub fn skipped(&self) -> impl Iterator<Item = &Skipped> {
        self.kernel.skipped.iter().chain(&self.facts().skipped)
    }

    /// What one block asks of a multiprocessor.
    pub fn resources(&self) -> Resources {
        self.facts().resources(&self.kernel)
    }
}

impl LaunchSite {
    /// The place of a span in the host code.
    pub fn locate(&self, span: Span) -> Option<Site> {
        self.places.locate(span)
    }
}

impl Notice {
    pub(crate) fn new(site: Site, message: impl Into<String>) -> Notice {
        Notice { site, message: message.into() }
    }
}

impl Diagnostic {
    /// The instantiation whose figures it gives: `copy<float, 256>`, or the kernel's name.
    pub fn instance(&self) -> Option<&str> {
        self.runs.first().map(|run| &*run.kernel.instance)
    }

    /// The fixes that may repair it in its language.
    pub fn possible_fixes(&self) -> impl Iterator<Item = warplens_fixes::FixId> {
        let is_written = |id: &warplens_fixes::FixId| match self.runs.first() {
            Some(run) if run.is_configuration() => false,
            Some(run) if matches!(run.kernel.dialect, Dialect::Wgsl | Dialect::Numba) => id.is_portable(),
            _ => true,
        };
        warplens_fixes::fixes_for(self.rule).iter().copied().filter(is_written)
    }

    /// The finding as each of its runs has it, in the order of `runs`.
    pub fn variants(&self) -> impl Iterator<Item = &Diagnostic> {
        std::iter::once(self).chain(&self.lesser)
    }

    /// The finding of its first run, without the others.
    pub fn alone(&self) -> Diagnostic {
        Diagnostic { runs: self.runs.iter().take(1).cloned().collect(), lesser: Vec::new(), ..self.clone() }
    }

    /// The message with its impact and suggestion, for formats that have one field for all three.
    pub fn full_message(&self) -> String {
        let impact = if self.impact.is_empty() { String::new() } else { format!(" ({})", self.impact) };
        let help = if self.suggestion.is_empty() { String::new() } else { format!("\nhelp: {}", self.suggestion) };
        format!("{}{impact}{help}", self.message)
    }

    /// Adds the comment that silences this finding, on a line of its own above it.
    pub fn ignoring_edit(&self) -> Edit {
        let is_in_head = |run: &Arc<Run>| {
            self.site.is_in(run.name.path()) && (run.whole.line()..=run.name.line()).contains(&self.site.line())
        };
        let directive = if self.runs.iter().any(is_in_head) { "ignore-line" } else { "ignore" };
        self.places.commenting_edit(&self.site, &format!("warplens: {directive}[{}]", self.rule.name()))
    }
}

//! What the fixes may see of the source, and the way from their edits back to files.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use warplens_base::{Anchor, Span};

use warplens_fixes::{Item, Syntax, View};
use warplens_ir::Program;
use warplens_warp::Launch;

use super::unseen_launches::{self, LaunchSearch};
use crate::db::{Engine, Loaded};
use crate::frontend::Rewritable;
use crate::model::{Analysis, Edit, Run};
use crate::vfs::{Site, Source};

/// What shows that a file is also built with HIP.
const HIP_SIGNS: [&str; 4] = ["hip/hip_", "__HIP", "USE_ROCM", "hipLaunchKernel"];

pub(super) struct Surroundings<'a> {
    engine: &'a Engine,
    /// Of this build, and then of the one that has the finding.
    analyses: &'a [&'a Analysis],
    /// Never empty.
    runs: &'a [&'a Run],
    /// The kernel's unit first, then those of its launches.
    units: Vec<Loaded>,
    sight: OnceCell<LaunchSearch>,
}

impl<'a> Surroundings<'a> {
    pub fn new(
        engine: &'a Engine,
        analyses: &'a [&'a Analysis],
        runs: &'a [&'a Run],
    ) -> Result<Surroundings<'a>, String> {
        runs.first().ok_or("the kernel has changed")?;
        let mut units: Vec<Loaded> = Vec::new();
        for path in
            runs.iter().flat_map(|run| [&run.unit].into_iter().chain(run.launch.as_ref().map(|site| &site.unit)))
        {
            if units.iter().all(|known| known.path != *path) {
                units.push(engine.load(path, false, true).map_err(|error| error.to_string())?);
            }
        }
        let view = Surroundings { engine, analyses, runs, units, sight: OnceCell::new() };
        let is_source = view.syntax().is_some() || view.program_of(runs[0].kernel.span.anchor).is_some();
        if is_source { Ok(view) } else { Err("compiled code cannot be rewritten".into()) }
    }

    /// Each program that holds an item, with its unit.
    fn programs_of(&self, anchor: Anchor) -> impl Iterator<Item = (&Loaded, &dyn Rewritable)> {
        self.units.iter().filter_map(move |loaded| Some((loaded, loaded.unit.lowered.rewritable(anchor)?)))
    }

    fn program_of(&self, anchor: Anchor) -> Option<&dyn Rewritable> {
        self.programs_of(anchor).next().map(|(_, program)| program)
    }

    /// The kernel's program, and those that launch it.
    fn programs(&self) -> Vec<&dyn Rewritable> {
        let launches = self.runs.iter().filter_map(|run| Some(run.launch.as_ref()?.launch.span.anchor));
        let anchors: BTreeSet<_> = launches.chain([self.runs[0].kernel.span.anchor]).collect();
        let own = |loaded: &'_ Loaded, anchor| loaded.unit.lowered.rewritable(anchor).is_some();
        let held = |loaded: &Loaded| anchors.iter().copied().find(|&anchor| own(loaded, anchor));
        self.units.iter().filter_map(|loaded| loaded.unit.lowered.rewritable(held(loaded)?)).collect()
    }

    pub fn place(&self, edits: &[warplens_fixes::Edit]) -> Result<Vec<Edit>, String> {
        let mut placed: Vec<Edit> = edits.iter().map(|edit| self.place_one(edit)).collect::<Result<_, _>>()?;
        placed.sort_by(|a, b| a.site.key().cmp(&b.site.key()));
        placed.dedup_by(|a, b| a.site.key() == b.site.key() && a.text == b.text);
        let overlaps = placed
            .windows(2)
            .any(|two| two[0].site.is_in(two[1].site.path()) && two[0].site.range.end > two[1].site.range.start);
        if overlaps { Err("two of its edits would overlap".into()) } else { Ok(placed) }
    }

    fn place_one(&self, edit: &warplens_fixes::Edit) -> Result<Edit, String> {
        const NO_FILE: &str = "the code is not in a file that can be edited";
        if self.syntax().is_some() {
            return Ok(trimmed(self.runs[0].name.source.clone(), edit.range.clone(), &edit.text));
        }
        let (loaded, program) = self.programs_of(edit.anchor).next().ok_or(NO_FILE)?;
        let file = loaded.unit.places.locate(Span::new(edit.anchor, 0, 0)).ok_or(NO_FILE)?.source;
        let in_file = program.edit_in_file(edit.anchor, edit.range.clone(), &edit.text);
        let (range, text) = in_file.ok_or("the code is not in one piece of a Python string")?;
        Ok(trimmed(file, range, &text))
    }

    /// The files that use the kernel and were not analysed. Nothing if no fix asked for every launch.
    pub fn unread(&self) -> Option<Vec<PathBuf>> {
        self.sight.get().map(|sight| sight.unread.clone())
    }
}

/// An edit without the whole lines at its ends that it leaves as they are, so that marks and cursors there stay.
fn trimmed(source: Arc<Source>, mut range: std::ops::Range<usize>, mut text: &str) -> Edit {
    let old = &source.text[range.clone()];
    let same_start: usize = old
        .split_inclusive('\n')
        .zip(text.split_inclusive('\n'))
        .take_while(|(a, b)| a == b && a.ends_with('\n'))
        .map(|(line, _)| line.len())
        .sum();
    (range.start, text) = (range.start + same_start, &text[same_start..]);
    if let Some(kept) = text.strip_suffix(&source.text[range.clone()]) {
        (range.end, text) = (range.start, kept);
    } else if let Some(kept) = text.strip_prefix(&source.text[range.clone()]) {
        (range.start, text) = (range.end, kept);
    }
    Edit { site: Site::new(source, range), text: text.to_owned() }
}

impl View for Surroundings<'_> {
    fn item(&self, anchor: Anchor) -> Option<Item> {
        self.program_of(anchor)?.item(anchor)
    }

    fn declares(&self, name: &str) -> bool {
        self.programs().iter().any(|program| program.declares(name))
    }

    fn cplusplus(&self) -> Option<u32> {
        self.units.iter().filter_map(|loaded| self.engine.config(&loaded.path).cplusplus()).min()
    }

    fn files(&self) -> Vec<Arc<str>> {
        self.programs().iter().flat_map(|program| program.texts()).collect()
    }

    fn host(&self, launch: &Launch) -> Option<Arc<Program>> {
        // A launch in a header stands in several units, and one in a function that others call in several programs.
        let site =
            self.runs.iter().filter_map(|run| run.launch.as_ref()).find(|site| std::ptr::eq(&*site.launch, launch));
        let loaded = site.and_then(|site| self.units.iter().find(|loaded| loaded.path == site.unit));
        let anchor = launch.whole.anchor;
        let own = loaded.and_then(|loaded| loaded.unit.lowered.rewritable(anchor));
        let holds =
            |program: &Program, span: Span| program.functions.iter().any(|function| function.body.span.contains(span));
        let mut programs = own.or_else(|| self.program_of(anchor))?.host_programs();
        programs.retain(|program| holds(program, launch.whole));
        let outermost = launch.calls.first().copied().unwrap_or(launch.whole);
        let starts_it = |program: &&Arc<Program>| program.function(program.entry).body.span.contains(outermost);
        programs.iter().find(starts_it).or(programs.first()).cloned()
    }

    fn is_shared(&self, launch: &Launch) -> bool {
        let (run, runs) = (self.runs[0], &self.analyses[0].runs);
        let calls = || {
            self.units.iter().flat_map(|loaded| &loaded.unit.launches).filter(|call| call.launch.span == launch.span)
        };
        let is_here = |other: &Run| other.launch.as_ref().is_some_and(|site| site.launch.span == launch.span);
        let namesakes = || runs.iter().filter(|other| !other.is_same_kernel(run));
        // Where a template's argument is a guess, so is the overload that it picks.
        calls().any(|call| calls().any(|other| other.kernel.identity != call.kernel.identity))
            || namesakes().any(|other| is_here(other) || other.unit == run.unit && calls().any(|call| call.guessed))
    }

    fn unseen_launches(&self) -> Result<Option<String>, String> {
        self.sight.get_or_init(|| unseen_launches::look(self.engine, self.analyses, self.runs[0])).verdict.clone()
    }

    fn syntax(&self) -> Option<&dyn Syntax> {
        self.units[0].unit.lowered.syntax(self.runs[0].kernel.name_span)
    }

    fn is_hip(&self) -> bool {
        let mut files = self.units.iter().flat_map(|loaded| &loaded.unit.inputs);
        files.any(|file| {
            file.path.extension().is_some_and(|ending| ending == "hip")
                || HIP_SIGNS.iter().any(|sign| file.text.contains(sign))
        })
    }
}

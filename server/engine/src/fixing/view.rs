//! What the fixes may see of the source, and the way from their edits back to files.

use std::sync::Arc;

use warplens_base::{Anchor, Span};
use warplens_cuda::python::Embedded;
use warplens_cuda::{self as cuda, TokenKind};
use warplens_fixes::{Item, View};
use warplens_ir::Program;
use warplens_warp::Launch;

use crate::slot::Loaded;
use crate::text::{Site, Source};
use crate::{Analysis, Edit, Engine, Run, paths};

/// Runtime calls that take a kernel and do not launch it.
const QUERIES: [&str; 6] = ["cudaFunc", "cudaOccupancy", "cudaGetFunc", "hipFunc", "hipOccupancy", "decltype"];

pub(super) struct Surroundings<'a> {
    engine: &'a Engine,
    analysis: &'a Analysis,
    run: &'a Run,
    /// The kernel's unit first, then those of its launches.
    units: Vec<Loaded>,
}

impl<'a> Surroundings<'a> {
    pub fn new(engine: &'a Engine, analysis: &'a Analysis, runs: &[&'a Run]) -> Result<Surroundings<'a>, String> {
        let run = *runs.first().ok_or("the kernel has changed")?;
        let mut units: Vec<Loaded> = Vec::new();
        for path in
            runs.iter().flat_map(|run| [&run.unit].into_iter().chain(run.launch.as_ref().map(|site| &site.unit)))
        {
            if units.iter().all(|known| known.path != *path) {
                units.push(engine.load(path, false).map_err(|error| error.to_string())?);
            }
        }
        let view = Surroundings { engine, analysis, run, units };
        view.own_unit().ok_or("only CUDA and HIP source can be rewritten")?;
        Ok(view)
    }

    fn unit_of(&self, anchor: Anchor) -> Option<(&Loaded, &cuda::Unit, Option<&Embedded>)> {
        self.units.iter().find_map(|loaded| {
            let (unit, embedded) = loaded.unit.front.cuda_unit(Span::new(anchor, 0, 0))?;
            unit.locate(anchor).map(|_| (loaded, unit, embedded))
        })
    }

    fn own_unit(&self) -> Option<&cuda::Unit> {
        self.unit_of(self.run.kernel.span.anchor).map(|(_, unit, _)| unit)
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
        let (loaded, _, embedded) = self.unit_of(edit.anchor).ok_or("the code is not in a file that can be edited")?;
        let file = loaded
            .unit
            .places
            .locate(Span::new(edit.anchor, 0, 0))
            .ok_or("the code is not in a file that can be edited")?
            .source;
        let (range, text) = match embedded {
            Some(embedded) => embedded
                .edit(edit.range.clone(), &edit.text)
                .ok_or("the code is not in one piece of a Python string")?,
            None => (edit.range.clone(), edit.text.clone()),
        };
        Ok(trimmed(file, range, &text))
    }

    /// The first place in a file that names the kernel, other than its declarations and the launches that were found.
    fn stray_mention(&self, source: &Arc<Source>) -> Option<Site> {
        let (name, text) = (&*self.run.kernel.name, &*source.text);
        let tokens: Vec<_> = cuda::tokens(text.contains(name).then_some(text)?)
            .filter(|token| token.kind != TokenKind::Comment)
            .collect();
        let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.range()]);
        let launches: Vec<_> = self.analysis.runs.iter().filter_map(|run| run.launch.as_ref()).collect();
        let is_explained = |at: usize| {
            let statement = || (0..at).rev().map(word).take_while(|word| !matches!(*word, ";" | "{" | "}"));
            let is_found = |site: Option<Site>| site.is_some_and(|site| site.touches(&source.path, tokens[at].start));
            let is_called = matches!(word(at + 1), "<<" | "(")
                || word(at + 1) == "<"
                    && (at..tokens.len()).map(word).take_while(|word| *word != ";").any(|word| word == "<<");
            // Its address may reach a launch that was found, through a pointer.
            let is_passed_on = !is_called
                && launches
                    .iter()
                    .any(|site| site.locate(site.launch.name).is_some_and(|spelled| !spelled.text().contains(name)));
            let is_declared = word(at + 1) != "<<" && statement().any(|word| matches!(word, "void" | "__global__"));
            is_declared
                || is_passed_on
                || statement().any(|word| QUERIES.iter().any(|query| word.starts_with(query)))
                || launches.iter().any(|site| is_found(site.locate(site.launch.name)))
        };
        let stray = (0..tokens.len()).find(|&at| word(at) == name && !is_explained(at))?;
        Some(Site::new(source.clone(), tokens[stray].range()))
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
        let (_, unit, _) = self.unit_of(anchor)?;
        let (source, start) = unit.locate(anchor)?;
        Some(Item { text: source.text().clone(), start, macro_uses: unit.macro_uses(anchor) })
    }

    fn declares(&self, name: &str) -> bool {
        self.units
            .iter()
            .filter_map(|loaded| loaded.unit.front.cuda_unit(self.run.kernel.span))
            .any(|(unit, _)| unit.declares(name))
    }

    fn files(&self) -> Vec<Arc<str>> {
        let units = self.units.iter().filter_map(|loaded| loaded.unit.front.cuda_unit(self.run.kernel.span));
        units.flat_map(|(unit, _)| unit.files()).map(|file| file.text().clone()).collect()
    }

    fn host(&self, launch: &Launch) -> Option<Arc<Program>> {
        let (_, unit, _) = self.unit_of(launch.whole.anchor)?;
        let holds =
            |program: &Arc<Program>| program.functions.iter().any(|function| function.body.span.contains(launch.whole));
        unit.host_entries().iter().filter_map(|entry| unit.program(entry)).find(holds)
    }

    fn unexplained_use(&self) -> Option<String> {
        if !self.analysis.has_every_launch {
            return Some("a file that is not indexed yet, or a variant that was left out".into());
        }
        let is_cpp = |path: &std::path::Path| !matches!(paths::Language::of(path), Some(paths::Language::Python));
        let sources =
            self.analysis.inputs.iter().filter(|path| is_cpp(path)).filter_map(|path| self.engine.source(path).ok());
        let site = sources.into_iter().find_map(|source| self.stray_mention(&source))?;
        Some(format!("{}:{}", paths::display(site.path()), site.line()))
    }
}

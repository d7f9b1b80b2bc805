//! Proves a fix again in each other build of the project: other compile commands, and other arms of `#if`.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};

use warplens_fixes::{Gain, Subject, candidates};

use super::conditionals;
use super::verify;
use super::view::Surroundings;
use crate::db::{Engine, Macros};
use crate::model::{Analysis, Edit, Fix, Run};
use crate::threads;

/// The settings of macros that are analysed for one fix. It assumes that it holds under the rest.
const MOST_SWITCHES: usize = 256;

pub(super) struct Builds<'a> {
    engine: &'a Engine,
    before: &'a Analysis,
    subject: &'a Subject<'a>,
    run: &'a Run,
    others: OnceCell<Others>,
}

#[derive(Default)]
struct Others {
    /// Only those in which the kernel or a launch of it differs.
    builds: Vec<Other>,
    untried: Vec<String>,
}

struct Other {
    engine: Engine,
    before: Analysis,
    origin: Origin,
}

enum Origin {
    /// The project has this build, or provides for it. Its time does not count where a size is the 1 of a bare `-D`.
    Named { build: String, is_timed: bool },
    /// A macro that a build may give any value has another than its default. An odd one tests no layout in memory.
    Trial { name: String, is_odd: bool },
}

impl<'a> Builds<'a> {
    pub fn new(engine: &'a Engine, before: &'a Analysis, subject: &'a Subject<'a>, run: &'a Run) -> Builds<'a> {
        Builds { engine, before, subject, run, others: OnceCell::new() }
    }

    /// Adds what the fix assumes in other builds, or says in which of them it would be wrong.
    pub fn check(&self, fix: &mut Fix, gain: Gain) -> Result<(), String> {
        let others = self.others.get_or_init(|| self.find());
        for other in &others.builds {
            if matches!((&other.origin, gain), (Origin::Trial { is_odd: true, .. }, Gain::Shared)) {
                continue;
            }
            let assumes = match (self.check_in(other, fix, gain), &other.origin) {
                (Ok(assumes), _) => assumes,
                (Err(reason), Origin::Named { build, .. }) => return Err(format!("in {build}, {reason}")),
                (Err(_), Origin::Trial { name, .. }) => vec![format!("no build gives `{name}` another value")],
            };
            let new: Vec<String> = assumes.into_iter().filter(|own| !fix.assumes.contains(own)).collect();
            fix.assumes.extend(new);
        }
        if let Some(name) = others.untried.first() {
            fix.assumes
                .push(format!("it also holds in builds that set `{name}` and other macros, which are too many to try"));
        }
        Ok(())
    }

    fn find(&self) -> Others {
        let files: Vec<_> = self.before.inputs.iter().filter_map(|path| self.engine.source(path).ok()).collect();
        let choices = conditionals::choices(&files, &self.run.kernel.name, &self.run.config.define);
        let numbers: Vec<String> = choices.open.iter().map(|own| own.0.clone()).collect();
        let switches = choices.switches.into_iter().map(|macros| {
            let is_timed = !macros.iter().any(|(name, value)| numbers.contains(name) && value.as_deref() == Some("1"));
            (Origin::Named { build: describe(&macros), is_timed }, macros)
        });
        let trials = choices.open.into_iter().flat_map(|(name, body)| {
            other_values(body.as_deref()).into_iter().map(move |(value, is_odd)| {
                (Origin::Trial { name: name.clone(), is_odd }, Macros::from([(name.clone(), Some(value))]))
            })
        });
        let mut switches: Vec<(Origin, Macros)> = trials.chain(switches).collect();
        let untried = switches.split_off(MOST_SWITCHES.min(switches.len()));
        let mut others = Others::default();
        others.untried.extend(untried.into_iter().flat_map(|(_, macros)| macros.into_keys()));

        let commands =
            self.engine.projects.other_builds(self.before.units.keys().map(|path| &**path), &self.engine.files);
        let commands = commands
            .iter()
            .map(|build| (Origin::Named { build: build.to_string(), is_timed: true }, self.engine.in_build(build)));
        let switches = switches.into_iter().map(|(origin, macros)| (origin, self.engine.with_macros(macros)));
        let (origins, engines): (Vec<Origin>, Vec<Engine>) = commands.chain(switches).unzip();
        let (run, usual) = (self.run, fingerprint(self.before));
        let analysed = threads::map(true, &engines, |engine| {
            let before = engine.analyze_kernel(run);
            let found = Some((fingerprint(&before), before)).filter(|(own, _)| *own != usual);
            // Most builds turn out to be the same, and their units need not stay in memory together.
            engine.keep_units(|_| found.is_some());
            found
        });
        let mut seen = HashSet::new();
        for ((origin, engine), (own, before)) in
            origins.into_iter().zip(engines).zip(analysed).filter_map(|(build, found)| Some((build, found?)))
        {
            // A value that the program cannot be built or run with is no build of it.
            let is_viable =
                matches!(origin, Origin::Named { .. }) || verify::require_no_new_error(self.before, &before).is_ok();
            if is_viable && seen.insert(own) {
                others.builds.push(Other { engine, before, origin });
            }
        }
        others
    }

    /// What the fix assumes in one build.
    fn check_in(&self, other: &Other, fix: &Fix, gain: Gain) -> Result<Vec<String>, String> {
        const DIFFERS: &str = "the fix would need other code";
        super::require_every_variant(&other.before)?;
        let runs: Vec<&Run> =
            other.before.runs.iter().map(|run| &**run).filter(|run| run.is_same_kernel(self.run)).collect();
        let is_edited = |run: &Run| {
            let whole = run.launch.as_ref().and_then(|site| site.locate(site.launch.whole));
            let changes_launches = fix.edits.iter().any(|edit| !self.is_in_kernel(edit));
            let is_ours = |whole: crate::vfs::Site| {
                let ours = self.before.runs.iter().filter(|own| own.is_same_kernel(self.run));
                ours.filter_map(|own| own.launch.as_ref())
                    .any(|own| whole.touches(own.site.path(), own.site.range.start))
            };
            changes_launches && whole.is_some_and(is_ours)
        };
        if other.before.runs.iter().any(|run| !run.is_same_kernel(self.run) && is_edited(run)) {
            return Err("a launch that must change starts another kernel".into());
        }
        let is_launched = |runs: &[warplens_fixes::Run]| runs.iter().any(|run| run.launch.is_some());
        let subject_runs: Vec<_> = runs.iter().map(|run| super::as_subject(run)).collect();
        if runs.is_empty() || is_launched(&self.subject.runs) && !is_launched(&subject_runs) {
            return Ok(Vec::new());
        }
        let analyses = [&other.before, self.before];
        let view = Surroundings::new(&other.engine, &analyses, &runs)?;
        let (span, original) = (self.subject.span, Some(self.subject));
        let subject = Subject { span, runs: subject_runs, original, gpu: runs[0].gpu(), view: &view };
        // A launch that this build leaves out needs no edit here.
        let is_same = |edits: Vec<Edit>| {
            let is_among = |edit: &Edit, all: &[Edit]| {
                all.iter().any(|own| (own.site.key(), &own.text) == (edit.site.key(), &edit.text))
            };
            edits.iter().all(|edit| is_among(edit, &fix.edits))
                && fix.edits.iter().all(|edit| {
                    is_among(edit, &edits)
                        || !self.is_in_kernel(edit) && !runs.iter().any(|run| is_at_launch(edit, run))
                })
        };
        let mut found = candidates(fix.id, &subject)?.into_iter();
        let same = found.find(|candidate| view.place(&candidate.edits).is_ok_and(is_same)).ok_or(DIFFERS)?;

        let editor = other.engine.fork();
        fix.applied().into_iter().for_each(|source| editor.set_source(source));
        let gain = if matches!(other.origin, Origin::Named { is_timed: false, .. }) { Gain::Defect } else { gain };
        let premise =
            verify::require_no_harm(&other.before, &editor.analyze_kernel(self.run), (fix.id, gain), self.run)?;
        Ok(same.assumes.into_iter().chain(premise).collect())
    }

    fn is_in_kernel(&self, edit: &Edit) -> bool {
        let functions =
            self.run.kernel.program.functions.iter().filter_map(|function| self.run.locate(function.body.span));
        functions.chain([self.run.whole.clone()]).any(|site| site.touches(edit.site.path(), edit.site.range.start))
    }
}

fn is_at_launch(edit: &Edit, run: &Run) -> bool {
    let whole = run.launch.as_ref().and_then(|site| site.locate(site.launch.whole));
    whole.is_some_and(|whole| whole.touches(edit.site.path(), edit.site.range.start))
}

fn describe(macros: &Macros) -> String {
    let flag = |(name, value): (&String, &Option<String>)| match value.as_deref() {
        None => format!("`-U{name}`"),
        Some("1") => format!("`-D{name}`"),
        Some(value) => format!("`-D{name}={value}`"),
    };
    format!("a build with {}", macros.iter().map(flag).collect::<Vec<_>>().join(" "))
}

/// Values that stand for all those that a build could give in place of a default, and whether each is an odd one.
fn other_values(default: Option<&str>) -> Vec<(String, bool)> {
    let Some(default) = default else {
        return [2, 8, 32, 31, 512].map(|value| (value.to_string(), value % 2 == 1)).into();
    };
    let last = default.rsplit(' ').next().unwrap_or_default();
    let types: &[&str] = match last {
        "float" | "half" | "__half" => &["double"],
        "double" => &["float"],
        "int" | "short" | "char" | "unsigned" => &["long long", "unsigned"],
        "long" | "size_t" => &["int"],
        // A string, a fraction, or a macro with parameters chooses no shape.
        _ if default.contains(['"', '.', ',', ';', '{']) => &[],
        _ => {
            return [("*2", false), ("/2", false), ("-1", true)]
                .map(|(by, is_odd)| (format!("(({default}){by})"), is_odd))
                .into();
        }
    };
    types.iter().map(|name| (name.to_string(), false)).collect()
}

/// Equal for two builds that a fix cannot tell apart.
fn fingerprint(analysis: &Analysis) -> u64 {
    let of_run = |run: &std::sync::Arc<Run>| {
        let launch = run
            .launch
            .as_ref()
            .map(|site| (site.site.path().to_owned(), site.site.range.start, site.launch.calls.len()));
        let gpu = (run.gpu().warp_size(), run.gpu().arch.max_shared_per_block_default, run.gpu().words().warp);
        hash((&run.kernel, &run.shape, launch, gpu))
    };
    hash(analysis.runs.iter().map(of_run).collect::<Vec<_>>())
}

fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

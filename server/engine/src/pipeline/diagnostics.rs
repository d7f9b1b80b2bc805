//! Puts each run's findings in their places, once for each cause, and sorts them into files.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use warplens_base::{Finding, Rule, Severity};
use warplens_warp::Launch;

use super::Keep;
use super::reported_files::ReportedFiles;
use super::schedule::Runs;
use super::{Request, Units, analyze};
use crate::db::{Engine, Loaded};
use crate::model::{Analysis, Diagnostic, Notice, Offers, Run, SourceMap};
use crate::project::Directives;
use crate::vfs::paths::{self, is_header};
use crate::vfs::{Site, Source};

pub(super) fn gather(engine: &Engine, units: &Units, all: Runs, request: &Request) -> Analysis {
    let Runs { mut runs, notices, deferred } = all;
    put_in_order(&mut runs);
    let runs: Vec<Arc<Run>> = runs.into_iter().map(Arc::from).collect();
    let mut files = ReportedFiles::new(engine, units);
    let of_kernel = |runs| match request.keep {
        Keep::Findings => merge_places(of_one_kernel(runs)).map(|worst| worst.alone()).collect(),
        Keep::Facts | Keep::Units => of_one_kernel(runs),
    };
    let mut findings: Vec<_> = runs.chunk_by(|a, b| a.is_same_kernel(b)).flat_map(of_kernel).collect();
    files.reach_errors(units, &findings);
    let bound = runs.iter().filter_map(|run| Some(Arc::as_ptr(&run.launch.as_ref()?.launch))).collect();
    for (unit, loaded) in units.all[..units.asked].iter().enumerate() {
        if request.kernel.is_none() {
            findings.extend(of_host_code(loaded, &bound));
        }
        // The macros that were guessed for a fragment are not used where its includer gives them.
        let is_guessed = !loaded.unit.inferred.define.is_empty();
        let noted = if is_guessed { units.fragments.home(unit, &units.all) } else { loaded };
        noted.unit.notices.iter().cloned().for_each(|notice| files.add_notice(notice));
        let is_analysed = |notice: &Notice| runs.binary_search_by(|run| run.name.key().cmp(&notice.site.key())).is_ok();
        loaded
            .unit
            .unanalysed
            .iter()
            .filter(|own| !is_analysed(own))
            .for_each(|notice| files.add_notice(notice.clone()));
        if let Some((error, file)) = loaded.unit.error.as_ref().zip(files.entry(&loaded.unit.inputs[0])) {
            file.error = Some(error.clone());
        }
        mistakes_in_comments(&loaded.unit.inputs[0]).into_iter().for_each(|notice| files.add_notice(notice));
    }
    notices
        .into_iter()
        .chain(runs.iter().flat_map(|run| limits_passed(run)))
        .chain(
            runs.chunk_by(|a, b| a.is_same_kernel(b))
                .filter_map(|runs| variants_left_out(runs, units, !deferred.is_empty())),
        )
        .chain(launches_out_of_sight(&runs))
        .for_each(|notice| files.add_notice(notice));
    merge_places(findings).for_each(|finding| files.add_finding(finding));
    for run in runs.chunk_by(|a, b| a.name.is_in(b.name.path())) {
        if let Some(file) = files.entry(&run[0].name.source) {
            file.config = file.config.clone().counted_as(&run[0].config);
        }
    }
    if request.list_device_functions {
        files.list_device_functions();
    }
    let inputs = units.all.iter().flat_map(|loaded| &loaded.unit.inputs).map(|input| input.path.clone());
    Analysis {
        files: files.finish(),
        deferred,
        has_every_launch: units.has_every_launch && !runs.iter().any(|run| run.is_sample()),
        runs,
        inputs: inputs.chain(units.wanted.iter().cloned()).collect(),
        units: units.all.iter().map(|loaded| (loaded.path.clone(), loaded.unit.inputs.clone())).collect(),
    }
}

/// Sorts the runs by kernel, and marks those whose block is invalid where another's is valid.
fn put_in_order(runs: &mut [Box<Run>]) {
    let has_choice = |runs: &&mut [Box<Run>]| runs.len() > 1 && !runs.iter().all(|run| run.cannot_launch());
    runs.sort_by(|a, b| a.by_kernel(b));
    for kernel in runs.chunk_by_mut(|a, b| a.is_same_kernel(b)).filter(has_choice) {
        kernel.iter_mut().for_each(|run| run.is_stand_in = run.cannot_launch());
    }
}

/// A launch of a kernel that is defined nowhere in sight can still be wrong in itself.
fn of_host_code(loaded: &Loaded, bound: &FxHashSet<*const Launch>) -> Vec<Diagnostic> {
    let loose = loaded.unit.launches.iter().filter(|call| !call.guessed && !bound.contains(&Arc::as_ptr(&call.launch)));
    let findings = loose
        .flat_map(|call| analyze::launch(&call.launch, None, &loaded.config.gpu))
        .chain(loaded.unit.findings.iter().cloned());
    by_cause(
        findings.filter_map(|finding| Some((finding.cause, place(&finding, &loaded.unit.places, None)?))).collect(),
    )
}

/// The first finding of each cause that is not ignored stands for them all. Where a rule on performance names no
/// causes, a line is one, and its costliest finding stands for it.
fn by_cause(mut placed: Vec<(Option<u32>, Diagnostic)>) -> Vec<Diagnostic> {
    let mut found: Vec<(Option<u32>, Diagnostic)> = Vec::new();
    placed.sort_by(|(_, a), (_, b)| a.site.key().cmp(&b.site.key()));
    for (cause, placed) in placed.into_iter().filter(|(_, placed)| !is_ignored(placed)) {
        match found.iter_mut().find(|(known, first)| cause.is_some() && (*known, first.rule) == (cause, placed.rule)) {
            Some((_, first)) => first.absorb(placed),
            None => found.push((cause, placed)),
        }
    }
    let line = |(cause, own): &(Option<u32>, Diagnostic)| {
        (cause.is_none() && own.saves.is_some()).then(|| (own.rule, own.site.source.path.clone(), own.site.line()))
    };
    found.sort_by_key(|(_, finding)| finding.rule);
    found.dedup_by(|later, first| {
        let is_same = later.1.rule == first.1.rule && line(later).is_some_and(|own| Some(own) == line(first));
        if is_same && later.1.weight > first.1.weight {
            std::mem::swap(later, first);
        }
        is_same
    });
    found.into_iter().map(|(_, finding)| finding).collect()
}

fn of_one_kernel(runs: &[Arc<Run>]) -> Vec<Diagnostic> {
    if let [only] = runs {
        return of_one_run(only);
    }
    let mut each: Vec<_> = runs.iter().map(of_one_run).collect();
    // Run-time conditions choose among these shapes, and may never choose one that has poor occupancy.
    let is_speculative = |run: &Run| run.launch.as_ref().is_some_and(|site| site.launch.speculative);
    keep_if_in_all(runs, &mut each, |found| found.rule == Rule::LowOccupancy, is_speculative);
    let may_not_occur = |run: &Run| run.launch.as_ref().is_some_and(|site| site.launch.may_not_occur);
    keep_if_in_all(runs, &mut each, |found| found.severity == Severity::Error, may_not_occur);
    // One variant that needs a barrier is reason enough for it.
    keep_if_in_all(runs, &mut each, |found| found.rule == Rule::RedundantBarrier, |_| true);
    each.into_iter().flatten().filter(|found| found.rule != Rule::RedundantBarrier || runs[0].omitted == 0).collect()
}

/// Among some of the runs, drops some findings unless they all have them.
fn keep_if_in_all(
    runs: &[Arc<Run>],
    each: &mut [Vec<Diagnostic>],
    needs_all: fn(&Diagnostic) -> bool,
    is_among: impl Fn(&Run) -> bool,
) {
    let is_among = |run: &Run| !run.is_stand_in && is_among(run);
    let key = |found: &Diagnostic| (found.rule, found.site.source.path.clone(), found.site.range.clone());
    let among = runs.iter().zip(&*each).filter(|(run, _)| is_among(run));
    let keys = among.map(|(_, all)| all.iter().filter(|found| needs_all(found)).map(key).collect::<FxHashSet<_>>());
    let Some(shared) = keys.reduce(|a, b| &a & &b) else { return };
    for (_, own) in runs.iter().zip(each).filter(|(run, _)| is_among(run)) {
        own.retain(|found| !needs_all(found) || shared.contains(&key(found)));
    }
}

fn of_one_run(run: &Arc<Run>) -> Vec<Diagnostic> {
    let own = run
        .outcome
        .findings
        .iter()
        .filter(|finding| !run.is_stand_in && run.places.suits(finding.rule, run.kernel.name_span));
    let placed = own.filter_map(|finding| Some((finding.cause, place(finding, &run.places, Some(run))?)));
    let mut found = by_cause(placed.collect());
    trace_to_source(&mut found, run);
    if let Some(launch) = &run.launch {
        // A launch that stands in the kernel's own text adds nothing.
        let is_apart = !run.whole.touches(launch.site.path(), launch.site.range.start);
        for finding in found.iter_mut().filter(|finding| is_apart && depends_on_launch(finding.rule)) {
            if !finding.related.iter().any(|(site, _)| site.key() == launch.site.key()) {
                finding.related.push((launch.site.clone(), describe_launch(run)));
            }
        }
        let placed = run.launch_findings.iter().filter_map(|finding| place(finding, &launch.places, Some(run)));
        found.extend(
            placed.filter(|placed| !is_ignored(placed)).map(|placed| Diagnostic { is_in_kernel: true, ..placed }),
        );
    }
    found
}

/// Names the source line of each finding in compiled code. The copies that unrolling made of one access give one.
fn trace_to_source(findings: &mut Vec<Diagnostic>, run: &Run) {
    let mut seen = FxHashSet::default();
    findings.retain_mut(|finding| {
        let Some(origin) = finding.places.origin(finding.span) else { return true };
        let (place, access) = (origin.to_string(), run.facts().accesses.iter().find(|own| own.span == finding.span));
        let counts =
            access.map(|own| (&own.array, own.kind, own.cost.as_ref().ok().map(|cost| cost.per_request.to_bits())));
        finding.message += &format!(", at {place}");
        finding.related.extend(origin.site.map(|site| (site, "compiled from here".into())));
        seen.insert((place, finding.rule, counts))
    });
}

fn depends_on_launch(rule: Rule) -> bool {
    !matches!(
        rule,
        Rule::DoublePrecision
            | Rule::LocalMemoryArray
            | Rule::UnusedSharedMemory
            | Rule::MissingRestrict
            | Rule::RegisterSpill
    )
}

fn describe_launch(run: &Run) -> String {
    let (kernel, block) = (&run.kernel, run.facts().block);
    let instance = if kernel.instance == kernel.name { String::new() } else { format!(" as `{}`", kernel.instance) };
    let guess = if block.is_guess() { " (a guess)" } else { "" };
    format!("launched here{instance} with {} threads{guess}", crate::model::dimensions(block.dims))
}

fn place(finding: &Finding, places: &Arc<dyn SourceMap>, run: Option<&Arc<Run>>) -> Option<Diagnostic> {
    let site = places.locate(finding.span)?;
    // A launch's finding may point into a kernel of another unit.
    let locate = |span| places.locate(span).or_else(|| run?.locate(span));
    let is_inside = |whole: &Site| whole.touches(site.path(), site.range.start);
    let function = || {
        let listing = places.listing()?;
        let at = listing.functions.partition_point(|own| own.bytes.end <= site.range.start);
        Some(listing.functions.get(at)?.name.as_str().into())
    };
    Some(Diagnostic {
        rule: finding.rule,
        severity: finding.severity,
        span: finding.span,
        kernel: run.map(|run| run.kernel.name.clone()).or_else(function),
        is_in_kernel: run.is_some_and(|run| is_inside(&run.whole)),
        site,
        message: finding.message.clone(),
        impact: finding.impact.clone(),
        suggestion: places.advice(finding.rule, finding.span).unwrap_or(&finding.suggestion).to_owned(),
        related: finding
            .related
            .iter()
            .filter_map(|other| Some((locate(other.span)?, other.message.clone())))
            .collect(),
        saves: finding.saves,
        weight: finding.weight,
        runs: run.into_iter().cloned().collect(),
        lesser: Vec::new(),
        offers: Offers::default(),
        places: places.clone(),
    })
}

/// By a comment for its own line, or for the kernel that it belongs to.
fn is_ignored(finding: &Diagnostic) -> bool {
    match finding.runs.first() {
        Some(run) => run.ignores(finding.rule, &finding.site),
        None => Directives::ignore_at(finding.rule, &finding.site),
    }
}

impl Diagnostic {
    /// Takes in a later line with the same cause.
    fn absorb(&mut self, later: Diagnostic) {
        const MOST_LISTED: usize = 4;
        self.severity = self.severity.max(later.severity);
        let same_line = |site: &Site| site.is_in(later.site.path()) && site.line() == later.site.line();
        if self.related.len() < MOST_LISTED
            && !same_line(&self.site)
            && !self.related.iter().any(|(site, _)| same_line(site))
        {
            self.related.push((later.site, "the same here".into()));
        }
    }
}

/// One finding for each rule and place: the worst among all instantiations, launches and callers.
pub(super) fn merge_places(mut findings: Vec<Diagnostic>) -> impl Iterator<Item = Diagnostic> {
    let is_guess = |finding: &Diagnostic| finding.runs.iter().any(|run| run.facts().block.is_guess());
    findings.sort_by(|a, b| {
        let worst_first =
            || b.severity.cmp(&a.severity).then(is_guess(a).cmp(&is_guess(b))).then(b.weight.total_cmp(&a.weight));
        (a.site.key(), a.rule).cmp(&(b.site.key(), b.rule)).then_with(worst_first)
    });
    let mut findings = findings.into_iter().peekable();
    std::iter::from_fn(move || {
        let mut worst = findings.next()?;
        while let Some(lesser) = findings.next_if(|next| (next.rule, next.site.key()) == (worst.rule, worst.site.key()))
        {
            let is_new = |text: &String| *text != worst.message && worst.related.iter().all(|known| known.1 != *text);
            if lesser.rule == Rule::InvalidLaunch
                && lesser.runs.iter().any(|run| run.is_configuration())
                && is_new(&lesser.message)
            {
                worst.related.push((lesser.site.clone(), lesser.message.clone()));
            }
            worst.runs.extend(lesser.runs.iter().cloned());
            worst.lesser.push(lesser);
        }
        Some(worst)
    })
}

fn limits_passed(run: &Run) -> impl Iterator<Item = Notice> {
    let skipped = run.skipped().filter(|skipped| skipped.is_limit());
    let in_code =
        skipped.map(|skipped| Notice::new(run.locate(skipped.span).unwrap_or(run.name.clone()), &*skipped.reason));
    in_code.chain(run.facts().passed_limit.iter().map(|limit| Notice::new(run.name.clone(), limit)))
}

/// On the kernel's name, or on a launch if only that is in the files asked for.
fn variants_left_out(runs: &[Arc<Run>], units: &Units, is_partial: bool) -> Option<Notice> {
    let run = &runs[0];
    let (variants, verb) = match run.omitted {
        0 => return None,
        1 => ("1 more variant".to_owned(), "is"),
        more => (format!("{more} more variants"), "are"),
    };
    let cure = if is_partial { " yet" } else { "; `max_variants` raises the limit" };
    let launches = runs.iter().filter_map(|run| Some(&run.launch.as_ref()?.site));
    let site = std::iter::once(&run.name).chain(launches).find(|site| units.wanted.contains(site.path()));
    Some(Notice::new(
        site.unwrap_or(&run.name).clone(),
        format!("{variants} of `{}` {verb} not analysed{cure}", run.kernel.name),
    ))
}

/// With no project around a header, the files that launch its kernels may be in any other folder.
fn launches_out_of_sight(runs: &[Arc<Run>]) -> Option<Notice> {
    let is_in_header = |run: &Run| is_header(run.name.path()) && paths::is_cpp(run.name.path());
    let run = runs.iter().find(|run| run.launch.is_none() && run.config.stands_alone() && is_in_header(run))?;
    let folder = paths::display(run.config.root());
    let message =
        format!("launches were looked for only in {folder}; an empty warplens.toml marks a project's top folder");
    Some(Notice::new(run.name.clone(), message))
}

fn mistakes_in_comments(source: &Arc<Source>) -> Vec<Notice> {
    let notice = |(range, mistake): &(std::ops::Range<usize>, String)| {
        Notice::new(Site::new(source.clone(), range.clone()), format!("this comment has no effect: {mistake}"))
    };
    source.derived::<Directives>().mistakes.iter().map(notice).collect()
}

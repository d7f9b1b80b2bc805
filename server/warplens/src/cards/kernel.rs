//! A kernel's card: its launch, occupancy, registers, roofline and accesses.

use warplens_engine::report::{AccessReport, KernelReport, Registers, RooflineReport, dimensions};
use warplens_engine::vfs::Site;
use warplens_engine::{Analysis, Run, RunGroup, paths};
use warplens_gpu::{Bound, Precision, Vendor};
use warplens_warp::{BlockSource, Space};

use super::{Card, Detail, access, excerpt, figure, occupancy, span_of, time};
use crate::output::count;

const BRIEF_ROWS: usize = 3;

pub fn card(entry: &RunGroup, analysis: &Analysis, detail: Detail) -> Card {
    let (report, run) = (KernelReport::new(entry), entry.run());
    let (gpu, facts) = (run.gpu(), run.facts());
    let place = format!("at {}:{}, ", paths::display(run.name.path()), report.line);
    let place = if detail == Detail::Full { place.as_str() } else { "" };
    let mut card = Card::new(report.instance, format!("{place}on {}", occupancy::gpu_name(gpu)));
    report.time.iter().for_each(|report| time::add(&mut card, report, detail));
    card.rows("measured", report.measured.iter().flat_map(|measured| super::measured::lines(measured, &report)));
    card.rows("pattern", (!report.patterns.is_empty()).then(|| report.patterns.join(", ")));
    card.row("launch", launch(entry));
    card.rows("grid", facts.blocks.and_then(|blocks| occupancy::waves(gpu, &facts.occupancy, blocks)));
    card.row("occupancy", occupancy::summary(gpu, &facts.occupancy));
    card.rows("", occupancy::advice(gpu, &run.resources()));
    let is_amd = gpu.vendor == Vendor::Amd;
    card.row(if is_amd { "VGPRs" } else { "registers" }, registers(&report.registers));
    card.rows(if is_amd { "LDS" } else { "shared" }, shared(run));
    card.rows("PTX", report.ptx.iter().flat_map(super::ptx::lines));
    card.rows("roofline", roofline(&report.roofline, run, detail));
    // The rows below quote the user's code.
    card.translate(run);
    card.rows("accesses", accesses(&report, detail));
    let most = if detail == Detail::Full { usize::MAX } else { BRIEF_ROWS };
    let skipped = report.skipped.iter().map(|skipped| match skipped.path == paths::display(run.name.path()) {
        true => format!("line {}: {}", skipped.line, skipped.reason),
        false => format!("{}:{}: {}", skipped.path, skipped.line, skipped.reason),
    });
    card.rows("skipped", at_most(most, skipped.collect()));
    card.rows(
        "limit",
        (run.omitted > 0).then(|| format!("{} not analysed; see `max_variants`", count(run.omitted, "more variant"))),
    );
    if detail == Detail::Full {
        card.rows("findings", findings(entry, analysis));
    }
    card
}

/// The kernel's other instantiations and block shapes, a line each.
pub fn add_others(card: &mut Card, others: &[RunGroup]) {
    let line = |entry: &RunGroup| {
        let run = entry.run();
        let arguments = run.kernel.instance.strip_prefix(&*run.kernel.name).filter(|arguments| !arguments.is_empty());
        let arguments = arguments.map(|arguments| excerpt(arguments, 24) + " ").unwrap_or_default();
        format!(
            "{arguments}with {} threads: {}% occupancy",
            dimensions(run.facts().block.dims),
            figure(run.facts().occupancy.percent)
        )
    };
    card.rows("also", at_most(BRIEF_ROWS, others.iter().map(line).collect()));
}

/// One line, for a code lens or an outline.
pub fn headline(run: &Run) -> String {
    let facts = run.facts();
    let about = if run.measured().is_some() { "" } else { "~" };
    let guess = if facts.block.is_guess() { " (a guess)" } else { "" };
    let parts = [
        run.time()
            .map(|own| format!("~{}, limited by {}", time::duration(own.microseconds()), own.bottleneck().name())),
        Some(format!("{}% occupancy", figure(facts.occupancy.percent))),
        Some(format!("{about}{}", count(facts.registers.count, run.gpu().words().register))),
        Some(format!("{} threads{guess}", dimensions(facts.block.dims))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn at_most(most: usize, mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > most.saturating_add(1) {
        let more = lines.split_off(most).len();
        lines.push(format!("and {more} more"));
    }
    lines
}

/// "line 12" in the kernel's own file, and "helpers.cuh:12" in another.
pub fn near(site: &Site, run: &Run) -> String {
    match site.path().file_name().filter(|_| !site.is_in(run.name.path())) {
        Some(file) => format!("{}:{}", file.display(), site.line()),
        None => format!("line {}", site.line()),
    }
}

pub fn launch(entry: &RunGroup) -> String {
    let (run, launches) = (entry.run(), entry.launches());
    let more = if launches.len() > 1 { format!(" and {} more", launches.len() - 1) } else { String::new() };
    let seen = launches.first().map(|site| near(site, run) + &more);
    let lack =
        seen.as_ref().map_or("no launch was found".into(), |place| format!("the launch at {place} does not fix it"));
    let origin = match run.facts().block.source {
        BlockSource::Launch => seen.map_or("as its source requires".into(), |place| format!("from {place}")),
        BlockSource::Annotation => "from the `warplens: block` comment".into(),
        BlockSource::LaunchBounds => format!("a guess from its launch bounds: {lack}"),
        BlockSource::Inferred => format!("a guess from its indexing: {lack}"),
        BlockSource::Assumed => format!("a guess: {lack}"),
    };
    let template = if run.kernel.guessed_arguments { "; the template arguments are guesses" } else { "" };
    format!("{} threads, {origin}{template}", dimensions(run.facts().block.dims))
}

fn registers(registers: &Registers) -> String {
    let Registers { count, range: [low, high], .. } = registers;
    let Some(spilled) = registers.spill_bytes else {
        return format!("about {count} per thread ({low} to {high}), estimated");
    };
    let extra = |bytes: u32, what: &str| if bytes > 0 { format!("; {bytes} bytes {what}") } else { String::new() };
    let stack = extra(registers.stack_bytes.unwrap_or(0), "of stack");
    format!("{count} per thread, measured by the compiler{}{stack}", extra(spilled, "spilled"))
}

fn shared(run: &Run) -> Option<String> {
    let (facts, block) = (run.facts(), run.gpu().words().block);
    Some(match (facts.static_shared, facts.dynamic_shared) {
        (0, Some(0)) => return None,
        (bytes, Some(0)) => format!("{bytes} bytes per {block}"),
        (0, Some(bytes)) => format!("{bytes} bytes per {block}, dynamic"),
        (fixed, Some(dynamic)) => format!("{fixed} static and {dynamic} dynamic bytes per {block}"),
        (0, None) => "dynamic, of a size that the launch does not show".into(),
        (fixed, None) => format!("{fixed} bytes per {block}, and a dynamic size that the launch does not show"),
    })
}

fn bound_in_words(bound: Bound) -> &'static str {
    match bound {
        Bound::Memory => "memory-bound",
        Bound::Compute => "compute-bound",
        Bound::DependsOnCache => "memory-bound unless cached",
    }
}

fn roofline(roofline: &RooflineReport, run: &Run, detail: Detail) -> Vec<String> {
    let (work, gpu) = (&run.facts().workload, run.gpu());
    let computes = work.operations.flops() > 0.0;
    // Where code is not followed, a count of 0 says nothing.
    let is_partial = run.has_unseen_work();
    let has_work = work.operations.iter().next().is_some();
    let lack = match (roofline.intensity.is_some(), has_work) {
        (true, true) => None,
        (moves, _) if is_partial => {
            let unseen = if moves { "its FLOPs are" } else { "its global memory traffic is" };
            return vec![format!("not known: {unseen} in code that is not followed, if anywhere")];
        }
        (true, false) => Some("it moves data and does no FLOPs"),
        (false, true) => Some("arithmetic with no global memory traffic"),
        (false, false) => return vec!["no FLOPs and no global memory traffic".into()],
    };
    let bound = roofline.bound.map(bound_in_words);
    let mut lines = Vec::from_iter(bound.into_iter().chain(lack).map(str::to_owned).reduce(|a, b| format!("{a}: {b}")));
    if let Some(intensity) = roofline.intensity.filter(|_| computes) {
        let sizes: Vec<_> = work.assumed_sizes.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let sizes = if sizes.is_empty() { String::new() } else { format!(" at {}", sizes.join(", ")) };
        if let Some((verdict, ridge)) = lines.first_mut().zip(roofline.ridge) {
            *verdict += &format!("; the ridge is at {} FLOP/byte", figure(ridge));
        }
        lines.push(format!("{} FLOP/byte{sizes}", span_of(intensity)));
    }
    let formula = roofline.formula.as_ref().filter(|formula| detail == Detail::Full || formula.len() <= 20);
    lines.extend(formula.map(|formula| format!("`{formula}` FLOP/byte if each byte is fetched once")));
    let rates = roofline.attainable_gflops.filter(|_| computes);
    lines.extend(rates.map(|rates| format!("ceiling {} GFLOP/s", span_of(rates))));
    let peak = |(precision, _): (Precision, f64)| {
        let unit = if precision.is_float() { "TFLOP/s" } else { "TOP/s" };
        match gpu.peak(precision) {
            Some(rate) => format!("{} peaks at {} {unit}", precision.name(), figure(rate / 1e3)),
            None => format!("no peak is known for {} on this GPU", precision.name()),
        }
    };
    let is_notable =
        |precision: Precision| precision.is_tensor() || detail == Detail::Full && precision < Precision::Single;
    lines.extend(work.operations.iter().filter(|pair| is_notable(pair.0)).map(peak));
    if detail == Detail::Full && has_work {
        let kind = |(precision, count): (Precision, f64)| {
            format!("{} {}", figure(count / work.threads.max(1.0)), precision.name())
        };
        let kinds: Vec<_> = work.operations.iter().map(kind).collect();
        let unit = if work.operations.iter().all(|pair| pair.0.is_float()) { "FLOPs" } else { "operations" };
        let [requested, distinct] = roofline.bytes_per_thread;
        lines.push(format!(
            "per thread: {} {unit}, {} bytes",
            kinds.join(" + "),
            span_of([distinct.min(requested), requested])
        ));
    }
    lines.extend(roofline.tensor_cores_not_counted.then(|| "tensor-core work of unknown shape is not counted".into()));
    lines
}

fn accesses(report: &KernelReport, detail: Detail) -> Vec<String> {
    let run = report.run;
    let line = |access: &AccessReport| {
        let fits = access.site.range.len() <= if detail == Detail::Full { 40 } else { 16 };
        let code = if fits { excerpt(access.site.text(), 40) } else { format!("of `{}`", excerpt(access.array, 24)) };
        format!("{}: {} {code}: {}", near(&access.site, run), access.kind, access::cost_in_brief(access, run.gpu()))
    };
    let mut all: Vec<_> = report.accesses.iter().filter(|access| access.facts.space != Space::Local).collect();
    all.sort_by(|a, b| access::waste(b.facts).total_cmp(&access::waste(a.facts)));
    let mut seen = std::collections::HashSet::new();
    all.retain(|access| seen.insert((access.site.key(), access.kind)));
    if detail == Detail::Full || all.is_empty() {
        return all.into_iter().map(line).collect();
    }
    let wasteful: Vec<_> =
        all.iter().filter(|access| access::is_wasteful(access.facts)).map(|access| line(access)).collect();
    let unknown = all.iter().filter(|access| access.unknown.is_some()).count();
    let fine = all.len() - wasteful.len() - unknown;
    let near_ideal = if wasteful.is_empty() { "at or near the ideal" } else { "more at or near the ideal" };
    let rest = [(fine, near_ideal), (unknown, "of unknown cost")].into_iter().filter(|(number, _)| *number > 0);
    let rest = rest.map(|(number, what)| format!("{number} {what}")).reduce(|a, b| format!("{a}, {b}"));
    at_most(BRIEF_ROWS, wasteful).into_iter().chain(rest).collect()
}

fn findings(entry: &RunGroup, analysis: &Analysis) -> Vec<String> {
    let line = |finding: &&warplens_engine::Diagnostic| {
        format!(
            "{}: {}[{}]: {}",
            near(&finding.site, entry.run()),
            finding.severity.name(),
            finding.rule.name(),
            finding.message
        )
    };
    analysis.findings_of(entry).iter().map(line).collect()
}

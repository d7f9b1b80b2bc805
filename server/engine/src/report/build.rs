//! Fills the report from an analysis.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use warplens_gpu::{Operations, Precision};
use warplens_ir::Name;
use warplens_warp::{Access, Basis};

use super::json::*;
use super::time::{TimeReport, rounded};
use crate::model::Run;
use crate::model::{Analysis, Diagnostic, Edit, FileAnalysis, Fix, RunGroup};
use crate::vfs::Site;
use crate::vfs::{Columns, paths};

type Ranks = FxHashMap<*const Diagnostic, usize>;

impl<'a> Report<'a> {
    /// `gpu` is named where there are no files.
    pub fn new(analysis: &'a Analysis, gpu: &str) -> Report<'a> {
        let ranks: Ranks = analysis.ranked().into_iter().map(std::ptr::from_ref).zip(1..).collect();
        let files: Vec<_> = analysis.files.iter().map(|file| FileReport::new(analysis, file, &ranks)).collect();
        Report { version: 1, gpu: files.first().map_or(gpu, |file| file.gpu).to_owned(), files }
    }
}

impl<'a> FileReport<'a> {
    fn new(analysis: &'a Analysis, file: &'a FileAnalysis, ranks: &Ranks) -> FileReport<'a> {
        let function = |(name, site): &(Name, Site)| Named { name: name.clone(), line: site.line() };
        FileReport {
            path: paths::display(&file.path),
            gpu: &file.config.gpu.id,
            error: file.error.as_ref().map(ToString::to_string),
            device_functions: file.device_functions.iter().map(function).collect(),
            kernels: analysis.groups(&file.path).iter().map(KernelReport::new).collect(),
            functions: file.listing.as_ref().map(|_| file.functions()),
            configurations: analysis.configurations(&file.path),
            findings: file
                .findings
                .iter()
                .map(|finding| FindingReport::new(finding, ranks[&std::ptr::from_ref(finding)]))
                .collect(),
            notices: file.notices.iter().map(|notice| Remark::new(&notice.site, &notice.message)).collect(),
        }
    }
}

impl Location {
    fn new(site: &Site) -> Location {
        let start = site.start(Columns::Characters);
        Location { path: paths::display(site.path()), line: start.line + 1, column: start.column + 1 }
    }
}

impl From<crate::model::Origin> for Location {
    fn from(origin: crate::model::Origin) -> Location {
        let warplens_ptx::SourceLocation { path, line, column } = origin.location;
        Location {
            path: origin.site.map_or_else(|| path.to_string(), |site| paths::display(site.path())),
            line,
            column,
        }
    }
}

impl Remark {
    fn new(site: &Site, message: &str) -> Remark {
        Remark { location: Location::new(site), message: message.to_owned() }
    }
}

impl<'a> KernelReport<'a> {
    pub fn new(entry: &RunGroup<'a>) -> KernelReport<'a> {
        let run = entry.run();
        let (kernel, facts) = (&run.kernel, run.facts());
        let [x, y, z] = facts.block.dims;
        let bounds = kernel.launch_bounds;
        KernelReport {
            run,
            name: &kernel.name,
            instance: &kernel.instance,
            gpu: &run.gpu().id,
            line: run.name.line(),
            attributes: &kernel.attributes,
            parameters: kernel.parameters.iter().map(|each| Parameter { name: &each.name, ty: &each.ty }).collect(),
            launch_bounds: bounds.map(|it| LaunchBounds { max_threads: it.max_threads, min_blocks: it.min_blocks }),
            block: Block { x, y, z, source: facts.block.source.name() },
            launches: entry.launches().into_iter().map(Location::new).collect(),
            variants_not_analysed: run.omitted,
            shared_bytes: SharedBytes { fixed: facts.static_shared, dynamic: facts.dynamic_shared },
            builtins: facts.builtins.iter().map(ToString::to_string).collect(),
            calls: &facts.calls,
            barriers: facts.barriers,
            patterns: facts.patterns.iter().map(|pattern| pattern.name()).collect(),
            complexity: Complexity { loop_depth: facts.loop_depth, branches: facts.branches },
            registers: Registers::new(run),
            occupancy: &facts.occupancy,
            time: TimeReport::new(run, Default::default()),
            measured: run.profiled(),
            roofline: RooflineReport::new(run),
            coalesced_ratio: facts.coalesced_ratio(),
            skipped: skipped(entry),
            accesses: accesses(entry),
            ptx: run.places.statistics(kernel),
        }
    }
}

impl Registers {
    pub fn new(run: &Run) -> Registers {
        let (estimate, measured) = (run.facts().registers, run.measured());
        Registers {
            count: estimate.count,
            range: estimate.range,
            source: if measured.is_some() { "compiler" } else { "estimate" },
            spill_bytes: measured.map(|usage| usage.spill_store_bytes),
            stack_bytes: measured.map(|usage| usage.stack_bytes),
        }
    }
}

impl RooflineReport {
    pub fn new(run: &Run) -> RooflineReport {
        let (work, gpu) = (&run.facts().workload, run.gpu());
        let per_thread = |total: f64| total / work.threads.max(1.0);
        let operations = Operations(work.operations.0.map(per_thread));
        let bytes_per_thread = [work.requested_bytes, work.footprint_bytes].map(per_thread);
        let roofline = gpu.roofline(operations, bytes_per_thread[0], bytes_per_thread[1]);
        let is_known = work.is_fully_known() && work.guessed_share == 0.0 && !run.facts().block.is_guess();
        let [fp32, fp64] = [Precision::Single, Precision::Double].map(|precision| operations.0[precision as usize]);
        let fp16 = operations.sum(|precision| matches!(precision, Precision::Half | Precision::BFloat16));
        let tensor = operations.sum(|precision| precision.is_tensor() && precision.is_float());
        let of_type = |(precision, per_thread): (Precision, f64)| OperationsReport {
            r#type: precision.id(),
            per_thread,
            peak_gops: gpu.peak(precision).map(f64::round),
        };
        RooflineReport {
            intensity: work.intensity(),
            attainable_gflops: roofline.map(|roofline| roofline.attainable_gflops.map(f64::round)),
            bound: roofline.map(|roofline| roofline.bound),
            ridge: roofline.map(|roofline| roofline.ridge),
            formula: work.formula.clone(),
            flops_per_thread: FlopsReport { fp16, fp32, fp64, tensor },
            operations: operations.iter().map(of_type).collect(),
            bytes_per_thread,
            min_seconds: roofline.filter(|_| is_known).map(|roofline| roofline.min_seconds * work.threads),
            tensor_cores_not_counted: work.has_uncounted_products,
        }
    }
}

fn skipped(entry: &RunGroup) -> Vec<Skipped> {
    let all = entry.runs.iter().flat_map(|run| {
        run.skipped().map(|skipped| {
            let site = run.locate(skipped.span).unwrap_or_else(|| run.name.clone());
            Skipped { path: paths::display(site.path()), line: site.line(), reason: skipped.reason.clone() }
        })
    });
    all.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Launches with one block shape may still pass other sizes, so a range is widened to hold for them all.
fn accesses<'a>(entry: &RunGroup<'a>) -> Vec<AccessReport<'a>> {
    let mut reports: Vec<AccessReport> = Vec::new();
    let mut positions = FxHashMap::default();
    let others = entry.runs.iter().map(|run| &***run).filter(|run| !std::ptr::eq(run.facts(), entry.run().facts()));
    for run in std::iter::once(entry.run()).chain(others) {
        let mut repeats = FxHashMap::default();
        for access in &run.facts().accesses {
            let Some(site) = run.locate(access.span) else { continue };
            let key = (site.source.path.clone(), site.range.clone(), access.kind, access.space);
            let repeat = *repeats.entry(key.clone()).and_modify(|count| *count += 1).or_insert(0);
            let position = *positions.entry((key, repeat)).or_insert(reports.len());
            match reports.get_mut(position) {
                Some(known) => known.widen(access),
                None => reports.push(AccessReport {
                    source: run.origin(access.span).map(Location::from),
                    ..AccessReport::new(access, site)
                }),
            }
        }
    }
    reports
}

impl<'a> AccessReport<'a> {
    pub fn new(access: &'a Access, site: Site) -> AccessReport<'a> {
        let cost = access.cost.as_ref().ok();
        AccessReport {
            facts: access,
            location: Location::new(&site),
            site,
            array: &access.array,
            space: access.space.name(),
            kind: access.kind.name(),
            bytes: access.bytes,
            per_request: cost.map(|cost| cost.per_request),
            range: cost.map(|cost| cost.range),
            ideal: cost.map(|cost| cost.ideal),
            basis: cost.map(|cost| cost.basis.name()),
            unknown: access.cost.as_ref().err().map(|reason| &**reason),
            source: None,
        }
    }

    fn widen(&mut self, other: &'a Access) {
        match (&other.cost, &mut self.range) {
            (Ok(cost), Some([low, high])) => {
                (*low, *high) = (low.min(cost.range[0]), high.max(cost.range[1]));
                if cost.basis == Basis::Sampled {
                    self.basis = Some(cost.basis.name());
                }
            }
            (Err(_), Some(_)) => *self = AccessReport::new(other, self.site.clone()),
            (_, None) => {}
        }
    }
}

impl<'a> FindingReport<'a> {
    fn new(finding: &'a Diagnostic, rank: usize) -> FindingReport<'a> {
        let (start, end) = (finding.site.start(Columns::Characters), finding.site.end(Columns::Characters));
        let refusals = finding.offers.refusals.iter();
        FindingReport {
            rule: finding.rule,
            severity: finding.severity,
            category: finding.rule.category(),
            kernel: finding.kernel.as_deref(),
            instance: finding.instance(),
            line: start.line + 1,
            column: start.column + 1,
            end_line: end.line + 1,
            end_column: end.column + 1,
            message: &finding.message,
            impact: &finding.impact,
            suggestion: &finding.suggestion,
            saves: finding.saves,
            saves_microseconds: finding.microseconds_saved().map(rounded),
            rank,
            related: finding.related.iter().map(|(site, message)| Remark::new(site, message)).collect(),
            fixes: finding.offers.fixes.iter().map(FixReport::new).collect(),
            refusals: refusals
                .map(|refusal| RefusalReport { id: refusal.id.name(), reason: &refusal.reason })
                .collect(),
        }
    }
}

impl<'a> FixReport<'a> {
    fn new(fix: &'a Fix) -> FixReport<'a> {
        let safety = if fix.is_safe() { "safe" } else { "assuming" };
        let edits = Edit::by_file(&fix.edits).into_iter().flat_map(|(_, edits)| edits).map(EditReport::new).collect();
        FixReport { id: fix.id.name(), title: &fix.title, safety, assumes: &fix.assumes, edits }
    }
}

impl<'a> EditReport<'a> {
    fn new(edit: &'a Edit) -> EditReport<'a> {
        let end = edit.site.end(Columns::Characters);
        EditReport {
            location: Location::new(&edit.site),
            end_line: end.line + 1,
            end_column: end.column + 1,
            text: &edit.text,
        }
    }
}

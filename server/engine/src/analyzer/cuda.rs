//! CUDA and HIP source.

use std::any::Any;
use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warplens_base::{Finding, Span};
use warplens_cuda::python::Embedded;
use warplens_cuda::{self as cuda, HostEntry, KernelDefinition, Options, Target};
use warplens_gpu::Gpu;
use warplens_ir::{Kernel, Name};

use super::{Analyzer, Call, Callee, Context, Definition, Front, Places, Same, Shape, Unit};
use crate::text::{Site, Source};
use crate::{Config, Notice, Result, threads};

pub(super) struct Cuda;

impl Analyzer for Cuda {
    fn load(&self, source: &Arc<Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let earlier = earlier.and_then(|unit| (unit.front as Box<dyn Any>).downcast::<Part>().ok());
        let headers = Headers::new(context);
        let part =
            Part::load(0, source.items().clone(), &options(context.config, &[]), &headers, earlier.map(|part| *part));
        let inputs = [vec![source.clone()], headers.into_found()].concat();
        let mut unit = Unit::empty(inputs.clone(), Arc::new(Included::new(inputs)));
        part.add_to(&mut unit);
        unit.front = Box::new(part);
        Ok(unit)
    }
}

pub(super) fn options(config: &Config, more_defines: &[(String, String)]) -> Options {
    let arch = &config.gpu.arch;
    let target = match arch.compute_capability() {
        Some(capability) => Target::Nvidia { arch: 10 * capability },
        None => Target::Amd { arch: arch.name.clone(), lanes: arch.warp_size },
    };
    Options { target, defines: [&config.define, more_defines].concat() }
}

/// Answers the front end's questions, and notes which headers it was given.
pub(super) struct Headers<'a> {
    context: &'a Context<'a>,
    found: RefCell<Vec<Arc<Source>>>,
}

impl<'a> Headers<'a> {
    pub fn new(context: &'a Context) -> Headers<'a> {
        Headers { context, found: RefCell::default() }
    }

    pub fn into_found(self) -> Vec<Arc<Source>> {
        self.found.into_inner()
    }
}

impl cuda::Headers for Headers<'_> {
    fn find(&self, includer: &Path, name: &str, quoted: bool) -> Option<Arc<cuda::Source>> {
        let Context { config, files, .. } = self.context;
        let source = files.get(&config.find_header(includer, name, quoted, files)?).ok()?;
        let mut found = self.found.borrow_mut();
        if !found.iter().any(|known| Arc::ptr_eq(known, &source)) {
            found.push(source.clone());
        }
        Some(source.items().clone())
    }
}

/// Places in files that are C++ from start to end.
pub(super) struct Included(Vec<Arc<Source>>);

impl Included {
    pub fn new(files: Vec<Arc<Source>>) -> Included {
        Included(files)
    }
}

impl Places for Included {
    fn locate(&self, span: Span) -> Option<Site> {
        let (source, start) =
            self.0.iter().find_map(|source| Some((source, source.items().offset_of(span.anchor)?)))?;
        Some(Site::new(source.clone(), start + span.start as usize..start + span.end as usize))
    }
}

/// One translation unit, with what its host code was found to do.
pub(super) struct Part {
    pub unit: cuda::Unit,
    pub kernels: Vec<Arc<KernelDefinition>>,
    hosts: Vec<(Same<HostEntry>, Host)>,
}

#[derive(Default)]
struct Host {
    calls: Vec<Arc<Call>>,
    findings: Vec<Finding>,
    /// Where and why launches may be missing.
    problems: Vec<(Span, String)>,
}

impl Part {
    pub fn load(
        index: usize,
        main: Arc<cuda::Source>,
        options: &Options,
        headers: &Headers,
        earlier: Option<Part>,
    ) -> Part {
        let (unit, mut known): (_, FxHashMap<_, _>) = match earlier {
            Some(Part { mut unit, hosts, .. }) => {
                unit.update(main, headers);
                (unit, hosts.into_iter().collect())
            }
            None => (cuda::Unit::new(main, options, headers), FxHashMap::default()),
        };
        let Context { config, may_share, .. } = headers.context;
        let is_worth_sharing = |jobs: usize| *may_share && jobs >= threads::WORTH_SHARING;
        for chores in unit.chores().iter().filter(|chores| is_worth_sharing(chores.len())) {
            threads::map(true, chores, |chore| threads::contain(|| unit.do_chore(chore)).is_ok());
        }
        let entries: Vec<_> = unit.host_entries().into_iter().map(Same).collect();
        let new: Vec<_> = entries.iter().filter(|entry| !known.contains_key(entry)).cloned().collect();
        let ran = threads::map(is_worth_sharing(new.len()), &new, |Same(entry)| {
            let failed = |problem| Host { problems: vec![(entry.span, problem)], ..Host::default() };
            threads::contain(|| Host::run(index, &unit, entry, &config.gpu)).unwrap_or_else(failed)
        });
        known.extend(new.into_iter().zip(ran));
        let hosts = entries.into_iter().filter_map(|entry| known.remove_entry(&entry)).collect();
        Part { kernels: unit.kernels(), unit, hosts }
    }

    pub fn add_to(&self, unit: &mut Unit) {
        let places = &unit.places;
        let notice = |span, message: &str| Some(Notice::new(places.locate(span)?, message));
        for kernel in &self.kernels {
            // The order is kept even for a kernel with no place, since definitions are asked for by their number.
            let site = places.locate(kernel.name_span).unwrap_or_else(|| Site::new(unit.inputs[0].clone(), 0..0));
            unit.definitions.push(Definition { name: kernel.name.clone(), identity: kernel.identity.clone(), site });
        }
        for (_, host) in &self.hosts {
            unit.calls.extend(host.calls.iter().cloned());
            unit.findings.extend(host.findings.iter().cloned());
            unit.notices.extend(host.problems.iter().filter_map(|(span, problem)| notice(*span, problem)));
        }
        unit.notices.extend(self.unit.problems().iter().filter_map(|problem| notice(problem.span, &problem.message)));
    }
}

impl Host {
    fn run(part: usize, unit: &cuda::Unit, entry: &HostEntry, gpu: &Gpu) -> Host {
        let Some(program) = unit.take_program(entry) else { return Host::default() };
        let (facts, findings) = crate::judge::host(&program, gpu);
        let is_cut = entry.passed_limit.is_some() || facts.passed_limit.is_some();
        let call = |launch: warplens_warp::Launch| {
            let instance = entry.instance(&launch.kernel)?.clone();
            let guessed = entry.guessed_arguments || instance.is_guessed();
            let is_thinned = |span: &Span| entry.thinned.iter().any(|template| template.whole.contains(*span));
            let is_sample = is_cut || launch.calls.iter().chain([&launch.span]).any(is_thinned);
            let (callee, shape) = (Callee { part, instance }, Shape::new(launch.shape.clone()));
            Some(Arc::new(Call { callee, launch: Arc::new(launch), shape, guessed, is_sample }))
        };
        let thinned = entry.thinned.iter().map(|template| {
            let limit = cuda::limits::HOST_INSTANTIATIONS;
            (
                template.name,
                format!("this has more instantiations than the limit of {limit}, so only a sample is followed"),
            )
        });
        let too_long =
            |limit| (entry.span, format!("this function passes {limit}, so some of its launches may be missed"));
        let unread = entry.passed_limit.iter().map(|code| {
            let span = if code.span.is_built_in() { entry.span } else { code.span };
            (span, format!("{}, so some launches may be missed", code.reason))
        });
        Host {
            problems: thinned.chain(unread).chain(facts.passed_limit.as_ref().map(too_long)).collect(),
            calls: facts.launches.into_iter().filter_map(call).collect(),
            findings,
        }
    }
}

impl Front for Part {
    fn lower(&self, callee: &Callee) -> Option<Arc<Kernel>> {
        self.unit.lower(&callee.instance)
    }

    fn defaults(&self, definition: usize) -> Vec<Arc<Kernel>> {
        self.kernels[definition].defaults.iter().filter_map(|instance| self.unit.lower(instance)).collect()
    }

    fn device_functions(&self, file: &Source) -> Vec<(Name, Span)> {
        let functions = self.unit.device_functions(file.items());
        functions.into_iter().map(|function| (function.name, function.name_span)).collect()
    }

    fn cuda_unit(&self, _: Span) -> Option<(&cuda::Unit, Option<&Embedded>)> {
        Some((&self.unit, None))
    }
}

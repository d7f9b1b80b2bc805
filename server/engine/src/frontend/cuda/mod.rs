//! CUDA and HIP source.

mod includes;
mod python;
mod same;
mod target;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use warplens_base::{Anchor, Finding, Span};

use warplens_cuda::{self as cuda, Demands, HostEntry, Instance, KernelDefinition};
use warplens_gpu::Gpu;
use warplens_ir::{Kernel, Name, Program};

use self::includes::Headers;
pub(super) use self::python::Python;
use self::same::Same;
use self::target::Preprocessor;
use super::{
    Context, Definition, FoundLaunch, Frontend, Inferred, KernelKey, Lowered, Revision, Rewritable, Unit, commenting,
};
use crate::model::{Edit, Notice, Shape, SourceMap};
use crate::threads;
use crate::vfs::{Derived, Result, Site, Source};

pub(super) struct Cuda;

impl Frontend for Cuda {
    fn load(&self, source: &Arc<Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let earlier = earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Part>().ok());
        let headers = Headers::new(context);
        let main = source.derived();
        let preprocessor = Preprocessor { main: &main, config: context.config, defines: &[], headers: &headers };
        let mut part = Part::preprocess(&preprocessor, earlier.map(|part| *part));
        part.run_host_code(0, context);
        let (headers, guesses) = headers.into_found();
        let inputs = [vec![source.clone()], headers].concat();
        let mut unit = Unit::empty(inputs.clone(), Arc::new(Included::new(inputs)));
        (unit.notices, unit.inferred) = (guesses, part.inferred.clone());
        part.add_to(&mut unit);
        if !context.is_kept {
            (part.hosts, part.unguided) = Default::default();
            part.unit.forget_host_code();
        }
        unit.lowered = Box::new(part);
        Ok(unit)
    }

    fn links_files(&self) -> bool {
        true
    }
}

impl Derived for cuda::Source {
    fn derive(source: &Source, earlier: Option<&cuda::Source>) -> Arc<cuda::Source> {
        match earlier {
            Some(earlier) => earlier.edited(source.text.clone()),
            None => cuda::Source::new(source.path.to_path_buf(), source.text.clone()),
        }
    }
}

/// What a [`KernelKey`] holds.
struct InPart {
    /// Which of the file's separate programs names it: a Python file may hold several.
    part: usize,
    instance: Instance,
}

impl InPart {
    fn key(part: usize, instance: &Instance) -> KernelKey {
        let (reference, identity) = (instance.reference().clone(), instance.identity().clone());
        KernelKey { reference, identity, payload: Arc::new(InPart { part, instance: instance.clone() }) }
    }

    fn of(key: &KernelKey) -> Option<&InPart> {
        key.payload.downcast_ref()
    }
}

/// Places in files that are C++ from start to end.
struct Included(Vec<(Arc<Source>, Arc<cuda::Source>)>);

impl Included {
    pub fn new(files: Vec<Arc<Source>>) -> Included {
        Included(files.into_iter().map(|file| (file.clone(), file.derived())).collect())
    }
}

impl SourceMap for Included {
    fn locate(&self, span: Span) -> Option<Site> {
        self.0.iter().find_map(|(source, items)| Some(Site::new(source.clone(), items.range_of(span)?)))
    }

    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        commenting::in_cpp(site, comment)
    }
}

/// One translation unit, with what its host code was found to do.
struct Part {
    pub unit: cuda::Unit,
    pub kernels: Vec<Arc<KernelDefinition>>,
    hosts: Vec<(Same<HostEntry>, Host)>,
    /// What `unit` is preprocessed under.
    pub inferred: Inferred,
    /// What its own code asks for. Another part of the file may need a newer GPU.
    asked: Inferred,
    /// The same code under the first guess, where that is another. It tells when an edit has removed the need.
    unguided: Option<cuda::Unit>,
    /// Those of `unguided`, if there is one, and of `unit`. The search is not repeated while they stay the same.
    demands: Vec<Demands>,
}

#[derive(Default)]
struct Host {
    launches: Vec<Arc<FoundLaunch>>,
    findings: Vec<Finding>,
    /// Where and why launches may be missing.
    problems: Vec<(Span, String)>,
}

impl Part {
    fn new(unit: cuda::Unit, inferred: Inferred) -> Part {
        Part {
            unit,
            kernels: Vec::new(),
            hosts: Vec::new(),
            asked: inferred.clone(),
            inferred,
            unguided: None,
            demands: Vec::new(),
        }
    }

    /// Brings the unit up to date, under the GPU and the macros that its code asks for.
    pub fn preprocess(preprocessor: &Preprocessor, earlier: Option<Part>) -> Part {
        let first = preprocessor.first_guess();
        let mut part = match earlier {
            Some(mut part) => {
                let units = part.unguided.iter_mut().chain([&mut part.unit]);
                units.for_each(|unit| unit.update(preprocessor.main.clone(), preprocessor.headers));
                part
            }
            None => Part::new(preprocessor.unit(&first), first.clone()),
        };
        let demands = part.current_demands();
        if demands != part.demands {
            (part.asked, part.demands) = (preprocessor.infer(first, demands[0].clone()), demands);
            let asked = part.asked.clone();
            part = part.under(asked, preprocessor);
        }
        part
    }

    pub fn gpu_asked_for(&self) -> Option<&Arc<Gpu>> {
        self.asked.gpu.as_ref()
    }

    fn current_demands(&self) -> Vec<Demands> {
        self.unguided.iter().chain([&self.unit]).map(cuda::Unit::demands).collect()
    }

    pub fn under(self, inferred: Inferred, preprocessor: &Preprocessor) -> Part {
        if inferred == self.inferred {
            return self;
        }
        let unguided = self.unguided.unwrap_or(self.unit);
        let part = match inferred == preprocessor.first_guess() {
            true => Part::new(unguided, inferred),
            false => Part { unguided: Some(unguided), ..Part::new(preprocessor.unit(&inferred), inferred) },
        };
        Part { demands: part.current_demands(), asked: self.asked, ..part }
    }

    /// `index` is the number of this part in its file.
    pub fn run_host_code(&mut self, index: usize, Context { config, may_share, .. }: &Context) {
        let (unit, gpu) = (&self.unit, self.inferred.gpu(config));
        #[expect(clippy::mutable_key_type, reason = "`Same` compares by address")]
        let mut known: FxHashMap<_, _> = self.hosts.drain(..).collect();
        let is_worth_sharing = |jobs: usize| *may_share && jobs >= threads::WORTH_SHARING;
        for tasks in unit.pending_tasks().iter().filter(|tasks| is_worth_sharing(tasks.len())) {
            threads::map(true, tasks, |task| threads::contain(|| unit.run_task(task)).is_ok());
        }
        let entries: Vec<_> = unit.host_entries().into_iter().map(Same).collect();
        let new: Vec<_> = entries.iter().filter(|entry| !known.contains_key(entry)).cloned().collect();
        let ran = threads::map(is_worth_sharing(new.len()), &new, |Same(entry)| {
            let failed = |problem| Host { problems: vec![(entry.span, problem)], ..Host::default() };
            threads::contain(|| Host::run(index, unit, entry, gpu)).unwrap_or_else(failed)
        });
        known.extend(new.into_iter().zip(ran));
        self.hosts = entries.into_iter().filter_map(|entry| known.remove_entry(&entry)).collect();
        self.kernels = unit.kernels();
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
            unit.launches.extend(host.launches.iter().cloned());
            unit.findings.extend(host.findings.iter().cloned());
            unit.notices.extend(host.problems.iter().filter_map(|(span, problem)| notice(*span, problem)));
        }
        unit.notices.extend(self.unit.problems().iter().filter_map(|problem| notice(problem.span, &problem.message)));
        unit.notices.extend(self.unit.hidden_kernels().iter().filter_map(|hidden| {
            let names = listed(hidden.names.iter().map(|name| format!("`{name}`")).collect());
            let verb = if hidden.names.len() == 1 { "is" } else { "are" };
            notice(hidden.span, &format!("{names} {verb} left out by this condition, and not analysed"))
        }));
        if !self.inferred.define.is_empty() {
            let (main, define) = (&unit.inputs[0], &self.inferred.define);
            let gate = self.unguided.as_ref().and_then(|unguided| places.locate(unguided.first_gate()?));
            let site = gate.filter(|site| site.is_in(&main.path)).unwrap_or_else(|| Site::new(main.clone(), 0..0));
            let flags = listed(define.iter().map(|(name, value)| format!("`-D{name}={value}`")).collect());
            let message =
                format!("this file is analysed as if built with {flags}, which its GPU code needs and nothing gives");
            unit.notices.push(Notice::new(site, message));
        }
    }
}

/// "a", "a and b", or "a, b, c and 2 more".
fn listed(mut items: Vec<String>) -> String {
    if items.len() > 4 {
        let more = items.split_off(3).len();
        items.push(format!("{more} more"));
    }
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

impl Host {
    fn run(part: usize, unit: &cuda::Unit, entry: &HostEntry, gpu: &Gpu) -> Host {
        let Some(program) = unit.take_program(entry) else { return Host::default() };
        let facts = warplens_warp::find_launches(&program, gpu);
        let findings = warplens_rules::check_host(&facts);
        let is_cut = entry.passed_limit.is_some() || facts.passed_limit.is_some();
        let call = |launch: warplens_warp::Launch| {
            let instance = entry.instance(&launch.kernel)?;
            let guessed = entry.guessed_arguments || instance.is_guessed();
            let is_in_sampled = |span: &Span| entry.sampled.iter().any(|template| template.whole.contains(*span));
            let is_sample = is_cut || launch.calls.iter().chain([&launch.span]).any(is_in_sampled);
            let (kernel, shape) = (InPart::key(part, instance), Shape::new(launch.shape.clone()));
            Some(Arc::new(FoundLaunch { kernel, launch: Arc::new(launch), shape, guessed, is_sample }))
        };
        let sampled = entry.sampled.iter().map(|template| {
            let (count, nodes) = (cuda::limits::HOST_INSTANTIATIONS, cuda::limits::HOST_NODES);
            let limit = format!("the limit of {count}, or of {nodes} nodes of host code");
            (template.name, format!("this has more instantiations than fit {limit}, so only a sample is followed"))
        });
        let too_long =
            |limit| (entry.span, format!("this function passes {limit}, so some of its launches may be missed"));
        let unread = entry.passed_limit.iter().map(|code| {
            let span = if code.span.is_built_in() { entry.span } else { code.span };
            (span, format!("{}, so some launches may be missed", code.reason))
        });
        Host {
            problems: sampled.chain(unread).chain(facts.passed_limit.as_ref().map(too_long)).collect(),
            launches: facts.launches.into_iter().filter_map(call).collect(),
            findings,
        }
    }
}

impl Part {
    fn defaults_in(&self, part: usize, definition: usize) -> Vec<KernelKey> {
        self.kernels[definition].defaults.iter().map(|instance| InPart::key(part, instance)).collect()
    }

    fn device_functions_in(&self, file: &cuda::Source) -> Vec<(Name, Span)> {
        self.unit.device_functions(file).into_iter().map(|function| (function.name, function.name_span)).collect()
    }
}

impl Lowered for Part {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        self.unit.lower(&InPart::of(key)?.instance)
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        self.unit.revision(&InPart::of(key)?.instance)
    }

    fn defaults(&self, definition: usize) -> Vec<KernelKey> {
        self.defaults_in(0, definition)
    }

    fn device_functions(&self, file: &Source) -> Vec<(Name, Span)> {
        self.device_functions_in(&file.derived())
    }

    fn is_program(&self) -> bool {
        self.unit.declares("main")
    }

    fn rewritable(&self, anchor: Anchor) -> Option<&dyn Rewritable> {
        self.unit.locate(Span::new(anchor, 0, 0)).map(|_| self as _)
    }

    fn forget_revisions(&self) {
        self.unguided.iter().chain([&self.unit]).for_each(cuda::Unit::forget_revisions);
    }

    fn forget_syntax(&self) {
        self.unguided.iter().chain([&self.unit]).flat_map(cuda::Unit::files).for_each(|file| file.forget_syntax());
    }
}

impl Rewritable for Part {
    fn item(&self, anchor: Anchor) -> Option<warplens_fixes::Item> {
        let (source, (start, own)) = self.unit.files().iter().find_map(|file| Some((file, file.item(anchor)?)))?;
        let (text, own_text, macro_uses) = (source.text().clone(), own.clone(), self.unit.macro_uses(anchor));
        Some(warplens_fixes::Item { text, start, own_text, macro_uses })
    }

    fn declares(&self, name: &str) -> bool {
        self.unit.declares(name)
    }

    fn texts(&self) -> Vec<Arc<str>> {
        self.unit.files().iter().map(|file| file.text().clone()).collect()
    }

    fn host_programs(&self) -> Vec<Arc<Program>> {
        self.unit.host_entries().iter().filter_map(|entry| self.unit.program(entry)).collect()
    }

    fn edit_in_file(&self, _: Anchor, range: Range<usize>, text: &str) -> Option<(Range<usize>, String)> {
        Some((range, text.to_owned()))
    }
}

//! Triton, through what its compiler leaves behind. The compiler chooses each thread's elements, so only its PTX shows
//! them. Findings stand on the Python source, for as long as that is what was compiled.

mod caches;
mod compiled;
mod outline;

use std::any::Any;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use warplens_base::{Rule, Span};
use warplens_gpu::Gpu;
use warplens_ir::Kernel;
use warplens_ptx::Statistics;

use self::compiled::Compiled;
pub(super) use self::compiled::is_triton_output;
use self::outline::{JitFunction, have_same_functions, jit_functions};
use super::{
    Context, Definition, FoundLaunch, Frontend, KernelKey, Lowered, Revision, Unit, commenting, find_original, ptx,
};
use crate::model::{Edit, Notice, SourceMap};
use crate::vfs::{self, Result, Site, paths};

/// The newest files that are read for one Python file.
const MOST_OUTPUTS: usize = 256;
const RECOMPILE: &str = "run the program once with `TRITON_ALWAYS_COMPILE=1`";

/// A Python file, for which compiled kernels are looked for.
pub(super) struct Source;

pub(super) fn may_hold_kernels(text: &str) -> bool {
    text.contains("@triton.jit") || text.contains("@jit") && text.contains("from triton import")
}

/// A configuration, with its kernel in the Python file if that is on this machine.
struct Configuration {
    compiled: Arc<Compiled>,
    python: Option<(Arc<vfs::Source>, JitFunction)>,
}

/// A PTX file, with the version of the Python file that it was compiled from, if that has been seen.
#[derive(Clone)]
struct Output {
    compiled: Arc<Compiled>,
    compiled_from: Option<Arc<vfs::Source>>,
}

/// What is kept between keystrokes.
struct Search {
    text: Arc<str>,
    stamps: Vec<(PathBuf, vfs::Stamp)>,
    outputs: Vec<Output>,
    is_cut: bool,
}

impl Frontend for Source {
    fn load(&self, source: &Arc<vfs::Source>, context: &Context, earlier: Option<Unit>) -> Result<Unit> {
        let earlier =
            earlier.and_then(|unit| (unit.lowered as Box<dyn Any>).downcast::<Kernels>().ok()).and_then(|own| own.0);
        let (functions, folders) = (jit_functions(source), caches::folders(&source.path, context));
        let stamps: Vec<_> = folders.iter().map(|folder| (folder.clone(), vfs::stamp(folder))).collect();
        // Typing changes no output, so the folders are not listed again.
        let search = match earlier {
            Some(earlier) if earlier.stamps == stamps && earlier.text != source.text => {
                Search { text: source.text.clone(), ..earlier }
            }
            earlier => {
                let names: Vec<&str> = functions.iter().map(|own| &source.text[own.name.clone()]).collect();
                let (paths, known) =
                    (caches::outputs(&folders, &names), earlier.map(|earlier| earlier.outputs).unwrap_or_default());
                let on_disk = vfs::read(&source.path).ok().map(|text| vfs::Source::new(source.path.clone(), text));
                let outputs = paths
                    .iter()
                    .take(MOST_OUTPUTS)
                    .filter_map(|path| read_output(path, on_disk.as_ref()?, &known, context));
                Search {
                    text: source.text.clone(),
                    stamps,
                    outputs: outputs.collect(),
                    is_cut: paths.len() > MOST_OUTPUTS,
                }
            }
        };
        let current = |own: &Output| {
            own.compiled_from.as_ref().filter(|then| have_same_functions(then, source))?;
            Some(Configuration {
                compiled: own.compiled.clone(),
                python: Some((source.clone(), own.compiled.function_in(source)?)),
            })
        };
        let mut configurations: Vec<Configuration> = search.outputs.iter().filter_map(current).collect();
        // A kernel that was dumped is in the cache too, with its metadata.
        if configurations.iter().any(|own| own.compiled.metadata.shared.is_some()) {
            configurations.retain(|own| own.compiled.metadata.shared.is_some());
        }
        let mut unit = unit(source, configurations, context);
        for function in &functions {
            let (site, name) = (Site::new(source.clone(), function.name.clone()), &source.text[function.name.clone()]);
            let is_called =
                |other: &JitFunction| source.text[other.name.end..other.whole.end].contains(&format!("{name}("));
            if functions.iter().any(is_called) {
                continue;
            }
            let message = match search.outputs.iter().any(|own| *own.compiled.entry().name == *name) {
                true => format!(
                    "`{name}` is not analysed, since its file has changed since Triton compiled it: {RECOMPILE}"
                ),
                false => format!(
                    "`{name}` is not analysed, since Triton has left no output for it: run the program once, or call \
                     `triton.compile`, which needs no GPU; then check this file again, or Triton's cache folder"
                ),
            };
            unit.unanalysed.push(Notice::new(site, message));
        }
        let cut = format!("only the newest {MOST_OUTPUTS} of Triton's outputs for these kernels are read");
        unit.notices.extend(search.is_cut.then(|| Notice::new(Site::new(source.clone(), 0..0), cut)));
        unit.lowered = Box::new(Kernels(Some(search)));
        Ok(unit)
    }
}

/// Nothing if it was compiled from another file. One that was compiled on another machine is known by its name.
fn read_output(path: &Path, on_disk: &Arc<vfs::Source>, known: &[Output], context: &Context) -> Option<Output> {
    let (ptx, file_name) = (context.files.get(path).ok()?, on_disk.path.file_name()?);
    if let Some(same) = known.iter().find(|own| Arc::ptr_eq(&own.compiled.ptx, &ptx)) {
        return Some(same.clone());
    }
    let compiled = Compiled::read(Some(ptx).filter(|own| own.text.contains(&*file_name.to_string_lossy()))?, context)?;
    let named = Path::new(&*compiled.origin.path);
    let is_moved = named.file_name() == Some(file_name) && path.starts_with(context.config.root()) && !named.exists();
    let is_ours = is_moved || paths::normalize(named) == *on_disk.path;
    is_ours.then(|| Output {
        compiled_from: compiled.matches_disk(on_disk).then(|| on_disk.clone()),
        compiled: Arc::new(compiled),
    })
}

/// The unit of one PTX file in a cache or dump folder. Nothing if it is not as Triton writes it.
pub(super) fn load_output(ptx: &Arc<vfs::Source>, context: &Context) -> Option<Unit> {
    let compiled = Arc::new(Compiled::read(ptx.clone(), context)?);
    let above = ptx.path.ancestors().take(4).find_map(|beside| find_original(&compiled.origin.path, beside, context));
    let Some(python) = above else { return Some(unit(ptx, vec![Configuration { compiled, python: None }], context)) };
    let function = compiled.function_in(&python).filter(|_| compiled.matches_disk(&python));
    let configuration =
        function.map(|function| Configuration { compiled: compiled.clone(), python: Some((python.clone(), function)) });
    let mut unit = unit(ptx, Vec::from_iter(configuration), context);
    if unit.launches.is_empty() {
        let (name, file, bytes) = (&compiled.entry().name, paths::display(&python.path), &compiled.entry().name_bytes);
        let message =
            format!("`{name}` is not analysed, since {file} has changed since Triton compiled it: {RECOMPILE}");
        unit.notices.push(Notice::new(Site::new(ptx.clone(), bytes.start as usize..bytes.end as usize), message));
    }
    unit.inputs.push(python);
    Some(unit)
}

fn unit(main: &Arc<vfs::Source>, configurations: Vec<Configuration>, context: &Context) -> Unit {
    let places = Arc::new(configurations);
    let mut unit = Unit { lowered: Box::new(Kernels(None)), ..Unit::empty(vec![main.clone()], places.clone()) };
    for Configuration { compiled, .. } in places.iter() {
        let Some(site) = places.locate(compiled.name_span()) else { continue };
        let (reference, identity) = (compiled.reference(), format!("triton {}", compiled.ptx.path.display()));
        let key = KernelKey { reference: reference.clone(), identity: identity.into(), payload: compiled.clone() };
        if compiled.metadata.shared.is_none() && compiled.ptx.text.contains(".extern .shared") {
            let message = "a dump does not say how much shared memory a kernel takes, so its fit is not checked; the cache folder does";
            unit.notices.push(Notice::new(site.clone(), message));
        }
        unit.definitions.push(Definition { name: reference.name.clone(), identity: key.identity.clone(), site });
        unit.launches
            .push(FoundLaunch::certain(super::launch_at(compiled.name_span(), reference, compiled.shape()), key));
        unit.inputs.extend(Some(compiled.ptx.clone()).filter(|own| own.path != main.path));
    }
    let target = places
        .first()
        .and_then(|newest| newest.compiled.module.target.as_ref())
        .filter(|_| !context.config.has_gpu_setting);
    unit.inferred.gpu =
        target.and_then(|target| Gpu::find(target).ok().or_else(|| Gpu::nearest_to(target))).map(Arc::new);
    unit
}

impl SourceMap for Vec<Configuration> {
    fn locate(&self, span: Span) -> Option<Site> {
        let Configuration { compiled, python } = self.iter().find(|own| own.compiled.anchor == span.anchor)?;
        let Some((source, function)) = python else {
            return Some(Site::new(compiled.ptx.clone(), span.start as usize..span.end as usize));
        };
        let is_whole = (span.start..span.end) == compiled.entry().bytes;
        let line = (span != compiled.name_span() && !is_whole).then(|| compiled.site_of(span.start, source)).flatten();
        Some(line.unwrap_or_else(|| {
            Site::new(source.clone(), if is_whole { &function.whole } else { &function.name }.clone())
        }))
    }

    fn commenting_edit(&self, site: &Site, comment: &str) -> Edit {
        match self.iter().any(|own| own.python.is_none()) {
            true => commenting::in_cpp(site, comment),
            false => commenting::in_python(site, None, comment),
        }
    }

    fn statistics(&self, kernel: &Kernel) -> Option<Statistics> {
        let compiled = &self.iter().find(|own| own.compiled.anchor == kernel.name_span.anchor)?.compiled;
        Some(compiled.module.statistics(compiled.entry()))
    }

    /// The compiler lays out shared memory, so its conflicts are not the user's to cure.
    fn suits(&self, rule: Rule, _: Span) -> bool {
        ptx::suits_compiled_code(rule) && rule != Rule::BankConflict
    }

    fn advice(&self, rule: Rule, _: Span) -> Option<&'static str> {
        Some(match rule {
            Rule::UncoalescedAccess => {
                "let one axis of the block of pointers step by one element, with a stride that is known to be 1"
            }
            Rule::LowOccupancy | Rule::RegisterSpill => "try smaller blocks, fewer `num_stages`, or other `num_warps`",
            _ => return None,
        })
    }
}

/// A key holds its configuration.
struct Kernels(Option<Search>);

impl Lowered for Kernels {
    fn lower(&self, key: &KernelKey) -> Option<(Kernel, Revision)> {
        Some((key.payload.downcast_ref::<Compiled>()?.lower(), self.revision(key)?))
    }

    fn revision(&self, key: &KernelKey) -> Option<Revision> {
        Some(FxBuildHasher.hash_one(key.payload.downcast_ref::<Compiled>()?.anchor))
    }
}

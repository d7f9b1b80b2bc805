//! Shows how much of a folder the front end understands: `cargo run --release --example survey -- PATH [--ir]`.
//!
//! It prints a line for each instance of a kernel and for each thing skipped in it, and then the totals.

#[path = "../tests/front/print.rs"]
mod print;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use warplens_base::Span;
use warplens_cuda::{Headers, Instance, Options, Source, Target, Unit, holds_gpu_code};
use warplens_ir::visit::{self, Node};
use warplens_ir::{Stmt, StmtKind};

struct Folder {
    paths: Vec<PathBuf>,
    sources: RefCell<BTreeMap<PathBuf, Arc<Source>>>,
}

fn list(path: &Path, out: &mut Vec<PathBuf>) {
    match path.read_dir() {
        Ok(entries) => entries.flatten().for_each(|entry| list(&entry.path(), out)),
        Err(_) => out.push(path.to_owned()),
    }
}

impl Folder {
    fn read(&self, path: &Path) -> Option<Arc<Source>> {
        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        let read =
            || Source::new(path.clone(), String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).into());
        Some(self.sources.borrow_mut().entry(path.clone()).or_insert_with(read).clone())
    }
}

impl Headers for Folder {
    fn find(&self, includer: &Path, name: &str, _: bool) -> Option<Arc<Source>> {
        let nearness =
            |path: &&PathBuf| path.components().zip(includer.components()).take_while(|(a, b)| a == b).count();
        let elsewhere = || {
            self.paths.iter().filter(|path| path.to_string_lossy().ends_with(&format!("/{name}"))).max_by_key(nearness)
        };
        self.read(&includer.with_file_name(name)).or_else(|| self.read(elsewhere()?))
    }
}

fn place(unit: &Unit, span: Span) -> String {
    let line = |(file, offset): (&Arc<Source>, usize)| {
        format!("{}:{}", file.path().display(), 1 + file.text()[..offset + span.start as usize].matches('\n').count())
    };
    unit.locate(span.anchor).map_or("nowhere".into(), line)
}

fn survey(root: &Path, shows_ir: bool) {
    let mut folder = Folder { paths: Vec::new(), sources: RefCell::default() };
    list(root, &mut folder.paths);
    folder.paths.sort();
    let options = Options { target: Target::Nvidia { arch: 800 }, defines: Vec::new() };
    let is_code = |path: &&PathBuf| {
        path.extension().is_some_and(|end| ["cu", "cuh", "hip", "cpp", "h", "hpp"].iter().any(|known| end == *known))
    };
    let sources = folder.paths.iter().filter(is_code).filter_map(|path| folder.read(path));
    let units: Vec<Unit> = sources
        .filter(|source| source.path().extension().is_some_and(|end| end == "cu") || holds_gpu_code(source.text()))
        .map(|source| Unit::new(source, &options, &folder))
        .collect();
    let mut work: Vec<(&Unit, Instance, &str)> = Vec::new();
    let definitions: BTreeMap<_, _> = units
        .iter()
        .flat_map(|unit| unit.kernels().into_iter().map(move |kernel| (kernel.identity.clone(), unit)))
        .collect();
    for unit in &units {
        unit.problems()
            .iter()
            .for_each(|problem| println!("problem {}: {}", place(unit, problem.span), problem.message));
        for entry in unit.host_entries() {
            let program = unit.take_program(&entry).expect("the entry is this unit's");
            shows_ir.then(|| println!("{}", print::program(&program)));
            for function in &program.functions {
                visit::stmt(&function.body, &mut |node| {
                    if let Node::Stmt(Stmt { kind: StmtKind::Unknown { reason, .. }, span }) = node {
                        println!("  host {}: {reason}", place(unit, *span));
                    }
                });
            }
            for instance in &entry.kernels {
                let home =
                    if unit.lower(instance).is_some() { Some(&unit) } else { definitions.get(instance.identity()) };
                home.is_none().then(|| println!("undefined {instance:?}"));
                work.extend(
                    home.map(|home| {
                        (*home, instance.clone(), if instance.is_guessed() { "guessed" } else { "launched" })
                    }),
                );
            }
        }
    }
    let launched: BTreeSet<_> = work.iter().map(|(_, instance, _)| instance.identity().clone()).collect();
    for unit in &units {
        let own = unit.kernels().into_iter().filter(|kernel| unit.files()[0].offset_of(kernel.span.anchor).is_some());
        let defaults =
            own.filter(|kernel| !launched.contains(&kernel.identity)).flat_map(|kernel| kernel.defaults.clone());
        work.extend(defaults.map(|instance| (unit, instance, "unlaunched")));
    }
    let (mut seen, mut whole) = (BTreeSet::new(), 0);
    for (unit, instance, how) in work {
        let Some(kernel) = unit.lower(&instance) else { continue };
        if seen.insert((place(unit, kernel.name_span), instance.reference().key.clone())) {
            println!("{how} {} {}", place(unit, kernel.name_span), kernel.instance);
            kernel
                .skipped
                .iter()
                .for_each(|skipped| println!("  skipped {}: {}", place(unit, skipped.span), skipped.reason));
            shows_ir.then(|| println!("{}", print::program(&kernel.program)));
            whole += usize::from(kernel.skipped.is_empty());
        }
    }
    println!(
        "{} units, {} instances, {whole} whole ({:.1}%)",
        units.len(),
        seen.len(),
        100.0 * whole as f64 / seen.len() as f64
    );
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let work = move || {
        survey(Path::new(arguments.first().map_or(".", String::as_str)), arguments.iter().any(|flag| flag == "--ir"))
    };
    std::thread::Builder::new()
        .stack_size(256 << 20)
        .spawn(work)
        .expect("a thread starts")
        .join()
        .expect("the survey ends");
}

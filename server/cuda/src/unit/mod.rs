//! A translation unit, and the results that are lowered from it on demand.

mod cache;
pub mod demands;

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use rustc_hash::FxHashSet;
use warplens_base::{Anchor, Span};
use warplens_ir::{Kernel, Name, Program};

use self::cache::Cache;
use crate::index::reach::{self, HostFunction, Reach};
use crate::index::{Changes, Index, Indexed, PRELUDE, body_key};
use crate::lex::symbol::{Sym, unique};
use crate::lower::{HostEntry, Instance, KernelDefinition, LoweredEntry, Lowerer};
use crate::preprocess::predefined::{self, BuildFlags, Options, Target};
use crate::preprocess::source::Source;
use crate::preprocess::{self, Headers, Macros, Output, Placed, Problem};
use crate::sema::{Mode, World};
use crate::syntax::{Decl, Event, Shape, Specifiers, is_operator};

#[derive(Clone, Debug)]
pub struct DeviceFunction {
    pub name: Name,
    pub name_span: Span,
}

/// Work that [`Unit::kernels`] or [`Unit::host_entries`] would do, and that any thread can do ahead of them.
pub struct Task<'a>(Root<'a>);

enum Root<'a> {
    Kernel(&'a Indexed),
    Host(&'a HostFunction),
}

/// A translation unit: a main file, which may be a header, and all that it includes.
pub struct Unit {
    predefined: Macros,
    is_amd: bool,
    warp_lanes: u32,
    max_registers: Option<u32>,
    output: Output,
    index: Index,
    reach: Reach,
    /// By declaration and namespace.
    definitions: Cache<(u64, Sym), Option<Arc<KernelDefinition>>>,
    entries: Cache<(u64, Sym), Arc<LoweredEntry>>,
    /// By the instance's fingerprint.
    revisions: Cache<u64, u64>,
}

/// Reads the models of the toolkit's headers, which the first unit would otherwise wait for.
pub fn warm_up() {
    std::sync::LazyLock::force(&PRELUDE);
}

impl Unit {
    pub fn new(main: Arc<Source>, options: &Options, headers: &dyn Headers) -> Unit {
        Unit::with_flags(main, options, &BuildFlags::default(), headers)
    }

    pub fn with_flags(main: Arc<Source>, options: &Options, flags: &BuildFlags, headers: &dyn Headers) -> Unit {
        let mut predefined = PRELUDE.macros.clone();
        predefined::define(&mut predefined, options, flags, predefined::is_hip(&main, options));
        let (output, index, reach, definitions, entries, revisions) = Default::default();
        let mut unit = Unit {
            predefined,
            is_amd: matches!(options.target, Target::Amd { .. }),
            warp_lanes: if let Target::Amd { lanes, .. } = options.target { lanes } else { 32 },
            max_registers: flags.max_registers,
            output,
            index,
            reach,
            definitions,
            entries,
            revisions,
        };
        unit.update(main, headers);
        unit
    }

    /// Brings the unit up to date after an edit of the main file or of a header. Other options need a new unit.
    pub fn update(&mut self, main: Arc<Source>, headers: &dyn Headers) {
        let mut macros = std::mem::take(&mut self.output.macros);
        macros.clear();
        macros.extend(self.predefined.iter().map(|(name, definition)| (*name, definition.clone())));
        let is_first = self.output.files.is_empty();
        self.output = preprocess::run(&main, macros, headers, std::mem::take(&mut self.output.expansions));
        if is_first {
            self.index = Index::new(&self.output.expansions, &self.index);
            self.reach = Reach::new(&self.index);
        } else {
            let changes = self.index.update(&self.output.expansions);
            self.follow(changes);
        }
        self.output.problems.extend(self.index.too_deep.clone());
    }

    /// Drops what was worked out from the declarations that changed.
    fn follow(&mut self, Changes { mut keys, mut interfaces, spares_host_code }: Changes) {
        if !spares_host_code {
            let old = std::mem::replace(&mut self.reach, Reach::new(&self.index));
            for key in old.names.symmetric_difference(&self.reach.names).map(|&name| reach::key(name)) {
                keys.insert(key);
                interfaces.insert(key);
            }
        }
        self.definitions.invalidate(&keys);
        self.revisions.invalidate(&keys);
        interfaces.extend(keys.iter().map(|key| body_key(key.1)));
        self.entries.invalidate(&interfaces);
    }

    /// Frees the main file's host functions, whose expanded dispatch macros are often most of a unit. Kernels can still
    /// be lowered, but the unit has no host entries left, and must not be updated.
    pub fn forget_host_code(&mut self) {
        let mut expansions = std::mem::take(&mut self.output.expansions);
        let host_name = |placed: &Placed| match &placed.expansion.events[..] {
            [Event::Decl(decl)] if placed.file == 0 && reach::is_host(decl) && decl.shape == Shape::Definition => {
                // `main` stays, since it tells a program from a fragment.
                decl.name().filter(|&name| !is_operator(name) && &*name != "main")
            }
            _ => None,
        };
        // A macro from a missing header may make a function a device function, so one that other code names stays.
        let mut unnamed: FxHashSet<Sym> = expansions.iter().filter_map(host_name).collect();
        let is_unnamed =
            |placed: &Placed, unnamed: &FxHashSet<Sym>| host_name(placed).is_some_and(|name| unnamed.contains(&name));
        let mut count = usize::MAX;
        while !unnamed.is_empty() && std::mem::replace(&mut count, unnamed.len()) > unnamed.len() {
            for placed in &expansions {
                let is_prototype = matches!(&placed.expansion.events[..], [Event::Decl(decl)] if decl.specifiers == Specifiers::default() && decl.shape == Shape::Prototype);
                if !is_prototype && !is_unnamed(placed, &unnamed) {
                    placed.expansion.names().for_each(|name| _ = unnamed.remove(&name));
                }
            }
        }
        expansions.retain(|placed| !is_unnamed(placed, &unnamed));
        self.output.files[0].forget_syntax();
        self.index = Index::new(&expansions, &Index::default());
        (self.reach.functions, self.entries) = Default::default();
    }

    /// The main file first, then each header once.
    pub fn files(&self) -> &[Arc<Source>] {
        &self.output.files
    }

    /// The headers that were not found, other than those that are never looked for.
    pub fn missing_headers(&self) -> &[Name] {
        &self.output.missing
    }

    /// The file that a span stands in, and its bytes there.
    pub fn locate(&self, span: Span) -> Option<(&Arc<Source>, Range<usize>)> {
        self.files().iter().find_map(|file| Some((file, file.range_of(span)?)))
    }

    pub fn problems(&self) -> &[Problem] {
        &self.output.problems
    }

    fn lowerer(&self, mode: Mode) -> Lowerer<'_> {
        Lowerer::lowering(
            World {
                index: &self.index,
                reach: &self.reach,
                files: self.files(),
                is_amd: self.is_amd,
                warp_lanes: self.warp_lanes,
            },
            mode,
        )
    }

    /// They come in two batches, since host code would wait for the kernels that it names.
    pub fn pending_tasks(&self) -> [Vec<Task<'_>>; 2] {
        let kernels = self.kernel_declarations().filter(|indexed| !self.definitions.contains(&indexed.cache_key()));
        let uncalled = self.reach.functions.iter().filter(|(_, called)| !called).map(|(function, _)| function);
        let hosts = uncalled
            .filter(|host| !self.is_unused_library_code(host) && !self.entries.contains(&host.cache_key(&self.index)));
        [kernels.map(Root::Kernel).map(Task).collect(), hosts.map(Root::Host).map(Task).collect()]
    }

    pub fn run_task(&self, task: &Task<'_>) {
        match task.0 {
            Root::Kernel(indexed) => drop(self.definition(indexed)),
            Root::Host(function) => drop(self.lower_entry(function)),
        }
    }

    pub(crate) fn kernel_declarations(&self) -> impl Iterator<Item = &Indexed> {
        self.index.kernels.iter().map(|&position| &self.index.decls[position as usize])
    }

    /// The kernels defined in the main file and in its headers, in order.
    pub fn kernels(&self) -> Vec<Arc<KernelDefinition>> {
        let mut seen = FxHashSet::default();
        let distinct = self.kernel_declarations().filter(|indexed| seen.insert(indexed.cache_key()));
        distinct.filter_map(|indexed| self.definition(indexed)).collect()
    }

    fn definition(&self, indexed: &Indexed) -> Option<Arc<KernelDefinition>> {
        self.definitions.get_or(indexed.cache_key(), || {
            let mut lowerer = self.lowerer(Mode::Device);
            (lowerer.kernel_definition(indexed).map(Arc::new), lowerer.dependencies)
        })
    }

    /// The device functions and methods defined in one of the unit's files, in order.
    pub fn device_functions(&self, file: &Source) -> Vec<DeviceFunction> {
        fn collect(decl: &Decl, found: &mut Vec<DeviceFunction>) {
            let is_device = decl.shape == Shape::Definition && decl.specifiers.has(Specifiers::DEVICE);
            let name = decl.name().filter(|_| is_device);
            found.extend(name.map(|name| DeviceFunction { name: name.name(), name_span: decl.name_span }));
            decl.classes.iter().flat_map(|class| class.members.iter()).for_each(|member| collect(member, found));
        }
        let position = self.files().iter().position(|known| known.path() == file.path());
        let mut found = Vec::new();
        let own = self.index.decls.iter().filter(|indexed| Some(indexed.file) == position);
        own.for_each(|indexed| collect(&indexed.decl, &mut found));
        found
    }

    /// The host functions that launch kernels, directly or not, and that no other of them calls.
    pub fn host_entries(&self) -> Vec<Arc<HostEntry>> {
        let (mut entries, mut covered) = (Vec::new(), FxHashSet::default());
        let uncalled = self.reach.functions.iter().filter(|(_, called)| !called);
        // A call may go where lowering cannot follow. Callers usually stand below their callees, so these are tried from the last up.
        let called = self.reach.functions.iter().rev().filter(|(_, called)| *called);
        for (function, _) in uncalled.chain(called) {
            if !covered.contains(&function.decl.id) && !self.is_unused_library_code(function) {
                let lowered = self.lower_entry(function);
                covered.extend(lowered.covered.iter().copied());
                entries.extend(lowered.entry.clone());
            }
        }
        entries
    }

    /// A header's template that this unit does not instantiate is left to the header's own unit.
    fn is_unused_library_code(&self, function: &HostFunction) -> bool {
        let indexed = &self.index.decls[function.position];
        indexed.decl.span.is_built_in()
            || (indexed.file != 0 && (indexed.decl.is_template || function.decl.is_template))
    }

    fn lower_entry(&self, function: &HostFunction) -> Arc<LoweredEntry> {
        self.entries.get_or(function.cache_key(&self.index), || {
            let mut lowerer = self.lowerer(Mode::Host);
            (Arc::new(lowerer.host_entry(function)), lowerer.dependencies)
        })
    }

    /// The IR of one of [`Unit::host_entries`]. It is kept for the next caller.
    pub fn program(&self, entry: &HostEntry) -> Option<Arc<Program>> {
        let program = self.take_program(entry)?;
        *entry.program.lock().unwrap_or_else(PoisonError::into_inner) = Some(program.clone());
        Some(program)
    }

    /// The same, to be used once: host code is the largest IR there is. A later caller has it lowered again.
    pub fn take_program(&self, entry: &HostEntry) -> Option<Arc<Program>> {
        let take = |entry: &HostEntry| entry.program.lock().unwrap_or_else(PoisonError::into_inner).take();
        take(entry).or_else(|| {
            let (function, _) =
                self.reach.functions.iter().find(|(function, _)| function.cache_key(&self.index) == entry.key)?;
            take(&*self.lowerer(Mode::Host).host_entry(function).entry?)
        })
    }

    /// The IR of an instance, which the unit does not keep, and its revision. There is none if the kernel's
    /// definition is not in this unit.
    pub fn lower(&self, instance: &Instance) -> Option<(Kernel, u64)> {
        let mut lowerer = self.lowerer(Mode::Device);
        let identity_of = |indexed: &Indexed| Some(self.definition(indexed)?.identity.clone());
        let mut kernel = lowerer.kernel(instance, identity_of)?;
        // What a kernel says of itself wins over the build's cap.
        if kernel.launch_bounds.is_none() {
            kernel.max_registers = kernel.max_registers.or(self.max_registers);
        }
        Some((kernel, self.revisions.get_or(instance.fingerprint(), || (unique(), lowerer.dependencies))))
    }

    /// The revision that the instance was last lowered at, if nothing that its IR was made from has changed since.
    pub fn revision(&self, instance: &Instance) -> Option<u64> {
        self.revisions.get(&instance.fingerprint())
    }

    /// Frees the names that each instantiation looked up. They only serve to tell whether an edit has changed it.
    pub fn forget_revisions(&self) {
        self.revisions.clear();
    }

    /// The uses of macros in an item, outermost only, each with its arguments. Code from an argument has its own span
    /// inside the use; code from the macro's body has the span of the whole use.
    pub fn macro_uses(&self, anchor: Anchor) -> Vec<Span> {
        let expansion = self.output.expansions.iter().find(|placed| placed.expansion.anchor == anchor);
        expansion
            .into_iter()
            .flat_map(|placed| placed.expansion.uses.iter())
            .map(|used| Span::new(anchor, used.start, used.end))
            .collect()
    }

    /// Whether a macro or anything at namespace scope has this name.
    pub fn declares(&self, name: &str) -> bool {
        let name = Sym::new(name);
        self.output.macros.contains_key(&name) || self.index.declares(name)
    }
}

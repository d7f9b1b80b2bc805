//! Counts all that a launch does, as it is after compilation: the input of the time model.

mod addresses;
mod affine;
mod domain;
mod frequency;
mod growth;
mod intensity;
mod requests;
mod sizes;
mod streams;

use warplens_base::Span;
use warplens_gpu::{Instructions, Operations};
use warplens_ir::Scope as Joined;

use self::addresses::Describer;
use self::frequency::Frequencies;
use self::streams::Streams;
use super::cost::EventCosts;
use super::unrolling::Compiled;
use crate::eval::Evaluator;
use crate::eval::scenario::Scenario;
use crate::facts::{AccessKind, Array, Promotion, Space, Split};
use crate::sym::{Deps, Sym};
use crate::time::Workload;
use crate::time::workload::{Requests, Scope, footprints};
use crate::trace::{Arithmetic, EventKind};

/// A counter's step, its test and the branch back.
const LOOP_INSTRUCTIONS: f64 = 3.0;
/// What every thread runs: reading its indices, and its exit.
const ENTRY_INSTRUCTIONS: f64 = 6.0;
/// What a run-time index into an array in registers takes.
const SELECTS: f64 = 4.0;
/// The sectors of a request to local memory where the lanes use one index, and where each has its own.
const LOCAL_SECTORS: [f64; 2] = [4.0, 16.0];

/// What the other analyses have found.
pub(super) struct Inputs<'a> {
    pub costs: &'a EventCosts,
    pub causes: &'a [(u32, Sym, u32)],
    pub compiled: &'a [Compiled],
    pub arrays: &'a [Array],
    pub splits: &'a [Split],
    pub promotions: &'a [Promotion],
}

struct Builder<'e, 'a> {
    eval: &'e mut Evaluator<'a>,
    compiled: &'e [Compiled],
    frequencies: Frequencies,
    describer: Describer,
    streams: Streams,
    workload: Workload,
    /// The instructions that are known, and those that are guesses.
    certainty: [f64; 2],
}

pub(super) fn workload(eval: &mut Evaluator, inputs: Inputs) -> Workload {
    let unit_strides = unit_strides(eval, inputs.costs);
    let assumed = sizes::assume(eval, &unit_strides);
    eval.values.pin(&assumed.values);
    eval.values.set(Scenario::Round, &[]);
    let frequencies = Frequencies::new(eval);
    let launched = frequencies.launched_blocks();
    let workload = Workload {
        loops: eval.trace.loops.iter().map(|repeat| repeat.head).collect(),
        sector: eval.gpu.sector_bytes().into(),
        assumed_sizes: assumed.listed,
        tensor_cores: eval.trace.tensor_cores,
        has_uncounted_products: eval.trace.has_uncounted_products,
        ..Workload::default()
    };
    let (describer, compiled) = (Describer::new(eval, &assumed.values, launched), inputs.compiled);
    let mut builder =
        Builder { eval, compiled, frequencies, describer, streams: Streams::default(), workload, certainty: [0.0; 2] };
    builder.add_accesses(inputs.costs, inputs.causes);
    builder.add_local_arrays(inputs.arrays);
    builder.add_events();
    let arithmetic = std::mem::take(&mut builder.eval.trace.arithmetic);
    arithmetic.iter().for_each(|entry| builder.add_arithmetic(entry, &inputs));

    let Builder { eval, mut frequencies, streams, mut workload, certainty, .. } = builder;
    let whole = frequencies.of(eval, &Default::default());
    workload.streams = streams.finish(&mut workload.requests);
    let working = |axis: usize| workload.streams.iter().map(|stream| stream.grid[axis]).reduce(f64::max);
    workload.grid = [0, 1, 2].map(|axis| working(axis).unwrap_or(whole.domain.0[axis].count as f64));
    workload.idle_blocks = launched - workload.blocks();
    workload.threads = workload.blocks() * eval.threads() as f64;
    workload.instructions.integer += whole.warps * ENTRY_INSTRUCTIONS;
    workload.path.integer += workload.blocks() * ENTRY_INSTRUCTIONS;
    let bytes = footprints(&workload.streams, Scope::GRID, workload.sector);
    workload.footprint_bytes = bytes.iter().fold(0.0, |total, bytes| total + bytes);
    workload.requested_bytes = workload.streams.iter().fold(0.0, |total, stream| total + stream.requested_bytes);
    let elements = workload
        .streams
        .iter()
        .map(|stream| stream.cover(Scope::GRID, 1.0).bytes / stream.layout.element.min(4) as f64);
    workload.elements = elements.reduce(f64::max).unwrap_or(workload.threads);
    workload.formula =
        intensity::formula(eval.trace, &arithmetic, &workload, &bytes, (&assumed.blocks, &assumed.values));
    workload.assumed_trips = frequencies.assumed_trips;
    workload.guessed_share = certainty[1] / (certainty[0] + certainty[1]).max(1.0);
    eval.trace.arithmetic = arithmetic;
    eval.values.pin(&[]);
    workload
}

/// The sizes that alone decide how far apart lanes are. Such a stride is most often 1.
fn unit_strides(eval: &mut Evaluator, costs: &EventCosts) -> Vec<Sym> {
    let unknown = eval.trace.accesses().filter(|found| !costs.contains_key(&found.0)).map(|found| found.2.offset);
    let (arena, mut symbols) = (&eval.trace.arena, Vec::new());
    for term in unknown.flat_map(|offset| arena.terms(offset).1) {
        if arena.has(term.0, Deps::thread(warplens_ir::Axis::X)) && !affine::is_opaque(arena, term.0) {
            arena.symbols(term.0, &mut symbols);
        }
    }
    symbols.retain(|&symbol| !eval.values.sizes.is_extent(symbol));
    symbols
}

impl Builder<'_, '_> {
    fn note_guess(&mut self, is_guess: bool, instructions: f64) {
        self.certainty[usize::from(is_guess)] += instructions;
    }

    fn add_arithmetic(&mut self, entry: &Arithmetic, inputs: &Inputs) {
        let at = self.frequencies.of(self.eval, &entry.context);
        let counts = Operations(entry.operations.map(f64::from));
        counts
            .iter()
            .for_each(|(precision, count)| self.workload.operations.0[precision as usize] += count * at.threads);
        // It runs once for all the iterations that do not change it, unless a loop that does lies inside them.
        let (mut repeats, mut is_pinned, mut is_constant) = (1.0, false, !entry.varies.any(Deps::SIZE));
        for (depth, &id) in entry.context.loops.iter().enumerate().rev() {
            let compiled = self.compiled[id as usize];
            let may_change = entry.varies.any(Deps::DATA) && compiled.may_alias;
            if entry.varies.any(Deps::counter(depth)) || may_change {
                is_pinned |= !compiled.is_unrolled;
                is_constant &= compiled.is_unrolled;
            } else if !is_pinned {
                repeats *= at.domain.loops()[depth].count.max(1) as f64;
            }
        }
        if is_constant {
            return;
        }
        let instructions = entry.instructions * (at.warps / repeats);
        self.workload.instructions += instructions;
        // The results of a tile in registers do not wait for one another.
        let loops =
            entry.context.loops.iter().enumerate().rev().take_while(|pair| self.compiled[*pair.1 as usize].is_unrolled);
        let is_tile = loops.filter(|pair| entry.varies.any(Deps::counter(pair.0))).count() > 1;
        self.workload.path += entry.instructions * (at.blocks / repeats / if is_tile { 2.0 } else { 1.0 });
        self.note_guess(at.is_guess, instructions.total());

        let is_inside = |head: Span| entry.context.guards.iter().any(|guard| guard.span == head);
        for split in inputs.splits.iter().filter(|split| is_inside(split.head)) {
            let idle = 1.0 - at.threads / (at.warps * self.eval.warp_size() as f64).max(1.0);
            self.workload.avoidable.push((split.head, instructions * idle));
        }
        for promotion in inputs.promotions.iter().filter(|promotion| promotion.span.contains(entry.span)) {
            // In single precision the conversions go, and the arithmetic costs little beside this.
            let doubles = Instructions {
                double: instructions.double,
                special: instructions.special.min(instructions.double),
                ..Instructions::NONE
            };
            self.workload.avoidable.push((promotion.span, doubles));
        }
    }

    /// Barriers, the branches of loops, and bulk copies.
    fn add_events(&mut self) {
        for event in self.eval.trace.events.clone() {
            match &event.kind {
                EventKind::Barrier(scope) => {
                    let at = self.frequencies.of(self.eval, &event.context);
                    self.workload.instructions.other += at.warps;
                    self.workload.path_barriers += if *scope == Joined::Warp { 0.0 } else { at.blocks };
                }
                &EventKind::Loop(id) if !self.compiled[id as usize].is_unrolled => {
                    let repeat = &self.eval.trace.loops[id as usize];
                    let inside = self.eval.trace.arithmetic.iter().map(|entry| &entry.context);
                    let mut inside =
                        self.eval.trace.events[repeat.events.clone()].iter().map(|event| &event.context).chain(inside);
                    let Some(context) = inside.find(|context| context.loops.last() == Some(&id)).cloned() else {
                        continue;
                    };
                    let (at, each) = (
                        self.frequencies.of(self.eval, &context),
                        LOOP_INSTRUCTIONS / self.compiled[id as usize].copies,
                    );
                    self.workload.instructions.integer += at.warps * each;
                    self.workload.path.integer += at.blocks * each;
                }
                EventKind::BulkCopy(copy) => {
                    let (at, Some((place, bytes))) =
                        (self.frequencies.of(self.eval, &event.context), copy.global.zip(copy.bytes))
                    else {
                        continue;
                    };
                    if at.threads == 0.0 || self.eval.trace.arena.has(bytes, Deps::OPAQUE) {
                        continue;
                    }
                    self.eval.values.set(Scenario::Round, &at.point);
                    let bytes = self.eval.value(bytes).at(0).clamp(1, 1 << 20);
                    let layout = addresses::of_tiles(&self.eval.trace.arena, place, bytes, &at);
                    let (buffer, sectors) =
                        (u32::MAX - self.workload.requests.len() as u32, bytes as f64 / self.workload.sector);
                    let loops = &event.context.loops;
                    let stream = self.streams.add(
                        buffer,
                        copy.kind,
                        true,
                        layout,
                        vec![0],
                        (loops, 0, &at),
                        at.threads * bytes as f64,
                    );
                    // It passes through no bank of L1.
                    let plain = Requests::plain("a bulk copy".into(), Space::Constant, copy.kind, at.threads, sectors);
                    self.workload.requests.push(Requests { stream: Some(stream), ..plain });
                }
                _ => {}
            }
        }
    }

    /// An index that is not a constant after unrolling takes an access to local memory, or a chain of selects.
    fn add_local_arrays(&mut self, arrays: &[Array]) {
        let local = || arrays.iter().filter(|array| array.space == Space::Local);
        self.workload.local_bytes = local().filter_map(|array| array.bytes).sum::<u64>() as f64;
        let mut batch = self.workload.requests.iter().map(|requests| requests.batch).max().unwrap_or(0);
        for indexing in self.eval.trace.local_indexing.clone() {
            let (deps, loops) =
                (self.eval.trace.arena.deps(indexing.offset), indexing.context.loops.iter().enumerate());
            let stays =
                |(depth, &id): (usize, &u32)| deps.any(Deps::counter(depth)) && !self.compiled[id as usize].is_unrolled;
            let array = local().find(|array| array.variable == indexing.variable);
            if array.is_none() && !deps.any(Deps::THREAD | Deps::DATA) && !loops.clone().any(stays) {
                continue;
            }
            let at = self.frequencies.of(self.eval, &indexing.context);
            let Some(array) = array.filter(|_| at.warps > 0.0) else {
                self.workload.instructions.integer += at.warps * SELECTS;
                self.workload.path.integer += at.blocks * SELECTS;
                continue;
            };
            let sectors = LOCAL_SECTORS[usize::from(deps.any(Deps::THREAD))];
            let plain = Requests::plain(array.name.clone(), Space::Local, indexing.kind, at.warps, sectors);
            let waits = [if indexing.kind == AccessKind::Load { at.blocks } else { 0.0 }, 1.0];
            batch += 1;
            self.workload.requests.push(Requests { passes: [sectors / 4.0, 1.0], batch, waits, ..plain });
        }
    }
}

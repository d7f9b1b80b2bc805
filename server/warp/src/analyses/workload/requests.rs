//! Turns a trace's accesses into the requests that the compiled kernel makes, and the streams of their addresses.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warplens_gpu::{Gpu, active_lanes};

use warplens_ir::AtomicOp::{Add, And, Max, Min, Or, Xor};

use super::Builder;
use super::addresses::Addresses;
use super::frequency::Frequency;
use crate::analyses::cost::EventCosts;
use crate::facts::{AccessKind, Cost, Space};
use crate::sym::{Deps, Node, Sym, Tag, gcd};
use crate::time::footprint::{Layout, Level, Spacing, Stride, Strides, progressions};
use crate::time::workload::Requests;
use crate::trace::{AccessEvent, Context, EventKind, Origin};

/// The loads that one warp has in flight at most.
const MOST_IN_FLIGHT: f64 = 16.0;
/// The values that the compiler keeps in registers to move their loads out of a loop.
const MOST_HOISTED: f64 = 32.0;
const WIDEST_REQUEST: i64 = 16;

/// Accesses that differ only by a constant, with nothing between them that keeps their order.
struct Group {
    event: usize,
    frequency: Rc<Frequency>,
    /// From the first one's address.
    shifts: Vec<i64>,
    /// The events of the others.
    others: Vec<usize>,
    batch: u32,
}

/// What unrolling and hoisting make of a group, within one thread.
struct Body {
    /// The iterations that one copy of the compiled code stands for.
    iterations: f64,
    /// The distinct elements that it moves, and the bytes of those that are adjacent and aligned.
    elements: f64,
    width: i64,
    /// The innermost loops that become one batch of loads.
    batched_loops: usize,
}

impl Builder<'_, '_> {
    pub(super) fn add_accesses(&mut self, costs: &EventCosts, causes: &[(u32, Sym, u32)]) {
        for group in self.groups() {
            self.add_group(group, costs, causes);
        }
    }

    fn groups(&mut self) -> Vec<Group> {
        let (mut groups, mut positions, mut batches) =
            (Vec::<Group>::new(), FxHashMap::default(), FxHashMap::default());
        let (mut depths, mut first_shifts) = (FxHashMap::<Sym, u32>::default(), Vec::new());
        // A stage ends at a barrier or at the edge of a loop. A store also holds back the loads that it may alias.
        let (mut stage, mut stores, mut last_loop) = (0u32, [0u32; 2], None);
        for at in 0..self.eval.trace.events.len() {
            let event = self.eval.trace.events[at].clone();
            let own_loop = event.context.loops.iter().copied().rfind(|&id| !self.compiled[id as usize].is_unrolled);
            let ends_stage = matches!(
                event.kind,
                EventKind::Barrier(_) | EventKind::Wait { .. } | EventKind::Opaque { synchronizes: true }
            );
            stage += u32::from(ends_stage || std::mem::replace(&mut last_loop, own_loop) != own_loop);
            let Some(access) = event.access() else { continue };
            let frequency = self.frequencies.of(self.eval, &event.context);
            if frequency.warps == 0.0 {
                continue;
            }
            let buffer = self.eval.trace.buffer(access);
            let (is_shared, is_restricted) = (buffer.space == Space::Shared, buffer.restrict);
            let is_load = access.kind == AccessKind::Load;
            let epoch = if is_load && !is_restricted { stores[usize::from(is_shared)] } else { 0 };
            stores[usize::from(is_shared)] += u32::from(!is_load && !is_restricted && !access.asynchronous);

            let (arena, mut depth) = (&self.eval.trace.arena, 0);
            for root in event.context.conditions().chain([access.offset]).filter(|&root| arena.has(root, Deps::DATA)) {
                arena.walk(root, |part| {
                    depth = depth.max(depths.get(&part).map_or(0, |known| known + 1));
                    arena.has(part, Deps::DATA) && !matches!(arena.node(part), Node::Opaque(Tag::Load(_), _))
                });
            }
            depths.extend(is_load.then_some((access.value, depth)));
            let count = batches.len() as u32;
            let batch = *batches.entry((stage, epoch, depth, is_shared)).or_insert(count);

            let (moving, fixed) = self.eval.trace.arena.partition(access.offset, Deps::INDEX);
            let shift = self.eval.value(fixed).at(0);
            let key = (access.buffer, access.kind, access.size(), moving, Rc::as_ptr(&frequency), stage, epoch);
            let position = *positions.entry(key).or_insert(groups.len());
            if position == groups.len() {
                groups.push(Group { event: at, frequency, shifts: Vec::new(), others: Vec::new(), batch });
                first_shifts.push(shift);
            } else {
                groups[position].others.push(at);
            }
            groups[position].shifts.push(shift.wrapping_sub(first_shifts[position]));
        }
        groups
    }

    fn add_group(&mut self, mut group: Group, costs: &EventCosts, causes: &[(u32, Sym, u32)]) {
        let event = self.eval.trace.events[group.event].clone();
        let (Some(access), at) = (event.access(), group.frequency.clone()) else { return };
        let (space, loops) = (self.eval.trace.buffer(access).space, &event.context.loops);
        let cost = costs.get(&group.event).map(|known| &known.0);
        let addresses = self.describer.describe(self.eval, access.offset, access.size() as i64, &at, cost.is_none());
        group.shifts.sort_unstable();
        if access.kind != AccessKind::Atomic && !access.volatile {
            group.shifts.dedup();
        }
        let body = self.body(access, &event.context, &addresses, &group);
        let arena = &self.eval.trace.arena;
        // An instruction takes a constant at a fixed address as its operand.
        let is_operand = |(depth, &id): (usize, &u32)| {
            self.compiled[id as usize].is_unrolled || !arena.has(access.offset, Deps::counter(depth))
        };
        if space == Space::Constant
            && !arena.has(access.offset, Deps::THREAD | Deps::BLOCK | Deps::OPAQUE)
            && loops.iter().enumerate().all(is_operand)
        {
            return;
        }

        let piece = i64::from(access.piece());
        let width = if space != Space::Global || access.in_vector { body.width.max(piece) } else { piece };
        let each = (body.elements * access.size() as f64 / width as f64).max(1.0);
        let lanes = cost.map_or_else(|| addresses.lanes.clone(), |cost| cost.picture.lanes());
        let mut price = Price::of(self.eval.gpu, access, space, &lanes, width, cost.filter(|_| width == piece));
        if space == Space::Global && width == piece {
            // Their shifts align them differently.
            let others = group.others.iter().filter_map(|at| Some(costs.get(at)?.0.per_request));
            let (sum, count) = others.fold((price.sectors[0], 1.0), |(sum, count), own| (sum + own, count + 1.0));
            price.sectors[0] = sum / count;
        }
        let in_flight = if self.is_copied_asynchronously(group.event) { MOST_IN_FLIGHT } else { 1.0 };
        let copies = at.blocks / body.iterations;
        let waits = (each / MOST_IN_FLIGHT).max(1.0) / in_flight;
        let shape = self.eval.trace.arena.partition(access.offset, Deps::THREAD).0;
        let last_counter = Deps::counter(loops.len().saturating_sub(1));
        let mut requests = Requests {
            array: self.eval.trace.name_of(access),
            cause: causes.iter().position(|cause| (cause.0, cause.1) == (access.buffer, shape)).map(|at| at as u32),
            space,
            kind: access.kind,
            count: at.warps / body.iterations * each,
            passes: price.passes,
            sectors: price.sectors,
            written_lines: price.written_lines,
            width: width as f64,
            mergeable: (body.width as f64 / width as f64).max(1.0),
            serial: [0.0, price.duplicates],
            loops: loops.iter().copied().collect(),
            is_invariant: !loops.is_empty() && !self.eval.trace.arena.has(access.offset, last_counter),
            stream: None,
            batch: group.batch,
            waits: [if access.kind == AccessKind::Load { copies * waits } else { 0.0 }, each.min(MOST_IN_FLIGHT)],
        };
        self.note_guess(at.is_guess || cost.is_none(), requests.count * (1.0 + price.passes[0]));
        if (space, access.kind) == (Space::Shared, AccessKind::Load) {
            self.workload.shared_words += requests.count * price.lanes * width as f64 / 4.0;
        }
        if space == Space::Global {
            if access.kind == AccessKind::Atomic {
                let whole = addresses.layout.cover(0, addresses.layout.element, |stride| stride.count as f64);
                let updates = requests.count * price.lanes * if price.is_combined { price.lanes.recip() } else { 1.0 };
                requests.serial[0] = updates * access.size() as f64 / (whole.bytes * group.shifts.len() as f64);
            }
            // Each compiled address in a loop is a pointer that steps.
            self.workload.instructions.integer += at.warps / body.iterations;
            let requested = requests.count * requests.sectors[0] * self.workload.sector;
            let shifts: Vec<i64> = group.shifts.iter().map(|shift| addresses.start.wrapping_add(*shift)).collect();
            if access.kind == AccessKind::Atomic {
                // L2 must fetch what it updates.
                let (layout, kind) = (addresses.layout.clone(), AccessKind::Load);
                let stream = Some(self.streams.add(
                    access.buffer,
                    kind,
                    true,
                    layout,
                    shifts.clone(),
                    (loops, 0, &at),
                    requested,
                ));
                let fetches = Requests::plain(
                    requests.array.clone(),
                    Space::Constant,
                    kind,
                    1.0,
                    requested / self.workload.sector,
                );
                self.workload.requests.push(Requests { stream, cause: requests.cause, ..fetches });
            }
            let stream = self.streams.add(
                access.buffer,
                access.kind,
                false,
                addresses.layout,
                shifts,
                (loops, body.batched_loops, &at),
                requested,
            );
            requests.stream = Some(stream);
        }
        self.workload.requests.push(requests);
    }

    fn is_copied_asynchronously(&self, at: usize) -> bool {
        let next = self.eval.trace.events.get(at + 1).and_then(|event| event.access());
        next.is_some_and(|store| store.asynchronous)
    }

    fn body(&self, access: &AccessEvent, context: &Context, addresses: &Addresses, group: &Group) -> Body {
        let (buffer, loops) = (self.eval.trace.buffer(access), &context.loops);
        let branches = context.guards.iter().filter(|guard| guard.origin == Origin::Branch);
        let tested = branches
            .map(|guard| self.eval.trace.arena.deps(guard.condition))
            .filter(|deps| deps.any(Deps::THREAD | Deps::BLOCK | Deps::FREE));
        let tested = tested.fold(Deps::NONE, |all, deps| all | deps);
        let (size, mut strides, mut distinct) = (access.size() as i64, Strides::new(), group.shifts.clone());
        distinct.dedup();
        progressions(&distinct, &mut strides);
        let (mut iterations, mut elements, mut outermost) = (1.0, group.shifts.len() as f64, loops.len());
        let (may_merge, mut stays_even) = (access.kind != AccessKind::Atomic && !access.volatile, true);
        let mut batched_loops = 0;
        for (depth, &id) in loops.iter().enumerate().rev().filter(|_| may_merge) {
            let (compiled, trips) = (self.compiled[id as usize], group.frequency.domain.loops()[depth].count as f64);
            let moves = self.eval.trace.arena.has(access.offset, Deps::counter(depth))
                || self.eval.trace.loops[id as usize].steps_by_launch;
            // Copies under different conditions stay apart, even at one address.
            let is_tested = tested.any(Deps::counter(depth));
            stays_even &= !(is_tested || moves && compiled.starts_anywhere && buffer.space == Space::Shared);
            let is_free = match access.kind {
                AccessKind::Load => compiled.frees_loads(buffer.space) || buffer.restrict && !compiled.has_barrier,
                _ => !compiled.has_barrier && (moves || buffer.restrict),
            };
            if !is_free || !moves && !compiled.is_unrolled && elements > MOST_HOISTED {
                break;
            }
            let copies = if moves && !compiled.is_unrolled { compiled.copies.min(trips) } else { trips };
            (iterations, outermost) = (iterations * copies, depth);
            if moves {
                let own = addresses.layout.strides.iter().find(|stride| stride.level == Level::Loop(depth as u8));
                stays_even &= own.is_some_and(|stride| stride.spacing == Spacing::Even) && addresses.layout.table == 0;
                strides.extend(own.map(|&stride| Stride { count: copies as i64, ..stride }));
            }
            if moves || is_tested && compiled.is_unrolled {
                elements *= copies;
            }
            batched_loops += usize::from(compiled.is_unrolled && elements <= MOST_HOISTED);
            if moves && !compiled.is_unrolled {
                break;
            }
        }
        let lowest = distinct.first().copied().unwrap_or(0);
        let cover =
            Layout { element: size, strides: strides.clone(), table: 0 }.cover(0, 1, |stride| stride.count as f64);
        let is_merged = |stride: &Stride| matches!(stride.level, Level::Loop(depth) if usize::from(depth) >= outermost);
        let outer = addresses.layout.strides.iter().filter(|stride| !is_merged(stride));
        let apart = outer.chain(strides.iter().filter(|stride| stride.step as f64 >= cover.run));
        let alignment = apart
            .fold(gcd(WIDEST_REQUEST, addresses.start.wrapping_add(lowest)), |common, stride| gcd(common, stride.step));
        let adjacent = 1 << (cover.run.min(WIDEST_REQUEST as f64) as i64).max(1).ilog2();
        let (elements, width) = match may_merge && stays_even {
            true => (elements.min(cover.bytes / size as f64), alignment.min(adjacent)),
            false => (elements, 1),
        };
        Body { iterations, elements, width, batched_loops }
    }
}

/// What one request takes, and the least that it could.
struct Price {
    passes: [f64; 2],
    sectors: [f64; 2],
    written_lines: f64,
    lanes: f64,
    /// The lanes that share each address, where they update it in turn.
    duplicates: f64,
    /// The compiler has one lane make the update for the whole warp.
    is_combined: bool,
}

impl Price {
    /// `cost` is the average over the launch, where that is known. `lanes` are those of one request.
    fn of(
        gpu: &Gpu,
        access: &AccessEvent,
        space: Space,
        lanes: &[Option<i64>],
        width: i64,
        cost: Option<&Cost>,
    ) -> Price {
        let mask = active_lanes(lanes);
        // Sizes that are made up can give addresses that no machine has.
        let addresses: Vec<i64> = lanes.iter().map(|lane| (lane.unwrap_or(0) << 8 >> 8) & -width).collect();
        let bytes = width as u32;
        let counted = match space {
            Space::Shared if access.is_matrix_row => gpu.matrix_cost(&addresses, mask),
            Space::Shared => gpu.shared_cost(&addresses, mask, bytes, access.kind != AccessKind::Load),
            Space::Constant => gpu.constant_cost(&addresses, mask),
            Space::Global | Space::Local => gpu.global_cost(&addresses, mask, bytes),
        };
        let own = cost.map_or([counted.count.into(), counted.ideal.into()], |cost| [cost.per_request, cost.ideal]);
        let (active, distinct) = (f64::from(mask.count_ones()), gpu.constant_cost(&addresses, mask).count);
        let is_atomic = access.kind == AccessKind::Atomic;
        let is_combined = is_atomic
            && distinct == 1
            && access.ty.is_integer()
            && matches!(access.atomic, Some(Add | Min | Max | And | Or | Xor));
        let duplicates = if is_atomic && !is_combined { active / f64::from(distinct.max(1)) } else { 1.0 };
        let (passes, sectors) = match space {
            Space::Global | Space::Local => {
                let least = (own[1] * f64::from(gpu.sector_bytes()) / 128.0).max(1.0);
                ([gpu.l1_passes(&addresses, mask, bytes).max(least), least], own)
            }
            // An atomic reads and then writes.
            _ => (own.map(|passes| if is_atomic { 2.0 * passes } else { passes }), [0.0; 2]),
        };
        let is_written = space == Space::Global && access.kind != AccessKind::Load;
        let written_lines = if is_written { gpu.lines(&addresses, mask, bytes).min(sectors[0]) } else { 0.0 };
        Price {
            passes: [passes[0] * duplicates, passes[1]],
            sectors,
            written_lines,
            lanes: active.max(1.0),
            duplicates,
            is_combined,
        }
    }
}

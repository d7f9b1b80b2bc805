//! Describes the addresses of one access as strides over threads, blocks and iterations.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::affine::{Affine, is_opaque};
use super::domain::Index;
use super::frequency::Frequency;
use crate::eval::Evaluator;
use crate::eval::scenario::{Scenario, mix};
use crate::eval::values::Values;
use crate::sym::{Deps, Node, Sym, Tag, UNBOUNDED};
use crate::time::footprint::{Layout, Level, Spacing, Stride, Strides, progressions};

/// The points at which an index that enters an address in no linear way is tried.
const PROBES: i64 = 6;

pub(super) struct Addresses {
    /// The lowest.
    pub start: i64,
    pub layout: Layout,
    /// Those of the fullest warp at one point, with a stand-in for what is loaded. Only made if asked for.
    pub lanes: Vec<Option<i64>>,
}

/// The lanes' part of an offset, and the lanes that are active.
type ShapeKey = (Sym, Vec<u64>);

pub(super) struct Describer {
    /// Evaluates for thread 0 alone.
    first_thread: Values,
    /// The lowest address and the strides of a block's threads, by their part of an offset and their masks.
    shapes: FxHashMap<ShapeKey, Rc<(i64, Strides)>>,
    launched_threads: f64,
}

fn level_of(at: usize) -> Level {
    if at < 3 { Level::Block(at as u8) } else { Level::Loop((at - 3).min(255) as u8) }
}

impl Describer {
    pub fn new(eval: &Evaluator, sizes: &[(Sym, i64)], blocks: f64) -> Describer {
        let mut first_thread = Values::new([1; 3], eval.trace.warp_size, Default::default());
        first_thread.pin(sizes);
        Describer { first_thread, shapes: FxHashMap::default(), launched_threads: blocks * eval.threads() as f64 }
    }

    pub fn describe(
        &mut self,
        eval: &mut Evaluator,
        offset: Sym,
        element: i64,
        at: &Frequency,
        wants_lanes: bool,
    ) -> Addresses {
        eval.values.set(Scenario::Round, &at.point);
        let line = Affine::of(eval, offset);
        let per_thread = eval.trace.arena.add(line.shape, line.irregular);
        let (lowest, strides) = &*self.of_threads(eval, per_thread, at, line.irregular == Sym::ZERO);
        let mut found = Addresses {
            start: line.constant.wrapping_add(*lowest),
            layout: Layout { element, strides: strides.clone(), table: 0 },
            lanes: Vec::new(),
        };
        let arena = &eval.trace.arena;
        for (position, index) in at.domain.0.iter().enumerate().filter(|pair| pair.1.sym != Sym::ZERO) {
            let slope = line.slope(index.sym);
            let (by, is_free) = slope.map_or((0, false), |slope| (slope.by, slope.is_free));
            let (by, below, spacing) = match arena.mentions(line.irregular, index.sym) {
                true => self.probe(eval, line.irregular, by, position, at),
                false => (
                    by,
                    by.wrapping_mul(if by < 0 { index.first + index.count - 1 } else { index.first }),
                    Spacing::Even,
                ),
            };
            found.start = found.start.wrapping_add(below);
            if by != 0 && index.count > 1 {
                let spacing = if is_free { Spacing::Disjoint } else { spacing };
                found.layout.strides.push(Stride {
                    level: level_of(position),
                    spacing,
                    step: by.saturating_abs(),
                    count: index.count,
                });
            }
        }
        if wants_lanes {
            let (width, offsets) = (eval.warp_size(), eval.value(per_thread));
            let fullest = (0..at.masks.len()).max_by_key(|&warp| at.masks[warp].count_ones()).unwrap_or(0);
            let lane = |lane: usize| (at.masks[fullest] >> lane & 1 == 1).then(|| offsets.at(fullest * width + lane));
            found.lanes = (0..width).map(lane).collect();
        }
        // Where the rest gives each thread of the grid a place of its own, an unknown term only displaces it a little.
        let moves = |level: Level| found.layout.strides.iter().any(|stride| stride.level == level);
        let mut axes = (0..3).filter(|&axis| at.domain.0[axis].count > 1).peekable();
        if !(moves(Level::Within) && axes.peek().is_some() && axes.all(|axis| moves(level_of(axis)))) {
            line.opaque.iter().for_each(|&term| self.add_opaque(eval, term, at, &mut found));
        }
        found
    }

    fn of_threads(&mut self, eval: &mut Evaluator, part: Sym, at: &Frequency, is_fixed: bool) -> Rc<(i64, Strides)> {
        let key = (part, at.masks.clone());
        if let Some(known) = self.shapes.get(&key).filter(|_| is_fixed) {
            return known.clone();
        }
        let (offsets, mut strides) = (eval.value(part), Strides::new());
        let mut offsets: Vec<i64> = eval.active(&at.masks).map(|thread| offsets.at(thread)).collect();
        offsets.dedup();
        offsets.sort();
        offsets.dedup();
        progressions(&offsets, &mut strides);
        let found = Rc::new((offsets.first().copied().unwrap_or(0), strides));
        self.shapes.insert(key, found.clone());
        found
    }

    /// For an index with this slope and a part in `irregular`: its average step, and how far its lowest address lies
    /// from what the point gives `irregular`.
    fn probe(
        &mut self,
        eval: &Evaluator,
        irregular: Sym,
        slope: i64,
        position: usize,
        at: &Frequency,
    ) -> (i64, i64, Spacing) {
        let (index, mut point): (Index, _) = (at.domain.0[position], at.point.clone());
        let mut value = |of: i64| {
            point[position].1 = of;
            self.first_thread.set(Scenario::Round, &point);
            self.first_thread.value(&eval.trace.arena, irregular).at(0).wrapping_add(slope.wrapping_mul(of))
        };
        let own = at.point[position].1;
        let here = value(own).wrapping_sub(slope.wrapping_mul(own));
        let last = index.first + index.count - 1;
        let inner: Vec<(i64, i64)> =
            (1..=PROBES).map(|part| index.sample(part, PROBES + 2).min(last)).map(|of| (of, value(of))).collect();
        let ((from, start), (to, end)) = (inner[0], inner[inner.len() - 1]);
        let by = end.wrapping_sub(start).checked_div(to - from).unwrap_or(0);
        let on_line = |of: i64| start.wrapping_add(by.wrapping_mul(of - from));
        // A clamp at the edges leaves the rest on a line.
        if to > from && inner.iter().all(|&(of, value)| value == on_line(of)) {
            return (by, on_line(if by < 0 { last } else { index.first }).wrapping_sub(here), Spacing::Even);
        }
        let values = inner.iter().map(|pair| pair.1).chain([value(index.first), value(last)]);
        let (low, high) = values.fold((i64::MAX, i64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let steps = (index.count - 1).max(1);
        (high.saturating_sub(low).saturating_add(steps - 1) / steps, low.wrapping_sub(here), Spacing::Uneven)
    }

    /// Loaded indices are taken to scatter over a table with an entry for each of them, and other unknown ones to
    /// count up.
    fn add_opaque(&self, eval: &mut Evaluator, (term, by): (Sym, i64), at: &Frequency, found: &mut Addresses) {
        let arena = &eval.trace.arena;
        let (fixed, moving): (Vec<Sym>, Vec<Sym>) =
            arena.factors(term).into_iter().partition(|&factor| !is_opaque(arena, factor));
        let mut loaded = Deps::NONE;
        arena.walk(term, |part| {
            loaded = loaded
                | if matches!(arena.node(part), Node::Opaque(Tag::Load(_), _)) { arena.deps(part) } else { Deps::NONE };
            arena.has(part, Deps::DATA)
        });
        let (low, high) = arena.bounds(moving[0]);
        let fixed: Vec<Sym> = fixed.into_iter().filter(|&factor| !arena.has(factor, Deps::INDEX)).collect();
        let mut pitch =
            fixed.into_iter().fold(by, |pitch, factor| pitch.saturating_mul(eval.value(factor).at(0))).saturating_abs();
        // A loaded start with a loop of loaded length is that of a segment.
        let segments =
            found.layout.strides.iter().filter(|stride| matches!(stride.level, Level::Loop(_)) && at.is_guess);
        pitch = segments
            .filter(|stride| stride.step == pitch)
            .fold(pitch, |pitch, stride| pitch.saturating_mul(stride.count));

        let keys = eval.value(moving[0]);
        let mut keys_of_block: Vec<i64> = eval.active(&at.masks).map(|thread| keys.at(thread)).collect();
        keys_of_block.sort_unstable();
        keys_of_block.dedup();
        let arena = &eval.trace.arena;
        let is_new = |position: usize| found.layout.strides.iter().all(|known| known.level != level_of(position));
        let indices =
            at.domain.0.iter().enumerate().rev().filter(|(position, index)| {
                index.sym != Sym::ZERO && arena.mentions(term, index.sym) && is_new(*position)
            });
        let sources = indices.map(|(position, index)| (level_of(position), arena.deps(index.sym), index.count));
        let sources: Vec<_> =
            [(Level::Within, Deps::THREAD, keys_of_block.len() as i64)].into_iter().chain(sources).collect();
        let is_bounded = high.saturating_sub(low) < UNBOUNDED;
        let entries =
            sources.iter().filter(|source| loaded.any(source.1)).map(|source| source.2 as f64).product::<f64>();
        let entries = if is_bounded { high - low + 1 } else { entries.min(self.launched_threads) as i64 }.max(1);
        let (mut step, mut scatters) = (pitch, false);
        for (level, deps, count) in sources.into_iter().filter(|source| source.2 > 1) {
            let spacing = if is_bounded || loaded.any(deps) { Spacing::Scattered } else { Spacing::Even };
            found.layout.strides.push(Stride { level, spacing, step, count });
            scatters |= spacing == Spacing::Scattered;
            step = if spacing == Spacing::Even { step.saturating_mul(count) } else { step };
        }
        found.layout.table =
            found.layout.table.saturating_add(if scatters { pitch.saturating_mul(entries - 1) } else { 0 });

        let fullest = (0..at.masks.len()).max_by_key(|&warp| at.masks[warp].count_ones()).unwrap_or(0);
        let mut seen = Vec::new();
        for (lane, address) in found.lanes.iter_mut().enumerate().filter_map(|(lane, own)| Some((lane, own.as_mut()?)))
        {
            let key = keys.at(fullest * eval.warp_size() + lane);
            let rank = i64::from(crate::number(key, &mut seen));
            let entry = if is_bounded || loaded.any(Deps::THREAD) {
                (mix(rank as u64 + 1) >> 1) as i64 % entries
            } else {
                rank
            };
            *address = address.wrapping_add(entry.wrapping_mul(pitch));
        }
    }
}

/// A bulk copy moves a tile of its own for each block and iteration that its place varies with.
pub(super) fn of_tiles(arena: &crate::sym::Arena, place: Sym, bytes: i64, at: &Frequency) -> Layout {
    let moving =
        at.domain.0.iter().enumerate().filter(|(_, index)| index.sym != Sym::ZERO && arena.mentions(place, index.sym));
    let threads = if arena.has(place, Deps::THREAD) { at.masks.iter().map(|mask| mask.count_ones()).sum() } else { 1 };
    let counts =
        moving.map(|(position, index)| (level_of(position), index.count)).chain([(Level::Within, threads.into())]);
    let strides = counts.map(|(level, count)| Stride { level, spacing: Spacing::Disjoint, step: bytes, count });
    Layout { element: bytes, strides: strides.collect(), table: 0 }
}

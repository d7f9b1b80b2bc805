//! The grid is rounded up to whole groups of merged blocks. This keeps the extra blocks away from global memory.

use std::collections::BTreeMap;

use warplens_base::Span;
use warplens_ir::VarId;
use warplens_warp::sym::{self, Arena, Deps, Sym, Var};
use warplens_warp::trace::{AccessEvent, Event, Trace};
use warplens_warp::{AccessKind, Space};

use super::AXES;
use super::plan::Plan;
use crate::query::{Body, Observed, Probes, covers, launch_shapes, quotients, tree};
use crate::{Result, Run, Subject};

pub(super) struct Edges {
    trace: Trace,
    /// The value of each integer parameter.
    parameters: Vec<(VarId, Sym)>,
    /// The accesses that stay inside their shared array under any guard.
    pub within_bounds: Vec<Span>,
}

/// The old grid's side along an axis, as the kernel can compute it, and the accesses that must be tested against it.
pub(super) struct Limit {
    pub axis: usize,
    pub blocks: String,
    pub sites: Vec<Span>,
}

impl Edges {
    pub fn observe(subject: &Subject, run: Run, body: &Body) -> Result<Edges> {
        let (mut probes, program) = (Probes::default(), body.program);
        let first = tree::statements(body.root).first().ok_or("the kernel is empty")?;
        let integers = program.function(program.entry).parameters.iter().copied();
        let integers = integers.filter(|&id| program.variable(id).ty.is_integer() && body.is_stable(id));
        let watched: Vec<_> =
            integers.map(|id| (id, probes.add_variable(first, id, &program.variable(id).ty))).collect();
        let observed = probes.run(run.kernel, &launch_shapes(run)[0], subject.gpu)?;
        let parameters = watched.into_iter().filter_map(|(id, probe)| Some((id, observed.value(probe)?))).collect();
        let mut trace = observed.trace;
        let offsets: Vec<Sym> = trace.accesses().map(|(_, _, access)| access.offset).collect();
        let bounds = |offset: Sym| {
            let folded = trace.arena.with_remainders(offset, Deps::INDEX);
            (offset, trace.arena.bounds(folded))
        };
        let bounds: BTreeMap<Sym, (i64, i64)> = offsets.into_iter().map(bounds).collect();
        // An extra block loads nothing, so its tiles may hold anything.
        let is_steered = |value: Sym| trace.arena.has(value, Deps::DATA | Deps::UNKNOWN);
        let shared = || trace.accesses().filter(|(_, _, access)| trace.buffer(access).space == Space::Shared);
        ensure!(
            !shared().any(|(_, _, access)| is_steered(access.offset)
                || trace.arena.has(access.offset, Deps::BLOCK)
                || access.volatile)
                && !trace.loops.iter().any(|record| is_steered(record.condition))
                && !trace.local_indexing.iter().any(|own| is_steered(own.offset)),
            "data or the block's index decides a loop's length, or a place in shared memory"
        );
        let is_inside = |access: &AccessEvent| {
            let ((low, high), buffer) = (bounds[&access.offset], trace.buffer(access));
            buffer.space == Space::Shared
                && low >= 0
                && buffer.size.is_some_and(|size| high as u64 + access.size() <= size)
        };
        let is_always_inside =
            |span: &Span| trace.accesses().all(|(_, event, own)| event.span != *span || is_inside(own));
        let within_bounds: Vec<Span> =
            trace.accesses().map(|(_, event, _)| event.span).filter(is_always_inside).collect();
        Ok(Edges { trace, parameters, within_bounds })
    }

    /// Nothing for an axis along which the kernel's own guards turn the extra blocks away.
    pub fn limits(&self, body: &Body, plan: &Plan) -> Result<Vec<Limit>> {
        let (mut arena, mut limits, leaves) = (self.trace.arena.clone(), Vec::new(), plan.leaves());
        for (axis, factor) in plan.factors.into_iter().enumerate().filter(|own| own.1 > 1) {
            let blocks = self.trace.grid[axis];
            ensure!(blocks != Sym::ONE, "the grid has one block along `{}`", AXES[axis].name());
            if arena.divisor(blocks) % i64::from(factor) == 0 {
                continue;
            }
            let mut sites = Vec::new();
            for (_, event, access) in self.trace.accesses() {
                let site = Observed::site(event);
                let varies = leaves.iter().any(|leaf| leaf.stmt.span.contains(site) && leaf.axes[axis]);
                let is_global = self.trace.buffer(access).space != Space::Shared;
                if is_global
                    && (varies || access.kind != AccessKind::Load)
                    && !is_turned_away(&mut arena, event, axis, blocks)
                {
                    sites.push(site);
                }
            }
            if !sites.is_empty() {
                let blocks =
                    self.formula(&mut arena, body, blocks).ok_or("the kernel cannot tell where the grid ends")?;
                limits.push(Limit { axis, blocks, sites });
            }
        }
        Ok(limits)
    }

    /// A side of the grid as a number, a parameter, or a parameter over a constant.
    fn formula(&self, arena: &mut Arena, body: &Body, blocks: Sym) -> Option<String> {
        let mut sides = vec![1];
        arena.walk(blocks, |part| {
            if let sym::Node::Op(_, _, by) = arena.node(part) {
                sides.extend(arena.as_int(*by).filter(|&by| by > 1));
            }
            true
        });
        let known = arena.as_int(blocks).map(|blocks| blocks.to_string());
        let mut pairs =
            self.parameters.iter().flat_map(|&(id, size)| sides.iter().map(move |&side| (body.name(id), size, side)));
        known.or_else(|| {
            pairs.find_map(|(name, size, side)| match quotients(arena, size, side).map(|own| own.contains(&blocks)) {
                [false, false] => None,
                _ if side == 1 => Some(name.to_owned()),
                [true, _] => Some(format!("{name} / {side}")),
                _ => Some(format!("({name} + {}) / {side}", side - 1)),
            })
        })
    }
}

/// Whether a guard such as `16 * blockIdx.x + threadIdx.x < n` fails in every block beyond the grid.
fn is_turned_away(arena: &mut Arena, event: &Event, axis: usize, blocks: Sym) -> bool {
    let tests: Vec<Sym> = event.context.conditions().flat_map(|condition| arena.conjuncts(condition)).collect();
    let mut fails = |test: Sym| {
        let sym::Node::Negative(gap) = *arena.node(test) else { return None };
        let (side, rest) = arena.linear_in(gap, arena.find(Var::Block(AXES[axis]))?)?;
        let (side, (within, fixed)) =
            (arena.as_int(side).filter(|&side| side > 0)?, arena.partition(rest, Deps::INDEX));
        let size = arena.scale(fixed, -1);
        Some(arena.bounds(within).0 >= 0 && covers(arena, blocks, side, size))
    };
    tests.into_iter().any(|test| fails(test) == Some(true))
}

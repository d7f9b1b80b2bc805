//! Stores that reach another element in each round of a loop, though their addresses have no stride.

use warplens_base::Span;
use warplens_ir::Axis;
use warplens_warp::AccessKind;
use warplens_warp::dependence::same_allocation;
use warplens_warp::sym::{Arena, Deps, Sym, Var};
use warplens_warp::trace::{AccessEvent, LoopTrace, Trace};

use super::Assumptions;

/// Pairs of a thread and a round that are tried for one store.
const MOST_CASES: i64 = 1 << 14;

/// The stores that are a loop's only use of their array, and whose rounds `are_apart`.
pub fn lone_stores(
    trace: &mut Trace,
    id: u32,
    assumptions: &mut Assumptions,
    are_apart: impl Fn(&mut Arena, &LoopTrace, &AccessEvent) -> bool,
) -> Vec<Span> {
    let (record, mut found) = (trace.loops[id as usize].clone(), Vec::new());
    let all: Vec<_> = trace.accesses_in(record.events.clone()).map(|own| (own.1.clone(), own.2.clone())).collect();
    for (event, store) in all.iter().filter(|own| own.1.kind == AccessKind::Store) {
        let (same, others): (Vec<_>, Vec<_>) = all.iter().partition(|own| same_allocation(trace, store, &own.1));
        // The caller leaves out each access with its span, as the load of an asynchronous copy has.
        let shares_span = others.iter().any(|own| own.0.span == event.span);
        let is_lone = same.len() == 1 && (!shares_span || others.iter().all(|own| own.1.kind == AccessKind::Load));
        let is_followed = event.context.loops.last() == Some(&id) && !trace.arena.has(store.offset, Deps::UNKNOWN);
        if is_lone && is_followed && are_apart(&mut trace.arena, &record, store) {
            others.iter().for_each(|own| assumptions.assume_no_alias(trace, store, &own.1));
            found.push(event.span);
        }
    }
    found
}

/// In `out[rows[i] * n + i]` for `i < n`, each round has a column of its own, whatever rows the data names.
pub fn has_own_column(arena: &mut Arena, record: &LoopTrace, store: &AccessEvent) -> bool {
    let ((rows, column), size) = (arena.partition(store.offset, Deps::DATA), store.size() as i64);
    let moving: Vec<_> = arena.terms(rows).1.into_iter().filter(|own| arena.mentions(own.0, record.counter)).collect();
    let is_row =
        |&(term, by): &(Sym, i64)| by % size == 0 && record.trips.is_some_and(|own| arena.factors(term).contains(&own));
    !moving.is_empty()
        && moving.iter().all(is_row)
        && arena.linear_in(column, record.counter).is_some_and(|(step, _)| arena.as_int(step) == Some(size))
}

/// Tries each thread of the block in each of so many rounds, as a swizzled address needs.
pub fn is_apart_in_each_case(arena: &mut Arena, counter: Sym, trips: i64, store: &AccessEvent) -> bool {
    let thread = arena.find(Var::Thread(Axis::X));
    let threads = thread.map_or(1, |own| arena.bounds(own).1.saturating_add(1));
    threads.saturating_mul(trips) <= MOST_CASES
        && !arena.has(store.offset, Deps::DATA)
        && (0..threads).all(|number| {
            let given = Vec::from_iter(thread.map(|own| (own, arena.int(number))));
            let own = arena.substitute(store.offset, &given);
            let mut at = |round: i64| {
                let round = arena.int(round);
                arena.substitute(own, &[(counter, round)])
            };
            let offsets: Vec<Sym> = (0..trips).map(&mut at).collect();
            let distances: Option<Vec<i64>> = offsets.iter().map(|&own| arena.distance(own, offsets[0])).collect();
            distances.is_some_and(|mut all| {
                all.sort_unstable();
                all.windows(2).all(|two| two[1] - two[0] >= store.size() as i64)
            })
        })
}

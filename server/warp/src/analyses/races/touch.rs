//! Replays one access against the shadow, and reports whom it collides with.

use warplens_ir::{Scope, Type};

use super::regions::{known_and_open, region_limits};
use super::shadow::{Mark, Shadow};
use super::{Pass, Replay, conflicts, leave_unchecked, waits_in_own_arm};
use crate::analyses::search::is_settled;
use crate::eval::Evaluator;
use crate::eval::lanes::Lanes;
use crate::eval::scenario::Scenario;
use crate::facts::{AccessKind, Position, Race, Touch};
use crate::sym::{Arena, BASE_ALIGN, Deps, Node, Sym, Tag, Var};
use crate::trace::{AccessEvent, Event, Guard, Origin};

/// No GPU has more shared memory than this.
pub(super) const LARGEST: i64 = 256 << 10;
pub(super) const UNKNOWN_SHAPE: &str = "the block's shape is not known";

pub(super) fn replay_access(eval: &mut Evaluator, at: usize, replay: &mut Replay) {
    let event = eval.trace.events[at].clone();
    let Some(access) = event.access() else { return };
    if replay.pass == Pass::Doubts && replay.unchecked.iter().any(|known| known.0 == access.buffer) {
        return;
    }
    if access.guessed_size {
        return leave_unchecked(eval, at, "the size of its elements is not known", replay);
    }
    eval.values.set(Scenario::Round, &replay.point);
    // Another flag may go with the one that skips a barrier.
    let is_flag =
        |guard: &&Guard| !eval.trace.arena.has(guard.condition, Deps::INDEX) && guard.origin == Origin::Branch;
    if replay.failing.is_some()
        && !event.context.guards.iter().filter(is_flag).all(|guard| is_settled(eval, guard.condition))
    {
        return;
    }
    let known_guards = event.context.guards.iter().filter(|guard| is_known(eval, guard));
    let mut conditions: Vec<Sym> = known_guards.map(|guard| guard.condition).collect();
    if conditions.len() < event.context.guards.len() || has_guessed_rows(eval, replay) {
        replay.doubtful.insert(at);
        if replay.pass != Pass::Doubts {
            return;
        }
    }
    let (known, open) = known_and_open(eval, access.offset);
    if eval.trace.arena.has(access.offset, Deps::OPAQUE) {
        let is_scattered = eval.trace.arena.has(known, Deps::OPAQUE);
        if is_scattered && replay.pass == Pass::Witness {
            replay_scattered(eval, at, access, replay);
        }
        // A shift that the whole block shares still lets the accesses that have it be compared.
        leave_unchecked(eval, at, "this index depends on values that are not known", replay);
        if is_scattered || eval.trace.arena.has(open, Deps::UNKNOWN) || replay.pass == Pass::Doubts {
            replay.reached.insert(at);
            return;
        }
    }
    conditions.extend(changes_element(eval, access));
    let (threads, offsets) = match reach(eval, at, access, conditions, (known, open), replay) {
        Ok(reached) => reached,
        Err(why) => return leave_unchecked(eval, at, why, replay),
    };
    replay.reached.extend(threads.first().map(|_| at));
    let unit = replay.units[&access.buffer];
    let (written_open, open) = (open, open_key(eval, open, replay));
    let mut shadows = std::mem::take(replay.shadow.entry((access.buffer, open)).or_default());
    let units = (access.size() as i64 / unit).clamp(1, 64);
    let end = threads.iter().map(|&thread| offsets.at(thread) / unit + units).max().unwrap_or(0) as usize;
    replay.touches += (end.saturating_sub(shadows.len()) / 8) as i64 + 32;
    shadows.resize(end.max(shadows.len()), Shadow::default());
    for &thread in &threads {
        let first = offsets.at(thread) / unit;
        let now = Mark { event: at as u32, thread: thread as u16, warp_epoch: replay.warp_order.epoch() };
        for index in first..first + units {
            replay.touches += 1;
            let shadow = &mut shadows[index as usize];
            let mut rival = rival(eval, shadow, now, access.kind, replay);
            if shadow.agreed && access.kind == AccessKind::Store {
                shadow.warps_agreed |= shadow.writer.is_some_and(|earlier| !is_one_warp(eval, earlier, thread));
            }
            if let Some(earlier) = rival.filter(|&earlier| may_agree(eval, earlier, now, access)) {
                shadow.warps_agreed |= !is_one_warp(eval, earlier, thread);
                (shadow.agreed, rival) = (true, None);
            }
            shadow.note(now, access.kind, eval.warp_size());
            if let Some(earlier) = rival {
                let threads = [Some(earlier.thread), Some(now.thread)];
                report(eval, earlier.event as usize, at, threads, Some((written_open, index * unit)), replay);
            }
        }
    }
    replay.shadow.insert((access.buffer, open), shadows);
    let scattered = replay.scattered.iter().copied().find(|&earlier| {
        let other = eval.trace.events[earlier].access();
        other.is_some_and(|other| other.buffer == access.buffer && conflicts(other.kind, access.kind))
    });
    if let Some(earlier) = scattered.filter(|_| {
        replay.pass == Pass::Witness
            && threads.len() > 1
            && is_covered(eval, access, replay, |s| s.readers[0].or(s.writer))
    }) {
        report(eval, earlier, at, [None, None], None, replay);
    }
}

/// The threads that make an access at the point that is set, and the known part of each one's offset. Or else why
/// they are not known.
pub(super) fn reach(
    eval: &mut Evaluator,
    at: usize,
    access: &AccessEvent,
    mut conditions: Vec<Sym>,
    (known, open): (Sym, Sym),
    replay: &mut Replay,
) -> Result<(Vec<usize>, Lanes), &'static str> {
    const UNKNOWN_SIZE: &str = "this index depends on a size that is not known";
    let has_sizes = eval.trace.arena.has(known, Deps::FREE);
    if has_sizes && !has_only_extents(eval, known) {
        return Err(UNKNOWN_SIZE);
    }
    let event = eval.trace.events[at].clone();
    conditions.extend(&*replay.limits.entry(at).or_insert_with(|| region_limits(eval, &event, access, known, open)));
    let (mut masks, offsets) = (eval.masks(conditions), eval.value(known));
    let size = eval.trace.size_of(access).map_or(LARGEST, |size| size.min(LARGEST));
    if let Some(sure) = replay.sure_warps.as_ref().filter(|_| replay.pass != Pass::AllWarps) {
        // Only some warps are sure to exist, and only along x. One that would leave the array is not among them.
        match has_guessed_rows(eval, replay) {
            true if replay.pass == Pass::Doubts => {}
            true => return Err(UNKNOWN_SHAPE),
            false => {
                masks.iter_mut().enumerate().filter(|(warp, _)| !sure.contains(warp)).for_each(|(_, mask)| *mask = 0);
                if eval.active(&masks).any(|thread| offsets.at(thread) >= size) {
                    masks.truncate(1);
                }
            }
        }
    }
    let threads: Vec<usize> = eval.active(&masks).filter(|&thread| (0..size).contains(&offsets.at(thread))).collect();
    // A guessed block or a made-up size that overruns the array is larger than the real one.
    let is_made_up = has_sizes || eval.trace.block.is_guess() && replay.pass != Pass::AllWarps;
    if is_made_up && threads.len() < eval.active(&masks).count() {
        return Err(if has_sizes { UNKNOWN_SIZE } else { "the block's size is not known" });
    }
    Ok((threads, offsets))
}

/// Whether the block is a guess with several rows. A collision in it is no witness, and only casts doubt.
pub(super) fn has_guessed_rows(eval: &Evaluator, replay: &Replay) -> bool {
    replay.sure_warps.is_some() && eval.trace.block.dims[1] > 1
}

/// Whether the replay can tell which threads pass a guard, at the point that is set.
pub(super) fn is_known(eval: &mut Evaluator, guard: &Guard) -> bool {
    let (arena, condition) = (&eval.trace.arena, guard.condition);
    if is_settled(eval, condition) {
        return true;
    }
    let is_loaded_bound = || matches!(arena.node(condition), Node::Negative(_)) && is_evident(arena, condition);
    if arena.has(condition, Deps::UNKNOWN) || arena.has(condition, Deps::OPAQUE) && !is_loaded_bound() {
        return false;
    }
    let is_loop = matches!(guard.origin, Origin::Loop(_));
    let has_constant = !is_loop && eval.trace.has_constant(condition);
    // A test of a mode, such as `kind == 2`, fails at made-up sizes by chance.
    !has_constant && (arena.has(condition, Deps::INDEX) || eval.value(condition).at(0) != 0)
}

/// For a copy within one array: when it goes to another element. Storing an element's own value changes nothing.
fn changes_element(eval: &mut Evaluator, access: &AccessEvent) -> Option<Sym> {
    let arena = &mut eval.trace.arena;
    let (AccessKind::Store, Node::Opaque(Tag::Load(_), key)) = (access.kind, arena.node(access.value)) else {
        return None;
    };
    let (from, base) = (key[0], arena.find(Var::Base(access.buffer))?);
    let to = arena.add_scaled(access.offset, base, BASE_ALIGN);
    let distance = arena.sub(from, to);
    (!arena.has(distance, Deps::FREE)).then(|| arena.truth(distance))
}

/// Offsets with one unknown part can be compared. A part that moves with a counter is another in each iteration.
pub(super) fn open_key(eval: &mut Evaluator, open: Sym, replay: &Replay) -> Sym {
    let arena = &mut eval.trace.arena;
    let iterations: Vec<(Sym, Sym)> =
        replay.point.iter().map(|&(counter, iteration)| (counter, arena.int(iteration))).collect();
    arena.substitute(open, &iterations)
}

fn has_only_extents(eval: &Evaluator, sym: Sym) -> bool {
    let mut symbols = Vec::new();
    eval.trace.arena.symbols(sym, &mut symbols);
    // A mask or a remainder by a size works only for the sizes that it was written for, such as powers of two.
    let (arena, mut polynomial) = (&eval.trace.arena, true);
    arena.walk(sym, |part| {
        let mixes = arena.has(part, Deps::FREE) && arena.has(part, Deps::THREAD);
        polynomial &= !mixes || matches!(arena.node(part), Node::Sum(..) | Node::Product(_) | Node::Select(..));
        mixes
    });
    polynomial && symbols.iter().all(|&symbol| eval.values.sizes.is_extent(symbol))
}

/// Whether two stores to one element may hold the same value, which makes their order harmless.
fn may_agree(eval: &mut Evaluator, earlier: Mark, now: Mark, access: &AccessEvent) -> bool {
    let other = eval.trace.events[earlier.event as usize].access().filter(|other| other.kind == AccessKind::Store);
    let Some(other) = other.map(|other| other.value).filter(|_| access.kind == AccessKind::Store && !access.scratch)
    else {
        return false;
    };
    other == access.value && eval.trace.arena.has(other, Deps::UNKNOWN)
        || eval.value(other).at(earlier.thread.into()) == eval.value(access.value).at(now.thread.into())
}

fn is_one_warp(eval: &Evaluator, mark: Mark, thread: usize) -> bool {
    mark.thread as usize / eval.warp_size() == thread / eval.warp_size()
}

/// An earlier touch by another thread that nothing orders before this one. One from another warp comes first.
fn rival(eval: &Evaluator, shadow: &Shadow, now: Mark, kind: AccessKind, replay: &Replay) -> Option<Mark> {
    let width = eval.warp_size();
    let in_warp = |mark: &Mark| mark.thread as usize / width == now.thread as usize / width;
    let unordered = |mark: &Mark| {
        let is_ordered = || replay.warp_order.orders(mark.thread.into(), mark.warp_epoch, now.thread.into(), width);
        mark.thread != now.thread && !(in_warp(mark) && is_ordered())
    };
    let kind_of = |mark: &Mark| eval.trace.events[mark.event as usize].access().map_or(kind, |access| access.kind);
    let earlier = [shadow.writer, shadow.readers[1], shadow.readers[0], shadow.updaters[1], shadow.updaters[0]];
    let rivals = earlier.into_iter().flatten().filter(unordered).filter(|mark| conflicts(kind_of(mark), kind));
    rivals.min_by_key(in_warp).filter(|_| !shadow.agreed)
}

/// An access at places that loaded data chooses meets whichever thread filled the array.
fn replay_scattered(eval: &mut Evaluator, at: usize, access: &AccessEvent, replay: &mut Replay) {
    let arena = &mut eval.trace.arena;
    let own_part = arena.partition(access.offset, Deps::OPAQUE).1;
    let from_data = arena.has(access.offset, Deps::DATA) && !arena.has(own_part, Deps::THREAD);
    if !arena.has(access.offset, Deps::DATA) || eval.scattering(access.offset, 2).is_none() {
        return;
    }
    if let Some(filler) = unordered_filler(eval, at, access, replay) {
        report(eval, filler, at, [None, None], None, replay);
    }
    if !from_data || eval.trace.block.is_guess() {
        return;
    }
    let (arena, width, epoch) = (&eval.trace.arena, eval.warp_size(), replay.warp_order.epoch());
    let conditions = eval.trace.events[at].context.conditions();
    let conditions: Vec<Sym> = conditions.filter(|&sym| !arena.has(sym, Deps::OPAQUE)).collect();
    eval.values.set(Scenario::Round, &replay.point);
    let masks = eval.masks(conditions);
    let warps = masks.iter().filter(|&&mask| mask != 0).count();
    let writer = |shadow: &Shadow| shadow.writer.filter(|_| !shadow.warps_agreed);
    if warps > 0 && is_covered(eval, access, replay, writer) {
        let writers = replay.shadow[&(access.buffer, Sym::ZERO)].iter().filter_map(writer);
        let unordered = |mark: &Mark| warps > 1 || masks[mark.thread as usize / width] == 0 || mark.warp_epoch == epoch;
        let alone = masks.iter().map(|mask| mask.count_ones()).sum::<u32>() == 1;
        let first =
            writers.filter(unordered).filter(|mark| !alone || eval.active(&masks).next() != Some(mark.thread.into()));
        if let Some(first) = first.map(|mark| mark.event).min() {
            report(eval, first as usize, at, [None, None], None, replay);
        }
    }
    if access.kind != AccessKind::Load && warps > 1 {
        replay.scattered.push(at);
    }
}

/// For an atomic update of a table that data indexes: the store by which another warp has set the table's first two
/// elements since the last barrier. The table may be any part of an array, and each thread may have its own.
fn unordered_filler(eval: &mut Evaluator, at: usize, access: &AccessEvent, replay: &mut Replay) -> Option<usize> {
    let arena = &mut eval.trace.arena;
    let (constant, mut terms) = arena.terms(access.offset);
    terms.retain(|term| !(arena.has(term.0, Deps::OPAQUE) && arena.has(term.0, Deps::THREAD)));
    let start = arena.sum(constant, terms);
    let (known, open) = known_and_open(eval, start);
    let arena = &eval.trace.arena;
    let conditions = eval.trace.events[at].context.conditions().filter(|&sym| !arena.has(sym, Deps::OPAQUE)).collect();
    access.atomic?;
    eval.values.set(Scenario::Round, &replay.point);
    let (threads, offsets) = reach(eval, at, access, conditions, (known, open), replay).ok()?;
    let (unit, open) = (replay.units[&access.buffer], open_key(eval, open, replay));
    let shadows = replay.shadow.get(&(access.buffer, open))?;
    threads.into_iter().find_map(|thread| {
        let [first, second] = [0, access.size() as i64].map(|byte| {
            let shadow = shadows.get(((offsets.at(thread) + byte) / unit) as usize)?;
            shadow.writer.filter(|&writer| !shadow.warps_agreed && !is_one_warp(eval, writer, thread))
        });
        second.and(first).map(|writer| writer.event as usize)
    })
}

/// Whether every element of the array has been touched in this way since the last barrier.
fn is_covered(
    eval: &Evaluator,
    access: &AccessEvent,
    replay: &Replay,
    touched: impl Fn(&Shadow) -> Option<Mark>,
) -> bool {
    let Some(size @ 1..=LARGEST) = eval.trace.size_of(access) else { return false };
    let unit = replay.units[&access.buffer];
    let shadows =
        replay.shadow.get(&(access.buffer, Sym::ZERO)).and_then(|all| all.get(..(size / unit).max(1) as usize));
    shadows.is_some_and(|shadows| shadows.iter().all(|shadow| touched(shadow).is_some()))
}

/// `place` is the unknown part of the later access's offset, and the rest in bytes.
pub(super) fn report(
    eval: &mut Evaluator,
    earlier: usize,
    later: usize,
    threads: [Option<u16>; 2],
    place: Option<(Sym, i64)>,
    replay: &mut Replay,
) {
    let warp = |thread: Option<u16>| thread.map(|thread| thread as usize / eval.warp_size());
    let within_warp = threads[0].is_some() && warp(threads[0]) == warp(threads[1]);
    let known = replay.races.iter().position(|race| race.later.span == eval.trace.events[later].span);
    match (replay.pass, known) {
        (Pass::AllWarps, Some(known)) if !within_warp => return replay.races[known].needs = Scope::Block,
        (Pass::Doubts, None) => return note_doubt(eval, earlier, later, replay),
        // A pair from two warps takes the place of one within a warp, since it needs the stronger barrier.
        (Pass::Witness, known) if known.is_none_or(|known| replay.races[known].within_warp && !within_warp) => {}
        _ => return,
    }
    if replay.excused.contains(&(earlier, later)) || replay.explained.contains(&eval.trace.events[later].span) {
        return;
    }
    let [first, second] = [earlier, later].map(|at| eval.trace.events[at].clone());
    let (Some(a), Some(b)) = (first.access(), second.access()) else { return };
    let doubts = [
        (replay.has_guessed_types && (a.ty != b.ty || a.asynchronous), "the template's arguments are guesses"),
        (
            waits_in_own_arm(eval, [earlier, later], &eval.trace.events[..earlier]),
            "its threads wait in different arms of a condition",
        ),
    ];
    if let Some((_, why)) = doubts.into_iter().find(|doubt| doubt.0) {
        replay.excused.insert((earlier, later));
        return leave_unchecked(eval, later, why, replay);
    }
    let race = Race {
        array: eval.trace.buffer(b).name.clone(),
        earlier: touch(&first, a.kind, threads[0]),
        later: touch(&second, b.kind, threads[1]),
        element: place.and_then(|place| element(eval, b, place)),
        wait: None,
        has_mbarriers: false,
        across_rounds: earlier > later,
        within_warp,
        needs: if within_warp { Scope::Warp } else { Scope::Block },
        volatile: (a.volatile || b.volatile) && [a, b].iter().all(|one| one.volatile || one.kind != AccessKind::Load),
    };
    match known {
        Some(known) => replay.races[known] = race,
        None => replay.races.push(race),
    }
}

pub(super) fn touch(event: &Event, kind: AccessKind, thread: Option<u16>) -> Touch {
    Touch { span: event.span, calls: event.context.calls.clone(), kind, thread: thread.map(u32::from) }
}

/// What lies at an offset, which comes as its unknown part and the rest.
pub(super) fn element(eval: &mut Evaluator, access: &AccessEvent, (open, byte): (Sym, i64)) -> Option<Position> {
    let offset = eval.trace.arena.add_int(open, byte);
    if matches!(&access.ty, Type::Struct(layout) if layout.fields.is_empty()) {
        return eval.trace.arena.show(offset).map(Position::Byte);
    }
    let element = eval.trace.arena.floor(offset, access.size() as i64);
    eval.trace.arena.show(element).map(Position::Element)
}

/// Two accesses collide if their unknown conditions hold, unless one is in the other's `else`.
fn note_doubt(eval: &mut Evaluator, earlier: usize, later: usize, replay: &mut Replay) {
    let Some(at) = [later, earlier].into_iter().find(|at| replay.doubtful.contains(at)) else { return };
    let buffer = eval.trace.events[at].access().map(|access| access.buffer);
    if replay.unchecked.iter().any(|known| Some(known.0) == buffer) {
        return;
    }
    let [first, second] = [earlier, later].map(|at| eval.trace.events[at].context.clone());
    let arena = &mut eval.trace.arena;
    let excludes = |condition: Sym| {
        let opposite = arena.not(condition);
        !arena.has(condition, Deps::THREAD | Deps::COUNTER) && second.conditions().any(|other| other == opposite)
    };
    if !first.conditions().any(excludes) {
        let why = if has_guessed_rows(eval, replay) {
            UNKNOWN_SHAPE
        } else {
            "it is not known which threads make this access"
        };
        let entry = replay.unchecked.len();
        leave_unchecked(eval, at, why, replay);
        replay.doubts.extend((replay.unchecked.len() > entry).then_some((entry, [earlier, later])));
    }
}

/// Whether a value has no opaque part but sizes, such as a length passed by pointer.
pub(super) fn is_evident(arena: &Arena, value: Sym) -> bool {
    let mut evident = !arena.has(value, Deps::UNKNOWN);
    arena.walk(value, |part| {
        let is_opaque = matches!(arena.node(part), Node::Opaque(..));
        evident &= !is_opaque || arena.is_symbol(part);
        !is_opaque && arena.has(part, Deps::OPAQUE)
    });
    evident
}

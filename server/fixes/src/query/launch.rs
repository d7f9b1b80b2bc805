//! What a launch's grid is known to cover.

use warplens_warp::sym::{Arena, Op, Sym};

/// `size / side`, rounded down and up, in each form that the host's arithmetic may take.
pub fn quotients(arena: &mut Arena, size: Sym, side: i64) -> [Vec<Sym>; 2] {
    let mut divided = |added: i64, after: i64| {
        let (rounded, by) = (arena.add_int(size, added), arena.int(side));
        [arena.floor(rounded, side), arena.op(Op::Div, rounded, by)].map(|quotient| arena.add_int(quotient, after))
    };
    [divided(0, 0).into(), [divided(side - 1, 0), divided(-1, 1)].concat()]
}

/// Proves `blocks * side >= size`.
pub fn covers(arena: &mut Arena, blocks: Sym, side: i64, size: Sym) -> bool {
    let [down, up] = quotients(arena, size, side);
    let exceeds = |arena: &Arena, all: &[Sym], by: i64| {
        all.iter().any(|&quotient| arena.distance(blocks, quotient).is_some_and(|spare| spare >= by))
    };
    let threads = arena.scale(blocks, side);
    exceeds(arena, &up, 0) || exceeds(arena, &down, 1) || arena.distance(threads, size).is_some_and(|spare| spare >= 0)
}

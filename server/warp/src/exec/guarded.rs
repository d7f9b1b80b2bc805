//! Variables that a loop steps only while a bound holds.
//!
//! ```text
//! for (int i = 0; i < 8; ++i)
//!     if (to < end) { out[to] = tile[from]; to += pitch; from += 32; }
//! ```
//!
//! Once the bound fails, nothing that it tests changes, so it fails for good. Every round that passes it has therefore
//! followed only such rounds, and finds `from` at `start + 32 * counter`.

use warplens_ir::{Expr, Loop, Stmt, StmtKind};

use crate::sym::{Arena, Deps, Node, Sym};

/// A value that a loop writes: its placeholder, what stands for it at the start of a round, and what at the end.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub placeholder: Sym,
    pub before: Sym,
    pub after: Sym,
}

/// The condition of a body that is one `if` with no `else`.
pub(super) fn sole_condition(repeat: &Loop) -> Option<&Expr> {
    fn within(stmt: &Stmt) -> Option<&Expr> {
        match &stmt.kind {
            StmtKind::Block(body) if let [only] = &body[..] => within(only),
            StmtKind::If { condition, no: None, .. } => Some(condition),
            _ => None,
        }
    }
    within(&repeat.body)
}

/// The changes that happen only under the bound, by their position, each with what a round that passes it leaves. There
/// are none unless the bound only ever comes nearer, and nothing else reads them. `test` is the loop's own condition.
pub(super) fn steps(
    arena: &mut Arena,
    bound: Sym,
    test: Sym,
    counter: Sym,
    changes: &[Change],
) -> Option<Vec<(usize, Sym)>> {
    let Node::Negative(gap) = *arena.node(bound) else { return None };
    let (mut guarded, mut free, mut moves) = (Vec::new(), Vec::new(), Vec::new());
    let changing = || changes.iter().enumerate().filter(|(_, change)| change.after != change.before);
    let is_fixed = |arena: &Arena, value: Sym| {
        !arena.mentions(value, counter) && !changing().any(|(_, other)| arena.mentions(value, other.placeholder))
    };
    for (at, change) in changing() {
        let [failed, passed] =
            [Sym::FALSE, Sym::TRUE].map(|outcome| arena.substitute(change.after, &[(bound, outcome)]));
        let step = arena.sub(passed, change.before);
        if failed == change.before && is_fixed(arena, step) {
            guarded.push((at, passed));
            moves.push((change.placeholder, arena.add(change.placeholder, step)));
        } else if arena.mentions(bound, change.placeholder) {
            return None;
        } else {
            free.push(failed);
        }
    }
    let moved = arena.substitute(gap, &moves);
    let approach = arena.sub(moved, gap);
    let is_read =
        |&(placeholder, _): &(Sym, Sym)| free.iter().chain([&test]).any(|&value| arena.mentions(value, placeholder));
    let comes_nearer = approach != Sym::ZERO && is_fixed(arena, approach) && arena.is_natural(approach);
    (comes_nearer && !arena.has(bound, Deps::DATA) && !arena.mentions(bound, counter) && !moves.iter().any(is_read))
        .then_some(guarded)
}

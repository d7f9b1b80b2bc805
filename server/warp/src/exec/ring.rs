//! Variables that go round a ring, as the stage of a pipeline does.
//!
//! It has many spellings: `s = (s + 1) % 3`, `s = s == 2 ? 0 : s + 1`, `if (++s >= 3) s -= 3`, `at = (at + 512) & 2047`.
//! So the step is run on the start until that comes back. The values seen give `lowest + unit * ((first + counter) % n)`.

use crate::sym::{Arena, Deps, Node, Sym};

/// The most positions of a ring.
const MAX_POSITIONS: usize = 16;

/// The value in the counter's iteration, if a variable that each iteration takes from `own` to `next` comes back to its
/// start through evenly spaced constants.
pub(super) fn position(arena: &mut Arena, own: Sym, next: Sym, start: Sym, counter: Sym) -> Option<Sym> {
    let first = arena.as_int(start)?;
    let mut is_closed = !arena.has(next, Deps::INDEX | Deps::SIZE | Deps::DATA | Deps::POINTER);
    arena.walk(next, |part| {
        is_closed &= part == own || !matches!(arena.node(part), Node::Opaque(..));
        is_closed && part != own
    });
    let mut seen = vec![first];
    while is_closed && seen.len() <= MAX_POSITIONS {
        let current = arena.int(*seen.last()?);
        let following = arena.substitute(next, &[(own, current)]);
        match arena.as_int(following)? {
            // Two flips in each iteration, as of a double buffer in registers, leave it where it was.
            value if value == first && seen.len() == 1 => return Some(start),
            value if value == first => return formula(arena, &seen, counter),
            value => seen.push(value),
        }
    }
    None
}

/// The value in the counter's iteration of a bit that flips at the end of each lap, as the phase does in
/// `if (++stage == 3) { stage = 0; phase ^= 1; }`. Here `next` holds the counter in place of the stage.
pub(super) fn parity(arena: &mut Arena, own: Sym, next: Sym, start: Sym, counter: Sym) -> Option<Sym> {
    let flips = |arena: &mut Arena, round: i64| {
        let round = arena.int(round);
        match [Sym::ZERO, Sym::ONE].map(|bit| arena.substitute(next, &[(counter, round), (own, bit)])) {
            [Sym::ZERO, Sym::ONE] => Some(false),
            [Sym::ONE, Sym::ZERO] => Some(true),
            _ => None,
        }
    };
    let last = (0..MAX_POSITIONS as i64).find(|&round| flips(arena, round) != Some(false))?;
    let lap_later = arena.add_int(counter, last + 1);
    (flips(arena, last)? && arena.substitute(next, &[(counter, lap_later)]) == next).then(|| {
        let laps = arena.floor(counter, last + 1);
        let flipped = arena.add(laps, start);
        arena.modulo(flipped, 2)
    })
}

fn formula(arena: &mut Arena, seen: &[i64], counter: Sym) -> Option<Sym> {
    let (lowest, highest, count) = (*seen.iter().min()?, *seen.iter().max()?, seen.len() as i64);
    let unit = highest.checked_sub(lowest)?.checked_div(count - 1).filter(|&unit| unit > 0)?;
    let (first, second) = ((seen[0] - lowest) / unit, (seen[1] - lowest) / unit);
    let step = (second - first).rem_euclid(count);
    (0..).zip(seen).all(|(round, &value)| value == lowest + unit * ((first + step * round) % count)).then(|| {
        let moved = arena.scale(counter, step);
        let moved = arena.add_int(moved, first);
        let (position, lowest) = (arena.modulo(moved, count), arena.int(lowest));
        arena.add_scaled(lowest, position, unit)
    })
}

//! What the conditions around a launch say of the values that it passes.

use warplens_ir::Type;

use super::{JumpKind, Machine};
use crate::launch::Constraint;
use crate::sym::{ANY_VALUE, Arena, Deps, Node, Op, Sym, Tag};
use crate::trace::{Carried, Guard, Origin};

/// Bounds outside this range, such as `n > 0` or `n <= INT_MAX`, change no result and would only tell equal launches apart.
const KEPT_BOUNDS: (i64, i64) = (2, 1 << 16);

impl Machine<'_> {
    /// Writes the equations in force into the launch's values: `n == 512`, or `n % 256 == 0`.
    pub(super) fn apply_equations(&mut self, operands: &mut [Sym]) {
        let arena = &mut self.trace.arena;
        for guard in &self.context.guards {
            let Node::Zero(gap) = *arena.node(guard.condition) else { continue };
            let replacement = match (arena.terms(gap), remainder(arena, gap)) {
                (_, Some((size, by))) => {
                    let part = arena.opaque(Tag::Part, &[size]);
                    (size, arena.scale(part, by))
                }
                ((constant, terms), _)
                    if terms.len() == 1 && terms[0].1 == 1 && !arena.has(terms[0].0, Deps::POINTER) =>
                {
                    (terms[0].0, arena.int(constant.wrapping_neg()))
                }
                _ => continue,
            };
            operands.iter_mut().for_each(|operand| *operand = arena.substitute(*operand, &[replacement]));
        }
    }

    /// What else is known of each of a launch's unknowns, by its number.
    pub(super) fn constraints(&self, unknowns: &[Sym]) -> Vec<(u32, Constraint)> {
        let constraint = |unknown: Sym| {
            if let Some((name, _)) = self.symbols.iter().find(|(_, symbol)| **symbol == unknown) {
                return vec![Constraint::Constant(name.clone())];
            }
            let range = Some(self.range_of(unknown)).filter(|&range| range != ANY_VALUE);
            let range = range.map(|(low, high)| Constraint::Within(low, high));
            let is_checked =
                self.is_checked(unknown) || self.host.as_ref().is_some_and(|host| host.checked.contains(&unknown));
            let is_narrow = self.host.as_ref().is_some_and(|host| host.widened.contains(&unknown));
            let others = [(is_checked, Constraint::Checked), (is_narrow, Constraint::Narrow)];
            range.into_iter().chain(others.into_iter().filter(|pair| pair.0).map(|pair| pair.1)).collect()
        };
        let numbered = unknowns.iter().zip(0..);
        numbered.flat_map(|(&unknown, id)| constraint(unknown).into_iter().map(move |each| (id, each))).collect()
    }

    pub(super) fn note_widening(&mut self, value: Sym, from: &Type, to: &Type) {
        if let (Some(host), Type::Int { bytes: ..=4, .. }, Type::Int { bytes: 8, .. }) = (&mut self.host, from, to)
            && self.trace.arena.is_symbol(value)
        {
            host.widened.insert(value);
        }
    }

    /// Follows a loop that may have left by these jumps. If it ends the program on a test of divisibility, as one that
    /// reads the command line does, that test may concern any variable that it sets.
    pub(super) fn note_checks_in_loop(&mut self, jumps: usize, carried: impl FnOnce() -> Vec<Carried>) {
        let (Some(host), arena, depth) = (&mut self.host, &self.trace.arena, self.context.guards.len()) else { return };
        let exits = self.jumps[jumps..].iter().filter(|jump| jump.kind == JumpKind::Exit);
        if exits.flat_map(|jump| jump.context.conditions().skip(depth)).any(|condition| divides(arena, condition)) {
            let cells = carried().into_iter().flat_map(|one| self.locals[one.variable.0 as usize].cells.to_vec());
            let mut symbols = Vec::new();
            cells.for_each(|cell| arena.symbols(cell.value, &mut symbols));
            host.checked.extend(symbols);
        }
    }

    /// Follows a call that is not followed. Under `if (n % 32 != 0)`, it may be the project's own way to fail.
    pub(super) fn note_possible_abort(&mut self) {
        let (Some(host), arena) = (&mut self.host, &self.trace.arena) else { return };
        let is_failure = |guard: &&Guard| {
            guard.origin == Origin::Branch && matches!(arena.node(guard.condition), Node::NonZero(_) | Node::Any(_))
        };
        if let Some(guard) =
            self.context.guards.last().filter(is_failure).filter(|guard| divides(arena, guard.condition))
        {
            let mut symbols = Vec::new();
            arena.symbols(guard.condition, &mut symbols);
            host.checked.extend(symbols);
        }
    }

    fn range_of(&self, unknown: Sym) -> (i64, i64) {
        let (low, high) = self.trace.arena.range_under(self.context.conditions(), unknown);
        let is_kept = |bound: i64| bound <= KEPT_BOUNDS.1;
        (
            if low >= KEPT_BOUNDS.0 && is_kept(low) { low } else { ANY_VALUE.0 },
            if is_kept(high) { high } else { ANY_VALUE.1 },
        )
    }

    /// Whether a test of divisibility that could not be written into the launch concerns this unknown: `n % threads`,
    /// `(a + b) % 32`, `n & (n - 1)`, or a test of what an earlier, equal call returned.
    fn is_checked(&self, unknown: Sym) -> bool {
        let arena = &self.trace.arena;
        let is_same_call = |other: Sym| match (arena.node(other), arena.node(unknown)) {
            (Node::Opaque(Tag::Unknown { reason: a, .. }, x), Node::Opaque(Tag::Unknown { reason: b, .. }, y)) => {
                a == b && x == y
            }
            (Node::Opaque(Tag::Load(_), x), Node::Opaque(Tag::Load(_), y)) => x == y,
            _ => other == unknown,
        };
        self.context.conditions().any(|condition| {
            let Node::Zero(gap) = *arena.node(condition) else { return false };
            let mut concerns = false;
            arena.walk(gap, |sym| {
                concerns |= is_same_call(sym);
                !matches!(arena.node(sym), Node::Opaque(..))
            });
            concerns && divides(arena, gap)
        })
    }

    /// Whether the launch runs only where some value that is not followed passes this one, as in
    /// `if (threads <= properties.maxThreadsPerBlock)`.
    pub(super) fn is_compared_with_query(&self, value: i64) -> bool {
        let arena = &self.trace.arena;
        self.context.guards.iter().filter(|guard| !matches!(guard.origin, Origin::Loop(_))).any(|guard| {
            let mut symbols = Vec::new();
            arena.symbols(guard.condition, &mut symbols);
            symbols.iter().any(|&symbol| {
                arena.has(symbol, Deps::OPAQUE) && arena.range_under([guard.condition], symbol).0 >= value
            })
        })
    }

    /// Whether the launch depends on what some call that is not followed returned, as it does after a query of the
    /// device. A test that a status is 0 does not count.
    pub(super) fn follows_query(&self) -> bool {
        let arena = &self.trace.arena;
        self.context.guards.iter().any(|guard| {
            let is_status = matches!(*arena.node(guard.condition), Node::Zero(value) if arena.is_symbol(value));
            arena.has(guard.condition, Deps::UNKNOWN | Deps::DATA)
                && !is_status
                && !matches!(guard.origin, Origin::Loop(_))
        })
    }
}

fn divides(arena: &Arena, value: Sym) -> bool {
    let mut found = false;
    arena.walk(value, |sym| {
        found |= matches!(arena.node(sym), Node::Op(Op::Div | Op::Floor | Op::Mod | Op::And, ..));
        !matches!(arena.node(sym), Node::Opaque(..))
    });
    found
}

/// A value as `size % by`, for a size that is one monomial.
fn remainder(arena: &Arena, value: Sym) -> Option<(Sym, i64)> {
    let (0, terms) = arena.terms(value) else { return None };
    let (size, by) = match (arena.node(value), &terms[..]) {
        (&Node::Op(Op::Mod, size, by), _) => (size, arena.as_int(by)?),
        // `size - by * (size / by)`
        (_, &[(size, 1), (quotient, by @ ..=-2)]) => match *arena.node(quotient) {
            Node::Op(Op::Floor, of, _) if of == size => (size, by.checked_neg()?),
            _ => return None,
        },
        _ => return None,
    };
    (!matches!(arena.node(size), Node::Sum(..))).then_some((size, by))
}

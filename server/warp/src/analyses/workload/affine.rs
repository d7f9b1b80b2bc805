//! A value at the assumed sizes, as a constant plus a slope for each block index and counter, and what is left over.

use smallvec::SmallVec;

use crate::eval::Evaluator;
use crate::sym::{Arena, Deps, Node, Sym, Terms, Var};

/// `4 * tx + 4 * n * k + 8`, at `n = 100`, has the constant 8, the slope 400 for `k`, and the shape `4 * tx`.
pub(super) struct Affine {
    pub constant: i64,
    pub slopes: SmallVec<[Slope; 4]>,
    /// The terms that vary with the thread alone.
    pub shape: Sym,
    /// The other terms that can be evaluated.
    pub irregular: Sym,
    /// The terms that are loaded, or not understood.
    pub opaque: Terms,
}

#[derive(Clone, Copy)]
pub(super) struct Slope {
    pub index: Sym,
    pub by: i64,
    /// It has a factor that may be anything, such as the pitch of a tensor.
    pub is_free: bool,
}

/// Whether a value has an opaque part that varies within the launch.
pub(super) fn is_opaque(arena: &Arena, value: Sym) -> bool {
    let mut found = false;
    arena.walk(value, |part| {
        found |= matches!(arena.node(part), Node::Opaque(..)) && arena.has(part, Deps::INDEX);
        !found && arena.has(part, Deps::OPAQUE) && arena.has(part, Deps::INDEX)
    });
    found
}

impl Affine {
    pub fn of(eval: &mut Evaluator, value: Sym) -> Affine {
        let value = eval.trace.arena.with_remainders(value, Deps::OPAQUE);
        let (mut constant, terms) = eval.trace.arena.terms(value);
        let (mut shape, mut irregular, mut opaque) = (Terms::new(), Terms::new(), Terms::new());
        let mut slopes = SmallVec::<[Slope; 4]>::new();
        for term @ (monomial, by) in terms {
            let arena = &eval.trace.arena;
            let (moving, fixed): (SmallVec<[Sym; 4]>, SmallVec<[Sym; 4]>) =
                arena.factors(monomial).into_iter().partition(|&factor| arena.has(factor, Deps::INDEX));
            let index = match moving[..] {
                [] => None,
                [only] if matches!(arena.node(only), Node::Var(Var::Block(_) | Var::Counter(_))) => Some(only),
                _ => {
                    let kind =
                        if arena.has(monomial, Deps::BLOCK | Deps::COUNTER) { &mut irregular } else { &mut shape };
                    if is_opaque(arena, monomial) {
                        opaque.push(term)
                    } else {
                        kind.push(term)
                    }
                    continue;
                }
            };
            let is_free = fixed.iter().any(|&factor| {
                arena.is_symbol(factor) && !eval.values.sizes.is_extent(factor) && !eval.trace.grid.contains(&factor)
            });
            let by = fixed.into_iter().fold(by, |product, factor| product.wrapping_mul(eval.value(factor).at(0)));
            match index.map(|index| (index, slopes.iter().position(|known| known.index == index))) {
                None => constant = constant.wrapping_add(by),
                Some((index, None)) => slopes.push(Slope { index, by, is_free }),
                Some((_, Some(at))) => slopes[at].by = slopes[at].by.wrapping_add(by),
            }
        }
        let [shape, irregular] = [shape, irregular].map(|terms| eval.trace.arena.sum(0, terms));
        Affine { constant, slopes, shape, irregular, opaque }
    }

    pub fn slope(&self, index: Sym) -> Option<Slope> {
        self.slopes.iter().copied().find(|slope| slope.index == index && slope.by != 0)
    }
}

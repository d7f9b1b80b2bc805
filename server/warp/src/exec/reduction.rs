//! Recognises the recurrences that are sums, products, minima and maxima.

use warplens_ir::BinaryOp;

use crate::sym::{Arena, Node, Op, Sym, Tag};

/// The one operation by which `next` combines `own` with other values. The inner `None` stands for `own` itself.
pub(super) fn reduction(arena: &Arena, next: Sym, own: Sym, depth: u32) -> Option<Option<BinaryOp>> {
    let free = |sym: Sym| !arena.mentions(sym, own);
    let through = |op: BinaryOp, inner: Sym| {
        reduction(arena, inner, own, depth.checked_sub(1)?)?.is_none_or(|found| found == op).then_some(Some(op))
    };
    let either = |op: BinaryOp, a: Sym, b: Sym| match (free(a), free(b)) {
        (false, true) => through(op, a),
        (true, false) => through(op, b),
        _ => None,
    };
    match arena.node(next) {
        _ if next == own => Some(None),
        Node::Opaque(Tag::Float(BinaryOp::Sub), sides) if free(sides[1]) => through(BinaryOp::Add, sides[0]),
        Node::Opaque(Tag::Float(op @ (BinaryOp::Add | BinaryOp::Mul | BinaryOp::Min | BinaryOp::Max)), sides) => {
            either(*op, sides[0], sides[1])
        }
        Node::Op(Op::Min, a, b) => either(BinaryOp::Min, *a, *b),
        Node::Op(Op::Max, a, b) => either(BinaryOp::Max, *a, *b),
        Node::Product(factors) if factors.len() == 2 => either(BinaryOp::Mul, factors[0], factors[1]),
        &Node::Select(condition, yes, no) if free(condition) => {
            let [yes, no] = [yes, no].map(|arm| reduction(arena, arm, own, depth.checked_sub(1)?));
            match (yes?, no?) {
                (Some(a), Some(b)) if a != b => None,
                (a, b) => Some(a.or(b)),
            }
        }
        &Node::Select(condition, yes, no) if yes == own || no == own => {
            extreme(arena, condition, own, if yes == own { no } else { yes }, yes == own).map(Some)
        }
        _ => None,
    }
}

/// Recognises `if (x > best) best = x`, however it is turned.
fn extreme(arena: &Arena, condition: Sym, own: Sym, other: Sym, keeps_if_true: bool) -> Option<BinaryOp> {
    // Whether the condition says that `own` is the smaller one.
    let own_is_less = arena.conjuncts(condition).into_iter().find_map(|part| match arena.node(part) {
        Node::NonZero(test) | Node::Zero(test) => {
            let Node::Opaque(Tag::Float(op), sides) = arena.node(*test) else { return None };
            let less = matches!(op, BinaryOp::Less | BinaryOp::LessEqual);
            let ordered = less || matches!(op, BinaryOp::Greater | BinaryOp::GreaterEqual);
            let pair = **sides == [own, other] || **sides == [other, own];
            (ordered && pair).then(|| (less == (sides[0] == own)) != matches!(arena.node(part), Node::Zero(_)))
        }
        Node::Negative(gap) => {
            let terms = arena.terms(*gap).1;
            let sign = terms.iter().find(|term| term.0 == own)?.1;
            (terms.len() == 2 && terms.contains(&(other, -sign))).then_some(sign > 0)
        }
        _ => None,
    })?;
    (!arena.mentions(other, own)).then_some(if own_is_less == keeps_if_true { BinaryOp::Min } else { BinaryOp::Max })
}

/// Whether `next` is `own` combined with other values by one associative operation.
pub(crate) fn is_reduction_of(arena: &Arena, next: Sym, own: Sym) -> bool {
    let terms = arena.terms(next).1;
    let adds = terms.contains(&(own, 1)) && terms.iter().all(|term| term.0 == own || !arena.mentions(term.0, own));
    next != own && (adds || reduction(arena, next, own, 12).is_some())
}

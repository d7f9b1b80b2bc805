//! `swizzle-shared-array`: XORs the low bits of every offset in an array with a key that its high bits give.
//!
//! That permutes the elements within aligned groups, and any permutation keeps the results if every access goes
//! through it. To show that they do, each edited expression is hidden in an unknown function, a [`mark`], in a copy of
//! the IR. Each access to the array must then be at exactly one such function's value.

mod addresses;
mod key;
mod sites;
mod subscripts;

use warplens_base::Span;
use warplens_ir::{Copying, Expr, ExprKind, Intrinsic, MathOp, Type};
use warplens_warp::sym::{Arena, Node, Sym, Tag};

use crate::query::tree;
use crate::{Candidate, Result, Subject};

/// The width of all the banks together.
const BANK_ROW_BYTES: i64 = 128;
const MARK: &str = "a swizzled offset";

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    ensure!(
        !subject.runs.iter().any(|run| tree::all_expressions(&run.kernel.program).any(has_own_layout)),
        "a matrix or bulk operation lays out shared memory itself"
    );
    subscripts::candidates(subject).or_else(|_| addresses::candidates(subject))
}

fn has_own_layout(expr: &Expr) -> bool {
    use Intrinsic::{Copy, FragmentLoad, FragmentStore, MatrixDescriptor, Mbarrier, Opaque, RemoteAddress};
    match &expr.kind {
        ExprKind::Intrinsic(Opaque(_, effects), _) => effects.memory,
        ExprKind::Intrinsic(Copy(copying), _) => !matches!(copying, Copying::Piece | Copying::Width),
        ExprKind::Intrinsic(FragmentLoad(_) | FragmentStore(_) | MatrixDescriptor | Mbarrier(_) | RemoteAddress, _) => {
            true
        }
        _ => false,
    }
}

fn mark(arguments: Vec<Expr>, span: Span) -> Expr {
    Expr::new(ExprKind::Intrinsic(Intrinsic::Math(MathOp::Light(MARK.into())), arguments), Type::LONG, span)
}

fn is_mark(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Intrinsic(Intrinsic::Math(MathOp::Light(name)), _) if **name == *MARK)
}

/// The arguments of a value that is a [`mark`].
fn marked(arena: &Arena, value: Sym) -> Option<&[Sym]> {
    let Node::Opaque(Tag::Function(name), arguments) = arena.node(value) else { return None };
    arena.text(*name).contains(MARK).then_some(&arguments[..])
}

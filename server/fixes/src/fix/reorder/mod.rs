//! `reorder-flat-index`: gives the digits of a flat index other place values, so that another runs fastest.
//!
//! That permutes the indices below the product of all the radices. So the kernel must run each of exactly those once,
//! use the index only for its digits, and not care which thread gets which.

mod digits;
mod domain;
pub(super) mod quotients;

use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Expr, ExprKind, Type, VarId};
use warplens_warp::sym::Sym;

use super::{first_success, successes};
use crate::query::{Assumptions, Body, Observed, Probes, launch_shapes, require_order_free, tree, unseen_callers};
use crate::rewrite::remove_unused;
use crate::source::Binding;
use crate::{Candidate, Gain, Result, Run, Subject};
use digits::Digit;
use domain::Domain;

const MOST_DIGITS: usize = 6;

/// One place of the number, with all the expressions that compute its digit.
struct Position<'a> {
    exprs: Vec<&'a Expr>,
    radix: &'a Expr,
}

pub fn candidates(subject: &Subject) -> Result<Vec<Candidate>> {
    subject.same_for_all_runs(|run| {
        let body = Body::new(run.kernel, subject.view)?;
        let stmt = body.path_to(subject.site()).pop().ok_or("the access is not in the kernel's own body")?;
        let sources = body.sources(Node::Stmt(stmt), stmt.span).variables.into_iter();
        let indices = sources.filter(|&id| body.declaration(id).is_some()).map(|id| (id, digits::find(&body, id)));
        let attempts =
            indices.filter(|own| own.1.len() > 1).map(|(id, digits)| rewrite(subject, run, &body, id, &digits));
        first_success(attempts, "the address does not come from one index that is split by `/` and `%`")
    })
}

/// Whether the kernel takes several digits of a variable.
pub(super) fn is_split(body: &Body, index: VarId) -> bool {
    digits::find(body, index).len() > 1
}

fn rewrite<'a>(
    subject: &Subject,
    run: Run,
    body: &Body<'a>,
    index: VarId,
    digits: &[Digit<'a>],
) -> Result<Vec<Candidate>> {
    let (code, name, mut assumptions) = (&body.code, body.name(index), Assumptions::default());
    let mut probes = Probes::default();
    let domain = Domain::find(body, index, &mut probes)?;
    require_order_free(body.program, body.root)?;
    // The last radix is seldom written beside its digit. It may be a factor of the bound, or any size that is passed.
    let mut sizes: Vec<&Expr> = digits.iter().flat_map(|own| own.divisors.iter().copied().chain(own.modulus)).collect();
    let is_factor = |expr: &&Expr| tree::loaded_variable(expr).is_some() || expr.as_int().is_some();
    let named = tree::expressions(Node::Stmt(body.root))
        .filter(is_factor)
        .filter(|expr| !matches!(expr.kind, ExprKind::Cast(_)));
    sizes.extend(factors(domain.bound).into_iter().chain(named).filter(|expr| digits::is_size(body, expr)));
    let watched = |probes: &mut Probes, expr: &Expr| body.path_to(expr.span).pop().map(|stmt| probes.add(stmt, expr));
    let size_probes: Vec<_> = sizes.iter().map(|size| watched(&mut probes, size)).collect();
    let digit_probes: Vec<_> = digits.iter().map(|digit| watched(&mut probes, digit.expr)).collect();

    let mut positions = Vec::new();
    for shape in launch_shapes(run) {
        let mut observed = probes.run(run.kernel, &shape, subject.gpu)?;
        observed.require_no_cooperation(0..observed.trace.events.len(), "the kernel")?;
        let count = domain.require_covered(body, &mut observed)?;
        let values =
            sizes.iter().zip(&size_probes).filter_map(|(&size, probe)| Some((size, observed.value((*probe)?)?)));
        let values: Vec<_> = values.collect();
        positions = arrange(body, &mut observed, digits, &values, count).ok_or_else(|| {
            format!(
                "`{name}` is not known to run over whole rows and columns, so another order could name other elements"
            )
        })?;
        let value_of = |own: &Position| {
            let digit = digits.iter().position(|digit| std::ptr::eq(digit.expr, own.exprs[0]))?;
            Some((observed.value(digit_probes[digit]?)?, values.iter().find(|size| std::ptr::eq(size.0, own.radix))?.1))
        };
        let cells: Option<Vec<_>> = positions.iter().map(value_of).collect();
        domain.require_independent(&mut observed, &cells.unwrap_or_default(), &mut assumptions)?;
    }
    require_only_digits(body, index, &domain, digits, &positions)?;
    let mut assumes = assumptions.into_sentences();
    subject.require_launches(&mut assumes)?;
    assumes.extend(unseen_callers(subject, true));

    let candidate = |order: Vec<usize>| {
        let (mut edits, mut quotient) = (Vec::new(), name.to_owned());
        for (rank, position) in order.iter().map(|&at| &positions[at]).enumerate() {
            let radix = code.operand(code.of(position.radix.span), Binding::Prefix);
            let text = if rank + 1 == order.len() { quotient.clone() } else { format!("{quotient} % {radix}") };
            for expr in &position.exprs {
                let range = code.range(expr.span);
                let is_known = |&at: &usize| body.means_the_same(positions[at].radix.span, range.start);
                ensure!(
                    order[..(rank + 1).min(order.len() - 1)].iter().all(is_known),
                    "a size is declared after a digit that would need it"
                );
                ensure!(
                    !code.is_macro(&range) && body.is_visible(index, range.start),
                    "`{name}` is split in a macro, or is hidden"
                );
                edits.push(code.replace(range, &text));
            }
            quotient = format!("{quotient} / {radix}");
        }
        remove_unused(body, body.root, &mut edits);
        let digit = positions[order[0]].exprs[0];
        let holder = body.declarations().find(|own| own.1.value.is_some_and(|value| value.span == digit.span));
        let title = format!(
            "Make `{}` the fastest part of `{name}`",
            holder.map_or(code.of(digit.span), |own| body.name(own.0))
        );
        Ok(Candidate { title, assumes: assumes.clone(), gain: Gain::Global, edits })
    };
    // One digit moves to the front, or else all are turned around.
    let places = || 0..positions.len();
    let moved = places().skip(1).map(|first| [first].into_iter().chain(places().filter(|&at| at != first)).collect());
    successes(moved.chain((positions.len() > 2).then(|| places().rev().collect())).map(candidate), "")
}

fn factors(expr: &Expr) -> Vec<&Expr> {
    match &tree::as_written(expr).kind {
        ExprKind::Binary(BinaryOp::Mul, left, right) if left.span != expr.span => {
            [factors(left), factors(right)].concat()
        }
        _ => vec![tree::as_written(expr)],
    }
}

/// The digits from the fastest to the slowest, if their radices multiply to `count`.
fn arrange<'a>(
    body: &Body<'a>,
    observed: &mut Observed,
    digits: &[Digit<'a>],
    sizes: &[(&'a Expr, Sym)],
    count: Sym,
) -> Option<Vec<Position<'a>>> {
    let (arena, ty) = (&mut observed.trace.arena, &digits[0].expr.ty);
    let value = |expr: &Expr| sizes.iter().find(|own| std::ptr::eq(own.0, expr)).map(|own| own.1);
    let places =
        digits.iter().map(|own| own.divisors.iter().try_fold(Sym::ONE, |all, by| Some(arena.mul(all, value(by)?))));
    let places: Vec<Sym> = places.collect::<Option<_>>()?;
    let (mut positions, mut place) = (Vec::new(), Sym::ONE);
    while place != count && positions.len() < MOST_DIGITS {
        let here = || digits.iter().zip(&places).filter(|own| *own.1 == place).map(|own| own.0);
        let is_last = |size: &&(&Expr, Sym)| {
            let is_spelled = body.code.macro_around(&body.code.range(size.0.span)).is_none()
                || size.0.as_int().is_none()
                || body.code.macro_words(body.code.range(size.0.span)).iter().all(|words| words.len() == 1);
            is_spelled && (size.0.ty == *ty || size.0.ty == Type::INT) && arena.mul(place, size.1) == count
        };
        let radix = here().find_map(|own| own.modulus).or_else(|| sizes.iter().find(is_last).map(|own| own.0))?;
        let next = arena.mul(place, value(radix)?);
        let is_digit = |own: &&Digit| own.modulus.map_or(next == count, |modulus| value(modulus) == value(radix));
        let exprs: Vec<_> = here().filter(is_digit).map(|own| own.expr).collect();
        positions.push(Position { exprs: Some(exprs).filter(|exprs| !exprs.is_empty() && next != place)?, radix });
        place = next;
    }
    Some(positions).filter(|all| place == count && all.len() > 1)
}

/// Refuses unless the index, and each quotient on the way to a digit, serves only for digits.
fn require_only_digits(
    body: &Body,
    index: VarId,
    domain: &Domain,
    digits: &[Digit],
    positions: &[Position],
) -> Result<()> {
    let mut pending = vec![index];
    for digit in digits
        .iter()
        .filter(|digit| !positions.iter().flat_map(|own| &own.exprs).any(|&own| std::ptr::eq(own, digit.expr)))
    {
        let holder = body.declarations().find(|own| own.1.value.is_some_and(|value| std::ptr::eq(value, digit.expr)));
        let holder = holder.filter(|own| digit.modulus.is_none() && body.is_stable(own.0));
        pending.push(
            holder.ok_or_else(|| format!("`{}` is not one of the index's digits", body.code.of(digit.expr.span)))?.0,
        );
    }
    for id in pending {
        let is_excused =
            |at| digits.iter().any(|own| own.expr.span.contains(at)) || id == index && domain.head.contains(at);
        ensure!(
            tree::mentions(Node::Stmt(body.root), id).all(is_excused) && !body.captured.contains(&id),
            "`{}` is also used whole, so it would no longer match its parts",
            body.name(id)
        );
    }
    Ok(())
}

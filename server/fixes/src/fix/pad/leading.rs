//! The leading dimensions of the wmma loads and stores in an array, which must grow with its rows.

use std::ops::Range;

use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, Intrinsic, Program, Type};

use super::{Array, subscripts};
use crate::Result;
use crate::query::tree;
use crate::source::Code;

/// Those that equal the length of the rows. The proof that no access crosses a row sees any other.
pub(super) fn dimensions<'a>(array: &Array<'a>) -> Vec<&'a Expr> {
    let (program, mut row) = (&array.run.kernel.program, &array.variable.ty);
    while let Type::Array(inner, _) = row
        && matches!(**inner, Type::Array(..))
    {
        row = inner;
    }
    let (&Type::Array(_, Some(length)), 2..) = (row, array.rank()) else { return Vec::new() };
    let own = |[start, given]: [&'a Expr; 2]| {
        let is_inside = matches!(&start.kind, ExprKind::AddressOf(place) if subscripts(place, array.id).is_some());
        Some(tree::uncast(given)).filter(|given| is_inside && given.as_int() == Some(length as i64))
    };
    tree::all_expressions(program).filter_map(|call| matrix_arguments(program, call)).filter_map(own).collect()
}

/// The address and the leading dimension in a call of `load_matrix_sync` or `store_matrix_sync`.
fn matrix_arguments<'a>(program: &Program, call: &'a Expr) -> Option<[&'a Expr; 2]> {
    let ExprKind::Call(id, arguments) = &call.kind else { return None };
    let function = Some(program.function(*id)).filter(|function| function.span.is_built_in())?;
    let operands = tree::expressions(Node::Stmt(&function.body)).find_map(|expr| match &expr.kind {
        ExprKind::Intrinsic(Intrinsic::FragmentLoad(_) | Intrinsic::FragmentStore(_), operands) => Some(operands),
        _ => None,
    })?;
    let passed = |at: usize| {
        let parameter = tree::loaded_variable(operands.get(at)?)?;
        arguments.get(function.parameters.iter().position(|&own| own == parameter)?)
    };
    Some([passed(0)?, passed(1)?])
}

/// The text of each. It must be spelt as the rows' `extent` is, so that the two are equal in every build.
pub(super) fn texts(code: &Code, arrays: &[Array], extent: &Range<usize>) -> Result<Vec<Range<usize>>> {
    let words = |range: &Range<usize>| Vec::from_iter(code.tokens_in(range.clone()).iter().map(|own| code.word(own)));
    let mut found: Vec<_> = arrays.iter().flat_map(dimensions).map(|given| code.range(given.span)).collect();
    ensure!(
        found.iter().all(|own| words(own) == words(extent) && code.macro_around(own).is_none_or(|used| used == *own)),
        "a matrix operation spells the length of the rows of `{}` in its own way",
        arrays[0].variable.name
    );
    found.sort_by_key(|range| range.start);
    found.dedup();
    Ok(found)
}

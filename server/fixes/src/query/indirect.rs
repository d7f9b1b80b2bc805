//! The local variables that code reaches without naming them: through a lambda, a reference or a pointer.
//!
//! The other proofs follow a variable by the places that name it. That is sound for one that changes only if every
//! use of it is such a place, which [`require_direct_changes`] makes sure of.

use std::collections::{BTreeSet, HashSet};

use warplens_ir::visit::Node;
use warplens_ir::{Expr, ExprKind, Function, FunctionId, Place, PlaceKind, Program, StmtKind, Storage, Type, VarId};

use super::{Effects, tree};
use crate::Result;

/// The local variables that a lambda uses and does not declare.
pub fn captured(program: &Program) -> BTreeSet<VarId> {
    let free = |function: &Function| {
        let declared = tree::all_statements(&function.body)
            .filter_map(|stmt| if let StmtKind::Declare(id, _) = stmt.kind { Some(id) } else { None });
        let own: BTreeSet<VarId> = declared.chain(function.parameters.iter().copied()).collect();
        let named = tree::places(Node::Stmt(&function.body)).filter_map(tree::whole_variable);
        named.filter(|id| program.variable(*id).storage == Storage::Local && !own.contains(id)).collect::<Vec<_>>()
    };
    let entry = program.function(program.entry);
    program.functions.iter().filter(|function| !std::ptr::eq(*function, entry)).flat_map(free).collect()
}

/// Refuses a kernel in which a variable that changes is captured, or has a pointer or a reference kept to it.
///
/// The IR has a lambda read a captured struct itself, even where C++ gives it a copy.
pub fn require_direct_changes(program: &Program) -> Result<()> {
    let root = tree::root(program);
    let changed = Effects::of_stmt(program, root).writes;
    if let Some(&id) = captured(program).intersection(&changed).next() {
        return Err(format!("a lambda captures `{}`, which changes", program.variable(id).name));
    }
    let (mut kept, temporaries) = (kept_addresses(program, Node::Stmt(root)), temporaries(program));
    kept.retain(|(_, id)| !temporaries.contains(id));
    let is_kept = |expr: &Expr| kept.iter().any(|(address, _)| std::ptr::eq(*address, expr));
    for &(address, id) in &kept {
        let is_read_only = tree::all_statements(root).any(|stmt| {
            matches!(&stmt.kind, StmtKind::Declare(holder, Some(value))
                if std::ptr::eq(value, address) && program.variable(*holder).read_only)
        });
        let changes = |expr: &Expr| match &expr.kind {
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => place.variable() == Some(id),
            ExprKind::AddressOf(place) => place.variable() == Some(id) && !is_kept(expr),
            _ => false,
        };
        ensure!(
            is_read_only && !tree::expressions(Node::Stmt(root)).any(changes),
            "`{}` may change, and is also reached through a reference or a pointer",
            program.variable(id).name
        );
    }
    Ok(())
}

/// The variables that end with the expression which makes them, as in `BlockReduce(storage).Sum(x)`. Whatever reaches
/// one moves with that expression.
fn temporaries(program: &Program) -> BTreeSet<VarId> {
    let made_in = |root| {
        let sequences = tree::expressions(root).filter_map(|expr| match &expr.kind {
            ExprKind::Sequence(before, _) => Some(before),
            _ => None,
        });
        sequences.flatten().filter_map(|stmt| if let StmtKind::Declare(id, _) = stmt.kind { Some(id) } else { None })
    };
    let root = tree::root(program);
    let all: BTreeSet<VarId> = made_in(Node::Stmt(root)).collect();
    // A reference keeps what it is bound to alive.
    let bound = tree::all_statements(root).filter_map(|stmt| match &stmt.kind {
        StmtKind::Declare(id, Some(value)) if holds_pointer(&program.variable(*id).ty) && !all.contains(id) => {
            Some(value)
        }
        _ => None,
    });
    let extended: BTreeSet<VarId> = bound.flat_map(|value| made_in(Node::Expr(value))).collect();
    &all - &extended
}

/// The addresses of local variables that outlive the expression which takes them.
fn kept_addresses<'a>(program: &Program, root: Node<'a>) -> Vec<(&'a Expr, VarId)> {
    // The pointers that are dereferenced or dropped at once. The walk visits parents first, and they mark their
    // operands.
    let (mut spent, mut kept) = (HashSet::<*const Expr>::new(), Vec::new());
    for node in tree::nodes(root) {
        let expr = match node {
            Node::Stmt(stmt) if let StmtKind::Expr(dropped) = &stmt.kind => {
                spent.insert(dropped);
                continue;
            }
            Node::Expr(expr) => expr,
            _ => continue,
        };
        let is_spent = spent.contains(&std::ptr::from_ref(expr)) || !holds_pointer(&expr.ty);
        let operands: Vec<&Expr> = match &expr.kind {
            _ if let Some(place) = tree::accessed(expr) => Vec::from_iter(pointer_of(place)),
            ExprKind::AddressOf(place) if !is_spent => {
                let local = place.variable().filter(|&id| program.variable(id).storage == Storage::Local);
                kept.extend(local.map(|id| (expr, id)));
                continue;
            }
            _ if !is_spent => continue,
            ExprKind::AddressOf(place) => Vec::from_iter(pointer_of(place)),
            ExprKind::Offset { pointer: inner, .. } | ExprKind::Sequence(_, inner) => vec![inner],
            ExprKind::Select { yes, no, .. } => vec![yes, no],
            ExprKind::Call(id, arguments) if !stores_pointers(program, *id) => arguments.iter().collect(),
            ExprKind::Intrinsic(_, arguments) => arguments.iter().collect(),
            _ => continue,
        };
        spent.extend(operands.into_iter().map(std::ptr::from_ref));
    }
    kept
}

/// The pointer through which a place is reached.
fn pointer_of(place: &Place) -> Option<&Expr> {
    match &place.kind {
        PlaceKind::Var(_) => None,
        PlaceKind::Deref(pointer) => Some(pointer),
        PlaceKind::Field(whole, _) | PlaceKind::Index(whole, _) => pointer_of(whole),
    }
}

fn holds_pointer(ty: &Type) -> bool {
    match ty.element() {
        Type::Pointer | Type::Opaque => true,
        Type::Struct(layout) => layout.fields.iter().any(|field| holds_pointer(&field.ty)),
        _ => false,
    }
}

/// Whether a function, or one that it calls, may leave a pointer where its caller finds it, as a constructor does.
fn stores_pointers(program: &Program, id: FunctionId) -> bool {
    let (mut pending, mut seen) = (vec![id], BTreeSet::from([id]));
    while let Some(id) = pending.pop() {
        for expr in tree::expressions(Node::Stmt(&program.function(id).body)) {
            match &expr.kind {
                ExprKind::Assign(place, _) if place.variable().is_none() && holds_pointer(&place.ty) => return true,
                ExprKind::Call(called, _) if seen.insert(*called) => pending.push(*called),
                _ => {}
            }
        }
    }
    false
}

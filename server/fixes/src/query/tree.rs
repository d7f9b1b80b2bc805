//! Finding things in the IR.

use warplens_base::Span;
use warplens_ir::visit::{self, Node};
use warplens_ir::{
    BinaryOp, Builtin, Expr, ExprKind, Function, Intrinsic, LaunchExpr, Place, PlaceKind, Program, Stmt, StmtKind,
    UnaryOp, VarId,
};

/// The body of a program's entry point.
pub fn root(program: &Program) -> &Stmt {
    &program.function(program.entry).body
}

/// The statements directly inside one. A loop's `init` is part of its head.
pub fn children(stmt: &Stmt) -> Vec<&Stmt> {
    match &stmt.kind {
        StmtKind::Block(body) => body.iter().collect(),
        StmtKind::If { yes, no, .. } => [&**yes].into_iter().chain(no.as_deref()).collect(),
        StmtKind::Switch { cases, .. } => cases.iter().flat_map(|case| &case.body).collect(),
        StmtKind::Loop(repeat) => vec![&repeat.body],
        _ => Vec::new(),
    }
}

/// The statements of a block, or the statement itself.
pub fn statements(stmt: &Stmt) -> &[Stmt] {
    match &stmt.kind {
        StmtKind::Block(body) => body,
        _ => std::slice::from_ref(stmt),
    }
}

pub fn is_block(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Block(_))
}

pub fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Loop(_))
}

/// Whether a `break` or a `continue` in a statement may lead out of it.
pub fn jumps(stmt: &Stmt) -> bool {
    !is_loop(stmt)
        && (matches!(stmt.kind, StmtKind::Break | StmtKind::Continue) || children(stmt).into_iter().any(jumps))
}

/// The statements that hold a span, outermost first.
pub fn path_to(root: &Stmt, span: Span) -> Vec<&Stmt> {
    let first = Some(root).filter(|root| root.span.contains(span));
    std::iter::successors(first, |stmt| children(stmt).into_iter().find(|child| child.span.contains(span))).collect()
}

/// The outermost function that holds a span, so never a lambda.
pub fn function_at(program: &Program, span: Span) -> Option<&Function> {
    let holders = program.functions.iter().filter(|function| function.body.span.contains(span));
    holders.max_by_key(|function| function.body.span.end - function.body.span.start)
}

/// The launch that runs from the kernel's name to the closing parenthesis over this span.
pub fn launch_at(program: &Program, whole: Span) -> Option<&LaunchExpr> {
    let holders = program.functions.iter().filter(|function| function.body.span.contains(whole));
    holders.flat_map(|function| expressions(Node::Stmt(&function.body))).find_map(|expr| match &expr.kind {
        ExprKind::Launch(written) if written.whole == whole => Some(&**written),
        _ => None,
    })
}

/// Every node under one, parents first.
pub fn nodes(root: Node<'_>) -> Vec<Node<'_>> {
    let mut all = Vec::new();
    match root {
        Node::Stmt(stmt) => visit::stmt(stmt, &mut |node| all.push(node)),
        Node::Expr(expr) => visit::expr(expr, &mut |node| all.push(node)),
        Node::Place(place) => visit::place(place, &mut |node| all.push(node)),
    }
    all
}

/// Every node of every function.
pub fn all_nodes(program: &Program) -> impl Iterator<Item = Node<'_>> {
    program.functions.iter().flat_map(|function| nodes(Node::Stmt(&function.body)))
}

pub fn all_expressions(program: &Program) -> impl Iterator<Item = &Expr> {
    program.functions.iter().flat_map(|function| expressions(Node::Stmt(&function.body)))
}

pub fn all_places(program: &Program) -> impl Iterator<Item = &Place> {
    program.functions.iter().flat_map(|function| places(Node::Stmt(&function.body)))
}

pub fn all_statements(root: &Stmt) -> impl Iterator<Item = &Stmt> {
    nodes(Node::Stmt(root)).into_iter().filter_map(|node| if let Node::Stmt(stmt) = node { Some(stmt) } else { None })
}

pub fn expressions(root: Node<'_>) -> impl Iterator<Item = &Expr> {
    nodes(root).into_iter().filter_map(|node| if let Node::Expr(expr) = node { Some(expr) } else { None })
}

pub fn places(root: Node<'_>) -> impl Iterator<Item = &Place> {
    nodes(root).into_iter().filter_map(|node| if let Node::Place(place) = node { Some(place) } else { None })
}

/// Where a variable is named.
pub fn mentions(root: Node<'_>, variable: VarId) -> impl Iterator<Item = Span> {
    places(root).filter(move |place| matches!(place.kind, PlaceKind::Var(id) if id == variable)).map(|place| place.span)
}

pub fn uncast(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast(inner) => uncast(inner),
        _ => expr,
    }
}

/// Without the conversions that the source does not spell.
pub fn as_written(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Cast(inner) if inner.span == expr.span => as_written(inner),
        _ => expr,
    }
}

pub fn loaded_variable(expr: &Expr) -> Option<VarId> {
    match &uncast(expr).kind {
        ExprKind::Load(place) => whole_variable(place),
        _ => None,
    }
}

pub fn whole_variable(place: &Place) -> Option<VarId> {
    if let PlaceKind::Var(id) = place.kind { Some(id) } else { None }
}

pub fn builtin(expr: &Expr) -> Option<Builtin> {
    if let ExprKind::Intrinsic(Intrinsic::Builtin(builtin), _) = expr.kind { Some(builtin) } else { None }
}

/// The place that an expression loads or stores.
pub fn accessed(expr: &Expr) -> Option<&Place> {
    if let ExprKind::Load(place) = &expr.kind { Some(place) } else { Some(assignment(expr)?.0) }
}

/// The place and the value of `=`, `+=` and the like.
pub fn assignment(expr: &Expr) -> Option<(&Place, &Expr)> {
    match &expr.kind {
        ExprKind::Assign(place, value) | ExprKind::Update { place, value, .. } => Some((place, value)),
        _ => None,
    }
}

pub fn assignment_statement(stmt: &Stmt) -> Option<(&Place, &Expr)> {
    if let StmtKind::Expr(expr) = &stmt.kind { assignment(uncast(expr)) } else { None }
}

/// The variable that an address starts from.
pub fn base_variable(place: &Place) -> Option<VarId> {
    fn of_pointer(pointer: &Expr) -> Option<VarId> {
        match &pointer.kind {
            ExprKind::Load(place) | ExprKind::AddressOf(place) => base_variable(place),
            ExprKind::Offset { pointer, .. } | ExprKind::Cast(pointer) => of_pointer(pointer),
            _ => None,
        }
    }
    match &place.kind {
        PlaceKind::Var(id) => Some(*id),
        PlaceKind::Deref(pointer) => of_pointer(pointer),
        PlaceKind::Field(whole, _) | PlaceKind::Index(whole, _) => base_variable(whole),
    }
}

/// The condition of `if (condition) return;`.
pub fn early_return(stmt: &Stmt) -> Option<&Expr> {
    let StmtKind::If { condition, yes, no: None, .. } = &stmt.kind else { return None };
    matches!(statements(yes), [Stmt { kind: StmtKind::Return(None), .. }]).then_some(condition)
}

/// Splits a condition into the tests that its outcome implies: `a || !b` being false gives `(a, false)` and
/// `(b, true)`.
pub fn conjuncts(condition: &Expr, holds: bool) -> Vec<(&Expr, bool)> {
    let inner = as_written(condition);
    match &inner.kind {
        // The parts of a macro's body have no text of their own.
        ExprKind::Binary(op, left, right)
            if *op == [BinaryOp::Or, BinaryOp::And][usize::from(holds)]
                && left.span != inner.span
                && right.span != inner.span =>
        {
            [conjuncts(left, holds), conjuncts(right, holds)].concat()
        }
        ExprKind::Unary(UnaryOp::Not, operand) if operand.span != inner.span => conjuncts(operand, !holds),
        _ => vec![(condition, holds)],
    }
}

//! Changes a copy of the IR in place, children first.

use warplens_ir::{Expr, ExprKind, Place, PlaceKind, Program, Stmt, StmtKind};

pub trait Mutator: Sized {
    fn expr(&self, _expr: &mut Expr) {}

    fn place(&self, _place: &mut Place) {}

    /// Not called for a jump, or for what is not understood.
    fn stmt(&self, _stmt: &mut Stmt) {}

    fn apply(&self, program: &mut Program) {
        program.functions.iter_mut().for_each(|function| stmt(self, &mut function.body));
    }
}

fn place(mutator: &impl Mutator, node: &mut Place) {
    match &mut node.kind {
        PlaceKind::Var(_) => {}
        PlaceKind::Deref(pointer) => expr(mutator, pointer),
        PlaceKind::Field(whole, _) => place(mutator, whole),
        PlaceKind::Index(array, index) => {
            place(mutator, array);
            expr(mutator, index);
        }
    }
    mutator.place(node);
}

fn expr(mutator: &impl Mutator, node: &mut Expr) {
    let operands: Vec<&mut Expr> = match &mut node.kind {
        ExprKind::Load(target) | ExprKind::AddressOf(target) => {
            place(mutator, target);
            Vec::new()
        }
        ExprKind::Assign(target, value) | ExprKind::Update { place: target, value, .. } => {
            place(mutator, target);
            vec![value]
        }
        ExprKind::Sequence(before, value) => {
            before.iter_mut().for_each(|inner| stmt(mutator, inner));
            vec![value]
        }
        ExprKind::Unary(_, operand) | ExprKind::Cast(operand) | ExprKind::Extract(operand, _) => vec![operand],
        ExprKind::Binary(_, left, right) | ExprKind::Offset { pointer: left, index: right, .. } => vec![left, right],
        ExprKind::Select { condition, yes, no } => vec![condition, yes, no],
        ExprKind::Aggregate(fields) => fields.iter_mut().map(|field| &mut field.1).collect(),
        ExprKind::Call(_, operands) | ExprKind::Intrinsic(_, operands) | ExprKind::Unknown(_, operands) => {
            operands.iter_mut().collect()
        }
        _ => Vec::new(),
    };
    operands.into_iter().for_each(|operand| expr(mutator, operand));
    mutator.expr(node);
}

fn stmt(mutator: &impl Mutator, node: &mut Stmt) {
    let (values, inner): (Vec<&mut Expr>, Vec<&mut Stmt>) = match &mut node.kind {
        StmtKind::Declare(_, value) | StmtKind::Return(value) => (value.iter_mut().collect(), Vec::new()),
        StmtKind::Expr(value) => (vec![value], Vec::new()),
        StmtKind::Block(body) => (Vec::new(), body.iter_mut().collect()),
        StmtKind::If { condition, yes, no, .. } => {
            (vec![condition], [&mut **yes].into_iter().chain(no.as_deref_mut()).collect())
        }
        StmtKind::Switch { value, cases, .. } => {
            (vec![value], cases.iter_mut().flat_map(|case| &mut case.body).collect())
        }
        StmtKind::Loop(repeat) => (
            repeat.condition.iter_mut().chain(&mut repeat.step).collect(),
            repeat.init.iter_mut().chain([&mut repeat.body]).collect(),
        ),
        StmtKind::Break | StmtKind::Continue | StmtKind::Unknown { .. } => return,
    };
    values.into_iter().for_each(|value| expr(mutator, value));
    inner.into_iter().for_each(|inner| stmt(mutator, inner));
    mutator.stmt(node);
}

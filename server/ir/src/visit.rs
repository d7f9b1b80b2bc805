//! Walks over the IR, parents first. Calls are not followed.

use crate::{Expr, ExprKind, Place, PlaceKind, Stmt, StmtKind};

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
    Place(&'a Place),
}

pub fn stmt<'a>(node: &'a Stmt, visit: &mut impl FnMut(Node<'a>)) {
    visit(Node::Stmt(node));
    match &node.kind {
        StmtKind::Declare(_, value) | StmtKind::Return(value) => value.iter().for_each(|e| expr(e, visit)),
        StmtKind::Expr(value) => expr(value, visit),
        StmtKind::Block(body) => body.iter().for_each(|s| stmt(s, visit)),
        StmtKind::If { condition, yes, no, .. } => {
            expr(condition, visit);
            stmt(yes, visit);
            no.iter().for_each(|s| stmt(s, visit));
        }
        StmtKind::Switch { value, cases, .. } => {
            expr(value, visit);
            cases.iter().flat_map(|case| &case.body).for_each(|s| stmt(s, visit));
        }
        StmtKind::Loop(repeat) => {
            repeat.init.iter().for_each(|s| stmt(s, visit));
            repeat.condition.iter().for_each(|e| expr(e, visit));
            stmt(&repeat.body, visit);
            repeat.step.iter().for_each(|e| expr(e, visit));
        }
        StmtKind::Break | StmtKind::Continue | StmtKind::Unknown { .. } => {}
    }
}

pub fn expr<'a>(node: &'a Expr, visit: &mut impl FnMut(Node<'a>)) {
    visit(Node::Expr(node));
    match &node.kind {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Current | ExprKind::Kernel(_) | ExprKind::Symbol(_) => {}
        ExprKind::Load(target) | ExprKind::AddressOf(target) => place(target, visit),
        ExprKind::Unary(_, operand) | ExprKind::Cast(operand) | ExprKind::Extract(operand, _) => expr(operand, visit),
        ExprKind::Binary(_, left, right) | ExprKind::Offset { pointer: left, index: right, .. } => {
            expr(left, visit);
            expr(right, visit);
        }
        ExprKind::Select { condition, yes, no } => [condition, yes, no].into_iter().for_each(|e| expr(e, visit)),
        ExprKind::Assign(target, value) | ExprKind::Update { place: target, value, .. } => {
            place(target, visit);
            expr(value, visit);
        }
        ExprKind::Aggregate(fields) => fields.iter().for_each(|(_, e)| expr(e, visit)),
        ExprKind::Call(_, operands) | ExprKind::Intrinsic(_, operands) | ExprKind::Unknown(_, operands) => {
            operands.iter().for_each(|e| expr(e, visit));
        }
        ExprKind::Sequence(before, value) => {
            before.iter().for_each(|s| stmt(s, visit));
            expr(value, visit);
        }
        ExprKind::Launch(launch) => {
            let shape = [&launch.kernel, &launch.grid, &launch.block].into_iter();
            shape
                .chain(&launch.shared_bytes)
                .chain(&launch.stream)
                .chain(&launch.arguments)
                .for_each(|e| expr(e, visit));
        }
    }
}

pub fn place<'a>(node: &'a Place, visit: &mut impl FnMut(Node<'a>)) {
    visit(Node::Place(node));
    match &node.kind {
        PlaceKind::Var(_) => {}
        PlaceKind::Deref(pointer) => expr(pointer, visit),
        PlaceKind::Field(whole, _) => place(whole, visit),
        PlaceKind::Index(array, index) => {
            place(array, visit);
            expr(index, visit);
        }
    }
}

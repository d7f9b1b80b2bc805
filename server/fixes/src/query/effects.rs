//! What a piece of code may read and change, on any path, with the functions that it calls.

use std::collections::BTreeSet;

use warplens_ir::visit::Node;
use warplens_ir::{Builtin, Expr, ExprKind, FunctionId, Intrinsic, Place, Program, Stmt, StmtKind, Storage, VarId};

use super::tree;

/// `sum += a[row * n + k]` names `sum`, `a`, `row`, `n` and `k`, writes `sum`, and loads.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Every variable that it names.
    pub names: BTreeSet<VarId>,
    /// Those among them that a called function names.
    pub names_in_calls: BTreeSet<VarId>,
    /// The local variables that it assigns, or lets other code assign.
    pub writes: BTreeSet<VarId>,
    pub declares: BTreeSet<VarId>,
    pub builtins: BTreeSet<Builtin>,
    /// Those among the built-in variables that a called function reads.
    pub builtins_in_calls: BTreeSet<Builtin>,
    pub loads: bool,
    /// Atomics and printing too.
    pub stores: bool,
    /// It waits for other threads, or does something that is not understood.
    pub collective: bool,
    pub returns: bool,
}

impl Effects {
    pub fn of(program: &Program, node: Node) -> Effects {
        let mut effects = Effects::default();
        effects.add(program, node, false, &mut Vec::new());
        effects
    }

    pub fn of_stmt(program: &Program, stmt: &Stmt) -> Effects {
        Effects::of(program, Node::Stmt(stmt))
    }

    pub fn of_expr(program: &Program, expr: &Expr) -> Effects {
        Effects::of(program, Node::Expr(expr))
    }

    /// The variables from outside that it changes.
    pub fn changes(&self) -> impl Iterator<Item = VarId> {
        self.writes.difference(&self.declares).copied()
    }

    /// The code touches no memory and never returns, so any thread may run it at any time.
    pub fn is_local(&self) -> bool {
        !(self.loads || self.stores || self.collective || self.returns)
    }

    pub fn is_pure(&self) -> bool {
        self.is_local() && self.changes().next().is_none()
    }

    fn add(&mut self, program: &Program, root: Node, in_call: bool, called: &mut Vec<FunctionId>) {
        // Addresses that are passed to a parameter which points to `const`.
        let mut lent: Vec<&Expr> = Vec::new();
        for node in tree::nodes(root) {
            match node {
                Node::Place(place) => {
                    self.names.extend(tree::whole_variable(place));
                    self.names_in_calls.extend(tree::whole_variable(place).filter(|_| in_call));
                }
                Node::Stmt(stmt) => match &stmt.kind {
                    StmtKind::Declare(id, _) => drop(self.declares.insert(*id)),
                    StmtKind::Return(_) => self.returns |= !in_call,
                    StmtKind::Unknown { mentions, .. } => {
                        self.collective = true;
                        self.writes.extend(mentions);
                    }
                    _ => {}
                },
                Node::Expr(Expr { kind: ExprKind::Call(id, arguments), .. }) => {
                    let function = program.function(*id);
                    let passed = function.parameters.iter().zip(arguments);
                    lent.extend(
                        passed.filter(|(id, _)| program.variable(**id).read_only).map(|(_, argument)| argument),
                    );
                    if !called.contains(id) {
                        called.push(*id);
                        self.declares.extend(&function.parameters);
                        self.add(program, Node::Stmt(&function.body), true, called);
                    }
                }
                Node::Expr(expr)
                    if lent.iter().any(|lent| std::ptr::eq(*lent, expr))
                        && matches!(expr.kind, ExprKind::AddressOf(_)) => {}
                Node::Expr(expr) => self.add_expr(program, expr, in_call),
            }
        }
    }

    fn add_expr(&mut self, program: &Program, expr: &Expr, in_call: bool) {
        let local = |place: &Place| place.variable().filter(|&id| program.variable(id).storage == Storage::Local);
        match &expr.kind {
            ExprKind::Load(place) => self.loads |= local(place).is_none(),
            ExprKind::AddressOf(place) => self.writes.extend(local(place)),
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => {
                self.stores |= local(place).is_none();
                self.writes.extend(local(place));
            }
            ExprKind::Intrinsic(Intrinsic::Builtin(builtin), _) => {
                self.builtins.insert(*builtin);
                self.builtins_in_calls.extend(in_call.then_some(builtin));
            }
            ExprKind::Intrinsic(
                Intrinsic::Math(_) | Intrinsic::LaneMask | Intrinsic::ConvertAddress | Intrinsic::SharedAddress,
                _,
            ) => {}
            ExprKind::Intrinsic(
                Intrinsic::Atomic(..) | Intrinsic::Fence(_) | Intrinsic::Inert | Intrinsic::Assume | Intrinsic::Abort,
                _,
            ) => self.stores = true,
            ExprKind::Intrinsic(..) | ExprKind::Unknown(..) | ExprKind::Launch(_) => self.collective = true,
            _ => {}
        }
    }
}

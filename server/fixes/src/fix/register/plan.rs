//! Finds the axes of the grid that each variable and statement varies with, and so which of them need copies.

use std::collections::BTreeMap;

use warplens_base::Span;
use warplens_ir::visit::Node;
use warplens_ir::{BinaryOp, Builtin, Expr, ExprKind, Intrinsic, Place, Scope, Stmt, StmtKind, Storage, Type, VarId};

use super::AXES;
use crate::Result;
use crate::query::{Body, Effects, require_order_free, tree};
use crate::rewrite::{Conjunct, guards_at};

/// Whether something differs between the merged blocks along `x`, and along `y`.
pub(super) type Axes = [bool; 2];
pub(super) const NONE: Axes = [false; 2];

fn union(a: Axes, b: Axes) -> Axes {
    [a[0] || b[0], a[1] || b[1]]
}

pub(super) enum Part<'a> {
    /// A statement that runs once for each merged block along its axes.
    Leaf(Leaf<'a>),
    /// A block, an `if` or a loop that all the merged blocks go through together. Without a head it is a bare scope.
    Nest { stmt: &'a Stmt, head: Option<Span>, inner: Vec<Part<'a>> },
}

pub(super) struct Leaf<'a> {
    pub stmt: &'a Stmt,
    pub axes: Axes,
    /// The tests that have moved in from an early return, or from an `if` around a loop.
    pub guards: Vec<Conjunct<'a>>,
    /// Its loads of shared memory that vary with fewer axes than it does, and so serve several results.
    pub reused: Vec<(&'a Place, Axes)>,
}

pub(super) struct Plan<'b, 'a> {
    body: &'b Body<'a>,
    pub factors: [u32; 2],
    /// The accesses that stay inside their shared array under any guard.
    within_bounds: &'b [Span],
    pub variables: BTreeMap<VarId, Axes>,
    pub parts: Vec<Part<'a>>,
}

impl<'b, 'a> Plan<'b, 'a> {
    pub fn new(body: &'b Body<'a>, factors: [u32; 2], within_bounds: &'b [Span]) -> Result<Self> {
        require_mergeable(body, factors)?;
        let mut plan = Plan { body, factors, within_bounds, variables: BTreeMap::new(), parts: Vec::new() };
        loop {
            plan.parts = plan.parts_of(tree::statements(body.root), Vec::new(), true);
            let mut variables = plan.variables.clone();
            for leaf in plan.leaves().into_iter().filter(|leaf| leaf.axes != NONE) {
                for id in plan.set_by(leaf.stmt) {
                    let known = variables.entry(id).or_default();
                    *known = union(*known, leaf.axes);
                }
            }
            if variables == plan.variables {
                return plan.require_sound().map(|()| plan);
            }
            plan.variables = variables;
        }
    }

    pub fn leaves(&self) -> Vec<&Leaf<'a>> {
        fn collect<'p, 'a>(parts: &'p [Part<'a>]) -> Vec<&'p Leaf<'a>> {
            let of_part = |part: &'p Part<'a>| match part {
                Part::Leaf(leaf) => vec![leaf],
                Part::Nest { inner, .. } => collect(inner),
            };
            parts.iter().flat_map(of_part).collect()
        }
        collect(&self.parts)
    }

    fn is_shared(&self, place: &Place) -> bool {
        place.variable().is_some_and(|id| self.body.program.variable(id).storage == Storage::Shared)
    }

    /// The variables, local or shared, that a statement gives a value and that outlive it.
    fn set_by(&self, stmt: &Stmt) -> Vec<VarId> {
        let assigned = tree::expressions(Node::Stmt(stmt)).filter_map(tree::assignment).map(|own| own.0);
        let shared = assigned.filter(|place| self.is_shared(place)).filter_map(Place::variable);
        let declared = if let StmtKind::Declare(id, _) = stmt.kind { Some(id) } else { None };
        shared.chain(declared).chain(self.body.effects(Node::Stmt(stmt)).changes()).collect()
    }

    /// Whether a statement may store anywhere but in local variables and shared arrays.
    fn stores_globally(&self, stmt: &Stmt) -> bool {
        let is_global = |place: &Place| {
            place
                .variable()
                .is_none_or(|id| !matches!(self.body.program.variable(id).storage, Storage::Local | Storage::Shared))
        };
        tree::expressions(Node::Stmt(stmt)).any(|expr| match &expr.kind {
            ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => is_global(place),
            ExprKind::Call(..) | ExprKind::Intrinsic(..) => self.body.effects(Node::Expr(expr)).stores,
            _ => false,
        })
    }

    fn axes_of(&self, node: Node) -> Axes {
        let effects = self.body.effects(node);
        let own = [0, 1].map(|at| self.factors[at] > 1 && effects.builtins.contains(&Builtin::BlockIdx(AXES[at])));
        effects.names.iter().filter_map(|id| self.variables.get(id)).copied().fold(own, union)
    }

    /// Whether a test gives the same answer wherever it is repeated.
    fn is_settled(&self, test: &Expr) -> bool {
        let effects = self.body.effects(Node::Expr(test));
        effects.is_pure() && effects.names.iter().all(|&id| self.body.is_stable(id))
    }

    fn parts_of(&self, statements: &'a [Stmt], mut guards: Vec<Conjunct<'a>>, is_root: bool) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        for stmt in statements {
            match tree::early_return(stmt).filter(|test| is_root && self.is_settled(test)) {
                Some(test) if !guards.is_empty() || self.axes_of(Node::Expr(test)) != NONE => {
                    guards.extend(Conjunct::all_of(test, false));
                }
                _ => {
                    parts.extend(self.nest(stmt, &guards).unwrap_or_else(|| vec![Part::Leaf(self.leaf(stmt, &guards))]))
                }
            }
        }
        parts
    }

    /// Opens a statement up, if the merged blocks can go through it together.
    fn nest(&self, stmt: &'a Stmt, guards: &[Conjunct<'a>]) -> Option<Vec<Part<'a>>> {
        let (body, mut guards) = (self.body, guards.to_vec());
        // Under a guard, a head now runs in threads that it did not, and must have no effect outside its statement.
        let is_common = |node: Node| {
            let effects = body.effects(node);
            let is_private =
                |id: VarId| stmt.span.contains(body.program.variable(id).span) || body.is_privatizable(id, stmt);
            self.axes_of(node) == NONE && effects.is_local() && (guards.is_empty() || effects.changes().all(is_private))
        };
        let (head, inner) = match &stmt.kind {
            _ if !body.is_spelled_out(stmt) || guards.is_empty() && self.leaf(stmt, &[]).axes == NONE => return None,
            StmtKind::Block(_) => (None, stmt),
            StmtKind::Loop(repeat) => {
                let tests = repeat.condition.iter().chain(&repeat.step).map(Node::Expr);
                let is_regular = repeat.tests_first && !tree::jumps(&repeat.body);
                if !is_regular || !repeat.init.iter().map(Node::Stmt).chain(tests).all(is_common) {
                    return None;
                }
                (Some(repeat.head), &repeat.body)
            }
            StmtKind::If { head, condition, yes, no: None } if is_common(Node::Expr(condition)) => {
                (Some(*head), &**yes)
            }
            StmtKind::If { condition, yes, no: None, .. }
                if self.is_settled(condition) && self.has_shared_loop(yes) =>
            {
                if !self.may_run_unguarded(yes, condition) {
                    guards.extend(Conjunct::all_of(condition, true));
                }
                (None, &**yes)
            }
            _ => return None,
        };
        let parts = self.parts_of(tree::statements(inner), guards, false);
        let declares = tree::statements(inner).iter().any(|own| matches!(own.kind, StmtKind::Declare(..)));
        Some(if head.is_some() || declares { vec![Part::Nest { stmt, head, inner: parts }] } else { parts })
    }

    fn has_shared_loop(&self, stmt: &Stmt) -> bool {
        let loads = |stmt| {
            tree::expressions(Node::Stmt(stmt))
                .any(|expr| matches!(&expr.kind, ExprKind::Load(own) if self.is_shared(own)))
        };
        tree::all_statements(stmt).any(|inner| tree::is_loop(inner) && loads(inner))
    }

    /// Whether code only computes, from shared memory that it stays inside, what is later used under the same test.
    fn may_run_unguarded(&self, stmt: &Stmt, condition: &'a Expr) -> bool {
        let (body, effects) = (self.body, self.body.effects(Node::Stmt(stmt)));
        let is_harmless = |expr: &Expr| match &expr.kind {
            ExprKind::Load(place) | ExprKind::Assign(place, _) | ExprKind::Update { place, .. } => {
                tree::whole_variable(place).is_some() || self.within_bounds.contains(&place.span)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, by) => {
                by.ty.is_float() || tree::uncast(by).as_int().is_some()
            }
            kind => !matches!(kind, ExprKind::Call(..)),
        };
        let has_common_head = |stmt: &Stmt| match &stmt.kind {
            StmtKind::Loop(repeat) => {
                repeat.condition.as_ref().is_some_and(|test| self.axes_of(Node::Expr(test)) == NONE)
            }
            _ => true,
        };
        let key = |test: &Conjunct| (test.text(body), body.effects(Node::Expr(test.test)).names);
        let needed: Vec<_> = Conjunct::spelled_out(body, condition, true).iter().map(key).collect();
        let is_guarded = |at: Span| {
            let known: Vec<_> = guards_at(body, at).iter().map(key).collect();
            needed.iter().all(|test| known.contains(test))
        };
        !(effects.stores || effects.collective || effects.returns)
            && tree::expressions(Node::Stmt(stmt)).all(is_harmless)
            && tree::all_statements(stmt).all(has_common_head)
            && effects.changes().all(|id| tree::mentions(Node::Stmt(body.root), id).all(is_guarded))
    }

    fn leaf(&self, stmt: &'a Stmt, guards: &[Conjunct<'a>]) -> Leaf<'a> {
        let effects = self.body.effects(Node::Stmt(stmt));
        let (guards, mut axes) = match stmt.kind {
            StmtKind::Declare(id, _) => {
                (if effects.is_pure() { &[] } else { guards }, self.variables.get(&id).copied().unwrap_or_default())
            }
            _ => (guards, NONE),
        };
        let nodes = guards.iter().map(|guard| Node::Expr(guard.test)).chain([Node::Stmt(stmt)]);
        axes = nodes.map(|node| self.axes_of(node)).fold(axes, union);
        if self.stores_globally(stmt) {
            axes = self.factors.map(|factor| factor > 1);
        }
        let is_simple = matches!(stmt.kind, StmtKind::Expr(_) | StmtKind::Declare(..)) && !effects.stores;
        let is_always_made = guards.is_empty()
            && !tree::expressions(Node::Stmt(stmt)).any(|expr| {
                matches!(expr.kind, ExprKind::Select { .. } | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
            });
        let reused = |expr: &'a Expr| {
            let ExprKind::Load(place) = &expr.kind else { return None };
            let (own, address) = (self.axes_of(Node::Place(place)), self.body.effects(Node::Place(place)));
            let is_safe = is_always_made || self.within_bounds.contains(&place.span);
            let is_fixed = address.is_pure() && address.names.is_disjoint(&effects.writes);
            (is_simple && own != axes && is_safe && is_fixed && self.is_shared(place) && self.body.owns_text(place))
                .then_some((&**place, own))
        };
        Leaf {
            stmt,
            axes,
            guards: guards.to_vec(),
            reused: tree::expressions(Node::Stmt(stmt)).filter_map(reused).collect(),
        }
    }

    fn require_sound(&self) -> Result<()> {
        let (body, leaves) = (self.body, self.leaves());
        for leaf in leaves.iter().filter(|leaf| leaf.axes != NONE || !leaf.guards.is_empty()) {
            let (effects, line) = (body.effects(Node::Stmt(leaf.stmt)), body.code.line_number(leaf.stmt.span));
            ensure!(
                !effects.collective && !effects.returns && !tree::jumps(leaf.stmt),
                "line {line} waits or leaves, in a way that differs between blocks"
            );
            let at = body.code.range(leaf.stmt.span).start;
            ensure!(
                leaf.guards.iter().all(|guard| body.means_the_same(guard.test.span, at)),
                "a variable on line {line} hides one that its guard tests"
            );
        }
        for (&id, _) in self.variables.iter().filter(|own| body.program.variable(*own.0).storage == Storage::Shared) {
            let is_declared =
                leaves.iter().any(|leaf| matches!(leaf.stmt.kind, StmtKind::Declare(own, _) if own == id));
            ensure!(is_declared, "`{}` is not declared among the kernel's own statements", body.name(id));
        }
        if let Some(&id) = self.variables.keys().find(|&&id| {
            let variable = body.program.variable(id);
            variable.storage == Storage::Local && matches!(variable.ty, Type::Array(..))
        }) {
            return Err(format!("each thread already keeps several values in `{}`", body.name(id)));
        }
        let in_loop = |leaf: &&Leaf| body.path_to(leaf.stmt.span).into_iter().any(tree::is_loop);
        let shares = |leaf: &&Leaf| {
            let loads_for_less = |other: &&Leaf| {
                matches!(other.stmt.kind, StmtKind::Declare(id, _) if tree::mentions(Node::Stmt(leaf.stmt), id).next().is_some())
                    && other.axes != leaf.axes
                    && tree::places(Node::Stmt(other.stmt)).any(|place| self.is_shared(place))
            };
            in_loop(leaf) && (!leaf.reused.is_empty() || leaves.iter().any(loads_for_less))
        };
        ensure!(leaves.iter().any(shares), "no loop loads a shared value that neighbouring blocks would load too");
        Ok(())
    }
}

/// Refuses a kernel in which the IR does not show, by name, everything that differs between blocks.
fn require_mergeable(body: &Body, factors: [u32; 2]) -> Result<()> {
    let effects = Effects::of_stmt(body.program, body.root);
    let storage = |id: &VarId| body.program.variable(*id).storage;
    ensure!(
        effects.names.iter().any(|id| storage(id) == Storage::Shared),
        "the kernel has no tile in static shared memory"
    );
    ensure!(
        effects.names.iter().all(|id| storage(id) != Storage::DynamicShared),
        "the kernel uses dynamic shared memory"
    );
    for (axis, _) in AXES.into_iter().zip(factors).filter(|own| own.1 > 1) {
        let index = Builtin::BlockIdx(axis);
        ensure!(effects.builtins.contains(&index), "the kernel does not use `{index}`");
        ensure!(
            !effects.builtins.contains(&Builtin::GridDim(axis)) && !effects.builtins_in_calls.contains(&index),
            "the kernel reads the grid's size, or its block's index in a function"
        );
    }
    let is_hidden = |expr: &Expr| match &expr.kind {
        ExprKind::AddressOf(place) => place.variable().is_some_and(|id| storage(&id) == Storage::Shared),
        ExprKind::Intrinsic(Intrinsic::Barrier(scope), _) => *scope > Scope::Block,
        _ => false,
    };
    ensure!(
        body.captured.is_empty()
            && effects.names_in_calls.iter().all(|id| storage(id) != Storage::Shared)
            && !tree::all_expressions(body.program).any(is_hidden),
        "a pointer, a function or a lambda reaches the block's own variables"
    );
    body.require_no_local_types(body.range())?;
    require_order_free(body.program, body.root)
}

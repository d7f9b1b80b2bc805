//! `double-precision`, where types are inferred.
//!
//! In C++ a `double` variable shows that its precision is wanted. In Numba `total = 0.0` makes one unasked, and so does
//! a `float32` with an integer. So here the causes are followed through variables, to where the result is narrowed.

use std::collections::{BTreeMap, BTreeSet};

use warplens_base::{Finding, Rule, Severity, Span};
use warplens_ir::visit::{self, Node};
use warplens_ir::{BinaryOp, Expr, ExprKind, Intrinsic, PlaceKind, Program, StmtKind, Type, VarId};

use crate::Subject;
use crate::words::{count, plural};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Cause {
    Literal(f64),
    Argument(VarId),
    /// Its value, if it is a constant.
    Integer(Option<i64>),
}

/// What a `float64` value is made from.
#[derive(Clone, Default, PartialEq)]
struct Flow {
    causes: BTreeMap<Span, Cause>,
    operations: BTreeSet<Span>,
    /// Some operand is narrower.
    has_float: bool,
    has_call: bool,
    /// Some operand is a `float64` by its array, its signature or a written cast.
    is_wanted: bool,
    /// It passes through a variable that is assigned more than once.
    accumulates: bool,
}

impl Flow {
    fn add(&mut self, other: &Flow) {
        self.causes.extend(&other.causes);
        self.operations.extend(&other.operations);
        self.has_float |= other.has_float;
        self.has_call |= other.has_call;
        self.is_wanted |= other.is_wanted;
        self.accumulates |= other.accumulates;
    }

    /// The compiler narrows a single operation whose constant a `float32` holds exactly.
    fn is_narrowed(&self) -> bool {
        let is_exact = |cause: &Cause| match *cause {
            Cause::Literal(value) => f64::from(value as f32) == value,
            Cause::Integer(value) => value.is_some_and(|value| value.unsigned_abs() <= 1 << 24),
            Cause::Argument(_) => false,
        };
        self.operations.len() == 1 && !self.has_call && !self.accumulates && self.causes.values().all(is_exact)
    }
}

type Variables = BTreeMap<VarId, Flow>;

/// Adds an expression of type `float64` to a flow, and says whether it is a constant.
fn follow(expr: &Expr, variables: &Variables, flow: &mut Flow) -> bool {
    let mut all = |operands: &[&Expr], is_operation: bool| {
        let varying = operands.iter().filter(|own| own.ty == Type::DOUBLE && !follow(own, variables, flow)).count();
        flow.operations.extend((varying > 0 && is_operation).then_some(expr.span));
        varying == 0
    };
    match &expr.kind {
        ExprKind::Float(value) => {
            flow.causes.insert(expr.span, Cause::Literal(*value));
            return true;
        }
        ExprKind::Cast(inner) if inner.span == expr.span => {
            flow.has_float |= inner.ty.is_float();
            flow.causes.extend(inner.ty.is_integer().then_some((expr.span, Cause::Integer(inner.as_int()))));
            return matches!(inner.kind, ExprKind::Int(_) | ExprKind::Float(_));
        }
        ExprKind::Load(place) if let PlaceKind::Var(id) = place.kind => {
            variables.get(&id).into_iter().for_each(|own| flow.add(own))
        }
        ExprKind::Unary(_, operand) | ExprKind::Sequence(_, operand) => return all(&[operand], false),
        ExprKind::Binary(op, a, b) => return all(&[a, b], !matches!(op, BinaryOp::Min | BinaryOp::Max)),
        ExprKind::Select { yes, no, .. } => _ = all(&[yes, no], false),
        ExprKind::Intrinsic(Intrinsic::Shuffle(_), operands) => _ = all(&Vec::from_iter(operands.first()), false),
        ExprKind::Intrinsic(Intrinsic::Math(_), operands) => {
            let is_constant = all(&Vec::from_iter(operands), true);
            flow.has_call |= !is_constant;
            return is_constant;
        }
        _ => flow.is_wanted = true,
    }
    false
}

/// The flow into each `float64` variable.
fn variables(program: &Program, nodes: &[Node]) -> Variables {
    let mut variables = Variables::new();
    for &id in program.function(program.entry).parameters.iter().filter(|&&id| program.variable(id).ty == Type::DOUBLE)
    {
        let own = program.variable(id);
        variables.insert(
            id,
            Flow {
                causes: [(own.span, Cause::Argument(id))].into(),
                is_wanted: !own.spelling.is_empty(),
                ..Flow::default()
            },
        );
    }
    let assignments = nodes.iter().filter_map(|node| match node {
        Node::Stmt(stmt) if let StmtKind::Declare(id, Some(value)) = &stmt.kind => Some((*id, value, false)),
        Node::Expr(Expr { kind: ExprKind::Assign(place, value), .. }) if let PlaceKind::Var(id) = place.kind => {
            Some((id, &**value, true))
        }
        _ => None,
    });
    let assignments: Vec<_> = assignments.filter(|own| own.1.ty == Type::DOUBLE).collect();
    // Each pass carries a flow round one more loop.
    for _ in 0..4 {
        for &(id, value, accumulates) in &assignments {
            let mut flow = Flow { accumulates, ..variables.get(&id).cloned().unwrap_or_default() };
            follow(value, &variables, &mut flow);
            variables.insert(id, flow);
        }
    }
    variables
}

pub fn check(subject: &Subject, findings: &mut Vec<Finding>) {
    let (program, mut nodes) = (&subject.kernel.program, Vec::new());
    program.functions.iter().for_each(|function| visit::stmt(&function.body, &mut |node| nodes.push(node)));
    let (variables, mut flows, mut wanted) =
        (variables(program, &nodes), BTreeMap::<Span, Flow>::new(), BTreeSet::new());
    for node in &nodes {
        let (Node::Expr(expr), mut flow) = (node, Flow::default()) else { continue };
        match &expr.kind {
            ExprKind::Cast(inner) if inner.ty == Type::DOUBLE && expr.ty != Type::DOUBLE => {
                _ = follow(inner, &variables, &mut flow)
            }
            ExprKind::Binary(_, a, b) if a.ty == Type::DOUBLE && expr.ty == Type::Bool => {
                [a, b].into_iter().for_each(|side| _ = follow(side, &variables, &mut flow));
            }
            // What is stored as a `float64` is computed as one on purpose.
            ExprKind::Assign(place, value) | ExprKind::Update { place, value, .. }
                if place.ty == Type::DOUBLE && !matches!(place.kind, PlaceKind::Var(_)) =>
            {
                follow(value, &variables, &mut flow);
                wanted.append(&mut flow.operations);
            }
            _ => continue,
        }
        let is_waste = (flow.has_float || expr.ty.is_float())
            && !flow.is_wanted
            && !flow.operations.is_empty()
            && !flow.is_narrowed();
        if let Some((&first, _)) = first_cause(&flow).filter(|_| is_waste) {
            flows.entry(first).or_default().add(&flow);
        }
    }
    findings.extend(
        flows.values().filter(|flow| flow.operations.is_disjoint(&wanted)).filter_map(|flow| describe(subject, flow)),
    );
}

/// A literal is the likeliest to be the mistake, and an integer the least.
fn first_cause(flow: &Flow) -> Option<(&Span, &Cause)> {
    let rank = |cause: &Cause| [matches!(cause, Cause::Integer(_)), matches!(cause, Cause::Argument(_))];
    flow.causes.iter().min_by_key(|(span, cause)| (rank(cause), span.start))
}

fn describe(subject: &Subject, flow: &Flow) -> Option<Finding> {
    let (gpu, (&span, cause)) = (subject.gpu, first_cause(flow)?);
    let (what, suggestion) = match *cause {
        Cause::Literal(value) => (format!("`{value:?}` is a float64"), "wrap it in `np.float32(...)`"),
        Cause::Integer(_) => ("this integer becomes a float64".into(), "wrap it in `np.float32(...)`"),
        Cause::Argument(id) => (
            format!("`{}` is given a Python float, which is a float64", subject.kernel.program.variable(id).name),
            "pass `np.float32(...)`",
        ),
    };
    let impact = match gpu.fp32_gflops.zip(gpu.fp64_gflops) {
        Some((single, double)) if single > 1.5 * double => {
            format!("float64 runs at 1/{} of the float32 rate on {}", count((single / double).round()), gpu.name)
        }
        _ => "conversions, and twice the registers".into(),
    };
    let (program, operations) = (&subject.kernel.program, plural(flow.operations.len() as f64, "operation"));
    // An array whose type nothing shows has no spelling.
    let is_untyped =
        |id: &VarId| program.variable(*id).ty == Type::Pointer && program.variable(*id).spelling.is_empty();
    let is_guess =
        subject.kernel.guessed_arguments || program.function(program.entry).parameters.iter().any(is_untyped);
    let code = if is_guess { "with float32 arrays this code" } else { "this float32 code" };
    let finding =
        Finding::new(Rule::DoublePrecision, span, format!("{what}, so {code} does {operations} in double precision"))
            .severity(if is_guess { Severity::Hint } else { Severity::Warning })
            .impact(impact)
            .suggest(suggestion);
    let finding = subject.saving_at_single_rate().applied_to(finding);
    let others = flow.causes.keys().filter(|other| **other != span).take(4);
    Some(others.fold(finding, |finding, other| finding.related(*other, "this makes a float64 too")))
}

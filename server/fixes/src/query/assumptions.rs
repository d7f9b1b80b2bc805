//! What a fix takes on trust where it reorders code, and the checks that give rise to that.

use std::collections::{BTreeMap, BTreeSet};

use warplens_base::Span;
use warplens_ir::{AtomicOp, ExprKind, Intrinsic, Name, Program, Stmt, StmtKind, visit};
use warplens_warp::Space;
use warplens_warp::dependence::{Dependence, prove_independent};
use warplens_warp::trace::{AccessEvent, Trace};

use super::stores::{has_own_column, lone_stores};
use super::tree;
use crate::Result;
use crate::source::listed;

/// The premises of one fix, which become "`out` does not overlap `a` or `b`" and "`sum` may be added up in another
/// order".
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assumptions {
    /// Each written array, with those that it must not overlap.
    apart: BTreeMap<Name, BTreeSet<Name>>,
    /// Each claim, with the variables that it is about.
    claims: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Assumptions {
    /// Word `claim` to fit a singular or a plural subject: "`a` cannot be 0", "`a` and `b` cannot be 0".
    pub fn add(&mut self, name: &str, claim: &'static str) {
        self.claims.entry(claim).or_default().insert(name.to_owned());
    }

    /// Assumes that two accesses, which are not known to share an allocation, do not alias.
    pub fn assume_no_alias(&mut self, trace: &Trace, write: &AccessEvent, other: &AccessEvent) {
        self.add_distinct(trace, [write.buffer, other.buffer]);
    }

    fn add_distinct(&mut self, trace: &Trace, buffers: [u32; 2]) {
        let [written, other] = buffers.map(|buffer| &trace.buffers[buffer as usize]);
        let may_overlap =
            written.space == Space::Global && other.space == Space::Global && !written.restrict && !other.restrict;
        if may_overlap && !self.apart.get(&other.name).is_some_and(|known| known.contains(&written.name)) {
            self.apart.entry(written.name.clone()).or_default().insert(other.name.clone());
        }
    }

    pub fn into_sentences(self) -> Vec<String> {
        let apart = match &Vec::from_iter(&self.apart)[..] {
            [] => None,
            [(written, others)] => {
                Some(format!("`{written}` does not overlap {}", listed(&Vec::from_iter(*others), "or")))
            }
            _ => Some(format!("{} overlap no other array", listed(&Vec::from_iter(self.apart.keys()), "and"))),
        };
        let claims =
            self.claims.into_iter().map(|(claim, names)| format!("{} {claim}", listed(&Vec::from_iter(names), "and")));
        apart.into_iter().chain(claims).collect()
    }
}

/// Refuses code whose result depends on the order of threads or iterations: `printf`, or an atomic whose old value is
/// used.
pub fn require_order_free(program: &Program, stmt: &Stmt) -> Result<()> {
    let (mut pending, mut called) = (vec![stmt], BTreeSet::new());
    while let Some(root) = pending.pop() {
        let is_dropped = |atomic| {
            tree::all_statements(root)
                .any(|stmt| matches!(&stmt.kind, StmtKind::Expr(expr) if std::ptr::eq(tree::uncast(expr), atomic)))
        };
        for expr in tree::expressions(visit::Node::Stmt(root)) {
            match expr.kind {
                ExprKind::Intrinsic(Intrinsic::Atomic(op, _), _) => {
                    let commutes = matches!(
                        op,
                        AtomicOp::Add | AtomicOp::Min | AtomicOp::Max | AtomicOp::And | AtomicOp::Or | AtomicOp::Xor
                    );
                    ensure!(commutes && is_dropped(expr), "the results depend on the order of the atomic operations");
                }
                ExprKind::Intrinsic(Intrinsic::Inert | Intrinsic::Fence(_), _) => {
                    return Err("the code prints or has a fence, and its order would change".into());
                }
                ExprKind::Call(id, _) if called.insert(id) => pending.push(&program.function(id).body),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Refuses unless no iteration of the loop writes what another touches. The caller checks the accesses at `except`.
pub fn require_independent_iterations(
    trace: &mut Trace,
    id: u32,
    except: &[Span],
    assumptions: &mut Assumptions,
) -> Result<()> {
    let except = [except, &lone_stores(trace, id, assumptions, has_own_column)].concat();
    let premises = prove_independent(trace, id, &except).map_err(|dependence| match dependence {
        Dependence::Control => "the loop can end early, so each round depends on those before it".to_owned(),
        Dependence::Memory { written, other } => {
            let [name, other] = [written, other].map(|buffer| &trace.buffers[buffer as usize].name);
            let alias =
                if name == other { String::new() } else { format!(", which a launch also passes as `{other}`") };
            format!("one round of the loop may touch what another writes to `{name}`{alias}")
        }
    })?;
    premises.distinct.into_iter().for_each(|buffers| assumptions.add_distinct(trace, buffers));
    for size in premises.nonzero {
        assumptions.add(&trace.arena.show(size).unwrap_or_else(|| "the stride".into()), "cannot be 0");
    }
    Ok(())
}

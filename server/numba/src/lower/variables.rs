//! Names, and the types that Numba infers for them.
//!
//! Assignments whose values can reach one use form a *web*, and a web has one type. In
//!
//! ```python
//! total = 0.0            # float64
//! for k in range(n):
//!     total += a[k]      # float32, but both assignments reach this line, so `total` is a float64
//! ```
//!
//! A web of one assignment needs no variable that changes: the name just stands for the value.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_ir::{Expr, ExprKind, Name, StmtKind, Storage, Type, VarId};

use super::Lowerer;
use super::value::{Number, Origin, Val, View};
use crate::host::{Frozen, Value};
use crate::{limits, types};

/// An assignment: the call of its function, and its target.
type Site = (u64, Span);

/// For each name, the assignments whose values it may hold.
pub(super) type Reaching = FxHashMap<Name, BTreeSet<Site>>;

/// What earlier passes over a kernel have learnt.
#[derive(Default)]
pub(super) struct Inference {
    /// A union-find forest of the assignments that need a variable.
    parents: FxHashMap<Site, Site>,
    /// By a web's root: a value of its type.
    forms: FxHashMap<Site, Val>,
    /// What reaches the end of an iteration, by loop.
    carried: FxHashMap<Site, Reaching>,
    /// The axes that the kernel indexes, by the position of a parameter whose rank is not known.
    ranks: FxHashMap<usize, usize>,
    has_new_webs: bool,
    has_new_types: bool,
}

impl Inference {
    /// Ends a pass. Types that rest on webs or ranks which have since changed are forgotten.
    pub fn has_settled(&mut self) -> bool {
        if self.has_new_webs {
            self.forms.clear();
        }
        !(std::mem::take(&mut self.has_new_webs) | std::mem::take(&mut self.has_new_types))
    }

    pub fn rank_of(&self, parameter: usize) -> usize {
        self.ranks.get(&parameter).copied().unwrap_or(0)
    }

    /// Notes that a value has at least so many more axes, if its rank is open.
    pub fn require_axes(&mut self, origin: Origin, axes: usize) {
        if let Some((parameter, indexed)) = origin.filter(|own| self.rank_of(own.0) < (own.1 + axes).min(limits::TUPLE))
        {
            self.ranks.insert(parameter, (indexed + axes).min(limits::TUPLE));
            self.has_new_webs = true;
        }
    }

    fn web(&self, mut site: Site) -> Option<Site> {
        while *self.parents.get(&site)? != site {
            site = self.parents[&site];
        }
        Some(site)
    }

    fn unite(&mut self, sites: &BTreeSet<Site>) -> Option<Site> {
        let first = *sites.first()?;
        let root = self.web(first).unwrap_or(first);
        for &site in sites {
            let own = self.web(site);
            self.has_new_webs |= own != Some(root);
            self.parents.extend([(own.unwrap_or(site), root), (site, root)]);
        }
        Some(root)
    }
}

/// One call of one function.
pub(super) struct Frame {
    pub function: Arc<Frozen>,
    pub call: u64,
    pub reaching: Reaching,
    /// The loops around the code being lowered, each with what reaches its `break` and `continue` statements.
    pub loops: Vec<(Span, Reaching)>,
    /// The value of each assignment that is its own web, with the loop that it stands in.
    values: FxHashMap<Site, (Val, Option<Span>)>,
    /// The variables of each other web, as a value that reads them.
    slots: FxHashMap<Site, Val>,
    pub declarations: Vec<VarId>,
    locals: FxHashSet<Name>,
}

impl Frame {
    pub fn new(function: Arc<Frozen>, call: u64) -> Frame {
        let (reaching, loops, values, slots, declarations, locals) = Default::default();
        Frame { function, call, reaching, loops, values, slots, declarations, locals }
    }

    /// A statement that was not read may have given these names any value.
    pub fn add_locals(&mut self, names: impl Iterator<Item = Name>) {
        self.locals.extend(names);
    }
}

pub(super) fn merge(into: &mut Reaching, other: &Reaching) {
    other.iter().for_each(|(name, sites)| into.entry(name.clone()).or_default().extend(sites));
}

/// A value of the type that holds both. Where there is none, as Numba would reject, the first.
fn unify(a: &Val, b: &Val) -> Val {
    match (a, b) {
        (Val::Number(a), Val::Number(b)) => {
            let ty = super::arithmetic::common_type(a, b, types::unify);
            let (may_be_negative, is_guessed) = (a.may_be_negative || b.may_be_negative, a.is_guessed && b.is_guessed);
            Val::Number(Number {
                expr: Expr::zero(ty, a.expr.span),
                may_be_negative,
                is_guessed,
                origin: a.origin.or(b.origin),
            })
        }
        (Val::Tuple(a), Val::Tuple(b)) if a.len() == b.len() => {
            Val::Tuple(a.iter().zip(b).map(|(a, b)| unify(a, b)).collect())
        }
        (Val::Array(a), Val::Array(b)) => Val::Array(Box::new(View { wraps: a.wraps && b.wraps, ..View::clone(a) })),
        (Val::Number(Number { is_guessed: true, .. }) | Val::Static(Value::None), _) => b.clone(),
        _ => a.clone(),
    }
}

fn is_same_type(a: &Val, b: &Val) -> bool {
    match (a, b) {
        (Val::Number(a), Val::Number(b)) => {
            (&a.expr.ty, a.may_be_negative, a.is_guessed) == (&b.expr.ty, b.may_be_negative, b.is_guessed)
        }
        (Val::Tuple(a), Val::Tuple(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same_type(a, b)),
        (Val::Array(a), Val::Array(b)) | (Val::Shape(a), Val::Shape(b)) => {
            (a.wraps, a.shape.len()) == (b.wraps, b.shape.len())
        }
        (Val::Static(a), Val::Static(b)) => a == b,
        _ => false,
    }
}

/// Whether one value's expressions can be assigned to another's variables.
fn fits(slot: &Val, value: &Val) -> bool {
    match (slot, value) {
        (Val::Number(_), Val::Number(_)) => true,
        (Val::Tuple(a), Val::Tuple(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| fits(a, b)),
        (Val::Array(a), Val::Array(b)) => (&a.element, a.shape.len()) == (&b.element, b.shape.len()),
        _ => is_same_type(slot, value),
    }
}

impl Lowerer<'_> {
    /// Evaluates all of a value now.
    pub(super) fn hold_all(&mut self, name: &str, value: Val) -> Val {
        let name = if matches!(value, Val::Number(_)) { name } else { "" };
        let whole_array = |leaf: &Expr| matches!(&leaf.kind, ExprKind::AddressOf(place) if matches!(place.kind, warplens_ir::PlaceKind::Var(_)));
        value.map(&mut |leaf| if whole_array(&leaf) { leaf } else { self.hold(name, leaf) })
    }

    pub(super) fn assign_name(&mut self, name: &Name, target: Span, value: Val) {
        let site = (self.frame.call, target);
        self.frame.reaching.insert(name.clone(), BTreeSet::from([site]));
        self.name_array(name, target, &value);
        match self.inference.web(site) {
            Some(web) => self.store(name, web, value),
            None => {
                let value = self.hold_all(name, value);
                self.frame.values.insert(site, (value, self.frame.loops.last().map(|own| own.0)));
            }
        }
    }

    /// Whether the name is assigned only here, so that it can stand for a variable that changes.
    pub(super) fn stand_for(&mut self, name: &Name, target: Span, value: Val) -> bool {
        let site = (self.frame.call, target);
        if self.inference.web(site).is_none() {
            self.frame.reaching.insert(name.clone(), BTreeSet::from([site]));
            self.frame.values.insert(site, (value, self.frame.loops.last().map(|own| own.0)));
        }
        self.inference.web(site).is_none()
    }

    fn store(&mut self, name: &str, web: Site, value: Val) {
        let known = self.inference.forms.get(&web);
        let form = known.map_or_else(|| value.clone(), |known| unify(known, &value));
        if known.is_none_or(|known| !is_same_type(known, &form)) {
            self.inference.has_new_types = true;
            self.inference.forms.insert(web, form);
            self.frame.slots.remove(&web);
        }
        let Some(slot) = self.slot(name, web) else { return };
        let values = match fits(&slot, &value) {
            true if matches!(value, Val::Number(_)) => value.into_leaves(),
            true => self.hold_all("", value).into_leaves(),
            false => {
                let unknown = self
                    .unknown(format!("`{name}` holds values of different kinds"), vec![value], self.here)
                    .into_leaves();
                unknown.into_iter().cycle().take(slot.clone().into_leaves().len()).collect()
            }
        };
        for (variable, value) in slot.into_leaves().into_iter().zip(values) {
            let ExprKind::Load(place) = variable.kind else { continue };
            self.push(StmtKind::Expr(Expr::assign(*place, value.converted(&variable.ty), self.here)));
        }
    }

    /// Nothing before the web's first assignment has been seen.
    fn slot(&mut self, name: &str, web: Site) -> Option<Val> {
        if let Some(known) = self.frame.slots.get(&web) {
            return Some(known.clone());
        }
        let form = self.inference.forms.get(&web)?.clone();
        let is_number = matches!(form, Val::Number(_));
        let slot = form.map(&mut |leaf| {
            let own = if is_number || leaf.ty == Type::Pointer { name } else { "" };
            let id = self.declare(own, web.1, leaf.ty, Storage::Local);
            self.mutable.insert(id);
            self.frame.declarations.push(id);
            Expr::load(self.variable(id, web.1))
        });
        self.frame.slots.insert(web, slot.clone());
        Some(slot)
    }

    /// Nothing if the name is not local.
    pub(super) fn read_local(&mut self, name: &Name, span: Span) -> Option<Val> {
        let Some(sites) = self.frame.reaching.get(name).cloned() else {
            let reason = warplens_ir::Reason::new(
                warplens_ir::SkipKind::UnknownOperand,
                format!("the assignment of `{name}` could not be read"),
            );
            return self.frame.locals.contains(name).then(|| self.unknown(reason, Vec::new(), span));
        };
        let only = sites.first().filter(|&&site| sites.len() == 1 && self.inference.web(site).is_none());
        let is_in_scope = |own: &&(Val, Option<Span>)| {
            own.1.is_none_or(|inside| self.frame.loops.iter().any(|open| open.0 == inside))
        };
        let value = match only.and_then(|site| self.frame.values.get(site)).filter(is_in_scope) {
            Some((value, _)) => Some(value.clone()),
            None => {
                // Until the web has variables, one of its values keeps the pass going.
                let sample = sites.iter().find_map(|site| self.frame.values.get(site)).map(|own| own.0.clone());
                self.inference.unite(&sites).and_then(|web| self.slot(name, web)).or(sample)
            }
        };
        Some(match value {
            Some(Val::Number(own)) => Val::Number(Number { expr: Expr { span, ..own.expr }, ..own }),
            Some(other) => other,
            None => self.unknown(format!("`{name}` is used before it is assigned"), Vec::new(), span),
        })
    }

    /// All of a function's `return` statements are one web.
    pub(super) fn return_value(&mut self, value: Val) {
        let site = (self.frame.call, self.frame.function.def.name_span);
        self.inference.parents.insert(site, site);
        self.store("", site, value);
    }

    pub(super) fn returned(&mut self) -> Val {
        self.slot("", (self.frame.call, self.frame.function.def.name_span)).unwrap_or(Val::Static(Value::None))
    }

    /// Lowers a loop's test and body, in which names may hold what the last iteration left.
    pub(super) fn in_loop<T>(&mut self, head: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (site, before) = ((self.frame.call, head), self.frame.reaching.clone());
        let known = self.inference.carried.get(&site).cloned().unwrap_or_default();
        self.expressions += before.len() / 8;
        merge(&mut self.frame.reaching, &known);
        self.frame.loops.push((head, Reaching::default()));
        let result = lower(self);
        let (_, mut carried) = self.frame.loops.pop().unwrap_or_default();
        [&self.frame.reaching, &known].into_iter().for_each(|more| merge(&mut carried, more));
        self.inference.has_new_webs |= carried != known;
        self.frame.reaching = before;
        merge(&mut self.frame.reaching, &carried);
        self.inference.carried.insert(site, carried);
        result
    }
}

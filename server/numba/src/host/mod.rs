//! Follows a module's own code far enough to know its kernels, the globals that they see, and their launches.
//!
//! Both arms of a branch are followed unless its condition is known, and what they disagree on becomes unknown. A
//! function that nothing calls is followed last, with unknown arguments.

mod arithmetic;
mod arrays;
mod expr;
mod launch;
mod value;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warplens_base::Span;
use warplens_ir::Name;
use warplens_warp::Size;

pub use self::launch::{Definition, FoundLaunch, Instance};
use self::value::Closure;
pub(crate) use self::value::{Array, Frozen, Value};
use crate::limits;
use crate::syntax::{Def, Expr, Kind, Stmt, StmtKind};

/// A loop over a tuple that is no longer than this is followed for each element.
const UNROLLED: usize = 8;

pub(crate) struct Found {
    pub kernels: Vec<Definition>,
    pub device_functions: Vec<Arc<Def>>,
    pub launches: Vec<FoundLaunch>,
    pub problems: Vec<(Span, String)>,
}

type Names = FxHashMap<Name, Value>;

#[derive(Default)]
struct Scope {
    names: Names,
    parent: Option<usize>,
}

#[derive(Default)]
struct Host {
    scopes: Vec<Scope>,
    scope: usize,
    /// The functions being followed, each with the value that it returns so far.
    stack: Vec<(Span, Option<Value>)>,
    /// The path being followed has returned or raised.
    has_left: bool,
    /// A loop's body is being followed only to see what it changes.
    is_probing: bool,
    steps: usize,
    unknowns: u32,
    /// The unknowns of which the code takes a remainder, and so may check the divisibility.
    checked: FxHashSet<u32>,
    functions: Vec<Closure>,
    /// The functions that have been followed, or that are device code.
    called: FxHashSet<Span>,
    jitted: Vec<Closure>,
    launches: Vec<FoundLaunch>,
    problems: Vec<(Span, String)>,
}

pub(crate) fn run<'a>(module: impl Iterator<Item = &'a Stmt>) -> Found {
    let mut host = Host { scopes: vec![Scope::default()], ..Host::default() };
    for stmt in module {
        host.stmt(stmt);
        host.has_left = false;
    }
    // Callers most often stand below what they call.
    while let Some(function) = host.functions.pop() {
        if !host.called.contains(&function.def.span) {
            host.call_function(&function, None);
        }
    }
    host.finish()
}

impl Host {
    fn unknown_size(&mut self) -> Size {
        self.unknowns += 1;
        Size::Unknown(self.unknowns, Vec::new())
    }

    /// Counts a step, and says whether the budget allows it.
    fn step(&mut self, span: Span) -> bool {
        self.steps += 1;
        if self.steps > limits::HOST_STEPS && self.problems.is_empty() {
            let limit = format!(
                "the host code passes the limit of {} steps, so kernels and launches may be missed",
                limits::HOST_STEPS
            );
            self.problems.push((span, limit));
        }
        self.steps <= limits::HOST_STEPS
    }

    fn look_up(&self, name: &str, from: usize) -> Option<&Value> {
        let mut scopes = std::iter::successors(Some(&self.scopes[from]), |scope| Some(&self.scopes[scope.parent?]));
        scopes.find_map(|scope| scope.names.get(name))
    }

    /// A name that nothing binds is built in, or comes from an `import *`.
    fn resolve(&self, name: &str, from: usize) -> Value {
        const BUILT_IN: [&str; 16] = [
            "abs",
            "bool",
            "complex",
            "divmod",
            "enumerate",
            "float",
            "int",
            "len",
            "list",
            "max",
            "min",
            "pow",
            "print",
            "range",
            "round",
            "tuple",
        ];
        self.look_up(name, from).cloned().unwrap_or_else(|| match self.look_up("*", from) {
            _ if BUILT_IN.contains(&name) => Value::Path(format!("builtins.{name}").into()),
            Some(Value::Path(module)) => Value::imported(&format!("{module}.{name}")),
            _ => Value::Unknown,
        })
    }

    fn names(&mut self) -> &mut Names {
        &mut self.scopes[self.scope].names
    }

    fn block(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        if self.has_left || !self.step(stmt.span) {
            return;
        }
        match &stmt.kind {
            StmtKind::Expr(value) | StmtKind::Assert(value) => drop(self.eval(value)),
            StmtKind::Assign(targets, value) => {
                let value = self.eval(value);
                targets.iter().for_each(|target| self.bind(target, value.clone()));
            }
            StmtKind::Augment(target, op, value) => {
                let (old, value) = (self.eval(target), self.eval(value));
                let new = if matches!(old, Value::Array(_)) { old } else { self.binary(*op, old, value) };
                self.bind(target, new);
            }
            StmtKind::If { condition, yes, no, .. } => match self.eval(condition).truth() {
                Some(holds) => self.block(if holds { yes } else { no }),
                None => self.either(|this| this.block(yes), |this| this.block(no)),
            },
            StmtKind::For { target, items, body, .. } => self.each(target, items, body),
            StmtKind::While { body, .. } => self.repeat(|this| this.block(body)),
            StmtKind::Return(value) => {
                let value = value.as_ref().map_or(Value::None, |value| self.eval(value));
                if let Some((function, earlier)) = self.stack.pop() {
                    let value = earlier.map_or(value.clone(), |earlier| self.join(earlier, value));
                    self.stack.push((function, Some(value)));
                }
                self.has_left = true;
            }
            StmtKind::Raise | StmtKind::Break | StmtKind::Continue => self.has_left = true,
            StmtKind::Def(def) => self.define(def),
            StmtKind::Class(body) => {
                // A method does not see the names of its class, but a kernel among them is still found.
                let outer = self.names().clone();
                self.block(body);
                *self.names() = outer;
            }
            StmtKind::Import(bindings) => {
                let wanted = bindings.iter().filter(|(name, path)| &**name != "*" || path.starts_with("numba"));
                self.names().extend(wanted.map(|(name, path)| (name.clone(), Value::imported(path))));
            }
            StmtKind::Block(body) => self.either(|this| this.block(body), |this| this.has_left = true),
            StmtKind::Unread(_, words) => {
                let is_number = |value: &Value| matches!(value, Value::Int(..) | Value::Tuple(_));
                self.names().retain(|name, value| !is_number(value) || !words.contains(name));
            }
        }
    }

    fn define(&mut self, def: &Arc<Def>) {
        let closure = Closure { def: def.clone(), scope: self.scope, jit: None };
        let mut value = Value::Function(closure.clone());
        for decorator in def.decorators.iter().rev() {
            let decorator = self.eval(decorator);
            value = self.decorate(&decorator, &value).unwrap_or(value);
        }
        if matches!(value, Value::Function(Closure { jit: None, .. })) {
            self.functions.push(closure);
        }
        self.names().insert(def.name.clone(), value);
    }

    fn bind(&mut self, target: &Expr, value: Value) {
        match &target.kind {
            Kind::Name(name) => drop(self.names().insert(name.clone(), value)),
            Kind::Tuple(targets) => {
                for (at, own) in targets.iter().enumerate() {
                    let part = match &value {
                        Value::Tuple(parts) if parts.len() == targets.len() => parts[at].clone(),
                        Value::Repeated(part) => self.another(part),
                        _ => Value::Unknown,
                    };
                    self.bind(own, part);
                }
            }
            Kind::Starred(inner) => self.bind(inner, Value::Unknown),
            // An array keeps its type and shape whatever is stored in it, but a list changes.
            Kind::Subscript(whole, _) if matches!(self.eval(whole), Value::Tuple(_)) => {
                self.bind(whole, Value::Unknown)
            }
            _ => {}
        }
    }

    /// Follows two paths from here, and goes on with what they agree on.
    fn either(&mut self, first: impl FnOnce(&mut Host), second: impl FnOnce(&mut Host)) {
        let before = self.names().clone();
        self.steps += before.len() / 8;
        first(self);
        let (names, has_left) = (std::mem::replace(self.names(), before), std::mem::take(&mut self.has_left));
        second(self);
        match (has_left, self.has_left) {
            (true, _) => {}
            (false, true) => (*self.names(), self.has_left) = (names, false),
            (false, false) => self.merge(names),
        }
    }

    fn merge(&mut self, other: Names) {
        for (name, value) in other {
            let joined = self.names().remove(&name).map_or(value.clone(), |own| self.join(own, value));
            self.names().insert(name, joined);
        }
    }

    fn join(&mut self, a: Value, b: Value) -> Value {
        match (&a, &b) {
            _ if a == b => a,
            (Value::Int(_, ty), Value::Int(_, other)) if ty == other => Value::Int(self.unknown_size(), ty.clone()),
            (Value::Float(_, ty), Value::Float(_, other)) if ty == other => Value::Float(None, ty.clone()),
            (Value::Tuple(own), Value::Tuple(other)) if own.len() == other.len() => {
                Value::Tuple(own.iter().zip(other.iter()).map(|(a, b)| self.join(a.clone(), b.clone())).collect())
            }
            (Value::Array(own), Value::Array(other)) if a.argument_type() == b.argument_type() => {
                let rank = own.shape.as_ref().map(Vec::len).filter(|_| own.shape != other.shape);
                let shape = rank.map(|rank| (0..rank).map(|_| self.unknown_size()).collect()).or(own.shape.clone());
                self.new_array(Array { shape, ..Array::clone(own) })
            }
            _ => Value::Unknown,
        }
    }

    fn each(&mut self, target: &Expr, items: &Expr, body: &[Stmt]) {
        let item = match self.eval(items) {
            Value::Tuple(all) if all.len() <= UNROLLED => {
                for item in all.iter() {
                    self.bind(target, item.clone());
                    self.block(body);
                    self.has_left = false;
                }
                return;
            }
            Value::Repeated(item) => Value::clone(&item),
            _ => Value::Unknown,
        };
        self.repeat(|this| {
            this.bind(target, item.clone());
            this.block(body);
        });
    }

    /// Follows a loop's body once to see what it changes, and once more with that unknown.
    fn repeat(&mut self, body: impl Fn(&mut Host)) {
        let was_probing = self.is_probing;
        for is_probing in [true, false].into_iter().take(if was_probing { 1 } else { 2 }) {
            let before = self.names().clone();
            self.steps += before.len() / 8;
            self.is_probing = is_probing;
            body(self);
            self.has_left = false;
            self.merge(before);
        }
        self.is_probing = was_probing;
    }

    /// With no arguments given, all are unknown, and a default is only one of the values that a caller may pass.
    fn call_function(&mut self, function: &Closure, arguments: Option<&expr::Arguments>) -> Value {
        let def = &function.def;
        if self.stack.len() >= limits::CALL_DEPTH || self.stack.iter().any(|(own, _)| *own == def.span) {
            return Value::Unknown;
        }
        self.called.extend((!self.is_probing).then_some(def.span));
        self.scopes.push(Scope { names: Names::default(), parent: Some(function.scope) });
        let outer = std::mem::replace(&mut self.scope, self.scopes.len() - 1);
        for (at, (name, _, default)) in def.parameters.iter().enumerate() {
            let given = arguments.and_then(|all| all.get(at, name)).cloned();
            let default = default.as_ref().filter(|_| arguments.is_none_or(|all| all.is_whole));
            let value = given.or_else(|| {
                default
                    .map(|default| self.eval(default))
                    .filter(|own| arguments.is_some() || *own != Value::None && !matches!(own, Value::Bool(_)))
            });
            self.names().insert(name.clone(), value.unwrap_or(Value::Unknown));
        }
        self.stack.push((def.span, None));
        self.block(&def.body);
        (self.scope, self.has_left) = (outer, false);
        self.stack.pop().and_then(|(_, result)| result).unwrap_or(Value::Unknown)
    }
}

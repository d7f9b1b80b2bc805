//! A small tree for Python, with the constructs that kernels and their launches use.

mod items;
mod read;

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{BinaryOp, Name, Reason, UnaryOp};

pub(crate) use self::items::split;
pub(crate) use self::read::{Item, Reader};

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    /// `Div` is `//`.
    Plain(BinaryOp),
    TrueDivide,
    Power,
    Is,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Name(Name),
    Int(i64),
    Bool(bool),
    Float(f64),
    Imaginary(f64),
    Str(Name),
    None,
    Attribute(Box<Expr>, Name),
    Subscript(Box<Expr>, Vec<Expr>),
    /// Start, stop and step.
    Slice(Box<[Option<Expr>; 3]>),
    Call(Box<Expr>, Vec<Argument>),
    /// Also a list.
    Tuple(Vec<Expr>),
    Starred(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    /// The condition, and the two values.
    Conditional(Box<[Expr; 3]>),
    /// Its element, and the targets of its `for` clauses.
    Comprehension(Box<Expr>, Vec<Expr>),
    /// What is not modelled, with the expressions in it.
    Other(Reason, Vec<Expr>),
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub keyword: Option<Name>,
    pub value: Expr,
}

#[derive(Debug)]
pub(crate) struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum StmtKind {
    Expr(Expr),
    /// `a = b = value`.
    Assign(Vec<Expr>, Expr),
    Augment(Expr, Operator, Expr),
    If {
        head: Span,
        condition: Expr,
        yes: Vec<Stmt>,
        no: Vec<Stmt>,
    },
    For {
        head: Span,
        target: Expr,
        items: Expr,
        body: Vec<Stmt>,
    },
    While {
        head: Span,
        condition: Expr,
        body: Vec<Stmt>,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Assert(Expr),
    Raise,
    Def(Arc<Def>),
    Class(Vec<Stmt>),
    /// Each name that is bound, with its full path. `from m import *` binds `*` to `m`.
    Import(Vec<(Name, Name)>),
    /// The main path through a `with` or a `try`.
    Block(Vec<Stmt>),
    /// It could not be read, and holds these names.
    Unread(Reason, Vec<Name>),
}

#[derive(Debug)]
pub(crate) struct Def {
    pub name: Name,
    pub name_span: Span,
    /// From its first decorator.
    pub span: Span,
    pub decorators: Vec<Expr>,
    /// Each with its default.
    pub parameters: Vec<(Name, Span, Option<Expr>)>,
    pub body: Vec<Stmt>,
    /// Every name that its body reads or binds, in order and each once.
    pub names: Vec<Name>,
}

impl Expr {
    pub fn name(&self) -> Option<&Name> {
        if let Kind::Name(name) = &self.kind { Some(name) } else { None }
    }

    /// Parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        let mut all = |parts: &'a [Expr]| parts.iter().for_each(|part| part.walk(visit));
        match &self.kind {
            Kind::Attribute(inner, _) | Kind::Starred(inner) | Kind::Unary(_, inner) => {
                all(std::slice::from_ref(inner))
            }
            Kind::Subscript(first, rest) | Kind::Comprehension(first, rest) => {
                all(std::slice::from_ref(first));
                all(rest);
            }
            Kind::Slice(parts) => parts.iter().for_each(|part| all(part.as_slice())),
            Kind::Call(callee, arguments) => {
                all(std::slice::from_ref(callee));
                arguments.iter().for_each(|argument| all(std::slice::from_ref(&argument.value)));
            }
            Kind::Tuple(parts) | Kind::Other(_, parts) => all(parts),
            Kind::Binary(_, parts) => all(&parts[..]),
            Kind::Conditional(parts) => all(&parts[..]),
            _ => {}
        }
    }
}

impl Stmt {
    /// Its own expressions, and not those of the statements in it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Expr(only) | StmtKind::Assert(only) | StmtKind::Return(Some(only)) => vec![only],
            StmtKind::If { condition, .. } | StmtKind::While { condition, .. } => vec![condition],
            StmtKind::Assign(targets, value) => targets.iter().chain([value]).collect(),
            StmtKind::Augment(target, _, value) | StmtKind::For { target, items: value, .. } => vec![target, value],
            _ => Vec::new(),
        }
    }
}

/// Every statement of a function's body, parents first. The bodies of inner functions are left out.
pub(crate) fn statements(body: &[Stmt]) -> Vec<&Stmt> {
    let (mut all, mut pending) = (Vec::new(), Vec::from_iter(body.iter().rev()));
    while let Some(stmt) = pending.pop() {
        all.push(stmt);
        match &stmt.kind {
            StmtKind::If { yes, no, .. } => pending.extend(yes.iter().chain(no).rev()),
            StmtKind::For { body, .. } | StmtKind::While { body, .. } | StmtKind::Block(body) => {
                pending.extend(body.iter().rev());
            }
            _ => {}
        }
    }
    all
}

pub(crate) fn expressions(body: &[Stmt]) -> Vec<&Expr> {
    let mut all = Vec::new();
    statements(body).into_iter().flat_map(Stmt::expressions).for_each(|root| root.walk(&mut |expr| all.push(expr)));
    all
}

/// The argument that is given at a position, or by a keyword.
pub(crate) fn argument<'a>(arguments: &'a [Argument], position: usize, keyword: &str) -> Option<&'a Expr> {
    let by_name = arguments.iter().find(|own| own.keyword.as_deref() == Some(keyword));
    by_name.or(arguments.get(position).filter(|own| own.keyword.is_none())).map(|own| &own.value)
}

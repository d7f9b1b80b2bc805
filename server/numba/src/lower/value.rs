//! The values of a kernel's expressions.

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, Place, Type};

use crate::host::Value;

/// A parameter whose rank is not known, and the number of its axes that have been indexed.
pub(super) type Origin = Option<(usize, usize)>;

#[derive(Clone)]
pub(super) enum Val {
    Number(Number),
    Tuple(Vec<Val>),
    Array(Box<View>),
    /// `a.shape`, whose length may not be known yet.
    Shape(Box<View>),
    /// A module, a type, a function or `None`.
    Static(Value),
}

#[derive(Clone)]
pub(super) struct Number {
    pub expr: Expr,
    /// It comes from a subtraction or a negation. Only then are Python's rules for negative numbers spelt out.
    pub may_be_negative: bool,
    /// Its type is a guess, and gives way to that of another operand.
    pub is_guessed: bool,
    pub origin: Origin,
}

/// An array, or a row or a slice of one.
#[derive(Clone)]
pub(super) struct View {
    /// A pointer, or the address of a place of array type.
    pub start: Expr,
    pub element: Type,
    pub shape: Vec<Expr>,
    /// In elements.
    pub strides: Vec<Expr>,
    /// Any index that may be negative counts from the end, and not only a constant. Where the shape is not constant,
    /// that test would hide the pattern of addresses.
    pub wraps: bool,
    pub is_guessed: bool,
    pub origin: Origin,
}

impl Number {
    pub fn new(expr: Expr) -> Number {
        Number { may_be_negative: expr.as_int().is_some_and(|value| value < 0), expr, is_guessed: false, origin: None }
    }

    pub fn guessed(expr: Expr) -> Number {
        Number { is_guessed: true, ..Number::new(expr) }
    }

    pub fn long(self) -> Expr {
        self.expr.converted(&Type::LONG)
    }
}

pub(super) fn long(value: i64, span: Span) -> Expr {
    Expr::int(value, Type::LONG, span)
}

/// A product without its factors of 1.
pub(super) fn times(a: Expr, b: Expr) -> Expr {
    let span = a.span;
    match (a.as_int(), b.as_int()) {
        (Some(1), _) => b,
        (_, Some(1)) => a,
        _ => Expr::binary(BinaryOp::Mul, a, b, span),
    }
}

impl View {
    pub fn contiguous(start: Expr, element: Type, shape: Vec<Expr>, is_fortran: bool) -> View {
        let stride = |axis: usize| {
            let faster = if is_fortran { &shape[..axis] } else { &shape[axis + 1..] };
            faster.iter().cloned().fold(long(1, start.span), times)
        };
        let strides = (0..shape.len()).map(stride).collect();
        View { start, element, shape, strides, wraps: false, is_guessed: false, origin: None }
    }

    /// The array or row that the view is the whole of.
    pub fn place(&self) -> Option<&Place> {
        let ExprKind::AddressOf(place) = &self.start.kind else { return None };
        Some(&**place).filter(|place| matches!(place.ty, Type::Array(..)))
    }
}

impl Val {
    pub fn number(expr: Expr) -> Val {
        Val::Number(Number::new(expr))
    }

    /// Applies a function to each expression that the value is made of.
    pub fn map(self, change: &mut impl FnMut(Expr) -> Expr) -> Val {
        let mut view = |view: Box<View>| {
            let start = change(view.start);
            let [shape, strides] = [view.shape, view.strides].map(|all| all.into_iter().map(&mut *change).collect());
            Box::new(View { start, shape, strides, ..*view })
        };
        match self {
            Val::Array(own) => Val::Array(view(own)),
            Val::Shape(own) => Val::Shape(view(own)),
            Val::Number(own) => Val::Number(Number { expr: change(own.expr), ..own }),
            Val::Tuple(parts) => Val::Tuple(parts.into_iter().map(|part| part.map(change)).collect()),
            Val::Static(_) => self,
        }
    }

    pub fn into_leaves(self) -> Vec<Expr> {
        let mut leaves = Vec::new();
        self.map(&mut |leaf| {
            leaves.push(leaf);
            long(0, Span::default())
        });
        leaves
    }

    /// The numbers and arrays in it.
    pub fn weight(&self) -> usize {
        if let Val::Tuple(parts) = self { 1 + parts.iter().map(Val::weight).sum::<usize>() } else { 1 }
    }
}

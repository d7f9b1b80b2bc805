//! Arrays and tuples: making them, their attributes, and their elements, rows and slices.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, Name, Place, PlaceKind, Skipped, StmtKind, Storage, Type};

use super::Lowerer;
use super::value::{Number, Val, View, long, times};
use crate::host::{Array, Value};
use crate::syntax::{self, Argument, Kind};
use crate::types::ArgumentType;

/// What one axis is indexed with.
enum Index {
    One(Number),
    /// Start, stop and step.
    Slice(Box<[Option<Number>; 3]>),
}

impl Lowerer<'_> {
    /// `cuda.shared.array` and `cuda.local.array`. Nothing for any other function.
    pub(super) fn allocate(&mut self, path: &str, arguments: &[Argument], span: Span) -> Option<Val> {
        let is_shared = path == "numba.cuda.shared.array";
        (is_shared || path == "numba.cuda.local.array").then_some(())?;
        let (shape, dtype) = (syntax::argument(arguments, 0, "shape")?, syntax::argument(arguments, 1, "dtype")?);
        let sides = match self.value(shape) {
            Val::Tuple(sides) => sides,
            side => vec![side],
        };
        let mut shape: Vec<Expr> = sides.into_iter().map(|side| self.number(side, span).long()).collect();
        let element = if let Val::Static(dtype) = self.value(dtype) { dtype.as_type() } else { None };
        let storage = match shape[..] {
            [ref only] if is_shared && only.as_int() == Some(0) => {
                shape =
                    vec![Expr::new(ExprKind::Symbol("the length of dynamic shared memory".into()), Type::LONG, span)];
                Storage::DynamicShared
            }
            _ if is_shared => Storage::Shared,
            _ => Storage::Local,
        };
        if element.is_none() || storage != Storage::DynamicShared && shape.iter().any(|side| side.as_int().is_none()) {
            self.skipped.push(Skipped::new(span, "the shape or type of this array is not known"));
        }
        Some(self.new_array("an array", storage, element, shape, span))
    }

    /// A global array, which Numba copies to constant memory unless it is on the device.
    pub(super) fn constant_array(&mut self, array: &Array, name: &str, span: Span) -> Val {
        let Some(shape) = array.shape.as_ref().filter(|shape| !shape.is_empty() && !array.is_fortran) else {
            return self.unknown(format!("the layout of `{name}` is not known"), Vec::new(), span);
        };
        let side = |(axis, side): (usize, &warplens_warp::Size)| match side.known() {
            Some(side) => long(side, span),
            None => Expr::new(ExprKind::Symbol(format!("{name}.shape[{axis}]").into()), Type::LONG, span),
        };
        let storage = if array.is_on_device { Storage::Global } else { Storage::Constant };
        self.new_array(name, storage, array.element.clone(), shape.iter().enumerate().map(side).collect(), span)
    }

    fn new_array(&mut self, name: &str, storage: Storage, element: Option<Type>, shape: Vec<Expr>, span: Span) -> Val {
        let (is_guessed, element) = (element.is_none(), element.unwrap_or(Type::FLOAT));
        self.has_guessed_types |= is_guessed;
        let length = |side: &Expr| u64::try_from(side.as_int()?).ok();
        let ty = shape.iter().rfold(element.clone(), |row, side| Type::Array(Arc::new(row), length(side)));
        // Every call of a device function uses the same shared array.
        let known = self
            .arrays
            .get(&span)
            .copied()
            .filter(|id| storage != Storage::Local && self.variables[id.0 as usize].ty == ty);
        let id = known.unwrap_or_else(|| self.declare(name, span, ty, storage));
        self.arrays.insert(span, id);
        self.push(StmtKind::Declare(id, None));
        let wraps = shape.iter().all(|side| side.as_int().is_some());
        let mut start = Expr::address_of(self.variable(id, span));
        if !wraps && shape.len() > 1 {
            start = offset(start, long(0, span), &element);
        }
        Val::Array(Box::new(View { wraps, is_guessed, ..View::contiguous(start, element, shape, false) }))
    }

    /// An array takes the first name that it is given.
    pub(super) fn name_array(&mut self, name: &Name, target: Span, value: &Val) {
        let Val::Array(view) = value else { return };
        let Some(place @ &Place { kind: PlaceKind::Var(id), .. }) = view.place() else { return };
        let variable = &mut self.variables[id.0 as usize];
        if variable.span == place.span && !matches!(variable.storage, Storage::Constant | Storage::Global) {
            (variable.name, variable.span) = (name.clone(), target);
        }
    }

    pub(super) fn array_attribute(&mut self, view: Box<View>, name: &str, span: Span) -> Val {
        let bytes = long(view.element.size().unwrap_or(4) as i64, span);
        match name {
            "shape" => Val::Shape(view),
            "size" => Val::number(view.shape.into_iter().fold(long(1, span), times)),
            "ndim" => Val::number(long(view.shape.len() as i64, span)),
            "itemsize" => Val::number(bytes),
            "strides" => {
                Val::Tuple(view.strides.into_iter().map(|stride| Val::number(times(stride, bytes.clone()))).collect())
            }
            "dtype" if !view.is_guessed => Val::Static(Value::Type(ArgumentType::Scalar(view.element))),
            "T" => {
                self.inference.require_axes(view.origin, 2);
                let [shape, strides] = [view.shape, view.strides].map(|all| all.into_iter().rev().collect());
                Val::Array(Box::new(View {
                    start: offset(view.start, long(0, span), &view.element),
                    shape,
                    strides,
                    ..*view
                }))
            }
            _ => self.unknown(
                format!("the attribute `{name}` of an array is not modelled"),
                vec![Val::Array(view)],
                span,
            ),
        }
    }

    /// `reshape` and `view`, which see the same contiguous bytes in another way. Nothing for any other method.
    pub(super) fn array_method(&mut self, view: View, name: &str, arguments: Vec<Val>, span: Span) -> Option<Val> {
        view.strides.last().filter(|stride| stride.as_int() == Some(1))?;
        let (mut shape, start) = (view.shape, offset(view.start, long(0, span), &view.element));
        let element = match (name, &arguments[..]) {
            ("view", [Val::Static(dtype)]) => {
                let (element, last) = (dtype.as_type()?, shape.pop()?);
                let [old, new] = [view.element.size()?, element.size()?].map(|bytes| long(bytes as i64, span));
                shape.push(Expr::binary(BinaryOp::Div, times(last, old), new, span));
                element
            }
            ("reshape", [Val::Shape(other)]) => {
                shape = other.shape.clone();
                view.element
            }
            ("reshape", [Val::Tuple(sides)]) => {
                return self.array_method(View { start, shape, ..view }, name, sides.clone(), span);
            }
            ("reshape", sides) => {
                let sides = super::builtins::numbers(sides)
                    .filter(|all| all.iter().all(|side| side.expr.as_int() != Some(-1)))?;
                shape = sides.into_iter().map(|side| side.clone().long()).collect();
                view.element
            }
            _ => return None,
        };
        Some(Val::Array(Box::new(View {
            is_guessed: view.is_guessed && name != "view",
            ..View::contiguous(start, element, shape, false)
        })))
    }

    pub(super) fn length(&mut self, value: Val, span: Span) -> Val {
        match value {
            Val::Array(view) if !view.shape.is_empty() => Val::number(Expr { span, ..view.shape[0].clone() }),
            Val::Shape(view) => Val::number(long(view.shape.len() as i64, span)),
            Val::Tuple(parts) => Val::number(long(parts.len() as i64, span)),
            other => self.not_an_array(other, 1, span),
        }
    }

    /// It may be a parameter that the next pass takes for an array.
    fn not_an_array(&mut self, value: Val, axes: usize, span: Span) -> Val {
        match &value {
            Val::Number(own) => self.inference.require_axes(own.origin, axes),
            Val::Array(view) | Val::Shape(view) => self.inference.require_axes(view.origin, axes),
            _ => {}
        }
        self.unknown("this is not known to be an array with so many axes", vec![value], span)
    }

    pub(super) fn unpack(&mut self, value: Val, count: usize, span: Span) -> Vec<Val> {
        match value {
            Val::Tuple(parts) if parts.len() == count => parts,
            Val::Shape(view) if view.shape.len() == count => view.shape.into_iter().map(Val::number).collect(),
            Val::Array(_) => {
                let array = self.hold_all("", value);
                (0..count).map(|at| self.item(array.clone(), Number::new(long(at as i64, span)), span)).collect()
            }
            other => {
                let axes = if matches!(other, Val::Shape(_)) { count } else { 1 };
                vec![self.not_an_array(other, axes, span); count]
            }
        }
    }

    fn indices(&mut self, written: &[syntax::Expr]) -> Vec<Index> {
        let mut all = Vec::new();
        for index in written {
            match &index.kind {
                Kind::Slice(parts) => {
                    all.push(Index::Slice(Box::new(parts.each_ref().map(|part| Some(self.number_of(part.as_ref()?))))))
                }
                _ => {
                    let value = self.value(index);
                    all.extend(self.spread(value, index.span));
                }
            }
        }
        all
    }

    /// A tuple indexes several axes.
    fn spread(&mut self, index: Val, span: Span) -> Vec<Index> {
        let parts = if let Val::Tuple(parts) = index { parts } else { vec![index] };
        parts.into_iter().map(|part| Index::One(self.number(part, span))).collect()
    }

    pub(super) fn subscript(&mut self, whole: Val, written: &[syntax::Expr], span: Span) -> Val {
        let indices = self.indices(written);
        self.index(whole, indices, span)
    }

    pub(super) fn item(&mut self, whole: Val, index: Number, span: Span) -> Val {
        self.index(whole, vec![Index::One(index)], span)
    }

    /// The element that an assignment's target names, or else what it does name.
    pub(super) fn element_place(&mut self, target: &syntax::Expr) -> Result<Place, Box<Val>> {
        as_place(self.value(target))
    }

    /// The element that an array and an index name, as the atomics take them.
    pub(super) fn element_at(&mut self, array: Val, index: Val, span: Span) -> Result<Place, Box<Val>> {
        let indices = self.spread(index, span);
        as_place(self.index(array, indices, span))
    }

    fn index(&mut self, whole: Val, mut indices: Vec<Index>, span: Span) -> Val {
        match (whole, &mut indices[..]) {
            (Val::Array(view), all) if all.len() <= view.shape.len() => self.index_view(*view, indices, span),
            (Val::Shape(view), [Index::One(at)])
                if at.expr.as_int().is_some_and(|at| at >= view.shape.len() as i64) =>
            {
                self.not_an_array(Val::Shape(view), at.expr.as_int().unwrap_or(0).min(64) as usize + 1, span)
            }
            (Val::Shape(view), _) => {
                let sides = view.shape.into_iter().map(|side| Val::number(Expr { span, ..side }));
                self.index(Val::Tuple(sides.collect()), indices, span)
            }
            (Val::Tuple(mut parts), [Index::One(at)]) if !parts.is_empty() => match at.expr.as_int() {
                Some(at) => parts.swap_remove(at.rem_euclid(parts.len() as i64) as usize),
                None => {
                    let (at, last) = (self.hold("", at.clone().long()), parts.remove(parts.len() - 1));
                    let is = |own: usize| Expr::binary(BinaryOp::Equal, at.clone(), long(own as i64, span), span);
                    parts
                        .into_iter()
                        .enumerate()
                        .rfold(last, |rest, (own, part)| self.choose(is(own), part, rest, span))
                }
            },
            (other, all) => self.not_an_array(other, all.len(), span),
        }
    }

    fn index_view(&mut self, view: View, indices: Vec<Index>, span: Span) -> Val {
        let is_element =
            indices.len() == view.shape.len() && indices.iter().all(|index| matches!(index, Index::One(_)));
        let origin = view.origin.map(|(parameter, indexed)| (parameter, indexed + indices.len()));
        // An element of a whole array is a place in it, which keeps its rows apart for padding.
        let mut place = view.place().filter(|_| is_element).cloned();
        let (mut distance, mut shape, mut strides, mut indices) = (None, Vec::new(), Vec::new(), indices.into_iter());
        for (side, stride) in view.shape.into_iter().zip(view.strides) {
            let first = match indices.next() {
                Some(Index::One(index)) => self.wrapped(index, &side, view.wraps),
                slice => {
                    let [start, stop, step] =
                        if let Some(Index::Slice(parts)) = slice { *parts } else { Default::default() };
                    if step.as_ref().is_some_and(|step| step.may_be_negative) {
                        return self.unknown("a slice with a negative step", vec![Val::number(view.start)], span);
                    }
                    let [start, stop] = [start, stop].map(|bound| bound.map(|bound| self.wrapped(bound, &side, false)));
                    let [start, step] = [start.unwrap_or(long(0, span)), step.map_or(long(1, span), Number::long)]
                        .map(|own| self.hold("", own));
                    let mut length = Expr::binary(BinaryOp::Sub, stop.unwrap_or(side), start.clone(), span);
                    if step.as_int() != Some(1) {
                        let spare = Expr::binary(BinaryOp::Sub, step.clone(), long(1, span), span);
                        length = Expr::binary(
                            BinaryOp::Div,
                            Expr::binary(BinaryOp::Add, length, spare, span),
                            step.clone(),
                            span,
                        );
                    }
                    shape.push(length);
                    strides.push(times(stride.clone(), step));
                    start
                }
            };
            match place.take() {
                Some(row) => place = Some(row.element(first, span)),
                None => {
                    let term = times(first, stride);
                    distance = Some(distance.map_or(term.clone(), |sum| Expr::binary(BinaryOp::Add, sum, term, span)));
                }
            }
        }
        let start = Expr { span, ..offset(view.start, distance.unwrap_or(long(0, span)), &view.element) };
        if !is_element {
            return Val::Array(Box::new(View { start, shape, strides, origin, ..view }));
        }
        let place = place.unwrap_or_else(|| Place::deref(start, view.element, span));
        Val::Number(Number { is_guessed: view.is_guessed, origin, ..Number::new(Expr::load(place)) })
    }

    /// A negative index counts from the end.
    fn wrapped(&mut self, index: Number, side: &Expr, wraps: bool) -> Expr {
        let (may_be_negative, span, index) = (index.may_be_negative, index.expr.span, index.long());
        if !may_be_negative || !wraps && index.as_int().is_none() {
            return index;
        }
        let index = self.hold("", index);
        let from_end = Expr::binary(BinaryOp::Add, index.clone(), side.clone(), span);
        Expr::select(Expr::binary(BinaryOp::Less, index.clone(), long(0, span), span), from_end, index, span)
    }
}

fn offset(pointer: Expr, index: Expr, element: &Type) -> Expr {
    let (span, stride) = (pointer.span, element.size().unwrap_or(4) as i64);
    Expr::new(ExprKind::Offset { pointer: Box::new(pointer), index: Box::new(index), stride }, Type::Pointer, span)
}

fn as_place(value: Val) -> Result<Place, Box<Val>> {
    match value {
        Val::Number(Number { expr: Expr { kind: ExprKind::Load(place), .. }, .. })
            if !matches!(place.kind, PlaceKind::Var(_)) =>
        {
            Ok(*place)
        }
        other => Err(Box::new(other)),
    }
}

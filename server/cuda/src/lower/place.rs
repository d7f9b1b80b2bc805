//! The small steps between places, addresses and values.

use warplens_base::Span;
use warplens_ir::{self as ir, ExprKind, PlaceKind, Reason, StmtKind, Storage, VarId};

use super::Lowerer;
use crate::lex::symbol::{Sym, sym};
use crate::sema::ty::{Kind, Ty};
use crate::sema::value::{Form, Value};

pub fn load(place: ir::Place) -> ir::Expr {
    let (ty, span) = (place.ty.clone(), place.span);
    ir::Expr::new(ExprKind::Load(Box::new(place)), ty, span)
}

pub fn address_of(place: ir::Place) -> ir::Expr {
    let span = place.span;
    ir::Expr::new(ExprKind::AddressOf(Box::new(place)), ir::Type::Pointer, span)
}

pub fn effect(expr: ir::Expr) -> ir::Stmt {
    ir::Stmt { span: expr.span, kind: StmtKind::Expr(expr) }
}

/// Runs some statements and then gives a value.
pub fn after(before: Vec<ir::Stmt>, value: ir::Expr, span: Span) -> ir::Expr {
    if before.is_empty() {
        return value;
    }
    let ty = value.ty.clone();
    ir::Expr::new(ExprKind::Sequence(before, Box::new(value)), ty, span)
}

/// Whether finding the place again costs next to nothing, and changes nothing.
pub fn is_simple(place: &ir::Place) -> bool {
    match &place.kind {
        PlaceKind::Var(_) => true,
        PlaceKind::Field(whole, _) => is_simple(whole),
        PlaceKind::Deref(pointer) => {
            matches!(&pointer.kind, ExprKind::Load(held) if matches!(held.kind, PlaceKind::Var(_)))
        }
        PlaceKind::Index(..) => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn make(&mut self, kind: ExprKind, ty: Ty, span: Span) -> Value {
        let repr = self.repr(&ty);
        self.through_reference(ir::Expr::new(kind, repr, span), ty)
    }

    /// The place that a reference leads to, or any other value as it is.
    pub(super) fn through_reference(&mut self, expr: ir::Expr, ty: Ty) -> Value {
        let span = expr.span;
        if ty.is_reference() { self.deref(expr, ty.referent().clone(), span) } else { Value::computed(expr, ty) }
    }

    pub(super) fn deref(&mut self, pointer: ir::Expr, ty: Ty, span: Span) -> Value {
        Value::place(ir::Place { kind: PlaceKind::Deref(pointer.into()), ty: self.repr(&ty), span }, ty)
    }

    /// A value that is not known, after its operands have run.
    pub(super) fn unknown(&mut self, reason: impl Into<Reason>, operands: Vec<Value>, span: Span) -> Value {
        self.unknown_of(reason, operands, Ty::nameless(), span)
    }

    pub(super) fn unknown_of(&mut self, reason: impl Into<Reason>, operands: Vec<Value>, ty: Ty, span: Span) -> Value {
        let operands = operands.into_iter().map(|operand| self.rvalue(operand)).collect();
        self.make(ExprKind::Unknown(reason.into(), operands), ty, span)
    }

    /// Reads a value. An array gives its address.
    pub(super) fn rvalue(&mut self, value: Value) -> ir::Expr {
        match value.form {
            Form::Place(place) if matches!(value.ty.kind, Kind::Array(..) | Kind::Function(_)) => address_of(place),
            // There is nothing to load, so it is a constant wherever it lies.
            Form::Place(ref place) if self.is_empty(&value.ty) => {
                let (nothing, span) =
                    (ir::Expr::new(ExprKind::Aggregate(Vec::new()), place.ty.clone(), place.span), place.span);
                let before = (!is_simple(place)).then(|| self.discard(value)).flatten();
                after(before.into_iter().collect(), nothing, span)
            }
            Form::Place(place) => {
                let is_constant =
                    place.ty.is_integer() && place.variable().is_some_and(|id| self.out.constants.contains_key(&id));
                let loaded = load(place);
                is_constant.then(|| self.evaluate(&loaded)).flatten().unwrap_or(loaded)
            }
            Form::Computed(_) if matches!(value.ty.kind, Kind::Array(..)) => self.address(value),
            Form::Computed(expr) => expr,
            Form::Bits(place, bits) => {
                let read = bits.extract(load(place.clone()), &value.ty);
                let is_constant = place.variable().is_some_and(|id| self.out.constants.contains_key(&id));
                is_constant.then(|| self.evaluate(&read)).flatten().unwrap_or(read)
            }
            Form::Type => ir::Expr::new(
                ExprKind::Unknown(format!("`{}` is a type", value.ty).into(), Vec::new()),
                ir::Type::Opaque,
                value.span,
            ),
            Form::List(elements) => {
                let operands = elements.into_iter().map(|(_, element)| self.rvalue(element)).collect();
                ir::Expr::new(
                    ExprKind::Unknown("a list of unknown type".into(), operands),
                    ir::Type::Opaque,
                    value.span,
                )
            }
        }
    }

    /// Runs an expression for its effects alone, so a place is not read.
    pub(super) fn discard(&mut self, value: Value) -> Option<ir::Stmt> {
        match value.form {
            Form::Place(ir::Place { kind: PlaceKind::Var(_), .. }) | Form::Type => None,
            Form::Place(ir::Place { kind: PlaceKind::Deref(pointer), .. }) => Some(effect(*pointer)),
            Form::Place(place) => Some(effect(address_of(place))),
            Form::Computed(ir::Expr { kind: ExprKind::Int(_) | ExprKind::Symbol(_), .. }) => None,
            _ => Some(effect(self.rvalue(value))),
        }
    }

    /// The address of a value, which is first stored in a temporary if it has none.
    pub(super) fn address(&mut self, value: Value) -> ir::Expr {
        let (ty, span) = (value.ty.clone(), value.span);
        let expr = match value.form {
            Form::Place(place) => return address_of(place),
            Form::Computed(expr) => expr,
            _ => self.rvalue(value),
        };
        let id = self.temporary(&ty, span);
        let declare = ir::Stmt { kind: StmtKind::Declare(id, Some(expr)), span };
        after(vec![declare], address_of(self.variable_place(id, span)), span)
    }

    /// `c ? a : b` of two places is a place. It is read as two values unless it is written or referred to.
    pub(super) fn lvalue(&mut self, value: Value) -> Value {
        fn address(chosen: &ir::Expr) -> Option<ir::Expr> {
            let kind = match &chosen.kind {
                ExprKind::Load(place) => ExprKind::AddressOf(place.clone()),
                ExprKind::Select { condition, yes, no } => ExprKind::Select {
                    condition: condition.clone(),
                    yes: address(yes)?.into(),
                    no: address(no)?.into(),
                },
                _ => return None,
            };
            Some(ir::Expr::new(kind, ir::Type::Pointer, chosen.span))
        }
        match &value.form {
            Form::Computed(select @ ir::Expr { kind: ExprKind::Select { .. }, .. })
                if let Some(pointer) = address(select) =>
            {
                self.deref(pointer, value.ty, value.span)
            }
            _ => value,
        }
    }

    /// As [`Lowerer::address`], but a result of unknown type may well be a reference, so where it lies is not known.
    pub(super) fn referred_address(&mut self, value: Value) -> ir::Expr {
        match value.form {
            Form::Computed(expr) if value.ty.missing().is_some() => crate::sema::fold::cast(expr, ir::Type::Pointer),
            _ => self.address(value),
        }
    }

    pub(super) fn is_automatic(&self, id: VarId) -> bool {
        self.out.variables[id.0 as usize].storage == Storage::Local
    }

    pub(super) fn variable_place(&self, id: VarId, span: Span) -> ir::Place {
        ir::Place { kind: PlaceKind::Var(id), ty: self.out.variables[id.0 as usize].ty.clone(), span }
    }

    pub(super) fn temporary(&mut self, ty: &Ty, span: Span) -> VarId {
        self.new_variable(sym!("a temporary"), span, ty)
    }

    /// A local variable of the current function.
    pub(super) fn new_variable(&mut self, name: Sym, span: Span, ty: &Ty) -> VarId {
        let target = if ty.is_reference() { Some(ty.referent()) } else { ty.pointee().filter(|_| ty.is_scalar()) }
            .map(Ty::element);
        let variable = ir::Variable {
            name: name.name(),
            span,
            ty: self.repr(ty),
            storage: Storage::Local,
            align: None,
            volatile: ty.element().volatile || target.is_some_and(|target| target.volatile),
            restrict: false,
            qualifier: if is_stream(ty) { ir::Qualifier::Stream } else { ir::Qualifier::Plain },
            read_only: target.is_some_and(|target| target.constant),
            spelling: sym!("auto").name(),
            initializer: None,
        };
        self.out.variables.push(variable);
        self.out.owners.push(self.out.current.id);
        VarId(self.out.variables.len() as u32 - 1)
    }
}

/// Whether a type is the runtime's handle of a stream, or PyTorch's wrapper of one.
fn is_stream(ty: &Ty) -> bool {
    let is_class = |ty: &Ty, name: Sym| ty.class().is_some_and(|class| class.definition.name == name);
    let ty = ty.referent();
    is_class(ty, sym!("CUDAStream"))
        || ty.is_scalar() && ty.pointee().is_some_and(|to| is_class(to, sym!("CUstream_st")))
}

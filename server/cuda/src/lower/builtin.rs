//! Lowers calls of the functions that [`models::function`] knows.

use warplens_base::Span;
use warplens_ir::{self as ir, ExprKind, Intrinsic, Scope, Vote};

use super::Lowerer;
use super::place::{after, effect};
use crate::lex::symbol::{Sym, sym};
use crate::models::{self, Function};
use crate::sema::Mode;
use crate::sema::env::{Entity, Env};
use crate::sema::known_types::named;
use crate::sema::ty::{Kind, Ty};
use crate::sema::value::{Form, Value};

/// Where and how a built-in function is named.
pub struct CallSite<'c> {
    pub name: Sym,
    pub explicit: &'c [Entity],
    pub name_span: Span,
    pub span: Span,
}

impl Lowerer<'_> {
    /// Lowers a call if the name is built in and the arguments suit it, and otherwise hands them back.
    pub(super) fn builtin(
        &mut self,
        call: &CallSite<'_>,
        mut arguments: Vec<Value>,
        env: &Env,
    ) -> Result<Value, Vec<Value>> {
        let Some(operation) = models::function(&call.name) else { return Err(arguments) };
        let (span, count) = (call.span, arguments.len());
        let element = arguments.first().and_then(|first| first.ty.pointee()).map(Ty::unqualified);
        let written_type = if let Some(Entity::Type(ty)) = call.explicit.first() { Some(ty.clone()) } else { None };
        Ok(match operation {
            Function::Intrinsic(Intrinsic::Host(call), _) if count == 0 && call != ir::HostCall::Synchronize => {
                return Err(arguments);
            }
            Function::Intrinsic(Intrinsic::Host(ir::HostCall::Synchronize), _) if self.mode != Mode::Host => {
                return Err(arguments);
            }
            Function::Intrinsic(Intrinsic::ConvertAddress, _) if count != 1 => return Err(arguments),
            Function::Intrinsic(which, result) => {
                self.intrinsic(which, arguments, named(result).unwrap_or(Ty::VOID), span)
            }
            Function::WarpBarrier => {
                let mask = arguments.into_iter().take(1).map(|mask| self.lane_mask(mask)).collect();
                Value::scalar(ExprKind::Intrinsic(Intrinsic::Barrier(Scope::Warp), mask), Ty::VOID, span)
            }
            Function::OnLanes { which, has_mask } if count > usize::from(has_mask) => {
                self.on_lanes(which, has_mask, arguments, span)
            }
            Function::Atomic { op, scope, negates } if let Some(element) = element => {
                for argument in arguments.iter_mut().skip(1).filter(|argument| !matches!(argument.form, Form::Type)) {
                    *argument = Value::computed(self.convert(argument.clone(), &element), element.clone());
                    if negates {
                        *argument = self.prefix(sym!("-"), argument.clone(), env, argument.span);
                    }
                }
                self.intrinsic(Intrinsic::Atomic(op, scope), arguments, element, span)
            }
            Function::Load if count == 1 => {
                let place = self.dereference(arguments.remove(0), span);
                let ty = place.ty.unqualified();
                Value::computed(self.rvalue(place), ty)
            }
            Function::Store if count == 2 => {
                let place = self.dereference(arguments.remove(0), span);
                self.assign(sym!("="), place, arguments.remove(0), env, span)
            }
            Function::Identity(wanted) if count == wanted => arguments.swap_remove(0),
            Function::MoveFragment if matches!(count, 8 | 9) => {
                self.move_fragment(arguments, written_type.unwrap_or(Ty::VOID), span)
            }
            Function::FragmentProduct if count == 6 => {
                self.fragment_product(arguments, written_type.unwrap_or(Ty::VOID), span)
            }
            Function::FillFragment => {
                let which = Intrinsic::Math(ir::MathOp::Light("fill_fragment".into()));
                self.intrinsic(which, arguments, written_type.unwrap_or(Ty::VOID), span)
            }
            Function::TextureRead { is_linear } if count >= 2 => {
                self.texture_read(is_linear, written_type, arguments, env, span)
            }
            Function::BitCast
                if count == 1
                    && let Some(ty) = written_type =>
            {
                self.reinterpret(arguments.remove(0), &ty, span)
            }
            Function::LaneIndex => self.lane_index(span),
            Function::WarpLanes => Value::scalar(ExprKind::Int(self.world.warp_lanes.into()), Ty::INT, span),
            Function::OnValue(which) if count == 1 => {
                let ty = arguments[0].ty.decayed();
                self.intrinsic(which, arguments, ty, span)
            }
            Function::Assume if count > 0 => {
                let condition = Value::computed(self.convert(arguments.swap_remove(0), &Ty::BOOL), Ty::BOOL);
                self.intrinsic(Intrinsic::Assume, vec![condition], Ty::INT, span)
            }
            Function::Launch(launcher) if count >= 2 => self.launch_call(call, launcher, arguments, env),
            Function::MakeVector(ref name)
                if let Some(ty) = &named(name)
                    && let Kind::Vector(vector) = &ty.kind
                    && vector.layout.fields.len() == count =>
            {
                Value::computed(self.vector(vector, arguments, span), ty.clone())
            }
            Function::OffsetOf if count == 2 => self.offset_of(&arguments[0].ty, &arguments[1], span),
            Function::UnderlyingType
                if let Some(Kind::Enum(enumeration)) = written_type.as_ref().map(|ty| &ty.kind)
                    && enumeration.is_sized =>
            {
                Value::scalar(ExprKind::Int(0), enumeration.underlying.clone(), span)
            }
            Function::Copy | Function::Fill if self.mode == Mode::Device && count == 3 => {
                self.copy_or_fill(call, matches!(operation, Function::Fill), arguments)
            }
            Function::Copy | Function::Fill => self.not_followed(call, arguments, Ty::VOID.pointer()),
            Function::Opaque(behavior, result) => {
                let result = written_type.or(result.and_then(named)).unwrap_or_else(Ty::nameless);
                if self.mode == Mode::Host {
                    return Ok(self.not_followed(call, arguments, result));
                }
                let operands = arguments.into_iter().map(|argument| self.by_value(argument)).collect();
                self.opaque(&call.name, behavior, operands, result, span)
            }
            Function::Math(function) if count > 0 => self.math(function, call.name, written_type, arguments, span)?,
            _ => return Err(arguments),
        })
    }

    pub(super) fn intrinsic(&mut self, which: Intrinsic, arguments: Vec<Value>, ty: Ty, span: Span) -> Value {
        let operand = |this: &mut Self, argument: Value| match argument.ty.kind {
            Kind::Callable(_) => this.convert_callable(argument, &Ty::VOID.pointer()),
            _ => this.rvalue(argument),
        };
        let operands = arguments.into_iter().map(|argument| operand(self, argument)).collect();
        self.make(ExprKind::Intrinsic(which, operands), ty, span)
    }

    fn not_followed(&mut self, call: &CallSite<'_>, arguments: Vec<Value>, result: Ty) -> Value {
        self.unknown_of(format!("`{}` is not followed", call.name), arguments, result, call.span)
    }

    /// A shuffle or a vote, after its mask if it has one.
    fn on_lanes(&mut self, which: Intrinsic, has_mask: bool, mut arguments: Vec<Value>, span: Span) -> Value {
        let mask = has_mask.then(|| effect(self.lane_mask(arguments.remove(0))));
        let ty = match which {
            // On AMD's GPUs a ballot has 64 bits, whatever the width of a wavefront.
            Intrinsic::Vote(Vote::Ballot, _) if self.world.is_amd => Ty::SIZE,
            Intrinsic::Vote(Vote::Ballot, _) => Ty::UNSIGNED,
            Intrinsic::Vote(Vote::All | Vote::Any | Vote::Uniform, _) => Ty::INT,
            _ => arguments[0].ty.decayed(),
        };
        let operation = self.intrinsic(which, arguments, ty.clone(), span);
        Value::computed(after(mask.into_iter().collect(), self.rvalue(operation), span), ty)
    }

    fn lane_mask(&mut self, mask: Value) -> ir::Expr {
        let (ty, span) = (if mask.ty.is_integer() { mask.ty.promoted() } else { Ty::UNSIGNED }, mask.span);
        let mask = self.convert(mask, &ty);
        ir::Expr::new(ExprKind::Intrinsic(Intrinsic::LaneMask, vec![mask.clone()]), mask.ty, span)
    }
}

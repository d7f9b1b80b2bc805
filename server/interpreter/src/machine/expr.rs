//! The value of an expression in each of the threads that reach it.

use warplens_ir::{BinaryOp, Expr, ExprKind, FunctionId, Type};

use super::{Frame, Machine, Threads, Values};
use crate::number::{self, convert, from_real, get, leaves, put, width, wrap};
use crate::{Result, Stop};

impl Machine<'_> {
    pub(super) fn value(&mut self, expr: &Expr, threads: &[u32]) -> Result<Values> {
        if threads.is_empty() {
            return Ok(Vec::new());
        }
        let (ty, count) = (&expr.ty, threads.len());
        self.spend(count)?;
        Ok(match &expr.kind {
            ExprKind::Int(_) | ExprKind::Float(_) if ty.is_aggregate() => return Err(Stop::Unsupported),
            ExprKind::Int(value) => vec![convert(*value as u64, &Type::LONG, ty); count],
            ExprKind::Float(value) => vec![from_real(*value, ty); count],
            ExprKind::Load(place) => {
                let target = self.target(place, threads)?;
                self.load(&target, &place.ty, threads)?
            }
            ExprKind::AddressOf(place) => self.addresses(place, threads)?,
            ExprKind::Unary(op, operand) => {
                self.scalars(operand, threads)?.into_iter().map(|bits| number::unary(*op, bits, &operand.ty)).collect()
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let (mut slots, [holding, failing]) = (self.slots(1), self.split(left, threads)?);
                let (sure, open) = if *op == BinaryOp::And { (Vec::new(), holding) } else { (holding, failing) };
                let [holding, _] = self.split(right, &open)?;
                sure.iter().chain(&holding).for_each(|&thread| slots.words[thread as usize] = 1);
                slots.gather(threads)
            }
            ExprKind::Binary(op, left, right) => {
                let (mut values, others) = (self.scalars(left, threads)?, self.scalars(right, threads)?);
                values.iter_mut().zip(others).for_each(|(a, b)| *a = number::binary(*op, *a, b, &left.ty));
                values
            }
            ExprKind::Offset { pointer, index, stride } => {
                let pointers = self.scalars(pointer, threads)?;
                self.offset(pointers, index, *stride, threads)?
            }
            ExprKind::Select { condition, yes, no } => {
                let mut slots = self.slots(width(ty)?);
                for (arm, own) in [yes, no].into_iter().zip(self.split(condition, threads)?) {
                    slots.scatter(&own, &self.value_as(arm, ty, &own)?)?;
                }
                slots.gather(threads)
            }
            ExprKind::Cast(operand) => self.value_as(operand, ty, threads)?,
            ExprKind::Assign(place, value) => {
                let (values, target) = (self.value_as(value, &place.ty, threads)?, self.target(place, threads)?);
                self.store(&target, &place.ty, threads, &values)?;
                values
            }
            ExprKind::Update { place, value, yields_old } => {
                let (target, mut slots) = (self.target(place, threads)?, self.slots(width(&place.ty)?));
                let old = self.load(&target, &place.ty, threads)?;
                slots.scatter(threads, &old)?;
                self.updated.push(slots);
                let new = self.value_as(value, &place.ty, threads)?;
                self.updated.pop();
                self.store(&target, &place.ty, threads, &new)?;
                if *yields_old { old } else { new }
            }
            ExprKind::Current => self.updated.last().ok_or(Stop::Unsupported)?.gather(threads),
            ExprKind::Aggregate(fields) => {
                let mut values = vec![0; count * width(ty)?];
                for (offset, field) in fields {
                    copy(&field.ty, (&self.value(field, threads)?, 0), (&mut values, *offset), count)?;
                }
                values
            }
            ExprKind::Extract(whole, offset) => {
                let mut values = vec![0; count * width(ty)?];
                copy(ty, (&self.value(whole, threads)?, *offset), (&mut values, 0), count)?;
                values.into_iter().map(|bits| wrap(bits, ty)).collect()
            }
            ExprKind::Call(id, arguments) => self.call(*id, arguments, ty, threads)?,
            ExprKind::Intrinsic(which, arguments) => self.intrinsic(which, arguments, ty, threads)?,
            ExprKind::Sequence(before, value) => match self.statements(before, threads.to_vec())?.len() == count {
                true => self.value(value, threads)?,
                false => return Err(Stop::Unsupported),
            },
            ExprKind::Kernel(_) | ExprKind::Launch(_) | ExprKind::Unknown(..) | ExprKind::Symbol(_) => {
                return Err(Stop::Unsupported);
            }
        })
    }

    pub(super) fn scalars(&mut self, expr: &Expr, threads: &[u32]) -> Result<Values> {
        let values = self.value(expr, threads)?;
        if expr.ty.is_aggregate() || values.len() != threads.len() { Err(Stop::Unsupported) } else { Ok(values) }
    }

    pub(super) fn value_as(&mut self, expr: &Expr, ty: &Type, threads: &[u32]) -> Result<Values> {
        match ty {
            Type::Void => self.value(expr, threads).map(|_| vec![0; threads.len()]),
            _ if ty.is_aggregate() || *ty == expr.ty => self.value(expr, threads),
            _ => Ok(self.scalars(expr, threads)?.into_iter().map(|bits| convert(bits, &expr.ty, ty)).collect()),
        }
    }

    /// The threads in which a condition holds, and the others.
    pub(super) fn split(&mut self, condition: &Expr, threads: &[u32]) -> Result<[Threads; 2]> {
        let mut sides = [Vec::with_capacity(threads.len()), Vec::new()];
        for (&thread, holds) in threads.iter().zip(self.value_as(condition, &Type::Bool, threads)?) {
            sides[usize::from(holds == 0)].push(thread);
        }
        Ok(sides)
    }

    pub(super) fn offset(
        &mut self,
        mut pointers: Values,
        index: &Expr,
        stride: i64,
        threads: &[u32],
    ) -> Result<Values> {
        for (pointer, index) in pointers.iter_mut().zip(self.scalars(index, threads)?) {
            *pointer = pointer.wrapping_add(index.wrapping_mul(stride as u64));
        }
        Ok(pointers)
    }

    /// Each variable has one place for each thread, so recursion is not followed.
    fn call(&mut self, id: FunctionId, arguments: &[Expr], ty: &Type, threads: &[u32]) -> Result<Values> {
        let (program, function) = (self.program, self.program.function(id));
        if self.calls.contains(&id) || arguments.len() != function.parameters.len() {
            return Err(Stop::Unsupported);
        }
        let passed = function.parameters.iter().zip(arguments);
        let values =
            passed.map(|(&id, argument)| Ok((id, self.value_as(argument, &program.variable(id).ty, threads)?)));
        for (id, values) in values.collect::<Result<Vec<_>>>()? {
            self.local(id)?.scatter(threads, &values)?;
        }
        let frame = Frame { result: self.slots(width(ty)?), ..Frame::default() };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.calls.push(id);
        self.statement(&function.body, threads.to_vec())?;
        self.calls.pop();
        Ok(std::mem::replace(&mut self.frame, caller).result.gather(threads))
    }
}

/// Copies a value of each of `count` threads, from and to a byte offset in a larger one.
fn copy(ty: &Type, from: (&[u64], u64), to: (&mut [u64], u64), count: usize) -> Result<()> {
    let (widths, leaves) = ([from.0.len(), to.0.len()].map(|words| words / count), leaves(ty)?);
    for leaf in leaves {
        let offsets = [from.1, to.1].map(|start| start + leaf.offset);
        if (0..2).any(|at| offsets[at] >= 8 * widths[at] as u64 || !offsets[at].is_multiple_of(leaf.size)) {
            return Err(Stop::Unsupported);
        }
        for (source, target) in from.0.chunks(widths[0]).zip(to.0.chunks_mut(widths[1])) {
            put(target, offsets[1], leaf.size, get(source, offsets[0], leaf.size));
        }
    }
    Ok(())
}

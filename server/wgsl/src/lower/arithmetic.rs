//! Operators and built-in functions, on scalars, vectors and matrices.

use naga::{BinaryOperator, MathFunction, RelationalFunction, TypeInner, UnaryOperator};
use warplens_base::Span;
use warplens_ir::{BinaryOp, Expr, ExprKind, MathOp, Type, UnaryOp};

use super::types::parts;
use super::{Id, Lowerer};

/// A vector, matrix, array or struct from its parts in order.
pub(super) fn compose(ty: Type, values: Vec<Expr>, span: Span) -> Expr {
    let offsets = parts(&ty, values.len()).into_iter().map(|part| part.0);
    Expr::new(ExprKind::Aggregate(offsets.zip(values).collect()), ty, span)
}

/// One part of a value. The others are not evaluated where that can be helped, as a compiler would not.
pub(super) fn extract(whole: Expr, offset: u64, ty: &Type, span: Span) -> Expr {
    let is_part = |field: &(u64, Expr)| field.0 == offset && field.1.ty == *ty;
    match whole.kind {
        ExprKind::Aggregate(ref fields) if fields.is_empty() => Expr::zero(ty.clone(), span),
        ExprKind::Aggregate(mut fields) if fields.iter().any(is_part) => {
            fields.swap_remove(fields.iter().position(is_part).unwrap_or_default()).1
        }
        ExprKind::Load(place) => Expr::load(place.field(offset, ty.clone(), span)),
        _ => Expr::new(ExprKind::Extract(Box::new(whole), offset), ty.clone(), span),
    }
}

fn dot(a: &[Expr], b: &[Expr], span: Span) -> Expr {
    let products = a.iter().zip(b).map(|(a, b)| Expr::binary(BinaryOp::Mul, a.clone(), b.clone(), span));
    products.reduce(|sum, next| Expr::binary(BinaryOp::Add, sum, next, span)).unwrap_or(Expr::zero(Type::FLOAT, span))
}

impl Lowerer<'_> {
    /// The components of a vector or the columns of a matrix, each to be used once. A scalar is its only component.
    fn components(&mut self, value: Expr) -> Vec<Expr> {
        let (all, span) = (parts(&value.ty, 4), value.span);
        match value.kind {
            _ if all.is_empty() => vec![value],
            ExprKind::Aggregate(fields) if fields.len() == all.len() => {
                fields.into_iter().map(|field| field.1).collect()
            }
            _ => {
                let whole = self.shared(value);
                all.iter().map(|(offset, ty)| extract(whole.clone(), *offset, ty, span)).collect()
            }
        }
    }

    pub(super) fn components_of(&mut self, id: Id) -> Vec<Expr> {
        let value = self.value(id);
        self.components(value)
    }

    /// As [`Self::components`], to be used many times.
    fn shared_components(&mut self, value: Expr) -> Vec<Expr> {
        self.components(value).into_iter().map(|component| self.shared(component)).collect()
    }

    /// Applies a scalar operation to each component. A scalar operand goes with every component of the others.
    pub(super) fn each(
        &mut self,
        operands: Vec<Expr>,
        ty: Type,
        span: Span,
        op: &dyn Fn(Vec<Expr>, &Type) -> Expr,
    ) -> Expr {
        if !ty.is_aggregate() {
            return op(operands, &ty);
        }
        let mut split = |operand: Expr| match operand.ty.is_aggregate() {
            true => self.components(operand),
            false => vec![self.shared(operand)],
        };
        let operands: Vec<Vec<Expr>> = operands.into_iter().map(&mut split).collect();
        let component = |(at, (_, ty)): (usize, (u64, Type))| {
            self.each(operands.iter().map(|all| all[at.min(all.len() - 1)].clone()).collect(), ty, span, op)
        };
        let components = parts(&ty, 4).into_iter().enumerate().map(component).collect();
        compose(ty, components, span)
    }

    pub(super) fn unary(&mut self, op: UnaryOperator, operand: Id, ty: Type, span: Span) -> Expr {
        let op = match op {
            UnaryOperator::Negate => UnaryOp::Negate,
            UnaryOperator::LogicalNot => UnaryOp::Not,
            UnaryOperator::BitwiseNot => UnaryOp::BitNot,
        };
        let operand = self.value(operand);
        self.each(vec![operand], ty, span, &|mut own, _| Expr::unary(op, own.remove(0), span))
    }

    pub(super) fn binary(&mut self, op: BinaryOperator, left: Id, right: Id, ty: Type, span: Span) -> Expr {
        use BinaryOperator as Naga;
        let is_matrix = [left, right].map(|side| matches!(self.inner(side), TypeInner::Matrix { .. }));
        let (left, mut right) = (self.value(left), self.value(right));
        if op == Naga::Multiply && is_matrix.contains(&true) && left.ty.is_aggregate() && right.ty.is_aggregate() {
            return self.matrix_product(left, right, is_matrix, ty, span);
        }
        // `&` and `|` on booleans evaluate both sides.
        let is_logical = ty == Type::Bool && matches!(op, Naga::And | Naga::InclusiveOr);
        if is_logical {
            right = self.shared(right);
        }
        let op = match op {
            Naga::Add => BinaryOp::Add,
            Naga::Subtract => BinaryOp::Sub,
            Naga::Multiply => BinaryOp::Mul,
            Naga::Divide => BinaryOp::Div,
            Naga::Modulo => BinaryOp::Rem,
            Naga::Equal => BinaryOp::Equal,
            Naga::NotEqual => BinaryOp::NotEqual,
            Naga::Less => BinaryOp::Less,
            Naga::LessEqual => BinaryOp::LessEqual,
            Naga::Greater => BinaryOp::Greater,
            Naga::GreaterEqual => BinaryOp::GreaterEqual,
            Naga::And if !is_logical => BinaryOp::BitAnd,
            Naga::InclusiveOr if !is_logical => BinaryOp::BitOr,
            Naga::ExclusiveOr => BinaryOp::BitXor,
            Naga::And | Naga::LogicalAnd => BinaryOp::And,
            Naga::InclusiveOr | Naga::LogicalOr => BinaryOp::Or,
            Naga::ShiftLeft => BinaryOp::Shl,
            Naga::ShiftRight => BinaryOp::Shr,
        };
        self.each(vec![left, right], ty, span, &|own, _| chain(&[op], own, span))
    }

    fn matrix_product(&mut self, left: Expr, right: Expr, is_matrix: [bool; 2], ty: Type, span: Span) -> Expr {
        let mut vectors = |value: Expr, is_matrix: bool| -> Vec<Vec<Expr>> {
            let columns = if is_matrix { self.components(value) } else { vec![value] };
            columns.into_iter().map(|column| self.shared_components(column)).collect()
        };
        let (left, columns) = (vectors(left, is_matrix[0]), vectors(right, is_matrix[1]));
        let row = |at: usize| left.iter().filter_map(|column| column.get(at).cloned()).collect::<Vec<_>>();
        let rows = if is_matrix[0] { (0..left[0].len()).map(row).collect() } else { left.clone() };
        let products = |column: &Vec<Expr>| rows.iter().map(|row| dot(row, column, span)).collect::<Vec<_>>();
        let values = match &ty {
            Type::Array(column, _) => {
                columns.iter().map(|own| compose(Type::clone(column), products(own), span)).collect()
            }
            _ => columns.iter().flat_map(products).collect(),
        };
        compose(ty, values, span)
    }

    /// `select` evaluates both of its values.
    pub(super) fn select(&mut self, operands: [Id; 3], ty: Type, span: Span) -> Expr {
        let [condition, yes, no] = operands.map(|operand| self.value(operand));
        let operands = vec![condition, self.shared(yes), self.shared(no)];
        self.each(operands, ty, span, &|mut own, _| match own[0].as_int() {
            Some(holds) => own.remove(if holds != 0 { 1 } else { 2 }),
            None => Expr::select(own.remove(0), own.remove(0), own.remove(0), span),
        })
    }

    pub(super) fn relational(&mut self, function: RelationalFunction, operand: Id, ty: Type, span: Span) -> Expr {
        let operand = self.value(operand);
        let op = match function {
            RelationalFunction::All => BinaryOp::And,
            RelationalFunction::Any => BinaryOp::Or,
            _ => return self.named(MathOp::Light("classify".into()), vec![operand], ty, span),
        };
        chain(&[op; 3], self.shared_components(operand), span)
    }

    fn named(&mut self, op: MathOp, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
        self.each(operands, ty, span, &|own, ty| Expr::math(op.clone(), own, ty.clone(), span))
    }

    pub(super) fn math(&mut self, function: MathFunction, arguments: &[Id], ty: Type, span: Span) -> Expr {
        use MathFunction::*;
        let mut operands: Vec<Expr> = arguments.iter().map(|&argument| self.value(argument)).collect();
        let name = format!("{function:?}").to_lowercase().into();
        let binary = |op, left: &Expr, right: &Expr| Expr::binary(op, left.clone(), right.clone(), span);
        let root =
            |name: &str, square: Expr| Expr::math(MathOp::Heavy(name.into()), vec![square.clone()], square.ty, span);
        match function {
            Min => self.each(operands, ty, span, &|own, _| chain(&[BinaryOp::Min], own, span)),
            Max => self.each(operands, ty, span, &|own, _| chain(&[BinaryOp::Max], own, span)),
            Clamp => self.each(operands, ty, span, &|own, _| chain(&[BinaryOp::Max, BinaryOp::Min], own, span)),
            Abs => self.named(MathOp::Abs, operands, ty, span),
            Ceil => self.named(MathOp::Ceil, operands, ty, span),
            Floor => self.named(MathOp::Floor, operands, ty, span),
            Fma => self.named(MathOp::Fma, operands, ty, span),
            Mix => {
                operands[0] = self.shared(operands[0].clone());
                self.each(operands, ty, span, &|own, _| {
                    let step = binary(BinaryOp::Mul, &binary(BinaryOp::Sub, &own[1], &own[0]), &own[2]);
                    binary(BinaryOp::Add, &own[0], &step)
                })
            }
            Dot => dot(&self.components(operands.remove(0)), &self.components(operands.remove(0)), span),
            Length | Distance | Normalize => {
                let own = operands[0].ty.clone();
                let vector = self.each(operands, own, span, &|own, _| chain(&[BinaryOp::Sub], own, span));
                let vector = self.shared_components(vector);
                if function != Normalize {
                    return root("sqrt", dot(&vector, &vector, span));
                }
                let scale = self.shared(root("rsqrt", dot(&vector, &vector, span)));
                compose(ty, vector.iter().map(|component| binary(BinaryOp::Mul, component, &scale)).collect(), span)
            }
            Cross if parts(&ty, 4).len() == 3 => {
                let [a, b] = [0, 1].map(|at| self.shared_components(operands[at].clone()));
                let product = |i: usize, j: usize| binary(BinaryOp::Mul, &a[i % a.len()], &b[j % b.len()]);
                compose(
                    ty,
                    (1..4).map(|i| binary(BinaryOp::Sub, &product(i, i + 1), &product(i + 1, i))).collect(),
                    span,
                )
            }
            InverseSqrt => self.named(MathOp::Heavy("rsqrt".into()), operands, ty, span),
            Cos | Cosh | Sin | Sinh | Tan | Tanh | Acos | Asin | Atan | Atan2 | Asinh | Acosh | Atanh | Exp | Exp2
            | Log | Log2 | Pow | Sqrt => self.named(MathOp::Heavy(name), operands, ty, span),
            _ if operands[0].ty == ty => self.named(MathOp::Light(name), operands, ty, span),
            _ => Expr::math(MathOp::Light(name), operands, ty, span),
        }
    }
}

/// Joins operands from the left, each by the next operator.
fn chain(operators: &[BinaryOp], mut operands: Vec<Expr>, span: Span) -> Expr {
    let first = operands.remove(0);
    operators.iter().zip(operands).fold(first, |left, (&op, right)| {
        let right = right.converted(&left.ty);
        Expr::binary(op, left, right, span)
    })
}

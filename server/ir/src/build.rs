//! Constructors for front ends. They fold integer constants, as the IR requires.

use warplens_base::Span;

use crate::{BinaryOp, Builtin, Expr, ExprKind, Intrinsic, MathOp, Place, PlaceKind, Stmt, StmtKind, Type, UnaryOp};

impl BinaryOp {
    pub fn yields_bool(self) -> bool {
        self >= BinaryOp::Less
    }

    /// Nothing where the result overflows or is undefined.
    fn fold(self, a: i64, b: i64) -> Option<i64> {
        use BinaryOp::*;
        let shift = || u32::try_from(b).ok().filter(|&by| by < 63);
        Some(match self {
            Add => a.checked_add(b)?,
            Sub => a.checked_sub(b)?,
            Mul => a.checked_mul(b)?,
            Div => a.checked_div(b)?,
            Rem => a.checked_rem(b)?,
            Shl => a.checked_mul(1 << shift()?)?,
            Shr => a >> shift()?,
            BitAnd | And => a & b,
            BitOr | Or => a | b,
            BitXor => a ^ b,
            Min => a.min(b),
            Max => a.max(b),
            Less => (a < b).into(),
            LessEqual => (a <= b).into(),
            Greater => (a > b).into(),
            GreaterEqual => (a >= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
        })
    }
}

impl Expr {
    /// The value wraps round at the type's width.
    pub fn int(value: i64, ty: Type, span: Span) -> Expr {
        let value = match ty {
            Type::Bool => (value != 0).into(),
            Type::Int { bytes: bytes @ 1..8, signed } => {
                let unused = 64 - 8 * u32::from(bytes);
                if signed { value << unused >> unused } else { ((value as u64) << unused >> unused) as i64 }
            }
            _ => value,
        };
        Expr::new(ExprKind::Int(value), ty, span)
    }

    pub fn zero(ty: Type, span: Span) -> Expr {
        let kind = match ty {
            Type::Float(_) => ExprKind::Float(0.0),
            Type::Array(..) | Type::Struct(_) => ExprKind::Aggregate(Vec::new()),
            _ => ExprKind::Int(0),
        };
        Expr::new(kind, ty, span)
    }

    pub fn load(place: Place) -> Expr {
        let (ty, span) = (place.ty.clone(), place.span);
        Expr::new(ExprKind::Load(Box::new(place)), ty, span)
    }

    pub fn address_of(place: Place) -> Expr {
        let span = place.span;
        Expr::new(ExprKind::AddressOf(Box::new(place)), Type::Pointer, span)
    }

    pub fn assign(place: Place, value: Expr, span: Span) -> Expr {
        let ty = place.ty.clone();
        Expr::new(ExprKind::Assign(Box::new(place), Box::new(value)), ty, span)
    }

    /// `value` refers to what the place held as [`ExprKind::Current`].
    pub fn update(place: Place, value: Expr, span: Span) -> Expr {
        let ty = place.ty.clone();
        Expr::new(ExprKind::Update { place: Box::new(place), value: Box::new(value), yields_old: false }, ty, span)
    }

    pub fn unary(op: UnaryOp, operand: Expr, span: Span) -> Expr {
        let ty = if op == UnaryOp::Not { Type::Bool } else { operand.ty.clone() };
        match (op, &operand.kind) {
            (UnaryOp::Negate, &ExprKind::Int(value)) => Expr::int(value.wrapping_neg(), ty, span),
            (UnaryOp::Negate, &ExprKind::Float(value)) => Expr::new(ExprKind::Float(-value), ty, span),
            (UnaryOp::Not, &ExprKind::Int(value)) => Expr::int((value == 0).into(), ty, span),
            (UnaryOp::BitNot, &ExprKind::Int(value)) => Expr::int(!value, ty, span),
            _ => Expr::new(ExprKind::Unary(op, Box::new(operand)), ty, span),
        }
    }

    /// The operands must have one type.
    pub fn binary(op: BinaryOp, left: Expr, right: Expr, span: Span) -> Expr {
        let ty = if op.yields_bool() { Type::Bool } else { left.ty.clone() };
        match left.as_int().zip(right.as_int()).and_then(|(a, b)| op.fold(a, b)) {
            Some(value) => Expr::int(value, ty, span),
            None => Expr::new(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, span),
        }
    }

    pub fn select(condition: Expr, yes: Expr, no: Expr, span: Span) -> Expr {
        let ty = yes.ty.clone();
        Expr::new(ExprKind::Select { condition: Box::new(condition), yes: Box::new(yes), no: Box::new(no) }, ty, span)
    }

    pub fn intrinsic(which: Intrinsic, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
        Expr::new(ExprKind::Intrinsic(which, operands), ty, span)
    }

    pub fn builtin(which: Builtin, ty: Type, span: Span) -> Expr {
        Expr::intrinsic(Intrinsic::Builtin(which), Vec::new(), ty, span)
    }

    pub fn math(op: MathOp, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
        Expr::intrinsic(Intrinsic::Math(op), operands, ty, span)
    }

    /// Runs the statements first, if there are any.
    pub fn after(self, before: Vec<Stmt>) -> Expr {
        if before.is_empty() {
            return self;
        }
        let (ty, span) = (self.ty.clone(), self.span);
        Expr::new(ExprKind::Sequence(before, Box::new(self)), ty, span)
    }

    /// A conversion that the source does not spell, and that so has the span of its operand.
    pub fn converted(self, ty: &Type) -> Expr {
        let span = self.span;
        match self.kind {
            _ if self.ty == *ty => self,
            ExprKind::Int(value) if ty.is_integer() => Expr::int(value, ty.clone(), span),
            _ => Expr::new(ExprKind::Cast(Box::new(self)), ty.clone(), span),
        }
    }
}

impl Place {
    pub fn new(kind: PlaceKind, ty: Type, span: Span) -> Place {
        Place { kind, ty, span }
    }

    pub fn deref(pointer: Expr, ty: Type, span: Span) -> Place {
        Place::new(PlaceKind::Deref(Box::new(pointer)), ty, span)
    }

    pub fn field(self, offset: u64, ty: Type, span: Span) -> Place {
        Place::new(PlaceKind::Field(Box::new(self), offset), ty, span)
    }

    /// The element is opaque unless the place is an array.
    pub fn element(self, index: Expr, span: Span) -> Place {
        let ty = if let Type::Array(element, _) = &self.ty { Type::clone(element) } else { Type::Opaque };
        Place::new(PlaceKind::Index(Box::new(self), Box::new(index)), ty, span)
    }
}

impl Stmt {
    pub fn new(kind: StmtKind, span: Span) -> Stmt {
        Stmt { kind, span }
    }

    /// Its span covers its statements, or is `empty` if there are none.
    pub fn block(body: Vec<Stmt>, empty: Span) -> Stmt {
        let span = body.iter().map(|stmt| stmt.span).reduce(Span::to).unwrap_or(empty);
        Stmt::new(StmtKind::Block(body), span)
    }
}

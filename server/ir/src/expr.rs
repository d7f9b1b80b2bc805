//! Expressions, and the places that they read and write.

use std::hash::{Hash, Hasher};

use warplens_base::Span;

use crate::{FunctionId, Intrinsic, KernelRef, Name, Reason, Stmt, Type, VarId};

#[derive(Clone, Debug, Hash)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Not,
    BitNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Min,
    Max,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    /// `&&`: the right side runs only where the left holds.
    And,
    /// `||`: the right side runs only where the left fails.
    Or,
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        ["-", "!", "~"][self as usize]
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        const SYMBOLS: [&str; 20] = [
            "+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "min", "max", "<", "<=", ">", ">=", "==", "!=", "&&",
            "||",
        ];
        SYMBOLS[self as usize]
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer, a boolean, or the null pointer.
    Int(i64),
    /// A literal keeps the type of its spelling (`0.1` is a double) and its own span, so that rules can point at it.
    Float(f64),
    Load(Box<Place>),
    /// Also an array that decays to a pointer, and an argument passed by reference.
    AddressOf(Box<Place>),
    Unary(UnaryOp, Box<Expr>),
    /// Pointers may be compared, and `Sub` of two pointers gives their distance in bytes.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `pointer + index * stride`, with the stride in bytes. It is negative for `pointer - index`.
    Offset {
        pointer: Box<Expr>,
        index: Box<Expr>,
        stride: i64,
    },
    /// `condition ? yes : no`. Only the chosen arm runs.
    Select {
        condition: Box<Expr>,
        yes: Box<Expr>,
        no: Box<Expr>,
    },
    /// Converts to the expression's type. A cast between pointers needs no node.
    Cast(Box<Expr>),
    /// `place = value`, which yields the value.
    Assign(Box<Place>, Box<Expr>),
    /// `+=`, `++` and the like: the place is read once, and `value` refers to what it held as [`ExprKind::Current`].
    Update {
        place: Box<Place>,
        value: Box<Expr>,
        yields_old: bool,
    },
    /// What the place of the innermost [`ExprKind::Update`] held.
    Current,
    /// A struct or an array, as values at byte offsets. The bytes not listed are zero.
    Aggregate(Vec<(u64, Expr)>),
    /// One field, at a byte offset, of a struct that is stored nowhere: `f().x`.
    Extract(Box<Expr>, u64),
    Call(FunctionId, Vec<Expr>),
    Intrinsic(Intrinsic, Vec<Expr>),
    /// Runs the statements and then yields the expression: the comma operator, and temporaries.
    Sequence(Vec<Stmt>, Box<Expr>),
    /// The address of a kernel, which host code may store and launch later.
    Kernel(KernelRef),
    Launch(Box<LaunchExpr>),
    /// A value that is not known, for this reason, after its operands have run. It may differ between threads in any
    /// way, and whatever a pointer among the operands leads to may have been read or changed.
    Unknown(Reason, Vec<Expr>),
    /// A value that is not known but is the same everywhere, under one name: a constant from a missing header, or a
    /// template parameter that no launch fills.
    Symbol(Name),
}

/// Floats are hashed by their bits.
impl Hash for ExprKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            ExprKind::Int(value) => value.hash(state),
            ExprKind::Float(value) => value.to_bits().hash(state),
            ExprKind::Load(place) | ExprKind::AddressOf(place) => place.hash(state),
            ExprKind::Unary(op, operand) => (op, operand).hash(state),
            ExprKind::Binary(op, left, right) => (op, left, right).hash(state),
            ExprKind::Offset { pointer, index, stride } => (pointer, index, stride).hash(state),
            ExprKind::Select { condition, yes, no } => (condition, yes, no).hash(state),
            ExprKind::Cast(operand) => operand.hash(state),
            ExprKind::Assign(place, value) => (place, value).hash(state),
            ExprKind::Update { place, value, yields_old } => (place, value, yields_old).hash(state),
            ExprKind::Current => {}
            ExprKind::Aggregate(fields) => fields.hash(state),
            ExprKind::Extract(whole, offset) => (whole, offset).hash(state),
            ExprKind::Call(function, arguments) => (function, arguments).hash(state),
            ExprKind::Intrinsic(which, operands) => (which, operands).hash(state),
            ExprKind::Sequence(before, value) => (before, value).hash(state),
            ExprKind::Kernel(kernel) => kernel.hash(state),
            ExprKind::Launch(launch) => launch.hash(state),
            ExprKind::Unknown(reason, operands) => (reason, operands).hash(state),
            ExprKind::Symbol(name) => name.hash(state),
        }
    }
}

/// A launch in any spelling. The expression's own span runs from `<<<` to `>>>`, or covers the launching call's name.
#[derive(Clone, Debug, Hash)]
pub struct LaunchExpr {
    pub kernel: Expr,
    /// A `dim3` (three 4-byte fields), or an integer.
    pub grid: Expr,
    /// A `dim3`, or an integer.
    pub block: Expr,
    pub shared_bytes: Option<Expr>,
    pub stream: Option<Expr>,
    /// Converted to the kernel's parameter types where those are known, default arguments included.
    pub arguments: Vec<Expr>,
    /// The only argument is a `void**` that points at the real ones, as `cudaLaunchKernel` takes them.
    pub packed: bool,
    /// The whole launch, from the kernel's name to the closing parenthesis.
    pub whole: Span,
    /// The kernel's name, as the launch spells it.
    pub name: Span,
}

/// Somewhere a value is stored. `p[i].mass` is the `Field` at 12 of the `Deref` of `p` offset by `i` × 16 bytes.
/// Its span is that of the whole access: `tile[y][x]`, `p[i].mass`, `*row`.
#[derive(Clone, Debug, Hash)]
pub struct Place {
    pub kind: PlaceKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, Hash)]
pub enum PlaceKind {
    Var(VarId),
    /// `*pointer`, and `pointer[i]` through [`ExprKind::Offset`].
    Deref(Box<Expr>),
    /// A field at a byte offset.
    Field(Box<Place>, u64),
    /// An element of a place of array type.
    Index(Box<Place>, Box<Expr>),
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Expr {
        Expr { kind, ty, span }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self.kind {
            ExprKind::Int(value) => Some(value),
            _ => None,
        }
    }
}

impl Place {
    /// The variable that the place is part of, unless it is reached through a pointer.
    pub fn variable(&self) -> Option<VarId> {
        match &self.kind {
            PlaceKind::Var(id) => Some(*id),
            PlaceKind::Deref(_) => None,
            PlaceKind::Field(whole, _) | PlaceKind::Index(whole, _) => whole.variable(),
        }
    }
}

//! The typed, structured IR of kernels and of the host code that launches them.
//!
//! It knows no C++. A front end resolves names, templates, overloads and layouts before it gets here:
//!
//! - a reference is a pointer, and a method takes `this` as its first parameter;
//! - every conversion is a [`ExprKind::Cast`], and the operands of arithmetic have one type;
//! - a pointer has no pointee: each step in an address carries its size in bytes;
//! - constants are folded, and the dead arm of a compile-time branch is gone.
//!
//! `a[i] += 1.0f`, with `float* a`, prints as `*(a + i x4) := (_ + 1.0f);`: an update of the place 4 × `i` bytes past
//! `a`, where `_` is its old value. [`Program`] prints itself in this form.
//!
//! Internal to warplens: this crate has no stable API.

mod asynchronous;
mod build;
mod expr;
mod intrinsic;
mod matrix;
mod print;
mod program;
mod skipped;
mod stmt;
mod types;
pub mod visit;

pub use asynchronous::{Copying, Mbarrier, Queue};
pub use expr::{BinaryOp, Expr, ExprKind, LaunchExpr, Place, PlaceKind, UnaryOp};
pub use intrinsic::{
    AtomicOp, Axis, Builtin, Effects, Fence, HostCall, Intrinsic, Joins, MathOp, Scope, Shuffle, Vote,
};
pub use matrix::{Fragment, Role};
pub use program::{
    Dialect, Function, FunctionId, Kernel, KernelRef, LaunchBounds, Parameter, Program, Qualifier, Storage, VarId,
    Variable,
};
pub use skipped::{Reason, SkipKind, Skipped};
pub use stmt::{Case, Loop, Stmt, StmtKind, Unroll};
pub use types::{Field, FloatKind, Struct, Type};
pub use warplens_base::Precision;

pub type Name = std::sync::Arc<str>;

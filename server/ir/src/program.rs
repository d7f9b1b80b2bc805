//! A kernel or a host function, with everything that it calls.

use warplens_base::Span;

use crate::{Expr, Name, Skipped, Stmt, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// One entry point, closed over the functions and variables that it uses.
///
/// Variables are numbered across the whole program, so a lambda is a function that names the variables of the
/// function around it.
#[derive(Clone, Debug, Hash)]
pub struct Program {
    pub entry: FunctionId,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
}

impl Program {
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }

    pub fn variable(&self, id: VarId) -> &Variable {
        &self.variables[id.0 as usize]
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Function {
    pub name: Name,
    /// The function's name in its definition. A function that models a toolkit header has a built-in span, and what
    /// it does is reported at the user's call.
    pub span: Span,
    pub parameters: Vec<VarId>,
    pub body: Stmt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// A parameter or an automatic variable.
    Local,
    Shared,
    /// `extern __shared__`. All such arrays start at one address.
    DynamicShared,
    Constant,
    /// `__device__` or `__managed__`; in host code, any variable of static duration.
    Global,
}

/// What a variable's declaration says that its type in the IR does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Qualifier {
    Plain,
    /// The handle of a stream.
    Stream,
    /// A `__grid_constant__` parameter, whose address can be taken without a copy.
    GridConstant,
    /// A parameter of a `__noinline__` function.
    OutOfLine,
}

#[derive(Clone, Debug, Hash)]
pub struct Variable {
    pub name: Name,
    /// The name in its declaration.
    pub span: Span,
    pub ty: Type,
    pub storage: Storage,
    /// From `__align__` or `alignas` on the variable itself.
    pub align: Option<u64>,
    /// The variable, or what it points to, is `volatile`.
    pub volatile: bool,
    pub restrict: bool,
    pub qualifier: Qualifier,
    /// A pointer or reference to `const`.
    pub read_only: bool,
    /// The type as C++ that is valid where the variable is declared, macros and template parameters kept:
    /// `const T*`, or `float` for `float tile[8][8]`.
    pub spelling: Name,
    /// The value of a constant at file or class scope that could not be folded away, such as a `dim3` or a table.
    pub initializer: Option<Expr>,
}

impl Variable {
    /// A variable that no C++ declares, and so has no qualifiers and no spelling.
    pub fn plain(name: &str, span: Span, ty: Type, storage: Storage) -> Variable {
        Variable {
            name: name.into(),
            span,
            ty,
            storage,
            align: None,
            volatile: false,
            restrict: false,
            qualifier: Qualifier::Plain,
            read_only: false,
            spelling: "".into(),
            initializer: None,
        }
    }
}

/// Names one instantiation of a kernel, so that the front end can lower it for a launch.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KernelRef {
    /// Equal for all references to one instantiation of one kernel. Only the front end reads it.
    pub key: Name,
    pub name: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaunchBounds {
    pub max_threads: u32,
    pub min_blocks: Option<u32>,
}

#[derive(Clone, Debug, Hash)]
pub struct Parameter {
    pub name: Name,
    /// With template arguments filled in: `const float*`.
    pub ty: Name,
}

/// The language that a kernel was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// CUDA or HIP C++.
    Cuda,
    /// A compiler has already inlined, unrolled and optimised it.
    Ptx,
    Wgsl,
    /// Python under `@cuda.jit`, where types are inferred and not declared.
    Numba,
}

/// One instantiation of a kernel.
#[derive(Clone, Debug, Hash)]
pub struct Kernel {
    pub dialect: Dialect,
    pub name: Name,
    /// `copy<float, 256>`, or the name alone.
    pub instance: Name,
    pub name_span: Span,
    /// The whole definition, from `template` or the first specifier.
    pub span: Span,
    pub attributes: Vec<Name>,
    pub parameters: Vec<Parameter>,
    pub launch_bounds: Option<LaunchBounds>,
    /// The most registers that the compiler may give a thread: `__maxnreg__`, `.maxnreg` or `-maxrregcount`.
    pub max_registers: Option<u32>,
    /// No launch gave the template's arguments, so its types are guesses (`float`) and its numbers are symbols.
    pub guessed_arguments: bool,
    pub skipped: Vec<Skipped>,
    pub program: Program,
}

impl Kernel {
    /// The first place where the IR lacks some of the kernel's code.
    pub fn hidden_code(&self) -> Option<&Skipped> {
        self.skipped.iter().find(|skipped| skipped.hides_code())
    }
}

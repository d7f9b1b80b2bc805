//! What host code shows about its launches, in a form that does not depend on where it was found.

use std::sync::Arc;

use warplens_base::Span;
use warplens_ir::{KernelRef, Name};

use crate::sym::Op;

/// An integer that host code computed. Unknowns are numbered within one launch, so equal launches compare equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    Known(i64),
    /// An unknown value, and the sizes that it was made from in a way that is not followed.
    Unknown(u32, Vec<Size>),
    Sum(Vec<Size>),
    Product(Vec<Size>),
    Op(Op, Box<[Size; 2]>),
}

impl Size {
    pub fn known(&self) -> Option<i64> {
        match self {
            Size::Known(value) => Some(*value),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    Unknown,
    Int(Size),
    /// `offset` is in bytes. Two arguments with one `allocation` point into the same buffer.
    Pointer {
        allocation: u32,
        offset: Size,
    },
    /// Fields by byte offset.
    Struct(Vec<(u64, Argument)>),
}

/// A value that the user gives a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Integer(i64),
    /// The bits of a double.
    Real(u64),
}

impl Number {
    pub fn integer(self) -> Option<i64> {
        if let Number::Integer(value) = self { Some(value) } else { None }
    }

    pub fn real(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Real(bits) => f64::from_bits(bits),
        }
    }

    /// `4096`, `0.5f`, `1e6` or `true`.
    pub fn parse(text: &str) -> Option<Number> {
        let integer = text.parse().ok().or_else(|| text.parse::<bool>().ok().map(i64::from));
        integer.map(Number::Integer).or_else(|| {
            let real = text.strip_suffix('f').unwrap_or(text).parse::<f64>().ok().filter(|real| real.is_finite())?;
            Some(if real as i64 as f64 == real { Number::Integer(real as i64) } else { Number::Real(real.to_bits()) })
        })
    }
}

/// What host code shows about one of a launch's unknowns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// It lies in this range, with both ends.
    Within(i64, i64),
    /// Its divisibility is checked in a way that is not followed.
    Checked,
    /// The host holds it in 32 bits, and passes it on in 64.
    Narrow,
    /// It is the compile-time constant with this name.
    Constant(Name),
}

/// All that a kernel's analysis takes from a launch. The default stands for a kernel whose launch cannot be seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaunchShape {
    pub grid: Option<[Size; 3]>,
    pub block: Option<[Size; 3]>,
    pub shared_bytes: Option<Size>,
    /// Shared, since a dispatch launches thousands of instantiations with the same.
    pub arguments: Arc<[Argument]>,
    /// The bytes of each allocation that the host code shows, by its number.
    pub allocations: Vec<(u32, Size)>,
    /// By the unknown's number.
    pub constraints: Vec<(u32, Constraint)>,
    /// The launch depends on the result of a call that is not followed, which may have asked what the device allows.
    pub follows_query: bool,
    /// From `// warplens: block(32, 8)`. It serves where the launch does not give the block.
    pub annotated_block: Option<[u32; 3]>,
    /// From `// warplens: assume(n = 4096)`, by the name of a parameter or of a constant that is not known.
    pub assumed: Vec<(Name, Number)>,
    /// From `// warplens: grid(128, 128)`. It serves where the launch does not give the grid.
    pub annotated_grid: Option<[u32; 3]>,
}

impl LaunchShape {
    pub fn known_block(&self) -> Option<[i64; 3]> {
        all_known(self.block.as_ref()?)
    }

    pub fn known_grid(&self) -> Option<[i64; 3]> {
        all_known(self.grid.as_ref()?)
    }
}

fn all_known([x, y, z]: &[Size; 3]) -> Option<[i64; 3]> {
    Some([x.known()?, y.known()?, z.known()?])
}

/// One way in which a launch in the source can run.
#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: KernelRef,
    /// From `<<<` to `>>>`, or the name of the launching call.
    pub span: Span,
    /// From the kernel's name to the closing parenthesis.
    pub whole: Span,
    /// The kernel's name as the launch spells it.
    pub name: Span,
    /// The calls that lead to it, outermost first.
    pub calls: Vec<Span>,
    pub shape: Arc<LaunchShape>,
    /// The shape is one of several that run-time conditions choose between, and may never be used.
    pub speculative: bool,
    /// No input may lead to it at all.
    pub may_not_occur: bool,
    /// `cudaFuncSetAttribute` was called before it, so dynamic shared memory may pass the default limit.
    pub attributes_set: bool,
    /// The launch names no stream, though its function has this one at hand.
    pub ignored_stream: Option<(Name, Span)>,
}

/// A wait for the GPU in a loop that does nothing but launch kernels on one stream.
#[derive(Clone, Debug)]
pub struct NeedlessWait {
    pub span: Span,
    pub loop_head: Span,
    pub rounds: Option<u64>,
}

/// A runtime call that a host loop repeats to no purpose.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub span: Span,
    pub loop_head: Span,
    pub waste: TransferWaste,
    pub rounds: Option<u64>,
    pub bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransferWaste {
    Allocates,
    Resends,
    /// Each iteration copies the piece that follows the last one.
    Piecemeal,
}

#[derive(Clone, Debug, Default)]
pub struct HostFacts {
    pub launches: Vec<Launch>,
    pub transfers: Vec<Transfer>,
    pub waits: Vec<NeedlessWait>,
    /// The limit that ended the run, so that launches may be missing.
    pub passed_limit: Option<String>,
}
